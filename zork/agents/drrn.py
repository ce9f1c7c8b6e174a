"""The Deep Reinforcement Relevance Network, a Q-function for actions that are text.

He et al., "Deep Reinforcement Learning with a Natural Language Action Space" (arXiv 1511.04636).
A state and a command each become a vector, and Q(state, command) is their dot product. Here the
two share an embedding and an LSTM, and each has dense layers of its own.
"""

import functools
import re
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from shared.checkpoints import Tree
from shared.frameworks import assign_variables, read_variables
from zork.agents.framework import compiled, keras, tf
from zork.env import Observation
from zork.language.actions import CACHED_STATES, ActionGenerator, Candidates
from zork.settings import DdqnSettings, NetworkSettings
from zork.story.grammar import Dictionary

COMMAND_TOKENS = 5
FILLER = frozenset(("a", "an", "the", "is", "are", "of", "you", "there", "here", "to", "and"))
WORD = re.compile("[a-z0-9]+")
CACHED_TEXTS = 8192


class Texts(NamedTuple):
    """The part of an observation that the network reads."""

    surroundings: str
    inventory: str
    status: str


class State(NamedTuple):
    """What the agent reads, and the commands that it may choose from."""

    texts: Texts
    candidates: Candidates


class Tokenizer:
    """Words in the story's dictionary have numbers of their own; others share the rest by hash.

    Nothing is fitted, so a word's number never changes. 0 is padding.
    """

    def __init__(self, dictionary: Dictionary, vocabulary: int) -> None:
        self._stem = dictionary.stem
        own = list(dictionary.entries)[: (vocabulary - 1) * 3 // 4]
        self._numbers = {stem: number for number, stem in enumerate(own, start=1)}
        self._shared = range(len(own) + 1, vocabulary)
        self.row = functools.lru_cache(4 * CACHED_TEXTS)(self._row)
        self.sentences = functools.lru_cache(CACHED_TEXTS)(self._sentences)

    def _number(self, word: str) -> int:
        own = self._numbers.get(self._stem(word))
        return own or self._shared[zlib.crc32(word.encode()) % len(self._shared)]

    def _row(self, text: str, length: int) -> bytes:
        """The text's first words as one row, padded in front."""
        return _packed([self._number(word) for word in WORD.findall(text.lower())], length)

    def _sentences(self, text: str, length: int) -> tuple[bytes, ...]:
        """One row for each sentence, less its filler words. A long sentence takes several."""
        rows = []
        for sentence in re.split(r"[.!?\n]", text.lower()):
            numbers = [self._number(word) for word in WORD.findall(sentence) if word not in FILLER]
            rows += [_packed(numbers[at:], length) for at in range(0, len(numbers), length)]
        return tuple(rows)


class DRRN(keras.Model):
    """Maps a batch from ``QFunction.encode`` to a vector for each state and for each command."""

    def __init__(self, settings: NetworkSettings, seed: int) -> None:
        super().__init__(name="drrn")
        keras.utils.set_random_seed(seed)
        normal = keras.initializers.RandomNormal(stddev=0.5)
        self.embedding = keras.layers.Embedding(
            settings.vocabulary, settings.embedding, normal, name="embedding"
        )
        self.lstm = keras.layers.LSTM(settings.lstm, name="lstm")
        self.state_head, self.command_head = _head("state", settings), _head("command", settings)
        self.fields = len(Texts._fields) if settings.inputs == "separate" else 1
        # Sizes that vary are left open, so that a function of these inputs is traced only once.
        self.specs = (
            tf.TensorSpec((None, settings.tokens), tf.int32),
            tf.TensorSpec((None, self.fields, None), tf.float32),
            tf.TensorSpec((None, COMMAND_TOKENS), tf.int32),
        )
        self(*(tf.zeros([size or 1 for size in spec.shape], spec.dtype) for spec in self.specs))

    def call(self, passages: Any, membership: Any, commands: Any) -> tuple[Any, Any]:
        """A field is the sum of its passages, and a state is its fields side by side."""
        fields = tf.tensordot(membership, self.lstm(self.embedding(passages)), 1)
        states = self.state_head(tf.reshape(fields, (-1, self.fields * self.lstm.units)))
        return states, self.command_head(self.lstm(self.embedding(commands)))


def _head(name: str, settings: NetworkSettings) -> Any:
    dense = keras.layers.Dense
    hidden = [dense(settings.hidden, "relu", name="hidden")] if settings.hidden else []
    output = dense(settings.dense, settings.activation, name="output")
    return keras.Sequential([*hidden, output], name=name)


class QFunction:
    """From observations to their candidate commands, and a Q-value for each. Play needs no more."""

    def __init__(self, generator: ActionGenerator, settings: DdqnSettings) -> None:
        self.generator, self.settings = generator, settings.network
        self.tokenizer = Tokenizer(generator.dictionary, self.settings.vocabulary)
        self.network = DRRN(self.settings, settings.seed)
        self.forward = compiled(self.network.call, self.network.specs)
        self.state_of = functools.lru_cache(CACHED_STATES)(self._state_of)
        # A lone episode stays in one state for many steps. Clear this when the weights change.
        self.cached = functools.lru_cache(CACHED_STATES)(lambda state: self._q_values([state]))

    def observe(self, observation: Observation) -> State:
        """Read an observation. The count of moves is dropped: it would make every state new."""
        status = observation["status"].rpartition(" | ")[0]
        return self.state_of(Texts(observation["surroundings"], observation["inventory"], status))

    def _state_of(self, texts: Texts) -> State:
        return State(texts, self.generator(texts._asdict()))

    def __call__(self, states: Sequence[State]) -> list[np.ndarray]:
        """The Q-value of each candidate in each state, from one pass of the network."""
        if len(states) == 1:
            return self.cached(states[0])
        return self._q_values(states) if states else []

    def _q_values(self, states: Sequence[State]) -> list[np.ndarray]:
        commands: dict[str, int] = {}
        rows = {
            each: np.array([commands.setdefault(text, len(commands)) for text in each.commands])
            for each in dict.fromkeys(state.candidates for state in states)
        }
        inputs = self.encode([state.texts for state in states], [*commands])
        state_vectors, command_vectors = map(np.asarray, self.forward(*inputs))
        with np.errstate(all="ignore"):  # Divergence is reported from the loss, in one line.
            pairs = zip(states, state_vectors, strict=True)
            return [command_vectors[rows[state.candidates]] @ vector for state, vector in pairs]

    def encode(self, states: Sequence[Texts], commands: Sequence[str]) -> list[np.ndarray]:
        """The network's inputs. States share most of their sentences, and each is read only once.

        They are each distinct passage's tokens; by state, field and passage, a 1 where that field
        holds that passage; and each command's tokens.
        """
        tokenizer, length = self.tokenizer, self.settings.tokens
        passages, cells = {tokenizer.row("", length): 0}, []
        for index, texts in enumerate(states):
            if self.settings.inputs == "separate":
                fields = [tokenizer.sentences(text, length) for text in texts]
            else:
                fields = [(tokenizer.row(f"{texts.surroundings} {texts.inventory}", length),)]
            for field, rows in enumerate(fields):
                cells += [(index, field, passages.setdefault(row, len(passages))) for row in rows]
        membership = np.zeros((len(states), self.network.fields, len(passages)), np.float32)
        membership[tuple(np.array(cells, int).reshape(-1, 3).T)] = 1
        actions = [tokenizer.row(command, COMMAND_TOKENS) for command in commands]
        return [stack_rows(passages, length), membership, stack_rows(actions, COMMAND_TOKENS)]

    def model(self) -> Tree:
        """The weights and the word vectors."""
        weights = read_variables(self.network.trainable_variables)
        return {"weights": weights, "words": self.generator.vectors.tree()}

    def load_model(self, model: Tree) -> None:
        assign_variables(self.network.trainable_variables, model["weights"])
        self.cached.cache_clear()


def stack_rows(rows: Iterable[bytes], length: int) -> np.ndarray:
    return np.frombuffer(b"".join(rows), np.int32).reshape(-1, length)


def _packed(numbers: list[int], length: int) -> bytes:
    return np.array([0] * (length - len(numbers)) + numbers[:length], np.int32).tobytes()
