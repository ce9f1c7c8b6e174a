"""Finds the way over the learned map, and keeps a light on it.

Methods that act are generators: they yield commands, expect ``beliefs.observe`` to be called after
each, and return whether they succeeded.
"""

import heapq
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager

from zork.agents.explorer.beliefs import Beliefs
from zork.agents.explorer.model import (
    FAR,
    NOT_HELD,
    ROOM,
    Fact,
    Light,
    Operator,
    Plan,
    WorldModel,
)

Acting = Generator[str, None, bool]
LIGHT: Fact = (0, 0)
"""Stands among the goals in progress while a light is being fetched."""
OPENING_COST, ERRAND_COST, UNKNOWN_COST = 1.5, 14, 40
"""What a way's unmet precondition adds to its length: one that a command on the spot brings about,
one that takes more, and one that no operator is known to."""
DEATH_COST = 600
"""What an operator that is sure to kill would add."""
DROP_COST, LOSS_COST = 1, 14
"""What it adds to leave a thing behind, and one that the plan still needs."""
MOST_DETOURS, MOST_DOUBTS = 25, 3
SHORTEST_LIFE = 100
"""A light that lasts fewer turns is never relied on."""


class Navigator(ABC):
    def __init__(self, model: WorldModel, plan: Plan) -> None:
        self.model, self.beliefs = model, Beliefs(model)
        self.pending = [model.operators[key] for key in plan]
        self.postponed: list[Operator] = []
        """Steps that failed, to be tried again when the others are done."""
        self.trace: Plan = []
        """The steps so far, with those that were worked out on the way."""
        self.careful = False
        """Whether to see to every precondition of a step, and not only to what it needs in hand."""
        self.doing: Operator | None = None
        """The operator whose command was yielded last, if it was one's."""
        self.bias: Callable[[Operator], float] = lambda _: 0
        """What is added to the cost of each operator, so that training tries several."""
        self._forget_goals()

    @abstractmethod
    def achieve(self, fact: Fact) -> Acting:
        """Bring a fact about."""

    @abstractmethod
    def fetch(self, thing: int) -> Acting:
        """Get a thing into the player's hands."""

    @abstractmethod
    def ship(self, target: int, mask: int) -> Acting:
        """Send what may not be carried to a place in some other way."""

    def _forget_goals(self) -> None:
        self.goals: list[Fact] = []
        self.pinned: list[int] = []
        """The things that the goals in progress need in hand."""
        self.blocked: set[Operator] = set()
        self.futile: set[Operator] = set()
        """Moves whose effects do not last until they are needed."""
        self.failed: Counter[Operator] = Counter()

    @contextmanager
    def pinning(self, things: Sequence[int]) -> Iterator[Sequence[int]]:
        pinned, count = self.pinned, len(self.pinned)
        pinned += things
        yield things
        del pinned[count:]

    def give(self, operator: Operator) -> Iterator[str]:
        self.doing = operator
        yield operator.command
        self.doing = None

    def achievers(self, fact: Fact) -> list[Operator]:
        if -fact[0] in self.model.things and fact[1] == self.model.player:
            return [self.model.index.takers[-fact[0]]]
        return self.model.index.achievers.get(fact, [])

    def cheapest(self, fact: Fact, known: dict[Fact, tuple[float, Operator | None]]) -> float:
        """A rough count of the commands that a fact takes. ``known`` gains its best achiever."""
        beliefs = self.beliefs
        if beliefs.holds(fact) or fact[1] == NOT_HELD:
            return 0
        if fact not in known:
            known[fact] = math.inf, None
            options: list[tuple[float, Operator | None]]
            options = [] if self.achievers(fact) else [(float(UNKNOWN_COST), None)]
            for each in self.achievers(fact):
                if each in self.futile:
                    continue
                moved = each.takes in beliefs.handled
                room = beliefs.room_of(each.takes) if moved else each.place & ROOM
                far = self.distance(room) if room else FAR * moved
                rest = sum(self.cheapest(need, known) for need in (() if moved else each.needs))
                bias = 0 if each.takes else self.bias(each)
                options.append((1 + far + rest + each.waits + bias + DEATH_COST * each.risk, each))
            known[fact] = min(options, key=lambda option: option[0], default=known[fact])
        return known[fact][0]

    def distance(self, room: int) -> int:
        return self.model.index.distances(room).get(self.beliefs.place & ROOM, FAR)

    def next_use(self, thing: int) -> float:
        """In how many steps the plan needs a thing that is in hand."""
        fact = (-thing, self.model.player)
        uses = (
            n for n, step in enumerate(self.pending) if fact in step.needs or step.takes == thing
        )
        number = next(uses, None)
        if number is None:
            deposit = self.model.index.deposits.get(thing)
            wanted = deposit or any(fact in step.needs for step in self.postponed)
            return 2 * len(self.pending) if wanted else math.inf
        return number + len(self.pending) * (self.pending[number].takes == thing)

    def shed(self, needs: Iterable[Fact]) -> Iterator[str]:
        for variable, value in needs:
            if value == NOT_HELD and -variable in self.beliefs.held:
                yield f"drop {self.model.things[-variable].noun}"

    def good_lights(self) -> list[Light]:
        return [each for each in self.beliefs.lights() if each.life >= SHORTEST_LIFE]

    def go(self, target: int, *, lit: bool = False, anywhere: bool = False) -> Acting:
        """Walk to a place or, with ``anywhere``, to its room. With ``lit``, see there too."""
        beliefs, mask = self.beliefs, ROOM if anywhere else -1
        for _ in range(MOST_DETOURS):
            if beliefs.place & mask == target:
                return not (lit and beliefs.dark) or (yield from self.light_up())
            if (path := self.route(target, mask)) is None:
                if not (self.careful and (yield from self.ship(target, mask))):
                    return False
                continue
            if unmet := self.first_unmet(path):
                move, fact = unmet
                with self.pinning([-v for v, x in move.needs if v < 0 and x == self.model.player]):
                    if not (yield from self.achieve(fact)) or not beliefs.holds(fact):
                        self.blocked.add(move)
                continue
            for number, move in enumerate(path):
                if not (yield from self.carry_light(path[number:], lit)):
                    if not (self.careful and (yield from self.ship(target, mask))):
                        self.blocked.update(self.first_dark(path[number:], lit)[-1:])
                    break
                if beliefs.place != move.place or not (yield from self.cross(move)):
                    break
        return False

    def first_unmet(self, path: Sequence[Operator]) -> tuple[Operator, Fact] | None:
        """Things come first, since they have to be brought along."""
        unmet = [
            (move, fact)
            for number, move in enumerate(path)
            for fact in move.needs
            if fact[1] != NOT_HELD
            and not self.beliefs.holds(fact)
            and self.achievers(fact)
            and not any(fact in earlier.effects for earlier in path[:number])
        ]
        return min(unmet, key=lambda each: each[1][1] != self.model.player, default=None)

    def cross(self, move: Operator) -> Acting:
        beliefs = self.beliefs
        can_see = not beliefs.dark or move.in_dark or (yield from self.light_up())
        if not (can_see or beliefs.lit_by_itself(move.to)):
            return False
        yield from self.save_light()
        yield from self.shed(move.needs)
        unforeseen = any(fact[0] > 0 and not self.achievers(fact) for fact in move.needs)
        for _ in range(move.tries):
            if beliefs.place == move.place:
                yield from self.give(move)
        if beliefs.place == move.to:
            self.trace += [move.key] * unforeseen
        elif beliefs.place == move.place and (self.careful or not self.doubt(move)):
            self.blocked.add(move)
        elif move.erratic:
            alike = self.model.index.commands[move.place, move.command]
            self.blocked.update(move for e in alike if e.to == beliefs.place and not e.erratic)
        return beliefs.place == move.to

    def doubt(self, move: Operator) -> bool:
        """Stop believing what a failed move needs and, each further time, what that needs in turn.

        Returns whether it is worth another try.
        """
        self.failed[move] += 1
        facts = list(move.needs)
        for _ in range(self.failed[move] - 1):
            facts += [need for f in facts for each in self.achievers(f)[:1] for need in each.needs]
        doubted = self.beliefs.doubt(facts) or self.failed[move] == 1  # It may have come too soon.
        return doubted and self.failed[move] <= MOST_DOUBTS

    def route(self, target: int, mask: int, start: int | None = None) -> list[Operator] | None:
        """The cheapest moves to a place, by A*."""
        index, start = self.model.index, start or self.beliefs.place
        estimate, reached = index.distances(target & ROOM), set()
        queue: list[tuple[float, int, float, int, list[Operator]]] = [(0, 0, 0, start, [])]
        count = 0
        while queue:
            _, _, length, place, path = heapq.heappop(queue)
            if place & mask == target:
                return path
            if place in reached:
                continue
            reached.add(place)
            for move in index.exits.get(place, ()):
                if move.to not in reached and move.to & ROOM in estimate:
                    total, count = length + self.cost(move), count + 1
                    if total < math.inf:
                        entry = total + estimate[move.to & ROOM], count, total, move.to
                        heapq.heappush(queue, (*entry, [*path, move]))
        return None

    def cost(self, move: Operator) -> float:
        beliefs, total = self.beliefs, self.model.index.length(move) + DEATH_COST * move.risk
        if move in self.blocked:
            return math.inf
        unlit = not move.in_dark and LIGHT in self.goals and not beliefs.lit_by_itself(move.place)
        if unlit and not any(each.thing in beliefs.held for each in self.good_lights()):
            return math.inf
        for fact in move.needs:
            if beliefs.holds(fact):
                continue
            variable, value = fact
            if fact in self.goals or (value == NOT_HELD and -variable in self.pinned):
                return math.inf
            if value == NOT_HELD:
                total += DROP_COST if self.next_use(-variable) == math.inf else LOSS_COST
            elif not (achievers := self.achievers(fact)):
                total += UNKNOWN_COST
            elif any(
                each.to == move.place
                or (
                    each.place == move.place
                    and not each.spent
                    and all(map(beliefs.holds, each.needs))
                )
                for each in achievers
            ):
                total += OPENING_COST
            else:
                total += ERRAND_COST
        return total

    def first_dark(self, path: Sequence[Operator], lit: bool) -> Sequence[Operator]:
        """The moves up to the first place where a light has to be carried, if there is one."""
        for number, move in enumerate(path, start=1):
            needed = not path[number].in_dark if number < len(path) else lit
            if self.model.places[move.to].dark and self.beliefs.lit_by_itself(move.to):
                break  # A light lies there.
            if needed and self.model.places[move.to].dark:
                return path[:number]
        return ()

    def carry_light(self, path: Sequence[Operator], lit: bool) -> Acting:
        """Have a light in hand that may be taken as far as the first dark place."""
        beliefs, lights = self.beliefs, self.good_lights()
        if not path[0].needs and any(each.thing in beliefs.held for each in lights):
            return True
        if not (stretch := self.first_dark(path, lit)):
            return True
        banned = {-v for move in stretch for v, value in move.needs if value == NOT_HELD}
        return (yield from self.fetch_light([each for each in lights if each.thing not in banned]))

    def fetch_light(self, lights: Sequence[Light]) -> Acting:
        beliefs = self.beliefs
        if any(each.thing in beliefs.held for each in lights):
            return True
        if LIGHT in self.goals:
            return False
        self.goals.append(LIGHT)
        facts = [(-each.thing, self.model.player) for each in lights]
        done = False
        for fact in sorted(facts, key=lambda fact: self.cheapest(fact, {})):
            done = done or (yield from self.fetch(-fact[0]))
        self.goals.pop()
        return done

    def light_up(self) -> Acting:
        """In the dark: switch on a light that is in hand."""
        beliefs = self.beliefs
        for light in sorted(self.good_lights(), key=lambda each: -each.life):
            if beliefs.dark and light.thing in beliefs.held:
                for fact in light.facts:
                    yield from self.switch(fact)
                if beliefs.dark:
                    beliefs.burnt_out.add(light.thing)
        return not beliefs.dark

    def save_light(self) -> Iterator[str]:
        """Switch off a light while one that lasts longer is in hand."""
        beliefs = self.beliefs
        held = [each for each in self.model.lights if each.thing in beliefs.held]
        if len(held) > 1:
            shining = [each for each in self.good_lights() if each in held and beliefs.shines(each)]
            for light in sorted(shining, key=lambda each: -each.life)[1:]:
                for variable, value in light.facts[:1]:
                    yield from self.switch((variable, 1 - value))

    def switch(self, fact: Fact) -> Iterator[str]:
        for operator in self.achievers(fact):
            things = [need for need in operator.needs if need[0] < 0]
            if not operator.place and all(map(self.beliefs.holds, things)):
                yield operator.command
                self.beliefs.assume(operator)
                return
