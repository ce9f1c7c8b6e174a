"""Proximal policy optimisation, over the legal actions only."""

from typing import Any

import numpy as np

from pokemon.battle.learning.agent import Agent
from pokemon.battle.learning.network import compiled, tf
from pokemon.battle.settings import BattleSettings


def advantages(
    rewards: np.ndarray, values: np.ndarray, ended: np.ndarray, discount: float, trace: float
) -> np.ndarray:
    """Generalised advantage estimates. ``values`` has one more row, for what follows the last."""
    result = np.zeros_like(rewards)
    later = np.zeros_like(rewards[0])
    for time in reversed(range(len(rewards))):
        carried = discount * ~ended[time]
        surprise = rewards[time] + carried * values[time + 1] - values[time]
        result[time] = later = surprise + carried * trace * later
    return result


class PPO(Agent):
    """Gathers a rollout with the current policy, then learns from it."""

    def __init__(self, settings: BattleSettings) -> None:
        super().__init__(settings)
        self._learn = compiled(self._learn_batch)

    def update(self, step: int) -> tuple[int, dict[str, float]]:
        settings, ppo = self.settings, self.settings.ppo
        rollout = []
        for _ in range(ppo.rollout):
            seen = self.practice.observe()
            scores, values = self.network.predict(seen)
            actions = (scores + self.generator.gumbel(size=scores.shape)).argmax(axis=1)
            rollout.append((seen, scores, actions, values, *self.practice.step(actions)))
        seen, scores, actions, values, rewards, ended = map(np.stack, zip(*rollout, strict=True))
        following = self.network.predict(self.practice.observe())[1]
        gains = advantages(
            rewards, np.vstack([values, following]), ended, settings.discount, ppo.trace
        )

        count = actions.size
        columns = [
            seen,
            scores,
            actions,
            (gains - gains.mean()) / (gains.std() + 1e-8),
            gains + values,
        ]
        columns = [column.reshape(count, *column.shape[2:]) for column in columns]
        self.anneal(step)
        figures, size = [], min(settings.batch, count)
        for _ in range(ppo.epochs):
            order = self.generator.permutation(count)
            for batch in order[: count - count % size].reshape(-1, size):
                figures.append(self._learn(*(column[batch] for column in columns)).numpy())
        names = ("loss/policy", "loss/value", "entropy")
        return count, dict(zip(names, np.mean(figures, axis=0), strict=True))

    def _blank_batch(self) -> tuple[np.ndarray, ...]:
        settings, model = self.settings, self.network.model
        zeros = np.zeros(min(settings.batch, settings.battles * settings.ppo.rollout), np.float32)
        seen, scores = (
            np.zeros((len(zeros), shape[1]), np.float32)
            for shape in (model.input_shape, model.output_shape[0])
        )
        return seen, scores, zeros.astype(np.int64), zeros, zeros

    def _learn_batch(
        self, seen: Any, old_scores: Any, actions: Any, gains: Any, returns: Any
    ) -> Any:
        ppo = self.settings.ppo
        taken = tf.one_hot(actions, old_scores.shape[1])
        with tf.GradientTape() as tape:
            scores, values = self.network.model(seen)
            logs = tf.nn.log_softmax(scores)
            ratio = tf.exp(tf.reduce_sum(taken * (logs - tf.nn.log_softmax(old_scores)), axis=1))
            clipped = tf.clip_by_value(ratio, 1 - ppo.clip, 1 + ppo.clip)
            policy_loss = -tf.reduce_mean(tf.minimum(ratio * gains, clipped * gains))
            value_loss = tf.reduce_mean(tf.square(values - returns))
            entropy = -tf.reduce_mean(tf.reduce_sum(tf.exp(logs) * logs, axis=1))
            loss = policy_loss + ppo.value * value_loss - ppo.entropy * entropy
        self.descend(tape, loss)
        return tf.stack([policy_loss, value_loss, entropy])
