"""Where training episodes begin, and the schedules that make them easier at first.

Most episodes are short. They begin along a route, as in Salimans and Chen, "Learning Montezuma's
Revenge from a Single Demonstration" (2018), or a little before something went wrong.
"""

import numpy as np

from megaman.settings import Rewards, SceneSettings

RECENT_EVERY, RECENT = 8, 6
"""Steps between the copies of a state that a failure start is taken from, and how many are kept."""
FAILURES_AN_ENV = 8
WARMUPS = {"health": 1, "spike": 4, "death": 4}
"""How many warm-up periods a penalty takes to reach its full size. A new policy that paid for every
hit would hide, and a hard jump gets no practice once failing costs more than waiting before it."""
FIRST_SHARE = 0.25


def schedule_penalties(rewards: Rewards, full: Rewards, warmup: float) -> None:
    """Set the penalties in ``rewards`` to their share of ``full``, after so many periods."""
    for term, periods in WARMUPS.items():
        share = float(np.interp(warmup, (0, periods), (FIRST_SHARE, 1.0)))
        setattr(rewards, term, share * getattr(full, term))


class StartStates:
    """The states that episodes begin from."""

    def __init__(self, settings: SceneSettings, route: np.ndarray, num_envs: int) -> None:
        """``route`` has the episode's own start first, and the fight's last."""
        self.settings, self.route = settings, route
        self.recent = np.zeros((num_envs, RECENT), route.dtype)
        self.failures = np.zeros((num_envs, FAILURES_AN_ENV), route.dtype)

    def remember(self, states: np.ndarray, step: int) -> None:
        """Call before each step."""
        if step % RECENT_EVERY == 0:
            self.recent[:, step // RECENT_EVERY % RECENT] = states

    def add_failure(self, index: int, rng: np.random.Generator) -> None:
        """Keep a recent state of an environment that has just been hurt, died or stalled."""
        state = self.recent[index, rng.integers(RECENT)]
        self.failures[self._any_failure(rng)] = state

    def sample(self, rng: np.random.Generator) -> tuple[np.void, bool]:
        """A start, and whether its episode is a short one."""
        if rng.random() >= self.settings.episodes.route_starts:
            return self.route[0], False
        if rng.random() < self.settings.curriculum.retries:
            return self.failures[self._any_failure(rng)], True
        fight = rng.random() < self.settings.curriculum.fights
        return self.route[-1 if fight else rng.integers(len(self.route))], True

    def _any_failure(self, rng: np.random.Generator) -> tuple[int, int]:
        return divmod(int(rng.integers(self.failures.size)), FAILURES_AN_ENV)
