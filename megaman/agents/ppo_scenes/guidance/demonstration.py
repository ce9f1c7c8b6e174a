"""A searched route, cut into the policy's steps: states to begin at, and what it did in each."""

from typing import NamedTuple

import numpy as np

from megaman.agents.ppo_scenes.courses import follow
from megaman.agents.ppo_scenes.scenes import SceneTables, push, read_scene
from megaman.agents.ppo_scenes.stepping import ENV_STATE
from megaman.agents.ppo_scenes.tracks import remember
from megaman.backends import buttons, memory
from megaman.backends.cartridge import Cartridge, Stage
from megaman.backends.fast_cpu.interpreter import Interpreter, convert_snapshot, to_machine
from megaman.backends.retro.starts import stage_start
from megaman.backends.scripts import HELD_FRAMES, MENU_FRAMES
from megaman.env import AXES
from megaman.settings import SceneSettings

VARIED = 0.3
"""The share of demonstrated steps in which he holds the buster or a random weapon instead."""


class Demonstration(NamedTuple):
    """The steps in which the buttons count, from the landing to the clear."""

    states: np.ndarray
    actions: np.ndarray
    """With the weapon axis."""
    fight: int
    """The first step of the last fight."""


def demonstrate(
    cartridge: Cartridge,
    stage: Stage,
    presses: buttons.Presses,
    tables: SceneTables,
    settings: SceneSettings,
) -> Demonstration:
    """Follow a route that reaches the boss."""
    console, start = Interpreter(cartridge), stage_start(cartridge, stage)
    console.load(convert_snapshot(start.snapshot))
    masks = [*buttons.each_frame(buttons.after_frames(presses, buttons.length(start.presses)))]
    (state,) = now = np.zeros(1, ENV_STATE)
    for scene in state["scenes"]:
        read_scene(np.frombuffer(console.ram(), np.uint8), tables, scene)
    waits_at = to_machine(console.save())["pc"][0]
    states: list[np.ndarray] = []
    actions, fight, frame = [], None, 0

    while frame < len(masks) and not (before := console.state()).cleared:
        state["machine"], mask = to_machine(console.save())[0], masks[frame]
        weapon = 0
        if mask & buttons.START:
            frame = _pass_menu(console, masks, frame)
            weapon = 1 + console.state().weapon
        frames = 1
        while frames < settings.episodes.frame_skip and masks[frame + frames :][:1] == [mask]:
            frames += 1
        mask = masks[min(frame, len(masks) - 1)]
        console.run(mask, frames - 1)
        ram = np.frombuffer(console.ram(), np.uint8)
        console.run(mask)
        action, frame = _action(mask, console.state().climbing), frame + frames

        # In a frame that lags, the game is part way through a routine.
        if not before.waiting and abs(state["machine"]["pc"] - waits_at) <= 3:
            if fight is None and before.fighting and ram[memory.BOSS] == stage.number:
                fight = len(states)
            states.append(now.copy())
            actions.append([*action, weapon])
        state["held"] = buttons.as_sent(mask)
        state["actions"][:-1], state["actions"][-1] = state["actions"][1:], action
        push(state["scenes"], state["scenes"][-1])
        read_scene(ram, tables, state["scenes"][-1])
        if settings.memory:
            remember(state["memory"], state["scenes"])
        if settings.courses:
            follow(state["memory"]["courses"], state["scenes"])
    whole = np.frombuffer(bytearray().join(each.tobytes() for each in states), ENV_STATE)
    return Demonstration(whole, np.array(actions), len(states) - 1 if fight is None else fight)


def vary_weapons(
    states: np.ndarray, choices: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The ``weapons`` of some steps' features, and their choices on the weapon axis.

    A route takes each weapon in one step, which is too few to learn from. So in some steps another
    is put in his hand, and the choice is then the route's.
    """
    rams = states["machine"]["ram"]
    own = rams[:, memory.WEAPON].astype(int)
    wanted = np.where(choices > 0, choices - 1, own)
    others = rng.integers(len(memory.WEAPON_NAMES), size=len(own)) * (rng.random(len(own)) < 0.5)
    held = np.where(rng.random(len(own)) < VARIED, others, own)
    empty = [memory.empty_weapons(ram.tobytes()) for ram in rams]
    return np.column_stack([held, empty]), (1 + wanted) * (held != wanted)


def _action(mask: int, climbing: bool) -> list[int]:
    """A search may press two directions at once. On a ladder, the later one counts."""
    held = ([index for index, each in enumerate(axis) if mask & each] or [0] for axis in AXES)
    return [own[-1 if climbing else 0] for own in held]


def _pass_menu(console: Interpreter, masks: list[int], frame: int) -> int:
    """Play the weapon menu's script. Returns the first frame after it."""
    end = frame + HELD_FRAMES + MENU_FRAMES
    while frame < len(masks):
        ram = console.ram()
        if memory.is_menu_open(ram):
            end = frame + 1 + MENU_FRAMES
        if frame >= end and ram[memory.FLAGS] & memory.STUNNED != memory.BEAMING_IN:
            break
        console.run(masks[frame])
        frame += 1
    return frame
