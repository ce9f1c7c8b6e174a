"""The Gymnasium environments: many falls at once, and a single one."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import gymnasium
import msgspec
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from minecraft.backends.base import Backend
from minecraft.backends.luanti import what_is_missing
from minecraft.backends.sim.controls import MOST_TICKS
from minecraft.backends.sim.course import AIM
from minecraft.backends.sim.course_file import parse_course
from minecraft.backends.sim.generator import sample_course
from minecraft.backends.sim.physics import Action, Status
from minecraft.backends.sim.simulator import Simulator
from minecraft.presets import task_settings
from minecraft.rewards import reward_terms
from minecraft.settings import BackendName, MinecraftSettings, Randomization, Task
from shared.checkpoints import Tree
from shared.errors import UserError
from shared.files import read_text
from shared.settings import FIRST_UNUSED_SEED, Whole, override
from shared.values import to_table

ObsType = Literal["frames", "state"]
Seeds = int | Sequence[int | None] | None
METADATA = {"render_modes": ["rgb_array"], "render_fps": 7}


class DropVectorEnv(VectorEnv):
    """Falls side by side. An observation is a stack of frames, oldest first."""

    def __init__(
        self,
        num_envs: int = 1,
        task: Task = "drop",
        *,
        settings: MinecraftSettings | None = None,
        course: str | os.PathLike[str] | None = None,
        backend: BackendName | None = None,
        port: int | None = None,
        rewards: Tree | None = None,
        vary: Tree | None = None,
        obs_type: ObsType = "frames",
        desktop: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        """``settings`` takes the place of the task's, and the next five are laid over either.

        With ``obs_type="state"``, an observation is the player's x, y, z, vx and vz, and the next
        opening's x, z, top and width: on a course with several, those of the oracle's route.
        With autoreset disabled, a fall that has ended stays so.
        """
        _check_choice("obs_type", [obs_type], "frames", "state")
        _check_choice("render_mode", [render_mode], None, "rgb_array")
        mode = AutoresetMode(autoreset_mode)
        _check_choice("autoreset_mode", [mode], AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED)
        given = {"backend": backend, "port": port, "rewards": rewards, "vary": vary}
        changes = to_table({name: value for name, value in given.items() if value is not None})
        settings = settings or task_settings(task)
        settings = with_course(settings, course) if course else settings
        self.settings = settings = override(settings, changes, "the environment")
        if port not in (None, MinecraftSettings.port) and settings.backend != "malmo":
            raise UserError("port goes with backend='malmo'; add that or drop the port")

        self.num_envs, self.obs_type, self.render_mode = num_envs, obs_type, render_mode
        self.metadata = METADATA | {"render_fps": settings.controls.per_second}
        self.metadata["autoreset_mode"] = mode
        self.drawn_course = drawn_course(settings)
        """The one course that is played, if there is only one."""
        self.backend = _open_backend(settings, num_envs, desktop)
        self.frames = np.zeros((num_envs, *settings.observation.shape), np.uint8)
        self.elapsed = np.zeros(num_envs, np.int64)
        """Each fall's steps so far."""
        self._seeds = np.zeros(num_envs, np.int64)
        self._actions = np.zeros((num_envs, MOST_TICKS), np.uint8)
        self._seed_rngs = [self.np_random] * num_envs
        self.single_observation_space = Box(0, 255, settings.observation.shape, np.uint8)
        if obs_type == "state":
            self.single_observation_space = Box(-256, 256, (9,), np.float64)
        self.single_action_space = Discrete(len(Action))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def terminated(self) -> np.ndarray:
        """Which falls have ended."""
        return self.backend.bodies["status"] != Status.FALLING.value

    @property
    def landed(self) -> np.ndarray:
        """Which falls ended alive in the water."""
        return self.backend.bodies["status"] == Status.LANDED.value

    def reset(self, *, seed: Seeds = None, options: Tree | None = None) -> tuple[np.ndarray, Tree]:
        """Start all falls or those in the option ``reset_mask``, on the ``courses`` if given.

        In the simulator, the option ``starts`` gives each player an x and z of its own.
        """
        options, count = options or {}, self.num_envs
        _check_choice("option", options, "reset_mask", "courses", *["starts"] * self._simulated)
        seeds = range(seed, seed + count) if isinstance(seed, int) else seed or [None] * count
        for index in np.flatnonzero(options.get("reset_mask", np.ones(count))).tolist():
            self._reset_one(index, seeds[index], options.get("courses", [None] * count)[index])
            if "starts" in options and isinstance(self.backend, Simulator):
                self.backend.place(index, *options["starts"][index])
                self.frames[index] = self._stacked(index)
        return self.observe(), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Tree]:
        """Info has ``rewards`` by term and, at an end, ``is_success``, ``pool`` and ``landing``."""
        if (actions := np.asarray(actions)) not in self.action_space:
            raise ValueError(f"{actions} is not in {self.action_space}")
        backend, falling = self.backend, ~self.terminated
        before, actions = backend.bodies.copy(), actions.astype(np.int64)
        misses, planes = backend.misses(), backend.frames.shape[1]
        if falling.any():
            backend.step(actions)
        self.frames = np.concatenate([self.frames[:, planes:], backend.frames], axis=1)
        if self._simulated:
            self._actions[np.arange(self.num_envs), self.elapsed] = actions
        self.elapsed += falling

        terms = reward_terms(self.settings.rewards, before, misses, actions, backend)
        terms = {name: np.where(falling, term, 0.0) for name, term in terms.items()}
        info = _masked({"rewards": _masked(terms, falling)}, falling)
        if (ended := falling & self.terminated).any():
            outcomes = {name: np.full(self.num_envs, None) for name in ("pool", "landing")}
            for index in np.flatnonzero(ended).tolist():
                for name, position in backend.positions(index).items():
                    outcomes[name][index] = position
            info |= _masked(outcomes | {"is_success": self.landed & ended}, ended)

        if self.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP:
            for index in np.flatnonzero(~falling).tolist():
                self._reset_one(index, seed=None, course=None)
        rewards, truncated = np.sum([*terms.values()], axis=0), np.zeros(self.num_envs, bool)
        return self.observe(), rewards, self.terminated, truncated, info

    def play(self, act: Callable[[np.ndarray], Any], seeds: list[int], **options: Any) -> Self:
        """Play one fall for each seed to its end. This turns autoreset off."""
        self.metadata["autoreset_mode"] = AutoresetMode.DISABLED
        observations, _ = self.reset(seed=seeds, options=options)
        while not self.terminated.all():
            observations, *_ = self.step(act(observations))
        return self

    def observe(self) -> np.ndarray:
        if self.obs_type == "frames":
            return self.frames.copy()
        bodies = self.backend.bodies
        floors = np.arange(self.num_envs), bodies["level"]
        aims = [self.backend.courses[name][floors] for name, _ in AIM]
        return np.column_stack([*(bodies[name] for name in ("x", "y", "z", "vx", "vz")), *aims])

    def outcome(self, index: int) -> Tree:
        """How a fall ended."""
        return {"is_success": bool(self.landed[index]), **self.backend.positions(index)}

    def render(self) -> Any:
        """Each fall's whole picture."""
        return tuple(map(self.backend.render, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "backend"):  # Gymnasium 1.1 closes even one that failed to open.
            self.backend.close()

    def state(self) -> Tree:
        """The falls in progress, as the seeds and the actions that play them again."""
        falls = np.flatnonzero(~self.terminated & self._simulated).tolist()
        seeds, actions, steps = self._seeds.tolist(), self._actions.tolist(), self.elapsed.tolist()
        return {"falls": [[index, seeds[index], actions[index][: steps[index]]] for index in falls]}

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``, with autoreset off. Falls that it does not list start anew."""
        falls = msgspec.convert(state.get("falls", []), list[tuple[Whole, Whole, list[Whole]]])
        for left in range(max((len(actions) for *_, actions in falls), default=0), -1, -1):
            step = np.zeros(self.num_envs, np.int64)
            for index, seed, actions in falls if self._simulated else ():
                if len(actions) == left:
                    self._reset_one(index, seed, course=None)
                if 0 < left <= len(actions):
                    step[index] = actions[-left]
            if left:
                self.step(step)

    @property
    def _simulated(self) -> bool:
        return isinstance(self.backend, Simulator)

    def _reset_one(self, index: int, seed: int | None, course: np.ndarray | None) -> None:
        """A seed gives the same course in every back end, and decides the seeds that follow it."""
        if seed is None:
            seed = int(self._seed_rngs[index].integers(1, FIRST_UNUSED_SEED))
        else:
            self._seed_rngs[index] = np.random.default_rng(seed)
        rng = np.random.default_rng(seed)
        course = self.drawn_course if course is None else course
        course = sample_course(self.settings.task, rng) if course is None else course
        self.backend.reset(index, course, rng)
        self.frames[index], self.elapsed[index] = self._stacked(index), 0
        self._seeds[index] = seed % 2**63

    def _stacked(self, index: int) -> np.ndarray:
        return np.concatenate([self.backend.frames[index]] * self.settings.observation.stack)


class DropEnv(gymnasium.Env[np.ndarray, np.int64]):
    """One fall an episode. It takes the keywords of ``DropVectorEnv``, and gives the same info."""

    metadata = METADATA

    def __init__(self, task: Task = "drop", **keywords: Any) -> None:
        self.batch = DropVectorEnv(1, task, autoreset_mode=AutoresetMode.DISABLED, **keywords)
        self.settings, self.backend = self.batch.settings, self.batch.backend
        self.metadata = METADATA | {"render_fps": self.settings.controls.per_second}
        self.render_mode = self.batch.render_mode
        self.observation_space = self.batch.single_observation_space
        self.action_space = self.batch.single_action_space

    def reset(self, *, seed: int | None = None, options: Tree | None = None) -> tuple[Any, Tree]:
        """Start a fall. There are no options."""
        if options:
            raise UserError(f"reset takes no options; drop {', '.join(options)}")
        super().reset(seed=seed)
        return self.batch.reset(seed=seed)[0][0], {}

    def step(self, action: int | np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Wait, or hold one key: see ``Action``."""
        if self.batch.terminated[0]:
            raise gymnasium.error.ResetNeeded("no fall is in progress; call reset()")
        observations, rewards, terminated, _, infos = self.batch.step([int(action)])
        terms = {name: float(infos["rewards"][name][0]) for name in vars(self.settings.rewards)}
        info: Tree = {"rewards": terms}
        info |= self.batch.outcome(0) if terminated[0] else {}
        return observations[0], float(rewards[0]), bool(terminated[0]), False, info

    def render(self) -> Any:
        """The game's whole picture."""
        return self.backend.render(0) if self.render_mode else None

    def close(self) -> None:
        self.batch.close()


def with_course(settings: MinecraftSettings, path: str | os.PathLike[str]) -> MinecraftSettings:
    """The settings, changed to play the course in a file."""
    path = Path(os.path.expanduser(path))
    return replace(settings, task="course", course=path, drawing=read_text(path, "course file"))


def drawn_course(settings: MinecraftSettings) -> np.ndarray | None:
    """The course that the settings hold, if they hold one."""
    if not settings.course and not settings.drawing:
        return None
    if settings.task != "course":
        raise UserError(f"a course takes the place of the task {settings.task}; drop one of them")
    return parse_course(settings.drawing, str(settings.course or "the drawing"))


def load_compiled_code(settings: MinecraftSettings) -> DropVectorEnv:
    """Compile all that a fall needs, or take it from the cache. Returns the falls that did so."""
    seeds = list(range(12 if settings.task == "mixed" else 1))
    envs = DropVectorEnv(len(seeds), settings=settings, backend="sim")
    envs.play(lambda _: np.full(len(seeds), Action.WAIT), seeds)
    Backend.misses(envs.backend)  # As a live game reckons them.
    return envs


def _open_backend(settings: MinecraftSettings, num_envs: int, desktop: bool) -> Backend:
    settings.observation.check()
    settings.vary.check()
    if settings.controls.moves == "teleports" and settings.vary.malmo + settings.vary.luanti:
        raise UserError("vary.malmo and vary.luanti change what keys do; drop them with teleports")
    if desktop and settings.backend != "luanti":
        raise UserError("only Luanti has a window for the desktop; choose it or drop desktop")
    if settings.backend == "sim":
        return Simulator(settings, num_envs)
    if settings.vary != Randomization():
        raise UserError("only the simulator can be varied; drop --vary or use --backend sim")
    if num_envs != 1:
        raise UserError(f"{settings.backend} has one world; use --num-envs 1")
    load_compiled_code(settings)  # A live game would not wait for it.
    if settings.backend == "malmo":
        from minecraft.backends.malmo.backend import Malmo

        return Malmo(settings)
    if sys.platform != "linux":  # Its modules cannot even be imported there.
        raise UserError(what_is_missing())
    from minecraft.backends.luanti.backend import Luanti

    return Luanti(settings, desktop)


def _masked(values: Tree, mask: np.ndarray) -> Tree:
    """Gymnasium's vector info: ``_name`` says which environments have a ``name``."""
    return values | {f"_{name}": mask for name in values}


def _check_choice(kind: str, given: Any, *allowed: object) -> None:
    if unknown := [value for value in given if value not in allowed]:
        choices = ", ".join(map(str, allowed))
        raise UserError(f"the environment has no {kind} {unknown[0]}; choose from {choices}")
