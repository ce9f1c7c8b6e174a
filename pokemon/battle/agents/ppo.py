"""Proximal Policy Optimization (Schulman et al., 2017, arXiv:1707.06347), with masked actions.

Advantages are by Generalized Advantage Estimation (Schulman et al., 2016, arXiv:1506.02438).
"""

from typing import Any

import numpy as np

from pokemon.battle.agents.network import tf
from pokemon.battle.agents.trainer import Metrics, Trainer
from pokemon.battle.batch import Strategy
from pokemon.battle.settings import PPOSettings


def estimate_advantages(
    rewards: np.ndarray, values: np.ndarray, terminated: np.ndarray, gamma: float, gae_lambda: float
) -> np.ndarray:
    """GAE over ``[time, environment]``. ``values`` has one more row, for what follows the last."""
    advantages, advantage = np.zeros_like(rewards), np.zeros_like(rewards[0])
    for time in reversed(range(len(rewards))):
        discount = gamma * ~terminated[time]
        td_error = rewards[time] + discount * values[time + 1] - values[time]
        advantages[time] = advantage = td_error + discount * gae_lambda * advantage
    return advantages


class PPO(Trainer[PPOSettings]):
    """Each update collects a rollout with the current policy, then learns from its minibatches."""

    def __init__(self, settings: PPOSettings, opponent: Strategy | None) -> None:
        size = self.rollout_size = settings.num_envs * settings.rollout_steps
        super().__init__(settings, opponent, size, min(settings.batch_size, size))

    def update(self, step: int) -> tuple[int, Metrics]:
        rollout, metrics = self.collect_rollout(), []
        used = self.rollout_size - self.rollout_size % self.batch_size
        for _ in range(self.settings.n_epochs):
            order = self.rng.permutation(self.rollout_size)
            for minibatch in order[:used].reshape(-1, self.batch_size):
                metrics.append(self.gradient_step(*(part[minibatch] for part in rollout)).numpy())
        names = ("loss/policy", "loss/value", "entropy")
        return self.rollout_size, dict(zip(names, np.mean(metrics, axis=0), strict=True))

    def collect_rollout(self) -> list[np.ndarray]:
        """Observations, logits, actions, normalised advantages and returns: a row for each step."""
        settings, steps = self.settings, []
        for _ in range(settings.rollout_steps):
            observations = self.env.observe()
            logits, values = self.network.predict(observations)
            # The Gumbel-max trick samples from the softmax of the logits.
            actions = (logits + self.rng.gumbel(size=logits.shape)).argmax(axis=1)
            rewards, terminated = self.env.step(actions)
            steps.append((observations, logits, actions, values, rewards, terminated))
        columns = map(np.stack, zip(*steps, strict=True))
        observations, logits, actions, values, rewards, terminated = columns

        _, last_values = self.network.predict(self.env.observe())
        bootstrapped = np.vstack([values, last_values])
        advantages = estimate_advantages(
            rewards, bootstrapped, terminated, settings.gamma, settings.gae_lambda
        )
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        rollout = (observations, logits, actions, advantages, returns)
        return [part.reshape(self.rollout_size, *part.shape[2:]) for part in rollout]

    def loss(self, *batch: Any) -> tuple[Any, Any]:
        """The clipped surrogate objective, the value's squared error and an entropy bonus."""
        settings, (observations, old_logits, actions, advantages, returns) = self.settings, batch
        taken = tf.one_hot(actions, old_logits.shape[1])
        logits, values = self.network.model(observations)
        log_probs = tf.nn.log_softmax(logits)
        ratio = tf.exp(tf.reduce_sum(taken * (log_probs - tf.nn.log_softmax(old_logits)), axis=1))
        clipped = tf.clip_by_value(ratio, 1 - settings.clip_range, 1 + settings.clip_range)
        policy_loss = -tf.reduce_mean(tf.minimum(ratio * advantages, clipped * advantages))
        value_loss = tf.reduce_mean(tf.square(values - returns))
        entropy = -tf.reduce_mean(tf.reduce_sum(tf.exp(log_probs) * log_probs, axis=1))
        loss = policy_loss + settings.vf_coef * value_loss - settings.ent_coef * entropy
        return loss, tf.stack([policy_loss, value_loss, entropy])

    def blank_batch(self) -> tuple[np.ndarray, ...]:
        zeros = np.zeros(self.batch_size, np.float32)
        observations = np.zeros((self.batch_size, self.observation_size), np.float32)
        logits = np.zeros((self.batch_size, self.network.model.output_shape[0][1]), np.float32)
        return observations, logits, zeros.astype(np.int64), zeros, zeros
