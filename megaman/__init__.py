"""Mega Man: pixel policies and searched routes for the six Robot Master stages."""

import functools
import os
from collections.abc import Callable
from typing import Any

import gymnasium

from megaman.game import GAME
from megaman.settings import ENV_IDS, PlayFlags, RouteSettings, SceneSettings, resolve
from shared import runs
from shared.errors import UserError
from shared.flags import to_flags
from shared.policy import Policy
from shared.results import Result
from shared.settings import from_keywords
from shared.workers import WorkerLost

for _task in ("stage", "boss"):
    gymnasium.register(ENV_IDS[_task], "megaman.factory:make", kwargs={"task": _task})


def list_models() -> list[str]:
    """The names of the shipped policies and routes."""
    return runs.list_models("megaman")


def load(name: str | os.PathLike[str], **options: Any) -> Policy:
    """A shipped model, a baseline or a run folder. Options are play.py's flags: ``greedy=True``."""
    GAME.require()
    from megaman.policies import BUILT_IN, load_policy

    chosen = {"policy" if name in BUILT_IN else "model": name}
    policy = load_policy(from_keywords(PlayFlags(), options | chosen))
    policy.reload = functools.partial(load, name, **options)
    return policy


def evaluate(policy: object = None, **keywords: Any) -> Result:
    """Play episodes with a policy, its name, or your own agent. Keywords are play.py's flags."""
    GAME.require()
    from megaman.evaluation import MegaManEvaluator
    from megaman.policies import names_a_run

    if isinstance(policy, str | os.PathLike):
        keywords["model" if names_a_run(policy) else "policy"], policy = policy, None
    return MegaManEvaluator(from_keywords(PlayFlags(headless=True), keywords)).run(policy)


def learn(**keywords: Any) -> runs.Run:
    """Train a policy, or search for a route. Keywords are train.py's flags, and tables dicts."""
    settings, cartridge = resolve(keywords)
    GAME.require()
    train: Callable[..., runs.Run]
    if isinstance(settings, RouteSettings):
        from megaman.agents.go_explore.search import train
    elif isinstance(settings, SceneSettings):
        from megaman.agents.ppo_scenes.trainer import train
    else:
        from megaman.agents.ppo_pixels import train
    try:
        return train(settings, cartridge, to_flags(keywords))
    except WorkerLost as lost:
        raise UserError(f"{lost}; go on from the last checkpoint with --resume") from None
