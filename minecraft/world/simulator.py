"""Many falls at once, in compiled code."""

import numpy as np

from minecraft.settings import MinecraftSettings
from minecraft.world.backend import Backend
from minecraft.world.camera import LOOK, LUMA, draw_look, lens, paint, photograph, shrink
from minecraft.world.physics import HEIGHTS, PUSH_X, PUSH_Z, Action, Fate, place, shift, tick
from shared.jit import jit

KEYBOARD = np.dtype([("tick", "i8"), ("lag", "i8"), ("keys", "u1", len(HEIGHTS))])
"""The action sent at each tick so far. The game obeys the one from ``lag`` ticks ago."""


class Simulator(Backend):
    """Minecraft's air physics under a perspective camera."""

    ran_on = "the simulator"

    def __init__(self, settings: MinecraftSettings, worlds: int) -> None:
        super().__init__(settings, worlds)
        self.vary = settings.vary
        self.looks = np.zeros(worlds, LOOK)
        self.keyboards = np.zeros(worlds, KEYBOARD)
        self._canvas = np.empty(self.sight.window[2:], np.uint8)
        self._optics = lens(self.sight)

    def start(self, world: int, course: np.ndarray, generator: np.random.Generator) -> None:
        self.courses[world] = course
        self.looks[world] = draw_look(self.vary, generator)
        self.keyboards[world] = (0, generator.integers(*self.vary.lag, endpoint=True), 0)
        one = slice(world, world + 1)
        _place(self.bodies[one])
        self._film(one)

    def advance(self, actions: np.ndarray) -> None:
        teleports = self.controls.moves == "teleports"
        _fall(self.bodies, self.courses, self.keyboards, actions, self.controls.ticks, teleports)
        self._film(slice(None))

    def picture(self) -> np.ndarray:
        return photograph(self.bodies[0], self.courses[0], self.looks[0], self.sight)

    def observed(self, world: int) -> tuple[list[float], list[float]]:
        pool, body = self.courses[world, -1], self.bodies[world]
        return [float(pool["x"]), float(pool["z"])], [float(body["x"]), float(body["z"])]

    def close(self) -> None:
        """There is nothing to let go of."""

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "bodies": self.bodies,
            "courses": self.courses,
            "looks": self.looks,
            "keyboards": self.keyboards,
        }

    def _film(self, worlds: slice) -> None:
        scenes = self.bodies[worlds], self.courses[worlds], self.looks[worlds]
        _film(self.frames[worlds], self._canvas, *scenes, self._optics)


@jit()
def _place(bodies: np.ndarray) -> None:
    for body in bodies:
        place(body)


@jit(boundscheck=True)
def _fall(
    bodies: np.ndarray,
    courses: np.ndarray,
    keyboards: np.ndarray,
    actions: np.ndarray,
    ticks: int,
    teleports: bool,
) -> None:
    for world in range(len(bodies)):
        body, course, keyboard = bodies[world], courses[world], keyboards[world]
        for held in range(ticks):
            if body["fate"] != Fate.FALLING.value:
                break
            now, lag = keyboard["tick"], keyboard["lag"]
            keyboard["keys"][now] = Action.WAIT.value if teleports and held else actions[world]
            keyboard["tick"] += 1
            action = keyboard["keys"][now - lag] if now >= lag else Action.WAIT.value
            if not teleports:
                tick(body, course, PUSH_X[action], PUSH_Z[action])
                continue
            if action != Action.WAIT.value:
                shift(body, course, PUSH_X[action], PUSH_Z[action])
                tick(body, course, 0.0, 0.0)  # Malmo's discrete move costs a tick of falling.
            if body["fate"] == Fate.FALLING.value:
                tick(body, course, 0.0, 0.0)


@jit()
def _film(
    frames: np.ndarray,
    canvas: np.ndarray,
    bodies: np.ndarray,
    courses: np.ndarray,
    looks: np.ndarray,
    optics: tuple[float, float, float],
) -> None:
    for world in range(len(bodies)):
        paint(canvas, bodies[world], courses[world], looks[world], optics, LUMA)
        shrink(canvas, frames[world])
