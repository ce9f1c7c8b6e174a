"""Reading a picture of the screen by matching it with the tiles in the user's own ROM."""

import numpy as np

from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.text import CHARACTERS, COLUMNS, ROWS, Text, Tile

LEAST_CONTRAST = 60
"""A picture whose brightness spans less than this is blank or fading."""
PAPER = 0.75
"""A pixel is ink below this share of the way from the darkest shade to the lightest."""
SIGNS = range(0x62, Tile.SPACE)
"""The HP bar, the level sign and the frame of a box."""


def brightness(picture: np.ndarray) -> np.ndarray:
    """An RGB picture's luminance. Emulators tint the game, so no colour is relied on."""
    red, green, blue = np.moveaxis(picture, -1, 0).astype(np.float32)
    return np.asarray(0.299 * red + 0.587 * green + 0.114 * blue)


def ink(picture: np.ndarray) -> np.ndarray | None:
    """Which pixels are darker than the paper, or None if the picture is blank."""
    shades = brightness(picture)
    darkest, lightest = shades.min(), shades.max()
    if lightest - darkest < LEAST_CONTRAST:
        return None
    return np.asarray(shades < darkest + PAPER * (lightest - darkest))


class GlyphReader:
    """Turns 160x144 pictures into text. A tile matches in every pixel or is unknown."""

    def __init__(self, cartridge: Cartridge) -> None:
        self._tiles: dict[bytes, int] = {bytes(8): Tile.SPACE}
        for sheet in cartridge.sheets:
            data = np.frombuffer(
                cartridge.data, np.uint8, sheet.count * 8 * sheet.planes, sheet.offset
            )
            shapes = np.bitwise_or.reduce(data.reshape(sheet.count, 8, sheet.planes), axis=2)
            for tile, shape in enumerate(shapes, sheet.first_tile):
                if tile in CHARACTERS or tile in SIGNS:
                    self._tiles.setdefault(shape.tobytes(), tile)

    def read(self, picture: np.ndarray) -> Text:
        """The text in a picture."""
        marks = ink(picture)
        if marks is None:
            return Text(np.full((ROWS, COLUMNS), Tile.UNKNOWN, np.uint8))
        cells = np.packbits(marks, axis=1).reshape(ROWS, 8, COLUMNS).transpose(0, 2, 1)
        tiles = [self._tiles.get(cell.tobytes(), Tile.UNKNOWN) for cell in cells.reshape(-1, 8)]
        return Text(np.array(tiles, np.uint8).reshape(ROWS, COLUMNS))
