"""Where training episodes begin, and the schedules that make them easier at first.

Most episodes are short. They begin along a route, as in Salimans and Chen, "Learning Montezuma's
Revenge from a Single Demonstration" (2018), or a little before something went wrong.
"""

from typing import NamedTuple

import numpy as np

from megaman.settings import Rewards, SceneSettings
from shared.jit import jit

RECENT_EVERY, RECENT = 8, 6
"""Steps between the copies of a state that a failure start is taken from, and how many are kept."""
TOO_LATE = 2
"""The newest copies, which are passed over. A start in mid-fall would fail again and so be kept
again, until such starts filled the list."""
FAILURES_AN_ENV = 8
WARMUPS = {"health": 1, "spike": 4, "death": 4}
"""How many warm-up periods a penalty takes to reach its full size. A new policy that paid for every
hit would hide, and a hard jump gets no practice once failing costs more than waiting before it."""
FIRST_SHARE = 0.25
MISREADING = (1, 2)
"""The warm-up periods between which the detector's errors come in. A new one's would blind it."""


def schedule_penalties(rewards: Rewards, full: Rewards, warmup: float) -> None:
    """Set the penalties in ``rewards`` to their share of ``full``, after so many periods."""
    for term, periods in WARMUPS.items():
        share = float(np.interp(warmup, (0, periods), (FIRST_SHARE, 1.0)))
        setattr(rewards, term, share * getattr(full, term))


class StartStates(NamedTuple):
    """The states that episodes begin from, and the settings that choose among them."""

    route: np.ndarray
    """The episode's own start is first, and the fight's last."""
    recent: np.ndarray
    failures: np.ndarray
    route_starts: float
    retries: float
    fights: float
    short_steps: float

    @classmethod
    def of(cls, settings: SceneSettings, route: np.ndarray, num_envs: int) -> "StartStates":
        recent, failures = (
            np.zeros((num_envs, count), route.dtype) for count in (RECENT, FAILURES_AN_ENV)
        )
        curriculum = settings.curriculum
        shares = settings.episodes.route_starts, curriculum.retries, curriculum.fights
        steps = 60 * curriculum.seconds / settings.episodes.frame_skip
        return cls(route, recent, failures, *map(float, (*shares, steps)))


@jit()
def add_recent(starts: StartStates, index: int, steps: int, state: np.void) -> None:
    """Take in an environment's state, so many steps into its episode."""
    if steps % RECENT_EVERY == 0:
        starts.recent[index, steps // RECENT_EVERY % RECENT] = state


@jit()
def _earlier(steps: int, rng: np.random.Generator) -> int:
    """The place of a copy from one to three seconds ago, or else of the episode's start."""
    back = TOO_LATE + int(rng.random() * (RECENT - TOO_LATE))
    return max(steps // RECENT_EVERY - back, 0) % RECENT


@jit()
def rewind(
    starts: StartStates, index: int, steps: int, out: np.ndarray, rng: np.random.Generator
) -> bool:
    """After a fall, perhaps put an earlier state in ``out[0]``. Returns whether it did.

    The tries together last about as long as one short episode. Without them, the places where he
    dies soonest would get the fewest steps.
    """
    if not starts.retries or rng.random() < steps / starts.short_steps:
        return False
    out[0] = starts.recent[index, _earlier(steps, rng)]
    return True


@jit()
def add_failure(starts: StartStates, index: int, steps: int, rng: np.random.Generator) -> None:
    """Keep a recent state of an environment that has just been hurt, died or stalled."""
    if steps >= TOO_LATE * RECENT_EVERY:
        owner, place = divmod(int(rng.random() * starts.failures.size), FAILURES_AN_ENV)
        starts.failures[owner, place] = starts.recent[index, _earlier(steps, rng)]


@jit()
def sample_start(starts: StartStates, out: np.ndarray, rng: np.random.Generator) -> bool:
    """Put a start in ``out[0]``. Returns whether its episode is a short one."""
    if rng.random() >= starts.route_starts:
        out[0] = starts.route[0]
        return False
    if rng.random() < starts.retries:
        owner, place = divmod(int(rng.random() * starts.failures.size), FAILURES_AN_ENV)
        out[0] = starts.failures[owner, place]
    else:
        fight = rng.random() < starts.fights
        out[0] = starts.route[-1 if fight else int(rng.random() * len(starts.route))]
    return True
