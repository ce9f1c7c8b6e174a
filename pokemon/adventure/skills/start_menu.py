"""What is done through the START menu: the options, the bag and field moves."""

from collections.abc import Collection
from contextlib import suppress

from pokemon.adventure.skills import choosing
from pokemon.adventure.skills.party import FieldMove, read_party
from pokemon.adventure.skills.player import Happening, Player
from pokemon.backends.gameboy import addresses, items, menus, overworld
from pokemon.backends.gameboy.console import Button
from pokemon.backends.gameboy.menus import MenuGone, Screen
from pokemon.backends.gameboy.text import Text

QUICKEST = (((3, 1), Button.LEFT), ((8, 10), Button.RIGHT), ((13, 10), Button.RIGHT))
"""Fast text, no battle animations and no free switch: the cursor's place, and the way there."""
SPARE_SLOTS, STRENGTH_IN_USE = 2, 1


def _open(player: Player, label: str) -> Text:
    if not player.console.attempt(Button.START, lambda frame: frame.text.cursor):
        raise MenuGone
    _next(player)
    choosing.pick_label(player.console, label)
    return _next(player)


def _next(player: Player) -> Text:
    if text := player.next_menu(Happening()):
        return text
    raise MenuGone


def _open_item(player: Player, item: int, verb: str) -> None:
    index = list(overworld.bag(player.console.memory())).index(item)
    _open(player, "ITEM")
    choosing.pick_index(player.console, index, scrolls=True)
    _next(player)
    choosing.pick_label(player.console, verb)


def set_options(player: Player) -> None:
    """Choose the quickest options. The practice cartridge has none."""
    console = player.console
    if not console.cartridge.real:
        return
    player.announce("set the options")
    with suppress(MenuGone):
        _open(player, "OPTION")
        for spot, button in QUICKEST:
            for _ in range(12):
                cursor = _next(player).cursor
                if not cursor or cursor == spot:
                    break
                console.press(button if cursor[0] == spot[0] else Button.DOWN)
    player.settle()


def use_item(player: Player, item: int, member: int) -> None:
    """Give medicine to a member, or teach it from a machine."""
    player.announce("teach a move" if item >= items.FIRST_HM else "give medicine")
    with suppress(MenuGone):
        _open_item(player, item, "USE")
        if menus.screen_of(text := _next(player)) == Screen.QUESTION:
            menus.answer(player.console, text, yes=True)
            _next(player)
        choosing.pick_index(player.console, member)
    player.settle()


def wake_sleeper(player: Player, happening: Happening) -> None:
    """Play the flute, if there is one, to whoever has just been found asleep."""
    if happening.found_sleeper and items.FLUTE in overworld.bag(player.console.memory()):
        player.announce("play the flute")
        with suppress(MenuGone):
            _open_item(player, items.FLUTE, "USE")
        player.settle(happening)


def use_field_move(player: Player, move: FieldMove) -> Happening:
    """Use it on whatever is in front."""
    player.announce(f"use {move.name.title()}")
    member = next(at for at, each in enumerate(read_party(player.console)) if move in each.moves)
    with suppress(MenuGone):
        _open(player, "POKéMON")
        choosing.pick_index(player.console, member)
        _next(player)
        choosing.pick_label(player.console, move.name)
    return player.settle()


def gather_strength(player: Player) -> None:
    """Use Strength, unless it has been used on this map."""
    if not player.console.memory().byte(addresses.FIELD_FLAGS) & STRENGTH_IN_USE:
        use_field_move(player, FieldMove.STRENGTH)


def spare_item(player: Player, precious: Collection[int]) -> int | None:
    """The item to toss, if the bag is nearly full: the cheapest that is of no known use."""
    bag, cartridge = overworld.bag(player.console.memory()), player.console.cartridge
    if len(bag) <= items.BAG_SLOTS - SPARE_SLOTS:
        return None
    spare = [item for item in bag if not items.is_key_item(cartridge, item)]
    useful = {*items.BALLS, *items.POTIONS, *precious}
    return min(spare, key=lambda item: (item in useful, items.price(cartridge, item)), default=None)


def toss(player: Player, item: int) -> None:
    """Throw away all of one item."""
    console = player.console
    player.announce("make room in the bag")
    with suppress(MenuGone):
        count = overworld.bag(console.memory())[item]
        _open_item(player, item, "TOSS")
        console.until(lambda frame: frame.text.line(10, 16, 17) == "×", "the quantity")
        for _ in range(4):
            if console.memory().byte(addresses.QUANTITY) != count:
                console.press(Button.DOWN)  # From 1, it wraps round to all of them.
        console.press(Button.A)
        menus.answer(console, _next(player), yes=True)
    player.settle()
