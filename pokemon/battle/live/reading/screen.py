"""``--read screen``. It learns the team from the summaries, and the rest by paying attention."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pokemon.backends.gameboy import menus
from pokemon.backends.gameboy.console import FRAME_RATE, Button, Console, Frame
from pokemon.backends.gameboy.menus import Screen
from pokemon.backends.gameboy.text import Text, Tile, ink
from pokemon.battle.dex import MOVES
from pokemon.battle.knowledge import Foe, Knowledge, Member
from pokemon.battle.live.reading import panels
from pokemon.battle.live.reading.base import BattleReader
from pokemon.battle.live.reading.messages import Outcome
from pokemon.battle.live.reading.panels import SLOTS, Panel, Unreadable
from shared.errors import UserError

READING_SECONDS = 10
Found = TypeVar("Found")


class ScreenReader(BattleReader):
    """Never asks for memory."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._team: list[Member] = []
        self._active = 0
        self._borrowed: Member | None = None
        """The active member with the moves that Mimic or Transform gave it, until it leaves."""
        self._foe: Foe | None = None
        self._foe_levels: dict[str, int] = {}
        """By name, from before an ailment hid them. 0 if it always has."""
        self._foe_reserves = 0

    def observe(self, frame: Frame) -> None:
        super().observe(frame)
        if panels.shows_foe(frame.text):
            with suppress(Unreadable):
                self._foe = self._read_foe(menus.spelled(frame.text))
                self._foe_levels[panels.foe_name(frame.text)] = self._foe.level
        elif balls := panels.foe_balls(self.console.cartridge, frame):
            self._foe_reserves = balls - 1

    def knowledge(self, screen: Screen) -> Knowledge | None:
        if screen == Screen.MAIN:
            self._read_field()
        elif self._foe and self._team:
            for member, panel in zip(self._team, self._party(), strict=True):
                member.hp, member.status = panel.hp, panel.status
        else:
            return None
        assert self._foe
        own, team = self.log.own, list(self._team)
        out = team[self._active]
        if self._borrowed:
            out = dataclasses.replace(out, moves=self._borrowed.moves, pp=self._borrowed.pp)
        if own.transformed:
            out = dataclasses.replace(out, species=own.transformed, stats=None)
        team[self._active], seen = out, self.log.foe.moves[-SLOTS:]
        return Knowledge(
            team,
            dataclasses.replace(
                self._foe,
                level=self._foe.level or out.level,
                moves=seen,
                disabled=self.log.foe.disabled is not None,
            ),
            self._active,
            own.condition,
            self.log.foe.condition,
            self._foe_reserves,
            disabled_slot=out.moves.index(own.disabled) if own.disabled in out.moves else None,
        )

    def as_expected(self, slot: int) -> bool:
        moves, pp = self._read(
            Screen.MOVES, lambda text: (panels.menu_moves(text), panels.pointed_pp(text))
        )
        out, own = self._borrowed or self._team[self._active], self.log.own
        if moves != list(out.moves):
            self._borrowed = dataclasses.replace(out, moves=moves, pp=MOVES["pp"][moves].tolist())
            return False
        if pp is None:
            own.disabled = moves[slot]
            return False
        if own.disabled == moves[slot]:
            own.disabled = None
        # A turn may pass without spending PP, so only the menu can say that the last is gone.
        left = max(pp - 1, 1) if pp else 0
        out.pp = [left if index == slot else old for index, old in enumerate(out.pp or ())]
        return pp > 0

    def sent_out(self, place: int) -> None:
        self._active, self._borrowed = place, None

    def outcome(self, frame: Frame) -> Outcome | None:
        assert frame.picture is not None
        boxed = frame.text.find(Tile.TOP_LEFT) or frame.text.find(Tile.BOTTOM_RIGHT)
        on_the_map = self.log.ending and not boxed and ink(frame.picture) is not None
        return self.log.ending if on_the_map else None

    def _read_field(self) -> None:
        panel, self._foe = self._read(
            Screen.MAIN, lambda text: (panels.own_panel(text), self._read_foe(text))
        )
        if not self._team or panel.max_hp != self._team[self._active].max_hp:
            self._read_team(panel)
        out = self._team[self._active]
        out.hp, out.status = panel.hp, panel.status

    def _read_foe(self, text: Text) -> Foe:
        return Foe(
            self.log.foe.transformed or panels.foe_species(text),
            panels.foe_level(text) or self._foe_levels.get(panels.foe_name(text), 0),
            panels.foe_hp_share(text),
            panels.foe_ailment(text),
        )

    def _read_team(self, out: Panel) -> None:
        """From the main menu and back to it, read the summary of each member that is new to us.

        One that has gained a level is new, since its stats and perhaps its moves have changed.
        """
        menus.choose(self.console, Screen.MAIN, menus.TEAM)
        party, known = self._party(), dict(enumerate(self._team))
        self._team = [
            known[place]
            if place in known and known[place].level == panel.level
            else self._summary(place, panel)
            for place, panel in enumerate(party)
        ]
        for member, panel in zip(self._team, party, strict=True):
            member.hp, member.max_hp, member.status = panel.hp, panel.max_hp, panel.status
        alike = [
            place
            for place, panel in enumerate(party)
            if (panel.nickname, panel.hp, panel.max_hp) == (out.nickname, out.hp, out.max_hp)
        ]
        if alike and self._active not in alike:
            self._active = alike[0]
        menus.leave(self.console, Button.B, Screen.PARTY)
        menus.settled(self.console, Screen.MAIN)

    def _party(self) -> list[Panel]:
        return self._read(Screen.PARTY, panels.party_panels)

    def _summary(self, place: int, panel: Panel) -> Member:
        """From the party list and back to it."""
        console = self.console
        menus.choose(console, Screen.PARTY, menus.member_spot(place))
        menus.settled(console, Screen.MEMBER)
        menus.choose(console, Screen.MEMBER, menus.STATS)
        species, stats = self._read(Screen.SUMMARY, panels.summary_stats)
        console.confirm(  # The page ignores buttons until the Pokémon's cry has ended.
            Button.B,
            lambda frame: not panels.on_first_page(frame.text),
            "a summary's second page",
            menus.PATIENCE,
        )
        moves, pp = self._read(Screen.SUMMARY, panels.summary_moves)
        menus.leave(console, Button.B, Screen.SUMMARY)
        menus.settled(console, Screen.PARTY)
        assert panel.level
        return Member(species, panel.level, moves, pp=pp, stats=stats)

    def _read(self, screen: Screen, parse: Callable[[Text], Found]) -> Found:
        """Look again until a screen can be read, or report the part that never could."""
        deadline = self.console.frames + READING_SECONDS * FRAME_RATE
        while True:
            late = self.console.frames > deadline
            try:
                return parse(menus.settled(self.console, screen).text)
            except Unreadable as part:
                if late:
                    raise UserError(
                        f"{part} on the {screen.name.lower()} screen could not be read; "
                        "use --ocr glyphs with the emulator's filters off, or --read memory"
                    ) from None
