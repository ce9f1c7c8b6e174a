"""A learned model of which commands do something, and a record of which have been tried."""

import functools
import zlib
from typing import NamedTuple

import numpy as np

from zork.language.templates import Template
from zork.language.vectors import WordVectors

RATE_SLOTS, TRIED_SLOTS = 2**18, 2**23
"""Counts are kept in tables of fixed size, by hash, so memory does not grow with a run."""
MIXERS = (0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F)
FEWEST, MOST, SHARE = 20, 500, 0.5
"""A probe tries that share of the untried commands, within those bounds."""
SHARPNESS, TRIED_PENALTY = 0.6, 1.5
AFFINITY = 2.5
"""The weight of a noun's Word2Vec similarity to the verb."""
LEAST_RATE = 4e-4
"""Of a template that no walkthrough uses. Common ones stay likelier, however often they fail."""


class Keys(NamedTuple):
    """Where the counts of some commands are."""

    rates: np.ndarray
    """A row each for the template, the template with its first noun, and with its second."""
    tried: np.ndarray


@functools.lru_cache(4096)
def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


def _mix(slots: int, *parts: np.ndarray | int) -> np.ndarray:
    total = sum(np.asarray(part, np.int64) * m for part, m in zip(parts, MIXERS, strict=False))
    return np.asarray(total >> 20) % slots


class Pruner:
    """A command's probability of an effect is its template's rate, times a factor for each noun.

    Each is a ratio of counts with a prior, and so is learned from every command as it is tried.
    """

    def __init__(self, templates: list[Template], words: WordVectors | None = None) -> None:
        """With ``words``, commands whose verb and nouns go together are tried sooner."""
        self.templates, self._words = templates, words
        if words:
            self._verbs = np.stack([words.vector(each.text.split()[0]) for each in templates])
        self._ids = np.array([_hash(template.text) for template in templates])
        self._gaps = np.array([len(template.held) for template in templates])
        # A phrase with no object that no walkthrough uses is one of the interpreter's options.
        self._options = np.array([" " in t.text and not (t.held or t.uses) for t in templates])
        self._wants_held = np.array([(*each.held, False, False)[:2] for each in templates])
        uses = np.log1p([template.uses for template in templates])
        self._prior = 0.02 + 0.2 * uses / max(uses.max(), 1)
        self._least = LEAST_RATE * np.exp(uses / 2)
        self.trials, self.effects = np.zeros((2, RATE_SLOTS), np.float32)
        self.tried = np.zeros(TRIED_SLOTS, np.uint8)

    def choose(
        self, place: int, nouns: list[str], carried: int, rng: np.random.Generator, prune: bool
    ) -> tuple[list[str], list[int], Keys]:
        """Commands to try, with their templates. The first ``carried`` nouns are in hand."""
        template, first, second = self._candidates(len(nouns), carried)
        names = np.array([*map(_hash, nouns), 0])  # A gap that is not there has the index -1.
        ids, one, two = self._ids[template], names[first], names[second]
        rates = np.stack([_mix(RATE_SLOTS, ids, *each) for each in ((), (one,), (0, two))])
        # What two things in hand do to each other seldom depends on the place.
        anywhere = (second >= 0) & (np.maximum(first, second) < carried)
        tried = _mix(TRIED_SLOTS, ids, one, two, np.where(anywhere, 0, place + 1))
        tries = self.tried[tried]
        logits = rng.gumbel(size=len(ids)) - TRIED_PENALTY * tries
        if prune:
            logits += SHARPNESS * np.log(self.probabilities(template, rates))
        if prune and self._words:
            things = [self._words.vector(noun.rpartition(" ")[2]) for noun in (*nouns, "")]
            fit = np.maximum(self._verbs @ np.stack(things).T, 0) ** 2
            logits += AFFINITY * (fit[template, first] + fit[template, second])
        count = min(max(int(SHARE * (tries == 0).sum()), FEWEST), MOST, len(ids))
        best = np.argpartition(-logits, count - 1)[:count]
        words, rows = [*nouns, ""], template[best].tolist()
        commands = [
            self.templates[row].fill(words[a], words[b])
            for row, a, b in zip(rows, first[best].tolist(), second[best].tolist(), strict=True)
        ]
        return commands, rows, Keys(rates[:, best], tried[best])

    def probabilities(self, template: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """How likely each command is to have an effect."""
        trials, effects = self.trials[rates], self.effects[rates]
        usual = (effects[0] + 20 * self._prior[template]) / (trials[0] + 20)
        usual = np.maximum(usual, self._least[template])
        factors = (effects[1:] + 0.5) / (trials[1:] * usual + 0.5)
        return np.minimum(usual * factors[0] * factors[1], 1)

    def learn(self, keys: Keys, effects: np.ndarray, spent: np.ndarray) -> None:
        """Count which commands had an effect, and how far each is used up in its place."""
        np.add.at(self.trials, keys.rates.ravel(), np.float32(1))
        np.add.at(self.effects, keys.rates[:, effects].ravel(), np.float32(1))
        self.tried[keys.tried] = np.minimum(self.tried[keys.tried] + spent, 200)

    def _candidates(self, count: int, carried: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        index = np.arange(-1, count)
        given, in_hand = index >= 0, (index >= 0) & (index < carried)
        gaps = self._gaps[:, None]
        first = (given == (gaps >= 1)) & (in_hand | ~self._wants_held[:, :1])
        first[self._options] = False
        second = (given == (gaps == 2)) & (in_hand | ~self._wants_held[:, 1:])
        # Of two things, one has to be in hand.
        pairs = ~given | (in_hand[:, None] | in_hand) & (index[:, None] != index)
        template, one, two = np.nonzero(first[:, :, None] & second[:, None, :] & pairs)
        return template, one - 1, two - 1
