"""``--task battle`` in the game itself: coming by a battle, and reporting on it."""

import numpy as np

from pokemon.backends.gameboy import power_on
from pokemon.backends.gameboy.bedroom import STAIRS
from pokemon.backends.gameboy.console import Button, Console
from pokemon.backends.gameboy.trial_run import require_runs
from pokemon.backends.launch import open_game
from pokemon.battle.live import route, staging
from pokemon.battle.live.driver import in_battle
from pokemon.battle.live.session import Session, battle_details, ready_policy
from pokemon.battle.live.settings import LiveBattlePlaySettings
from pokemon.practice.roster import WILD
from pokemon.room.worlds import LiveRoom
from shared.errors import UserError, say
from shared.evaluation import Episode, play_episodes, report
from shared.files import MEGABYTE, read_bytes
from shared.view import View

TO_RIVAL = "Scripted: from the bedroom to the rival"
STAGED = "Scripted: staging a battle"
TEAM_SIZE = 3
WAIT_FRAMES = 30
"""Between looks while the user plays, since a look at memory may press the save-state key."""


def play(settings: LiveBattlePlaySettings) -> None:
    """Fight the battles that the flags ask for, and report on them."""
    settings.check()
    state = read_bytes(settings.state, "save state", 5 * MEGABYTE) if settings.state else None
    policy = ready_policy(settings)
    with open_game(settings, "Pokémon: a live battle") as (console, spectator):
        session = Session(console, spectator, policy, settings)

        def play_one(seed: int) -> Episode:
            if settings.attach:
                _await_battle(session)
            else:
                _arrange(session, settings, state, seed)
            result = session.fight(seed)
            won = result.outcome == "win"
            return Episode(seed, float(won), won, len(result.choices), battle_details(result))

        episodes = play_episodes(settings, play_one)
    finished = sum(episode.details["finished"] for episode in episodes)
    if report(
        settings,
        episodes,
        game="pokemon",
        task="battle",
        backend=settings.backend,
        policy=settings.policy,
        ran_on=console.ran_on,
        run=policy.run,
        score_range=(0, 1),
        extra={"finished": finished},
    ):
        say(f"Played to the end: {finished} of {len(episodes)}")


def _await_battle(session: Session) -> None:
    console = session.console
    if not in_battle(console.look()):
        say("Waiting for a battle. Play on until one begins, then let go of the keys.")
        session.label(View(status=["Waiting for a battle"]))
    while not in_battle(console.look()):
        console.wait(WAIT_FRAMES)


def _arrange(
    session: Session, settings: LiveBattlePlaySettings, state: bytes | None, seed: int
) -> None:
    console, generator = session.console, np.random.default_rng(seed)
    if state is not None:
        _load(console, state, settings)
    elif settings.foe == "rival":
        session.label(View(status=[TO_RIVAL]))
        meet_rival(console, settings.starter_for(seed))
    else:
        session.label(View(status=[STAGED]))
        _stage(console, settings, seed)
    session.pause(generator)


def _load(console: Console, state: bytes, settings: LiveBattlePlaySettings) -> None:
    try:
        if settings.backend == "pyboy":
            require_runs(console.cartridge, state)
        console.restore(state)
    except ValueError as error:
        raise UserError(
            f"{settings.state} did not load in {console.name} ({error}); "
            "give a state that this emulator saved from this game"
        ) from None
    if not console.watch(in_battle, 900):
        raise UserError(f"{settings.state} holds no battle; save it once one has begun")


def meet_rival(console: Console, starter: str) -> None:
    """Scripted, and cached: go to the beginning of the rival battle."""

    def script() -> None:
        room = LiveRoom(console)
        room.begin((STAIRS[0], STAIRS[1] + 1))
        room.move(Button.UP)
        route.walk_to_rival(console, starter)

    name = starter if console.cartridge.real else "rival"
    power_on.begin_from_cache(console, name, TO_RIVAL, script, in_battle)


def _stage(console: Console, settings: LiveBattlePlaySettings, seed: int) -> None:
    wild = settings.foe == "wild"
    if settings.team_size and not console.cartridge.real:
        raise UserError("the practice cartridge has its own teams; drop --team-size")
    power_on.begin_in_bedroom(console)
    if console.cartridge.real:
        own, theirs = staging.random_teams(seed, settings.team_size or TEAM_SIZE)
        staging.stage(console, own, theirs, wild=wild)
    else:
        staging.call_opponent(console, WILD.species if wild else staging.YOUNGSTER)
