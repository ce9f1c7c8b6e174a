"""Speed and memory of the environment and of training, as ratios measured in one run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
from msgspec import Meta

from megaman.backends.cartridge import Cartridge, find_cartridge, real_path
from megaman.game import GAME
from megaman.presets import preset
from megaman.settings import PixelSettings, SceneSettings
from shared.benchmarks import PeakMemory
from shared.command.launch import launch
from shared.errors import Arguments, UserError, program, say
from shared.settings import parse_flags

ROUNDS = 10
UPDATES = 4
TRAINING_STEPS, PLAYED_EPISODES = 100_000, 2


@dataclass
class BenchSettings:
    """Compare the environment with the bare emulator, and default training with classic."""

    rom: str | None = None
    """A path, or "practice". By default megaman.nes in the data folder, if it is there."""
    steps: Annotated[int, Meta(ge=1, le=100_000)] = 300
    """Environment steps in each of ten rounds, up to 100,000."""
    rollout: Annotated[int, Meta(ge=1, le=1024)] | None = None
    """Steps an environment in each preset's rollout, up to 1,024. A few give a quick look."""
    episodes: Annotated[int, Meta(ge=2, le=10_000)] | None = None
    """Instead, time play.py on this many episodes with one worker and with two."""
    beside: Path | None = None
    """Instead, time train.py and play.py beside those of this checkout of another release."""


def start(checkout: Path, command: list[str], scratch: Path, stdout: int) -> psutil.Popen:
    """With a data folder of its own, since releases cache their save states differently."""
    variables = os.environ | {"GAME_AGENTS_HOME": str(scratch / "data")}
    return psutil.Popen(command, cwd=checkout, env=variables, stdout=stdout, text=True)


def training_rate(checkout: Path, flags: list[str], scratch: Path) -> float:
    """Frames a CPU second, from when the first update is logged to when the last is."""
    command = [sys.executable, "-m", "megaman.train", "--workers", "1", "--device", "cpu", *flags]
    command += ["--steps", str(TRAINING_STEPS), "--out", str(scratch / "run")]
    first_seen: dict[int, float] = {}
    with start(checkout, command, scratch, subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, psutil.Error):
                last_row = (scratch / "run" / "metrics.csv").read_text().splitlines()[-1]
                first_seen.setdefault(int(last_row.split(",")[0]), sum(process.cpu_times()[:2]))
            time.sleep(0.2)
    first_seen.pop(0, None)
    if process.returncode or len(first_seen) < 2:
        raise UserError(f"train.py in {checkout} failed, or was too quick to time")
    settings = json.loads((scratch / "run" / "config.json").read_text())["settings"]
    steps_a_second = np.polyfit([*first_seen.values()], [*first_seen], 1)[0]
    return float(steps_a_second * settings["episodes"]["frame_skip"])


def play_rate(checkout: Path, flags: list[str], scratch: Path) -> float:
    """Frames a CPU second in the shipped policy's episodes after the first, which compiles."""
    command = [sys.executable, "-m", "megaman.play", "--headless", *flags]
    command += ["--episodes", str(1 + PLAYED_EPISODES), "--json", str(scratch / "result.json")]
    with start(checkout, command, scratch, subprocess.PIPE) as process:
        ends = [sum(process.cpu_times()[:2]) for line in process.stdout if line.startswith("seed")]
    if process.returncode:
        raise UserError(f"play.py in {checkout} failed")
    episodes = json.loads((scratch / "result.json").read_text())["episodes"]
    return float(sum(episode["frames"] for episode in episodes[1:]) / (ends[-1] - ends[0]))


def compare_releases(rom: str, other: Path) -> None:
    """The two run at the same time, so a busy machine slows both alike."""
    if not (other / "megaman" / "train.py").is_file():
        raise UserError(f"{other} has no megaman/train.py; give a checkout of this project")
    flags = ["--rom", rom if rom == "practice" else os.path.abspath(os.path.expanduser(rom))]
    checkouts = [Path(__file__).parents[1], other]
    for name, rate in (("training", training_rate), ("headless play", play_rate)):
        with (
            tempfile.TemporaryDirectory() as one,
            tempfile.TemporaryDirectory() as two,
            ThreadPoolExecutor() as pool,
        ):
            ours, theirs = pool.map(rate, checkouts, [flags] * 2, [Path(one), Path(two)])
        say(
            f"{name:14}{ours:8,.0f} frames a CPU second, against {theirs:,.0f}: {ours / theirs:.2f}"
        )


