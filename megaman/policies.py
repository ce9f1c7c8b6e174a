"""Models and baselines behind the one contract."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np

from megaman.agents.ppo_scenes.courses import follow
from megaman.agents.ppo_scenes.features import scene_features
from megaman.agents.ppo_scenes.scenes import SCENE, meter_is_empty, push
from megaman.agents.ppo_scenes.scrolls import PastActions
from megaman.agents.ppo_scenes.tracks import TRACKS, remember
from megaman.backends import buttons
from megaman.backends.cartridge import (
    EDITIONS,
    REAL_STAGES,
    STAGES,
    how_to_add,
    practice_cartridge,
    real_path,
)
from megaman.backends.route_files import game_route, read_presses
from megaman.env import AXES, CHOICES, STACK, MegaManEnv, action_space, sample_action
from megaman.exploration import StallExploration
from megaman.routes import load_route, training_route
from megaman.settings import (
    A_DAY,
    ENV_IDS,
    MegaManSettings,
    PixelSettings,
    PlayFlags,
    PPOSettings,
    SceneSettings,
)
from shared.checkpoints import Tree
from shared.errors import UserError
from shared.frameworks import assign_module, configure_torch
from shared.policy import Policy
from shared.runs import Run

UNLIMITED = {"perturb": False, "stall_seconds": A_DAY, "limit_seconds": A_DAY}
OF_A_STAGE = ("task", "stage", "route", "power_on", "dynamic_skip")
"""Keywords that a policy does not pass on to the whole game."""
FACINGS = [(way == buttons.RIGHT) - (way == buttons.LEFT) for way in AXES[1]]


class MegaManPolicy(Policy):
    """What ours have in common: the task, stage and cartridge that they play by default."""

    label = ""
    """Tells the viewer what is playing."""
    inputs: np.ndarray | None = None
    """The frames that it last saw."""
    scene: np.void | None = None
    """What its detector found in the newest of them."""

    def __init__(self, settings: MegaManSettings, **keywords: Any) -> None:
        self.settings = settings
        self.keywords = {"task": settings.task, "rom": settings.rom, "stage": settings.stage}
        if isinstance(settings, PPOSettings):  # All are judged by the same limits, so not those.
            keywords |= {"frame_skip": settings.episodes.frame_skip, "route": settings.route}
            keywords |= {"rewards": vars(settings.rewards)}
            keywords |= {"dynamic_skip": settings.episodes.dynamic_skip}
        self.keywords |= keywords
        self.reset()

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        keywords = self.keywords | keywords
        if keywords["rom"] is None and not real_path().exists():
            raise UserError(f"this model plays the real game; {how_to_add()}")
        name = ENV_IDS.get(keywords["task"], ENV_IDS["stage"])
        if keywords["task"] == "game":
            keywords = {key: value for key, value in keywords.items() if key not in OF_A_STAGE}
        return gymnasium.make(name, **keywords)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.inputs = self.scene = None
        self.rng = np.random.default_rng(None if seed is None else [seed, 1])


class RandomPolicy(MegaManPolicy):
    """Each axis of the action drawn evenly. It sees nothing."""

    name, label = "random", "Random buttons"

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> np.ndarray:
        weapons = action_mask is not None and len(action_mask) > CHOICES
        return self.rng.integers(action_space(weapons).nvec)


class LearnedPolicy(MegaManPolicy):
    """A network. Its ratings are the probabilities of pressing each button."""

    scripted = False

    def __init__(self, run: Run, settings: MegaManSettings, flags: PlayFlags, kind: str) -> None:
        self.weapons = STAGES[run.config["settings"].get("stage") or "cut"].has_weapons
        super().__init__(settings, observation=kind, weapons=self.weapons)
        self.run, self.name = run, flags.policy + ", greedy" * flags.greedy
        self.greedy, self.blind = flags.greedy, flags.policy == "blind"
        self.label = "A policy, shown black frames" if self.blind else "A policy, from pixels"

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        """Only a fight, or a stage with weapons, begins at a save state rather than power-on."""
        given = self.keywords | keywords
        power_on = given["task"] != "boss" and not STAGES[given["stage"] or "cut"].has_weapons
        return super().make_env(**{"power_on": power_on} | keywords)

    def build(self, model: Tree) -> None:
        """Make its networks, with these weights."""
        raise NotImplementedError

    def _see(self, frames: np.ndarray) -> np.ndarray:
        self.inputs = np.zeros_like(frames) if self.blind else frames
        return self.inputs

    def _sample(self, probabilities: np.ndarray) -> np.ndarray:
        by_button = dict(zip(itertools.chain(*AXES), probabilities.tolist(), strict=False))
        ratings = {name: by_button[button] for name, button in buttons.NAMES.items()}
        if self.weapons:
            ratings["weapon"] = 1 - float(probabilities[CHOICES])
        self.ratings = ratings
        return sample_action(probabilities, None if self.greedy else self.rng)


class ScenePolicy(LearnedPolicy):
    """The default recipe's detector and actor, on colour frames and their own past actions.

    It remembers objects, and the weapons whose meter it saw empty, for as long as each observation
    follows on from the last. It has no value, since its critic needs figures from memory.
    """

    settings: SceneSettings
    moved_on = False
    """Whether the last observation followed on from the one before. A new life's does not."""

    def build(self, model: Tree) -> None:
        import torch

        from megaman.agents.ppo_scenes.actor import Actor
        from megaman.agents.ppo_scenes.actor_critic import ActorCritic
        from megaman.agents.ppo_scenes.detection.network import Detector
        from megaman.agents.ppo_scenes.detection.reader import SceneReader

        configure_torch(torch, "cpu", 1)
        sizes = self.settings.hidden, self.weapons, self.settings.courses
        self.actor_critic = ActorCritic.for_play(*sizes)
        self.detector = Detector(self.settings.channels)
        assign_module(self.actor_critic, model["actor_critic"])
        assign_module(self.detector, model["detector"])
        self.actor, self.reader = Actor(self.actor_critic), SceneReader(self.detector)
        self._scenes, self._memory = np.zeros(STACK, SCENE), np.zeros(1, TRACKS)
        self._empty = 0

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> np.ndarray:
        before, frames = self.inputs, self._see(observation["frames"])
        earlier = None if self.blind else observation.get("earlier")
        # A frame stays in the stack for three steps, and is read once.
        self.moved_on = moved_on = before is not None and np.array_equal(before[1:], frames[:-1])
        if not moved_on:
            self._memory, self._empty = np.zeros(1, TRACKS), 0
            self._past = PastActions(self.settings.episodes.frame_skip)
        scenes = self._scenes
        expected = self._expected(observation["actions"]) if moved_on else None
        for index in range(STACK - 1 if moved_on else 0, STACK):
            other = None if earlier is None else earlier[index]
            push(scenes, self.reader.read_either(frames[index], other, expected))
        if self.settings.memory:
            remember(self._memory[0], scenes)
        if self.settings.courses:
            follow(self._memory[0]["courses"], scenes)
        self.scene = scenes[-1:].copy()[0]
        weapons = None
        if self.weapons:
            self._read_meter(observation["weapon"], frames if earlier is None else earlier, frames)
            weapons = [(observation["weapon"], self._empty)]
        actions = self._past.update(frames, observation["actions"])
        remembered = self._memory, self.settings.courses
        (features,) = scene_features(scenes[None], actions[None], weapons, *remembered)
        logits, sizes = self.actor.logits(features), self.actor_critic.axes
        firsts = [0, *itertools.accumulate(sizes[:-1])]
        return self._sample(np.exp(logits - np.logaddexp.reduceat(logits, firsts).repeat(sizes)))

    def _expected(self, actions: np.ndarray) -> tuple[int, int, int]:
        last, (before, way) = self._scenes[-1], actions[-2:, 1].tolist()
        return int(last["x"]), int(last["y"]), FACINGS[way] * (before == way)

    def _read_meter(self, weapon: int, *stacks: np.ndarray) -> None:
        """It may flicker out of one of a step's two frames."""
        self._empty &= ~(1 << weapon)
        metered = weapon and self.settings.stage in REAL_STAGES
        if metered and all(meter_is_empty(stack[-1]) for stack in stacks):
            self._empty |= 1 << weapon


