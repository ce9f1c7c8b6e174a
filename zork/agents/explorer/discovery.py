"""Decides whether a command has done something new, and if so adds it to the model.

What is new is a fact that no operator brings about, as in Lipovetzky and Geffner's width-based
search (ECAI 2012), or else a way, a payment or a win.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec

from zork.agents.explorer.describer import Describer
from zork.agents.explorer.model import ROOM, Fact, Operator
from zork.agents.explorer.operators import ERRATIC_SEEDS, OperatorLearner, Outcome
from zork.agents.explorer.survey import NULL, Survey

MOST_DOUBTS = 3
MOST_ACHIEVERS = 2
MOST_STAYS = 2
LONGEST_WAIT = 8
LARGEST_COUNT = 16


class Discovery:
    def __init__(self, learner: OperatorLearner, survey: Survey) -> None:
        self.learner, self.survey, self.model = learner, survey, learner.model
        self.world, self.machine = learner.world, learner.machine
        self.found: list[tuple[Operator, bytes]] = []
        """New operators with the states that they lead to, until the search takes them."""
        self.doubts: Counter[object] = Counter()
        """How often each novelty has come to nothing."""
        self.paid: set[object] = set()
        self.landings: defaultdict[int, set[int]] = defaultdict(set)
        """The parents that operators give to each object."""
        self.describer = Describer(learner, survey)

    def consider(
        self, state: bytes, place: int, command: str, named: Sequence[int], origin: tuple[Fact, ...]
    ) -> list[Fact]:
        """Call when a command has just been given in a state. Returns what it changed."""
        world, achievers = self.world, self.model.index.achievers
        if world.ending not in ("", "won"):
            return []
        changes, to, leads = world.changes(state), world.place, list[object]()
        points = world.score - self._score_in(state)
        if not (changes or points or world.ending) and to == place:
            return changes
        if world.ending:
            leads.append("won")
        elif to != place:
            exits = self.model.index.exits[place]
            if to and not any(each.to == to and not each.needs for each in exits):
                leads.append((place, to, command))
            leads += [f for f in changes if named and world.owner(f[0]) and not achievers.get(f)]
        elif command == NULL and not self.machine.new_branches:  # Not each tick of a timer.
            leads += [fact for fact in changes if fact[0] > 0 and fact[0] not in self.landings]
        else:
            leads += [f for f in changes if not achievers.get(f) and not self._is_routine(f)]
            leads += [(f, place) for f in changes if f[1] in named and self._is_new_here(f, place)]
            if self.machine.new_branches:
                leads += [f for f in changes if 0 < len(achievers.get(f, ())) < MOST_ACHIEVERS]
        if points > 0 and to == place:
            moved = [fact for fact in changes if fact[0] < 0]
            if self.paid.isdisjoint(moved or changes):
                leads.append(("paid", *(moved or changes or [(place, self.machine.signature)])))
        leads = [(lead, command == NULL) for lead in leads]
        if leads := [lead for lead in leads if self.doubts[lead] < MOST_DOUBTS]:
            self.doubts.update(leads)
            if outcome := self.learner.outcome(state, command):
                self._add(state, place, command, named, origin, outcome)
            elif to not in self.model.places and not named:
                self.consider_persisting(state, place, command)
        return changes

    def consider_persisting(self, state: bytes, place: int, command: str) -> None:
        """See whether a move leads somewhere new if it is given again and again, or by chance."""
        world, stays = self.world, 0
        for seed in ERRATIC_SEEDS:
            self.learner.persist(state, (), seed, place, command)
            stays += world.place == place or bool(world.ending)
            if stays == MOST_STAYS:
                return
            if not world.ending and world.place and world.place not in self.model.places:
                points = max(world.score - self._score_in(state), 0)
                outcome = Outcome([], world.place, points, False, self.machine.save())
                self._add(state, place, command, (), (), outcome, erratic=True)

    def consider_moving(self, operator: Operator, state: bytes, place: int) -> None:
        """Add a copy of an operator for another place, if it works there."""
        world, witness = self.world, self.world.unpack(operator.witness)
        twin = msgspec.structs.replace(operator, place=place)
        before = [(v, world.value_in(witness, v)) for v, _ in operator.goal]
        world.load(state, [*before, *operator.needs])
        if world.place == place and twin.key not in self.model.operators:
            state, carried = self.machine.save(), [-v for v, _ in operator.needs if v < 0]
            if not self.learner.reached(twin) and self.learner.complete(twin, state, carried):
                self.model.add(twin)

    def consider_luck(
        self, state: bytes, place: int, command: str, named: Sequence[int], origin: tuple[Fact, ...]
    ) -> None:
        """For a command whose reply is left to chance, and which changes something at times."""
        outcome, scenery = (
            self.learner.lucky_outcome(state, command),
            set(named) - {*self.model.things},
        )
        if outcome and any(self.world.concerns(each) in scenery for each, _ in outcome.effects):
            self._add(state, place, command, named, origin, outcome)

    def consider_waiting(self, operator: Operator, after: bytes) -> None:
        """See whether an operator has set off something that takes time."""
        world, known, waits = self.world, self.model.index.achievers, 0
        world.load(after)
        for turn in range(1, LONGEST_WAIT + 1):
            before, place = self.machine.save(), world.place
            world.send("wait", trace=True)
            if world.ending or world.place != place:
                break
            if self.machine.new_branches and any(not known.get(f) for f in world.changes(before)):
                waits = turn
                state = world.unpack(operator.witness)
                now, named = self.machine.save(), [-v for v, _ in operator.needs if v < 0]
                outcome = self.learner.outcome(state, operator.command, waits)
                if outcome and outcome.place == place:
                    self._add(
                        state, place, operator.command, named, operator.origin, outcome, waits
                    )
                world.load(now)

    def _score_in(self, state: bytes) -> int:
        return (self.world.value_in(state, 8 * self.world.score_address) ^ 0x8000) - 0x8000

    def _is_routine(self, fact: Fact) -> bool:
        """Whether it only says that something has been dropped or used up."""
        variable, value = fact
        if len(self.landings.get(variable, ())) >= MOST_DOUBTS and value in self.model.index.rooms:
            return True
        return -variable in self.model.things and (not value or value in self.model.index.rooms)

    def _is_new_here(self, fact: Fact, place: int) -> bool:
        """Whether it says that a thing is in another, which nothing in a place brings about."""
        achievers = self.model.index.achievers.get(fact, ())
        return -fact[0] in self.model.things and all(e.place not in (0, place) for e in achievers)

    def _payment(self, operator: Operator) -> object:
        return operator.goal[0] if operator.goal else (operator.place, operator.to)

    def _add(
        self,
        state: bytes,
        place: int,
        command: str,
        named: Sequence[int],
        origin: tuple[Fact, ...],
        outcome: Outcome,
        waits: int = 0,
        erratic: bool = False,
    ) -> None:
        world, model = self.world, self.model
        if outcome.place != place:
            self._ignore_backdrops(state, command, outcome)
        self._ignore_bookkeeping(state, named, outcome)
        effects = tuple(
            f for f in outcome.effects if f[0] not in model.ignored and not outcome.wins
        )
        operator = Operator(command, place, effects=effects, erratic=erratic, origin=origin)
        index = model.index
        operator.points, operator.wins = outcome.points, outcome.wins
        operator.spent, operator.waits = outcome.spent, waits
        if command == NULL and outcome.place != place:
            return
        if outcome.place != place and not outcome.wins:
            operator.to = outcome.place
        elif not outcome.wins and not self._choose_goal(operator, state, named):
            return
        if operator.key in model.operators or not self.learner.complete(operator, state, named):
            return
        if operator.to:
            rivals = [each for each in index.exits[place] if each.to == operator.to]
            if any(set(each.needs) <= set(operator.needs) for each in rivals):
                return
        elif self._works_anywhere(operator, named):
            operator.place, operator.in_dark = 0, operator.in_dark and not operator.takes
        if operator.key in model.operators:
            return
        if operator.takes:
            self.describer.add_thing(operator.takes, outcome.after)
        self.note(operator)
        after = outcome.after
        if operator.to and operator.to not in model.places:
            after = self.describer.add_place(after)
        world.load(after)
        model.add(operator)
        self.found.append((operator, after))

    def _ignore_backdrops(self, state: bytes, command: str, outcome: Outcome) -> None:
        """Inform brings a door or the sky into each of its rooms as the player comes in."""
        world, room = self.world, outcome.place & ROOM
        for variable, value in outcome.effects:
            if variable < 0 and value == room and -variable not in self.model.things:
                world.load(state, [(variable, 0)])
                world.send(command)
                arrives = world.place == room == world.value(variable)
                if arrives and not self.describer.can_take(outcome.after, -variable):
                    self.learner.ignore([variable])

    def _ignore_bookkeeping(self, state: bytes, named: Sequence[int], outcome: Outcome) -> None:
        """A global may only keep a part of the score, or say what *him* or *her* stands for."""
        world = self.world
        for variable, value in outcome.effects:
            if variable not in world.global_variables:
                continue
            if outcome.points > 1 and value - world.value_in(state, variable) == outcome.points:
                self.learner.ignore([variable])
            elif value in named and value in self.survey.nouns:
                world.load(state)
                world.send(f"examine {self.survey.nouns[value]}")
                self.learner.ignore([variable] * (world.value(variable) == value))

    def note(self, operator: Operator) -> None:
        """Count an operator's payment and effects as known."""
        if operator.points:
            self.paid.add(self._payment(operator))
        for variable, value in operator.effects:
            self.landings[variable].update([value] * (variable < 0))

    def _choose_goal(self, operator: Operator, state: bytes, named: Sequence[int]) -> bool:
        """Pick the effects that make it worth keeping. Returns whether there are any."""
        world, things, index = self.world, self.model.things, self.model.index
        effects = [fact for fact in operator.effects if not self._is_routine(fact)]
        held = [-v for v, value in effects if v < 0 and value == world.player]
        gained = [each for each in held if each not in things and each in self.survey.nouns]
        stowed = [(v, value) for v, value in effects if -v in things and value != world.player]
        others = [fact for fact in effects if -fact[0] not in things]
        new = [fact for fact in others if not index.achievers.get(fact)]
        if gained:
            operator.takes, operator.goal = gained[0], ((-gained[0], world.player),)
            return True
        if held and operator.command.startswith("take "):
            return False
        if stowed and -stowed[0][0] in named and stowed[0][1] in named:
            operator.into, operator.goal = stowed[0][1], (stowed[0],)
            return self._is_new_here(stowed[0], operator.place) or (
                bool(operator.points) and stowed[0] not in self.paid
            )
        plain = [(v, value) for v, value in others if world.owner(v) or value <= LARGEST_COUNT]
        if operator.spent:
            operator.goal, tools = tuple(plain), {(-each, world.player) for each in named}
            armed = [each for each in self.model.operators.values() if each.spent]
            gifts = {fact for fact in operator.origin if fact[0] < 0 and fact[1] in named}
            if any(gifts & set(each.needs) for each in armed):
                armed = [each for each in armed if gifts & set(each.needs)]
            repeated = any(e.place == operator.place and tools & set(e.needs) for e in armed)
            return bool(plain) and (not repeated or any(fact in new for fact in plain))
        if new or (operator.points and not held):
            parents = [fact for fact in operator.effects if fact[0] < 0]
            operator.goal = tuple(
                [fact for fact in new if fact in plain] or new or parents or others
            )
            return bool(new) or self._payment(operator) not in self.paid
        rivals = [each for fact in others for each in index.achievers[fact]]
        operator.goal = tuple(
            fact for fact in others if len(index.achievers[fact]) < MOST_ACHIEVERS
        )
        world.load(state)
        return bool(operator.goal) and not any(
            each.command == operator.command
            or (
                world.holds(each.needs)
                and each.place in (0, operator.place)
                and set(operator.goal) <= set(each.effects)
            )
            for each in rivals
        )

    def _works_anywhere(self, operator: Operator, named: Sequence[int]) -> bool:
        world = self.world
        carried = [-variable for variable, value in operator.needs if value == world.player]
        if not carried or operator.spent or operator.wins:
            return False
        places = self.model.places
        others = [
            each
            for each in self.model.operators.values()
            if each.to and each.place != operator.place and not places[each.place].dark
        ]
        if not others:  # It was found in the first place that has light.
            return all(world.concerns(variable) in carried for variable, _ in operator.goal)
        witness = world.unpack(operator.witness)
        facts = [(v, world.value_in(witness, v)) for v, _ in operator.goal] + [*operator.needs]
        for other in others[:1] + others[len(others) // 2 :][:1]:
            if not self.learner.works(operator, world.unpack(other.witness), facts):
                return False
        return True
