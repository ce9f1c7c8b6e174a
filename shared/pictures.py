"""Matplotlib pictures that need no display, and a run's learning curves."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from shared.errors import UserError
from shared.files import replacing
from shared.runs import Row, metric_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def picture(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """Give a figure of that many inches to draw on, and save it. Text is never read as TeX."""
    import matplotlib
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"cannot draw to {path}; end the name in .png, .svg or .pdf")
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure(figsize=(width, height), dpi=100, layout="constrained")
        yield figure
        with replacing(path) as partial:
            figure.savefig(partial)


def draw_curves(rows: list[Row], path: Path) -> None:
    """One panel for each figure, against steps. Names with one ``group/`` share a panel."""
    panels: dict[str, list[str]] = {}
    for name in metric_names(rows):
        panels.setdefault(name.partition("/")[0], []).append(name)
    columns = min(max(len(panels), 1), 3)
    lines = max(math.ceil(len(panels) / columns), 1)
    with picture(path, 4 * columns, 2.6 * lines) as figure:
        for index, (title, names) in enumerate(panels.items(), start=1):
            axes = figure.add_subplot(lines, columns, index, title=title, xlabel="step")
            for name in names:
                points = [(row["step"], row[name]) for row in rows if name in row]
                marker = "." if len(points) < 30 else ""
                axes.plot(*zip(*points, strict=True), marker=marker, label=name.split("/")[-1])
            axes.grid(alpha=0.3)
            axes.ticklabel_format(axis="x", scilimits=(0, 4))
            if names != [title]:
                axes.legend(fontsize=7)
