"""DQN: Mnih et al., "Human-level control through deep reinforcement learning", Nature, 2015.

An ε-greedy agent fills a replay buffer, and its Q-network is fitted to TD targets that come from a
target network. Unlike the paper's, ε and the target network follow episodes, and the loss is the
squared TD error.
"""

from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from pokemon.backends.bedroom import ACTIONS, LAYOUTS
from pokemon.room.env import make_env
from pokemon.room.q_table import EVERY_TILE, encode, load_q_table, shortest_share, tabulate
from pokemon.room.rendering import save_policy
from pokemon.room.settings import RoomSettings
from shared.checkpoints import Tree, check_weights
from shared.errors import Arguments, say
from shared.frameworks import (
    assign_variables,
    configure_tensorflow,
    quiet_tensorflow,
    read_variables,
)
from shared.runs import Run
from shared.settings import check_memory
from shared.training import Diverged, Training, times_due, training_seed

with quiet_tensorflow():
    import keras
    import tensorflow as tf

TRANSITION_BYTES = 25


def build_q_network(settings: RoomSettings, rng: np.random.Generator) -> Any:
    """From an encoded (x, y) to a Q-value for each action."""
    layers = [keras.Input(encode(EVERY_TILE, settings).shape[1:])]
    for index, width in enumerate([*settings.hidden, len(ACTIONS)]):
        activation = settings.activation if index < len(settings.hidden) else "linear"
        glorot = keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))
        name = f"dense_{index}"
        layers.append(keras.layers.Dense(width, activation, kernel_initializer=glorot, name=name))
    return keras.Sequential([*layers, keras.layers.Rescaling(settings.value_scale)], name="q")


class Transitions(NamedTuple):
    """Some steps of the environment, field by field."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    next_observations: np.ndarray
    terminated: np.ndarray


class ReplayBuffer:
    """A ring of the last ``capacity`` transitions."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.added = capacity, 0
        self.columns = Transitions(
            observations=np.zeros((capacity, 2), np.int32),
            actions=np.zeros(capacity, np.int32),
            rewards=np.zeros(capacity, np.float32),
            next_observations=np.zeros((capacity, 2), np.int32),
            terminated=np.zeros(capacity, bool),
        )

    def add(self, *transition: object) -> None:
        """Store one, in the order of ``Transitions``. In a full ring it replaces the oldest."""
        for column, value in zip(self.columns, transition, strict=True):
            column[self.added % self.capacity] = value
        self.added += 1

    def sample(self, count: int, rng: np.random.Generator) -> Transitions:
        """Drawn uniformly, with replacement."""
        rows = rng.integers(min(self.added, self.capacity), size=count)
        return Transitions(*(column[rows] for column in self.columns))


