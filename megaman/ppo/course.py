"""A run's way through its phases: the agent, its environments, and the curriculum."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from megaman.crew import Crew
from megaman.ppo.agent import Agent
from megaman.ppo.arcade import EVALUATION, TRAINING, Arcade
from megaman.ppo.envs import SwappedEnvs
from megaman.ppo.network import choose, probabilities, set_background, set_weights, weights_of
from megaman.ppo.phases import Phase
from megaman.rewards import Lesson
from megaman.settings import MegaManSettings
from shared.checkpoints import Tree
from shared.errors import UserError
from shared.training import training_seed


class Course:
    """All that a checkpoint of policy training holds."""

    def __init__(
        self, settings: MegaManSettings, phases: list[Phase], crew: Crew, device: str
    ) -> None:
        self.settings, self.phases, self.device = settings, phases, device
        self.generator = np.random.default_rng(settings.seed)
        self.envs = SwappedEnvs(crew, TRAINING, settings.learning.environments)
        self.trials = SwappedEnvs(crew, EVALUATION, settings.learning.evaluation_episodes)
        self.finished: dict[str, list[np.ndarray]] = {}
        """The best weights of networks whose phases are over, and those that ``--init`` gave."""
        self.agent = self._new_agent()
        self.enter(0, step=0)

    @property
    def phase(self) -> Phase:
        """The phase under way."""
        return self.phases[self.number]

    def enter(self, number: int, step: int) -> None:
        """Begin a phase, with fresh episodes."""
        if number and self.phases[number].network != self.phase.network:
            self.agent = self._new_agent()
            if inherited := self.finished.get(self.phases[number].network):
                set_weights(self.agent.policy, inherited)
        self.number, self.entered_at, self.evaluated_at = number, step, step
        self.agent.set_gamma(self.phase.gamma)
        self._teach(self.phase.lesson)
        seeds = [training_seed(self.generator) for _ in range(self.envs.num_envs)]
        self.agent.begin(self.envs.begin(seeds))
        if not number:
            set_background(self.agent.policy, self.envs.frames)

    def bring_enemies_earlier(self) -> None:
        """The curriculum's step."""
        screen = max(self.lesson.enemies_from - 1, 0)
        self._teach(dataclasses.replace(self.lesson, enemies_from=screen))
        self.agent.begin(self.envs.restore(self.envs.state()))  # The masks may have changed.

    def evaluate(self, step: int, on_step: Callable[[], None]) -> list[dict[str, Any]]:
        """The last infos of some episodes from the start."""
        generator = np.random.default_rng([self.settings.seed, step])
        seeds = {index: training_seed(generator) for index in range(self.trials.num_envs)}
        sights, results = self.trials.each(Arcade.reset, seeds), []
        while sights:
            on_step()
            frames, masks = (np.stack(part) for part in zip(*sights.values(), strict=True))
            chances = probabilities(self.agent.policy, frames, masks)
            actions = {i: choose(row, generator) for i, row in zip(sights, chances, strict=True)}
            answers = self.trials.each(Arcade.step, actions)
            results += [info for *_, info in answers.values() if "ending" in info]
            sights = {i: answer[:2] for i, answer in answers.items() if "ending" not in answer[3]}
        return results

    def model(self) -> Tree:
        """The networks so far, by name, in float16."""
        with np.errstate(over="ignore"):  # Saving reports them as diverged.
            weights = [array.astype(np.float16) for array in weights_of(self.agent.policy)]
        return {"networks": self.finished | {self.phase.network: weights}}

    def load_model(self, model: Tree) -> None:
        """Start from the network for the same job, or else from the other one."""
        if "networks" not in model:
            raise UserError("--init names a route or a scene network; give a small or nature one")
        networks = model["networks"]
        (weights, *_) = networks.values()
        later = {phase.network for phase in self.phases} - {self.phase.network}
        self.finished = {name: networks[name] for name in later if name in networks}
        set_weights(self.agent.policy, networks.get(self.phase.network, weights))

    def state(self) -> Tree:
        """For a checkpoint."""
        return {
            "phase": self.number,
            "entered_at": self.entered_at,
            "evaluated_at": self.evaluated_at,
            "enemies_from": self.lesson.enemies_from,
            "finished": self.finished,
            "agent": self.agent.state(),
            "envs": self.envs.state(),
            "generator": self.generator.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a checkpoint."""
        self.number, self.finished = state["phase"], dict(state["finished"])
        self.entered_at, self.evaluated_at = int(state["entered_at"]), int(state["evaluated_at"])
        self.agent.restore(state["agent"])
        self.agent.set_gamma(self.phase.gamma)
        self._teach(dataclasses.replace(self.phase.lesson, enemies_from=int(state["enemies_from"])))
        self.agent.begin(self.envs.restore(state["envs"]))
        self.generator.bit_generator.state = state["generator"]

    def _new_agent(self) -> Agent:
        return Agent(self.settings.learning, self.envs, training_seed(self.generator), self.device)

    def _teach(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.envs.teach(lesson)
        self.trials.teach(lesson)