def compare_workers(rom: str | None, episodes: int) -> None:
    """By the wall clock, start-up included, so it needs two idle cores."""
    flags = ["--headless", *(["--rom", rom] if rom else [])]
    launch("megaman", "play", flags)  # Whatever is compiled or cached, both then find ready.
    seconds, results = [], set()
    with tempfile.TemporaryDirectory() as scratch:
        for workers in (1, 2):
            path, began = Path(scratch, f"{workers}.json"), time.perf_counter()
            own = ["--episodes", episodes, "--workers", workers, "--json", path]
            launch("megaman", "play", [*flags, *own])
            seconds.append(time.perf_counter() - began)
            results.add(path.read_bytes())
            say(f"--workers {workers}  {seconds[-1]:6.1f} seconds for {episodes} episodes")
    files = "identical" if len(results) == 1 else "DIFFERENT"
    say(f"one / two    {seconds[0] / seconds[1]:6.2f}, with {files} result files")


def frame_rates(cartridge: Cartridge, steps: int) -> tuple[float, float]:
    """Frames a CPU second, bare and in the environment, taking turns on the same buttons."""
    from megaman.backends import buttons
    from megaman.backends.retro.emulator import Console
    from megaman.env import ACTIONS
    from megaman.factory import build
    from megaman.rewards import Objective

    settings = PixelSettings()
    settings.episodes.route_starts = 0
    env, rng = build(cartridge, settings, Objective()), np.random.default_rng(0)
    env.reset(seed=0)
    frames, bare, wrapped = 0, 0.0, 0.0
    for seed in range(ROUNDS):
        actions = rng.integers(ACTIONS.nvec, size=(steps, len(ACTIONS.nvec)))
        began = time.process_time()
        env.reset(seed=seed)
        for action in actions:
            if any(env.step(action)[2:4]):
                break
        wrapped += time.process_time() - began

        masks = list(buttons.each_frame(env.console.presses))[env.began_at :]
        keys = (np.array(masks)[:, None] >> np.arange(buttons.BITS) & 1).astype(np.uint8)
        assert isinstance(env.console, Console)
        emulator = env.console.emulator
        emulator.set_state(env.start.snapshot)
        began = time.process_time()
        for held in keys:
            emulator.set_button_mask(held, 0)
            emulator.step()
        bare += time.process_time() - began
        frames += len(masks)
    return frames / bare, frames / wrapped


def default_rate(cartridge: Cartridge, settings: SceneSettings) -> float:
    """Steps a CPU second over whole updates, once the game has been translated."""
    from megaman.agents.ppo_scenes.trainer import SceneLearner, start_workers

    with start_workers(cartridge, settings) as pool:
        learner = SceneLearner(settings, pool)
        for _ in range(2):
            began = time.process_time()
            steps = sum(taken for _ in range(UPDATES) for taken, _ in learner.update(0, 0))
        return steps / (time.process_time() - began)


def classic_rate(cartridge: Cartridge, settings: PixelSettings) -> float:
    """Steps a CPU second over one whole update."""
    from megaman.agents.ppo_pixels import PixelLearner, start_workers

    ppo = PixelLearner(settings, cartridge, start_workers(cartridge, settings)).ppo
    began = time.process_time()
    ppo.collect(0, lambda _: True)
    for _ in range(settings.n_epochs):
        ppo.train_epoch()
    return settings.rollout_steps * settings.num_envs / (time.process_time() - began)


@program
def main(argv: Arguments) -> None:
    flags = parse_flags(BenchSettings(), argv)
    GAME.require()
    cartridge = find_cartridge(flags.rom)
    if flags.beside:
        say(f"On {cartridge.title}, with one worker:")
        compare_releases(
            flags.rom or str(real_path() if cartridge.real else "practice"), flags.beside
        )
        return
    if flags.episodes:
        say(f"On {cartridge.title}, with the shipped policy:")
        compare_workers(flags.rom, flags.episodes)
        return
    say(f"On {cartridge.title}, in CPU seconds of one thread:")
    bare, wrapped = frame_rates(cartridge, flags.steps)
    say(f"bare emulator     {bare:6,.0f} frames a second")
    say(f"environment       {wrapped:6,.0f} frames a second, {wrapped / bare:.0%} of bare")
    rates = []
    for choices, rate in (
        (SceneSettings(rom=flags.rom), default_rate),
        (PixelSettings(preset="classic"), classic_rate),
    ):
        settings = preset(choices)
        settings.workers, settings.device = 1, "cpu"
        settings.rollout_steps = flags.rollout or settings.rollout_steps
        with PeakMemory() as peak:
            rates.append(rate(cartridge, settings))
        memory = f"peak memory {peak.bytes / 1e9:.2f} GB"
        say(f"{choices.preset} training  {rates[-1]:6,.0f} steps a second, {memory}")
    say(f"default / classic {rates[0] / rates[1]:6.1f}")


if __name__ == "__main__":
    raise SystemExit(main())
