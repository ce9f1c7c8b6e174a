"""The interpreter in a process of its own, so that a hang or a crash costs one episode.

The worker process remembers nothing: each request carries the state to go on from. Many episodes
can thus share one worker, and losing it loses none of the others.
"""

import functools
import os
import re
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, Self

from shared.errors import UserError, require_extra
from shared.workers import Worker, WorkerLost
from zork.story import Halted
from zork.story.files import Story
from zork.story.grammar import Dictionary, read_grammar
from zork.story.machine import OPENING_CPU_LIMIT, Machine, Reply, limit_cpu

COMMAND_LIMIT = 76
"""The shortest line that any story's parser takes whole."""
FORBIDDEN = re.compile(
    r"[^ -~]|[#$\\]|^[ .]*/"
    r"|(?<![a-z])(?:save|quit|q|undo|replay)(?![a-z])"
    r"|(?<![a-z])(?:restor|restar|script|unscri|noscri|transc|recording)",
    re.IGNORECASE,
)
"""What would reach the user's files, rewind the story or drive Frotz. Parsers read six letters."""
TIMEOUT = 300.0
"""A worker that neither answers nor uses its CPU time is given up after this many seconds."""
STORY_FAULTS = (0, 1, -signal.SIGSEGV, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGABRT)
"""How Frotz exits when a story makes it crash. A hang is ended by SIGPROF."""


class Snapshot(NamedTuple):
    """A story between two commands."""

    state: bytes
    reply: Reply
    surroundings: str
    """What ``look`` would print."""
    inventory: str
    """What ``inventory`` would print."""
    answers: tuple[str, ...] = ()
    """At the opening: what was typed to get past title pages and questions."""


Request = tuple[Snapshot | None, int | str]
"""A command for a snapshot, or a seed for a new episode."""


def is_allowed(command: str) -> bool:
    """Whether a command may be sent to a story."""
    return len(command) <= COMMAND_LIMIT and not FORBIDDEN.search(command)


class Interpreter:
    """Runs one story in a worker process, which it starts and replaces as needed."""

    def __init__(self, story: Story) -> None:
        require_extra("zork", ["jericho"])
        self.story = story
        self._worker: Worker[_Server] | None = None
        self._lock = threading.Lock()
        self._fault = "crashes"

    def __deepcopy__(self, _: object) -> Self:
        return self  # The worker remembers nothing, so copies of an env can share it.

    def __reduce__(self) -> tuple[type[Self], tuple[Story]]:
        return type(self), (self.story,)

    def start(self, seed: int, *, peek: bool = True) -> Snapshot:
        """The opening of the story. Without ``peek``, surroundings and inventory stay empty."""
        snapshot = self._request([(None, seed)], peek)[0]
        if snapshot and not snapshot.reply.ending:
            return snapshot
        fault = "ends" if snapshot else self._fault
        raise UserError(
            f"{self.story.path} {fault} in Jericho's interpreter before it takes a command; "
            "choose another story"
        )

    def send(
        self, requests: Sequence[tuple[Snapshot, str]], *, peek: bool = True
    ) -> list[Snapshot | None]:
        """What follows each command at its snapshot, or None where the story hung or crashed."""
        if refused := [command for _, command in requests if not is_allowed(command)]:
            raise ValueError(f"{refused[0]!r} must not be sent to a story")
        return self._request(requests, peek)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def _request(self, requests: Sequence[Request], peek: bool) -> list[Snapshot | None]:
        with self._lock:
            worker = self._worker = self._worker or Worker(_Server, self.story)
            try:
                worker.submit(_Server.answer, requests, peek)
                return list(worker.result(TIMEOUT))
            except WorkerLost:
                self._worker = None
                self._fault = fault_of(worker)
            except BaseException:
                self.close()  # Its unread answer would be taken for that of the next call.
                raise
        if len(requests) == 1:
            return [None]
        return [self._request([each], peek)[0] for each in requests]  # To find the one at fault.


@contextmanager
def playable(story: Story, *, general: bool = False) -> Iterator[Interpreter]:
    """An interpreter for a story that our agents can play. Any other is refused at once.

    The ``general`` agent needs neither a grammar table nor the names of rooms.
    """
    if not general:
        read_grammar(story, Dictionary(story))
    with closing(Interpreter(story)) as interpreter:
        opening = interpreter.start(1)
        if opening.surroundings == opening.inventory:
            raise UserError(
                f"{story.path} never comes to a prompt that understands commands: it stays at a "
                "menu, a question or a blank screen; choose another story"
            )
        if not (opening.reply.room or general):
            raise UserError(f"{story.path} names no room, which agents need; choose another story")
        yield interpreter


def fault_of(lost: Worker[Any]) -> str:
    """What the story did to its worker. A death from any other cause is no part of the game."""
    status = lost.process.exitcode
    if status == -signal.SIGPROF:
        return "hangs"
    if status in STORY_FAULTS:
        return "crashes"
    raise UserError(
        f"the interpreter died: process {lost.process.pid} was killed from outside, perhaps for "
        "want of memory; the unfinished play is left out, so run it again"
    )


def confine_frotz() -> None:
    """In a worker: keep Frotz's error messages off the screen, and its transcripts off the disk."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # No file can be made in a folder that has been removed.


class _Server:
    """The worker's side of an ``Interpreter``."""

    def __init__(self, story: Story) -> None:
        confine_frotz()
        self.story = story

    @functools.cached_property
    def machine(self) -> Machine:
        return Machine(self.story)

    def answer(self, requests: Sequence[Request], peek: bool) -> list[Snapshot | None]:
        return [self._answer(*request, peek) for request in requests]

    def _answer(self, before: Snapshot | None, order: int | str, peek: bool) -> Snapshot | None:
        with suppress(Halted):
            limit_cpu(OPENING_CPU_LIMIT)
            machine = self.machine
            if before is None:
                reply = machine.start(int(order))
            else:
                limit_cpu()
                machine.load(before.state)
                reply = machine.send(str(order), before.reply)
            state, look, inventory = machine.save(), "", ""
            if peek and reply.ending in ("", "died") and machine.takes_commands:
                look, inventory = machine.peek(state, "look"), machine.peek(state, "inventory")
            return Snapshot(state, reply, look, inventory, () if before else machine.answers)
        return None
