"""What DQN and PPO have in common: a network, its optimizer, and battles to practise in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from pokemon.battle.arena import advance
from pokemon.battle.learning.network import keras, tf
from pokemon.battle.learning.practice import Practice
from pokemon.battle.policies import ModelPolicy, Policy
from pokemon.battle.rewards import standing
from pokemon.battle.settings import BattleSettings
from shared.checkpoints import Tree
from shared.frameworks import assign_variables, read_variables

LOWEST_RATE_SHARE = 0.05


class Agent(ABC):
    """A learner that ``shared.training.Training`` can save and restore."""

    _learn: Callable[..., Any]
    """One compiled gradient step."""

    def __init__(self, settings: BattleSettings) -> None:
        self.settings = settings
        self.generator = np.random.default_rng(settings.seed)
        self.policy = ModelPolicy(settings)
        self.network = self.policy.network
        self.optimizer = keras.optimizers.Adam(settings.learning_rate, global_clipnorm=1.0)
        self.optimizer.build(self.network.model.trainable_variables)
        self.practice = Practice(settings)
        self.pool: list[Tree] = []
        """Past versions of the network, for self-play."""

    @abstractmethod
    def update(self, step: int) -> tuple[int, dict[str, float]]:
        """Play a little and learn from it. Returns the decisions made, and figures to log."""

    @abstractmethod
    def _blank_batch(self) -> tuple[np.ndarray, ...]:
        """Zeros of the shapes and types that ``_learn`` is given."""

    def compile(self, *opponents: Policy) -> None:
        """Compile all that training, and play against these, will call. Nothing is learned."""
        most = max(self.settings.battles, self.settings.check_battles)
        for count in (1, min(most, 100)):  # A network is compiled for two sizes of batch.
            for opponent in (self.practice.opponent, *opponents):
                battles = self.practice.kind.deal(np.arange(count))
                standing(battles)
                advance(battles, self.policy.choose(battles, np.arange(count), 0), opponent)
        variables = [*self.network.model.weights, *self.optimizer.variables]
        before = read_variables(variables)
        self._learn(*self._blank_batch())
        assign_variables(variables, before)

    def anneal(self, step: int) -> None:
        """Set the learning rate for this point of the run."""
        if self.settings.half_life:
            share = max(0.5 ** (step / self.settings.half_life), LOWEST_RATE_SHARE)
            self.optimizer.learning_rate = self.settings.learning_rate * share

    def descend(self, tape: tf.GradientTape, loss: Any) -> None:
        """Take one gradient step."""
        variables = self.network.model.trainable_variables
        self.optimizer.apply(tape.gradient(loss, variables), variables)

    def remember_self(self) -> None:
        """Add the network as it is now to the pool, in place of the oldest if that is full."""
        self.pool = [*self.pool, self.model()][-self.settings.pool :]

    def draw_opponent(self) -> None:
        """Face one of the pool from now on."""
        assert isinstance(self.practice.opponent, ModelPolicy)
        self.practice.opponent.network.load(self.pool[self.generator.integers(len(self.pool))])

    def model(self) -> Tree:
        """Only what is needed to play."""
        return self.network.export()

    def load_model(self, model: Tree) -> None:
        """Start from another run's weights."""
        self.network.load(model)

    def state(self) -> Tree:
        """All that an exact resume needs."""
        return {
            "network": self.model(),
            "optimizer": read_variables(self.optimizer.variables),
            "generator": self.generator.bit_generator.state,
            "practice": self.practice.state(),
            "pool": self.pool,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.network.load(state["network"])
        assign_variables(self.optimizer.variables, state["optimizer"])
        self.generator.bit_generator.state = state["generator"]
        self.practice.restore(state["practice"])
        self.pool = list(state["pool"])
