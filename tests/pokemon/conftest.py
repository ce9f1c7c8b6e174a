"""Games to test on, in PyBoy."""

import pytest

from pokemon.backends.gameboy.cartridge import choose_cartridge
from pokemon.backends.gameboy.in_process import InProcessConsole
from pokemon.backends.gameboy.power_on import play_opening
from pokemon.backends.gameboy.text import GlyphReader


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
