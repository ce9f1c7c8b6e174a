"""The search's memory: save states, filed by cell, and within a cell by the time.

The cell decides which obstacle gets the effort. Keeping many times for it is what catches a moving
platform or a vanishing block, without knowing anything about either.
"""

import heapq
import io
import itertools
import math
from dataclasses import dataclass, field

from megaman.agents.go_explore.explorer import Cell, Visit
from megaman.backends import buttons
from megaman.backends.memory import FULL_HEALTH
from megaman.settings import Costs
from shared.checkpoints import Tree

MOMENT_FRAMES = 16
"""Of the states that reach a cell within this long of each other, only the first is kept."""
RETRY_FRAMES = 24
"""Each try from a state makes it count as this much later."""
MOMENTS_A_CELL = 64
CELLS_KEPT = 2000
ENERGY_FRAMES = 80
"""The cost of the first point that the Magnet Beam spends. Later ones cost more."""


@dataclass
class Node:
    """A save state, and how it was reached."""

    snapshot: bytes
    end: int
    """Its last segment in ``Archive.segments``."""
    frames: int
    """Under the player's control, since the search began."""
    tries: int = 0


@dataclass
class CellRecord:
    """The states of one cell."""

    first: int
    """The earliest frame at which it was reached."""
    tries: int = 0
    nodes: dict[int, Node] = field(default_factory=dict)


class Archive:
    """A best-first search's memory."""

    def __init__(self, costs: Costs, greed: float) -> None:
        self.costs, self.greed = costs, greed
        self.horizon = 0.0
        """Greed counts only against cells with more of the way ahead of them than this.

        At 0 the search rushes on. Moved slowly along the stage, it makes a beam search: the cells
        before it compete on time alone, and those behind it are left.
        """
        self.cells: dict[Cell, CellRecord] = {}
        self.segments: list[tuple[int, buttons.Presses]] = []
        """Each is the index of the segment before it, or -1, and its own buttons."""
        self._queue: list[tuple[float, Cell]] = []

    def add(self, visits: list[Visit], parent: Node | None = None) -> int:
        """File the visits of one try from ``parent``. Returns the segment of the last."""
        segment, frames = (parent.end, parent.frames) if parent else (-1, 0)
        pending: buttons.Presses = []
        for visit in visits:
            frames += visit.frames
            pending = buttons.joined(pending, visit.presses)
            moment = frames // MOMENT_FRAMES
            record = self.cells.setdefault(visit.cell, CellRecord(frames))
            rival = record.nodes.get(moment)
            if rival and rival.frames <= frames and not visit.cleared:
                continue
            self.segments.append((segment, pending))
            segment, pending = len(self.segments) - 1, []
            if frames < record.first or not record.nodes:
                record.first = frames
                heapq.heappush(self._queue, (self.cost(visit.cell), visit.cell))
            record.nodes[moment] = Node(visit.snapshot, segment, frames)
            if len(record.nodes) > MOMENTS_A_CELL:
                del record.nodes[max(record.nodes, key=lambda key: (record.nodes[key].tries, key))]
        return segment

    def choose(self) -> tuple[Cell, Node]:
        """The most promising state, which is now counted as tried."""
        cost, cell = heapq.heappop(self._queue)
        while cost != self.cost(cell):  # A newer entry has taken this one's place.
            cost, cell = heapq.heappop(self._queue)
        record = self.cells[cell]
        # A boss may be out of reach for many seconds, so most tries go on from the latest.
        way = -1 if cell.fighting and record.tries % 4 else 1
        node = min(
            record.nodes.values(), key=lambda n: (way * n.frames + RETRY_FRAMES * n.tries, n.end)
        )
        record.tries += 1
        node.tries += 1
        heapq.heappush(self._queue, (self.cost(cell), cell))
        return cell, node

    def failures(self, cell: Cell) -> int:
        """How often a cell was tried before its latest choice."""
        return self.cells[cell].tries - 1

    def cost(self, cell: Cell) -> float:
        """How unpromising a cell is, in frames."""
        record = self.cells[cell]
        return (
            record.first
            + cell.ahead
            + self.greed * max(cell.ahead - self.horizon, 0)
            + self.costs.health * FULL_HEALTH * math.log(FULL_HEALTH / cell.health)
            + ENERGY_FRAMES * FULL_HEALTH * -math.log(1 - cell.spent / (FULL_HEALTH + 1))
            + self.costs.retry * math.sqrt(record.tries)
        )

    def move_horizon(self, horizon: float) -> None:
        """Set the horizon, and forget the cells that are now hopeless."""
        self.horizon = horizon
        costs = sorted((self.cost(cell), cell) for cell in self.cells)
        self._queue = costs[:CELLS_KEPT]
        for _, cell in costs[CELLS_KEPT:]:
            del self.cells[cell]

    def presses(self, segment: int) -> buttons.Presses:
        """The buttons from power-on to the end of a segment."""
        parts = []
        while segment >= 0:
            segment, presses = self.segments[segment]
            parts.append(presses)
        return buttons.joined(*reversed(parts))

    def state(self) -> Tree:
        """Everything, for a checkpoint. The snapshots go end to end in one array."""
        nodes = [node for record in self.cells.values() for node in record.nodes.values()]
        return {
            "horizon": self.horizon,
            "segments": self.segments,
            "cells": [[cell, r.first, r.tries, len(r.nodes)] for cell, r in self.cells.items()],
            "nodes": [[len(node.snapshot), node.end, node.frames, node.tries] for node in nodes],
            "snapshots": b"".join(node.snapshot for node in nodes),
        }

    def restore(self, state: Tree) -> None:
        self.segments = [(before, presses) for before, presses in state["segments"]]
        self.cells = {}
        nodes, snapshots = iter(state["nodes"]), io.BytesIO(state["snapshots"])
        for (ahead, position, *rest), first, tries, count in state["cells"]:
            record = self.cells[Cell(ahead, tuple(position), *rest)] = CellRecord(first, tries)
            for size, segment, frames, own_tries in itertools.islice(nodes, count):
                node = Node(snapshots.read(size), segment, frames, own_tries)
                record.nodes[frames // MOMENT_FRAMES] = node
        self.move_horizon(state["horizon"])
