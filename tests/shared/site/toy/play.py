"""Plays the toy: the nearer its weights are to 1, the better the score."""

from dataclasses import dataclass

import numpy as np

from shared.errors import UserError, program
from shared.evaluation import Episode, play_episodes, report
from shared.runs import Run
from shared.settings import PlaySettings, parse_flags
from shared.view import View
from shared.window import Window
from toy.train import Walker


@dataclass
class Settings(PlaySettings):
    backend: str = "sim"


@program
def main(argv):
    settings = parse_flags(Settings(), argv)
    if settings.backend == "crash":
        raise RuntimeError("a bug")
    if settings.backend != "sim":
        raise UserError(f"{settings.backend} is not installed")
    walker = Walker(0)
    if settings.model:
        run = Run.find(settings.model, "toy")
        with run.reading():
            walker.load_model(run.load_model())

    def play(seed):
        error = abs(walker.weights - np.random.default_rng(seed).normal(1, 0.01, 3)).mean()
        window.show(View(np.full((8, 8), 200, np.uint8), ratings={"stay": error}))
        return Episode(seed, 1 - error, bool(error < 0.2), 1)

    with Window("Toy", settings, fps=10) as window:
        episodes = play_episodes(settings, play)
    report(
        settings, episodes, game="toy", task="walk", backend="sim", policy="model", ran_on="a toy"
    )


if __name__ == "__main__":
    raise SystemExit(main())
