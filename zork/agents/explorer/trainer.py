"""Trains the explorer, in short jobs of three kinds that take turns.

1. Explore: search a relaxed game for operators (``search``, ``prober``, ``discovery``).
2. Optimise: join them into a plan for a real game, and improve it (``optimiser``).
3. Robustify: improve a plan's mean over real games, with their bad luck.

As in Go-Explore (Ecoffet et al., arXiv 2004.12919), the search returns to saved states and what it
finds is then made robust. Here what it keeps is a symbolic model, and the policy plans in that.
"""

import json
import math
import statistics
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from shared.checkpoints import Tree
from shared.errors import Arguments, say
from shared.files import write_text
from shared.runs import Run
from shared.training import Training, training_seed
from shared.workers import Pool
from zork.agents.explorer import load_player
from zork.agents.explorer.model import ROOM, Plan, WorldModel
from zork.agents.explorer.policy import PlanFollower, model_tree, read_model
from zork.agents.explorer.prober import Urgency
from zork.agents.explorer.worker import Job, Report, Route, Searcher, route_merit
from zork.agents.general import template_prior
from zork.env import ZorkEnv
from zork.language.actions import ActionGenerator
from zork.report.plots import draw_map
from zork.settings import ExplorerSettings

FIRST_JOB, LONGEST_JOB = 2000, 60_000
"""In commands. Jobs grow with the run, so that a policy comes early."""
JOB_SHARE = 0.03
"""Under ``--minutes`` a job is cut to that share of them, since some stories are slow."""
EARLY_EXPLORING, LATE_EXPLORING = 0.8, 0.15
"""The share of the commands that go to the search while it has promising tasks, and after."""
VALIDATING = 0.1
OPENINGS = 256
INHERITED_EPISODES = 8
LEAST_GAIN, LEAST_PATIENCE = 0.5, 40_000
"""Once the search has no task left, a run ends when the latter half of its work, and at least that
many commands, has not raised the policy's merit by that much."""


