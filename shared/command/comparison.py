"""Runs side by side: which of them differ only by seed, their figures, and their settings."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shared.results import Interval, Result, across_seeds, identify_model
from shared.runs import RESULT, Row, Run
from shared.values import flatten

LAST_SHARE = 0.1
"""A final training figure is the mean over this share of the rows that have it."""


@dataclass
class Entry:
    """One run."""

    run: Run
    rows: list[Row]
    result: Result | None = None
    stale: bool = False
    """Whether the folder's result is left out, because it judged another model."""

    @classmethod
    def read(cls, path: Path) -> "Entry":
        """Read a run folder, with its ``result.json`` if that judged the model in it."""
        run = Run.open(path)
        entry = cls(run, run.load_metrics())
        if run.file(RESULT).exists():
            result = Result.load(run.file(RESULT))
            entry.stale = not _judged(result, run)
            entry.result = None if entry.stale else result
        return entry

    @property
    def status(self) -> str:
        """How its training ended."""
        finite = all(math.isfinite(value) for row in self.rows for value in row.values())
        return self.run.status if finite else "diverged"

    def final(self, name: str) -> float | None:
        """A training figure at the run's end."""
        values = [row[name] for row in self.rows if name in row]
        last = values[-max(round(len(values) * LAST_SHARE), 1) :]
        return sum(last) / len(last) if last else None


@dataclass
class Group:
    """Runs with the same game file, source code and settings, but for the seed."""

    label: str
    settings: dict[str, Any]
    entries: list[Entry] = field(default_factory=list)

    @property
    def seeds(self) -> list[list[Entry]]:
        """The finished runs of each seed. Only these count towards a mean."""
        seeds = defaultdict(list)
        for entry in self.entries:
            if entry.status == "finished":
                seeds[str(entry.run.config["settings"].get("seed"))].append(entry)
        return list(seeds.values())

    def final_text(self, name: str) -> str:
        """A training figure at the end, across the seeds."""
        logged = [row[name] for entry in self.entries for row in entry.rows if name in row]
        low = 0 if all(value >= 0 for value in logged) else -math.inf
        high = 1 if all(0 <= value <= 1 for value in logged) else math.inf
        return self._across_seeds(lambda entry: entry.final(name), (low, high))

    def result_text(self, name: str) -> str:
        """The results' ``mean_score`` or ``success_rate``, across the seeds."""
        results = [entry.result for entry in self.entries if entry.result]
        if len({(result.policy, result.ran_on) for result in results}) > 1:
            return "played on different things"

        def figure(entry: Entry) -> float | None:
            return getattr(entry.result, name) if entry.result and entry.result.complete else None

        bounds = results[0].score_range if results and name == "mean_score" else (0, 1)
        return self._across_seeds(figure, bounds)

    def _across_seeds(self, figure: Callable[[Entry], float | None], bounds: Interval) -> str:
        found = [[each for each in map(figure, runs) if each is not None] for runs in self.seeds]
        return across_seeds([statistics.fmean(copies) for copies in found if copies], bounds)


def _judged(result: Result, run: Run) -> bool:
    if result.model:
        return result.model == identify_model(run, result.model.name)
    return result.policy == "model" and "resumed_with" not in run.config


def group_by_settings(entries: Sequence[Entry]) -> list[Group]:
    """Groups, lettered in the order in which their first runs were given."""
    groups: dict[str, Group] = {}
    for entry in entries:
        config = entry.run.config
        settings = {"game": entry.run.game, "game file": config.get("game_file_checksum")}
        settings["source code"] = config.get("source_checksum")
        settings |= flatten(config["settings"])
        settings.pop("seed", None)
        laps, letter = divmod(len(groups), 26)
        label = chr(ord("A") + letter) + (str(laps) if laps else "")
        key = json.dumps(settings, sort_keys=True)
        groups.setdefault(key, Group(label, settings)).entries.append(entry)
    return list(groups.values())


def differing_settings(groups: Sequence[Group]) -> list[str]:
    """The names of the settings on which the groups do not all agree."""
    names = dict.fromkeys(name for group in groups for name in group.settings)
    first = groups[0].settings
    return [
        name for name in names if any(one.settings.get(name) != first.get(name) for one in groups)
    ]
