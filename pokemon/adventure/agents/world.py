"""The learned map: what was seen where, what can be walked on, and where doors lead.

Nothing here is looked up in the game file. A *kind* is how a cell looks, and what was learned by
walking into one cell is believed of all that look the same.
"""

from msgspec import Struct

from pokemon.adventure.skills.party import FieldMove
from pokemon.backends.gameboy.overworld import Cell

Kind = int
Thing = tuple[int, int, int, int]
"""What can be talked to: a person as (map, number, 0, 0), or a fixture as (map, 0, x, y)."""
Habitat = tuple[int, Kind]
"""All the cells of one kind on one map."""

MODE = 256
"""A lift at each floor, and a map with its switch on, is a map of its own. Its number is the
game's plus a multiple of this, so that search needs no other state than the cell."""
OUTDOORS = range(256)
"""The kinds of the first tileset."""


def person(map_number: int, number: int) -> Thing:
    """The same person wherever it walks."""
    return map_number, number, 0, 0


def fixture(cell: Cell) -> Thing:
    """A sign, a machine or anything else that is part of the scenery."""
    return cell[0], 0, cell[1], cell[2]


def in_any_mode(thing: Thing) -> Thing:
    """The same thing, whichever floor its lift is at."""
    return thing[0] % MODE, *thing[1:]


class World(Struct):
    """It lasts from game to game. A way that has ever been open is remembered as open."""

    terrain: dict[Cell, Kind] = {}
    sizes: dict[int, tuple[int, int]] = {}

    ground: set[Kind] = set()
    crossed: set[tuple[Kind, Kind]] = set()
    """Steps that were made, from one kind to another."""
    walls: dict[Kind, set[int]] = {}
    """The directions in which a kind has stopped the player."""
    bumps: set[tuple[Kind, Kind, int]] = set()
    """The same, with the kind underfoot first."""
    cliffs: set[tuple[Kind, Kind, int]] = set()
    """Steps that failed between two kinds that can each be stood on."""
    ledges: set[tuple[Kind, int]] = set()
    opens: dict[Kind, FieldMove] = {}
    """Kinds that a field move gets past."""
    resists: set[tuple[Kind, FieldMove]] = set()

    doors: set[Cell] = set()
    mats: set[Cell] = set()
    """Doors that can be stood on."""
    warps: dict[Cell, Cell] = {}
    """Where a step onto a cell ends, if elsewhere: stairs, a hole or a moving floor."""
    exits: dict[tuple[Cell, int], Cell | None] = {}
    """Where pushing on from a door in some direction leads, if anywhere."""
    borders: dict[tuple[int, int], tuple[int, int, int]] = {}
    """For a map and a direction: the next map, and what to add to x and y."""

    rides: set[tuple[Cell, int]] = set()
    """Steps that put the player on the bicycle, which it cannot steer."""
    tolls: set[Cell] = set()
    """Where a fee has opened a way."""

    shut_until: dict[Cell, int] = {}
    """For a way that was found shut: the first event, by its number, that may have used it."""

    lifts: set[int] = set()
    switches: dict[int, int] = {}
    """For a map, the fact that its switches turn on and off."""
    controls: dict[Cell, dict[tuple[int, int], Cell]] = {}
    """Where a direction and a choice lead, from before a switch or a lift's panel."""

    things: dict[Thing, Cell] = {}
    """Where each was last seen."""
    faces: dict[Thing, int] = {}
    """The direction in which a fixture answered."""
    idle_talks: dict[Thing, int] = {}
    """How often each was tried for nothing. One that was never tried is absent."""
    speaking: set[tuple[Kind, int]] = set()
    """Kinds of which some cell has answered from a direction."""
    silent: set[tuple[Cell, int]] = set()
    """Scenery that has not answered from a direction."""
    opaque: set[Kind] = set()
    """Kinds that cannot be talked across, as a counter can."""
    menus: dict[Thing, tuple[int, int]] = {}
    """How many of a machine's options have been tried, and how many it has."""
    trainers: set[Thing] = set()
    sights: dict[Cell, int] = {}
    """Cells that a trainer watches, and the number of the event that its battle is."""
    sleepers: set[Thing] = set()
    locks: set[Thing] = set()
    boulders: set[Thing] = set()
    plates: dict[Cell, int | None] = {}
    """The fact that a boulder on a cell brought about, if any."""
    jams: set[Cell] = set()
    """Where a boulder would not go."""
    healers: set[Thing] = set()
    shops: dict[Thing, list[int]] = {}
    habitats: dict[Habitat, dict[int, int]] = {}
    """The wild species met there, and the highest level of each."""
    encounters: dict[Habitat, int] = {}
    """How many wild Pokémon that knowledge rests on."""

    @property
    def map_count(self) -> int:
        """How many of the game's maps have been seen."""
        return len({number % MODE for number in self.sizes})

    def terrain_of(self, number: int) -> dict[Cell, Kind]:
        """What has been seen within one map."""
        width, height = self.sizes[number]
        cells = ((number, x, y) for y in range(height) for x in range(width))
        return {cell: self.terrain[cell] for cell in cells if cell in self.terrain}

    def add_lift(self, lift: int) -> None:
        """A map has turned out to be a lift, so each floor's door leads to that floor's copy."""
        self.lifts.add(lift)
        copies = set()

        def at_floor(cell: Cell, floor: int) -> Cell:
            copies.add(number := lift + MODE * (1 + floor))
            return number, *cell[1:]

        for cell, to in self.warps.items():
            if to[0] == lift:
                self.warps[cell] = at_floor(to, cell[0])
        for way, end in self.exits.items():
            if end and end[0] == lift:
                self.exits[way] = at_floor(end, way[0][0])
        room = {cell[1:]: kind for cell, kind in self.terrain.items() if cell[0] == lift}
        for number in copies:
            self.sizes[number] = self.sizes[lift]
            self.terrain |= {(number, *spot): kind for spot, kind in room.items()}
            self.doors |= {(number, *spot) for spot in room if (lift, *spot) in self.doors}

    def controls_at(self, cell: Cell) -> dict[tuple[int, int], Cell]:
        """A lift's panel works alike at every floor."""
        lift = cell[0] % MODE
        return self.controls.get((lift, *cell[1:]) if lift in self.lifts else cell, {})

    def passable(self, kind: Kind) -> bool:
        """Whether it can be walked on, if need be after a field move."""
        return kind in self.ground or kind in self.opens

    def inside(self, cell: Cell) -> bool:
        """Whether a cell is within its map, rather than in the ring around it."""
        width, height = self.sizes[cell[0]]
        return 0 <= cell[1] < width and 0 <= cell[2] < height

    def across_border(self, cell: Cell, direction: int) -> Cell | None:
        """A cell of the ring as a cell of the next map, once that border has been crossed."""
        if border := self.borders.get((cell[0], direction)):
            return border[0], cell[1] + border[1], cell[2] + border[2]
        return None
