"""The Keras networks. Each gives a score for every action, and the value of the situation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pokemon.battle.settings import BattleSettings
from pokemon.battle.sim import features
from pokemon.battle.sim.state import SLOTS, TEAM
from shared.checkpoints import Tree
from shared.frameworks import assign_variables, quiet_tensorflow, read_variables
from shared.training import Diverged

with quiet_tensorflow():
    import keras
    import tensorflow as tf

ops = keras.ops
MASKED = -1e9
"""The score of an illegal action."""


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function compiled by XLA, once for each shape that it is called with."""
    return tf.function(function, jit_compile=True, autograph=False)


class _Layers:
    """Makes dense layers whose first weights follow from one seed."""

    def __init__(self, seed: int) -> None:
        self.seeds = np.random.default_rng(seed)

    def __call__(self, units: int, activation: str | None = None, gain: float = 1.0) -> Any:
        seed = int(self.seeds.integers(1 << 30))
        start = keras.initializers.VarianceScaling(gain**2, distribution="uniform", seed=seed)
        return keras.layers.Dense(units, activation, kernel_initializer=start)


def shared_network(width: int, dueling: bool, seed: int) -> keras.Model:
    """Scores every move with one set of weights and every member with another.

    The rows meet only in sums, so that reordering them reorders the scores and nothing else.
    """
    dense, narrow = _Layers(seed), max(width // 3, 1)
    seen = keras.Input((features.WIDTH,))
    move_rows = ops.reshape(seen[:, : features.MEMBERS_AT], (-1, features.MOVE_WIDTH))
    member_rows = ops.reshape(
        seen[:, features.MEMBERS_AT : features.SITUATION_AT], (-1, features.MEMBER_WIDTH)
    )
    situation = seen[:, features.SITUATION_AT :]

    moves = ops.reshape(dense(narrow, "relu", 1.4)(move_rows), (-1, SLOTS, narrow))
    members = ops.reshape(dense(narrow, "relu", 1.4)(member_rows), (-1, TEAM, narrow))
    summary = ops.concatenate([situation, ops.mean(moves, 1), ops.mean(members, 1)], axis=1)
    context = dense(width, "relu", 1.4)(summary)
    context = dense(2 * narrow, "relu", 1.4)(context)

    def score(rows: Any, encoded: Any, count: int) -> Any:
        """The situation sets the weight of each unit of a row, and of each of its features."""
        weights = ops.expand_dims(dense(narrow, gain=0.1)(context), 1)
        direct = ops.reshape(dense(1, gain=0.1)(rows), (-1, count))
        return ops.sum(encoded * weights, axis=2) + direct

    scores = ops.concatenate(
        [
            score(move_rows, moves, SLOTS),
            score(member_rows, members, TEAM) + dense(1, gain=0.1)(context),
            dense(1, gain=0.1)(context),
        ],
        axis=1,
    )
    legal = ops.concatenate(
        [
            ops.reshape(move_rows[:, 0], (-1, SLOTS)),
            ops.reshape(member_rows[:, 0], (-1, TEAM)),
            situation[:, :1],
        ],
        axis=1,
    )
    value = dense(1, gain=0.3)(context)
    if dueling:
        count = ops.maximum(ops.sum(legal, axis=1, keepdims=True), 1.0)
        scores = value + scores - ops.sum(scores * legal, axis=1, keepdims=True) / count
    return keras.Model(seen, [ops.where(legal > 0, scores, MASKED), value[:, 0]])


def classic_network(q_values: bool, seed: int) -> keras.Model:
    """pokemonBot's: layers of 32 and 64 with no activation, and four scores that are not masked."""
    dense, seen = _Layers(seed), keras.Input((features.CLASSIC_WIDTH,))
    hidden = dense(64)(dense(32)(seen))
    scores = dense(SLOTS)(hidden)
    return keras.Model(seen, [scores, ops.max(scores, 1) if q_values else dense(1)(hidden)[:, 0]])


class Network:
    """A model of the kind that the settings name, with quick prediction and plain weights."""

    def __init__(self, settings: BattleSettings) -> None:
        self.settings = settings
        if settings.network == "classic":
            self.model = classic_network(settings.agent == "dqn", settings.seed)
        else:
            self.model = shared_network(settings.width, settings.agent == "dqn", settings.seed)
        self._predict = compiled(self.model)

    def predict(self, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores and values, worked out in pieces of two sizes so that XLA compiles only twice."""
        size = 16 if len(seen) <= 64 else 512
        padded = np.pad(seen, ((0, -len(seen) % size), (0, 0))) if len(seen) % size else seen
        pieces = [self._predict(padded[at : at + size]) for at in range(0, len(seen), size)]
        scores, values = (
            np.concatenate([part.numpy() for part in parts]) for parts in zip(*pieces, strict=True)
        )
        if not np.isfinite(scores).all():
            raise Diverged("its scores are not finite")
        return scores[: len(seen)], values[: len(seen)]

    def __reduce__(self) -> tuple[object, ...]:
        """A copy is built afresh, since a compiled function would go on using these weights."""
        return Network, (self.settings,), self.export()

    def __setstate__(self, model: Tree) -> None:
        self.load(model)

    def export(self) -> Tree:
        """The weights."""
        return {"weights": read_variables(self.model.weights)}

    def load(self, model: Tree) -> None:
        """Take weights from ``export``."""
        assign_variables(self.model.weights, model["weights"])
