"""The bedroom as a Gymnasium environment, simulated or live."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from pokemon.backends.gameboy.bedroom import START
from pokemon.room.layout import ACTIONS, SIZE
from pokemon.room.picture import bare_room, with_path
from pokemon.room.rewards import outcome, reward_terms
from pokemon.room.settings import Rewards
from pokemon.room.worlds import SimulatedRoom, World
from shared.settings import override

STEPS_A_SECOND = 3.5
"""The game takes 17 frames over a step."""


class RoomEnv(gymnasium.Env[np.ndarray, int]):
    """Sees (x, y); moves up, down, left or right. The stairs or a blocked move end an episode.

    ``reset(options={"start": (x, y)})`` chooses the first tile. ``rewards`` may name only the
    terms that differ.
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": STEPS_A_SECOND}  # noqa: RUF012

    def __init__(
        self,
        world: World | None = None,
        rewards: Rewards | Mapping[str, float] | None = None,
        max_steps: int = 50,
        start_anywhere: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode is {render_mode!r}; give rgb_array or ansi")
        if max_steps < 1:
            raise ValueError(f"max_steps is {max_steps}; give 1 or more")
        if not isinstance(rewards, Rewards):
            terms = {name: float(value) for name, value in (rewards or {}).items()}
            rewards = override(Rewards(), terms, "rewards")
        self.world = world or SimulatedRoom()
        self.rewards, self.render_mode = rewards, render_mode
        self.max_steps, self.start_anywhere = max_steps, start_anywhere
        self.observation_space = gymnasium.spaces.Box(0, SIZE - 1, (2,), np.int64)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))  # type: ignore[assignment]
        self._floor = self.world.layout.floor
        self._place, self._path = START, [START.tile]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if unknown := set(options or {}) - {"start"}:
            raise ValueError(f"there is no option {unknown.pop()!r}; the only one is start")
        tile = (options or {}).get("start")
        if tile is None and self.start_anywhere:
            tile = self._floor[self.np_random.integers(len(self._floor))]
        if tile is not None and (tile := (int(tile[0]), int(tile[1]))) not in self._floor:
            raise ValueError(f"{tile} is not a floor tile")
        self._place = self.world.begin(tile)
        self._path = [self._place.tile]
        return np.array(self._place.tile, np.int64), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(ACTIONS):
            raise ValueError(f"there is no action {action}; give 0 to {len(ACTIONS) - 1}")
        before, self._place = self._place, self.world.move(ACTIONS[action])
        self._path.append(self._place.tile)
        earned = outcome(before, self._place)
        terms = reward_terms(self.rewards, earned)
        ended = earned != "step"
        cut_short = not ended and len(self._path) > self.max_steps
        info: dict[str, Any] = {"outcome": earned, "rewards": terms}
        if ended or cut_short:
            info["is_success"] = earned == "stairs"
        return np.array(self._place.tile, np.int64), sum(terms.values()), ended, cut_short, info

    def render(self) -> Any:
        """The floor plan with the player on it: as a picture with the way so far, or as text."""
        if self.render_mode == "rgb_array":
            return with_path(bare_room(self.world.layout), self._path)
        if self.render_mode == "ansi":
            rows = [list(row.replace("S", ".")) for row in self.world.layout.plan]
            rows[self._place.y][self._place.x] = "@"
            return "".join("".join(row) + "\n" for row in rows)
        return None
