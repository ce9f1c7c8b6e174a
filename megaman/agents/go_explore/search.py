"""The archive, and the loop that searches until the orb is touched and then for a shorter way.

States are filed by cell, and within a cell by the time. The cell decides which obstacle gets
the effort. Keeping many times for it is what catches a moving platform or a vanishing block,
without knowing anything about either.
"""

import heapq
import io
import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from megaman.agents.go_explore.explorer import Cell, Explorer, Visit, pack, unpack
from megaman.backends import buttons
from megaman.backends.cartridge import Cartridge
from megaman.backends.memory import FULL_HEALTH
from megaman.routes import load_route, read_presses
from megaman.settings import Costs, RouteSettings
from shared.checkpoints import Tree
from shared.errors import Arguments, say
from shared.runs import Run
from shared.training import Training
from shared.workers import Pool

MOMENT_FRAMES = 16
"""Of the states that reach a cell within this long of each other, only the first is kept."""
RETRY_FRAMES = 24
"""Each try from a state makes it count as this much later."""
MOMENTS_A_CELL = 64
CELLS_KEPT = 2000
TRIES_AN_UPDATE = 16
PATIENCE = 1200
"""A search for a shorter way gives up when the horizon has waited for this many tries."""
RUN_UP = 600
"""An unfinished route is taken up this many frames before its end."""
LEAST_SHARE = 0.05
"""A search for a shorter way takes up at least this much of the route's end."""
LEAD = 30
"""The horizon waits for the search rather than get more than this many frames beyond it."""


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
        node = min(record.nodes.values(), key=lambda n: (n.frames + RETRY_FRAMES * n.tries, n.end))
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
        for (ahead, position, health), first, tries, count in state["cells"]:
            record = self.cells[Cell(ahead, tuple(position), health)] = CellRecord(first, tries)
            for size, segment, frames, own_tries in itertools.islice(nodes, count):
                node = Node(snapshots.read(size), segment, frames, own_tries)
                record.nodes[frames // MOMENT_FRAMES] = node
        self.move_horizon(state["horizon"])


class GoExplore:
    """The archive of the search under way, and the best route so far."""

    def __init__(self, settings: RouteSettings, explorer: Explorer) -> None:
        self.settings, self.explorer = settings, explorer
        self.rng = np.random.default_rng(settings.seed)
        self.first_frame = buttons.length(explorer.start.presses)
        self.route = explorer.start.presses
        """The shortest clear or, until there is one, the way that gets farthest."""
        self.cleared = False
        self.least_ahead = 0.0
        self.stale_tries = 0
        """Tries since the search last got farther, or was ahead of the horizon."""
        self._begin(self.route)

    def update(self, pool: Pool[Explorer]) -> tuple[int, dict[str, float]]:
        """Make a few tries. Returns the steps taken, and metrics to log."""
        steps, clears = 0, []
        for _ in range(TRIES_AN_UPDATE):
            chosen = [self.archive.choose() for _ in range(pool.size)]
            orders = [
                (node.snapshot, int(self.rng.integers(2**32)), self.archive.failures(cell))
                for cell, node in chosen
            ]
            answers = pool.map(Explorer.explore, orders)
            for (cell, node), (visits, taken) in zip(chosen, answers, strict=True):
                steps, self.stale_tries = steps + taken, self.stale_tries + 1
                segment = self.archive.add(visits, node)
                if visits and visits[-1].cleared:
                    clears.append(self.archive.presses(segment))
                elif cell.ahead < self.least_ahead:
                    self.least_ahead, self.stale_tries = cell.ahead, 0
                    if not self.cleared:
                        self.route = self.archive.presses(node.end)
        metrics = {"screen": cell.position[0], "health": cell.health, "frames_ahead": cell.ahead}

        if clears:
            self.route = min([self.route] * self.cleared + clears, key=buttons.length)
        # What lies beyond the horizon has been rushed, so even a clear there can be bettered.
        if rushed := self.archive.horizon > self.least_ahead:
            self.stale_tries = 0
        if clears and not rushed:
            self._begin_again(from_the_start=not self.cleared)
        elif not self.cleared:
            self.archive.move_horizon(0)
        elif self.stale_tries > PATIENCE:
            self._begin_again(from_the_start=False)
        else:
            stride = TRIES_AN_UPDATE * pool.size * 60 / self.settings.search.care
            self.archive.move_horizon(max(self.archive.horizon - stride, self.least_ahead - LEAD))
        length = {"route_frames": buttons.length(self.route)} if self.cleared else {}
        return steps, length | metrics

    def _begin_again(self, *, from_the_start: bool) -> None:
        """Keep the route up to some frame, and search the rest afresh and with care.

        Cutting out a detour would change every later enemy's timing, so nothing after it can stay.
        """
        self.cleared = True
        first, last = self.first_frame, buttons.length(self.route)
        # A pass over the end alone is quick, so it is drawn more often.
        share = 1 if from_the_start else LEAST_SHARE ** self.rng.random()
        self._begin(buttons.first_frames(self.route, last - int(share * (last - first))))

    def _begin(self, presses: buttons.Presses) -> None:
        search, root = self.settings.search, self.explorer.after(presses)
        self.archive = Archive(search.shortening if self.cleared else search.clearing, search.greed)
        self.archive.add([root])
        self.archive.move_horizon(root.cell.ahead if self.cleared else 0)
        self.least_ahead, self.stale_tries = root.cell.ahead, 0

    def model(self) -> Tree:
        """Only buttons: nothing of the cartridge is in a route."""
        return {"buttons": np.array(self.route, np.int32), "cleared": self.cleared}

    def load_model(self, model: Tree) -> None:
        """Shorten another run's clear, or go on from where it got to."""
        self.route = self.explorer.first_life(read_presses(model))
        if self.explorer.console.state().cleared:
            self._begin_again(from_the_start=True)
        else:  # Its last state may be doomed.
            frames = buttons.length(self.route) - RUN_UP
            self._begin(buttons.first_frames(self.route, max(frames, self.first_frame)))

    def state(self) -> Tree:
        return self.model() | {
            "least_ahead": self.least_ahead,
            "stale_tries": self.stale_tries,
            "archive": self.archive.state(),
            "base": self.explorer.start.snapshot,
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        self.route, self.cleared = read_presses(state), bool(state["cleared"])
        self._begin(self.explorer.start.presses)
        self.least_ahead, self.stale_tries = float(state["least_ahead"]), int(state["stale_tries"])
        self.archive.restore(state["archive"])
        # A start state that was made anew need not have the very same bytes.
        if (base := self.explorer.start.snapshot) != state["base"]:
            for record in self.archive.cells.values():
                for node in record.nodes.values():
                    node.snapshot = pack(unpack(node.snapshot, state["base"]), base)
        self.rng.bit_generator.state = state["rng"]


def train(settings: RouteSettings, cartridge: Cartridge, argv: Arguments) -> Run:
    stage = cartridge.stage(settings.stage)
    if settings.init and not settings.resume:
        load_route(stage, settings.init)  # It refuses another stage's.
    search = GoExplore(settings, Explorer(cartridge, stage.name))
    with (
        Pool(Explorer, [(cartridge, stage.name)] * settings.workers) as pool,
        Training("megaman", settings, search, argv=argv, checksum=cartridge.checksum) as training,
    ):
        with training.untimed():  # While the workers start.
            pool.map(Explorer.after, [(search.explorer.start.presses,)] * pool.size)
        while training.proceed() and (settings.search.shorten or not search.cleared):
            before = search.route
            steps, metrics = search.update(pool)
            training.step += steps
            training.log(metrics)
            if search.cleared and search.route is not before:
                frames = buttons.length(search.route)
                training.keep_best(-frames)
                say(f"{training.seconds:.0f} s  a clear in {frames:,} frames from power-on")
        if not search.cleared:
            say("No clear yet. The run plays as far as it got, and --resume goes on searching.")
    return training.run
