"""Putting an environment together: the cartridge, the starts along a route, and a wrapper."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from megaman.backends.cartridge import Cartridge, find_cartridge
from megaman.env import MegaManEnv
from megaman.game_env import GameEnv
from megaman.rewards import GOALS, Ending, Objective
from megaman.routes import training_starts
from megaman.settings import Backend, Episodes, PPOSettings, Rewards
from megaman.wrappers import ColourFrames, ScriptCues
from shared.settings import override
from shared.values import to_table

WRAPPERS = {"colour": ColourFrames, "cued": ScriptCues}
GAME_EPISODES = Episodes(
    dynamic_skip=False, stall_seconds=900, limit_seconds=3 * 60 * 60, route_starts=0
)


def make(
    task: str = "stage",
    rom: str | None = "practice",
    stage: str | None = None,
    *,
    observation: str = "grey",
    power_on: bool = False,
    weapons: bool | None = None,
    route: Path | None = None,
    rewards: Mapping[str, float] | None = None,
    enemies_from: int = 0,
    backend: Backend = "retro",
    render_mode: str | None = None,
    **episodes: Any,
) -> gymnasium.Env:
    """What ``gymnasium.make`` calls. ``rom=None`` takes the real game from the data folder.

    ``rewards`` changes the terms that it names. Further keywords are those of ``Episodes``.
    """
    if task not in GOALS:
        raise ValueError(f"unknown task {task!r}; choose stage or boss")
    if observation not in ("grey", *WRAPPERS):
        raise ValueError(f"unknown observation {observation!r}; choose grey, colour or cued")
    terms = override(Rewards(), to_table(rewards or {}), "rewards")
    limits = override(Episodes(route_starts=0), to_table(episodes), "make")
    cartridge, objective = find_cartridge(rom), Objective(GOALS[task], enemies_from)
    settings = PPOSettings(route=route, rewards=terms, episodes=limits)
    settings.stage = cartridge.stage(stage).name
    options = {"power_on": power_on, "weapons": weapons, "render_mode": render_mode}
    env = build(cartridge, settings, objective, backend=backend, **options)
    return env if observation == "grey" else WRAPPERS[observation](env)


def make_game(
    rom: str | None = "practice",
    *,
    observation: str = "grey",
    stages: int | None = None,
    backend: Backend = "retro",
    rewards: Mapping[str, float] | None = None,
    render_mode: str | None = None,
    **episodes: Any,
) -> gymnasium.Env:
    """``make``, for the whole game."""
    if observation not in ("grey", "colour"):
        raise ValueError(f"unknown observation {observation!r}; choose grey or colour")
    terms = override(Rewards(), to_table(rewards or {}), "rewards")
    limits = override(GAME_EPISODES, to_table(episodes), "make")
    given = find_cartridge(rom), terms, limits
    env = GameEnv(*given, stages=stages, backend=backend, render_mode=render_mode)
    return env if observation == "grey" else ColourFrames(env)


# From this, Gymnasium knows to add the "human" and "rgb_array_list" modes.
make.metadata = make_game.metadata = MegaManEnv.metadata  # type: ignore[attr-defined]


def build(
    cartridge: Cartridge, settings: PPOSettings, objective: Objective, **options: Any
) -> MegaManEnv:
    """An environment as a run's settings describe it."""
    stage, episodes = cartridge.stage(settings.stage), settings.episodes
    needs_route = objective.goal == Ending.BOSS_BEATEN or episodes.route_starts
    starts = training_starts(cartridge, stage, settings.route) if needs_route else []
    return MegaManEnv(cartridge, stage, objective, settings.rewards, episodes, starts, **options)
