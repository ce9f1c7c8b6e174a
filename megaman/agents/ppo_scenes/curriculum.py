"""Where training episodes begin, and the schedules that make them easier at first.

Most episodes are short. They begin along a route, as in Salimans and Chen, "Learning Montezuma's
Revenge from a Single Demonstration" (2018), or a little before something went wrong.
"""

from typing import NamedTuple

import numpy as np

from megaman.agents.ppo_scenes.guidance.demonstration import Demonstration
from megaman.backends import memory
from megaman.settings import Rewards, SceneSettings
from megaman.stage.progress import NOWHERE, ProgressTables, cell_number, leg_of
from shared.jit import jit

RECENT_EVERY, RECENT = 8, 6
"""Steps between the copies of a state that a failure start is taken from, and how many are kept."""
TOO_LATE = 2
"""The newest copies, which are passed over. A start in mid-fall would fail again and so be kept
again, until such starts filled the list."""
DOOMED = (TOO_LATE + 1) * RECENT_EVERY
"""An episode that falls in fewer steps may have had no chance, so it is not tried again."""
FAILURES_AN_ENV = 8
"""Half are kept for falls and stalls. Hits are far commoner, and would crowd them out."""
WHOLE, ALONG, RETRY = range(3)
"""The kinds of episode: from the stage's start, from along the route, and from before a failure."""
RETRY_STEPS, MOVING_ON = 75, 15
"""A retry is cut short after the first many steps, once he has come closer within the second many.
By then the danger is behind him."""
LONGEST_PAUSE = 36
"""Steps, before a retry. A policy that never waits meets a flame or a beam at the same bad moment
each time, and so never finds that there are good ones."""
KEPT_AGAIN = 0.15
"""Of the retries that end as they did before, the share that give a failure start. With rewinds,
a hopeless start would otherwise multiply."""
EMPTY_SHARES = (0.0, 0.2, 0.2, 0.2, 0.2, 0.2, 0.0, 0.06)
"""Of the episodes in Dr. Wily's stages that begin with each weapon empty. The Super Arm never is,
so that blocks can be cleared."""
LEAST_ENERGY = 16
"""In a weapon that is not empty, at an episode's start."""
STRANDED_IDLE = 2
"""Where there is no way on without the Magnet Beam and it is empty, each step counts as so many of
idling. Only a continue refills it, so giving up the life must be the cheaper way."""
BEFORE, BEYOND = 30, 15
"""The route's steps around a place where the policy got no farther."""
OVERSHOOT = 8
"""Tiles. A platform may carry him this much nearer than the place at which the route leaves it."""
ROUTE_RETRIES = 0.5
"""Of the failure starts that such a place gives, the share that are the route's own states."""
WARMUPS = {"health": (0.25, 1), "energy": (0.1, 2)}
WARMUPS |= dict.fromkeys(("spike", "death", "idle"), (0.4, 4))
"""A penalty's first share, and the warm-up periods that it takes to reach its full size. A new
policy that paid in full for every hit and fall would hide."""
PERIODS = 4
"""In a run."""
IDLE_FRAMES = (240, 480)
"""How long he may wait at no cost, at the start of the warm-up and after it. A policy that pays for
waiting takes the first chance at a platform, and not the safest."""
CAUTION = (0.7, 1.5)
"""The warm-up periods between which the cost of rash landings comes in. A policy that paid it
before it could cross would never jump."""
CAUTIOUS_IDLE = 0.2
"""What is left of the cost of waiting by then, so that he can wait for a safe jump."""
MISREADING = (1, 2)
"""The warm-up periods between which the detector's errors come in. A new one's would blind it."""


def schedule_penalties(rewards: Rewards, full: Rewards, warmup: float) -> None:
    """Set the penalties in ``rewards`` to their share of ``full``, after so many periods."""
    for term, (first, periods) in WARMUPS.items():
        share = float(np.interp(warmup, (0, periods), (first, 1.0)))
        setattr(rewards, term, share * getattr(full, term))


