"""Phase 3 of Go-Explore: behaviour cloning, which leaves a policy that needs only the text.

The demonstrations hold deliberate mistakes and the recoveries from them, as in Laskey et al.,
"DART: Noise Injection for Robust Imitation Learning" (arXiv 1703.09327).
"""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import msgspec
import numpy as np

from shared.checkpoints import Tree
from shared.frameworks import assign_variables, read_variables
from zork.agents.framework import compiled, keras, tf
from zork.agents.go_explore.demonstrations import NO_COMMAND, Demonstrations, Example, History
from zork.env import STOP, Observation, ZorkEnv
from zork.settings import SearchSettings
from zork.story.interpreter import Interpreter

MOST_FEATURES, MOST_EXAMPLES = 3000, 150_000
BATCH_SIZE, LEARNING_RATE, FEWEST_GRADIENT_STEPS = 128, 0.004, 300
FEATURE_DROPOUT = 0.1

# Each round traces new graphs, on purpose, which TensorFlow would warn of.
tf.get_logger().setLevel("ERROR")


class Ensemble:
    """Networks of one hidden layer, whose probabilities of each action are averaged."""

    def __init__(
        self,
        settings: SearchSettings,
        features: Sequence[int] = (0,),
        commands: Sequence[str] = (NO_COMMAND,),
        seed: int = 0,
    ) -> None:
        """With no demonstrations behind it, all that it can do is stop."""
        self.columns = {feature: column for column, feature in enumerate(features)}
        self.commands, self.actions = list(commands), [each or STOP for each in commands]
        self.members = [
            _mlp(len(features), settings.hidden, len(commands), seed + 2 * index)
            for index in range(settings.ensemble)
        ]
        self.probabilities = compiled(self._average, [tf.TensorSpec([None, len(features)])])

    def _average(self, inputs: Any) -> Any:
        return tf.reduce_mean([tf.nn.softmax(member(inputs)) for member in self.members], 0)

    def known(self, features: Sequence[int]) -> list[int]:
        """The columns of those features that the demonstrations held. Others mean nothing."""
        return [self.columns[feature] for feature in features if feature in self.columns]

    def tree(self) -> Tree:
        members = [read_variables(member.weights) for member in self.members]
        return {
            "features": np.array(list(self.columns), np.uint32),
            "commands": self.commands,
            "members": [{k: v.astype(np.float16) for k, v in each.items()} for each in members],
        }

    @classmethod
    def from_tree(cls, tree: Tree, settings: SearchSettings) -> Self:
        features = msgspec.convert(np.asarray(tree["features"]).tolist(), list[int])
        ensemble = cls(settings, features, msgspec.convert(tree["commands"], list[str]))
        for member, weights in zip(ensemble.members, tree["members"], strict=True):
            assign_variables(member.weights, weights)
        return ensemble


def _mlp(features: int, hidden: int, actions: int, seed: int) -> Any:
    glorot = keras.initializers.GlorotUniform
    layers = [
        keras.Input((features,)),
        keras.layers.Dense(hidden, "relu", kernel_initializer=glorot(seed), name="hidden"),
        keras.layers.Dense(actions, kernel_initializer=glorot(seed + 1), name="logits"),
    ]
    return keras.Sequential(layers, name="policy")


class Encoder:
    """Follows one episode, and gives the network's input at each turn."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, self.history = ensemble, History()
        self._lasting = np.zeros(len(ensemble.columns), np.float32)

    def __call__(self, observation: Observation) -> np.ndarray:
        """Call once a turn."""
        if self.history.times:
            self.history.typed(observation["command"])
        room = observation["status"].rpartition(" | Score: ")[0]
        current, lasting = self.history.see(observation["response"], room)
        self._lasting[self.ensemble.known(lasting)] = 1
        inputs = self._lasting.copy()
        inputs[self.ensemble.known(current)] = 1
        return inputs


def clone(
    episodes: Demonstrations, settings: SearchSettings, seed: int, stop: Callable[[], bool]
) -> tuple[Ensemble, float] | None:
    """A new ensemble and its last loss, or nothing if ``stop`` turned true first."""
    seen = [list(_features(episode)) for episode in episodes]
    per_episode = ({f for turn in episode for part in turn for f in part} for episode in seen)
    counts = Counter(feature for features in per_episode for feature in features)
    fewest = min(3, len(episodes))
    features = [feature for feature, count in counts.most_common(MOST_FEATURES) if count >= fewest]
    examples = [example for episode in episodes for example in episode][:MOST_EXAMPLES]
    commands = sorted({NO_COMMAND} | {each.command for each in examples if each.expert})
    ensemble = Ensemble(settings, features or [0], commands, seed)

    inputs, row = np.zeros((len(examples), len(ensemble.columns)), bool), 0
    for episode in seen:
        end = row + len(episode)
        for current, lasting in episode:
            inputs[row : row + 1, ensemble.known(current)] = True
            inputs[row:end, ensemble.known(lasting)] = True
            row += 1
    rows = np.flatnonzero([each.expert for each in examples])
    indices = {command: index for index, command in enumerate(commands)}
    labels = np.array([indices.get(each.command, 0) for each in examples], np.int32)

    rng, losses = np.random.default_rng(seed), []
    steps = max(settings.epochs * len(rows) // BATCH_SIZE, FEWEST_GRADIENT_STEPS)
    masks = rng.random((16 * BATCH_SIZE, inputs.shape[1]), np.float32) >= FEATURE_DROPOUT
    for member in ensemble.members:
        gradient_step = _compile_gradient_step(member, steps)
        for _ in range(steps):
            if stop():
                return None
            batch = rng.choice(rows, BATCH_SIZE)
            masked = inputs[batch] & masks[rng.integers(len(masks), size=BATCH_SIZE)]
            losses.append(float(gradient_step(masked.astype(np.float32), labels[batch])))
    return ensemble, statistics.fmean(losses[-100:])


def _features(episode: list[Example]) -> Iterator[tuple[list[int], list[int]]]:
    history = History()
    for example in episode:
        yield history.see(example.response, example.room)
        history.typed(example.command)


def _compile_gradient_step(member: Any, steps: int) -> Callable[..., Any]:
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps))
    optimizer.build(member.trainable_variables)

    def step(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, member(inputs))
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, member.trainable_variables), member.trainable_variables)
        return loss

    return compiled(step, [tf.TensorSpec(member.input_shape), tf.TensorSpec([None], tf.int32)])


def evaluate(policy: Tree, interpreter: Interpreter, settings: SearchSettings) -> float:
    """The mean score of a stored ensemble on training seeds, in episodes side by side."""
    ensemble, seeds = Ensemble.from_tree(policy, settings), range(1, settings.validation + 1)
    envs = [ZorkEnv(interpreter, turns=settings.longest, peek=False) for _ in seeds]
    encoders = {env: Encoder(ensemble) for env in envs}
    for env, seed in zip(envs, seeds, strict=True):
        env.reset(seed=seed)
    while live := [env for env in envs if not env.done]:
        inputs = np.stack([encoders[env](env.observation()) for env in live])
        best = np.argmax(ensemble.probabilities(inputs), axis=1)
        ZorkEnv.step_together(live, [ensemble.actions[index] for index in best])
    return statistics.fmean(env.score for env in envs)
