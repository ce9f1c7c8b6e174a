"""Scripted, not learned: the way from the foot of the stairs to the rival's challenge.

Each button follows from where the player stands now, so a step too many, a person in the way or a
cutscene that takes over the controls needs no special care.
"""

from contextlib import suppress
from dataclasses import dataclass

from pokemon.backends.gameboy import menus
from pokemon.backends.gameboy.console import FRAME_RATE, Button, Console, Sight
from pokemon.backends.gameboy.localisation import locate
from pokemon.backends.gameboy.menus import Screen
from pokemon.backends.gameboy.state import Map, Place
from pokemon.battle.live.driver import in_battle
from pokemon.battle.live.settings import STARTERS

LABEL = "Scripted: from the stairs to the rival"
LIMIT_SECONDS = 900
FIRST_BALL = (6, 4)
"""Where to stand, in the lab, below the leftmost starter."""


@dataclass(frozen=True)
class Lane:
    """Get to a row, follow it to a column, and then keep going one way."""

    row: int
    column: int
    onward: Button

    def button(self, place: Place) -> Button:
        """The next step from a place."""
        if place.x == self.column:
            return self.onward
        if place.y != self.row:
            return Button.DOWN if place.y < self.row else Button.UP
        return Button.RIGHT if place.x < self.column else Button.LEFT


LANES: dict[int, Lane] = {
    Map.DOWNSTAIRS: Lane(6, 3, Button.DOWN),  # To the door.
    Map.PALLET_TOWN: Lane(6, 10, Button.UP),  # To the tall grass, where Oak steps in.
    Map.LAB: Lane(5, 5, Button.DOWN),  # Toward the door, until the rival calls.
}


def walk_to_rival(console: Console, starter: str) -> None:
    """Leave the house, follow Oak, take a starter without a nickname, and stop at the battle."""
    ball = (FIRST_BALL[0] + STARTERS.index(starter), FIRST_BALL[1])
    has_starter = False
    deadline = console.frames + LIMIT_SECONDS * FRAME_RATE

    def where(sight: Sight) -> Place | None:
        return locate(console.cartridge, sight)

    while console.frames < deadline:
        sight = console.watch(lambda now: now if now.text.has_dialog or where(now) else None, 24)
        sight = sight or console.look()
        if in_battle(sight):
            return
        words, place = menus.spelled(sight.text).dialog, where(sight)
        has_starter |= "received" in words or "nickname" in words
        if menus.screen_of(sight.text) == Screen.QUESTION:
            with suppress(menus.MenuGone):
                menus.answer(console, sight.text, yes=not has_starter)
        elif place is None or place.map not in LANES:
            console.press(Button.B)  # It turns pages. At worst it says NO, and we ask again.
        elif place.map != Map.LAB or has_starter:
            _step(console, LANES[place.map].button(place), place)
        elif place.tile != ball:
            _step(console, Lane(ball[1], ball[0], Button.UP).button(place), place)
        else:
            console.press(Button.UP)
            _step(console, Button.A, place)
    raise console.stuck("the rival battle")


def _step(console: Console, button: Button, place: Place) -> None:
    console.attempt(button, lambda sight: locate(console.cartridge, sight) != place, 24)
