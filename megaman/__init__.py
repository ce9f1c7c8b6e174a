"""Mega Man: pixel policies and searched routes, for one stage or the whole game."""

import functools
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium

from megaman.game import GAME
from megaman.presets import resolve
from megaman.settings import ENV_IDS, PlayFlags, RouteSettings, SceneSettings
from shared import runs
from shared.errors import UserError
from shared.flags import to_flags
from shared.policy import Policy
from shared.results import Result
from shared.settings import from_keywords
from shared.workers import WorkerLost

for _task in ("stage", "boss"):
    gymnasium.register(ENV_IDS[_task], "megaman.factory:make", kwargs={"task": _task})
gymnasium.register(ENV_IDS["game"], "megaman.factory:make_game")


def list_models() -> list[str]:
    """The names of the shipped policies and routes."""
    return runs.list_models("megaman")


def load(name: str | os.PathLike[str], **options: Any) -> Policy:
    """A shipped model, a baseline or a run folder. Options are play.py's flags: ``greedy=True``."""
    GAME.require()
    from megaman.loading import BUILT_IN, load_policy

    chosen = {"policy" if name in BUILT_IN else "model": name}
    policy = load_policy(from_keywords(PlayFlags(), options | chosen))
    policy.reload = functools.partial(load, name, **options)
    return policy


def evaluate(policy: object = None, **keywords: Any) -> Result:
    """Play episodes with a policy, its name, or your own agent. Keywords are play.py's flags."""
    GAME.require()
    from megaman.evaluation import MegaManEvaluator
    from megaman.game_evaluation import GameEvaluator
    from megaman.loading import names_a_run, plays_the_game

    if isinstance(policy, str | os.PathLike):
        keywords["model" if names_a_run(policy) else "policy"], policy = policy, None
    flags = from_keywords(PlayFlags(headless=True), keywords)
    if plays_the_game(flags, policy):
        return GameEvaluator(replace(flags, task="game")).run(policy)
    return MegaManEvaluator(flags).run(policy)


def learn(**keywords: Any) -> runs.Run:
    """Train a policy, or search for a route. Keywords are train.py's flags, and tables dicts."""
    settings, cartridge = resolve(keywords)
    GAME.require()
    train: Callable[..., runs.Run]
    if isinstance(settings, RouteSettings):
        from megaman.agents.go_explore.trainer import train
    elif isinstance(settings, SceneSettings):
        from megaman.agents.ppo_scenes.trainer import train
    else:
        from megaman.agents.ppo_pixels import train
    try:
        return train(settings, cartridge, to_flags(keywords))
    except WorkerLost as lost:
        raise UserError(f"{lost}; go on from the last checkpoint with --resume") from None
