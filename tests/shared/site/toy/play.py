"""Plays the toy: the nearer its weights are to 1, the better the score."""

from dataclasses import dataclass

import gymnasium
import numpy as np

from shared.errors import UserError, program
from shared.evaluator import Evaluator, Viewer
from shared.flags import to_keywords
from shared.policy import Policy, choose_policy
from shared.results import Episode
from shared.runs import Run
from shared.settings import PlaySettings, from_keywords
from shared.view import View
from shared.window import Window
from toy.train import Walker


@dataclass
class Settings(PlaySettings):
    backend: str = "sim"
    policy: str = "model"


class Guess(gymnasium.Env):
    """One step, which guesses a target near (1, 1, 1)."""

    def reset(self, *, seed=None, options=None):
        self.target = np.random.default_rng(seed).normal(1, 0.01, 3)
        return 0, {"action_mask": np.ones(3, bool)}

    def step(self, action):
        score = 1 - abs(action - self.target).mean()
        info = {"is_success": bool(score > 0.8), "score": score, "rewards": {"goal": score}}
        return 0, score, True, False, info


class Model(Policy):
    def __init__(self, reference):
        self.walker = Walker(0)
        if reference:
            self.run = Run.find(reference, "toy")
            with self.run.reading():
                self.walker.load_model(self.run.load_model())

    def make_env(self):
        return Guess()

    def act(self, observation, action_mask=None):
        self.ratings = {"stay": 1.0}
        return self.walker.weights


class ToyViewer(Viewer):
    def __init__(self, window, policy):
        self.window, self.policy = window, policy

    def before_step(self, observation, action):
        shade = np.clip(200 * np.mean(action), 0, 255)
        view = View(np.full((8, 8), shade, np.uint8), ratings=self.policy.ratings)
        self.window.show(view)
        return np.ones(3) if self.window.ask(view) else action


class ToyEvaluator(Evaluator):
    game, task, backend, ran_on = "toy", "walk", "sim", "a toy"

    def open(self, agent, resources):
        flags = self.flags
        if flags.backend == "crash":
            raise RuntimeError("a bug")
        if flags.backend != "sim":
            raise UserError(f"{flags.backend} is not installed")
        self.policy = choose_policy(agent, flags.policy, ["model"], Guess) or Model(flags.model)
        self.env = self.policy.make_env()
        window = Window("Toy", flags, 10, scoreboard=self.scoreboard, controls="1: stay")
        self.viewer = ToyViewer(resources.enter_context(window), self.policy)

    def outcome(self, seed, steps, info):
        return Episode(seed, info["score"], info["is_success"], steps)


def evaluate(policy=None, **keywords):
    agent, named = (None, {"policy": policy}) if isinstance(policy, str) else (policy, {})
    return ToyEvaluator(from_keywords(Settings(headless=True), keywords | named)).run(agent)


@program
def main(argv):
    evaluate(**{"headless": False} | to_keywords(Settings(), argv))


if __name__ == "__main__":
    raise SystemExit(main())
