"""The scripted teacher's hints on weapons: which to take, and how to climb on the Magnet Beam.

They are given whether or not the policy is stuck. Chance seldom opens the menu at the right place,
and never lays three beams one above another.
"""

import numpy as np

from megaman.agents.ppo_scenes.scenes import ACROSS
from megaman.agents.ppo_scenes.teacher import (
    FIRE,
    HOLD_FIRE,
    JUMP,
    LEFT,
    RIGHT,
    STAY,
    STAY_DOWN,
    UP,
)
from megaman.backends import memory
from megaman.env import CHOICES
from megaman.stage.distance import GRAVITY, JUMP_SPEED
from megaman.stage.progress import NOWHERE, ProgressTables, cell_number, leg_of
from megaman.stage.tiles import COLUMNS, ROWS, TILE, Tile
from shared.jit import jit, to_int

CLEAR_AHEAD = 5
"""Footholds. With so many ahead that need no platform or beam, the buster will do."""
BUSTER_WEIGHT = 0.3
"""Of that hint, which is only a habit."""
LAYING_SPEED = 3.0
"""A beam that is laid while he rises this fast is one that the same jump can land on."""
ON_BEAM, BEAM_REACH, ROOM = 15, 12, 13
"""Pixels: how far above a beam he stands, how far aside, and the room that laying one takes."""
LADDER_REACH = (6, 24)
"""From how far aside, and how far below, he can catch a ladder's foot."""


@jit()
def shaft_top(ram: np.ndarray, tables: ProgressTables) -> int:
    """The foothold that beams would take him up to from here, or ``NOWHERE``."""
    usable = memory.is_usable(ram, memory.MAGNET) or ram[memory.FIRING]
    if not (memory.has_weapon(ram, memory.MAGNET) and usable):
        return NOWHERE
    return int(tables.climbs[leg_of(ram), cell_number(ram, tables)])


@jit()
def _way(gap: int, tolerance: int) -> int:
    return RIGHT if gap > tolerance else LEFT if gap < -tolerance else STAY


@jit()
def _highest_beam(ram: np.ndarray, apex: float) -> int:
    """The slot of the highest that this jump can land on, or 0."""
    best = 0
    for slot in memory.BEAM_SLOTS:
        y = ram[memory.Y + slot]
        if (
            y != memory.ABSENT
            and y - ON_BEAM >= apex - 2
            and (not best or y < ram[memory.Y + best])
        ):
            best = slot
    return best


@jit()
def _climb(ram: np.ndarray, top: int, tables: ProgressTables) -> tuple[bool, int, float]:
    """Whether to fire, a direction, and the probability of jumping."""
    x, y, standing = to_int(ram[memory.X]), to_int(ram[memory.Y]), memory.is_standing(ram)
    if ram[memory.FLAGS] & memory.ON_LADDER:
        return False, UP, 0.0
    rise = ram[memory.RISE] + ram[memory.RISE_FRACTION] / 256 if ram[memory.RISE] < 0x80 else 0.0
    apex = y - (JUMP_SPEED if standing else rise) ** 2 / (2 * GRAVITY)
    jump = 0.6 if standing else 1.0 * (rise > 0)  # Only a fresh press jumps.
    gap, ladder = top % COLUMNS * TILE + TILE // 2 - x, tables.tiles[top] == Tile.LADDER
    if apex <= top // COLUMNS % ROWS * TILE + 4 + (LADDER_REACH[1] if ladder else -2):
        catches = ladder and abs(gap) <= LADDER_REACH[0] and not standing
        return False, UP if catches else _way(gap, 3), jump
    if beam := _highest_beam(ram, apex):
        above = y - (ram[memory.Y + beam] - ON_BEAM)
        if above > 4 or (not standing and (rise < LAYING_SPEED or above > -4)):
            return False, _way(to_int(ram[memory.X + beam]) - x, BEAM_REACH), jump
    if not standing:
        return rise >= LAYING_SPEED, STAY, jump
    facing = 1 if ram[memory.FLAGS] & memory.FACING_RIGHT else -1
    row = to_int(ram[memory.SCREEN]) * ROWS + y // TILE
    if tables.tiles[row * COLUMNS + min(max(x + facing * ROOM, 0), 255) // TILE] == Tile.SOLID:
        return False, _way(-facing, 0), 0.0
    return False, STAY, jump


@jit()
def _near_a_block(scene: np.void) -> bool:
    row, column = (scene["y"] + TILE // 2) // TILE, to_int(scene["x"]) // TILE
    for down in range(max(row - 1, 0), min(row + 1, ROWS)):
        for right in range(max(column - 3, 0), min(column + 4, ACROSS)):
            if scene["tiles"][down, right] == Tile.BLOCK:
                return True
    return False


@jit()
def hint_weapon(
    ram: np.ndarray, scene: np.void, progress: np.void, tables: ProgressTables, out: np.ndarray
) -> None:
    """Add to the target of the imitation loss. In a shaft, it replaces the hint at the way on."""
    wanted, weight = memory.BUSTER, 1.0
    if memory.is_fighting(ram):
        wanted = memory.weapon_for_boss(ram)
    elif (top := shaft_top(ram, tables)) != NOWHERE:
        wanted, out[:] = memory.MAGNET, 0
        out[HOLD_FIRE] = 1  # The menu stays shut while a shot is in flight.
        if ram[memory.WEAPON] == wanted:
            fires, way, jump = _climb(ram, top, tables)
            out[HOLD_FIRE], out[FIRE], out[way] = not fires, fires, 1
            out[STAY_DOWN], out[JUMP] = 1 - jump, jump
    elif _near_a_block(scene):
        wanted = memory.weapon_for_blocks(ram)
    else:
        cell, weight = progress["foothold"], BUSTER_WEIGHT
        for _ in range(CLEAR_AHEAD):
            cell = cell if cell == NOWHERE else tables.nearer[leg_of(ram), cell]
        if cell == NOWHERE:
            return
    out[CHOICES + (0 if wanted == ram[memory.WEAPON] else 1 + wanted)] = weight
