"""Random buttons for a policy that has stalled in the whole game. This is a script.

The game has no timer and no button that gives up a life, so he could stand under a shaft for ever
with the Magnet Beam empty. Random play frees him, or costs the life, and a continue refills the
beam. This is epsilon-greedy with held actions, as in Dabney et al., "Temporally-Extended
epsilon-Greedy Exploration" (2020). It sees only the detector's scenes.
"""

from collections import Counter

import numpy as np

from megaman.env import AXES

PATIENCE, RAMP = 1800, 900
"""Steps without new ground in sight before epsilon leaves 0, and then until it is 1. With the usual
step they are two minutes and one. New ground takes only the second many off the count, since a
scroll between two known rooms is often misread as some."""
SIGHTINGS = 8
"""Ground is new once it has been seen so often. A misread tile seldom lasts that long."""
LONGEST_HOLD = 30
"""Steps."""


class StallExploration:
    """For one life."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._seen: Counter[bytes] = Counter()
        self._stalled = self._left = 0
        self._action: np.ndarray | None = None

    def act(self, scene: np.void) -> np.ndarray | None:
        """The action to take in place of the policy's, if any. It never shoots, since enemies are
        a way out."""
        self._seen[ground := scene["tiles"].tobytes()] += 1
        change = -RAMP if self._seen[ground] == SIGHTINGS else 1
        self._stalled = min(max(self._stalled + change, 0), PATIENCE + RAMP)
        if self._stalled <= PATIENCE:
            self._action, self._left = None, 0
        elif self._left:
            self._left -= 1
        else:
            explores = self.rng.random() < (self._stalled - PATIENCE) / RAMP
            moves = self.rng.integers([len(axis) for axis in AXES[1:]])
            self._action = np.array([0, *moves]) if explores else None
            self._left = int(self.rng.integers(LONGEST_HOLD))
        return self._action
