"""Who chooses the moves: a trained model, or chance."""

from pathlib import Path
from typing import Protocol

import numpy as np

from pokemon.room.layout import ACTIONS, SIZE, Point
from pokemon.room.settings import RoomSettings
from pokemon.room.values import value_table
from pokemon.settings import MODELS
from shared.errors import UserError
from shared.runs import Run
from shared.settings import stored_settings

SHIPPED = MODELS / "room"


def load_values(run: Run) -> tuple[np.ndarray, RoomSettings]:
    """A run's Q-values by x, y and action, and the settings that it was trained with."""
    if (task := run.config["settings"].get("task")) != "room":
        raise UserError(f"{run.path} is a model for --task {task}; give one for the room")
    settings = stored_settings(run, RoomSettings())
    with run.reading():
        table = value_table(run.load_model()["weights"], settings)
    if not np.isfinite(table).all():
        raise UserError(f"the values of {run.path} are not finite; train again with a lower rate")
    return table, settings


class Policy(Protocol):
    """Chooses among ``ACTIONS``."""

    table: np.ndarray
    """How it rates each action, by x and y."""
    settings: RoomSettings
    run: Run | None
    """The run whose model it is."""

    def act(self, tile: Point, generator: np.random.Generator) -> int:
        """The action to take on a tile."""


class ModelPolicy:
    """Takes the move that a trained network rates best."""

    def __init__(self, folder: Path | None = None) -> None:
        run = Run.open(folder or SHIPPED, "pokemon")
        self.run: Run | None = run
        self.table, self.settings = load_values(run)

    def act(self, tile: Point, generator: np.random.Generator | None = None) -> int:
        return int(self.table[tile].argmax())


class RandomPolicy:
    """The baseline. Given a run, it has that run's floor plan and step limit."""

    def __init__(self, folder: Path | None = None) -> None:
        self.run: Run | None = None
        self.table = np.zeros((SIZE, SIZE, len(ACTIONS)))
        self.settings = ModelPolicy(folder).settings if folder else RoomSettings()

    def act(self, tile: Point, generator: np.random.Generator) -> int:
        return int(generator.integers(len(ACTIONS)))
