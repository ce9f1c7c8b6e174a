"""Where the player stands, from the picture alone, by matching it with the maps in the ROM."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pokemon.backends.gameboy.bedroom import standing_place
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import Sight
from pokemon.backends.gameboy.glyphs import LEAST_CONTRAST, brightness
from pokemon.backends.gameboy.state import Map, Place
from pokemon.backends.gameboy.text import COLUMNS, ROWS

# Tables in Red's and Blue's files.
MAP_HEADERS, MAP_BANKS, TILESETS = 0x01AE, 0xC23D, 0xC7BE
TILESET_BYTES, BANK_BYTES = 12, 0x4000

MAPS = (Map.DOWNSTAIRS, Map.PALLET_TOWN, Map.LAB)
PLAYER = 8
"""The player stands this many tiles from the screen's top and left. A step is two tiles."""
LEAST_MATCH = 0.75
"""People, flowers and water cover or change the rest of the tiles."""
NO_MATCH = np.uint64(1)
"""Stands for a plain cell, which says nothing. No drawing has this pattern."""


def locate(cartridge: Cartridge, sight: Sight) -> Place | None:
    """The player's place on the way from the stairs to the lab, or None during a step or a talk."""
    if sight.text.has_dialog:
        return None
    if sight.state:
        return standing_place(sight)
    if not cartridge.real:
        place = standing_place(sight)
        unknown = place and place.map == Map.UNKNOWN
        return Place(Map.DOWNSTAIRS, *place.tile) if place and unknown else place
    assert sight.picture is not None
    shades = brightness(sight.picture)
    contrast = np.ptp(shades)
    if contrast < LEAST_CONTRAST:
        return None
    cells = shades.reshape(ROWS, 8, COLUMNS, 8).transpose(0, 2, 1, 3)
    return _best_match(cartridge, _patterns(cells, contrast / 12).tobytes())


def _patterns(cells: np.ndarray, least_step: float) -> np.ndarray:
    """For each 8x8 cell, 64 bits that say where its shade changes, which no palette alters."""
    across, down = (np.abs(cells - np.roll(cells, 1, axis)) > least_step for axis in (-1, -2))
    bits = np.packbits((across | down).reshape(*cells.shape[:-2], 64), axis=-1)
    return np.ascontiguousarray(bits).view(np.uint64)[..., 0]


@functools.lru_cache(maxsize=256)
def _best_match(cartridge: Cartridge, patterns: bytes) -> Place | None:
    seen = np.frombuffer(patterns, np.uint64).reshape(ROWS, COLUMNS)
    best, place = LEAST_MATCH, None
    for number in MAPS:
        views, counts = _views(cartridge, number)
        shares = np.count_nonzero(views == np.where(seen, seen, NO_MATCH), axis=(2, 3)) / counts
        row, column = map(int, np.unravel_index(shares.argmax(), shares.shape))
        if shares[row, column] > best:
            best = shares[row, column]
            place = None if row % 2 or column % 2 else Place(number, column // 2, row // 2)
    return place


@functools.cache
def _views(cartridge: Cartridge, number: Map) -> tuple[np.ndarray, np.ndarray]:
    """The screen for every half step on a map, and how many of its tiles have a pattern."""
    rom = np.frombuffer(cartridge.data, np.uint8)

    def pointer(at: int, bank: int) -> int:
        return (bank - 1) * BANK_BYTES + int.from_bytes(cartridge.data[at : at + 2], "little")

    bank = cartridge.data[MAP_BANKS + number]
    header = pointer(MAP_HEADERS + 2 * number, bank)
    tileset, height, width = cartridge.data[header : header + 3]
    blocks = rom[pointer(header + 3, bank) :][: height * width].reshape(height, width)
    entry = TILESETS + tileset * TILESET_BYTES
    block_tiles = rom[pointer(entry + 1, cartridge.data[entry]) :][: 256 * 16].reshape(-1, 4, 4)
    pixels = rom[pointer(entry + 3, cartridge.data[entry]) :][: 256 * 16].reshape(-1, 8, 2)
    tiles = block_tiles[blocks].transpose(0, 2, 1, 3).reshape(4 * height, 4 * width)
    planes = np.unpackbits(pixels[..., None], axis=-1).astype(int)
    patterns = _patterns(planes[:, :, 0] + 2 * planes[:, :, 1], 0)[tiles]

    margins = ((PLAYER, ROWS - PLAYER - 2), (PLAYER, COLUMNS - PLAYER - 2))
    views = sliding_window_view(np.pad(patterns, margins), (ROWS, COLUMNS))
    return views, np.count_nonzero(views, axis=(2, 3))
