"""How rash a landing on a flying platform was, whether or not it went well.

The game lets him land only in the frame in which his feet cross a platform's top. One that is
rising passes them about one time in twelve, and he falls through. That is too seldom to learn from,
so training charges for the risk at every landing.
"""

import numpy as np

from megaman.backends import memory
from shared.jit import jit, to_int

REDRAW_EVERY = 64
"""Frames between a platform's draws of whether to rise, sink or keep level."""
JUMP_SPEED, GRAVITY, SLACK = 4.87, 0.25, 2
"""In pixels and frames."""
ABOVE, REACH = (22, 26), 23
"""Where he can be from the centre of a platform that he stands on."""
RISING, REDRAWN, HOP = 1.0, 1 / 3, 0.15
"""The risk if it was rising throughout, if it drew again during the jump, and if it is the rising
one that he left. A full hop from that nearly always lands."""


@jit()
def platform_under(ram: np.ndarray) -> int:
    """The slot of the one that he stands on, or 0."""
    for slot in range(memory.FIRST_ENEMY_SLOT, memory.ORB_SLOT + 1):
        if ram[memory.KIND + slot] == memory.FLYING_PLATFORM and ram[memory.RISE] >= 0x80:
            below = to_int(ram[memory.Y + slot]) - to_int(ram[memory.Y])
            aside = abs(memory.across(ram, slot) - memory.across(ram, 0))
            if ABOVE[0] <= below <= ABOVE[1] and aside <= REACH:
                return slot
    return 0


@jit()
def landing_risk(ram: np.ndarray, slot: int, hop: bool) -> float:
    """Just after he has landed. A platform does not stop his fall's speed from growing, so that
    tells how long ago a full jump began."""
    fall = -(np.int8(ram[memory.RISE]) + ram[memory.RISE_FRACTION] / 256)
    since_draw = -to_int(ram[memory.TIMER + slot]) % REDRAW_EVERY
    if since_draw < (JUMP_SPEED + fall) / GRAVITY + SLACK:
        return REDRAWN
    rising = ram[memory.RISE + slot] == 0 and ram[memory.RISE_FRACTION + slot] != 0
    return rising * (HOP if hop else RISING)


@jit()
def rash_landings(states: np.ndarray) -> np.ndarray:
    """Call it after each step. Returns the risk of the landing in each, or 0."""
    risks = np.zeros(len(states), np.float32)
    for index in range(len(states)):
        state = states[index]
        ram = state["machine"]["ram"]
        slot = platform_under(ram)
        if slot and state["airborne"]:
            risks[index] = landing_risk(ram, slot, slot == state["platform"])
        state["airborne"] = not (slot or memory.is_standing(ram))
        if not state["airborne"]:
            state["platform"] = slot
    return risks
