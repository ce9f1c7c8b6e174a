"""Learning curves: smoothed, with a band across seeds. The page supplies titles and legends."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shared.command.report.entries import Entry, Group
from shared.pictures import picture

COLOURS = "#1f77b4 #d95f02 #1b9e77 #d62728 #7570b3 #8c564b #e7298a #666666 #a6761d #17a2b8".split()  # noqa: SIM905
SMOOTHING = 0.04
"""A point is the mean of the rows within this share of the run on each side of it."""
POINTS = 200
LARGEST = 1e100

Curve = tuple[np.ndarray, np.ndarray]
Metric = Callable[[Entry], str | None]
"""Gives the name under which a run logged a figure."""


@dataclass
class Band:
    """The mean, lowest and highest of the seeds' smoothed curves, where all of them have one."""

    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def logged(entry: Entry, name: str | None, against: str) -> Curve:
    """A run's finite values of a metric, against ``step`` or ``seconds``."""
    points = [(row[against], row[name]) for row in entry.rows if name and name in row]
    kept = [point for point in points if all(abs(each) < LARGEST for each in point)]
    x, y = np.array(kept).reshape(-1, 2).T
    return x, y


def smoothed(curve: Curve) -> Curve:
    """A centred moving average. It narrows towards the start, which keeps the untrained figure."""
    x, y = curve
    index = np.arange(len(y))
    reach = np.minimum(index, math.floor(len(y) * SMOOTHING))
    start, end = index - reach, np.minimum(index + reach + 1, len(y))
    sums = np.concatenate([[0], np.cumsum(y)])
    return x, (sums[end] - sums[start]) / (end - start)


def band(seeds: Sequence[Sequence[Curve]]) -> Band | None:
    """Across seeds, each given as the curves of its copies. None if they do not overlap."""
    curves = [curve for copies in seeds for curve in copies]
    start, end = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
    if start >= end:
        return None
    x = np.linspace(start, end, POINTS)
    values = np.array([np.mean([np.interp(x, *each) for each in seed], axis=0) for seed in seeds])
    return Band(x, values.mean(axis=0), values.min(axis=0), values.max(axis=0))


def draw(groups: Sequence[Group], metric: Metric, against: str, file: Path, large: bool) -> None:
    """One chart, with a colour for each group. Runs that did not finish are dashed."""
    from matplotlib.ticker import EngFormatter

    longest = max(row["seconds"] for g in groups for entry in g.entries for row in entry.rows)
    label, unit = ("minutes", 60) if longest > 180 else ("seconds", 1)
    label, unit = ("steps", 1) if against == "step" else (label, unit)
    with picture(file, *((5.0, 2.9) if large else (3.6, 2.1))) as figure:
        axes = figure.add_subplot(xlabel=f"{label} of training")

        def line(curve: Curve, **style: object) -> None:
            x, y = (each[:: len(each) // (2 * POINTS) + 1] for each in curve)
            axes.plot(x / unit, y, marker="." if len(x) < 30 else "", **style)  # type: ignore[arg-type]

        for group in groups:
            colour = COLOURS[group.number % len(COLOURS)]
            raw = {id(entry): logged(entry, metric(entry), against) for entry in group.entries}
            smooth = {key: smoothed(curve) for key, curve in raw.items() if len(curve[0])}
            seeds = [[smooth[id(e)] for e in copies if id(e) in smooth] for copies in group.seeds]
            seeds = [copies for copies in seeds if copies]
            if across := len(seeds) > 1 and band(seeds):
                x = across.x / unit
                axes.fill_between(x, across.low, across.high, color=colour, alpha=0.2, linewidth=0)
                line((across.x, across.mean), color=colour, linewidth=1.8)
            for entry in (entry for entry in group.entries if id(entry) in smooth):
                if entry.status != "finished":
                    line(smooth[id(entry)], color=colour, linewidth=1.1, linestyle="--")
                elif across:
                    line(smooth[id(entry)], color=colour, linewidth=0.5, alpha=0.5)
                else:
                    line(raw[id(entry)], color=colour, linewidth=0.6, alpha=0.25)
                    line(smooth[id(entry)], color=colour, linewidth=1.8)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(nbins=5)
        if against == "step":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
