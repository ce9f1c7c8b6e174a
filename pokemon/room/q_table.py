"""A network's Q-values on every tile, computed in NumPy so that play needs no TensorFlow."""

from itertools import pairwise

import numpy as np

from pokemon.backends.bedroom import ACTIONS, SIZE, Layout, Point
from pokemon.backends.gameboy.state import STAIRS
from pokemon.room.settings import RoomSettings
from shared.checkpoints import check_weights
from shared.errors import UserError
from shared.runs import Run

EVERY_TILE = np.indices((SIZE, SIZE)).reshape(2, -1).T


def encode(observations: np.ndarray, settings: RoomSettings) -> np.ndarray:
    """The network's input for a batch of (x, y)."""
    if settings.encoding == "raw":
        return observations.astype(np.float32)
    return np.eye(SIZE, dtype=np.float32)[observations].reshape(len(observations), -1)


@np.errstate(over="ignore", invalid="ignore")  # The caller reports values that are not finite.
def tabulate(stored: object, settings: RoomSettings) -> np.ndarray:
    """Q-values by x, y and action, from the weights of ``dqn.build_q_network``."""
    features = encode(EVERY_TILE, settings)
    layers = list(pairwise([features.shape[1], *settings.hidden, len(ACTIONS)]))
    shapes: dict[str, tuple[int, ...]]
    shapes = {f"q/dense_{index}/kernel": shape for index, shape in enumerate(layers)}
    shapes |= {f"q/dense_{index}/bias": shape[1:] for index, shape in enumerate(layers)}
    weights = check_weights(stored, shapes)
    for index in range(len(layers)):
        if index and settings.activation == "relu":
            features = np.maximum(features, 0)
        features = features @ weights[f"q/dense_{index}/kernel"] + weights[f"q/dense_{index}/bias"]
    return settings.value_scale * features.reshape(SIZE, SIZE, len(ACTIONS))


def load_q_table(run: Run, settings: RoomSettings) -> np.ndarray:
    """The Q-values of a run's best model."""
    with run.reading():
        q_table = tabulate(run.load_model()["weights"], settings)
    if not np.isfinite(q_table).all():
        raise UserError(f"the values of {run.path} are not finite; train again with a lower rate")
    return q_table


def greedy_path(q_table: np.ndarray, layout: Layout, start: Point) -> list[Point]:
    """Follow the greedy actions until the stairs, a blocked move or a circle."""
    path = [start]
    while path[-1] != STAIRS and path[-1] not in path[:-1]:
        path.append(layout.after(path[-1], ACTIONS[q_table[path[-1]].argmax()]))
    return path


def shortest_share(q_table: np.ndarray, layout: Layout) -> float:
    """The share of floor tiles from which the greedy actions are a shortest way out."""
    distance = layout.distances()
    paths = [greedy_path(q_table, layout, tile) for tile in layout.floor]
    shortest = [path[-1] == STAIRS and len(path) - 1 == distance[path[0]] for path in paths]
    return sum(shortest) / len(paths)