class StartStates(NamedTuple):
    """The states that episodes begin from, and the settings that choose among them."""

    route: np.ndarray
    """Every step of it. The episode's own start is first."""
    behind: np.ndarray
    """For each of those, minus the least distance so far."""
    fight: int
    troubles: np.ndarray
    """For each environment, the route's step at which its last episode fell or stalled, if any."""
    recent: np.ndarray
    failures: np.ndarray
    route_starts: float
    retries: float
    fights: float
    pauses: float
    short_steps: float

    @classmethod
    def of(
        cls,
        settings: SceneSettings,
        demonstration: Demonstration,
        tables: ProgressTables,
        num_envs: int,
    ) -> "StartStates":
        route, _, fight = demonstration
        if settings.task == "boss":
            route, fight = route[fight:][:1], 0
        behind = -np.minimum.accumulate(_distances(route, tables))
        recent, failures = (
            np.zeros((num_envs, count), route.dtype) for count in (RECENT, FAILURES_AN_ENV)
        )
        curriculum, troubles = settings.curriculum, np.full(num_envs, NOWHERE)
        shares = (
            settings.episodes.route_starts,
            curriculum.retries,
            curriculum.fights,
            curriculum.pauses,
        )
        steps = 60 * curriculum.seconds / settings.episodes.frame_skip
        return cls(route, behind, fight, troubles, recent, failures, *map(float, (*shares, steps)))


@jit()
def _distances(states: np.ndarray, tables: ProgressTables) -> np.ndarray:
    """Infinite where he is in the air."""
    distances = np.full(len(states), np.inf)
    for index in range(len(states)):
        ram = states[index]["machine"]["ram"]
        if memory.is_standing(ram) or ram[memory.FLAGS] & memory.ON_LADDER:
            distances[index] = tables.distances[leg_of(ram), cell_number(ram, tables)]
    return distances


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
    if not starts.retries or steps < DOOMED or rng.random() < steps / starts.short_steps:
        return False
    out[0] = starts.recent[index, _earlier(steps, rng)]
    return True


@jit()
def _any_slot(starts: StartStates, fatal: bool, rng: np.random.Generator) -> tuple[int, int]:
    """Among the failure starts of falls and stalls, or else among the others."""
    owner, place = divmod(int(rng.random() * starts.failures.size), FAILURES_AN_ENV)
    return owner, place // 2 * 2 + fatal


@jit()
def add_failure(
    starts: StartStates, index: int, steps: int, fatal: bool, rng: np.random.Generator
) -> None:
    """Keep a recent state of an environment that has just been hurt, died or stalled."""
    if steps >= DOOMED:
        starts.failures[_any_slot(starts, fatal, rng)] = starts.recent[index, _earlier(steps, rng)]


@jit()
def is_kept(kind: int, progress: np.void, rng: np.random.Generator) -> bool:
    """Whether what has just gone wrong gives failure starts."""
    again = kind == RETRY and progress["ending"] and progress["steps"] < RETRY_STEPS
    return not again or rng.random() < KEPT_AGAIN


@jit()
def is_past_the_danger(progress: np.void) -> bool:
    """Whether a retry has had its use."""
    moving_on = progress["steps"] - progress["closest_step"] < MOVING_ON
    return bool(moving_on and progress["steps"] >= RETRY_STEPS)


@jit()
def add_trouble(
    starts: StartStates, index: int, closest: float, kept: bool, rng: np.random.Generator
) -> None:
    """An episode fell or stalled at this distance. The route shows how to go on from there."""
    distance = closest + OVERSHOOT * rng.random() ** 2
    starts.troubles[index] = np.searchsorted(starts.behind, -distance, side="right")
    if kept and rng.random() < ROUTE_RETRIES:
        owner, place = _any_slot(starts, True, rng)
        step = starts.troubles[index] - BEFORE + int(rng.random() * (BEFORE + BEYOND))
        starts.failures[owner, place] = starts.route[min(max(step, 0), len(starts.route) - 1)]


@jit()
def draw_energy(ram: np.ndarray, rng: np.random.Generator) -> None:
    """Only a continue refills the weapons in Dr. Wily's stages, so he may come with any amount."""
    for weapon in range(memory.CUTTER, len(memory.WEAPON_NAMES)):
        # An odd amount would wrap round, since the game takes two for some shots.
        energy = 2 * rng.integers(LEAST_ENERGY // 2, memory.FULL_HEALTH)
        empty = ram[memory.STAGE] >= memory.FIRST_WILY and rng.random() < EMPTY_SHARES[weapon]
        ram[memory.HEALTH + weapon] = 0 if empty else min(energy, memory.FULL_HEALTH)


@jit()
def sample_start(starts: StartStates, out: np.ndarray, rng: np.random.Generator) -> int:
    """Put a start in ``out[0]``. Returns the kind of its episode."""
    if rng.random() >= starts.route_starts:
        out[0] = starts.route[0]
        return WHOLE
    if rng.random() < starts.retries:
        owner, place = divmod(int(rng.random() * starts.failures.size), FAILURES_AN_ENV)
        out[0] = starts.failures[owner, place]
        return RETRY
    fight = rng.random() < starts.fights
    out[0] = starts.route[starts.fight if fight else int(rng.random() * len(starts.route))]
    return ALONG
