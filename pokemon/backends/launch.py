"""Opens the game that the play flags ask for, with the live view beside it."""

import dataclasses
import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pokemon.backends.gameboy.cartridge import Cartridge, choose_cartridge
from pokemon.backends.gameboy.console import FRAME_RATE, VIEW_FRAMES, Console
from pokemon.backends.gameboy.glyphs import GlyphReader
from pokemon.backends.gameboy.in_process import InProcessConsole
from pokemon.backends.gameboy.tesseract import TesseractReader, require_tesseract
from pokemon.settings import ConsoleSettings
from shared.errors import UserError, say
from shared.evaluation import Quit
from shared.view import View
from shared.window import Window


class Spectator:
    """Keeps the live view moving while the game runs. Set ``view``; its picture is filled in."""

    def __init__(self, console: Console, window: Window, *, own_clock: bool) -> None:
        self.console, self.window, self._own_clock = console, window, own_clock
        self.view = View()
        self._shown = console.frames // VIEW_FRAMES
        if window.watched:
            console.watcher = self._show

    def _show(self) -> None:
        due = self.console.frames // VIEW_FRAMES
        owed, self._shown = due - self._shown, due
        if not owed:
            return
        self.view.picture = self.console.picture()
        # A recording repeats the view for the moments that were missed, to keep the game's pace.
        for _ in range(min(owed, 10) if self.window.recorder else 1):
            self.window.show(self.view, pace=not self._own_clock)

    def announce(self, result: str) -> None:
        """Let the game run on for a moment, then leave an episode's result on the view.

        A stop or a failure meanwhile is put off until the game next runs, so the episode counts.
        """
        if not self.window.watched:
            return
        try:
            self.console.wait(45)
            self.window.hold(result)
        except (Quit, KeyboardInterrupt, UserError) as stop:
            self.console.watcher = functools.partial(_raise, stop)
        self._shown = self.console.frames // VIEW_FRAMES


def _raise(stop: BaseException) -> None:
    raise stop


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


@contextmanager
def open_game(settings: ConsoleSettings, title: str) -> Iterator[tuple[Console, Spectator]]:
    """The game and its live view. The view never covers an emulator's window."""
    with ExitStack() as stack:
        console = stack.enter_context(open_console(settings))
        desktop, beside = settings.backend == "desktop", None
        if desktop and not settings.headless:
            beside = console.free_space()
            if beside is None:
                say("There is no room beside the emulator, so the live view stays closed.")
                settings = dataclasses.replace(settings, headless=True)
        window = Window(title, settings, FRAME_RATE / VIEW_FRAMES, beside=beside)
        yield console, Spectator(console, stack.enter_context(window), own_clock=desktop)
