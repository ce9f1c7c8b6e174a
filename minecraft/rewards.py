"""The reward, as named terms. They use positions, which the agent itself never sees."""

import math

import numpy as np

from minecraft.settings import Rewards
from minecraft.world.physics import Action, Fate, miss
from shared.jit import jit

OVERHEAD = 0.8
"""Within this many blocks of an opening's centre, the player counts as over it."""


def reward_terms(
    weights: Rewards,
    before: np.ndarray,
    actions: np.ndarray,
    after: np.ndarray,
    courses: np.ndarray,
) -> dict[str, np.ndarray]:
    """Each term for each world, from the bodies before and after a step."""
    worlds = np.arange(len(courses))
    openings, following = courses[worlds, before["level"]], courses[worlds, after["level"]]
    distance = np.hypot(after["x"] - openings["x"], after["z"] - openings["z"])
    amounts: dict[str, np.ndarray] = {
        "landing": after["fate"] == Fate.LANDED.value,
        "crash": after["fate"] == Fate.CRASHED.value,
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
    return np.array([math.hypot(*miss(bodies[i], openings[i])) for i in range(len(bodies))])
