"""A space of texts that works in an async vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory


class SharedText(spaces.Text):
    """Gymnasium decodes a plain ``Text`` from shared memory only once, before any is written."""


class _View(Sequence[str]):
    def __init__(self, space: SharedText, rows: np.ndarray) -> None:
        self.space, self.rows = space, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        row, characters = self.rows[index], self.space.character_list
        return "".join(characters[code] for code in row[row < len(characters)])

    def __deepcopy__(self, _: object) -> tuple[str, ...]:
        return tuple(self)  # The vector hands out deep copies.


@read_from_shared_memory.register(SharedText)
def _read(space: SharedText, shared_memory: Any, n: int = 1) -> Any:
    return _View(space, np.frombuffer(shared_memory.get_obj(), np.int32).reshape(n, -1))
