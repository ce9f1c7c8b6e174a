"""Drops in Luanti, under its own physics, by its window's pixels and its keyboard.

Luanti's x axis runs the other way, and its blocks are centred on whole numbers. All that leaves
this module is in Minecraft's coordinates.
"""

import time
from typing import Any

import numpy as np

from minecraft.backends.base import GameLost, LiveBackend
from minecraft.backends.luanti import process
from minecraft.backends.luanti.process import BLOCKS, SILENT_SECONDS, SKY
from minecraft.backends.sim.camera import material
from minecraft.backends.sim.course import corners
from minecraft.backends.sim.physics import TICK_SECONDS, Action, Status
from minecraft.settings import MinecraftSettings
from shared.errors import UserError

KEYS = {Action.FORWARD: "w", Action.BACK: "s", Action.LEFT: "a", Action.RIGHT: "d"}
LAMPS = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
STATUSES = {"landed": Status.LANDED, "crashed": Status.CRASHED}
SETTLE_SECONDS = 0.4
"""Luanti draws new blocks a little after it gets them. A picture this steady has them all."""
REBUILD_SECONDS, LONGEST_FALL_SECONDS = 12.0, 30.0


class Luanti(LiveBackend):
    """The game runs on the wall clock, and a decision lasts as long as it would in Minecraft."""

    ran_on = "Luanti, with its own physics and keyboard"

    def __init__(self, settings: MinecraftSettings, desktop: bool = False, fps: int = 40) -> None:
        if settings.controls.moves != "keys":
            raise UserError("Luanti is played by its keys, not by teleports; use --backend sim")
        super().__init__(settings)
        self.game = process.LuantiProcess(self.observation, desktop, fps)
        self._drop = 0
        self._started = self._due = self._heard = self._steady_since = 0.0

    def reset(self, index: int, course: np.ndarray, rng: np.random.Generator) -> None:
        self._drop += 1
        openings = [_describe(course, level) for level in range(len(course))]
        order = {"drop": self._drop, "openings": openings, "lamp": f"#{bytes(self._lamp).hex()}"}
        self.game.hold(None)
        self.game.order(order)
        self._steady_since = time.monotonic()
        timeout = process.START_SECONDS if self._drop == 1 else REBUILD_SECONDS
        self.game.wait(self._shows_course, timeout, "show the course")
        self._begin(course)
        self.game.order(order | {"go": True})
        self._started = self._due = self._heard = time.monotonic()

    def step(self, actions: np.ndarray) -> None:
        self.game.hold(KEYS.get(actions[0]))
        now = time.monotonic()
        self._due = max(self._due + self.controls.ticks * TICK_SECONDS, now + TICK_SECONDS / 2)
        time.sleep(self._due - now)
        self._set_picture(self.game.grab()[0])
        self.read_reports()

    def read_reports(self) -> None:
        """Take in what the mod has reported of this drop."""
        now = time.monotonic()
        reports = [report for report in self.game.reports() if report["drop"] == self._drop]
        if reports:
            self._heard = now
            self._follow(reports[-1])
        elif now - self._heard > SILENT_SECONDS:
            raise GameLost(f"Luanti was silent for {SILENT_SECONDS:g} s; start again")
        if self.bodies["status"][0] != Status.FALLING:
            self.game.hold(None)
        elif now - self._started > LONGEST_FALL_SECONDS:
            raise GameLost("the fall in Luanti does not end; start again")

    def close(self) -> None:
        self.game.close()

    @property
    def _lamp(self) -> tuple[int, int, int]:
        return LAMPS[self._drop % len(LAMPS)]

    def _shows_course(self) -> bool:
        self.game.focus()
        picture, lamp = self.game.grab()
        rows, columns = (slice(side * 3 // 8, side * 5 // 8) for side in picture.shape[:2])
        unbuilt = (picture[rows, columns] == SKY).all(axis=2).mean() > 0.01
        if unbuilt or tuple(lamp) != self._lamp or not np.array_equal(picture, self._picture):
            self._steady_since = time.monotonic()
            self._set_picture(picture)
        time.sleep(0.08)
        return time.monotonic() - self._steady_since > SETTLE_SECONDS

    def _follow(self, report: dict[str, Any]) -> None:
        at, velocity, pool = report["at"], report["velocity"], report["pool"]
        self._set_pool(0.5 - pool["x"], 0.5 + pool["z"])
        speeds = -velocity["x"] * TICK_SECONDS, velocity["z"] * TICK_SECONDS
        self._set_player(0.5 - at["x"], 0.5 + at["y"], 0.5 + at["z"], *speeds)
        self.bodies["status"] = STATUSES.get(report["phase"], Status.FALLING)


def _describe(course: np.ndarray, level: int) -> dict[str, Any]:
    x1, z1, x2, z2 = corners(course[level])
    block, y = BLOCKS[material(level, len(course))], int(course[level]["top"]) - 1
    return {"block": block, "y": y, "x1": -x2, "z1": z1, "x2": -x1, "z2": z2}
