"""The names and figures on a battle's screens. What cannot be read raises ``Unreadable``."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import Frame
from pokemon.backends.gameboy.menus import FIRST_MOVE_ROW, MOVE_COLUMN, spelled
from pokemon.backends.gameboy.roster import ROBOTS
from pokemon.backends.gameboy.text import NOT_TEXT, Text, Tile, ink
from pokemon.battle.dex import MOVE_NAMES, SPECIES_NAMES, Status, find_move

SLOTS, TEAM = 4, 6
BAR_START, EMPTY_BAR, BAR_PIXELS = 0x62, 0x63, 48
"""An HP bar is six tiles, each ``EMPTY_BAR`` plus its lit pixels."""
BALLS = 0x3A97E
"""Where the game file has its Poké Balls for a healthy and for an ailing Pokémon."""
AILMENTS = {
    "SLP": Status.SLEEP,
    "PSN": Status.POISON,
    "BRN": Status.BURN,
    "FRZ": Status.FREEZE,
    "PAR": Status.PARALYSIS,
}


def _as_printed(name: str) -> str:
    name = name.upper().replace("-F", "♀").replace("-M", "♂")
    return name.replace("’", "'").replace(". ", ".")


SPECIES = {_as_printed(name): number for number, name in enumerate(SPECIES_NAMES) if name}
SPECIES |= {robot.name: robot.species for robot in ROBOTS}
_RESPELLED = ("VICEGRIP", "HI JUMP KICK", "SAND-ATTACK", "SELFDESTRUCT", "SOFTBOILED")
MOVES = {name.upper(): number for number, name in enumerate(MOVE_NAMES) if name}
MOVES |= {name: find_move(name) or 0 for name in _RESPELLED}

Found = TypeVar("Found")


class Unreadable(Exception):
    """Part of the screen was not made out. The argument says which."""


@dataclass(frozen=True)
class Panel:
    """One of the player's Pokémon, as the battle or the party list shows it."""

    nickname: str
    level: int | None
    """In the battle, an ailment takes its place."""
    status: Status
    hp: int
    max_hp: int


def _sure(value: Found | None, what: str) -> Found:
    if value is None:
        raise Unreadable(what)
    return value


def _blank(text: Text, row: int, left: int, right: int) -> bool:
    return bool((text.tiles[row, left:right] == Tile.SPACE).all())


def _level(text: Text, row: int, sign: int) -> int:
    """The figure after the level sign, which 100 overwrites."""
    left = sign if spelled(text).line(row, sign, sign + 1) == "1" else sign + 1
    return _sure(text.number(row, left, sign + 3), "a level")


def _ailment(text: Text, row: int, left: int) -> Status:
    return AILMENTS.get(spelled(text).line(row, left, left + 3), Status.NONE)


def _hp(text: Text, row: int, left: int) -> tuple[int, int]:
    hp, max_hp = _sure(text.fraction(row, left, left + 7), "an HP figure")
    return _sure((hp, max_hp) if max_hp else None, "an HP figure")


def shows_foe(text: Text) -> bool:
    """Whether the opponent's HP bar is in its corner."""
    return bool(text.tiles[2, 3] == BAR_START and EMPTY_BAR <= text.tiles[2, 4] <= EMPTY_BAR + 8)


def shows_own(text: Text) -> bool:
    """Whether the player's HP bar is there. The old man's lesson in catching has none."""
    return bool(text.tiles[9, 11] == BAR_START)


def foe_name(text: Text) -> str:
    """The name over the opponent's HP bar, as its tiles spell it."""
    return spelled(text).line(0, 1, 11)


def foe_species(text: Text) -> int:
    """The opponent's Pokédex number. Opponents have no nicknames."""
    return SPECIES[_sure(text.choice(0, 1, 11, SPECIES), "the opponent's name")]


def foe_ailment(text: Text) -> Status:
    return _ailment(text, 1, 5)


def foe_level(text: Text) -> int | None:
    """The opponent's level, unless an ailment hides it."""
    return None if foe_ailment(text) else _level(text, 1, 4)


def foe_hp_share(text: Text) -> float:
    """How much of the opponent's bar is lit."""
    lit = [tile - EMPTY_BAR for tile in text.tiles[2, 4:10].tolist()]
    drawn = all(0 <= part <= 8 for part in lit)
    return _sure(sum(lit) if drawn else None, "an HP bar") / BAR_PIXELS


def foe_balls(cartridge: Cartridge, frame: Frame) -> int:
    """How many Pokémon a trainer can still use, while its row of Poké Balls is shown, or else 0."""
    assert frame.picture is not None
    marks = ink(frame.picture[:32]) if cartridge.real and frame.text.has_dialog else None
    if marks is None:
        return 0
    low, high = (
        np.frombuffer(cartridge.data, np.uint8, 32, BALLS).reshape(2, 8, 2).transpose(2, 0, 1)
    )
    fit = {shape.tobytes() for shape in (*high, *(low | high))}  # Under either sprite palette.
    return sum(cell.tobytes() in fit for cell in np.packbits(marks[16:24, 24:72], axis=1).T)


def own_panel(text: Text) -> Panel:
    """The player's Pokémon that is out."""
    status = _ailment(text, 8, 15)
    level = None if status else _level(text, 8, 14)
    return Panel(spelled(text).line(7, 10, 20), level, status, *_hp(text, 10, 11))


def party_panels(text: Text) -> list[Panel]:
    return [
        Panel(
            spelled(text).line(row, 3, 13),
            _level(text, row, 13),
            _ailment(text, row, 17),
            *_hp(text, row + 1, 13),
        )
        for row in range(0, 2 * TEAM, 2)
        if not _blank(text, row + 1, 3, 20)
    ]


def _moves(text: Text, rows: range, left: int) -> list[int]:
    used = [row for row in rows if spelled(text).line(row, left, left + 12) not in ("-", "")]
    names = [_sure(text.choice(row, left, left + 12, MOVES), "a move's name") for row in used]
    return [MOVES[name] for name in _sure(names or None, "a move's name")]


def menu_moves(text: Text) -> list[int]:
    """The moves under FIGHT."""
    return _moves(text, range(FIRST_MOVE_ROW, FIRST_MOVE_ROW + SLOTS), MOVE_COLUMN + 1)


def pointed_pp(text: Text) -> int | None:
    """The PP of the move at the cursor, or None if it is disabled."""
    if spelled(text).line(10, 1, 10) == "disabled!":
        return None
    return _sure(text.fraction(11, 5, 10), "a PP figure")[0]


def on_first_page(text: Text) -> bool:
    """Whether a summary shows the stats, in a narrow box, rather than the moves."""
    return bool(text.tiles[8, 9] == Tile.TOP_RIGHT)


def summary_stats(text: Text) -> tuple[int, list[int]]:
    """The Pokédex number and four stats on a summary's first page."""
    number = _sure(text.number(7, 3, 6), "a Pokédex number")
    stats = [_sure(text.number(row, 6, 9), "a stat") for row in range(10, 18, 2)]
    return _sure(number if 0 < number < len(SPECIES_NAMES) else None, "a Pokédex number"), stats


def summary_moves(text: Text) -> tuple[list[int], list[int]]:
    """The moves and their PP on a summary's second page."""
    if NOT_TEXT in spelled(text).line(9, 1, 19):
        raise Unreadable("a move's name")
    moves = _moves(text, range(9, 9 + 2 * SLOTS, 2), 2)
    rows = range(10, 10 + 2 * len(moves), 2)
    return moves, [_sure(text.fraction(row, 14, 19), "a PP figure")[0] for row in rows]
