"""One worker's training environments: fast CPUs stepped in compiled code, seen as scenes."""

from dataclasses import replace
from typing import Any

import numpy as np

from megaman import rewards as rules
from megaman.agents.ppo_scenes import curriculum
from megaman.agents.ppo_scenes.curriculum import (
    BEFORE,
    BEYOND,
    CAUTION,
    CAUTIOUS_IDLE,
    IDLE_FRAMES,
    MISREADING,
    RETRY,
    WHOLE,
    StartStates,
)
from megaman.agents.ppo_scenes.detection.errors import Errors
from megaman.agents.ppo_scenes.features import MARKS, SELF, Layout, describe, scene_features
from megaman.agents.ppo_scenes.guidance.beam_teacher import is_stranded, needs_beams
from megaman.agents.ppo_scenes.guidance.demonstration import demonstrate, vary_weapons
from megaman.agents.ppo_scenes.guidance.jump_teacher import hint_jumps
from megaman.agents.ppo_scenes.guidance.landings import rash_landings
from megaman.agents.ppo_scenes.guidance.teacher import PATIENCE, hint
from megaman.agents.ppo_scenes.guidance.weapon_teacher import hint_weapon
from megaman.agents.ppo_scenes.scenes import SceneTables, read_tables
from megaman.agents.ppo_scenes.stepping import ENV_STATE, RunFrame, StepRule, advance, pause
from megaman.backends import memory
from megaman.backends.cartridge import Cartridge
from megaman.backends.fast_cpu.machine import shared_cpu
from megaman.env import AXES, CHOICES, Batch
from megaman.rewards import GOALS, PROGRESS, TERMS, TOTALS, End, Objective, Rules
from megaman.routes import trace_route, training_route
from megaman.settings import SceneSettings
from megaman.stage.progress import NOWHERE, ProgressTables, progress_tables
from shared.checkpoints import Tree
from shared.jit import jit, to_int

COMPILE_STEPS, COMPILE_SPACING = 100, 30
WAIT_STEPS = 60
"""The critic's unit for the time without progress."""


@jit()
def judge(
    states: np.ndarray,
    progress: np.ndarray,
    kinds: np.ndarray,
    tables: ProgressTables,
    limits: tuple[Rules, ...],
    starts: StartStates,
    rng: np.random.Generator,
) -> np.ndarray:
    """Count each step's terms, and keep a start for each that went wrong."""
    counts = np.zeros(len(states), TOTALS)
    for index in range(len(states)):
        own, n = progress[index], counts[index]
        ram = states[index]["machine"]["ram"]
        rules.count_terms(own, ram, tables, limits[min(kinds[index], 1)], 1.0, n)
        if n["energy"] and needs_beams(ram, tables) and ram[memory.WEAPON] == memory.MAGNET:
            n["energy"] = 0
        stranded = is_stranded(ram, own, tables)
        if stranded:
            n["idle"], n["forward"], n["backward"], n["health"] = curriculum.STRANDED_IDLE, 0, 0, 0
        curriculum.add_recent(starts, index, int(own["steps"]), states[index])
        kept = curriculum.is_kept(kinds[index], own, rng)
        if kept and (n["health"] < 0 or (own["ending"] and not n["win"])):
            fell = own["ending"] == End.LIFE_LOST or own["ending"] == End.SPIKE
            fatal = fell or (own["ending"] != End.NONE and n["idle"] > 0)
            curriculum.add_failure(starts, index, int(own["steps"]), fatal, rng)
        if kinds[index] == RETRY and not own["ending"] and curriculum.is_past_the_danger(own):
            own["ending"] = End.OUT_OF_TIME.value
        if own["ending"]:
            starts.troubles[index], ending = NOWHERE, own["ending"]
            stopped = ending == End.LIFE_LOST or ending == End.SPIKE or n["idle"] > 0
            stopped &= not (stranded or needs_beams(ram, tables))
            if stopped and own["foothold"] != NOWHERE and own["steps"] >= curriculum.DOOMED:
                curriculum.add_trouble(starts, index, own["closest"], kept, rng)
    return counts


@jit()
def begin(
    indices: np.ndarray,
    states: np.ndarray,
    progress: np.ndarray,
    kinds: np.ndarray,
    tables: ProgressTables,
    starts: StartStates,
    rule: StepRule,
    run_frame: RunFrame,
    sight: tuple[SceneTables, Errors, np.ndarray],
    rng: np.random.Generator,
) -> None:
    """Begin new episodes, at full health."""
    scene_tables, errors, salts = sight
    blank = np.zeros(1, PROGRESS)
    for index in indices:
        ending, steps = progress[index]["ending"], int(progress[index]["steps"])
        fell = kinds[index] != WHOLE and (ending == End.LIFE_LOST or ending == End.SPIKE)
        if fell and curriculum.rewind(starts, index, steps, states[index:], rng):
            kinds[index] = RETRY
        else:
            kinds[index] = curriculum.sample_start(starts, states[index:], rng)
        if kinds[index] == RETRY and starts.pauses and rng.random() < starts.pauses:
            own = slice(index, index + 1)
            length = to_int(rng.integers(1, curriculum.LONGEST_PAUSE + 1))
            pause(states[own], length, rule, run_frame, scene_tables, errors, salts[own], rng)
        curriculum.add_recent(starts, index, 0, states[index])
        ram = states[index]["machine"]["ram"]
        ram[memory.HEALTH], progress[index] = memory.FULL_HEALTH, blank[0]
        if ram[memory.WEAPONS]:
            curriculum.draw_energy(ram, rng)
        rules.begin(progress[index], ram, tables)


