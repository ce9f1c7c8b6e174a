"""The loop that trains a CNN on grey frames by PPO alone, as the classic recipe does."""

import math
import statistics
from typing import Any

import torch

from megaman.console.cartridge import Cartridge, Stage
from megaman.crew import Crew
from megaman.env import OBSERVATIONS, build
from megaman.ppo.arcade import Arcade
from megaman.ppo.course import Course
from megaman.ppo.phases import plan
from megaman.rewards import Ending
from megaman.settings import MegaManSettings
from megaman.stage.distance import distance_map
from shared.errors import Arguments, UserError, say
from shared.frameworks import choose_device
from shared.settings import check_memory
from shared.training import Training, training_seed

ENVIRONMENT_BYTES = 2_000_000
"""About what one takes, with its route's states."""
HEADLINES = {
    "success": "is_success",
    "score": "score",
    "reached_boss": "reached_boss",
    "length": "steps",
}


def prepare(settings: MegaManSettings) -> str:
    """Check the settings, and set torch up. Returns the device."""
    learning = settings.learning
    size = learning.rollout * learning.environments
    if learning.batch < 2 or size % learning.batch:
        raise UserError(
            f"learning.batch must be 2 or more and divide the {size} steps of a rollout; "
            "change it, learning.rollout or learning.environments"
        )
    torch.set_num_threads(settings.workers)
    torch.distributions.Distribution.set_default_validate_args(False)  # Rounding can trip it.
    return choose_device(settings.device, torch.cuda.is_available())


def train(settings: MegaManSettings, cartridge: Cartridge, stage: Stage, argv: Arguments) -> None:
    """Train within the limits."""
    learning, device = settings.learning, prepare(settings)
    stacks = 2 * learning.environments * learning.rollout + 24 * learning.batch
    check_memory(
        stacks * math.prod(OBSERVATIONS.shape)
        + (learning.environments + learning.evaluation_episodes) * ENVIRONMENT_BYTES,
        "the environments, rollout and batch of [learning]",
    )
    phases = plan(settings, distance_map(cartridge, stage.name).collision.boss_screen)
    for phase in phases:  # A bad route is reported now, and the workers find its states cached.
        build(cartridge, settings, phase.lesson)

    with Crew(Arcade, [(cartridge, settings)] * settings.workers) as crew:
        course = Course(settings, phases, crew, device)
        checksum = cartridge.checksum
        with Training("megaman", settings, course, argv=argv, checksum=checksum) as training:
            while training.proceed():
                if not update(course, training):
                    break
                done = training.step - course.entered_at
                phase_over = course.phase.steps is not None and done >= course.phase.steps
                if phase_over or training.step - course.evaluated_at >= learning.evaluate_every:
                    course.evaluated_at = training.step
                    if evaluate(course, training) and course.phase.curriculum:
                        course.bring_enemies_earlier()
                if phase_over:
                    next_phase(course, training)
            training.judge_last(lambda: evaluate(course, training))


def update(course: Course, training: Training) -> bool:
    """Collect a rollout and learn from it. One that is cut short leaves no trace."""
    agent, learning = course.agent, course.settings.learning

    def listen(infos: list[dict[str, Any]]) -> bool:
        for info in infos:
            if "ending" in info:
                training.log(episode_figures(info))
        training.log({})
        return not training.stopping

    episodes, generator = course.envs.state(), course.generator.bit_generator.state
    if not agent.collect(training_seed(course.generator), listen):
        agent.begin(course.envs.restore(episodes))
        course.generator.bit_generator.state = generator
        return False
    agent.anneal(training.step - course.entered_at, training.progress)
    training.step += learning.rollout * learning.environments
    for _ in range(learning.epochs):
        training.log(agent.learn())
    if len(course.phases) > 1:
        training.log({"phase": course.number + 1, "enemies_from": course.lesson.enemies_from})
    return True


def episode_figures(info: dict[str, Any]) -> dict[str, float]:
    """What is logged of a training episode. Those from part way along have no success rate."""
    figures = {name: info[key] for name, key in HEADLINES.items() if not info["from_route"]}
    figures["return"] = sum(info["reward_totals"].values())
    figures |= {f"reward/{term}": total for term, total in info["reward_totals"].items()}
    return figures | {f"ending/{ending}": ending == info["ending"] for ending in Ending}


def evaluate(course: Course, training: Training) -> bool:
    """Keep the model if it is the best so far. Returns whether most episodes reached the goal."""
    results = course.evaluate(training.step, lambda: training.log({}))
    success = statistics.fmean(info["is_success"] for info in results)
    score = statistics.fmean(info["score"] for info in results)
    training.log({"evaluation/success": success, "evaluation/score": score})
    training.keep_best(course.number, -course.lesson.enemies_from, success, score)
    return success > 0.5


def next_phase(course: Course, training: Training) -> None:
    """Move on, setting the best weights aside if another network learns next."""
    following = course.phases[course.number + 1]
    if following.network != course.phase.network:
        course.finished = training.run.load_model()["networks"]
    course.enter(course.number + 1, training.step)
    say(f"Phase {course.number + 1} of {len(course.phases)}: {following.title}")
    training.save()
