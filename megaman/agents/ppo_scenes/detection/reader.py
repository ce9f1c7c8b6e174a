"""Scenes from whole frames: the detector in compiled code, with its convolutions memoised.

The console builds its pictures from a few tiles, so most of a layer's windows have been seen
before. Each different window is worked out once and given a row of a table. A layer's output is
then a map of rows, whose windows are looked up in the same way.
"""

from typing import Any, NamedTuple

import numpy as np

from megaman.agents.ppo_scenes.dense import Dense, linear, linear_relu
from megaman.agents.ppo_scenes.detection.network import (
    CELL,
    CONTRAST,
    DETAILS,
    DOWN,
    GREY,
    GROUND,
    NEAR,
    OBJECTS,
    PHASE,
    PLAYER,
    RIGHT,
    Detector,
)
from megaman.agents.ppo_scenes.scenes import ACROSS, HEIGHT, MOST_OBJECTS, SCENE, SPRITES, WIDTH
from megaman.stage.tiles import ROWS, TILE
from shared.jit import jit, to_int
from shared.training import Diverged

SAME = 5
"""Two cells that place an object within this many pixels of each other have seen the same one."""
SURE = 1.0
"""A logit of the player's presence, below which he may be hidden."""
RIVAL, RIVAL_GAP = -1.5, 2
"""A cell with such a logit of it, and more than so many cells from the likeliest, shows someone who
looks as he does: the Copy Robot."""
SLOT_BITS = 16
CAPACITY = 1 << SLOT_BITS - 1
"""Rows of a table. When one may not hold another frame, all are emptied."""
MULTIPLIERS = np.random.default_rng(0).integers(1 << 64, size=(4, 4), dtype=np.uint64)
"""A window is known by the sum of its entries times these, in 64 bits."""

Expected = tuple[int, int, int]
"""The player's last x and y, and which way his buttons have turned him, or else 0."""


class Memo(NamedTuple):
    """A convolution, and its outputs for the windows so far. Row 0 is the padding's."""

    layer: Dense
    size: int
    stride: int
    slots: np.ndarray
    """A hash table of rows, with linear probing."""
    hashes: np.ndarray
    outputs: np.ndarray
    last: np.ndarray
    """One number: the last row in use."""


