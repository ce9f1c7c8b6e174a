"""Go-Explore's cells: facts, read from the object table and globals that every story has."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from zork.story.files import Story
from zork.story.memory import Header, ObjectTable, word_at

GLOBALS = 240


class Fact(NamedTuple):
    """Something that a command can bring about.

    ========  ===========  ==========================================================
    kind      subject      value
    ========  ===========  ==========================================================
    room      the room     1 if ``look`` names it, which it does not in the dark
    held      an object
    dropped   an object
    in        an object    what holds it; 0 once it has left the game
    var       a global     its value
    flag      an object    twice the attribute's number, plus 1 if it is set
    paid      a command    (points came, and nothing else could be seen to change)
    ========  ===========  ==========================================================
    """

    kind: Literal["room", "held", "dropped", "in", "var", "flag", "paid"]
    subject: int
    value: int = 0


class Step(NamedTuple):
    """Walk to a room, and give a command until a fact holds. For a room, the walk is all."""

    room: int
    command: str
    fact: Fact


Plan = tuple[Step, ...]


def read_plan(stored: Sequence[Any]) -> Plan:
    """A plan that has been through JSON."""
    return tuple(Step(room, command, Fact(*fact)) for room, command, fact in stored)


class FactReader:
    """Reads facts from a machine's state. With no ``player``, the world is one room."""

    def __init__(self, story: Story, player: int = 0) -> None:
        self.objects, self.player = ObjectTable(story.data), player
        start, size = self.objects.start, self.objects.record_size
        self.table = slice(start, start + self.objects.count * size)
        first = word_at(story.data, Header.GLOBALS)
        self.globals = slice(first, first + 2 * GLOBALS)

    def room(self, state: bytes) -> int:
        """What holds the player."""
        return self.objects.parent(state, self.player) if self.player else 0

    def held(self, state: bytes) -> list[int]:
        """The objects in the player's hands."""
        found = np.flatnonzero(self.parents(state) == self.player) + 1
        return found.tolist() if self.player else []

    def parents(self, state: bytes) -> np.ndarray:
        """What holds each object, from the first."""
        links = self._records(state)[:, self.objects.flag_bytes :]
        return links[:, 0] if self.objects.small else links[:, 0].astype(int) << 8 | links[:, 1]

    def holds(self, state: bytes, fact: Fact) -> bool:
        """Whether a fact is true. Of a room, only the place is looked at."""
        kind, subject, value = fact
        if kind == "var":
            return word_at(state, self.globals.start + 2 * subject) == value
        if kind == "flag":
            record = self.table.start + (subject - 1) * self.objects.record_size
            return state[record + value // 16] >> (7 - value // 2 % 8) & 1 == value & 1
        if kind in ("room", "paid"):
            return kind == "room" and self.room(state) == subject
        parent = self.objects.parent(state, subject)
        return parent == value if kind == "in" else (parent == self.player) == (kind == "held")

    def changes(self, before: bytes, after: bytes) -> list[Fact]:
        """The facts that have come true, apart from where the player is."""
        facts, objects, width = [], self.objects, self.objects.flag_bytes
        for index in np.flatnonzero(self.parents(before) != self.parents(after)).tolist():
            number = index + 1
            old, new = objects.parent(before, number), objects.parent(after, number)
            if self.player and new == self.player:
                facts.append(Fact("held", number))
            elif self.player and old == self.player and new == self.room(after):
                facts.append(Fact("dropped", number))
            elif number != self.player:
                facts.append(Fact("in", number, new))
        values = np.frombuffer(after[self.globals], ">u2")
        changed = np.flatnonzero(np.frombuffer(before[self.globals], ">u2") != values)
        facts += [Fact("var", index, int(values[index])) for index in changed.tolist()]
        flags = [np.unpackbits(self._records(s)[:, :width], axis=1) for s in (before, after)]
        for index, bit in np.argwhere(flags[0] != flags[1]).tolist():
            facts.append(Fact("flag", index + 1, 2 * bit + int(flags[1][index, bit])))
        return facts

    def _records(self, state: bytes) -> np.ndarray:
        return np.frombuffer(state[self.table], np.uint8).reshape(self.objects.count, -1)
