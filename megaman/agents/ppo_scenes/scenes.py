"""A scene: all that one picture shows, as numbers. Here it is read from memory instead.

Nothing is in it that the picture lacks, so whatever is learned from scenes can be played from
pixels. Positions are in the picture's own pixels.
"""

from typing import Any, NamedTuple

import numpy as np

from megaman.backends import memory
from megaman.backends.cartridge import BANK, ROM_START, Cartridge, Stage
from megaman.backends.retro.emulator import CROPPED, PICTURE_SHAPE
from megaman.stage.tiles import (
    COLUMNS,
    LIFTABLE_BLOCK,
    ROWS,
    TILE,
    Tile,
    liftable_blocks,
    read_collision_map,
)
from shared.jit import jit

HEIGHT, WIDTH, _ = PICTURE_SHAPE
ACROSS = WIDTH // TILE
MOST_OBJECTS = 1 + len(memory.ENEMY_SLOTS)
SLOTS = np.r_[memory.BOSS_SLOT, memory.ENEMY_SLOTS, memory.BOSS_SLOT + 1 : memory.FIRST_ENEMY_SLOT]
"""His own shots come last. They are objects too, since some enemies' shots look the same."""
PILLAR_TIP = 24
"""A pillar of flame is placed this far above its centre, which is often hidden in its pipe."""
INSIDE_PLATFORM = (8, 12)
"""So near a flying platform's centre, across and down, a shot cannot be told from it."""
SPRITES = 512
"""The game's own numbers for its sprites: first those of poses, then those of kinds of object."""
FLASH_SPRITE = 0x1A
"""The boss's when it is hit."""
GROUNDS = len(Tile)
METER = (35, 5)
"""The row and column, in a frame, of the last point on the meter of the weapon in hand."""

OBJECT = np.dtype([("x", "i2"), ("y", "i2"), ("sprite", "i2")])
SCENE = np.dtype(
    [
        ("x", "i2"),
        ("y", "i2"),
        ("sprite", "i2"),
        ("facing", "i2"),  # 1 for right, -1 for left, and 0 on a ladder, where it does not show.
        ("offset", "i2"),  # The x of the centre of the first column of tiles.
        ("count", "i2"),
        ("objects", OBJECT, MOST_OBJECTS),  # Enemies, shots, platforms, items and the orb.
        ("tiles", "u1", (ROWS, ACROSS)),
    ],
    align=True,
)


class SceneTables(NamedTuple):
    """What it takes from the ROM to read a stage's scenes."""

    tiles: np.ndarray
    """Every screen's, side by side."""
    sprites: np.ndarray
    """By pose, or 256 plus the kind, and then by the step of the animation."""
    fixtures: np.ndarray
    """For each tile that is a ``BLOCK``, the address that tells whether it is still there."""


def read_tables(cartridge: Cartridge, stage: Stage) -> SceneTables:
    """Decode the tables. The practice cartridge has one picture for him, and one for each kind."""
    tiles = np.hstack([*read_collision_map(cartridge, stage).tiles])
    tiles[tiles == Tile.BACKGROUND] = Tile.AIR
    fixtures = np.zeros(tiles.shape, np.int16)
    for offset, screen, rows, columns in liftable_blocks(cartridge, stage):
        fixtures[:, screen * COLUMNS :][rows, columns] = memory.FIXTURES + offset
    sprites = np.zeros((2, 256, 16), np.int16)
    sprites[1] = np.arange(256)[:, None]
    rom = np.frombuffer(cartridge.program, np.uint8)
    for half, table in zip(sprites, cartridge.tables.animations or (), strict=False):
        pointers = rom[table : table + 512].view("<u2").astype(int)
        starts = table // BANK * BANK + (pointers - ROM_START) % BANK
        half[:] = rom[starts[:, None] + 1 + np.arange(16)]  # The first byte is the timing.
    sprites[1] += 256
    return SceneTables(tiles, sprites.reshape(SPRITES, 16), fixtures)


