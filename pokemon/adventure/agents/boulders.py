"""Pushing a boulder onto a pressure plate or into a hole: breadth-first search, as in Sokoban.

Which cells are plates is learned. Any cell of a kind that is rare on its map may be one.
"""

import math
from collections import Counter, deque
from collections.abc import Collection, Iterator
from functools import cache

from pokemon.adventure.agents.search import Graph, Move, Navigator, Route, Verb
from pokemon.adventure.agents.world import World
from pokemon.backends.gameboy.overworld import DOWN, OFFSETS, UP, Cell, beside

RARE, COMMON = 3, 9
"""Counts of a kind on one map. A boulder rolls over the common ones, and not up steps."""

State = tuple[Cell, Cell]
"""Where the player is, and where the boulder is."""


def unpressed_plates(world: World, number: int, facts: int) -> set[Cell]:
    """Those of a map that are known to work, and that nothing is on now."""
    working = ((cell, fact) for cell, fact in world.plates.items() if fact is not None)
    return {cell for cell, fact in working if cell[0] == number and not facts >> fact & 1}


def possible_plates(world: World, number: int) -> set[Cell]:
    """The cells of a map that stand out, and that no boulder has been tried on."""
    cells = world.terrain_of(number)
    counts = Counter(cells.values())
    rare = {cell for cell, kind in cells.items() if counts[kind] <= RARE and kind in world.ground}
    untried = rare - world.plates.keys() - world.doors
    return {cell for cell in untried if not _is_steps(world, cell)}


def _is_steps(world: World, cell: Cell) -> bool:
    """Steps between two levels are rare too, but lead from one kind of ground to another."""
    return len({world.terrain.get(beside(cell, side)) for side in (UP, DOWN)} & world.ground) == 2


def assume_mats(graph: Graph, number: int) -> None:
    """A door that looks like the ground beside it can be stood on, to push from."""
    world = graph.world
    for door in [each for each in world.doors - world.mats if each[0] == number]:
        around = [beside(door, side) for side in range(len(OFFSETS))]
        if any(
            world.terrain.get(cell) == world.terrain.get(door) for cell in {*around} - world.doors
        ):
            world.mats.add(door)
            graph.forget(around)


def way_to_reset(navigator: Navigator) -> Route | None:
    """Off the map, if a boulder has been left where it does nothing. That puts it back."""
    world, number = navigator.world, navigator.start[0]
    moved = (
        world.things[stone]
        for stone, home in navigator.memory.homes.items()
        if stone in world.boulders and world.things[stone] != home
    )
    if all(world.plates.get(cell) is not None for cell in moved):
        return None

    def leaving(cell: Cell, _: float) -> list[tuple[float, Move]]:
        edges = navigator.graph.edges_from(cell)
        ways = (edge for edge in edges if edge.to[0] != number)
        return [(navigator.tolls.get(edge.through, 0), edge.move(cell)) for edge in ways]

    return navigator.route("Leave, to put the boulders back", leaving)


def pushing_route(navigator: Navigator, boulder: Cell, plates: Collection[Cell]) -> Route | None:
    """The fewest moves that put this boulder on any of the cells, with all others left in place."""
    start = navigator.start, boulder
    came_by: dict[State, tuple[State, int] | None] = {start: None}
    queue, terrain = deque([start]), navigator.world.terrain
    counts = Counter(navigator.world.terrain_of(boulder[0]).values())
    people = {each for each in navigator.graph.things_on(boulder[0]) if each[1]}
    taken = {navigator.world.things[each] for each in people - navigator.memory.missing}

    def clear(cell: Cell) -> bool:
        free = cell not in taken or cell == navigator.start
        return cell == boulder or (free and navigator.tolls.get(cell, 0) < math.inf)

    @cache
    def walks(cell: Cell) -> dict[int, Cell]:
        edges = navigator.graph.edges_from(cell)
        return {e.direction: e.to for e in edges if e.to == e.through and clear(e.to)}

    @cache
    def rolls(stone: Cell) -> dict[int, Cell]:
        return {
            edge.direction: on
            for edge in navigator.graph.edges_from(stone)
            if (on := edge.through) in plates or (on == edge.to and counts[terrain[on]] >= COMMON)
            if on not in navigator.world.jams and clear(on)
        }

    def successors(player: Cell, stone: Cell) -> Iterator[tuple[State, int]]:
        for direction, to in walks(player).items():
            if to != stone:
                yield (to, stone), direction
            elif direction in rolls(stone):
                yield (player, rolls(stone)[direction]), direction

    spread = [boulder]
    for stone in spread:
        spread += [cell for cell in rolls(stone).values() if cell not in spread]
    if not any(cell in plates for cell in spread[1:]):
        return None
    while queue:
        state = queue.popleft()
        if state[1] in plates and state[1] != boulder:
            moves: deque[Move] = deque()
            while step := came_by[state]:
                (player, stone), direction = step
                verb, to = (Verb.STEP, state[0]) if stone == state[1] else (Verb.PUSH, state[1])
                moves.appendleft(Move(verb, player, direction, to))
                state = player, stone
            return Route("Push a boulder", moves)
        for following, direction in successors(*state):
            if following not in came_by:
                came_by[following] = state, direction
                queue.append(following)
    return None
