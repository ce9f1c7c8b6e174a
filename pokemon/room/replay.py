"""The replay memory: a ring of the latest moves."""

from typing import NamedTuple

import numpy as np

from shared.checkpoints import Tree, check_weights

MOVE_BYTES = 25


class Moves(NamedTuple):
    """A batch of moves, field by field."""

    tile: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_tile: np.ndarray
    ended: np.ndarray


class Replay:
    """Holds the last ``capacity`` moves."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.added = capacity, 0
        self._moves = Moves(
            tile=np.zeros((capacity, 2), np.int32),
            action=np.zeros(capacity, np.int32),
            reward=np.zeros(capacity, np.float32),
            next_tile=np.zeros((capacity, 2), np.int32),
            ended=np.zeros(capacity, bool),
        )

    def add(
        self, tile: np.ndarray, action: int, reward: float, next_tile: np.ndarray, ended: bool
    ) -> None:
        """Remember a move, in place of the oldest once the ring is full."""
        for column, value in zip(
            self._moves, (tile, action, reward, next_tile, ended), strict=True
        ):
            column[self.added % self.capacity] = value
        self.added += 1

    def sample(self, count: int, generator: np.random.Generator) -> Moves:
        """Moves drawn uniformly, with replacement."""
        rows = generator.integers(min(self.added, self.capacity), size=count)
        return Moves(*(column[rows] for column in self._moves))

    def state(self) -> Tree:
        """For a checkpoint."""
        return {"added": self.added, "moves": list(self._moves)}

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.added = int(state["added"])
        self._moves = Moves(*check_weights(state["moves"], (part.shape for part in self._moves)))
