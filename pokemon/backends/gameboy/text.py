"""The screen as 20x18 tiles, and the words and figures that they spell."""

import re
import string
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

COLUMNS, ROWS = 20, 18
NOT_TEXT = "\ufffd"
"""Stands for a tile that is no letter, or that could not be made out."""
DIALOG_ROWS = (14, 16)


class Tile(IntEnum):
    """Tiles that give a screen its shape. Scenery comes below ``FIRST_SIGN``."""

    UNKNOWN = 0x00
    FIRST_SIGN = 0x60
    LEVEL = 0x6E
    TOP_LEFT = 0x79
    TOP_RIGHT = 0x7B
    BOTTOM_LEFT = 0x7D
    BOTTOM_RIGHT = 0x7E
    SPACE = 0x7F
    IDLE_CURSOR = 0xEC
    CURSOR = 0xED
    MORE = 0xEE


CHARACTERS: dict[int, str] = {
    Tile.SPACE: " ",
    **dict(enumerate(string.ascii_uppercase + "():;[]" + string.ascii_lowercase + "é", 0x80)),
    **dict(enumerate(["'d", "'l", "'s", "'t", "'v"], 0xBB)),
    **dict(enumerate(["'", "PK", "MN", "-", "'r", "'m", "?", "!", "."], 0xE0)),
    **dict(enumerate("▷▶▼♂¥×./,♀" + string.digits, 0xEC)),
}


def unspaced(words: str) -> str:
    """Words less their spaces, which is how readings are compared."""
    return "".join(words.split())


class Text:
    """What is written on the screen. Spans run from ``left`` up to, not including, ``right``.

    ``choice``, ``number`` and ``fraction`` give None for what they cannot read, never a guess.
    """

    def __init__(self, tiles: np.ndarray) -> None:
        self.tiles = tiles
        """Tile numbers, by row and column."""

    def line(self, row: int, left: int = 0, right: int = COLUMNS) -> str:
        """The words in a span, less the spaces around them."""
        span = self.tiles[row, left:right].tolist()
        return "".join(CHARACTERS.get(tile, NOT_TEXT) for tile in span).strip()

    def readings(self, row: int, left: int, right: int, alphabet: str = "") -> Iterable[str]:
        """What a span may say, likeliest first. ``alphabet`` is what it is known to consist of."""
        return [self.line(row, left, right)]

    def choice(self, row: int, left: int, right: int, among: Iterable[str]) -> str | None:
        """The one of the names that a span spells."""
        names = {unspaced(name): name for name in among}
        read = map(unspaced, self.readings(row, left, right))
        return next((names[words] for words in read if words in names), None)

    def number(self, row: int, left: int, right: int) -> int | None:
        """A span that holds one whole number."""
        figures = self._figures(row, left, right, r"(\d+)")
        return figures[0] if figures else None

    def fraction(self, row: int, left: int, right: int) -> tuple[int, int] | None:
        """A span such as the HP figure "12/ 19"."""
        figures = self._figures(row, left, right, r"(\d+)/(\d+)")
        return (figures[0], figures[1]) if figures else None

    def _figures(self, row: int, left: int, right: int, pattern: str) -> list[int]:
        for words in self.readings(row, left, right, string.digits + "/"):
            if match := re.fullmatch(pattern, unspaced(words)):
                return [int(figure) for figure in match.groups()]
        return []

    def find(self, tile: int) -> list[tuple[int, int]]:
        """The (row, column) of every such tile."""
        return [(row, column) for row, column in np.argwhere(self.tiles == tile).tolist()]

    @property
    def cursor(self) -> tuple[int, int] | None:
        """The (row, column) of a menu's cursor, if exactly one is shown."""
        places = self.find(Tile.CURSOR)
        return places[0] if len(places) == 1 else None

    @property
    def has_dialog(self) -> bool:
        """Whether the text box at the foot of the screen is open."""
        return bool(self.tiles[12, 0] == Tile.TOP_LEFT and self.tiles[17, 19] == Tile.BOTTOM_RIGHT)

    @property
    def dialog(self) -> str:
        """The words in the text box, or "" without one."""
        if not self.has_dialog:
            return ""
        ends = (18 if self.tiles[row, 18] == Tile.MORE else 19 for row in DIALOG_ROWS)
        return " ".join(map(self.line, DIALOG_ROWS, (1, 1), ends)).strip()