@jit()
def _convolve(memo: Memo, keys: np.ndarray, rows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """From a padded map of ``rows`` of ``inputs`` to one of its own. Equal keys are equal rows."""
    layer, size, stride, slots, hashes, outputs, last = memo
    height, width = (keys.shape[0] - size) // stride + 1, (keys.shape[1] - size) // stride + 1
    found = np.zeros((height + 2, width + 2), np.uint32)
    window = np.empty((size, size, inputs.shape[1]), np.float32)
    flat = window.reshape(-1)
    sums = np.empty(width, np.uint64)
    for y in range(height):
        sums[:] = 0
        for down in range(size):
            for right in range(size):
                line, multiplier = keys[y * stride + down, right:], MULTIPLIERS[down, right]
                for x in range(width):
                    sums[x] += line[np.uint64(x * stride)] * multiplier
        for x in range(width):
            key = sums[x]
            slot = to_int(key >> np.uint64(64 - SLOT_BITS))
            while slots[slot] and hashes[slots[slot]] != key:
                slot = slot + 1 & len(slots) - 1
            if not slots[slot]:
                last[0] += 1
                slots[slot], hashes[last[0]] = last[0], key
                for down in range(size):
                    for right in range(size):
                        row = rows[np.uint64(y * stride + down), np.uint64(x * stride + right)]
                        for channel in range(inputs.shape[1]):
                            window[down, right, channel] = inputs[row, channel]
                linear_relu(layer, flat, outputs[last[0]])
            found[y + 1, x + 1] = slots[slot]
    return found


@jit()
def _pad(frame: np.ndarray, colours: np.ndarray, inputs: np.ndarray) -> None:
    """Write each pixel's colour as one number, and as the network's input."""
    for y in range(frame.shape[0]):
        for x in range(frame.shape[1]):
            colour = 1
            for channel in range(3):
                colour = colour << 8 | frame[y, x, channel]
                inputs[y + 1, x + 1, channel] = (to_int(frame[y, x, channel]) - GREY) / CONTRAST
            colours[y + 1, x + 1] = colour


@jit()
def _apply_heads(
    mix: Dense, head: Dense, inputs: np.ndarray, features: np.ndarray, cells: np.ndarray
) -> None:
    for row in range(len(inputs)):
        linear_relu(mix, inputs[row], features[row])
        linear(head, features[row], cells[row])


@jit()
def _locate(head: tuple[Dense, ...], hidden: np.ndarray, cell: int) -> tuple[int, int]:
    """The x and y of what a cell saw."""
    shift = np.empty(DETAILS[0], np.float32)
    linear(head[1], hidden, shift)
    x = cell % RIGHT * CELL + (CELL - 1) / 2 + shift[0] * NEAR
    y = cell // RIGHT * CELL + (CELL - 1) / 2 + shift[1] * NEAR
    x, y = min(x, WIDTH - 1) if x > 0 else 0, min(y, HEIGHT - 1) if y > 0 else 0
    return round(x), round(y)


@jit()
def _identify(head: tuple[Dense, ...], hidden: np.ndarray) -> tuple[Any, Any]:
    """Its sprite and facing."""
    details = np.empty_like(head[1].bias)
    linear(head[1], hidden, details)
    return details[-SPRITES:].argmax(), details[DETAILS[0] : -SPRITES].argmax() - 1


@jit()
def _add_player(scene: np.void, head: tuple[Dense, ...], features: np.ndarray, cell: int) -> None:
    hidden = np.empty_like(head[0].bias)
    linear_relu(head[0], features, hidden)
    scene["x"], scene["y"] = _locate(head, hidden, cell)
    scene["sprite"], scene["facing"] = _identify(head, hidden)


@jit()
def _fill_ground(scene: np.void, cells: np.ndarray) -> None:
    cosine = sine = 0.0
    for cell in range(len(cells)):
        sign = 1 - 2 * (cell % RIGHT % 2)  # A cell is half a tile, so half a turn on.
        cosine += sign * cells[cell, PHASE]
        sine += sign * cells[cell, PHASE + 1]
    scene["offset"] = round(np.arctan2(sine, cosine) * TILE / (2 * np.pi)) % TILE
    for row in range(ROWS):
        for column in range(ACROSS):
            cell = min(2 * row, DOWN - 1) * RIGHT + (scene["offset"] + TILE * column) // CELL
            scene["tiles"][row, column] = cells[cell, GROUND:PHASE].argmax()


@jit()
def _add_objects(
    scene: np.void, head: tuple[Dense, ...], features: np.ndarray, cells: np.ndarray
) -> None:
    hidden = np.empty_like(head[0].bias)
    for index in range(len(cells)):
        linear_relu(head[0], features[index], hidden)
        x, y = _locate(head, hidden, cells[index])
        new = True
        for known in range(scene["count"]):
            other = scene["objects"][known]
            new &= max(abs(other["x"] - x), abs(other["y"] - y)) > SAME
        if new:
            entry = scene["objects"][scene["count"]]
            entry["x"], entry["y"], entry["sprite"] = x, y, _identify(head, hidden)[0]
            scene["count"] += 1
            if scene["count"] == MOST_OBJECTS:
                return


@jit()
def _likeliest(logits: np.ndarray) -> tuple[int, int]:
    """The cell that shows the player most surely, and its rival's or else -1."""
    first, second, least = to_int(logits.argmax()), -1, RIVAL
    for cell in range(len(logits)):
        if logits[cell] > least and _gap(cell, first) > RIVAL_GAP:
            second, least = cell, logits[cell]
    return first, second


@jit()
def _gap(cell: int, other: int) -> int:
    return max(abs(cell // RIGHT - other // RIGHT), abs(cell % RIGHT - other % RIGHT))


@jit()
def _likely_objects(cells: np.ndarray, player: int, rival: int) -> np.ndarray:
    """Their cells, the surest first. Of two who look alike, whichever is not he is one."""
    logits = cells[:, OBJECTS].copy()
    if rival >= 0:
        logits[rival] = max(logits[rival], SURE)
        for cell in range(len(cells)):
            if _gap(cell, player) <= 1 and cells[cell, PLAYER] > RIVAL:
                logits[cell] = 0
    likely = np.flatnonzero(logits > 0)
    return likely[np.argsort(-logits[likely], kind="mergesort")]


def _surprise(scene: np.void, expected: Expected) -> tuple[bool, int]:
    """Facing the wrong way counts for more than any distance, so that a mix-up does not last."""
    x, y, facing = expected
    return bool(facing * scene["facing"] < 0), abs(int(scene["x"]) - x) + abs(int(scene["y"]) - y)


class SceneReader:
    """A copy of a detector's weights as they are now."""

    def __init__(self, detector: Detector) -> None:
        fused = (detector.fused(index) for index in range(4))
        *layers, self.mix = (Dense.of(each.permute(0, 2, 3, 1), bias) for each, bias in fused)
        self.head = Dense.of(detector.cells.weight, detector.cells.bias)
        heads: Any = detector.details
        self.details = [tuple(Dense.of(*each.parameters()) for each in own[::2]) for own in heads]
        self.memos = [
            Memo(
                layer,
                convolution.kernel_size[0],
                convolution.stride[0],
                np.zeros(1 << SLOT_BITS, np.uint16),
                np.empty(CAPACITY, np.uint64),
                np.empty((CAPACITY, len(layer.bias)), np.float32),
                np.zeros(1, np.int64),
            )
            for layer, convolution in zip(layers, [*detector.layers][::3], strict=False)
        ]
        for memo in self.memos:
            memo.outputs[0] = 0
        self.features = np.empty((CAPACITY, len(self.mix.bias)), np.float32)
        self.cells = np.empty((CAPACITY, len(self.head.bias)), np.float32)
        self._colours = np.zeros((HEIGHT // 2 + 2, WIDTH // 2 + 2), np.uint32)
        self._pixels = np.zeros((*self._colours.shape, 3), np.float32)
        self._places = np.arange(self._colours.size, dtype=np.uint32).reshape(self._colours.shape)

    def read(
        self, frame: np.ndarray, expected: Expected | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """An array of the one scene in a frame, and each cell's outputs.

        Of two who look like the player, he is the one who is more as ``expected``.
        """
        rows, scenes = self._look(frame), np.zeros(1, SCENE)
        scene, cells = scenes[0], self.cells.take(rows, axis=0)
        at, rival = _likeliest(cells[:, PLAYER])
        _add_player(scene, self.details[PLAYER], self.features[rows[at]], at)
        if not expected or cells[at, PLAYER] > -2 * RIVAL:
            rival = -1
        elif rival >= 0:
            others = np.zeros(1, SCENE)
            _add_player(others[0], self.details[PLAYER], self.features[rows[rival]], rival)
            if _surprise(others[0], expected) < _surprise(scene, expected):
                scenes[:], at, rival = others, rival, at
        _fill_ground(scene, cells)
        likely = _likely_objects(cells, at, rival)
        _add_objects(scene, self.details[OBJECTS], self.features[rows[likely]], likely)
        return scenes, cells.reshape(DOWN, RIGHT, -1)

    def read_all(
        self, frames: np.ndarray, true: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """``read``, for a batch. The ``true`` scenes stand in for the last steps of play."""
        expected = [None] * len(frames) if true is None else true[["x", "y", "facing"]].tolist()
        scenes, cells = zip(*map(self.read, frames, expected), strict=True)
        return np.concatenate(scenes, dtype=SCENE), np.stack(cells)

    def read_either(
        self, frame: np.ndarray, earlier: np.ndarray | None, expected: Expected | None = None
    ) -> np.void:
        """The scene in a frame or, if the player has blinked out of that, in the earlier one."""
        scenes, cells = self.read(frame, expected)
        if earlier is not None and (surest := cells[..., PLAYER].max()) < SURE:
            others, other_cells = self.read(earlier, expected)
            both_show = _likeliest(cells[..., PLAYER].ravel())[1] >= 0
            if other_cells[..., PLAYER].max() > surest and not both_show:
                scenes = others
        return scenes[0]

    def _look(self, frame: np.ndarray) -> np.ndarray:
        """Each cell's row of ``features`` and ``cells``."""
        if frame.shape != (HEIGHT // 2, WIDTH // 2, 3):
            raise ValueError(f"a frame of shape {frame.shape} is not a colour observation's")
        if max(memo.last[0] for memo in self.memos) + 4 * DOWN * RIGHT >= CAPACITY:
            for memo in self.memos:
                memo.slots[:] = memo.last[0] = 0
        _pad(frame, self._colours, self._pixels)
        keys, rows, inputs = self._colours, self._places, self._pixels.reshape(-1, 3)
        known = self.memos[-1].last[0]
        for memo in self.memos:
            keys = rows = _convolve(memo, keys, rows, inputs)
            inputs = memo.outputs
        new = slice(known + 1, memo.last[0] + 1)
        _apply_heads(self.mix, self.head, inputs[new], self.features[new], self.cells[new])
        if not np.isfinite(self.cells[new]).all():
            raise Diverged("a network's output is not finite")
        return rows[1:-1, 1:-1].ravel()
