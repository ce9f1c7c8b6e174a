"""Finding the game's 160x144 picture in a capture of a window.

The game's own edges are often black on a black letterbox, so they cannot be searched for. Instead
each way that emulators lay out a window is tried, and the right one is that whose grid of pixels
explains the capture: enlarging some row of game pixels gives each captured row, and likewise for
columns. Solving for those pixels also undoes smoothing.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse import csr_array

from pokemon.backends.gameboy.console import HEIGHT, WIDTH
from pokemon.backends.gameboy.text import LEAST_CONTRAST, brightness

FRAMES = ((WIDTH, HEIGHT), (256, 224))
"""The bare picture, and the picture in the middle of a Super Game Boy border."""
LINES = 40
"""How many rows and columns of a capture are tested."""
BARS = 130
"""Title, menu and status bars together are no taller, even in a doubled capture."""
GOOD, FAIR = 0.002, 0.05
"""Misfits: the share of a capture's detail that a grid leaves unexplained."""
FLAT = 3
"""Brightness varies by no more than this in a plain surface."""


@dataclass(frozen=True)
class Axis:
    """Where a frame's ``count`` pixels lie along one side of a capture."""

    start: int
    length: int
    count: int
    smooth: bool

    @property
    def span(self) -> slice:
        """The captured pixels that it takes up."""
        return slice(self.start, self.start + self.length)

    def misfit(self, lines: np.ndarray) -> float:
        """How badly the grid explains some lines of a capture, which run along this axis."""
        lines = lines[:, self.span]
        lines = lines[np.ptp(lines, axis=1) >= LEAST_CONTRAST]
        if not len(lines):
            return np.inf
        enlarge, _ = _scaling(self.length, self.count, self.smooth)
        judged = enlarge.sum(axis=1) > 0
        spare = int(judged.sum()) - self.count
        if spare < self.count / 8:  # Near scale 1 any capture fits, so that is the last resort.
            return FAIR / 2
        explained = (enlarge @ self._solve(lines.T)).T
        unexplained = np.square(lines - explained)[:, judged].sum(axis=1) / spare
        detail = np.square(np.diff(lines, axis=1)).sum(axis=1) / self.count
        return float(np.median(unexplained / detail))

    def shrink(self, capture: np.ndarray, wanted: int) -> np.ndarray:
        """The middle ``wanted`` game pixels, along a capture's first axis."""
        middle = slice((self.count - wanted) // 2, (self.count + wanted) // 2)
        if self.smooth:
            pixels = self._solve(capture[self.span].reshape(self.length, -1))
            return pixels[middle].reshape(wanted, *capture.shape[1:])
        centres = (np.arange(self.count)[middle] + 0.5) * self.length / self.count
        return capture[self.start + centres.astype(int)]

    def _solve(self, columns: np.ndarray) -> np.ndarray:
        """The game pixels that, enlarged, come closest to each column: least squares."""
        enlarge, bands = _scaling(self.length, self.count, self.smooth)
        return np.asarray(solveh_banded(bands, enlarge.T @ columns, check_finite=False))


@dataclass(frozen=True)
class Viewport:
    """Where the game is in captures of one size."""

    across: Axis
    down: Axis

    def picture(self, capture: np.ndarray) -> np.ndarray:
        """The game's own pixels, as 144x160 RGB."""
        rows = self.down.shrink(capture, HEIGHT)
        pixels = self.across.shrink(rows.swapaxes(0, 1), WIDTH).swapaxes(0, 1)
        return np.ascontiguousarray(pixels.round().clip(0, 255), np.uint8)

    def misfit(self, capture: np.ndarray) -> float:
        """Near 0 if the game lies here, and infinite if the capture shows too little to say."""
        rows = brightness(capture[_spread(self.down.span)])
        columns = brightness(capture[:, _spread(self.across.span)]).T
        return max(self.across.misfit(rows), self.down.misfit(columns))


def find_viewport(capture: np.ndarray) -> tuple[Viewport, float] | None:
    """The layout that best explains an RGB capture, with its misfit, if any does."""
    ranked = []
    layouts = dict.fromkeys(_layouts(brightness(capture)))
    for order, ((left, top, width, height), (columns, rows)) in enumerate(layouts):
        for smooth in (False, True):
            viewport = Viewport(Axis(left, width, columns, smooth), Axis(top, height, rows, smooth))
            misfit = viewport.misfit(capture)
            # A finer grid explains whatever a coarser one does, so among good fits it loses.
            squeeze = abs(width / columns - height / rows)
            ranked.append((max(misfit, GOOD), columns / width, squeeze, order, misfit, viewport))
    if not ranked:
        return None
    *_, misfit, viewport = min(ranked, key=lambda entry: entry[:-1])
    return (viewport, misfit) if misfit <= FAIR else None


class Finder:
    """Follows the game's picture from capture to capture, as the window changes."""

    def __init__(self) -> None:
        self._viewport: Viewport | None = None
        self._shape: tuple[int, ...] = ()
        self._tolerated = GOOD

    def picture(self, capture: np.ndarray) -> np.ndarray | None:
        """The game's pixels, or None if no layout explains the capture."""
        if capture.shape != self._shape:
            self._viewport, self._shape = None, capture.shape
        misfit = self._viewport.misfit(capture) if self._viewport else FAIR + 1
        if self._tolerated < misfit < np.inf:
            found = find_viewport(capture)
            if found is None:
                return None
            self._viewport, self._tolerated = found[0], min(max(2 * found[1], GOOD), FAIR)
        return self._viewport.picture(capture) if self._viewport else None


Box = tuple[int, int, int, int]


def _layouts(shades: np.ndarray) -> Iterator[tuple[Box, tuple[int, int]]]:
    """Each (left, top, width, height) that has only bars and a plain surround outside it."""
    height, width = shades.shape
    steps = (np.abs(np.diff(shades[:, _spread(slice(0, width))], axis=0)) > 0.5).mean(axis=1)
    edges = (np.flatnonzero(steps > 0.9) + 1).tolist()
    tops = [0, *[edge for edge in edges if edge <= BARS][:4]]
    bottoms = [height, *[edge for edge in edges if edge >= height - BARS // 2][-2:]]
    for bottom, top in itertools.product(bottoms, tops):
        content, room = (slice(top, bottom), slice(0, width)), bottom - top
        boxes = [
            ((width - wide + odd) // 2, top + (room - tall + odd) // 2, wide, tall)
            for wide, tall in _sizes(width, room)
            for odd in (0, 1)
        ]
        for box in dict.fromkeys([*boxes, _inside_margins(shades[content], top)]):
            fitting = [frame for frame in FRAMES if box[2] >= frame[0] and box[3] >= frame[1]]
            if fitting and _is_letterboxed(shades[content], box, top):
                # Any frame in any box: mGBA can keep the border's shape after dropping the border.
                yield from ((box, frame) for frame in fitting)


def _sizes(width: int, height: int) -> Iterator[tuple[int, int]]:
    """Stretched, as large as keeps a frame's shape, and at the two largest whole scales."""
    yield width, height
    for frame in FRAMES:
        scale = min(width / frame[0], height / frame[1])
        for factor in (scale, int(scale), int(scale) - 1):
            for whole in (int, round):
                yield whole(frame[0] * factor + 1e-6), whole(frame[1] * factor + 1e-6)


def _inside_margins(content: np.ndarray, top: int) -> Box:
    """What is left when a plain margin of any width is cut away."""
    marked = np.abs(content - content[0, 0]) > FLAT
    rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
    if not len(rows):
        return 0, 0, 0, 0
    return int(columns[0]), top + int(rows[0]), int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1


def _is_letterboxed(content: np.ndarray, box: Box, content_top: int) -> bool:
    left, top, width, height = box
    top -= content_top
    parts = (content[:top], content[top + height :], content[:, :left], content[:, left + width :])
    around = np.concatenate([part[::3, ::3].ravel() for part in parts])
    return not len(around) or bool((np.abs(around - around[0]) <= FLAT).mean() > 0.99)


def _spread(span: slice) -> np.ndarray:
    return np.linspace(span.start, span.stop - 1, LINES).astype(int)


@functools.lru_cache(maxsize=256)
def _scaling(length: int, count: int, smooth: bool) -> tuple[csr_array, np.ndarray]:
    """The matrix E that enlarges ``count`` pixels to ``length``, and the two bands of EᵀE."""
    centres = (np.arange(length) + 0.5) * count / length
    source = (centres - 0.5).clip(0, count - 1) if smooth else np.floor(centres)
    first = np.minimum(source.astype(int), count - 2)
    weights = np.concatenate([1 - (source - first), source - first]).astype(np.float32)
    if not smooth:  # Scalers differ over a captured pixel that straddles two, so it is left out.
        from_edge = np.abs(centres - centres.round()) * length / count
        weights *= np.tile(from_edge >= min(0.1, (length / count - 1) / 4), 2)
    places = np.tile(np.arange(length), 2), np.concatenate([first, first + 1])
    enlarge = csr_array((weights, places), shape=(length, count))
    normal = enlarge.T @ enlarge
    return enlarge, np.stack([np.pad(normal.diagonal(1), (1, 0)), normal.diagonal()])
