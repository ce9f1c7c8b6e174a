"""Opens the game that the play flags ask for."""

from collections.abc import Iterator
from contextlib import contextmanager

from pokemon.backends.gameboy.cartridge import Cartridge, choose_cartridge
from pokemon.backends.gameboy.console import Console
from pokemon.backends.gameboy.in_process import InProcessConsole
from pokemon.backends.gameboy.ocr import GlyphReader, TesseractReader, require_tesseract
from pokemon.settings import ConsoleSettings


@contextmanager
def open_console(settings: ConsoleSettings) -> Iterator[Console]:
    """The game in ``--backend pyboy`` or ``desktop``."""
    settings.check()
    if settings.ocr == "tesseract":
        require_tesseract()

    def reader(cartridge: Cartridge) -> GlyphReader | None:
        if settings.read == "memory":
            return None
        return (TesseractReader if settings.ocr == "tesseract" else GlyphReader)(cartridge)

    if settings.backend == "desktop":
        from pokemon.backends.desktop.session import open_desktop

        with open_desktop(settings, reader) as console:
            yield console
    else:
        cartridge = choose_cartridge(settings.rom)
        yield InProcessConsole(cartridge, reader(cartridge))