class Explorer:
    """The world model, the draft, the best plan in real games, and the best single game."""

    def __init__(self, generator: ActionGenerator, settings: ExplorerSettings) -> None:
        self.settings, self.vectors = settings.explorer, generator.vectors
        self.rng = np.random.default_rng(settings.seed)
        self.world = WorldModel()
        self.draft: Plan = []
        self.plan: Plan = []
        """The one that was validated last."""
        self.robust: Plan = []
        self.robust_merit = -math.inf
        self.promise = self.robust_promise = 0.0
        """The points of the draft and of the robust plan, without bad luck."""
        self.route = Route()
        self.inherited: Tree | None = None
        """Another run's model, which stays until a better one is found."""
        self.urgency: int = Urgency.MOVES
        self.searched = False
        """Whether the search has run out of tasks."""
        self.effort = self.effort_at_gain = 0
        """Commands, where a job that gives few counts in full; and those at the last progress."""
        self.credit = {"explore": 0.0, "optimise": 0.0, "robustify": 0.0}
        """How many commands each kind of job is owed."""

    @property
    def finished(self) -> bool:
        idle = self.effort - self.effort_at_gain
        return self.searched and idle >= max(self.effort_at_gain, LEAST_PATIENCE)

    def next_job(self) -> str:
        return max(self._shares(), key=self.credit.__getitem__)

    def _shares(self) -> dict[str, float]:
        promising = self.urgency < Urgency.LONG_SHOTS
        explore = (EARLY_EXPLORING if promising else LATE_EXPLORING) * bool(self.urgency)
        robustify = 0 if self.urgency and promising else self.settings.hardening * bool(self.robust)
        shares = {
            "explore": explore,
            "optimise": (1 - explore) * (1 - robustify),
            "robustify": (1 - explore) * robustify,
        }
        return {kind: share for kind, share in shares.items() if share}

    def run(
        self, pool: Pool[Searcher], method: Callable[..., Report], job: Job, *extras: list[Any]
    ) -> list[Report]:
        """A job for each worker. Their models are merged."""
        jobs = [job._replace(seed=training_seed(self.rng)) for _ in range(pool.size)]
        reports = pool.map(method, list(zip(jobs, *extras, strict=True)))
        if pool.local:
            self.world = pool.local.model
        else:
            for report in reports:
                self.world.merge(report.model)
        return reports

    def work(
        self, pool: Pool[Searcher], steps: int, seconds: float
    ) -> tuple[int, dict[str, float]]:
        """Do the job that is due. Returns its commands and its metrics."""
        kind, shares, metrics = self.next_job(), self._shares(), {}
        # A draft that promises more may lack only the timing that real games call for.
        hardened = kind == "robustify" and self.promise <= self.robust_promise
        job = Job(self.world, self.robust if hardened else self.draft, 0, steps, seconds)
        known = len(self.world.operators)
        reports = self.run(pool, getattr(Searcher, kind), job)
        if kind == "explore":
            self.urgency = min((each.urgency for each in reports if each.urgency), default=0)
            self.searched = not self.urgency
        else:
            best = max(reports, key=lambda each: each.merit)
            self.plan = best.plan
            self.draft = self.draft if hardened else best.plan
            if kind == "optimise":
                self.promise = metrics["plan_points"] = best.points
                self.urgency = self.urgency or Urgency.REST  # The draft's end may be news.
        taken = sum(each.steps for each in reports)
        self.effort += max(taken, steps)
        if len(self.world.operators) > known:
            self.effort_at_gain = self.effort
        for each, share in shares.items():
            self.credit[each] += (share - (each == kind)) * max(taken, steps // 4)
        metrics["rooms"] = len({place & ROOM for place in self.world.places})
        return taken, metrics | {"operators": len(self.world.operators)}

    def validate(self, pool: Pool[Searcher]) -> tuple[int, float, float]:
        """Play the latest plan in real games. Returns the commands, mean points and mean merit."""
        seeds = range(1, self.settings.validation + 1)
        parts = [seeds[number :: pool.size] for number in range(pool.size)]
        reports = self.run(pool, Searcher.validate, Job(self.world, self.plan, 0, 0, 0), parts)
        self.route = max([self.route, *(each.route for each in reports)], key=route_merit)
        merit = sum(each.merit for each in reports) / len(seeds)
        if merit >= self.robust_merit + LEAST_GAIN:
            self.effort_at_gain = self.effort
        if merit >= self.robust_merit:
            self.robust, self.robust_merit = self.plan, merit
            self.robust_promise = self.promise if self.plan == self.draft else self.robust_promise
        points = sum(each.points for each in reports) / len(seeds)
        return sum(each.steps for each in reports), points, merit

    def model(self) -> Tree:
        """The word vectors are for the baselines, and for a resumed search."""
        own = self.inherited or model_tree(self.world.for_play(self.plan), self.plan)
        return own | {"words": self.vectors.tree()}

    def load_model(self, model: Tree) -> None:
        load_player(model)
        self.inherited = model

    def state(self) -> Tree:
        return model_tree(self.world, self.draft) | {
            "robust": self.robust,
            "best_game": self.route,
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """The search begins again, from every operator or else from the best game of a clone."""
        self.rng.bit_generator.state = state["rng"]
        if "world" in state:
            self.world, self.draft = read_model(state)
            self.plan = self.robust = read_model(state | {"plan": state["robust"]})[1]
            self.route = Route(*state["best_game"])
        else:
            _, seed, score, commands, _ = state["route"]
            self.route = Route(score, seed, commands)


def train(settings: ExplorerSettings, env: ZorkEnv, argv: Arguments) -> Run:
    """Train within the limits."""
    story, agent = env.story, Explorer(env.generator, settings)
    pool, followed = start_workers(env, settings), Route()
    with pool, Training("zork", settings, agent, argv=argv, checksum=story.checksum) as training:
        if agent.inherited:
            games = [_play(agent.inherited, env, n + 1) for n in range(INHERITED_EPISODES)]
            training.keep_best(statistics.fmean(game.score for game in games))
            agent.inherited, agent.route = None, max(games, key=route_merit)
        if not agent.world.operators and (followed := agent.route).commands:
            opening = env.interpreter.start(followed.seed, peek=False).state
            pool.map(Searcher.follow, [(opening, followed.commands)] * pool.size)
        judged: Plan | None = None
        due = 0.0

        def judge() -> None:
            nonlocal judged, due
            steps, points, merit = agent.validate(pool)
            training.step += steps
            judged, due = agent.plan, training.step + steps / VALIDATING
            training.log({"policy_points": points, "route_points": agent.route.score})
            if training.keep_best(points, merit):
                say(f"{training.seconds:.0f} s  a policy that averages {points:.1f} points")

        seconds = JOB_SHARE * 60 * (settings.minutes or math.inf)
        while not agent.finished and training.proceed():
            size = min(max(training.step // 20, FIRST_JOB), LONGEST_JOB)
            left = (settings.steps or math.inf) - training.step
            steps, metrics = agent.work(pool, int(max(min(size, left), 1)), seconds)
            training.step += max(steps, 1)
            training.log(metrics)
            if agent.plan != judged and training.step >= due and agent.plan:
                judge()
        if agent.finished:
            say("The search has nothing left to try, and the plan has stopped improving.")
        if not training.interrupted and agent.world.operators:
            final = Job(agent.world, agent.draft, 0, FIRST_JOB, seconds)
            agent.plan = agent.draft = agent.run(pool, Searcher.optimise, final)[0].plan
            if agent.plan != judged:
                judge()
        _report(training.run, agent, env)
    return training.run


def start_workers(env: ZorkEnv, settings: ExplorerSettings) -> Pool[Searcher]:
    """Workers that are ready: the Z-machine is compiled, and the story surveyed."""
    count = max(settings.explorer.validation, min(4 * settings.explorer.seeds, OPENINGS))
    openings = [env.interpreter.start(seed + 1, peek=False).state for seed in range(count)]
    templates = env.generator.templates
    prior = dict(zip(templates, template_prior(templates), strict=True))
    templates = sorted(templates, key=lambda each: (-each.uses, -prior[each]))
    common = env.story, settings, templates, openings
    pool = Pool(Searcher, [(*common, number) for number in range(settings.workers)])
    try:
        pool.map(Searcher.follow, [(openings[0], ())] * pool.size)
    except BaseException:
        pool.close()
        raise
    return pool


def _play(model: Tree, env: ZorkEnv, seed: int) -> Route:
    player, (observation, _) = load_player(model), env.reset(seed=seed)
    answers = len(env.commands)
    while not env.done:
        observation = env.step(player.act(observation))[0]
    return Route(env.score, seed, env.commands[answers:])


def _report(run: Run, agent: Explorer, env: ZorkEnv) -> None:
    """Replay the best game in Jericho, and write it and its map."""
    world, route = agent.world, agent.route
    env.reset(seed=route.seed)
    follower = PlanFollower(model_tree(world, []))
    rooms, points = [world.start & ROOM], Counter[int]()
    follower.act(env.observation())
    for command in route.commands:
        score = env.score
        follower.act(env.step(command)[0])
        rooms.append(follower.place & ROOM)
        points[rooms[-1]] += env.score - score
    replay = {"seed": route.seed, "score": env.score, "commands": env.commands}
    write_text(run.file("route.json"), json.dumps(replay) + "\n")
    names = {place & ROOM: each.name for place, each in world.places.items()}
    exits: dict[int, dict[int, str]] = {}
    for move in world.operators.values():
        if move.to and move.to & ROOM != move.place & ROOM:
            exits.setdefault(move.place & ROOM, {}).setdefault(move.to & ROOM, move.command)
    summary = f"{len(env.commands)} commands and {env.score} points"
    title = f"{env.story.title}\nRed: a route of {summary}"
    draw_map(run.file("map.png"), title, names, exits, [each for each in rooms if each], +points)
    say(f"The best route has {summary}.")
