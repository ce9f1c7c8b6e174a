"""Agents that learn to play Zork and other Z-machine stories from their text."""

import os
from typing import Any

import gymnasium

from shared import runs
from shared.policy import Policy
from shared.results import Result

gymnasium.register(
    "GameAgents/Zork-v0", "zork.env:ZorkEnv", vector_entry_point="zork.env:ZorkVectorEnv"
)


def list_models() -> list[str]:
    """The names of the shipped models."""
    return runs.list_models("zork")


def load(name_or_folder: str | os.PathLike[str], **options: Any) -> Policy:
    """A shipped model, a baseline or a run. The options are ``story``, ``model``, ``commands``."""
    from zork import policies

    return policies.load(name_or_folder, **options)


def learn(**keywords: Any) -> runs.Run:
    """Train an agent. The keywords are the flags of ``train.py``."""
    from zork.agents import train

    return train(keywords)


def evaluate(policy: object = None, **keywords: Any) -> Result:
    """Play a policy, given as an object or by name. The keywords are the flags of ``play.py``."""
    from zork import evaluation

    return evaluation.evaluate(policy, keywords)
