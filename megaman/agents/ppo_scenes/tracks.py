"""The policy's memory: how long each object has stood still, and where one stood until lately.

That is what times a vanishing block or a beam. It is kept from the scenes alone, in play too.
"""

import numpy as np

from megaman.agents.ppo_scenes.courses import COURSE, MOST_COURSES
from megaman.agents.ppo_scenes.scenes import MOST_OBJECTS, scroll
from shared.jit import jit

STILL = 3
"""An object within this many pixels of a track's place has not moved."""
MISSED = 2
"""Steps for which a track may go unseen, and be taken for the detector's miss."""
SETTLED, REMEMBERED = 6, 40
"""An object that stood still for the first many steps is remembered for the second many."""
MOST_TRACKS = MOST_OBJECTS + 8

TRACK = np.dtype([(name, "i2") for name in ("x", "y", "sprite", "age", "unseen")])
TRACKS = np.dtype(
    [("count", "i2"), ("tracks", TRACK, MOST_TRACKS), ("courses", COURSE, MOST_COURSES)]
)


@jit()
def find_track(memory: np.void, entry: np.void) -> int:
    """The index of an object's, or the count if it has none."""
    for index in range(memory["count"]):
        track = memory["tracks"][index]
        if max(abs(track["x"] - entry["x"]), abs(track["y"] - entry["y"])) <= STILL:
            return index
    return int(memory["count"])


@jit()
def remember(memory: np.void, scenes: np.ndarray) -> None:
    """Take the newest of the stacked scenes into a ``TRACKS``."""
    now, tracks, moved = scenes[-1], memory["tracks"], scroll(scenes[-1], scenes[-2])
    for index in range(memory["count"]):
        tracks[index]["x"] -= moved
        tracks[index]["unseen"] += 1
    for index in range(now["count"]):
        entry = now["objects"][index]
        own = find_track(memory, entry)
        if own < memory["count"]:
            track = tracks[own]
            track["age"] = track["age"] + track["unseen"] if track["unseen"] <= 1 + MISSED else 0
            track["age"], track["sprite"] = min(track["age"], 999), entry["sprite"]
            track["unseen"] = 0
    kept = 0
    for index in range(memory["count"]):
        track = tracks[index]
        if track["unseen"] <= (REMEMBERED if track["age"] >= SETTLED else 0):
            tracks[kept] = track
            kept += 1
    memory["count"] = kept
    for index in range(now["count"]):
        entry = now["objects"][index]
        if find_track(memory, entry) == memory["count"] < MOST_TRACKS:
            track = tracks[memory["count"]]
            track["x"], track["y"], track["sprite"] = entry["x"], entry["y"], entry["sprite"]
            track["age"] = track["unseen"] = 0
            memory["count"] += 1
