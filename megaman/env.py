"""The Gymnasium environment: three grey frames in, three button choices out."""

import itertools
from collections.abc import Sequence
from typing import Any, ClassVar, get_args

import gymnasium
import numpy as np
from numba.extending import register_jitable

from megaman.backends import buttons, memory
from megaman.backends.buttons import DOWN, LEFT, RIGHT, UP, A, B
from megaman.backends.cartridge import Cartridge, Stage
from megaman.backends.fast_cpu.console import InterpretedConsole
from megaman.backends.retro.emulator import PICTURE_SHAPE, Console, release_emulator
from megaman.backends.retro.starts import Start, stage_start
from megaman.backends.scripts import choose_weapon
from megaman.rewards import Ending, Objective, RewardTracker
from megaman.settings import Backend, Episodes, Rewards
from megaman.stage.distance import DistanceMap, distance_map
from megaman.stage.progress import progress_tables
from shared.checkpoints import Tree
from shared.jit import jit

AXES = ((0, B), (0, LEFT, RIGHT, UP, DOWN), (0, A))
"""The buttons of each choice on the three axes: shoot, direction, jump."""
CHOICES = sum(map(len, AXES))
"""Masks and probabilities have the axes laid end to end."""
WEAPON_CHOICES = 1 + len(memory.WEAPON_NAMES)
"""On a fourth axis, where there are weapons: keep the one in hand, or take one of them."""
SHOOT_INDEX = 1
LONGEST_WAIT = 60
LONGEST_ROUTE_WAIT = 8
"""Part way along a route, enemies are near."""
STICKINESS = 0.25
LONGEST_BLINK = 4
"""The sprite hides for two frames at a time, but the count stands still while rooms scroll."""
LOOK_BACK = 2
"""So if he is hidden in a frame, he shows in the one this many before it."""

SIDE, STACK = 84, 3
OBSERVATIONS = gymnasium.spaces.Box(0, 255, (STACK, SIDE, SIDE), np.uint8)
ACTIONS = gymnasium.spaces.MultiDiscrete([len(axis) for axis in AXES])

Batch = tuple[np.ndarray, np.ndarray, list[dict[str, Any]]]
"""The observations, rewards and infos of several environments."""


def action_space(weapons: bool) -> gymnasium.spaces.MultiDiscrete:
    return gymnasium.spaces.MultiDiscrete([*ACTIONS.nvec, *[WEAPON_CHOICES] * weapons])


def action_buttons(action: Sequence[int] | np.ndarray) -> int:
    """The button mask of an action. A choice of weapon has none."""
    choices = [*zip(AXES, action[: len(AXES)], strict=True)]
    if any(choice not in range(len(axis)) for axis, choice in choices):
        raise ValueError(f"the action {action} is not in {ACTIONS}")
    return sum(axis[choice] for axis, choice in choices)


def by_axis(choices: np.ndarray) -> list[np.ndarray]:
    """A value for each choice, cut into the three or four axes."""
    ends = [*itertools.accumulate(map(len, AXES), initial=0), len(choices)]
    return [choices[first:end] for first, end in itertools.pairwise(ends) if first < end]


