"""The NES's picture unit, as far as the two games use it.

Both change it only between frames, so a picture is drawn whole, and only when one is asked for.
They have 8×8 sprites, and two name tables side by side.
"""

import numpy as np

from megaman.backends.retro.emulator import CROPPED, PICTURE_SHAPE
from megaman.backends.retro.snapshots import read_fields
from shared.jit import jit, to_int

CONTROL_PORT, MASK_PORT, STATUS_PORT = 0x2000, 0x2001, 0x2002
SCROLL_PORT, ADDRESS_PORT, DATA_PORT = 0x2005, 0x2006, 0x2007
NAME_TABLES, ATTRIBUTES, PALETTE = 0x2000, 0x3C0, 0x3F00
BY_COLUMNS, SPRITE_TABLE, GROUND_TABLE = 0x04, 0x08, 0x10
"""Bits of ``control``."""
SHOW_GROUND, SHOW_SPRITES = 0x08, 0x10
"""Bits of ``mask``."""
BEHIND, FLIP_ACROSS, FLIP_DOWN = 0x20, 0x40, 0x80
SPRITES_A_LINE = 8
HEIGHT, WIDTH, _ = PICTURE_SHAPE

PPU = np.dtype(
    [("memory", "u1", 0x2800), ("palette", "u1", 32), ("sprites", "u1", 256)]
    + [("address", "u2"), ("scroll", "u2")]
    + [(name, "u1") for name in ("control", "mask", "fine_x", "second", "buffer")],
    align=True,
)
"""``memory`` has the patterns, and then the name tables. ``address``, ``scroll``, ``fine_x`` and
``second`` are the registers that are usually called v, t, x and w."""
COLOURS = np.frombuffer(
    bytes.fromhex(
        "707470 201888 0000a8 400098 880070 a80010 a00000 780800"
        "402c00 004400 005000 003c10 183c58 000000 000000 000000"
        "b8bcb8 0070e8 2038e8 8000f0 b800b8 e00058 d82800 c84c08"
        "887000 009400 00a800 009038 008088 000000 000000 000000"
        "f8fcf8 38bcf8 5894f8 4088f8 f078f8 f874b0 f87460 f89838"
        "f0bc38 80d010 48dc48 58f898 00e8d8 787878 000000 000000"
        "f8fcf8 a8e4f8 c0d4f8 d0c8f8 f8c4f8 f8c4d8 f8bcb0 f8d8a8"
        "f8e4a0 e0fca0 a8f0b8 b0fcc8 98fcf0 c0c4c0 000000 000000"
    ),
    np.uint8,
).reshape(64, 3)
"""As stable-retro gives them."""
SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8)).view(np.int64)
"""A pattern's byte, with a byte for each of its bits."""


@jit()
def _place(address: int) -> int:
    return address if address < NAME_TABLES else NAME_TABLES | address & 0x7FF


@jit()
def _move_on(ppu: np.void) -> None:
    ppu["address"] = ppu["address"] + (32 if ppu["control"] & BY_COLUMNS else 1) & 0x3FFF


@jit()
def read_data(ppu: np.void) -> int:
    """It comes one read late."""
    value, ppu["buffer"] = ppu["buffer"], ppu["memory"][_place(to_int(ppu["address"]))]
    _move_on(ppu)
    return int(to_int(value))


@jit()
def write_port(ppu: np.void, port: int, value: int) -> None:
    scroll, address = to_int(ppu["scroll"]), to_int(ppu["address"])
    if port == CONTROL_PORT:
        ppu["control"], ppu["scroll"] = value, scroll & ~0xC00 | (value & 3) << 10
    elif port == MASK_PORT:
        ppu["mask"] = value
    elif port == SCROLL_PORT and ppu["second"]:
        ppu["scroll"] = scroll & 0xC1F | (value & 7) << 12 | value >> 3 << 5
    elif port == SCROLL_PORT:
        ppu["scroll"], ppu["fine_x"] = scroll & ~0x1F | value >> 3, value & 7
    elif port == ADDRESS_PORT and ppu["second"]:
        ppu["scroll"] = ppu["address"] = scroll & 0x3F00 | value
    elif port == ADDRESS_PORT:
        ppu["scroll"] = scroll & 0xFF | (value & 0x3F) << 8
    elif port == DATA_PORT:
        if address < PALETTE:
            ppu["memory"][_place(address)] = value
        else:  # The sprites' first colour is the ground's.
            ppu["palette"][address & (0x1F if address & 3 else 0x0F)] = value & 0x3F
        _move_on(ppu)
    ppu["second"] ^= port in (SCROLL_PORT, ADDRESS_PORT)


@jit()
def _pattern(ppu: np.void, tile: int, row: int) -> int:
    """A sprite's eight pixels, the leftmost in the lowest byte."""
    at = (0x1000 if ppu["control"] & SPRITE_TABLE else 0) + 16 * to_int(tile) + row
    return int(SPREAD[ppu["memory"][at]] | SPREAD[ppu["memory"][at + 8]] << 1)


