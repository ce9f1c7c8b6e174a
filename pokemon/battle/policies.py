"""Who decides: random play, greedy, or a trained model. All are played the same way."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from pokemon.battle.knowledge import Choice, Knowledge, to_battle
from pokemon.battle.settings import BattleSettings
from pokemon.battle.sim import features
from pokemon.battle.sim.engine import choose_randomly, legal_mask
from pokemon.battle.sim.estimates import rate_greedily
from pokemon.battle.sim.state import ACTIONS, MON, PASS, SWITCH
from pokemon.battle.telling.log import action_labels
from pokemon.settings import MODELS
from shared.errors import UserError
from shared.frameworks import configure_tensorflow
from shared.runs import Run
from shared.settings import stored_settings

ONLY_ROW = np.zeros(1, np.int64)


def observe(battles: np.ndarray, rows: np.ndarray, side: int, network: str) -> np.ndarray:
    """What that kind of network sees of each battle."""
    classic = network == "classic"
    seen = np.zeros((len(rows), features.CLASSIC_WIDTH if classic else features.WIDTH), np.float32)
    fill = features.observe_classically if classic else features.observe
    fill(battles, rows, side, np.zeros(1, MON), seen)
    return seen


class Policy(ABC):
    """Rates the actions of one side in many battles at once."""

    ratings_title: str
    probabilities = False
    run: Run | None = None
    """The run whose model this is."""

    @abstractmethod
    def rate(self, battles: np.ndarray, rows: np.ndarray, side: int) -> np.ndarray:
        """A rating of every action for each row; minus infinity for one it would never take."""

    def choose(self, battles: np.ndarray, rows: np.ndarray, side: int) -> np.ndarray:
        """The action for each row."""
        return self.rate(battles, rows, side).argmax(axis=1)

    def decide(self, knowledge: Knowledge, seed: int = 0) -> Choice:
        """One rated choice in a battle outside the simulator. Random play needs a new ``seed``."""
        battles = to_battle(knowledge, seed)
        ratings, labels = self.rate(battles, ONLY_ROW, 0)[0], action_labels(battles[0], 0)
        legal = np.flatnonzero(legal_mask(battles, ONLY_ROW, 0)[0])
        action = int(self.choose(battles, ONLY_ROW, 0)[0])
        if action not in legal:  # Only the classic network can get here.
            action = int(legal[ratings[legal].argmax()])
        return Choice(
            move=action if action < SWITCH else None,
            member=action - SWITCH if SWITCH <= action < PASS else None,
            label=labels[action],
            ratings={labels[each]: float(ratings[each]) for each in legal},
        )


class RandomPolicy(Policy):
    """Any legal move or switch, each as likely as the next."""

    ratings_title = "Chance of each choice"
    probabilities = True

    def rate(self, battles: np.ndarray, rows: np.ndarray, side: int) -> np.ndarray:
        legal = legal_mask(battles, rows, side)
        return np.where(legal, 1 / legal.sum(axis=1, keepdims=True), -np.inf)

    def choose(self, battles: np.ndarray, rows: np.ndarray, side: int) -> np.ndarray:
        actions = np.empty(len(rows), np.int64)
        choose_randomly(battles, rows, side, actions)
        return actions


class GreedyPolicy(Policy):
    """The most expected damage, capped at the target's HP. It switches only when it must."""

    ratings_title = "Expected damage"

    def rate(self, battles: np.ndarray, rows: np.ndarray, side: int) -> np.ndarray:
        ratings = np.empty((len(rows), ACTIONS))
        rate_greedily(battles, rows, side, np.zeros(1, MON), ratings)
        return ratings


class ModelPolicy(Policy):
    """A network's best-rated action."""

    def __init__(self, settings: BattleSettings) -> None:
        from pokemon.battle.learning.network import Network

        self.settings, self.network = settings, Network(settings)
        self.probabilities = settings.agent == "ppo"
        self.ratings_title = "Policy" if self.probabilities else "Q-values"

    @classmethod
    def open(cls, folder: Path) -> "ModelPolicy":
        """The best model of a run folder."""
        run = Run.open(folder, "pokemon")
        settings, model = battle_settings(run), run.load_model()
        from pokemon.battle.learning.network import tf

        configure_tensorflow(tf, "cpu", 1)
        policy = cls(settings)
        policy.run = run
        with run.reading():
            policy.network.load(model)
        return policy

    def rate(self, battles: np.ndarray, rows: np.ndarray, side: int) -> np.ndarray:
        scores, _ = self.network.predict(observe(battles, rows, side, self.settings.network))
        legal = legal_mask(battles, rows, side)
        ratings = np.full(legal.shape, -np.inf)
        ratings[:, : scores.shape[1]] = scores
        if self.settings.network == "classic" and side == 0:
            legal[:, :SWITCH] |= ~legal[:, PASS:]  # As the agent, it is not kept from empty slots.
        elif self.settings.network == "classic":
            ratings[:, SWITCH:] = scores.min() - 1
        ratings[~legal] = -np.inf
        ratings[legal.sum(axis=1) == 1] = 0
        if self.probabilities:
            ratings = np.exp(ratings - ratings.max(axis=1, keepdims=True))
            ratings /= ratings.sum(axis=1, keepdims=True)
        return np.where(legal, ratings, -np.inf)


def battle_settings(run: Run) -> BattleSettings:
    """The settings of a run, which must be a battle run."""
    if (task := run.config["settings"].get("task")) != "battle":
        raise UserError(f"{run.path} was trained for the task {task}; give a battle run")
    return stored_settings(run, BattleSettings())


def shipped_model(rules: str = "gen1", team_size: int = 6, agent: str = "ppo") -> Path:
    """The folder of the shipped model for such battles."""
    if rules == "classic":
        return MODELS / "battle-classic"
    return MODELS / f"battle-{'1v1' if team_size == 1 else '6v6'}-{agent}"


def load_policy(name: str, model: Path | None = None) -> Policy:
    """``random``, ``greedy``, ``model`` (by default the shipped 6v6 one) or a run folder."""
    if name in ("random", "dummy"):
        return RandomPolicy()
    if name == "greedy":
        return GreedyPolicy()
    if name == "model":
        return ModelPolicy.open(model or shipped_model())
    return ModelPolicy.open(run_folder(name))


def run_folder(name: str) -> Path:
    """The folder of a player that is no baseline."""
    if not os.path.isdir(path := os.path.expanduser(name)):
        raise UserError(f"{name} is neither random, greedy nor a run folder; check the name")
    return Path(path)
