"""Short tries from a save state: a scripted walker with random moves mixed in."""

import math
import random
import zlib
from typing import NamedTuple

from megaman.console import buttons
from megaman.console.buttons import DOWN, LEFT, RIGHT, UP, A, B
from megaman.console.cartridge import Cartridge
from megaman.console.emulator import Console
from megaman.console.memory import FULL_HEALTH, GameState
from megaman.console.starts import stage_start
from megaman.stage.distance import WALK_SPEED, distance_map
from megaman.stage.tiles import COLUMNS, TILE, Cell, Exit, Tile

STEP_FRAMES = 4
TRY_STEPS, LONGEST_TRY = 20, 48
"""A try ends after the first many steps, once the player has landed."""
LONGEST_PAUSE = 24
RISING = 6
"""Pixels in a step, above which the next step of a jump still beats a climb."""
BOSS_FRAMES, ORB_FRAMES = 30, 400
"""Guesses at the time for a point of the boss's health, and from the kill to the orb."""
WHIM_CHANCES = (0.0, 0.03, 0.1, 0.3, 1.0)
"""Each try has one of these as its chance, each step, of starting a random move."""


class Place(NamedTuple):
    """What makes two states alike for the search, apart from the time."""

    ahead: float
    """A guess at the frames from here to the orb. It tells the boss's health too."""
    cell: Cell
    health: int


class Find(NamedTuple):
    """A state that a try passed through."""

    place: Place
    presses: buttons.Presses
    """Since the find before it."""
    frames: int
    """How many of those frames were under the player's control."""
    snapshot: bytes
    cleared: bool


