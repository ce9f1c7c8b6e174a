"""The scripted teacher's way with the Magnet Beam: up a shaft, and across a gap.

Chance never lays three beams in a row. Each move is timed by a jump, since the policy sees how far
a jump has got, and not how old or how long a beam is.
"""

import numpy as np

from megaman.agents.ppo_scenes.guidance.teacher import LEFT, RIGHT, STAY, UP
from megaman.backends import memory
from megaman.stage.distance import GRAVITY, JUMP_SPEED
from megaman.stage.progress import NOWHERE, ProgressTables, cell_number, leg_of
from megaman.stage.tiles import COLUMNS, ROWS, TILE, Tile
from shared.jit import jit, to_int

LAYING_SPEED = 3.0
"""A beam that is laid while he rises this fast is one that the same jump can land on."""
ON_BEAM, BEAM_REACH, ROOM = 15, 12, 13
"""Pixels: how far above a beam he stands, how far aside, and the room that laying one takes."""
LADDER_REACH = (6, 24)
"""From how far aside, and how far below, he can catch a ladder's foot."""
DRIFT = 0.75
"""How far a climb takes him sideways, for each pixel up. So he begins no farther from its top."""
APPROACH, LEAP, SHORT_GAP = 32, 40, 70
"""Pixels: how early a gap's hints begin, what a plain jump crosses, and what a short beam will."""
STEEP = 56
"""Where a gap's far side is this much higher, he first climbs above what flies in it."""
Hint = tuple[bool, int, float]
"""Whether to fire, a direction, and the probability of jumping."""


@jit()
def _has_beam(ram: np.ndarray) -> bool:
    laid = ram[memory.FIRING] != 0 and ram[memory.WEAPON] == memory.MAGNET
    usable = memory.is_usable(ram, memory.MAGNET) or laid
    return memory.has_weapon(ram, memory.MAGNET) and usable


@jit()
def _shaft_top(ram: np.ndarray, tables: ProgressTables) -> int:
    return int(tables.climbs[leg_of(ram), cell_number(ram, tables)])


@jit()
def _y(ram: np.ndarray) -> int:
    """A jump can take him a little above the top."""
    return int(to_int(ram[memory.Y]) - 256 * (ram[memory.Y] > memory.ABSENT))


@jit()
def is_stranded(ram: np.ndarray, progress: np.void, tables: ProgressTables) -> bool:
    """Whether the Magnet Beam is used up, short of the last place that needs it."""
    return bool(not _has_beam(ram) and progress["distance"] > tables.beam_distance)


@jit()
def _bridge(ram: np.ndarray, tables: ProgressTables) -> int:
    """The index of the one that he is at, or ``NOWHERE``."""
    for index in range(len(tables.bridges) * (not ram[memory.FLAGS] & memory.ON_LADDER)):
        first, floor, last, landing, ladder = tables.bridges[index]
        above = memory.is_standing(ram) and _y(ram) < landing - 8
        along, end = (
            (memory.across(ram, 0) - first) * np.sign(last - first),
            8 if ladder or above else -8,
        )
        if -APPROACH <= along < abs(last - first) + end:
            level = (
                min(floor - 56, landing - 80 * (floor > landing + STEEP)) <= _y(ram) <= floor + 8
            )
            return index if level or along > 8 else NOWHERE
    return NOWHERE


@jit()
def needs_beams(ram: np.ndarray, tables: ProgressTables) -> bool:
    """Whether he has the Magnet Beam, at a place where the teacher knows its use."""
    return _has_beam(ram) and max(_shaft_top(ram, tables), _bridge(ram, tables)) != NOWHERE


@jit()
def _rise(ram: np.ndarray) -> float:
    speed = ram[memory.RISE] + ram[memory.RISE_FRACTION] / 256
    return float(speed) if ram[memory.RISE] < 0x80 else 0.0


@jit()
def _apex(ram: np.ndarray) -> float:
    """The least y that this jump reaches or, if he is standing, the next."""
    speed = JUMP_SPEED if memory.is_standing(ram) else _rise(ram)
    return float(_y(ram) - speed**2 / (2 * GRAVITY))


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
def _must_land(ram: np.ndarray, beam: int) -> bool:
    """Whether he has first to get onto this beam, before he lays another."""
    above = _y(ram) - (ram[memory.Y + beam] - ON_BEAM)
    too_late = not memory.is_standing(ram) and (_rise(ram) < LAYING_SPEED or above > -4)
    return bool(beam and (above > 4 or too_late))


