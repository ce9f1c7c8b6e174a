"""Playing drops, in the live view or without one."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from minecraft.env import DropEnv, Drops, simulate
from minecraft.policies import Model, Policy, chooser, load_policy
from minecraft.settings import MinecraftPlaySettings, MinecraftSettings
from minecraft.world.physics import GROUND, Action
from shared.errors import UserError
from shared.evaluation import Episode, play_episodes, report
from shared.settings import to_table
from shared.view import View
from shared.window import Window

BATCH = 100
"""Simulated drops that nobody watches are played this many at a time."""
NAMES = [action.name.lower() for action in Action]
RATINGS_TITLES = {
    "model": "Q-values",
    "oracle": "Scripted, from the true positions",
    "random": "Chosen at random",
    "idle": "Never moves",
}


def play(flags: MinecraftPlaySettings) -> None:
    """Play the episodes that the flags ask for, and report them."""
    _check(flags)
    policy, trained = load_policy(flags.policy, flags.task, flags.model, flags.blank)
    settings = replace(trained, backend=flags.backend, port=flags.port, vary=flags.vary)
    with ExitStack() as stack:
        if flags.stand_in:
            from minecraft.malmo.stand_in import StandIn

            settings.port = stack.enter_context(StandIn()).port
        title = f"Minecraft: {settings.task}"
        window = stack.enter_context(Window(title, flags, settings.controls.per_second))
        env = stack.enter_context(DropEnv(settings=settings, desktop=flags.desktop))
        if flags.backend != "sim":  # A policy's first call is slow, and a live game won't wait.
            simulate(settings, chooser(policy), [0])
        if flags.backend == "sim" and not window.watched:
            batches = _in_batches(settings, policy, flags.seed, min(flags.episodes, BATCH))
            episodes = play_episodes(flags, lambda _: next(batches))
        else:
            episodes = play_episodes(flags, lambda seed: _drop(env, policy, window, flags, seed))
    report(
        flags,
        episodes,
        game="minecraft",
        task=settings.task,
        backend=flags.backend,
        policy=flags.policy,
        ran_on=env.drops.game.ran_on,
        run=policy.run if isinstance(policy, Model) else None,
        score_range=(0, 1),
        extra={"blank": flags.blank, "vary": to_table(flags.vary)},
    )


def _check(flags: MinecraftPlaySettings) -> None:
    for flag, given, backend in (
        ("--stand-in", flags.stand_in, "malmo"),
        ("--port", flags.port != MinecraftPlaySettings.port, "malmo"),
        ("--desktop", flags.desktop, "luanti"),
        ("--speed", flags.speed != 1, "sim"),
    ):
        if given and flags.backend != backend:
            raise UserError(f"{flag} goes with --backend {backend}; add that or drop {flag}")
    if flags.stand_in and flags.port != MinecraftPlaySettings.port:
        raise UserError("--stand-in picks a free port itself; drop --port")


def _in_batches(
    settings: MinecraftSettings, policy: Policy, seed: int, size: int
) -> Iterator[Episode]:
    for first in itertools.count(seed, size):
        drops = simulate(settings, chooser(policy), range(first, first + size))
        yield from (_episode(drops, world) for world in range(size))


def _drop(
    env: DropEnv, policy: Policy, window: Window, flags: MinecraftPlaySettings, seed: int
) -> Episode:
    env.reset(seed=seed)
    over = False
    while not over:
        ratings = policy.rate(env.drops)[0]
        if window.watched:
            window.show(_view(env, flags, ratings), pace=flags.backend == "sim")
        _, _, over, _, info = env.step(ratings.argmax())
    if window.watched:
        window.show(_view(env, flags, ratings), pace=False)
        window.hold("Splash!" if info["success"] else "Missed")
    return _episode(env.drops, 0)


def _episode(drops: Drops, world: int) -> Episode:
    details = drops.outcome(world)
    success = details.pop("success")
    return Episode(drops.seeds[world], int(success), success, int(drops.ages[world]), details)


def _view(env: DropEnv, flags: MinecraftPlaySettings, ratings: np.ndarray) -> View:
    game = env.drops.game
    looks = flags.policy == "model"
    return View(
        picture=game.picture(),
        inputs=list(env.drops.observations[0] * np.uint8(not flags.blank)) if looks else (),
        ratings=dict(zip(NAMES, ratings.tolist(), strict=True)),
        ratings_title=RATINGS_TITLES[flags.policy],
        chosen=[NAMES[ratings.argmax()]],
        status=[f"In {game.ran_on}", f"{max(game.bodies['y'][0] - GROUND, 0):.0f} blocks to go"],
    )