class DQN:
    """The learner, with all that ``Training`` saves and restores."""

    def __init__(self, settings: RoomSettings) -> None:
        configure_tensorflow(tf, settings.device, settings.workers)
        check_memory(_bytes_needed(settings), "this network, batch and replay buffer")
        self.settings, self.rng = settings, np.random.default_rng(settings.seed)
        self.q_network = build_q_network(settings, self.rng)
        self.target_network = build_q_network(settings, self.rng)
        self.target_network.set_weights(self.q_network.get_weights())
        self.optimizer = keras.optimizers.Adam(settings.learning_rate, name="adam")
        self.optimizer.build(self.q_network.trainable_variables)
        self.buffer = ReplayBuffer(settings.buffer_size)
        self.episodes = 0
        self.unfinished: Tree = {}
        """The episode under way, as its seed and its actions, from which a resume replays it."""
        self._q_values = tf.function(self.q_network)
        self._update = tf.function(self._minimise_td_error)

    @property
    def epsilon(self) -> float:
        """The probability of a random action."""
        return max(self.settings.epsilon_decay**self.episodes, self.settings.epsilon_end)

    def act(self, observation: np.ndarray) -> int:
        """An ε-greedy action."""
        if self.rng.random() < self.epsilon:
            return int(self.rng.integers(len(ACTIONS)))
        return int(self._q_values(encode(observation[None], self.settings)).numpy().argmax())

    def gradient_step(self, batch: Transitions) -> float:
        """Fit the Q-network to a batch, and give the loss."""
        encoded = batch._replace(
            observations=encode(batch.observations, self.settings),
            next_observations=encode(batch.next_observations, self.settings),
        )
        return float(self._update(encoded))

    def _minimise_td_error(self, batch: Transitions) -> Any:
        next_q = tf.reduce_max(self.target_network(batch.next_observations), axis=1)
        td_target = batch.rewards + self.settings.gamma * tf.where(batch.terminated, 0.0, next_q)
        with tf.GradientTape() as tape:
            q_values = self.q_network(batch.observations)
            td_error = td_target - tf.gather(q_values, batch.actions, batch_dims=1)
            loss = tf.reduce_mean(tf.square(td_error))
        variables = self.q_network.trainable_variables
        self.optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    def end_episode(self) -> None:
        """Count an episode, and update the target network when that is due."""
        self.episodes, self.unfinished = self.episodes + 1, {}
        if times_due(self.settings.target_update_episodes, self.episodes - 1, self.episodes):
            self.target_network.set_weights(self.q_network.get_weights())

    def compile(self) -> None:
        """Run both graphs once, which is when TensorFlow compiles them, and undo the update."""
        variables = [*self.q_network.weights, *self.optimizer.variables]
        before = read_variables(variables)
        self._q_values(encode(EVERY_TILE[:1], self.settings))
        self.gradient_step(ReplayBuffer(self.settings.batch_size).columns)
        for variable in variables:
            variable.assign(before[variable.path])

    def model(self) -> Tree:
        return {"weights": read_variables(self.q_network.weights)}

    def load_model(self, model: Tree) -> None:
        assign_variables(self.q_network.weights, model["weights"])
        assign_variables(self.target_network.weights, model["weights"])

    def state(self) -> Tree:
        return self.model() | {
            "target": read_variables(self.target_network.weights),
            "optimizer": read_variables(self.optimizer.variables),
            "buffer": self.buffer.columns._asdict(),
            "added": self.buffer.added,
            "episodes": self.episodes,
            "unfinished": self.unfinished,
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        assign_variables(self.q_network.weights, state["weights"])
        assign_variables(self.target_network.weights, state["target"])
        assign_variables(self.optimizer.variables, state["optimizer"])
        shapes = {name: column.shape for name, column in self.buffer.columns._asdict().items()}
        self.buffer.columns = Transitions(**check_weights(state["buffer"], shapes))
        self.buffer.added, self.episodes = int(state["added"]), int(state["episodes"])
        self.unfinished, self.rng.bit_generator.state = dict(state["unfinished"]), state["rng"]


def train(settings: RoomSettings, argv: Arguments) -> Run:
    """Train in the simulator, and keep the model with the most shortest paths."""
    env, agent = make_env(settings, start_anywhere=settings.start == "anywhere"), DQN(settings)
    layout = LAYOUTS[settings.layout]

    with Training("pokemon", settings, agent, argv=argv) as training:

        def evaluate() -> None:
            weights = agent.model()["weights"]
            finite = all(np.isfinite(array).all() for array in weights.values())
            if not finite or not np.isfinite(q_table := tabulate(weights, settings)).all():
                raise Diverged(f"the Q-values are not finite at step {training.step:,}")
            shortest = shortest_share(q_table, layout)
            training.log({"shortest": shortest})
            training.keep_best(shortest)

        with training.untimed():
            agent.compile()
        observation, returns = _start_episode(env, agent)
        while training.proceed():
            action = agent.act(observation)
            next_observation, reward, terminated, truncated, info = env.step(action)
            agent.buffer.add(observation, action, reward, next_observation, terminated)
            agent.unfinished["actions"].append(action)
            returns.update(info["rewards"])
            observation = next_observation
            training.step += 1

            if training.step >= settings.learning_starts and training.due(settings.train_frequency):
                batch = agent.buffer.sample(settings.batch_size, agent.rng)
                training.log({"loss": agent.gradient_step(batch)})
            if training.due(settings.evaluate_every):
                evaluate()
            if terminated or truncated:
                training.log({"return": returns.total(), "epsilon": agent.epsilon})
                training.log({f"reward/{term}": total for term, total in returns.items()})
                agent.end_episode()
                observation, returns = _start_episode(env, agent)
        training.judge_last(evaluate)

    q_table, picture = load_q_table(training.run, settings), training.run.file("policy.png")
    save_policy(q_table, layout, picture)
    shortest = round(shortest_share(q_table, layout) * len(layout.floor))
    say(f"It takes a shortest path from {shortest} of {len(layout.floor)} tiles; see {picture}")
    return training.run


def _start_episode(env: gymnasium.Env, agent: DQN) -> tuple[np.ndarray, Counter[str]]:
    """The observation and each reward term's sum, in a new episode or a checkpoint's own."""
    if not agent.unfinished:
        agent.unfinished = {"seed": training_seed(agent.rng), "actions": []}
    observation, _ = env.reset(seed=agent.unfinished["seed"])
    returns: Counter[str] = Counter()
    for action in agent.unfinished["actions"]:
        observation, _, _, _, info = env.step(action)
        returns.update(info["rewards"])
    return observation, returns


def _bytes_needed(settings: RoomSettings) -> int:
    """Six copies of the weights, three of a batch's activations, and two of the replay buffer."""
    weights = sum(inputs * outputs for inputs, outputs in pairwise(settings.hidden))
    floats = 6 * weights + 3 * settings.batch_size * sum(settings.hidden)
    return 4 * floats + 2 * TRANSITION_BYTES * settings.buffer_size
