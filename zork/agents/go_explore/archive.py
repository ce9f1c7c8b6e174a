"""Go-Explore's archive: for each cell, which is a fact, a plan that brings it about.

Beside those it holds the map, what has paid points, and the counts that steer exploration.
"""

import functools
import random
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from shared.checkpoints import Tree
from zork.agents.go_explore.facts import Fact, Plan, Step, read_plan
from zork.agents.go_explore.pruner import Keys, Pruner
from zork.language.templates import DIRECTIONS, Template
from zork.language.vectors import WordVectors

Method = TypeVar("Method", bound=Callable[..., None])
Journal = list[tuple[Callable[..., None], tuple[Any, ...]]]
MOST_ACHIEVERS, MOST_CAUSES = 8, 8
RESPONSE_SLOTS = 2**18
FAR = 99


def journaled(method: Method) -> Method:
    """Marks a method that changes the archive. Each call goes into its ``journal``."""

    @functools.wraps(method)
    def record(archive: "Archive", *arguments: Any) -> None:
        method(archive, *arguments)
        archive.journal.append((record, arguments))

    return cast(Method, record)


class Archive:
    """Each worker has a copy, and replays the journals of the others to keep it up to date."""

    def __init__(self, templates: list[Template], words: WordVectors | None = None) -> None:
        self.pruner = Pruner(templates, words)
        self.exits: dict[int, dict[int, str]] = {}
        """The command that has led from a room to another."""
        self.names: dict[int, str] = {}
        self.plans: dict[Fact, Plan] = {}
        """For each fact, a plan from the opening with no needless step."""
        self.achievers: dict[Fact, list[Step]] = {}
        """For each fact, the single steps that have made it true."""
        self.points: dict[Fact, int] = {}
        self.causes: dict[Fact, set[int]] = {}
        """The templates that have changed a global or a flag, or moved a thing."""
        self.counts: Counter[tuple[Any, ...]] = Counter()
        self.response_counts = np.zeros(RESPONSE_SLOTS, np.int32)
        """How often each response has been seen, by hash."""
        self.journal: Journal = []
        self._removals: dict[tuple[int, str], Step] = {}
        self._distances: dict[int, dict[int, int]] = {}

    def replay(self, journal: Journal) -> None:
        """Make the changes that another copy has made, and begin a new journal."""
        for method, arguments in journal:
            method(self, *arguments)
        self.journal = []

    def distances(self, goal: int) -> dict[int, int]:
        """The moves to a room from each that leads there, if every door were open."""
        if goal not in self._distances:
            found, frontier, moves = dict[int, int](), {goal}, 0
            while frontier:
                found |= dict.fromkeys(frontier, moves)
                leading = {room for room, ways in self.exits.items() if ways.keys() & frontier}
                frontier, moves = leading - found.keys(), moves + 1
            self._distances[goal] = found
        return self._distances[goal]

    def distance(self, start: int, goal: int) -> int:
        """The moves between two rooms."""
        return self.distances(goal).get(start, FAR)

    def is_noise(self, fact: Fact) -> bool:
        """Whether it changes by itself or by almost any command, as a parser's variables do."""
        facts = [fact, fact._replace(subject=0)] if fact.kind == "flag" else [fact]
        return any(len(self.causes.get(variable_of(each), ())) > MOST_CAUSES for each in facts)

    def prefer_removal(self, step: Step) -> Step:
        """A blow has many effects. If it can remove something from the game, aim at that."""
        return self._removals.get((step.room, step.command), step)

    def missing_steps(self, plan: Plan, subplan: Plan, rng: random.Random) -> Plan:
        """The steps of a subplan that a plan lacks. What it has put down may be taken again."""
        subplan = tuple(map(self.prefer_removal, subplan))
        done = {step.fact for step in plan if step.command}
        words = {word for step in subplan if step.fact not in done for word in step.command.split()}

        def again(step: Step) -> bool:
            if step.fact.kind != "held" or Fact("dropped", step.fact.subject) not in done:
                return False
            return self.noun(step.fact.subject) in words or rng.random() < 0.1

        return tuple(step for step in subplan if step.fact not in done or again(step))

    def switches(self, room: int) -> list[Step]:
        """The steps that open or turn something which stays in a room."""
        return [
            step
            for step, *_ in self.achievers.values()
            if step.room == room
            and step.fact.kind == "flag"
            and step.fact in self.plans
            and Fact("held", step.fact.subject) not in self.achievers
        ]

    def treasures(self) -> list[Fact]:
        """The things that paid to pick up, and have not yet paid to put anywhere."""
        put = {fact.subject for fact in self.points if fact.kind == "in"}
        return [fact for fact in self.points if fact.kind == "held" and fact.subject not in put]

    def noun(self, thing: int) -> str:
        """The word by which a thing was picked up, or nothing."""
        steps = self.achievers.get(Fact("held", thing))
        return steps[0].command.split()[-1] if steps else ""

    def objects_in(self, command: str) -> list[Fact]:
        """The things that a command names, of those that can be held."""
        words = command.split()[1:]
        return [f for f in self.plans if f.kind == "held" and self.noun(f.subject) in words]

    def state(self) -> Tree:
        return {
            "tables": {name: zlib.compress(each.data, 1) for name, each in self._tables().items()},
            "exits": [[room, list(exits.items())] for room, exits in self.exits.items()],
            "names": list(self.names.items()),
            "plans": list(self.plans.items()),
            "achievers": list(self.achievers.values()),
            "points": list(self.points.items()),
            "causes": [[variable, sorted(causes)] for variable, causes in self.causes.items()],
            "counts": list(self.counts.items()),
        }

    def restore(self, state: Tree) -> None:
        for name, table in self._tables().items():
            _unpack(state["tables"][name], table)
        self.exits = {room: dict(exits) for room, exits in state["exits"]}
        self.names = dict(state["names"])
        self.plans = {Fact(*fact): read_plan(plan) for fact, plan in state["plans"]}
        for steps in state["achievers"]:
            for step in read_plan(steps):
                self.add_achiever(step)
        self.points = {Fact(*fact): points for fact, points in state["points"]}
        self.causes = {Fact(*variable): set(causes) for variable, causes in state["causes"]}
        self.counts = Counter({tuple(key): count for key, count in state["counts"]})
        self.journal = []

    def _tables(self) -> dict[str, np.ndarray]:
        """The hashed counts, which are large and mostly zero."""
        pruner = {"trials": self.pruner.trials, "effects": self.pruner.effects}
        return pruner | {"tried": self.pruner.tried, "responses": self.response_counts}

    @journaled
    def add_exit(self, room: int, command: str, other: int) -> None:
        exits = self.exits.setdefault(room, {})
        if other not in exits:
            self._distances = {}
        if exits.get(other) not in DIRECTIONS:
            exits[other] = command

    @journaled
    def name_room(self, room: int, name: str) -> None:
        self.names[room] = name

    @journaled
    def add_plan(self, fact: Fact, plan: Plan) -> None:
        self.plans[fact] = plan

    @journaled
    def replace_plan(self, subplan: Plan) -> None:
        """Put a better plan in the place of the old one, in all that rest on it."""
        goal = subplan[-1].fact
        replaced = {step.fact for step in (*self.plans[goal], *subplan)}
        for fact, plan in self.plans.items():
            if any(step.fact == goal for step in plan):
                self.plans[fact] = subplan + tuple(s for s in plan if s.fact not in replaced)

    @journaled
    def add_achiever(self, step: Step) -> None:
        steps = self.achievers.setdefault(step.fact, [])
        if step not in steps and len(steps) < MOST_ACHIEVERS:
            steps.append(step)
            if step.fact.kind == "in" and not step.fact.value:
                key = step.room, step.command
                self._removals[key] = min(step, self._removals.get(key, step))

    @journaled
    def add_points(self, fact: Fact, points: int) -> None:
        self.points[fact] = points

    @journaled
    def add_cause(self, fact: Fact, template: int | None) -> None:
        causes = range(MOST_CAUSES + 1) if template is None else [template]
        self.causes.setdefault(variable_of(fact), set()).update(causes)

    @journaled
    def count(self, *keys: tuple[Any, ...]) -> None:
        self.counts.update(keys)

    @journaled
    def add_tries(
        self, keys: Keys, effects: np.ndarray, spent: np.ndarray, responses: np.ndarray
    ) -> None:
        self.pruner.learn(keys, effects, spent)
        np.add.at(self.response_counts, responses, np.int32(1))


def variable_of(fact: Fact) -> Fact:
    """What a fact is about, whatever the value. Leaving the game is a variable of its own."""
    kind, subject, value = fact
    if kind == "flag":
        return Fact(kind, subject, value // 2)
    return Fact(kind, subject, int(kind == "in" and value == 0))


def _unpack(packed: bytes, table: np.ndarray) -> None:
    """Fill a table again. No more is inflated than it holds."""
    try:
        table[:] = np.frombuffer(zlib.decompressobj().decompress(packed, table.nbytes), table.dtype)
    except zlib.error as error:
        raise ValueError(error) from None