@jit()
def observe(
    indices: np.ndarray,
    states: np.ndarray,
    progress: np.ndarray,
    tables: ProgressTables,
    layout: Layout,
    patience: float,
    features: np.ndarray,
) -> None:
    """Fill in these rows: the scenes' features, and then the privileged inputs."""
    for index in indices:
        state, own, out = states[index], progress[index], features[index]
        ram = state["machine"]["ram"]
        out[:] = 0
        weapons = to_int(ram[memory.WEAPON]), memory.empty_weapons(ram)
        describe(state["scenes"], state["memory"], state["actions"], *weapons, layout, out)
        out = out[-layout.privileged :]
        mark = own["distance"] / tables.length * (MARKS - 1)
        for each in range(int(mark), min(int(mark) + 2, MARKS)):
            out[each] = 1 - abs(mark - each)
        out[MARKS] = ram[memory.HEALTH] / memory.FULL_HEALTH
        out[MARKS + 1] = ram[memory.INVINCIBLE] / 64
        out[MARKS + 2] = own["boss_health"] / memory.FULL_HEALTH / len(tables.bosses)
        out[MARKS + 3] = own["boss_health"] == 0
        out[MARKS + 4] = min((own["steps"] - own["closest_step"]) / WAIT_STEPS, 2.5)
        hint(ram, own, tables, patience, out[MARKS + 5 :])
        if layout.own > SELF:
            hint_weapon(ram, state["scenes"][-1], own, tables, out[MARKS + 5 :])


