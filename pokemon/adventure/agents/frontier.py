"""What is left to try, and how far each is worth walking for. Penalties are in steps."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

from pokemon.adventure.agents.search import Move, Navigator, Verb
from pokemon.adventure.agents.story import Story
from pokemon.adventure.agents.world import MODE, OUTDOORS, Kind, Thing, fixture, in_any_mode
from pokemon.adventure.skills.party import FieldMove
from pokemon.backends.gameboy.overworld import (
    DOWN,
    LEFT,
    OFFSETS,
    RIGHT,
    UP,
    Cell,
    beside,
    distance,
    tile_of,
)

NEW_SIDE_OF_WALL = 8
DOOR = 14
"""So that a room is seen before it is left."""
BORDER = 70
"""So that a town is seen before it is left."""
FIELD_MOVE, REMOTE_FIELD_MOVE = 20, 800
"""The second is added where it is unlikely to work."""
NEARBY, NEARBY_CELLS = 6, 8
"""Asking again close to where the story last moved on."""
SCENERY_NEARBY = 30
INDOOR_SIGN = 10
SAME_MAP_AS_AN_EVENT, ELSEWHERE, EACH_IDLE_TALK = 1000, 1400, 150
PUZZLE, PUZZLE_PROBE = 300, 700
"""In a room with somebody out of reach: scenery of a kind that has spoken, and any lone piece."""
SCENERY = 1800
WELL_KNOWN = 2200
"""A beaten trainer, a shop or a healer."""
LAST_RESORT = 2600
"""The other half of a double door, or a known wall from another kind of ground."""
NOTHING_NOW = 1e6
"""Beside scenery, which may become worth trying."""
MOST_ATTEMPTS = 20
"""What has taught nothing by now is left for another epoch. A lift has a dozen floors to try."""
SMALL_ROOM, LARGE_ROOM, WIDEST_DOOR = 100, 400, 3
"""In cells."""
LARGE_ROOM_HASTE = 6
"""In a large room, a puzzle is so much likelier."""


class Frontier:
    """A ``Goal`` that holds everything untried."""

    def __init__(self, story: Story) -> None:
        self._story = story
        self._talks: dict[int, dict[Cell, list[tuple[float, Move]]]] = {}
        """By map, as a search reaches each."""
        self._puzzles: set[int] = set()
        """Rooms with a switch, or in which somebody or some door has never been reached."""
        self._surveyed_in: object = None

    def seen_by(self, navigator: Navigator, has_flute: bool) -> Self:
        """Make it ready for a search."""
        self._navigator, self._has_flute, here = navigator, has_flute, navigator.start
        self._world, self._memory = world, memory = navigator.world, navigator.memory
        self._least = navigator.graph.least_penalties
        state = memory.epoch, memory.focus, len(world.switches), has_flute, navigator.avoided
        if state != self._surveyed_in:
            self._surveyed_in, self._talks = state, {}
        self.forget(here[0])
        unmet = any(e[1] and e not in memory.asked for e in navigator.graph.things_on(here[0]))
        self._puzzle = here[0] if unmet and world.terrain[here] not in OUTDOORS else None
        """This room, if somebody in it has not been reached. Its scenery may hide the way."""
        self._close = {self._puzzle, memory.focus and memory.focus[0]}
        return self

    def forget(self, number: int) -> None:
        """Something may have changed on a map."""
        self._talks.pop(number, None)

    def _survey(self, cell: Cell) -> None:
        world, memory, number = self._world, self._memory, cell[0]
        events = [event for event in self._story.events if event.cell[0] == number]
        self._eventful = any(not event.routine for event in events)
        self._rewarding = {event.thing: event.done(memory.facts) for event in events}
        things = self._navigator.graph.things_on(number)
        unmet = (e for e in things if e[1] and e not in world.idle_talks and e not in memory.asked)
        puzzle = world.terrain.get(cell) not in OUTDOORS and (
            any(unmet) or number % MODE in world.switches or self._shut_off(number)
        )
        if puzzle != (number in self._puzzles):
            self._puzzles ^= {number}
            for each in [each for each in self._least if each[0] == number]:
                del self._least[each]
        penalties = {thing: self._penalty(thing) for thing in things}
        wanted = {thing: penalty for thing, penalty in penalties.items() if penalty is not None}
        self._talks[number] = self._navigator.approaches(wanted)

    def _shut_off(self, number: int) -> bool:
        """Whether a large room has a door that has been seen and not reached."""
        world = self._world
        if math.prod(world.sizes.get(number, (0, 0))) < LARGE_ROOM:
            return False
        doors = [door for door in world.doors if door[0] == number]
        used = [door for door in doors if door in world.warps or door in world.mats]
        used += [cell for cell, _ in world.exits if cell[0] == number]
        return any(all(distance(door, each) > WIDEST_DOOR for each in used) for door in doors)

    def __call__(self, cell: Cell, budget: float) -> Sequence[tuple[float, Move]]:
        if (number := cell[0]) not in self._talks:
            self._survey(cell)
        moves = self._talks[number].get(cell, [])
        least = self._least.get(cell, 0)
        if least < budget or (
            number in self._close and least < math.inf and budget > SCENERY_NEARBY
        ):
            moves = moves + self._moves(cell)
        attempts = self._memory.attempts
        return moves and [
            each for each in moves if attempts.get((cell, each[1].direction), 0) < MOST_ATTEMPTS
        ]

    def _moves(self, cell: Cell) -> list[tuple[float, Move]]:
        untried, moves = list(self._untried(cell)), []
        walled = (self._world.terrain.get(beside(cell, side)) for side in range(len(OFFSETS)))
        idle = math.inf if self._world.ground.issuperset(walled) else NOTHING_NOW
        self._least[cell] = min((penalty for penalty, _ in untried), default=idle)
        for penalty, move in untried:
            if move.verb == Verb.STEP:
                penalty += self._navigator.tolls.get(beside(cell, move.direction), 0)
            elif move.verb == Verb.USE and not self._may_yield(beside(cell, move.direction)):
                penalty += REMOTE_FIELD_MOVE
            moves.append((penalty, move))
        return moves

    def _may_yield(self, cell: Cell) -> bool:
        """Whether scenery is out of doors, in this room, or like known water on a large map."""
        world, kind = self._world, self._world.terrain[cell]
        water = (tile_of(each) for each, move in world.opens.items() if move == FieldMove.SURF)
        alike = tile_of(kind) in water and math.prod(world.sizes[cell[0]]) >= LARGE_ROOM
        return alike or kind in OUTDOORS or cell[0] == self._navigator.start[0]

    def _untried(self, cell: Cell) -> Iterator[tuple[float, Move]]:
        world, (number, x, y) = self._world, cell
        if number not in world.sizes:
            return
        width, height = world.sizes[number]
        for direction, (across, down) in enumerate(OFFSETS):
            ahead = number, x + across, y + down
            kind = world.terrain.get(ahead)
            if kind is None:
                yield 0, Move(Verb.LOOK, cell, direction, ahead)
                continue
            inside = 0 <= ahead[1] < width and 0 <= ahead[2] < height
            plain = inside and kind in world.ground and ahead not in world.doors
            if plain or world.exits.get((cell, direction)) or (cell, direction) in world.rides:
                continue
            if (penalty := self._untried_step(cell, direction, ahead, kind)) is not None:
                yield penalty, Move(Verb.STEP, cell, direction)
            if kind in world.walls and kind not in world.ground and kind not in world.opens:
                yield from self._at_wall(cell, direction, ahead, kind)

    def _untried_step(self, cell: Cell, direction: int, ahead: Cell, kind: Kind) -> float | None:
        world, inside = self._world, self._world.inside(ahead)
        pushes = cell in world.doors and cell not in world.warps and ahead not in world.doors
        if pushes and (cell, direction) not in world.exits:
            twins = (beside(cell, side) for side in range(len(OFFSETS)))
            return (
                LAST_RESORT if any(world.exits.get((twin, direction)) for twin in twins) else DOOR
            )
        step = world.terrain.get(cell), kind, direction
        if step in world.cliffs or (step in world.bumps and kind not in world.opens):
            return None
        if kind in world.opens:
            usable = world.opens[kind] in self._navigator.graph.abilities
            return (
                BORDER
                if usable and not inside and (cell[0], direction) not in world.borders
                else None
            )
        if ahead in world.doors:
            return None if ahead in world.warps or ahead in world.mats else DOOR
        if kind in world.ground:
            new = not inside and (cell[0], direction) not in world.borders
            return BORDER if new and (cell, direction) not in world.exits else None
        if (kind, direction) in world.ledges:
            return None
        if kind not in world.walls:
            return 0 if inside else DOOR
        return LAST_RESORT if direction in world.walls[kind] else NEW_SIDE_OF_WALL

    def _at_wall(
        self, cell: Cell, direction: int, ahead: Cell, kind: Kind
    ) -> Iterator[tuple[float, Move]]:
        """A thin wall may be cut and a wide one surfed on, and any may hide a switch."""
        world, focus = self._world, self._memory.focus
        for move in self._navigator.graph.abilities:
            if move != FieldMove.STRENGTH and (kind, move) not in world.resists:
                behind = world.terrain.get(beside(ahead, direction))
                if behind in world.ground if move == FieldMove.CUT else behind == kind:
                    yield FIELD_MOVE, Move(Verb.USE, cell, direction, ahead, field_move=move)
        thing = fixture(ahead)
        if thing in world.things or (ahead, direction) in world.silent:
            return
        width, height = world.sizes[cell[0]]
        haste = LARGE_ROOM_HASTE if width * height >= LARGE_ROOM else 1
        near = focus is not None and distance(focus, ahead) <= NEARBY_CELLS
        talk = Move(Verb.TALK, cell, direction, ahead, thing)
        if (kind, direction) in world.speaking:
            gate = cell[0] in self._puzzles and self._bars_way(ahead, direction)
            promising = near or gate or cell[0] == self._puzzle
            remote = PUZZLE // haste if cell[0] in self._puzzles else SCENERY
            yield (SCENERY_NEARBY if promising else remote), talk
        elif near and direction == UP and width * height <= SMALL_ROOM and world.inside(ahead):
            yield SCENERY_NEARBY, talk
        elif cell[0] in self._puzzles and (
            self._bars_way(ahead, direction) or (direction == UP and self._stands_alone(ahead))
        ):
            yield (SCENERY if cell[0] % MODE in world.switches else PUZZLE_PROBE // haste), talk

    def _stands_alone(self, cell: Cell) -> bool:
        terrain = self._world.terrain
        return all(terrain.get(beside(cell, side)) != terrain[cell] for side in (LEFT, RIGHT))

    def _bars_way(self, cell: Cell, direction: int) -> bool:
        """Whether a cell is like a locked gate: indoors, with ground behind it and not beside."""
        terrain, ground = self._world.terrain, self._world.ground
        sides = [terrain.get(beside(cell, side)) for side in (direction ^ 2, direction ^ 3)]
        behind = beside(cell, direction)
        counter = behind in self._memory.obstacles and self._memory.obstacles[behind].person
        through = terrain.get(behind) in ground and ground.isdisjoint(sides) and not counter
        return through and terrain[cell] not in OUTDOORS

    def _penalty(self, thing: Thing) -> float | None:
        world, memory, cell = self._world, self._memory, self._world.things[thing]
        tried, options = world.menus.get(in_any_mode(thing), (0, 0))
        if tried < options and memory.misses.get(thing, 0) < options:
            return 0
        done = self._rewarding.get(thing)
        if memory.asked.get(thing) == memory.epoch or (thing in memory.missing and done):
            return None
        if thing not in memory.asked and done is False:
            return 0
        if thing not in world.idle_talks and thing in memory.missing:
            return WELL_KNOWN
        if thing not in world.idle_talks:
            return 0 if thing[1] else SCENERY if world.terrain[cell] in OUTDOORS else INDOOR_SIGN
        if memory.asked.get(thing) == -1 and not world.idle_talks[thing] and thing[1]:
            return 0  # Just beaten, and not heard since.
        if thing in world.sleepers and self._has_flute and thing not in memory.missing:
            return 0
        idle, near = (
            world.idle_talks[thing],
            memory.focus and distance(memory.focus, cell) <= NEARBY_CELLS,
        )
        if thing[1] and near:
            return NEARBY + NEARBY * idle
        if thing[1]:
            known = any(thing in each for each in (world.trainers, world.shops, world.healers))
            usual = SAME_MAP_AS_AN_EVENT if self._eventful else ELSEWHERE
            return (WELL_KNOWN if known else usual) + EACH_IDLE_TALK * idle
        if world.terrain[cell] in world.ground and not memory.is_shut_gate(cell):
            return None  # A lock that has been opened.
        if thing[0] % MODE in world.switches and world.controls_at(beside(cell, DOWN)):
            return None
        gate = thing in world.faces and self._bars_way(cell, world.faces[thing])
        locked = thing in world.locks and not options
        if near or thing[0] == self._puzzle:
            return SCENERY_NEARBY + idle % 3  # The order varies, in case it matters.
        shuffled = thing[0] in self._puzzles and self._navigator.graph.is_crowded(thing[0])
        usual = PUZZLE if shuffled else SCENERY
        return (SCENERY_NEARBY if gate or locked else usual) + EACH_IDLE_TALK * (idle - 1)
