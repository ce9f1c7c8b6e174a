"""Playing a series of episodes, their 95% intervals, and the result file."""

import dataclasses
import itertools
import json
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shared.errors import fail_later, running_command, say
from shared.files import write_text
from shared.runs import Run
from shared.settings import PlaySettings
from shared.signals import defer_signals

FORMAT = 1

Interval = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)


class Quit(Exception):
    """The person who is watching asked to stop."""


@dataclass
class Episode:
    """One episode's outcome. ``score`` is the game's own measure, never shaped reward."""

    seed: int
    score: float
    success: bool
    steps: int
    details: dict[str, Any] = field(default_factory=dict)
    """Further JSON keys: what anyone needs to check the episode without our code."""


def mean_interval(values: Sequence[float], bounds: Interval = UNBOUNDED) -> Interval | None:
    """Student's 95% interval of the mean, cut to the range of the values. One value has none."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    mean = statistics.fmean(values)
    error = statistics.stdev(map(float, values)) / math.sqrt(len(values))
    reach = float(stdtrit(len(values) - 1, 0.975)) * error
    return max(mean - reach, bounds[0]), min(mean + reach, bounds[1])


def across_seeds(values: Sequence[float], bounds: Interval) -> str:
    """The mean of one figure from each seed, with its interval if there are several."""
    if not values:
        return ""
    interval = mean_interval(values, bounds)
    ends = " ({:.4g} to {:.4g})".format(*interval) if interval else ""
    return f"{statistics.fmean(values):.4g}{ends}"


def score_bounds(result: Mapping[str, Any]) -> Interval:
    """The range of a result's scores."""
    low, high = result.get("score_range") or (None, None)
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)


def rate_interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval of a rate, which stays sound at 0% and 100%."""
    from scipy.stats import binomtest

    low, high = binomtest(int(successes), int(trials)).proportion_ci(method="wilson")
    return float(low), float(high)


def play_episodes(settings: PlaySettings, play: Callable[[int], Episode]) -> list[Episode]:
    """Call ``play(seed)`` for each episode. Quitting or failing keeps those that were finished."""
    episodes, command = [], running_command.get()
    numbers = itertools.count() if settings.loop else range(settings.episodes)
    try:
        defer_signals(False)
        for number in numbers:
            episode = play(settings.seed + number)
            episodes.append(episode)
            if not settings.headless or settings.episodes <= 20:
                verdict = "success" if episode.success else "no success"
                say(
                    f"seed {episode.seed}: {verdict}, score {episode.score:.4g}, "
                    f"{episode.steps} steps"
                )
            if settings.loop and command and command.unread:
                break
    except (Quit, KeyboardInterrupt):
        pass
    except Exception as error:
        if not episodes:
            raise
        fail_later(error)
    defer_signals(True)
    return episodes


def report(
    settings: PlaySettings,
    episodes: Sequence[Episode],
    *,
    game: str,
    task: str,
    backend: str,
    policy: str,
    ran_on: str,
    run: Run | None = None,
    score_range: Interval | None = None,
    extra: Mapping[str, Any] | None = None,
) -> dict[str, Any] | None:
    """Print the summary, write ``--json`` and return the result, if any episode was finished.

    ``ran_on`` says in words what was played: which real game, practice game, simulator or
    stand-in. ``run`` is the run whose model played. ``extra`` adds the game's own keys.
    """
    if not episodes:
        say("No episode was finished, so there is no result.")
        return None
    scores = [episode.score for episode in episodes]
    successes = sum(bool(episode.success) for episode in episodes)
    if score_range is None:
        score_range = (0, 1) if all(each.score == each.success for each in episodes) else UNBOUNDED
    several, score_interval = len(episodes) > 1, mean_interval(scores, score_range)
    if several and tuple(score_range) == (0, 1) and set(scores) <= {0, 1}:
        score_interval = rate_interval(int(sum(scores)), len(scores))
    if run is None and settings.model and policy == "model":
        run = Run.open(settings.model)
    result = {
        "format": FORMAT,
        "game": game,
        "task": task,
        "backend": backend,
        "policy": policy,
        "model": run and _identify(run, settings),
        "ran_on": ran_on,
        "complete": settings.loop or len(episodes) >= settings.episodes,
        "mean_score": statistics.fmean(scores),
        "score_ci95": score_interval and list(score_interval),
        "score_range": [end if math.isfinite(end) else None for end in score_range],
        "success_rate": successes / len(episodes),
        "success_ci95": list(rate_interval(successes, len(episodes))) if several else None,
        **(extra or {}),
        "episodes": [_flat(episode) for episode in episodes],
    }
    say(
        f"{policy} on {ran_on}, {len(episodes)} episode{'s' * (len(episodes) > 1)}: "
        f"success {success_text(result)}, score {score_text(result)}"
    )
    if settings.json:
        save_result(settings.json, result)
    return result


def save_result(path: Path, result: Mapping[str, Any]) -> None:
    """Write a result file."""
    write_text(path, json.dumps(result, default=lambda array: array.tolist()) + "\n")


def success_text(result: Mapping[str, Any]) -> str:
    """A result's success rate and its interval, for people."""
    if not result["success_ci95"]:
        return f"{result['success_rate']:.1%}"
    low, high = result["success_ci95"]
    return f"{result['success_rate']:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def score_text(result: Mapping[str, Any]) -> str:
    """A result's mean score and its interval, for people."""
    if not result["score_ci95"]:
        return f"{result['mean_score']:.2f}"
    low, high = result["score_ci95"]
    return f"{result['mean_score']:.2f} ({low:.2f} to {high:.2f})"


def _identify(run: Run, settings: PlaySettings) -> dict[str, Any]:
    if run.loaded is None:
        run.load_model()
    return {"name": str(settings.model or run.path.name), **(run.loaded or {})}


def _flat(episode: Episode) -> dict[str, Any]:
    keys = dataclasses.asdict(episode)
    details: dict[str, Any] = keys.pop("details")
    return keys | details
