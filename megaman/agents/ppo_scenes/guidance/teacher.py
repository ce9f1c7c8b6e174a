"""The scripted teacher: it reads the distance map, and hints at the way on when a policy is stuck.

Chance alone seldom holds jump for the five steps that a high ledge takes. The hints are targets of
an imitation loss that anneals away, as in Schmitt et al., "Kickstarting Deep Reinforcement
Learning" (2018). The teacher never presses a button, and play has none. It is silent
where only a platform or a vanishing block leads on.
"""

import numpy as np

from megaman.backends import memory
from megaman.env import CHOICES
from megaman.stage.progress import NOWHERE, ProgressTables, cell_number, leg_of
from megaman.stage.tiles import COLUMNS, TILE, Tile
from shared.jit import jit

PATIENCE = (15, 60)
"""Steps without progress before it hints, at the start of the warm-up and after it."""
SURE_AFTER = 30
"""Further steps, after which a hint has its full weight."""
HOLD_FIRE, FIRE, STAY, LEFT, RIGHT, UP, DOWN, STAY_DOWN, JUMP = range(CHOICES)
"""The places of the choices, axis after axis."""


@jit()
def _towards(ram: np.ndarray, target: int, tables: ProgressTables) -> tuple[int, float]:
    """A direction, and the probability of jumping."""
    cell, places = cell_number(ram, tables), tables.places
    down, across = places[target, 0] - places[cell, 0], places[target, 1] - places[cell, 1]
    pixels = (cell % COLUMNS + across) * TILE + TILE // 2 - np.int64(ram[memory.X])
    sideways = RIGHT if pixels > 3 else LEFT if pixels < -3 else STAY
    if ram[memory.FLAGS] & memory.ON_LADDER:
        return (DOWN if down > 0 else UP), 0.3 * (across != 0 and down >= 0)
    if tables.tiles[cell] == Tile.LADDER and not across and down <= 0:
        return UP, 0.0
    if not memory.is_standing(ram):
        return sideways, 1.0 * (ram[memory.RISE] < 0x80)
    if down > 0 and not across:
        on_ladder = tables.tiles[min(cell + COLUMNS, len(places) - 1)] == Tile.LADDER
        return DOWN if on_ladder else (LEFT, STAY, RIGHT)[tables.slopes[leg_of(ram), cell] + 1], 0.0
    return sideways, 0.5 * (down < 0 or abs(across) > 1 + down)


@jit()
def hint(
    ram: np.ndarray, progress: np.void, tables: ProgressTables, patience: float, out: np.ndarray
) -> None:
    """Write the target of the imitation loss: nothing, until the player has been stuck a while."""
    stuck, foothold = progress["steps"] - progress["closest_step"] - patience, progress["foothold"]
    if stuck <= 0 or foothold == NOWHERE:
        return
    weight = min(stuck / SURE_AFTER, 1)
    target = tables.nearer[leg_of(ram), foothold]
    if target != NOWHERE:
        way, jump = _towards(ram, target, tables)
        out[way], out[STAY_DOWN], out[JUMP] = weight, weight * (1 - jump), weight * jump
        if ram[memory.FLAGS] & memory.ON_LADDER:  # Firing stops a climb.
            out[HOLD_FIRE] = weight
