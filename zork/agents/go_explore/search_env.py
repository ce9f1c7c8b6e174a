"""A story as a tree of saved states. It can hang, so only a worker process holds one."""

import random
import zlib
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from zork.agents.go_explore.facts import Fact, FactReader
from zork.story.files import Story
from zork.story.frotz import Halted
from zork.story.machine import Machine, Reply, limit_cpu

WATCH_STEPS, WATCH_SECONDS = 16, 5.0
"""The process is killed if that many commands take that much CPU time."""
CALIBRATION_STEPS = 600


class Seed(NamedTuple):
    """Where one rollout's random numbers come from."""

    value: int
    common: bool = False
    """Common random numbers: reseed for each command, from the seed, the room and the command.

    Two plans then meet the same luck in the same fight, so few rollouts can compare them.
    Otherwise the numbers are the story's own, and the commands replay in bare Jericho.
    """


class Turn(NamedTuple):
    """A command and its answer, linked to the turn before. It holds no saved state."""

    before: Any
    command: str
    reply: Reply
    room: int
    mistake: bool = False
    """A deliberate one, which a policy must recover from but not copy."""


class Node:
    """A saved state, and the way to it."""

    __slots__ = ("commands", "ended", "lost", "reply", "room", "score", "seed", "state", "turn")

    def __init__(self, state: bytes, turn: Turn, commands: int, seed: Seed) -> None:
        self.state, self.turn, self.commands, self.seed = state, turn, commands, seed
        self.reply, self.room, self.score = turn.reply, turn.room, turn.reply.score
        self.ended, self.lost = bool(turn.reply.ending), turn.reply.ending not in ("", "won")

    def turns(self) -> list[Turn]:
        """The opening, which has no command, and every turn since."""
        turns = [self.turn]
        while turns[-1].before:
            turns.append(turns[-1].before)
        return turns[::-1]


class SearchEnv:
    """Gives commands at any node, and counts them."""

    def __init__(self, story: Story, moves: list[str]) -> None:
        limit_cpu(WATCH_SECONDS)
        self.machine, self.reader, self.steps = Machine(story), FactReader(story), 0
        self.moves = moves
        self._loaded: bytes | None = None
        self.opening = self.reset(Seed(1))
        self.reader.player = self._find_player()
        self.opening = self.reset(Seed(1))  # Again, since the room is read from the player.

    def reset(self, seed: Seed) -> Node:
        """The story's opening."""
        if seed.common:
            return Node(self.opening.state, self.opening.turn, 0, seed)
        limit_cpu(WATCH_SECONDS)
        reply = self.machine.start(seed.value)
        self._loaded = state = self.machine.save()
        return Node(state, Turn(None, "", reply, self.reader.room(state)), 0, seed)

    def step(self, node: Node, command: str, attempt: int = 0) -> Node:
        """What follows a command. Common random numbers differ for each ``attempt``."""
        machine = self.machine
        self.steps += 1
        if self.steps % WATCH_STEPS == 0:
            limit_cpu(WATCH_SECONDS)
        if node.state is not self._loaded:
            machine.load(node.state)
        if node.seed.common:
            machine.reseed(zlib.crc32(f"{attempt} {node.room} {command}".encode(), node.seed.value))
        try:
            reply = machine.send(command, node.reply)
            self._loaded = state = machine.save()
        except Halted:
            reply, state, self._loaded = node.reply._replace(ending="halted"), node.state, None
        turn = Turn(node.turn, command, reply, self.reader.room(state))
        return Node(state, turn, node.commands + 1, node.seed)

    def room_fact(self, node: Node) -> Fact:
        """The room, and whether it can be seen."""
        look, name = self.step(node, "look").reply, self.reader.objects.name(node.room).lower()
        if not name or name.startswith("("):  # The story works the name out as it prints it.
            return Fact("room", node.room, int(look.room != "Darkness"))
        return Fact("room", node.room, int(name in look.text[:200].lower()))

    def _find_player(self) -> int:
        """The object that most often moves just when the status line's room changes."""
        rng, votes, node = random.Random(0), Counter[int](), self.opening
        for _ in range(CALIBRATION_STEPS if self.moves else 0):
            after = self.step(node, rng.choice(self.moves))
            moved = self.reader.parents(node.state) != self.reader.parents(after.state)
            went = after.reply.room != node.reply.room
            for index in np.flatnonzero(moved).tolist():
                # Scenery that follows the player about is nowhere at first, or at times.
                somewhere = self.reader.objects.parent(after.state, index + 1)
                votes[index + 1] += (10 if went else -1) if somewhere else -10
            node = self.opening if after.ended else after
        return next((number for number, count in votes.most_common(1) if count > 0), 0)
