"""Go-Explore: Ecoffet et al., "First return, then explore" (arXiv 2004.12919).

Training goes in rounds of three phases, each round longer than the last:

1. Explore: select a cell from the archive, return to it, and try commands there (``explore``).
2. Robustify: improve the best plan until it scores well under many seeds (``robustify``).
3. Clone: fit a policy to demonstrations of that plan (``cloning``).

It differs from the paper in two ways. A cell is one fact about the story's memory, and is reached
by executing a plan. And the policy is cloned, where the paper trains it by the backward algorithm.
"""

import json
import math
from collections import Counter
from contextlib import closing
from typing import Literal

import numpy as np

from shared.checkpoints import Tree
from shared.errors import Arguments, say
from shared.files import write_text
from shared.runs import Run
from shared.training import Training, training_seed
from zork.agents.go_explore.archive import Archive
from zork.agents.go_explore.cloning import Ensemble, clone, evaluate
from zork.agents.go_explore.demonstrations import FILE_NAME, Demonstrations, read_file, write_file
from zork.agents.go_explore.facts import Fact, Plan, read_plan
from zork.agents.go_explore.worker import Route, Searcher, Searchers
from zork.env import ZorkEnv
from zork.language.actions import ActionGenerator
from zork.report.plots import draw_map
from zork.settings import ExplorerSettings

Phase = Literal["explore", "robustify", "clone"]
JOB_STEPS = {"explore": 30_000, "robustify": 80_000}
FEWEST_STEPS, JOB_SHARE = 200, 0.02
"""Under ``--minutes`` a job is cut to about that share of them, since some stories are slow."""
LAST_ROBUSTIFY, LAST_CLONE = 0.68, 0.86
"""At these shares of ``--minutes`` a round moves on, so that what it found reaches the policy."""


