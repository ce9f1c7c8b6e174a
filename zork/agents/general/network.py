"""The rater as a Keras model, and fitting it to labelled commands."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shared.frameworks import assign_variables, read_variables
from zork.agents.framework import compiled, keras, tf
from zork.agents.general.candidates import FORM_BAGS, TARGET_BAGS
from zork.agents.general.examples import BAGS, IDLE_WEIGHT, Examples, is_idle
from zork.agents.general.rater import Outcome, Rater, shapes
from zork.settings import GeneralSettings

PARTS = np.repeat([0, 1, 2], [FORM_BAGS, TARGET_BAGS, BAGS - FORM_BAGS - TARGET_BAGS])
"""Whether each of an example's bags belongs to its form, its target or its tool."""
FEWEST_STORIES = 12
"""A word has a vector once this many stories have used it, so none stands for one story."""
FEWEST_UPDATES = 200
EMPHASIS = np.array([1, 1, 1, 1, 0.3, 0.3, 1, 0.3, 0.2], np.float32)
"""Each outcome's weight in the loss. The commonest ones matter least."""
SPECS = tuple(tf.TensorSpec((None,), kind) for kind in (tf.int32, tf.int32, tf.float32))


class RaterNetwork(keras.Model):
    """Gives the logits of each ``Outcome``. ``Rater`` is its twin in NumPy."""

    def __init__(self, words: int, width: int, hidden: int) -> None:
        super().__init__(name="rater")
        small = keras.initializers.RandomNormal(stddev=0.05)
        self.words = keras.layers.Embedding(words, width, small, name="words")
        self.hidden = keras.layers.Dense(hidden, "relu", name="hidden")
        rare = keras.initializers.Constant(-3)
        self.outcomes = keras.layers.Dense(len(Outcome), bias_initializer=rare, name="outcomes")
        self(tf.zeros(1, tf.int32), tf.zeros(1, tf.int32), tf.ones(1), count=1)

    def call(self, words: Any, parts: Any, weights: Any, count: Any) -> Any:
        """Word i belongs to part ``parts[i]``, and an example has three parts in a row."""
        vectors = self.words(words) * weights[:, None]
        sums = tf.math.unsorted_segment_sum(vectors, parts, 3 * count)
        form, target, tool = tf.unstack(tf.reshape(sums, (count, 3, self.words.output_dim)), 3, 1)
        inputs = [target, form, tool, form * target, (form + target) * tool]
        return self.outcomes(self.hidden(tf.concat(inputs, axis=1)))


class Dataset:
    """Episodes' examples, over one vocabulary."""

    def __init__(self, episodes: Sequence[Examples], vocabulary: list[str]) -> None:
        rows = {word: row for row, word in enumerate(vocabulary)}
        self.members = np.concatenate(
            [
                np.array([rows.get(word, -1) for word in each.words], np.int32)[each.members]
                for each in episodes
            ]
        )
        self.sizes = np.concatenate([each.sizes for each in episodes])
        self.starts = np.cumsum(self.sizes) - self.sizes
        firsts = np.cumsum([0, *(len(each.sizes) for each in episodes)], dtype=np.int32)
        self.bags = np.concatenate([e.bags + firsts[n : n + 1] for n, e in enumerate(episodes)])
        self.outcomes = np.concatenate([each.outcomes for each in episodes])

    def batch(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The inputs of ``RaterNetwork``, and the labels."""
        bags = self.bags[rows].ravel()
        sizes = self.sizes[bags]
        offsets = np.repeat(self.starts[bags] - (np.cumsum(sizes) - sizes), sizes)
        words = self.members[np.arange(len(offsets)) + offsets]
        parts = np.repeat(
            (3 * np.arange(len(rows))[:, None] + PARTS).astype(np.int32).ravel(), sizes
        )
        weights = np.repeat(np.maximum(sizes, 1).astype(np.float32) ** -0.5, sizes)
        labels = self.outcomes[rows, None] >> np.arange(len(Outcome)) & 1
        known = words >= 0
        return words[known], parts[known], weights[known], labels.astype(np.float32)


def choose_vocabulary(episodes: Sequence[Examples], stories: int, most: int) -> list[str]:
    """Each story may have been played several times, in the same order."""
    own = [set[str]().union(*(each.words for each in episodes[n::stories])) for n in range(stories)]
    counts = Counter(word for words in own for word in words)
    least = min(FEWEST_STORIES, 1 + max(counts.values(), default=0) // 6)
    return sorted((w for w in counts if counts[w] >= least), key=lambda w: (-counts[w], w))[:most]


def fit(
    episodes: Sequence[Examples],
    stories: int,
    settings: GeneralSettings,
    start: Rater | None = None,
    log: Callable[[dict[str, float]], None] = lambda _: None,
) -> Rater:
    """Minimise the cross-entropy of every outcome, from random weights or from ``start``."""
    vocabulary = start.vocabulary if start else []
    vocabulary = list(
        dict.fromkeys(vocabulary + choose_vocabulary(episodes, stories, settings.vocabulary))
    )
    vocabulary = vocabulary[: settings.vocabulary]
    data, rng = Dataset(episodes, vocabulary), np.random.default_rng(settings.seed)
    keras.utils.set_random_seed(settings.seed)
    network = RaterNetwork(len(vocabulary), settings.embedding, settings.hidden)
    if start:
        words, name = network.words.embeddings.numpy(), "rater/words/embeddings"
        inherited = start.weights[name][: len(words)]
        grown = np.concatenate([inherited, words[len(inherited) :]])
        assign_variables(network.weights, start.weights | {name: grown})
    size = min(settings.batch_size, len(data.outcomes))
    updates = max(int(settings.epochs * len(data.outcomes) / size), FEWEST_UPDATES)
    schedule = keras.optimizers.schedules.CosineDecay(settings.learning_rate, updates)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=settings.weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    optimizer.build(network.trainable_weights)

    def update(words: Any, parts: Any, weights: Any, labels: Any, counts: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = network(words, parts, weights, count=size)
            losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
            loss = tf.reduce_sum(losses * counts[:, None] * EMPHASIS) / size
        gradients = tape.gradient(loss, network.trainable_weights)
        optimizer.apply(
            [tf.convert_to_tensor(each) for each in gradients], network.trainable_weights
        )
        return loss

    step = compiled(update, [*SPECS, tf.TensorSpec((size, len(Outcome))), tf.TensorSpec((size,))])
    dropout = (
        np.array([each.partition(":")[2] != "" for each in vocabulary]) * settings.word_dropout
    )
    for _ in range(updates):
        rows = rng.integers(len(data.outcomes), size=size)
        words, parts, weights, labels = data.batch(rows)
        counts = np.where(is_idle(data.outcomes[rows]), IDLE_WEIGHT, 1).astype(np.float32)
        kept = rng.random(len(words), np.float32) >= dropout[words]
        weights = (weights / (1 - dropout[words])).astype(np.float32)
        loss = step(words[kept], parts[kept], weights[kept], labels, counts)
        log({"learning/cross_entropy": float(loss)})
    weights_now = read_variables(network.weights)
    names = shapes(len(vocabulary), settings.embedding, settings.hidden)
    return Rater(vocabulary, {name: weights_now[name].astype(np.float16) for name in names})
