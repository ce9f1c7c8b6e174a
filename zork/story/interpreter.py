"""The interpreter at arm's length, so that a hang or a crash costs one episode.

The worker process remembers nothing: each request carries the state to go on from. Many games
can thus share one worker, and losing it loses none of the others.
"""

import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import NamedTuple, Self

from shared.errors import UserError
from shared.workers import Worker, WorkerLost
from zork.story.dictionary import Dictionary
from zork.story.files import Story
from zork.story.frotz import Halted
from zork.story.grammar import read_grammar
from zork.story.machine import OPENING_PATIENCE, Machine, Reply, limit_cpu

COMMAND_LIMIT = 76
"""The shortest line that any story's parser takes whole."""
FORBIDDEN = re.compile(
    r"[^ -~]|[#$\\]|^[ .]*/"
    r"|(?<![a-z])(?:save|quit|q|undo|replay)(?![a-z])"
    r"|(?<![a-z])(?:restor|restar|script|unscri|noscri|transc|recording)",
    re.IGNORECASE,
)
"""What would reach the user's files, rewind the story or drive Frotz. Parsers read six letters."""
SILENCE = 300.0
"""A worker that neither answers nor uses its CPU time is given up after this many seconds."""
STORY_FAULTS = (0, 1, -signal.SIGSEGV, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGABRT)
"""How Frotz exits when a story makes it crash. A hang is ended by SIGPROF."""


class Moment(NamedTuple):
    """A story between two commands."""

    state: bytes
    reply: Reply
    surroundings: str
    """What ``look`` would print."""
    inventory: str
    """What ``inventory`` would print."""
    answers: tuple[str, ...] = ()
    """At the opening: what was typed to get past title pages and questions."""


Order = tuple[Moment | None, int | str]
"""A command for a moment, or a seed for a new game."""


def is_allowed(command: str) -> bool:
    """Whether a command may be sent to a story."""
    return len(command) <= COMMAND_LIMIT and not FORBIDDEN.search(command)


class Interpreter:
    """Runs one story in a worker process, which it starts and replaces as needed."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self._worker: Worker | None = None
        self._lock = threading.Lock()
        self._fault = "crashes"

    def __deepcopy__(self, _: object) -> Self:
        return self  # The worker remembers nothing, so copies of a game can share it.

    def __reduce__(self) -> tuple[type[Self], tuple[Story]]:
        return type(self), (self.story,)

    def start(self, seed: int, *, peek: bool = True) -> Moment:
        """The opening of the story. Without ``peek``, surroundings and inventory stay empty."""
        moment = self._ask([(None, seed)], peek)[0]
        if moment and not moment.reply.ending:
            return moment
        fault = "ends" if moment else self._fault
        raise UserError(
            f"{self.story.path} {fault} in Jericho's interpreter before it takes a command; "
            "choose another story"
        )

    def send(
        self, orders: Sequence[tuple[Moment, str]], *, peek: bool = True
    ) -> list[Moment | None]:
        """What follows each command at its moment, or None where the story hung or crashed."""
        if refused := [command for _, command in orders if not is_allowed(command)]:
            raise ValueError(f"{refused[0]!r} must not be sent to a story")
        return self._ask(orders, peek)

    def close(self) -> None:
        """End the worker."""
        if self._worker:
            self._worker.close()
            self._worker = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, orders: Sequence[Order], peek: bool) -> list[Moment | None]:
        moments: list[Moment | None] = []
        with self._lock:
            while waiting := orders[len(moments) :]:
                worker = self._worker = self._worker or self._start_worker()
                try:
                    worker.send((waiting, peek))
                    for _ in waiting:
                        moments.append(worker.receive(SILENCE))
                except WorkerLost:
                    self._worker = None
                    self._fault = fault_of(worker)
                    moments.append(None)
                except BaseException:
                    self.close()  # Its unread answers would be taken for those of the next call.
                    raise
        return moments

    def _start_worker(self) -> Worker:
        # The processes of an async vector are daemons, which Python allows no children lest they
        # be orphaned. A Worker ends with its parent.
        process = multiprocessing.current_process()
        daemon, process.daemon = process.daemon, False
        try:
            return Worker(_serve, self.story)
        finally:
            process.daemon = daemon


@contextmanager
def playable(story: Story) -> Iterator[Interpreter]:
    """An interpreter for a story that our agents can play. Any other is refused at once."""
    read_grammar(story, Dictionary(story))
    with Interpreter(story) as interpreter:
        opening = interpreter.start(1)
        if opening.surroundings == opening.inventory:
            raise UserError(
                f"{story.path} never comes to a prompt that understands commands: it stays at a "
                "menu, a question or a blank screen; choose another story"
            )
        if not opening.reply.room:
            raise UserError(f"{story.path} names no room, which agents need; choose another story")
        yield interpreter


def fault_of(lost: Worker) -> str:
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
    """In a worker: keep Frotz's dying words off the screen, and its transcripts off the disk."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # No file can be made in a folder that has been removed.


def _serve(connection: Connection, story: Story) -> None:
    confine_frotz()
    machine = None
    while True:
        orders, peek = connection.recv()
        for moment, order in orders:
            try:
                limit_cpu(OPENING_PATIENCE)
                machine = machine or Machine(story)
                if moment:
                    limit_cpu()
                connection.send(_obey(machine, moment, order, peek))
            except Halted:
                connection.send(None)


def _obey(machine: Machine, moment: Moment | None, order: int | str, peek: bool) -> Moment:
    if moment is None:
        reply = machine.start(int(order))
    else:
        machine.load(moment.state)
        reply = machine.send(str(order), moment.reply)
    state, surroundings, inventory = machine.save(), "", ""
    if peek and reply.ending in ("", "died") and machine.takes_commands:
        surroundings, inventory = machine.peek(state, "look"), machine.peek(state, "inventory")
    return Moment(state, reply, surroundings, inventory, () if moment else machine.answers)
