"""Finding the player on a learned map from the picture alone, by template matching.

A learned map holds the number of one tile for each cell. The drawings that go with those numbers
come from the user's own game file, and the game's own maps are never read.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
        self.patterns = set(patterns.tolist())
        known = self.views != NO_MATCH
        self._least_matches = np.where(
            known[:, :, VIEW_CENTRE, VIEW_CENTRE], LEAST_SHARE * known.sum(axis=(2, 3)), np.inf
        )
        self._fewest_matches = self._least_matches.min()

    def fits(self, seen: np.ndarray) -> Iterator[tuple[int, int, int]]:
        """The score, x and y of each cell from which the screen could look like this."""
        familiar = self._familiar(seen)
        if familiar.sum() < self._fewest_matches or (familiar & (seen != 0)).sum() < LEAST_DRAWN:
            return
        matches = np.count_nonzero(self.views == seen, axis=(2, 3))
        rows, columns = np.nonzero(matches >= self._least_matches)
        views = self.views[rows, columns]
        same = views == seen
        drawn = (same & (seen != 0)).sum(axis=(1, 2))
        conflicts = ((views != NO_MATCH) & ~same & familiar).sum(axis=(1, 2))
        scores = np.maximum(matches[rows, columns] - CONFLICT_COST * conflicts, 1)
        fitting = (drawn >= LEAST_DRAWN) & (conflicts <= MOST_CONFLICTS)
        yield from zip(*(each[fitting].tolist() for each in (scores, columns, rows)), strict=True)

    def hidden_share(self, seen: np.ndarray, x: int, y: int) -> float:
        """How much of the view from a cell would have to be hidden. 1 if any of it conflicts."""
        if not (0 <= y < self.views.shape[0] and 0 <= x < self.views.shape[1]):
            return 1
        view = self.views[y, x]
        known, same = view != NO_MATCH, view == seen
        if same.sum() < self._least_matches[y, x] or (same & (seen != 0)).sum() < LEAST_DRAWN:
            return 1
        differing = seen[known & ~same]
        return 1 if self._familiar(differing).any() else len(differing) / known.sum()

    def _familiar(self, seen: np.ndarray) -> np.ndarray:
        """Which patterns this map has anywhere. A set is many times quicker than ``np.isin``."""
        found = [each in self.patterns for each in seen.ravel().tolist()]
        return np.array(found, bool).reshape(seen.shape)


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
            found = [
                (score, (number, x, y))
                for number, each in self._maps.items()
                for score, x, y in each.fits(seen)
            ]
            best = max((score for score, _ in found), default=0)
            cells = [cell for score, cell in found if score == best]
            self._searched = seen.tobytes(), cells
        return self._searched[1]

    def _people(self, seen: np.ndarray, place: Cell) -> list[Cell]:
        number, x, y = place
        view = self._maps[number].views[y, x]
        hidden = np.argwhere((view != NO_MATCH) & ((view ^ seen) & UPPER_ROWS != 0)) - VIEW_CENTRE
        return [
            (number, x + across, y + down) for down, across in hidden.tolist() if across or down
        ]
