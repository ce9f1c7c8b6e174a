"""The default recipe's loop: a PPO update of the brain, and then some pictures for the eyes."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from megaman.console.cartridge import Cartridge, Stage
from megaman.crew import Crew
from megaman.ppo.agent import Agent, adam_state, restore_adam
from megaman.ppo.envs import CrewEnvs
from megaman.ppo.network import choose, probabilities, set_weights, weights_of
from megaman.ppo.trainer import episode_figures, prepare
from megaman.route.routes import training_starts
from megaman.scene.brain import Brain, brain_options
from megaman.scene.camera import FRAME_SHAPE
from megaman.scene.company import Company
from megaman.scene.eyes import Eyes, accuracy
from megaman.scene.percept import PERCEPTS
from megaman.scene.rehearsal import FULLY_GROWN, NOTES, SEAT, TROUBLES_A_SEAT
from megaman.settings import MegaManSettings
from shared.checkpoints import Tree
from shared.errors import Arguments, UserError
from shared.settings import check_memory
from shared.training import Training, training_seed


def shares(whole: Any, members: int) -> list[tuple[Any]]:
    """A list or an array cut into an argument for each member of a crew."""
    return [
        (whole[len(whole) * index // members : len(whole) * (index + 1) // members],)
        for index in range(members)
    ]


class Rehearsals(CrewEnvs):
    """Every worker's seats, end to end."""

    def reset(self) -> np.ndarray:
        """Begin every episode."""
        return np.concatenate(self.crew.call("rehearsal.reset", [()] * self.crew.size))

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """Step every seat, and begin anew those whose episode ends."""
        answers = self.crew.call("rehearsal.step", shares(self._actions, self.crew.size))
        percepts, rewards, ended = zip(*answers, strict=True)
        infos = [
            own.get(index, {})
            for own, seats in zip(ended, rewards, strict=True)
            for index in range(len(seats))
        ]
        dones = np.array([bool(info) for info in infos])
        return np.concatenate(percepts), np.concatenate(rewards), dones, infos


