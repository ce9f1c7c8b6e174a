"""Phase 1 of Go-Explore: select a cell, return to it, explore from it, and archive what is new."""

import random

import numpy as np

from zork.agents.go_explore.executor import Executor, Progress
from zork.agents.go_explore.facts import Fact, Plan, Step
from zork.agents.go_explore.probe import Prober
from zork.agents.go_explore.search_env import Seed

TOUR_ROOMS, MOST_CARRIED = 10, 5
KIND_WEIGHTS = {"room": 3.0, "held": 6.0, "var": 2.0}
TREASURE_WEIGHT, DEPOSIT_WEIGHT = 60.0, 8.0
"""The weight of a thing that paid to pick up, and of a room where putting things has paid."""
DEAD_ENDS = 4
"""A tour ends when it has failed to set out for this many rooms."""
AUDIT_ROLLOUTS, SOUND, BETTER = 24, 22, 3
"""A plan that works in fewer than so many rollouts gives way to one that works in a few more."""
PLAN_TRIALS = 4
"""A plan is tried under this many seeds, so that it does not rest on luck."""


class Exploration:
    """One episode of the search, with its own seed."""

    def __init__(self, executor: Executor, prober: Prober, seed: int, novelty: bool) -> None:
        """Without ``novelty``, it returns only to facts that paid points."""
        self.executor, self.prober, self.novelty = executor, prober, novelty
        self.archive, self.reader = executor.archive, executor.reader
        self.rng, self.np_rng = random.Random(seed), np.random.default_rng(seed)
        self.starts = [executor.reset(Seed(seed + i, common=True)) for i in range(AUDIT_ROLLOUTS)]
        """The opening under this episode's seed, and under those that new plans are tried on."""
        self.target: Plan = ()

    def run(self, best: Plan) -> None:
        """Select, return and explore. ``best`` is the plan of the best route so far."""
        archive, progress = self.archive, self.starts[0]
        facts = [fact for fact in archive.plans if fact.kind != "dropped"]
        facts = [fact for fact in facts if fact in archive.points or not archive.is_noise(fact)]
        if cells := [fact for fact in facts if self.novelty or fact in archive.points]:
            progress = self._return_to(self._select(cells), progress, best, facts)
        self._explore(progress)

    def _select(self, cells: list[Fact]) -> Fact:
        """A cell's weight falls with the square of how often it has been selected."""
        treasures, counts = self.archive.treasures(), self.archive.counts
        weights = [
            (TREASURE_WEIGHT if cell in treasures else KIND_WEIGHTS.get(cell.kind, 1))
            / (1 + counts["selected", *cell]) ** 2
            for cell in cells
        ]
        return self.rng.choices(cells, weights)[0]

    def _return_to(self, cell: Fact, progress: Progress, best: Plan, facts: list[Fact]) -> Progress:
        """A later visit brings other things, and may begin along the best plan."""
        archive, rng = self.archive, self.rng
        self.target = archive.plans[cell]
        if archive.counts["selected", *cell]:
            if rng.random() < 0.25:
                progress = self.executor.repair(progress, best[: rng.randint(0, len(best))], rng)
            for extra in self._side_goals(facts):
                progress = self._extend(progress, archive.plans[extra])
        archive.count(("selected", *cell))
        return self._extend(progress, self.target)

    def _explore(self, progress: Progress) -> None:
        """Tour nearby rooms, and probe each."""
        for _ in range(TOUR_ROOMS):
            if progress.node.ended:
                return
            self._probe(progress)
            onwards = (self._extend(progress, self._next_room(progress)) for _ in range(DEAD_ENDS))
            moved = next((each for each in onwards if each.node.room != progress.node.room), None)
            if moved is None:
                return
            switches = self.archive.switches(moved.node.room)
            thrown = [step for step in switches if self.rng.random() < 0.7]
            progress = self.executor.repair(moved, thrown, self.rng)

    def _side_goals(self, facts: list[Fact]) -> list[Fact]:
        """A few things to carry, and a few switches to throw on the way."""
        rng, counts = self.rng, self.archive.counts
        things = [fact for fact in facts if fact.kind == "held"]
        things.sort(key=lambda fact: (1 + counts["carried", fact.subject]) * rng.random())
        picked = things[: rng.randint(1, MOST_CARRIED)]
        for kind, most in (("var", 3), ("flag", 2), ("in", 1)):
            pool = [fact for fact in facts if fact.kind == kind and fact not in self.archive.points]
            picked += rng.sample(pool, min(rng.randint(0, most), len(pool)))
        return sorted(picked, key=lambda fact: len(self.archive.plans[fact]))

    def _extend(self, progress: Progress, plan: Plan) -> Progress:
        steps = self.archive.missing_steps(progress.steps, plan, self.rng)
        return self.executor.repair(progress, steps, self.rng)

    def _next_room(self, progress: Progress) -> Plan:
        """A near room that has seldom been probed with the things in hand."""
        archive, node = self.archive, progress.node
        things = [0, *self.reader.held(node.state)]
        rooms = [f for f in archive.plans if f.kind == "room" and f.subject != node.room]
        rooms = [f for f in rooms if f.value or f._replace(value=1) not in archive.plans]
        deposits = {archive.achievers[fact][0].room for fact in archive.points if fact.kind == "in"}
        treasures = {fact.subject for fact in archive.treasures()}

        def novelty(room: int, thing: int) -> float:
            deposit = DEPOSIT_WEIGHT * (TREASURE_WEIGHT if thing in treasures else 1)
            visits = archive.counts["probed", room, thing]
            return (deposit if room in deposits else 1) / (1 + visits) ** 2

        weights = [
            sum(novelty(room, thing) for thing in things) / (3 + archive.distance(node.room, room))
            for _, room, _ in rooms
        ]
        return archive.plans[self.rng.choices(rooms, weights)[0]] if rooms else ()

    def _probe(self, progress: Progress) -> None:
        archive, node = self.archive, progress.node
        things = [0, *self.reader.held(node.state)]
        archive.count(*(("probed", node.room, thing) for thing in things))
        archive.count(*(("carried", thing) for thing in things))
        here = Step(node.room, "", self.executor.env.room_fact(node))
        for step in dict.fromkeys([here, *self.prober.probe(node, self.np_rng)]):
            fact = step.fact
            if fact in archive.plans:
                if fact.kind in ("in", "var") or fact in archive.treasures():
                    self._audit(progress, here, step)
            elif fact.kind == "room" and fact._replace(value=1) in archive.plans:
                continue  # The same room is known in the light.
            elif fact.kind == "dropped":  # Its achiever is all that is needed.
                archive.add_plan(fact, ())
            elif self.rng.random() < (1 + archive.counts["failed", *fact]) ** -2:
                if plan := self._find_plan(progress, here, step):
                    archive.add_plan(fact, plan)
                else:
                    archive.count(("failed", *fact))

    def _audit(self, progress: Progress, here: Step, step: Step) -> None:
        """A plan may rest on a fluke, in a fight or in the dark. See if this way does better."""
        archive, key = self.archive, ("audit", *step.fact, step.command)
        old = archive.plans[step.fact]
        if archive.counts[key] or archive.counts["sound", *step.fact]:
            return
        archive.count(key)
        successes = len(self._working(self.starts, old))
        if step.command == old[-1].command and successes >= AUDIT_ROLLOUTS // 3:
            return
        if successes >= SOUND:
            archive.count(("sound", *step.fact))
            return
        new = self._find_plan(progress, here, step)
        if new and len(self._working(self.starts, new)) >= successes + BETTER:
            archive.replace_plan(new)

    def _find_plan(self, progress: Progress, here: Step, last: Step) -> Plan | None:
        """A short plan that ends in the last step: put together from others, or else cut down."""
        archive, (node, steps) = self.archive, progress
        named = archive.objects_in(last.command)
        needs = [archive.plans[fact] for fact in named if self.reader.holds(node.state, fact)]
        room = archive.plans.get(here.fact, (here,))
        best: tuple[Plan, list[Progress]] = (), []
        for parts in ([room], [*needs, room], [*needs, self.target, room], []):
            plan: Plan = () if parts else steps
            for part in parts:
                plan += tuple(s for s in archive.missing_steps(plan, part, self.rng) if s.command)
            working = self._working(self.starts[:PLAN_TRIALS], (*plan, last))
            if len(working) > len(best[1]):
                best = plan, working
            if len(working) > PLAN_TRIALS // 2:
                return (*plan, last) if len(parts) == 1 else self._trim(last, plan, working)
        return self._trim(last, *best) if best[1] else None

    def _trim(self, last: Step, plan: Plan, starts: list[Progress]) -> Plan:
        """Leave out each step without which the plan still works from all these starts."""
        rollouts = [self.executor.rollout(start, plan) for start in starts]
        for index in reversed(range(len(plan))):
            if all(self._succeeds(each[index], *plan[index + 1 :], last) for each in rollouts):
                plan = plan[:index] + plan[index + 1 :]
        return (*plan, last)

    def _working(self, starts: list[Progress], plan: Plan) -> list[Progress]:
        return [start for start in starts if self._succeeds(start, *plan)]

    def _succeeds(self, progress: Progress, *plan: Step) -> bool:
        *steps, last = plan
        for step in steps:
            node, worked = self.executor.execute(progress, step)
            if not worked and node.room != self.executor.goal(progress, step):
                return False
            progress = progress.after(node, step)
        node, worked = self.executor.execute(progress, last)
        if worked and last.fact.kind == "room" and last.fact.value:
            return node.ended or self.executor.env.room_fact(node) == last.fact
        return worked
