"""Scripted: the map of an episode, and what has been seen and tried in each of its rooms."""

import functools
import itertools
import re
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from zork.agents.general.features import CACHED, Bag
from zork.story.status import POSTURE, room_named

PAIRS = (
    "north south",
    "east west",
    "northeast southwest",
    "northwest southeast",
    "up down",
    "in out",
)
OPPOSITE = {a: b for pair in PAIRS for a, b in (pair.split(), pair.split()[::-1])}
DARK = re.compile(
    r"\Adarkness\b|pitch[ -](black|dark)|too dark to|(it is|it's) dark|can't see a thing"
)
LONGEST_DARKNESS = 240
PLACING = re.compile(r"You are |You're |This is |I am |I'm ")


class Try(NamedTuple):
    """How often a command has been given, and how things stood after the last time."""

    times: int
    worked: bool
    room: int
    changes: int
    progress: int


@dataclass(eq=False)
class Target:
    """What a command acts on: a ``thing``, an ``exit``, or for a bare verb the ``room``."""

    kind: str
    noun: str
    adjective: str = ""
    name: Bag = ()
    context: Bag = ()
    """Of its latest mention."""
    where: str = ""
    """``held``, ``seen`` in the surroundings, ``gone`` from them, or only ``heard`` of."""
    text: str = ""
    """All that has been said of it."""
    description: Bag = ()
    taking: Bag = ()
    """The reply to ``take``, which tells a person from a fixture."""
    reply: Bag = ()
    news: int = 0
    """How many of its replies had never been heard before."""
    ambiguous: bool = False
    missing: bool = False
    """Whether the story has said that it is not here, since it was last mentioned anew."""
    tries: dict[tuple[int, "Target | None"], Try] = field(default_factory=dict)
    """By the number of the form, and the tool."""
    ratings: Any = None

    def forget(self) -> None:
        """As if it had never been tried."""
        self.tries, self.reply, self.ratings = {}, (), None

    @property
    def phrase(self) -> str:
        return f"{self.adjective} {self.noun}".strip() if self.ambiguous else self.noun


@dataclass(eq=False)
class Room:
    number: int
    name: str
    dark: bool
    text: str = ""
    itself: Target = field(default_factory=lambda: Target("room", ""))
    exits: dict[str, Target] = field(default_factory=dict)
    things: list[Target] = field(default_factory=list)
    ways: dict[str, "Room"] = field(default_factory=dict)
    """Where commands have led. The way back is presumed until it fails."""
    blocked: dict[str, "Room"] = field(default_factory=dict)
    """Ways that have failed since the room last changed."""
    credit: Counter[str] = field(default_factory=Counter)
    """For each way, 1 when it leads on, less 1 each time that it has failed since."""
    refusals: str = ""
    """The replies to moves that failed, which often name the exits."""
    changes: int = 0
    promise: list[float] = field(default_factory=list)
    """The utilities of its best commands, when they were last rated."""
    rated_at: int = 0


def is_dark(surroundings: str) -> bool:
    return len(surroundings) < LONGEST_DARKNESS and bool(DARK.search(surroundings.lower()))


@functools.lru_cache(CACHED)
def identity(surroundings: str) -> tuple[str, str]:
    """A room's heading, and the first line of its description. One may have only the second."""
    heading = room_named(surroundings, [])
    lines = [line.strip() for line in surroundings.splitlines() if line.strip()] or [""]
    if not heading:
        first = next(filter(PLACING.match, lines), lines[0])
        return POSTURE.sub("", first).partition(". ")[0], ""
    after = [later for line, later in itertools.pairwise(lines) if heading in line]
    return heading, after[0][:400] if after else ""


class Atlas:
    """Rooms are told apart by their text, and dark ones by the way that leads to them."""

    def __init__(self) -> None:
        self.here = Room(0, "", False)
        self.rooms: list[Room] = []
        self.known: dict[tuple[str, str], Room] = {}
        self._arrival: tuple[Room, str] | None = None
        self._routes: dict[Room, tuple[int, str]] = {}

    def update(self, command: str, response: str, surroundings: str) -> bool:
        """Follow a command, and say whether it led to another room."""
        before, is_move = self.here, command in OPPOSITE or command in self.here.ways
        if is_dark(surroundings) and before.dark:
            stayed = not (is_move and is_dark(response))
        else:  # A story prints the heading of a room that the player comes to.
            name, description = identity(surroundings)
            unannounced = description and name not in response and not before.dark and command
            stayed = surroundings == before.text or bool(unannounced and self.rooms)
        if stayed and self.rooms:
            self._block(command)
            return False
        self.here = room = self._recognise(surroundings, before.ways.get(command), is_move)
        self._routes = {}
        if room is before:
            self._block(command)
            return False
        if before.dark != room.dark and not is_move and self._arrival:
            before, command = self._arrival  # A light came on or went out.
        if command and before in self.rooms and before is not room:
            before.ways[command], self._arrival = room, (before, command)
            before.blocked.pop(command, None)
            before.credit[command] = 1
            if (back := OPPOSITE.get(command)) and back not in room.blocked:
                room.ways.setdefault(back, before)
        return True

    def changed(self) -> None:
        """Something has happened here, so a way that failed may be open now."""
        here, self._routes = self.here, {}
        here.changes += 1
        for command in [each for each in here.blocked if here.credit[each] > -2]:
            here.ways[command] = here.blocked.pop(command)

    def routes(self) -> dict[Room, tuple[int, str]]:
        """For each room that can be reached: how far it is, and the first command of the way."""
        if not self._routes:
            self._routes, queue = {self.here: (0, "")}, deque([self.here])
            while queue:
                distance, first = self._routes[room := queue.popleft()]
                for command, other in room.ways.items():
                    if other not in self._routes:
                        self._routes[other] = distance + 1, first or command
                        queue.append(other)
        return self._routes

    def _block(self, command: str) -> None:
        if command in (here := self.here).ways:
            here.blocked[command], self._routes = here.ways.pop(command), {}
            here.credit[command] -= 1

    def _recognise(self, surroundings: str, expected: Room | None, is_move: bool) -> Room:
        key = name, _ = identity(surroundings)
        if is_dark(surroundings):
            return expected if expected and expected.dark else self._add(name, dark=True)
        if key not in self.known:  # A description may change, under the same heading.
            likely = expected if is_move else self.here
            same = likely and likely.name == name and not likely.dark and self.rooms
            self.known[key] = likely if likely and same else self._add(name, dark=False)
        return self.known[key]

    def _add(self, name: str, *, dark: bool) -> Room:
        self.rooms.append(Room(len(self.rooms) + 1, name, dark))
        return self.rooms[-1]
