"""The smallest trainer that uses the whole foundation: it walks a vector towards a target."""

import os
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import shared.training
from shared.checkpoints import check_weights
from shared.errors import program
from shared.settings import Positive, TrainSettings, parse_training
from shared.training import Training


@dataclass
class Rewards:
    goal: float = 1.0


@dataclass
class Settings(TrainSettings):
    rate: Positive = 0.1
    pause: float = 0.0
    note: str = ""
    gate: Path | None = None
    """A folder to sign in at, where the run then waits for a file called go-<seed>."""
    rewards: Rewards = field(default_factory=Rewards)


def preset(choices):
    return replace(Settings(), steps=20, rate=0.5 if choices.preset == "classic" else 0.1)


class Walker:
    def __init__(self, seed):
        self.weights = np.zeros(3)
        self.generator = np.random.default_rng(seed)

    def state(self):
        return self.model() | {"generator": self.generator.bit_generator.state}

    def restore(self, state):
        self.load_model(state)
        self.generator.bit_generator.state = state["generator"]

    def model(self):
        return {"weights": [self.weights]}

    def load_model(self, model):
        (self.weights,) = check_weights(model["weights"], [(3,)])


@program
def main(argv):
    settings = parse_training("toy", Settings(), preset, argv)
    walker = Walker(settings.seed)
    with Training("toy", settings, walker, argv=argv) as training:
        if settings.gate:
            (settings.gate / f"started-{settings.seed}-{os.getpid()}").touch()
            while not (settings.gate / f"go-{settings.seed}").exists() and not training.stopping:
                time.sleep(0.02)
        while training.proceed():
            error = walker.generator.normal(settings.rewards.goal, 0.1, 3) - walker.weights
            walker.weights = walker.weights + settings.rate * error
            training.step += 1
            training.log({"error": abs(error).mean(), "reward/goal": settings.rewards.goal})
            time.sleep(settings.pause)


if os.environ.get("TOY_DRAWS_NOTHING"):  # Drawing would take longer than all the rest.
    shared.training.draw_curves = lambda *_: None

if __name__ == "__main__":
    raise SystemExit(main())
