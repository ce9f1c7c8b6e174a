"""Reads the place, what is carried and what is in sight from a story's text."""

import functools
import itertools
import re
from collections import defaultdict
from typing import NamedTuple

from zork.agents.explorer.model import WorldModel

SENTENCE_END = re.compile(r"[.!?:]\"?\s")
WORD = re.compile(r"[a-z0-9]+")
DARKNESS = re.compile(r"^(?:in the )?dark(?:ness)?$|(?:\bdark(?:ness)?\b|pitch black).*[.!]", re.I)
"""A heading of that one word, or a sentence. A room may well be called Dark Tunnel."""
OPENING_WORDS = 4
FUNCTION_WORDS = re.compile(
    "..?|the|some|all|each|every.*|both|other|another|and|but|except|then|again|oops|.*comma|"
    "this|that|these|those|them|him|her|his|its|their|your|any|(un)?lit|lighted|(my)?self|"
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|.*teen|twenty"
)
"""Inform's dictionary has these among its nouns."""


class Percept(NamedTuple):
    places: tuple[int, ...]
    """Those that the description fits best. A maze gives many, and the dark none."""
    dark: bool
    held: frozenset[int]
    visible: frozenset[int]
    """The things in sight that are not in hand."""


def words(text: str) -> str:
    return " ".join(WORD.findall(text.lower()))


def opening_of(reply: str) -> str:
    """How a reply begins."""
    return " ".join(words(reply).split()[:OPENING_WORDS])


def describe(surroundings: str) -> tuple[str, list[str]]:
    """The heading of what ``look`` printed, and its sentences."""
    heading, _, rest = surroundings.strip().partition("\n")
    return words(heading), [*filter(None, map(words, SENTENCE_END.split(rest)))]


def is_dark(surroundings: str) -> bool:
    """Whether what ``look`` printed begins by saying so."""
    return bool(DARKNESS.search(surroundings.strip().partition("\n")[0].strip()))


class Reader:
    def __init__(self, model: WorldModel) -> None:
        self.model, self.headings = model, defaultdict[str, list[int]](list)
        for place, known in model.places.items():
            self.headings[known.heading].append(place)
        things = sorted(model.things.items(), key=lambda item: -len(item[1].label))
        self.labels = [(thing, f" {each.label} ") for thing, each in things]
        self.nouns = [(thing, set(words(each.noun).split())) for thing, each in things]
        self.scenery = {place: set(each.scenery) for place, each in model.places.items()}
        """Less what is said of a thing that could not be taken when the place was found."""
        for thing, label in self.labels:
            if (home := model.opening.get(-thing)) in self.scenery:
                self.scenery[home] = {
                    each for each in self.scenery[home] if label not in f" {each} "
                }
        self.read = functools.lru_cache(20_000)(self._read)
        self._mentions = functools.lru_cache(20_000)(self._things_in)

    def _read(self, surroundings: str, inventory: str) -> Percept:
        heading, sentences = describe(surroundings)
        said, fits = set(sentences), {}
        for place in self.headings.get(heading, ()):
            scenery = self.scenery[place]
            fits[place] = len(said.intersection(scenery)) - len(scenery) / 100
        best = tuple(place for place, fit in fits.items() if fit == max(fits.values()))
        others = said.difference(self.scenery[best[0]] if best else ())
        visible = {thing for sentence in others for thing in self._mentions(sentence, True)}

        # Most lists are indented, and what is inside a thing more so. Other news may follow it.
        first, *rest = inventory.strip().splitlines() or [""]
        block = [*itertools.takewhile(lambda line: line.startswith(" "), rest)]
        block = block or [first, *itertools.takewhile(str.strip, rest * first.endswith(":"))]
        lines = [(len(line) - len(line.lstrip()), words(line)) for line in block]
        listed = [
            (indent, self._mentions(line, False) or self._mentions(line, True))
            for indent, line in lines
        ]
        least = min((indent for indent, things in listed if things), default=0)
        held = {thing for indent, things in listed if indent == least for thing in things}
        visible.update(thing for _, things in listed for thing in things)
        dark = not best and is_dark(surroundings)
        return Percept(best, dark, frozenset(held), frozenset(visible - held))

    def _things_in(self, sentence: str, by_noun: bool) -> tuple[int, ...]:
        """Longer labels are matched first, so a broken egg is no egg."""
        found, text = [], f" {sentence} "
        for thing, label in self.labels:
            if label in text:
                found.append(thing)
                text = text.replace(label, " ")
        left = set(text.split()) if by_noun else set()
        return (*found, *(thing for thing, noun in self.nouns if noun <= left))
