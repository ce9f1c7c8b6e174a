"""Return and explore: short tries from a save state, by a heuristic mixed with random moves."""

import math
import random
from typing import NamedTuple

from megaman.backends import buttons, memory
from megaman.backends.buttons import DOWN, LEFT, RIGHT, UP, A, B
from megaman.backends.cartridge import MAGNET_BEAM, Cartridge
from megaman.backends.fast_cpu.interpreter import Interpreter
from megaman.backends.memory import BUSTER, FULL_HEALTH, MAGNET, GameState
from megaman.backends.retro.starts import Start
from megaman.backends.scripts import choose_weapon
from megaman.stage.distance import WALK_SPEED, DistanceMap, distance_map, item_map
from megaman.stage.tiles import COLUMNS, LIFTABLE_BLOCK, TILE, Exit, GridCell, Tile, liftable_blocks

STEP_FRAMES = 4
TRY_STEPS, LONGEST_TRY = 20, 48
"""A try ends after the first many steps, once the player has landed."""
LONGEST_PAUSE = 24
RISING = 6
"""Pixels in a step, above which the next step of a jump still beats a climb."""
BOSS_FRAMES, KILL_FRAMES, ORB_FRAMES = 30, 200, 400
"""Guesses at the time for a point of a boss's health, for its end, and from there to the orb."""
EPSILONS = (0.0, 0.03, 0.1, 0.3, 1.0)
"""Each try has one of these as its probability, each step, of starting a random move."""
YELLOW_DEVIL = 6
SLOW_BOSSES, SLOW_BOSS_FRAMES = ((YELLOW_DEVIL,), (8,)), 150
"""These can be hit only every several seconds, so a point of their health takes this long."""


class Cell(NamedTuple):
    """What makes two states alike for the search, apart from the time."""

    ahead: float
    """A guess at the frames from here to the orb. It tells the boss's health too."""
    position: GridCell
    health: int
    spent: int = 0
    """Of the Magnet Beam's energy, without which some rooms have no way on."""
    fighting: bool = False


class Visit(NamedTuple):
    """A state that a try passed through."""

    cell: Cell
    presses: buttons.Presses
    """Since the visit before it."""
    frames: int
    """How many of those frames were under the player's control."""
    snapshot: bytes
    cleared: bool


