"""What a worker holds: training environments, and the collector of the detector's frames."""

import functools
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from megaman.agents.ppo_scenes.courses import follow
from megaman.agents.ppo_scenes.features import scene_features
from megaman.agents.ppo_scenes.scenes import SCENE, read_scene, read_tables
from megaman.agents.ppo_scenes.tracks import TRACKS, remember
from megaman.agents.ppo_scenes.vector_env import SceneVectorEnv
from megaman.backends import memory
from megaman.backends.cartridge import Cartridge
from megaman.backends.retro.starts import Start
from megaman.env import AXES, STACK, MegaManEnv
from megaman.rewards import GOALS, Objective
from megaman.routes import training_starts
from megaman.settings import SceneSettings
from megaman.wrappers import PAST_ACTIONS, halve
from shared.checkpoints import Tree
from shared.training import training_seed

EPISODE_STEPS = 64
"""Outside the fight, an episode is this short, so that a console soon sees all of its section."""
ONE_FIGHT_IN = 8
"""Consoles."""
LEAST_HEALTH = 6
"""At an episode's start. The meter is in the picture, and must be no surprise when it is low."""


def section_of(starts: list[Start], index: int, count: int) -> list[Start]:
    """The starts of one of so many consoles. The last few have only the fight's.

    This is stratified sampling. With starts drawn from the whole route, a room goes unseen for
    long enough that the detector forgets it.
    """
    sections = count - count // ONE_FIGHT_IN
    first = min(index * len(starts) // sections, len(starts) - 1)
    return starts[first : max((index + 1) * len(starts) // sections, first + 1)]


class FrameCollector:
    """The interpreter's pictures, each with its scene from memory.

    The policy plays these episodes from the true scenes, so they show what it will meet in play.
    """

    def __init__(self, cartridge: Cartridge, settings: SceneSettings, indices: range) -> None:
        """``indices`` are its consoles' among those of all workers."""
        episodes = replace(settings.episodes, route_starts=1.0, limit_seconds=60, dynamic_skip=True)
        stage, objective = cartridge.stage(settings.stage), Objective(GOALS[settings.task])
        route = training_starts(cartridge, stage, settings.route)
        route = route[-1:] if settings.task == "boss" else route
        given, count = (cartridge, stage, objective, settings.rewards, episodes), len(indices)
        sections = (section_of(route, index, settings.detector.num_envs) for index in indices)
        self.envs = [MegaManEnv(*given, own, backend="interpreter") for own in sections]
        self.tables = read_tables(cartridge, stage)
        self.scenes = np.zeros((count, STACK), SCENE)
        self.actions = np.zeros((count, PAST_ACTIONS, len(AXES)), np.int64)
        self.settings, self.memories = settings, np.zeros(count, TRACKS)
        self.rams: deque[bytes] = deque(maxlen=2)
        for env in self.envs:
            env.console.on_frame = functools.partial(self._keep_ram, env)
            env.grey = False

    def compile(self) -> None:
        """Call the compiled function that only a step calls."""
        ram = np.frombuffer(self.envs[0].console.ram(), np.uint8)
        read_scene(ram, self.tables, np.zeros(1, SCENE)[0])

    def reset(self, seeds: list[int]) -> np.ndarray:
        """Begin every episode, from this worker's one seed. Returns the features."""
        rng = np.random.default_rng(*seeds)
        for env in self.envs:
            env.reset(seed=training_seed(rng))
            # They should not all end together.
            env.tracker.progress["steps"] = int(rng.integers(EPISODE_STEPS))
        return self._features()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features of all; and frames and scenes of those whose picture is of steady play."""
        self.actions = np.concatenate([self.actions[:, 1:], actions[:, None, : len(AXES)]], axis=1)
        self.scenes = np.roll(self.scenes, -1, axis=1)
        frames, steady = [], []
        for env, action, stack, own in zip(
            self.envs, actions, self.scenes, self.memories, strict=True
        ):
            before = env.tracker.state
            self.rams.append(env.console.ram())
            env.step(action)
            read_scene(np.frombuffer(self.rams[0], np.uint8), self.tables, stack[-1])
            if self.settings.memory:
                remember(own, stack)
            if self.settings.courses:
                follow(own["courses"], stack)
            tracker, state = env.tracker, env.tracker.state
            frames.append(halve(env.picture))
            steady.append(not (before.scrolling or state.scrolling or state.dead))
            fighting = state.screen >= env.distances.collision.boss_screen
            if tracker.ending or (tracker.progress["steps"] >= EPISODE_STEPS and not fighting):
                env.reset()
                health = env.np_random.integers(LEAST_HEALTH, memory.FULL_HEALTH + 1)
                env.console.write(memory.HEALTH, int(health))
        features = self._features()
        return features, np.stack(frames)[steady], self.scenes[steady, -1]

    def state(self) -> list[Tree]:
        """One for each environment."""
        return [
            {
                "env": env.state(),
                "scenes": scenes.tobytes(),
                "actions": actions,
                "memory": own.tobytes(),
            }
            for env, scenes, actions, own in zip(
                self.envs, self.scenes, self.actions, self.memories, strict=True
            )
        ]

    def restore(self, states: list[Tree]) -> np.ndarray:
        """Go on from a ``state``. Returns the features."""
        for index, state in enumerate(states):
            self.envs[index].restore(state["env"])
            self.scenes[index] = np.frombuffer(state["scenes"], SCENE)
            self.actions[index] = state["actions"]
            self.memories[index] = np.frombuffer(state["memory"], TRACKS)[0]
        return self._features()

    def _features(self) -> np.ndarray:
        weapons = None
        if self.envs[0].weapons:
            rams = (env.console.ram() for env in self.envs)
            weapons = [(ram[memory.WEAPON], memory.empty_weapons(ram)) for ram in rams]
        remembered = self.memories, self.settings.courses
        return scene_features(self.scenes, self.actions, weapons, *remembered)

    def _keep_ram(self, env: MegaManEnv, _: int) -> None:
        self.rams.append(env.console.ram())


class SceneWorker(SceneVectorEnv):
    """The training environments, with a frame collector beside them in the same process."""

    def __init__(
        self, cartridge: Cartridge, settings: SceneSettings, envs: range, consoles: range
    ) -> None:
        super().__init__(cartridge, settings, len(envs))
        self.collector = FrameCollector(cartridge, settings, consoles)

    def on_collector(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call a method of the collector."""
        return method(self.collector, *arguments)
