"""Where the player stands: by memory, or by the picture alone."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import HEIGHT, WIDTH, Frame
from pokemon.backends.gameboy.state import BEDROOM_PLAN, START_UP_CODE, Map, Position
from pokemon.backends.gameboy.text import COLUMNS, LEAST_CONTRAST, ROWS, brightness

# Tables in Red's and Blue's files.
MAP_HEADERS, MAP_BANKS, TILESETS = 0x01AE, 0xC23D, 0xC7BE
TILESET_BYTES, BANK_BYTES = 12, 0x4000
WATER = 0x14
BLACK_CELL = b"\xff" * 64
"""The practice cartridge has one sheet of scenery, which begins with this."""

MAPS = (Map.DOWNSTAIRS, Map.PALLET_TOWN, Map.LAB)
PLAYER = 8
"""The player stands this many tiles from the screen's top and left. A step is two tiles."""
PLAYER_PIXEL, CELL = 8 * PLAYER, 16
"""The same distance, and a step, in pixels."""
SIDE = len(BEDROOM_PLAN) * CELL
LEAST_MATCH = 0.75
"""People, flowers and water cover or change the rest of the tiles."""
NO_MATCH = np.uint64(1)
"""Stands for a plain cell, which says nothing. No drawing has this pattern."""


def standing_position(frame: Frame) -> Position | None:
    """Where the player stands, or None during a step, a text box or a change of scene."""
    if frame.state:
        return frame.state.position if frame.state.free else None
    assert frame.picture is not None
    return locate_in_room(frame.picture)


def locate_in_room(picture: np.ndarray) -> Position | None:
    """The player's position in a room of 8x8 cells, from the picture alone.

    The room is drawn on black, and one of its edges is always in view along each axis. It is the
    bedroom if its bare floor lies where the plan says; any other room's map is ``UNKNOWN``.
    """
    shades = brightness(picture)
    contrast = np.ptp(shades)
    if contrast < LEAST_CONTRAST:
        return None
    lit = shades > shades.min() + contrast / 8
    x, y = _coordinate(lit.any(axis=0)), _coordinate(lit.any(axis=1))
    if x is None or y is None:
        return None

    cells, floor = [], []
    for row, line in enumerate(BEDROOM_PLAN):
        for column, mark in enumerate(line):
            left, top = PLAYER_PIXEL + (column - x) * CELL, PLAYER_PIXEL + (row - y) * CELL
            behind_player = column == x and row in (y - 1, y)
            if 0 <= left < WIDTH and 0 <= top < HEIGHT and not behind_player:
                cells.append(shades[top : top + CELL, left : left + CELL])
                floor.append(mark in ".S")
    bare = np.median(np.array(cells)[floor], axis=0)
    looks_bare = np.abs(cells - bare).mean(axis=(1, 2)) < contrast / 16
    return Position(Map.BEDROOM if looks_bare.tolist() == floor else Map.UNKNOWN, x, y)


def _coordinate(lit: np.ndarray) -> int | None:
    first, last = np.flatnonzero(lit)[[0, -1]]
    for coordinate in range(len(BEDROOM_PLAN)):
        edge = PLAYER_PIXEL - coordinate * CELL
        # Furniture has a black outline of one pixel, and the room scrolls two at a time.
        if 0 <= first - max(edge, 0) <= 1 and 0 <= min(edge + SIDE, len(lit)) - 1 - last <= 1:
            return coordinate
    return None


def locate(cartridge: Cartridge, frame: Frame) -> Position | None:
    """``standing_position`` from the stairs to the lab, where a picture is matched with the ROM."""
    if frame.text.has_dialog:
        return None
    if frame.state:
        return standing_position(frame)
    if not cartridge.real:
        position = standing_position(frame)
        unknown = position and position.map == Map.UNKNOWN
        return Position(Map.DOWNSTAIRS, *position.tile) if position and unknown else position
    assert frame.picture is not None
    seen = seen_patterns(frame.picture)
    return None if seen is None else _best_match(cartridge, seen.tobytes())


