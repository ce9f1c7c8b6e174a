"""Taking a step or talking, and then seeing through whatever the game makes of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from pokemon.adventure.skills import choosing, fighting, shopping
from pokemon.adventure.skills.fighting import Fight, Stance
from pokemon.backends.gameboy import addresses, menus, overworld
from pokemon.backends.gameboy.console import TAP, Button, Console
from pokemon.backends.gameboy.menus import MenuGone, Screen
from pokemon.backends.gameboy.overworld import DIRECTIONS
from pokemon.backends.gameboy.text import Text, Tile
from pokemon.battle.live.driver import Show, in_battle
from shared.policy import Policy

STEP_FRAMES = 18
"""No step is over sooner."""
LOOK_FRAMES = 6
CALM_FRAMES = 16
"""A script may leave the player free for a moment between two of its parts."""
WARP_FRAMES = 60
"""When a script takes the player away, the map's number changes well before the map."""
FROZEN_FRAMES = 600
"""A screen that B has not changed for this long gets the other buttons, each in turn."""
WAYS_OUT = (Button.A, Button.START, Button.DOWN, Button.B)
LONGEST_SCENE = 40_000
UNSEEN_SCENE = 60
LIST_TOP = (4, 5)
"""Where the cursor begins in a list that scrolls."""
REFUSED = ("nickname", "SAVE", "save the game", "trade", "raise", "slot machine", "to fish")
"""A question that comes with one of these words gets NO."""


@dataclass
class Happening:
    """What came of one step or one press of A."""

    words: list[str] = field(default_factory=list)
    """The text box's pages."""
    fights: list[Fight] = field(default_factory=list)
    declined: bool = False
    """Whether an offer was turned down that would be taken if made again."""
    stock: list[int] = field(default_factory=list)
    """What a shop had."""
    agreed: bool = False
    """Whether a question got YES."""
    options: int = 0
    """How many a machine's menu had, besides CANCEL."""

    @property
    def eventful(self) -> bool:
        """Whether there was text or a trainer."""
        return bool(self.words) or any(not each.wild for each in self.fights)

    @property
    def found_sleeper(self) -> bool:
        """Whether the text tells of a sleeping Pokémon."""
        return "sleeping POKéMON" in " ".join(self.words)

    @property
    def found_boulder(self) -> bool:
        """Whether the text tells of something too heavy."""
        return "requires STRENGTH" in " ".join(self.words)

    @property
    def found_lock(self) -> bool:
        """Whether the text asks for a key."""
        return any("KEY" in page for page in self.words)

    @property
    def timed_out(self) -> bool:
        """Whether a paid visit has ended, which takes the player to its entrance."""
        return "Time's up" in " ".join(self.words)

    @property
    def lost(self) -> bool:
        """Whether the party fell, in a battle or to poison."""
        return any(each.lost for each in self.fights) or "blacked out" in " ".join(self.words)


