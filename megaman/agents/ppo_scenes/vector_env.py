"""One worker's training environments: fast CPUs stepped in compiled code, seen as scenes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from megaman import rewards as rules
from megaman.agents.ppo_scenes import curriculum
from megaman.agents.ppo_scenes.curriculum import MISREADING, StartStates
from megaman.agents.ppo_scenes.detection.errors import Errors, misread
from megaman.agents.ppo_scenes.features import MARKS, Layout, describe
from megaman.agents.ppo_scenes.scenes import SCENE, SceneTables, read_scene, read_tables
from megaman.agents.ppo_scenes.teacher import (
    AWAY,
    PATIENCE,
    RunFrame,
    hint,
    next_platform,
    platform_hint,
)
from megaman.backends import buttons, memory
from megaman.backends.cartridge import Cartridge
from megaman.backends.fast_cpu.machine import from_snapshot, shared_cpu
from megaman.backends.fast_cpu.translator import MACHINE
from megaman.backends.retro.starts import stage_start
from megaman.env import AXES, LOOK_BACK, STACK, STICKINESS, Batch, step_is_over
from megaman.rewards import GOALS, IDLE_FRAMES, PROGRESS, TERMS, TOTALS, End, Objective, Rules
from megaman.routes import trace_route, training_route, training_starts
from megaman.settings import Episodes, SceneSettings
from megaman.stage.progress import ProgressTables, progress_tables
from megaman.wrappers import PAST_ACTIONS
from shared.checkpoints import Tree
from shared.jit import jit, to_int

ENV_STATE = np.dtype(
    [
        ("machine", MACHINE),
        ("scenes", SCENE, STACK),
        ("actions", "i8", (PAST_ACTIONS, len(AXES))),
        ("held", "i8"),
    ],
    align=True,
)
"""An episode under way, apart from its ``PROGRESS``."""
SHOOT, DIRECTION, JUMP = (tuple(map(buttons.as_sent, axis)) for axis in AXES)
LONGEST_WAITING = 400
"""Steps."""
COMPILE_STEPS = 100
IDLE_STEPS = IDLE_FRAMES / Episodes.frame_skip


class StepRule(NamedTuple):
    """What ``Episodes`` says of a step."""

    frame_skip: int
    dynamic_skip: bool
    sticky: bool


@jit()
def advance(
    states: np.ndarray,
    actions: np.ndarray,
    rule: StepRule,
    run_frame: RunFrame,
    tables: SceneTables,
    errors: Errors,
    salts: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Step each machine, and add to its stack of scenes.

    Steps in which the buttons do nothing are played through, since there is nothing to learn then.
    Scenes are misread in the environments whose salt is not 0.
    """
    earlier = np.zeros(1, SCENE)
    for index in range(len(states)):
        state, action = states[index], actions[index]
        machine, stack, past = state["machine"], state["scenes"], state["actions"]
        ram = machine["ram"]
        for axis in range(len(AXES)):
            for older in range(PAST_ACTIONS - 1):
                past[older, axis] = past[older + 1, axis]
            past[-1, axis] = action[axis]
        # The game stands still while the menu's script plays, so only its outcome is needed.
        if len(action) > len(AXES) and action[-1] and memory.can_choose(ram, action[-1] - 1):
            ram[memory.WEAPON] = action[-1] - 1
        for _ in range(LONGEST_WAITING):
            for older in range(STACK - 1):
                stack[older] = stack[older + 1]
            frames, looked_back = 0, False
            while not step_is_over(ram, frames, rule.frame_skip, rule.dynamic_skip):
                frames += 1
                if not (rule.sticky and rng.random() < STICKINESS):
                    state["held"] = SHOOT[action[0]] | DIRECTION[action[1]] | JUMP[action[2]]
                if frames >= rule.frame_skip:
                    read_scene(ram, tables, stack[-1])
                elif frames == max(rule.frame_skip - LOOK_BACK, 1) and ram[memory.INVINCIBLE]:
                    looked_back = not rule.dynamic_skip
                    read_scene(ram, tables, earlier[0])
                # The game stirs its random number with how many sprites it drew: here, none.
                ram[memory.RANDOM] ^= int(rng.random() * 64) * 4
                machine["pad"] = state["held"]
                run_frame(ram.ctypes.data, 0, 0)
            if looked_back and memory.is_hidden(ram):
                stack[-1] = earlier[0]
            if salts[index]:
                misread(stack[-1], errors, salts[index])
            if memory.is_dead(ram) or not memory.is_waiting(ram):
                break


