"""Measure the simulator against Luanti, where training's time goes, and how soon it lands."""

import contextlib
import io
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np

from minecraft import learn
from minecraft.backends.luanti import what_is_missing
from minecraft.bench_learning import learning_lines
from minecraft.game import GAME
from minecraft.presets import recipe
from minecraft.settings import Preset
from shared.benchmarks import PeakMemory, per_second
from shared.errors import Arguments, program, say
from shared.runs import MODEL
from shared.settings import Positive, Whole, parse_flags


@dataclass
class BenchSettings:
    """Measure the simulator against Luanti, where training's time goes, and how soon it lands."""

    seconds: Positive = 5.0
    """How long to count each kind of frame for."""
    minutes: Positive = 0.6
    """How long the training run lasts."""
    preset: Preset = "default"
    """Which recipe to train."""
    luanti: bool = True
    """Start Luanti, to compare with it."""
    seeds: Whole = 3
    """How many training seeds to time until drop lands 99%."""
    baseline: str = "30b4a30"
    """The commit of this clone to time too, seed by seed. "" times none."""


def simulator_rates(seconds: float) -> tuple[float, float]:
    """The agent's frames a second, with new falls and rewards; and whole colour pictures."""
    from minecraft.env import DropVectorEnv

    envs, rng = DropVectorEnv(recipe().num_envs, settings=recipe()), np.random.default_rng(0)
    envs.reset(seed=0)
    frames = per_second(lambda: len(envs.step(rng.integers(5, size=envs.num_envs))[0]), seconds)
    envs.reset(seed=0)
    return frames, per_second(lambda: len([envs.backend.render(0)]), seconds / 5)


def luanti_rate(seconds: float) -> float:
    """New pictures a second in Luanti's window during falls, with its frame limit lifted."""
    from minecraft.backends.luanti.backend import Luanti
    from minecraft.backends.sim.generator import pool_course
    from minecraft.backends.sim.physics import Status

    frames, spent = 0, 0.0
    with contextlib.closing(Luanti(recipe(backend="luanti"), fps=1000)) as luanti:
        while spent < seconds:
            luanti.reset(0, pool_course("drop", 0, 0), np.random.default_rng(0))
            luanti.let_go()
            last, start = luanti.render(0), time.perf_counter()
            while luanti.bodies["status"][0] == Status.FALLING:
                time.sleep(0.001)
                picture = luanti.game.grab()[::4, ::4]
                frames += not np.array_equal(picture, last)
                last = picture
                luanti.read_reports()
            spent += time.perf_counter() - start
    return frames / spent


class Terminal(io.StringIO):
    """Takes training's output, so that it draws its bar as for a user."""

    def isatty(self) -> bool:
        return True


def timed(method: Callable[..., Any], spent: Counter[str], part: str) -> Callable[..., Any]:
    """The method, adding the seconds of each call to one part."""

    def call(*arguments: Any) -> Any:
        start = time.perf_counter()
        answer = method(*arguments)
        spent.update({part: time.perf_counter() - start})
        return answer

    return call


def training_lines(preset: str, minutes: float) -> list[str]:
    """Train once in a scratch folder, with a stopwatch on each part."""
    from rich.live import Live

    from minecraft.agents.dqn import DQN
    from minecraft.agents.network import count_weights
    from shared.progress import Progress
    from shared.snapshots import FOLDER, Snapshots
    from shared.training import Training

    parts: dict[str, list[tuple[type, str]]] = {
        "collecting transitions": [(DQN, "collect")],
        "gradient steps": [(DQN, "update")],
        "evaluating": [(DQN, "evaluate")],
        "snapshots": [(Snapshots, "due"), (Training, "_keep_snapshot")],
        "progress": [(Progress, "update"), (Live, "refresh")],
    }
    spent: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        for part, methods in parts.items():
            for owner, name in methods:
                method = timed(getattr(owner, name), spent, part)
                stack.enter_context(mock.patch.object(owner, name, method))
        with contextlib.redirect_stdout(Terminal()), PeakMemory() as memory:
            run = learn(preset=preset, minutes=minutes, out=folder)
        last = run.load_metrics()[-1]
        disk = sum(path.stat().st_size for path in run.file(FOLDER).glob("*/*"))
        models = disk / run.file(MODEL).stat().st_size
    seconds: dict[str, float] = {part: spent[part] for part in parts}
    seconds["sampling, logs and checkpoints"] = max(last["seconds"] - spent.total(), 0)
    return [
        f"Training, {preset}: {last['step'] / last['seconds']:,.0f} steps a second, "
        f"{count_weights(recipe(preset=preset)):,} weights, at most {memory.bytes / 1e9:.2f} GB",
        *(f"  {each / sum(seconds.values()):5.1%} {part}" for part, each in seconds.items()),
        f"Snapshots take the disk of {models:.2f} models",
    ]


@program
def main(argv: Arguments) -> None:
    """Run the benchmark."""
    bench = parse_flags(BenchSettings(), argv)
    GAME.require()
    frames, pictures = simulator_rates(bench.seconds)
    say(f"Simulator: {frames:,.0f} agent's frames a second, or {pictures:,.0f} whole pictures")
    if problem := what_is_missing() if bench.luanti else "--no-luanti":
        say(f"Luanti: not measured ({problem})")
    else:
        luanti = luanti_rate(bench.seconds)
        say(f"Luanti: {luanti:,.0f} frames a second")
        say(f"Ratio: {frames / luanti:,.0f} for frames, {pictures / luanti:,.0f} for pictures")
    say("\n".join(training_lines(bench.preset, bench.minutes)))
    for line in learning_lines(bench.seeds, bench.baseline) if bench.seeds else ():
        say(line)


if __name__ == "__main__":
    raise SystemExit(main())
