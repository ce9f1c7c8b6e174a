"""Taking in the screen: new cells, people, and ways that are found shut or open."""

from collections.abc import Collection

from pokemon.adventure.agents.memory import Memory, Obstacle
from pokemon.adventure.agents.search import Graph
from pokemon.adventure.agents.world import OUTDOORS, Thing, World, fixture, person
from pokemon.backends.gameboy.overworld import Cell, Scene

INDOOR_FAILURES = 6
"""Somebody who stands in a room is doubted as much as a way that was found shut so often."""


def observe(scene: Scene, graph: Graph, memory: Memory, leavers: Collection[Thing] = ()) -> bool:
    """Returns whether there was anything new. ``leavers`` are known to go when talked to."""
    world, number = graph.world, scene.place[0]
    world.sizes[number] = scene.size
    world.doors.update(scene.doors)
    memory.maps.add(number)
    standing = {each.cell: person(number, each.number) for each in scene.people if not each.wanders}
    if number != memory.map:
        _enter(graph, memory, number)
    for cell, thing in standing.items():
        memory.homes.setdefault(thing, cell)
    gates: set[Cell] = set()
    indoors = scene.terrain[scene.place] not in OUTDOORS
    news = _observe_terrain(scene, graph, memory, gates)
    for cell in (
        {each for each in scene.terrain if each in memory.obstacles} - gates - standing.keys()
    ):
        if (obstacle := memory.obstacles[cell]).visible:
            del memory.obstacles[cell]
            if obstacle.person and obstacle.person not in standing.values():
                note_shut(world, memory, cell)
    for cell in sorted(gates):
        memory.block(cell, visible=True, gate=True)
    for cell, thing in standing.items():
        if cell not in memory.obstacles and thing not in leavers and indoors:
            memory.obstacles[cell] = Obstacle(memory.epoch, True, INDOOR_FAILURES)
        memory.block(cell, visible=True, gate=thing in leavers, person=thing)
    return _observe_things(scene, graph, memory) or news


def note_shut(world: World, memory: Memory, cell: Cell) -> None:
    """A way has been of no use until now. Only the game that has got furthest can tell."""
    if memory.leading:
        world.shut_until[cell] = memory.stage


def _enter(graph: Graph, memory: Memory, number: int) -> None:
    """On the last map, trainers and boulders go back. On this one, a hidden switch may move."""
    world, memory.map = graph.world, number
    for thing, home in memory.homes.items():
        if world.things[thing] != home:
            memory.obstacles.pop(world.things[thing], None)
            world.things[thing] = home
    memory.homes.clear()
    if graph.is_crowded(number):
        asked = (each for each in graph.things_on(number) if each in memory.asked and not each[1])
        memory.asked.update(dict.fromkeys(asked, -1))


def _observe_terrain(scene: Scene, graph: Graph, memory: Memory, gates: set[Cell]) -> bool:
    """What was once ground is added to ``gates``. A tree that was cut stays: it grows back."""
    world, news = graph.world, []
    for cell, kind in [each for each in scene.terrain.items() if each not in world.terrain.items()]:
        known = world.terrain.get(cell)
        if known in world.ground and not world.passable(kind) and cell != scene.place:
            gates.add(cell)
        elif known not in world.opens:
            world.terrain[cell] = kind
            news.append(cell)
            if known is None:
                memory.progress_at = memory.frames
            elif known not in world.ground:
                note_shut(world, memory, cell)
    graph.forget_around(news)
    return bool(news)


def _observe_things(scene: Scene, graph: Graph, memory: Memory) -> bool:
    world, number = graph.world, scene.place[0]
    seen = {person(number, each.number): each.cell for each in scene.people}
    seen |= {fixture(cell): cell for cell in scene.signs}
    news = not seen.keys() <= world.things.keys()
    world.things.update(seen)
    for thing in (each for each in graph.things_on(number) if each[1]):
        if thing in seen and thing in memory.missing:
            memory.missing.remove(thing)
            memory.asked[thing], news = -1, True
        elif thing not in seen and world.things.get(thing) in scene.terrain:
            memory.missing.add(thing)
            memory.asked[thing] = memory.epoch
    return news