@jit()
def _find_tiles(ppu: np.void, y: int, tiles: np.ndarray) -> None:
    """Write the addresses of a row's patterns, and their palettes, from the first that shows."""
    scroll, memory = to_int(ppu["scroll"]), ppu["memory"]
    patterns = 0x1000 if ppu["control"] & GROUND_TABLE else 0
    for index in range(tiles.shape[1]):
        across = (scroll & 31 | scroll >> 5 & 32) + index
        table, column = NAME_TABLES | (across & 32) << 5, across & 31
        colours = to_int(memory[table + ATTRIBUTES + (y >> 5) * 8 + (column >> 2)])
        colours = colours >> (y >> 2 & 4 | column & 2) & 3
        tiles[0, index] = patterns + 16 * to_int(memory[table + (y >> 3) * 32 + column])
        tiles[1, index] = 4 * colours * SPREAD[0xFF]


@jit()
def _draw_ground(patterns: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    """Eight pixels to a number, as from ``_pattern``."""
    upper = patterns[8:]
    for index in range(len(out)):
        at = tiles[0, index]
        out[index] = SPREAD[patterns[at]] | SPREAD[upper[at]] << 1 | to_int(tiles[1, index])


@jit()
def _colour(pixels: np.ndarray, colours: np.ndarray, out: np.ndarray) -> None:
    """Four pixels fill three words."""
    for index in range(len(out) // 3):
        first, second = colours[pixels[4 * index]], colours[pixels[4 * index + 1]]
        third, fourth = colours[pixels[4 * index + 2]], colours[pixels[4 * index + 3]]
        out[3 * index], out[3 * index + 1] = first | second << 24, second >> 8 | third << 16
        out[3 * index + 2] = third >> 16 | fourth << 8


@jit()
def _draw_sprites(ppu: np.void, line: int, pixels: np.ndarray, taken: np.ndarray) -> None:
    """The first to cover a pixel has it, even if it then hides behind the ground."""
    sprites, count = ppu["sprites"], 0
    for at in range(0, len(sprites), 4):
        row, look = line - 1 - to_int(sprites[at]), to_int(sprites[at + 2])
        if 0 <= row < 8 and count < SPRITES_A_LINE:
            count += 1
            row ^= 7 if look & FLIP_DOWN else 0
            pattern = _pattern(ppu, sprites[at + 1], row)
            for across in range(8):
                x = sprites[at + 3] + (7 - across if look & FLIP_ACROSS else across)
                shade = pattern >> 8 * across & 3
                if shade and taken[x] != line:
                    taken[x] = line
                    if not (look & BEHIND and pixels[x] & 3):
                        pixels[x] = 16 | (look & 3) << 2 | shade


@jit()
def draw(ppus: np.ndarray) -> np.ndarray:
    """The RGB picture of the one ``PPU`` in an array."""
    ppu, picture = ppus[0], np.empty((HEIGHT, WIDTH * 3 // 4), np.uint32)
    colours = np.empty(32, np.uint32)
    for entry in range(32):
        red, green, blue = COLOURS[ppu["palette"][entry if entry & 3 else 0]]
        colours[entry] = red | green << 8 | blue << 16
    ground, taken = np.zeros(34, np.int64), np.zeros(256 + 8, np.int64)
    tiles, tiles_row = np.empty((2, len(ground)), np.uint64), -1
    pixels, covered = ground.view(np.uint8)[ppu["fine_x"] :], np.zeros(256 + 9, np.bool_)
    for top in ppu["sprites"][::4]:
        covered[top + 1 : top + 9] = True
    scroll = to_int(ppu["scroll"])
    top = (scroll >> 5 & 31) * 8 + (scroll >> 12 & 7)
    for row in range(HEIGHT):
        line = row + CROPPED
        if ppu["mask"] & SHOW_GROUND:
            y = (top + line) % 240 if top < 240 else (top + line) % 256
            if y >> 3 != tiles_row:
                _find_tiles(ppu, y, tiles)
            tiles_row = y >> 3
            _draw_ground(ppu["memory"][y & 7 :], tiles, ground)
        if ppu["mask"] & SHOW_SPRITES and covered[line]:
            _draw_sprites(ppu, line, pixels, taken)
        _colour(pixels[CROPPED:], colours, picture[row])
    return picture.view(np.uint8).reshape(PICTURE_SHAPE)


def convert_ppu(snapshot: bytes, patterns: bytes) -> bytes:
    """A ``PPU``, from stable-retro's save state. It lacks ``patterns`` that are in the ROM."""
    fields, ppu = read_fields(snapshot), np.zeros(1, PPU)
    ppu["memory"] = np.frombuffer((patterns or fields["CHRR"]) + fields["NTAR"], np.uint8)
    ppu["palette"], ppu["sprites"] = [*fields["PRAM"]], [*fields["SPRA"]]
    ppu["palette"] &= 0x3F
    ppu["control"], ppu["mask"] = fields["PPUR"][:2]
    names = {"scroll": "TADD", "fine_x": "XOFF", "second": "VTGL", "buffer": "VBUF"}
    for ours, theirs in names.items():
        ppu[ours] = int.from_bytes(fields[theirs], "little")
    ppu["address"] = int.from_bytes(fields["RADD"], "little") & 0x3FFF
    return ppu.tobytes()
