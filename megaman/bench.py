"""Speed and memory of the environment and of training, as ratios measured in one run."""

import time
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from megaman.console.cartridge import Cartridge, find_cartridge
from megaman.game import GAME
from megaman.settings import MegaManSettings, preset
from shared.benchmarks import PeakMemory
from shared.errors import Arguments, program, say
from shared.settings import parse_flags

ROUNDS = 10
UPDATES = 4


@dataclass
class BenchSettings:
    """Compare the environment with the bare emulator, and default training with classic."""

    rom: str | None = None
    """A path, or "practice". By default megaman.nes in the data folder, if it is there."""
    steps: Annotated[int, Meta(ge=1, le=100_000)] = 300
    """Environment steps in each of ten rounds, up to 100,000."""
    rollout: Annotated[int, Meta(ge=1, le=1024)] | None = None
    """Steps an environment in each preset's rollout, up to 1,024. A few give a quick look."""


def frame_rates(cartridge: Cartridge, steps: int) -> tuple[float, float]:
    """Frames a CPU second, bare and in the environment, taking turns on the same buttons."""
    from megaman.console import buttons
    from megaman.env import ACTIONS, build
    from megaman.rewards import Lesson

    settings = MegaManSettings()
    settings.episodes.route_starts = 0
    env, generator = build(cartridge, settings, Lesson()), np.random.default_rng(0)
    env.reset(seed=0)
    frames, bare, wrapped = 0, 0.0, 0.0
    for seed in range(ROUNDS):
        actions = generator.integers(ACTIONS.nvec, size=(steps, len(ACTIONS.nvec)))
        began = time.process_time()
        env.reset(seed=seed)
        for action in actions:
            if any(env.step(action)[2:4]):
                break
        wrapped += time.process_time() - began

        masks = list(buttons.each_frame(env.console.presses))[env.began_at :]
        keys = (np.array(masks)[:, None] >> np.arange(buttons.BITS) & 1).astype(np.uint8)
        emulator = env.console.emulator
        emulator.set_state(env.start.snapshot)
        began = time.process_time()
        for held in keys:
            emulator.set_button_mask(held, 0)
            emulator.step()
        bare += time.process_time() - began
        frames += len(masks)
    return frames / bare, frames / wrapped


def default_rate(cartridge: Cartridge, settings: MegaManSettings) -> float:
    """Steps a CPU second over whole updates, once the game has been translated."""
    from megaman.scene.trainer import Learner, hire

    with hire(cartridge, settings) as crew:
        learner = Learner(settings, crew, "cpu")
        for _ in range(2):
            began = time.process_time()
            steps = sum(taken for _ in range(UPDATES) for taken, _ in learner.update(0, 0))
        return steps / (time.process_time() - began)


def classic_rate(cartridge: Cartridge, settings: MegaManSettings) -> float:
    """Steps a CPU second over one whole update."""
    from megaman.crew import Crew
    from megaman.ppo.arcade import Arcade
    from megaman.ppo.course import Course
    from megaman.ppo.phases import plan
    from megaman.stage.distance import distance_map

    learning = settings.learning
    boss_screen = distance_map(cartridge, cartridge.stage().name).collision.boss_screen
    with Crew(Arcade, [(cartridge, settings)]) as crew:
        agent = Course(settings, plan(settings, boss_screen), crew, "cpu").agent
        began = time.process_time()
        agent.collect(0, lambda _: True)
        for _ in range(learning.epochs):
            agent.learn()
        return learning.rollout * learning.environments / (time.process_time() - began)


@program
def main(argv: Arguments) -> None:
    """Measure and print."""
    flags = parse_flags(BenchSettings(), argv)
    GAME.require()
    import torch

    torch.set_num_threads(1)
    cartridge = find_cartridge(flags.rom)
    say(f"On {cartridge.title}, in CPU seconds of one thread:")
    bare, wrapped = frame_rates(cartridge, flags.steps)
    say(f"bare emulator     {bare:6,.0f} frames a second")
    say(f"environment       {wrapped:6,.0f} frames a second, {wrapped / bare:.0%} of bare")
    rates = []
    for choices, rate in (
        (MegaManSettings(rom=flags.rom), default_rate),
        (MegaManSettings(preset="classic"), classic_rate),
    ):
        settings = preset(choices)
        settings.workers = 1
        settings.learning.rollout = flags.rollout or settings.learning.rollout
        with PeakMemory() as peak:
            rates.append(rate(cartridge, settings))
        memory = f"peak memory {peak.bytes / 1e9:.2f} GB"
        say(f"{choices.preset} training  {rates[-1]:6,.0f} steps a second, {memory}")
    say(f"default / classic {rates[0] / rates[1]:6.1f}")


if __name__ == "__main__":
    raise SystemExit(main())