class GamePolicy(MegaManPolicy):
    """Each stage's policy in turn. The observation says which stage the scripts have entered.

    Where one has stalled, ``StallExploration`` presses random buttons in its place.
    """

    def __init__(self, settings: MegaManSettings, policies: Sequence[Any]) -> None:
        self.policies: Sequence[ScenePolicy] = policies
        if len({each.settings.episodes.frame_skip for each in self.policies}) > 1:
            raise UserError("the stages' policies differ in their frame_skip; train them alike")
        first = self.policies[0]
        self.name, self.label = first.name, first.label
        keywords = {key: first.keywords[key] for key in ("observation", "frame_skip", "rewards")}
        super().__init__(settings, stages=len(policies), **keywords)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        for policy in self.policies:
            policy.reset()
            policy.rng = self.rng
        self.exploration, self.random_steps = StallExploration(self.rng), 0

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> np.ndarray:
        policy = self.policies[observation["stage"]]
        action = policy.act(observation)
        self.ratings, self.inputs, self.scene = policy.ratings, policy.inputs, policy.scene
        if not policy.moved_on:
            self.exploration = StallExploration(self.rng)
        assert policy.scene is not None
        random = self.exploration.act(policy.scene)
        self.label = policy.label if random is None else "Scripted: random buttons, after a stall"
        if random is not None:
            action, self.random_steps = random, self.random_steps + 1
        return action if len(action) > len(AXES) else np.append(action, 0)


