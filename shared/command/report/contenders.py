"""Results sorted into agents, and agents into those that played under the same conditions."""

import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from shared.command.report.entries import KEPT, Entry, Group, Inputs, describe_game
from shared.command.report.significance import Sample
from shared.results import Episode, Result, interval_text, mean_interval
from shared.settings import FIRST_UNUSED_SEED
from shared.values import flatten

LABEL = "label"
"""The key under which ``game-agents evaluate`` names a result."""


@dataclass(eq=False)
class Contender:
    """A method with the results of its training seeds, or one result file."""

    name: str
    seeds: list[list[Result]]
    """For each training seed, the result of each copy of it."""
    group: Group | None = None

    @property
    def results(self) -> list[Result]:
        """All of them."""
        return [result for copies in self.seeds for result in copies]

    @property
    def trained(self) -> bool:
        """Whether it is known to be a trained model."""
        return bool(self.group or self.results[0].model)

    @cached_property
    def _scores(self) -> list[list[dict[int, float]]]:
        return [[{e.seed: e.score for e in each.episodes} for each in seed] for seed in self.seeds]

    @cached_property
    def episode_seeds(self) -> set[int]:
        """Those that every one of its results has."""
        return set.intersection(*(set(scores) for copies in self._scores for scores in copies))

    def sample(self, episode_seeds: set[int]) -> Sample:
        """Its scores on some of its episode seeds. Copies of a training seed count once."""
        pick = itemgetter(*sorted(episode_seeds))
        rows = [sum(np.array(pick(each)) for each in seed) / len(seed) for seed in self._scores]
        return Sample(np.array(rows).reshape(len(rows), -1), self.trained)

    def figures(self, name: str) -> list[float]:
        """The ``mean_score`` or ``success_rate`` of each training seed."""
        return [statistics.fmean(getattr(each, name) for each in copies) for copies in self.seeds]

    @property
    def played_text(self) -> str:
        """How much it played."""
        fewest, *_, most = sorted(2 * [len(result.episodes) for result in self.results])
        count = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
        seeds = f"{len(self.seeds)} training seeds × " if self.seeds[1:] else ""
        return f"{seeds}{count} episode{'s' * (most > 1)}"

    @property
    def score_text(self) -> str:
        """With an interval across training seeds if there are several, or else episodes."""
        first, scores = self.results[0], self.figures("mean_score")
        interval = mean_interval(scores, first.score_range) if scores[1:] else first.score_ci95
        return f"{statistics.fmean(scores):.2f}{interval_text(interval, '.2f')}"

    @property
    def success_text(self) -> str:
        """Likewise."""
        rates = self.figures("success_rate")
        interval = mean_interval(rates, (0, 1)) if rates[1:] else self.results[0].success_ci95
        return f"{statistics.fmean(rates):.1%}{interval_text(interval, '.1f', 100)}"


@dataclass
class Contest:
    """The agents that played the same task, on the same thing, under the same conditions."""

    conditions: dict[str, Any]
    contenders: list[Contender] = field(default_factory=list)

    @property
    def episodes(self) -> list[Episode]:
        """All that anyone played."""
        return [e for each in self.contenders for result in each.results for e in result.episodes]

    def title(self, contests: Sequence["Contest"]) -> str:
        """What was played, with the conditions that set it apart from the other contests."""
        title = self._place()
        alike = [other.conditions for other in contests if other._place() == title]
        apart = [
            f"{name} {value if isinstance(value, str) else json.dumps(value)}"
            for name, value in self.conditions.items()
            if any(other.get(name) != value for other in alike)
        ]
        return f"{title}, with {', '.join(apart)}" if apart else title

    def _place(self) -> str:
        return "{game} {task}, on {ran on}".format_map(self.conditions)


