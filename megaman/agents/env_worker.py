"""One worker's environments, for PPO on pixels. They take turns in its one emulator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from megaman.backends.cartridge import Cartridge
from megaman.env import Batch, MegaManEnv
from megaman.factory import build
from megaman.rewards import Objective
from megaman.settings import PixelSettings
from shared.checkpoints import Tree


class EnvWorker:
    """An episode that ends is followed at once by a new one."""

    def __init__(self, cartridge: Cartridge, settings: PixelSettings, num_envs: int) -> None:
        self.cartridge, self.settings, self.num_envs = cartridge, settings, num_envs
        self.envs: list[MegaManEnv] = []

    def set_objective(self, objective: Objective) -> None:
        """Episodes under way follow its enemies at once. Another goal needs a reset afterwards."""
        if not self.envs or self.envs[0].objective.goal != objective.goal:
            given = self.cartridge, self.settings, objective
            self.envs = [build(*given) for _ in range(self.num_envs)]
        for env in self.envs:
            env.objective = objective

    def reset(self, seeds: Sequence[int]) -> Batch:
        for env, seed in zip(self.envs, seeds, strict=True):
            env.reset(seed=seed)
        return self._batch([(0.0, {})] * self.num_envs)

    def step(self, actions: np.ndarray) -> Batch:
        outcomes = []
        for env, action in zip(self.envs, actions, strict=True):
            frames, reward, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                info |= {"terminal_observation": frames, "TimeLimit.truncated": truncated}
                env.reset()
            outcomes.append((reward, info))
        return self._batch(outcomes)

    def state(self) -> list[Tree]:
        return [env.state() for env in self.envs]

    def restore(self, states: list[Tree]) -> Batch:
        for env, state in zip(self.envs, states, strict=True):
            env.restore(state)
        return self._batch([(0.0, {})] * self.num_envs)

    def _batch(self, outcomes: list[tuple[float, dict[str, Any]]]) -> Batch:
        pairs = zip(self.envs, outcomes, strict=True)
        infos = [info | {"action_mask": env.action_masks()} for env, (_, info) in pairs]
        rewards = np.array([reward for reward, _ in outcomes], np.float32)
        return np.stack([env.frames for env in self.envs]), rewards, infos
