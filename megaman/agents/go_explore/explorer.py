"""Return and explore: short tries from a save state, by a heuristic mixed with random moves."""

import math
import random
import zlib
from typing import NamedTuple

from megaman.backends import buttons
from megaman.backends.buttons import DOWN, LEFT, RIGHT, UP, A, B
from megaman.backends.cartridge import Cartridge
from megaman.backends.memory import FULL_HEALTH, GameState
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.starts import stage_start
from megaman.stage.distance import WALK_SPEED, distance_map
from megaman.stage.tiles import COLUMNS, TILE, Exit, GridCell, Tile

STEP_FRAMES = 4
TRY_STEPS, LONGEST_TRY = 20, 48
"""A try ends after the first many steps, once the player has landed."""
LONGEST_PAUSE = 24
RISING = 6
"""Pixels in a step, above which the next step of a jump still beats a climb."""
BOSS_FRAMES, ORB_FRAMES = 30, 400
"""Guesses at the time for a point of the boss's health, and from the kill to the orb."""
EPSILONS = (0.0, 0.03, 0.1, 0.3, 1.0)
"""Each try has one of these as its probability, each step, of starting a random move."""


class Cell(NamedTuple):
    """What makes two states alike for the search, apart from the time."""

    ahead: float
    """A guess at the frames from here to the orb. It tells the boss's health too."""
    position: GridCell
    health: int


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
    """Makes tries in one stage. Its snapshots are compressed against the stage's start."""

    def __init__(self, cartridge: Cartridge, stage: str) -> None:
        self.console = Console(cartridge)
        self.start = stage_start(cartridge, cartridge.stage(stage))
        self.distances = distance_map(cartridge, stage)
        self.collision = self.distances.collision

    def first_life(self, presses: buttons.Presses) -> buttons.Presses:
        """The buttons from the landing up to a death or the orb, after those that lead there."""
        self.console.load(*self.start)
        for mask in list(buttons.each_frame(presses))[buttons.length(self.start.presses) :]:
            self.console.run(mask)
            if (state := self.console.state()).dead or state.cleared:
                break
        return self.console.presses

    def after(self, presses: buttons.Presses) -> Visit:
        """Where these buttons lead from power-on."""
        self.console.load(self.start.snapshot)
        skipped = buttons.length(self.start.presses)
        for mask in list(buttons.each_frame(presses))[skipped:]:
            self.console.run(mask)
        state = self.console.state()
        cell = self._cell(state)
        if not math.isfinite(cell.ahead):  # In the air, where the map has no way on.
            return self.after(buttons.first_frames(presses, buttons.length(presses) - 60))
        return Visit(cell, presses, 0, self._pack(), state.cleared)

    def explore(self, snapshot: bytes, seed: int, failures: int) -> tuple[list[Visit], int]:
        """Make one try. Returns what it found, and how many steps it took.

        The more ``failures`` there have been at this cell, the likelier it is to wait first.
        """
        console, rng = self.console, random.Random(seed)
        console.load(unpack(snapshot, self.start.snapshot))
        state = before = console.state()
        epsilon, shooting = rng.choice(EPSILONS), rng.random() < 0.6
        visits: list[Visit] = []
        last, noted_at = self._cell(state), 0
        target: GridCell | None = None
        waits = rng.random() < min(failures / 16, 0.4)
        random_move = 0
        pause = random_steps = rng.randint(1, LONGEST_PAUSE) if waits else 0
        mask = A | B if rng.random() < 0.2 else 0

        for step in range(1, pause + LONGEST_TRY + 1):
            if state.supported:
                target = self.distances.onward.get(self.distances.cell_of(state))
            if not random_steps and rng.random() < epsilon:
                random_move, random_steps = _random_move(rng, state)
            if random_steps:
                wanted, random_steps = random_move, random_steps - 1
            else:
                wanted = self._heuristic(state, target, mask, before.y - state.y > RISING, rng)
            # Firing takes a fresh press, and on a ladder it stops the climb.
            fires = state.fighting or (shooting and (not state.climbing or random_steps > 0))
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
                    frames = (step - noted_at) * STEP_FRAMES
                    visits.append(Visit(cell, console.presses, frames, self._pack(), state.cleared))
                    console.presses, last, noted_at = [], cell, step
                if over or state.cleared or (hurt and rng.random() < 0.7):
                    break
        return visits, step

    def _step(self, mask: int) -> GameState:
        self.console.run(mask, STEP_FRAMES)
        while (state := self.console.state()).waiting and not state.dead:
            self.console.run(mask, STEP_FRAMES)
        return state

    def _pack(self) -> bytes:
        return pack(self.console.save(), self.start.snapshot)

    def _cell(self, state: GameState) -> Cell:
        screen, row, column = position = self.distances.cell_of(state)
        if state.orb_x is not None:
            return Cell(abs(state.orb_x - state.x) / WALK_SPEED // 8 * 8, position, state.health)
        fight = ORB_FRAMES + BOSS_FRAMES * state.boss_health
        if screen == self.collision.boss_screen:
            return Cell(fight, (screen, row // 3, column // 2), state.health)
        fight = ORB_FRAMES + BOSS_FRAMES * FULL_HEALTH
        return Cell(float(self.distances.frames[position]) + fight, position, state.health)

    def _heuristic(
        self, state: GameState, target: GridCell | None, held: int, rising: bool, rng: random.Random
    ) -> int:
        """The buttons that lead towards the next foothold, the boss or the orb."""
        may_jump = A if state.standing and not held & A else 0
        keep_jump = 0 if state.supported else held & A
        if state.orb_x is not None:
            return _towards(state.orb_x - state.x) | keep_jump | may_jump * (rng.random() < 0.3)
        if state.fighting:
            facing = (state.boss_x > state.x) == state.facing_right
            turn = 0 if facing else _towards(state.boss_x - state.x)
            return turn | keep_jump | may_jump * (rng.random() < 0.15)

        screen, row, _ = position = self.distances.cell_of(state)
        downhill = _towards(self.distances.slope(position) * TILE)
        if target is None:  # On a moving platform, or in the air above one.
            return downhill | keep_jump | may_jump * (rng.random() < 0.3)
        across, down = target[2] * TILE + TILE // 2 - state.x, target[1] - row
        if target[0] != screen:
            side, onwards = self.collision.exits[min(screen, target[0])], target[0] - screen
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


def pack(snapshot: bytes, base: bytes) -> bytes:
    """Compress a save state against another, which it is much like."""
    packer = zlib.compressobj(2, zdict=base)
    return packer.compress(snapshot) + packer.flush()


def unpack(packed: bytes, base: bytes) -> bytes:
    """The inverse of ``pack``."""
    return zlib.decompressobj(zdict=base).decompress(packed)


def _towards(pixels: int) -> int:
    return RIGHT if pixels > 2 else LEFT if pixels < -2 else 0


def _random_move(rng: random.Random, state: GameState) -> tuple[int, int]:
    """A random move, and for how many steps to hold it."""
    if state.climbing:
        return rng.choice((0, 0, UP, UP, DOWN, LEFT | A, RIGHT | A)), rng.randint(1, 6)
    way = rng.choice((0, 0, LEFT, RIGHT, RIGHT, LEFT | UP, RIGHT | UP))
    return way | rng.choice((0, A)), rng.choice((1, 1, 2, 3, 4, 6, 8, 12))
