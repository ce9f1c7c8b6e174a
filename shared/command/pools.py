"""Where a sweep's runs are trained: on this machine, with no open port, or on a Dask cluster."""

import logging
import threading
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import Any

from shared.command.job import Task, pack, run_job, run_remote_job, unpack
from shared.errors import UserError, say

POLL_SECONDS = 2
"""How often to look for workers that have joined."""

Outcomes = dict[Path, str | None]
"""What went wrong, if anything, with each run that has ended."""


class LocalPool:
    """Threads, each of which waits for one game's process at a time."""

    def __init__(self, workers: int) -> None:
        self.size = workers
        self.running: dict[futures.Future[str | None], Path] = {}
        self._threads, self._stop = futures.ThreadPoolExecutor(workers), threading.Event()

    def submit(self, task: Task, run: Path) -> None:
        """Start a run in its folder."""
        self.running[self._threads.submit(run_job, task, run, self._stop)] = run

    def collect(self) -> Outcomes:
        """Wait a moment for runs to end."""
        done, _ = futures.wait(self.running, POLL_SECONDS, futures.FIRST_COMPLETED)
        return {self.running.pop(future): future.result() for future in done}

    def cancel(self) -> None:
        """Ask the runs in progress to save and stop."""
        self._stop.set()

    def close(self) -> None:
        """Stop the runs in progress, and wait until they have saved."""
        self.cancel()
        self._threads.shutdown()


class DaskPool:
    """The user's own scheduler. A published job outlives its caller, and keeps its result."""

    def __init__(self, address: str, sweep_name: str) -> None:
        from distributed import Client

        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=10)
        except (OSError, ValueError) as error:
            raise UserError(
                f"cannot reach a Dask scheduler at {address} ({error}); check the address"
            ) from None
        self._name = sweep_name
        self.running: dict[Any, Path] = {}
        if not self._client.nthreads():
            say("The scheduler has no workers yet; waiting for one.")

    @property
    def size(self) -> int:
        """How many runs the cluster can train at once."""
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, task: Task, run: Path) -> None:
        """Start a run, or find it again."""
        key = f"{run.name}-{self._name}"
        if (future := self._client.get_dataset(key, default=None)) is None:
            future = self._client.submit(run_remote_job, task, pack(run), key=key)
            self._client.publish_dataset(future, name=key)
        self.running[future] = run

    def collect(self) -> Outcomes:
        """Wait a moment for runs to end, and bring their folders back."""
        from distributed import KilledWorker, wait

        with suppress(TimeoutError, futures.CancelledError):
            wait(list(self.running), timeout=POLL_SECONDS, return_when="FIRST_COMPLETED")
        if self._client.status != "running":
            raise UserError("lost the Dask scheduler; start it again, and repeat this command")
        outcomes: Outcomes = {}
        for future in [future for future in self.running if future.done()]:
            run = self.running.pop(future)
            try:
                files, outcomes[run] = future.result()
                unpack(files, run)
            except (KilledWorker, futures.CancelledError) as error:
                outcomes[run] = f"its workers kept dying ({type(error).__name__})"
            self._client.unpublish_dataset(future.key)
            future.release()  # Or Dask would train it again if its worker died.
        return outcomes

    def cancel(self) -> None:
        """Let the scheduler forget the runs in progress."""
        for future in self.running:
            self._client.unpublish_dataset(future.key)

    def close(self) -> None:
        """Leave the runs in progress to go on."""
        self._client.close()
