"""Playing episodes: which cartridge and model, the live view, and the result."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from megaman.console import buttons
from megaman.console.cartridge import REAL_SHA1, Cartridge, find_cartridge, how_to_add, real_path
from megaman.console.emulator import FRAMES_PER_SECOND
from megaman.console.movie import write_movie
from megaman.env import GOALS, MegaManEnv, build
from megaman.policies import Human, ModelPolicy, Policy, RandomPolicy, Replay, ScenePolicy
from megaman.rewards import Ending, Lesson
from megaman.route.routes import load_route, training_route
from megaman.settings import A_DAY, MODELS, Episodes, MegaManPlaySettings, MegaManSettings
from megaman.stage.drawing import draw_episodes
from shared.errors import UserError, fail_later, say
from shared.evaluation import Episode, play_episodes, report
from shared.files import check_output
from shared.runs import Run
from shared.settings import stored_settings
from shared.signals import defer_signals
from shared.view import View
from shared.window import RESULT_SECONDS, Window

MOVIES_CHECKED_FIRST = 100
RESULTS = {
    Ending.NO_HEALTH: "Out of health",
    Ending.LIFE_LOST: "Fell into a pit",
    Ending.SPIKE: "Touched a spike",
    Ending.BOSS_BEATEN: "Boss beaten",
    Ending.ORB: "Stage cleared",
    Ending.STALLED: "Stalled",
    Ending.OUT_OF_TIME: "Out of time",
}


def play(flags: MegaManPlaySettings) -> None:
    """Play what the flags ask for, and report it."""
    if flags.map:
        check_output(flags.map, ".png", ".svg", ".pdf")
    if flags.movie:
        for number in range(MOVIES_CHECKED_FIRST)[: None if flags.loop else flags.episodes]:
            check_output(movie_path(flags.movie, number), ".bk2")
    if flags.policy == "human" and flags.headless:
        raise UserError("--policy human needs the window for its keys; drop --headless")
    cartridge, settings, run = choose_model(flags)
    stage = cartridge.stage(settings.stage)
    exact = settings.task == "route" and flags.policy in ("model", "replay")
    name = "replay" if exact else flags.policy
    if flags.greedy and name not in ("model", "blind"):
        raise UserError(f"--greedy has no effect on {name} play; drop it")

    # Every model is judged by the same limits, whatever it was trained under.
    perturb = flags.perturb and not exact and name != "human"
    episodes = Episodes(settings.episodes.frame_skip, perturb=perturb, route_starts=0)
    if exact or name == "human":
        episodes.stall_seconds = episodes.limit_seconds = A_DAY
    settings.episodes = episodes
    env = build(cartridge, settings, Lesson(GOALS[settings.task]))

    title = f"{'Mega Man' if cartridge.real else 'Practice cartridge'}: {stage.title}"
    window = Window(title, flags, FRAMES_PER_SECOND)
    policy: Policy
    if name == "human":
        policy = Human(window.held_keys)
    elif name == "random":
        policy = RandomPolicy()
    elif exact:
        policy = Replay(load_route(cartridge, stage, run.path if run else None), exact=True)
    elif name == "replay":
        policy = Replay(training_route(cartridge, stage, settings.route), exact=False)
    elif run and settings.task != "route":
        kind = ScenePolicy if settings.learning.network == "scene" else ModelPolicy
        policy = kind(run, settings.learning, greedy=flags.greedy, blind=name == "blind")
    else:
        raise UserError("--policy blind needs a trained policy; give --task boss or --model DIR")

    def keep_movie(number: int) -> None:
        try:
            if flags.movie and env.console.presses:
                path = movie_path(flags.movie, number)
                if number >= MOVIES_CHECKED_FIRST:
                    check_output(path)
                write_movie(path, cartridge, env.console.presses)
        except UserError as error:
            fail_later(error)

    def play_one(seed: int) -> Episode:
        defer_signals(False)
        steps, referee = policy.play(env, seed), env.referee
        defer_signals(True)  # The episode is finished, and has yet to be counted.
        keep_movie(seed - flags.seed)
        window.hold(RESULTS[referee.ending] if referee.ending else "The replay ends here")
        if window.recorder:  # Silence for as long, or the next episode's sound would come early.
            samples, rate = env.console.sound()
            window.recorder.add_sound(
                np.zeros((round(RESULT_SECONDS * rate), 2), samples.dtype), rate
            )
        details = {
            "ending": referee.ending or "replay_ended",
            "reached_boss": referee.outcome()["reached_boss"],
            "health": referee.state.health,
            "end": referee.state[:3],
            "wounds": referee.wounds,
            "frames": buttons.length(env.console.presses),
            "buttons": env.console.presses,
        }
        return Episode(seed, referee.score, referee.success, steps, details)

    with window:
        if window.watched:
            env.console.on_frame = lambda mask: show(window, env, policy, mask)
        played = play_episodes(flags, play_one)
    if not played:
        keep_movie(0)  # As far as it got.
    if name == "replay":
        say("This is a replay of buttons that a search found, not a policy.")
    elif isinstance(policy, ModelPolicy) and len(policy.networks) > 1:
        say("The switch to the boss's network, and the walk to the orb, are scripted.")
    report(
        flags,
        played,
        game="megaman",
        task=settings.task,
        backend=flags.backend,
        policy=name,
        ran_on=f"{cartridge.title} ({stage.title})",
        run=run if exact or name in ("model", "blind") else None,
        score_range=(0, 1),
        extra={"stage": stage.name, "perturbed": perturb},
    )
    if flags.map and played:
        draw_episodes(env.distances.collision, f"{stage.title}: {name}", played, flags.map)


def choose_model(flags: MegaManPlaySettings) -> tuple[Cartridge, MegaManSettings, Run | None]:
    """The cartridge, the settings to play under, and the run if the policy needs one."""
    if flags.model:
        run = Run.open(flags.model, "megaman")
        trained, rom = stored_settings(run, MegaManSettings()), flags.rom
        if rom is None and run.config.get("game_file_checksum") != REAL_SHA1:
            rom = "practice"
        elif rom is None and not real_path().exists():
            if not (trained.rom and os.path.isfile(os.path.expanduser(trained.rom))):
                raise UserError(f"{flags.model} plays the real game; {how_to_add()}")
            rom = trained.rom
        cartridge, task = find_cartridge(rom), flags.task or trained.task
        stage = flags.stage or trained.stage
        if trained.task == "route" and task != "route":
            raise UserError(f"{flags.model} is a route and not a policy; drop --task")
        if task == "route" and trained.task != "route":
            raise UserError(f"{flags.model} is a policy and not a route; drop --task")
        route = trained.route if trained.route and trained.route.exists() else None
        return cartridge, dataclasses.replace(trained, task=task, stage=stage, route=route), run

    cartridge = find_cartridge(flags.rom)
    chosen = cartridge.stage(flags.stage)
    if flags.policy not in ("model", "blind"):
        return cartridge, MegaManSettings(task=flags.task or "stage", stage=chosen.name), None
    tasks = [flags.task] if flags.task else ["stage", "route"]
    for folder in (MODELS / f"{chosen.name}-{task}" for task in tasks):
        if folder.exists():
            run = Run.open(folder, "megaman")
            return cartridge, stored_settings(run, MegaManSettings()), run
    raise UserError(
        f"no {tasks[0]} policy is shipped for {chosen.title}; train one with "
        f"train.py --task {tasks[0]} --stage {chosen.name}, or watch --task route"
    )


def movie_path(first: Path, number: int) -> Path:
    """The first episode gets the name that was asked for."""
    return first.with_stem(f"{first.stem}-{number + 1}") if number else first


def show(window: Window, env: MegaManEnv, policy: Policy, mask: int) -> None:
    """Show and record one frame."""
    state, boss_screen = env.console.state(), env.distances.collision.boss_screen
    where = (
        f"Boss {state.boss_health}" if state.fighting else f"Screen {state.screen}/{boss_screen}"
    )
    chances = policy.chances or {
        button: float(bool(mask & button)) for button in buttons.NAMES.values()
    }
    if window.recorder:
        window.recorder.add_sound(*env.console.sound())
    window.show(
        View(
            picture=env.console.picture(),
            inputs=() if policy.inputs is None else list(policy.inputs),
            ratings={name: chances[button] for name, button in buttons.NAMES.items()},
            ratings_title="Action probabilities" if policy.chances else "Buttons",
            chosen=[name for name, button in buttons.NAMES.items() if mask & button],
            probabilities=True,
            status=[policy.label, f"{where}    Health {state.health}"],
        )
    )
