"""The policy's memory of slow objects: how far each has come since it last turned round.

A flying platform turns, fires and changes its climb at fixed points of its way, which three scenes
do not show. Like the tracks, this is kept from the scenes alone.
"""

import numpy as np

from megaman.agents.ppo_scenes.scenes import scroll
from megaman.stage.tiles import TILE
from shared.jit import jit, to_int

MOST_COURSES, HEIGHTS = 8, 5
SLOW = 5
"""Pixels a step. Anything faster is not followed."""
TURNED = 3
"""Pixels back from the farthest point. Fewer may be the detector's error."""
MISSED, ESTABLISHED = 3, 3
"""A course may go unseen for the first many steps, once it has been seen in the second many."""
LEG = 32
"""Pixels that a platform goes between two changes of its climb."""
A_COURSE = 6
"""Features."""

COURSE = np.dtype(
    [(name, "i2") for name in ("age", "unseen", "x", "way", "turned_at", "farthest")]
    + [("ys", "i2", HEIGHTS)]
)
"""An ``age`` of 0 marks one that is not in use. The ``ys`` are the last steps', newest first."""


@jit()
def _camera_move(scenes: np.ndarray) -> int:
    """Running on a platform takes him half a tile in a step, which the tiles leave ambiguous."""
    moved, facing = scroll(scenes[-1], scenes[-2]), scenes[-1]["facing"]
    return to_int(moved + TILE * facing * (moved * facing <= 1 - TILE // 2))


@jit()
def _extend(course: np.void, x: int, y: int) -> None:
    for older in range(HEIGHTS - 1, 0, -1):
        course["ys"][older] = course["ys"][older - 1]
    course["x"], course["ys"][0], course["age"] = x, y, min(course["age"] + 1, 999)
    beyond = x - course["farthest"]
    if abs(beyond) >= TURNED and beyond * course["way"] <= 0:
        course["way"], course["turned_at"] = np.sign(beyond), course["farthest"]
    if beyond * course["way"] > 0:
        course["farthest"] = x


@jit()
def follow(courses: np.ndarray, scenes: np.ndarray) -> None:
    """Take in the newest of the stacked scenes. The oldest courses have first pick of objects."""
    objects, moved = scenes[-1]["objects"][: scenes[-1]["count"]], _camera_move(scenes)
    taken, kept = np.zeros(len(objects), np.bool_), 0
    for index in range(MOST_COURSES):
        course = courses[index]
        if not course["age"]:
            break
        course["x"] -= moved
        course["turned_at"] -= moved
        course["farthest"] -= moved
        least, match = SLOW + 2 * course["unseen"] + 1, -1
        for other in range(len(objects)):
            entry = objects[other]
            gap = max(abs(entry["x"] - course["x"]), abs(entry["y"] - course["ys"][0]))
            if gap < least and not taken[other]:
                least, match = gap, other
        if match >= 0:
            taken[match], course["unseen"] = True, 0
            _extend(course, to_int(objects[match]["x"]), to_int(objects[match]["y"]))
        else:
            course["unseen"] += 1
        if course["unseen"] <= MISSED * (course["age"] >= ESTABLISHED):
            courses[kept], kept = course, kept + 1
    for index in range(kept, MOST_COURSES):
        courses[index]["age"] = 0
    for other in range(len(objects)):
        if not taken[other] and kept < MOST_COURSES:
            course, kept = courses[kept], kept + 1
            course["age"], course["unseen"], course["way"] = 1, 0, 0
            course["x"] = course["turned_at"] = course["farthest"] = objects[other]["x"]
            course["ys"][:] = objects[other]["y"]


@jit()
def describe_course(courses: np.ndarray, entry: np.void, out: np.ndarray) -> None:
    """Write the features of an object of the newest scene, if it has been followed for a while."""
    for course in courses:
        ys = course["ys"]
        if course["age"] >= ESTABLISHED and course["x"] == entry["x"] and ys[0] == entry["y"]:
            legs = abs(course["x"] - course["turned_at"]) / LEG
            out[0], out[1] = course["way"], min(legs, 3) - 1
            out[2], out[3] = np.sin(2 * np.pi * legs), np.cos(2 * np.pi * legs)
            out[4], out[5] = np.tanh((ys[0] - ys[2]) / 2), np.tanh((ys[0] - ys[-1]) / 4)
            return
