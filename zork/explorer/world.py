"""A story as a tree of saved moments. It can hang, so only a worker process holds one."""

import random
import zlib
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from zork.explorer.facts import Anatomy, Fact
from zork.story.files import Story
from zork.story.frotz import Halted
from zork.story.machine import Machine, Reply, limit_cpu

WATCH_STEPS, WATCH_SECONDS = 16, 5.0
"""The process is killed if that many commands take that much CPU time."""
CALIBRATION_STEPS = 600


class Dice(NamedTuple):
    """The luck of one play of a story."""

    seed: int
    keyed: bool = False
    """Roll anew for each command, from the seed, the room and the command itself.

    Two plans then meet the same luck in the same fight, so they can be compared in few plays.
    Otherwise the dice are the story's own, and the commands replay in bare Jericho.
    """


class Turn(NamedTuple):
    """A command and its answer, linked to the turn before."""

    before: Any
    command: str
    reply: Reply
    room: int
    stray: bool = False
    """A deliberate mistake, which a policy must recover from but not copy."""


class Spot(NamedTuple):
    """A moment of a story, and the way to it."""

    state: bytes
    turn: Turn
    room: int
    commands: int
    dice: Dice

    @property
    def score(self) -> int:
        """The game's points."""
        return self.turn.reply.score

    @property
    def lost(self) -> bool:
        """Whether the story has ended, other than by a win."""
        return self.turn.reply.ending not in ("", "won")

    def turns(self) -> list[Turn]:
        """The opening, which has no command, and every turn since."""
        turns = [self.turn]
        while turns[-1].before:
            turns.append(turns[-1].before)
        return turns[::-1]


class World:
    """Gives commands at any spot, and counts them."""

    def __init__(self, story: Story, moves: list[str]) -> None:
        limit_cpu(WATCH_SECONDS)
        self.machine, self.anatomy, self.steps = Machine(story), Anatomy(story), 0
        self._loaded: bytes | None = None
        self._opening: Spot | None = None
        self.anatomy.player = self._find_player(moves)
        self._opening = self.start(Dice(1))
        self.opening = self._opening.state

    def start(self, dice: Dice) -> Spot:
        """The story's opening."""
        if dice.keyed and self._opening:
            return self._opening._replace(dice=dice)
        limit_cpu(WATCH_SECONDS)
        reply = self.machine.start(dice.seed)
        self._loaded = state = self.machine.save()
        room = self.anatomy.room(state)
        return Spot(state, Turn(None, "", reply, room), room, 0, dice)

    def act(self, spot: Spot, command: str, attempt: int = 0) -> Spot:
        """What follows a command. Keyed dice fall differently for each ``attempt``."""
        machine = self.machine
        self.steps += 1
        if self.steps % WATCH_STEPS == 0:
            limit_cpu(WATCH_SECONDS)
        if spot.state is not self._loaded:
            machine.load(spot.state)
        if spot.dice.keyed:
            machine.roll(zlib.crc32(f"{attempt} {spot.room} {command}".encode(), spot.dice.seed))
        try:
            reply = machine.send(command, spot.turn.reply)
            self._loaded = state = machine.save()
        except Halted:
            reply, state, self._loaded = spot.turn.reply._replace(ending="halted"), spot.state, None
        room = self.anatomy.room(state)
        return Spot(
            state, Turn(spot.turn, command, reply, room), room, spot.commands + 1, spot.dice
        )

    def place(self, spot: Spot) -> Fact:
        """The room, and whether it can be seen."""
        look, name = self.act(spot, "look").turn.reply, self.anatomy.objects.name(spot.room).lower()
        if not name or name.startswith("("):  # The story works the name out as it prints it.
            return Fact("room", spot.room, int(look.room != "Darkness"))
        return Fact("room", spot.room, int(name in look.text[:200].lower()))

    def _find_player(self, moves: list[str]) -> int:
        """The object that most often moves just when the status line's room changes."""
        chance, votes = random.Random(0), Counter[int]()
        spot = opening = self.start(Dice(1))
        for _ in range(CALIBRATION_STEPS if moves else 0):
            after = self.act(spot, chance.choice(moves))
            moved = self.anatomy.parents(spot.state) != self.anatomy.parents(after.state)
            went = after.turn.reply.room != spot.turn.reply.room
            for index in np.flatnonzero(moved).tolist():
                # Scenery that follows the player about is nowhere at first, or at times.
                somewhere = self.anatomy.objects.parent(after.state, index + 1)
                votes[index + 1] += (10 if went else -1) if somewhere else -10
            spot = opening if after.turn.reply.ending else after
        return next((number for number, count in votes.most_common(1) if count > 0), 0)
