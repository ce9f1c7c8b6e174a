"""The scripted teacher's hints at which weapon to take.

They are given whether or not the policy is stuck, since chance seldom opens the menu in time.
"""

import numpy as np

from megaman.agents.ppo_scenes.guidance.beam_teacher import hint_beam, is_stranded, needs_beams
from megaman.agents.ppo_scenes.guidance.teacher import (
    FIRE,
    HOLD_FIRE,
    JUMP,
    STAY_DOWN,
)
from megaman.agents.ppo_scenes.scenes import ACROSS
from megaman.backends import memory
from megaman.env import CHOICES
from megaman.stage.progress import NOWHERE, ProgressTables, leg_of
from megaman.stage.tiles import ROWS, TILE, Tile
from shared.jit import jit, to_int

CLEAR_AHEAD = 5
"""Footholds. With so many ahead that need no platform or beam, the buster will do."""
BUSTER_WEIGHT = 0.3
"""Of that hint, which is only a habit."""
GIVING_UP_WEIGHT = 3.0
BEAM_WEIGHT = 8
"""Of the hints with the Magnet Beam. Half of a climb earns nothing, so PPO would unlearn it."""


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
    """Add to the imitation loss's target. With the beam, it replaces the hint at the way on."""
    wanted, weight = memory.BUSTER, 1.0
    if memory.is_fighting(ram):
        wanted = memory.weapon_for_boss(ram)
    elif is_stranded(ram, progress, tables):  # He gives up the life.
        wanted, weight, out[:] = ram[memory.WEAPON], GIVING_UP_WEIGHT, 0
        out[HOLD_FIRE] = out[STAY_DOWN] = weight
    elif needs_beams(ram, tables):
        wanted, out[:] = memory.MAGNET, 0
        if ram[memory.WEAPON] == wanted:
            fires, way, jump = hint_beam(ram, tables)
            out[HOLD_FIRE], out[FIRE], out[way] = not fires, fires, 1
            out[STAY_DOWN], out[JUMP] = 1 - jump, jump
            out *= BEAM_WEIGHT
    elif _near_a_block(scene):
        wanted = memory.weapon_for_blocks(ram)
    else:
        cell, weight = progress["foothold"], BUSTER_WEIGHT
        for _ in range(CLEAR_AHEAD):
            cell = cell if cell == NOWHERE else tables.nearer[leg_of(ram), cell]
        if cell == NOWHERE:
            return
    if wanted == ram[memory.WEAPON]:
        out[CHOICES] = weight
    else:  # The menu stays shut while a shot is in flight.
        out[CHOICES + 1 + wanted] = out[HOLD_FIRE] = weight
