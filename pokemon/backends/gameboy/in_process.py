"""PyBoy inside this process: exact to the frame, and as fast as the machine allows."""

import io
import warnings
from typing import Any

import numpy as np

from pokemon.backends.gameboy.addresses import WORK_RAM, WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import TAP, VIEW_FRAMES, Button, Console
from pokemon.backends.gameboy.glyphs import GlyphReader
from pokemon.backends.gameboy.pyboy_formats import CONVERTED, to_format_7
from pokemon.backends.gameboy.saves import OtherGame, require_format
from pokemon.backends.gameboy.state import GameState

RELEASE_FRAMES = 2
"""The game must see a button up before it counts another press of it."""
COLOUR_FLAG = 5
"""From format 16, the byte that says whether a state is a Game Boy Color's."""
SAMPLE_RATE = 48_000
"""PyBoy's default."""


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


class InProcessConsole(Console):
    """``--backend pyboy``. The game runs only inside ``press`` and ``wait``."""

    def __init__(self, cartridge: Cartridge, reader: GlyphReader | None = None) -> None:
        super().__init__(cartridge, "PyBoy", reader)
        self._loader = StateLoader(cartridge)
        self._frames = 0
        self._power_on = self.snapshot()

    @property
    def pyboy(self) -> Any:
        """The emulator. Restoring another PyBoy's state may replace it."""
        return self._loader.pyboy

    @property
    def frames(self) -> int:
        return self._frames

    def press(self, button: Button, frames: int = TAP) -> None:
        self.pyboy.button_press(button.value)
        self.wait(frames)
        self.pyboy.button_release(button.value)
        self.wait(RELEASE_FRAMES)

    def wait(self, frames: int) -> None:
        end = self._frames + frames
        while self._frames < end:
            count = end - self._frames
            if self.watcher:
                count = min(count, VIEW_FRAMES - self._frames % VIEW_FRAMES)
            self.pyboy.tick(count, render=True, sound=False)
            self._frames += count
            if self.watcher and self._frames % VIEW_FRAMES == 0:
                self.watcher()

    def memory(self) -> GameState:
        return GameState(work_ram(self.pyboy))

    def picture(self) -> np.ndarray:
        return np.array(self.pyboy.screen.ndarray[..., :3])

    def snapshot(self) -> bytes:
        file = io.BytesIO()
        self.pyboy.save_state(file)
        return file.getvalue()

    def restore(self, snapshot: bytes) -> None:
        self._loader.load(snapshot)
        self.wait(RELEASE_FRAMES)

    def restart(self) -> None:
        self.restore(self._power_on)
