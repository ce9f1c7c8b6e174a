"""``game-agents report``: one self-contained HTML page that compares runs."""

import base64
import importlib.resources
import mimetypes
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shared.command.comparison import Entry, Group, differing_settings, group_by_settings
from shared.command.launch import play_result
from shared.errors import UserError, printable, say
from shared.files import MEGABYTE, check_output, read_bytes, read_text, write_text
from shared.games import find_game
from shared.pictures import picture
from shared.runs import CONFIG, CURVES, metric_names
from shared.settings import Whole

SHOWN = ("*.mp4", "*.gif", "*.png", "recording*.txt", "transcript*.txt")
"""The files of a run folder that go into the page."""
SHOWN_LIMIT = 20 * MEGABYTE
COLOURS = "#1f77b4 #d95f02 #1b9e77 #d62728 #7570b3 #8c564b #e7298a #666666 #a6761d #17a2b8".split()  # noqa: SIM905


@dataclass
class Exhibit:
    """A recording or picture. ``content`` is a data URL, or else the text itself."""

    caption: str
    kind: str
    content: str


def report(runs: list[Path], out: Path = Path("report.html"), episodes: Whole = 0) -> None:
    """Compare runs in one HTML page: curves, final figures, settings and recordings.

    Args:
        runs: Run folders, or folders of them such as a sweep's.
        out: The page to write.
        episodes: Play each run on this many unused seeds, and record the first. By default the
            page takes the result.json and the recordings that the run folders hold.
    """
    import jinja2

    if not runs:
        raise UserError("name at least one run folder, as in: game-agents report runs/a runs/b")
    check_output(out, ".html", ".htm")
    folders = {folder.resolve(): folder for path in runs for folder in _run_folders(path)}
    entries = [Entry.read(folder) for folder in folders.values()]
    groups = group_by_settings(entries)
    names = metric_names([row for entry in entries for row in entry.rows])
    with tempfile.TemporaryDirectory() as scratch:
        exhibits = []
        for entry in entries:
            found = sorted(path for pattern in SHOWN for path in entry.run.path.glob(pattern))
            files = [entry.run.file(path.name) for path in found if path.name != CURVES]
            if episodes and entry.status != "diverged":
                files.insert(0, _play(entry, episodes, Path(scratch)))
            exhibits += [_exhibit(f"{entry.run.path}: {file.name}", file) for file in files]
        curves = [_curve(groups, name, Path(scratch, "curve.png")) for name in names]

    template = importlib.resources.files(__package__).joinpath("report.html")
    pages = jinja2.Environment(autoescape=True)
    page = pages.from_string(template.read_text(encoding="utf-8")).render(
        groups=groups,
        entries=entries,
        colours=COLOURS,
        names=names,
        differing=differing_settings(groups),
        curves=curves,
        exhibits=exhibits,
    )
    write_text(out, printable(page))
    say(f"Wrote {out}, with {len(entries)} run{'s' * (len(entries) > 1)}.")


def _run_folders(path: Path) -> list[Path]:
    if (path / CONFIG).exists():
        return [path]
    return sorted(config.parent for config in path.glob(f"[!.]*/{CONFIG}")) or [path]


def _play(entry: Entry, episodes: int, scratch: Path) -> Path:
    """Give the entry a fresh result, and return a recording of its first episode."""
    game, model = find_game(entry.run.game), ["--model", entry.run.path.absolute()]
    say(f"Playing {entry.run.path}")
    entry.stale = False
    entry.result = play_result(game.name, [*model, "--episodes", episodes])
    recording = scratch / f"recording{game.recording}"
    play_result(game.name, [*model, "--record", recording])
    return recording


def _exhibit(caption: str, file: Path) -> Exhibit:
    if file.stat().st_size > SHOWN_LIMIT:
        return Exhibit(caption, "text", f"Left out: it is over {SHOWN_LIMIT // MEGABYTE} MB.")
    if file.suffix == ".txt":
        return Exhibit(caption, "text", read_text(file, "transcript", SHOWN_LIMIT))
    media = mimetypes.types_map[file.suffix.lower()]
    encoded = base64.b64encode(read_bytes(file, "recording", SHOWN_LIMIT)).decode()
    return Exhibit(caption, media.partition("/")[0], f"data:{media};base64,{encoded}")


def _curve(groups: Sequence[Group], name: str, file: Path) -> Exhibit:
    """One figure against steps: a line for each run, in its group's colour."""
    with picture(file, 4.4, 2.8) as figure:
        axes = figure.add_subplot(title=printable(name), xlabel="step")
        for index, group in enumerate(groups):
            for entry in group.entries:
                rows = [row for row in entry.rows if name in row]
                axes.plot(
                    [row["step"] for row in rows],
                    [row[name] for row in rows],
                    color=COLOURS[index % len(COLOURS)],
                    marker="." if len(rows) < 30 else "",
                    linewidth=1.2,
                )
        axes.grid(alpha=0.3)
        axes.ticklabel_format(axis="x", scilimits=(0, 4))
    return _exhibit(name, file)