class Learner:
    """All that a checkpoint of the default recipe holds."""

    def __init__(self, settings: MegaManSettings, crew: Crew, device: str) -> None:
        self.settings, self.crew, self.device = settings, crew, device
        self.generator = np.random.default_rng(settings.seed)
        learning = settings.learning
        envs, seed = Rehearsals(crew, learning.environments, PERCEPTS), self._seed()
        self.agent = Agent(learning, envs, seed, device, (Brain, brain_options(learning)))
        self.grown = 0.0
        """How many growing periods have passed."""
        self.eyes = Eyes(learning.channels).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = torch.optim.Adam(self.eyes.parameters(), betas=(0.9, 0.99), foreach=True)
        self._prepare()
        self.agent.begin(envs.reset())
        self.percepts = np.concatenate(crew.call("studio.reset", self._seeds()))
        """Of the studios' episodes."""

    def compile(self) -> None:
        """Compile what the first update otherwise would. It changes no state."""
        for part in ("rehearsal", "studio"):
            self.crew.call(f"{part}.compile", [()] * self.crew.size)
        with torch.no_grad():
            sight = self.eyes.eval()(torch.zeros(1, *FRAME_SHAPE, device=self.device))
            self.eyes.losses(sight, self.eyes.read(sight))
        self.eyes.train()

    def update(self, step: int, progress: float) -> Iterator[tuple[int, dict[str, float]]]:
        """Train both halves a little. Yields steps taken, and figures to log.

        ``progress`` is the share of the run that is over.
        """
        learning, seeing, drills = (
            self.settings.learning,
            self.settings.seeing,
            self.settings.drills,
        )
        ended: list[dict[str, Any]] = []
        left = self.agent.anneal(step, progress)
        self.optimizer.param_groups[0]["lr"] = seeing.rate * left
        self.agent.policy.guidance = drills.guidance / 100 * left
        if drills.growing_steps:
            self.grown = step / drills.growing_steps
        else:  # A resume with a higher limit lowers the progress, but a brain never gets younger.
            self.grown = max(self.grown, FULLY_GROWN * (1 if self.settings.init else progress))

        def listen(infos: list[dict[str, Any]]) -> bool:
            ended.extend(filter(None, infos))
            return True

        self._prepare()
        self.agent.collect(self._seed(), listen)
        yield learning.rollout * learning.environments, {}
        yield from ((0, episode_figures(info)) for info in ended)
        yield from ((0, self._teach_brain()) for _ in range(learning.epochs))

        frames, scenes = self._film()
        yield seeing.rollout * seeing.consoles, {"learning_rate/eyes": seeing.rate * left}
        order = self.generator.permutation(len(frames))
        for batch in np.array_split(order, max(round(len(order) / seeing.batch), 1)):
            if len(batch):
                yield 0, self._teach_eyes(frames[batch], scenes[batch], batch[0] == order[0])

    def _teach_brain(self) -> dict[str, float]:
        losses = self.agent.policy.imitation_losses
        losses.clear()
        return self.agent.learn() | {"loss/imitation": statistics.fmean(losses)}

    def _film(self) -> tuple[np.ndarray, np.ndarray]:
        takes = []
        for _ in range(self.settings.seeing.rollout):
            chances = probabilities(self.agent.policy, self.percepts, None)
            actions = np.array([choose(each, self.generator) for each in chances])
            answers = self.crew.call("studio.step", shares(actions, self.crew.size))
            self.percepts = np.concatenate([answer[0] for answer in answers])
            takes += answers
        _, frames, scenes = zip(*takes, strict=True)
        return np.concatenate(frames), np.concatenate(scenes, dtype=scenes[0].dtype)

    def _teach_eyes(self, frames: np.ndarray, scenes: np.ndarray, tested: bool) -> dict[str, float]:
        """One gradient step. No frame is used twice, so its accuracy is on unseen ones."""
        sight = self.eyes(torch.as_tensor(frames, device=self.device))
        losses = self.eyes.losses(sight, scenes)
        figures = {f"eyes_loss/{name}": loss.item() for name, loss in losses.items()}
        if tested:
            right = accuracy(self.eyes.read(sight), scenes)
            figures |= {f"eyes/{name}": share for name, share in right.items()}
        self.optimizer.zero_grad()
        torch.stack([*losses.values()]).sum().backward()
        self.optimizer.step()
        return figures

    def model(self) -> Tree:
        """Both halves' weights."""
        return {"brain": weights_of(self.agent.policy), "eyes": weights_of(self.eyes)}

    def load_model(self, model: Tree) -> None:
        """Start from another run's."""
        if "brain" not in model:
            raise UserError("--init names a route or another kind of network; give a default run")
        set_weights(self.agent.policy, model["brain"])
        set_weights(self.eyes, model["eyes"])

    def state(self) -> Tree:
        """For a checkpoint."""
        parts = {
            part: [
                each
                for own in self.crew.call(f"{part}.state", [()] * self.crew.size)
                for each in own
            ]
            for part in ("rehearsal", "studio")
        }
        return parts | {
            "agent": self.agent.state(),
            "eyes": {"weights": weights_of(self.eyes), "optimizer": adam_state(self.optimizer)},
            "generator": self.generator.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a checkpoint."""
        self.agent.restore(state["agent"])
        set_weights(self.eyes, state["eyes"]["weights"])
        restore_adam(self.optimizer, state["eyes"]["optimizer"])
        rehearsed, self.percepts = (
            np.concatenate(self.crew.call(f"{part}.restore", shares(state[part], self.crew.size)))
            for part in ("rehearsal", "studio")
        )
        self.agent.begin(rehearsed)
        self.grown = float(state["rehearsal"][0]["grown"])
        self.generator.bit_generator.state = state["generator"]

    def _prepare(self) -> None:
        self.crew.call("rehearsal.prepare", [(*seed, self.grown) for seed in self._seeds()])

    def _seed(self) -> int:
        return training_seed(self.generator)

    def _seeds(self) -> list[tuple[int]]:
        return [(self._seed(),) for _ in range(self.crew.size)]


def hire(cartridge: Cartridge, settings: MegaManSettings) -> Crew:
    """The workers of a run."""
    counts = settings.learning.environments, settings.seeing.consoles
    members = min(settings.workers, *counts)
    seats, consoles = ([len(own) for (own,) in shares(range(count), members)] for count in counts)
    return Crew(Company, [(cartridge, settings, *own) for own in zip(seats, consoles, strict=True)])


def check_sizes(settings: MegaManSettings) -> None:
    """Refuse a brain too narrow to build, and a run whose largest arrays would not fit."""
    learning, seeing = settings.learning, settings.seeing
    if learning.hidden < 4:
        raise UserError("the scene network needs a learning.hidden of 4 or more")
    frame, a_percept = math.prod(FRAME_SHAPE), 4 * math.prod(PERCEPTS.shape)
    a_seat = 2 * learning.rollout * a_percept + 2 * (1 + NOTES + TROUBLES_A_SEAT) * SEAT.itemsize
    filmed = seeing.consoles * seeing.rollout
    check_memory(
        learning.environments * a_seat
        + learning.batch * learning.hidden * 80
        + (2 * filmed + 5 * seeing.consoles) * frame
        + min(seeing.batch, filmed) * frame * 2 * learning.channels,
        "the rollouts and batches of [learning] and [seeing]",
    )


def train(settings: MegaManSettings, cartridge: Cartridge, stage: Stage, argv: Arguments) -> None:
    """Train within the limits. The rates anneal, so the latest model is kept as the best."""
    check_sizes(settings)
    device = prepare(settings)
    # A bad route is reported now, and the workers find its states cached.
    training_starts(cartridge, stage, settings.route)
    with hire(cartridge, settings) as crew:
        learner, checksum = Learner(settings, crew, device), cartridge.checksum
        with Training("megaman", settings, learner, argv=argv, checksum=checksum) as training:
            if not training.stopping:
                with training.untimed():
                    learner.compile()
            while training.proceed():
                for steps, figures in learner.update(training.step, training.progress):
                    training.step += steps
                    training.log(figures)
