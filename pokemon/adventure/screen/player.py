"""Seeing through whatever a step or a talk sets off, by the picture alone."""

from collections.abc import Sequence

from pokemon.adventure.agents.world import World
from pokemon.adventure.screen.fighting import PartyReader, ScreenDriver
from pokemon.adventure.skills import choosing
from pokemon.adventure.skills.fighting import Fight
from pokemon.adventure.skills.player import REFUSED, Happening, Player
from pokemon.backends.gameboy import menus
from pokemon.backends.gameboy.console import Button, Console, Frame
from pokemon.backends.gameboy.map_matching import MapMatcher, Sighting
from pokemon.backends.gameboy.menus import Screen
from pokemon.backends.gameboy.overworld import Cell, Person, Scene
from pokemon.backends.gameboy.text import Text, Tile
from pokemon.battle.dex import MOVES, Status
from pokemon.battle.knowledge import Member
from pokemon.battle.live.driver import in_battle
from shared.policy import Policy

LOOK_FRAMES = 4
UNMOVED_FRAMES, ELSEWHERE_FRAMES, SCENE_FRAMES = 12, 40, 90
"""No picture says that the game has let go of the controls. So the player must stand for this
long: where it was, somewhere unexpected, or after text."""
PAGE_FRAMES, BLANK_FRAMES = 12, 60
"""A text box that shows no arrow, or any other screen, gets B after standing for this long."""
MOST_SPRITES = 10
"""The Game Boy can draw no more people. With more cells hidden, the step may be under way."""
LOST_FRAMES, LONGEST_SCENE = 3600, 40_000


class ScreenPlayer(Player):
    """Never asks for memory. It knows its place by the learned map, and its party from battles."""

    scene: Scene
    """Its place and the people near, who have no numbers. All else is left empty."""

    def __init__(self, console: Console, fighter: Policy, world: World, seed: int) -> None:
        super().__init__(console, fighter, "", seed)
        self.world = world
        self.party: list[Member] = []
        self.level = 0
        """The first member's, or 0 until a battle has shown it."""
        self.expected: Cell | None = None
        """Where the next move should end."""
        self.patient = False
        """Whether the next move should set something off, which may be slow to show."""
        self.fights_wild = False
        self._matcher = MapMatcher(console.cartridge, world.terrain, world.sizes)
        self._place: Cell | None = None

    def note_hall_of_fame(self) -> None:
        """It cannot get that far."""

    def next_menu(self, happening: Happening) -> Text | None:
        console = self.console
        begun = changed = known = console.frames
        last: object = None
        while console.frames < begun + LONGEST_SCENE:
            frame = console.look()
            text, now = frame.text, console.frames
            if in_battle(frame):
                happening.fights.append(self._fight_on_screen(text))
                begun = known = console.frames
                last = self.expected = None
                continue
            sighting = None if text.find(Tile.TOP_LEFT) else self._sight(frame)
            shown = sighting.place if sighting else text.tiles.tobytes()
            changed, last = changed if shown == last else now, shown
            if sighting and now - changed >= self._calm_frames(sighting, happening):
                self._arrive(sighting)
                return None
            if text.cursor and now > changed:
                self._note(text, happening)
                return text
            known = now if sighting or text.has_dialog else known
            if now - known > LOST_FRAMES:
                raise console.stuck("a place that the model knows")
            if sighting or text.cursor or not self._wants_button(text, now - changed):
                console.wait(2 if now - begun < UNMOVED_FRAMES else LOOK_FRAMES)
            else:
                self._note(text, happening)
                console.press(Button.B)
        raise console.stuck("the end of a scene")

    def restore_party(self) -> None:
        """Take it that every member has been healed."""
        for member in self.party:
            member.hp, member.status = member.max_hp, Status.NONE
            member.pp = MOVES["pp"][list(member.moves)].tolist()

    def _sight(self, frame: Frame) -> Sighting | None:
        assert frame.picture is not None
        likely: Sequence[Cell] = [cell for cell in (self.expected, self._place) if cell]
        return self._matcher.locate(frame.picture, likely)

    def _calm_frames(self, sighting: Sighting, happening: Happening) -> int:
        place = sighting.place
        if self.patient or happening.eventful:
            return SCENE_FRAMES
        if place == self.expected:
            return 0 if len(sighting.people) <= MOST_SPRITES else UNMOVED_FRAMES
        return UNMOVED_FRAMES if place == self._place else ELSEWHERE_FRAMES

    def _arrive(self, sighting: Sighting) -> None:
        place, people = sighting.place, [Person(0, cell, True) for cell in sighting.people]
        self.scene = Scene(place, self.world.sizes[place[0]], {}, people, [], [], False)
        self._place, self.expected, self.patient = place, None, False

    @staticmethod
    def _wants_button(text: Text, still_frames: int) -> bool:
        if "evolving" in text.dialog:
            return False  # B would stop it.
        arrow = text.tiles.item(16, 18) == Tile.MORE
        return arrow or still_frames >= (PAGE_FRAMES if text.dialog else BLANK_FRAMES)

    @staticmethod
    def _note(text: Text, happening: Happening) -> None:
        if text.dialog and text.dialog not in happening.words[-1:]:
            happening.words.append(text.dialog)

    def _answer(self, text: Text, happening: Happening) -> None:
        words = " ".join(happening.words[-3:])
        if menus.screen_of(text) == Screen.QUESTION:
            happening.agreed = not any(word in words for word in (*REFUSED, "room for"))
            menus.answer(self.console, text, yes=happening.agreed)
        elif any(label.startswith("HEAL") for label in choosing.labels(text).values()):
            choosing.pick_label(self.console, "HEAL")
        elif text.line(15, 2, 12) in ("lower case", "UPPER CASE"):
            self.console.press(Button.START)
        else:
            self.console.press(Button.B)

    def _fight_on_screen(self, opening: Text) -> Fight:
        assert self.fighter
        wild, seed = opening.dialog.endswith("appeared!"), int(self.rng.integers(1 << 31))
        reader = PartyReader(self.console, self.party, lambda frame: bool(self._sight(frame)))
        flee = wild and not self.fights_wild
        self.announce("run" if flee else "a battle's menus")
        outcome = ScreenDriver(reader, self.fighter, seed, self.show, wild=wild, flee=flee).fight()
        self.party, self.level = reader.party, reader.level or self.level
        if outcome.outcome is None:
            raise self.console.stuck("the end of a battle that neither side can win")
        return Fight(wild, lost=outcome.outcome == "loss")