class Player:
    """The hands on the buttons. Each method returns with the player free to walk again."""

    def __init__(self, console: Console, fighter: Policy | None, starter: str, seed: int) -> None:
        """Without a ``fighter``, it can only be asked for what leads to no battle."""
        self.console, self.fighter, self.starter = console, fighter, starter.upper()
        self.rng = np.random.default_rng(seed)
        self.stance = Stance()
        self.willing = False
        """Whether to pay what is asked, and to take any Pokémon as the first."""
        self.choice = 0
        """Which option to take from a machine's menu, counting from 1. With 0, none."""
        self.show: Show = lambda *_: None
        self.announce: Callable[[str], None] = lambda _: None
        """Told which skill is at work."""
        self._champion = 0

    def note_hall_of_fame(self) -> None:
        """A saved game may have been there before. Only a new entry ends play."""
        self._champion = self.console.memory().byte(addresses.HALL_OF_FAME_TEAMS)

    def step(self, direction: int, hold: int = TAP) -> Happening:
        """Walk one cell, or turn to a wall."""
        begun = self.console.frames
        self.console.press(DIRECTIONS[direction], hold)
        self.console.wait(max(begun + STEP_FRAMES - self.console.frames, 0))
        return self.settle()

    def talk(self) -> Happening:
        """Press A at whatever is in front."""
        self.console.press(Button.A)
        return self.settle()

    def await_control(self, happening: Happening | None = None) -> None:
        """Some scenes show no sign of going on, as when a gate opens. START outlasts them."""
        if self.console.cartridge.real:
            for _ in range(2):
                if self.console.attempt(Button.START, lambda now: now.text.cursor, UNSEEN_SCENE):
                    break
            self.settle(happening)

    def settle(self, happening: Happening | None = None) -> Happening:
        """Turn the pages, answer the menus and fight the battles until the player is free."""
        happening = happening or Happening()
        deadline = self.console.frames + LONGEST_SCENE
        while text := self.next_menu(happening):
            if self.console.frames > deadline:
                raise self.console.stuck("the way out of a menu")
            with suppress(MenuGone):
                self._answer(text, happening)
        return happening

    def next_menu(self, happening: Happening) -> Text | None:
        """Go on until a menu waits, and give that screen, or None once the player is free."""
        console, last = self.console, b""
        begun = changed = calm = console.frames
        number = console.memory().byte(addresses.MAP)
        while console.frames < begun + LONGEST_SCENE:
            frame = console.look()
            state, text, now = frame.state, frame.text, console.frames
            assert state
            if state.byte(addresses.HALL_OF_FAME_TEAMS) != self._champion:
                return None  # Only the credits are left.
            if in_battle(frame):
                happening.fights.append(self._fight(announced=bool(happening.words)))
                begun = changed = calm = console.frames
                continue
            tiles = text.tiles.tobytes()
            still, last = tiles == last, tiles
            changed = changed if still else now
            if overworld.shows_map(state) and not state.in_battle:
                busy = overworld.in_motion(state) or overworld.scripted(state)
                calm = now if busy else calm
                pause = WARP_FRAMES if state.byte(addresses.MAP) != number else CALM_FRAMES
                quiet = not happening.eventful or now - calm >= pause
                if (quiet and not busy) or now - changed > 2 * FROZEN_FRAMES:
                    return None
                console.wait(2 if now - begun < STEP_FRAMES else LOOK_FRAMES)
                continue
            calm = now
            waiting = still or text.tiles.item(16, 18) == Tile.MORE
            spoken = waiting and state.byte(addresses.TEXT_OPEN) & 1
            if spoken and (words := text.dialog) not in happening.words[-1:]:
                happening.words.append(words)
            if still and text.cursor:
                return text
            if now - changed > FROZEN_FRAMES:
                console.press(WAYS_OUT[int(self.rng.integers(len(WAYS_OUT)))])
            elif waiting and not text.cursor:
                console.press(Button.B, 4 if console.exact else TAP)
            else:
                console.wait(LOOK_FRAMES)
        raise console.stuck("the end of a scene")

    def _fight(self, announced: bool) -> Fight:
        """A wild Pokémon that the story has put in the way is fought, however weak."""
        assert self.fighter
        seed, stance = int(self.rng.integers(1 << 31)), Stance() if announced else self.stance
        return fighting.fight(self.console, self.fighter, seed, stance, self.show, self.announce)

    def _answer(self, text: Text, happening: Happening) -> None:
        console, options = self.console, choosing.labels(text).values()
        if choosing.answer_about_new_move(console, text):
            return
        if menus.screen_of(text) == Screen.QUESTION:
            happening.agreed = self._agrees(happening)
            menus.answer(console, text, yes=happening.agreed)
        elif any(option.startswith("HEAL") for option in options):
            choosing.pick_label(console, "HEAL")
        elif happening.stock:
            console.press(Button.B)
        elif any(option.startswith("BUY") for option in options):
            happening.stock = shopping.stock(console)
            self.announce("shop")
            wants_balls = bool(self.stance.learners_of)
            shopping.shop(console, happening.stock, wants_balls, lambda: self.next_menu(happening))
        elif text.line(15, 2, 12) in ("lower case", "UPPER CASE"):
            console.press(Button.START)  # A name is asked for, and may be left empty.
        elif self.choice and not happening.options and "PC" not in " ".join(happening.words):
            scrolls = text.cursor == LIST_TOP
            happening.options = console.memory().byte(
                addresses.LIST_SIZE if scrolls else addresses.LAST_MENU_ITEM
            )
            if self.choice <= happening.options:
                choosing.pick_index(console, self.choice - 1, scrolls=scrolls)
            else:
                console.press(Button.B)
        else:
            console.press(Button.B)

    def _agrees(self, happening: Happening) -> bool:
        words = " ".join(happening.words[-3:])
        if any(word in words for word in REFUSED):
            return False
        first = not self.console.memory().party_size and "POKéMON," in words
        if ("¥" in words or (first and self.starter not in words)) and not self.willing:
            happening.declined = True
            return False
        return True
