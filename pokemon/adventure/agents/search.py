"""Routes over the learned map, to the cheapest of many possible last moves."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from pokemon.adventure.agents.dijkstra import Dijkstra
from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.story import Story
from pokemon.adventure.agents.world import MODE, Thing, World, fixture
from pokemon.adventure.skills.party import FieldMove
from pokemon.backends.gameboy.overworld import OFFSETS, Cell, Scene, beside, tileset_of

DOOR_COST, MENU_COST, WANDERER_COST, HABITAT_COST = 4, 15, 6, 2
"""In steps: a fade, the menus, waiting for somebody, and the chance of a wild battle."""
COUNTER_COST, TRAINER_COST = 3, 150
MANY_FIXTURES = 12
TOO_EARLY_COST = 400
"""For a way that was still shut at this point of the story when that was learned."""
AROUND = [(x, y) for x in range(-2, 3) for y in range(-2, 3) if abs(x) + abs(y) <= 2]


class Verb(Enum):
    """What a move does."""

    STEP = auto()
    TALK = auto()
    USE = auto()
    """A field move, on the chance that it works."""
    PUSH = auto()
    LOOK = auto()
    """Nothing: being there is enough."""


class Move(NamedTuple):
    """Something to do from a cell, in a direction."""

    verb: Verb
    cell: Cell
    direction: int
    to: Cell | None = None
    """Where a step is expected to end, where the thing is, or where a boulder is to go."""
    thing: Thing | None = None
    field_move: FieldMove | None = None
    choice: int = 0
    """The option to take from the thing's menu. With 0, the first that is untried."""

    @property
    def target(self) -> Cell:
        """The cell that is stepped on, or that the thing is in."""
        return self.to if self.thing and self.to else beside(self.cell, self.direction)


@dataclass
class Route:
    """Moves, and what they are for."""

    aim: str
    moves: deque[Move]
    event: int | None = None
    """The one that the last move should bring about."""
    explores: bool = False
    penalty: float = 0
    """That of the last move."""


Goal = Callable[[Cell, float], Iterable[tuple[float, Move]]]
"""The last moves that could be made from a cell, each with a penalty in steps. Those whose penalty
is the second argument or more may be left out."""


class Edge(NamedTuple):
    """A way from one cell to another, whoever may be standing in it."""

    to: Cell
    cost: int
    through: Cell
    """The cell that must be clear."""
    direction: int
    choice: int | None = None
    """Given for a switch or a lift, which is talked to."""

    def move(self, cell: Cell) -> Move:
        """What to do in order to take it."""
        if self.choice is None:
            return Move(Verb.STEP, cell, self.direction, self.to)
        ahead = beside(cell, self.direction)
        return Move(Verb.TALK, cell, self.direction, ahead, fixture(ahead), choice=self.choice)


