"""The work of each phase that needs the story, done in processes that it is free to hang."""

import itertools
import random
import statistics
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from shared.errors import UserError
from shared.settings import FIRST_UNUSED_SEED
from shared.workers import Worker, WorkerLost
from zork.agents.go_explore.archive import Archive, Journal
from zork.agents.go_explore.demonstrations import NO_COMMAND, Demonstrations, Example
from zork.agents.go_explore.executor import Executor, Progress
from zork.agents.go_explore.explore import Exploration
from zork.agents.go_explore.facts import Plan
from zork.agents.go_explore.probe import Prober
from zork.agents.go_explore.robustify import HillClimber
from zork.agents.go_explore.search_env import WATCH_SECONDS, Node, SearchEnv, Seed
from zork.language.nouns import NounFinder
from zork.language.templates import DIRECTIONS
from zork.settings import ExplorerSettings
from zork.story.files import Story
from zork.story.grammar import Dictionary
from zork.story.interpreter import confine_frotz, fault_of
from zork.story.machine import limit_cpu

Answer = TypeVar("Answer")
CLIMBING_SHARE = 0.3
"""Of phase 1; the rest goes on exploration."""
LONGEST_ROUTE = 2000
FRESH_SEEDS = 6
MOST_LOSSES = 12
"""Training stops if this many jobs running are lost to hangs or crashes."""


class Route(NamedTuple):
    """A plan as it went under one seed. The commands replay to the score in bare Jericho."""

    plan: Plan = ()
    seed: int = 1
    score: int = 0
    commands: tuple[str, ...] = ()
    rooms: tuple[int, ...] = ()
    """Where the player was, at first and after each command."""

    @property
    def merit(self) -> tuple[int, int]:
        """More points are better, and then fewer commands."""
        return self.score, -len(self.commands)


