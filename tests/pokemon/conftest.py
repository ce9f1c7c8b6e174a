"""Games to test on, in PyBoy."""

import pytest

from pokemon.backends.gameboy.cartridge import choose_cartridge
from pokemon.backends.gameboy.in_process import InProcessConsole
from pokemon.backends.gameboy.power_on import play_opening
from pokemon.backends.gameboy.text import GlyphReader


@pytest.fixture
def display(display, monkeypatch):
    """A virtual screen has no GPU, and SDL's own drawing costs far less than emulating one."""
    monkeypatch.setenv("SDL_RENDER_DRIVER", "software")
    monkeypatch.setenv("SDL_FRAMEBUFFER_ACCELERATION", "0")
    return display


@pytest.fixture(scope="session")
def new_bedroom():
    """``new_bedroom(rom, read)`` gives a console whose player stands on the starting tile."""

    def start(rom="practice", read="memory"):
        cartridge = choose_cartridge(str(rom))
        console = InProcessConsole(cartridge, GlyphReader(cartridge) if read == "screen" else None)
        play_opening(console)
        console.wait(30)
        return console

    return start
