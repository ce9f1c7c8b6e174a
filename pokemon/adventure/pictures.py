"""The world that was seen, stitched from the user's own game, and the curve of milestones."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image, ImageDraw

from pokemon.adventure.settings import MILESTONES
from pokemon.backends.gameboy.long_play import LongPlayConsole
from pokemon.backends.gameboy.overworld import UP, VIEW_CENTRE, Cell, Scene, beside
from shared.checkpoints import Tree
from shared.files import replacing
from shared.pictures import picture
from shared.runs import Row

PIXELS = 16
GAP, LEAST_WIDTH = 2, 80
"""In cells."""
UNSEEN, TRAIL = 40, (235, 60, 50)

Corners = dict[int, tuple[int, int]]
"""Where each map's top left cell lies."""


class Maps(Protocol):
    """What a picture needs of the learned world."""

    sizes: dict[int, tuple[int, int]]
    borders: dict[tuple[int, int], tuple[int, int, int]]


class Atlas:
    """Each cell as it first looked, and the way taken in the latest game. No model holds this."""

    def __init__(self) -> None:
        self.cells: dict[Cell, np.ndarray] = {}
        self.trail: list[Cell] = []

    def visit(self, scene: Scene, console: LongPlayConsole) -> None:
        """Draw one frame, if it would show something new."""
        here = scene.place
        if self.trail[-1:] != [here]:
            self.trail.append(here)
        if new := scene.terrain.keys() - self.cells.keys() - {here, beside(here, UP)}:
            console.drawing = True
            console.wait(1)
            console.drawing, screen = False, console.pyboy.screen.ndarray[..., 0]
            for cell in sorted(new):
                left, top = ((cell[axis] - here[axis] + VIEW_CENTRE) * PIXELS for axis in (1, 2))
                self.cells[cell] = screen[top : top + PIXELS, left : left + PIXELS].copy()

    def state(self) -> Tree:
        """For a checkpoint."""
        cells, trail = (np.array(list(each), np.int32) for each in (self.cells, self.trail))
        return {
            "cells": cells,
            "pixels": np.array(list(self.cells.values()), np.uint8),
            "trail": trail,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.cells = dict(zip(map(tuple, state["cells"].tolist()), state["pixels"], strict=True))
        self.trail = list(map(tuple, state["trail"].tolist()))


def joined(world: Maps, first: int) -> Corners:
    """A map, at the origin, and all that can be walked to from it without a door."""
    corners, grew = {first: (0, 0)}, True
    while grew:
        size = len(corners)
        for (number, _), (other, across, down) in world.borders.items():
            if number in corners:
                corners.setdefault(other, (corners[number][0] - across, corners[number][1] - down))
            elif other in corners:
                corners[number] = corners[other][0] + across, corners[other][1] + down
        grew = len(corners) > size
    return corners


def lay_out(world: Maps) -> tuple[Corners, tuple[int, int]]:
    """Every map's place, and the size of the whole: joined maps as they lie, in rows by height."""
    groups: list[tuple[Corners, np.ndarray]] = []
    for number in world.sizes:
        if not any(number in group for group, _ in groups):
            group = joined(world, number)
            corners = np.array(list(group.values()))
            corners -= corners.min(axis=0)
            size = (corners + [world.sizes[each] for each in group]).max(axis=0)
            groups.append((dict(zip(group, map(tuple, corners.tolist()), strict=True)), size + GAP))
    area = sum(int(size.prod()) for _, size in groups)
    width = max(LEAST_WIDTH, round(1.3 * area**0.5), *(int(size[0]) for _, size in groups))
    placed: Corners = {}
    left = top = right = bottom = GAP
    for group, size in sorted(groups, key=lambda each: -each[1][1]):
        if left + size[0] > width + GAP:
            left, top = GAP, bottom
        placed |= {number: (left + x, top + y) for number, (x, y) in group.items()}
        left += int(size[0])
        right, bottom = max(right, left), max(bottom, top + int(size[1]))
    return placed, (right, bottom)


def save_world(world: Maps, atlas: Atlas, path: Path) -> None:
    """All that was seen, with the latest game's path over it."""
    corners, (width, height) = lay_out(world)
    canvas = np.full((height, PIXELS, width, PIXELS), UNSEEN, np.uint8)
    for (number, x, y), pixels in atlas.cells.items():
        if 0 <= x < world.sizes[number][0] and 0 <= y < world.sizes[number][1]:
            canvas[corners[number][1] + y, :, corners[number][0] + x] = pixels
    image = Image.fromarray(canvas.reshape(height * PIXELS, -1)).convert("RGB")
    points = [(corners[number][0] + x, corners[number][1] + y) for number, x, y in atlas.trail]
    pen = ImageDraw.Draw(image)
    for ends in pairwise(points):
        if abs(ends[0][0] - ends[1][0]) + abs(ends[0][1] - ends[1][1]) <= 2:
            pen.line([PIXELS * each + PIXELS // 2 for end in ends for each in end], TRAIL, 4)
    with replacing(path) as partial:
        image.save(partial, "PNG", compress_level=3)


def save_milestones(reached_at: Sequence[float], rows: Sequence[Row], path: Path) -> None:
    """When each milestone was first reached, beside how many maps were known."""
    logged = [row for row in rows if "known/maps" in row]
    end = max([*reached_at, *(row["seconds"] for row in rows)], default=0) / 60
    with picture(path, 7, 3.5) as figure:
        axes = figure.add_subplot(xlabel="minutes of training", title="Milestones")
        minutes = [0, *(seconds / 60 for seconds in reached_at), end]
        axes.step(minutes, [*range(len(reached_at) + 1), len(reached_at)], where="post")
        shown = MILESTONES[: len(reached_at) + 2]
        axes.set_yticks(range(len(shown)), shown)
        axes.grid(alpha=0.3)
        maps = axes.twinx()
        maps.plot(
            [row["seconds"] / 60 for row in logged], [row["known/maps"] for row in logged], "C1:"
        )
        maps.set_ylabel("maps known (dotted)")
