"""Finding the player on a learned map from the picture alone, by template matching.

A learned map holds the number of one tile for each cell. The drawings that go with those numbers
come from the user's own game file, and the game's own maps are never read.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.localisation import (
    NO_MATCH,
    WATER,
    ripples,
    seen_patterns,
    tile_patterns,
)
from pokemon.backends.gameboy.overworld import (
    VIEW_CENTRE,
    VIEW_HEIGHT,
    VIEW_WIDTH,
    Cell,
    distance,
)

LEAST_SHARE = 0.6
"""Of the known cells in view, so many must look as they did. People and flowers hide the rest."""
LEAST_DRAWN = 8
"""Of those, so many must have a drawing, since a blank screen is like any plain floor."""
MOST_CONFLICTS, CONFLICT_COST = 6, 3
"""Cells that show another known tile, as a gate that has opened does; and their cost in matches."""
UPPER_ROWS = np.frombuffer(bytes([0, 255, 255, 255, 0, 0, 0, 0]), np.uint64)[0]
"""The part of a cell's tile that is hidden by somebody in it, and not by somebody below it."""


@dataclass(frozen=True)
class Sighting:
    """What one picture shows."""

    place: Cell
    people: list[Cell]
    """Cells whose scenery is hidden. Who is there is not known."""


class _Map:
    """One map's patterns, as the screen shows them from each of its cells."""

    def __init__(
        self, cartridge: Cartridge, size: tuple[int, int], kinds: Mapping[tuple[int, int], int]
    ) -> None:
        grid = np.full((size[1] + VIEW_HEIGHT - 1, size[0] + VIEW_WIDTH - 1), NO_MATCH)
        (columns, rows), numbers = np.transpose(list(kinds)), np.array(list(kinds.values()))
        tileset, tiles = int(numbers[0]) >> 8, numbers & 0xFF
        patterns = tile_patterns(cartridge, tileset)[tiles]
        patterns[(tiles == WATER) & ripples(cartridge, tileset)] = NO_MATCH
        grid[rows + VIEW_CENTRE, columns + VIEW_CENTRE] = patterns
        self.views = sliding_window_view(grid, (VIEW_HEIGHT, VIEW_WIDTH))
        self.patterns = np.unique(patterns)

    def scores(self, seen: np.ndarray, at: tuple[slice, slice]) -> np.ndarray:
        """How well the picture fits at some cells, by row and column. 0 where it does not."""
        views = self.views[at]
        known, same = views != NO_MATCH, views == seen
        rival = known & ~same & np.isin(seen, self.patterns)
        matches, drawn, conflicts, total = (
            each.sum(axis=(2, 3)) for each in (same, same & (seen != 0), rival, known)
        )
        fits = (matches >= LEAST_SHARE * total) & (drawn >= LEAST_DRAWN)
        fits &= (conflicts <= MOST_CONFLICTS) & known[:, :, VIEW_CENTRE, VIEW_CENTRE]
        return np.where(fits, np.maximum(matches - CONFLICT_COST * conflicts, 1), 0)

    def may_show(self, seen: np.ndarray) -> bool:
        """Whether enough of the picture is made of this map's tiles for a search to be worth it."""
        return bool(np.isin(seen[seen != 0], self.patterns).sum() >= LEAST_DRAWN)

    def hidden_share(self, seen: np.ndarray, x: int, y: int) -> float:
        """How much of the view from a cell would have to be hidden. 1 if any of it conflicts."""
        if not self.scores(seen, (slice(y, y + 1), slice(x, x + 1))).any():
            return 1
        view = self.views[y, x]
        known = view != NO_MATCH
        differing = seen[known & (view != seen)]
        return 1 if np.isin(differing, self.patterns).any() else len(differing) / known.sum()


class MapMatcher:
    """Knows the maps that it was given, and no others."""

    def __init__(
        self,
        cartridge: Cartridge,
        terrain: Mapping[Cell, int],
        sizes: Mapping[int, tuple[int, int]],
    ) -> None:
        """``terrain`` is as in a ``Scene``."""
        kinds: dict[int, dict[tuple[int, int], int]] = defaultdict(dict)
        for (number, x, y), kind in terrain.items():
            kinds[number][x, y] = kind
        self._maps = {each: _Map(cartridge, sizes[each], kinds[each]) for each in kinds}
        self._searched: tuple[bytes, list[Cell]] = b"", []

    def locate(self, picture: np.ndarray, likely: Sequence[Cell] = ()) -> Sighting | None:
        """Where the player stands, or None if no map fits, as in most frames of a step.

        Many places look alike, so the ``likely`` cells are tried first, and the earlier wins a tie.
        Failing those, it is the best fit that is nearest to them.
        """
        if (tiles := seen_patterns(picture)) is None:
            return None
        seen = tiles[1::2, ::2]
        hidden = {cell: self._maps[cell[0]].hidden_share(seen, *cell[1:]) for cell in likely}
        if hidden and min(hidden.values()) < 1:
            place = min(hidden, key=hidden.__getitem__)
        elif cells := self._search(seen):
            place = min(cells, key=lambda cell: [distance(cell, each) for each in likely])
        else:
            return None
        return Sighting(place, self._people(seen, place))

    def _search(self, seen: np.ndarray) -> list[Cell]:
        """The cells of all maps at which the picture fits best."""
        if seen.tobytes() != self._searched[0]:
            scores = {
                number: each.scores(seen, (slice(None), slice(None)))
                for number, each in self._maps.items()
                if each.may_show(seen)
            }
            best = max([1, *(each.max() for each in scores.values())])
            cells = [
                (number, x, y)
                for number, each in scores.items()
                for y, x in np.argwhere(each == best).tolist()
            ]
            self._searched = seen.tobytes(), cells
        return self._searched[1]

    def _people(self, seen: np.ndarray, place: Cell) -> list[Cell]:
        number, x, y = place
        view = self._maps[number].views[y, x]
        hidden = np.argwhere((view != NO_MATCH) & ((view ^ seen) & UPPER_ROWS != 0)) - VIEW_CENTRE
        return [
            (number, x + across, y + down) for down, across in hidden.tolist() if across or down
        ]
