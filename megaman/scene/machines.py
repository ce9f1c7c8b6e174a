"""The environment's step for a batch of bare processors, compiled."""

from collections.abc import Callable

import numpy as np

from megaman.console import buttons, memory
from megaman.env import LONGEST_BLINK, STICKINESS
from megaman.scene.scenes import HEIGHT, WIDTH, Atlas, read_scene
from megaman.stage.tiles import TILE
from shared.jit import jit

Run = Callable[[int, int, int], int]
"""A ``Processor``'s ``frame``."""

LONGEST_WAITING = 400
"""Steps."""
FIRST_PROBE, PROBES_END = memory.PROBES.start, memory.PROBES.stop
STRANGE_LOOK = 255
"""Neither game has it."""
SLIP, MISS = 0.15, 0.02
"""The chances of a position that is a pixel out, and of a thing unseen or unrecognised."""


@jit()
def _frame(machine: np.void, run: Run, mask: int, chance: np.random.Generator) -> None:
    # The game stirs its random number with how many sprites it drew, and here it draws none.
    machine["ram"][memory.RANDOM] ^= chance.integers(0, 64) * 4
    machine["pad"] = mask & 0xFC | (2 if mask & buttons.B else 0) | (1 if mask & buttons.A else 0)
    run(machine["ram"].ctypes.data, 0, 0)


@jit()
def _dead(ram: np.ndarray) -> bool:
    """As ``GameState.dead``."""
    on_spike = memory.SPIKE_PROBE in ram[FIRST_PROBE:PROBES_END]
    return on_spike or ram[memory.Y] == memory.ABSENT or ram[memory.HEALTH] == 0


@jit()
def _slip(value: int, limit: int, chance: np.random.Generator) -> int:
    luck = chance.random()
    return min(max(value + (luck < SLIP / 2) - (luck > 1 - SLIP / 2), 0), limit - 1)


@jit()
def _blur(scene: np.void, chance: np.random.Generator) -> None:
    """Make the mistakes that eyes make, so that the brain learns to bear them."""
    scene["x"] = _slip(scene["x"], WIDTH, chance)
    scene["y"] = _slip(scene["y"], HEIGHT, chance)
    scene["offset"] = _slip(scene["offset"], TILE, chance)
    if chance.random() < MISS:
        scene["look"] = STRANGE_LOOK
    things, kept = scene["things"], 0
    for index in range(scene["count"]):
        true, seen, luck = things[index], things[kept], chance.random()
        seen["x"], seen["y"] = _slip(true["x"], WIDTH, chance), _slip(true["y"], HEIGHT, chance)
        seen["look"] = STRANGE_LOOK if luck < 2 * MISS else true["look"]
        kept += luck >= MISS
    scene["count"] = kept


@jit()
def advance(
    machines: np.ndarray,
    scenes: np.ndarray,
    held: np.ndarray,
    masks: np.ndarray,
    frames: int,
    sticky: bool,
    run: Run,
    atlas: Atlas,
    chance: np.random.Generator,
) -> None:
    """Step as ``MegaManEnv`` does, and add to each machine's stack of scenes.

    The step goes on while the buttons do nothing, since there is nothing to learn then.
    """
    for index in range(len(machines)):
        machine, stack = machines[index], scenes[index]
        ram = machine["ram"]
        for _ in range(LONGEST_WAITING):
            for older in range(len(stack) - 1):
                stack[older] = stack[older + 1]
            for frame in range(frames + LONGEST_BLINK):
                if not (sticky and chance.random() < STICKINESS):
                    held[index] = masks[index]
                if frame >= frames - 1:
                    read_scene(ram, atlas, stack[-1])
                _frame(machine, run, held[index], chance)
                waiting = (
                    ram[memory.TRANSITION] or 0 < ram[memory.BOSS_STATE] < memory.BOSS_FIGHTING
                )
                dead = _dead(ram)
                hidden = 1 <= ram[memory.INVINCIBLE] % 4 <= 2
                if frame >= frames - 1 and (dead or waiting or not hidden):
                    break
            _blur(stack[-1], chance)
            if dead or not waiting:
                break
