"""From power-on to the first free step."""

from pokemon.adventure.skills import start_menu
from pokemon.adventure.skills.player import Player
from pokemon.backends.gameboy import power_on
from pokemon.backends.gameboy.cartridge import Cartridge

LONGEST_PAUSE = 120
"""Frames. The game's luck comes from its timing, which the seed varies by pausing."""


def begin(player: Player, saved: bool = False) -> int:
    """Switch on, start or continue a game, set the quickest options, and give its badges."""
    console, badges = player.console, 0
    player.announce("the opening")
    console.restart()
    console.wait(1 + int(player.rng.integers(LONGEST_PAUSE)))
    if saved:
        badges = power_on.continue_saved_game(console)
    else:
        power_on.play_opening(console)
    player.note_hall_of_fame()
    console.wait(30 + int(player.rng.integers(LONGEST_PAUSE)))
    player.settle()
    start_menu.set_options(player)
    return badges


def last_milestone(cartridge: Cartridge, wanted: int) -> int:
    """The practice cartridge ends at its one badge."""
    return wanted if cartridge.real else min(wanted, 1)
