"""The room's policies: a trained model, and random actions. Both see only x and y."""

import os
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


class RoomPolicy(Policy):
    """Plays on the floor plan, and with the step limit, of some settings."""

    task = "room"
    settings: RoomSettings

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        return make_env(self.settings, **keywords)


class ModelPolicy(RoomPolicy):
    """Takes the action with the highest Q-value. By default, the shipped model's."""

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self.run = run = Run.find(model or MODELS / "room", "pokemon")
        if (task := run.config["settings"].get("task")) != "room":
            raise UserError(f"{run.path} is a model for --task {task}; give one for the room")
        self.settings = stored_settings(run, RoomSettings())
        self.q_table = load_q_table(run, self.settings)

    def act(self, observation: np.ndarray, action_mask: np.ndarray | None = None) -> int:
        q_values = self.q_table[tuple(observation)]
        self.ratings = dict(zip(map(str, ACTIONS), q_values.tolist(), strict=True))
        self.value = float(q_values.max())
        return int(q_values.argmax())


class RandomPolicy(RoomPolicy):
    """The baseline. Given a model, it has that run's settings."""

    name = "random"

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self.settings = ModelPolicy(model).settings if model else RoomSettings()
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, observation: np.ndarray, action_mask: np.ndarray | None = None) -> int:
        return int(self._rng.integers(len(ACTIONS)))
