"""How far long work has come, how fast it goes and how long it has left."""

import datetime
import time
from contextlib import suppress

import rich.progress

from shared.errors import printable, say

BAR_SECONDS, LINE_SECONDS = 0.5, 10.0
"""How often a terminal's bar moves, and how often a log gets a line."""


class Progress:
    """A bar in a terminal, and a line now and then in a log. Quick work shows neither."""

    def __init__(self, unit: str, total: int | None, done: int = 0, share: float = 0) -> None:
        """``done`` and ``share`` are what an earlier start did, which counts towards no speed."""
        self.unit, self.total, self._first = unit, total, (done, share)
        self._started = self._shown_at = time.monotonic()
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(12),
            rich.progress.TextColumn("{task.description}", markup=False),
            transient=True,
            refresh_per_second=1 / BAR_SECONDS,
        )
        self._in_terminal = self._bar.console.is_terminal

    def update(
        self, done: int, note: str = "", share: float | None = None, seconds: float | None = None
    ) -> None:
        """``share`` is for work that has another limit, and ``seconds`` for another clock."""
        now = time.monotonic()
        if now - self._shown_at < (BAR_SECONDS if self._in_terminal else LINE_SECONDS):
            return
        self._shown_at = now
        share = done / self.total if share is None and self.total else share
        line = self.text(done, share, now - self._started if seconds is None else seconds) + note
        if not self._in_terminal:
            say(line)
            return
        if not self._bar.task_ids:
            self._bar.add_task("", total=None if share is None else 1)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=share, description=printable(line))

    def text(self, done: int, share: float | None, seconds: float) -> str:
        """Such as "25%  500/2,000 steps  50 steps/s  0:00:30 left"."""
        count = f"{done:,}/{self.total:,}" if self.total else f"{done:,}"
        parts = [f"{min(share, 1):.0%}"] if share is not None else []
        parts.append(f"{count} {self.unit}")
        if seconds > 0 and (rate := (done - self._first[0]) / seconds):
            per, scale = ("s", 1) if rate >= 1 else ("min", 60) if rate >= 1 / 60 else ("h", 3600)
            parts.append(f"{rate * scale:,.{0 if rate * scale >= 10 else 1}f} {self.unit}/{per}")
        if share and (gained := share - self._first[1]) > 0:
            left = min(seconds * max(1 - share, 0) / gained, 1e9)
            parts.append(f"{datetime.timedelta(seconds=round(left))} left")
        return "  ".join(parts)

    def close(self) -> None:
        """Take the bar away."""
        if self._bar.task_ids:
            with suppress(OSError):  # The terminal may have closed.
                self._bar.stop()
