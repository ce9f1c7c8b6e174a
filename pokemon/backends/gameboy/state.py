"""The game's memory, behind names and types."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.text import COLUMNS, ROWS, Text, Tile

BANKS_WITH_MUSIC = {0x02, 0x08, 0x1F}
CALL, JUMP = 0xCD, 0xC3
START_UP_CODE = range(0x150, 0x200)


class Map(IntEnum):
    """The maps that we visit."""

    UNKNOWN = -1
    PALLET_TOWN = 0
    DOWNSTAIRS = 37
    BEDROOM = 38
    LAB = 40


@dataclass(frozen=True)
class Position:
    """Where the player stands. The simulator, memory and the screen all give one."""

    map: int
    x: int
    y: int

    @property
    def tile(self) -> tuple[int, int]:
        return self.x, self.y


BEDROOM_PLAN = (
    "########",
    "###....E",
    "........",
    "........",
    "...#....",
    "...#....",
    "#..S..#.",
    "#.....#.",
)
"""Its walls and furniture, the start and the stairs."""
START = Position(Map.BEDROOM, 3, 6)
STAIRS = (7, 1)


@dataclass(frozen=True)
class GameState:
    """One whole copy of work RAM."""

    ram: bytes = field(repr=False)

    def read(self, address: int, count: int) -> bytes:
        """The bytes from an address on."""
        start = address - addresses.WORK_RAM
        return self.ram[start : start + count]

    def byte(self, address: int) -> int:
        return self.ram[address - addresses.WORK_RAM]

    def word(self, address: int) -> int:
        """A 16-bit figure, which the game stores high byte first."""
        return int.from_bytes(self.read(address, 2), "big")

    def runs(self, cartridge: Cartridge) -> bool:
        """Whether this is that game's memory, by something that holds from its first frames on.

        Red and Blue note the ROM bank of their music twice. The practice cartridge's stack begins
        with the way back from ``main`` to its start-up code.
        """
        if cartridge.real:
            return set(self.read(addresses.SOUND_BANKS, 2)) <= BANKS_WITH_MUSIC
        back, code = int.from_bytes(self.ram[-2:], "little"), cartridge.data
        return back in START_UP_CODE and (code[back - 3], code[back]) == (CALL, JUMP)

    @property
    def blank(self) -> bool:
        """Whether nothing has been written but the stack, as in PyBoy before a game begins."""
        return not any(self.ram[: addresses.STACK - addresses.WORK_RAM])

    @property
    def text(self) -> Text:
        """The game's own copy of the screen."""
        tiles = np.frombuffer(self.read(addresses.TILE_MAP, ROWS * COLUMNS), np.uint8)
        return Text(tiles.reshape(ROWS, COLUMNS))

    @property
    def position(self) -> Position:
        """Reads as the bedroom from Oak's speech on, so check ``free`` too."""
        return Position(self.byte(addresses.MAP), self.byte(addresses.X), self.byte(addresses.Y))

    @property
    def in_battle(self) -> bool:
        """True from some ten seconds before a battle's first menu."""
        return self.byte(addresses.IN_BATTLE) != 0

    @property
    def party_size(self) -> int:
        """How many Pokémon the player has."""
        return self.byte(addresses.PARTY_SIZE)

    @property
    def free(self) -> bool:
        """Whether the player stands on a map and may walk. The game has no one flag for this."""
        only_scenery = 0 < self.text.tiles.max() < Tile.FIRST_SIGN
        busy = (
            self.byte(addresses.WALK_COUNTER)
            or self.byte(addresses.IGNORED_BUTTONS)
            or self.byte(addresses.TEXT_OPEN) & 1
        )
        return bool(only_scenery) and not busy and not self.in_battle
