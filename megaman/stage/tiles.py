"""The collision map, decoded from the ROM's own tables."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from megaman.backends.cartridge import BANK, HEADER_SIZE, ROM_START, Cartridge, Stage

TILE = 16
ROWS, COLUMNS = 15, 16

# Within a stage's bank.
BLOCKS = 0x000
"""Four bytes a 32×32 block, column by column. A byte's top two bits are its class."""
SCREEN_MAPS = 0xC00
MAP_POINTERS = 0xC30
"""Each leads to 8×8 block numbers, column by column."""
ROOMS = 0xC71
FIXTURES = 0xE00
"""A count, then six bytes each: kind, screen, left, top, right, bottom."""
LIFTABLE_BLOCK = 2
EXTRA_SCREENS = 0x1F

GridCell = tuple[int, int, int]
"""Screen, row and column."""


class Tile(IntEnum):
    """What a 16×16 square does to the player."""

    AIR = 0
    SOLID = 1
    LADDER = 2
    SPIKE = 3
    ICE = 4
    WATER = 5
    BACKGROUND = 6


class Exit(IntEnum):
    """The side of a screen that leads to the next one."""

    NONE = 0
    RIGHT = 0x20
    DOWN = 0x40
    UP = 0x80


SHIFTS = {Exit.RIGHT: (0, COLUMNS), Exit.DOWN: (ROWS, 0), Exit.UP: (-ROWS, 0)}
"""How many tiles down and to the right the next screen lies."""


@dataclass(frozen=True)
class CollisionMap:
    """A stage's screens, from the first to the boss's. Moving things are not in it."""

    tiles: np.ndarray
    """A ``Tile`` for each cell."""
    exits: list[Exit]
    start: GridCell

    @property
    def boss_screen(self) -> int:
        """The last screen."""
        return len(self.exits) - 1

    def blocked(self, cell: GridCell) -> bool:
        """Whether the tile is a wall or a floor."""
        return int(self.tiles[cell]) in (Tile.SOLID, Tile.ICE)

    def beside(self, cell: GridCell, down: int, right: int) -> GridCell | None:
        """The cell one step away, across a screen's edge only where the stage goes on."""
        screen, row, column = cell[0], cell[1] + down, cell[2] + right
        if 0 <= row < ROWS and 0 <= column < COLUMNS:
            return screen, row, column
        onward = Exit.RIGHT if right > 0 else Exit.DOWN if down > 0 else Exit.UP if down else None
        back = Exit.RIGHT if right < 0 else Exit.UP if down > 0 else Exit.DOWN if down else None
        if self.exits[screen] == onward:
            return screen + 1, row % ROWS, column % COLUMNS
        if screen and self.exits[screen - 1] == back:
            return screen - 1, row % ROWS, column % COLUMNS
        return None

    def offset(self, cell: GridCell, other: GridCell) -> tuple[int, int]:
        """How many tiles down and to the right another cell is."""
        down, right = other[1] - cell[1], other[2] - cell[2]
        onwards = 1 if other[0] > cell[0] else -1
        for side in self.exits[min(cell[0], other[0]) : max(cell[0], other[0])]:
            down, right = down + onwards * SHIFTS[side][0], right + onwards * SHIFTS[side][1]
        return down, right

    def cell_at(self, screen: int, x: int, y: int) -> GridCell:
        """The cell that holds a point."""
        return min(screen, self.boss_screen), min(max(y, 0) // TILE, ROWS - 1), x // TILE


def read_collision_map(cartridge: Cartridge, stage: Stage) -> CollisionMap:
    """Decode one stage."""
    rom = np.frombuffer(cartridge.image, np.uint8, offset=HEADER_SIZE).astype(int)
    bank, tables = rom[stage.number * BANK :], cartridge.tables

    exits: list[Exit] = []
    for room in bank[ROOMS + rom[tables.first_room + stage.number] :]:
        exits += [Exit.RIGHT] * (room & EXTRA_SCREENS) + [Exit(room & ~EXTRA_SCREENS)]
        if exits[-1] == Exit.NONE:
            break

    kinds = rom[tables.tile_kinds + 4 * stage.number :][:4]
    blocks = kinds[bank[BLOCKS : BLOCKS + 4 * 256] >> 6].reshape(256, 2, 2)
    tiles = np.zeros((len(exits), ROWS, COLUMNS), np.uint8)
    for screen in range(len(exits)):
        low, high = bank[MAP_POINTERS + 2 * bank[SCREEN_MAPS + screen] :][:2]
        numbers = bank[(high << 8 | low) - ROM_START :][:64].reshape(8, 8)
        tiles[screen] = blocks[numbers].transpose(1, 3, 0, 2).reshape(16, 16)[:ROWS]

    fixtures = bank[FIXTURES + 1 :][: 6 * bank[FIXTURES]].reshape(-1, 6)
    for kind, screen, left, top, right, bottom in fixtures:
        if kind == LIFTABLE_BLOCK and screen < len(exits):
            rows, columns = (top, bottom or 256), (left, right or 256)
            area = [slice(low // TILE, high // TILE) for low, high in (rows, columns)]
            tiles[screen, area[0], area[1]] = Tile.SOLID

    screen = int(rom[tables.first_screen + stage.number])
    return CollisionMap(tiles, exits, (screen, cartridge.spawn_y(stage) // TILE, COLUMNS // 2))
