"""Filling the templates with the nouns in sight, and keeping the likeliest commands."""

import functools
import sys
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from zork.language.corpus import load_corpus
from zork.language.nouns import NounFinder, name_things
from zork.language.templates import DIRECTIONS, Template, make_templates
from zork.language.vectors import WordVectors
from zork.settings import ZorkSettings
from zork.story.dictionary import Dictionary
from zork.story.files import Story
from zork.story.grammar import read_grammar
from zork.story.memory import ObjectTable

CACHED_MENUS = 2048
MOST_NOUNS = 24
BASIC_VERBS = 4
"""How many of the commonest commands without an object are offered beside the directions."""
SECOND_OBJECT = -2.0
"""Added to the log-likelihood of a command with two objects: far more of those can be made."""
FLATTEN = 0.5
"""Random exploration follows this power of the likelihood, so rare commands get their turn."""


@dataclass(frozen=True, eq=False)
class Menu:
    """The commands on offer in one state."""

    commands: tuple[str, ...]
    weights: np.ndarray
    """The chance of each in random exploration."""

    def sample(self, generator: np.random.Generator, boosts: np.ndarray | float = 1.0) -> int:
        """The index of a random command, by the weights times any boosts."""
        totals = np.cumsum(self.weights * boosts, dtype=np.float64)
        return int(np.searchsorted(totals, generator.random() * totals[-1]))


class Phrasebook:
    """All that is known of a story's language before playing it."""

    def __init__(
        self, story: Story, settings: ZorkSettings, vectors: WordVectors | None = None
    ) -> None:
        """Without ``vectors`` from a model, they are learned from the walkthroughs."""
        self.settings = settings.words
        self.dictionary = Dictionary(story)
        grammar = read_grammar(story, self.dictionary)
        self.nouns = NounFinder(self.dictionary, settings.nouns)
        self.vectors = vectors or WordVectors.learn(
            load_corpus(story, settings.corpus), settings.words
        )
        self.templates = make_templates(grammar, self.dictionary, self.vectors)
        basic, one, two = (
            [template for template in self.templates if len(template.held) == gaps]
            for gaps in range(3)
        )
        moves = sum(template.text in DIRECTIONS for template in basic)
        self._basic = basic[: moves + BASIC_VERBS]
        self._one, self._two = _Group(one, 1, self.vectors), _Group(two, 2, self.vectors)
        self._choosy = [template for template in two if template.kinds and all(template.kinds)]
        self._kinds = _kinds_of_nouns(story, self.dictionary) if self._choosy else {}
        self._vector = functools.lru_cache(4096)(self.vectors.vector)
        self.menu_for = functools.lru_cache(CACHED_MENUS)(self._rank)

    def menu(self, surroundings: str, inventory: str) -> Menu:
        """The commands worth trying among these things."""
        # A description's first line is the room's name, which is nothing to act on.
        seen = self.nouns.mentions(surroundings.partition("\n")[2] or surroundings)
        return self.menu_for(*name_things(seen, self.nouns.mentions(inventory)))

    def _rank(self, seen: tuple[str, ...], carried: tuple[str, ...]) -> Menu:
        nouns = [*carried, *(noun for noun in seen if noun not in carried)][:MOST_NOUNS]
        commands = [template.text for template in self._basic]
        ratings = [np.log1p(template.uses) for template in self._basic]
        if nouns:
            one, two = self._rate(nouns, np.arange(len(nouns)) < len(carried))
            flat = np.concatenate([one.ravel(), two.ravel()])
            possible = np.flatnonzero(np.isfinite(flat))
            best = possible[np.argsort(-flat[possible], kind="stable")[: self.settings.commands]]
            for index in best.tolist():
                if index < one.size:
                    row, noun = divmod(index, len(nouns))
                    commands.append(self._one.templates[row].fill(nouns[noun]))
                else:
                    row, pair = divmod(index - one.size, len(nouns) ** 2)
                    first, second = divmod(pair, len(nouns))
                    commands.append(self._two.templates[row].fill(nouns[first], nouns[second]))
            ratings += flat[best].tolist()
            suited = [each for each in self._suited(nouns, carried) if each not in commands]
            commands += suited
            ratings += [max(ratings)] * len(suited)
        if not commands:
            commands, ratings = ["look"], [0.0]
        weights = np.exp(FLATTEN * (np.array(ratings) - max(ratings)))
        return Menu(tuple(map(sys.intern, commands)), (weights / weights.sum()).astype(np.float32))

    def _suited(self, nouns: list[str], carried: tuple[str, ...]) -> list[str]:
        """Commands whose two things are of the kinds that the grammar asks for.

        Other games' walkthroughs cannot tell that a troll is a foe, or a sword a weapon.
        """
        kinds = {
            noun: self._kinds.get(self.dictionary.stem(noun.split()[-1]), ()) for noun in nouns
        }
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
        weight = self.settings.similarity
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
