"""Drops in a Malmo client, paced by the player's height, since Malmo does not wait for a step."""

import json
import math
import time

import numpy as np

from minecraft.backends.base import GameLost, LiveBackend
from minecraft.backends.malmo.client import Client
from minecraft.backends.malmo.mission import GRID, write_mission
from minecraft.backends.sim.physics import HEIGHTS, PUSH_X, PUSH_Z, Action, Status
from minecraft.settings import MinecraftSettings

TELEPORTS = ("move 0", "movesouth 1", "movenorth 1", "moveeast 1", "movewest 1")
"""Malmo's command for each ``Action``."""
KEYS = {action: f"move {PUSH_Z[action]:.0f}\nstrafe {0 - PUSH_X[action]:.0f}" for action in Action}
NIGHT_VISION = "chat /effect @p night_vision 60 0 true"
"""No daylight reaches below a floor."""
POLL_SECONDS, STUCK_SECONDS = 0.012, 8.0


class Malmo(LiveBackend):
    """The picture, the positions and the outcome all come from the client."""

    def __init__(self, settings: MinecraftSettings) -> None:
        super().__init__(settings)
        self.client = Client(settings.port)
        self.ran_on = f"the Malmo client on port {settings.port}"
        self._floors: list[int] | None = None
        self._tick, self._crashed = 0, False

    def reset(self, index: int, course: np.ndarray, rng: np.random.Generator) -> None:
        mission = write_mission(course, self.settings, self._floors)
        self._floors = [int(top) for top in course["top"][:-1]]
        self._set_picture(self.client.begin(mission))
        self._begin(course)
        self._tick, self._crashed = 0, False

    def step(self, actions: np.ndarray) -> None:
        action, teleports = Action(actions[0]), self.controls.moves == "teleports"
        commands = TELEPORTS[action] if teleports else KEYS[action]
        held = TELEPORTS[Action.WAIT] if teleports else commands
        if self._floors and not self._tick:
            commands += "\n" + NIGHT_VISION
        due = self._tick + self.controls.ticks + (teleports and action != Action.WAIT)

        self.client.link.expect("shown no progress", STUCK_SECONDS)
        self._exchange(commands)
        while (self._tick < due or self._crashed) and not self.client.env.done:
            time.sleep(POLL_SECONDS)
            self._exchange(held)
        if self.client.env.done:
            # Death takes a second to end a mission, in which the body may slide off the rim into
            # the pool. So a crash that was seen outweighs the landing's reward.
            if self._crashed or self.client.link.reward < 0:
                self.bodies["status"] = Status.CRASHED
            elif self.client.link.reward > 0:
                self.bodies["status"] = Status.LANDED
            else:
                raise GameLost("Malmo ended the mission in mid-fall; restart its client")

    def close(self) -> None:
        self.client.link.close()  # A mission that is still running ends by itself within seconds.

    def _exchange(self, commands: str) -> None:
        picture, info = self.client.step(commands)
        if picture is not None:
            self._set_picture(picture)
        with self.client.translate_errors():
            observed = json.loads(info or "{}")
            if "YPos" in observed and not self._crashed:
                x, y, z, life = stats = [observed[key] for key in ("XPos", "YPos", "ZPos", "Life")]
                if not all(map(math.isfinite, stats)):
                    raise ValueError(f"{stats} are not all finite")
                self._follow(x, y, z)
                self._crashed = life <= 0 or y in self.courses["top"]
            if "ground" in observed:
                blocks = np.reshape(observed["ground"], (len(GRID), len(GRID)))
                water = np.argwhere(np.isin(blocks, ("water", "flowing_water")))
                if len(water):
                    z, x = water.mean(axis=0) + GRID.start + 0.5
                    self._set_pool(float(x), float(z))
            if "StandIn" in observed:
                self.ran_on = "a stand-in for the Malmo client"

    def _follow(self, x: float, y: float, z: float) -> None:
        body, tick = self.bodies[0], int((y - 1e-3 <= HEIGHTS).sum()) - 1
        vx, vz = body["vx"], body["vz"]
        if tick > self._tick and self.controls.moves == "keys":
            vx, vz = (x - body["x"]) / (tick - self._tick), (z - body["z"]) / (tick - self._tick)
        self._tick = tick
        self._set_player(x, y, z, vx, vz)
