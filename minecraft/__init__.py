"""Fall 188 blocks and land in the water, from pixels. Importing this registers the tasks."""

import os
from typing import Any, get_args

import gymnasium

from minecraft.game import GAME
from minecraft.settings import POLICIES, MinecraftSettings, PlayFlags, Task, env_id, preset
from shared import runs
from shared.flags import to_flags
from shared.policy import Policy
from shared.results import Result
from shared.settings import from_keywords, resolve_training

for _task in get_args(Task):
    gymnasium.register(
        env_id(_task),
        entry_point="minecraft.env:DropEnv",
        vector_entry_point="minecraft.env:DropVectorEnv",
        kwargs={"task": _task},
    )


def list_models() -> list[str]:
    """The names of the shipped models."""
    return runs.list_models(GAME.name)


def load(name: str | os.PathLike[str], **options: Any) -> Policy:
    """A shipped model, a run folder, or a baseline for the ``task`` or ``model`` given."""
    GAME.require()
    from minecraft.policies import load_policy

    if name in POLICIES:
        return load_policy(str(name), **options)
    return load_policy("model", model=name, **options)


def learn(**keywords: Any) -> runs.Run:
    """Train a DQN. The keywords are ``train.py``'s flags, with tables as dicts."""
    settings = resolve_training(GAME.name, MinecraftSettings(), preset, keywords, free=["port"])
    if not settings.resume:
        settings.check()
    GAME.require()
    from minecraft.agents.dqn import train

    return train(settings, to_flags(keywords))


def evaluate(policy: object = None, **keywords: Any) -> Result:
    """Play a policy, or what a name or a run stands for. The keywords are ``play.py``'s flags."""
    if isinstance(policy, str | os.PathLike):
        is_model = not isinstance(policy, str) or policy in list_models()
        keywords, policy = dict(**keywords, **{"model" if is_model else "policy": policy}), None
    flags = from_keywords(PlayFlags(headless=True), keywords)
    GAME.require()
    from minecraft.evaluation import DropEvaluator

    return DropEvaluator(flags).run(policy)
