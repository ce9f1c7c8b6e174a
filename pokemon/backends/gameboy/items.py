"""What the shops and the bag say of items, read from the user's own game file."""

from pokemon.backends.gameboy.cartridge import Cartridge

BAG_SLOTS = 20
BALLS = (0x04, 0x03, 0x02)
"""Poké, Great and Ultra."""
POTIONS = {0x14: 20, 0x13: 50, 0x12: 200, 0x11: 999, 0x10: 999}
"""The HP that each restores."""
POISON_CURES = (0x0B, 0x34)
CURE_ALLS = (0x34, 0x10)
FLUTE = 0x49
TOOLS = frozenset({0x05, 0x06, 0x45, 0x47, 0x4B, 0x4C, 0x4D, 0x4E, 0xC5, 0xC8})
"""Conveniences: the map, the bicycle, the coin case, the finder, Exp. All, rods, Fly and Flash."""
FIRST_HM, FIRST_TM, TM_COUNT = 0xC4, 0xC9, 50
PLAIN_ITEMS = range(1, 0x54)

# Tables in Red's and Blue's files.
PRICES, KEY_ITEM_BITS, MACHINE_MOVES = 0x4608, 0xE799, 0x13773
BASE_STATS, MEWS_STATS, STATS_BYTES, MACHINE_BITS, MEW = 0x383DE, 0x425B, 28, 20, 151


def price(cartridge: Cartridge, item: int) -> int:
    """What a shop asks. It is 0 for a machine, and for what no shop would buy."""
    if not cartridge.real or item not in PLAIN_ITEMS:
        return 0
    start = PRICES + 3 * (item - 1)
    return int(cartridge.data[start : start + 3].hex())


def is_key_item(cartridge: Cartridge, item: int) -> bool:
    """Whether the game refuses to toss it."""
    if not cartridge.real or item not in PLAIN_ITEMS:
        return item < FIRST_TM
    byte, bit = divmod(item - 1, 8)
    return bool(cartridge.data[KEY_ITEM_BITS + byte] >> bit & 1)


def can_learn(cartridge: Cartridge, species: int, move: int) -> bool:
    """Whether the bag shows a species as ABLE for a move's machine. Yellow's table differs."""
    moves = cartridge.data[MACHINE_MOVES : MACHINE_MOVES + TM_COUNT + FIRST_TM - FIRST_HM]
    if not cartridge.real or move not in moves:
        return False
    stats = MEWS_STATS if species == MEW else BASE_STATS + STATS_BYTES * (species - 1)
    byte, bit = divmod(moves.index(move), 8)
    return bool(cartridge.data[stats + MACHINE_BITS + byte] >> bit & 1)


def machine_move(cartridge: Cartridge, item: int) -> int | None:
    """The move that a TM or an HM teaches."""
    if not cartridge.real or not FIRST_HM <= item < FIRST_TM + TM_COUNT:
        return None
    index = item - FIRST_TM if item >= FIRST_TM else TM_COUNT + item - FIRST_HM
    return cartridge.data[MACHINE_MOVES + index]
