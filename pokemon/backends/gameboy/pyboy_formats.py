"""The states of PyBoy 1.5 to 2.7, which PyBoy 2.8 cannot load, in a format that it can.

It reads their screen's timing and their sound by its own layout. Format 7 has neither, and all
that it does hold lies at a known distance from the start or the end of the later formats.
"""

from pokemon.backends.gameboy.addresses import WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge

CONVERTED = range(8, 16)
PROCESSOR = 16
VIDEO = 0x2000 + 0xA0 + 11
"""Video RAM, the sprites and the screen's registers."""
PICTURE = 144 * (5 + 160 * 4)
"""The last frame, which the next one replaces."""
HIGH_RAM = 0x60 + 0x4C + 0x7F + 0x34
TIMER, CONTROLLER, BUTTONS, SERIAL = 8, 4, 2, 36


def to_format_7(state: bytes, cartridge: Cartridge) -> bytes:
    """A state in one of the ``CONVERTED`` formats. A Game Boy Color's becomes a Game Boy's."""
    version, colour = state[0], bool(state[4])
    processor = 5 + colour * (11 if version == 8 else 10)  # Its HDMA registers.
    video = processor + PROCESSOR + 2 + 8 * (version >= 12)

    end = len(state) - SERIAL * (version >= 15)
    controller = end - BUTTONS - (0x8000 if cartridge.real else 0x2000) - CONTROLLER
    timer = controller - TIMER - 8 * (version >= 12) - 8 * (version >= 13)
    ram = timer - HIGH_RAM - WORK_RAM_SIZE * (4 if colour else 1)
    if ram < video + VIDEO + PICTURE:
        raise ValueError("it is cut short, or of another game")
    return b"".join(
        [
            bytes([7, state[1]]),
            state[processor : processor + PROCESSOR],
            state[video : video + VIDEO],
            bytes(PICTURE),
            state[ram : ram + WORK_RAM_SIZE],
            state[timer - HIGH_RAM : timer + TIMER],
            state[controller:end],
        ]
    )
