"""The overworld as the screen shows it, and what the player has and has done, read from memory."""

from dataclasses import dataclass
from typing import NamedTuple

from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.console import Button
from pokemon.backends.gameboy.state import GameState
from pokemon.backends.gameboy.text import COLUMNS, ROWS, Tile

DIRECTIONS = (Button.DOWN, Button.UP, Button.LEFT, Button.RIGHT)
"""In the game's own order. A direction is an index into this."""
DOWN, UP, LEFT, RIGHT = range(4)
OFFSETS = ((0, 1), (0, -1), (-1, 0), (1, 0))
VIEW_WIDTH, VIEW_HEIGHT, VIEW_CENTRE = COLUMNS // 2, ROWS // 2, 4
"""The screen in cells, and the row and column of the player's."""
CYCLING, SURFING = 1, 2
SPRITE_BYTES, SPRITE_MARGIN, OFF_SCREEN, WANDERS = 16, 4, 0xFF, 0xFE
SCRIPT_IN_CONTROL, WARPING, BATTLE_JUST_OVER = 0b1010_0001, 0b0001_1000, 0b0010_0000
BADGE_COUNT, MOST_PEOPLE = 8, 15
SCENERY = bytes(range(Tile.FIRST_SIGN))

Cell = tuple[int, int, int]
"""A map's number, x and y. One step crosses one cell, which is 2x2 tiles."""


def beside(cell: Cell, direction: int) -> Cell:
    """The next cell, in the same map's coordinates."""
    across, down = OFFSETS[direction]
    return cell[0], cell[1] + across, cell[2] + down


def distance(first: Cell, second: Cell) -> float:
    """In steps, as if nothing were in the way. Between two maps it is infinite."""
    if first[0] != second[0]:
        return float("inf")
    return abs(first[1] - second[1]) + abs(first[2] - second[2])


def place(state: GameState) -> Cell:
    """The player's cell."""
    return state.byte(addresses.MAP), state.byte(addresses.X), state.byte(addresses.Y)


def facing(state: GameState) -> int:
    """The direction in which the player looks."""
    return state.byte(addresses.FACING) // 4 % 4


def cycling(state: GameState) -> bool:
    """Whether the player is on the bicycle."""
    return state.byte(addresses.TRAVEL_MODE) == CYCLING


def shows_map(state: GameState) -> bool:
    """Whether the screen holds scenery and nothing else."""
    tiles = state.read(addresses.TILE_MAP, ROWS * COLUMNS)
    return any(tiles) and not tiles.translate(None, SCENERY)


def in_motion(state: GameState) -> bool:
    """Whether a step is under way. It lasts until the game has looked for what the step set off."""
    return bool(state.byte(addresses.WALK_COUNTER) or state.byte(addresses.MOVING_DIRECTION))


def scripted(state: GameState) -> bool:
    """Whether the game has taken the controls, or is about to."""
    return bool(
        state.byte(addresses.IGNORED_BUTTONS)
        or state.byte(addresses.TEXT_OPEN) & 1
        or state.byte(addresses.NEXT_OPPONENT)
        or state.byte(addresses.SCRIPT_FLAGS) & SCRIPT_IN_CONTROL
        or state.byte(addresses.WARP_FLAGS) & WARPING
        or state.byte(addresses.BATTLE_FLAGS) & BATTLE_JUST_OVER
    )


class Person(NamedTuple):
    """Anything that is drawn as a sprite: a ball on the floor and a boulder are people too."""

    number: int
    cell: Cell
    wanders: bool


@dataclass(frozen=True)
class Scene:
    """What is on the screen while the player stands still. Where a door leads is left unread."""

    place: Cell
    size: tuple[int, int]
    """The map's width and height, which the player could pace out."""
    terrain: dict[Cell, int]
    """Each cell's look: its tileset and its lower left tile. A ring beyond the map is included."""
    people: list[Person]
    doors: list[Cell]
    signs: list[Cell]
    surfing: bool
    cycling: bool = False

    @property
    def tileset(self) -> int:
        """The number of the set of tiles that the map is drawn with."""
        return tileset_of(self.terrain[self.place])


def tileset_of(look: int) -> int:
    """The set of tiles that a cell's look is from."""
    return look >> 8


def tile_of(look: int) -> int:
    """The number of a look's tile within its set."""
    return look & 0xFF


