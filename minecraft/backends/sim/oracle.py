"""A scripted controller that knows where the player and the next opening are."""

import math

import numpy as np

from minecraft.backends.sim import physics
from minecraft.backends.sim.physics import PUSH_X, PUSH_Z, Record, Status
from shared.jit import jit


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
