"""Reading the words and figures on the screen with tesseract."""

import functools
import os
from collections import Counter
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFilter

from pokemon.backends.gameboy.glyphs import GlyphReader, ink
from pokemon.backends.gameboy.text import COLUMNS, NOT_TEXT, Text, unspaced
from shared.display import find_program
from shared.errors import UserError

RECIPES = ((2.8, 4.0, 0.6), (3.0, 3.0, 0.0), (2.4, 4.0, 1.0), (3.5, 5.0, 1.2))
"""Ways to enlarge a line: times as wide, times as tall, and blur. The letters are too squat and
too jagged for tesseract as they are. Later ways are tried when a reading makes no sense."""
MARGIN = 4
CURE = "install it (Debian: apt install tesseract-ocr), or use --ocr glyphs"


class TesseractText(Text):
    """Words and figures come from tesseract. Cursors and boxes, which it cannot name, do not."""

    def __init__(self, tiles: np.ndarray, marks: np.ndarray) -> None:
        super().__init__(tiles)
        self._marks = marks

    def line(self, row: int, left: int = 0, right: int = COLUMNS) -> str:
        """Tesseract's first reading, which may well be wrong: fit for a log, not for a choice."""
        span = self._span(row, left, right)
        return (_recognise(span.tobytes(), RECIPES[0], "") or NOT_TEXT) if span.any() else ""

    def readings(self, row: int, left: int, right: int, alphabet: str = "") -> Iterator[str]:
        """Readings with one character for each inked tile.

        A wrong digit still makes a number, so figures count only once two recipes agree. Even then
        tesseract can take an 8 for a 6, so the 8s must be just where the ink has two loops.
        """
        span = self._span(row, left, right)
        cells = [cell for cell in np.hsplit(span, span.shape[1] // 8) if cell.any()]
        votes: Counter[str] = Counter()
        for recipe in RECIPES if cells else ():
            words = unspaced(_recognise(span.tobytes(), recipe, alphabet))
            votes[words] += 1
            if len(words.replace("'", "")) != len(cells):
                continue
            if not alphabet or (votes[words] == 2 and _eights_fit(words, cells)):
                yield words

    def _span(self, row: int, left: int, right: int) -> np.ndarray:
        return self._marks[row * 8 : row * 8 + 8, left * 8 : right * 8]


class TesseractReader(GlyphReader):
    """Turns 160x144 pictures into text. Each span is recognised when it is first asked for."""

    def read(self, picture: np.ndarray) -> Text:
        """The text in a picture."""
        text, marks = super().read(picture), ink(picture)
        return text if marks is None else TesseractText(text.tiles, marks)


def require_tesseract() -> None:
    """Refuse to go on without the program."""
    if not find_program("tesseract"):
        raise UserError(f"tesseract is not on the PATH; {CURE}")


def _eights_fit(words: str, cells: list[np.ndarray]) -> bool:
    from scipy.ndimage import label

    loops = [label(~np.pad(cell, 1))[1] - 1 for cell in cells]
    return [character == "8" for character in words] == [count == 2 for count in loops]


@functools.lru_cache(maxsize=4096)
def _recognise(span: bytes, recipe: tuple[float, float, float], alphabet: str) -> str:
    import pytesseract

    os.environ.setdefault("OMP_THREAD_LIMIT", "1")  # Its threads cost more than one line does.
    wide, tall, blur = recipe
    marks = np.pad(np.frombuffer(span, bool).reshape(8, -1), MARGIN)
    image = Image.fromarray(np.where(marks, 0, 255).astype(np.uint8))
    size = round(image.width * wide), round(image.height * tall)
    image = image.resize(size, Image.Resampling.BILINEAR).filter(ImageFilter.GaussianBlur(blur))
    options = "--psm 7" + (f" -c tessedit_char_whitelist={alphabet}" if alphabet else "")
    try:
        return str(pytesseract.image_to_string(image, config=options)).strip()
    except pytesseract.TesseractError as error:
        raise UserError(f"tesseract failed ({error.message}); {CURE}") from None
