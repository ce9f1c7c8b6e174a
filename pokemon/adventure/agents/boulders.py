"""Pushing a boulder onto a pressure plate or into a hole: breadth-first search, as in Sokoban.

Which cells are plates is learned. Any cell of a kind that is rare on its map may be one.
"""

import math
from collections import Counter, deque
from collections.abc import Collection, Iterator

from pokemon.adventure.agents.search import Graph, Move, Navigator, Route, Verb
from pokemon.adventure.agents.world import Kind, World
from pokemon.backends.gameboy.overworld import OFFSETS, Cell, beside

RARE = 3

State = tuple[Cell, Cell]
"""Where the player is, and where the boulder is."""


def unpressed_plates(world: World, number: int, facts: int) -> set[Cell]:
    """Those of a map that are known to work, and that nothing is on now."""
    working = ((cell, fact) for cell, fact in world.plates.items() if fact is not None)
    return {cell for cell, fact in working if cell[0] == number and not facts >> fact & 1}


def possible_plates(world: World, number: int) -> set[Cell]:
    """The cells of a map that stand out, and that no boulder has been tried on."""
    cells = {cell: kind for cell, kind in world.terrain.items() if cell[0] == number}
    counts = Counter(cells.values())
    rare = {cell for cell, kind in cells.items() if counts[kind] <= RARE and kind in world.ground}
    untried = rare - world.plates.keys() - (world.doors - world.warps.keys())
    return {cell for cell in untried if len(_ground_around(world, cell)) == 1}


def _ground_around(world: World, cell: Cell) -> set[Kind | None]:
    """Steps between two levels are rare too, but have two kinds of ground beside them."""
    return {world.terrain.get(beside(cell, side)) for side in range(len(OFFSETS))} & world.ground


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
        return [(0, edge.move(cell)) for edge in edges if edge.to[0] != number]

    return navigator.route("Leave, to put the boulders back", leaving)


def pushing_route(navigator: Navigator, boulder: Cell, plates: Collection[Cell]) -> Route | None:
    """The fewest moves that put this boulder on any of the cells, with all others left in place."""
    start = navigator.start, boulder
    came_by: dict[State, tuple[State, Move] | None] = {start: None}
    queue, terrain = deque([start]), navigator.world.terrain
    people = {each for each in navigator.graph.things_on(boulder[0]) if each[1]}
    taken = {navigator.world.things[each] for each in people - navigator.memory.missing}

    def clear(cell: Cell) -> bool:
        free = cell not in taken or cell == navigator.start
        return cell == boulder or (free and navigator.tolls.get(cell, 0) < math.inf)

    def successors(player: Cell, stone: Cell) -> Iterator[tuple[State, Move]]:
        for edge in navigator.graph.edges_from(player):
            if edge.through != stone:
                if edge.to == edge.through and clear(edge.to):
                    yield (edge.to, stone), edge.move(player)
                continue
            for on in navigator.graph.edges_from(stone):
                level = terrain.get(on.through) == terrain[boulder]
                rolls = (level and on.to == on.through) or on.through in plates
                jams = on.through in navigator.world.jams or not clear(on.through)
                if on.direction == edge.direction and rolls and not jams:
                    yield (player, on.through), Move(Verb.PUSH, player, on.direction, on.through)

    while queue:
        state = queue.popleft()
        if state[1] in plates and state[1] != boulder:
            moves: deque[Move] = deque()
            while step := came_by[state]:
                state = step[0]
                moves.appendleft(step[1])
            return Route("Push a boulder", moves)
        for following, move in successors(*state):
            if following not in came_by:
                came_by[following] = state, move
                queue.append(following)
    return None