class Graph:
    """The world's edges, each cell's worked out once and kept until something there is learned."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.abilities: Collection[FieldMove] = ()
        self.edges: dict[Cell, list[Edge]] = {}
        self.least_penalties: dict[Cell, float] = {}
        """The frontier's, kept in the same way."""
        self.dijkstra = Dijkstra[Cell](lambda cell: [each[:3] for each in self.edges_from(cell)])
        self._tables = self._table_sizes()
        self._things: dict[int, list[Thing]] = {}
        self._things_listed = 0

    def things_on(self, number: int) -> list[Thing]:
        """Those of one map."""
        if self._things_listed < len(self.world.things):
            for thing in itertools.islice(self.world.things, self._things_listed, None):
                self._things.setdefault(thing[0], []).append(thing)
            self._things_listed = len(self.world.things)
        return self._things.get(number, [])

    def is_crowded(self, number: int) -> bool:
        """Whether a room has so many fixtures that they may hide a switch, elsewhere each visit."""
        return sum(thing in self.world.faces for thing in self.things_on(number)) >= MANY_FIXTURES

    def forget(self, cells: Iterable[Cell]) -> None:
        """Something may have been learned of these cells."""
        for cell in cells:
            if self.edges.pop(cell, None) is not None:
                self.dijkstra.forget(cell)
                self.least_penalties.pop(cell, None)

    def forget_around(self, cells: Iterable[Cell]) -> None:
        """The same, for those within two steps too."""
        self.forget({(on, x + across, y + down) for on, x, y in cells for across, down in AROUND})

    def forget_alike(self, *cells: Cell) -> None:
        """After a move at these cells, forget wherever else what it taught may hold."""
        (kinds, maps), self._tables = self._tables, self._table_sizes()
        terrain = self.world.terrain
        if kinds != self._tables[0]:
            tilesets = {tileset_of(terrain[cell]) for cell in cells}
            self.forget([e for e in self.edges if tileset_of(terrain.get(e, -1)) in tilesets])
        elif maps != self._tables[1]:
            numbers = {cell[0] % MODE for cell in cells}
            self.forget([each for each in self.edges if each[0] % MODE in numbers])

    def update(self, abilities: Collection[FieldMove]) -> None:
        """Be told which field moves can be used."""
        if abilities != self.abilities:
            self.abilities = abilities
            self.forget(list(self.edges))

    def _table_sizes(self) -> tuple[int, int]:
        """How much is known of kinds, and of whole maps."""
        world = self.world
        kinds: list[Sized] = [world.ground, world.ledges, world.opens, world.cliffs, world.speaking]
        maps = len(world.borders) + len(world.habitats) + sum(map(len, world.controls.values()))
        return sum(map(len, kinds)), maps

    def edges_from(self, cell: Cell) -> list[Edge]:
        """Each way on that is known."""
        if (edges := self.edges.get(cell)) is None:
            steps = (self._step(cell, direction) for direction in range(len(OFFSETS)))
            edges = self.edges[cell] = [edge for edge in steps if edge]
            for (direction, choice), to in self.world.controls_at(cell).items():
                edges.append(Edge(to, MENU_COST, to, direction, choice))
        return edges

    def _step(self, cell: Cell, direction: int) -> Edge | None:
        world = self.world
        ahead = landing = beside(cell, direction)
        if exit_ := world.exits.get((cell, direction)):
            return Edge(exit_, DOOR_COST, ahead, direction)
        here, kind, cost = world.terrain.get(cell, -1), world.terrain.get(ahead), 1
        if kind is None or (here, kind, direction) in world.cliffs:
            return None
        if kind in world.opens:
            if world.opens[kind] not in self.abilities:
                return None
            cost += 0 if here in world.opens else MENU_COST
        elif (kind, direction) in world.ledges and ahead not in world.warps:
            landing, cost = beside(ahead, direction), cost + 1
        elif kind not in world.ground:
            return None
        to: Cell | None = landing
        if ahead in world.warps:
            to, cost = world.warps[ahead], cost + DOOR_COST
        elif not world.inside(landing):
            to = world.across_border(landing, direction)
        elif ahead in world.doors and ahead not in world.mats:
            return None
        cost += HABITAT_COST * ((cell[0], kind) in world.habitats)
        return Edge(to, cost, ahead, direction) if to else None


