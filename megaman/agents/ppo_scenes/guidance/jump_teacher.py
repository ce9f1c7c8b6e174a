"""The scripted teacher's way among flying platforms: it tries a jump in a copy of the machine.

A policy's first jumps there mostly kill it. It then stops jumping, and so never learns which ones
land. The teacher hints only at a jump that it has seen land.
"""

import numpy as np

from megaman.agents.ppo_scenes.guidance.teacher import JUMP, RIGHT, STAY_DOWN
from megaman.agents.ppo_scenes.stepping import RunFrame, play_frame
from megaman.backends import buttons, memory
from megaman.backends.fast_cpu.translator import MACHINE
from shared.jit import jit

RIGHT_BUTTON, JUMP_BUTTON = buttons.as_sent(buttons.RIGHT), buttons.as_sent(buttons.A)
"""Every room with such platforms is crossed to the right."""
TRIED = 0.5
"""The share of steps in which it tries. A try costs some ten steps."""
LANDINGS = 2
"""The platforms turn at random, so a jump must land so many times, with other random numbers."""
RUN_UPS, LONGEST_JUMP = (4, 8, 12), 64
"""In frames."""
LEAST_GAIN = 32
"""Pixels. A shorter jump may end on the platform that it left."""
WEIGHT = 3.0


@jit()
def _next_platform(ram: np.ndarray, beyond: int) -> int:
    """The slot of the first that flies beyond an x, or 0."""
    first = 0
    for slot in range(memory.FIRST_ENEMY_SLOT, memory.ORB_SLOT + 1):
        flies = ram[memory.KIND + slot] == memory.FLYING_PLATFORM
        if flies and ram[memory.Y + slot] != memory.ABSENT:
            x = memory.across(ram, slot)
            if x > beyond and (not first or x < memory.across(ram, first)):
                first = slot
    return first


@jit()
def _lands(machine: np.void, run_up: int, run_frame: RunFrame, rng: np.random.Generator) -> bool:
    """Play a run-up and a jump, which stops above the next platform."""
    ram = machine["ram"]
    health, goal = ram[memory.HEALTH], memory.across(ram, 0) + LEAST_GAIN
    target = _next_platform(ram, goal)
    for frame in range(run_up + LONGEST_JUMP):
        above = target and memory.across(ram, 0) >= memory.across(ram, target)
        machine["pad"] = RIGHT_BUTTON * (not above) | JUMP_BUTTON * (frame >= run_up)
        play_frame(ram, run_frame, rng)
        if memory.is_dead(ram) or ram[memory.HEALTH] < health:
            return False
        if frame > run_up and memory.is_standing(ram):
            return bool(memory.across(ram, 0) >= goal)
    return False


@jit()
def _is_safe(machine: np.void, run_up: int, run_frame: RunFrame, rng: np.random.Generator) -> bool:
    copy = np.zeros(1, MACHINE)
    for _ in range(LANDINGS):
        copy[0] = machine
        if not _lands(copy[0], run_up, run_frame, rng):
            return False
    return True


@jit()
def hint_jumps(
    states: np.ndarray, run_frame: RunFrame, rng: np.random.Generator, hints: np.ndarray
) -> None:
    """Write the target of the imitation loss, where he stands near such a platform."""
    for index in range(len(states)):
        machine, out = states[index]["machine"], hints[index]
        ram = machine["ram"]
        near = memory.slot_of(ram, memory.FLYING_PLATFORM)
        if not (near and memory.is_standing(ram) and rng.random() < TRIED):
            continue
        for run_up in (0, RUN_UPS[rng.integers(0, len(RUN_UPS))]):
            if _is_safe(machine, run_up, run_frame, rng):
                out[:] = 0
                out[RIGHT] = out[STAY_DOWN if run_up else JUMP] = WEIGHT
                break
