"""Scripts for what is not play: the weapon menu, stage select, continues and cutscenes.

They read memory, and press buttons. They never load a state or write memory, so what they press
replays from power-on. Whatever shows or reports them says that they are scripted.
"""

from collections.abc import Callable
from typing import Protocol

from megaman.backends import memory
from megaman.backends.buttons import DOWN, LEFT, RIGHT, START, A
from megaman.backends.cartridge import SELECTABLE, Stage
from shared.errors import UserError

LONGEST_CUTSCENE = 6000
MENU_FRAMES = 20
"""It takes a little less to draw the weapon menu, or to take it away."""
SELECT_FRAMES = 60
"""And a little less to draw the stage select."""
HELD_FRAMES = 4
"""A press this long is read even when the game lags, or slows down under water."""
KEPT_HELD = A | LEFT | RIGHT
"""The buttons that stay down through the weapon menu."""


class Playable(Protocol):
    """stable-retro's console, or the interpreter."""

    def run(self, mask: int, frames: int = 1) -> None: ...

    def ram(self) -> bytes: ...


def choose_weapon(console: Playable, weapon: int, held: int = 0) -> None:
    """Take a weapon, if the game allows it now. A walk or a jump that is ``held`` goes on after."""
    if not memory.can_choose(console.ram(), weapon):
        return
    held &= KEPT_HELD
    console.run(held | START, HELD_FRAMES)
    console.run(held, MENU_FRAMES)
    if not memory.is_menu_open(console.ram()):  # A refill or the next room came first.
        return
    place = memory.MENU_PLACES[weapon]
    _until(console, lambda ram: ram[memory.WEAPON] == place, held | DOWN, held)
    console.run(held | START)
    _until(console, lambda ram: not memory.is_menu_open(ram), held)
    console.run(held, MENU_FRAMES)
    _until(console, memory.has_taken_shape, held)


def leave_stage(console: Playable, following: Stage | None) -> None:
    """From a clear to his landing in the following stage or, without one, to the ending."""
    cleared = console.ram()[memory.STAGE]
    if cleared < SELECTABLE and following:
        _until(console, lambda ram: ram[memory.TALLY] != 0)
        _until(console, lambda ram: ram[memory.TALLY] == 0)
        console.run(0, SELECT_FRAMES)
        _until(console, lambda ram: ram[memory.STAGE] == following.number, RIGHT, 0)
        console.run(0, MENU_FRAMES)
        console.run(START)
    if following:
        _until(console, lambda ram: ram[memory.STAGE] == following.number)
        _until(console, Landing())
    else:
        _until(console, lambda ram: ram[memory.STAGE] == memory.THE_END)


def next_life(console: Playable) -> None:
    """From a death to his next landing, by way of a continue if that was his last life."""
    lives = console.ram()[memory.LIVES]
    _until(console, lambda ram: ram[memory.LIVES] != lives)
    _until(console, lambda ram: ram[memory.LIVES] != memory.NO_LIVES, START, 0)
    _until(console, Landing())


class Landing:
    """Shown the memory of every frame, it tells when a life has begun and he obeys the buttons."""

    def __init__(self) -> None:
        self.ready, self.y = False, 0

    def __call__(self, ram: bytes) -> bool:
        self.ready |= (ram[memory.X], ram[memory.Y]) == memory.READY
        still, self.y = self.y == ram[memory.Y] != memory.READY[1], ram[memory.Y]
        return self.ready and still and memory.is_standing(ram)


def _until(console: Playable, done: Callable[[bytes], bool], *masks: int) -> None:
    """Press the masks in turn, a frame each, until memory passes a test."""
    for _ in range(LONGEST_CUTSCENE):
        if done(console.ram()):
            return
        for mask in masks or (0,):
            console.run(mask)
    raise UserError("a script lost its way in the game; check that stable-retro is 1.0.1 or later")
