"""``--agent explorer``: rounds of three phases, each round longer than the last."""

import json
import math
from typing import Literal

import numpy as np

from shared.checkpoints import Tree
from shared.errors import Arguments, say
from shared.files import write_text
from shared.training import Training, training_seed
from zork.explorer.crew import Crew
from zork.explorer.experience import FILE_NAME, STOP, Experience, read_experience, write_experience
from zork.explorer.facts import Plan, read_plan
from zork.explorer.lore import Lore
from zork.explorer.network import Ensemble
from zork.explorer.scout import Route
from zork.explorer.teaching import teach, validate
from zork.language.commands import Phrasebook
from zork.report.story_map import draw_map
from zork.settings import ZorkSettings
from zork.story.interpreter import Interpreter

Phase = Literal["explore", "harden", "teach"]
JOB_STEPS = {"explore": 30_000, "harden": 80_000}
FEWEST_STEPS, JOB_SHARE = 200, 0.02
"""Under ``--minutes`` a job is cut to about that share of them, since some stories are slow."""
LAST_HARDENING, LAST_LESSON = 0.68, 0.86
"""At these shares of ``--minutes`` a round moves on, so that what it found reaches the policy."""


class Explorer:
    """The lore, the best route, the hardened plan and the policy."""

    def __init__(self, settings: ZorkSettings, phrasebook: Phrasebook) -> None:
        self.settings, self.words = settings.explorer, phrasebook.vectors
        self.generator = np.random.default_rng(settings.seed)
        self.lore, self.route = Lore(phrasebook.templates, self.words), Route()
        self.sturdy: Plan = ()
        self.policy = Ensemble(self.settings).tree()
        self.phase: Phase = "explore"
        self.round_steps = min(self.settings.first_round, self.settings.longest_round)
        self.spent = 0
        """Commands given in this phase."""
        self.began = 0.0
        """The second of training at which this round began."""

    @property
    def allowance(self) -> int:
        """The commands that are left for exploring or hardening."""
        share = self.settings.hardening if self.phase == "harden" else 1 - self.settings.hardening
        return int(share * self.round_steps) - self.spent

    def enter(self, phase: Phase) -> None:
        """Begin a phase."""
        self.phase, self.spent = phase, 0

    def search(self, crew: Crew, most: float = math.inf) -> tuple[int, dict[str, float]]:
        """One job of the first or second phase for each worker. Returns steps and figures."""
        steps = int(
            max(min(JOB_STEPS[self.phase], self.allowance // crew.size, most), FEWEST_STEPS)
        )
        seeds = [training_seed(self.generator) for _ in range(crew.size)]
        figures: dict[str, float] = {}
        if self.phase == "explore":
            routes, taken = crew.call(
                "explore", [(s, steps, self.route, self.sturdy) for s in seeds]
            )
            self.route = max([self.route, *routes], key=lambda route: route.merit)
        else:
            rival = () if self.spent else self.route.plan
            plans, taken = crew.call("harden", [(s, steps, self.sturdy, rival) for s in seeds])
            if plans:
                self.sturdy, figures["plan_points"], _ = max(plans, key=lambda each: each[2])
        self.spent += max(taken, steps // 10)
        certain = self.phase == "harden" and figures.get("plan_points", -1) >= self.route.score
        if self.allowance <= 0 or certain:
            self.enter("harden" if self.phase == "explore" else "teach")
        return taken, {
            "route_points": self.route.score,
            **figures,
            "rooms": len(self.lore.names),
            "facts": len(self.lore.recipes),
            "points_known": sum({f[:2]: paid for f, paid in self.lore.pays.items()}.values()),
        }

    def demonstrate(self, crew: Crew, seed: int) -> tuple[Experience, int]:
        """Plays of the hardened plan, and the commands that they took."""
        share = min(4 * self.round_steps / self.settings.longest_round, 1)
        each = max(int(self.settings.episodes * max(share, 0.2)) // crew.size, 1)
        jobs = [(seed + index, each, self.sturdy) for index in range(crew.size)]
        parts, taken = crew.call("demonstrate", jobs)
        return [episode for part in parts for episode in part], taken

    def model(self) -> Tree:
        """The policy. The word vectors are for the baselines, and for a resumed search."""
        return {"words": self.words.tree(), "policy": self.policy}

    def load_model(self, model: Tree) -> None:
        """Another run's policy stays until a better one has been taught."""
        self.policy = Ensemble.from_tree(model["policy"], self.settings).tree()

    def state(self) -> Tree:
        """For a checkpoint."""
        return {
            "policy": self.policy,
            "lore": self.lore.state(),
            "route": self.route,
            "sturdy": self.sturdy,
            "clock": [self.phase, self.round_steps, self.spent, self.began],
            "generator": self.generator.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a checkpoint."""
        self.load_model(state)
        self.lore.restore(state["lore"])
        plan, seed, score, commands, rooms = state["route"]
        self.route = Route(read_plan(plan), seed, score, tuple(commands), tuple(rooms))
        self.sturdy = read_plan(state["sturdy"])
        self.phase, self.round_steps, self.spent, self.began = state["clock"]
        self.generator.bit_generator.state = state["generator"]


def train(
    settings: ZorkSettings, interpreter: Interpreter, phrasebook: Phrasebook, argv: Arguments
) -> None:
    """Train within the limits, or give one lesson from experience files."""
    story, explorer = interpreter.story, Explorer(settings, phrasebook)
    given = read_experience(settings.experience) if settings.experience else None
    with (
        Crew(story, settings, explorer.lore) as crew,
        Training("zork", settings, explorer, argv=argv, checksum=story.checksum) as training,
    ):
        if settings.init and not settings.resume:
            inherited = Ensemble.from_tree(explorer.policy, settings.explorer)
            training.keep_best(validate(inherited, interpreter, settings.explorer))
        if given:
            training.step = sum(map(len, given))
            _give_lesson(explorer, training, interpreter, given, settings.seed)
            return
        most = FEWEST_STEPS if settings.minutes else math.inf
        while training.proceed():
            _mind_the_clock(explorer, training)
            if explorer.phase != "teach":
                began = training.seconds
                steps, figures = explorer.search(crew, most)
                if settings.minutes:
                    rate = steps / crew.size / max(training.seconds - began, 0.01)
                    most = rate * JOB_SHARE * 60 * settings.minutes
                training.step += steps
                training.log(figures)
                continue
            # An interrupted lesson leaves no trace, and is given again after a resume.
            seed = settings.seed + training.step
            experience, steps = explorer.demonstrate(crew, seed)
            if experience and _give_lesson(explorer, training, interpreter, experience, seed):
                training.step += steps
                explorer.enter("explore")
                explorer.round_steps = min(
                    2 * explorer.round_steps, settings.explorer.longest_round
                )
                explorer.began = training.seconds
        route = {name: getattr(explorer.route, name) for name in ("seed", "score", "commands")}
        write_text(training.run.file("route.json"), json.dumps(route) + "\n")
        draw_map(training.run.file("map.png"), story.title, explorer.lore, explorer.route)
        say(f"The best route scores {route['score']} in {len(route['commands'])} commands.")
        if explorer.policy["commands"] == [STOP]:
            say("The run ended before its first lesson, so its policy only stops; --resume it.")


def _mind_the_clock(explorer: Explorer, training: Training) -> None:
    if minutes := training.settings.minutes:
        began, now = explorer.began / 60 / minutes, training.seconds / 60 / minutes
        deadline = LAST_HARDENING if began < LAST_HARDENING else LAST_LESSON
        if explorer.phase == "explore" and began < deadline <= now:
            explorer.enter("harden")
        elif explorer.phase == "harden" and explorer.spent and began < LAST_LESSON <= now:
            explorer.enter("teach")


def _give_lesson(
    explorer: Explorer,
    training: Training,
    interpreter: Interpreter,
    experience: Experience,
    seed: int,
) -> bool:
    taught = teach(experience, explorer.settings, seed, lambda: not training.interrupted)
    if taught is None:
        return False
    explorer.policy = taught[0].tree()
    stored = Ensemble.from_tree(explorer.policy, explorer.settings)  # As play will load it.
    points = validate(stored, interpreter, explorer.settings)
    training.log({"policy_points": points, "loss": taught[1]})
    if training.keep_best(points):
        write_experience(training.run.file(FILE_NAME), experience)
        say(f"{training.seconds:.0f} s  a policy that averages {points:.1f} points")
    return True
