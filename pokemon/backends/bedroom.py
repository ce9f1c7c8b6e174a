"""The bedroom as a grid to walk on: its floor plan, its simulator, and the game in an emulator."""

from collections import deque
from dataclasses import dataclass
from typing import Protocol

from pokemon.backends.gameboy.console import Button, Console, Frame
from pokemon.backends.gameboy.localisation import standing_position
from pokemon.backends.gameboy.power_on import begin_in_bedroom
from pokemon.backends.gameboy.state import BEDROOM_PLAN, STAIRS, START, Map, Position

Point = tuple[int, int]
"""(x, y), with y growing downwards."""

SIZE = len(BEDROOM_PLAN)
MOVES: dict[Button, Point] = {
    Button.UP: (0, -1),
    Button.DOWN: (0, 1),
    Button.LEFT: (-1, 0),
    Button.RIGHT: (1, 0),
}
ACTIONS = tuple(MOVES)
"""The button for each of the agent's action numbers."""
SETTLE_SECONDS = 10


@dataclass(frozen=True)
class Layout:
    """A floor plan, in which ``#`` blocks the way."""

    plan: tuple[str, ...]

    @property
    def floor(self) -> list[Point]:
        """Every tile that the player can stand on without leaving the room."""
        return [(x, y) for y in range(SIZE) for x in range(SIZE) if self.plan[y][x] in ".S"]

    def after(self, tile: Point, button: Button) -> Point:
        """Where a move leads. A blocked one leads nowhere."""
        x, y = tile[0] + MOVES[button][0], tile[1] + MOVES[button][1]
        return (x, y) if 0 <= x < SIZE and 0 <= y < SIZE and self.plan[y][x] != "#" else tile

    def distances(self, goal: Point = STAIRS) -> dict[Point, int]:
        """The fewest steps from each floor tile to a goal. For judging agents, who never see it."""
        distance, frontier = {goal: 0}, deque([goal])
        while frontier:
            tile = frontier.popleft()
            for button in MOVES:
                if (neighbour := self.after(tile, button)) not in (*distance, STAIRS):
                    distance[neighbour] = distance[tile] + 1
                    frontier.append(neighbour)
        return distance


LAYOUTS = {"real": Layout(BEDROOM_PLAN), "classic": Layout(("###.....", *BEDROOM_PLAN[1:]))}


class Room(Protocol):
    """A bedroom to walk in."""

    layout: Layout

    def begin(self, tile: Point | None) -> Position:
        """Put the player on a tile, or by default where the game does."""

    def move(self, button: Button) -> Position:
        """Try one step, and say where the player then stands."""


class SimulatedRoom:
    """``--backend sim``."""

    def __init__(self, layout: Layout = LAYOUTS["real"]) -> None:
        self.layout, self._position = layout, START

    def begin(self, tile: Point | None) -> Position:
        self._position = Position(Map.BEDROOM, *tile) if tile else START
        return self._position

    def move(self, button: Button) -> Position:
        tile = self.layout.after(self._position.tile, button)
        self._position = Position(Map.DOWNSTAIRS if tile == STAIRS else Map.BEDROOM, *tile)
        return self._position


class LiveRoom:
    """The game itself. Every position that it reports was read from memory or from the screen."""

    layout = LAYOUTS["real"]

    def __init__(self, console: Console) -> None:
        self.console, self._position = console, START

    def begin(self, tile: Point | None) -> Position:
        """Scripted: start the game, and walk to the tile."""
        begin_in_bedroom(self.console)
        self._position = self._settled()
        distance = self.layout.distances(tile or self._position.tile)
        while here := distance[self._position.tile]:
            ahead = {button: self.layout.after(self._position.tile, button) for button in MOVES}
            self.move(next(button for button in MOVES if distance.get(ahead[button]) == here - 1))
        return self._position

    def move(self, button: Button) -> Position:
        before = self._position
        self._position = self.step(button)
        # A wall and a dead key look alike, so the plan says which of them to report.
        if self._position == before and self.layout.after(before.tile, button) != before.tile:
            raise self.console.stuck(f"a step {button}")
        return self._position

    def step(self, button: Button) -> Position:
        """Press until the player has moved or has clearly refused to. The plan plays no part."""

        def moved(frame: Frame) -> Position | None:
            # A step that is under way is waited out, so a slow one never gets a second press.
            position = _at_rest(frame) or self._settled()
            return position if position != self._position else None

        return self.console.attempt(button, moved) or self._position

    def _settled(self) -> Position:
        return self.console.until(_at_rest, "the player, standing in the room,", SETTLE_SECONDS)


def _at_rest(frame: Frame) -> Position | None:
    position = standing_position(frame)
    if position is None:
        return None
    # The stairs count once the room has changed, and they are the only way to another room.
    return position if (position.map == Map.BEDROOM) != (position.tile == STAIRS) else None
