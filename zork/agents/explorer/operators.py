"""Learns an operator from a command that did something, by experiments on the story's memory.

Its effects are what it changes under every seed and a null command does not. Its preconditions
are the variables that it read and cannot do without, found by putting back the others: first to
their opening values, and later to those of any state in which it is seen to fail.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from zork.agents.explorer.model import MOST_TRIES, NOT_HELD, ROOM, Fact, Operator, WorldModel
from zork.agents.explorer.reader import is_dark, opening_of
from zork.agents.explorer.survey import NULL
from zork.agents.explorer.world import World

SEEDS, MOST_SEEDS = 3, 8
MOST_REPEATS, MOST_REROLLS = 30, 8
MOST_VALUES = 8
RESTLESS_PLACES = 3
ERRATIC_SEEDS = range(7919, 24 * 7919, 7919)


class Outcome(NamedTuple):
    """What a command does, whatever the random numbers."""

    effects: list[Fact]
    place: int
    points: int
    wins: bool
    after: bytes
    spent: str = ""


class OperatorLearner:
    def __init__(self, world: World, model: WorldModel, rng: random.Random) -> None:
        self.world, self.machine, self.model, self.rng = world, world.machine, model, rng
        self._values: defaultdict[int, set[int]] = defaultdict(set)
        self._restless: defaultdict[int, set[int]] = defaultdict(set)
        """For each variable, the places where it changed by itself."""
        self._restless_kinds: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        self._explained: Counter[int] = Counter()

    def seed(self) -> int:
        return self.rng.getrandbits(30)

    def ignore(self, variables: Collection[int]) -> None:
        for variable in variables:
            self.world.ignore(variable)
        if not self.model.ignored.issuperset(variables):
            self.model.ignore(variables)

    def outcome(self, state: bytes, command: str, waits: int = 0) -> Outcome | None:
        """None if the command is deadly, or leads to a place by chance."""
        world, outcomes, usual = self.world, [], 0
        for count in range(1, MOST_SEEDS + 1):
            seed, ambient = self.seed(), set[Fact]()
            world.load(state, seed=seed)
            score = world.score
            place = drift = world.place
            if command != NULL:
                for each in [NULL] + ["wait"] * waits:
                    world.send(each)
                usual, drift = self.machine.draws, place if command == "wait" else world.place
                if not world.ending:
                    ambient, score = set(world.changes(state)), world.score
                if not waits:
                    self._note_restless(ambient, place)
                world.load(state, seed=seed)
            for each in [command] + ["wait"] * waits:
                if not world.ending:
                    world.send(each)
            if world.ending == "won" or not world.ending:
                effects = [fact for fact in world.changes(state) if fact not in ambient]
                points, wins = max(world.score - score, 0), bool(world.ending)
                to = place if world.place == drift else world.place  # A current is no way.
                outcomes.append(Outcome(effects, to, points, wins, self.machine.save()))
            if not self.machine.draws or (count >= SEEDS and self.machine.draws <= usual):
                break
        places = {each.place for each in outcomes}
        if len(places) != 1 or len(outcomes) <= count // (4 if place in places else 2):
            return None
        return self._common(outcomes)

    def lucky_outcome(self, state: bytes, command: str) -> Outcome | None:
        """What comes of repeating a command, with luck, until it draws no more numbers."""
        world, outcomes = self.world, []
        for _ in range(SEEDS):
            world.load(state)
            score = world.score
            if not (spent := self._repeat(command)):
                return None
            points, after = max(world.score - score, 0), self.machine.save()
            outcomes.append(Outcome(world.changes(state), world.place, points, False, after, spent))
        world.load(state)
        world.send(NULL)
        ambient, outcome = set(world.changes(state)), self._common(outcomes)
        effects = [f for f in outcome.effects if world.concerns(f[0]) != world.player]
        return outcome._replace(effects=[each for each in effects if each not in ambient])

    def _common(self, outcomes: list[Outcome]) -> Outcome:
        """The effects that all had, and the state with the fewest others."""
        typical = min(outcomes, key=lambda each: len(each.effects))
        effects = [f for f in typical.effects if all(f in each.effects for each in outcomes)]
        for variable, value in effects:
            if variable > 0:
                self._values[variable].add(value)
        # A large value is an address or a word of the dictionary, which the parser has left.
        counts = {
            v: sum(1 + 3 * (255 < each < 65_000) for each in self._values[v]) for v, _ in effects
        }
        self.ignore([variable for variable, count in counts.items() if count > MOST_VALUES])
        effects = [fact for fact in effects if fact[0] not in self.model.ignored]
        return typical._replace(effects=effects, points=min(each.points for each in outcomes))

    def _note_restless(self, ambient: set[Fact], place: int) -> None:
        world = self.world
        for variable, _ in ambient:
            owner = world.owner(variable)
            self._restless[variable].add(place)
            own = owner in self.model.things or world.concerns(variable) == world.player
            if len(self._restless[variable]) >= RESTLESS_PLACES and not own:
                self.ignore([variable])
            if owner and variable > 0:  # Inform's library scribbles on one attribute of any object.
                seen = self._restless_kinds[bit := variable - world.attributes(owner)[0]]
                seen.add((place, owner))
                if min(len(set(each)) for each in zip(*seen, strict=True)) > 2 * RESTLESS_PLACES:
                    self.ignore([world.attributes(each)[bit] for each in world.numbers])
                    seen.clear()

    def _repeat(self, command: str) -> str:
        """Repeat a command, each time with the luck that changes the most and spares the player.

        Returns how the reply begins once it changes nothing, or nothing if that never comes.
        """
        world, machine = self.world, self.machine
        held, place = set(world.children(world.player)), world.place
        seen = set[Fact]()
        idle = 0  # One idle turn may be a stagger.
        for turn in range(MOST_REPEATS):
            state, rolls, replies = machine.save(), [], set()
            for roll in range(MOST_REROLLS):
                world.load(state, seed=self.seed())
                world.send(command)
                replies.add(machine.signature)
                changes = world.changes(state)
                if len(replies) == 1 and roll >= SEEDS and not changes and not world.ending:
                    if idle:
                        return opening_of(machine.text) if turn > 1 else ""
                    rolls, idle = [(0, roll, machine.save())], 2
                    break
                kept = not world.ending and held <= set(world.children(world.player))
                if kept and world.place == place:
                    harm = sum(world.concerns(variable) == world.player for variable, _ in changes)
                    fresh = set(changes) - seen  # Toggles soon stop counting.
                    rolls.append((len(fresh) - 2 * harm, roll, machine.save()))
            if not rolls:
                break
            world.load(max(rolls)[2])
            seen.update(world.changes(state))
            idle = max(idle - 1, 0)
        return ""

    def works(self, operator: Operator, state: bytes, facts: Sequence[Fact] = ()) -> bool:
        """Whether an operator reaches its goal in an edited state, under one of two seeds."""
        world = self.world
        if operator.erratic:
            return self._works_at_times(operator, state, facts)
        for seed in (1, 2):
            world.load(state, facts, 7919 * seed)
            score = world.score
            if operator.spent:
                self._repeat(operator.command)
            else:
                for command in [operator.command] + ["wait"] * operator.waits:
                    world.send(command)
            shows = operator.goal or operator.to or operator.wins or world.score > score
            if self.reached(operator) and shows:
                return True
            if not self.machine.draws:
                break
        return False

    def _works_at_times(self, move: Operator, state: bytes, facts: Sequence[Fact]) -> bool:
        for seed in ERRATIC_SEEDS:
            self.persist(state, facts, seed, move.place, move.command)
            if self.reached(move) or self.world.place == move.place:
                break
        return self.reached(move)

    def persist(
        self, state: bytes, facts: Sequence[Fact], seed: int, place: int, command: str
    ) -> None:
        """Give a command in an edited state, again and again, until the player leaves a place."""
        self.world.load(state, facts, seed)
        for _ in range(MOST_TRIES):
            if self.world.place == place and not self.world.ending:
                self.world.send(command)

    def _needs_patience(self, move: Operator, state: bytes) -> bool:
        for seed in ERRATIC_SEEDS[:MOST_SEEDS]:
            self.persist(state, (), seed, move.place, move.command)
            if not self.reached(move):
                return False
        return True

    def reached(self, operator: Operator) -> bool:
        world, ignored = self.world, self.model.ignored
        if world.ending or operator.wins:
            return operator.wins and world.ending == "won"
        if operator.to:
            return world.place == operator.to
        return world.holds(fact for fact in operator.goal if fact[0] not in ignored)

    def complete(self, operator: Operator, state: bytes, named: Sequence[int]) -> bool:
        """Find what an operator needs, in a state in which it works. It names those objects."""
        world, model = self.world, self.model
        world.load(state)
        world.reads[:] = 0
        known = {world.place, operator.place} <= model.places.keys()  # A current may have moved it.
        if not known or not self.works(operator, state):
            return False
        world.load(state)
        kept = [(-each, world.value(-each)) for each in named if each in model.things]
        vehicle = world.place >> 16
        kept = [fact for fact in kept if -fact[0] not in (operator.takes, vehicle)]
        suspects = [fact for fact in world.changes(world.opening) if world.was_read(fact[0])]
        lights = [each.thing for each in model.lights if operator.spent or operator.waits]
        idle = [f for f in operator.goal if world.value_in(world.opening, f[0]) == f[1]]
        kept += [(v, world.value(v)) for v, _ in idle if operator.points and v > 0]
        fixed = dict((*kept, *idle, (-vehicle, 0)))
        suspects = [f for f in suspects if f[0] not in fixed and world.owner(f[0]) not in lights]
        needs = self._necessary(operator, state, suspects, world.opening)
        needs = self._less_lights(operator, state, needs) if operator.to else needs
        operator.needs, operator.witness = (*kept, *needs), world.pack(state)
        operator.in_dark = self._works_in_the_dark(operator, state)
        for variable, _ in (*operator.needs, *operator.effects):
            model.opening[variable] = world.value_in(world.opening, variable)
        return True

    def _necessary(
        self, operator: Operator, state: bytes, suspects: list[Fact], other: bytes
    ) -> list[Fact]:
        """Of some facts of a state, those that must not give way to their values in another."""
        world, undone = self.world, list[Fact]()
        needed, groups = [], [suspects] if suspects else []
        while groups:
            group = groups.pop()
            undo = [(variable, world.value_in(other, variable)) for variable, _ in group]
            if self.works(operator, state, undone + undo):
                undone += undo
            elif len(group) == 1:
                needed += group
            else:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
        return needed

    def _less_lights(self, move: Operator, state: bytes, needs: list[Fact]) -> list[Fact]:
        """A light is no precondition of a move that is only dangerous without one."""
        world, lights = self.world, {each.thing for each in self.model.lights}
        undone = [
            (v, world.value_in(world.opening, v)) for v, _ in needs if world.owner(v) in lights
        ]
        for seed in ERRATIC_SEEDS if undone else ():
            world.load(state, undone, seed)
            world.send(move.command)
            if self.reached(move):
                return [fact for fact in needs if world.owner(fact[0]) not in lights]
        return needs

    def _works_in_the_dark(self, operator: Operator, state: bytes) -> bool:
        world, model = self.world, self.model
        world.load(state)
        room = world.place & ROOM
        if not model.places[world.place].dark:
            return True
        lights = [each.thing for each in model.lights if room in world.ancestors(each.thing)]
        world.load(state, [(-thing, 0) for thing in lights])
        world.send(NULL)
        dark = self.machine.save()
        if not is_dark(world.ask(NULL)):
            return True
        for _ in range(2 * SEEDS if operator.to else 0):
            world.load(dark, seed=self.seed())
            world.send(operator.command)
            if not self.reached(operator):
                return False
        return bool(operator.to)

    def explain(self, operator: Operator, failing: bytes) -> bool:
        """Learn why an operator failed in a state. Returns whether it gained a precondition."""
        world, model = self.world, self.model
        self._explained[operator.key] += 1
        times = self._explained[operator.key]
        if not operator.witness or (times > 30 and times % 30):
            return False
        witness, known = world.unpack(operator.witness), dict(operator.needs)
        world.reads[:] = 0
        if self.works(operator, failing):
            return False  # It was bad luck.
        if operator.to and not operator.erratic and self._needs_patience(operator, failing):
            operator.erratic = True
            model.changed()
            return True
        self.works(operator, witness)
        world.load(witness)
        suspects = [fact for fact in world.changes(failing) if world.was_read(fact[0])]
        suspects = [fact for fact in suspects if -fact[0] != operator.place >> 16]
        if self.works(operator, failing, suspects):
            world.load(failing, suspects)
            found = self._necessary(operator, self.machine.save(), suspects, failing)
        else:  # The cause lies outside the variables, so do as was done when it was found.
            world.load(failing)
            found = [fact for fact in operator.origin if not world.holds([fact])][:1]

        found = [
            (variable, NOT_HELD)
            if variable < 0 and world.value_in(failing, variable) == world.player
            else (variable, value)
            for variable, value in found
            if variable not in known and variable not in model.ignored
        ]
        # That a thing must be back at home only says that it was in the way, as in a full box.
        found = [f for f in found if -f[0] not in model.things or f[1] != model.opening[f[0]]]
        if not operator.to:  # Full hands are for the planner to see to.
            found = [fact for fact in found if fact[1] != NOT_HELD or not operator.takes]
        elif any(value == NOT_HELD for _, value in found):
            found += [
                (-thing, NOT_HELD)
                for thing in model.things
                if -thing not in known
                and not self.works(operator, witness, [(-thing, world.player)])
            ]
        for variable, _ in found:
            model.opening[variable] = world.value_in(world.opening, variable)
        operator.needs += tuple(dict(found).items())
        return bool(found)
