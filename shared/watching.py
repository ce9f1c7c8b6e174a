"""``train.py --watch``: a second process plays the latest weights, and learning never waits."""

import importlib
import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path

from shared.checkpoints import Tree
from shared.command.launch import Failed, launch
from shared.errors import Arguments, program, say
from shared.files import scratch_folder
from shared.games import find_games
from shared.runs import Run
from shared.settings import FIRST_UNUSED_SEED
from shared.snapshots import save_snapshot

REFRESH_SECONDS = 2.0


class Watcher:
    """The trainer's side. Closing the window ends the watching, and not the training."""

    def __init__(self, run: Run, model: Tree, step: int) -> None:
        self.run, self._scratch = run, scratch_folder(run.file("latest"))
        self._folder = Path(self._scratch.name, "latest")
        save_snapshot(run, self._folder, model, step)
        self._saved_at, self._stop = time.monotonic(), threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)
        self._thread.start()

    def refresh(self, model: Callable[[], Tree], step: int) -> None:
        """Offer newer weights, which the next episode plays."""
        if self._thread.is_alive() and time.monotonic() - self._saved_at >= REFRESH_SECONDS:
            save_snapshot(self.run, self._folder, model(), step)
            self._saved_at = time.monotonic()

    def close(self) -> None:
        """Close the window."""
        self._stop.set()
        self._thread.join()
        self._scratch.cleanup()

    def _show(self) -> None:
        try:
            launch("shared", "watching", [self.run.game, self._folder], stop=self._stop)
        except KeyboardInterrupt:
            pass
        except Failed as failure:
            if not self._stop.is_set():
                say(f"Training goes on unwatched: {failure}")


@program
def main(argv: Arguments) -> None:
    """The window's side: one episode after another, each with the folder's weights of the time."""
    from shared.window import Window

    name, folder = argv or ()
    play, game = importlib.import_module(f"{name}.play").main.__wrapped__, find_games().get(name)
    flags = ["--model", folder, *(game.window_flags if game else ())]
    Window.stays_open = True
    for seed in itertools.count(FIRST_UNUSED_SEED):
        play([*flags, "--seed", str(seed)])
