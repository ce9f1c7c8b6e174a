"""A scripted controller that knows where the player and the next opening are."""

import math

import numpy as np

from minecraft.world.physics import (
    AIR_CONTROL,
    BODY,
    INPUT_SCALE,
    PUSH_X,
    PUSH_Z,
    Fate,
    Record,
    glide,
    miss,
    place,
    spare,
    tick,
    ticks_between,
)
from shared.jit import jit


@jit()
def steer(body: Record, course: np.ndarray, ticks: int, teleports: bool) -> int:
    """The action, held for ``ticks``, after which coasting misses the next opening least."""
    opening = course[body["level"]]
    miss_x, miss_z = miss(body, opening)
    left = ticks_between(body["y"], opening["top"])
    effect = 0.0
    for held in range(min(ticks, left)):
        effect += AIR_CONTROL * INPUT_SCALE * glide(left - held)
    if teleports:
        effect = 1.0
    best, least = 0, math.inf
    for action in range(len(PUSH_X)):
        error = math.hypot(miss_x + effect * PUSH_X[action], miss_z + effect * PUSH_Z[action])
        if error < least:
            best, least = action, error
    return best


@jit()
def clears(course: np.ndarray, ticks: int, margin: float) -> bool:
    """Whether ``steer`` gets through every opening with ``margin`` blocks to spare."""
    body = np.zeros(1, BODY)[0]
    place(body)
    while body["fate"] == Fate.FALLING.value:
        action = steer(body, course, ticks, False)
        for _ in range(ticks):
            level, room = body["level"], spare(body, course[body["level"]])
            tick(body, course, PUSH_X[action], PUSH_Z[action])
            if body["level"] > level or body["fate"] != Fate.FALLING.value:
                if room < margin:
                    return False
                if body["fate"] != Fate.FALLING.value:
                    break
    return True
