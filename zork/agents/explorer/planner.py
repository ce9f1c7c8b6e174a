"""Carries out a plan from wherever the player is, by goal regression over the model's operators.

A plan names only what to do. The way there, and the fetching, lighting, opening and dropping that
it takes, are worked out at each step.
"""

import copy
import math
from collections.abc import Iterator, Sequence, Set
from typing import Self

from zork.agents.explorer.beliefs import LOST
from zork.agents.explorer.model import (
    NOT_HELD,
    ROOM,
    Fact,
    Light,
    Operator,
    Plan,
)
from zork.agents.explorer.navigator import Acting, Navigator
from zork.agents.explorer.reader import opening_of

MOST_DROPS, MOST_REPEATS, MOST_ROUNDS, DEEPEST = 5, 40, 3, 12


class Planner(Navigator):
    progressed = False
    """Whether anything has been done since the postponed steps were last tried."""
    rounds = 0
    """How often they have been."""
    skipping = False
    """Whether a step has failed that led up to the next that pays. Those between wait with it."""

    def copy(self, rest: Plan) -> Self:
        """The same player between two steps, with other steps to go."""
        twin = copy.copy(self)
        twin.beliefs, twin.trace = self.beliefs.copy(), list(self.trace)
        twin.pending = [self.model.operators[key] for key in rest]
        twin.postponed = list(self.postponed)
        twin._forget_goals()
        return twin

    def play(self) -> Iterator[str]:
        """The commands for all that is left. It may be given up and begun again at any point."""
        while self.pending or (self.progressed and self.postponed and self.rounds < MOST_ROUNDS):
            if not self.pending:
                self.rounds += 1
                self.pending, self.postponed, self.progressed = self.postponed, [], False
                self.skipping = False
            yield from self.take_step()

    def take_step(self) -> Acting:
        """Perform the first pending step, or postpone it."""
        self._forget_goals()
        step = self.pending[0]
        pays = step.wins or (step.points and step.takes not in self.beliefs.handled)
        skipped, done = self.skipping and not step.spent, self.is_moot(step)
        if not (done or skipped or self.is_early(step)):
            if any(each.spent and each.place != self.beliefs.place for each in self.pending[:3]):
                yield from self.drop_useless(self.beliefs.held)
            done = yield from self.perform(step, planned=True)
        for rival in () if done or self.careful else self.model.index.rivals(step):
            done = done or (yield from self.perform(rival))
        del self.pending[0]
        self.skipping = not (pays or step.spent) and (skipped or not (done or step.takes))
        if done:
            self.progressed |= not step.takes
            tools = {-v for v, value in step.needs if value == self.model.player}
            if not any(set(each.needs) & set(step.effects) for each in self.pending[:1]):
                yield from self.drop_useless(tools - self.model.index.move_tools)
        else:
            self.postponed.append(step)
        return done

    def drop_useless(self, things: Set[int]) -> Iterator[str]:
        """Where hands can be full, put down those that the plan has no more use for."""
        kept = {each.thing for each in self.good_lights()}
        kept |= self.model.index.move_tools if self.postponed else set()
        adrift = self.beliefs.place in self.model.index.currents  # There is no time to lose.
        for thing in sorted(things - kept) if self.model.overloads and not adrift else ():
            if thing in self.beliefs.held and self.next_use(thing) == math.inf:
                yield f"drop {self.model.things[thing].noun}"

    def is_early(self, step: Operator) -> bool:
        """Whether a step would give up a light while earlier steps are still to be made up."""
        lights = [self.model.index.deposits.get(each.thing) for each in self.good_lights()]
        return step in lights and bool(self.postponed) and not self.rounds

    def is_moot(self, step: Operator) -> bool:
        """Whether a step is a fight that is won, or moves a thing that can stay where it pays."""
        if step.spent:
            return all(map(self.beliefs.holds, step.goal))
        thing = step.takes or (-step.goal[0][0] if step.into and step.points else 0)
        deposit = self.model.index.deposits.get(thing)
        if not deposit or not self.beliefs.holds(deposit.goal[0]):
            return False
        users = [each for each in self.pending if (-thing, self.model.player) in each.needs]
        is_light = any(each.thing == thing for each in self.good_lights())
        return not step.takes or (not is_light and set(users) <= {deposit})

    def notice(self, command: str) -> None:
        """Take in a command that somebody else gave, before it is observed."""
        beliefs, commands = self.beliefs, self.model.index.commands
        self.pending, self.postponed = self.postponed + self.pending, []
        self.skipping, self.rounds = False, 0
        for each in (*commands.get((beliefs.place, command), ()), *commands.get((0, command), ())):
            if not (each.to or each.spent or each.waits) and all(map(beliefs.holds, each.needs)):
                beliefs.assume(each)
                if each in self.pending and not each.takes:
                    self.pending.remove(each)
                return

    def perform(self, operator: Operator, *, planned: bool = False) -> Acting:
        beliefs, player = self.beliefs, self.model.player
        if operator.takes:
            return (yield from self.fetch(operator.takes))
        if operator.into and not self.careful and not (yield from self.keep_a_light(operator)):
            return False
        if operator.erratic:
            return (yield from self.go(operator.to)) and self.note(operator)
        needs = operator.needs
        if planned and not self.careful and not operator.into:
            # The steps before it have seen to the rest, unless they were postponed.
            undone = {fact for each in self.postponed for fact in each.effects}
            needs = tuple(
                fact
                for fact in needs
                if fact in undone
                or (-fact[0] in self.model.things and fact[1] in (player, NOT_HELD))
            )
        for _ in range(MOST_REPEATS if operator.spent else 1):
            if not (yield from self.prepare(operator, needs)):
                return False
            yield from self.give(operator)
            if not operator.spent or opening_of(beliefs.reply) == operator.spent:
                break
            needs = tuple(fact for fact in needs if fact[1] == player)  # It may undo the others.
        for _ in range(operator.waits):
            yield "wait"
        if operator.to and beliefs.place != operator.to:
            return False
        beliefs.assume(operator)
        self.trace.append(operator.key)
        if not planned and operator in self.postponed:
            self.postponed.remove(operator)
        return not self.careful or all(map(beliefs.holds, operator.goal)) or operator.wins

    def note(self, operator: Operator) -> bool:
        self.trace.append(operator.key)
        return True

    def keep_a_light(self, operator: Operator) -> Acting:
        """Before a light is put into something in a dark place, have another in hand."""
        lights, place = self.good_lights(), self.model.places.get(self.site(operator))
        others = [each for each in lights if each.thing != -operator.goal[0][0]]
        if others == lights or not (place and place.dark) or any(map(self.is_near, others)):
            return True
        return (yield from self.fetch_light(others))

    def is_near(self, light: Light) -> bool:
        """Whether it was left a room or two away, as before a passage that allows no load."""
        return self.distance(self.beliefs.room_of(light.thing)) <= 2

    def prepare(self, operator: Operator, needs: Sequence[Fact]) -> Acting:
        """Be where an operator works, with its needs met. Meeting one may undo another."""
        beliefs, player = self.beliefs, self.model.player
        ordered = sorted(needs, key=lambda fact: fact[1] != player or fact[0] > 0)
        # In a boat it needs the room, but in a cupboard it may need the cupboard.
        afloat = operator.place >> 16 in self.model.things and not operator.to
        with self.pinning(self.things_for(needs)) as things:
            for thing in things:
                if thing in beliefs.handled or -thing in dict(needs) or self.careful:
                    yield from self.fetch(thing)
            for again in range(MOST_ROUNDS):
                for fact in ordered:
                    on_arrival = any(e.to == operator.place != 0 for e in self.achievers(fact))
                    if fact[1] == NOT_HELD or (on_arrival and not again):
                        continue
                    if again and not beliefs.holds(fact):  # Coming here undoes what leaving did.
                        self.futile.update(
                            e for e in self.achievers(fact) if e.to and e.place == operator.place
                        )
                    if not (yield from self.achieve(fact)):
                        return False
                target = self.site(operator) & (ROOM if afloat else -1)
                if not (yield from self.go(target, lit=not operator.in_dark, anywhere=afloat)):
                    return False
                yield from self.shed(needs)
                if all(beliefs.holds(fact) or not self.achievers(fact) for fact in needs):
                    break
        return all(beliefs.holds(fact) for fact in needs if fact[0] < 0 and fact[1] == player)

    def site(self, operator: Operator) -> int:
        """Where to give its command. One that fills a container follows that if it is moved."""
        room = self.beliefs.facts.get(-operator.into, LOST) if operator.into else LOST
        moved = room in self.model.places and room != self.model.opening.get(-operator.into)
        return room if operator.place and moved else operator.place or self.ashore()

    def ashore(self) -> int:
        """The player's place or, if a current runs there, the first way out of it."""
        index, place = self.model.index, self.beliefs.place
        exits = index.exits.get(place, ()) if place in index.currents else ()
        return next((each.to for each in exits if each.to not in index.currents), place)

    def things_for(self, needs: Sequence[Fact]) -> list[int]:
        """The things to have in hand for some facts, and for the operators that lead to them."""
        known: dict[Fact, tuple[float, Operator | None]] = {}
        facts, things = list(needs), []
        for fact in facts:
            if fact[0] < 0 and fact[1] == self.model.player:
                things += [-fact[0]] * (-fact[0] in self.model.things)
            elif 0 < self.cheapest(fact, known) < math.inf and (best := known[fact][1]):
                facts += [need for need in best.needs if need not in facts]
        return things

    def achieve(self, fact: Fact) -> Acting:
        """A fact that no operator brings about is left to chance."""
        beliefs, (variable, value) = self.beliefs, fact
        if beliefs.holds(fact):
            return True
        if -variable in self.model.things and value == self.model.player:
            return (yield from self.fetch(-variable))
        if fact in self.goals or len(self.goals) > DEEPEST:
            return False
        known: dict[Fact, tuple[float, Operator | None]] = {}
        self.cheapest(fact, known)
        self.goals.append(fact)
        if operator := known[fact][1]:
            done = (yield from self.perform(operator)) or beliefs.holds(fact)
        elif -variable in self.model.things and value in self.model.index.rooms:
            with self.pinning([-variable]):
                done = (yield from self.fetch(-variable)) and (yield from self.go(value))
            if done:
                yield f"drop {self.model.things[-variable].noun}"
        else:
            done = not self.achievers(fact)
        self.goals.pop()
        return done

    def fetch(self, thing: int) -> Acting:
        """Get a thing into the player's hands."""
        beliefs, goal = self.beliefs, (-thing, self.model.player)
        if thing in beliefs.held:
            return True
        if goal in self.goals or thing not in self.model.things:
            return False
        self.goals.append(goal)
        taker, command = self.model.index.takers[thing], f"take {self.model.things[thing].noun}"
        deposit = self.model.index.deposits.get(thing)
        deposited = deposit and beliefs.value(-thing) == deposit.into
        in_sight = thing in beliefs.visible and taker.command == command and not self.careful
        if thing not in beliefs.handled and not in_sight:
            if there := (yield from self.prepare(taker, taker.needs)):
                yield from self.give(taker)
                yield from ["wait"] * taker.waits
            command = taker.command
        else:
            room = beliefs.room_of(thing)
            there = room != LOST and (yield from self.go(room, lit=True, anywhere=True))
            if there and thing not in beliefs.held:
                yield command
        for _ in range(MOST_DROPS * there):
            refusal = opening_of(beliefs.reply) if thing in beliefs.visible else ""
            known = refusal in self.model.overloads
            if not (known or (refusal and self.careful)) or not (burden := self.least_needed()):
                break
            yield f"drop {self.model.things[burden].noun}"
            yield command
            self.model.overloads += [refusal] * (thing in beliefs.held and not known)
        self.goals.pop()
        if thing in beliefs.held:
            self.trace.append(taker.key)
            if deposit and deposited and deposit not in self.pending + self.postponed:
                self.postponed.append(deposit)
                self.progressed = True
        elif there:
            beliefs.facts[-thing] = LOST
            beliefs.handled.add(thing)
        return thing in beliefs.held

    def least_needed(self) -> int:
        """The thing to drop, by Belady's rule. Lights go last, and the last one stays."""
        beliefs = self.beliefs
        lights = [each.thing for each in self.good_lights() if each.thing in beliefs.held]
        spare = [each for each in sorted(beliefs.held) if each not in self.pinned]
        spare = [each for each in spare if [each] != lights]
        return max(spare, key=lambda x: (x not in lights, self.next_use(x)), default=0)

    def ship(self, target: int, mask: int) -> Acting:
        """Send what may not be carried on the way to a place in a container that can be moved."""
        beliefs, index = self.beliefs, self.model.index
        pinned, self.pinned = self.pinned, []
        path = self.route(target, mask) or []
        self.pinned = pinned
        banned = {-v for move in path for v, value in move.needs if value == NOT_HELD}
        if not banned or (goal := (0, target)) in self.goals:
            return False
        ferries = index.ferries()  # Best worked from where the container began, which is reachable.
        ferries.sort(key=lambda each: each[0].place != self.model.opening.get(-each[1]))
        for ferry, container, room in ferries:
            onward = self.route(target, mask, room)
            if onward is None or beliefs.room_of(container) == LOST:
                continue
            if any(value == NOT_HELD for move in onward for _, value in move.needs):
                continue
            # If the far side is dark, the best light goes too, and the next best lights the way.
            lights = [each.thing for each in sorted(self.good_lights(), key=lambda e: -e.life)]
            homeward = room == ferry.place
            lights = lights[: 2 * (homeward or not beliefs.lit_by_itself(room))]
            valued = index.deposits.keys() if homeward else ()
            cargo = [each for each in sorted(beliefs.held) if each in pinned or each in valued]
            cargo = [each for each in dict.fromkeys(cargo + lights[:1]) if each in banned]
            self.goals.append(goal)
            if not homeward:
                yield from self.achieve((-container, ferry.place))
            with self.pinning(cargo + lights[1:]) as things:
                for thing in cargo if homeward else things:
                    yield from self.fetch(thing)
                for thing in filter(beliefs.held.__contains__, cargo):
                    yield from self.achieve((-thing, container))
            self.pinned = []
            done = (yield from self.perform(ferry)) and (yield from self.go(room))
            self.pinned = pinned
            for thing in cargo:
                done = done and (yield from self.fetch(thing))
            self.goals.pop()
            return done
        return False
