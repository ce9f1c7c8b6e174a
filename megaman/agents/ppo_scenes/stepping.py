"""A step of the policy in the fast CPU, and the scene that it then sees."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from megaman.agents.ppo_scenes.courses import follow
from megaman.agents.ppo_scenes.detection.errors import Errors, misread
from megaman.agents.ppo_scenes.scenes import SCENE, SceneTables, push, read_scene
from megaman.agents.ppo_scenes.tracks import TRACKS, remember
from megaman.backends import buttons, memory
from megaman.backends.fast_cpu.translator import MACHINE
from megaman.backends.scripts import KEPT_HELD, LONGEST_CUTSCENE
from megaman.env import AXES, LOOK_BACK, STACK, STICKINESS, step_is_over
from megaman.wrappers import PAST_ACTIONS
from shared.jit import jit

ENV_STATE = np.dtype(
    [
        ("machine", MACHINE),
        ("scenes", SCENE, STACK),
        ("actions", "i8", (PAST_ACTIONS, len(AXES))),
        ("memory", TRACKS),
        ("held", "i8"),
        ("platform", "i8"),  # The slot of the flying one that he last stood on, or 0.
        ("airborne", "i8"),  # After the last step. Both are for ``rash_landings``.
    ],
    align=True,
)
"""An episode under way, apart from its ``PROGRESS``."""
SHOOT, DIRECTION, JUMP = (tuple(map(buttons.as_sent, axis)) for axis in AXES)
THROUGH_THE_MENU = buttons.as_sent(KEPT_HELD)
LONGEST_WAITING = 400
"""Steps."""
RunFrame = Callable[[int, int, int], int]


class StepRule(NamedTuple):
    """What the settings and the cartridge say of a step."""

    frame_skip: int
    dynamic_skip: bool
    sticky: bool
    remembers: bool
    follows: bool
    beams_in: bool
    """After the weapon menu, as he does in the real game."""


@jit()
def play_frame(ram: np.ndarray, run_frame: RunFrame, rng: np.random.Generator) -> None:
    """The game stirs its random number with how many sprites it drew: here, none."""
    ram[memory.RANDOM] ^= int(rng.random() * 64) * 4
    run_frame(ram.ctypes.data, 0, 0)


@jit()
def beam_in(state: np.void, run_frame: RunFrame, rng: np.random.Generator) -> None:
    """What follows the weapon menu, which itself is skipped, since the game stands still in it.

    While he takes shape nothing else moves, but he goes on rising or falling, on a ladder too.
    """
    machine = state["machine"]
    ram = machine["ram"]
    ram[memory.FLAGS] |= memory.BEAMING_IN
    ram[memory.POSE], ram[memory.Y + memory.BEAM_SLOTS[0]] = 0, memory.ABSENT
    machine["pad"] = state["held"] & THROUGH_THE_MENU
    for _ in range(LONGEST_CUTSCENE):
        play_frame(ram, run_frame, rng)
        if memory.has_taken_shape(ram):
            return


@jit()
def advance(
    states: np.ndarray,
    actions: np.ndarray,
    rule: StepRule,
    run_frame: RunFrame,
    tables: SceneTables,
    errors: Errors,
    salts: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Step each machine, and add to its stack of scenes.

    Steps in which the buttons do nothing are played through, since there is nothing to learn then.
    Scenes are misread in the environments whose salt is not 0.
    """
    earlier = np.zeros(1, SCENE)
    for index in range(len(states)):
        state, action = states[index], actions[index]
        machine, stack, past = state["machine"], state["scenes"], state["actions"]
        ram = machine["ram"]
        for axis in range(len(AXES)):
            for older in range(PAST_ACTIONS - 1):
                past[older, axis] = past[older + 1, axis]
            past[-1, axis] = action[axis]
        if len(action) > len(AXES) and action[-1] and memory.can_choose(ram, action[-1] - 1):
            ram[memory.WEAPON] = action[-1] - 1
            if rule.beams_in:
                beam_in(state, run_frame, rng)
        for _ in range(LONGEST_WAITING):
            push(stack, stack[-1])
            frames, looked_back = 0, False
            while not step_is_over(ram, frames, rule.frame_skip, rule.dynamic_skip):
                frames += 1
                if not (rule.sticky and rng.random() < STICKINESS):
                    state["held"] = SHOOT[action[0]] | DIRECTION[action[1]] | JUMP[action[2]]
                if frames >= rule.frame_skip:
                    read_scene(ram, tables, stack[-1])
                elif frames == max(rule.frame_skip - LOOK_BACK, 1) and ram[memory.INVINCIBLE]:
                    looked_back = not rule.dynamic_skip
                    read_scene(ram, tables, earlier[0])
                machine["pad"] = state["held"]
                play_frame(ram, run_frame, rng)
            if looked_back and memory.is_hidden(ram):
                stack[-1] = earlier[0]
            if salts[index]:
                misread(stack[-1], errors, salts[index])
            if rule.remembers:
                remember(state["memory"], stack)
            if rule.follows:
                follow(state["memory"]["courses"], stack)
            if memory.is_dead(ram) or not memory.is_waiting(ram):
                break


@jit()
def pause(
    state: np.ndarray,
    steps: int,
    rule: StepRule,
    run_frame: RunFrame,
    tables: SceneTables,
    errors: Errors,
    salt: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Press nothing for so many steps, in an array of one state. It stays as it was if he would be
    hurt or off his feet at any of them."""
    paused, nothing = state.copy(), np.zeros((1, len(AXES)), np.int64)
    ram = paused[0]["machine"]["ram"]
    for _ in range(steps):
        health = ram[memory.HEALTH]
        advance(paused, nothing, rule, run_frame, tables, errors, salt, rng)
        supported = memory.is_standing(ram) or ram[memory.FLAGS] & memory.ON_LADDER
        if not supported or memory.is_dead(ram) or ram[memory.HEALTH] < health:
            return
    state[0] = paused[0]
