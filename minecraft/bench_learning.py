"""The CPU time until ``drop`` lands 99%, here and at an earlier commit."""

import io
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from minecraft.settings import Randomization
from shared.benchmarks import PeakMemory
from shared.errors import UserError
from shared.settings import FIRST_UNUSED_SEED

ROOT = Path(__file__).parents[1]
DROPS, MOST_MISSES, DROPS_AT_ONCE = 200, 2, 20
MOST_SECONDS = 600
PROBE = """
import dataclasses, importlib, pathlib, sys, time, unittest.mock
# 30b4a30 read flags and wrote its logs with packages that are no longer installed.
for name in ("compat.proto.event_pb2", "compat.proto.summary_pb2", "summary.writer.record_writer"):
    sys.modules["tyro"] = sys.modules[f"tensorboard.{name}"] = unittest.mock.MagicMock()
from shared.training import Training

report, sys.stdout = sys.stdout, sys.stderr
proceed, spent, due, since = Training.proceed, 0.0, 0.5, None

def pausing(training):
    global spent, due, since
    spent += time.process_time() - since if since else 0
    if spent >= due:
        training.run.save_model(training.learner.model(), training.step, None)
        print(spent, file=report, flush=True)
        sys.stdin.readline() or sys.exit()
        due = spent + max(0.5, spent / 10)
    since = training.step and time.process_time()
    return proceed(training)

Training.proceed = pausing
run = {"seed": int(sys.argv[1]), "out": pathlib.Path(sys.argv[2]), "minutes": None, "device": "cpu"}
trainer = "dqn.trainer" if pathlib.Path("minecraft/dqn/trainer.py").exists() else "agents.dqn"
presets = "presets" if pathlib.Path("minecraft/presets.py").exists() else "settings"
recipe = importlib.import_module(f"minecraft.{presets}").recipe
importlib.import_module(f"minecraft.{trainer}").train(dataclasses.replace(recipe(), **run), [])
"""
"""Trains a release's own recipe, and now and then stops the clock for its model to be judged.
The first step, which compiles the simulator, is not counted."""


def lands(run: Path, bobbing: Sequence[float]) -> bool:
    """Whether a run's model lands 99% of unused drops, under each of these shares of bobbing."""
    from minecraft.policies import load_policy

    policy = load_policy("model", model=run)
    for share in bobbing:
        misses = 0
        for first in range(FIRST_UNUSED_SEED, FIRST_UNUSED_SEED + DROPS, DROPS_AT_ONCE):
            seeds = list(range(first, first + DROPS_AT_ONCE))
            misses += int((~policy.play_batch(seeds, Randomization(bobbing=share)).landed).sum())
            if misses > MOST_MISSES:
                return False
    return True


def time_to_land(source: Path, seed: int, bobbing: Sequence[float]) -> tuple[float, int]:
    """The CPU seconds that the code in a folder trains until ``lands``, and its peak memory."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        run, variables = Path(folder, "run"), os.environ | {"PYTHONPATH": str(source)}
        command, pipe = [sys.executable, "-c", PROBE, str(seed), str(run)], subprocess.PIPE
        with (
            subprocess.Popen(command, 0, None, pipe, pipe, log, cwd=source, env=variables) as child,
            PeakMemory(child.pid) as memory,
        ):
            assert child.stdin and child.stdout
            for seconds in map(float, child.stdout):
                if seconds > MOST_SECONDS:
                    raise UserError(f"seed {seed} has not learned to land in {MOST_SECONDS} s")
                if lands(run, bobbing):
                    return seconds, memory.bytes
                child.stdin.write(b"\n")
        log.seek(0)
        raise UserError(f"training in {source} ended: {log.read().splitlines()[-1:]}")


def check_out(commit: str, folder: str) -> Path:
    """Put the code of one of this clone's commits in a folder."""
    command = ["git", "archive", "--format=zip", "--end-of-options", commit, "minecraft", "shared"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return Path(folder)


def learning_lines(seeds: int, baseline: str) -> Iterator[str]:
    """Today's code must land with bobbing and without, and the baseline's only without."""
    with tempfile.TemporaryDirectory() as folder:
        rivals = [("this code", ROOT, [1.0, 0.0])]
        try:
            rivals += (
                [(f"commit {baseline}", check_out(baseline, folder), [0.0])] if baseline else []
            )
        except (OSError, subprocess.CalledProcessError):
            yield f"Commit {baseline}: not measured (it needs git, and a clone that has it)"
        totals = [0.0] * len(rivals)
        for seed in range(seeds):
            for index, (name, source, bobbing) in enumerate(rivals):
                seconds, memory = time_to_land(source, seed, bobbing)
                totals[index] += seconds
                figures = f"{seconds:.1f} CPU seconds, in at most {memory / 1e9:.2f} GB"
                yield f"Until drop lands 99%, seed {seed}, {name}: {figures}"
    if len(totals) > 1:
        yield f"Ratio of the CPU times: {totals[0] / totals[1]:.2f}"
