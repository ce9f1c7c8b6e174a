"""Each task's openings, from the highest down to the pool, and the oracle that steers to them."""

import math

import numpy as np

from minecraft.backends.sim import physics
from minecraft.backends.sim.physics import GROUND, OPENING, PUSH_X, PUSH_Z, Record, Status
from minecraft.settings import Task
from shared.jit import jit

PLACES = range(-8, 8)
"""Where the centre block of an opening may be, on each axis."""
FLOOR_HEIGHTS = ((135, 150), (88, 103), (42, 57))
"""The lowest and highest top of each of the dropper's floors."""
FIRST_GAP_REACH = 4
SIDESTEPS = np.array(
    [(x, z) for x in range(-3, 4) for z in range(-3, 4) if max(abs(x), abs(z)) >= 2]
)
"""From one gap to the next opening: too far for a fall straight through the gap's centre."""
SOLVABLE_TICKS, SOLVABLE_MARGIN = 3, 0.15


def levels(task: Task) -> int:
    """How many openings the task's courses have."""
    return len(FLOOR_HEIGHTS) + 1 if task == "dropper" else 1


def pool_course(task: Task, x: int, z: int) -> np.ndarray:
    """A course with no floors, whose pool has its centre in that block."""
    return np.array([(x + 0.5, z + 0.5, GROUND, 1 if task == "needle" else 3)], OPENING)


def sample_course(task: Task, rng: np.random.Generator) -> np.ndarray:
    """A random course. A dropper's is drawn again until the oracle has got through it."""
    if task != "dropper":
        x, z = rng.integers(PLACES.start, PLACES.stop, size=2).tolist()
        return pool_course(task, x, z)
    course = np.zeros(levels(task), OPENING)
    course["width"] = 3
    lowest, highest = np.transpose(FLOOR_HEIGHTS)
    course["top"] = np.append(rng.integers(lowest, highest, endpoint=True), GROUND)
    while True:
        steps = SIDESTEPS[rng.integers(len(SIDESTEPS), size=(32, len(course)))]
        steps[:, 0] = rng.integers(-FIRST_GAP_REACH, FIRST_GAP_REACH + 1, (32, 2))
        blocks = steps.cumsum(axis=1)
        inside = ((blocks >= PLACES.start) & (blocks < PLACES.stop)).all(axis=(1, 2))
        for centres in blocks[inside] + 0.5:
            course["x"], course["z"] = centres.T
            if is_solvable(physics.new_body(), course, SOLVABLE_TICKS, SOLVABLE_MARGIN):
                return course


def corners(opening: Record) -> tuple[int, int, int, int]:
    """The blocks that an opening takes: least x, least z, greatest x and greatest z."""
    width = int(opening["width"])
    x, z = (round(opening[axis] - width / 2) for axis in "xz")
    return x, z, x + width - 1, z + width - 1


@jit()
def oracle_action(body: Record, opening: Record, ticks: int, teleports: bool) -> int:
    """The action, held for ``ticks``, after which coasting misses the opening least."""
    miss_x, miss_z = physics.predict_miss(body, opening)
    left = physics.ticks_between(body["y"], opening["top"])
    effect = 0.0
    for held in range(min(ticks, left)):
        effect += physics.AIR_CONTROL * physics.INPUT_SCALE * physics.glide(left - held)
    if teleports:
        effect = 1.0
    best, least = 0, math.inf
    for action in range(len(PUSH_X)):
        error = math.hypot(miss_x + effect * PUSH_X[action], miss_z + effect * PUSH_Z[action])
        if error < least:
            best, least = action, error
    return best


@jit()
def is_solvable(body: Record, course: np.ndarray, ticks: int, margin: float) -> bool:
    """Whether the oracle gets a body through every opening with ``margin`` blocks to spare."""
    action = elapsed = 0
    while body["status"] == Status.FALLING.value:
        level = body["level"]
        if elapsed % ticks == 0:
            action = oracle_action(body, course[level], ticks, False)
        room = physics.clearance(body, course[level])
        physics.tick(body, course, PUSH_X[action], PUSH_Z[action])
        if room < margin and (body["level"] > level or body["status"] != Status.FALLING.value):
            return False
        elapsed += 1
    return True
