"""Where work RAM lies in an unpacked state of VBA or VBA-M, after their ``gbWriteSaveState``.

A state holds its version and the ROM's title, the processor's and the hardware's registers, a
Super Game Boy's border in that mode, a record for each kind of cartridge controller, the palettes,
and then memory from 8000 to FFFF. The controllers' records differ from build to build.
"""

from pokemon.backends.gameboy.addresses import WORK_RAM, WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.state import GameState

VERSIONS = range(10, 13)
"""VBA 1.7, VBA 1.8 and VBA-M."""
TITLE = 4
PROCESSOR = {10: 19, 11: 27, 12: 27}
"""Where the processor's registers begin. The next three offsets count from there."""
COLOUR_MODE, SUPER_MODE, REGISTERS = 121, 153, 157
REGISTERS_SIZE, BORDER_SIZE = 36, 31_042
FIRST_ADDRESS, MEMORY_SIZE = 0x8000, 0x8000
MIRRORED = {0xFF40: 5, 0xFF42: 7, 0xFF43: 8, 0xFFFF: 21}
"""LCDC, SCY, SCX and IE, each with its place among the hardware's registers.

From version 11 they stand in memory too once the game has set them, which pins down its place."""
GAPS = {10: (720, 724), 11: range(400, 1400), 12: range(400, 1400)}
"""The sizes that the controllers and palettes can have. Version 10's differ by one time_t."""


def work_ram_offset(state: bytes, cartridge: Cartridge) -> int:
    """The offset of C000. Raises ValueError unless exactly one fits and holds the game."""
    version = int.from_bytes(state[:TITLE], "little")
    if version not in VERSIONS:
        raise ValueError(f"it has version {version}, and we read VBA's versions 10 to 12")
    head = state[PROCESSOR[version] :]
    if len(head) < MEMORY_SIZE:
        raise ValueError("it is cut short")
    if head[COLOUR_MODE] == 1:
        raise ValueError("it was saved in Game Boy Color mode, and we read VBA's other modes")
    controllers = PROCESSOR[version] + REGISTERS + REGISTERS_SIZE
    if head[SUPER_MODE] == 1:
        controllers += BORDER_SIZE

    def fits(start: int) -> bool:
        if start + MEMORY_SIZE > len(state):
            return False
        return version == 10 or all(
            state[start + address - FIRST_ADDRESS] == head[REGISTERS + place]
            for address, place in MIRRORED.items()
        )

    starts = filter(fits, (controllers + gap for gap in GAPS[version]))
    offsets = [start + WORK_RAM - FIRST_ADDRESS for start in starts]
    found = [at for at in offsets if GameState(state[at : at + WORK_RAM_SIZE]).runs(cartridge)]
    if len(found) != 1:
        raise ValueError(f"the memory of {cartridge.name} is not where VBA keeps it")
    return found[0]