def sample_action(probabilities: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
    """Draw an action or, without a generator, take the likeliest."""
    if rng is not None:
        probabilities = probabilities / rng.exponential(
            size=len(probabilities)
        )  # The Gumbel-max trick.
    return np.array([axis.argmax() for axis in by_axis(probabilities)])


@jit()
def shrink(picture: np.ndarray) -> np.ndarray:
    """Each grey pixel is the mean brightness of its part of an RGB picture, so no shot is lost."""
    height, width, _ = picture.shape
    small = np.empty((SIDE, SIDE), np.uint8)
    sums = np.empty(width * 3, np.uint16)
    flat = picture.reshape(height, width * 3)
    for row in range(SIDE):
        top, bottom = row * height // SIDE, (row + 1) * height // SIDE
        sums[:] = 0
        for y in range(top, bottom):
            for index in range(width * 3):
                sums[index] += flat[y, index]
        for column in range(SIDE):
            left, right = column * width // SIDE, (column + 1) * width // SIDE
            total = 0.0
            for x in range(left, right):
                total += 0.299 * sums[3 * x] + 0.587 * sums[3 * x + 1] + 0.114 * sums[3 * x + 2]
            small[row, column] = total / ((bottom - top) * (right - left)) + 0.5
    return small


@register_jitable
def step_is_over(ram: memory.Ram, frames: int, frame_skip: int, dynamic_skip: bool) -> bool:
    """The step rule: the frame skip and, if it is dynamic, more for as long as he is hidden."""
    blinking = memory.is_hidden(ram) and not (memory.is_dead(ram) or memory.is_waiting(ram))
    return frames >= frame_skip + (LONGEST_BLINK if dynamic_skip and blinking else 0)


class MegaManEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """One life in one stage. Any number of these can share a process."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 15}  # type: ignore[misc]

    def __init__(
        self,
        cartridge: Cartridge,
        stage: Stage,
        objective: Objective,
        rewards: Rewards,
        episodes: Episodes,
        starts: Sequence[Start] = (),
        *,
        power_on: bool = False,
        weapons: bool | None = None,
        backend: Backend = "retro",
        render_mode: str | None = None,
    ) -> None:
        """``starts`` lie along the stage, and the last is the fight's.

        With ``power_on``, a start is reached by playing its buttons, and no state is loaded.
        ``weapons`` adds their axis to the action; by default, in the stages that need them.
        """
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose rgb_array")
        if backend not in get_args(Backend):
            raise ValueError(f"unknown backend {backend!r}; choose retro or interpreter")
        self.observation_space = gymnasium.spaces.Box(0, 255, OBSERVATIONS.shape, np.uint8)
        self.weapons = stage.has_weapons if weapons is None else weapons
        self.action_space = action_space(self.weapons)
        self.objective, self.rewards, self.episodes = objective, rewards, episodes
        self.starts, self.power_on, self.render_mode = starts, power_on, render_mode
        self.console = Console(cartridge) if backend == "retro" else InterpretedConsole(cartridge)
        self.stage = stage
        self.start = stage_start(cartridge, stage)
        self.frames = np.zeros((STACK, SIDE, SIDE), np.uint8)
        self.picture = np.zeros(PICTURE_SHAPE, np.uint8)
        """The console's own, at the end of the last step."""
        self.earlier_picture = self.picture
        """And ``LOOK_BACK`` frames before that, unless the skip is dynamic."""
        self.grey = True
        """Whether anyone looks at ``frames``. If not, they are left blank, which is quicker."""
        self.script = ""
        """What a script is doing, for as long as one has the buttons."""

    @property
    def distances(self) -> DistanceMap:
        return distance_map(self.console.cartridge, self.stage.name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin an episode. ``options={"start": Start(...)}`` begins it at that state."""
        if unknown := set(options or ()) - {"start"}:
            raise ValueError(f"unknown reset option {unknown.pop()!r}; the only one is start")
        super().reset(seed=seed)
        start, from_route = self.start, False
        if options:
            start = options["start"]
        elif self.objective.goal == Ending.BOSS_BEATEN:
            start = self.starts[-1]
        elif self.starts and self.np_random.random() < self.episodes.route_starts:
            last = len(self.starts) - (self.objective.goal == Ending.BOSS_ROOM)
            start, from_route = self.starts[int(self.np_random.integers(last))], True
        self.begin(start, from_route=from_route)
        # Even unperturbed, one frame has to pass before there is a picture.
        longest_wait = LONGEST_ROUTE_WAIT if from_route else LONGEST_WAIT
        wait = self.np_random.integers(1, longest_wait + 1) if self.episodes.perturb else 1
        self._run(0, int(wait))
        self._restack()
        return self.frames.copy(), {"action_mask": self.action_masks()}

    def begin(self, start: Start, *, from_route: bool = False) -> None:
        """Begin an episode on the very frame of a start, with no wait and no observation."""
        if self.power_on:
            self.console.play_from_power_on(start.presses)
        else:
            self.console.load(*start)
        self.began_at = buttons.length(self.console.presses)
        """The frame, from power-on, at which the episode began."""
        self.tracker = self._new_tracker()
        self._held, self._from_route = 0, from_route

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Hold an action for a step."""
        if np.shape(action) != self.action_space.shape or not 0 <= action[-1] < WEAPON_CHOICES:
            raise ValueError(f"the action {action} is not in {self.action_space}")
        mask, frames = action_buttons(action), self.episodes.frame_skip
        if self.weapons and action[-1]:
            self._take(int(action[-1]) - 1)
        rule = frames, self.episodes.dynamic_skip
        looks_back = 0 if self.episodes.dynamic_skip else max(frames - LOOK_BACK, 1)
        self._hold(mask & ~B if self.emptied else mask, frames, looks_back)
        while not step_is_over(ram := self.console.ram(), frames, *rule):
            self._run(self._held, 1)
            frames += 1
        self.frames = np.concatenate([self.frames[1:], self._observe()[None]])

        terms, self.stacked_anew = self.tracker.update(ram), False
        self._after_step()
        info: dict[str, Any] = {"rewards": terms, "action_mask": self.action_masks()}
        if ending := self.ending:
            info |= self.outcome()
        truncated = bool(ending and ending.truncates)
        terminated = bool(ending) and not truncated
        return self.frames.copy(), float(sum(terms.values())), terminated, truncated, info

    def press(self, mask: int) -> dict[str, float]:
        """Play one frame with any buttons, as a person or a replay does. Returns its rewards."""
        self._hold(mask, 1)
        return self.tracker.update(self.console.ram(), 1 / self.episodes.frame_skip)

    @property
    def ending(self) -> Ending | None:
        """Why the episode is over, if it is."""
        return self.tracker.ending

    def outcome(self) -> dict[str, Any]:
        """What the last ``info`` of an episode says of it."""
        return self.tracker.outcome() | {"from_route": self._from_route}

    @property
    def emptied(self) -> bool:
        """Whether the player is on a screen whose enemies are being removed."""
        return self.tracker.state.screen < self.objective.enemies_from

    def action_masks(self) -> np.ndarray:
        """Which choices are allowed, axis after axis, as sb3-contrib asks."""
        allowed = np.ones(CHOICES + WEAPON_CHOICES * self.weapons, bool)
        allowed[SHOOT_INDEX] = not self.emptied
        return allowed

    def render(self) -> Any:
        """The console's last picture."""
        return self.picture.copy() if self.render_mode else None

    def close(self) -> None:
        """Give stable-retro's one emulator back. Our other environments take it when they step."""
        release_emulator()

    def state(self) -> Tree:
        """The episode under way, for a checkpoint."""
        return self.tracker.save() | {
            "snapshot": self.console.save(),
            "frames": self.frames,
            "held": self._held,
            "from_route": self._from_route,
            "rng": self.np_random.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        self.console.load(state["snapshot"])
        self.frames = np.array(state["frames"], np.uint8).reshape(self.frames.shape)
        self._held, self._from_route = state["held"], state["from_route"]
        self.tracker = self._new_tracker()
        self.tracker.restore(state)
        self.np_random.bit_generator.state = state["rng"]

    def _new_tracker(self) -> RewardTracker:
        tables, ram = progress_tables(self.console.cartridge, self.stage.name), self.console.ram()
        return RewardTracker(tables, self.rewards, self.episodes, self.objective, ram)

    def _after_step(self) -> None:
        """The whole game plays its scripts here."""

    def _restack(self) -> None:
        self.frames, self.stacked_anew = np.stack([self._observe()] * STACK), True
        self.earlier_picture = self.picture

    def _take(self, weapon: int) -> None:
        self.script = "the weapon menu"
        choose_weapon(self.console, weapon, self._held)
        self.script = ""

    def _hold(self, mask: int, frames: int, looks_back: int = 0) -> None:
        """The earlier picture is that of frame ``looks_back``, counting from 1."""
        stuck = 0
        if self.episodes.perturb and mask != self._held:
            while stuck < frames and self.np_random.random() < STICKINESS:
                stuck += 1
        for first, end in itertools.pairwise(sorted({0, stuck, looks_back, frames})):
            self._held = self._held if first < stuck else mask
            self._run(self._held, end - first)
            if end == looks_back:
                self.earlier_picture = self.console.picture()

    def _run(self, mask: int, frames: int) -> None:
        if not self.emptied:
            self.console.run(mask, frames)
            return
        for _ in range(frames):
            for slot in memory.enemy_slots(self.console.ram()):
                self.console.write(memory.Y + slot, memory.ABSENT)
            self.console.run(mask)

    def _observe(self) -> np.ndarray:
        self.picture = self.console.picture()
        return np.asarray(shrink(self.picture)) if self.grey else self.frames[-1]
