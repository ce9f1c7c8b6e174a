"""Topics, passwords, spells and numbers: the gaps that no noun in sight fills.

As in RedQueen's fuzzing (Aschermann et al., NDSS 2019), a marker is typed in such a gap, and
whatever the story compares it with is tried in its place.
"""

from collections import Counter

from zork.agents.explorer.reader import FUNCTION_WORDS
from zork.language.templates import Template
from zork.story.grammar import Dictionary, Line, Slot
from zork.story.interpreter import is_allowed
from zork.story.zmachine import ZMachine

WORD, NUMBER = "verbose", 4321
"""The markers. Nearly every dictionary has that word, and no object answers to it."""
LARGEST_NUMBER = 10_000
OPEN_SLOTS = (Slot.OTHER, Slot.ELSEWHERE)
SPEECH = ("say", "answer")
"""Infocom's grammar gives these no gap, and they read what follows in quotes."""
FEW = 3


def topic_templates(grammar: list[Line], dictionary: Dictionary) -> list[Template]:
    """For each action with one such gap and at most one object, a template with a marker in it."""
    texts: dict[object, str] = {}
    for line in grammar:
        slots = [part for part in line.parts if isinstance(part, Slot)]
        gaps = [slot for slot in slots if slot in OPEN_SLOTS]
        verbs = [verb for verb in line.verbs if not dictionary.entries[verb].meta]
        if len(gaps) != 1 or len(slots) > 2 or not verbs or () in line.parts:
            continue
        takes_number = gaps == [Slot.OTHER] and ("about",) not in line.parts
        for marker in (WORD, str(NUMBER))[: 1 + takes_number]:
            words = [min(verbs, key=lambda verb: (len(verb) < 3, len(verb)))]
            for part in line.parts:
                gap = marker if part in OPEN_SLOTS else "OBJ"
                words.append(gap if isinstance(part, Slot) else part[0])
            texts.setdefault((line.action, len(slots), marker), " ".join(words))
    if not dictionary.inform:
        texts |= {verb: f'{verb} "{WORD}"' for verb in SPEECH if verb in dictionary}
    usable = [text for text in dict.fromkeys(texts.values()) if is_allowed(text)]
    return [Template(text, (False,) * text.count("OBJ"), 0) for text in usable]


class Topics:
    def __init__(self, machine: ZMachine, dictionary: Dictionary) -> None:
        self.machine, entries = machine, dictionary.entries
        self.markers = {str(NUMBER): NUMBER}
        if WORD in dictionary:
            self.markers[WORD] = entries[dictionary.stem(WORD)].address
        self.words = {
            entry.address: stem
            for stem, entry in entries.items()
            if stem.isalnum() and not FUNCTION_WORDS.fullmatch(stem) and is_allowed(stem)
        }
        self.counts: Counter[tuple[str, str]] = Counter()
        """How often each template has been filled with each topic."""

    def watch(self, command: str) -> str:
        """Have the machine note comparisons with a command's marker. Returns that, if any."""
        for marker, value in self.markers.items():
            if marker in command:
                self.machine.watch(value)
                return marker
        self.machine.watch(-1)
        return ""

    def compared(self, marker: str) -> list[str]:
        """What the last command compared its marker with."""
        values = dict.fromkeys(self.machine.comparisons)
        values.pop(self.markers[marker], None)
        if marker == WORD:
            return [self.words[each] for each in values if each in self.words]
        return [str(each) for each in values if each <= LARGEST_NUMBER]

    def is_rare(self, template: str, topic: str) -> bool:
        """One that comes up with every noun is the parser's, and says nothing of this one."""
        self.counts[template, topic] += 1
        return self.counts[template, topic] <= FEW
