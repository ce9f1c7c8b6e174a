"""A network's opinion of the whole room, worked out in NumPy so that play starts at once."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pokemon.backends.gameboy.bedroom import STAIRS
from pokemon.room.layout import ACTIONS, SIZE, Layout, Point
from pokemon.room.settings import RoomSettings
from shared.checkpoints import check_weights

EVERY_TILE = np.indices((SIZE, SIZE)).reshape(2, -1).T


def encode(tiles: np.ndarray, settings: RoomSettings) -> np.ndarray:
    """The network's input for a batch of (x, y)."""
    if settings.encoding == "raw":
        return tiles.astype(np.float32)
    return np.eye(SIZE, dtype=np.float32)[tiles].reshape(len(tiles), -1)


@np.errstate(over="ignore", invalid="ignore")  # The caller reports values that are not finite.
def value_table(weights: object, settings: RoomSettings) -> np.ndarray:
    """Q-values by x, y and action, from the weights of ``network.build_network``."""
    signal = encode(EVERY_TILE, settings)
    widths = [signal.shape[1], *settings.hidden, len(ACTIONS)]
    shapes = [shape for pair in pairwise(widths) for shape in (pair, pair[1:])]
    *hidden, last_kernel, last_bias = check_weights(weights, shapes)
    for kernel, bias in zip(hidden[::2], hidden[1::2], strict=True):
        signal = signal @ kernel + bias
        if settings.activation == "relu":
            signal = np.maximum(signal, 0)
    values: np.ndarray = settings.value_scale * (signal @ last_kernel + last_bias)
    return values.reshape(SIZE, SIZE, len(ACTIONS))


def greedy_path(table: np.ndarray, layout: Layout, start: Point) -> Sequence[Point]:
    """Follow the best-rated moves until the stairs, a blocked move or a circle."""
    path = [start]
    while path[-1] != STAIRS and path[-1] not in path[:-1]:
        path.append(layout.after(path[-1], ACTIONS[table[path[-1]].argmax()]))
    return path


def shortest_share(table: np.ndarray, layout: Layout) -> float:
    """The share of floor tiles from which the best-rated moves are a shortest way out."""
    distance = layout.distances()
    paths = [greedy_path(table, layout, tile) for tile in layout.floor]
    shortest = [path[-1] == STAIRS and len(path) - 1 == distance[path[0]] for path in paths]
    return sum(shortest) / len(paths)
