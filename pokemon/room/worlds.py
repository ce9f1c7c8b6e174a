"""The two places where the agent can walk: the simulated room, and the game in an emulator."""

from typing import Protocol

from pokemon.backends.gameboy.bedroom import STAIRS, START, standing_place
from pokemon.backends.gameboy.console import Button, Console, Sight
from pokemon.backends.gameboy.power_on import begin_in_bedroom
from pokemon.backends.gameboy.state import Map, Place
from pokemon.room.layout import LAYOUTS, MOVES, Layout, Point

SETTLE_SECONDS = 10


class World(Protocol):
    """A bedroom to walk in."""

    layout: Layout

    def begin(self, tile: Point | None) -> Place:
        """Put the player on a tile, or by default where the game does."""

    def move(self, button: Button) -> Place:
        """Try one step, and say where the player then stands."""


class SimulatedRoom:
    """``--backend sim``."""

    def __init__(self, layout: Layout = LAYOUTS["real"]) -> None:
        self.layout = layout
        self._place = START

    def begin(self, tile: Point | None) -> Place:
        self._place = Place(Map.BEDROOM, *tile) if tile else START
        return self._place

    def move(self, button: Button) -> Place:
        tile = self.layout.after(self._place.tile, button)
        self._place = Place(Map.DOWNSTAIRS if tile == STAIRS else Map.BEDROOM, *tile)
        return self._place


class LiveRoom:
    """The game itself. Every place that it reports was read from memory or from the screen."""

    layout = LAYOUTS["real"]

    def __init__(self, console: Console) -> None:
        self.console = console
        self._place = START

    def begin(self, tile: Point | None) -> Place:
        """Scripted: start the game, and walk to the tile."""
        begin_in_bedroom(self.console)
        self._place = self._settled()
        distance = self.layout.distances(tile or self._place.tile)
        while here := distance[self._place.tile]:
            ahead = {button: self.layout.after(self._place.tile, button) for button in MOVES}
            self.move(next(button for button in MOVES if distance.get(ahead[button]) == here - 1))
        return self._place

    def move(self, button: Button) -> Place:
        before = self._place
        self._place = self.step(button)
        # A wall and a dead key look alike, so the plan says which of them to report.
        if self._place == before and self.layout.after(before.tile, button) != before.tile:
            raise self.console.stuck(f"a step {button}")
        return self._place

    def step(self, button: Button) -> Place:
        """Press until the player has moved or has clearly refused to. The plan plays no part."""

        def moved(sight: Sight) -> Place | None:
            # A step that is under way is waited out, so a slow one never gets a second press.
            place = _at_rest(sight) or self._settled()
            return place if place != self._place else None

        return self.console.attempt(button, moved) or self._place

    def _settled(self) -> Place:
        return self.console.until(_at_rest, "the player, standing in the room,", SETTLE_SECONDS)


def _at_rest(sight: Sight) -> Place | None:
    place = standing_place(sight)
    if place is None:
        return None
    # The stairs count once the room has changed, and they are the only way to another room.
    return place if (place.map == Map.BEDROOM) != (place.tile == STAIRS) else None
