"""The page: its charts and recordings, as data within it."""

import base64
import importlib.resources
import mimetypes
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shared.command.report.curves import COLOURS, draw
from shared.command.report.entries import (
    KEPT,
    RESULTS,
    Entry,
    Group,
    describe_game,
    differing_settings,
)
from shared.command.report.glossary import REWARD, explain
from shared.command.report.playing import recording_stem
from shared.command.report.verdict import Answer, Pair, Verdict
from shared.errors import printable
from shared.files import MEGABYTE, read_bytes, read_text
from shared.results import Result
from shared.runs import CURVES, metric_names

SHOWN = ("*.mp4", "*.gif", "*.png", "recording*.txt", "transcript*.txt")
"""The files of a run folder that go into the page."""
SHOWN_LIMIT = 20 * MEGABYTE
REWARD_SUM = "sum of the reward terms"


@dataclass
class Exhibit:
    """A recording or picture. ``content`` is a data URL, or else the text itself."""

    caption: str
    kind: str
    content: str


@dataclass
class Chart:
    """One metric: its pictures, and each group's final figure."""

    title: str
    explanation: str
    pictures: list[Exhibit]
    finals: list[tuple[Group, str]]


class Learning:
    """The curves and settings of the groups that trained on one task."""

    def __init__(self, title: str, groups: list[Group], scratch: Path) -> None:
        self.title, self.groups, self._file = title, groups, scratch / "chart.svg"
        self.differing = differing_settings(groups)
        self._game = game = describe_game(groups[0].game)
        entries = [entry for group in groups for entry in group.entries]
        for entry in entries:
            if not set(game.return_metrics) & set(metric_names(entry.rows)):
                _sum_reward_terms(entry)
        self._names = {id(entry): metric_names(entry.rows) for entry in entries}
        self._shown: set[str] = set()

        leading = {"Score": game.score_metrics, "Return": [*game.return_metrics, REWARD_SUM]}
        charts = (self._chart(title, names, large=True) for title, names in leading.items())
        self.leading = [chart for chart in charts if chart]
        rows = [row for entry in entries for row in entry.rows]
        self.others: dict[str, list[Chart]] = defaultdict(list)
        for name in metric_names(rows):
            reward = name.startswith(REWARD)
            if name in self._shown or (reward and not any(row.get(name) for row in rows)):
                continue
            if chart := self._chart(name, [name], large=False):
                self.others["Reward terms" if reward else "Other metrics"].append(chart)

    def _chart(self, title: str, names: Sequence[str], large: bool) -> Chart | None:
        """The chart of the first of the names that each run logged."""
        chosen = {
            key: next((n for n in names if n in own), None) for key, own in self._names.items()
        }

        def metric(entry: Entry) -> str | None:
            return chosen[id(entry)]

        if not (used := list(dict.fromkeys(filter(None, chosen.values())))):
            return None
        if len(used) == 1:
            self._shown.update(used)
        pictures, finals = [], []
        for against in ("step", "seconds") if large else ("step",):
            draw(self.groups, metric, against, self._file, large)
            caption = f"{title} against {'steps' if against == 'step' else 'time'}"
            pictures.append(_exhibit(caption, self._file))
        for group in self.groups:
            if name := next(filter(None, map(metric, group.entries)), None):
                finals.append((group, group.final_text(name)))
        lines = [explain("return" if name == REWARD_SUM else name, self._game) for name in used]
        if [title.lower()] != used and large:
            title += f": {' or '.join(used)}"
        return Chart(title, " ".join(dict.fromkeys(lines)), pictures, finals)


def render(answer: Answer, groups: Sequence[Group]) -> str:
    """The whole page."""
    import jinja2

    entries = [entry for group in groups for entry in group.entries]
    exhibits = [
        _exhibit(f"{entry.name}: {file.name}", file) for entry in entries for file in _media(entry)
    ]
    tasks = defaultdict(list)
    for group in groups:
        task = group.settings.get("task")
        tasks[f"{group.game} {task}" if task else group.game].append(group)
    with tempfile.TemporaryDirectory() as scratch:
        sections = [Learning(title, own, Path(scratch)) for title, own in tasks.items()]
    template = importlib.resources.files(__package__).joinpath("page.html")
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = pages.from_string(template.read_text(encoding="utf-8")).render(
        answer=answer,
        groups=groups,
        sections=sections,
        exhibits=exhibits,
        colours=COLOURS,
        bars=_bars,
    )
    return printable(page)


def _bars(verdict: Verdict, pair: Pair) -> list[tuple[str, bool, list[float]]]:
    """A pair's intervals: a label, whether it is clear, and where 0, low, mean and high lie."""

    def spans(pair: Pair) -> list[tuple[str, bool, list[float]]]:
        if not (found := pair.difference):
            return []
        tests = {"episodes": found.episodes, "training seeds": found.training_seeds}
        return [
            (label, test.clear, [0, low, found.mean, high])
            for label, test in tests.items()
            if test
            for low, high in [verdict.bounded(test.interval or (found.mean, found.mean))]
        ]

    ends = [end for each in verdict.pairs for *_, span in spans(each) for end in span]
    left, right = min(ends, default=0), max(ends, default=0)
    return [
        (label, clear, [4 + 92 * (end - left) / ((right - left) or 1) for end in span])
        for label, clear, span in spans(pair)
    ]


def _sum_reward_terms(entry: Entry) -> None:
    for row in entry.rows:
        if terms := [value for name, value in row.items() if name.startswith(REWARD)]:
            row[REWARD_SUM] = sum(terms)


def _media(entry: Entry) -> list[Path]:
    """A run's recordings and pictures, less those that ``--episodes`` has outdated."""
    run, outdated = entry.run, set()
    for path in run.path.glob(RESULTS):
        result = Result.load(run.file(path.name))
        if KEPT in result.extra and (entry.recording or not entry.judged_by(result)):
            outdated.add(recording_stem(path))
    found = sorted(path for pattern in SHOWN for path in run.path.glob(pattern))
    files = [run.file(p.name) for p in found if p.name != CURVES and p.stem not in outdated]
    return [entry.recording, *files] if entry.recording else files


def _exhibit(caption: str, file: Path) -> Exhibit:
    if file.stat().st_size > SHOWN_LIMIT:
        return Exhibit(caption, "text", f"Left out: it is over {SHOWN_LIMIT // MEGABYTE} MB.")
    if file.suffix == ".txt":
        return Exhibit(caption, "text", read_text(file, "transcript", SHOWN_LIMIT))
    media = mimetypes.types_map[file.suffix.lower()]
    encoded = base64.b64encode(read_bytes(file, "recording", SHOWN_LIMIT)).decode()
    return Exhibit(caption, media.partition("/")[0], f"data:{media};base64,{encoded}")
