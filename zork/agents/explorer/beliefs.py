"""What the player believes about the story, from its text and the operators that it has used."""

import copy
from collections.abc import Callable, Iterable
from typing import Self

from zork.agents.explorer.model import NOT_HELD, ROOM, Fact, Light, Operator, WorldModel
from zork.agents.explorer.reader import Percept

LOST = 0
DEEPEST = 8


class Beliefs:
    def __init__(self, model: WorldModel) -> None:
        self.model, self.index, self.player = model, model.index, model.player
        self.facts = dict(model.opening)
        self.value: Callable[[int], int | None] = self.facts.get
        """A variable's value. Training may replace this with a look at the story's memory."""
        self.place, self.dark = model.start, False
        """The place is 0 while it is unknown."""
        self.held = self.visible = frozenset[int]()
        self.handled: set[int] = set()
        """The things that have been in hand."""
        self.visited: set[int] = set()
        self.burnt_out: set[int] = set()
        self.crossed = frozenset[Operator]()
        """The moves with effects that have been made."""
        self.reply = ""

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.facts, twin.handled = dict(self.facts), set(self.handled)
        twin.value, twin.burnt_out, twin.index = (
            twin.facts.get,
            set(self.burnt_out),
            self.model.index,
        )
        twin.visited = set(self.visited)
        return twin

    def observe(self, command: str, reply: str, percept: Percept) -> None:
        """Take in a command, whoever gave it, and what followed."""
        before, facts, self.reply, self.dark = self.place, self.facts, reply, percept.dark
        moves = [each for each in self.index.commands.get((before, command), ()) if each.to]
        expected = [each.to for each in moves] + [before]
        if percept.places:  # Dead reckoning tells apart those that look alike.
            nearby = [each.to for each in self.index.exits.get(before, ())]
            candidates = (*expected, *nearby, percept.places[0])
            self.place = next(place for place in candidates if place in percept.places)
        else:
            self.place = expected[0]
        for move in moves:
            if move.to == self.place and move.effects and not (move.once and move in self.crossed):
                facts.update(fact for fact in move.effects if -fact[0] not in self.model.things)
                self.crossed |= {move}
            if move.to == self.place:
                facts.update(fact for fact, thing in move.mishaps if thing in self.held)

        room = self.place & ROOM
        self.visited.add(self.place)
        if percept.held != self.held:
            facts.update((-thing, LOST) for thing in self.held if facts[-thing] == self.player)
            facts.update((-thing, self.player) for thing in percept.held)
            self.handled |= percept.held
        self.held, self.visible = percept.held, percept.visible
        for thing in self.visible:
            if facts[-thing] != room and self.room_of(thing, facts.get) != room:
                facts[-thing] = room

    def assume(self, operator: Operator) -> None:
        """Take it that an operator has worked. What is in hand is known better from the text."""
        for variable, value in operator.effects:
            if -variable not in self.held and not (variable < 0 and value == self.player):
                self.facts[variable] = value

    def doubt(self, facts: Iterable[Fact]) -> bool:
        """Stop believing some facts. Returns whether any was believed."""
        believed = [(v, value) for v, value in facts if v > 0 and self.facts.get(v) == value]
        self.facts.update((variable, int(not value)) for variable, value in believed)
        return bool(believed)

    def holds(self, fact: Fact) -> bool:
        variable, value = fact
        if value == NOT_HELD:
            return -variable not in self.held
        if variable < 0 and value == self.player:
            return -variable in self.held
        return self.value(variable) == value

    def room_of(self, number: int, value: Callable[[int], int | None] | None = None) -> int:
        """The room that an object is in, or ``LOST``."""
        for _ in range(DEEPEST):
            number = (value or self.value)(-number) or LOST
            if number == self.player:
                return self.place & ROOM
            if number == LOST or number in self.index.rooms:
                return number
        return LOST

    def lights(self) -> list[Light]:
        """Those that have not burnt out."""
        return [each for each in self.model.lights if each.thing not in self.burnt_out]

    def shines(self, light: Light) -> bool:
        return all(map(self.holds, light.facts))

    def lit_by_itself(self, place: int) -> bool:
        """Whether a place needs no light to be carried there."""
        return not self.model.places[place].dark or any(
            each.thing not in self.held
            and self.room_of(each.thing) == place & ROOM
            and each.thing in self.handled
            and self.shines(each)
            for each in self.lights()
        )
