"""The party as its menus show it, and the rules of thumb for its moves and its needs."""

from collections.abc import Sequence
from enum import IntEnum
from functools import partial

from pokemon.backends.gameboy import addresses, items, overworld
from pokemon.backends.gameboy.console import Console
from pokemon.battle.dex import MOVES, SPECIES, Effect, Status
from pokemon.battle.knowledge import Member
from pokemon.battle.live.reading import memory

SLOTS, TEAM = 4, 6
HM_MOVES = (15, 19, 57, 70, 148)
"""These can never be forgotten."""
DISCOUNTS = {
    Effect.EXPLODE: 0.0,
    Effect.DREAM_EATER: 0.0,
    Effect.RAGE: 0.2,
    Effect.CHARGE: 0.45,
    Effect.VANISH: 0.7,
    Effect.RECHARGE: 0.6,
    Effect.RECOIL: 0.7,
}
FEW_PP = {5: 0.75, 10: 0.9}
"""One member fights many battles between two healers."""
SPARE_SHARE = 0.4
"""What a second attack of one type is worth. It adds PP, but no coverage."""
WORTH_A_TM = 15.0


class FieldMove(IntEnum):
    """Moves that open the way, by their ids."""

    CUT = 15
    SURF = 57
    STRENGTH = 70


NEEDED_BADGE = {FieldMove.CUT: 1 << 1, FieldMove.SURF: 1 << 4, FieldMove.STRENGTH: 1 << 3}
"""Each works outside battle only with one badge."""


def read_party(console: Console) -> list[Member]:
    """In order. The first fights first."""
    state, numbers = console.memory(), memory.pokedex_numbers(console.cartridge)
    party = []
    for record in memory.records(state, addresses.PARTY, memory.MEMBER, state.party_size):
        moves = [move for move in record["moves"].tolist() if move]
        pp = (record["pp"][: len(moves)] & memory.PP_LEFT).tolist()
        level, hp, max_hp = (int(record[name]) for name in ("level", "hp", "max_hp"))
        species, status = numbers[record["species"]], memory.ailment(record)
        party.append(Member(species, level, moves, hp, max_hp, pp, status))
    return party


def health(member: Member) -> float:
    """Its share of HP."""
    return (member.hp or 0) / (member.max_hp or 1)


def battle_potions(member: Member) -> list[int]:
    """Those that restore enough of its HP to be worth a turn."""
    return [item for item, hp in items.POTIONS.items() if 3 * hp >= (member.max_hp or 0)]


def attacks_left(member: Member) -> float:
    """The share of its attacks' PP that remains."""
    pairs = zip(member.moves, member.pp or (), strict=False)
    attacks = [(left, int(MOVES[move]["pp"])) for move, left in pairs if MOVES[move]["power"]]
    return sum(left for left, _ in attacks) / sum(full for _, full in attacks) if attacks else 1.0


def wear(member: Member) -> float:
    """From 0, fresh, to 1 or more, spent: by its HP, its PP and its ailment."""
    ailment = {Status.NONE: 0, Status.POISON: 0.3}.get(member.status, 0.15)
    return 1 - min(health(member), attacks_left(member) + 0.15) + ailment


def worth(species: int, moves: Sequence[int]) -> float:
    """A set of moves, by the expected power of its best attack of each type."""
    by_type: dict[int, list[float]] = {}
    for move in MOVES[list(moves)]:
        power = move["power"] * (move["accuracy"] or 255) / 255 * DISCOUNTS.get(move["effect"], 1)
        power *= FEW_PP.get(move["pp"], 1)
        own_type = move["type"] in SPECIES[species]["types"]
        by_type.setdefault(move["type"], []).append(power * (1.5 if own_type else 1))
    return float(
        sum(SPARE_SHARE * sum(each) + (1 - SPARE_SHARE) * max(each) for each in by_type.values())
    )


def best_slot(member: Member, move: int) -> tuple[int | None, float]:
    """Where a new move would best go, and the worth that it would add. An HM's never makes way."""
    moves, now = list(member.moves), worth(member.species, member.moves)
    slots = (
        [len(moves)]
        if len(moves) < SLOTS
        else [s for s in range(SLOTS) if moves[s] not in HM_MOVES]
    )
    gains = {s: worth(member.species, [*moves[:s], move, *moves[s + 1 :]]) - now for s in slots}
    slot = max(gains, key=gains.__getitem__, default=None)
    return slot, 0.0 if slot is None else gains[slot]


def usable_moves(console: Console, party: Sequence[Member]) -> set[FieldMove]:
    """The field moves that a member knows and a badge allows."""
    badges = console.memory().byte(addresses.BADGES)
    known = {move for member in party for move in member.moves}
    return {move for move in FieldMove if move in known and badges & NEEDED_BADGE[move]}


def _untaught(console: Console, party: Sequence[Member]) -> dict[int, FieldMove]:
    known = {move for member in party for move in member.moves}
    held = {
        item: items.machine_move(console.cartridge, item)
        for item in overworld.bag(console.memory())
    }
    return {
        item: FieldMove(move)
        for item, move in held.items()
        if move in {*FieldMove} - known and move
    }


def missing_learners(console: Console, party: Sequence[Member]) -> set[FieldMove]:
    """The field moves in the bag that no member can learn, while there is room for one that can."""
    moves = _untaught(console, party).values() if len(party) < TEAM else ()
    able = partial(items.can_learn, console.cartridge)
    return {move for move in moves if not any(able(each.species, move) for each in party)}


def next_lesson(console: Console, party: Sequence[Member]) -> tuple[int, int] | None:
    """A machine in the bag, and who should learn from it.

    The first member takes what makes it stronger. A field move that does not goes to the last able.
    """
    can_learn = partial(items.can_learn, console.cartridge)
    for item in overworld.bag(console.memory()) if party else ():
        move, lead = items.machine_move(console.cartridge, item), party[0]
        new = move and can_learn(lead.species, move) and move not in lead.moves
        if move and new and best_slot(lead, move)[1] >= WORTH_A_TM:
            return item, 0
    for item, move in _untaught(console, party).items():
        for place, member in reversed(list(enumerate(party))):
            if can_learn(member.species, move) and best_slot(member, move)[0] is not None:
                return item, place
    return None
