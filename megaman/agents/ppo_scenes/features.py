"""The policy's input: the last scenes, its memory and its last actions, seen from the player."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np

from megaman.agents.ppo_scenes.courses import A_COURSE, describe_course
from megaman.agents.ppo_scenes.scenes import ACROSS, HEIGHT, WIDTH, scroll
from megaman.agents.ppo_scenes.tracks import TRACKS, find_track
from megaman.backends.memory import WEAPON_NAMES
from megaman.env import CHOICES, STACK, WEAPON_CHOICES, action_space
from megaman.stage.tiles import ROWS, TILE, Tile
from megaman.wrappers import PAST_ACTIONS
from shared.jit import jit, to_int

REACH = 5
"""How many tiles he sees exactly, each way."""
NEAREST = 8
"""How many objects he attends to."""
LONGEST_MOVE = 40
"""An object is taken for the nearest one of the scene before, within this many pixels."""
RECALLED = 96
"""An object that has gone counts as one while he is within this many pixels of where it stood."""
COARSE = 3
"""The whole picture's walls are also given, in squares of this many tiles."""

SELF = (
    7 + 4 * (STACK - 1) + ROWS + ACROSS + TILE // 2 + PAST_ACTIONS * CHOICES
    + 2 * (2 * REACH + 1) ** 2 + (ROWS // COARSE) * (ACROSS // COARSE)
)  # fmt: skip
ARMS = 2 * len(WEAPON_NAMES)
AN_OBJECT = 20
MARKS = 24
GROUND_CODES = np.zeros((len(Tile), 2), np.float32)
"""Two figures for each kind of tile. The first tells whether it holds him up or kills him."""
GROUND_CODES[[Tile.SOLID, Tile.SPIKE, Tile.LADDER]] = (1, 0), (-2, 0), (0, 2)
GROUND_CODES[[Tile.ICE, Tile.WATER, Tile.BLOCK, Tile.TRACK_GAP]] = (
    (1, -0.5),
    (0, -0.5),
    (1, 1),
    (0, -3),
)


class Layout(NamedTuple):
    """The sizes of the parts of the features, in order."""

    own_sprite: int
    own: int
    """The rest about him. If the stage has weapons, it ends with the one in hand, whether that is
    empty, and which of those after the buster are."""
    sprites: int
    """The objects', with -1 for none."""
    objects: int
    privileged: int
    """From memory, so they never reach the actor and are 0 in play: how near the distance is to
    each of some marks, four figures on health, the time without progress, and the teacher's
    hint."""

    @classmethod
    def of(cls, weapons: bool, courses: bool = False) -> "Layout":
        own, hint = SELF + ARMS * weapons, CHOICES + WEAPON_CHOICES * weapons
        return cls(1, own, NEAREST, NEAREST * (AN_OBJECT + A_COURSE * courses), MARKS + 5 + hint)

    def an_object(self) -> int:
        return self.objects // self.sprites

    def size(self) -> int:
        return sum(self)

    def features(self) -> gymnasium.spaces.Box:
        return gymnasium.spaces.Box(-np.inf, np.inf, (self.size(),), np.float32)

    def actions(self) -> gymnasium.spaces.MultiDiscrete:
        return action_space(self.own > SELF)


@jit()
def _limited(value: float) -> float:
    return min(max(value, -1.5), 1.5)


@jit()
def _describe_self(scenes: np.ndarray, actions: np.ndarray, out: np.ndarray) -> None:
    now = scenes[-1]
    column, within = divmod(now["x"] - now["offset"] + TILE // 2, TILE)
    row, below = divmod(now["y"] + TILE // 2, TILE)
    out[0], out[1] = now["x"] / 64 - WIDTH / 128, now["y"] / 64 - HEIGHT / 128
    out[2] = now["facing"]
    out[3], out[4] = within / 8 - 1, below / 8 - 1
    out[5], out[6] = np.sin(below * np.pi / 8), np.cos(below * np.pi / 8)
    at = 7
    for index in range(1, STACK):
        newer, older = scenes[index], scenes[index - 1]
        out[at] = _limited((newer["x"] - older["x"] + scroll(newer, older)) / 5)
        fall = newer["y"] - older["y"]
        out[at + 1], out[at + 2] = _limited(fall / 16), _limited(fall / 4)
        out[at + 3] = older["facing"]
        at += 4
    out[at + row], out[at + ROWS + now["x"] // TILE] = 1, 1
    out[at + ROWS + ACROSS + within // 2] = 1
    at += ROWS + ACROSS + TILE // 2
    for past in range(PAST_ACTIONS):
        shoot, way, jump = actions[past, 0], actions[past, 1], actions[past, 2]
        out[at + shoot], out[at + 2 + way], out[at + 7 + jump] = 1, 1, 1
        at += CHOICES

    tiles = now["tiles"]
    for down in range(row - REACH, row + REACH + 1):
        for right in range(column - REACH, column + REACH + 1):
            tile = tiles[min(max(down, 0), ROWS - 1), min(max(right, 0), ACROSS - 1)]
            weight = 1.0 if max(abs(down - row), abs(right - column)) <= 2 else 0.5
            out[at], out[at + 1] = weight * GROUND_CODES[tile, 0], weight * GROUND_CODES[tile, 1]
            at += 2
    for top in range(0, ROWS, COARSE):
        for left in range(0, ACROSS, COARSE):
            solid = 0
            for down in range(top, top + COARSE):
                for right in range(left, left + COARSE):
                    solid += GROUND_CODES[tiles[down, right], 0] == 1
            out[at], at = solid / COARSE**2, at + 1


@jit()
def _before(x: Any, y: Any, newer: np.void, older: np.void) -> tuple[Any, Any, int, int]:
    """Where an object was in the older scene, and how far it has gone since, right and down."""
    moved, least, found = scroll(newer, older), LONGEST_MOVE, (x, y, 0, 0)
    for index in range(older["count"]):
        other = older["objects"][index]
        right, down = x + moved - other["x"], y - other["y"]
        if abs(right) + abs(down) < least:
            least, found = abs(right) + abs(down), (x + moved - right, y - down, right, down)
    return found


@jit()
def _describe_place(scenes: np.ndarray, x: int, y: int, out: np.ndarray) -> None:
    now = scenes[-1]
    right, down = x - now["x"], y - now["y"]
    out[0], out[1], out[2], out[3] = right / 64, down / 64, abs(right) / 64, abs(down) / 64
    out[4], out[5] = _limited(right / 24), _limited(down / 16)
    out[6], out[7] = 2 * np.exp(-np.hypot(right, down) / 32), 2 * np.exp(-abs(down) / 12)
    out[8], out[9] = now["facing"] * np.sign(right), _limited((now["y"] - scenes[-2]["y"]) / 12)


@jit()
def _describe_motion(scenes: np.ndarray, x: int, y: int, out: np.ndarray) -> None:
    right, down = x - scenes[-1]["x"], y - scenes[-1]["y"]
    x, y, went_right, went_down = _before(x, y, scenes[-1], scenes[-2])
    out[10], out[11] = went_right / 8, went_down / 8
    out[12], out[13] = went_right * np.sign(right) / 8, went_down * np.sign(down) / 8
    _, _, went_right, went_down = _before(x, y, scenes[-2], scenes[-3])
    out[14], out[15] = went_right / 8, went_down / 8


@jit()
def _describe_objects(
    scenes: np.ndarray, memory: np.void, sprites: np.ndarray, each: int, out: np.ndarray
) -> None:
    """Those in the scene, and those that are remembered."""
    now, tracks = scenes[-1], memory["tracks"]
    shown = to_int(now["count"])
    gaps = np.full(shown + memory["count"] + 1, np.inf)
    for index in range(shown):
        entry = now["objects"][index]
        gaps[index] = np.hypot(entry["x"] - now["x"], entry["y"] - now["y"])
    for index in range(memory["count"]):
        gap = np.hypot(tracks[index]["x"] - now["x"], tracks[index]["y"] - now["y"])
        if tracks[index]["unseen"] and gap <= RECALLED:
            gaps[shown + index] = gap
    sprites[:] = -1
    for rank in range(NEAREST):
        index, own = to_int(gaps.argmin()), out[rank * each :]
        if gaps[index] == np.inf:
            return
        gaps[index], track = np.inf, index - shown
        if index < shown:
            entry = now["objects"][index]
            sprites[rank], track = entry["sprite"], find_track(memory, entry)
            _describe_place(scenes, to_int(entry["x"]), to_int(entry["y"]), own)
            _describe_motion(scenes, to_int(entry["x"]), to_int(entry["y"]), own)
            if each > AN_OBJECT:
                describe_course(memory["courses"], entry, own[AN_OBJECT:])
        else:
            sprites[rank] = tracks[track]["sprite"]
            _describe_place(scenes, to_int(tracks[track]["x"]), to_int(tracks[track]["y"]), own)
        if track < memory["count"]:
            age, unseen = tracks[track]["age"], tracks[track]["unseen"]
            own[16], own[17] = min(age / 16, 3), 1 - np.exp(-age / 4)
            own[18], own[19] = min(unseen, 2), unseen / 16


@jit()
def describe(
    scenes: np.ndarray,
    memory: np.void,
    actions: np.ndarray,
    weapon: int,
    empty: int,
    layout: Layout,
    out: np.ndarray,
) -> None:
    """Write the features of stacked scenes and past actions, newest last, over zeros."""
    out[0] = scenes[-1]["sprite"]
    _describe_self(scenes, actions, out[1:])
    if layout.own > SELF:
        arms, weapon = out[1 + SELF :], min(weapon, len(WEAPON_NAMES) - 1)
        arms[weapon] = 1
        for each in range(len(WEAPON_NAMES)):
            arms[len(WEAPON_NAMES) + each] = empty >> (each or weapon) & 1
    objects, each = out[1 + layout.own :], layout.objects // NEAREST
    _describe_objects(scenes, memory, objects[:NEAREST], each, objects[NEAREST:])


def scene_features(
    scenes: np.ndarray,
    actions: np.ndarray,
    weapons: Any = None,
    memories: Any = None,
    courses: bool = False,
) -> np.ndarray:
    """The features of a batch. Where there are ``weapons``, each has the one in hand, and a bit
    for each that is empty."""
    layout = Layout.of(weapons is not None, courses)
    features = np.zeros((len(scenes), layout.size()), np.float32)
    memories = np.zeros(len(scenes), TRACKS) if memories is None else memories
    for index, out in enumerate(features):
        weapon, empty = (0, 0) if weapons is None else map(int, weapons[index])
        describe(scenes[index], memories[index], actions[index], weapon, empty, layout, out)
    return features