class Explorer:
    """Makes tries in the interpreter, in the stage that it last entered."""

    def __init__(self, cartridge: Cartridge) -> None:
        self.cartridge, self.console = cartridge, Interpreter(cartridge)

    def enter(self, stage: str, start: Start) -> None:
        """The start's snapshot is the interpreter's."""
        self.stage, self.start = self.cartridge.stage(stage), start
        self.onward, self.detour = (
            distance_map(self.cartridge, stage),
            item_map(self.cartridge, stage),
        )
        self.collision = self.onward.collision
        self.slow_boss = self.stage.bosses in SLOW_BOSSES
        self.blocks = [
            (offset, (screen, rows.start, columns.start))
            for offset, screen, rows, columns in liftable_blocks(self.cartridge, self.stage)
        ]
        self.console.load(*start)
        self.console.run(0, 0)  # It is compiled by its first call.

    def first_life(self, presses: buttons.Presses) -> buttons.Presses:
        """The buttons from the landing up to a death or the clear, after those that lead there."""
        self.console.load(*self.start)
        rest = buttons.after_frames(presses, buttons.length(self.start.presses))
        for mask in buttons.each_frame(rest):
            self.console.run(mask)
            if (state := self.console.state()).dead or state.cleared:
                break
        return self.console.presses

    def after(self, presses: buttons.Presses) -> Visit:
        """Where these buttons lead from power-on."""
        self.console.load(self.start.snapshot)
        self.console.play(buttons.after_frames(presses, buttons.length(self.start.presses)))
        state = self.console.state()
        cell = self._cell(state)
        if not math.isfinite(cell.ahead):  # In the air, where the map has no way on.
            return self.after(buttons.first_frames(presses, buttons.length(presses) - 60))
        return Visit(cell, presses, 0, self.console.save(), state.cleared)

    def explore(self, snapshot: bytes, seed: int, failures: int) -> tuple[list[Visit], int]:
        """Make one try. Returns what it found, and how many steps it took.

        The more ``failures`` there have been at this cell, the likelier it is to wait first.
        """
        console, rng = self.console, random.Random(seed)
        console.load(snapshot)
        state = before = console.state()
        epsilon, shooting = rng.choice(EPSILONS), rng.random() < 0.6
        visits: list[Visit] = []
        last, noted_at, in_menu = self._cell(state), 0, 0
        target: GridCell | None = None
        weapon = self._weapon(state, failures, rng) if state.weapons else BUSTER
        planned: list[int] = []
        if weapon == MAGNET:
            planned = _beam_move(rng, self._distances(state).slope(last.position))
        elif rng.random() < min(failures / 16, 0.4):
            planned = [0] * rng.randint(1, LONGEST_PAUSE)
        pause, mask = len(planned), A | B if rng.random() < 0.2 else 0

        for step in range(1, pause + LONGEST_TRY + 1):
            if weapon != state.weapon:
                began = buttons.length(console.presses)
                choose_weapon(console, weapon, mask)
                in_menu += buttons.length(console.presses) - began
                state = console.state()
            if state.supported:
                distances = self._distances(state)
                target = distances.onward.get(distances.cell_of(state))
            if not planned and rng.random() < epsilon:
                planned = _random_move(rng, state)
            if planned:
                wanted = planned.pop(0)
            else:
                wanted = self._heuristic(state, target, mask, before.y - state.y > RISING, rng)
            # Firing takes a fresh press, and on a ladder it stops the climb.
            fires = shooting and (not state.climbing or bool(planned))
            if weapon != BUSTER:
                fires = weapon != MAGNET and self._near_a_block(state)
            if state.fighting:  # A special weapon is saved for when the boss can be hit.
                fires = weapon == BUSTER or state.boss_y != memory.ABSENT
            fires &= weapon == state.weapon
            if fires and not mask & B and rng.random() < (0.2 if state.climbing else 0.8):
                wanted |= B
            mask, before = wanted, state
            state = self._step(mask)
            if state.dead:
                break

            hurt, over = state.health < before.health, step >= pause + TRY_STEPS
            if state.supported or state.fighting or state.cleared:
                cell = self._cell(state)
                fresh = cell != last or step - noted_at >= 8 or state.cleared
                if fresh and math.isfinite(cell.ahead):
                    frames = (step - noted_at) * STEP_FRAMES + in_menu
                    visits.append(
                        Visit(cell, console.presses, frames, console.save(), state.cleared)
                    )
                    console.presses, last, noted_at, in_menu = [], cell, step, 0
                if over or state.cleared or (hurt and rng.random() < 0.7):
                    break
        return visits, step

    def _step(self, mask: int) -> GameState:
        console = self.console
        console.run(mask, STEP_FRAMES)
        while (state := console.state()).waiting and not state.dead:
            console.run(mask, STEP_FRAMES)
        if state.fighting and not state.boss_health and not state.cleared:
            beaten = console.ram()[memory.BOSS]  # Dr. Wily's machine now fills its meter again.
            while state.fighting and console.ram()[memory.BOSS] == beaten and not state.dead:
                console.run(0, STEP_FRAMES)
                state = console.state()
        return state

    def _distances(self, state: GameState) -> DistanceMap:
        return self.detour if self.detour and not state.weapons & MAGNET_BEAM else self.onward

    def _cell(self, state: GameState) -> Cell:
        ram, distances = self.console.ram(), self._distances(state)
        screen, row, column = position = distances.cell_of(state)
        if state.orb_x is not None:
            return Cell(abs(state.orb_x - state.x) / WALK_SPEED // 8 * 8, position, state.health)
        spent = FULL_HEALTH - ram[memory.HEALTH + MAGNET] if state.weapons & MAGNET_BEAM else 0
        left: float = memory.boss_health_left(ram, self.stage.bosses)
        if bubble := memory.bubble_slot(ram):
            left -= memory.BUBBLE_SHARE * (
                1 - ram[memory.OBJECT_HEALTH + bubble] / memory.BUBBLE_HEALTH
            )
        a_point = SLOW_BOSS_FRAMES if self.slow_boss else BOSS_FRAMES
        fights = a_point * left + KILL_FRAMES * math.ceil(left / FULL_HEALTH) + ORB_FRAMES
        way = float(distances.frames[position])
        in_a_fight = state.fighting or screen == self.collision.boss_screen
        last_fight = state.fighting and ram[memory.BOSS] == self.stage.number
        if last_fight and screen < self.collision.boss_screen:
            way = math.inf  # He has left by one of Wily 3's pipes, and the fight cannot be won.
        elif in_a_fight:
            if distances is self.onward:  # Where he stands in the room is no progress.
                way = float(distances.frames[screen].min())
            position = (screen, row // 3, column // 2)
            if self.slow_boss:  # Each dodge of the Yellow Devil's pieces leads to a new cell.
                pieces = ram[memory.BOSS_MOVES] * (
                    ram[memory.BOSS] == YELLOW_DEVIL and state.fighting
                )
                position = (screen, pieces // 2, column // 8)
        return Cell(way + fights, position, state.health, spent, in_a_fight)

    def _weapon(self, state: GameState, failures: int, rng: random.Random) -> int:
        """The one for a try."""
        ram = self.console.ram()
        if state.fighting:
            return memory.weapon_for_boss(ram)
        if self._near_a_block(state) and rng.random() < 0.7:
            return memory.weapon_for_blocks(ram)
        eagerness = 0.6 if state.weapon == MAGNET else min(failures / 12 - 0.25, 0.5)
        return MAGNET if memory.is_usable(ram, MAGNET) and rng.random() < eagerness else BUSTER

    def _near_a_block(self, state: GameState) -> bool:
        ram, here = self.console.ram(), self.collision.cell_at(state.screen, state.x, state.y)
        for offset, corner in self.blocks:
            if abs(corner[0] - here[0]) <= 1 and ram[memory.FIXTURES + offset] == LIFTABLE_BLOCK:
                down, right = self.collision.offset(here, corner)
                if -2 <= down <= 1 and -3 <= right <= 2:
                    return True
        return False

    def _heuristic(
        self, state: GameState, target: GridCell | None, held: int, rising: bool, rng: random.Random
    ) -> int:
        """The buttons that lead towards the next foothold, the boss or the orb."""
        may_jump = A if state.standing and not held & A else 0
        keep_jump = 0 if state.supported else held & A
        if state.orb_x is not None:
            return _towards(state.orb_x - state.x) | keep_jump | may_jump * (rng.random() < 0.3)
        if state.fighting:
            ram = self.console.ram()
            across = ram[memory.X + (memory.bubble_slot(ram) or memory.BOSS_SLOT)] - state.x
            turn = 0 if (across > 0) == state.facing_right else _towards(across)
            return turn | keep_jump | may_jump * (rng.random() < 0.15)

        distances = self._distances(state)
        screen, row, _ = position = distances.cell_of(state)
        downhill = _towards(distances.slope(position) * TILE)
        if target is None:  # On a moving platform, or in the air above one.
            return downhill | keep_jump | may_jump * (rng.random() < 0.3)
        across, down = target[2] * TILE + TILE // 2 - state.x, target[1] - row
        if target[0] != screen:
            side, onwards = self.collision.exits[min(screen, target[0])], target[0] - screen
            if side == Exit.TELEPORT:
                return downhill | keep_jump
            if side == Exit.RIGHT:
                across += onwards * COLUMNS * TILE
            else:
                down = onwards if side == Exit.DOWN else -onwards

        if state.climbing:
            if down < 0 or (down == 0 and rng.random() < 0.5):
                return UP
            return DOWN if rng.random() < 0.3 else _towards(across) | A & ~held  # Let go.
        ladder = self.collision.tiles[target] == Tile.LADDER
        if ladder and down <= 0 and abs(across) < TILE:
            # A jump gains height far faster than a climb, so the ladder is caught at its top.
            if state.standing and rng.random() < 0.8:
                return _towards(across) | may_jump
            return _towards(across) | keep_jump | (0 if rising else UP)
        if down > 0 and (abs(across) < TILE or target[0] != screen):
            floor = self.collision.beside(position, 1, 0)
            if state.standing and floor and self.collision.tiles[floor] == Tile.LADDER:
                return DOWN
            return (downhill or _towards(across)) | keep_jump
        leaps = down < 0 or abs(across) > (2 + max(down, 0) // 2) * TILE
        return _towards(across) | keep_jump | may_jump * (leaps and rng.random() < 0.45)


def _towards(pixels: int) -> int:
    return RIGHT if pixels > 2 else LEFT if pixels < -2 else 0


def _random_move(rng: random.Random, state: GameState) -> list[int]:
    """The buttons of some steps."""
    if state.climbing:
        return [rng.choice((0, 0, UP, UP, DOWN, LEFT | A, RIGHT | A))] * rng.randint(1, 6)
    way = rng.choice((0, 0, LEFT, RIGHT, RIGHT, LEFT | UP, RIGHT | UP))
    return [way | rng.choice((0, A))] * rng.choice((1, 1, 2, 3, 4, 6, 8, 12))


def _beam_move(rng: random.Random, downhill: int) -> list[int]:
    """Turn, jump, lay a Magnet Beam, land, and jump onto it."""
    way = (
        _towards(downhill * TILE) if downhill and rng.random() < 0.6 else rng.choice((LEFT, RIGHT))
    )
    rise, length = rng.randint(1, 4), rng.randint(1, 5)
    lay = [way] + [A] * rise + [A | B] * length + [0] * (11 - rise - length)
    return lay + [A | way] * rng.randint(4, 7) + [0] * 4
