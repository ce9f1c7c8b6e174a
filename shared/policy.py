"""The one contract for choosing actions, and users' own agents behind it."""

import importlib
import inspect
import numbers
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import gymnasium
import numpy as np

from shared.errors import UserError
from shared.runs import Run


class Policy(ABC):
    """Plays one episode at a time. A learned one sees only the observation and the mask."""

    name = "model"
    """What a result calls it."""
    run: Run | None = None
    """The run whose model it plays."""
    ratings: Mapping[str, float] = MappingProxyType({})
    """The last decision's probabilities or values, by action name."""
    value: float | None = None
    """The return that it expects from the last observation, if it estimates one."""
    reload: Callable[[], "Policy"] | None = None
    """Loads it again in another process, if it cannot be pickled."""

    @abstractmethod
    def make_env(self, **keywords: Any) -> gymnasium.Env:
        """The registered environment that the policy was trained on. Takes ``make``'s keywords."""

    def reset(self, seed: int | None = None) -> None:
        """Forget the last episode, and seed the choices of the next."""
        self.ratings, self.value = {}, None

    @abstractmethod
    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> Any:
        """The action to take."""


class UserPolicy(Policy):
    """Any object with ``act(observation, action_mask)``, or with Stable-Baselines3's ``predict``.

    Its ``reset``, ``ratings``, ``value`` and ``make_env`` are used if it has them.
    """

    def __init__(
        self, agent: Any, make_env: Callable[..., gymnasium.Env], name: str | None = None
    ) -> None:
        self.agent, self.name = agent, name or type(agent).__name__
        if not _can_act(agent):
            raise UserError(
                f"{self.name} is not a policy; give it act(observation, action_mask) or predict"
            )
        self._make_env = getattr(agent, "make_env", make_env)
        self._state, self._first = None, True

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        return self._make_env(**keywords)

    def reset(self, seed: int | None = None) -> None:
        self._state, self._first = None, True
        if hasattr(self.agent, "reset"):
            self.agent.reset(**_accepted(self.agent.reset, seed=seed))

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> Any:
        if hasattr(self.agent, "act"):
            action = self.agent.act(observation, action_mask)
        else:
            options = _accepted(
                self.agent.predict,
                state=self._state,
                episode_start=np.array([self._first]),
                deterministic=True,
                action_masks=action_mask,
            )
            action, self._state = self.agent.predict(observation, **options)
        self._first, self.ratings = False, getattr(self.agent, "ratings", None) or {}
        value = getattr(self.agent, "value", None)
        self.value = float(value) if isinstance(value, numbers.Real) else None
        return action.item() if isinstance(action, np.ndarray) and not action.ndim else action


def choose_policy(
    agent: object, name: str, built_in: Sequence[str], make_env: Callable[..., gymnasium.Env]
) -> Policy | None:
    """The ``agent`` that ``evaluate`` was given, or else the one that ``--policy`` names.

    None means that the name is one of ``built_in``, which the game loads itself. ``make_env`` is
    for an agent that has none.
    """
    label = None
    if agent is None:
        if name in built_in:
            return None
        if ":" not in name:
            raise UserError(
                f"there is no policy called {name}; choose from {', '.join(built_in)}, "
                "or name your own as module:name"
            )
        agent, label = _import_agent(name), name
    return agent if isinstance(agent, Policy) else UserPolicy(agent, make_env, label)


def _import_agent(reference: str) -> object:
    """``module:name``, from the working folder too. A function or a class there is called."""
    module_name, _, name = reference.rpartition(":")
    cure = "give --policy module:name, such as my_agent:agent for my_agent.py in this folder"
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in [*module_name.split("."), name]):
        raise UserError(f"{reference} does not name an object in a module; {cure}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise UserError(f"cannot import {module_name} ({error}); {cure}") from None
    if not hasattr(module, name):
        raise UserError(f"{getattr(module, '__file__', module_name)} has no {name}; {cure}")
    found = getattr(module, name)
    builds = inspect.isclass(found) or (callable(found) and not _can_act(found))
    if not builds:
        return found
    try:
        inspect.signature(found).bind()
    except TypeError:
        raise UserError(f"{reference} must take no arguments, and return the policy") from None
    return found()


def _can_act(agent: object) -> bool:
    return hasattr(agent, "act") or hasattr(agent, "predict")


def _accepted(function: Callable[..., Any], **options: Any) -> dict[str, Any]:
    names = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in names}
