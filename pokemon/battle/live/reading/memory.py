"""``--read memory``, and how the game lays out a Pokémon there.

Of the opponent it takes only what the game has shown or announced.
"""

from enum import IntFlag

import numpy as np

from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import Frame
from pokemon.backends.gameboy.menus import Screen
from pokemon.backends.gameboy.state import GameState
from pokemon.battle.dex import MOVES, Status
from pokemon.battle.knowledge import Condition, Foe, Knowledge, Member, stats_of
from pokemon.battle.live.reading.base import BattleReader
from pokemon.battle.live.reading.messages import Outcome
from pokemon.battle.live.reading.panels import BAR_PIXELS, SLOTS
from pokemon.battle.sim.state import Lock
from shared.errors import UserError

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

NEUTRAL_STAGE = 7
WILD_BATTLE, TRAINER_BATTLE = 1, 2
"""The byte that holds these is also set for a moment during a blackout."""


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
    hp, stats = stats_of(member.species, member.level, DVS)
    moves = [*member.moves, 0, 0, 0][:4]
    record = np.zeros(1, MEMBER)
    record["species"], record["level"], record["dvs"] = member.species, member.level, DV_BITS
    record["hp"] = record["max_hp"] = hp
    record["stats"], record["moves"], record["pp"] = stats, moves, MOVES["pp"][moves]
    return record


class Flag(IntFlag):
    """A side's three bytes of passing states, first byte lowest."""

    BIDING = 1 << 0
    THRASHING = 1 << 1
    CHARGING = 1 << 4
    TRAPPING = 1 << 5
    INVULNERABLE = 1 << 6
    CONFUSED = 1 << 7
    MIST = 1 << 9
    FOCUSED = 1 << 10
    SUBSTITUTE = 1 << 12
    RECHARGING = 1 << 13
    RAGING = 1 << 14
    SEEDED = 1 << 15
    BADLY_POISONED = 1 << 16
    LIGHT_SCREEN = 1 << 17
    REFLECT = 1 << 18
    TRANSFORMED = 1 << 19


LOCKS = {
    Flag.BIDING: Lock.BIDE,
    Flag.TRAPPING: Lock.TRAP,
    Flag.CHARGING: Lock.CHARGE,
    Flag.THRASHING: Lock.THRASH,
    Flag.RAGING: Lock.RAGE,
}


class MemoryReader(BattleReader):
    """The foe's exact HP, stats, unused moves and reserves' species are never passed on."""

    def knowledge(self, screen: Screen) -> Knowledge:
        state = self.console.memory()
        numbers = pokedex_numbers(self.console.cartridge)
        own_flags, foe_flags = (
            int.from_bytes(state.read(address, 3), "little")
            for address in (addresses.OWN_FLAGS, addresses.FOE_FLAGS)
        )
        party = records(state, addresses.PARTY, MEMBER, state.party_size)
        team = [_member(record, numbers) for record in party]
        active = state.byte(addresses.ACTIVE_MEMBER)
        out = _member(records(state, addresses.OWN_BATTLER, BATTLER)[0], numbers)
        out.stats = None if own_flags & Flag.TRANSFORMED else team[active].stats
        team[active] = out

        foe = records(state, addresses.FOE_BATTLER, BATTLER)[0]
        pixels = max(int(foe["hp"]) * BAR_PIXELS // int(foe["max_hp"]), 1)
        held = own_flags & (Flag.BIDING | Flag.TRAPPING) or foe_flags & Flag.TRAPPING
        disabled = state.byte(addresses.DISABLED_MOVE) >> 4  # The other half counts its turns.
        return Knowledge(
            team,
            Foe(
                numbers[foe["species"]],
                int(foe["level"]),
                pixels / BAR_PIXELS,
                ailment(foe),
                self.log.foe.moves[-SLOTS:],
                self.log.foe.disabled is not None,
            ),
            active,
            _condition(state, addresses.OWN_STAGES, addresses.OWN_TOXIC_COUNTER, own_flags),
            _condition(state, addresses.FOE_STAGES, addresses.FOE_TOXIC_COUNTER, foe_flags),
            _reserves(state, foe),
            disabled - 1 if disabled else None,
            can_pick_move=not held,
        )

    def outcome(self, frame: Frame) -> Outcome | None:
        assert frame.state
        if frame.state.in_battle:
            return None
        # The game's own figure reads as a win after a blackout, an escape and a reset alike.
        if not self.log.ending or not frame.state.party_size:
            raise UserError(
                f"the battle in {self.console.name} vanished before its end, so it has no result; "
                "do not reset the game or load a state while the agent fights"
            )
        return self.log.ending


def _member(record: np.void, numbers: bytes) -> Member:
    moves = [move for move in record["moves"].tolist() if move]
    return Member(
        numbers[record["species"]],
        int(record["level"]),
        moves,
        int(record["hp"]),
        int(record["max_hp"]),
        (record["pp"][: len(moves)] & PP_LEFT).tolist(),
        ailment(record),
        record["stats"].tolist(),
    )


def _condition(state: GameState, stages: int, toxic_counter: int, flags: int) -> Condition:
    return Condition(
        stages=tuple(stage - NEUTRAL_STAGE for stage in state.read(stages, 6)),
        confused=bool(flags & Flag.CONFUSED),
        seeded=bool(flags & Flag.SEEDED),
        substitute=bool(flags & Flag.SUBSTITUTE),
        reflect=bool(flags & Flag.REFLECT),
        light_screen=bool(flags & Flag.LIGHT_SCREEN),
        recharging=bool(flags & Flag.RECHARGING),
        invulnerable=bool(flags & Flag.INVULNERABLE),
        mist=bool(flags & Flag.MIST),
        focused=bool(flags & Flag.FOCUSED),
        lock=next((lock for flag, lock in LOCKS.items() if flags & flag), Lock.NONE),
        toxic=1 + state.byte(toxic_counter) if flags & Flag.BADLY_POISONED else 0,
    )


def _reserves(state: GameState, foe: np.void) -> int:
    """How many more a trainer has, which its row of Poké Balls showed."""
    if state.byte(addresses.IN_BATTLE) != TRAINER_BATTLE:
        return 0
    party = records(state, addresses.FOE_PARTY, MEMBER, state.byte(addresses.FOE_PARTY_SIZE))
    return max(int(np.count_nonzero(party["hp"])) - bool(foe["hp"]), 0)
