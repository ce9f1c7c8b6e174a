"""What the detector learns from: the parts of frames that it got most wrong, replayed.

Nearly all of a frame is ground and sky that it already knows. The choice is hard example mining,
as in Shrivastava et al., "Training Region-based Object Detectors with Online Hard Example Mining"
(2016).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from megaman.agents.ppo_scenes.detection.network import (
    CELL,
    DOWN,
    GREY,
    GROUND,
    NEAR,
    OBJECTS,
    PHASE,
    PLAYER,
    RIGHT,
    UNKNOWN,
    Patches,
)
from megaman.agents.ppo_scenes.scenes import ACROSS
from megaman.stage.tiles import TILE
from shared.checkpoints import Tree
from shared.jit import jit

SIDE, MARGIN = 26, 7
"""A patch's pixels across, and how many of them lie to each side of its cells."""
PATCHES_A_FRAME = 8
BUFFER_SIZE = 16_384
"""By default, that is the patches of a whole episode in each console."""
AIR_ODDS, GROUND_ODDS, SPRITE_ODDS = 0.0005, 0.002, 0.3
"""Of choosing a cell that it got right. An error in presence adds up to 1."""
WRONG_GROUND_ODDS, WRONG_DETAIL_ODDS = 0.2, 0.5


@jit()
def _mark(x: int, y: int, sprite: int, facing: int, near: np.ndarray, details: np.ndarray) -> None:
    """Label the cells that answer for the player or an object, unless another is nearer."""
    for row in range(max(y // CELL - 1, 0), min(y // CELL + 2, DOWN)):
        for column in range(max(x // CELL - 1, 0), min(x // CELL + 2, RIGHT)):
            right = x - column * CELL - (CELL - 1) / 2
            down, own = y - row * CELL - (CELL - 1) / 2, details[row, column]
            least = max(abs(own[0]), abs(own[1])) if near[row, column] else NEAR
            if max(abs(right), abs(down)) < least:
                near[row, column] = True
                own[0], own[1], own[2], own[3] = right, down, facing, sprite


@jit()
def _labels(scenes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``near``, ``details`` and ``ground``, as in ``Patches``, for whole frames."""
    near = np.zeros((len(scenes), DOWN, RIGHT, 2), np.bool_)
    details = np.zeros((*near.shape, 4), np.float32)
    ground = np.full(near.shape[:3], UNKNOWN)
    for frame in range(len(scenes)):
        scene, marks, own = scenes[frame], near[frame], details[frame]
        for column in range(RIGHT):
            across = (column * CELL + CELL // 2 - scene["offset"] + TILE // 2) // TILE
            for row in range(DOWN if 0 <= across < ACROSS else 0):
                ground[frame, row, column] = scene["tiles"][(row + 1) // 2, across]
        player = scene["x"], scene["y"], scene["sprite"], scene["facing"] + 1
        _mark(*player, marks[..., PLAYER], own[:, :, PLAYER])
        for index in range(scene["count"]):
            entry = scene["objects"][index]
            _mark(
                entry["x"], entry["y"], entry["sprite"], 0, marks[..., OBJECTS], own[:, :, OBJECTS]
            )
    return near, details, ground


def mine(
    frames: np.ndarray,
    true: np.ndarray,
    seen: np.ndarray,
    cells: np.ndarray,
    rng: np.random.Generator,
) -> Patches:
    """Patches of frames, given their ``true`` scenes and what ``SceneReader`` made of them."""
    near, details, ground = _labels(true)
    presence = (1 + np.tanh(cells[..., :GROUND] / 2)) / 2
    odds = np.square(presence - near)
    wrong = (_labels(seen)[1][near] != details[near]).any(-1)
    odds[near] += SPRITE_ODDS + WRONG_DETAIL_ODDS * wrong
    odds = odds[..., PLAYER] + odds[..., OBJECTS] + np.where(ground > 0, GROUND_ODDS, AIR_ODDS)
    odds += WRONG_GROUND_ODDS * ((cells[..., GROUND:PHASE].argmax(-1) != ground) & (ground >= 0))

    # The first to finish an exponential race are a draw without replacement.
    times = (rng.exponential(size=odds.shape) / odds).reshape(len(frames), -1)
    chosen = np.argpartition(times, PATCHES_A_FRAME)[:, :PATCHES_A_FRAME]
    frame, (row, column) = np.indices(chosen.shape)[0].ravel(), divmod(chosen.ravel(), RIGHT)
    top, left = np.clip(row - 1, 0, DOWN - 3), np.clip(column - 1, 0, RIGHT - 3)
    padded = np.pad(frames, [(0, 0), *[(MARGIN, MARGIN)] * 2, (0, 0)], constant_values=GREY)
    windows = sliding_window_view(padded, (SIDE, SIDE, 3), (1, 2, 3))
    rows, columns = top[:, None, None] + np.arange(3)[:, None], left[:, None, None] + np.arange(3)
    own = frame[:, None, None], rows, columns
    angle = true["offset"][own[0]] * 2 * np.pi / TILE + np.pi * columns + 0 * rows
    return Patches(
        windows[frame, top * CELL // 2, left * CELL // 2, 0],
        np.stack([top + 1, left + 1], axis=1),
        near[own],
        details[own],
        ground[own],
        np.stack([np.cos(angle), np.sin(angle)], axis=-1, dtype=np.float32),
    )


class PatchBuffer:
    """The latest ``BUFFER_SIZE`` patches."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.added = 0

    def add(self, patches: Patches) -> None:
        self.arrays = self.arrays or [
            np.zeros_like(a, shape=(BUFFER_SIZE, *a.shape[1:])) for a in patches
        ]
        places = (self.added + np.arange(len(patches.pixels))) % BUFFER_SIZE
        for array, new in zip(self.arrays, patches, strict=True):
            array[places] = new
        self.added += len(places)

    def sample(self, count: int, rng: np.random.Generator) -> Patches:
        places = rng.integers(min(self.added, BUFFER_SIZE), size=count)
        return Patches(*(array[places] for array in self.arrays))

    def state(self) -> Tree:
        return {"arrays": [array[: self.added] for array in self.arrays], "added": self.added}

    def restore(self, state: Tree) -> None:
        self.arrays, self.added = [], 0
        if state["arrays"]:
            self.add(Patches(*state["arrays"]))
        if self.added == BUFFER_SIZE:  # Otherwise the next go into the room that is left.
            self.added = int(state["added"])
