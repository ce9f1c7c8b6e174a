"""Making one move, and learning from what came of it."""

from dataclasses import dataclass

from pokemon.adventure.agents import changes, ways
from pokemon.adventure.agents.changes import bits
from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.search import Graph, Move, Verb
from pokemon.adventure.agents.sight import observe
from pokemon.adventure.agents.story import Event, Story
from pokemon.adventure.agents.world import MODE, Thing, World, fixture, in_any_mode, person
from pokemon.adventure.skills import start_menu
from pokemon.adventure.skills.party import FieldMove, attacks_left, health, read_party
from pokemon.adventure.skills.player import Happening, Player
from pokemon.backends.gameboy import items, overworld
from pokemon.backends.gameboy.overworld import (
    Cell,
    Facts,
    Scene,
    beside,
    distance,
)
from pokemon.battle.knowledge import Member

LONG_HOLD = 14
MOST_MISSES = 4
WAITING_FRAMES = 16
LEVEL_SHARE = 0.7
"""A battle is first planned for this share of the level at which it was won."""


@dataclass
class Outcome:
    """What the explorer needs to know of a move."""

    happening: Happening
    event: int | None = None
    """The number of the event that it brought about."""


class Walker:
    """Keeps the world, the story and the memory up with the game."""

    scene: Scene
    party: list[Member]

    def __init__(self, player: Player, world: World, story: Story, memory: Memory) -> None:
        self.player, self.world, self.story, self.memory = player, world, story, memory
        self.graph = Graph(world)
        self.news = False
        """Set when a cell or a thing is seen for the first time."""
        self._leavers = story.leavers()
        self.facts = overworld.read_facts(player.console.memory())
        memory.facts.update(bits(self.facts))
        self.party = read_party(player.console)
        self._note_stage()
        self.look()

    @property
    def level(self) -> int:
        """That of the first member."""
        return self.party[0].level if self.party else 0

    def look(self) -> None:
        """Take in the screen."""
        self.scene = overworld.read_scene(self.player.console.memory(), self._place()[0])
        self.news |= observe(self.scene, self.graph, self.memory, self._leavers)

    def make(self, move: Move) -> Outcome:
        """Make a move from where the player stands."""
        target = move.target
        self.player.willing |= target in self.memory.offers or target in self.world.tolls
        match move.verb:
            case Verb.STEP:
                outcome = self._step(move.direction)
            case Verb.TALK:
                outcome = self._talk(move)
            case Verb.USE:
                assert move.field_move
                outcome = self._use(move.direction, move.field_move)
            case Verb.PUSH:
                outcome = self._push(move.direction)
            case Verb.LOOK:
                outcome = Outcome(Happening())
        if self.scene.place != move.to or move.to in self.world.doors:
            self.graph.forget_around([move.cell])
        self.graph.forget_alike(move.cell, self.scene.place)
        self.player.willing, self.player.choice = False, 0
        if outcome.happening.declined:
            self.memory.offers.add(target)
        return outcome

    def refresh(self) -> None:
        """Catch up after a skill has used the menus."""
        self._digest(Happening(), self.scene.place, None)
        self.party = read_party(self.player.console)

    def _step(self, direction: int) -> Outcome:
        world, before = self.world, self.scene
        cell, ahead = before.place, beside(before.place, direction)
        kind = before.terrain[ahead]
        if any(each.cell == ahead for each in before.people):
            return self._wait_for(ahead)
        if (move := world.opens.get(kind)) and not (move == FieldMove.SURF and before.surfing):
            return self._use(direction, move)
        happening = self.player.step(direction)
        doubtful = self.world.passable(kind) or not self.player.console.exact
        if doubtful and happening == Happening() and self._place() == cell:
            happening = self.player.step(direction, LONG_HOLD)
        if overworld.cycling(self.player.console.memory()) and not before.cycling:
            world.rides.add((cell, direction))
            return self._digest(self.player.step(direction ^ 1, LONG_HOLD), ahead, None)
        outcome = self._digest(happening, ahead, None)
        if happening.lost or happening.timed_out:
            return outcome
        if self.scene.place == cell and happening == Happening():
            return self._bumped(before, direction)
        story_moved = outcome.event is not None
        ways.learn_step(world, self.memory, before, direction, self.scene, happening, story_moved)
        if distance(self.scene.place, ahead) > 2:
            self.memory.entrances.add(self.scene.place)
        ways.learn_habitats(world, self.scene, happening)
        return outcome

    def _place(self) -> Cell:
        """The player's cell, with its map's mode."""
        state = self.player.console.memory()
        number, x, y = overworld.place(state)
        if number in self.world.lifts:
            number += MODE * (1 + overworld.lift_floor(state))
        elif number in self.world.switches:
            number += MODE * (self.facts >> self.world.switches[number] & 1)
        return number, x, y

    def _wait_for(self, cell: Cell) -> Outcome:
        """Somebody is in the way, who may walk on."""
        self.player.console.wait(WAITING_FRAMES)
        if self.player.rng.random() < 0.1:
            self.memory.block(cell, visible=False, doubted=True)
        return self._digest(self.player.settle(), cell, None)

    def _bumped(self, before: Scene, direction: int) -> Outcome:
        """A wall that is new from this side also gets a press of A."""
        world, cell = self.world, before.place
        ahead = beside(cell, direction)
        here, kind = world.terrain[cell], before.terrain[ahead]
        people = [*before.people, *self.scene.people]
        if any(each.wanders and distance(each.cell, ahead) <= 1 for each in people) and (
            self.world.passable(kind) or kind not in world.walls
        ):
            return self._wait_for(ahead)
        if cell in world.doors:
            world.exits[cell, direction] = None
        if not self.world.passable(kind) and (kind, direction) not in world.ledges:
            world.bumps.add((here, kind, direction))
            if direction not in world.walls.setdefault(kind, set()):
                world.walls[kind].add(direction)
                if fixture(ahead) not in world.things:
                    return self._talk(Move(Verb.TALK, cell, direction, ahead, fixture(ahead)))
        elif here == kind or (here, kind) in world.crossed or not world.inside(ahead):
            self.memory.block(ahead, visible=False, doubted=ahead not in self.memory.obstacles)
        else:
            world.cliffs.add((here, kind, direction))
        return Outcome(Happening())

    def _face(self, direction: int) -> Outcome | None:
        """Turn, and give what happened if that was more than turning."""
        cell = self.scene.place
        if overworld.facing(self.player.console.memory()) == direction:
            return None
        happening = self.player.step(direction)
        if happening == Happening() and self._place() == cell:
            return None
        return self._digest(happening, beside(cell, direction), None)

    def _talk(self, move: Move) -> Outcome:
        world, memory, thing, cell = self.world, self.memory, move.thing, move.to
        assert thing and cell
        ahead = beside(move.cell, move.direction)
        kind, worn = self.scene.terrain[ahead], self._worn()
        outcome = self._face(move.direction)
        if outcome is None:
            outcome = self._operate(move, thing, cell)
        elif outcome.happening.fights:
            return outcome
        happening = outcome.happening
        if thing[1] and not happening.eventful:
            memory.misses[thing] = memory.misses.get(thing, 0) + 1
            if ahead != cell and any(e.cell == cell and not e.wanders for e in self.scene.people):
                world.opaque.add(kind)
                return outcome
            if memory.misses[thing] < MOST_MISSES:
                return outcome
        if thing[1] and happening.eventful:
            memory.misses.pop(thing, None)
        if not happening.lost:
            # What has just moved the story on may have more to say.
            more = outcome.event is not None and bool(happening.fights or not thing[1])
            memory.asked[thing] = -1 if more else memory.epoch
        if thing not in world.things and not happening.eventful:
            world.silent.add((cell, move.direction))
        elif thing not in world.things:
            world.things[thing], world.faces[thing] = cell, move.direction
            world.speaking.add((kind, move.direction))
        if thing in world.things and not happening.lost:
            world.idle_talks[thing] = world.idle_talks.get(thing, 0) + (outcome.event is None)
        if not happening.fights and items.FLUTE in overworld.bag(self.player.console.memory()):
            world.sleepers.discard(thing)  # It only spoke of one.
        elif happening.found_sleeper:
            world.sleepers.add(thing)
        if happening.found_lock:
            world.locks.add(thing)
        if happening.found_boulder:
            world.boulders.add(thing)
        if happening.stock:
            world.shops[thing] = happening.stock
        restored = worn and not self._worn() and not happening.fights
        if restored or "We heal your" in " ".join(happening.words):
            world.healers.add(thing)
            memory.last_healer = thing
            memory.entrances.clear()
        elif worn and happening.words:
            world.healers.discard(thing)
        return outcome

    def _operate(self, move: Move, thing: Thing, cell: Cell) -> Outcome:
        """Press A. A fixture may have a menu, be a lift's panel, or be a switch."""
        world, player, key = self.world, self.player, in_any_mode(thing)
        tried, options = world.menus.get(key, (0, 0))
        player.choice = choice = 0 if thing[1] else move.choice or tried + 1
        floor, facts = overworld.lift_floor(player.console.memory()), self.facts
        happening, player.choice = player.talk(), 0
        start_menu.wake_sleeper(player, happening)
        state, number = player.console.memory(), cell[0] % MODE
        choice = choice if choice <= happening.options else 0
        if happening.options:
            world.menus[key] = max(tried, choice), happening.options
        elif tried < options:
            self.memory.misses[thing] = options
        if choice and overworld.lift_floor(state) != floor and number not in world.lifts:
            world.add_lift(number)
            self.graph.forget(list(self.graph.edges))
        if (choice and number in world.lifts) or (happening.words and not thing[1]):
            player.await_control(happening)
        if not thing[1] and happening.agreed and not happening.fights:
            self._notice_switch(number, facts)
        outcome = self._digest(happening, cell, thing, choice)
        here, expected = (
            self.scene.place,
            world.controls_at(move.cell).get((move.direction, move.choice)),
        )
        if here[0] != cell[0] and here[0] % MODE == number and not happening.lost:
            start = (number, *move.cell[1:]) if number in world.lifts else move.cell
            world.controls.setdefault(start, {})[move.direction, choice] = here
            if number in world.switches:
                world.controls.setdefault(here, {})[move.direction, choice] = start
        elif expected and expected != here:
            self.memory.block(expected, visible=False)
        return outcome

    def _notice_switch(self, number: int, before: int) -> None:
        """A fixture that asks and changes one fact is a switch, if a second press takes it back."""
        player, switches = self.player, self.world.switches
        changed = bits(before ^ overworld.read_facts(player.console.memory()))
        if len(changed) != 1:
            return
        if changed[0] not in switches.values():
            player.talk()
            if overworld.read_facts(player.console.memory()) != before:
                return
            player.talk()
        switches[number] = changed[0]

    def _carry_switch(self) -> None:
        """A switch that is still on in the next map of a building works on that one too."""
        state, fact = (
            self.player.console.memory(),
            self.world.switches.get(self.scene.place[0] % MODE),
        )
        if fact is not None and self.facts >> fact & 1:
            number = overworld.place(state)[0]
            scene = overworld.read_scene(state, number)
            if scene.tileset == self.scene.tileset:
                self.world.switches[number] = fact

    def _worn(self) -> bool:
        return any(health(each) < 1 or attacks_left(each) < 1 for each in self.party)

    def _use(self, direction: int, move: FieldMove) -> Outcome:
        world, before = self.world, self.scene
        ahead = beside(before.place, direction)
        here, kind = world.terrain[before.place], before.terrain[ahead]
        if outcome := self._face(direction):
            return outcome
        outcome = self._digest(start_menu.use_field_move(self.player, move), ahead, None)
        if self.scene.place != before.place or self.scene.terrain[ahead] != kind:
            world.opens[kind], world.terrain[ahead] = move, kind
            if not world.inside(ahead):
                ways.learn_border(world, ahead, direction, self.scene.place)
        elif kind in world.opens:
            world.cliffs.add((here, kind, direction))
        else:
            world.resists.add((kind, move))
        return outcome

    def _push(self, direction: int) -> Outcome:
        stone, facts = beside(self.scene.place, direction), self.facts
        start_menu.gather_strength(self.player)
        happening = self.player.step(direction, LONG_HOLD)
        self.player.console.wait(WAITING_FRAMES)
        outcome = self._digest(self.player.settle(happening), stone, None)
        if flags := bits(Facts.among(self.facts & ~facts, Facts.FLAGS)):
            self.world.plates[beside(stone, direction)] = flags[0]
            self.memory.next_epoch()
        elif any(each.cell == stone for each in self.scene.people):
            if happening == Happening():
                self.world.jams.add(beside(stone, direction))
        else:
            self.world.plates.setdefault(beside(stone, direction), None)
        return outcome

    def _digest(
        self, happening: Happening, cell: Cell, thing: Thing | None, choice: int = 0
    ) -> Outcome:
        """Take in what has changed, after something was done at a cell or to a thing."""
        console, memory, before = self.player.console, self.memory, self.party
        if not happening.lost and any(not fight.wild for fight in happening.fights):
            self.player.await_control(happening)
        facts = overworld.read_facts(console.memory())
        gained, lost, self.facts = bits(facts & ~self.facts), bits(self.facts & ~facts), facts
        new = [f for f in gained if f not in memory.facts and f not in self.world.switches.values()]
        memory.facts.update(new)
        level, outcome, was = self.level, Outcome(happening), self.scene
        if happening != Happening():
            self.party = read_party(console)
        if new or self.level > level:
            memory.progress_at = memory.frames
        self._carry_switch()
        self.look()
        if new and happening.eventful and not happening.timed_out:
            grown = len(self.party) > len(before)
            unlocked = cell in self.scene.terrain and self.scene.terrain[cell] != was.terrain.get(
                cell
            )
            routine = (unlocked and not happening.fights) or (
                not (grown or choice)
                and changes.is_routine(console.cartridge, gained + lost, happening)
            )
            needless = routine or (grown and bool(before)) or not changes.is_telling(gained, lost)
            fought = round(LEVEL_SHARE * level) if happening.fights else 0
            marks = [fact for fact in new if fact not in Facts.ITEMS] or new
            outcome.event = self._record(
                Event(marks, cell, thing, fought, routine, not needless, choice), gained
            )
        elif thing and not happening.agreed and any(fact in Facts.FLAGS for fact in gained + lost):
            # A lock that has been opened before: the other fixtures may now do something else.
            near = [each for each in memory.asked if each[0] == thing[0] and not each[1]]
            memory.asked.update(dict.fromkeys(near, -1))
            memory.focus = cell
        if self.scene.place[0] != was.place[0] and any(fact in Facts.FLAGS for fact in lost):
            self._take_back(lost)
        return outcome

    def _record(self, event: Event, gained: list[int]) -> int:
        memory, here, number = self.memory, self.scene.place, self.story.record(event)
        memory.sources.update(dict.fromkeys(changes.items_among(gained), number))
        self._leavers = self.story.leavers()
        if not event.routine:
            self._note_stage()
            memory.next_epoch()
            memory.focus = event.cell if event.cell[0] == here[0] else here
            self.look()
        elif event.level:
            beside_us = (each for each in self.scene.people if distance(each.cell, here) == 1)
            for trainer in (person(here[0], each.number) for each in beside_us):
                self.world.trainers.add(trainer)
                if not event.thing and trainer in memory.homes:
                    ways.learn_sight(self.world, memory.homes[trainer], here, number)
        return number

    def _note_stage(self) -> None:
        self.memory.stage = self.story.stage(self.memory.facts)
        self.memory.leading = self.memory.stage == self.story.stage()

    def _take_back(self, facts: list[int]) -> None:
        """The game has undone something, so its map is as good as unvisited."""
        memory = self.memory
        maps = {event.cell[0] for event in self.story.events if event.done(set(facts))}
        for cell in [cell for cell in memory.obstacles if cell[0] in maps]:
            if not memory.obstacles[cell].person:
                del memory.obstacles[cell]
        memory.asked.update({thing: -1 for thing in memory.asked if thing[0] in maps})
        memory.barred.clear()