@jit()
def _climb(ram: np.ndarray, top: int, tables: ProgressTables) -> Hint:
    """Each jump lays a short beam as it begins, and lands on it."""
    x, y, standing = to_int(ram[memory.X]), _y(ram), memory.is_standing(ram)
    if ram[memory.FLAGS] & memory.ON_LADDER:
        return False, UP, 0.0
    rise = _rise(ram)
    apex = _apex(ram)
    jump = 0.6 if standing else 1.0 * (rise > 0)  # Only a fresh press jumps.
    gap, ladder = top % COLUMNS * TILE + TILE // 2 - x, tables.tiles[top] == Tile.LADDER
    level = top // COLUMNS % ROWS * TILE + 4
    if apex <= level + (LADDER_REACH[1] if ladder else -2):
        catches = ladder and abs(gap) <= LADDER_REACH[0] and not standing
        return False, UP if catches else _way(gap, 3), jump
    beam = _highest_beam(ram, apex)
    if not beam and abs(gap) > DRIFT * (y - level):
        return False, _way(gap, 0), 0.0
    if _must_land(ram, beam):
        return False, _way(to_int(ram[memory.X + beam]) - x, BEAM_REACH), jump
    if not standing:
        return rise >= LAYING_SPEED, STAY, jump
    facing = 1 if ram[memory.FLAGS] & memory.FACING_RIGHT else -1
    row = to_int(ram[memory.SCREEN]) * ROWS + y // TILE
    if tables.tiles[row * COLUMNS + min(max(x + facing * ROOM, 0), 255) // TILE] == Tile.SOLID:
        return False, _way(-facing, 0), 0.0
    return False, STAY, jump


@jit()
def _beam_ahead(ram: np.ndarray, side: int, apex: float) -> tuple[int, int]:
    """Of the highest beam within this jump: how far on it leads, and his y on it. Or else 0."""
    ahead, level = 0, 0
    for slot in memory.BEAM_SLOTS:
        centre = to_int(ram[memory.BEAM_SCREEN + slot]) * 256 + ram[memory.BEAM_X + slot]
        left = (
            (centre - memory.across(ram, 0)) * side
            + (ram[memory.BEAM_LENGTH + slot] & 0x7C) * 2
            + TILE
        )
        laid = ram[memory.BEAM_TIMER + slot] and slot != ram[memory.BEAM_LENGTH]
        y = ram[memory.BEAM_Y + slot] - ON_BEAM
        if laid and left > 2 and y >= apex - 2 and (not ahead or y < level):
            ahead, level = left, y
    return ahead, level


@jit()
def _cross(ram: np.ndarray, bridge: np.ndarray) -> Hint:
    """A beam grows for the whole of one jump, and the next jump is onto it."""
    first, floor, last, landing, ladder = bridge
    x, y, standing = memory.across(ram, 0), _y(ram), memory.is_standing(ram)
    side, rise = np.sign(last - first), _rise(ram)
    gap, onward, jump = (last - x) * side, _way(side, 0), 0.8 if standing else 1.0 * (rise > 0)
    ahead, level = _beam_ahead(ram, side, _apex(ram))
    if ram[memory.BEAM_LENGTH] and standing:
        return False, STAY, 0.0
    if ram[memory.BEAM_LENGTH] and gap < SHORT_GAP:
        return False, onward, jump
    if ram[memory.BEAM_LENGTH]:  # He moves on only if there is a beam to come down on.
        return True, onward if ahead > (60 if rise else 20) else STAY, jump
    if gap <= LEAP and (ahead or not standing):
        if ladder:
            lands = ahead and not standing and not rise
            return False, UP if gap <= LADDER_REACH[0] else STAY if lands else onward, jump
        if standing and y < landing and ahead > gap:  # The beam will vanish, and let him down.
            return False, onward if gap > 4 else STAY, 0.0
        return False, onward, jump
    take_off = y if standing else y + (JUMP_SPEED**2 - rise**2) / (2 * GRAVITY)
    higher, falls_short = ahead and level < take_off - 7, ahead + LEAP < gap + TILE
    if not standing:
        if rise >= LAYING_SPEED and not higher and (falls_short or not ahead):
            return True, onward if ahead > 60 else STAY, jump
        if not ahead:
            return False, _way(first - x, 6), jump
        return False, onward if ahead > 26 or gap < SHORT_GAP else STAY, jump
    if higher or (ahead and y != floor):
        stays = falls_short and ahead <= 60 and not higher
        return False, STAY if stays else onward, jump * (higher or falls_short)
    if (first - x) * side > 4 or (ram[memory.FLAGS] & memory.FACING_RIGHT > 0) != (side > 0):
        return False, onward, 0.0
    return False, STAY, jump


@jit()
def _step_up(ram: np.ndarray, first: int, beam: int) -> Hint:
    """A short beam, forwards. ``beam`` is the highest so far, if any."""
    x, standing, rise = memory.across(ram, 0), memory.is_standing(ram), _rise(ram)
    jump = 0.8 if standing else 1.0 * (rise > 0)
    if _must_land(ram, beam):
        centre = to_int(ram[memory.BEAM_SCREEN + beam]) * 256 + ram[memory.BEAM_X + beam]
        return False, _way(centre - x, BEAM_REACH), jump
    if not standing:
        lays = rise >= LAYING_SPEED
        return lays, STAY if lays else _way(first - TILE - x, BEAM_REACH), jump
    if not beam and (x < first - TILE or not ram[memory.FLAGS] & memory.FACING_RIGHT):
        return False, RIGHT, 0.0
    return False, STAY, jump


@jit()
def hint_beam(ram: np.ndarray, tables: ProgressTables) -> Hint:
    """For where he ``needs_beams``, and holds the weapon."""
    top = _shaft_top(ram, tables)
    if top != NOWHERE:
        return _climb(ram, top, tables)
    bridge = tables.bridges[_bridge(ram, tables)]
    first, floor, _, landing, _ = bridge
    if floor > landing + STEEP and memory.across(ram, 0) < first + 2 * LEAP:
        ahead, level = _beam_ahead(ram, 1, _apex(ram))
        if not (ahead and level <= landing):
            return _step_up(ram, first, _highest_beam(ram, _apex(ram)))
    return _cross(ram, bridge)