class SceneVectorEnv:
    """An episode that ends is followed at once by a new one. Observations follow ``layout``."""

    def __init__(self, cartridge: Cartridge, settings: SceneSettings, num_envs: int) -> None:
        stage, episodes = cartridge.stage(settings.stage), settings.episodes
        self.settings, self.objective = settings, Objective(GOALS[settings.task])
        self.layout = Layout.of(stage.has_weapons, settings.courses)
        presses = training_route(stage, settings.route)
        footholds = trace_route(cartridge, stage, presses).cells
        self.tables = progress_tables(cartridge, stage.name, footholds)
        self.cpu = shared_cpu(cartridge.program, cartridge.tables.show)
        self.scene_tables = read_tables(cartridge, stage)
        demonstration = demonstrate(cartridge, stage, presses, self.scene_tables, settings)
        self.shown = demonstration.actions
        self.starts = StartStates.of(settings, demonstration, self.tables, num_envs)
        seconds = settings.curriculum.seconds
        short = replace(episodes, limit_seconds=seconds, stall_seconds=seconds)
        self.limits = tuple(Rules.of(self.objective, each) for each in (episodes, short))
        steps = episodes.frame_skip, episodes.dynamic_skip, episodes.perturb
        self.step_rule = StepRule(*steps, settings.memory, settings.courses, cartridge.real)
        self.states, self.progress = np.zeros(num_envs, ENV_STATE), np.zeros(num_envs, PROGRESS)
        self.kinds, self.every = np.zeros(num_envs, np.uint8), np.arange(num_envs)
        self.rewards = replace(settings.rewards)
        self.prepare(0, 0, Errors.none())

    def prepare(self, seed: int, warmup: float, errors: Errors, guided: bool = True) -> None:
        """Before each rollout: its seed, the warm-up periods so far, the detector's errors, and
        whether hints still count."""
        # With weapons, the Magnet Beam is the way across flying platforms.
        self.tries_jumps = guided and self.layout.own == SELF
        self.rng, self.patience = np.random.default_rng(seed), np.interp(warmup, (0, 1), PATIENCE)
        curriculum.schedule_penalties(self.rewards, self.settings.rewards, warmup)
        idle_frames = float(np.interp(warmup, (0, 1), IDLE_FRAMES))
        self.limits = tuple(each._replace(idle_frames=idle_frames) for each in self.limits)
        self.rash_cost = 0.0
        if full := self.settings.curriculum.rash_landings:
            self.rash_cost = float(np.interp(warmup, CAUTION, (0, full)))
            self.rewards.idle *= float(np.interp(warmup, CAUTION, (1, CAUTIOUS_IDLE)))
        self.weights, self.errors = rules.weights_of(self.rewards), errors
        misreads = self.rng.random(len(self.states)) < np.interp(warmup, MISREADING, (0, 1))
        self.salts = self.rng.integers(1, 1 << 30, len(self.states)) * misreads

    def compile(self) -> None:
        """Play a little from copies of some starts, which translates nearly all of the game."""
        states, rng = self.starts.route[::COMPILE_SPACING].copy(), np.random.default_rng(0)
        choices = self.layout.actions().nvec
        for _ in range(COMPILE_STEPS):
            actions = rng.integers(choices, size=(len(states), len(choices)))
            self._advance(states, actions, np.zeros(len(states), np.int64), rng)
        judge(states[:0], self.progress, self.kinds, self.tables, self.limits, self.starts, rng)

    def reset(self) -> Batch:
        self.starts.failures[:] = self.rng.choice(self.starts.route, self.starts.failures.shape)
        self._begin(self.every)
        return self._batch()

    def step(self, actions: np.ndarray) -> Batch:
        """An info is empty unless its episode ends."""
        self._advance(self.states, actions, self.salts, self.rng)
        episodes = self.states, self.progress, self.kinds, self.tables
        counts = judge(*episodes, self.limits, self.starts, self.rng)
        terms = counts.view(float).reshape(-1, len(TERMS)) * self.weights
        self.progress["totals"].view((float, len(TERMS)))[:] += terms

        features, rewards, infos = self._batch()
        rewards[:] = terms.sum(axis=1)
        if self.rash_cost:
            rewards -= self.rash_cost * rash_landings(self.states)
        if len(ended := np.flatnonzero(self.progress["ending"])):
            for index in ended:
                progress = self.progress[index]
                ending = rules.ending_of(progress)
                infos[index] = rules.outcome(progress, self.tables, self.objective.goal) | {
                    "from_route": bool(self.kinds[index] != WHOLE),
                    "terminal_observation": features[index].copy(),
                    "TimeLimit.truncated": ending and ending.truncates,
                }
            self._begin(ended)
            self._observe(ended, features)
        if self.tries_jumps:
            hint_jumps(self.states, self.cpu.frame, self.rng, features[:, -CHOICES:])
        return features, rewards, infos

    def demonstrations(self, count: int) -> np.ndarray:
        """So many of the route's steps near each trouble: features, with its action as the hint."""
        troubled = np.flatnonzero(self.starts.troubles != NOWHERE).repeat(count)
        around = self.rng.integers(-BEFORE, BEYOND, len(troubled))
        steps = (self.starts.troubles[troubled] + around).clip(0, len(self.starts.route) - 1)
        states, axes = self.starts.route[steps], self.layout.actions().nvec
        actions, weapons = self.shown[steps, : len(axes)], None
        if len(axes) > len(AXES):
            weapons, actions[:, -1] = vary_weapons(states, actions[:, -1], self.rng)
        remembered = states["memory"], self.settings.courses
        features = scene_features(states["scenes"], states["actions"], weapons, *remembered)
        np.put_along_axis(features[:, -axes.sum() :], actions + axes.cumsum() - axes, 1, axis=1)
        return features

    def state(self) -> list[Tree]:
        """One for each environment, so that another number of workers can go on from them."""
        return [{"arrays": [each[i].tobytes() for each in self._arrays()]} for i in self.every]

    def restore(self, saved: list[Tree]) -> Batch:
        for index, own in enumerate(saved):
            for array, stored in zip(self._arrays(), own["arrays"], strict=True):
                array[index] = np.frombuffer(stored, array.dtype).reshape(array.shape[1:])
        return self._batch()

    def _arrays(self) -> tuple[np.ndarray, ...]:
        starts = self.starts.recent, self.starts.failures, self.starts.troubles
        return self.states, self.progress, self.kinds, *starts

    def _batch(self) -> Batch:
        features = np.empty((len(self.states), self.layout.size()), np.float32)
        self._observe(self.every, features)
        infos: list[dict[str, Any]] = [{} for _ in range(len(features))]
        return features, np.zeros(len(features), np.float32), infos

    def _advance(
        self, states: np.ndarray, actions: np.ndarray, salts: np.ndarray, rng: np.random.Generator
    ) -> None:
        sight = self.scene_tables, self.errors, salts
        advance(states, actions, self.step_rule, self.cpu.frame, *sight, rng)
        self.cpu.check()

    def _begin(self, indices: np.ndarray) -> None:
        episodes = self.states, self.progress, self.kinds, self.tables, self.starts
        sight = self.scene_tables, self.errors, self.salts
        begin(indices, *episodes, self.step_rule, self.cpu.frame, sight, self.rng)
        self.cpu.check()

    def _observe(self, indices: np.ndarray, features: np.ndarray) -> None:
        given = self.tables, self.layout, self.patience
        observe(indices, self.states, self.progress, *given, features)
