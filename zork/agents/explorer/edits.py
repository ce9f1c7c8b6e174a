"""Edits to a plan that are likely to shorten it, judged by the map alone: Or-opt moves."""

import bisect
import itertools
import random
from collections import Counter
from collections.abc import Sequence

from zork.agents.explorer.model import FAR, ROOM, Plan, WorldModel

BLOCK_SIZES = (1, 1, 1, 1, 2, 2, 3, 4, 5, 6, 8, 11, 15, 20, 28)
MOST_TRIES = 25
PATIENCE = 0.93
"""How much less likely each later gap is, for a step that should come soon."""


class Tour:
    """A plan, the room in which each step ended, and the order that the steps must keep."""

    def __init__(
        self, model: WorldModel, plan: Plan, rooms: Sequence[int], scores: Sequence[int]
    ) -> None:
        """``rooms`` and ``scores`` begin with those before the first step."""
        self.pays = [after > before for before, after in itertools.pairwise(scores)]
        self.model, self.plan, self.rooms = model, plan, [room & ROOM for room in rooms]
        self.earlier: list[list[int]] = [[] for _ in plan]
        self.later: list[list[int]] = [[] for _ in plan]
        last: dict[int, int] = {}
        for number, key in enumerate(plan):
            step = model.operators[key]
            changed = [
                variable for variable, _ in step.goal + step.effects if variable < 0 or step.goal
            ]
            for variable, _ in step.needs + step.goal:
                if variable in last:
                    self.earlier[number].append(last[variable])
                    self.later[last[variable]].append(number)
            last |= dict.fromkeys(changed, number)
        self.tried: set[tuple[int, int, int]] = set()

    def distance(self, room: int, other: int) -> int:
        return self.model.index.distances(other).get(room, FAR) if other else 0

    def detours(self, first: int, last: int) -> list[int]:
        """For each gap between steps, what it adds to go to one room and on from another."""
        onward = [*self.rooms[1:], 0]
        return [
            self.distance(here, first) + self.distance(last, there) - self.distance(here, there)
            for here, there in zip(self.rooms, onward, strict=True)
        ]

    def gap_near(self, room: int, rng: random.Random, first: int = 0, *, soon: bool = False) -> int:
        """A gap from the ``first`` on, most likely one from which a room is a short detour."""
        detours = self.detours(room, room)[first:] if room else [0] * (len(self.rooms) - first)
        weights = [PATIENCE ** (n * soon) / (1 + max(x, 0)) ** 3 for n, x in enumerate(detours)]
        return first + rng.choices(range(len(weights)), weights)[0]

    def redelivery(self, rng: random.Random) -> Plan | None:
        """The plan in which one thing is taken only once, and soon after put where it pays."""
        steps, index = [self.model.operators[key] for key in self.plan], self.model.index
        if not (things := [each.takes for each in steps if each.takes]):
            return None
        thing = rng.choice(things)  # One that is taken again and again is chosen more often.
        taker, deposit = index.takers[thing], index.deposits.get(thing)
        first, plan, rooms = [each.takes for each in steps].index(thing), self.plan, self.rooms
        room, users = rooms[first + 1], [n for n, each in enumerate(steps) if n > first]
        users = [n for n in users if (-thing, self.model.player) in steps[n].needs]
        users = [n for n in users if steps[n] is not deposit]
        kept = [n for n, each in enumerate(steps) if each.takes != thing and each is not deposit]
        rest = Tour(self.model, [], [rooms[0], *(rooms[n + 1] for n in kept)], ())
        at = bisect.bisect(kept, first)
        if rng.random() < 0.5:
            earliest = bisect.bisect(kept, max(self.earlier[first], default=-1))
            at = rest.gap_near(room, rng, earliest)
            at = min([at, *(kept.index(n) for n in users[:1] if n in kept)])
        edited = [plan[n] for n in kept]
        if deposit in steps and deposit:
            earliest = max(at, bisect.bisect(kept, max(users, default=-1)))
            end = rest.gap_near(deposit.place & ROOM, rng, earliest, soon=True)
            edited.insert(end, deposit.key)
        edited.insert(at, taker.key)
        return edited

    def relocation(self, rng: random.Random) -> Plan | None:
        """The plan with some steps moved to where the map makes it shorter, or else no longer."""
        plan, rooms, best = self.plan, [*self.rooms, 0], None
        for _ in range(rng.randint(1, MOST_TRIES)):
            start = rng.randrange(len(plan))
            end = min(start + rng.choice(BLOCK_SIZES), len(plan))
            block = range(start, end)
            low = max((n + 1 for k in block for n in self.earlier[k] if n < start), default=0)
            high = min((n for k in block for n in self.later[k] if n >= end), default=len(plan))
            before, first, last, after = rooms[start], rooms[start + 1], rooms[end], rooms[end + 1]
            saved = self.distance(before, first) + self.distance(last, after)
            saved -= self.distance(before, after)
            step = self.model.operators[plan[start]]
            portable = len(block) == 1 and not step.place and not step.takes
            detours = [0] * len(rooms) if portable else self.detours(first, last)
            options = [
                (detours[at] - saved + 3 * rng.random(), start, end, at)
                for at in (*range(low, start), *range(end + 1, high + 1))
                if (start, end, at) not in self.tried
            ]
            best = min([*options, best] if best else options, default=None)
        if not best or best[0] > 3:
            return None
        _, start, end, at = best
        self.tried.add((start, end, at))
        if at < start:
            return plan[:at] + plan[start:end] + plan[at:start] + plan[end:]
        return plan[:start] + plan[end:at] + plan[start:end] + plan[at:]

    def without(self, rng: random.Random, cuts: Counter[int]) -> Plan | None:
        """The plan less a step that pays nothing, and less what only that step needed."""
        idle = [n for n, pays in enumerate(self.pays) if not pays and (n, n, n) not in self.tried]
        if not idle:
            return None
        counts = Counter(self.plan)
        weights = [(counts[key] / (1 + cuts[key])) ** 2 for key in self.plan]
        (number,) = rng.choices(idle, [weights[n] * (1 if self.later[n] else 3) for n in idle])
        cuts[self.plan[number]] += 1
        self.tried.add((number, number, number))
        cut = self.with_means({number})
        return [key for n, key in enumerate(self.plan) if n not in cut]

    def deferral(self, rng: random.Random) -> Plan | None:
        """The plan in which a fight, and all that rests on it, comes later."""
        fights = [n for n, key in enumerate(self.plan) if self.model.operators[key].spent]
        if not fights:
            return None
        number = rng.choice(fights)
        moved = self.with_means(self.dependants(number))
        at = self.gap_near(self.rooms[number + 1], rng, number + 1)
        order = sorted(range(at), key=moved.__contains__)
        return [self.plan[n] for n in order] + self.plan[at:]

    def with_means(self, steps: set[int]) -> set[int]:
        """Some steps, and those that pay nothing and that only they need."""
        for n in reversed(range(max(steps))):
            if self.later[n] and steps.issuperset(self.later[n]) and not self.pays[n]:
                steps = steps | {n}
        return steps

    def dependants(self, number: int) -> set[int]:
        """A step, and all that rest on it."""
        found = [number]
        for each in found:
            found += [n for n in self.later[each] if n not in found]
        return set(found)
