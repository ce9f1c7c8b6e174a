"""Judging what a move changed: whether it is routine, and whether it may be needed."""

from pokemon.adventure.skills.player import Happening
from pokemon.backends.gameboy import items
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.overworld import Facts


def bits(number: int) -> list[int]:
    """The places of those that are set."""
    places = []
    while lowest := number & -number:
        places.append(lowest.bit_length() - 1)
        number ^= lowest
    return places


def items_among(facts: list[int]) -> list[int]:
    """The items whose being in the bag is one of these facts."""
    return [fact - Facts.ITEMS.start for fact in facts if fact in Facts.ITEMS]


def is_routine(cartridge: Cartridge, changes: list[int], happening: Happening) -> bool:
    """A plain trainer, a wild Pokémon, or an ordinary item that moves nobody but its ball."""
    held, moved = items_among(changes), sum(fact in Facts.HIDDEN for fact in changes)
    if any(fact in Facts.MILESTONES for fact in changes):
        return False
    if any(items.is_key_item(cartridge, item) for item in held):
        return False
    if happening.fights:
        return not moved or all(fight.wild for fight in happening.fights)
    ball = moved == 1 and not any(fact in Facts.FLAGS for fact in changes)
    return ball or (bool(held) and not moved)


def is_telling(gained: list[int], lost: list[int]) -> bool:
    """Whether more than a flag has changed: somebody has come or gone, or an item has.

    A tool that no skill uses does not count, nor does what was given for it.
    """
    received = items_among(gained)
    if received and items.TOOLS.issuperset(received):
        return False
    return any(fact not in Facts.FLAGS for fact in gained + lost)
