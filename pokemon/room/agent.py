"""Deep Q-learning: a network, its slow copy, a replay memory and ε-greedy exploration."""

from itertools import pairwise
from typing import Any

import numpy as np

from pokemon.room.layout import ACTIONS
from pokemon.room.network import build_network
from pokemon.room.replay import MOVE_BYTES, Moves, Replay
from pokemon.room.settings import RoomSettings
from pokemon.room.values import encode, value_table
from shared.checkpoints import Tree
from shared.frameworks import (
    assign_variables,
    configure_tensorflow,
    quiet_tensorflow,
    read_variables,
)
from shared.settings import check_memory

with quiet_tensorflow():
    import keras
    import tensorflow as tf


def _bytes_needed(settings: RoomSettings) -> int:
    """Six copies of the weights, three of a batch's activations, and two of the replay memory."""
    weights = sum(one * other for one, other in pairwise(settings.hidden))
    floats = 6 * weights + 3 * settings.batch * sum(settings.hidden)
    return 4 * floats + 2 * MOVE_BYTES * settings.memory


class Agent:
    """The learner that ``Training`` saves and restores."""

    def __init__(self, settings: RoomSettings) -> None:
        configure_tensorflow(tf, settings.device, settings.workers)
        check_memory(_bytes_needed(settings), "this network, batch and replay memory")
        self.settings = settings
        self.generator = np.random.default_rng(settings.seed)
        self.network = build_network(settings, self.generator)
        self.target = build_network(settings, self.generator)
        self.target.set_weights(self.network.get_weights())
        self.optimizer = keras.optimizers.Adam(settings.learning_rate)
        self.optimizer.build(self.network.trainable_variables)
        self.replay = Replay(settings.memory)
        self.episodes = 0
        self.unfinished: Tree = {}
        """The episode under way, as its seed and its actions, from which a resume replays it."""
        self._descend = tf.function(self._descend_eagerly)
        self._rate = tf.function(self.network)

    @property
    def epsilon(self) -> float:
        """The chance of a random move."""
        return max(self.settings.epsilon_decay**self.episodes, self.settings.least_epsilon)

    def compile(self) -> None:
        """Run both graphs once, which is when TensorFlow compiles them, and undo the update."""
        variables = [*self.network.weights, *self.optimizer.variables]
        before = [np.array(variable) for variable in variables]
        moves = Replay(self.settings.batch).state()["moves"]
        self._rate(encode(moves[0][:1], self.settings))
        self.learn(Moves(*moves))
        for variable, value in zip(variables, before, strict=True):
            variable.assign(value)

    def act(self, tile: np.ndarray) -> int:
        """Explore, or take the best-rated move."""
        if self.generator.random() < self.epsilon:
            return int(self.generator.integers(len(ACTIONS)))
        return int(self._rate(encode(tile[None], self.settings)).numpy().argmax())

    def learn(self, moves: Moves) -> float:
        """One gradient step towards reward + discount × the target's best next value."""
        before, after = encode(moves.tile, self.settings), encode(moves.next_tile, self.settings)
        return float(self._descend(before, moves.action, moves.reward, after, moves.ended))

    def _descend_eagerly(
        self, before: Any, action: Any, reward: Any, after: Any, ended: Any
    ) -> Any:
        future = tf.where(ended, 0.0, tf.reduce_max(self.target(after), axis=1))
        wanted = reward + self.settings.discount * future
        with tf.GradientTape() as tape:
            rated = tf.gather(self.network(before), action, batch_dims=1)
            loss = tf.reduce_mean(tf.square(wanted - rated))
        variables = self.network.trainable_variables
        self.optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    def end_episode(self) -> None:
        """Count an episode, and refresh the target network when that is due."""
        self.episodes += 1
        self.unfinished = {}
        if self.episodes % self.settings.target_every == 0:
            self.target.set_weights(self.network.get_weights())

    def values(self) -> np.ndarray:
        """Q-values by x, y and action."""
        return value_table(self.network.get_weights(), self.settings)

    def model(self) -> Tree:
        return {"weights": read_variables(self.network.weights)}

    def load_model(self, model: Tree) -> None:
        assign_variables(self.network.weights, model["weights"])
        assign_variables(self.target.weights, model["weights"])

    def state(self) -> Tree:
        return self.model() | {
            "target": read_variables(self.target.weights),
            "optimizer": read_variables(self.optimizer.variables),
            "replay": self.replay.state(),
            "episodes": self.episodes,
            "unfinished": self.unfinished,
            "generator": self.generator.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        assign_variables(self.network.weights, state["weights"])
        assign_variables(self.target.weights, state["target"])
        assign_variables(self.optimizer.variables, state["optimizer"])
        self.replay.restore(state["replay"])
        self.episodes, self.unfinished = int(state["episodes"]), dict(state["unfinished"])
        self.generator.bit_generator.state = state["generator"]
