"""Rating commands with the Q-network, and improving it by double Q-learning."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from shared.checkpoints import Tree
from shared.frameworks import assign_variables, read_variables
from zork.ddqn.network import Inputs, Scene, Towers, encode, input_signature
from zork.ddqn.replay import Situation, Transition
from zork.env import Observation
from zork.framework import compiled, keras, tf
from zork.language.commands import Phrasebook
from zork.language.tokens import Tokenizer
from zork.settings import ZorkSettings

CACHED_SCENES = 2048


class Rater:
    """All that play needs: the commands on offer, and a Q-value for each."""

    def __init__(self, phrasebook: Phrasebook, settings: ZorkSettings) -> None:
        self.phrasebook, self.settings = phrasebook, settings
        self.tokens = Tokenizer(phrasebook.dictionary, settings.network.vocabulary)
        self.online = Towers(settings.network, settings.seed)
        self.run_online = compiled(self.online.call, input_signature(settings.network))
        self.situation = functools.lru_cache(CACHED_SCENES)(self._situation)
        # A lone game stays in one scene for many turns, during which the weights seldom change.
        self._lone_values = functools.lru_cache(CACHED_SCENES)(lambda one: self._values([one]))

    def observe(self, observation: Observation) -> Situation:
        """Read an observation. The count of moves is dropped: it would make every state new."""
        status = observation["status"].rpartition(" | ")[0]
        return self.situation(Scene(observation["surroundings"], observation["inventory"], status))

    def values(self, situations: Sequence[Situation]) -> list[np.ndarray]:
        """The Q-value of each command in each situation, from one pass of the network."""
        if len(situations) == 1:
            return self._lone_values(situations[0])
        return self._values(situations) if situations else []

    def _values(self, situations: Sequence[Situation]) -> list[np.ndarray]:
        rows: dict[str, int] = {}
        places = {
            menu: np.array([rows.setdefault(command, len(rows)) for command in menu.commands])
            for menu in dict.fromkeys(menu for _, menu in situations)
        }
        states, commands = self.run_online(
            *self.encode([each.scene for each in situations], [*rows])
        )
        vectors = np.asarray(commands)
        with np.errstate(all="ignore"):  # Divergence is reported from the loss, in one line.
            return [
                vectors[places[situation.menu]] @ state
                for situation, state in zip(situations, np.asarray(states), strict=True)
            ]

    def encode(self, scenes: Sequence[Scene], commands: Sequence[str]) -> Inputs:
        """The network's inputs for these texts."""
        return encode(scenes, commands, self.tokens, self.settings.network)

    def model(self) -> Tree:
        """The weights and the word vectors."""
        weights = read_variables(self.online.trainable_variables)
        return {"weights": weights, "words": self.phrasebook.vectors.tree()}

    def load_model(self, model: Tree) -> None:
        """Take a model's weights."""
        assign_variables(self.online.trainable_variables, model["weights"])
        self._lone_values.cache_clear()

    def _situation(self, scene: Scene) -> Situation:
        return Situation(scene, self.phrasebook.menu(scene.surroundings, scene.inventory))


class Agent(Rater):
    """A rater that learns."""

    def __init__(self, phrasebook: Phrasebook, settings: ZorkSettings) -> None:
        super().__init__(phrasebook, settings)
        self.target = Towers(settings.network, settings.seed)
        self.run_target = compiled(self.target.call, input_signature(settings.network))
        self.optimizer = keras.optimizers.Adam(settings.ddqn.learning_rate, global_clipnorm=10.0)
        self.optimizer.build(self.online.trainable_variables)
        signature = [*input_signature(settings.network), tf.TensorSpec((None,), tf.float32)]
        self.descend = compiled(self._descend, signature)
        self.updates = 0

    def targets(self, batch: Sequence[Transition]) -> np.ndarray:
        """The online network chooses each next command, and the target network values it."""
        targets = np.array([turn.reward for turn in batch], np.float32)
        going_on = [index for index, turn in enumerate(batch) if turn.discount]
        if after := [batch[index].after for index in going_on]:
            best = [
                situation.menu.commands[values.argmax()]
                for situation, values in zip(after, self.values(after), strict=True)
            ]
            states, commands = self.run_target(*self.encode([each.scene for each in after], best))
            future = (np.asarray(states) * np.asarray(commands)).sum(axis=1)
            targets[going_on] += future * [batch[index].discount for index in going_on]
        return targets

    def learn(self, batch: Sequence[Transition]) -> float:
        """Make one update, and return its loss."""
        inputs = self.encode([turn.before for turn in batch], [turn.command for turn in batch])
        targets = self.targets(batch)
        for _ in range(self.settings.ddqn.descents):
            loss = float(self.descend(*inputs, targets))
        self._lone_values.cache_clear()
        self.updates += 1
        if self.updates % self.settings.ddqn.target_every == 0:
            self.target.set_weights(self.online.get_weights())
        return loss

    def load_model(self, model: Tree) -> None:
        """Take a model's weights, in both networks."""
        super().load_model(model)
        assign_variables(self.target.trainable_variables, model["weights"])

    def state(self) -> Tree:
        """Both networks and the optimizer, for a checkpoint."""
        return self.model() | {
            "target": read_variables(self.target.trainable_variables),
            "optimizer": read_variables(self.optimizer.variables),
            "updates": self.updates,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.load_model(state)
        assign_variables(self.target.trainable_variables, state["target"])
        assign_variables(self.optimizer.variables, state["optimizer"])
        self.updates = int(state["updates"])

    def _descend(self, passages: Any, members: Any, commands: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            states, actions = self.online.call(passages, members, commands)
            loss = tf.reduce_mean(tf.square(tf.reduce_sum(states * actions, axis=1) - targets))
        weights = self.online.trainable_variables
        gradients = [tf.convert_to_tensor(each) for each in tape.gradient(loss, weights)]
        self.optimizer.apply(gradients, weights)
        return loss
