"""Recording Showdown's figures for the trials, and holding ours against them."""

import json
import math
import os
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pokemon.battle.conformance.trials import (
    Trial,
    damage_trials,
    effect_trials,
    match_up_trials,
    our_damage,
    our_figures,
)
from shared.errors import UserError
from shared.files import write_text

REFERENCE = Path(__file__).with_name("reference.json")
INSTALL = "npm install --prefix DIR @pkmn/sim@0.10.11"
Z_LIMIT = 4.5
"""Among ten thousand figures that truly agree, one strays this far about one time in fifteen."""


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
    """Write ``reference.json``: each trial with Showdown's damage ranges, or sums and squares."""
    parts = []
    for part, job, trials in [
        ("damage", "damage", damage_trials()),
        ("effects", "figures", effect_trials()),
        ("match_ups", "figures", match_up_trials()),
    ]:
        results = ask_showdown(folder, job, trials)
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
                comparisons.append(
                    Comparison(trial.name, name, ours, theirs, (ours - theirs) / error)
                )
    return comparisons
