"""Deep Q-learning, with a target network, double Q-values and several steps of lookahead."""

from typing import Any

import numpy as np

from pokemon.battle.learning.agent import Agent
from pokemon.battle.learning.network import Network, compiled, tf
from pokemon.battle.learning.replay import Replay
from pokemon.battle.settings import BattleSettings
from pokemon.battle.sim.engine import legal_mask
from shared.checkpoints import Tree

MOMENTS = 16
"""Decisions of every battle slot in one ``update``."""


class DQN(Agent):
    """Learns from a batch of its memory after each decision."""

    def __init__(self, settings: BattleSettings) -> None:
        super().__init__(settings)
        self.target = Network(settings)
        width = self.network.model.input_shape[1]
        self.replay = Replay(settings.dqn.memory, settings.battles, width, settings.dqn.lookahead)
        self.updates = 0
        self._learn = compiled(self._learn_batch)

    def exploration(self, step: int) -> np.ndarray:
        """Each battle slot's chance of a random choice."""
        dqn = self.settings.dqn
        left = 1 - step / dqn.explore_steps if dqn.explore_steps else 1
        chance = dqn.explore * left * dqn.explore_decay**self.practice.repeat
        return np.maximum(chance, dqn.explore_floor)

    def update(self, step: int) -> tuple[int, dict[str, float]]:
        settings, dqn, practice = self.settings, self.settings.dqn, self.practice
        self.anneal(step)
        losses = []
        for _ in range(MOMENTS):
            seen = practice.observe()
            best = self.network.predict(seen)[0].argmax(axis=1)
            legal = legal_mask(practice.battles, practice.rows, 0)
            any_legal = (self.generator.random(legal.shape) + legal).argmax(axis=1)
            explores = self.generator.random(len(best)) < self.exploration(step)
            actions = np.where(explores, any_legal, best)
            self.replay.add(seen, actions, *practice.step(actions))

            if self.replay.moments <= max(dqn.lookahead, dqn.warm_up // settings.battles):
                continue
            for _ in range(dqn.updates):
                if self.updates % dqn.target_every == 0:
                    self.target.load(self.network.export())
                batch = self.replay.sample(self.generator, settings.batch, settings.discount)
                losses.append(self._learn(*batch).numpy())
                self.updates += 1
        figures = {"exploration": float(self.exploration(step).mean())}
        return MOMENTS * settings.battles, figures | (
            {"loss": float(np.mean(losses))} if losses else {}
        )

    def _blank_batch(self) -> tuple[np.ndarray, ...]:
        zeros = np.zeros(self.settings.batch, np.float32)
        seen = np.zeros((len(zeros), self.replay.seen.shape[2]), np.float32)
        return seen, zeros.astype(np.int32), zeros, seen, zeros

    def _learn_batch(self, seen: Any, actions: Any, rewards: Any, later: Any, weights: Any) -> Any:
        later_values = self.target.model(later)[0]
        judge = self.network.model(later)[0] if self.settings.dqn.double else later_values
        best = tf.gather(later_values, tf.argmax(judge, axis=1), batch_dims=1)
        targets = rewards + weights * best
        with tf.GradientTape() as tape:
            values = self.network.model(seen)[0]
            taken = tf.reduce_sum(values * tf.one_hot(actions, values.shape[1]), axis=1)
            loss = tf.reduce_mean(tf.square(taken - targets))
        self.descend(tape, loss)
        return loss

    def state(self) -> Tree:
        own = {
            "target": self.target.export(),
            "replay": self.replay.state(),
            "updates": self.updates,
        }
        return super().state() | own

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self.target.load(state["target"])
        self.replay.restore(state["replay"])
        self.updates = int(state["updates"])
