"""Getting past a gate: a way that has been open before, in this game or another, and is shut.

What opens it is looked for nearby: the gate itself, what is undone on its map, and boulders.
"""

import math
from collections.abc import Callable, Collection

from pokemon.adventure.agents import boulders
from pokemon.adventure.agents.frontier import BORDER, Frontier
from pokemon.adventure.agents.search import Move, Navigator, Route, Verb
from pokemon.adventure.agents.walker import Walker
from pokemon.adventure.agents.world import fixture
from pokemon.adventure.skills.party import FieldMove
from pokemon.backends.gameboy.overworld import OFFSETS, Cell, beside, distance

PER_CELL_AWAY = 4
"""The steps that it is worth for an event to lie one cell nearer to the gate."""
FURTHEST_BOULDER = 400


class Opener:
    """Turns a route that counts on a gate into one that may open it."""

    def __init__(self, walker: Walker, navigator: Callable[[Collection[Cell]], Navigator]) -> None:
        """``navigator`` gives one that counts on all gates but some."""
        self._walker, self._navigator = walker, navigator
        self._world, self._story, self._memory = walker.world, walker.story, walker.memory

    def clear(self, route: Route) -> Route | None:
        """None means that a gate has been given up for this epoch, so another way is needed."""
        memory, gates = self._memory, []
        while gate := next(filter(memory.is_shut_gate, self._cells(route)), None):
            gates.append(gate)
            navigator = self._navigator(gates)
            remedies = (self._knock, self._redo, self._search_room, self._find_boulder)
            remedy = next(filter(None, (each(navigator, gate) for each in remedies)), None)
            if not remedy:
                memory.bar(gate)
                return None
            route = remedy
        return route

    @staticmethod
    def _cells(route: Route) -> list[Cell]:
        return [move.target for move in route.moves if move.verb == Verb.STEP]

    def _knock(self, navigator: Navigator, gate: Cell) -> Route | None:
        """A key in the bag is used by pressing A at its lock."""
        thing, memory = fixture(gate), self._memory
        if memory.asked.get(thing) == memory.epoch or memory.obstacles[gate].person:
            return None
        stands = {beside(gate, side ^ 1): side for side in range(len(OFFSETS))}

        def goal(cell: Cell, _: float) -> list[tuple[float, Move]]:
            return [(0, Move(Verb.TALK, cell, stands[cell], gate, thing))] if cell in stands else []

        return navigator.route("Try a gate", goal)

    def _redo(self, navigator: Navigator, gate: Cell) -> Route | None:
        """To an event of the gate's map that has not happened, or that the game has taken back."""
        memory, person = self._memory, self._memory.obstacles[gate].person
        penalties = {
            number: PER_CELL_AWAY * distance(gate, event.cell)
            for number, event in enumerate(self._story.events)
            if event.cell[0] == gate[0] and not event.holds(self._walker.facts)
            if memory.tried.get(number) != memory.epoch and not event.milestone
            if (event.thing == person if person else event.level or not event.routine)
        }
        return navigator.route_to_event("Open a gate", self._story, penalties)

    def _search_room(self, navigator: Navigator, gate: Cell) -> Route | None:
        """To whatever is untried near the gate, such as the rest of a puzzle."""
        if self._memory.obstacles[gate].person or navigator.start[0] != gate[0]:
            return None
        frontier = Frontier(self._story).seen_by(navigator, has_flute=False)
        route = navigator.route(
            "Search for what opens a gate",
            lambda cell, budget: frontier(cell, budget) if cell[0] == gate[0] else (),
            BORDER,
        )
        if route:
            route.explores = True
        return route

    def _find_boulder(self, navigator: Navigator, gate: Cell) -> Route | None:
        """To look at the boulders of another map, where one has been on a plate and is not now."""
        world, memory = self._world, self._memory
        if memory.obstacles[gate].person or FieldMove.STRENGTH not in navigator.graph.abilities:
            return None
        stones = [
            stone
            for stone in sorted(world.boulders)
            if memory.asked.get(stone) != memory.epoch and stone[0] != navigator.start[0]
            if boulders.unpressed_plates(world, stone[0], self._walker.facts)
        ]
        limit = FURTHEST_BOULDER if stones else -math.inf
        return navigator.route("Find a boulder", navigator.talking_to(stones), limit)
