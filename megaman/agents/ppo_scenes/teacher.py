"""The scripted teacher: it reads the distance map, and hints at the way on when a policy is stuck.

Chance alone seldom holds jump for the five steps that a high ledge takes. The hints are targets of
an imitation loss that anneals away, as in Schmitt et al., "Kickstarting Deep Reinforcement
Learning" (2018). The teacher never presses a button, and play has none.

Where the way leads over a platform or a vanishing block, it hints at waiting until one is near, and
at the jump once a copy of the game shows that it lands.
In a stage with weapons, it names the route's.
"""

from collections.abc import Callable

import numpy as np

from megaman.backends import buttons, memory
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
AWAY = -2
"""In place of a slot: there are platforms, and he has to wait for one."""
LONGEST_JUMP = 64
"""Frames."""
PAD_LEFT, PAD_RIGHT, PAD_JUMP = map(buttons.as_sent, (buttons.LEFT, buttons.RIGHT, buttons.A))
RunFrame = Callable[[int, int, int], int]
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
def _footholds_left(ram: np.ndarray, foothold: int, tables: ProgressTables) -> int:
    """How many he has to walk before only an object leads on, or ``NOWHERE`` if that is far."""
    for count in range(BRAKING + 1 if foothold != NOWHERE else 0):
        target = tables.nearer[leg_of(ram), foothold]
        if target == NOWHERE:
            return count
        down = tables.places[target, 0] - tables.places[foothold, 0]
        if down or abs(tables.places[target, 1] - tables.places[foothold, 1]) > 1:
            break
        foothold = target
    return NOWHERE


@jit()
def _across(ram: np.ndarray, slot: int) -> int:
    """Pixels from the player to an object on his right."""
    screens = to_int(ram[memory.SCREEN + slot]) - to_int(ram[memory.SCREEN])
    return 256 * screens + to_int(ram[memory.X + slot]) - to_int(ram[memory.X])


@jit()
def next_platform(ram: np.ndarray, progress: np.void, tables: ProgressTables) -> int:
    """The slot of a near one that would take him farther; or else ``AWAY`` or ``NOWHERE``."""
    if _footholds_left(ram, progress["foothold"], tables) == NOWHERE:
        return NOWHERE
    found, least = NOWHERE, REACH + 1
    for slot in range(memory.FIRST_ENEMY_SLOT, memory.ORB_SLOT + 1):
        if ram[memory.KIND + slot] in memory.PLATFORMS and ram[memory.Y + slot] != memory.ABSENT:
            screen, x = min(ram[memory.SCREEN + slot], len(tables.exits) - 1), ram[memory.X + slot]
            row = max(to_int(ram[memory.Y + slot]) - TILE - TILE // 2, 0) // TILE
            distance = tables.distances[leg_of(ram), (screen * ROWS + row) * COLUMNS + x // TILE]
            if abs(_across(ram, slot)) < least and distance < progress["distance"] - 2:
                found, least = slot, abs(_across(ram, slot))
            elif found == NOWHERE:
                found = AWAY
    return found


@jit()
def _jump_lands(
    copy: np.void, slot: int, run_frame: RunFrame, progress: np.void, tables: ProgressTables
) -> bool:
    """Whether a full jump, steered at a platform, takes him farther."""
    ram = copy["ram"]
    for frame in range(LONGEST_JUMP):
        across = _across(ram, slot)
        way = PAD_RIGHT if across > 3 else PAD_LEFT if across < -3 else 0
        copy["pad"] = way | (PAD_JUMP if frame >= 2 else 0)  # It takes a fresh press.
        run_frame(ram.ctypes.data, 0, 0)
        if memory.is_dead(ram) or memory.is_waiting(ram):
            return False
        if frame > 4 and memory.is_standing(ram):
            distance = tables.distances[leg_of(ram), cell_number(ram, tables)]
            return bool(distance < progress["distance"] - 2)
    return False


@jit()
def platform_hint(
    machine: np.void,
    spare: np.ndarray,
    run_frame: RunFrame,
    progress: np.void,
    tables: ProgressTables,
    out: np.ndarray,
) -> bool:
    """Write the hint, stuck or not, where a platform leads on. Returns whether one does.

    ``spare`` holds a machine on which to try the jump.
    """
    ram, foothold = machine["ram"], progress["foothold"]
    slot = next_platform(ram, progress, tables)
    if slot == NOWHERE or not memory.is_standing(ram):
        return slot != NOWHERE
    floor = tables.tiles[min(foothold + COLUMNS, len(tables.tiles) - 1)]
    spare[0] = machine
    if slot != AWAY and _jump_lands(spare[0], slot, run_frame, progress, tables):
        across = _across(ram, slot)
        out[RIGHT if across > 3 else LEFT if across < -3 else STAY] = out[JUMP] = 1
    elif slot == AWAY and (floor == Tile.SOLID or floor == Tile.ICE):
        target = tables.nearer[leg_of(ram), foothold]
        out[STAY if target == NOWHERE else _towards(ram, target, tables)[0]] = out[STAY_DOWN] = 1
    return True


@jit()
def hint(
    ram: np.ndarray,
    progress: np.void,
    tables: ProgressTables,
    weapons: np.ndarray,
    patience: float,
    out: np.ndarray,
) -> None:
    """Write the target of the imitation loss: nothing, until the player has been stuck a while.

    ``weapons`` has the one that the route fired from each cell, or 0.
    """
    stuck, foothold = progress["steps"] - progress["closest_step"] - patience, progress["foothold"]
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
