"""One worker's training environments: fast CPUs stepped in compiled code, seen as noisy scenes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from megaman.agents.ppo_scenes.curriculum import StartStates, schedule_penalties
from megaman.agents.ppo_scenes.features import MARKS, PRIVILEGED, scene_features
from megaman.agents.ppo_scenes.scenes import SCENE, SceneTables, add_noise, read_scene, read_tables
from megaman.agents.ppo_scenes.teacher import PATIENCE, weighted_hint
from megaman.backends import buttons, memory
from megaman.backends.cartridge import Cartridge
from megaman.backends.fast_cpu.machine import from_snapshot, shared_cpu
from megaman.backends.fast_cpu.translator import MACHINE
from megaman.backends.retro.starts import stage_start
from megaman.env import ACTIONS, AXES, STACK, STICKINESS, Batch, step_is_over
from megaman.rewards import GOALS, Objective, RewardTracker
from megaman.routes import training_starts
from megaman.settings import SceneSettings
from megaman.stage.distance import distance_map
from megaman.wrappers import PAST_ACTIONS
from shared.checkpoints import Tree
from shared.jit import jit

ENV_STATE = np.dtype(
    [
        ("machine", MACHINE),
        ("scenes", SCENE, STACK),
        ("actions", "i8", (PAST_ACTIONS, len(AXES))),
        ("held", "i8"),
    ],
    align=True,
)
"""An episode under way, apart from its reward tracker."""
LONGEST_WAITING = 400
"""Steps."""
COMPILE_STEPS = 100


@jit()
def advance(
    machines: np.ndarray,
    scenes: np.ndarray,
    held: np.ndarray,
    masks: np.ndarray,
    frame_skip: int,
    sticky: bool,
    run_frame: Callable[[int, int, int], int],
    tables: SceneTables,
    rng: np.random.Generator,
) -> None:
    """Step each machine, and add to its stack of scenes.

    Steps in which the buttons do nothing are played through, since there is nothing to learn then.
    """
    for index in range(len(machines)):
        machine, stack = machines[index], scenes[index]
        ram = machine["ram"]
        for _ in range(LONGEST_WAITING):
            for older in range(len(stack) - 1):
                stack[older] = stack[older + 1]
            frames = 0
            while not step_is_over(ram, frames, frame_skip):
                frames += 1
                if not (sticky and rng.random() < STICKINESS):
                    held[index] = masks[index]
                if frames >= frame_skip:
                    read_scene(ram, tables, stack[-1])
                # The game stirs its random number with how many sprites it drew: here, none.
                ram[memory.RANDOM] ^= rng.integers(0, 64) * 4
                jump, shoot = held[index] & buttons.A, held[index] & buttons.B
                machine["pad"] = held[index] & 0xFC | (2 if shoot else 0) | (1 if jump else 0)
                run_frame(ram.ctypes.data, 0, 0)
            add_noise(stack[-1], rng)
            if memory.is_dead(ram) or not memory.is_waiting(ram):
                break


class SceneVectorEnv:
    """An episode that ends is followed at once by a new one. Observations are ``FEATURES``."""

    def __init__(self, cartridge: Cartridge, settings: SceneSettings, num_envs: int) -> None:
        stage = cartridge.stage(settings.stage)
        self.settings, self.objective = settings, Objective(GOALS[settings.task])
        self.distances = distance_map(cartridge, stage.name)
        self.cpu = shared_cpu(cartridge.program, cartridge.tables.show)
        self.tables = read_tables(cartridge, self.distances.collision)
        along = training_starts(cartridge, stage, settings.route)
        along = along[-1:] if settings.task == "boss" else [stage_start(cartridge, stage), *along]
        route = np.zeros(len(along), ENV_STATE)
        for state, start in zip(route, along, strict=True):
            state["machine"] = from_snapshot(start.snapshot)[0]
            for scene in state["scenes"]:
                read_scene(state["machine"]["ram"], self.tables, scene)
        self.starts = StartStates(settings, route, num_envs)
        seconds = settings.curriculum.seconds
        self.short = replace(settings.episodes, limit_seconds=seconds, stall_seconds=seconds / 2)
        self.states, self.steps = np.zeros(num_envs, ENV_STATE), 0
        self.trackers: dict[int, RewardTracker] = {}
        self.rewards = replace(settings.rewards)
        self.prepare(0, 0)

    def prepare(self, seed: int, warmup: float) -> None:
        """Before each rollout: its seed, and how many warm-up periods have passed."""
        self.rng, self.warmup = np.random.default_rng(seed), warmup
        schedule_penalties(self.rewards, self.settings.rewards, warmup)

    def compile(self) -> None:
        """Play a little from copies of every start, which translates nearly all of the game."""
        states, route, rng = self.states.copy(), self.starts.route, np.random.default_rng(0)
        for first in range(0, len(route), len(states)):
            states[:] = route.take(first + np.arange(len(states)), mode="wrap")
            for _ in range(COMPILE_STEPS):
                self._advance(states, rng.integers(ACTIONS.nvec, size=(len(states), 3)), rng)

    def reset(self) -> Batch:
        self.starts.failures[:] = self.rng.choice(self.starts.route, self.starts.failures.shape)
        for index in range(len(self.states)):
            self._begin(index)
        return self._batch()

    def step(self, actions: np.ndarray) -> Batch:
        """An info is empty unless its episode ends."""
        self.starts.remember(self.states, self.steps)
        self.steps += 1
        self._advance(self.states, actions, self.rng)

        rewards = np.zeros(len(actions), np.float32)
        infos: list[dict[str, Any]] = [{} for _ in actions]
        for index, ram in enumerate(self.states["machine"]["ram"]):
            tracker = self.trackers[index]
            health = tracker.state.health
            for term in tracker.update(memory.read_state(ram.tobytes())).values():
                rewards[index] += term
            if tracker.state.health < health or (tracker.ending and not tracker.success):
                self.starts.add_failure(index, self.rng)
            if tracker.ending:
                infos[index] = tracker.outcome() | {
                    "from_route": tracker.episodes is self.short,
                    "terminal_observation": self._observe([index])[0],
                    "TimeLimit.truncated": tracker.ending.truncates,
                }
                self._begin(index)
        return self._observe(range(len(actions))), rewards, infos

    def state(self) -> list[Tree]:
        """One for each environment, so that another number of workers can go on from them."""
        arrays = self.states, self.starts.recent, self.starts.failures
        return [
            tracker.save()
            | {"states": [array[index].tobytes() for array in arrays], "steps": self.steps}
            | {"warmup": self.warmup, "short": tracker.episodes is self.short}
            for index, tracker in self.trackers.items()
        ]

    def restore(self, saved: list[Tree]) -> Batch:
        for index, own in enumerate(saved):
            arrays = (np.frombuffer(each, ENV_STATE) for each in own["states"])
            (self.states[index],), self.starts.recent[index], self.starts.failures[index] = arrays
            self._track(index, memory.GameState._make(own["game"]), own["short"])
            self.trackers[index].restore(own)
            self.steps, self.warmup = int(own["steps"]), float(own["warmup"])
        return self._batch()

    def _batch(self) -> Batch:
        indices = range(len(self.states))
        return self._observe(indices), np.zeros(len(indices), np.float32), [{} for _ in indices]

    def _advance(self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> None:
        episodes = self.settings.episodes
        states["actions"] = np.concatenate([states["actions"][:, 1:], actions[:, None]], axis=1)
        masks = np.sum([*map(np.take, AXES, actions.T)], axis=0)
        rules = episodes.frame_skip, episodes.perturb, self.cpu.frame, self.tables
        advance(states["machine"], states["scenes"], states["held"], masks, *rules, rng)
        self.cpu.check()

    def _begin(self, index: int) -> None:
        start, short = self.starts.sample(self.rng)
        self.states[index] = self.starts.recent[index] = start
        ram = self.states["machine"]["ram"][index]
        ram[memory.HEALTH] = memory.FULL_HEALTH
        self._track(index, memory.read_state(ram.tobytes()), short)

    def _track(self, index: int, state: memory.GameState, short: bool) -> None:
        episodes = self.short if short else self.settings.episodes
        tracker = RewardTracker(self.distances, self.rewards, episodes, self.objective, state)
        self.trackers[index] = tracker

    def _observe(self, indices: range | list[int]) -> np.ndarray:
        """The scenes' features, and then the privileged inputs."""
        features = scene_features(self.states["scenes"][indices], self.states["actions"][indices])
        ram = self.states["machine"]["ram"]
        trackers = [self.trackers[index] for index in indices]
        progress = [tracker.progress for tracker in trackers]
        marks = np.array([each.distance for each in progress]) / self.distances.length * (MARKS - 1)
        patience = float(np.interp(self.warmup, (0, 1), PATIENCE))
        features[:, -PRIVILEGED:] = np.column_stack(
            [
                np.maximum(1 - abs(marks[:, None] - np.arange(MARKS)), 0),
                ram[indices, memory.HEALTH] / memory.FULL_HEALTH,
                ram[indices, memory.INVINCIBLE] / 64,
                [each.boss_health / memory.FULL_HEALTH for each in progress],
                [each.boss_health == 0 for each in progress],
                [weighted_hint(tracker, patience) for tracker in trackers],
            ]
        )
        return features
