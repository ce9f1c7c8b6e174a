"""The trials that both engines play, and the figures that ours gives for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pokemon.battle.batch import RANDOM, Format, play_out
from pokemon.battle.dex import (
    MOVE_NAMES,
    MOVES,
    SPECIES_NAMES,
    STRUGGLE,
    Effect,
    Stat,
    Status,
    Type,
)
from pokemon.battle.knowledge import Member, set_team
from pokemon.battle.sim.engine import start
from pokemon.battle.sim.moves import IS_ATTACK
from pokemon.battle.sim.state import BATTLE, TURN_LIMIT, Event, Outcome

Team = list[tuple[str, int, list[str]]]
"""Species, level and moves. Every DV is 8, and there is no stat experience."""

SCENES: dict[str, tuple[Team, Team]] = {
    "plain": ([("Tauros", 60, [])], [("Blastoise", 100, ["Scratch", "Leer"])]),
    "ghost": (
        [("Snorlax", 70, ["Harden"])],
        [("Gengar", 80, ["Substitute", "Confuse Ray", "Thunder Wave", "Lick"])],
    ),
    "teams": (
        [("Lapras", 60, ["Spore"])],
        [("Rhydon", 62, ["Dig", "Rage"]), ("Venusaur", 55, ["Hyper Beam", "Toxic", "Wrap"])],
    ),
}
"""Each move is added to the first Pokémon's, and four turns are played at random."""
DAMAGE_PAIRS = [
    (("Machamp", 50), ("Chansey", 100)),
    (("Slowbro", 100), ("Rhydon", 100)),
    (("Parasect", 6), ("Charizard", 14)),
    (("Snorlax", 60), ("Gengar", 70)),
    (("Exeggutor", 80), ("Articuno", 90)),
]
MATCH_UPS = {1: 120, 3: 50, 6: 30}
"""How many there are of each team size."""
FLAGS = ("seeded", "reflect", "light_screen", "mist", "focused", "recharging", "invulnerable")
COUNTERS = ("confusion_turns", "substitute", "disabled_turns", "toxic", "transformed")


@dataclass
class Trial:
    """Two teams that play at random for at most ``turns``, and ``repeats`` times in Showdown."""

    name: str
    teams: tuple[Team, Team]
    turns: int
    repeats: int

    def deal(self, count: int) -> np.ndarray:
        """That many battles of ours, each with its own luck."""
        battles = np.zeros(1, BATTLE)
        for side, team in enumerate(self.teams):
            members = [
                Member(SPECIES_NAMES.index(name), level, [MOVE_NAMES.index(m) for m in moves])
                for name, level, moves in team
            ]
            set_team(battles, side, members)
        battles["turn_limit"] = self.turns
        battles = battles.view(np.uint8).reshape(1, -1).repeat(count, axis=0).view(BATTLE)[:, 0]
        start(battles, np.arange(count), np.arange(count))
        return battles


def effect_trials() -> list[Trial]:
    """Every move in every scene."""
    return [
        Trial(
            f"{move}, {scene}", ([(user, level, [move, *sorted({*more} - {move})])], foes), 4, 120
        )
        for move in MOVE_NAMES[1:]
        for scene, ([(user, level, more)], foes) in SCENES.items()
        if move != MOVE_NAMES[STRUGGLE]
    ] + [
        # Struggle cannot be chosen, so run out of PP.
        Trial(
            f"Struggle, {foe}", ([("Snorlax", 50, ["Mega Kick"])], [(foe, 100, ["Splash"])]), 8, 120
        )
        for foe in ("Blastoise", "Gengar", "Rhydon")
    ]


def damage_trials() -> list[Trial]:
    """Every attack whose damage does not depend on the foe's move or Speed, in every pair."""
    ranged = IS_ATTACK & ~np.isin(MOVES["effect"], [Effect.COUNTER, Effect.KNOCKOUT])
    return [
        Trial(f"{move}, {user[0]} on {foe[0]}", ([(*user, [move])], [(*foe, ["Splash"])]), 1, 1)
        for move in np.array(MOVE_NAMES)[ranged].tolist()
        for user, foe in DAMAGE_PAIRS
    ]


def match_up(team_size: int, seed: int) -> Trial:
    """The generator's teams for a seed, played to the end."""
    ours, theirs = (
        [
            (
                SPECIES_NAMES[mon["species"]],
                int(mon["level"]),
                [MOVE_NAMES[m] for m in mon["moves"] if m],
            )
            for mon in side["team"][:team_size]
        ]
        for side in Format("gen1", team_size).deal(np.array([seed]))[0]["sides"]
    )
    return Trial(f"{team_size}v{team_size}, seed {seed}", (ours, theirs), TURN_LIMIT, 64)


def match_up_trials() -> list[Trial]:
    """200 different match-ups."""
    return [match_up(size, 2 * pair) for size, count in MATCH_UPS.items() for pair in range(count)]


def our_figures(trial: Trial, count: int) -> dict[str, np.ndarray]:
    """How each of ``count`` battles stands at the trial's end, as ``play.cjs`` describes it."""
    battles = trial.deal(count)
    play_out(battles, RANDOM, RANDOM)
    outcomes, teams = battles["outcome"], battles["sides"]["team"]
    figures = {
        "turns": battles["turn"],
        "win": outcomes == Outcome.WIN,
        "loss": outcomes == Outcome.LOSS,
    }
    ended = (teams["hp"].sum(axis=2) == 0).any(axis=1)
    for side, prefix in enumerate(["", "foe "]):
        out = np.arange(count), side, battles["sides"]["active"][:, side]
        state = {name: teams[name][out] for name in FLAGS + COUNTERS}
        state |= {f"{stat.name.lower()} stage": teams["stages"][out][:, stat] for stat in Stat}
        state |= {stat.name.lower(): teams["stats"][out][:, stat] for stat in list(Stat)[:4]}
        state |= {
            kind.name.lower(): teams["status"][out] == kind.value for kind in list(Status)[1:]
        }
        state |= {name: teams[name][out].sum(axis=1) for name in ("pp", "moves")}
        state |= {
            "locked": teams["lock"][out] > 0,
            "normal": teams["types"][out][:, 0] == Type.NORMAL,
        }
        fighting = (teams["hp"][out] > 0) & ~ended
        figures |= {prefix + name: values * fighting for name, values in state.items()}
        figures[prefix + "hp"] = teams["hp"][:, side].sum(axis=1)
    return figures


def our_damage(trial: Trial, count: int) -> list[Any]:
    """The least and most that a first hit took in ``count`` battles: plain, then critical."""
    battles = trial.deal(count)
    mons = battles["sides"]["team"][:, :, 0]
    effect = MOVES[mons["moves"][0, 0, 0]]["effect"]
    battles["turn_limit"] += effect in (Effect.CHARGE, Effect.VANISH)
    if effect == Effect.DREAM_EATER:
        mons["status"][:, 1], mons["sleep_turns"][:, 1] = Status.SLEEP, 7
    play_out(battles, RANDOM, RANDOM)
    events = battles["events"][:, :6]
    happened = np.arange(6) < battles["event_count"][:, None]
    hits = happened & (events["kind"] == Event.HURT.value) & (events["side"] == 1)
    critical = (happened & (events["kind"] == Event.CRITICAL.value)).any(axis=1)
    damage = events["value"][np.arange(count), hits.argmax(axis=1)]
    groups = [~critical, critical if effect <= Effect.RAGE else ~critical]
    found = [damage[group & hits.any(axis=1)] for group in groups]
    return [[int(values.min()), int(values.max())] if len(values) else None for values in found]
