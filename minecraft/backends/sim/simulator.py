"""Many falls at once, in compiled code."""

import numpy as np

from minecraft.backends.base import Backend
from minecraft.backends.sim import camera, physics
from minecraft.backends.sim.physics import PUSH_X, PUSH_Z, Action, Status
from minecraft.settings import MinecraftSettings
from shared.jit import jit

KEYBOARD = np.dtype([("tick", "i8"), ("lag", "i8"), ("keys", "u1", len(physics.HEIGHTS))])
"""The action sent at each tick so far. The game obeys the one from ``lag`` ticks ago."""


class Simulator(Backend):
    """Minecraft's air physics under a perspective camera, with domain randomisation."""

    ran_on = "the simulator"

    def __init__(self, settings: MinecraftSettings, num_envs: int) -> None:
        super().__init__(settings, num_envs)
        self.appearances = np.zeros(num_envs, camera.APPEARANCE)
        self.keyboards = np.zeros(num_envs, KEYBOARD)
        self._canvas = np.empty(self.observation.window[2:], np.uint8)
        self._intrinsics = camera.intrinsics(self.observation)

    def reset(self, index: int, course: np.ndarray, rng: np.random.Generator) -> None:
        self.courses[index] = course
        self.appearances[index] = camera.sample_appearance(self.settings.vary, rng)
        self.keyboards[index] = (0, rng.integers(*self.settings.vary.lag, endpoint=True), 0)
        self.bodies[index] = physics.BODY_AT_START
        self._draw_frames(slice(index, index + 1))

    def step(self, actions: np.ndarray) -> None:
        teleports = self.controls.moves == "teleports"
        _step((self.bodies, self.courses, self.keyboards), actions, self.controls.ticks, teleports)
        self._draw_frames(slice(None))

    def render(self, index: int) -> np.ndarray:
        scene = self.bodies[index], self.courses[index], self.appearances[index]
        return camera.render_rgb(scene, self.observation)

    def positions(self, index: int) -> dict[str, list[float] | None]:
        places = {"pool": self.courses[index, -1], "landing": self.bodies[index]}
        return {name: [float(place["x"]), float(place["z"])] for name, place in places.items()}

    def arrays(self) -> dict[str, np.ndarray]:
        falls = {"bodies": self.bodies, "courses": self.courses}
        return falls | {"appearances": self.appearances, "keyboards": self.keyboards}

    def _draw_frames(self, part: slice) -> None:
        scenes = self.bodies[part], self.courses[part], self.appearances[part]
        _draw_frames(self.frames[part], self._canvas, scenes, self._intrinsics)


@jit(boundscheck=True)
def _step(falls: tuple, actions: np.ndarray, ticks: int, teleports: bool) -> None:
    bodies, courses, keyboards = falls
    for index in range(len(bodies)):
        body, course, keyboard = bodies[index], courses[index], keyboards[index]
        for held in range(ticks):
            if body["status"] != Status.FALLING.value:
                break
            now, lag = keyboard["tick"], keyboard["lag"]
            keyboard["keys"][now] = Action.WAIT.value if teleports and held else actions[index]
            keyboard["tick"] += 1
            action = keyboard["keys"][now - lag] if now >= lag else Action.WAIT.value
            if not teleports:
                physics.tick(body, course, PUSH_X[action], PUSH_Z[action])
                continue
            if action != Action.WAIT.value:
                physics.move_sideways(body, course, PUSH_X[action], PUSH_Z[action])
                physics.tick(body, course, 0.0, 0.0)  # Malmo's discrete move costs a tick.
            if body["status"] == Status.FALLING.value:
                physics.tick(body, course, 0.0, 0.0)


@jit()
def _draw_frames(
    frames: np.ndarray, canvas: np.ndarray, scenes: tuple, intrinsics: camera.Intrinsics
) -> None:
    bodies, courses, appearances = scenes
    for i in range(len(frames)):
        camera.rasterize(canvas, (bodies[i], courses[i], appearances[i]), intrinsics, camera.LUMA)
        camera.shrink(canvas, frames[i])
