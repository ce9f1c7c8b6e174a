"""What one step teaches of the map: ground, ledges, doors, borders and ways that are shut."""

from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.sight import note_shut
from pokemon.adventure.agents.world import Kind, World
from pokemon.adventure.skills.party import FieldMove
from pokemon.adventure.skills.player import Happening
from pokemon.backends.gameboy.overworld import OFFSETS, Cell, Scene, beside

FURTHEST_SIGHT = 5


def learn_step(
    world: World,
    memory: Memory,
    before: Scene,
    direction: int,
    after: Scene,
    happening: Happening,
    story_moved: bool,
) -> None:
    """From a step that did more than bump into something."""
    cell, now = before.place, after.place
    ahead, spoken = beside(cell, direction), bool(happening.words)
    here, kind = before.terrain[cell], before.terrain[ahead]
    if cell in world.doors and now[0] == cell[0] and not spoken and ahead not in world.doors:
        world.exits.setdefault((cell, direction), None)
    if now == ahead:
        _walked(world, here, kind, after.surfing)
        if memory.obstacles.pop(ahead, None) and ahead in world.shut_until:
            note_shut(world, memory, ahead)
        world.warps.pop(ahead, None)
        if ahead in world.doors:
            world.mats.add(ahead)
    elif happening.agreed and now[0] != cell[0] and world.doors.isdisjoint((cell, ahead)):
        world.warps[ahead] = now
        world.tolls.add(ahead)
    elif spoken and not story_moved and now[0] == cell[0]:
        memory.block(ahead, visible=False)
        note_shut(world, memory, ahead)
    elif now == cell:
        return
    elif ahead in world.doors and (not spoken or now[0] != cell[0]):
        _walked(world, here, kind, after.surfing)
        world.warps[ahead] = now
    elif cell in world.doors and now[0] != cell[0]:
        world.exits[cell, direction] = now
    elif spoken:
        return
    elif not world.inside(ahead):
        _walked(world, here, kind, after.surfing)
        learn_border(world, ahead, direction, now)
    elif kind not in world.ground and (
        now == beside(ahead, direction) or not world.inside(beside(ahead, direction))
    ):
        world.ledges.add((kind, direction))
    else:
        _walked(world, here, kind, after.surfing)
        world.warps[ahead] = now


def learn_border(world: World, ahead: Cell, direction: int, now: Cell) -> None:
    """A step off the map has ended on the next."""
    world.borders[ahead[0], direction] = now[0], now[1] - ahead[1], now[2] - ahead[2]


def learn_sight(world: World, trainer: Cell, caught: Cell, event: int) -> None:
    """A trainer who has walked up from its place is taken to watch that whole line."""
    for direction in range(len(OFFSETS)):
        line = [beside(trainer, direction)]
        while len(line) < FURTHEST_SIGHT:
            line.append(beside(line[-1], direction))
        if caught in line:
            world.sights |= dict.fromkeys(line, event)


def learn_habitats(world: World, scene: Scene, happening: Happening) -> None:
    """The wild Pokémon that a step met live on the kind of cell where it ended."""
    for fight in happening.fights:
        if fight.wild and fight.species and not happening.words:
            habitat = scene.place[0], scene.terrain[scene.place]
            world.encounters[habitat] = world.encounters.get(habitat, 0) + 1
            levels = world.habitats.setdefault(habitat, {})
            levels[fight.species] = max(fight.level, levels.get(fight.species, 0))


def _walked(world: World, here: Kind, kind: Kind, surfing: bool) -> None:
    if surfing and kind not in world.ground:
        world.opens[kind] = FieldMove.SURF
    elif kind not in world.opens:
        world.ground.add(kind)
    world.crossed.add((here, kind))