def seen_patterns(picture: np.ndarray) -> np.ndarray | None:
    """The pattern of each of a picture's 18x20 tiles, or None if it is blank."""
    shades = brightness(picture)
    contrast = np.ptp(shades)
    if contrast < LEAST_CONTRAST:
        return None
    return _patterns(shades.reshape(ROWS, 8, COLUMNS, 8).transpose(0, 2, 1, 3), contrast / 12)


@functools.cache
def tile_patterns(cartridge: Cartridge, tileset: int) -> np.ndarray:
    """The pattern of each of a tileset's 256 tiles, from the user's own game file."""
    if cartridge.real:
        entry = TILESETS + tileset * TILESET_BYTES
        start = _pointer(cartridge, entry + 3, cartridge.data[entry])
    else:
        start = cartridge.data.index(BLACK_CELL, START_UP_CODE.stop)
    pixels = np.frombuffer(cartridge.data, np.uint8, 256 * 16, start).reshape(-1, 8, 2)
    planes = np.unpackbits(pixels[..., None], axis=-1).astype(int)
    return _patterns(planes[:, :, 0] + 2 * planes[:, :, 1], 0)


def ripples(cartridge: Cartridge, tileset: int) -> bool:
    """Whether a tileset's ``WATER`` moves. Its entry's last byte says so."""
    return cartridge.real and bool(cartridge.data[TILESETS + (tileset + 1) * TILESET_BYTES - 1])


def _pointer(cartridge: Cartridge, at: int, bank: int) -> int:
    return (bank - 1) * BANK_BYTES + int.from_bytes(cartridge.data[at : at + 2], "little")


def _patterns(cells: np.ndarray, least_step: float) -> np.ndarray:
    """For each 8x8 cell, 64 bits that say where its shade changes, which no palette alters."""
    across, down = (np.abs(cells - np.roll(cells, 1, axis)) > least_step for axis in (-1, -2))
    bits = np.packbits((across | down).reshape(*cells.shape[:-2], 64), axis=-1)
    return np.ascontiguousarray(bits).view(np.uint64)[..., 0]


@functools.lru_cache(maxsize=256)
def _best_match(cartridge: Cartridge, patterns: bytes) -> Position | None:
    seen = np.frombuffer(patterns, np.uint64).reshape(ROWS, COLUMNS)
    best, position = LEAST_MATCH, None
    for number in MAPS:
        views, counts = _views(cartridge, number)
        shares = np.count_nonzero(views == np.where(seen, seen, NO_MATCH), axis=(2, 3)) / counts
        row, column = map(int, np.unravel_index(shares.argmax(), shares.shape))
        if shares[row, column] > best:
            best = shares[row, column]
            position = None if row % 2 or column % 2 else Position(number, column // 2, row // 2)
    return position


@functools.cache
def _views(cartridge: Cartridge, number: Map) -> tuple[np.ndarray, np.ndarray]:
    """The screen for every half step on a map, and how many of its tiles have a pattern."""
    rom, pointer = np.frombuffer(cartridge.data, np.uint8), functools.partial(_pointer, cartridge)
    bank = cartridge.data[MAP_BANKS + number]
    header = pointer(MAP_HEADERS + 2 * number, bank)
    tileset, height, width = cartridge.data[header : header + 3]
    blocks = rom[pointer(header + 3, bank) :][: height * width].reshape(height, width)
    entry = TILESETS + tileset * TILESET_BYTES
    block_tiles = rom[pointer(entry + 1, cartridge.data[entry]) :][: 256 * 16].reshape(-1, 4, 4)
    tiles = block_tiles[blocks].transpose(0, 2, 1, 3).reshape(4 * height, 4 * width)
    patterns = tile_patterns(cartridge, tileset)[tiles]

    margins = ((PLAYER, ROWS - PLAYER - 2), (PLAYER, COLUMNS - PLAYER - 2))
    views = sliding_window_view(np.pad(patterns, margins), (ROWS, COLUMNS))
    return views, np.count_nonzero(views, axis=(2, 3))
