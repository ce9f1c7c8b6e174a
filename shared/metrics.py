"""Training figures, averaged into rows of ``metrics.csv`` and into TensorBoard events."""

import os
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping

from tensorboardX import RecordWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary

from shared.runs import Row, Run


class Metrics:
    """Collects figures, and writes their means as one row at each ``flush``."""

    def __init__(self, run: Run, seconds: float) -> None:
        """Go on from ``seconds``, forgetting rows that a crash left past the checkpoint."""
        self.run = run
        self.rows = [row for row in run.load_metrics() if row["seconds"] <= round(seconds, 3)]
        self.latest: Row = {}
        self._pending: defaultdict[str, list[float]] = defaultdict(list)
        # SummaryWriter would start a thread, and put this machine's name in the file's.
        events = run.file(f"events.out.tfevents.{time.time_ns()}.{os.getpid()}")
        self._events = RecordWriter(str(events.absolute()))

    def add(self, figures: Mapping[str, float]) -> None:
        """Count the figures towards the next row."""
        for name, value in figures.items():
            self._pending[name].append(float(value))

    def flush(self, step: int, seconds: float) -> None:
        """Write the next row."""
        means = {name: statistics.fmean(values) for name, values in self._pending.items()}
        self._pending.clear()
        self.latest |= means
        self.rows.append({"step": step, "seconds": round(seconds, 3)} | means)
        self.run.save_metrics(self.rows)
        values = [Summary.Value(tag=name, simple_value=mean) for name, mean in means.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        self._events.write(event.SerializeToString())
        self._events.flush()

    def close(self) -> None:
        """Close the events file."""
        self._events.close()
