"""A story's memory as variables, which the search can read, compare and edit."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from zork.agents.explorer.model import NOT_HELD, ROOM, Fact
from zork.story.files import Story
from zork.story.machine import Ending, announced_ending
from zork.story.memory import Header, ObjectTable, word_at
from zork.story.status import score_in_words
from zork.story.zmachine import ZMachine
from zork.story.zmachine.cpu import Stop
from zork.story.zmachine.decode import MEMORY, compiled

GLOBALS = 240
BYTE, WORD, ATTRIBUTES, PARENT = range(4)
MARKED_SCORE = 37
DEEPEST = 12
BLOCK = 64
"""So many bytes are compared at once."""


@compiled
def _differing(
    state: np.ndarray,
    memory: np.ndarray,
    watched: np.ndarray,
    kinds: np.ndarray,
    layout: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill ``found`` with the variables that differ in a state, and return how many there are."""
    first_global, first_link, record_size, count = layout[2], layout[3], layout[4], 0
    for block in range(layout[0], layout[1], BLOCK):
        end, any_bits = min(block + BLOCK, layout[1]), np.uint8(0)
        for index in range(np.uint64(block), np.uint64(end)):
            any_bits |= (state[np.uint64(MEMORY) + index] ^ memory[index]) & watched[index]
        for at in range(block, end if any_bits else block):
            bits = (state[MEMORY + at] ^ memory[at]) & watched[at]
            for bit in range(8 if bits else 0):
                variable = 8 * (at - (at - first_global) % 2 * (kinds[at] == WORD))
                if kinds[at] == ATTRIBUTES:
                    variable += bit
                elif kinds[at] == PARENT:
                    variable = -((at - first_link) // record_size)
                if bits & 128 >> bit and not (count and found[count - 1] == variable):
                    found[count], count = variable, count + 1
    return count


class World:
    """Variables are the globals, and the objects' parents, attributes and bytes of properties."""

    def __init__(self, story: Story, opening: bytes) -> None:
        """``opening`` is a state of Jericho's."""
        self.machine = machine = ZMachine(story)
        self.objects = objects = ObjectTable(story.data)
        self.opening, self.memory = machine.adopt(opening), machine.memory.data
        self.globals = word_at(story.data, Header.GLOBALS)
        room = word_at(story.data, Header.OBJECTS) - self.globals  # Infocom left out unused ones.
        end = self.globals + (room if 0 < room < 2 * GLOBALS else 2 * GLOBALS)
        self.global_variables = range(8 * self.globals, 8 * end, 16)
        self.first_link = objects.start - objects.record_size + objects.flag_bytes
        self.numbers = range(1, objects.count + 1)
        self._owners = {at: n for n in self.numbers for at in objects.property_bytes(n)}
        last = min(max(self._owners, default=0) + 1, machine.static)

        size = machine.static // 8 * 8
        self.kinds = bytearray(machine.static + 2 * GLOBALS)
        self.watched = np.zeros(len(self.kinds), np.uint8)
        """The bits of memory that belong to variables, less those that are ignored."""
        self.watched[[at for at in self._owners if at < last]] = 255
        self.watched[self.globals : end] = 255
        self.kinds[self.globals : end] = [WORD] * (end - self.globals)
        for number in self.numbers:
            link = self.link(number)
            own = slice(link - objects.flag_bytes, link + (1 if objects.small else 2))
            self.kinds[own] = [ATTRIBUTES] * objects.flag_bytes + [PARENT] * (own.stop - link)
            self.watched[own] = 255
        self.span = slice(
            min(objects.start, self.globals) // 8 * 8,
            min(max(last, end) // 8 * 8 + 8, size),
        )
        self._differences = np.zeros(8 * size, np.int64)
        layout = self.span.start, self.span.stop, self.globals, self.first_link, objects.record_size
        tables = machine.memory, self.watched, np.frombuffer(self.kinds, np.uint8), np.array(layout)
        self._comparing = *tables, self._differences
        self.reads = machine.reads[self.span]
        self.ending: Ending = ""
        self.player = self.outside = 0
        self.score_address = self._find_score()

    def send(self, command: str, *, trace: bool = False) -> None:
        """Type a command, and set ``ending``."""
        stop = self.machine.send(command, trace=trace)
        self.ending = (
            stop and ("halted" if stop == Stop.HALTED else announced_ending(self.machine.text))
        ) or ""

    def load(self, state: bytes, facts: Iterable[Fact] = (), seed: int | None = None) -> None:
        """Go to a state, make some facts true in it, and perhaps give it other random numbers."""
        self.machine.load(state)
        self.ending = ""
        for variable, value in facts:
            self.assign(variable, value)
        if seed is not None:
            self.machine.reseed(seed)

    def ask(self, command: str) -> str:
        """What a command would print. The state is left as it is."""
        state = self.machine.save()
        self.machine.reseed(1)
        self.machine.send(command)
        text = self.machine.text.rstrip().removesuffix(">")
        self.machine.load(state)
        return text

    def link(self, number: int) -> int:
        """The address of an object's parent."""
        return self.first_link + number * self.objects.record_size

    def value(self, variable: int, memory: Any = None) -> int:
        memory = memory or self.memory
        if variable < 0:
            at = self.first_link - variable * self.objects.record_size
            return memory[at] if self.objects.small else memory[at] << 8 | memory[at + 1]
        at = variable >> 3
        kind = self.kinds[at]
        if kind == ATTRIBUTES:
            return memory[at] >> 7 - (variable & 7) & 1
        return memory[at] << 8 | memory[at + 1] if kind == WORD else memory[at]

    def value_in(self, state: bytes, variable: int) -> int:
        return self.value(variable, memoryview(state)[MEMORY:])

    def holds(self, facts: Iterable[Fact]) -> bool:
        return all(
            self.value(variable) != self.player
            if value == NOT_HELD
            else self.value(variable) == value
            for variable, value in facts
        )

    def assign(self, variable: int, value: int) -> None:
        at, memory = variable >> 3, self.memory
        if variable < 0:
            if self.value(variable) != value and -variable not in self.ancestors(value):
                self.machine.move(-variable, value)
        elif self.kinds[at] == ATTRIBUTES:
            bit = 128 >> (variable & 7)
            memory[at] = memory[at] | bit if value else memory[at] & ~bit
        elif self.kinds[at] == WORD:
            memory[at], memory[at + 1] = value >> 8, value & 255
        else:
            memory[at] = value

    def bits(self, variable: int) -> tuple[int, int]:
        """The address by which a read of a variable is recorded, and the bits."""
        if variable < 0:
            return self.link(-variable), 255
        at = variable >> 3
        return at, 128 >> (variable & 7) if self.kinds[at] == ATTRIBUTES else 255

    def ignore(self, variable: int) -> None:
        at, bits = self.bits(variable)
        wide = self.kinds[at] == WORD or (variable < 0 and not self.objects.small)
        self.watched[at : at + 1 + wide] &= 255 - bits

    def owner(self, variable: int) -> int:
        """The object whose parent or attribute a variable is, or 0."""
        if variable < 0:
            return -variable
        if self.kinds[variable >> 3] != ATTRIBUTES:
            return 0
        return ((variable >> 3) - self.objects.start) // self.objects.record_size + 1

    def concerns(self, variable: int) -> int:
        """The object that a variable belongs to, even as a property, or 0."""
        return self.owner(variable) or self._owners.get(variable >> 3, 0)

    def attributes(self, number: int) -> range:
        """An object's attributes, as variables."""
        return range(8 * (self.link(number) - self.objects.flag_bytes), 8 * self.link(number))

    def looks(self, number: int) -> bytes:
        """An object's attributes, less those that are ignored."""
        own = slice(self.link(number) - self.objects.flag_bytes, self.link(number))
        return (self.machine.memory[own] & self.watched[own]).tobytes()

    def changes(self, state: bytes) -> list[Fact]:
        """The facts that hold now and did not in a state, apart from where the player is."""
        count = _differing(np.frombuffer(state, np.uint8), *self._comparing)
        variables = self._differences[:count].tolist() if count else ()
        return [(each, self.value(each)) for each in variables if each != -self.player]

    def was_read(self, variable: int) -> bool:
        """Whether a variable has been read since ``reads`` was cleared."""
        at, bits = self.bits(variable)
        return bool(self.machine.reads[at] & bits)

    def ancestors(self, number: int) -> list[int]:
        """An object and all that hold it, up to its room."""
        chain: list[int] = []
        while 0 < number <= self.objects.count and number != self.outside and len(chain) < DEEPEST:
            chain.append(number)
            number = self.value(-number)
        return chain

    def children(self, number: int) -> list[int]:
        width, found = 1 if self.objects.small else 2, list[int]()
        at = self.link(number) + 2 * width
        while child := int.from_bytes(self.memory[at : at + width]):
            if child in found or child > self.objects.count:
                break
            found.append(child)
            at = self.link(child) + width
        return found

    def contents(self, number: int) -> list[int]:
        """All that is within an object, however deep."""
        found = self.children(number)
        for each in found:
            found += [child for child in self.children(each) if child not in found]
        return found

    @property
    def place(self) -> int:
        holder = self.value(-self.player)
        if not holder or self.value(-holder) in (0, self.outside):
            return holder
        return holder << 16 | (self.ancestors(holder) or [0])[-1] & ROOM

    @property
    def score(self) -> int:
        at = self.score_address
        return ((self.memory[at] << 8 | self.memory[at + 1]) ^ 0x8000) - 0x8000

    def pack(self, state: bytes) -> bytes:
        """A state in a few hundred bytes: how it differs from the opening."""
        return zlib.compress(self._from_opening(state), 1)

    def unpack(self, packed: bytes) -> bytes:
        return self._from_opening(zlib.decompressobj().decompress(packed, len(self.opening)))

    def _from_opening(self, state: bytes) -> bytes:
        return (np.frombuffer(state, np.uint8) ^ np.frombuffer(self.opening, np.uint8)).tobytes()

    def _find_score(self) -> int:
        """The global that the answer to ``score`` follows, or else that of the status line."""
        for variable in self.global_variables:
            self.load(self.opening, [(variable, MARKED_SCORE)])
            if score_in_words(self.ask("score")) == MARKED_SCORE:
                return variable >> 3
        return self.globals + 2
