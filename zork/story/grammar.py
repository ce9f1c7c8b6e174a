"""The two tables of a story's parser: the words that it knows, and the sentences that it accepts.

The latter stands at the start of static memory: one pointer for each verb, to a count of lines
and then the lines. Infocom and Inform each had two formats of line, and no story says which it
uses. The right one is that in which every verb's lines end where the next verb's begin.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag

from shared.errors import UserError
from zork.story.files import Story
from zork.story.memory import Header, is_inform, text_at, word_at


class InfocomFlag(IntFlag):
    """The first data byte of an entry. Its two lowest bits say whose value comes first."""

    PREPOSITION = 0x08
    DIRECTION = 0x10
    ADJECTIVE = 0x20
    VERB = 0x40
    NOUN = 0x80


class InformFlag(IntFlag):
    """The first data byte of an entry."""

    VERB = 0x01
    META = 0x02
    PREPOSITION = 0x08
    NOUN = 0x80


@dataclass(frozen=True)
class Entry:
    """One word, cut to the length that the parser reads."""

    stem: str
    address: int
    noun: bool
    adjective: bool
    meta: bool
    verb: int | None
    """Its row in the grammar table."""
    preposition: int | None
    """The number by which the grammar table refers to it."""


class Dictionary:
    def __init__(self, story: Story) -> None:
        data = story.data
        self.stem_length = 6 if story.version <= 3 else 9
        self.inform = is_inform(data)
        try:
            address = word_at(data, Header.DICTIONARY)
            address += 1 + data[address]  # Past the list of separators.
            size, count = data[address], word_at(data, address + 1)
            entries = [self._entry(data, address + 3 + index * size) for index in range(count)]
        except IndexError:
            raise UserError(f"the dictionary of {story.path} is damaged; copy it again") from None
        self.entries = {entry.stem: entry for entry in entries}

    def stem(self, word: str) -> str:
        """As much of a lower-case word as the parser reads."""
        return word[: self.stem_length]

    def __contains__(self, word: str) -> bool:
        return self.stem(word) in self.entries

    def _entry(self, data: bytes, address: int) -> Entry:
        start = address + self.stem_length * 2 // 3
        flags, first, second = (data[start + offset] for offset in range(3))
        stem = text_at(data, address)
        if self.inform:
            return Entry(
                stem,
                address,
                noun=bool(flags & InformFlag.NOUN),
                adjective=bool(flags & InformFlag.NOUN),  # Inform does not tell them apart.
                meta=bool(flags & InformFlag.META),
                verb=255 - first if flags & InformFlag.VERB else None,
                preposition=second if flags & InformFlag.PREPOSITION else None,
            )
        verb = first if flags & 3 == 1 else second
        preposition = first if flags & 3 == 0 else second
        return Entry(
            stem,
            address,
            noun=bool(flags & InfocomFlag.NOUN),
            adjective=bool(flags & InfocomFlag.ADJECTIVE),
            meta=False,
            verb=255 - verb if flags & InfocomFlag.VERB else None,
            preposition=preposition if flags & InfocomFlag.PREPOSITION else None,
        )


class Slot(Enum):
    """A gap in a line."""

    THING = "any object"
    HELD = "an object that the player carries"
    ELSEWHERE = "an object that need not be in sight, such as a spell"
    OTHER = "a number, a topic, or something that only the story's own code can read"


Part = Slot | tuple[str, ...]
"""A gap, or the synonyms of a preposition."""


@dataclass(frozen=True)
class Line:
    """One form of sentence. Lines with the same action mean the same."""

    verbs: tuple[str, ...]
    parts: tuple[Part, ...]
    action: int
    kinds: tuple[int, ...] = ()
    """In Infocom's tables, for each gap: the attribute of the things that suit it, or 0."""


class Token(IntEnum):
    """The kinds of token in Inform's second format."""

    ELEMENTARY = 1
    PREPOSITION = 2
    FILTERED = 3
    ATTRIBUTE = 4
    SCOPE = 5
    END = 15


INFORM_ELEMENTARY = {0: Slot.THING, 2: Slot.THING, 5: Slot.THING, 6: Slot.THING}
INFORM_ELEMENTARY |= {1: Slot.HELD, 3: Slot.HELD, 4: Slot.HELD}
MOST_PARTS = 32
INFORM_ALTERNATIVE = 0x10
INFORM_FIRST_PREPOSITION = 180
INFOCOM_MUST_HAVE, INFOCOM_ON_PLAYER, INFOCOM_IN_ROOM = 0x02, 0xC0, 0x30

Read = tuple[list[Part], int, int, tuple[int, ...]]
"""A line's parts, its action, the address after it, and its kinds."""


