"""Episodes, their 95% intervals, and the result file."""

import json
import math
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from shared.errors import UserError
from shared.files import MEGABYTE, read_text, write_text
from shared.runs import Run
from shared.sharing import as_typed

FORMAT = 1
RESULT_LIMIT = 200 * MEGABYTE

Interval = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)
Figure = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]


@dataclass
class Episode:
    """One episode's outcome. ``score`` is the game's own measure, never shaped reward."""

    seed: int
    score: Figure
    success: bool
    steps: int
    details: dict[str, Any] = field(default_factory=dict)
    """Further JSON keys: what anyone needs to check the episode without our code."""


@dataclass
class Model:
    """Which weights played."""

    name: str
    step: int
    checksum: str


@dataclass(repr=False)
class Result:
    """A policy's episodes. One episode has no intervals: they are None."""

    game: str
    task: str
    backend: str
    policy: str
    ran_on: str
    episodes: Annotated[list[Episode], msgspec.Meta(min_length=1)]
    model: Model | None = None
    complete: bool = True
    """Whether every episode that was asked for was played."""
    score_range: Interval = UNBOUNDED
    extra: dict[str, Any] = field(default_factory=dict)
    """The game's own keys."""

    @property
    def mean_score(self) -> float:
        """The mean of the game's own measure."""
        return statistics.fmean(episode.score for episode in self.episodes)

    @property
    def score_ci95(self) -> Interval | None:
        """Student's interval within the score's range, or Wilson's for scores of 0 or 1."""
        scores = [episode.score for episode in self.episodes]
        if len(scores) > 1 and self.score_range == (0, 1) and set(scores) <= {0, 1}:
            return rate_interval(int(sum(scores)), len(scores))
        return mean_interval(scores, self.score_range)

    @property
    def success_rate(self) -> float:
        """The share of episodes that succeeded."""
        return statistics.fmean(bool(episode.success) for episode in self.episodes)

    @property
    def success_ci95(self) -> Interval | None:
        """Wilson's interval."""
        count = len(self.episodes)
        return rate_interval(round(self.success_rate * count), count) if count > 1 else None

    @property
    def score_text(self) -> str:
        """The mean score and its interval, for people."""
        return f"{self.mean_score:.2f}{interval_text(self.score_ci95, '.2f')}"

    @property
    def success_text(self) -> str:
        """The success rate and its interval, for people."""
        return f"{self.success_rate:.1%}{interval_text(self.success_ci95, '.1f', 100)}"

    def __repr__(self) -> str:
        count = f"{len(self.episodes)} episode{'s' * (len(self.episodes) > 1)}"
        figures = f"success {self.success_text}, score {self.score_text}"
        return f"{self.policy} on {self.ran_on}, {count}: {figures}"

    def judged(self, run: Run) -> bool:
        """Whether it was the model now in the run that played."""
        if self.model:
            now = identify_model(run)
            return now is not None and replace(now, name=self.model.name) == self.model
        return self.policy == "model" and "resumed_with" not in run.config

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that ``play.py --json`` writes."""
        table: dict[str, Any] = {"format": FORMAT} | {name: getattr(self, name) for name in KEYS}
        table["model"] = self.model and vars(self.model)
        table["score_range"] = [end if math.isfinite(end) else None for end in self.score_range]
        table |= self.extra
        table["episodes"] = [
            {name: getattr(episode, name) for name in EPISODE_KEYS} | episode.details
            for episode in self.episodes
        ]
        write_text(Path(path), json.dumps(table, default=lambda array: array.tolist()) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Read a result file."""
        text = read_text(Path(path), "result", RESULT_LIMIT)
        try:
            table = msgspec.json.decode(text, type=dict[str, Any])
            episodes = msgspec.convert(table.pop("episodes", []), list[dict[str, Any]])
            ends = msgspec.convert(table.get("score_range", []), list[float | None])
            known = {name: table[name] for name in KEYS if name in table}
            known["score_range"] = [
                open_end if end is None else end
                for end, open_end in zip(ends or UNBOUNDED, UNBOUNDED, strict=False)
            ]
            known["extra"] = _without(table, ["format", *KEYS])
            known["episodes"] = [
                each | {"details": _without(each, EPISODE_KEYS)} for each in episodes
            ]
            return msgspec.convert(known, cls)
        except (msgspec.DecodeError, RecursionError) as error:
            raise UserError(f"{path} is not a result of play.py --json ({error})") from None


KEYS = (
    *("game", "task", "backend", "policy", "model", "ran_on", "complete"),
    *("mean_score", "score_ci95", "score_range", "success_rate", "success_ci95"),
)
EPISODE_KEYS = ("seed", "score", "success", "steps")


def identify_model(run: Run | None, reference: str | Path | None = None) -> Model | None:
    """The model that was loaded from a run, under the name that the user gave it."""
    if run is None:
        return None
    if run.loaded is None:
        run.load_model()
    return Model(as_typed(reference or run.name), **(run.loaded or {}))


def mean_interval(values: Sequence[float], bounds: Interval = UNBOUNDED) -> Interval | None:
    """Student's 95% interval of the mean, cut to the range of the values. One value has none."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    mean = statistics.fmean(values)
    error = statistics.stdev(map(float, values)) / math.sqrt(len(values))
    reach = float(stdtrit(len(values) - 1, 0.975)) * error
    return max(mean - reach, bounds[0]), min(mean + reach, bounds[1])


def rate_interval(successes: int, trials: int) -> Interval:
    """Wilson's 95% interval of a rate, which stays sound at 0% and 100%."""
    z = statistics.NormalDist().inv_cdf(0.975)
    reach = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    low, high = ((successes + z**2 / 2 + way * reach) / (trials + z**2) for way in (-1, 1))
    return float(low) if successes else 0.0, float(high) if successes < trials else 1.0


def interval_text(interval: Interval | None, style: str = ".4g", scale: float = 1) -> str:
    """Such as " (1.5 to 2.5)"; nothing, for no interval."""
    return f" ({scale * interval[0]:{style}} to {scale * interval[1]:{style}})" if interval else ""


def across_seeds(values: Sequence[float], bounds: Interval) -> str:
    """The mean of one figure from each seed, with its interval if there are several."""
    if not values:
        return ""
    return f"{statistics.fmean(values):.4g}{interval_text(mean_interval(values, bounds))}"


def _without(table: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name not in names}
