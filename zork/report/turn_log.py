"""The turn-by-turn log of training games, ``turns.csv`` in the run folder."""

import csv
from pathlib import Path
from typing import NamedTuple

from shared.files import spreadsheet_text

TURNS = "turns.csv"


class Turn(NamedTuple):
    """One row. Surroundings and inventory are from before the command, the score from after."""

    game: int
    turn: int
    step: int
    surroundings: str
    inventory: str
    command: str
    response: str
    reward: float
    reward_type: str
    score: int


class TurnLog:
    """Collects rows, and appends them to the file at each checkpoint."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.size = 0
        """How much of the file a checkpoint vouches for."""
        self._pending: list[Turn] = []

    def add(self, turn: Turn) -> None:
        self._pending.append(turn)
        if len(self._pending) >= 1000:
            self.flush()

    def flush(self) -> int:
        """Write the rows, in place of any that a crash left past ``size``, and return that."""
        if self.path is None:
            return self.size
        with self.path.open("a", encoding="utf-8", newline="") as file:
            self.size = min(self.size, file.tell())
            file.truncate(self.size)
            table = csv.writer(file, lineterminator="\n")
            if not self.size:
                table.writerow(Turn._fields)
            table.writerows(map(_cell, turn) for turn in self._pending)
        self.size = self.path.stat().st_size
        self._pending.clear()
        return self.size


def _cell(value: object) -> object:
    return spreadsheet_text(" ".join(value.split())) if isinstance(value, str) else value
