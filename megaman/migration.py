"""What has changed in Mega Man's stored runs.

In format 1, weights are lists: parameters in order, then buffers.
"""

import re
from typing import Any

import numpy as np

from megaman.backends.cartridge import FIRST_EDITION
from shared.checkpoints import Tree
from shared.migration import Migration, Part, Renames, Settings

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
KEYS |= {"grown": "warmup"}

ONE_STAGE_PRACTICE = "e1d55b712600fc8408c08c3c823c7961576cf34d"
TWO_STAGE_PRACTICE = "4d9fb01fd25776bc216cfd18447e982fa3fbad35"
"""The checksums of ``practice-1`` without the Dock and with it. Their Scrap Yards play alike."""
PRACTICE_ROUTES = ("yard-route", "practice-game-route")
OLD_GROUNDS, ADDED_GROUNDS = 4, 5
FIRST_ADDED = 2 + OLD_GROUNDS
"""The row of the detector's last layer at which the further kinds of ground come in."""
NEVER = -12.0
"""Their logit, in a detector that has not learned them."""
CRITIC, BEFORE_WAIT = "mlp_extractor.critic.0.weight", 28
EMBED, OLD_OBJECT, MEMORY_INPUTS = "features_extractor.embed.weight", 16, 4
FIRST, WITH_WEAPONS, BEFORE_EMPTY, EMPTY_INPUTS = "features_extractor.first.weight", 18, 380, 8
WITHOUT_ENERGY = 208
"""The bytes of an episode's progress, where the rewards have no ``energy``."""
WITHOUT_COURSES = 3464
"""The bytes of an episode's state in the default recipe, where its memory has no ``courses``."""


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

    def revise(self, part: Part, stored: Tree) -> Tree:
        match part:
            case "config":
                if isinstance(rewards := stored["settings"].get("rewards"), dict):
                    stored["settings"]["rewards"] = _idle(rewards)
                if stored["settings"].get("network") == "scene":
                    stored["settings"].setdefault("memory", False)
                if stored.get("game_file_checksum") in (ONE_STAGE_PRACTICE, TWO_STAGE_PRACTICE):
                    stored["game_file_checksum"] = TWO_STAGE_PRACTICE
                    stored["settings"]["rom"] = "practice-1"
                    if (route := stored["settings"].get("route")) in PRACTICE_ROUTES:
                        stored["settings"]["route"] = str(FIRST_EDITION / route)
            case "metrics":
                stored["columns"] = [_idle(name) for name in stored["columns"]]
            case "model":
                _add_grounds(stored["model"].get("detector", {}))
                _add_inputs(stored["model"].get("actor_critic", {}))
            case "checkpoint":
                _revise_learner(stored["learner"])
            case "sweep":
                stored = _idle(stored)
        return stored


def _idle(node: Any) -> Any:
    """The reward term ``dawdle`` is called ``idle``."""
    if isinstance(node, list):
        return [_idle(each) if isinstance(each, dict) else each for each in node]
    if isinstance(node, dict):
        return {
            _idle(key): _idle(own) if isinstance(own, dict | list) else own
            for key, own in node.items()
        }
    return re.sub(r"\bdawdle$", "idle", node)


def _add_grounds(arrays: Tree) -> None:
    for name, filling in (("cells.weight", 0), ("cells.bias", NEVER)):
        if name in arrays and np.shape(arrays[name])[:1] == (FIRST_ADDED + 2,):
            arrays[name] = np.insert(arrays[name], [FIRST_ADDED] * ADDED_GROUNDS, filling, axis=0)


def _add_inputs(weights: Tree) -> None:
    """The empty weapons, what is remembered of an object, and the time without progress."""
    if (
        np.shape(weights.get("action_net.bias", 0)) == (WITH_WEAPONS,)
        and np.ndim(first := weights.get(FIRST, 0)) == 2
    ):
        pooled = len(first) // 4 * 2
        if first.shape[1] - pooled == BEFORE_EMPTY:
            weights[FIRST] = np.insert(first, [BEFORE_EMPTY] * EMPTY_INPUTS, 0, axis=1)
    if np.shape(weights.get(EMBED, 0))[1:] == (OLD_OBJECT,):
        weights[EMBED] = np.pad(weights[EMBED], [(0, 0), (0, MEMORY_INPUTS)])
    if np.ndim(weights.get(CRITIC, 0)) == 2 and np.ndim(weights.get("action_net.bias", 0)) == 1:
        rows, columns = weights[CRITIC].shape
        if columns == rows + BEFORE_WAIT + len(weights["action_net.bias"]):
            weights[CRITIC] = np.insert(weights[CRITIC], rows + BEFORE_WAIT, 0, axis=1)


def _revise_learner(state: Tree) -> None:
    """What was learned stays. The episodes under way, and a search's save states, begin again.

    So do the scene networks' optimizers, which were Adam.
    """
    if "base" in state:
        del state["archive"]
    if state.get("envs") and "game" in state["envs"][0]:
        state["warmup"] = state.pop("envs")[0].get("warmup", 0)
    if state.get("envs") and len(state["envs"][0].get("progress", b"")) == WITHOUT_ENERGY:
        del state["envs"]
    if state.get("envs") and len(state["envs"][0].get("arrays", [b""])[0]) == WITHOUT_COURSES:
        del state["envs"]
    if "detector" in state and "steps" not in state["detector"]["optimizer"]:
        state.pop("envs", None)
        state.setdefault("patches", {"arrays": [], "added": 0})
        state.setdefault("errors", [])
        _add_inputs(state["agent"]["weights"])
        _add_grounds(state["detector"]["weights"])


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
    return type(node)({KEYS.get(key, key): _renamed(value) for key, value in node.items()})


MIGRATION = MegaManMigration()
