"""Minecraft 1.11's physics for a player in the air, over floors that each have one opening.

A body and an opening are NumPy records, so that compiled code can use their fields by name.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from shared.jit import jit

Record = Any
"""One element of a structured array."""

TICK_SECONDS = 0.05
START = (0.5, 192.0, 0.5)
GROUND = 4
HALF_WIDTH, BODY_HEIGHT, EYE_HEIGHT = 0.3, 1.8, 1.62
GRAVITY, AIR_CONTROL, INPUT_SCALE, STILL = 0.08, 0.02, 0.98, 0.003
FALL_DRAG, SIDE_DRAG = float(np.float32(0.98)), 0.91


class Action(IntEnum):
    """Named as the player sees them, facing +z and looking straight down."""

    WAIT = 0
    FORWARD = 1
    BACK = 2
    LEFT = 3
    RIGHT = 4


PUSH_X = np.array([0.0, 0.0, 0.0, 1.0, -1.0])
PUSH_Z = np.array([0.0, 1.0, -1.0, 0.0, 0.0])


class Status(IntEnum):
    """How a fall stands."""

    FALLING = 0
    LANDED = 1
    CRASHED = 2


MOTION = [(name, "f8") for name in ("x", "y", "z", "vx", "vy", "vz")]
BODY = np.dtype([*MOTION, ("level", "i8"), ("status", "i8")])
"""The feet's position, the velocity in blocks a tick, and the index of the next opening."""
BODY_AT_START = (*START, 0.0, 0.0, 0.0, 0, Status.FALLING.value)

OPENING = np.dtype([("x", "f8"), ("z", "f8"), ("top", "f8"), ("width", "f8")])
"""A square hole, by its centre, in a floor one block thick. A course's last one is the pool."""


def new_body() -> Record:
    """A body at the start, at rest."""
    return np.array([BODY_AT_START], BODY)[0]


@jit()
def tick(body: Record, course: np.ndarray, push_x: float, push_z: float) -> None:
    """One game tick, with the movement input along each axis from -1 to 1."""
    vx = body["vx"] if abs(body["vx"]) >= STILL else 0.0
    vy = body["vy"] if abs(body["vy"]) >= STILL else 0.0
    vz = body["vz"] if abs(body["vz"]) >= STILL else 0.0
    push_x, push_z = push_x * INPUT_SCALE, push_z * INPUT_SCALE
    gain = AIR_CONTROL / max(math.hypot(push_x, push_z), 1.0)
    vx, vz = vx + push_x * gain, vz + push_z * gain

    # The game moves a body down first, and sideways only then.
    body["y"] += vy
    opening = course[body["level"]]
    if body["y"] < opening["top"]:
        if clearance(body, opening) < 0:
            body["y"], body["status"] = opening["top"], Status.CRASHED.value
        elif body["level"] == len(course) - 1:
            body["y"], body["status"] = max(body["y"], opening["top"] - 1), Status.LANDED.value
        else:
            body["level"] += 1
    if body["status"] == Status.FALLING.value:
        body["vx"], body["vz"] = vx, vz
        move_sideways(body, course, vx, vz)
        body["vx"] *= SIDE_DRAG
        body["vz"] *= SIDE_DRAG
        body["vy"] = (vy - GRAVITY) * FALL_DRAG


@jit()
def move_sideways(body: Record, course: np.ndarray, dx: float, dz: float) -> None:
    """Move sideways. Inside a gap, its walls stop the body."""
    x, z = body["x"] + dx, body["z"] + dz
    body["x"], body["z"] = x, z
    gap = course[max(body["level"] - 1, 0)]
    if body["level"] > 0 and body["y"] + BODY_HEIGHT > gap["top"] - 1:
        room = gap["width"] / 2 - HALF_WIDTH
        body["x"] = min(max(x, gap["x"] - room), gap["x"] + room)
        body["z"] = min(max(z, gap["z"] - room), gap["z"] + room)
        body["vx"] *= body["x"] == x
        body["vz"] *= body["z"] == z


@jit()
def clearance(body: Record, opening: Record) -> float:
    """The room between a body and an opening's nearest edge. Below 0, it hits the rim."""
    off_centre = max(abs(body["x"] - opening["x"]), abs(body["z"] - opening["z"]))
    return opening["width"] / 2 - HALF_WIDTH - off_centre


def _heights() -> np.ndarray:
    heights, vy = [START[1]], 0.0
    while heights[-1] >= GROUND:
        heights.append(heights[-1] + vy)
        vy = (vy - GRAVITY) * FALL_DRAG
    return np.array(heights)


HEIGHTS = _heights()
"""The feet's height after each tick of a free fall, the last being below the ground."""


@jit()
def ticks_between(y: float, top: float) -> int:
    """How many sideways moves are left to a falling body before it meets a floor."""
    return int(((top <= HEIGHTS) & (y - 1e-9 > HEIGHTS)).sum())


@jit()
def glide(ticks: int) -> float:
    """How far a sideways speed of one block a tick carries in that many ticks."""
    return (1 - SIDE_DRAG**ticks) / (1 - SIDE_DRAG)


@jit()
def predict_miss(body: Record, opening: Record) -> tuple[float, float]:
    """Where coasting would take a body, from an opening's centre."""
    reach = glide(ticks_between(body["y"], opening["top"]))
    x, z = body["x"] + body["vx"] * reach, body["z"] + body["vz"] * reach
    return x - opening["x"], z - opening["z"]
