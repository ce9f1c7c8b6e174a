"""The game in an emulator's window, behind the same interface as PyBoy in process."""

import time
from collections.abc import Mapping

import numpy as np

from pokemon.backends.desktop.emulators import Emulator
from pokemon.backends.desktop.memory_files import RamDump, SaveSlot
from pokemon.backends.desktop.viewport import Finder
from pokemon.backends.desktop.window import EmulatorWindow, Hidden
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import (
    FRAME_RATE,
    HEIGHT,
    TAP,
    VIEW_FRAMES,
    WIDTH,
    Button,
    Console,
)
from pokemon.backends.gameboy.save_states import edit_state
from pokemon.backends.gameboy.state import GameState
from shared.errors import UserError

RELEASE_FRAMES = 3
"""The emulator must see a key up, for a frame at least, before the next press."""
HIDDEN_SECONDS = 2.0
"""A window may be covered for this long, as by a passing notice."""
BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)


class DesktopConsole(Console):
    """``--backend desktop``. The game runs on its own clock, whatever we do."""

    slot: SaveSlot | None = None
    """None for an attached game that is read in another way."""
    dump: RamDump | None = None
    power_on: bytes | None = None
    """The state in which we found an emulator that we started."""

    def __init__(
        self, emulator: Emulator, window: EmulatorWindow, cartridge: Cartridge, *, attached: bool
    ) -> None:
        super().__init__(cartridge, f"{emulator.name}'s window")
        self.emulator, self.window, self.attached = emulator, window, attached
        self._finder = Finder()
        self._found, self._played = True, False
        self._zero = time.monotonic()

    @property
    def frames(self) -> int:
        return int((time.monotonic() - self._zero) * FRAME_RATE)

    @property
    def cure(self) -> str:
        if self.reader and not self._found:
            return (
                "the game's picture could not be made out; turn off the emulator's filters and "
                "overlays, or use --read memory"
            )
        return (
            "see that the game is running at its normal speed, and that its keys are the usual "
            "ones or are set with --config"
        )

    def press(self, button: Button, frames: int = TAP) -> None:
        self._played = True
        # The view is not drawn meanwhile: a late release would make a second step.
        self.window.tap(getattr(self.emulator.keys, button), frames / FRAME_RATE)
        self.wait(RELEASE_FRAMES)

    def wait(self, frames: int) -> None:
        end = time.monotonic() + frames / FRAME_RATE
        while (left := end - time.monotonic()) > 0:
            self.window.sleep(min(left, VIEW_FRAMES / FRAME_RATE))
            if self.watcher:
                self.watcher()

    def memory(self) -> GameState:
        return self.dump.read() if self.dump else self._own_slot().save()[1]

    def write(self, changes: Mapping[int, bytes]) -> None:
        kind = self.emulator.state_format
        self.restore(edit_state(kind, self.snapshot(), self.cartridge, changes))

    def picture(self) -> np.ndarray:
        deadline = time.monotonic() + HIDDEN_SECONDS
        while True:
            try:
                picture = self._finder.picture(self.window.capture())
            except Hidden:
                if not self.reader:  # Only the live view wants it, and must not show other windows.
                    return BLACK
                if time.monotonic() > deadline:
                    raise
                self.window.sleep(0.05)
            else:
                self._found = picture is not None
                if picture is None:
                    return BLACK
                return picture[(np.arange(HEIGHT) + self.emulator.rows_low).clip(0, HEIGHT - 1)]

    def snapshot(self) -> bytes:
        return self._own_slot().save()[0]

    def restore(self, snapshot: bytes) -> None:
        if self.attached:
            raise UserError("an attached game is never rewound; drop --attach")
        self._played = True
        self._own_slot().load(snapshot)
        self.wait(RELEASE_FRAMES)  # The window still shows the picture from before.

    def restart(self) -> None:
        """The first game loads nothing, since the emulator has just been switched on."""
        if self._played or self.attached:
            self.restore(self.power_on or b"")

    def free_space(self) -> tuple[int, int, int, int] | None:
        return self.window.free_space()

    def _own_slot(self) -> SaveSlot:
        if self.slot is None:
            raise UserError("this needs the emulator's save states; use --read memory alone")
        return self.slot
