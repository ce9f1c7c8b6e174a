"""How the game lays out a Pokémon in memory, and how it numbers the species."""

import numpy as np

from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.state import GameState
from pokemon.battle.dex import MOVES, SPECIES, Status
from pokemon.battle.knowledge import Member
from pokemon.battle.sim.state import stat_value

_COMMON = [
    ("species", "u1"),
    ("hp", ">u2"),
    ("box_level", "u1"),
    ("status", "u1"),
    ("types", "u1", 2),
    ("catch_rate", "u1"),
    ("moves", "u1", 4),
]
_STATS = [("level", "u1"), ("max_hp", ">u2"), ("stats", ">u2", 4)]
_HISTORY = [("owner", ">u2"), ("experience", "u1", 3), ("effort", ">u2", 5)]
BATTLER = np.dtype([*_COMMON, ("dvs", ">u2"), *_STATS, ("pp", "u1", 4)])
"""One that is out. Its stats have their stages applied."""
MEMBER = np.dtype([*_COMMON, *_HISTORY, ("dvs", ">u2"), ("pp", "u1", 4), *_STATS])
"""One in a party."""

PP_LEFT = 0x3F
"""The other two bits count PP Ups."""
AILMENT_BITS = {
    Status.SLEEP: 0x07,
    Status.POISON: 0x08,
    Status.BURN: 0x10,
    Status.FREEZE: 0x20,
    Status.PARALYSIS: 0x40,
}
DVS, DV_BITS = (8, 9, 8, 8, 8), 0x9888
"""HP first. The game gives these to every trainer's Pokémon, and we to ours."""
POKEDEX_ORDER = slice(0x41024, 0x41024 + 190)


def records(state: GameState, address: int, kind: np.dtype, count: int = 1) -> np.ndarray:
    """The records from an address on."""
    return np.frombuffer(state.read(address, kind.itemsize * count), kind)


def ailment(record: np.void) -> Status:
    """A record's ailment, less the hidden count of turns asleep."""
    found = (status for status, bits in AILMENT_BITS.items() if record["status"] & bits)
    return next(found, Status.NONE)


def pokedex_numbers(cartridge: Cartridge) -> bytes:
    """The Pokédex number for each of the cartridge's own species numbers."""
    return b"\0" + cartridge.data[POKEDEX_ORDER] if cartridge.real else bytes(range(152))


def member_record(member: Member) -> np.ndarray:
    """A record at full health, with the Pokédex number for its species and without its types."""
    base, level = SPECIES[member.species], member.level
    bases = (base["hp"], *base["stats"])
    hp, *stats = (stat_value(int(each), level, dv, 0) for each, dv in zip(bases, DVS, strict=True))
    moves = [*member.moves, 0, 0, 0][:4]
    record = np.zeros(1, MEMBER)
    record["species"], record["level"], record["dvs"] = member.species, level, DV_BITS
    record["hp"] = record["max_hp"] = hp + level + 5
    record["stats"], record["moves"], record["pp"] = stats, moves, MOVES["pp"][moves]
    return record
