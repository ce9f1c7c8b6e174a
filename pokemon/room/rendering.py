"""The learned policy, drawn as an arrow and a value on each tile of the room."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from pokemon.backends.bedroom import ACTIONS, MOVES, SIZE, Layout, Point
from pokemon.backends.gameboy.state import STAIRS, START
from pokemon.room.q_table import greedy_path
from shared.pictures import picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLOCKED, EXIT, PATH = "#3a3f4b", "#fabe46", "#d1342f"
CELL_PIXELS = 64
NO_VALUES = np.zeros((SIZE, SIZE, len(ACTIONS)))


def save_policy(q_table: np.ndarray, layout: Layout, path: Path) -> None:
    """Draw Q-values to a file, with the way that they lead from the start."""
    with picture(path, 5.2, 5.4) as figure:
        axes = figure.add_subplot(title="Best move and its value on each tile", xlabel="x")
        axes.set_ylabel("y")
        _draw_policy(axes, q_table, layout)
        way = np.array(greedy_path(q_table, layout, START.tile))
        axes.plot(*way.T, color=PATH, linewidth=9, alpha=0.25, solid_capstyle="round")


def render_policy(q_table: np.ndarray, layout: Layout) -> np.ndarray:
    """The same drawing as RGB pixels, for the live view."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(SIZE * CELL_PIXELS / 100,) * 2, dpi=100)
    axes = figure.add_axes((0, 0, 1, 1))
    _draw_policy(axes, q_table, layout)
    axes.set_axis_off()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


@functools.cache
def bare_room(layout: Layout) -> np.ndarray:
    """``render_policy``'s picture with no policy on it."""
    return render_policy(NO_VALUES, layout)


def with_path(room: np.ndarray, path: Sequence[Point]) -> np.ndarray:
    """``render_policy``'s picture, with the player and the way so far."""
    image = Image.fromarray(room)
    pen = ImageDraw.Draw(image, "RGBA")
    centres = [((x + 0.5) * CELL_PIXELS, (y + 0.5) * CELL_PIXELS) for x, y in path]
    pen.line(centres, PATH + "60", width=10, joint="curve")
    pen.circle(centres[-1], CELL_PIXELS * 0.44, outline=PATH, width=6)
    return np.array(image)


def _draw_policy(axes: "Axes", q_table: np.ndarray, layout: Layout) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import Normalize, to_rgb

    best = q_table.max(axis=2)
    on_floor = [best[tile] for tile in layout.floor]
    shade = Normalize(min(on_floor), max(on_floor))
    colours = np.full((SIZE, SIZE, 3), to_rgb(BLOCKED))
    colours[STAIRS[::-1]] = to_rgb(EXIT)
    for x, y in layout.floor:
        colours[y, x] = colormaps["GnBu"](0.05 + 0.55 * shade(best[x, y]))[:3]
        if np.ptp(q_table[x, y]):  # A policy with no opinion gets no arrow.
            across, down = np.multiply(MOVES[ACTIONS[q_table[x, y].argmax()]], 0.4)
            tail = x - across / 2, y - 0.14 - down / 2
            axes.arrow(*tail, across, down, width=0.04, length_includes_head=True, color="k", lw=0)
            axes.text(x, y + 0.3, f"{best[x, y]:.0f}", ha="center", va="center", fontsize=10)
    axes.imshow(colours)
    axes.text(*STAIRS, "stairs", ha="center", va="center", fontsize=10)
