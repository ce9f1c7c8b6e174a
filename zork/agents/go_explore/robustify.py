"""Phase 2 of Go-Explore: make a plan robust, by hill climbing on its mean score over many seeds.

Phase 1 uses the same search under a single seed, to improve its best route.
"""

import math
import random
import statistics
from collections.abc import Sequence

from zork.agents.go_explore.archive import Archive
from zork.agents.go_explore.executor import Executor, Progress
from zork.agents.go_explore.facts import Plan
from zork.agents.go_explore.search_env import Seed

COMMAND_COST = 0.03
"""In points."""
FEWEST_ROLLOUTS = 4
"""A candidate plan is rolled out at least this often before it is given up."""


class HillClimber:
    """A plan, and its progress after each step under each seed."""

    def __init__(self, executor: Executor, plan: Plan, seeds: list[Seed], longest: int) -> None:
        """Points count only if they come within the ``longest`` number of commands."""
        self.executor, self.plan, self.longest = executor, plan, longest
        self.rollouts = [executor.rollout(executor.reset(each), plan) for each in seeds]

    def value(self, rollout: Sequence[Progress]) -> float:
        """What one rollout is worth."""
        score = next(m.node.score for m in reversed(rollout) if m.node.commands <= self.longest)
        return score - COMMAND_COST * rollout[-1].node.commands

    def improve(self, steps: int, rng: random.Random) -> None:
        """Try edits for about that many commands."""
        mutator, env = Mutator(self.executor.archive, rng), self.executor.env
        last = env.steps + steps
        for _ in range(steps // 20):  # Where no edit is possible, no command is spent.
            if env.steps >= last:
                break
            failures = [
                next(index for index, progress in enumerate(rollout[1:]) if progress.node.lost)
                for rollout in self.rollouts
                if rollout[-1].node.lost
            ]
            rollout = max(rng.choices(self.rollouts, k=3), key=self.value)
            rooms = {turn.room for turn in rollout[-1].node.turns()}
            self._try(mutator.edit(self.plan, rooms, failures), rollout, rng)

    def race(self, candidate: Plan, margin: float) -> bool:
        """Take the candidate if it is better by ``margin`` standard errors, on the same seeds."""
        same, total = _shared_prefix(self.plan, candidate), len(self.rollouts)
        rollouts, gains = [], []
        for count, rollout in enumerate(self.rollouts, start=1):
            rollouts.append(rollout[:same] + self.executor.rollout(rollout[same], candidate[same:]))
            gains.append(self.value(rollouts[-1]) - self.value(rollout))
            mean = statistics.fmean(gains)
            error = math.sqrt(statistics.fmean((gain - mean) ** 2 for gain in gains) / count)
            needed = margin * error * count / total - error * (1 - count / total)
            if count >= min(FEWEST_ROLLOUTS, total) and mean <= needed:
                return False
        self.plan, self.rollouts = candidate, rollouts
        return True

    def _try(self, edited: Plan, rollout: list[Progress], rng: random.Random) -> None:
        """Repair an edit in one good rollout, and race it only if it shows promise there."""
        if edited == self.plan:
            return
        several, same = len(self.rollouts) > 1, _shared_prefix(self.plan, edited)
        end, keep = rollout[-1].node, self.plan if several else ()
        node, plan = self.executor.repair(rollout[same], edited[same:], rng, keep)
        gain = node.score - end.score - COMMAND_COST * (node.commands - end.commands)
        if plan == self.plan or not (several or gain > 0):
            return
        paying = {fact for fact in self.executor.archive.points if fact.kind != "room"}
        old, new = (paying & {step.fact for step in each} for each in (self.plan, plan))
        # Luck hides small gains, so how much evidence an edit needs depends on how good it looks.
        if new == old and node.score == end.score and gain > 0:
            self.race(plan, margin=-0.3)
        elif new >= old and gain > 0:
            self.race(plan, margin=0.7)
        elif not several or rng.random() < 0.4:
            self.race(plan, margin=2.2)


def _shared_prefix(one: Plan, other: Plan) -> int:
    """How many steps two plans begin with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


class Mutator:
    """Each edit returns a new plan, which may well not work."""

    def __init__(self, archive: Archive, rng: random.Random) -> None:
        self.archive, self.rng = archive, rng

    def edit(self, plan: Plan, rooms: set[int], failures: Sequence[int]) -> Plan:
        """The plan passes through ``rooms``, and rollouts of it have died at the ``failures``."""
        rng = self.rng
        if not plan or rng.random() < 0.35:
            return self.add_goal(plan, rooms)
        if failures and rng.random() < 0.35:
            index = rng.choice(failures)
            edits = [self.reword] * 2 + [self.add_step, self.cut, self.drop_goal, self.postpone]
        else:
            index = rng.randrange(len(plan))
            edits = [self.cut, self.cut, self.move, self.move, self.move, self.drop_goal]
            edits += [self.add_step] * (rng.random() < 0.3)
        return rng.choice(edits)(plan, index)

    def add_goal(self, plan: Plan, rooms: set[int]) -> Plan:
        """Work in the archive's plan for some points that this one lacks."""
        archive, done = self.archive, {step.fact for step in plan}
        goals = [fact for fact in archive.points if fact in archive.plans and fact not in done]
        goals = [fact for fact in goals if fact.kind != "room" or fact.subject not in rooms]
        if not goals:
            return plan
        lacking = {goal: sum(s.fact not in done for s in archive.plans[goal]) for goal in goals}
        weights = [archive.points[goal] ** 0.5 / lacking[goal] for goal in goals]
        subplan = archive.plans[self.rng.choices(goals, weights)[0]]
        if self.rng.random() < 0.4:
            return plan + archive.missing_steps(plan, subplan, self.rng)
        return self._merge(plan, subplan)

    def add_step(self, plan: Plan, index: int) -> Plan:
        """After a step, or in its place, do something else that is known to work in its room."""
        known = [step for steps in self.archive.achievers.values() for step in steps]
        steps = [s for s in known if s.room == plan[index].room and s.fact.kind != "dropped"]
        kept = index + self.rng.randint(0, 1)
        return (*plan[:kept], self.rng.choice(steps or [plan[index]]), *plan[index + 1 :])

    def cut(self, plan: Plan, index: int) -> Plan:
        """Leave out a few steps, or all that have to do with one thing."""
        fact = plan[index].fact
        if fact.kind in ("held", "dropped") and self.rng.random() < 0.4:
            return tuple(step for step in plan if step.fact.subject != fact.subject)
        return plan[:index] + plan[index + self.rng.choice((1, 1, 1, 2, 3)) :]

    def drop_goal(self, plan: Plan, index: int) -> Plan:
        """Leave out a step, and all whose plans rest on it."""
        fact, plans, later = plan[index].fact, self.archive.plans, plan[index + 1 :]
        kept = (step for step in later if all(s.fact != fact for s in plans.get(step.fact, ())))
        return (*plan[:index], *kept)

    def postpone(self, plan: Plan, index: int) -> Plan:
        """Do last a step and all that rests on it, so that its risk costs least."""
        rest = self.drop_goal(plan, index)
        return rest + tuple(step for step in plan[index:] if step not in rest[index:])

    def move(self, plan: Plan, index: int) -> Plan:
        """Put a few steps where they are less out of the way."""
        end = index + self.rng.choice((1, 1, 1, 2, 3, 5))
        block, rest = plan[index:end], plan[:index] + plan[end:]
        if len(block) == 1 and block[0].fact.kind == "dropped" and index:
            place = self.rng.randint(1, index)
            block = (block[0]._replace(room=rest[place - 1].room),)
        else:
            places = [place for place in range(len(rest) + 1) if place != index]
            place = self._cheapest(rest, block, places or [index])
        return rest[:place] + block + rest[place:]

    def reword(self, plan: Plan, index: int) -> Plan:
        """Bring about the same fact by another command, first fetching what that names."""
        step = self.rng.choice(self.archive.achievers.get(plan[index].fact, [plan[index]]))
        before = plan[:index]
        if needs := [need for need in self.archive.objects_in(step.command) if need != step.fact]:
            before = self._merge(before, self.archive.plans[self.rng.choice(needs)])
        return (*before, step, *plan[index + 1 :])

    def _merge(self, plan: Plan, subplan: Plan) -> Plan:
        earliest = 0
        for step in map(self.archive.prefer_removal, subplan):
            facts = [each.fact for each in plan]
            if step.fact in facts:
                earliest = max(earliest, facts.index(step.fact) + 1)
            else:
                place = self._cheapest(plan, (step,), range(earliest, len(plan) + 1))
                plan, earliest = (*plan[:place], step, *plan[place:]), place + 1
        return plan

    def _cheapest(self, plan: Plan, block: Plan, places: Sequence[int]) -> int:
        distance, first, last = self.archive.distance, block[0].room, block[-1].room

        def detour(place: int) -> float:
            moves = self.rng.expovariate(1 / 3)
            if place:
                moves += distance(plan[place - 1].room, first)
            if place < len(plan):
                moves += distance(last, plan[place].room)
                moves -= distance(plan[place - 1].room, plan[place].room) if place else 0
            return moves

        return min(places, key=detour)
