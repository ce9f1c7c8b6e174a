"""Which model or baseline the flags choose."""

import os
from dataclasses import replace
from pathlib import Path

from megaman.backends.cartridge import EDITIONS, MODELS, REAL_SHA1, find_cartridge, real_path
from megaman.policies import (
    UNLIMITED,
    GamePolicy,
    Human,
    LearnedPolicy,
    MegaManPolicy,
    PixelPolicy,
    RandomPolicy,
    Replay,
    ScenePolicy,
)
from megaman.presets import settings_for
from megaman.routes import shipped_route
from megaman.settings import (
    MegaManSettings,
    PixelSettings,
    PlayFlags,
    PPOSettings,
    SceneSettings,
)
from shared.errors import UserError
from shared.runs import Run
from shared.settings import stored_settings
from shared.sharing import is_shared

BUILT_IN = ("model", "random", "blind", "replay", "human")


def names_a_run(name: str | os.PathLike[str]) -> bool:
    """Whether a name is for ``--model``, rather than for ``--policy``."""
    is_folder = not isinstance(name, str) or "/" in name or os.path.isdir(name)
    return name not in BUILT_IN and (is_folder or is_shared(Path(name)) or (MODELS / name).is_dir())


def plays_the_game(flags: PlayFlags, agent: object) -> bool:
    """Whether the task, be it the flags', the agent's or the model's own, is the whole game."""
    if flags.task or (flags.stage and flags.model):
        return flags.task == "game"
    if isinstance(agent, MegaManPolicy):
        return agent.settings.task == "game"
    if agent is None and flags.model:
        return bool(Run.find(flags.model, "megaman").config["settings"].get("task") == "game")
    return bool(flags.stage_models)


def load_policy(flags: PlayFlags, *, acting: bool = True) -> MegaManPolicy:
    """The built-in policy that the flags name. Unless it is ``acting``, it gets no networks."""
    whole = plays_the_game(flags, None)
    if flags.stage_models and not (
        whole and flags.policy in ("model", "blind") and not flags.model
    ):
        raise UserError("--stage-models is for --task game, without --model or a baseline")
    if whole and not flags.model and flags.policy in ("model", "blind"):
        return _load_game_policy(flags, acting)
    settings, run = _choose_run(flags)
    if flags.policy == "random":
        return RandomPolicy(settings)
    if flags.policy == "human":
        return Human(settings, **UNLIMITED)
    if flags.policy == "replay" or (flags.policy == "model" and settings.task in ("route", "game")):
        return Replay(settings, run)
    if not (run and isinstance(settings, SceneSettings | PixelSettings)):
        raise UserError("--policy blind needs a trained policy; give --task boss or --model DIR")
    policy: LearnedPolicy
    with run.reading():
        model = run.load_model()
        if isinstance(settings, SceneSettings):
            policy = ScenePolicy(run, settings, flags, "colour")
        else:
            policy = PixelPolicy(run, settings, flags, model)
        if acting:
            policy.build(model)
    return policy


def _load_game_policy(flags: PlayFlags, acting: bool) -> GamePolicy:
    """The given and the shipped policies, as far into the game as every stage has one."""
    cartridge, given = find_cartridge(flags.rom), {}
    rom, names = cartridge.edition or flags.rom, [each.name for each in cartridge.order]
    own = replace(flags, task=None, rom=rom, stage_models=[])
    for folder in flags.stage_models:
        settings = _choose_run(replace(own, model=folder))[0]
        if not isinstance(settings, SceneSettings) or settings.task != "stage":
            raise UserError(f"{folder} is not a stage's policy of the default recipe; drop it")
        if settings.stage not in names or settings.stage in given:
            raise UserError(
                f"{folder} plays {settings.stage}; give one each for {', '.join(names)}"
            )
        given[settings.stage] = folder
    policies = []
    for name in names:
        if name not in given and not (MODELS / f"{name}-stage").exists():
            break
        model = given.get(name, MODELS / f"{name}-stage")
        policies.append(load_policy(replace(own, model=model), acting=acting))
    return GamePolicy(MegaManSettings(task="game", rom=rom), policies)


def _choose_run(flags: PlayFlags) -> tuple[MegaManSettings, Run | None]:
    """The settings to play under, and the run if one is named or the policy needs one."""
    rom, folder = flags.rom, flags.model
    if not folder:
        cartridge = find_cartridge(rom)
        stage, rom = cartridge.stage(flags.stage), cartridge.edition or rom
        if flags.policy not in ("model", "blind"):
            return PPOSettings(task=flags.task or "stage", stage=stage.name, rom=rom), None
        tasks = [flags.task] if flags.task else ["stage", "route"]
        shipped = (
            shipped_route(stage) if t == "route" else MODELS / f"{stage.name}-{t}" for t in tasks
        )
        folder, flags = next(filter(Path.exists, shipped), None), replace(flags, stage=stage.name)
        if not folder:
            raise UserError(
                f"no {tasks[0]} policy is shipped for {stage.title}; train one with "
                f"train.py --task {tasks[0]} --stage {stage.name}, or watch --task route"
            )
    run = Run.find(folder, "megaman")
    trained = stored_settings(run, settings_for(run.config["settings"]))
    task = flags.task or ("route" if trained.task == "game" and flags.stage else trained.task)
    if task == "game" != trained.task:
        raise UserError(f"{folder} plays one stage; give policies to --task game as --stage-models")
    if (task in ("route", "game")) != (trained.task in ("route", "game")):
        kinds = "a policy and not a route" if task == "route" else "a route and not a policy"
        raise UserError(f"{folder} is {kinds}; drop --task")
    if rom is None and run.config.get("game_file_checksum") != REAL_SHA1:
        rom = trained.rom if trained.rom in EDITIONS else "practice"
    elif rom is None and not real_path().exists():
        rom = trained.rom if os.path.isfile(os.path.expanduser(trained.rom or "")) else None
    if isinstance(trained, PPOSettings) and trained.route and not trained.route.exists():
        trained.route = trained.route if (MODELS / trained.route).exists() else None
    return replace(trained, task=task, stage=flags.stage or trained.stage, rom=rom), run