class Searcher:
    """A worker's story, and its copy of the archive."""

    def __init__(self, story: Story, settings: ExplorerSettings, archive: Archive) -> None:
        self.settings, self.archive = settings, archive
        nouns = NounFinder(Dictionary(story), settings.nouns)  # spaCy needs a working folder.
        confine_frotz()
        moves = [each.text for each in archive.pruner.templates if each.text in DIRECTIONS]
        self.env = SearchEnv(story, moves)
        self.executor = Executor(self.env, archive)
        self.prober = Prober(self.executor, nouns, settings.explorer)

    def run(self, journal: Journal, job: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
        """Catch up and do a job. Returns its answer, its changes to the archive and its steps."""
        self.archive.replay(journal)
        self.env.steps = 0
        limit_cpu(WATCH_SECONDS)
        answer = job(self, *arguments)
        self.idle()
        return answer, self.archive.journal, self.env.steps

    def idle(self) -> None:
        """Lift the limit on CPU time until the next job."""
        limit_cpu(0)

    def explore(self, seed: int, steps: int, route: Route, robust: Plan) -> Route:
        """Phase 1: add to the archive, and then use it to improve the best route."""
        rng, last = random.Random(seed), self.env.steps + steps * (1 - CLIMBING_SHARE)
        shaped = self.settings.reward_scheme == "shaped"
        while self.env.steps < last:
            Exploration(self.executor, self.prober, _seed(rng), shaped).run(route.plan)

        plan, seeds = route.plan, [route.seed]
        if rng.random() < 0.4:  # A route that owes much to luck is hard to edit.
            plan, seeds = rng.choice((plan, robust)), [_seed(rng) for _ in range(FRESH_SEEDS)]
        climbers = [HillClimber(self.executor, plan, [Seed(s)], LONGEST_ROUTE) for s in seeds]
        climber = max(climbers, key=lambda each: each.value(each.rollouts[0]))
        climber.improve(int(steps * CLIMBING_SHARE), rng)
        node, plan = max(climber.rollouts[0], key=lambda progress: progress.node.score)
        turns = node.turns()
        commands = (*self.env.machine.answers, *(turn.command for turn in turns[1:]))
        return Route(plan, node.seed.value, node.score, commands, tuple(t.room for t in turns))

    def robustify(self, seed: int, steps: int, plan: Plan, new: Plan) -> tuple[Plan, float, float]:
        """Phase 2: a plan that does better on average, its mean score and what it gained."""
        rng, settings = random.Random(seed), self.settings.explorer
        seeds = [Seed(_seed(rng), common=True) for _ in range(settings.seeds)]
        climber = HillClimber(self.executor, plan, seeds, settings.longest)
        before = statistics.fmean(map(climber.value, climber.rollouts))
        if new:  # The best route's plan, which is cut where it does best on average.
            climber.race(tuple(map(self.archive.prefer_removal, plan)), margin=0)
            candidate = tuple(map(self.archive.prefer_removal, new))
            other = HillClimber(self.executor, candidate, seeds, settings.longest)
            totals = [
                sum(other.value(rollout[: count + 1]) for rollout in other.rollouts)
                for count in range(len(candidate) + 1)
            ]
            climber.race(candidate[: totals.index(max(totals))], margin=1)
        climber.improve(steps, rng)
        score = statistics.fmean(rollout[-1].node.score for rollout in climber.rollouts)
        return climber.plan, score, statistics.fmean(map(climber.value, climber.rollouts)) - before

    def demonstrate(self, seed: int, episodes: int, plan: Plan) -> Demonstrations:
        """Phase 3: execute the plan under the story's own seeds, with mistakes to recover from."""
        rng = random.Random(seed)
        return [self._demonstration(plan, rng) for _ in range(episodes)]

    def _demonstration(self, plan: Plan, rng: random.Random) -> list[Example]:
        progress = self.executor.reset(Seed(_seed(rng)))
        for index, step in enumerate(plan):
            if rng.random() < self.settings.explorer.mistakes:
                progress = progress.after(self._make_mistake(progress, plan[index:], rng))
            progress = self.executor.rollout(progress, [step])[-1]
        turns = progress.node.turns()
        examples = [
            Example(turn.reply.text, turn.reply.room, after.command, not after.mistake)
            for turn, after in itertools.pairwise(turns)
        ]
        last = turns[-1].reply
        return examples + ([] if last.ending else [Example(last.text, last.room, NO_COMMAND, True)])

    def _make_mistake(self, progress: Progress, rest: Plan, rng: random.Random) -> Node:
        """Go some of the way to the next step, and give a wrong command that is not fatal."""
        node = progress.node
        if node.ended:
            return node
        there = self.executor.navigate(node, self.executor.goal(progress, rest[0]), progress.steps)
        way = there.turns()[node.commands + 1 :]
        for turn in way[: rng.randrange(len(way) + (not there.ended))]:
            node = self.env.step(node, turn.command)
        wrong = [*self.archive.exits.get(node.room, {}).values(), *(s.command for s in rest[:3])]
        after = self.env.step(node, rng.choice([*wrong, *self.env.moves[:2]]) or "look")
        if after.ended:
            return node
        return Node(after.state, after.turn._replace(mistake=True), after.commands, after.seed)


def _seed(rng: random.Random) -> int:
    return rng.randrange(1, FIRST_UNUSED_SEED)


class Searchers:
    """Workers that share one archive. A hang costs one job, and the next has a new worker."""

    def __init__(self, story: Story, settings: ExplorerSettings, archive: Archive) -> None:
        self.story, self.settings, self.archive = story, settings, archive
        self.size, self._losses = settings.workers, 0
        self.workers: dict[int, Worker[Searcher]] = {}
        self._unread: dict[int, Journal] = {}

    def start(self) -> None:
        """Start any worker that is missing, and wait until it is ready."""
        missing = [index for index in range(self.size) if index not in self.workers]
        for index in missing:
            self.workers[index] = Worker(Searcher, self.story, self.settings, self.archive)
            self._unread[index] = []
        self._call(Searcher.idle, dict.fromkeys(missing, ()))

    def map(self, job: Callable[..., Answer], each: Sequence[Any]) -> tuple[list[Answer], int]:
        """Have each worker do a job. Returns the answers that came, and the steps taken."""
        self.start()
        calls = {index: (self._unread[index], job, *each[index]) for index in self.workers}
        self._unread = {index: [] for index in self.workers}
        results = self._call(Searcher.run, calls)
        for index, (_, journal, _) in results.items():
            self.archive.replay(journal)
            for other in self._unread.keys() - {index}:
                self._unread[other] += journal
        self._losses = 0 if results else self._losses + 1
        if self._losses >= MOST_LOSSES:
            raise UserError(f"the interpreter keeps failing in {self.story.path}; use --agent ddqn")
        return [each[0] for each in results.values()], sum(each[2] for each in results.values())

    def _call(self, method: Callable[..., object], calls: dict[int, Any]) -> dict[int, Any]:
        results = {}
        for index, arguments in calls.items():
            with suppress(WorkerLost):  # Asking for its result raises this again.
                self.workers[index].submit(method, *arguments)
        for index in sorted(calls):
            try:
                results[index] = self.workers[index].result()
            except WorkerLost:
                fault_of(self.workers.pop(index))
        return results

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()
