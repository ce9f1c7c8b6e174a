"""Playing the room, in the simulator or in an emulator."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from pokemon.backends.gameboy import power_on
from pokemon.backends.launch import open_game
from pokemon.room.env import STEPS_A_SECOND, RoomEnv
from pokemon.room.layout import ACTIONS, LAYOUTS, Layout, Point
from pokemon.room.picture import render_policy, save_policy, with_path
from pokemon.room.policies import ModelPolicy, Policy, RandomPolicy
from pokemon.room.settings import RoomPlaySettings
from pokemon.room.worlds import LiveRoom, SimulatedRoom, World
from shared.errors import UserError, say
from shared.evaluation import Episode, play_episodes, report
from shared.files import check_output
from shared.view import View
from shared.window import Window

TITLE = "Pokémon: out of the bedroom"

Show = Callable[[Sequence[Point], int | None], None]
"""Is told the path so far, and the action about to be taken, if there is one."""


def play(settings: RoomPlaySettings) -> None:
    """Play the episodes that the flags ask for, and report on them."""
    settings.check()
    if settings.attach and (settings.episodes > 1 or settings.loop):
        raise UserError("an attached game is never rewound, so it plays once; drop --attach")
    if settings.draw:
        if settings.policy != "model":
            raise UserError("--draw shows a model's values, and chance has none; drop --policy")
        check_output(settings.draw, ".png", ".svg", ".pdf")
    policy = (ModelPolicy if settings.policy == "model" else RandomPolicy)(settings.model)
    layout = LAYOUTS[policy.settings.layout]
    if settings.draw:
        save_policy(policy.table, layout, settings.draw)
    if settings.backend == "sim":
        ran_on = "the simulator" + (", with pokemonBot's map" if layout != LiveRoom.layout else "")
        episodes = _play_simulated(settings, policy, layout)
    else:
        ran_on, episodes = _play_live(settings, policy)

    shortest = sum(episode.details["shortest"] for episode in episodes)
    if report(
        settings,
        episodes,
        game="pokemon",
        task="room",
        backend=settings.backend,
        policy=settings.policy,
        ran_on=ran_on,
        run=policy.run,
        score_range=(0, 1),
        extra={"shortest_paths": shortest},
    ):
        say(f"Shortest paths: {shortest} of {len(episodes)}")


def play_episode(
    world: World, policy: Policy, seed: int, anywhere: bool, show: Show | None = None
) -> Episode:
    """One walk, until the stairs, a blocked move or the step limit."""
    env = RoomEnv(world, max_steps=policy.settings.max_steps)
    floor, generator = world.layout.floor, np.random.default_rng(seed)
    seen, _ = env.reset(
        seed=seed, options={"start": floor[seed % len(floor)] if anywhere else None}
    )
    path, over = [tuple(seen.tolist())], False
    while not over:
        action = policy.act(path[-1], generator)
        if show:
            show(path, action)
        seen, _, ended, cut_short, info = env.step(action)
        path.append(tuple(seen.tolist()))
        over = ended or cut_short
    if show:
        show(path, None)
    success, steps = info["outcome"] == "stairs", len(path) - 1
    shortest = success and steps == world.layout.distances()[path[0]]
    details = {"path": path, "outcome": info["outcome"], "shortest": shortest}
    return Episode(seed, float(success), success, steps, details)


def decision_view(policy: Policy, path: Sequence[Point], action: int | None) -> View:
    """What the agent knows and thinks at the end of a path."""
    x, y = path[-1]
    status = [f"The agent sees only x = {x}, y = {y}", f"Steps: {len(path) - 1}"]
    if action is None:
        return View(status=status)
    ratings = dict(zip(map(str, ACTIONS), policy.table[x, y].tolist(), strict=True))
    return View(status=status, ratings=ratings, chosen=[str(ACTIONS[action])])


def _verdict(episode: Episode) -> str:
    words = {"stairs": "Out in", "blocked": "Blocked after", "step": "Still inside after"}
    return f"{words[episode.details['outcome']]} {episode.steps} step{'s' * (episode.steps > 1)}"


def _play_simulated(settings: RoomPlaySettings, policy: Policy, layout: Layout) -> list[Episode]:
    room = functools.cache(lambda: render_policy(policy.table, layout))
    with Window(f"{TITLE} (simulator)", settings, STEPS_A_SECOND) as window:

        def show(path: Sequence[Point], action: int | None) -> None:
            view = decision_view(policy, path, action)
            view.picture = with_path(room(), path)
            window.show(view)

        def play_one(seed: int) -> Episode:
            world, anywhere = SimulatedRoom(layout), settings.start == "anywhere"
            episode = play_episode(world, policy, seed, anywhere, show if window.watched else None)
            window.hold(_verdict(episode))
            return episode

        return play_episodes(settings, play_one)


def _play_live(settings: RoomPlaySettings, policy: Policy) -> tuple[str, list[Episode]]:
    with open_game(settings, TITLE) as (console, spectator):
        source = f"{console.cartridge.name[0].upper()}{console.cartridge.name[1:]}, {console.name}"

        def show(path: Sequence[Point], action: int | None) -> None:
            spectator.view = decision_view(policy, path, action)
            spectator.view.status = [source, *spectator.view.status]

        def play_one(seed: int) -> Episode:
            spectator.view = View(status=[source, power_on.LABEL])
            world, anywhere = LiveRoom(console), settings.start == "anywhere"
            episode = play_episode(world, policy, seed, anywhere, show)
            spectator.announce(_verdict(episode))
            return episode

        episodes = play_episodes(settings, play_one)
    return console.ran_on, episodes
