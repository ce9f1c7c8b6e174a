"""Whether one agent outscores another: paired over episodes, and unpaired over training seeds."""

import math
from dataclasses import dataclass

import numpy as np

from shared.results import Interval

ALPHA = 0.05
"""The chance of naming any winner among equal agents."""
EXACT_EPISODES = 100
"""With more differing episodes than this, the sign-flip test takes the normal approximation."""
MAGNITUDES = 64
"""The exact test sorts differences into this many sizes, so that it can count every flip."""
TIE = 1e-9
"""Figures that differ by less than this share of the largest score differ only by rounding."""


@dataclass(frozen=True)
class Sample:
    """An agent's scores: a row for each training seed, and a column for each episode seed."""

    scores: np.ndarray
    trained: bool = False
    """Whether another training seed would have given another agent. Not so for a baseline."""


@dataclass(frozen=True)
class Evidence:
    """Whether a difference is clear. It has no interval if nothing varied, or with too few data."""

    interval: Interval | None
    clear: bool


@dataclass(frozen=True)
class Difference:
    """The first agent's mean score less the second's."""

    means: tuple[float, float]
    wins: int
    """The episodes in which the first scored more."""
    losses: int
    ties: int
    episodes: Evidence
    training_seeds: Evidence | None
    """None if neither has several."""

    @property
    def mean(self) -> float:
        """The difference itself."""
        return self.means[0] - self.means[1]

    @property
    def count(self) -> int:
        """The number of shared episodes."""
        return self.wins + self.losses + self.ties

    @property
    def clear(self) -> bool:
        """Whether it holds across episodes, and across training seeds too if there are several."""
        return self.episodes.clear and (not self.training_seeds or self.training_seeds.clear)


def compare(first: Sample, second: Sample, alpha: float = ALPHA) -> Difference:
    """Compare scores on the same episode seeds. Intervals have a confidence of 1 - ``alpha``."""
    tie = TIE * max(np.abs(first.scores).max(), np.abs(second.scores).max())
    differences = first.scores.mean(axis=0) - second.scores.mean(axis=0)
    differences[np.abs(differences) <= tie] = 0
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    count, scores = len(differences), np.concatenate([first.scores, second.scores])
    several = len(scores) > 2

    interval, enough = None, count >= fewest_episodes(alpha)
    if enough and not several and np.isin(scores, (0, 1)).all():
        interval = _paired_rates_interval(wins, losses, count, alpha)
    elif enough and np.ptp(differences) > tie:
        error = differences.std(ddof=1) / math.sqrt(count)
        interval = _student_interval(differences.mean(), error, count - 1, alpha)
    clear = sign_flip_p(differences) <= alpha and (interval is None or _excludes_zero(interval))
    return Difference(
        (float(first.scores.mean()), float(second.scores.mean())),
        wins,
        losses,
        count - wins - losses,
        Evidence(interval, clear),
        _across_training_seeds(first, second, alpha, tie) if several else None,
    )


def sign_flip_p(differences: np.ndarray) -> float:
    """The chance of so large a sum if each difference were as likely to have the other sign.

    This is Fisher's randomisation test, two-sided. For scores of 0 or 1 it is McNemar's.
    """
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    sizes = differences / np.abs(differences).max()
    if len(sizes) > EXACT_EPISODES:
        return math.erfc(abs(sizes.sum()) / math.sqrt(2 * np.square(sizes).sum()))
    weights = np.ceil(np.abs(sizes) * MAGNITUDES).astype(int)
    weights //= np.gcd.reduce(weights)
    chances = np.zeros(weights.sum() + 1)  # Of each total weight on the leading side.
    chances[0] = 1
    for weight in weights:
        chances[weight:] = chances[weight:] + chances[:-weight]
        chances /= 2
    observed = weights[np.sign(sizes) == np.sign(sizes.sum())].sum()
    return min(2 * float(chances[observed:].sum()), 1.0)


def fewest_episodes(alpha: float) -> int:
    """How many episodes an agent that wins every one needs, before that could not be luck."""
    return math.ceil(math.log2(2 / alpha))


def _across_training_seeds(first: Sample, second: Sample, alpha: float, tie: float) -> Evidence:
    """Welch's test of each seed's mean. A lone trained run is taken to vary as its rival does."""
    means = [sample.scores.mean(axis=1) for sample in (first, second)]
    difference = float(means[0].mean() - means[1].mean())
    seeds = [len(sample.scores) for sample in (first, second) if sample.trained]
    if all(np.ptp(each) <= tie for each in means):
        # At worst, equal methods reach one of two scores by a coin's toss, and split like this.
        by_luck = 2 * 0.5 ** sum(seeds) if len(seeds) == 2 else 0
        return Evidence(None, abs(difference) > tie and by_luck <= alpha)
    several = [each for each in means if len(each) > 1]
    counts = np.array([len(each) for each in several])
    variances = np.array([each.var(ddof=1) for each in several]) / counts
    shares = variances / variances.sum()
    freedom = 1 / (np.square(shares) / (counts - 1)).sum()
    variance = variances.sum() * (1 + counts[0] if 1 in seeds else 1)
    interval = _student_interval(difference, math.sqrt(variance), freedom, alpha)
    return Evidence(interval, _excludes_zero(interval))


def _paired_rates_interval(wins: int, losses: int, count: int, alpha: float) -> Interval:
    """Bonett and Price's (2012), which keeps a width when every episode ends alike."""
    won, lost = (wins + 1) / (count + 2), (losses + 1) / (count + 2)
    error = math.sqrt((won + lost - (won - lost) ** 2) / (count + 2))
    low, high = _student_interval(won - lost, error, math.inf, alpha)
    return max(low, -1.0), min(high, 1.0)


def _student_interval(mean: float, error: float, freedom: float, alpha: float) -> Interval:
    from scipy.special import stdtrit

    reach = stdtrit(freedom, 1 - alpha / 2) * error
    return float(mean - reach), float(mean + reach)


def _excludes_zero(interval: Interval) -> bool:
    return interval[0] > 0 or interval[1] < 0
