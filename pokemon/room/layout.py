"""The bedroom as a grid: where a move leads, and how far the stairs are."""

from collections import deque
from dataclasses import dataclass

from pokemon.backends.gameboy.bedroom import PLAN, STAIRS
from pokemon.backends.gameboy.console import Button

Point = tuple[int, int]
"""(x, y), with y growing downwards."""

SIZE = len(PLAN)
MOVES: dict[Button, Point] = {
    Button.UP: (0, -1),
    Button.DOWN: (0, 1),
    Button.LEFT: (-1, 0),
    Button.RIGHT: (1, 0),
}
ACTIONS = tuple(MOVES)
"""The button for each of the agent's action numbers."""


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


LAYOUTS = {"real": Layout(PLAN), "classic": Layout(("###.....", *PLAN[1:]))}
