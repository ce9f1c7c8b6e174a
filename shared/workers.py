"""Worker processes that leave signals to their parent and never outlive it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from shared.errors import UserError


class WorkerLost(UserError):
    """A worker died, or did not answer in time. It is no longer running."""


class Worker:
    """Runs ``serve(connection, *arguments)``, a module-level function, in a spawned process."""

    def __init__(self, serve: Callable[..., None], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(serve, theirs, arguments), daemon=True)
        self.process.start()
        theirs.close()

    def send(self, message: Any) -> None:
        """Pass a message to the worker."""
        try:
            self.connection.send(message)
        except OSError:
            raise self._lost("died") from None

    def receive(self, timeout: float | None = None) -> Any:
        """The worker's next message. One that is silent for ``timeout`` seconds is killed."""
        try:
            if timeout is None or self.connection.poll(timeout):
                return self.connection.recv()
        except (EOFError, OSError):
            raise self._lost("died") from None
        raise self._lost(f"was silent for {timeout:g} s")

    def close(self) -> None:
        """End the worker, whatever it is doing."""
        self.process.kill()
        self.process.join()
        self.connection.close()

    def _lost(self, fate: str) -> WorkerLost:
        self.close()
        return WorkerLost(f"worker process {self.process.pid} {fate}")


def _work(serve: Callable[..., None], connection: Connection, arguments: tuple[Any, ...]) -> None:
    # Ctrl-C reaches the whole process group, and the parent needs its workers in order to save.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # So does the SIGTERM of `timeout`; a direct one must still end us.
    try:
        serve(connection, *arguments)
    except (EOFError, BrokenPipeError, ConnectionResetError):
        return  # The parent has gone.


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
