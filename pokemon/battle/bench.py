"""The simulator's speed beside Showdown's, and the memory that training takes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from pokemon.battle.batch import RANDOM, play_out
from pokemon.battle.conformance import INSTALL, Trial, ask_showdown, match_up
from pokemon.battle.sim.state import BATTLE
from shared.benchmarks import PeakMemory
from shared.errors import UserError, say
from shared.files import MEGABYTE

MATCH_UPS, COPIES, ROUNDS = 100, 8, 40
TRAINING_STEPS = 100_000


def run(showdown: Path | None = None) -> None:
    """Print the figures. ``showdown`` is a folder in which npm has installed ``@pkmn/sim``."""
    trials = [match_up(6, 2 * pair) for pair in range(MATCH_UPS)]
    ours = turns_a_second(trials)
    say(f"battle simulator, {MATCH_UPS} 6v6 match-ups at random: {ours:,.0f} turns a CPU second")
    if showdown:
        spent = ask_showdown(showdown, "speed", trials)
        theirs = spent["turns"] / spent["seconds"]
        say(f"@pkmn/sim, the same teams: {theirs:,.0f}; the ratio is {ours / theirs:,.0f}")
    else:
        say(f"For the ratio to @pkmn/sim, run `{INSTALL}` and add --showdown DIR.")
    for agent in ("ppo", "dqn"):
        say(f"6v6 {agent} training: peak memory {training_memory(agent):,.0f} MB")


def turns_a_second(trials: list[Trial]) -> float:
    """Random play to the end, choices included. As for Showdown, setting up is not timed."""
    fresh = np.concatenate([trial.deal(COPIES).view(np.uint8) for trial in trials])
    turns, seconds = 0, 0.0
    for round_number in range(ROUNDS + 1):
        battles, rng = fresh.copy().view(BATTLE), np.random.default_rng(round_number)
        battles["rng_state"] = rng.integers(1 << 62, size=len(battles))
        began = time.process_time()
        play_out(battles, RANDOM, RANDOM)
        if round_number:  # The first round loads the compiled code.
            seconds += time.process_time() - began
            turns += int(battles["turn"].sum())
    return turns / seconds


def training_memory(agent: str) -> float:
    """The peak megabytes of a run that fills DQN's replay buffer, evaluates and saves."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"--task battle --team-size 6 --agent {agent} --steps {TRAINING_STEPS}".split()
        flags += ["--evaluate-every", str(TRAINING_STEPS)]
        command = [sys.executable, "-m", "pokemon.train", *flags, "--out", folder]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with process, PeakMemory(process.pid) as peak:
            failed = process.wait()
        if failed:
            raise UserError(f"training failed; see why with: pokemon-train {' '.join(flags)}")
    return peak.bytes / MEGABYTE
