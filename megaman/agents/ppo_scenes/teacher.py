"""The scripted teacher: it reads the distance map, and hints at the way on when a policy is stuck.

Chance alone seldom holds jump for the five steps that a high ledge takes. The hints are targets of
an imitation loss that anneals away, as in Schmitt et al., "Kickstarting Deep Reinforcement
Learning" (2018). The teacher never presses a button, and play has none.

Where the way leads over a platform or a vanishing block, it hints at waiting until one is near, and
leaves the jump to the policy. In a stage with weapons, it names the route's.
"""

import numpy as np

from megaman.backends import memory
from megaman.env import CHOICES
from megaman.stage.progress import NOWHERE, ProgressTables, cell_number, leg_of
from megaman.stage.tiles import COLUMNS, ROWS, TILE, Tile
from shared.jit import jit, to_int

PATIENCE = (15, 60)
"""Steps without progress before it hints, at the start of the warm-up and after it."""
SURE_AFTER = 30
"""Further steps, after which a hint has its full weight."""
REACH = 104
"""Pixels across, within which a platform is near. One on a track comes closer during the jump."""
BRAKING = 3
"""Footholds before the last one, from which it hints at not jumping."""
HOLD_FIRE, FIRE, STAY, LEFT, RIGHT, UP, DOWN, STAY_DOWN, JUMP = range(CHOICES)
"""The places of the choices, axis after axis. Those of the weapon axis follow."""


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
def _platform_is_away(ram: np.ndarray, progress: np.void, tables: ProgressTables) -> bool:
    """Whether there are platforms, and none that is near would take him farther."""
    own_x, away = to_int(ram[memory.SCREEN]) * 256 + ram[memory.X], False
    for slot in range(memory.FIRST_ENEMY_SLOT, memory.ORB_SLOT + 1):
        if ram[memory.KIND + slot] in memory.PLATFORMS and ram[memory.Y + slot] != memory.ABSENT:
            screen, x = min(ram[memory.SCREEN + slot], len(tables.exits) - 1), ram[memory.X + slot]
            row = max(to_int(ram[memory.Y + slot]) - TILE - TILE // 2, 0) // TILE
            distance = tables.distances[leg_of(ram), (screen * ROWS + row) * COLUMNS + x // TILE]
            if abs(screen * 256 + x - own_x) <= REACH and distance < progress["distance"] - 2:
                return False
            away = True
    return away


@jit()
def footholds_to_wait(ram: np.ndarray, progress: np.void, tables: ProgressTables) -> int:
    """How many footholds on he has to wait for a platform, or ``NOWHERE`` if he need not."""
    foothold = progress["foothold"]
    for count in range(BRAKING + 1 if foothold != NOWHERE else 0):
        target = tables.nearer[leg_of(ram), foothold]
        if target == NOWHERE:
            return count if _platform_is_away(ram, progress, tables) else NOWHERE
        if abs(tables.places[target, 1] - tables.places[foothold, 1]) > 1:
            break
        if tables.places[target, 0] != tables.places[foothold, 0]:
            break
        foothold = target
    return NOWHERE


@jit()
def hint(
    ram: np.ndarray,
    progress: np.void,
    tables: ProgressTables,
    weapons: np.ndarray,
    patience: float,
    out: np.ndarray,
) -> None:
    """Write the target of the imitation loss: nothing, unless he is stuck or has to wait.

    ``weapons`` has the one that the route fired from each cell, or 0.
    """
    stuck, foothold = progress["steps"] - progress["closest_step"] - patience, progress["foothold"]
    ahead = footholds_to_wait(ram, progress, tables)
    if ahead != NOWHERE:
        floor = tables.tiles[min(foothold + COLUMNS, len(tables.tiles) - 1)]
        if memory.is_standing(ram) and (floor == Tile.SOLID or floor == Tile.ICE):
            target = tables.nearer[leg_of(ram), foothold]
            out[_towards(ram, target, tables)[0] if ahead > 1 else STAY] = out[STAY_DOWN] = 1
        return
    if stuck <= 0 or foothold == NOWHERE:
        return
    weight = min(stuck / SURE_AFTER, 1)
    target, weapon = tables.nearer[leg_of(ram), foothold], weapons[foothold]
    if target != NOWHERE:
        way, jump = _towards(ram, target, tables)
        out[way], out[STAY_DOWN], out[JUMP] = weight, weight * (1 - jump), weight * jump
        if ram[memory.FLAGS] & memory.ON_LADDER:  # Firing stops a climb.
            out[HOLD_FIRE] = weight
    if len(out) > CHOICES and weapon:
        out[CHOICES + (0 if ram[memory.WEAPON] == weapon else 1 + weapon)] = weight