class Navigator:
    """The graph as it can be travelled now, past the obstacles and the people."""

    def __init__(
        self,
        graph: Graph,
        memory: Memory,
        scene: Scene,
        avoided: Collection[Cell],
        opening_gates: bool = False,
        bound_for: int = 0,
    ) -> None:
        """``bound_for`` is the number of the event that is the aim, if there is one."""
        self.graph, self.world, self.memory, self.avoided = graph, graph.world, memory, avoided
        self.start, self._people = scene.place, scene.people
        self._opening_gates, self._stage = opening_gates, max(memory.stage, bound_for)
        self.local = False
        """Whether to leave out the obstacles of other maps, for a search of a few steps."""

    @cached_property
    def tolls(self) -> dict[Cell, float]:
        """What it costs to count on a cell. It is infinite for one that is shut."""
        memory, here, opening_gates = self.memory, self.start[0], self._opening_gates
        tolls: dict[Cell, float] = {each.cell: WANDERER_COST for each in self._people}
        obstacles = (
            [e for e in memory.obstacles if e[0] == here] if self.local else memory.obstacles
        )
        tolls |= {cell: memory.toll(cell, opening_gates) for cell in obstacles}
        for cell, opening in self.world.shut_until.items():
            if self._stage < opening:
                tolls[cell] = tolls.get(cell, 0) + TOO_EARLY_COST
        return tolls | dict.fromkeys(self.avoided, math.inf)

    def shun_trainers(self, story: Story, facts: int) -> None:
        """Go round the sight of those who have not been beaten, where that is worth it."""
        for cell, number in self.world.sights.items():
            if not story.events[number].holds(facts):
                self.tolls[cell] = self.tolls.get(cell, 0) + TRAINER_COST

    def route(
        self, aim: str, goal: Goal, limit: float = math.inf, least_penalty: float = 0
    ) -> Route | None:
        """The moves to the cheapest last move, if there is one that costs less than the limit.

        The search ends sooner if it may assume a ``least_penalty``.
        """
        graph, last, paid = self.graph, None, 0.0
        # Each cell may lead to one that has not been seen.
        cells = graph.dijkstra.search(self.start, self.tolls, 2 * len(self.world.terrain) + 100)
        for cell, cost in cells:
            if cost + least_penalty >= limit:
                break
            for penalty, move in goal(cell, limit - cost):
                if cost + penalty < limit:
                    limit, last, paid = cost + penalty, move, penalty
        if last is None:
            return None
        path = graph.dijkstra.path(last.cell)
        moves = deque([*(graph.edges[cell][at].move(cell) for cell, at in path), last])
        return Route(aim, moves, penalty=paid)

    def stepping_on(self, wanted: Callable[[Cell], float | None]) -> Goal:
        """To step on any cell for which there is a penalty."""

        def goal(cell: Cell, _: float) -> Iterator[tuple[float, Move]]:
            for edge in self.graph.edges_from(cell):
                if edge.choice is None and (penalty := wanted(edge.through)) is not None:
                    yield penalty + edge.cost + self.tolls.get(edge.through, 0), edge.move(cell)

        return goal

    def approaches(self, penalties: dict[Thing, float]) -> dict[Cell, list[tuple[float, Move]]]:
        """The cells from which some things can be talked to: beside them, or across a counter."""
        world = self.world
        found: dict[Cell, list[tuple[float, Move]]] = {}
        maps = {thing[0] for thing in penalties}
        occupied = {world.things[each] for number in maps for each in self.graph.things_on(number)}
        for thing, penalty in penalties.items():
            cell = world.things[thing]
            if cell in self.avoided and not self.memory.is_shut_gate(cell):
                continue
            for direction in [world.faces[thing]] if thing in world.faces else range(len(OFFSETS)):
                stand, extra = beside(cell, direction ^ 1), 0
                kind = world.terrain.get(stand)
                solid = kind is None or not world.passable(kind)
                if thing[1] and solid and kind not in world.opaque and stand not in occupied:
                    stand, extra = beside(stand, direction ^ 1), COUNTER_COST
                move = Move(Verb.TALK, stand, direction, cell, thing)
                found.setdefault(stand, []).append((penalty + extra, move))
        return found

    def talking_to(self, things: Iterable[Thing]) -> Goal:
        """To talk to the nearest of some things."""
        found = self.approaches(dict.fromkeys(things, 0))
        return lambda cell, _: found.get(cell, ())

    def route_to_event(
        self, aim: str, story: Story, penalties: dict[int, float], limit: float = math.inf
    ) -> Route | None:
        """To bring about the cheapest of some events, which are given by their numbers."""
        memory, events = self.memory, story.events
        absent = {each for each in memory.missing if memory.asked[each] == memory.epoch}
        things = {
            thing: number
            for number in sorted(penalties, reverse=True)
            if (thing := events[number].thing) and thing in self.world.things
            if thing not in absent
        }
        cells = {events[number].cell: number for number in penalties if not events[number].thing}
        if not things and not cells:
            return None
        talks = self.approaches({thing: penalties[number] for thing, number in things.items()})
        stepping = self.stepping_on(lambda cell: penalties[cells[cell]] if cell in cells else None)
        near = {beside(cell, side) for cell in cells for side in range(len(OFFSETS))}

        def goal(cell: Cell, budget: float) -> Iterable[tuple[float, Move]]:
            found = talks.get(cell, ())
            return [*found, *stepping(cell, budget)] if cell in near else found

        if route := self.route(aim, goal, limit):
            last = route.moves[-1]
            route.event = things[last.thing] if last.thing else cells[last.target]
            route.moves[-1] = last._replace(choice=events[route.event].choice)
        return route
