"""The ways to choose actions: a trained model and the three baselines."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from minecraft.env import Drops
from minecraft.settings import MinecraftSettings, Task, recipe
from minecraft.world.oracle import steer
from minecraft.world.physics import Action
from shared.checkpoints import check_weights
from shared.errors import UserError
from shared.runs import Run
from shared.settings import stored_settings

MODELS = Path(__file__).with_name("models")


class Policy(Protocol):
    """Chooses for every world of a batch at once."""

    def rate(self, drops: Drops) -> np.ndarray:
        """A rating of each action in each world. The highest is played."""


class Model:
    """A trained network. It is given the frames and nothing else."""

    def __init__(self, run: Run, settings: MinecraftSettings, blank: bool = False) -> None:
        import torch

        from minecraft.dqn.agent import Rater
        from minecraft.dqn.network import weight_shapes

        torch.set_num_threads(1)
        with run.reading():
            model = run.load_model()
            check_weights(model["weights"], weight_shapes(settings))  # Before taking the memory.
            self.run, self.rater, self.blank = run, Rater(settings), blank
            self.rater.load_model(model)

    def rate(self, drops: Drops) -> np.ndarray:
        """Q-values, rounded so that a tie breaks the same way in a batch of any size."""
        with np.errstate(over="ignore"):
            ratings = self.rater.rate(drops.observations * np.uint8(not self.blank)).round(4)
        if not np.isfinite(ratings).all():
            raise UserError(f"the model in {self.run.path} has diverged; train with a lower rate")
        return ratings


@dataclass
class Baseline:
    """``random``, ``idle``, or ``oracle``, which is scripted and knows the positions."""

    name: str

    def rate(self, drops: Drops) -> np.ndarray:
        """1 for the chosen action and 0 for the others."""
        game = drops.game
        actions = np.full(len(game.bodies), Action.WAIT)
        if self.name == "random":
            # Drawn from the seed and the age alone, so that a batch plays as single drops do.
            moments = zip(drops.seeds, (drops.ages + 1).tolist(), strict=True)
            actions = np.array([np.random.default_rng(at).integers(len(Action)) for at in moments])
        elif self.name == "oracle":
            rules = game.controls.ticks, game.controls.moves == "teleports"
            falls = zip(game.bodies, game.courses, strict=True)
            actions = np.array([steer(body, course, *rules) for body, course in falls])
        return np.eye(len(Action))[actions]


def chooser(policy: Policy) -> Callable[[Drops], np.ndarray]:
    """The policy as a function that gives each world's action."""
    return lambda drops: policy.rate(drops).argmax(axis=1)


def load_policy(
    name: str, task: Task | None = None, model: Path | None = None, blank: bool = False
) -> tuple[Policy, MinecraftSettings]:
    """A policy, and the settings that it plays under: the model's, or else the task's."""
    if name != "model" and blank:
        raise UserError(f"--policy {name} sees no frames; drop --blank")
    if name != "model" and not model:
        return Baseline(name), recipe(task or "drop")
    run = Run.open(model or MODELS / (task or "drop"), "minecraft")
    settings = stored_settings(run, MinecraftSettings())
    if task not in (None, settings.task):
        raise UserError(f"{run.path} was trained for {settings.task}, not {task}; drop --task")
    return Model(run, settings, blank) if name == "model" else Baseline(name), settings
