"""Agents that learn to play Zork and other Z-machine stories from their text."""

import os
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from shared.policy import Policy
    from shared.results import Result
    from shared.runs import Run

gymnasium.register(
    "GameAgents/Zork-v0", "zork.env:ZorkEnv", vector_entry_point="zork.env:ZorkVectorEnv"
)


def list_models() -> list[str]:
    """The names of the shipped models."""
    from shared import runs

    return runs.list_models("zork")


def load(name_or_folder: str | os.PathLike[str], **options: Any) -> "Policy":
    """A shipped model, a baseline or a run. The options are ``story``, ``model``, ``commands``."""
    from zork import policies

    return policies.load(name_or_folder, **options)


def learn(**keywords: Any) -> "Run":
    """Train an agent. The keywords are the flags of ``train.py``."""
    from zork.agents import train

    return train(keywords)


def evaluate(policy: object = None, **keywords: Any) -> "Result":
    """Play a policy, given as an object or by name. The keywords are the flags of ``play.py``."""
    from zork import evaluation

    return evaluation.evaluate(policy, keywords)
