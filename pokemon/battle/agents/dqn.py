"""Deep Q-learning (Mnih et al., 2015, doi:10.1038/nature14236), with n-step returns.

By default it is Double DQN (van Hasselt et al., 2016, arXiv:1509.06461) on a dueling network
(Wang et al., 2016, arXiv:1511.06581).
"""

from typing import Any

import numpy as np

from pokemon.battle.agents.network import Network, tf
from pokemon.battle.agents.trainer import Metrics, Trainer
from pokemon.battle.batch import Strategy
from pokemon.battle.settings import DQNSettings
from pokemon.battle.sim.engine import legal_mask
from shared.checkpoints import Tree

STEPS_PER_UPDATE = 16
"""Of every environment."""


class ReplayBuffer:
    """A ring over ``[time, environment]``. The next observation is the next row's, stored once."""

    FIELDS = ("observations", "actions", "rewards", "terminated")

    def __init__(self, buffer_size: int, num_envs: int, observation_size: int, n_step: int) -> None:
        self.length, self.n_step = max(buffer_size // num_envs, n_step + 1), n_step
        self.observations = np.zeros((self.length, num_envs, observation_size), np.float32)
        self.actions = np.zeros((self.length, num_envs), np.int32)
        self.rewards = np.zeros((self.length, num_envs), np.float32)
        self.terminated = np.zeros((self.length, num_envs), bool)
        self.arrays = (self.observations, self.actions, self.rewards, self.terminated)
        self.added = 0

    def add(self, *step: np.ndarray) -> None:
        """Store the ``FIELDS`` of one step of every environment, over the oldest if it is full."""
        for array, values in zip(self.arrays, step, strict=True):
            array[self.added % self.length] = values
        self.added += 1

    def sample(self, rng: np.random.Generator, size: int, gamma: float) -> tuple[np.ndarray, ...]:
        """Observations, actions, n-step returns, next observations, and those ones' discounts."""
        times = rng.integers(max(self.added - self.length, 0), self.added - self.n_step, size)
        envs = rng.integers(self.actions.shape[1], size=size)
        returns, discounts = np.zeros(size, np.float32), np.ones(size, np.float32)
        for ahead in range(self.n_step):
            at = (times + ahead) % self.length, envs
            returns += discounts * self.rewards[at]
            discounts *= np.float32(gamma) * ~self.terminated[at]
        at, after = (times % self.length, envs), ((times + self.n_step) % self.length, envs)
        return self.observations[at], self.actions[at], returns, self.observations[after], discounts

    def state(self) -> Tree:
        """The part of the ring that is in use."""
        used = (array[: self.added] for array in self.arrays)
        return {"added": self.added, **dict(zip(self.FIELDS, used, strict=True))}

    def restore(self, state: Tree) -> None:
        self.added = int(state["added"])
        for name, array in zip(self.FIELDS, self.arrays, strict=True):
            array[: self.added] = state[name]


class DQN(Trainer[DQNSettings]):
    """Acts epsilon-greedily, and after each step learns from a batch of its replay buffer."""

    def __init__(self, settings: DQNSettings, opponent: Strategy | None) -> None:
        super().__init__(settings, opponent, settings.buffer_size, settings.batch_size)
        self.target_network = Network(settings)
        self.buffer = ReplayBuffer(
            settings.buffer_size, settings.num_envs, self.observation_size, settings.n_step
        )
        self.gradient_steps = 0

    def epsilon(self, step: int) -> np.ndarray:
        """Each environment's probability of a random action."""
        settings = self.settings
        progress = min(step / settings.epsilon_steps, 1) if settings.epsilon_steps else 0
        linear = settings.epsilon_start + progress * (settings.epsilon_end - settings.epsilon_start)
        return np.maximum(linear * settings.epsilon_decay**self.env.repeat, settings.epsilon_end)

    def update(self, step: int) -> tuple[int, Metrics]:
        settings, env, losses = self.settings, self.env, []
        warm_up = max(settings.n_step, settings.learning_starts // settings.num_envs)
        for _ in range(STEPS_PER_UPDATE):
            observations = env.observe()
            q_values, _ = self.network.predict(observations)
            legal = legal_mask(env.battles, env.rows, 0)
            random_actions = (self.rng.random(legal.shape) + legal).argmax(axis=1)
            explores = self.rng.random(settings.num_envs) < self.epsilon(step)
            actions = np.where(explores, random_actions, q_values.argmax(axis=1))
            rewards, terminated = env.step(actions)
            self.buffer.add(observations, actions, rewards, terminated)

            if self.buffer.added <= warm_up:
                continue
            for _ in range(settings.gradient_steps):
                if self.gradient_steps % settings.target_update_interval == 0:
                    self.target_network.load(self.network.export())
                batch = self.buffer.sample(self.rng, self.batch_size, settings.gamma)
                losses.append(self.gradient_step(*batch).numpy())
                self.gradient_steps += 1
        metrics = {"epsilon": float(self.epsilon(step).mean())}
        if losses:
            metrics["loss"] = float(np.mean(losses))
        return STEPS_PER_UPDATE * settings.num_envs, metrics

    def loss(self, *batch: Any) -> tuple[Any, Any]:
        """The mean squared TD error."""
        observations, actions, returns, next_observations, discounts = batch
        next_q_values, _ = self.target_network.model(next_observations)
        double_q = self.settings.double_q
        ranking = self.network.model(next_observations)[0] if double_q else next_q_values
        next_value = tf.gather(next_q_values, tf.argmax(ranking, axis=1), batch_dims=1)
        td_target = tf.stop_gradient(returns + discounts * next_value)
        q_values, _ = self.network.model(observations)
        q_taken = tf.reduce_sum(q_values * tf.one_hot(actions, q_values.shape[1]), axis=1)
        loss = tf.reduce_mean(tf.square(q_taken - td_target))
        return loss, loss

    def blank_batch(self) -> tuple[np.ndarray, ...]:
        zeros = np.zeros(self.batch_size, np.float32)
        observations = np.zeros((self.batch_size, self.observation_size), np.float32)
        return observations, zeros.astype(np.int32), zeros, observations, zeros

    def state(self) -> Tree:
        own = {"target_network": self.target_network.export(), "buffer": self.buffer.state()}
        return super().state() | own | {"gradient_steps": self.gradient_steps}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self.target_network.load(state["target_network"])
        self.buffer.restore(state["buffer"])
        self.gradient_steps = int(state["gradient_steps"])
