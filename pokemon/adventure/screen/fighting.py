"""A battle by its picture, and what it shows of the party. Running is scripted."""

from collections.abc import Callable
from contextlib import suppress

from pokemon.backends.gameboy import menus
from pokemon.backends.gameboy.console import Console, Frame
from pokemon.backends.gameboy.menus import Screen
from pokemon.backends.gameboy.text import Text
from pokemon.battle.knowledge import Member
from pokemon.battle.live.driver import BattleDriver, Show
from pokemon.battle.live.reading import panels
from pokemon.battle.live.reading.messages import Outcome
from pokemon.battle.live.reading.screen import ScreenReader
from shared.policy import Policy

MOST_ESCAPES = 3
LOW_HEALTH = 0.3


class PartyReader(ScreenReader):
    """Begins with what earlier battles showed, so a summary is opened only after a new level."""

    def __init__(
        self, console: Console, party: list[Member], on_the_map: Callable[[Frame], bool]
    ) -> None:
        super().__init__(console)
        self._team, self._on_the_map = party, on_the_map
        self.panel: panels.Panel | None = None
        """The latest that was seen of the member that is out."""
        self.level = 0
        """The first member's, once it has been seen."""

    @property
    def party(self) -> list[Member]:
        """Empty until a battle has called for a choice."""
        return self._team

    def observe(self, frame: Frame) -> None:
        super().observe(frame)
        if panels.shows_own(frame.text):
            with suppress(panels.Unreadable):
                self.panel = panel = panels.own_panel(frame.text)
                if not self._active:
                    self.level = panel.level or self.level
                if self._team:
                    out = self._team[self._active]
                    out.hp, out.status = min(panel.hp, out.max_hp or panel.hp), panel.status

    def outcome(self, frame: Frame) -> Outcome | None:
        """The last message may have passed between two looks."""
        back = not frame.text.has_dialog and self._on_the_map(frame)
        return (self.log.ending or "draw") if back else super().outcome(frame)


class ScreenDriver(BattleDriver):
    """It runs from wild Pokémon if told to, or when it is weak."""

    def __init__(
        self, reader: PartyReader, policy: Policy, seed: int, show: Show, *, wild: bool, flee: bool
    ) -> None:
        super().__init__(reader.console, policy, seed, show)
        self.reader = self._party_reader = reader
        self._flee, self._escapes = flee, MOST_ESCAPES if wild else 0

    def _act(self, screen: Screen, text: Text) -> None:
        panel = self._party_reader.panel
        weak = panel is not None and panel.hp < LOW_HEALTH * panel.max_hp
        if screen == Screen.MAIN and self._escapes and (weak or self._flee):
            self._escapes -= 1
            self.reader.log.new_turn()
            menus.choose(self.console, Screen.MAIN, menus.RUN)
        else:
            super()._act(screen, text)