@jit()
def judge(
    states: np.ndarray,
    progress: np.ndarray,
    short: np.ndarray,
    tables: ProgressTables,
    limits: tuple[Rules, Rules],
    starts: StartStates,
    rng: np.random.Generator,
) -> np.ndarray:
    """Count each step's terms, and keep a start for each that went wrong."""
    counts = np.zeros(len(states), TOTALS)
    for index in range(len(states)):
        own, n = progress[index], counts[index]
        ram = states[index]["machine"]["ram"]
        rules.count_terms(own, ram, tables, limits[int(short[index])], 1.0, n)
        if n["idle"] and next_platform(ram, own, tables) == AWAY:
            n["idle"] = 0  # Or a leap into the pit would cost less than the wait.
        curriculum.add_recent(starts, index, int(own["steps"]), states[index])
        if n["health"] < 0 or (own["ending"] and not n["win"]):
            curriculum.add_failure(starts, index, int(own["steps"]), rng)
    return counts


@jit()
def begin(
    indices: np.ndarray,
    states: np.ndarray,
    progress: np.ndarray,
    short: np.ndarray,
    tables: ProgressTables,
    starts: StartStates,
    rng: np.random.Generator,
) -> None:
    """Begin new episodes, at full health."""
    blank = np.zeros(1, PROGRESS)
    for index in indices:
        ending, steps = progress[index]["ending"], int(progress[index]["steps"])
        fell = short[index] and (ending == End.LIFE_LOST or ending == End.SPIKE)
        if not (fell and curriculum.rewind(starts, index, steps, states[index:], rng)):
            short[index] = curriculum.sample_start(starts, states[index:], rng)
        curriculum.add_recent(starts, index, 0, states[index])
        ram = states[index]["machine"]["ram"]
        ram[memory.HEALTH], progress[index] = memory.FULL_HEALTH, blank[0]
        rules.begin(progress[index], ram, tables)


@jit()
def observe(
    indices: np.ndarray,
    states: np.ndarray,
    progress: np.ndarray,
    tables: ProgressTables,
    layout: Layout,
    weapons: np.ndarray,
    patience: float,
    spare: np.ndarray,
    run_frame: RunFrame,
    features: np.ndarray,
) -> None:
    """Fill in these rows: the scenes' features, and then the privileged inputs."""
    for index in indices:
        state, own, out = states[index], progress[index], features[index]
        ram = state["machine"]["ram"]
        out[:] = 0
        describe(state["scenes"], state["actions"], to_int(ram[memory.WEAPON]), layout, out)
        out = out[-layout.privileged :]
        mark = own["distance"] / tables.length * (MARKS - 1)
        for each in range(int(mark), min(int(mark) + 2, MARKS)):
            out[each] = 1 - abs(mark - each)
        out[MARKS] = ram[memory.HEALTH] / memory.FULL_HEALTH
        out[MARKS + 1] = ram[memory.INVINCIBLE] / 64
        out[MARKS + 2] = own["boss_health"] / memory.FULL_HEALTH / len(tables.bosses)
        out[MARKS + 3] = own["boss_health"] == 0
        out[MARKS + 4] = min((own["steps"] - own["closest_step"]) / IDLE_STEPS, 1.5)
        if not platform_hint(state["machine"], spare, run_frame, own, tables, out[MARKS + 5 :]):
            hint(ram, own, tables, weapons, patience, out[MARKS + 5 :])


