"""Opens the game that the play flags ask for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pokemon.backends.gameboy.cartridge import choose_cartridge
from pokemon.backends.gameboy.console import Console
from pokemon.backends.gameboy.in_process import InProcessConsole
from pokemon.backends.gameboy.text import GlyphReader, TesseractReader, require_tesseract
from pokemon.settings import ConsoleSettings


@contextmanager
def open_console(settings: ConsoleSettings) -> Iterator[Console]:
    """The game in ``--backend pyboy`` or ``desktop``."""
    settings.check()
    if settings.ocr == "tesseract":
        require_tesseract()
    with ExitStack() as stack:
        if settings.backend == "desktop":
            from pokemon.backends.desktop.session import open_desktop

            console: Console = open_desktop(settings, stack)
        else:
            console = InProcessConsole(choose_cartridge(settings.rom))
        if settings.read == "screen":
            reader = TesseractReader if settings.ocr == "tesseract" else GlyphReader
            console.reader = reader(console.cartridge)
        yield console
