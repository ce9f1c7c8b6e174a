"""The environment as the default policy sees it: colour frames, and its own past actions."""

from typing import Any

import gymnasium
import numpy as np

from megaman.env import ACTIONS, MegaManEnv
from megaman.frames import STACK, halve
from megaman.scene.percept import PAST_ACTIONS
from megaman.scene.scenes import HEIGHT, WIDTH

FRAME_SHAPE = (HEIGHT // 2, WIDTH // 2, 3)
VIEWS = gymnasium.spaces.Dict(
    frames=gymnasium.spaces.Box(0, 255, (STACK, *FRAME_SHAPE), np.uint8),
    actions=gymnasium.spaces.Box(0, np.tile(ACTIONS.nvec - 1, (PAST_ACTIONS, 1)), dtype=np.int64),
)
View = dict[str, np.ndarray]


class InColour(gymnasium.Wrapper[Any, np.ndarray, Any, np.ndarray]):
    """The last three frames at half size, and the last four actions asked for, newest last."""

    unwrapped: MegaManEnv

    def __init__(self, env: gymnasium.Env[np.ndarray, np.ndarray]) -> None:
        super().__init__(env)
        self.observation_space = VIEWS

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[View, dict[str, Any]]:
        """Begin an episode."""
        _, info = self.env.reset(seed=seed, options=options)
        actions = np.zeros((PAST_ACTIONS, len(ACTIONS.nvec)), np.int64)
        self.view = {
            "frames": np.stack([halve(self.unwrapped.picture)] * STACK),
            "actions": actions,
        }
        return self.view, info

    def step(self, action: np.ndarray) -> tuple[View, float, bool, bool, dict[str, Any]]:
        """Take an action."""
        _, reward, terminated, truncated, info = self.env.step(action)
        newest = {"frames": halve(self.unwrapped.picture), "actions": action}
        self.view = {key: np.stack([*self.view[key][1:], newest[key]]) for key in newest}
        return self.view, float(reward), terminated, truncated, info
