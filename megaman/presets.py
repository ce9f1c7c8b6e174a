"""The recipes for each task and stage, and the settings that a run is given from them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from megaman.backends.cartridge import EDITIONS, Cartridge, find_cartridge, real_path
from megaman.settings import (
    Costs,
    DetectorSettings,
    Episodes,
    MegaManSettings,
    Network,
    PixelSettings,
    PPOSettings,
    Rewards,
    RouteSettings,
    SceneSettings,
    Search,
    Task,
)
from shared.errors import UserError
from shared.settings import (
    chosen,
    from_keywords,
    resolve_training,
)
from shared.values import flatten, to_table

CLASSIC: dict[str, Any] = {
    "num_envs": 8,
    "rollout_steps": 1024,
    "batch_size": 128,
    "n_epochs": 4,
    "learning_rate": 2.5e-4,
    "anneal_steps": 0,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "ent_coef": 1e-4,
}
REWARDS = Rewards(
    backward=-0.05,
    new_screen=0.0,
    hit=0.0,
    health=0.3,
    idle=-0.115,
    menu=-0.02,
    energy=-0.12,
    spike=-6.0,
    death=-6.0,
    boss_damaged=0.4,
    boss_hit=0.0,
    win=2.0,
)
MOST_WORKERS = 16
STAGE_STEPS, PRACTICE_STEPS, BOSS_STEPS = 12_000_000, 1_000_000, 390_000
LONGER_STAGES = {
    "guts": 40_000_000,
    "bomb": 20_000_000,
    "elec": 24_000_000,
    "ice": 84_000_000,
    "fire": 48_000_000,
}
"""The steps for those that are slower to learn."""
DEAR_HEALTH = {"health": 0.6, "boss_damaged": 0.3}
TIMED_STAGES: dict[str, dict[str, Any]] = {
    "guts": {
        "ent_coef": 0.02,
        "curriculum": {"pauses": 0.5, "guided_steps": 16_000_000},
        "rewards": DEAR_HEALTH,
    },
    "ice": {
        "courses": True,
        "gamma": 0.99,
        "ent_coef": 0.015,
        "curriculum": {
            "retries": 0.88,
            "pauses": 0.5,
            "rash_landings": 5.0,
            "guided_steps": 18_000_000,
        },
        "rewards": {
            "forward": 0.15,
            "backward": -0.15,
            "health": 0.6,
            "death": -10.0,
            "boss_damaged": 0.6,
            "win": 4.0,
        },
    },
    "fire": {"ent_coef": 0.03, "curriculum": {"pauses": 0.5}, "rewards": DEAR_HEALTH},
}
"""The changes for those in which he must wait for the moment. Without them he settles early on
never waiting, jumps rashly among platforms, and trades blows with the boss."""


def settings_for(keywords: Mapping[str, Any]) -> MegaManSettings:
    """The defaults of the algorithm that the task, network and preset choose."""
    own = {name: value for name, value in keywords.items() if name != "init"}  # Only weights.
    if chosen("megaman", "task", own, get_args(Task)) in ("route", "game"):
        return RouteSettings()
    classic = chosen("megaman", "preset", own, ("default", "classic")) == "classic"
    network = chosen("megaman", "network", own, get_args(Network))
    return SceneSettings() if network == "scene" or not (network or classic) else PixelSettings()


def preset(choices: MegaManSettings) -> Any:
    """The recipe for a task and a preset, with its limit. It has the type of ``choices``."""
    if choices.task == "game":  # A stage refills his health, so little time goes on saving it.
        return RouteSettings(task="game", minutes=60.0, search=Search(Costs(150.0, retry=300.0)))
    if not isinstance(choices, PPOSettings):
        return RouteSettings(task=choices.task, minutes=5.0)
    recipe, boss = type(choices)(task=choices.task, preset=choices.preset), choices.task == "boss"
    if choices.preset == "classic":
        if not isinstance(choices, PixelSettings):
            raise UserError("--preset classic has no scene network; choose small or nature")
        phases = choices.phases
        recipe.steps = phases.boss_steps + (
            0 if boss else phases.empty_steps + phases.enemies_steps
        )
        return replace(recipe, episodes=Episodes(perturb=False, route_starts=0.0), **CLASSIC)
    recipe.steps = LONGER_STAGES.get(choices.stage or "", STAGE_STEPS)
    recipe.workers = min(os.cpu_count() or 1, MOST_WORKERS)
    brief = boss or choices.rom in EDITIONS or not (choices.rom or real_path().exists())
    if brief:
        recipe.steps, recipe.num_envs = BOSS_STEPS if boss else PRACTICE_STEPS, 64
    if not isinstance(recipe, SceneSettings):
        recipe.batch_size, recipe.n_epochs = (256, 4) if brief else (512, 2)
    elif brief:
        recipe.batch_size, recipe.n_epochs, recipe.learning_rate = 256, 2, 3e-3
        recipe.detector = DetectorSettings(rollout_steps=3 if boss else 1)
    else:
        recipe.batch_size, recipe.learning_rate = 1024, 4e-3
    episodes = Episodes(stall_seconds=20.0, route_starts=0.97)
    if isinstance(recipe, SceneSettings):  # Its retries are brief, so it needs more of them.
        episodes.dynamic_skip, episodes.route_starts = False, 0.985
    recipe = replace(recipe, episodes=episodes, rewards=replace(REWARDS))
    if isinstance(recipe, SceneSettings):
        recipe = from_keywords(recipe, TIMED_STAGES.get(choices.stage or "", {}))
    return recipe


def resolve(keywords: Mapping[str, Any]) -> tuple[MegaManSettings, Cartridge]:
    """The settings of a training run, and its cartridge."""
    settings = resolve_training("megaman", settings_for(keywords), preset, keywords)
    if not settings.resume:
        _refuse_unread(settings)
    cartridge = find_cartridge(settings.rom)
    # A resume must find the same game, even if the data folder has gained the real one since.
    settings.stage = (stage := cartridge.stage(settings.stage)).name
    if stage.has_weapons and isinstance(settings, PixelSettings):
        raise UserError(f"{stage.title} needs weapons, which only --network scene can choose")
    settings.rom = cartridge.edition or settings.rom
    return settings, cartridge


def _refuse_unread(settings: MegaManSettings) -> None:
    """Refuse a change to the preset that other settings leave without effect."""
    unread: dict[str, list[str]] = {}
    if isinstance(settings, RouteSettings):
        unread[f"--task {settings.task}"] = ["preset"] + ["device"] * (settings.device == "cuda")
        if settings.task == "game":
            unread["--task game"] += ["stage", "search.shorten", "search.care"]
        if not settings.search.shorten:
            unread["--search.no-shorten"] = ["search.shortening", "search.care"]
    elif isinstance(settings, PixelSettings):
        if settings.network == "nature":
            unread["the nature network"] = ["channels", "hidden"]
        if settings.preset != "classic":
            unread["the default preset"] = ["phases"]
        if settings.task == "boss":
            unread["--task boss"] = ["phases.empty", "phases.enemies", "episodes.route_starts"]
        elif settings.preset != "classic" and not settings.episodes.route_starts:
            unread["--episodes.route-starts 0"] = ["route"]
    usual = flatten(to_table(preset(settings)))
    for name, value in flatten(to_table(settings)).items():
        for cause, prefixes in unread.items():
            if value != usual[name] and name.startswith(tuple(prefixes)):
                raise UserError(f"{name} has no effect with {cause}; drop it")