class SceneVectorEnv:
    """An episode that ends is followed at once by a new one. Observations follow ``layout``."""

    def __init__(self, cartridge: Cartridge, settings: SceneSettings, num_envs: int) -> None:
        stage, episodes = cartridge.stage(settings.stage), settings.episodes
        self.settings, self.objective = settings, Objective(GOALS[settings.task])
        self.layout = Layout.of(stage.has_weapons)
        trace = trace_route(cartridge, stage, training_route(stage, settings.route))
        self.tables, self.weapons = (
            progress_tables(cartridge, stage.name, trace.cells),
            trace.weapons,
        )
        self.cpu = shared_cpu(cartridge.program, cartridge.tables.show)
        self.scene_tables = read_tables(cartridge, stage)
        along = training_starts(cartridge, stage, settings.route)
        along = along[-1:] if settings.task == "boss" else [stage_start(cartridge, stage), *along]
        route = np.zeros(len(along), ENV_STATE)
        for state, start in zip(route, along, strict=True):
            state["machine"] = from_snapshot(start.snapshot)[0]
            for scene in state["scenes"]:
                read_scene(state["machine"]["ram"], self.scene_tables, scene)
        self.starts = StartStates.of(settings, route, num_envs)
        seconds = settings.curriculum.seconds
        short = replace(episodes, limit_seconds=seconds, stall_seconds=seconds / 2)
        self.limits = Rules.of(self.objective, episodes), Rules.of(self.objective, short)
        self.step_rule = StepRule(episodes.frame_skip, episodes.dynamic_skip, episodes.perturb)
        self.states, self.progress = np.zeros(num_envs, ENV_STATE), np.zeros(num_envs, PROGRESS)
        self.short, self.every = np.zeros(num_envs, bool), np.arange(num_envs)
        self.rewards, self.spare = replace(settings.rewards), np.zeros(1, MACHINE)
        self.prepare(0, 0, Errors.none())

    def prepare(self, seed: int, warmup: float, errors: Errors) -> None:
        """Before each rollout: its seed, the warm-up periods so far, and the detector's errors."""
        self.rng, self.patience = np.random.default_rng(seed), np.interp(warmup, (0, 1), PATIENCE)
        curriculum.schedule_penalties(self.rewards, self.settings.rewards, warmup)
        self.weights, self.errors = rules.weights_of(self.rewards), errors
        misreads = self.rng.random(len(self.states)) < np.interp(warmup, MISREADING, (0, 1))
        self.salts = self.rng.integers(1, 1 << 30, len(self.states)) * misreads

    def compile(self) -> None:
        """Play a little from copies of every start, which translates nearly all of the game."""
        states, rng = self.starts.route.copy(), np.random.default_rng(0)
        choices = self.layout.actions().nvec
        for _ in range(COMPILE_STEPS):
            actions = rng.integers(choices, size=(len(states), len(choices)))
            self._advance(states, actions, np.zeros(len(states), np.int64), rng)
        judge(states[:0], self.progress, self.short, self.tables, self.limits, self.starts, rng)

    def reset(self) -> Batch:
        self.starts.failures[:] = self.rng.choice(self.starts.route, self.starts.failures.shape)
        self._begin(self.every)
        return self._batch()

    def step(self, actions: np.ndarray) -> Batch:
        """An info is empty unless its episode ends."""
        self._advance(self.states, actions, self.salts, self.rng)
        episodes = self.states, self.progress, self.short, self.tables
        counts = judge(*episodes, self.limits, self.starts, self.rng)
        terms = counts.view(float).reshape(-1, len(TERMS)) * self.weights
        self.progress["totals"].view((float, len(TERMS)))[:] += terms

        features, rewards, infos = self._batch()
        rewards[:] = terms.sum(axis=1)
        if len(ended := np.flatnonzero(self.progress["ending"])):
            for index in ended:
                progress = self.progress[index]
                ending = rules.ending_of(progress)
                infos[index] = rules.outcome(progress, self.tables, self.objective.goal) | {
                    "from_route": bool(self.short[index]),
                    "terminal_observation": features[index].copy(),
                    "TimeLimit.truncated": ending and ending.truncates,
                }
            self._begin(ended)
            self._observe(ended, features)
        return features, rewards, infos

    def state(self) -> list[Tree]:
        """One for each environment, so that another number of workers can go on from them."""
        return [{"arrays": [each[i].tobytes() for each in self._arrays()]} for i in self.every]

    def restore(self, saved: list[Tree]) -> Batch:
        for index, own in enumerate(saved):
            for array, stored in zip(self._arrays(), own["arrays"], strict=True):
                array[index] = np.frombuffer(stored, array.dtype).reshape(array.shape[1:])
        return self._batch()

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.states, self.progress, self.short, self.starts.recent, self.starts.failures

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
        begin(indices, self.states, self.progress, self.short, self.tables, self.starts, self.rng)

    def _observe(self, indices: np.ndarray, features: np.ndarray) -> None:
        given = self.tables, self.layout, self.weapons, self.patience, self.spare, self.cpu.frame
        observe(indices, self.states, self.progress, *given, features)
        self.cpu.check()
