"""What holds in one game only: what has been done, what is in the way, and what has been tried."""

import math

from msgspec import Struct

from pokemon.adventure.agents.world import Habitat, Thing
from pokemon.backends.gameboy.overworld import Cell

RETRY_COST = 30
"""Steps that a way is worth going round once it has been found shut. It doubles each time."""
MOST_DOUBLINGS = {True: 8, False: 3}
"""By whether the obstacle is visible. Most people stand where they do for good."""


class Obstacle(Struct):
    """A cell that was shut in some epoch. In a later one it is worth another try."""

    epoch: int
    visible: bool
    """A person or a gate, rather than somebody who turns the player back."""
    failures: int = 0
    gate: bool = False
    """Whether it is known to open: scenery that has been ground, or somebody who has left."""
    person: Thing | None = None


class Memory(Struct):
    """An *epoch* lasts until the story moves on, after which anything may have changed."""

    epoch: int = 0
    facts: set[int] = set()
    """All that have held at some time."""
    maps: set[int] = set()
    map: int = -1
    """The one that the player is on."""
    stage: int = 0
    """How far into the known story this game is. See ``Story.stage``."""
    leading: bool = True
    """Whether no earlier game has got further."""
    frames: int = 0
    progress_at: int = 0
    """The frame of the last new fact, cell or level."""
    blackouts: int = 0
    milestones: list[int] = []
    """The frame at which each was reached."""

    obstacles: dict[Cell, Obstacle] = {}
    barred: set[Cell] = set()
    """Gates that nothing has opened in this epoch."""
    homes: dict[Thing, Cell] = {}
    """Where those who stand still were first seen on this visit to the map. Leaving resets them."""
    asked: dict[Thing, int] = {}
    """The epoch in which each was last talked to, or found missing."""
    missing: set[Thing] = set()
    misses: dict[Thing, int] = {}
    """Presses of A that a person has walked away from."""
    attempts: dict[tuple[Cell, int], int] = {}
    """How often exploring has ended with a move from a cell in a direction, in this epoch."""
    offers: set[Cell] = set()
    """Where an offer was declined. Made again, it is taken."""
    focus: Cell | None = None
    """Where the story last moved on."""
    fumbled: set[int] = set()
    """Items that a menu would not take in this epoch."""

    sources: dict[int, int] = {}
    """The event that gave each item."""

    wanted_level: int = 0
    daunting: dict[Cell, int] = {}
    """Where a battle was lost, and the level at which to come back."""
    habitat: Habitat | None = None
    """Where it is training."""
    barren: set[Habitat] = set()
    """Where training has met nothing that can be fought, in this epoch."""
    healing: bool = False
    """Whether it is on its way to a healer."""
    last_healer: Thing | None = None
    entrances: set[Cell] = set()
    """Where it has come in, since then. A door is not known to lead back until that is tried."""

    tried: dict[int, int] = {}
    """The epoch in which each event last failed to happen."""
    failures: dict[int, int] = {}
    stuck_on: int | None = None
    shut: set[Cell] = set()
    """The obstacles at the time of getting stuck."""
    detours: list[int] = []
    """Events that were brought about while stuck, the latest last."""
    uncredited: bool = False
    """Whether the latest of them has yet to show that it helped."""

    def block(
        self,
        cell: Cell,
        visible: bool,
        gate: bool = False,
        person: Thing | None = None,
        doubted: bool = False,
    ) -> None:
        """A cell has been found shut. If that is ``doubted``, it is only dear."""
        obstacle = self.obstacles.setdefault(cell, Obstacle(self.epoch, visible))
        obstacle.failures += obstacle.epoch != self.epoch and not gate
        obstacle.epoch, obstacle.visible = self.epoch - doubted, visible
        obstacle.gate, obstacle.person = gate, person

    def bar(self, gate: Cell) -> None:
        """Nothing is left to try on a gate."""
        self.barred.add(gate)
        self.obstacles[gate].failures += 1

    def is_shut_gate(self, cell: Cell) -> bool:
        """Whether a gate has been seen shut there in this epoch."""
        obstacle = self.obstacles.get(cell)
        return obstacle is not None and obstacle.gate and obstacle.epoch == self.epoch

    def toll(self, cell: Cell, opening_gates: bool = False) -> float:
        """The cost in steps of counting on a cell: infinite if it is known to be shut."""
        obstacle = self.obstacles.get(cell)
        if obstacle is None:
            return 0
        hopeful = opening_gates and obstacle.gate and cell not in self.barred
        if obstacle.epoch == self.epoch and not hopeful:
            return math.inf
        return RETRY_COST << min(obstacle.failures, MOST_DOUBLINGS[obstacle.visible])

    def next_epoch(self) -> None:
        """Everything is worth trying again."""
        self.epoch += 1
        self.fumbled.clear()
        self.misses.clear()
        self.barred.clear()
        self.barren.clear()
        self.attempts.clear()
