"""Format 1 of Mega Man's runs, in which weights are lists: parameters in order, then buffers."""

from typing import Any

import numpy as np

from shared.checkpoints import Tree
from shared.migration import Migration, Renames, Settings

SETTINGS = {
    "learning": "",
    "learning.environments": "num_envs",
    "learning.rollout": "rollout_steps",
    "learning.batch": "batch_size",
    "learning.epochs": "n_epochs",
    "learning.rate": "learning_rate",
    "learning.gae": "gae_lambda",
    "learning.clip": "clip_range",
    "learning.entropy": "ent_coef",
    "learning.evaluation_episodes": "eval_episodes",
    "seeing.consoles": "detector.num_envs",
    "seeing.rollout": "detector.rollout_steps",
    "seeing.batch": "detector.batch_size",
    "seeing.rate": "detector.learning_rate",
    "drills": "curriculum",
}
COMMON = "preset init steps minutes seed workers device task stage rom"
METRICS = {"eyes": "detector", "learning_rate/eyes": "learning_rate/detector"}
METRICS |= {"eyes_loss": "detector_loss", "eyes_loss/things": "detector_loss/objects"}
KEYS = {"generator": "rng", "eyes": "detector", "rehearsal": "envs", "studio": "collector"}
KEYS |= {"seats": "states", "drilled": "short", "grown": "warmup"}
KEYS |= {"shelves": "cells", "legs": "segments", "fruitless": "stale_tries"}


def _layers(prefix: str, names: str, parts: str = "weight bias") -> list[str]:
    return [f"{prefix}{name}.{part}" for name in names.split() for part in parts.split()]


BODY, NATURE = "features_extractor.", "cnn.0 cnn.2 cnn.4 linear.0"
HEADS = _layers("", "action_net value_net")
NAMES = {
    "small": [*_layers(BODY, "first second dense"), *HEADS, f"{BODY}background"],
    "nature": _layers(BODY, NATURE) + _layers(f"vf_{BODY}", NATURE) + HEADS,
    "scene": _layers(BODY, "own_sprite sprite", "weight")
    + _layers(BODY, "embed project first norm second")
    + _layers("", "mlp_extractor.critic.0 action_net value_net"),
    "detector": [
        *(n for i in (0, 3, 6, 9) for n in [f"layers.{i}.weight", *_layers("layers.", f"{i + 1}")]),
        *_layers("", "cells details.0.0 details.0.2 details.1.0 details.1.2"),
        *_layers("layers.", "1 4 7 10", "running_mean running_var num_batches_tracked"),
    ],
}


class MegaManMigration(Migration):
    """Format 1 stored every algorithm's settings in every run."""

    def renames(self, old: Settings) -> Renames:
        return SETTINGS

    def settings(self, renamed: Settings) -> Settings:
        tables = {name: name.partition(".")[0] for name in renamed}
        if renamed.get("task") == "route":
            unused = set(tables.values()) - {*COMMON.split(), "search"}
        elif renamed.get("network") == "scene":
            unused = {"search", "phases", "evaluate_every", "eval_episodes"}
        else:
            unused = {"search", "curriculum", "detector"}
        return {name: value for name, value in renamed.items() if tables[name] not in unused}

    def model(self, model: Tree, settings: Settings) -> Tree:
        if "networks" in model:
            return {"networks": _networks(model["networks"], settings)}
        if "brain" in model:
            detector = _named(model["eyes"], "detector")
            return {"actor_critic": _named(model["brain"], "scene"), "detector": detector}
        return model

    def learner(self, state: Tree, settings: Settings) -> Tree:
        state = _renamed(state)
        for key, network in (("agent", settings.get("network")), ("detector", "detector")):
            if key in state:
                weights, adam = _named(state[key]["weights"], network), state[key]["optimizer"]
                state[key] = {"weights": weights, "optimizer": _adam(adam, weights)}
        if "finished" in state:
            state["finished"] = _networks(state["finished"], settings)
        return state

    def metrics(self, settings: Settings) -> Renames:
        return METRICS


def _named(arrays: list[np.ndarray], network: Any) -> Tree:
    return dict(zip(NAMES.get(network, ()), arrays, strict=True))


def _networks(stored: Tree, settings: Settings) -> Tree:
    return {name: _named(stored[name], settings.get("network")) for name in stored}


def _adam(stored: Tree, weights: Tree) -> Tree:
    step = np.array(stored["updates"], np.float32)
    moments = zip(weights, stored["exp_avg"], stored["exp_avg_sq"], strict=False)
    return {name: {"step": step, "exp_avg": m, "exp_avg_sq": v} for name, m, v in moments}


def _renamed(node: Any) -> Any:
    """A checkpoint under format 2's keys."""
    if isinstance(node, list):
        return [_renamed(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "game" in node:  # ``dead`` and ``waiting``, which are read only of the state after a step.
        node["game"] = [*node["game"], False, False]
    return type(node)({KEYS.get(key, key): _renamed(value) for key, value in node.items()})


MIGRATION = MegaManMigration()