class PixelPolicy(LearnedPolicy):
    """A CNN on the three grey frames.

    A classic run has one network for the stage and one for the boss. A script then switches
    between them at the boss's door, and walks to the orb, by the cues in its observation.
    """

    settings: PixelSettings

    def __init__(self, run: Run, settings: PixelSettings, flags: PlayFlags, model: Tree) -> None:
        stored = model["networks"]
        if not isinstance(stored, dict) or not stored or not set(stored) <= {"stage", "boss"}:
            raise ValueError("its networks are not a stage's or a boss's")
        self.scripted = len(stored) > 1
        super().__init__(run, settings, flags, "cued" if self.scripted else "grey")

    def build(self, model: Tree) -> None:
        import torch

        from megaman.agents.ppo_pixels import rate, rebuild

        configure_torch(torch, "cpu", 1)
        self.networks = {
            name: rebuild(self.settings, own) for name, own in model["networks"].items()
        }
        self._rate = rate

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> np.ndarray:
        name = next(iter(self.networks))
        if self.scripted:
            if direction := observation["orb_direction"]:
                self.label, self.ratings, self.value = "Scripted: the walk to the orb", {}, None
                return np.array([0, direction, self.rng.random() < 0.8])
            name = "boss" if observation["boss_room"] else "stage"
            self.label = f"The {name} policy, chosen by a script"
            observation = observation["frames"]
        network, frames = self.networks[name], self._see(observation)
        probabilities, self.value = self._rate(network, frames, action_mask)
        return self._sample(probabilities)


class FramePlayer(MegaManPolicy):
    """Presses any buttons on every frame, so it is outside the contract."""

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> Any:
        raise UserError(f"{self.name} acts on every frame, not step by step; give it to evaluate()")

    def begin(self, env: MegaManEnv, seed: int) -> Iterator[int]:
        """Begin an episode, and return its buttons for each frame."""
        raise NotImplementedError


class Replay(FramePlayer):
    """A route's buttons, pressed whatever happens. It is a recording, and not a policy.

    As a route or a whole game it is exact. Otherwise the environment starts and perturbs it.
    """

    name, label = "replay", "A replay of a search, not a policy"

    def __init__(self, settings: MegaManSettings, run: Run | None) -> None:
        stages = practice_cartridge(settings.rom).stages if settings.rom in EDITIONS else STAGES
        stage, self.exact = stages[settings.stage or "cut"], settings.task in ("route", "game")
        exactly = UNLIMITED | {"power_on": not stage.has_weapons}
        super().__init__(settings, **(exactly if self.exact else {}))
        if settings.task == "game":
            self.run = run or Run.open(game_route(stage), "megaman")
            with self.run.reading():
                self.presses = read_presses(self.run.load_model())
        elif isinstance(settings, PPOSettings) and not self.exact:
            self.presses = training_route(stage, settings.route)
        else:
            self.run, self.presses = run, load_route(stage, run.path if run else None)

    def begin(self, env: MegaManEnv, seed: int) -> Iterator[int]:
        if self.exact:
            landing = buttons.first_frames(self.presses, buttons.length(env.start.presses))
            env.begin(env.start._replace(presses=landing))
        else:
            env.reset(seed=seed)
        return itertools.islice(buttons.each_frame(self.presses), env.began_at, None)


class Human(FramePlayer):
    """Presses nothing, and leaves the window's keys to play."""

    name, label = "human", "You play"

    def begin(self, env: MegaManEnv, seed: int) -> Iterator[int]:
        env.reset(seed=seed)
        return itertools.repeat(0)
