"""The room's policies: a trained model, and random actions. Both see only x and y."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from pokemon.backends.bedroom import ACTIONS
from pokemon.room.env import make_env
from pokemon.room.q_table import load_q_table
from pokemon.room.settings import RoomSettings
from pokemon.settings import MODELS
from shared.errors import UserError
from shared.policy import Policy
from shared.runs import Run
from shared.settings import stored_settings


class RandomPolicy(Policy):
    """The baseline. Given a run, it has that run's floor plan and step limit."""

    name, task = "random", "room"

    def __init__(self, model: str | Path | Run | None = None) -> None:
        self.settings = _open_run(model)[1] if model else RoomSettings()
        self._rng = np.random.default_rng()

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        return make_env(self.settings, **keywords)

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, observation: np.ndarray, action_mask: np.ndarray | None = None) -> int:
        return int(self._rng.integers(len(ACTIONS)))


class ModelPolicy(Policy):
    """Takes the action with the highest Q-value. By default, the shipped model's."""

    task = "room"

    def __init__(self, model: str | Path | Run | None = None) -> None:
        self.run, self.settings = _open_run(model)
        self.q_table = load_q_table(self.run, self.settings)

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        return make_env(self.settings, **keywords)

    def act(self, observation: np.ndarray, action_mask: np.ndarray | None = None) -> int:
        q_values = self.q_table[tuple(observation)]
        self.ratings = dict(zip(map(str, ACTIONS), q_values.tolist(), strict=True))
        return int(q_values.argmax())


def _open_run(model: str | Path | Run | None) -> tuple[Run, RoomSettings]:
    run = Run.find(model or MODELS / "room", "pokemon")
    if (task := run.config["settings"].get("task")) != "room":
        raise UserError(f"{run.path} is a model for --task {task}; give one for the room")
    return run, stored_settings(run, RoomSettings())
