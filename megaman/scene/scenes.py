"""A scene: all that one picture shows, as numbers. Here it is read from memory instead.

Nothing is in it that the picture lacks, so whatever is learned from scenes can be played from
pixels. Positions are in the picture's own pixels.
"""

from typing import Any, NamedTuple

import numpy as np

from megaman.console import memory
from megaman.console.cartridge import Cartridge
from megaman.console.emulator import PICTURE_SHAPE
from megaman.processor.instructions import BANK, ROM_START
from megaman.stage.tiles import ROWS, TILE, CollisionMap, Tile
from shared.jit import jit

HEIGHT, WIDTH, _ = PICTURE_SHAPE
CROPPED = 8
"""The picture lacks this many of the console's pixels on each side."""
ACROSS = WIDTH // TILE
MOST_THINGS = 1 + len(memory.ENEMY_SLOTS)
LOOKS = 512
"""The game's own numbers for its sprites: first those of poses, then those of kinds of object."""
FLASH_LOOK = 0x1A
GROUNDS = 4
"""Air, solid, ladder and spike, as ``Tile`` numbers them."""

THING = np.dtype([("x", "i2"), ("y", "i2"), ("look", "i2")])
SCENE = np.dtype(
    [
        ("x", "i2"),
        ("y", "i2"),
        ("look", "i2"),
        ("facing", "i2"),  # 1 for right, -1 for left, and 0 on a ladder, where it does not show.
        ("offset", "i2"),  # The x of the centre of the first column of tiles.
        ("count", "i2"),
        ("things", THING, MOST_THINGS),  # Enemies, their shots, platforms, items and the orb.
        ("tiles", "u1", (ROWS, ACROSS)),
    ],
    align=True,
)


class Atlas(NamedTuple):
    """What it takes from the ROM to read a stage's scenes."""

    tiles: np.ndarray
    """Every screen's, side by side."""
    looks: np.ndarray
    """By pose, or 256 plus the kind, and then by the step of the animation."""


def read_atlas(cartridge: Cartridge, collision: CollisionMap) -> Atlas:
    """Decode the tables. The practice cartridge has one picture for him, and one for each kind."""
    grounds = np.array([Tile.AIR, Tile.SOLID, Tile.LADDER, Tile.SPIKE, Tile.SOLID, 0, 0], np.uint8)
    looks = np.zeros((2, 256, 16), np.int16)
    looks[1] = np.arange(256)[:, None]
    rom = np.frombuffer(cartridge.program, np.uint8)
    for half, table in zip(looks, cartridge.tables.animations or (), strict=False):
        pointers = rom[table : table + 512].view("<u2").astype(int)
        starts = table // BANK * BANK + (pointers - ROM_START) % BANK
        half[:] = rom[starts[:, None] + 1 + np.arange(16)]  # The first byte is the timing.
    looks[1] += 256
    return Atlas(np.hstack([*grounds[collision.tiles]]), looks.reshape(LOOKS, 16))


@jit()
def _place(ram: np.ndarray, slot: int, left: int, looks: np.ndarray) -> tuple[Any, Any, Any]:
    x = np.int64(ram[memory.SCREEN + slot]) * 256 + ram[memory.X + slot] - left
    y, pose = np.int64(ram[memory.Y + slot]), np.int64(ram[memory.POSE + slot])
    if pose == memory.BY_KIND:
        row = 256 + np.int64(ram[memory.KIND + slot])
    else:
        row = pose + (ram[memory.POSE_VARIANT + slot] >> 4) & 255
    look = looks[row, ram[memory.ANIMATION + slot] >> 4]
    if slot == memory.BOSS_SLOT and ram[memory.BOSS_FLASH] and ram[memory.BOSS_FLASH] + 1 & 2:
        look = FLASH_LOOK
    return x, (y - 256 if y > memory.ABSENT else y) - CROPPED, look


@jit()
def read_scene(ram: np.ndarray, atlas: Atlas, scene: np.void) -> None:
    """Fill in a scene. A picture shows the memory of the frame before it."""
    camera = np.int64(ram[memory.CAMERA + 1]) * 256 + ram[memory.CAMERA]
    x, y, scene["look"] = _place(ram, 0, camera + CROPPED, atlas.looks)
    scene["x"], scene["y"] = min(max(x, 0), WIDTH - 1), min(max(y, 0), HEIGHT - 1)
    flags = ram[memory.FLAGS]
    scene["facing"] = 0 if flags & memory.ON_LADDER else 1 if flags & memory.FACING_RIGHT else -1

    scene["offset"] = -camera % TILE
    first = (camera + CROPPED + scene["offset"]) // TILE
    for column in range(ACROSS):
        scene["tiles"][:, column] = atlas.tiles[:, min(first + column, atlas.tiles.shape[1] - 1)]

    scene["count"] = 0
    for index in range(MOST_THINGS):
        slot = memory.FIRST_ENEMY_SLOT + index - 1 if index else memory.BOSS_SLOT
        x, y, look = _place(ram, slot, camera + CROPPED, atlas.looks)
        by_kind = ram[memory.POSE + slot] == memory.BY_KIND
        hidden = by_kind and ram[memory.FLAGS + slot] & memory.INVISIBLE
        if 0 <= x < WIDTH and 0 <= y < HEIGHT and not hidden:
            thing = scene["things"][scene["count"]]
            thing["x"], thing["y"], thing["look"] = x, y, look
            scene["count"] += 1
