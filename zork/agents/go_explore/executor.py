"""Go-Explore's return: a plan is executed from the opening, with recovery from bad luck."""

import heapq
import itertools
import random
from collections.abc import Sequence
from typing import NamedTuple

from zork.agents.go_explore.archive import Archive
from zork.agents.go_explore.facts import Fact, Plan, Step
from zork.agents.go_explore.search_env import Node, SearchEnv, Seed

MOST_ATTEMPTS = 16
SAME_ANSWERS = 3
"""A command is given up once it has had the same answer this many times running."""
MOST_EXPANSIONS = 120
MOST_DROPS = 3


class Progress(NamedTuple):
    """A node, and the steps of a plan that led to it."""

    node: Node
    steps: Plan = ()

    def after(self, node: Node, *steps: Step) -> "Progress":
        """The progress once further steps have led to a node."""
        return Progress(node, self.steps + steps)


class Executor:
    """Scripted. It reads memory, and looks ahead to see which doors are open."""

    def __init__(self, env: SearchEnv, archive: Archive) -> None:
        self.env, self.archive, self.reader = env, archive, env.reader

    def reset(self, seed: Seed) -> Progress:
        """Nothing done yet."""
        return Progress(self.env.reset(seed))

    def rollout(self, start: Progress, steps: Sequence[Step]) -> list[Progress]:
        """The start, and the progress after each step, whether it worked or not."""
        rollout = [start]
        for step in steps:
            rollout.append(rollout[-1].after(self.execute(rollout[-1], step)[0], step))
        return rollout

    def repair(
        self, progress: Progress, steps: Sequence[Step], rng: random.Random, keep: Plan = ()
    ) -> Progress:
        """Execute steps, but take back each that fails, unless it is one to ``keep``.

        Where a thing cannot be picked up, steps are added that put others down.
        """
        for index, step in enumerate(steps):
            rest = steps[index:]
            if progress.node.ended:
                return progress.after(progress.node, *(s for s in rest if s in keep))
            node, worked = self.execute(progress, step)
            failed_take = step.fact.kind == "held" and node is not progress.node and not node.lost
            if worked:
                progress = progress.after(node, step)
            elif failed_take and (lighter := self._make_room(progress, node.room, rest, rng)):
                progress = lighter
            elif step in keep:
                progress = progress.after(progress.node if node.lost else node, step)
        return progress

    def execute(self, progress: Progress, step: Step) -> tuple[Node, bool]:
        """One step, and whether it brought its fact about."""
        node, done = progress
        if node.ended or (step.fact.kind != "room" and self.reader.holds(node.state, step.fact)):
            return node, False
        goal = self.goal(progress, step)
        node = self.navigate(node, goal, done)
        if node.room != goal or node.lost or not step.command:
            return node, node.room == goal and not node.lost
        return (node, False) if node.ended else self._retry(node, step)

    def goal(self, progress: Progress, step: Step) -> int:
        """The step's room, but a thing that the plan put down is fetched from where that was."""
        dropped = Fact("dropped", step.fact.subject) if step.fact.kind == "held" else None
        earlier = reversed(progress.steps if dropped else ())
        return next((each for each in earlier if each.fact == dropped), step).room

    def navigate(self, start: Node, goal: int, done: Plan) -> Node:
        """A* over the map, with each move tried in the story itself.

        Where no way is open, this gives the death that barred one, or else the start.
        """
        ahead, order = self.archive.distances(goal), itertools.count()
        queue: list[tuple[int, int, int, int, Node, str]] = []
        seen: set[int] = set()
        node = failure = start
        for _ in range(MOST_EXPANSIONS):
            if node.lost:
                failure = failure if failure.lost else node
            elif node.room == goal or node.ended:
                return node
            elif node.room not in seen:
                seen.add(node.room)
                for room, command in self.archive.exits.get(node.room, {}).items():
                    if room in ahead and room not in seen:
                        rank = node.commands + ahead[room], ahead[room], next(order)
                        heapq.heappush(queue, (*rank, room, node, command))
            while queue and queue[0][3] in seen:
                heapq.heappop(queue)
            if not queue:
                break
            *_, before, command = heapq.heappop(queue)
            node = self._move(before, command, done)
        return failure

    def _move(self, node: Node, command: str, done: Plan) -> Node:
        """If the way is shut, open again what the plan once opened here."""
        after = self.env.step(node, command)
        if after.room == node.room and not after.lost:
            for room, key, fact in done:
                undone = room == node.room and fact.kind == "flag"
                if undone and not self.reader.holds(node.state, fact):
                    opened = self.env.step(node, key)
                    return opened if opened.ended else self.env.step(opened, command)
        return after

    def _retry(self, node: Node, step: Step) -> tuple[Node, bool]:
        answers: list[str] = []
        first = node
        for attempt in range(MOST_ATTEMPTS):
            node = self.env.step(node, step.command, attempt)
            paid = step.fact.kind == "paid" and node.score > first.score
            if paid or self.reader.holds(node.state, step.fact):
                return node, not node.lost
            answers.append(node.reply.text)
            stuck = answers[-SAME_ANSWERS:] == [answers[-1]] * SAME_ANSWERS
            if stuck or node.ended or node.room != first.room:
                break
            node = self._retake(first, node, attempt)
            if node.ended:
                break
        return node, False

    def _retake(self, first: Node, node: Node, attempt: int) -> Node:
        """Pick up what was knocked from the player's hands."""
        for thing in self.reader.held(first.state):
            achievers = self.archive.achievers.get(Fact("held", thing))
            if achievers and self.reader.objects.parent(node.state, thing) == node.room:
                return self.env.step(node, achievers[0].command, attempt)
        return node

    def _make_room(
        self, progress: Progress, room: int, steps: Sequence[Step], rng: random.Random
    ) -> Progress | None:
        """Put things down until the first step works: by choice, those with no use in sight."""
        words = {word for step in steps for word in step.command.split()}
        switched = {step.fact.subject for step in progress.steps if step.fact.kind == "flag"}

        def use(thing: int) -> float:
            return (self.archive.noun(thing) in words) + (thing in switched) + 1.2 * rng.random()

        for thing in sorted(self.reader.held(progress.node.state), key=use)[:MOST_DROPS]:
            if achievers := self.archive.achievers.get(Fact("dropped", thing)):
                progress = self.rollout(progress, [achievers[0]._replace(room=room)])[-1]
                node, worked = self.execute(progress, steps[0])
                if worked:
                    return progress.after(node, steps[0])
        return None
