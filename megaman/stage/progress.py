"""A stage's distance maps as arrays, for the rewards and the teacher, which are compiled.

Cells are numbered here, screen by screen and row by row.
"""

import functools
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from megaman.backends import memory
from megaman.backends.cartridge import MAGNET_BEAM, Cartridge
from megaman.stage.distance import (
    HALF_WIDTH,
    JUMP_TILES,
    LEFT,
    RIGHT,
    DistanceMap,
    distance_map,
    item_map,
)
from megaman.stage.tiles import COLUMNS, ROWS, TILE, GridCell, Tile

NOWHERE = -1


class ProgressTables(NamedTuple):
    """Those by *leg* have the way to the stage's item first, and the way to its boss second."""

    distances: np.ndarray
    """By leg and cell, in tiles."""
    length: float
    stands_on: np.ndarray
    """By cell, and the half of it that he stands in: the cell that holds him up."""
    off_route: np.ndarray
    """By cell: whether a route was shown, and neither that nor the map has a foothold there."""
    nearer: np.ndarray
    """By leg and foothold: the next, or ``NOWHERE`` if it takes more than the map to get there."""
    climbs: np.ndarray
    """By leg and cell, in and under a shaft that no jump gets up: the foothold at its top."""
    bridges: np.ndarray
    """For each: the x and y at which it begins, those at which it ends, and whether on a ladder."""
    slopes: np.ndarray
    """By leg and foothold."""
    tiles: np.ndarray
    places: np.ndarray
    """Each cell's row and column, with the screens laid out as played."""
    exits: np.ndarray
    bosses: np.ndarray
    has_item: bool
    beam_distance: float
    """Farther off than this, there is no way on without the Magnet Beam."""


@functools.cache
def progress_tables(
    cartridge: Cartridge, stage: str, shown: tuple[GridCell, ...] = ()
) -> ProgressTables:
    """``shown`` is as for ``DistanceMap``."""
    onward, detour = distance_map(cartridge, stage, shown), item_map(cartridge, stage, shown)
    collision, legs = onward.collision, (detour or onward, onward)
    shape = collision.tiles.shape
    numbers = np.arange(collision.tiles.size).reshape(shape)
    stands_on = np.stack([numbers] * 2, axis=-1)
    off_route = np.full(shape, bool(shown))
    for cell in onward.footholds:
        off_route[cell] = False
        for half, side in ((0, RIGHT), (1, LEFT)):
            if (edge := collision.beside(cell, *side)) and edge not in onward.footholds:
                stands_on[edge][half] = numbers[cell]
    nearer, slopes = np.full((2, *shape), NOWHERE), np.zeros((2, *shape), int)
    for leg, distances in enumerate(legs):
        for cell, target in distances.nearer.items():
            slopes[leg][cell] = distances.slope(cell)
            if not _needs_an_object(distances, cell, target):
                nearer[leg][cell] = numbers[target]
    within = np.moveaxis(np.indices(shape[1:]), 0, -1)
    climbs = np.stack([_climbs(leg, numbers).ravel() for leg in legs])
    own = cartridge.stage(stage)
    ends = [int(numbers[collision.cell_at(*end)]) for _, end in own.bridges]
    bridges = [
        (256 * first[0] + first[1], first[2], 256 * last[0] + last[1], last[2], tile == Tile.LADDER)
        for (first, last), tile in zip(own.bridges, collision.tiles.flat[ends], strict=True)
    ]
    if own.number >= memory.FIRST_WILY:  # In earlier stages, vanishing blocks lead up each shaft.
        ends += climbs[1, climbs[1] != NOWHERE].tolist()
    return ProgressTables(
        distances=np.stack([leg.tiles.ravel() for leg in legs]),
        length=float(legs[0].length),
        stands_on=stands_on.reshape(-1, 2),
        off_route=off_route.ravel(),
        nearer=nearer.reshape(2, -1),
        climbs=climbs,
        bridges=np.array(bridges, int).reshape(-1, 5),
        slopes=slopes.reshape(2, -1),
        tiles=collision.tiles.ravel(),
        places=(collision.corners()[:, None, None] + within).reshape(-1, 2),
        exits=np.array(collision.exits, int),
        bosses=np.array(own.bosses),
        has_item=detour is not None,
        beam_distance=float(onward.tiles.flat[ends].min(initial=np.inf)),
    )


def _climbs(distances: DistanceMap, numbers: np.ndarray) -> np.ndarray:
    climbs = np.full(numbers.shape, NOWHERE)
    for foot, top in distances.nearer.items():
        if foot in distances.on_objects or top not in distances.on_objects:
            continue
        while top in distances.on_objects:
            top = distances.nearer.get(top, foot)
        if top[0] == foot[0] and foot[1] - top[1] > JUMP_TILES:
            left, right = sorted((foot[2], top[2]))
            shaft = (
                foot[0],
                slice(max(top[1] - 1, 0), foot[1] + 1),
                slice(max(left - 1, 0), right + 2),
            )
            climbs[shaft][distances.tiles[shaft] > distances.tiles[top]] = numbers[top]
    return climbs


def _needs_an_object(distances: DistanceMap, *cells: GridCell) -> bool:
    return not distances.on_objects.isdisjoint(cells)


@register_jitable
def leg_of(ram: np.ndarray) -> int:
    """Which way counts now. In a stage without an item, both are the same."""
    return 1 if ram[memory.WEAPONS] & MAGNET_BEAM else 0


@register_jitable
def cell_number(ram: np.ndarray, tables: ProgressTables) -> int:
    """``DistanceMap.cell_of``, compiled."""
    screen, x = min(ram[memory.SCREEN], len(tables.exits) - 1), ram[memory.X]
    row = 0 if ram[memory.Y] > memory.ABSENT else min(ram[memory.Y] // TILE, ROWS - 1)
    cell = (screen * ROWS + row) * COLUMNS + x // TILE
    return tables.stands_on[cell, x % TILE // HALF_WIDTH] if memory.is_standing(ram) else cell