def read_grammar(story: Story, dictionary: Dictionary) -> list[Line]:
    """Every line of the story's grammar."""
    table = _Table(story.data, dictionary)
    inform, infocom = (table.inform_2, table.inform_1), (table.infocom_fixed, table.infocom_short)
    for read_line in inform if dictionary.inform else infocom:
        with suppress(IndexError, ValueError):
            if lines := list(table.lines(read_line)):
                return lines
    raise UserError(
        f"{story.path} has no grammar table of Infocom's or Inform's, "
        "so commands cannot be made for it; choose another story"
    )


class _Table:
    def __init__(self, data: bytes, dictionary: Dictionary) -> None:
        self.data = data
        self.entries = list(dictionary.entries.values())
        self.by_address = {entry.address: entry.stem for entry in self.entries}

    def lines(self, read_line: Callable[[int], Read]) -> Iterator[Line]:
        start = word_at(self.data, Header.STATIC_MEMORY)
        pointers = [word_at(self.data, at) for at in range(start, word_at(self.data, start), 2)]
        if len(pointers) > 256:
            raise ValueError("a verb's number is one byte")
        for number, pointer in enumerate(pointers):
            verbs = tuple(entry.stem for entry in self.entries if entry.verb == number)
            address = pointer + 1
            for _ in range(self.data[pointer]):
                parts, action, address, kinds = read_line(address)
                yield Line(verbs, tuple(parts), action, kinds)
            # Some of Infocom's releases, such as Zork I's 88, put a zero after each verb's lines.
            padded = read_line == self.infocom_fixed and self.data[address] == 0
            if pointer != max(pointers) and {address, address + padded}.isdisjoint(pointers):
                raise ValueError("the lines are in another format")

    def infocom_fixed(self, address: int) -> Read:
        count, first, second, *kinds, where, where_second, action = self.data[address : address + 8]
        slots = [(first, where), (second, where_second)][: count & 3]
        return self._infocom_parts(slots), action, address + 8, tuple(kinds[: len(slots)])

    def infocom_short(self, address: int) -> Read:
        head, action, kind, where, second, other, where_second = self.data[address : address + 7]
        first, second = (code | 0xC0 if code & 0x3F else 0 for code in (head, second))
        slots = [(first, where), (second, where_second)][: head >> 6]
        end = address + (2, 4, 7)[head >> 6]
        return self._infocom_parts(slots), action, end, (kind, other)[: len(slots)]

    def inform_1(self, address: int) -> Read:
        count, *tokens, action = self.data[address : address + 8]
        parts: list[Part] = []
        for token in tokens:
            if token >= INFORM_FIRST_PREPOSITION:
                parts.append(self._preposition(token))
            elif count:
                count -= 1
                is_object = 16 <= token < 48 or token >= 128  # A filter or an attribute.
                slot = Slot.THING if is_object else INFORM_ELEMENTARY.get(token, Slot.OTHER)
                parts.append(Slot.ELSEWHERE if 80 <= token < 128 else slot)
        return parts, action, address + 8, ()

    def inform_2(self, address: int) -> Read:
        action = word_at(self.data, address)
        address += 2
        parts: list[Part] = []
        while (token := self.data[address]) != Token.END:
            kind, value = token & 15, word_at(self.data, address + 1)
            address += 3
            if len(parts) > MOST_PARTS:
                raise ValueError("the line never ends")
            if kind == Token.PREPOSITION:
                earlier = parts.pop() if token & INFORM_ALTERNATIVE else ()
                if isinstance(earlier, Slot) or value not in self.by_address:
                    raise ValueError("not a preposition")
                parts.append((*earlier, self.by_address[value]))
            elif kind == Token.ELEMENTARY:
                parts.append(INFORM_ELEMENTARY.get(value, Slot.OTHER))
            elif kind == Token.SCOPE:
                parts.append(Slot.ELSEWHERE)
            else:
                is_object = kind in (Token.FILTERED, Token.ATTRIBUTE)
                parts.append(Slot.THING if is_object else Slot.OTHER)
        return parts, action, address + 1, ()

    def _infocom_parts(self, slots: list[tuple[int, int]]) -> list[Part]:
        parts: list[Part] = []
        for preposition, where in slots:
            if preposition:
                parts.append(self._preposition(preposition))
            only_on_player = where & INFOCOM_ON_PLAYER and not where & INFOCOM_IN_ROOM
            parts.append(Slot.HELD if where & INFOCOM_MUST_HAVE or only_on_player else Slot.THING)
        return parts

    def _preposition(self, number: int) -> tuple[str, ...]:
        return tuple(entry.stem for entry in self.entries if entry.preposition == number)