def sort_into_contests(inputs: Inputs, groups: Sequence[Group]) -> tuple[list[Contest], list[str]]:
    """The contests, largest first, and a sentence for each thing that takes no part in one."""
    contests: dict[str, Contest] = {}
    notes, describe = list(inputs.notes), cache(describe_game)

    def contest(result: Result) -> str:
        conditions = _conditions(result, describe(result.game).conditions)
        key = json.dumps(conditions, sort_keys=True)
        contests.setdefault(key, Contest(conditions))
        return key

    for group in groups:
        # By contest and policy, then by training seed, then by run.
        found: dict[tuple[str, str], dict[str, dict[str, Result]]] = defaultdict(dict)
        for entry in group.entries:
            if problem := _problem(entry):
                notes.append(f"{entry.name} is not compared: {problem}.")
                continue
            for result in (each for each in entry.results if each.complete):
                if _assisted(result):  # The person's share makes it another agent.
                    contender = Contender(f"{entry.name} ({result.policy})", [[result]])
                    _enter(contests[contest(result)], contender, "assisted")
                else:
                    copies = found[contest(result), result.policy].setdefault(entry.seed, {})
                    copies.setdefault(entry.name, result)
        for (key, policy), seeds in found.items():
            names = [name for copies in seeds.values() for name in copies]
            name = (group.name if names[1:] else names[0]) + f" ({policy})" * (policy != "model")
            results = [list(copies.values()) for copies in seeds.values()]
            contests[key].contenders.append(Contender(name, results, group))

    for path, result in inputs.results.items():
        if result.complete:
            _enter(contests[contest(result)], Contender(_name(result), [[result]]), str(path))
        else:
            notes.append(f"{path} is not compared: play ended before its last episode.")
    return sorted(contests.values(), key=lambda each: -len(each.contenders)), notes


def cautions(contender: Contender) -> list[str]:
    """Why an agent's figures may flatter it."""
    found = []
    if any(map(_assisted, contender.results)):
        found.append(f"A person took over in some episodes of {contender.name}.")
    if contender.trained and min(contender.episode_seeds, default=np.inf) < FIRST_UNUSED_SEED:
        found.append(
            f"{contender.name} played seeds below {FIRST_UNUSED_SEED:,}, which training or a "
            "sweep may have used."
        )
    return found


def _enter(contest: Contest, contender: Contender, source: str) -> None:
    """Add one result, unless it is a copy of one that is there."""
    (result,) = contender.results
    for other in (each for rival in contest.contenders for each in rival.results):
        same_agent = (other.policy, other.model) == (result.policy, result.model)
        if same_agent and other.episodes == result.episodes:
            return
    if any(rival.name == contender.name for rival in contest.contenders):
        contender.name += f" ({source})"
    contest.contenders.append(contender)


def _conditions(result: Result, names: Sequence[str] | None) -> dict[str, Any]:
    if names is None:
        names = [name for name, value in result.extra.items() if _reads_as_condition(value)]
    own = {name: result.extra.get(name) for name in names if name not in (LABEL, KEPT)}
    common = {"game": result.game, "task": result.task, "ran on": result.ran_on}
    return flatten(own) | common | {"backend": result.backend}


def _reads_as_condition(value: object) -> bool:
    if isinstance(value, dict):
        return not all(type(each) is int for each in value.values())
    return isinstance(value, str | bool)


def _problem(entry: Entry) -> str | None:
    if entry.status == "diverged":
        return "its training diverged"
    if entry.status != "finished":
        return "its training did not reach its limit. Resume it, or give a result file of its model"
    if any(result.complete for result in entry.results):
        return None
    if entry.results:
        return "play ended before its last episode. Add --episodes N to play it again"
    if entry.stale:
        return "its result is of an earlier or another model. Add --episodes N to play this one"
    return "it has no result. Add --episodes N to play it"


def _assisted(result: Result) -> bool:
    return any(episode.details.get("assisted") for episode in result.episodes)


def _name(result: Result) -> str:
    if label := result.extra.get(LABEL):
        return str(label)
    if not result.model:
        return result.policy
    policy = "" if result.policy == "model" else f" ({result.policy})"
    return f"{result.model.name} at step {result.model.step:,}{policy}"
