"""Scripted, not learned: the way from the foot of the stairs to the rival's challenge.

Each button follows from where the player stands now, so a step too many, a person in the way or a
cutscene that takes over the controls needs no special care.
"""

from contextlib import suppress
from dataclasses import dataclass

from pokemon.backends.bedroom import LiveRoom
from pokemon.backends.gameboy import menus, power_on
from pokemon.backends.gameboy.console import FRAME_RATE, Button, Console, Frame
from pokemon.backends.gameboy.localisation import locate
from pokemon.backends.gameboy.menus import Screen
from pokemon.backends.gameboy.state import STAIRS, Map, Position
from pokemon.battle.live.driver import in_battle
from pokemon.battle.live.settings import STARTERS

FROM_STAIRS = "Scripted: from the stairs to the rival"
FROM_BEDROOM = "Scripted: from the bedroom to the rival"
LIMIT_SECONDS = 900
FIRST_BALL = (6, 4)
"""Where to stand, in the lab, below the leftmost starter."""


@dataclass(frozen=True)
class Lane:
    """Get to a row, follow it to a column, and then keep going one way."""

    row: int
    column: int
    onward: Button

    def button(self, position: Position) -> Button:
        """The next step from a position."""
        if position.x == self.column:
            return self.onward
        if position.y != self.row:
            return Button.DOWN if position.y < self.row else Button.UP
        return Button.RIGHT if position.x < self.column else Button.LEFT


LANES: dict[int, Lane] = {
    Map.DOWNSTAIRS: Lane(6, 3, Button.DOWN),  # To the door.
    Map.PALLET_TOWN: Lane(6, 10, Button.UP),  # To the tall grass, where Oak steps in.
    Map.LAB: Lane(5, 5, Button.DOWN),  # Toward the door, until the rival calls.
}


def meet_rival(console: Console, starter: str) -> None:
    """Go from power-on to the beginning of the rival battle, or load where that ended before."""

    def script() -> None:
        room = LiveRoom(console)
        room.begin((STAIRS[0], STAIRS[1] + 1))
        room.move(Button.UP)
        walk_to_rival(console, starter)

    name = starter if console.cartridge.real else "rival"
    power_on.begin_from_cache(console, name, FROM_BEDROOM, script, in_battle)


def walk_to_rival(console: Console, starter: str) -> None:
    """Leave the house, follow Oak, take a starter without a nickname, and stop at the battle."""
    ball = (FIRST_BALL[0] + STARTERS.index(starter), FIRST_BALL[1])
    has_starter = False
    deadline = console.frames + LIMIT_SECONDS * FRAME_RATE

    def where(frame: Frame) -> Position | None:
        return locate(console.cartridge, frame)

    while console.frames < deadline:
        frame = console.watch(lambda now: now if now.text.has_dialog or where(now) else None, 24)
        frame = frame or console.look()
        if in_battle(frame):
            return
        words, position = menus.spelled(frame.text).dialog, where(frame)
        has_starter |= "received" in words or "nickname" in words
        if menus.screen_of(frame.text) == Screen.QUESTION:
            with suppress(menus.MenuGone):
                menus.answer(console, frame.text, yes=not has_starter)
        elif position is None or position.map not in LANES:
            console.press(Button.B)  # It turns pages. At worst it says NO, and we ask again.
        elif position.map != Map.LAB or has_starter:
            _step(console, LANES[position.map].button(position), position)
        elif position.tile != ball:
            _step(console, Lane(ball[1], ball[0], Button.UP).button(position), position)
        else:
            console.press(Button.UP)
            _step(console, Button.A, position)
    raise console.stuck("the rival battle")


def _step(console: Console, button: Button, position: Position) -> None:
    console.attempt(button, lambda frame: locate(console.cartridge, frame) != position, 24)
