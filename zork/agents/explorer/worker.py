"""One process of the explorer. A job takes in the shared model, and hands back what it learned."""

import random
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zork.agents.explorer.discovery import Discovery
from zork.agents.explorer.model import Plan, WorldModel
from zork.agents.explorer.operators import OperatorLearner
from zork.agents.explorer.optimiser import Draft, Optimiser
from zork.agents.explorer.player import Game, Player
from zork.agents.explorer.prober import Urgency
from zork.agents.explorer.search import Search
from zork.agents.explorer.survey import Survey
from zork.agents.explorer.topics import topic_templates
from zork.agents.explorer.world import World
from zork.language.templates import Template
from zork.settings import ExplorerSettings
from zork.story.files import Story
from zork.story.grammar import Dictionary, read_grammar

LEAST_WORK = 12


class Route(NamedTuple):
    """One game, which replays in bare Jericho."""

    score: int = 0
    seed: int = 1
    commands: Sequence[str] = ()


class Job(NamedTuple):
    model: WorldModel
    plan: Plan
    seed: int
    steps: int
    seconds: float
    """It ends after that many commands, or that much time."""


class Report(NamedTuple):
    model: WorldModel
    steps: int
    plan: Plan
    merit: float = 0
    points: float = 0
    route: Route = Route()
    urgency: int = 0
    """That of the search's next task, or 0 if none is left."""


class Searcher:
    def __init__(
        self,
        story: Story,
        settings: ExplorerSettings,
        templates: list[Template],
        openings: Sequence[bytes],
        number: int,
    ) -> None:
        """``openings`` are Jericho's states for the seeds from 1 up."""
        self.settings, self.rng = settings.explorer, random.Random(settings.seed + number)
        self.world = world = World(story, openings[0])
        self.openings = [world.machine.adopt(each) for each in openings]
        dictionary = Dictionary(story)
        templates = templates + topic_templates(read_grammar(story, dictionary), dictionary)
        survey = Survey(world, dictionary, templates)
        self.model = WorldModel(player=world.player)
        self.learner = OperatorLearner(world, self.model, self.rng)
        self.learner.ignore(survey.volatile)
        share = slice(number, None, settings.workers)
        self.search = Search(Discovery(self.learner, survey), templates, share)
        self.player = Player(self.learner, self.settings.longest)
        self.optimiser = Optimiser(self.player, self.rng)
        self._sizes = 0, 0
        self._began = 0
        self._deadline = 0.0

    def _begin(self, job: Job) -> None:
        self.rng.seed(job.seed)
        self._began, self._deadline = self.world.machine.steps, time.monotonic() + job.seconds
        if job.model is not self.model:
            self.search.adopt(self.model.merge(job.model))
        self.learner.ignore(self.model.ignored)
        if self._sizes != (sizes := (len(self.model.places), len(self.model.things))):
            self._sizes = sizes
            self.player.refresh()
            self.optimiser.failures.clear()

    @property
    def _steps(self) -> int:
        return self.world.machine.steps - self._began

    def _work(self, job: Job) -> Iterator[None]:
        """Goes on until the job is over. Work that gives no command counts as a few."""
        for _ in range(job.steps // LEAST_WORK + 1):
            yield
            if self._steps >= job.steps or time.monotonic() >= self._deadline:
                return

    def follow(self, opening: bytes, commands: Sequence[str]) -> None:
        """Have the search begin with the commands of a game that an earlier run played."""
        state = self.world.machine.adopt(opening)
        self.search.later(Urgency.TAKING, self.search.follow, state, commands)

    def explore(self, job: Job) -> Report:
        """Search for operators."""
        self._begin(job)
        search = self.search
        for _ in self._work(job):
            if not search.step():
                break
        urgency = search.queue[0][0] if search.queue else 0
        return Report(self.model, self._steps, job.plan, urgency=urgency)

    def optimise(self, job: Job) -> Report:
        """Improve the draft."""
        self._begin(job)
        draft = self.optimiser.start(job.plan, self.openings[0])
        for _ in self._work(job):
            draft = self.optimiser.improve(draft)
        return self._report(draft)

    def _report(self, draft: Draft) -> Report:
        end = draft.games[-1]
        if not end.ending and self.search.first("ended", end.score):
            self.search.learn_from(end.state)
        return Report(self.model, self._steps, draft.plan, draft.merit, end.score)

    def robustify(self, job: Job) -> Report:
        """Improve a plan's mean in real games."""
        self._begin(job)
        optimiser = self.optimiser
        openings = self.rng.sample(self.openings, min(self.settings.seeds, len(self.openings)))
        draft = optimiser.start(job.plan, self.openings[0])
        merits: list[float] = []
        for _ in self._work(job):
            merits = merits or optimiser.race(draft.plan, openings, ())
            rival = optimiser.variant(draft)
            if rival and (better := optimiser.race(rival.plan, openings, merits)):
                draft, merits = rival, better
        return Report(self.model, self._steps, draft.plan)

    def validate(self, job: Job, seeds: Sequence[int]) -> Report:
        """The sum of a plan's points and merits in real games, and the best of them."""
        self._begin(job)
        games: list[Game] = [self.player.play(self.openings[seed - 1], job.plan) for seed in seeds]
        routes = [Route(g.score, seed, g.commands) for g, seed in zip(games, seeds, strict=True)]
        route = max(routes, key=route_merit, default=Route())
        merit, points = sum(game.merit for game in games), sum(game.score for game in games)
        return Report(self.model, self._steps, job.plan, merit, points, route)


def route_merit(route: Route) -> tuple[int, int]:
    return route.score, -len(route.commands)
