"""Trials that both our simulator and Pokémon Showdown's play, and how their figures compare.

``reference.json`` lists the trials, each with Showdown's result:

- ``damage``: every attack whose damage does not depend on the foe's move or Speed, in five pairs.
- ``effects``: every move in three scenes, for four turns at random; and Struggle, by running out.
- ``match_ups``: 200 of ``match_up``'s, with teams of 1, 3 and 6.
"""

import json
import math
import os
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pokemon.battle.batch import RANDOM, Format, play_out
from pokemon.battle.dex import MOVE_NAMES, MOVES, SPECIES_NAMES, Effect, Stat, Status, Type
from pokemon.battle.knowledge import Member, set_team
from pokemon.battle.sim.engine import start
from pokemon.battle.sim.state import BATTLE, TURN_LIMIT, Event, Mon, Outcome
from shared.errors import UserError
from shared.files import write_text

Team = list[tuple[str, int, list[str]]]
"""Species, level and moves. Every DV is 8, and there is no stat experience."""

FLAGS = ("seeded", "reflect", "light_screen", "mist", "focused", "recharging", "invulnerable")
COUNTERS = ("confusion_turns", "substitute", "disabled_turns", "toxic", "transformed")
REFERENCE = Path(__file__).with_name("reference.json")
INSTALL = "npm install --prefix DIR @pkmn/sim@0.10.11"
Z_LIMIT = 4.5
"""Among ten thousand figures that truly agree, one strays this far about one time in fifteen."""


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


def match_up(team_size: int, seed: int) -> Trial:
    """The generator's teams for a seed, played to the end."""
    sides = Format("gen1", team_size).deal(np.array([seed]))[0]["sides"]
    ours, theirs = ([_describe(mon) for mon in side["team"][:team_size]] for side in sides)
    return Trial(f"{team_size}v{team_size}, seed {seed}", (ours, theirs), TURN_LIMIT, 64)


def _describe(mon: Mon) -> tuple[str, int, list[str]]:
    moves = [MOVE_NAMES[move] for move in mon["moves"] if move]
    return SPECIES_NAMES[mon["species"]], int(mon["level"]), moves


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
        state["locked"] = teams["lock"][out] > 0
        state["normal"] = teams["types"][out][:, 0] == Type.NORMAL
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


def ask_showdown(folder: Path, job: str, trials: list[Trial]) -> Any:
    """Run one of ``play.cjs``'s jobs, with the ``@pkmn/sim`` that is installed in a folder."""
    modules = folder.resolve() / "node_modules"
    if not shutil.which("node") or not (modules / "@pkmn" / "sim").is_dir():
        raise UserError(f"this needs Node and @pkmn/sim in {folder}; run: {INSTALL}")
    done = subprocess.run(
        ["node", "--single-threaded-gc", str(Path(__file__).with_name("play.cjs"))],
        input=json.dumps({"job": job, "trials": [asdict(trial) for trial in trials]}),
        env=os.environ | {"NODE_PATH": str(modules)},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if done.returncode:
        raise UserError(f"@pkmn/sim failed; install the tested version with: {INSTALL}")
    return json.loads(done.stdout)


def record(folder: Path) -> None:
    """Rewrite ``reference.json`` with Showdown's damage ranges, or sums and squares."""
    parts = []
    for part in ("damage", "effects", "match_ups"):
        trials = [trial for trial, _ in recorded(part)]
        results = ask_showdown(folder, "damage" if part == "damage" else "figures", trials)
        if part == "match_ups":
            results = [
                {name: sums.get(name, [0, 0]) for name in ("win", "loss", "turns")}
                for sums in results
            ]
        rows = [
            json.dumps([asdict(trial), result], separators=(",", ":"))
            for trial, result in zip(trials, results, strict=True)
        ]
        parts.append(f'"{part}": [\n' + ",\n".join(rows) + "\n]")
    write_text(REFERENCE, "{" + ",\n".join(parts) + "}\n")


def recorded(part: str) -> list[tuple[Trial, Any]]:
    """The trials of ``damage``, ``effects`` or ``match_ups``, each with Showdown's result."""
    return [(Trial(**trial), result) for trial, result in json.loads(REFERENCE.read_bytes())[part]]


@dataclass
class Comparison:
    """One figure's mean in both engines, and how many standard errors lie between."""

    trial: str
    figure: str
    ours: float
    showdown: float
    z: float


def compare_damage(count: int = 8000) -> list[tuple[str, Any, Any]]:
    """Each damage trial's name, our ranges and Showdown's."""
    return [(trial.name, our_damage(trial, count), theirs) for trial, theirs in recorded("damage")]


def compare_figures(part: str, count: int = 2000) -> list[Comparison]:
    """Every figure of ``effects`` or ``match_ups`` that is not always zero in both engines."""
    comparisons = []
    for trial, sums in recorded(part):
        figures = our_figures(trial, count)
        for name in figures if part == "effects" else sums:
            total, squares = sums.get(name, (0, 0))
            ours, theirs = float(figures[name].mean()), total / trial.repeats
            # The larger variance, since a rare event may be missing from either sample.
            variance = max(float(figures[name].var()), squares / trial.repeats - theirs**2, 1e-9)
            error = math.sqrt(variance * (1 / trial.repeats + 1 / count))
            if variance > 1e-9 or ours or theirs:
                z = (ours - theirs) / error
                comparisons.append(Comparison(trial.name, name, ours, theirs, z))
    return comparisons
