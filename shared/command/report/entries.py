"""What a report was given: runs, which of them differ only by seed, and results."""

import json
import math
import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from shared.command.store import STATE
from shared.errors import UserError
from shared.games import Game, find_games
from shared.results import Result, across_seeds
from shared.runs import CONFIG, Row, Run
from shared.sharing import as_typed, is_shared
from shared.values import flatten

LAST_SHARE = 0.1
"""A final training figure is the mean over this share of the rows that have it."""
INCIDENTAL = ("seed", "track")
"""Settings in which runs of one method may differ."""
RESULTS = "result*.json"
KEPT = "kept_by_report"
"""The key that marks a result of ``--episodes``."""


@dataclass
class Entry:
    """One run."""

    name: str
    run: Run
    rows: list[Row]
    results: list[Result] = field(default_factory=list)
    """Those of its present model. Of two on the same conditions, the earlier is used."""
    stale: list[Result] = field(default_factory=list)
    """Those in its folder that judged another model."""
    recording: Path | None = None
    """What ``--episodes`` recorded."""

    @classmethod
    def read(cls, reference: str | os.PathLike[str]) -> "Entry":
        """Read a run, with the results in its folder."""
        run = Run.find(reference, None)
        entry = cls(as_typed(reference), run, run.load_metrics())
        for path in sorted(run.path.glob(RESULTS)):
            result = Result.load(run.file(path.name))
            (entry.results if result.judged(run) else entry.stale).append(result)
        entry.results.sort(key=lambda result: (not result.complete, -len(result.episodes)))
        return entry

    def judged_by(self, result: Result) -> bool:
        """Whether a result names the model that is in the folder."""
        return bool(result.model) and result.game == self.run.game and result.judged(self.run)

    @property
    def seed(self) -> str:
        """Its training seed."""
        return str(self.run.config["settings"].get("seed", ""))

    @cached_property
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

    number: int
    settings: dict[str, Any]
    entries: list[Entry] = field(default_factory=list)
    name: str = ""

    @property
    def game(self) -> str:
        """The name of its game."""
        return self.entries[0].run.game

    @property
    def seeds(self) -> list[list[Entry]]:
        """The finished runs of each seed. Only these count towards a mean."""
        seeds = defaultdict(list)
        for entry in self.entries:
            if entry.status == "finished":
                seeds[entry.seed].append(entry)
        return list(seeds.values())

    def final_text(self, name: str) -> str:
        """A training figure at the end, across the seeds."""
        logged = [row[name] for entry in self.entries for row in entry.rows if name in row]
        low = 0 if all(value >= 0 for value in logged) else -math.inf
        high = 1 if all(0 <= value <= 1 for value in logged) else math.inf
        finals = [[entry.final(name) for entry in copies] for copies in self.seeds]
        found = [[each for each in copies if each is not None] for copies in finals]
        return across_seeds([statistics.fmean(copies) for copies in found if copies], (low, high))


@dataclass
class Inputs:
    """Runs, the results that belong to none of them, and why any file was passed over."""

    entries: list[Entry]
    results: dict[Path, Result]
    notes: list[str]

    @classmethod
    def read(cls, references: Iterable[str]) -> "Inputs":
        """Read runs, result files, and folders of either. A thing named twice counts once."""
        inputs = cls([], {}, [])
        for reference in map(os.path.expanduser, references):
            path = Path(reference)
            if path.is_file() and not is_shared(path):
                inputs.results[path] = Result.load(path)
            elif not inputs._read_folder(path):
                inputs.entries.append(Entry.read(reference))
        inputs.entries = list({each.run.path.resolve(): each for each in inputs.entries}.values())
        inputs.results = dict({at.resolve(): (at, r) for at, r in inputs.results.items()}.values())

        names = [Path(entry.name).name for entry in inputs.entries]
        for entry, name in zip(inputs.entries, names, strict=True):
            if name not in ("", "..") and names.count(name) == 1:
                entry.name = name
        for path, result in reversed(list(inputs.results.items())):
            for entry in inputs.entries:
                if entry.status == "finished" and entry.judged_by(result):
                    entry.results.insert(0, result)
                    inputs.results.pop(path, None)
        return inputs

    def _read_folder(self, path: Path) -> bool:
        """Take in the runs and results of a folder that is no run itself, if it has any."""
        if is_shared(path) or (path / CONFIG).exists():
            return False
        before = len(self.entries), len(self.results)
        configs = sorted(path.glob(f"[!.]*/{CONFIG}"))
        self.entries += [Entry.read(config.parent) for config in configs]
        for file in sorted(set(path.glob("[!.]*.json")) - {path / STATE}):
            try:
                self.results[file] = Result.load(file)
            except UserError as error:
                self.notes.append(f"Left out: {error}.")
        return before != (len(self.entries), len(self.results))


def describe_game(name: str) -> Game:
    """A game's own description or, for one that is not in this environment, the defaults."""
    return find_games().get(name) or Game(name, (), list, list, ())


def group_by_settings(entries: Sequence[Entry]) -> list[Group]:
    """Groups, numbered in the order in which their first runs were given."""
    groups: dict[str, Group] = {}
    for entry in entries:
        config = entry.run.config
        settings = {"game": entry.run.game, "game file": config.get("game_file_checksum")}
        settings["source code"] = config.get("source_checksum")
        settings |= flatten(config["settings"])
        settings = {name: value for name, value in settings.items() if name not in INCIDENTAL}
        key = json.dumps(settings, sort_keys=True)
        groups.setdefault(key, Group(len(groups), settings)).entries.append(entry)
    for group in groups.values():
        names = [entry.name for entry in group.entries]
        prefix = os.path.commonprefix(names)  # noqa: RUF071 (names, which need not be paths)
        if len(names) == 1:
            group.name = names[0]
        elif prefix and sum(entry.name.startswith(prefix) for entry in entries) == len(names):
            group.name = f"{prefix}*"
        else:
            group.name = f"{names[0]} (with its other seeds)"
    return list(groups.values())


def differing_settings(groups: Sequence[Group]) -> list[str]:
    """The names of the settings on which the groups do not all agree."""
    names = dict.fromkeys(name for group in groups for name in group.settings)
    first = groups[0].settings
    return [
        name for name in names if any(one.settings.get(name) != first.get(name) for one in groups)
    ]
