"""The reward, as named terms. They use positions, which a learned policy never sees."""

import math

import numpy as np

from minecraft.backends.base import Backend
from minecraft.backends.sim.physics import Action, Status, predict_miss
from minecraft.settings import Rewards
from shared.jit import jit

OVERHEAD = 0.8
"""Within this many blocks of an opening's centre, the player counts as over it."""


def reward_terms(
    weights: Rewards, before: np.ndarray, actions: np.ndarray, backend: Backend
) -> dict[str, np.ndarray]:
    """Each term for each fall, from the bodies before a step and the back end after it."""
    after, courses, falls = backend.bodies, backend.courses, np.arange(len(actions))
    openings, following = courses[falls, before["level"]], courses[falls, after["level"]]
    distance = np.hypot(after["x"] - openings["x"], after["z"] - openings["z"])
    amounts: dict[str, np.ndarray] = {
        "landing": after["status"] == Status.LANDED.value,
        "crash": after["status"] == Status.CRASHED.value,
        "floor": after["level"] - before["level"],
        # Passing a floor is charged the miss of the next opening, which teaches looking ahead.
        "aim": _misses(before, openings) - _misses(after, following),
        "distance": distance * (distance >= OVERHEAD),
        "overhead": distance < OVERHEAD,
        "key": actions != Action.WAIT.value,
    }
    return {name: getattr(weights, name) * amount for name, amount in amounts.items()}


@jit()
def _misses(bodies: np.ndarray, openings: np.ndarray) -> np.ndarray:
    falls = range(len(bodies))
    return np.array([math.hypot(*predict_miss(bodies[i], openings[i])) for i in falls])
