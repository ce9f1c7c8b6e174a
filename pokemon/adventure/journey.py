"""``--task journey``: two agents and two scripts, from power-on to the rival battle's end."""

from collections.abc import Sequence

import numpy as np

from pokemon.backends.gameboy import power_on
from pokemon.backends.gameboy.bedroom import START
from pokemon.backends.gameboy.state import Place
from pokemon.backends.launch import open_game
from pokemon.battle.live import route
from pokemon.battle.live.session import Session, battle_details, ready_policy
from pokemon.battle.live.settings import JourneyPlaySettings
from pokemon.room.layout import Point
from pokemon.room.player import decision_view, play_episode
from pokemon.room.policies import ModelPolicy
from pokemon.room.worlds import LiveRoom
from shared.errors import say
from shared.evaluation import Episode, play_episodes, rate_interval, report
from shared.view import View


class NewGame(LiveRoom):
    """The bedroom as the opening has just left it, rather than from the cached start."""

    def begin(self, tile: Point | None) -> Place:
        return START


def travel(session: Session, room_policy: ModelPolicy, seed: int) -> Episode:
    """One journey. It succeeds by reaching the end of the rival battle, won or lost."""
    console, generator = session.console, np.random.default_rng(seed)
    session.label(View(status=[power_on.LABEL]))
    console.restart()
    session.pause(generator)
    power_on.play_opening(console)
    session.pause(generator)

    def show(path: Sequence[Point], action: int | None) -> None:
        view = decision_view(room_policy, path, action)
        view.status = ["Room agent", *view.status]
        session.label(view)

    room = play_episode(NewGame(console), room_policy, seed, False, show)
    if not room.success:
        session.spectator.announce("Still in the bedroom")
        return Episode(seed, 0, False, room.steps, {"path": room.details["path"], "outcome": None})

    session.label(View(status=[route.LABEL]))
    session.pause(generator)
    starter = session.settings.starter_for(seed)
    route.walk_to_rival(console, starter)
    result = session.fight(seed)
    details = {"path": room.details["path"], **battle_details(result)}
    if console.cartridge.real:
        details["starter"] = starter
    finished = result.outcome is not None
    return Episode(seed, float(finished), finished, room.steps + len(result.choices), details)


def play(settings: JourneyPlaySettings) -> None:
    """Play the journeys that the flags ask for, and report on them."""
    settings.check()
    room_policy, policy = ModelPolicy(settings.room_model), ready_policy(settings)
    with open_game(settings, "Pokémon: from power-on to the rival") as (console, spectator):
        session = Session(console, spectator, policy, settings)
        episodes = play_episodes(settings, lambda seed: travel(session, room_policy, seed))
    wins = sum(episode.details["outcome"] == "win" for episode in episodes)
    count = max(len(episodes), 1)
    interval = list(rate_interval(wins, count)) if count > 1 else None
    if report(
        settings,
        episodes,
        game="pokemon",
        task="journey",
        backend=settings.backend,
        policy=settings.policy,
        ran_on=console.ran_on,
        run=policy.run,
        score_range=(0, 1),
        extra={"win_rate": wins / count, "win_ci95": interval},
    ):
        ends = f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f}%)" if interval else ""
        say(f"Rival beaten: {wins} of {count}{ends}")