def lift_floor(state: GameState) -> int:
    """In a lift, the map of the floor at which it stands."""
    return state.byte(addresses.DOORS + 3)


def read_scene(state: GameState, number: int) -> Scene:
    """Only what lies within the screen is taken. Its cells are given this map's number."""
    _, x, y = place(state)
    here = number, x, y
    width, height = 2 * state.byte(addresses.MAP_WIDTH), 2 * state.byte(addresses.MAP_HEIGHT)
    left, top = x - VIEW_CENTRE, y - VIEW_CENTRE
    tiles = state.read(addresses.TILE_MAP, ROWS * COLUMNS)
    tileset = state.byte(addresses.TILESET) << 8
    columns = range(max(left, -1), min(left + VIEW_WIDTH, width + 1))
    terrain = {
        (number, column, row): tileset
        | tiles[(2 * (row - top) + 1) * COLUMNS + 2 * (column - left)]
        for row in range(max(top, -1), min(top + VIEW_HEIGHT, height + 1))
        for column in columns
    }

    def listed(count: int, address: int, stride: int) -> list[Cell]:
        table = state.read(address, stride * state.byte(count))
        cells = ((number, table[at + 1], table[at]) for at in range(0, len(table), stride))
        return [cell for cell in cells if cell in terrain]

    people = []
    for index in range(1, state.byte(addresses.SPRITE_COUNT) + 1):
        if state.byte(addresses.SPRITE_PICTURES + index * SPRITE_BYTES + 2) != OFF_SCREEN:
            row, column, manner = state.read(addresses.SPRITE_PLACES + index * SPRITE_BYTES + 4, 3)
            cell = number, column - SPRITE_MARGIN, row - SPRITE_MARGIN
            if cell in terrain:
                people.append(Person(index, cell, manner == WANDERS))
    doors = listed(addresses.DOOR_COUNT, addresses.DOORS, 4)
    signs = listed(addresses.SIGN_COUNT, addresses.SIGNS, 2)
    surfing = state.byte(addresses.TRAVEL_MODE) == SURFING
    return Scene(here, (width, height), terrain, people, doors, signs, surfing, cycling(state))


def bag(state: GameState) -> dict[int, int]:
    """How many of each item, in the bag's order."""
    pairs = state.read(addresses.BAG, 2 * state.byte(addresses.BAG_SIZE))
    return dict(zip(pairs[::2], pairs[1::2], strict=True))


def money(state: GameState) -> int:
    """The game keeps it as six decimal digits."""
    return int(state.read(addresses.MONEY, 3).hex())


def badges(state: GameState) -> int:
    """How many the player has."""
    return state.byte(addresses.BADGES).bit_count()


def milestone(state: GameState) -> int:
    """The badges, or 9 once the player has entered the Hall of Fame."""
    return BADGE_COUNT + 1 if state.byte(addresses.HALL_OF_FAME_TEAMS) else badges(state)


class Facts:
    """Where each kind of fact lies in the bit set that ``read_facts`` gives. None has a name."""

    FLAGS = range(2560)
    HIDDEN = range(FLAGS.stop, FLAGS.stop + 256)
    SHOWN = range(HIDDEN.stop, HIDDEN.stop + 256)
    MILESTONES = range(SHOWN.stop, SHOWN.stop + BADGE_COUNT + 1)
    ITEMS = range(MILESTONES.stop, MILESTONES.stop + 256)

    @staticmethod
    def among(facts: int, kind: range) -> int:
        """Those of one kind, in their places."""
        return facts & ((1 << kind.stop) - (1 << kind.start))


def read_facts(state: GameState) -> int:
    """What a player would remember: things done, people come and gone, badges and items held."""
    flags = int.from_bytes(state.read(addresses.EVENT_FLAGS, len(Facts.FLAGS) // 8), "little")
    hidden = int.from_bytes(state.read(addresses.HIDDEN_SPRITES, len(Facts.HIDDEN) // 8), "little")
    shown = ~hidden & ((1 << len(Facts.SHOWN)) - 1)
    champion = bool(state.byte(addresses.HALL_OF_FAME_TEAMS))
    return (
        flags
        | hidden << Facts.HIDDEN.start
        | shown << Facts.SHOWN.start
        | (state.byte(addresses.BADGES) | champion << BADGE_COUNT) << Facts.MILESTONES.start
        | sum(1 << item for item in bag(state)) << Facts.ITEMS.start
    )