class Scout:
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

    def after(self, presses: buttons.Presses) -> Find:
        """Where these buttons lead from power-on."""
        self.console.load(self.start.snapshot)
        skipped = buttons.length(self.start.presses)
        for mask in list(buttons.each_frame(presses))[skipped:]:
            self.console.run(mask)
        state = self.console.state()
        place = self._place(state)
        if not math.isfinite(place.ahead):  # In the air, where the map has no way on.
            return self.after(buttons.first_frames(presses, buttons.length(presses) - 60))
        return Find(place, presses, 0, self._pack(), state.cleared)

    def explore(self, snapshot: bytes, seed: int, failures: int) -> tuple[list[Find], int]:
        """Make one try. Returns what it found, and how many steps it took.

        The more ``failures`` there have been at this place, the likelier it is to wait first.
        """
        console, chance = self.console, random.Random(seed)
        console.load(unpack(snapshot, self.start.snapshot))
        state = before = console.state()
        whim_chance, shooting = chance.choice(WHIM_CHANCES), chance.random() < 0.6
        finds: list[Find] = []
        last, noted_at = self._place(state), 0
        target: Cell | None = None
        waits = chance.random() < min(failures / 16, 0.4)
        whim = 0
        pause = whim_steps = chance.randint(1, LONGEST_PAUSE) if waits else 0
        mask = A | B if chance.random() < 0.2 else 0

        for step in range(1, pause + LONGEST_TRY + 1):
            if state.supported:
                target = self.distances.onward.get(self.distances.cell_of(state))
            if not whim_steps and chance.random() < whim_chance:
                whim, whim_steps = _whim(chance, state)
            if whim_steps:
                wanted, whim_steps = whim, whim_steps - 1
            else:
                wanted = self._advice(state, target, mask, before.y - state.y > RISING, chance)
            # Firing takes a fresh press, and on a ladder it stops the climb.
            fires = state.fighting or (shooting and (not state.climbing or whim_steps > 0))
            if fires and not mask & B and chance.random() < (0.2 if state.climbing else 0.8):
                wanted |= B
            mask, before = wanted, state
            state = self._step(mask)
            if state.dead:
                break

            hurt, over = state.health < before.health, step >= pause + TRY_STEPS
            if state.supported or state.fighting or state.cleared:
                place = self._place(state)
                fresh = place != last or step - noted_at >= 8 or state.cleared
                if fresh and math.isfinite(place.ahead):
                    frames = (step - noted_at) * STEP_FRAMES
                    finds.append(Find(place, console.presses, frames, self._pack(), state.cleared))
                    console.presses, last, noted_at = [], place, step
                if over or state.cleared or (hurt and chance.random() < 0.7):
                    break
        return finds, step

    def _step(self, mask: int) -> GameState:
        self.console.run(mask, STEP_FRAMES)
        while (state := self.console.state()).waiting and not state.dead:
            self.console.run(mask, STEP_FRAMES)
        return state

    def _pack(self) -> bytes:
        return pack(self.console.save(), self.start.snapshot)

    def _place(self, state: GameState) -> Place:
        screen, row, column = cell = self.distances.cell_of(state)
        if state.orb_x is not None:
            return Place(abs(state.orb_x - state.x) / WALK_SPEED // 8 * 8, cell, state.health)
        fight = ORB_FRAMES + BOSS_FRAMES * state.boss_health
        if screen == self.collision.boss_screen:
            return Place(fight, (screen, row // 3, column // 2), state.health)
        fight = ORB_FRAMES + BOSS_FRAMES * FULL_HEALTH
        return Place(float(self.distances.frames[cell]) + fight, cell, state.health)

    def _advice(
        self, state: GameState, target: Cell | None, held: int, rising: bool, chance: random.Random
    ) -> int:
        """The buttons that lead towards the next foothold, the boss or the orb."""
        may_jump = A if state.standing and not held & A else 0
        keep_jump = 0 if state.supported else held & A
        if state.orb_x is not None:
            return _towards(state.orb_x - state.x) | keep_jump | may_jump * (chance.random() < 0.3)
        if state.fighting:
            facing = (state.boss_x > state.x) == state.facing_right
            turn = 0 if facing else _towards(state.boss_x - state.x)
            return turn | keep_jump | may_jump * (chance.random() < 0.15)

        screen, row, _ = cell = self.distances.cell_of(state)
        downhill = _towards(self.distances.slope(cell) * TILE)
        if target is None:  # On a moving platform, or in the air above one.
            return downhill | keep_jump | may_jump * (chance.random() < 0.3)
        across, down = target[2] * TILE + TILE // 2 - state.x, target[1] - row
        if target[0] != screen:
            side, onwards = self.collision.exits[min(screen, target[0])], target[0] - screen
            if side == Exit.RIGHT:
                across += onwards * COLUMNS * TILE
            else:
                down = onwards if side == Exit.DOWN else -onwards

        if state.climbing:
            if down < 0 or (down == 0 and chance.random() < 0.5):
                return UP
            return DOWN if chance.random() < 0.3 else _towards(across) | A & ~held  # Let go.
        ladder = self.collision.tiles[target] == Tile.LADDER
        if ladder and down <= 0 and abs(across) < TILE:
            # A jump gains height far faster than a climb, so the ladder is caught at its top.
            if state.standing and chance.random() < 0.8:
                return _towards(across) | may_jump
            return _towards(across) | keep_jump | (0 if rising else UP)
        if down > 0 and (abs(across) < TILE or target[0] != screen):
            floor = self.collision.beside(cell, 1, 0)
            if state.standing and floor and self.collision.tiles[floor] == Tile.LADDER:
                return DOWN
            return (downhill or _towards(across)) | keep_jump
        leaps = down < 0 or abs(across) > (2 + max(down, 0) // 2) * TILE
        return _towards(across) | keep_jump | may_jump * (leaps and chance.random() < 0.45)


def pack(snapshot: bytes, base: bytes) -> bytes:
    """Compress a save state against another, which it is much like."""
    packer = zlib.compressobj(2, zdict=base)
    return packer.compress(snapshot) + packer.flush()


def unpack(packed: bytes, base: bytes) -> bytes:
    """The inverse of ``pack``."""
    return zlib.decompressobj(zdict=base).decompress(packed)


def _towards(pixels: int) -> int:
    return RIGHT if pixels > 2 else LEFT if pixels < -2 else 0


def _whim(chance: random.Random, state: GameState) -> tuple[int, int]:
    """A random move, and for how many steps to hold it."""
    if state.climbing:
        return chance.choice((0, 0, UP, UP, DOWN, LEFT | A, RIGHT | A)), chance.randint(1, 6)
    way = chance.choice((0, 0, LEFT, RIGHT, RIGHT, LEFT | UP, RIGHT | UP))
    return way | chance.choice((0, A)), chance.choice((1, 1, 2, 3, 4, 6, 8, 12))
