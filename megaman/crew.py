"""Objects that do the emulating: one in this process, or one in each worker process."""

import operator
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any, Self

from shared.errors import UserError
from shared.workers import Worker, WorkerLost


class Crew:
    """Holds ``make(*arguments)`` for each tuple of arguments, and calls their methods at once."""

    def __init__(self, make: Callable[..., object], each: Sequence[tuple[Any, ...]]) -> None:
        self.size = len(each)
        self._local = make(*each[0]) if self.size == 1 else None
        self._workers = [Worker(_serve, make, own) for own in each] if self.size > 1 else []

    def call(self, method: str, each: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Call a ``method`` or a ``part.method`` of every member, each with its own arguments."""
        if not self._workers:
            return [operator.attrgetter(method)(self._local)(*each[0])]
        try:
            for worker, arguments in zip(self._workers, each, strict=True):
                worker.send((method, arguments))
            answers = [worker.receive() for worker in self._workers]
        except WorkerLost as lost:
            raise UserError(f"{lost}; go on from the last checkpoint with --resume") from None
        if errors := [answer for answer in answers if isinstance(answer, Exception)]:
            raise errors[0]
        return answers

    def close(self) -> None:
        """End the workers."""
        for worker in self._workers:
            worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _serve(connection: Connection, make: Callable[..., object], arguments: tuple[Any, ...]) -> None:
    member = None
    while True:
        method, given = connection.recv()
        try:
            member = member or make(*arguments)
            answer = operator.attrgetter(method)(member)(*given)
        except Exception as error:  # The caller reports it, as it would with no workers.
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            answer = error
        connection.send(answer)