class GoExplore:
    """The archive, the best route, the robust plan and the policy."""

    def __init__(self, generator: ActionGenerator, settings: ExplorerSettings) -> None:
        self.settings, self.vectors = settings.explorer, generator.vectors
        self.rng = np.random.default_rng(settings.seed)
        self.archive, self.route = Archive(generator.templates, self.vectors), Route()
        self.robust_plan: Plan = ()
        self.policy = Ensemble(self.settings).tree()
        self.phase: Phase = "explore"
        self.round_steps = min(self.settings.first_round, self.settings.longest_round)
        self.phase_steps = 0
        self.round_began = 0.0
        """In seconds of training."""

    @property
    def budget(self) -> int:
        """The steps that are left in the first or second phase."""
        share = self.settings.hardening
        share = share if self.phase == "robustify" else 1 - share
        return int(share * self.round_steps) - self.phase_steps

    def enter(self, phase: Phase) -> None:
        self.phase, self.phase_steps = phase, 0

    def search(self, pool: Searchers, most: float = math.inf) -> tuple[int, dict[str, float]]:
        """One job of the first or second phase for each worker. Returns steps and metrics."""
        steps = int(max(min(JOB_STEPS[self.phase], self.budget // pool.size, most), FEWEST_STEPS))
        seeds = [training_seed(self.rng) for _ in range(pool.size)]
        metrics: dict[str, float] = {}
        if self.phase == "explore":
            jobs = [(seed, steps, self.route, self.robust_plan) for seed in seeds]
            routes, taken = pool.map(Searcher.explore, jobs)
            self.route = max([self.route, *routes], key=lambda route: route.merit)
        else:
            candidate = () if self.phase_steps else self.route.plan
            trials = [(seed, steps, self.robust_plan, candidate) for seed in seeds]
            plans, taken = pool.map(Searcher.robustify, trials)
            if plans:
                self.robust_plan, metrics["plan_points"], _ = max(plans, key=lambda each: each[2])
        self.phase_steps += max(taken, steps // 10)
        if self.budget <= 0 or metrics.get("plan_points", -1) >= self.route.score:
            self.enter("robustify" if self.phase == "explore" else "clone")
        return taken, {
            "route_points": self.route.score,
            **metrics,
            "rooms": len(self.archive.names),
            "facts": len(self.archive.plans),
            "points_known": sum({f[:2]: paid for f, paid in self.archive.points.items()}.values()),
        }

    def demonstrate(self, pool: Searchers, seed: int) -> tuple[Demonstrations, int]:
        """Rollouts of the robust plan, and the steps that they took."""
        share = min(4 * self.round_steps / self.settings.longest_round, 1)
        each = max(int(self.settings.episodes * max(share, 0.2)) // pool.size, 1)
        jobs = [(seed + index, each, self.robust_plan) for index in range(pool.size)]
        parts, taken = pool.map(Searcher.demonstrate, jobs)
        return [episode for part in parts for episode in part], taken

    def next_round(self, seconds: float) -> None:
        """Explore again, for twice as long."""
        self.enter("explore")
        self.round_steps = min(2 * self.round_steps, self.settings.longest_round)
        self.round_began = seconds

    def keep_deadlines(self, seconds: float, limit: float) -> None:
        """Cut a phase short as the time limit nears."""
        began, used = self.round_began / limit, seconds / limit
        deadline = LAST_ROBUSTIFY if began < LAST_ROBUSTIFY else LAST_CLONE
        if self.phase == "explore" and began < deadline <= used:
            self.enter("robustify")
        elif self.phase == "robustify" and self.phase_steps and began < LAST_CLONE <= used:
            self.enter("clone")

    def model(self) -> Tree:
        """The policy. The word vectors are for the baselines, and for a resumed search."""
        return {"words": self.vectors.tree(), "policy": self.policy}

    def load_model(self, model: Tree) -> None:
        """Another run's policy stays until a better one has been cloned."""
        self.policy = Ensemble.from_tree(model["policy"], self.settings).tree()

    def state(self) -> Tree:
        return {
            "policy": self.policy,
            "archive": self.archive.state(),
            "route": self.route,
            "robust_plan": self.robust_plan,
            "schedule": [self.phase, self.round_steps, self.phase_steps, self.round_began],
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        self.load_model(state)
        self.archive.restore(state["archive"])
        plan, seed, score, commands, rooms = state["route"]
        self.route = Route(read_plan(plan), seed, score, tuple(commands), tuple(rooms))
        self.robust_plan = read_plan(state["robust_plan"])
        self.phase, self.round_steps, self.phase_steps, self.round_began = state["schedule"]
        self.rng.bit_generator.state = state["rng"]


def train(settings: ExplorerSettings, env: ZorkEnv, argv: Arguments) -> Run:
    """Train within the limits, or only clone the demonstrations in ``--experience``."""
    story, interpreter, agent = env.story, env.interpreter, GoExplore(env.generator, settings)
    given = read_file(settings.experience) if settings.experience else None
    with (
        closing(Searchers(story, settings, agent.archive)) as pool,
        Training("zork", settings, agent, argv=argv, checksum=story.checksum) as training,
    ):

        def fit_policy(episodes: Demonstrations, seed: int) -> bool:
            cloned = clone(episodes, agent.settings, seed, lambda: training.interrupted)
            if cloned:
                agent.policy = cloned[0].tree()
                points = evaluate(agent.policy, interpreter, agent.settings)
                training.log({"policy_points": points, "loss": cloned[1]})
                if training.keep_best(points):
                    write_file(training.run.file(FILE_NAME), episodes)
                    say(f"{training.seconds:.0f} s  a policy that averages {points:.1f} points")
            return bool(cloned)

        if settings.init and not settings.resume:
            training.keep_best(evaluate(agent.policy, interpreter, agent.settings))
        if given:
            training.step = sum(map(len, given))
            fit_policy(given, settings.seed)
            return training.run

        limit = 60 * (settings.minutes or math.inf)
        job_steps = FEWEST_STEPS if settings.minutes else math.inf
        while training.proceed():
            with training.untimed():
                pool.start()
            began = training.seconds
            agent.keep_deadlines(began, limit)
            if agent.phase == "clone":
                # If this is interrupted it leaves no trace, and is done again after a resume.
                seed = settings.seed + training.step
                episodes, steps = agent.demonstrate(pool, seed)
                if episodes and fit_policy(episodes, seed):
                    training.step += steps
                    agent.next_round(training.seconds)
            else:
                steps, metrics = agent.search(pool, job_steps)
                if settings.minutes:
                    rate = steps / pool.size / max(training.seconds - began, 0.01)
                    job_steps = rate * JOB_SHARE * limit
                training.step += steps
                training.log(metrics)
        _report(training.run, agent, story.title)
    return training.run


def _report(run: Run, agent: GoExplore, title: str) -> None:
    archive, route = agent.archive, agent.route
    replay = {"seed": route.seed, "score": route.score, "commands": route.commands}
    write_text(run.file("route.json"), json.dumps(replay) + "\n")
    points: Counter[int] = Counter()
    for step in {step.fact: step for step in route.plan if step.fact.kind != "room"}.values():
        points[step.room] += archive.points.get(step.fact, 0)
    for room in set(route.rooms):
        points[room] += max(archive.points.get(Fact("room", room, lit), 0) for lit in (0, 1))
    title += f"\nRed: a route of {len(route.commands)} commands and {route.score} points"
    draw_map(run.file("map.png"), title, archive.names, archive.exits, route.rooms, points)
    say(f"The best route scores {route.score} in {len(route.commands)} commands.")
    if not any(agent.policy["commands"]):
        say("The run ended before it cloned a policy, so its model only stops; --resume it.")
