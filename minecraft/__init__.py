"""Fall 188 blocks and land in the water, from pixels. Importing this registers the tasks."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import gymnasium

from minecraft.game import GAME
from minecraft.presets import check_choices, recipe
from minecraft.settings import POLICIES, Agent, MinecraftSettings, PlayFlags, Task, env_id
from shared import runs
from shared.errors import UserError
from shared.flags import to_flags
from shared.policy import Policy
from shared.results import Result
from shared.settings import chosen, from_keywords, resolve_training, stored_settings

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
    """A shipped model, a run folder, or a baseline. Takes ``task``, ``course`` and ``model``."""
    GAME.require()
    from minecraft.policies import load_policy

    if name in POLICIES:
        return load_policy(str(name), **options)
    return load_policy("model", model=name, **options)


def learn(**keywords: Any) -> runs.Run:
    """Train an agent. The keywords are ``train.py``'s flags, with tables as dicts."""
    preset = partial(_preset, keywords)
    settings = resolve_training(GAME.name, MinecraftSettings(), preset, keywords, free=["port"])
    if not settings.resume:
        check_choices(settings)
    GAME.require()
    from minecraft.env import drawn_course, with_course

    if settings.course and not settings.resume:
        drawn_course(
            settings := replace(with_course(settings, settings.course), task=settings.task)
        )
    from minecraft.agents import dagger, dqn

    return (dagger if settings.agent == "dagger" else dqn).train(settings, to_flags(keywords))


def _preset(keywords: dict[str, Any], choices: MinecraftSettings) -> MinecraftSettings:
    """The recipe for what a user chose, with the network of any run that it starts from."""
    named = {key: value for key, value in keywords.items() if key != "init"}
    task = chosen(GAME.name, "task", named, get_args(Task))
    agent = choices.agent if chosen(GAME.name, "agent", named, get_args(Agent)) else None
    drawn = (choices.course or choices.drawing) and not task
    if not choices.init:
        return recipe("course" if drawn else choices.task, choices.preset, choices.backend, agent)
    parent = stored_settings(runs.Run.find(choices.init, GAME.name), MinecraftSettings())
    task = "course" if drawn else choices.task if task else parent.task
    settings = recipe(task, choices.preset, choices.backend, agent or parent.agent)
    if settings.agent != parent.agent:
        raise UserError(f"{choices.init} is a {parent.agent} run; drop --agent or --init")
    kept = ("observation", "controls", "network", "hidden_size")
    return replace(settings, **{name: getattr(parent, name) for name in kept})


def evaluate(policy: object = None, **keywords: Any) -> Result:
    """Play a policy, or what a name or a run stands for. The keywords are ``play.py``'s flags."""
    if isinstance(policy, str | os.PathLike):
        is_model = not isinstance(policy, str) or policy in list_models()
        keywords, policy = dict(**keywords, **{"model" if is_model else "policy": policy}), None
    flags = from_keywords(PlayFlags(headless=True), keywords)
    GAME.require()
    from minecraft.evaluation import DropEvaluator

    return DropEvaluator(flags).run(policy)
