"""The words that a story's parser knows, and their parts of speech."""

from dataclasses import dataclass
from enum import IntFlag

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
    """A story's dictionary."""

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
