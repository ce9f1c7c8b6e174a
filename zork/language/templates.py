"""Command templates in three forms, made from a story's own grammar table."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from zork.language.vectors import PREPOSITIONS, WordVectors, form_of
from zork.story.grammar import Dictionary, Line, Slot
from zork.story.interpreter import is_allowed

MOST_WORDINGS = 1000
COMPASS = ("north", "south", "east", "west", "northeast", "northwest", "southeast", "southwest")
DIRECTIONS = (*COMPASS, "up", "down", "in", "out")
META = ("verbose", "brief", "super", "superbrief", "score", "version", "diagnose", "notify", "bug")
"""Verbs about the program, not the story. Infocom's dictionaries do not mark them."""


@dataclass(frozen=True)
class Template:
    """``north``, ``open OBJ`` or ``unlock OBJ with DCT``."""

    text: str
    held: tuple[bool, ...]
    """For each gap, whether the grammar wants something that the player carries."""
    uses: int
    """How often the walkthroughs use it, in any of its wordings."""
    kinds: tuple[int, ...] = ()
    """For each gap, the attribute of the things that suit it, where the grammar names one."""

    def fill(self, *nouns: str) -> str:
        """The command with these nouns in its gaps."""
        command = self.text
        for gap, noun in zip(("OBJ", "DCT"), nouns, strict=False):
            command = command.replace(gap, noun)
        return command


def make_templates(
    grammar: list[Line], dictionary: Dictionary, vectors: WordVectors
) -> list[Template]:
    """The directions, then one template for each of the story's actions, commonest first.

    Of an action's many wordings, the one that the walkthroughs use most stands for them all.
    """
    spelling = {dictionary.stem(word): word for word in reversed(vectors.words)}
    meta = {dictionary.stem(word) for word in META}
    meta |= {stem for stem, entry in dictionary.entries.items() if entry.meta}

    wordings: defaultdict[tuple[int, int], dict[str, Template]] = defaultdict(dict)
    for line in grammar:
        if meta.isdisjoint(line.verbs):
            for template in _wordings(line, spelling, vectors):
                wordings[line.action, len(template.held)].setdefault(template.text, template)

    chosen: dict[str, Template] = {}
    for group in wordings.values():
        best = max(group.values(), key=lambda each: (each.uses, -_oddness(each.text, vectors)))
        uses = sum(each.uses for each in group.values())
        chosen.setdefault(best.text, Template(best.text, best.held, uses, best.kinds))
    commonest = max((template.uses for template in chosen.values()), default=1)
    moves = [Template(word, (), commonest) for word in DIRECTIONS if word in dictionary]
    others = [template for template in chosen.values() if template.text not in DIRECTIONS]
    return moves + sorted(others, key=lambda template: (-template.uses, template.text))


def _oddness(text: str, vectors: WordVectors) -> int:
    """Among wordings that no walkthrough uses, short ones of common words are preferred."""
    verb, *rest = text.split()
    unknown = len(vectors.words)
    usual = [vectors.rows.get(word, unknown) if word in PREPOSITIONS else unknown for word in rest]
    return vectors.rows.get(verb, unknown) + sum(usual)


def _wordings(line: Line, spelling: dict[str, str], vectors: WordVectors) -> Iterator[Template]:
    slots = [part for part in line.parts if isinstance(part, Slot)]
    adjacent = any(a in slots and b in slots for a, b in itertools.pairwise(line.parts))
    if Slot.OTHER in slots or len(slots) > 2 or adjacent:
        return
    gaps = iter(("OBJ", "DCT"))
    choices = [(next(gaps),) if isinstance(part, Slot) else part for part in line.parts]
    for stems in itertools.islice(itertools.product(line.verbs, *choices), MOST_WORDINGS):
        words = [spelling.get(stem, stem) for stem in stems]
        if all(word.isalpha() for word in words) and is_allowed(" ".join(words)):
            countable = all(word in PREPOSITIONS or word.isupper() for word in words[1:])
            uses = vectors.forms.get(form_of(words), 0) if countable else 0
            held = tuple(slot is Slot.HELD for slot in slots)
            yield Template(" ".join(words), held, uses, line.kinds)
