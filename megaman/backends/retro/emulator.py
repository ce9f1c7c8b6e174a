"""Any number of consoles over the one emulator that stable-retro allows a process.

Only its bare ``RetroEmulator`` is used, so no game is imported into its package folder.
"""

import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path

import numpy as np
import stable_retro

from megaman.backends import buttons, memory
from megaman.backends.cartridge import Cartridge

FRAMES_PER_SECOND = 60.0998
PICTURE_SHAPE = (224, 240, 3)
CROPPED = 8
"""The picture lacks this many of the console's pixels on each side."""
_KEYS = [
    np.array([mask >> bit & 1 for bit in range(buttons.BITS)], np.uint8)
    for mask in range(1 << buttons.BITS)
]


class _Core:
    """The process's emulator, with one cartridge in it."""

    def __init__(self, cartridge: Cartridge) -> None:
        self.cartridge = cartridge
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "game.nes")
            path.write_bytes(cartridge.image)
            self.emulator = stable_retro.RetroEmulator(str(path))
        self.data = stable_retro.data.GameData()
        self.emulator.configure_data(self.data)
        self.memory = self.data.memory
        self.power_on: bytes = self.emulator.get_state()
        self.user: Callable[[], Console | None] = lambda: None


_core: _Core | None = None


def release_emulator() -> None:
    """Let other code in this process make a ``RetroEmulator``. Consoles keep their states."""
    global _core
    if _core:
        if user := _core.user():
            user.parked = _core.emulator.get_state()
        _core = None


class Console:
    """One NES, just switched on. Swapping it into the emulator takes some 10 µs."""

    def __init__(self, cartridge: Cartridge) -> None:
        self.cartridge = cartridge
        self.parked: bytes | None = None
        """Its state while another console has the emulator."""
        self.presses: buttons.Presses = []
        """All that the emulator has received since power-on."""
        self.on_frame: Callable[[int], None] | None = None
        """Called with the mask after each frame, to show or record it."""

    def __getstate__(self) -> dict[str, object]:
        """A copy takes the game as it is now, even if this console has the emulator."""
        in_use = _core and _core.user() is self
        return vars(self) | {"parked": self.save() if in_use else self.parked}

    @property
    def emulator(self) -> stable_retro.RetroEmulator:
        """stable-retro's own object, with this console swapped in."""
        return self._core().emulator

    def play_from_power_on(self, presses: buttons.Presses) -> None:
        """Start afresh, and play these buttons unwatched."""
        watcher, self.on_frame = self.on_frame, None
        self.load(self._core().power_on)
        self.play(presses)
        self.on_frame = watcher

    def run(self, mask: int, frames: int = 1) -> None:
        """Hold the buttons for some frames."""
        emulator = self.emulator
        emulator.set_button_mask(_KEYS[mask], 0)
        buttons.append(self.presses, mask, frames)
        for _ in range(frames):
            emulator.step()
            if self.on_frame:
                self.on_frame(mask)

    def play(self, presses: buttons.Presses) -> None:
        for mask, frames in presses:
            self.run(mask, frames)

    def ram(self) -> bytes:
        """The 2 KB of memory."""
        blocks = self._core().memory.blocks
        return bytes(blocks[0] + blocks[0x400])

    def state(self) -> memory.GameState:
        """The game as memory has it now."""
        return memory.read_state(self.ram())

    def write(self, address: int, value: int) -> None:
        """Change a byte of memory, after which ``presses`` no longer replay."""
        self._core().memory.assign(address, "|u1", value)

    def picture(self) -> np.ndarray:
        """The RGB frame. A state holds no picture, so call this straight after ``run``."""
        return np.asarray(self.emulator.get_screen())

    def sound(self) -> tuple[np.ndarray, float]:
        """The last frame's stereo samples, and their rate."""
        emulator = self.emulator
        return emulator.get_audio(), emulator.get_audio_rate()

    def save(self) -> bytes:
        """A save state."""
        return bytes(self.emulator.get_state())

    def load(self, snapshot: bytes, presses: buttons.Presses | None = None) -> None:
        """Go back to a save state, which ``presses`` led to."""
        if not self.emulator.set_state(snapshot):
            raise ValueError("the emulator refuses the save state")
        self.presses = list(presses or [])

    def _core(self) -> _Core:
        global _core
        if _core and _core.user() is self:
            return _core
        if _core and _core.cartridge != self.cartridge:
            release_emulator()
        _core = _core or _Core(self.cartridge)
        if user := _core.user():
            user.parked = _core.emulator.get_state()
        _core.emulator.set_state(self.parked or _core.power_on)
        _core.user = weakref.ref(self)
        return _core
