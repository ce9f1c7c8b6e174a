"""The action generator: it fills templates with the nouns in sight, and keeps the likeliest."""

import functools
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from zork.language.nouns import NounFinder, name_things
from zork.language.templates import DIRECTIONS, Template, make_templates
from zork.language.vectors import WordVectors, load_corpus
from zork.settings import ZorkSettings
from zork.story.files import Story
from zork.story.grammar import Dictionary, read_grammar
from zork.story.memory import ObjectTable

CACHED_STATES = 2048
MOST_NOUNS = 24
BASIC_VERBS = 4
"""How many of the commonest commands without an object are offered beside the directions."""
SECOND_OBJECT = -2.0
"""Added to the log-likelihood of a command with two objects: far more of those can be made."""
FLATTEN = 0.5
"""Random exploration follows this power of the likelihood, so rare commands get their turn."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """The commands on offer in one state."""

    commands: tuple[str, ...]
    weights: np.ndarray
    """The probability of each in random exploration."""

    def sample(self, rng: np.random.Generator, bonus: np.ndarray | float = 1.0) -> int:
        """The index of a random command, by the weights times any bonus."""
        totals = np.cumsum(self.weights * bonus, dtype=np.float64)
        return int(np.searchsorted(totals, rng.random() * totals[-1]))


class ActionGenerator:
    """All that is known of a story's language before playing it."""

    def __init__(
        self, story: Story, settings: ZorkSettings, vectors: WordVectors | None = None
    ) -> None:
        """Without ``vectors`` from a model, they are learned from the walkthroughs."""
        self.story, self.settings, self.words = story, settings, settings.words
        self.dictionary = Dictionary(story)
        grammar = read_grammar(story, self.dictionary)
        self.nouns = NounFinder(self.dictionary, settings.nouns)
        corpus = [] if vectors else load_corpus(story, settings.corpus)
        self.vectors = vectors or WordVectors.learn(corpus, settings.words)
        self.templates = make_templates(grammar, self.dictionary, self.vectors)
        basic, one, two = ([t for t in self.templates if len(t.held) == gaps] for gaps in range(3))
        moves = sum(template.text in DIRECTIONS for template in basic)
        self._basic = basic[: moves + BASIC_VERBS]
        self._one, self._two = _Group(one, 1, self.vectors), _Group(two, 2, self.vectors)
        self._choosy = [template for template in two if template.kinds and all(template.kinds)]
        self._kinds = _kinds_of_nouns(story, self.dictionary) if self._choosy else {}
        self._vector = functools.lru_cache(4096)(self.vectors.vector)
        self._ranked = functools.lru_cache(CACHED_STATES)(self._rank)

    def __reduce__(self) -> tuple[type[Self], tuple[Story, ZorkSettings, WordVectors]]:
        return type(self), (self.story, self.settings, self.vectors)

    def __call__(self, observation: Mapping[str, str]) -> Candidates:
        """The commands worth trying among the things that an observation mentions."""
        surroundings, inventory = observation["surroundings"], observation["inventory"]
        # A description's first line is the room's name, which is nothing to act on.
        seen = self.nouns.mentions(surroundings.partition("\n")[2] or surroundings)
        return self._ranked(*name_things(seen, self.nouns.mentions(inventory)))

    def _rank(self, seen: tuple[str, ...], carried: tuple[str, ...]) -> Candidates:
        nouns = [*carried, *(noun for noun in seen if noun not in carried)][:MOST_NOUNS]
        commands = [template.text for template in self._basic]
        logits = [np.log1p(template.uses) for template in self._basic]
        if nouns:
            one, two = self._rate(nouns, np.arange(len(nouns)) < len(carried))
            flat = np.concatenate([one.ravel(), two.ravel()])
            possible = np.flatnonzero(np.isfinite(flat))
            best = possible[np.argsort(-flat[possible], kind="stable")[: self.words.commands]]
            for index in best.tolist():
                if index < one.size:
                    row, noun = divmod(index, len(nouns))
                    commands.append(self._one.templates[row].fill(nouns[noun]))
                else:
                    row, pair = divmod(index - one.size, len(nouns) ** 2)
                    first, second = divmod(pair, len(nouns))
                    commands.append(self._two.templates[row].fill(nouns[first], nouns[second]))
            logits += flat[best].tolist()
            suited = [each for each in self._suited(nouns, carried) if each not in commands]
            commands += suited
            logits += [max(logits)] * len(suited)
        if not commands:
            commands, logits = ["look"], [0.0]
        weights = np.exp(FLATTEN * (np.array(logits) - max(logits)))
        probabilities = (weights / weights.sum()).astype(np.float32)
        return Candidates(tuple(map(sys.intern, commands)), probabilities)

    def _suited(self, nouns: list[str], carried: tuple[str, ...]) -> list[str]:
        """Commands whose two things are of the kinds that the grammar asks for.

        Other games' walkthroughs cannot tell that a troll is a foe, or a sword a weapon.
        """
        stem = self.dictionary.stem
        kinds = {noun: self._kinds.get(stem(noun.split()[-1]), ()) for noun in nouns}
        return [
            template.fill(first, second)
            for template in self._choosy
            for first in nouns
            if template.kinds[0] in kinds[first] and (first in carried or not template.held[0])
            for second in nouns
            if template.kinds[1] in kinds[second] and second in carried and second != first
        ]

    def _rate(self, nouns: list[str], carried: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log-likelihoods by template and noun, and by template and pair of nouns."""
        things = np.stack([self._vector(noun.split()[-1]) for noun in nouns])
        weight = self.words.similarity
        one = self._one.frequency[:, None] + weight * self._one.verbs @ things.T
        one[self._one.held[:, :1] & ~carried] = -np.inf

        fit = self._two.verbs @ things.T
        similarity = (fit[:, :, None] + fit[:, None, :] + things @ things.T) / 3
        two = self._two.frequency[:, None, None] + weight * similarity + SECOND_OBJECT
        lacking = self._two.held[:, :, None] & ~carried
        two[lacking[:, 0, :, None] | lacking[:, 1, None, :]] = -np.inf
        # Whatever the grammar allows, one of two objects has to be in hand.
        two[:, ~(carried[:, None] | carried) | np.eye(len(nouns), dtype=bool)] = -np.inf
        return one, two


def _kinds_of_nouns(story: Story, dictionary: Dictionary) -> dict[str, set[int]]:
    """For each noun, the attributes that the story file gives to the things of that name."""
    nouns = {entry.address: stem for stem, entry in dictionary.entries.items() if entry.noun}
    objects, kinds = ObjectTable(story.data), defaultdict[str, set[int]](set)
    for number in range(1, objects.count + 1):
        for address in objects.property_words(number) & nouns.keys():
            kinds[nouns[address]] |= objects.attributes(number)
    return kinds


class _Group:
    """The templates with the same number of gaps, as arrays."""

    def __init__(self, templates: list[Template], gaps: int, vectors: WordVectors) -> None:
        self.templates = templates
        self.frequency = np.log1p([template.uses for template in templates])
        self.held = np.array([template.held for template in templates], bool).reshape(-1, gaps)
        verbs = [vectors.vector(template.text.split()[0]) for template in templates]
        self.verbs = np.array(verbs, np.float32).reshape(-1, vectors.vectors.shape[1])
