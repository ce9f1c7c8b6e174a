"""The network's forward pass in NumPy, so that play needs no TensorFlow. ``network`` trains it.

Each bag of words is the sum of their vectors over the root of their number, as in fastText
(Joulin et al., arXiv 1607.01759). A command is rated from three sums of bags: its form, its target
and its tool.
"""

import functools
from collections.abc import Iterable
from enum import IntEnum
from typing import Self

import msgspec
import numpy as np

from shared.checkpoints import Tree, Weights, check_weights
from zork.agents.general.features import Bag

CACHED_BAGS = 1 << 15


class Outcome(IntEnum):
    """What the network gives the probability of. Any number of them may hold."""

    PAYS = 0
    """The score rises."""
    MOVES = 1
    """The player comes to a lit room to which the map has no way."""
    FINDS = 2
    """A new thing is in hand or in sight, or a new way is open."""
    ADVANCES = 3
    """An object is changed as it has not been before, and nothing is lost or undone."""
    TELLS = 4
    """The reply names a thing that was not known."""
    LOSES = 5
    """A thing in hand, a way out or some points are lost."""
    KILLS = 6
    """The story ends, and not with a win."""
    WORKS = 7
    """Any object is moved or changed."""
    MISSES = 8
    """The reply is the one for a noun that is not here, or is mere scenery."""


GAINS = np.array([3, 1, 1, 0.7, 0.2, 0, 0, 0, 0], np.float32)
"""What each outcome is worth."""
COSTS = np.array([0, 0, 0, 0, 0, 10, 100, 0, 0], np.float32)
"""How many turns each outcome wastes."""


def utility(probabilities: np.ndarray) -> np.ndarray:
    """The expected gain for each turn that is spent or lost, which is the best order to try in."""
    return probabilities @ GAINS / (1 + probabilities @ COSTS)


def shapes(words: int, width: int, hidden: int) -> dict[str, tuple[int, ...]]:
    return {
        "rater/words/embeddings": (words, width),
        "rater/hidden/kernel": (5 * width, hidden),
        "rater/hidden/bias": (hidden,),
        "rater/outcomes/kernel": (hidden, len(Outcome)),
        "rater/outcomes/bias": (len(Outcome),),
    }


class Rater:
    """A word that is not in its vocabulary adds nothing."""

    def __init__(self, vocabulary: list[str], weights: Weights) -> None:
        self.vocabulary, self.weights = vocabulary, weights
        self._rows = {word: row for row, word in enumerate(vocabulary)}
        self._words, *self._layers = (each.astype(np.float32) for each in weights.values())
        self.zero = np.zeros(self._words.shape[1], np.float32)
        self.embed = functools.lru_cache(CACHED_BAGS)(self._embed)

    @classmethod
    def of(cls, model: Tree) -> Self:
        vocabulary = msgspec.convert(model["vocabulary"], list[str])
        stored = model["weights"]
        inputs, hidden = np.shape(stored["rater/hidden/kernel"])
        return cls(vocabulary, check_weights(stored, shapes(len(vocabulary), inputs // 5, hidden)))

    @classmethod
    def untrained(cls) -> Self:
        """One that rates all commands alike."""
        weights = {name: np.zeros(shape, np.float16) for name, shape in shapes(1, 1, 1).items()}
        weights["rater/outcomes/bias"] -= 3
        return cls([""], weights)

    @property
    def sizes(self) -> tuple[int, int]:
        """The widths of a word's vector and of the hidden layer."""
        return len(self.zero), len(self._layers[1])

    def tree(self) -> Tree:
        return {"vocabulary": self.vocabulary, "weights": self.weights}

    def _embed(self, bag: Bag) -> np.ndarray:
        rows = [self._rows[word] for word in bag if word in self._rows]
        return self._words[rows].sum(0) / np.float32(len(bag) ** 0.5) if rows else self.zero

    def total(self, bags: Iterable[Bag]) -> np.ndarray:
        return sum(map(self.embed, bags), self.zero)

    def __call__(self, forms: np.ndarray, target: np.ndarray, tools: np.ndarray) -> np.ndarray:
        """For each row of ``forms`` and of ``tools``, the probability of each ``Outcome``."""
        kernel, bias, last_kernel, last_bias = self._layers
        width = len(target)
        inputs = np.concatenate([forms, tools, forms * target, (forms + target) * tools], axis=1)
        hidden = inputs @ kernel[width:] + (target @ kernel[:width] + bias)
        logits = np.maximum(hidden, 0) @ last_kernel + last_bias
        return 1 / (1 + np.exp(-np.maximum(logits, -30)))
