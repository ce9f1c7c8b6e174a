"""The interpreter with a picture, in the place of stable-retro's console. It has no sound."""

from collections.abc import Callable

import numpy as np

from megaman.backends import buttons
from megaman.backends.cartridge import HEADER_SIZE, Cartridge
from megaman.backends.fast_cpu.interpreter import STATE, Interpreter, convert_snapshot
from megaman.backends.fast_cpu.ppu import PPU, convert_ppu, draw
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.snapshots import SIGNATURE

BOOT_FRAMES = 5
"""stable-retro plays these, since the console's timing differs as it warms up."""


class InterpretedConsole(Interpreter):
    """Its methods are those of ``Console``."""

    def __init__(self, cartridge: Cartridge) -> None:
        super().__init__(cartridge)
        self.on_frame: Callable[[int], None] | None = None

    def play_from_power_on(self, presses: buttons.Presses) -> None:
        booted = Console(self.cartridge)
        booted.play(buttons.first_frames(presses, BOOT_FRAMES))
        self.load(booted.save(), booted.presses)
        for mask, frames in buttons.after_frames(presses, BOOT_FRAMES):
            super().run(mask, frames)

    def run(self, mask: int, frames: int = 1) -> None:
        if not self.on_frame:
            super().run(mask, frames)
            return
        for _ in range(frames):
            super().run(mask)
            self.on_frame(mask)

    def write(self, address: int, value: int) -> None:
        self._states["ram"][0, address] = value

    def picture(self) -> np.ndarray:
        return draw(self._ppus)

    def sound(self) -> None:
        return None

    def save(self) -> bytes:
        return super().save() + self._ppus.tobytes()

    def load(self, snapshot: bytes, presses: buttons.Presses | None = None) -> None:
        """It takes stable-retro's save states too."""
        if snapshot.startswith(SIGNATURE) and len(snapshot) != STATE.itemsize + PPU.itemsize:
            patterns = self.cartridge.image[HEADER_SIZE + len(self.cartridge.program) :]
            snapshot = convert_snapshot(snapshot) + convert_ppu(snapshot, patterns)
        super().load(snapshot[: -PPU.itemsize], presses)
        self._ppus = np.frombuffer(snapshot[-PPU.itemsize :], PPU).copy()
