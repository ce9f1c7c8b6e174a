"""Buying balls when somebody is to be caught, and potions with the money to spare."""

from collections.abc import Callable, Sequence

from pokemon.adventure.skills import choosing
from pokemon.backends.gameboy import addresses, items, menus, overworld
from pokemon.backends.gameboy.console import Button, Console
from pokemon.backends.gameboy.menus import MenuGone
from pokemon.backends.gameboy.text import Text

BALLS_WANTED, POTIONS_WANTED = 8, 8
SAVINGS = 3000
"""Potions are bought only with money beyond this, which is kept for balls and fees."""
QUANTITY_SIGN = (10, 8, 9)


def stock(console: Console) -> list[int]:
    """What the shop whose menu is open sells."""
    state = console.memory()
    return list(state.read(addresses.SHOP_STOCK + 1, state.byte(addresses.SHOP_STOCK)))


def shopping_list(console: Console, sold: Sequence[int], wants_balls: bool) -> dict[int, int]:
    """How many of what to buy here, within the player's means."""
    state = console.memory()
    wanted: dict[int, int] = {}
    bag, money = overworld.bag(state), overworld.money(state)
    ball = next((item for item in items.BALLS if item in sold), None)
    potion = next((item for item in reversed(items.POTIONS) if item in sold), None)
    for item, target, savings in (
        (ball, BALLS_WANTED * wants_balls, 0),
        (potion, POTIONS_WANTED, SAVINGS),
    ):
        if item and (cost := items.price(console.cartridge, item)):
            count = min(target - bag.get(item, 0), (money - savings) // cost)
            if count > 0 and len({*bag, *wanted, item}) <= items.BAG_SLOTS:
                wanted[item], money = count, money - count * cost
    return wanted


def shop(
    console: Console, sold: Sequence[int], wants_balls: bool, next_menu: Callable[[], Text | None]
) -> None:
    """From the shop's first menu, buy what is on the list. Its menus are left open."""
    if wanted := shopping_list(console, sold, wants_balls):
        choosing.pick_label(console, "BUY")
    for item, count in wanted.items():
        if not next_menu():
            raise MenuGone
        choosing.pick_index(console, sold.index(item), scrolls=True)
        console.until(lambda frame: frame.text.line(*QUANTITY_SIGN) == "×", "the quantity")
        for _ in range(4 * count):
            if (shown := console.memory().byte(addresses.QUANTITY)) != count:
                console.press(Button.UP if shown < count else Button.DOWN)
        console.press(Button.A)
        if not (question := next_menu()):
            raise MenuGone
        menus.answer(console, question, yes=True)
