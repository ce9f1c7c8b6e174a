"""A battle. The battle agent picks every move and member; the bag and RUN are scripted."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass

from pokemon import battle
from pokemon.adventure.skills import choosing
from pokemon.adventure.skills.party import battle_potions, health, read_party
from pokemon.backends.gameboy import addresses, items, menus, overworld
from pokemon.backends.gameboy.console import Button, Console
from pokemon.backends.gameboy.menus import Screen
from pokemon.backends.gameboy.text import Text
from pokemon.battle.dex import Status
from pokemon.battle.live.driver import BattleDriver, Show
from pokemon.battle.live.reading import memory, panels
from pokemon.battle.policies import LEAGUE_MODEL
from shared.policy import Policy

ITEM = (16, 9)
SAFARI_RUN = (16, 13)
ORDINARY = 0
"""The other kinds of battle are a lesson that plays itself, and the Safari Zone's."""
MOST_ESCAPES = 3
LOW_HEALTH = 0.3
BUSY_FRAMES = 8
LONGEST_LESSON = 20_000


@dataclass
class Stance:
    """How to meet wild Pokémon."""

    fight_from_level: int = 0
    """Run from any of a lower level."""
    learners_of: Collection[int] = ()
    """Catch one that can learn any of these moves."""


@dataclass
class Fight:
    """What a battle was."""

    wild: bool
    species: int = 0
    level: int = 0
    """Of the first foe."""
    lost: bool = False
    fled: bool = False
    """Whether it ended at the first attempt to run, and so cost nothing."""
    unfightable: bool = False
    """Whether the battle agent was offered it and had no choice but to run, as from a ghost."""


class _Driver(BattleDriver):
    """Takes over the screens on which the battle agent has no say."""

    fought: Fight
    stance: Stance
    announce: Callable[[str], None]
    escapes = 0
    thrown = False

    def _act(self, screen: Screen, text: Text) -> None:
        console = self.console
        if screen == Screen.NOTHING:
            if self.thrown and not text.has_dialog:
                console.press(Button.B)  # A new entry in the Pokédex shows no arrow.
            console.wait(BUSY_FRAMES)
        elif screen == Screen.MAIN and panels.shows_own(text) and self._scripted_turn():
            self.reader.log.new_turn()
        elif not (text.cursor and choosing.answer_about_new_move(console, text)):
            super()._act(screen, text)

    def _scripted_turn(self) -> bool:
        console, fought, state = self.console, self.fought, self.console.memory()
        if not fought.species:
            foe = memory.records(state, addresses.FOE_BATTLER, memory.BATTLER)[0]
            fought.species = memory.pokedex_numbers(console.cartridge)[foe["species"]]
            fought.level = int(foe["level"])
        bag, active = list(overworld.bag(state)), state.byte(addresses.ACTIVE_MEMBER)
        member = read_party(console)[active]
        weak = health(member) < LOW_HEALTH
        balls = [item for item in bag if item in items.BALLS]
        potions = [item for item in battle_potions(member) if item in bag and weak and not active]
        if member.status == Status.FREEZE:  # It would never thaw.
            potions = [item for item in items.CURE_ALLS if item in bag] or potions
        wanted = any(
            items.can_learn(console.cartridge, fought.species, move)
            for move in self.stance.learners_of
        )
        if fought.wild and wanted and balls and not weak:
            self.announce("throw a ball")
            self.thrown = True
            self._use(bag.index(balls[0]))
        elif fought.wild and (weak or fought.level < self.stance.fight_from_level):
            if self.escapes == MOST_ESCAPES or not console.cartridge.real:
                return False
            self.announce("run")
            self.escapes += 1
            menus.choose(console, Screen.MAIN, menus.RUN)
        elif potions:
            self.announce("use a potion")
            self._use(bag.index(potions[0]))
            menus.choose(console, Screen.PARTY, menus.member_spot(active))
        else:
            return False
        return True

    def _use(self, index: int) -> None:
        menus.choose(self.console, Screen.MAIN, ITEM)
        choosing.pick_index(self.console, index, scrolls=True)


def load_fighter(name: str | os.PathLike[str]) -> Policy:
    """The battle agent. ``model`` is the strongest that is shipped, playing without search."""
    return battle.load(LEAGUE_MODEL if name == "model" else name)


def fight(
    console: Console,
    policy: Policy,
    seed: int,
    stance: Stance,
    show: Show,
    announce: Callable[[str], None],
) -> Fight:
    """Play the battle that has begun to its end."""
    state = console.memory()
    fought = Fight(state.byte(addresses.IN_BATTLE) == memory.WILD_BATTLE)
    if state.byte(addresses.BATTLE_KIND) != ORDINARY:
        _sit_out(console)
        fought.fled = True
        return fought
    driver = _Driver(console, policy, seed, show)
    driver.fought, driver.stance, driver.announce = fought, stance, announce
    record = driver.fight()
    if (outcome := record.outcome) is None:
        raise console.stuck("the end of a battle that neither side can win")
    fought.lost = outcome == "loss"
    fought.fled = outcome == "draw" and driver.escapes == 1 and not record.choices
    fought.unfightable = outcome == "draw" and not (
        driver.escapes or driver.thrown or record.choices
    )
    return fought


def _sit_out(console: Console) -> None:
    deadline = console.frames + LONGEST_LESSON
    while console.memory().in_battle:
        if console.frames > deadline:
            raise console.stuck("the battle's end")
        if menus.screen_of(console.look().text) == Screen.SAFARI:
            menus.choose(console, Screen.SAFARI, SAFARI_RUN)
        else:
            console.press(Button.B)
            console.wait(BUSY_FRAMES)
