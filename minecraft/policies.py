"""A trained model and the baselines, behind the one contract."""

import os
import secrets
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from minecraft.backends.sim.oracle import oracle_action
from minecraft.backends.sim.physics import BODY, Action
from minecraft.env import DropVectorEnv, ObsType, with_course
from minecraft.presets import task_settings
from minecraft.settings import MinecraftSettings, Randomization, Task, env_id
from shared.errors import UserError
from shared.policy import Policy
from shared.runs import Run
from shared.settings import override, stored_settings

MODELS = Path(__file__).with_name("models")
DEFAULT_MODEL = "general"
ONE_HOT = np.eye(len(Action))


class BatchPolicy(Policy):
    """Rates the actions of one fall or of many at once, and plays the highest."""

    obs_type: ObsType = "frames"
    rates_values = False
    """Whether its ratings are Q-values."""

    def __init__(self, settings: MinecraftSettings) -> None:
        self.settings = replace(settings, backend="sim", vary=Randomization())
        self.reset()

    @abstractmethod
    def rate(self, observations: np.ndarray) -> np.ndarray:
        """A value for each action in each fall."""

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        own: dict[str, Any] = {"task": self.settings.task, "obs_type": self.obs_type}
        return gymnasium.make(env_id(self.settings.task), settings=self.settings, **own, **keywords)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.seeds, self.steps = [secrets.randbits(64) if seed is None else seed], 0

    def act(self, observation: np.ndarray, action_mask: np.ndarray | None = None) -> int:
        (values,) = self.rate(observation[None])
        self.ratings = {action.name.lower(): float(values[action]) for action in Action}
        self.value = float(values.max()) if self.rates_values else None
        return int(values.argmax())

    def play_batch(self, seeds: list[int], vary: Randomization, **options: Any) -> DropVectorEnv:
        """Simulate the falls that ``act`` would play one by one. Takes ``reset``'s options."""
        self.reset()
        self.seeds = seeds
        settings = replace(self.settings, vary=vary)
        envs = DropVectorEnv(len(seeds), settings=settings, obs_type=self.obs_type)
        return envs.play(lambda observations: self.rate(observations).argmax(1), seeds, **options)


class Model(BatchPolicy):
    """A trained network, which sees the frames and nothing else. A blind one sees them black."""

    run: Run

    def __init__(self, settings: MinecraftSettings, run: Run, name: str) -> None:
        from minecraft.agents.trained import TrainedNetwork

        self.run, self.name, self.network = run, name, TrainedNetwork(settings, run)
        self.rates_values = settings.agent == "dqn"
        super().__init__(settings)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.network.forget()

    def rate(self, observations: np.ndarray) -> np.ndarray:
        """Q-values or probabilities. A recurrent network remembers each fall until ``reset``."""
        ratings = self.network(observations * np.uint8(self.name != "blind"))
        if not np.isfinite(ratings).all():
            raise UserError(f"the model in {self.run.path} has diverged; train with a lower rate")
        return ratings


class Oracle(BatchPolicy):
    """Scripted. It sees more than a model: the true positions of the player and the opening."""

    name = "oracle"
    obs_type = "state"

    def rate(self, observations: np.ndarray) -> np.ndarray:
        ticks, teleports = self.settings.controls.ticks, self.settings.controls.moves == "teleports"
        bodies = np.zeros(len(observations), BODY)
        bodies["x"], bodies["y"], bodies["z"], bodies["vx"], bodies["vz"] = observations.T[:5]
        falls = zip(bodies, observations[:, 5:8].tolist(), strict=True)
        return ONE_HOT[
            [oracle_action(body, x, z, y, ticks, teleports) for body, (x, z, y) in falls]
        ]


class Random(BatchPolicy):
    """Draws from the seed and the step alone, so that a batch plays as single falls do."""

    name = "random"

    def rate(self, observations: np.ndarray) -> np.ndarray:
        self.steps += 1
        rngs = (np.random.default_rng((seed, self.steps)) for seed in self.seeds)
        return ONE_HOT[[rng.integers(len(Action)) for rng in rngs]]


class Idle(BatchPolicy):
    """Never moves."""

    name = "idle"

    def rate(self, observations: np.ndarray) -> np.ndarray:
        return ONE_HOT[[Action.WAIT] * len(observations)]


class Human(Idle):
    """A person, whose keys the live view puts in place of these actions."""

    name = "human"


BASELINES = {kind.name: kind for kind in (Oracle, Random, Idle, Human)}


def load_policy(
    name: str,
    task: Task | None = None,
    model: str | os.PathLike[str] | None = None,
    course: str | os.PathLike[str] | None = None,
) -> BatchPolicy:
    """One of ``POLICIES``, under the model's settings or else the task's.

    A model of the mixed task plays each task, and any model may try a course file.
    """
    if course and task not in (None, "course"):
        raise UserError(f"a course takes the place of the task {task}; drop one of them")
    settings = override(task_settings("course" if course else task or "drop"), {}, "load")
    run = None
    if model or name not in BASELINES:
        run, asked = Run.find(model or MODELS / DEFAULT_MODEL, "minecraft"), settings.task
        settings = stored_settings(run, MinecraftSettings())
        if settings.task == "mixed" and (task or not model):
            settings = replace(settings, task=asked, rewards=task_settings(asked).rewards)
        if task not in (None, settings.task) and not course:
            raise UserError(f"{run.path} was trained for {settings.task}, not {task}; drop --task")
    settings = with_course(settings, course) if course else settings
    return (
        Model(settings, run, name) if run and name not in BASELINES else BASELINES[name](settings)
    )
