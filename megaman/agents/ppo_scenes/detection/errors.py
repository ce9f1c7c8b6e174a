"""The detector's errors on new frames, which training makes again in scenes from memory.

So the policy learns with what it will get in play, and no picture has to be drawn for it.
"""

from typing import Any, NamedTuple

import numpy as np

from megaman.agents.ppo_scenes.scenes import HEIGHT, MOST_OBJECTS, SPRITES, WIDTH
from megaman.stage.tiles import TILE
from shared.jit import jit, to_int

KEPT = 32
"""The latest outcomes of each kind."""
SAME = 8
"""What was seen within this many pixels of an object is taken for it."""
NOTHING = -1
PLAYER, OBJECT, FRAME = 0, SPRITES, 2 * SPRITES
"""The first of the kinds for the player's sprites, for the objects', and for the whole frame."""
KINDS = FRAME + 8
OUTCOME = np.dtype([(name, "i2") for name in ("right", "down", "sprite", "other")])
"""How far off a thing was seen, and as what; the player's ``other`` is 1 if he faced the wrong way.
A frame's has an object that was not there, placed from the player, and the error in ``offset``."""


class Errors(NamedTuple):
    """A ring of outcomes for each kind."""

    outcomes: np.ndarray
    counts: np.ndarray

    @classmethod
    def none(cls) -> "Errors":
        return cls(np.zeros((KINDS, KEPT), OUTCOME), np.zeros(KINDS, np.int64))


@jit()
def _keep(errors: Errors, kind: int, right: int, down: int, sprite: int, other: int) -> None:
    outcome = errors.outcomes[kind, errors.counts[kind] % KEPT]
    outcome["right"], outcome["down"], outcome["sprite"] = right, down, sprite
    outcome["other"] = other
    errors.counts[kind] += 1


@jit()
def record(errors: Errors, seen_scenes: np.ndarray, true_scenes: np.ndarray) -> None:
    """Take in how a batch of frames was read."""
    for frame in range(len(seen_scenes)):
        seen, true = seen_scenes[frame], true_scenes[frame]
        right, down = seen["x"] - true["x"], seen["y"] - true["y"]
        turned = 0 if seen["facing"] == true["facing"] else 1
        _keep(errors, PLAYER + true["sprite"], right, down, to_int(seen["sprite"]), turned)
        unmatched = np.ones(seen["count"], np.bool_)
        for index in range(true["count"]):
            entry, least, match = true["objects"][index], SAME + 1, NOTHING
            right, down, sprite = 0, 0, NOTHING
            for rival in range(seen["count"]):
                other = seen["objects"][rival]
                across, below = other["x"] - entry["x"], other["y"] - entry["y"]
                gap = max(abs(across), abs(below))
                if unmatched[rival] and gap < least:
                    least, match, right, down, sprite = gap, rival, across, below, other["sprite"]
            if match != NOTHING:
                unmatched[match] = False
            _keep(errors, OBJECT + entry["sprite"], right, down, sprite, 0)
        right, down, sprite = 0, 0, NOTHING
        for rival in range(seen["count"]):
            if unmatched[rival] and sprite == NOTHING:
                other = seen["objects"][rival]
                right, down, sprite = (
                    other["x"] - true["x"],
                    other["y"] - true["y"],
                    other["sprite"],
                )
        slip = (seen["offset"] - true["offset"] + TILE // 2) % TILE - TILE // 2
        _keep(errors, FRAME + true["offset"] % (KINDS - FRAME), right, down, sprite, slip)


@jit()
def _draw(errors: Errors, kind: int, x: int, y: int, unseen: int, salt: int) -> tuple[Any, ...]:
    """A thing's x, y, sprite and ``other``, after one of its kind's outcomes.

    What stands still is misread in the same way again, as it is in play.
    """
    if not errors.counts[kind]:
        return x, y, unseen, 0
    draw = ((x * 256 + y) * KINDS + kind + salt) * 0x2545F491 >> 20
    draw = (draw ^ draw >> 11) * 0x2545F491 >> 20
    outcome = errors.outcomes[kind, draw % min(errors.counts[kind], KEPT)]
    x, y = x + outcome["right"], y + outcome["down"]
    x, y = min(max(x, 0), WIDTH - 1), min(max(y, 0), HEIGHT - 1)
    return x, y, to_int(outcome["sprite"]), to_int(outcome["other"])


@jit()
def misread(scene: np.void, errors: Errors, salt: int) -> None:
    """Turn a true scene into one that the detector might give. ``salt`` chooses which."""
    objects, kept = scene["objects"], 0
    own_x, own_y, offset = to_int(scene["x"]), to_int(scene["y"]), to_int(scene["offset"])
    for index in range(scene["count"]):
        x, y, sprite = (
            to_int(objects[index]["x"]),
            to_int(objects[index]["y"]),
            to_int(objects[index]["sprite"]),
        )
        entry = objects[kept]
        entry["x"], entry["y"], entry["sprite"], _ = _draw(
            errors, OBJECT + sprite, x, y, sprite, salt
        )
        kept += entry["sprite"] != NOTHING
    kind = FRAME + offset % (KINDS - FRAME)
    x, y, sprite, slip = _draw(errors, kind, own_x, own_y, NOTHING, salt)
    if sprite != NOTHING and kept < MOST_OBJECTS:
        objects[kept]["x"], objects[kept]["y"], objects[kept]["sprite"] = x, y, sprite
        kept += 1
    scene["count"], scene["offset"] = kept, min(max(offset + slip, 0), TILE - 1)
    sprite = to_int(scene["sprite"])
    drawn = _draw(errors, PLAYER + sprite, own_x, own_y, sprite, salt + offset * KINDS << 16)
    scene["x"], scene["y"], scene["sprite"], turned = drawn
    if turned:
        scene["facing"] = -scene["facing"] or 1


def accuracy(seen: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The shares of a batch that it got right, positions to within two pixels."""
    slots = np.arange(MOST_OBJECTS)
    ours, theirs = slots < seen["count"][:, None], slots < true["count"][:, None]
    gaps = [
        abs(seen["objects"][axis][:, :, None] - true["objects"][axis][:, None]) for axis in "xy"
    ]
    pairs = (np.maximum(*gaps) <= 2) & ours[:, :, None] & theirs[:, None]
    shares = {
        "player": np.maximum(*(abs(seen[axis] - true[axis]) for axis in "xy")) <= 2,
        "facing": seen["facing"] == true["facing"],
        "sprite": seen["sprite"] == true["sprite"],
        "offset": seen["offset"] == true["offset"],
        "tiles": seen["tiles"] == true["tiles"],
        "things_found": pairs.any(axis=1)[theirs],
        "things_real": pairs.any(axis=2)[ours],
    }
    return {name: float(share.mean()) for name, share in shares.items() if share.size}
