"""The first room of the game: its floor plan, and where the player stands in it."""

import numpy as np

from pokemon.backends.gameboy.console import HEIGHT, WIDTH, Sight
from pokemon.backends.gameboy.glyphs import LEAST_CONTRAST, brightness
from pokemon.backends.gameboy.state import Map, Place

PLAN = (
    "########",
    "###....E",
    "........",
    "........",
    "...#....",
    "...#....",
    "#..S..#.",
    "#.....#.",
)
"""Walls and furniture, the start and the stairs."""
START = Place(Map.BEDROOM, 3, 6)
STAIRS = (7, 1)

CELL = 16
"""Pixels to a step."""
SIDE = len(PLAN) * CELL
PLAYER = 4 * CELL
"""The player's cell stays this far from the screen's left and top, and the room scrolls."""


def standing_place(sight: Sight) -> Place | None:
    """Where the player stands, or None during a step, a text box or a change of scene."""
    if sight.state:
        return sight.state.place if sight.state.free else None
    assert sight.picture is not None
    return place_in_picture(sight.picture)


def place_in_picture(picture: np.ndarray) -> Place | None:
    """The player's place in a room of 8x8 cells, from the picture alone.

    The room is drawn on black, and one of its edges is always in view along each axis. It is the
    bedroom if its bare floor lies where the plan says; any other room's map is ``UNKNOWN``.
    """
    shades = brightness(picture)
    contrast = np.ptp(shades)
    if contrast < LEAST_CONTRAST:
        return None
    lit = shades > shades.min() + contrast / 8
    x, y = _coordinate(lit.any(axis=0)), _coordinate(lit.any(axis=1))
    if x is None or y is None:
        return None

    cells, floor = [], []
    for row, line in enumerate(PLAN):
        for column, mark in enumerate(line):
            left, top = PLAYER + (column - x) * CELL, PLAYER + (row - y) * CELL
            behind_player = column == x and row in (y - 1, y)
            if 0 <= left < WIDTH and 0 <= top < HEIGHT and not behind_player:
                cells.append(shades[top : top + CELL, left : left + CELL])
                floor.append(mark in ".S")
    bare = np.median(np.array(cells)[floor], axis=0)
    looks_bare = np.abs(cells - bare).mean(axis=(1, 2)) < contrast / 16
    return Place(Map.BEDROOM if looks_bare.tolist() == floor else Map.UNKNOWN, x, y)


def _coordinate(lit: np.ndarray) -> int | None:
    first, last = np.flatnonzero(lit)[[0, -1]]
    for coordinate in range(len(PLAN)):
        edge = PLAYER - coordinate * CELL
        # Furniture has a black outline of one pixel, and the room scrolls two at a time.
        if 0 <= first - max(edge, 0) <= 1 and 0 <= min(edge + SIDE, len(lit)) - 1 - last <= 1:
            return coordinate
    return None
