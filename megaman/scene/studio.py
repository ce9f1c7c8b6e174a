"""The eyes' material in one process: stable-retro's pictures, each with its scene from memory.

The brain plays these episodes from the true scenes, so they show what it will meet in play.
"""

import dataclasses
import functools
from collections import deque

import numpy as np

from megaman.console import memory
from megaman.console.cartridge import Cartridge
from megaman.console.emulator import Console
from megaman.env import AXES, GOALS, MegaManEnv
from megaman.frames import STACK, halve
from megaman.rewards import Lesson
from megaman.route.routes import training_starts
from megaman.scene.percept import PAST_ACTIONS, perceive
from megaman.scene.scenes import SCENE, read_atlas, read_scene
from megaman.settings import MegaManSettings
from shared.checkpoints import Tree
from shared.training import training_seed

TAKE_STEPS = 100
"""Outside the fight, an episode is this short, so that a few consoles soon see the whole stage."""


class Studio:
    """Some of a run's consoles."""

    def __init__(self, cartridge: Cartridge, settings: MegaManSettings, count: int) -> None:
        episodes = dataclasses.replace(settings.episodes, route_starts=1.0, limit_seconds=60)
        stage, lesson = cartridge.stage(settings.stage), Lesson(GOALS[settings.task])
        route = training_starts(cartridge, stage, settings.route)
        self.envs = [
            MegaManEnv(cartridge, stage, lesson, settings.rewards, episodes, route)
            for _ in range(count)
        ]
        self.atlas = read_atlas(cartridge, self.envs[0].distances.collision)
        self.scenes = np.zeros((count, STACK), SCENE)
        self.actions = np.zeros((count, PAST_ACTIONS, len(AXES)), np.int64)
        self.memories: deque[bytes] = deque(maxlen=2)
        for env in self.envs:
            env.console.on_frame = functools.partial(self._remember, env.console)

    def compile(self) -> None:
        """Call the compiled functions that only a step calls."""
        env = self.envs[0]
        read_scene(np.frombuffer(env.console.ram(), np.uint8), self.atlas, np.zeros(1, SCENE)[0])
        halve(env.picture)

    def reset(self, seed: int) -> np.ndarray:
        """Begin every episode. Returns the percepts."""
        generator = np.random.default_rng(seed)
        for env in self.envs:
            env.reset(seed=training_seed(generator))
            # They should not all end together.
            env.referee.progress.steps = int(generator.integers(TAKE_STEPS))
        return perceive(self.scenes, self.actions)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Percepts of all; and frames and scenes of those whose picture is of steady play."""
        self.actions = np.concatenate([self.actions[:, 1:], actions[:, None]], axis=1)
        self.scenes = np.roll(self.scenes, -1, axis=1)
        frames, steady = [], []
        for env, action, stack in zip(self.envs, actions, self.scenes, strict=True):
            before = env.referee.state
            self.memories.append(env.console.ram())
            env.step(action)
            read_scene(np.frombuffer(self.memories[0], np.uint8), self.atlas, stack[-1])
            referee, state = env.referee, env.referee.state
            frames.append(halve(env.picture))
            steady.append(not (before.scrolling or state.scrolling or state.dead))
            fighting = state.screen >= env.distances.collision.boss_screen
            if referee.ending or (referee.progress.steps >= TAKE_STEPS and not fighting):
                env.reset()
                env.console.write(memory.HEALTH, memory.FULL_HEALTH)  # A route may have little.
        percepts = perceive(self.scenes, self.actions)
        return percepts, np.stack(frames)[steady], self.scenes[steady, -1]

    def state(self) -> list[Tree]:
        """Console by console."""
        return [
            {"env": env.state(), "scenes": scenes.tobytes(), "actions": actions}
            for env, scenes, actions in zip(self.envs, self.scenes, self.actions, strict=True)
        ]

    def restore(self, states: list[Tree]) -> np.ndarray:
        """Go on from a ``state``. Returns the percepts."""
        for index, state in enumerate(states):
            self.envs[index].restore(state["env"])
            self.scenes[index] = np.frombuffer(state["scenes"], SCENE)
            self.actions[index] = state["actions"]
        return perceive(self.scenes, self.actions)

    def _remember(self, console: Console, _: int) -> None:
        self.memories.append(console.ram())
