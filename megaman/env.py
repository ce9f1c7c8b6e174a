"""The Gymnasium environment: three grey frames in, three button choices out."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np

from megaman.console import buttons, memory
from megaman.console.buttons import DOWN, LEFT, RIGHT, UP, A, B
from megaman.console.cartridge import Cartridge, Stage, find_cartridge
from megaman.console.emulator import PICTURE_SHAPE, Console, release_emulator
from megaman.console.memory import GameState
from megaman.console.starts import Start, stage_start
from megaman.frames import SIDE, STACK, shrink
from megaman.rewards import TERMS, Ending, Lesson, Progress, Referee
from megaman.route.routes import training_starts
from megaman.settings import Episodes, MegaManSettings, Rewards
from megaman.stage.distance import distance_map
from shared.checkpoints import Tree
from shared.settings import override

AXES = ((0, B), (0, LEFT, RIGHT, UP, DOWN), (0, A))
"""The buttons of each choice on the three axes: shoot, direction, jump."""
SHOOT_INDEX = 1
"""In the axes laid end to end, as masks and probabilities are."""
LONGEST_WAIT = 60
LONGEST_ROUTE_WAIT = 8
"""Part way along a route, enemies are near."""
STICKINESS = 0.25
LONGEST_BLINK = 4
"""The sprite hides for two frames at a time, but the count stands still while rooms scroll."""

OBSERVATIONS = gymnasium.spaces.Box(0, 255, (STACK, SIDE, SIDE), np.uint8)
ACTIONS = gymnasium.spaces.MultiDiscrete([len(axis) for axis in AXES])
GOALS = {"stage": Ending.ORB, "boss": Ending.BOSS_BEATEN, "route": Ending.ORB}

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


def action_buttons(action: Sequence[int] | np.ndarray) -> int:
    """The button mask of an action."""
    if any(choice not in range(len(axis)) for axis, choice in zip(AXES, action, strict=True)):
        raise ValueError(f"the action {action} is not in {ACTIONS}")
    return sum(axis[choice] for axis, choice in zip(AXES, action, strict=True))


class MegaManEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """One life in one stage. Any number of these can share a process."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 15}  # type: ignore[misc]

    def __init__(
        self,
        cartridge: Cartridge,
        stage: Stage,
        lesson: Lesson,
        rewards: Rewards,
        episodes: Episodes,
        route: Sequence[Start] = (),
        render_mode: str | None = None,
    ) -> None:
        """``route`` holds the starts along a route, the last of which is the fight's."""
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose rgb_array")
        self.observation_space = gymnasium.spaces.Box(0, 255, OBSERVATIONS.shape, np.uint8)
        self.action_space = gymnasium.spaces.MultiDiscrete(ACTIONS.nvec)
        self.lesson, self.rewards, self.episodes = lesson, rewards, episodes
        self.route, self.render_mode = route, render_mode
        self.console = Console(cartridge)
        self.start = stage_start(cartridge, stage)
        self.distances = distance_map(cartridge, stage.name)
        self.frames = np.zeros((STACK, SIDE, SIDE), np.uint8)
        self.picture = np.zeros(PICTURE_SHAPE, np.uint8)
        """The console's own, at the end of the last step."""
        self._held = 0
        self._from_route = False
        self._totals = dict.fromkeys(TERMS, 0.0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin an episode.

        ``options={"start": Start(...)}`` begins it at that state. With ``{"power_on": True}`` the
        start is reached by playing its buttons, and no state is loaded.
        """
        if unknown := set(options or ()) - {"start", "power_on"}:
            raise ValueError(f"unknown reset option {unknown.pop()!r}; choose start or power_on")
        super().reset(seed=seed)
        start, longest_wait, self._from_route = self.start, LONGEST_WAIT, False
        if options and "start" in options:
            start = options["start"]
        elif self.lesson.goal == Ending.BOSS_BEATEN:
            start = self.route[-1]
        elif self.route and self.np_random.random() < self.episodes.route_starts:
            last = len(self.route) - (self.lesson.goal == Ending.BOSS_ROOM)
            start = self.route[int(self.np_random.integers(last))]
            longest_wait, self._from_route = LONGEST_ROUTE_WAIT, True
        if options and options.get("power_on"):
            self.power_on(start.presses)
        else:
            self.console.load(*start)
            self._begin()
        # Even unperturbed, one frame has to pass before there is a picture.
        wait = self.np_random.integers(1, longest_wait + 1) if self.episodes.perturb else 1
        self._run(0, int(wait))
        self.frames = np.stack([self._look()] * STACK)
        return self.frames.copy(), {}

    def power_on(self, menu: buttons.Presses) -> None:
        """Begin an episode by playing these buttons, with no save state."""
        watcher, self.console.on_frame = self.console.on_frame, None
        self.console.power_on()
        self.console.play(menu)
        self.console.on_frame = watcher
        self._begin()

    def step(self, action: np.ndarray) -> Step:
        """Hold an action for the frame skip, and then for as long as the player is hidden."""
        mask = action_buttons(action)
        state = self._hold(mask & ~B if self.emptied else mask, self.episodes.frame_skip)
        for _ in range(LONGEST_BLINK):
            if not state.hidden or state.dead or state.waiting:
                break
            state = self._hold(self._held, 1)
        self.frames = np.concatenate([self.frames[1:], self._look()[None]])

        terms = self.referee.judge(state)
        for name, value in terms.items():
            self._totals[name] += value
        info: dict[str, Any] = {"rewards": terms}
        if ending := self.referee.ending:
            info |= self.referee.outcome()
            info |= {"from_route": self._from_route, "reward_totals": dict(self._totals)}
        truncated = bool(ending and ending.truncates)
        reward = float(sum(terms.values()))
        return self.frames.copy(), reward, bool(ending) and not truncated, truncated, info

    def press(self, mask: int) -> None:
        """Play one frame with any buttons, as a person or a replay does."""
        self.referee.judge(self._hold(mask, 1), 1 / self.episodes.frame_skip)

    @property
    def emptied(self) -> bool:
        """Whether the player is on a screen whose enemies are being removed."""
        return self.referee.state.screen < self.lesson.enemies_from

    def action_masks(self) -> np.ndarray:
        """Which choices are allowed, axis after axis, as sb3-contrib asks."""
        allowed = np.ones(sum(map(len, AXES)), bool)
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
        return {
            "snapshot": self.console.save(),
            "frames": self.frames,
            "held": self._held,
            "from_route": self._from_route,
            "totals": dict(self._totals),
            "game": self.referee.state,
            "progress": dataclasses.asdict(self.referee.progress),
            "generator": self.np_random.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.console.load(state["snapshot"])
        self.frames = np.array(state["frames"], np.uint8).reshape(self.frames.shape)
        self._held, self._from_route = state["held"], state["from_route"]
        self._totals = dict.fromkeys(TERMS, 0.0) | state["totals"]
        self.referee = self._referee(GameState(*state["game"]))
        self.referee.progress = Progress(**state["progress"])
        self.np_random.bit_generator.state = state["generator"]

    def _begin(self) -> None:
        self.referee = self._referee(self.console.state())
        self.began_at = buttons.length(self.console.presses)
        """The frame, from power-on, at which the episode began."""
        self._held, self._totals = 0, dict.fromkeys(TERMS, 0.0)

    def _referee(self, state: GameState) -> Referee:
        return Referee(self.distances, self.rewards, self.episodes, self.lesson, state)

    def _hold(self, mask: int, frames: int) -> GameState:
        stuck = 0
        if self.episodes.perturb and mask != self._held:
            while stuck < frames and self.np_random.random() < STICKINESS:
                stuck += 1
        if stuck:
            self._run(self._held, stuck)
        if stuck < frames:
            self._run(mask, frames - stuck)
            self._held = mask
        return self.console.state()

    def _run(self, mask: int, frames: int) -> None:
        if not self.emptied:
            self.console.run(mask, frames)
            return
        for _ in range(frames):
            for slot in memory.enemy_slots(self.console.ram()):
                self.console.write(memory.Y + slot, memory.ABSENT)
            self.console.run(mask)

    def _look(self) -> np.ndarray:
        self.picture = self.console.picture()
        return np.asarray(shrink(self.picture))


def build(cartridge: Cartridge, settings: MegaManSettings, lesson: Lesson) -> MegaManEnv:
    """An environment as a run's settings describe it."""
    stage = cartridge.stage(settings.stage)
    needs_route = lesson.goal == Ending.BOSS_BEATEN or settings.episodes.route_starts
    route = training_starts(cartridge, stage, settings.route) if needs_route else []
    return MegaManEnv(cartridge, stage, lesson, settings.rewards, settings.episodes, route)


def make(
    task: str = "stage",
    rom: str | None = "practice",
    stage: str | None = None,
    *,
    rewards: Rewards | Mapping[str, float] | None = None,
    enemies_from: int = 0,
    perturb: bool = True,
    render_mode: str | None = None,
) -> MegaManEnv:
    """What ``gymnasium.make`` calls. ``rom=None`` takes the real game from the data folder.

    ``rewards`` changes the terms that it names.
    """
    if task not in GOALS:
        raise ValueError(f"unknown task {task!r}; choose stage or boss")
    if not isinstance(rewards, Rewards):
        terms = {name: float(value) for name, value in (rewards or {}).items()}
        rewards = override(Rewards(), terms, "rewards")
    cartridge = find_cartridge(rom)
    chosen = cartridge.stage(stage)
    route = training_starts(cartridge, chosen, None) if task == "boss" else []
    lesson, episodes = Lesson(GOALS[task], enemies_from), Episodes(perturb=perturb, route_starts=0)
    return MegaManEnv(cartridge, chosen, lesson, rewards, episodes, route, render_mode)


# From this, Gymnasium knows to add the "human" and "rgb_array_list" modes.
make.metadata = MegaManEnv.metadata  # type: ignore[attr-defined]
