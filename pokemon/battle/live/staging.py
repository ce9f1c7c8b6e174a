"""Scripted: sets a battle up by writing to the game's memory. The agent takes no part in this."""

from collections.abc import Sequence

import numpy as np

from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import Console
from pokemon.backends.gameboy.text import TILES
from pokemon.battle.batch import Format
from pokemon.battle.knowledge import Member
from pokemon.battle.live.reading import panels
from pokemon.battle.live.reading.memory import MEMBER, member_record, pokedex_numbers

YOUNGSTER = 201
"""A trainer who picks moves at random, and never switches or uses an item."""
BASE_STATS, MEW, MEW_BASE_STATS, BASE_STATS_BYTES = 0x383DE, 151, 0x425B, 28
TYPES, GROWTH = slice(6, 8), 19
NAME_BYTES, NAME_END, LIST_END = 11, b"\x50", b"\xff"


def random_teams(seed: int, size: int) -> list[list[Member]]:
    """The two teams that the simulator deals for a seed."""
    sides = Format(team_size=size).deal(np.array([seed]))["sides"][0]
    return [
        [
            Member(int(mon["own_species"]), int(mon["level"]), mon["own_moves"].tolist())
            for mon in side["team"][:size]
        ]
        for side in sides
    ]


def stage(console: Console, own: Sequence[Member], theirs: Sequence[Member], *, wild: bool) -> None:
    """Start a battle where the player stands. A wild Pokémon has the moves natural to its level."""
    names = {number: name for name, number in reversed(panels.SPECIES.items())}
    nicknames = b"".join(
        bytes(map(TILES.__getitem__, names[member.species])).ljust(NAME_BYTES, NAME_END)
        for member in own
    )
    opponent = pokedex_numbers(console.cartridge).index(theirs[0].species) if wild else YOUNGSTER
    changes = {
        addresses.PARTY_SIZE: _party(console, own),
        addresses.PARTY_NICKNAMES: nicknames,
        addresses.PARTY_OWNERS: nicknames,
        addresses.WILD_LEVEL: bytes([theirs[0].level]),
        addresses.TRAINER_NUMBER: b"\1",
    }
    console.write(changes)
    call_opponent(console, opponent)
    if not wild:  # The trainer's own party has been loaded by now, and nobody is out yet.
        console.write({addresses.FOE_PARTY_SIZE: _party(console, theirs)})


def call_opponent(console: Console, opponent: int) -> None:
    """Start a battle as the game's own scripts do, with a species number or a trainer."""
    console.write({addresses.NEXT_OPPONENT: bytes([opponent])})
    console.until(lambda _: console.memory().in_battle, "the staged battle", 60)


def _party(console: Console, team: Sequence[Member]) -> bytes:
    """A party as it lies in memory: its size, a list of its species, and its records."""
    party = np.concatenate([_record(console.cartridge, member) for member in team], dtype=MEMBER)
    party["owner"] = console.memory().word(addresses.PLAYER_ID)  # Or they would not obey.
    species = party["species"].tobytes().ljust(panels.TEAM + 1, LIST_END)
    return bytes([len(team)]) + species + party.tobytes()


def _record(cartridge: Cartridge, member: Member) -> np.ndarray:
    at = BASE_STATS + (member.species - 1) * BASE_STATS_BYTES
    facts = cartridge.data[MEW_BASE_STATS if member.species == MEW else at :][:BASE_STATS_BYTES]
    record = member_record(member)
    record["species"] = pokedex_numbers(cartridge).index(member.species)
    record["types"] = list(facts[TYPES])
    record["experience"] = list(_experience(facts[GROWTH], member.level).to_bytes(3, "big"))
    return record


def _experience(growth: int, level: int) -> int:
    """The least for a level. The game works the level out from it after each win."""
    cube = level**3
    medium_slow = 6 * cube // 5 - 15 * level**2 + 100 * level - 140
    return max({0: cube, 3: medium_slow, 4: 4 * cube // 5, 5: 5 * cube // 4}[growth], 0)
