"""Loading a save state of any PyBoy, whatever its version and settings, and refusing a bad one."""

import faulthandler
import functools
import io
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

from pokemon.backends.gameboy.addresses import WORK_RAM, WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge, read_cartridge
from pokemon.backends.gameboy.saves import OtherGame, require_format
from pokemon.backends.gameboy.state import GameState

COLOUR_FLAG = 5
"""From format 16, the byte that says whether a state is a Game Boy Color's."""
SAMPLE_RATE = 48_000
"""PyBoy's default."""
TRIAL_FRAMES, TRIAL_SECONDS = 1000, 6.0
"""The limit is some fifty times what those frames take."""

CONVERTED = range(8, 16)
PROCESSOR = 16
VIDEO = 0x2000 + 0xA0 + 11
"""Video RAM, the sprites and the screen's registers."""
PICTURE = 144 * (5 + 160 * 4)
"""The last frame, which the next one replaces."""
HIGH_RAM = 0x60 + 0x4C + 0x7F + 0x34
TIMER, CONTROLLER, BUTTONS, SERIAL = 8, 4, 2, 36


def new_pyboy(cartridge: Cartridge, colour: bool = False, rate: int = SAMPLE_RATE) -> Any:
    """An unseen PyBoy. Given bytes rather than a path, it reads and writes no save file."""
    with warnings.catch_warnings(action="ignore"):  # PySDL2 says where its library came from.
        from pyboy import PyBoy

    quiet = {"window": "null", "log_level": "CRITICAL", "sound_emulated": False}
    pyboy = PyBoy(io.BytesIO(cartridge.data), cgb=colour, sound_sample_rate=rate, **quiet)
    pyboy.set_emulation_speed(0)
    return pyboy


class StateLoader:
    """Loads save states into ``pyboy``, which it replaces when one needs another kind."""

    def __init__(self, cartridge: Cartridge) -> None:
        self.cartridge, self.pyboy = cartridge, new_pyboy(cartridge)
        from pyboy.utils import STATE_VERSION

        self._newest: int = STATE_VERSION
        self._rate = SAMPLE_RATE
        self._kind: tuple[int, bool, int] | None = (self._newest, False, self._rate)

    def load(self, snapshot: bytes) -> None:
        """Raises ValueError for anything but one whole state of this game."""
        require_format("pyboy", snapshot, self.cartridge)
        if snapshot[0] > self._newest:
            raise ValueError("it is no state of PyBoy, or is of a later one than is installed")
        if snapshot[0] in CONVERTED:
            snapshot = to_format_7(snapshot, self.cartridge)
        if not (self._load_at_rate(snapshot) or self._load_at_rate(snapshot)):
            raise ValueError("its sound buffer is damaged")
        memory = GameState(work_ram(self.pyboy))
        if not (memory.runs(self.cartridge) or (memory.blank and snapshot[0] == self._newest)):
            raise OtherGame(f"it holds no running game of {self.cartridge.name}")

    def close(self) -> None:
        """Stop PyBoy."""
        self.pyboy.stop(save=False)

    def _load_at_rate(self, snapshot: bytes) -> bool:
        """False if the state has another sample rate, which the next call will then use."""
        from pyboy.utils import PyBoyException

        version = snapshot[0]
        colour = version >= CONVERTED.stop and bool(snapshot[COLOUR_FLAG])
        # An older format leaves in place whatever it does not hold, so it needs a new machine.
        if (kind := (version, colour, self._rate)) != self._kind or version < self._newest:
            self.close()
            self.pyboy, self._kind = new_pyboy(self.cartridge, colour, self._rate), kind
        file = io.BytesIO(snapshot)
        try:
            self.pyboy.load_state(file)
        except (PyBoyException, ArithmeticError, IndexError, ValueError) as error:
            match error.args:
                case (str(), int(samples), int()) if 0 < samples * 60 <= 4 * SAMPLE_RATE:
                    self._rate = samples * 60
                    return False
                case (str(), int(), int()):
                    return False
                case ("No data",):
                    raise ValueError("it is cut short, or of another game") from None
            self._kind = None  # A damaged flag may have stuck.
            raise ValueError(f"PyBoy cannot load it: {error}") from None
        if file.read(1):
            raise ValueError("it is too long for this cartridge")
        return True


def work_ram(pyboy: Any) -> bytes:
    """A copy of C000 to DFFF."""
    return bytes(pyboy.memory[WORK_RAM : WORK_RAM + WORK_RAM_SIZE])


def to_format_7(state: bytes, cartridge: Cartridge) -> bytes:
    """A state of PyBoy 1.5 to 2.7, whose screen timing and sound PyBoy 2.8 would misread.

    Format 7 has neither, and all that it does hold lies at a known distance from the start or the
    end of the ``CONVERTED`` formats. A Game Boy Color's state becomes a Game Boy's.
    """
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


@functools.cache
def require_runs(cartridge: Cartridge, snapshot: bytes) -> None:
    """Raise ValueError unless PyBoy loads the state and runs on from it, in another process.

    The format has no checksum, and a damaged state can hang or crash PyBoy beyond Ctrl-C's reach.
    """
    loader = StateLoader(cartridge)
    try:
        loader.load(snapshot)
    finally:
        loader.close()
    command = [sys.executable, "-m", __name__, str(cartridge.path.absolute()), str(TRIAL_SECONDS)]
    packages = Path(__file__).parents[3]
    trial = subprocess.run(command, input=snapshot, capture_output=True, cwd=packages, check=False)
    if trial.returncode:
        raise ValueError("it is damaged, so that PyBoy hangs or crashes on it")


def _run_trial(rom: Path, seconds: float) -> None:
    loader = StateLoader(read_cartridge(rom))
    loader.load(sys.stdin.buffer.read())
    faulthandler.dump_traceback_later(seconds, exit=True)
    loader.pyboy.tick(TRIAL_FRAMES, render=True, sound=False)
    faulthandler.cancel_dump_traceback_later()
    loader.close()


if __name__ == "__main__":
    _run_trial(Path(sys.argv[1]), float(sys.argv[2]))
