"""Other observations than the three grey frames, which ``make``'s ``observation`` chooses."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from megaman.backends.retro.emulator import PICTURE_SHAPE
from megaman.env import ACTIONS, AXES, STACK, MegaManEnv

FRAME_SHAPE = (PICTURE_SHAPE[0] // 2, PICTURE_SHAPE[1] // 2, 3)
PAST_ACTIONS = 4

Observation = dict[str, Any]


def halve(picture: np.ndarray) -> np.ndarray:
    """Each colour pixel is the mean of four."""
    rows = np.add(picture[0::2], picture[1::2], dtype=np.uint16)
    colours = [rows[:, 0::2, colour] + rows[:, 1::2, colour] for colour in range(3)]
    return (np.stack(colours, axis=2) >> 2).astype(np.uint8)


class ColourFrames(gymnasium.Wrapper[Any, np.ndarray, Any, np.ndarray]):
    """The last three frames at half size, and the last four actions asked for, newest last."""

    def __init__(self, env: MegaManEnv) -> None:
        super().__init__(env)
        self.game = env
        self.observation_space = Dict(
            frames=Box(0, 255, (STACK, *FRAME_SHAPE), np.uint8),
            actions=Box(0, np.tile(ACTIONS.nvec - 1, (PAST_ACTIONS, 1)), dtype=np.int64),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict]:
        _, info = self.env.reset(seed=seed, options=options)
        actions = np.zeros((PAST_ACTIONS, len(AXES)), np.int64)
        self.stacks = {"frames": np.stack([halve(self.game.picture)] * STACK), "actions": actions}
        return self.stacks, info

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self.env.step(action)
        newest = {"frames": halve(self.game.picture), "actions": action}
        self.stacks = {key: np.stack([*self.stacks[key][1:], newest[key]]) for key in newest}
        return self.stacks, float(reward), terminated, truncated, info


class ScriptCues(gymnasium.ObservationWrapper[Observation, np.ndarray, np.ndarray]):
    """The grey frames, and what the classic recipe's script reads from memory.

    That is whether this is the boss's room, and the direction towards the orb, or 0 without one.
    """

    def __init__(self, env: MegaManEnv) -> None:
        super().__init__(env)
        self.game = env
        self.observation_space = Dict(
            frames=env.observation_space, boss_room=Discrete(2), orb_direction=Discrete(3)
        )

    def observation(self, observation: np.ndarray) -> Observation:
        state = self.game.tracker.state
        return {
            "frames": observation,
            "boss_room": int(state.screen >= self.game.distances.collision.boss_screen),
            "orb_direction": 0 if state.orb_x is None else 1 + (state.orb_x > state.x),
        }