@jit()
def _place(ram: np.ndarray, slot: int, left: int, sprites: np.ndarray) -> tuple[Any, Any, Any]:
    x = np.int64(ram[memory.SCREEN + slot]) * 256 + ram[memory.X + slot] - left
    y, pose = np.int64(ram[memory.Y + slot]), np.int64(ram[memory.POSE + slot])
    if pose == memory.BY_KIND:
        row = 256 + np.int64(ram[memory.KIND + slot])
    else:
        row = pose + (ram[memory.POSE_VARIANT + slot] >> 4) & 255
    sprite = sprites[row, ram[memory.ANIMATION + slot] >> 4]
    if slot == memory.BOSS_SLOT and ram[memory.BOSS_FLASH] and ram[memory.BOSS_FLASH] + 1 & 2:
        sprite = FLASH_SPRITE
    return x, (y - 256 if y > memory.ABSENT else y) - CROPPED, sprite


@jit()
def _is_inside_a_platform(ram: np.ndarray, shot: int) -> bool:
    for slot in range(memory.FIRST_ENEMY_SLOT, memory.ORB_SLOT + 1):
        if ram[memory.KIND + slot] == memory.FLYING_PLATFORM:
            across = abs(memory.across(ram, slot) - memory.across(ram, shot))
            down = abs(np.int64(ram[memory.Y + slot]) - np.int64(ram[memory.Y + shot]))
            if across <= INSIDE_PLATFORM[0] and down <= INSIDE_PLATFORM[1]:
                return True
    return False


@jit()
def read_scene(ram: np.ndarray, tables: SceneTables, scene: np.void) -> None:
    """Fill in a scene. A picture shows the memory of the frame before it."""
    camera = np.int64(ram[memory.CAMERA + 1]) * 256 + ram[memory.CAMERA]
    x, y, scene["sprite"] = _place(ram, 0, camera + CROPPED, tables.sprites)
    scene["x"], scene["y"] = min(max(x, 0), WIDTH - 1), min(max(y, 0), HEIGHT - 1)
    flags = ram[memory.FLAGS]
    scene["facing"] = 0 if flags & memory.ON_LADDER else 1 if flags & memory.FACING_RIGHT else -1

    scene["offset"] = -camera % TILE
    first = (camera + CROPPED + scene["offset"]) // TILE
    for row in range(ROWS):
        for column in range(ACROSS):
            at = np.uint64(min(first + column, tables.tiles.shape[1] - 1))
            tile = tables.tiles[row, at]
            gone = tile == Tile.BLOCK and ram[tables.fixtures[row, at]] != LIFTABLE_BLOCK
            scene["tiles"][row, column] = 0 if gone else tile

    scene["count"] = 0
    for slot in SLOTS:
        if ram[memory.Y + slot] == memory.ABSENT or scene["count"] == MOST_OBJECTS:
            continue
        x, y, sprite = _place(ram, slot, camera + CROPPED, tables.sprites)
        by_kind = ram[memory.POSE + slot] == memory.BY_KIND
        hidden = by_kind and ram[memory.FLAGS + slot] & memory.INVISIBLE != 0
        if by_kind and ram[memory.KIND + slot] == memory.FLAME_PILLAR:
            y -= PILLAR_TIP
            column = min(max(x - scene["offset"] + TILE // 2, 0) // TILE, ACROSS - 1)
            hidden |= scene["tiles"][max(y + CROPPED - 4, 0) // TILE, column] == Tile.SOLID
        if by_kind and ram[memory.KIND + slot] == memory.PLATFORM_SHOT:
            hidden |= _is_inside_a_platform(ram, slot)
        if 0 <= x < WIDTH and 0 <= y < HEIGHT and not hidden:
            entry = scene["objects"][scene["count"]]
            entry["x"], entry["y"], entry["sprite"] = x, y, sprite
            scene["count"] += 1


def meter_is_empty(frame: np.ndarray) -> bool:
    """Its points go black from the top. The buster has no meter, nor has the practice cartridge."""
    return not frame[METER].any()


@jit()
def scroll(newer: np.void, older: np.void) -> int:
    """How far the camera went right, going by where the tiles begin."""
    return (older["offset"] - newer["offset"] + TILE // 2) % TILE - TILE // 2


@jit()
def push(stack: np.ndarray, scene: np.void) -> None:
    """Add the newest scene to a stack, whose oldest goes."""
    for older in range(len(stack) - 1):
        stack[older] = stack[older + 1]
    stack[-1] = scene
