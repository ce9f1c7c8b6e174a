"""The live view: the game beside the map as it is being learned, the aim, the party and badges."""

import numpy as np

from pokemon.adventure.agents.explorer import Explorer
from pokemon.adventure.pictures import joined
from pokemon.adventure.screen.follower import Follower
from pokemon.adventure.skills.player import Player
from pokemon.backends.gameboy import overworld
from pokemon.backends.gameboy.console import FRAME_RATE, HEIGHT, WIDTH
from pokemon.backends.gameboy.overworld import Cell
from pokemon.battle.dex import SPECIES_NAMES
from pokemon.battle.knowledge import Choice, Knowledge
from pokemon.battle.policies import new_view
from pokemon.view import LiveView
from shared.view import BACKGROUND, CHOSEN, GAME_AREA, PANEL, View

CELL = 7
"""Pixels."""
SCREEN = (slice(0, 2 * HEIGHT), slice(0, 2 * WIDTH))
PLAYER_AT = ((2 * WIDTH + GAME_AREA.width) // 2 // CELL, GAME_AREA.height * 5 // 8 // CELL)
"""The player's column and row of the map, which fills what the screen leaves free."""
GROUND, WALL, UNTRIED = (196, 200, 188), (74, 82, 98), (150, 110, 190)
HABITAT, OPENABLE, DOOR = (120, 184, 120), (90, 150, 220), (240, 150, 60)
PERSON, SHUT, PLAYER = (40, 110, 200), (220, 70, 70), (255, 40, 40)


def draw_map(explorer: Explorer | Follower) -> np.ndarray:
    """What is known of the maps around the player, with the planned route."""
    world, memory, (number, x, y) = explorer.world, explorer.memory, explorer.walker.scene.place
    rows, columns = GAME_AREA.height // CELL, GAME_AREA.width // CELL
    grid, corners = np.full((rows, columns, 3), PANEL, np.uint8), joined(world, number)
    left, top = x - PLAYER_AT[0], y - PLAYER_AT[1]

    def mark(cell: Cell, colour: tuple[int, int, int]) -> None:
        if corner := corners.get(cell[0]):
            column, row = corner[0] + cell[1] - left, corner[1] + cell[2] - top
            if 0 <= column < columns and 0 <= row < rows:
                grid[row, column] = colour

    for each, (map_left, map_top) in corners.items():
        width, height = world.sizes[each]
        for row in range(max(top - map_top, 0), min(top + rows - map_top, height)):
            for column in range(max(left - map_left, 0), min(left + columns - map_left, width)):
                if (kind := world.terrain.get(cell := (each, column, row))) is not None:
                    grid[map_top + row - top, map_left + column - left] = (
                        DOOR if cell in world.doors
                        else HABITAT if (each, kind) in world.habitats
                        else GROUND if kind in world.ground
                        else OPENABLE if kind in world.opens
                        else WALL if kind in world.walls
                        else UNTRIED
                    )  # fmt: skip
    for move in explorer.route.moves:
        mark(move.cell, CHOSEN)
    for cell, obstacle in memory.obstacles.items():
        if not obstacle.visible and obstacle.epoch == memory.epoch:
            mark(cell, SHUT)
    for thing, cell in world.things.items():
        if thing[1] and thing not in memory.missing:
            mark(cell, PERSON)
    mark((number, x, y), PLAYER)
    return grid.repeat(CELL, 0).repeat(CELL, 1)


class AdventureView:
    """Says which of the three parts is at work: the explorer, the battle agent or a skill."""

    def __init__(self, live_view: LiveView, player: Player) -> None:
        self._live, self._player = live_view, player
        self._explorer: Explorer | Follower | None = None
        self._canvas = np.full((GAME_AREA.height, GAME_AREA.width, 3), PANEL, np.uint8)
        self._progress: list[str] = []
        live_view.picture = self._picture
        player.show, player.announce = self._show_choice, self._show_skill

    def follow(self, explorer: Explorer | Follower) -> None:
        """Show each of its moves."""
        self._explorer, explorer.on_move = explorer, self._show_move

    def _picture(self) -> np.ndarray:
        canvas = self._canvas.copy()
        canvas[: 2 * HEIGHT + 6, : 2 * WIDTH + 6] = BACKGROUND
        canvas[SCREEN] = self._player.console.picture().repeat(2, 0).repeat(2, 1)
        return canvas

    def _show_move(self) -> None:
        explorer = self._explorer
        assert explorer
        self._canvas, world = draw_map(explorer), explorer.world
        minutes = round(explorer.memory.frames / FRAME_RATE / 60)
        badges = min(explorer.milestone, overworld.BADGE_COUNT)
        self._progress = [
            f"Badges: {badges}    Game time: {minutes // 60}:{minutes % 60:02}",
            f"Known: {world.map_count} maps, {len(explorer.story.events)} events",
            *(
                f"{SPECIES_NAMES[m.species]} L{m.level}, {m.hp}/{m.max_hp} HP"
                for m in explorer.walker.party
            ),
        ]
        self._show(View(), "Learned by exploring: the way")

    def _show_skill(self, skill: str) -> None:
        self._show(View(), f"Scripted: {skill}")

    def _show_choice(self, knowledge: Knowledge, choice: Choice) -> None:
        assert self._player.fighter
        view = new_view(self._player.fighter)
        view.ratings, view.chosen = choice.ratings, [choice.label]
        team = (
            f"{SPECIES_NAMES[m.species]} L{m.level}, {m.hp}/{m.max_hp} HP" for m in knowledge.team
        )
        self._progress[2:] = team
        self._show(view, "Learned in the simulator: the battle")

    def _show(self, view: View, part: str) -> None:
        aim = [f"Aim: {self._explorer.route.aim}"] if self._explorer else []
        view.status = [part, *aim, *self._progress]
        self._live.show(view)
