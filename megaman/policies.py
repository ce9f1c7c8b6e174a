"""Models and baselines behind the one contract, and which of them the flags choose."""

import functools
import itertools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from megaman.agents.ppo_scenes.features import scene_features
from megaman.backends import buttons
from megaman.backends.cartridge import REAL_SHA1, STAGES, find_cartridge, how_to_add, real_path
from megaman.env import ACTIONS, AXES, MegaManEnv, by_axis, sample_action
from megaman.routes import load_route, training_route
from megaman.settings import (
    A_DAY,
    ENV_IDS,
    MODELS,
    MegaManSettings,
    PixelSettings,
    PlayFlags,
    PPOSettings,
    SceneSettings,
    settings_for,
)
from megaman.wrappers import FRAME_SHAPE
from shared.checkpoints import Tree
from shared.errors import UserError
from shared.frameworks import assign_module, configure_torch
from shared.policy import Policy
from shared.runs import Run
from shared.settings import stored_settings
from shared.sharing import is_shared

BUILT_IN = ("model", "random", "blind", "replay", "human")
UNLIMITED = {"perturb": False, "stall_seconds": A_DAY, "limit_seconds": A_DAY}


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
        self.keywords |= keywords
        self.reset()

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        keywords = self.keywords | keywords
        if keywords["rom"] is None and not real_path().exists():
            raise UserError(f"this model plays the real game; {how_to_add()}")
        return gymnasium.make(ENV_IDS.get(keywords["task"], ENV_IDS["stage"]), **keywords)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.inputs = self.scene = None
        self.rng = np.random.default_rng(None if seed is None else [seed, 1])


class RandomPolicy(MegaManPolicy):
    """Each axis of the action drawn evenly. It sees nothing."""

    name, label = "random", "Random buttons"

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> np.ndarray:
        return self.rng.integers(ACTIONS.nvec)


class LearnedPolicy(MegaManPolicy):
    """A network. Its ratings are the probabilities of pressing each button."""

    scripted = False

    def __init__(self, run: Run, settings: MegaManSettings, flags: PlayFlags, kind: str) -> None:
        super().__init__(settings, observation=kind)
        self.run, self.name = run, flags.policy + ", greedy" * flags.greedy
        self.greedy, self.blind = flags.greedy, flags.policy == "blind"
        self.label = "A policy, shown black frames" if self.blind else "A policy, from pixels"

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        """A stage is played from power-on. Only the fight alone begins at a save state."""
        power_on = keywords.get("task", self.settings.task) != "boss"
        return super().make_env(**{"power_on": power_on} | keywords)

    def build(self, model: Tree) -> None:
        """Make its networks, with these weights."""
        raise NotImplementedError

    def _see(self, frames: np.ndarray) -> np.ndarray:
        self.inputs = np.zeros_like(frames) if self.blind else frames
        return self.inputs

    def _sample(self, probabilities: np.ndarray) -> np.ndarray:
        by_button = dict(zip(itertools.chain(*AXES), probabilities.tolist(), strict=True))
        self.ratings = {name: by_button[button] for name, button in buttons.NAMES.items()}
        return sample_action(probabilities, None if self.greedy else self.rng)


class ScenePolicy(LearnedPolicy):
    """The default recipe's detector and actor, on colour frames and their own past actions.

    It has no value, since its critic needs figures from memory.
    """

    settings: SceneSettings

    def build(self, model: Tree) -> None:
        import torch

        from megaman.agents.ppo_scenes.actor_critic import ActorCritic
        from megaman.agents.ppo_scenes.detector import Detector

        configure_torch(torch, "cpu", 1)
        self.actor_critic = ActorCritic.for_play(self.settings.hidden)
        self.detector = Detector(self.settings.channels)
        assign_module(self.actor_critic, model["actor_critic"])
        assign_module(self.detector, model["detector"])
        self.detector.fuse()
        # A frame stays in the stack for three steps, and is read once.
        self._scene = functools.lru_cache(maxsize=64)(self._detect)

    def act(self, observation: Any, action_mask: np.ndarray | None = None) -> np.ndarray:
        scenes = [self._scene(frame.tobytes()) for frame in self._see(observation["frames"])]
        self.scene = scenes[-1]
        features = scene_features(np.array(scenes)[None], observation["actions"][None])
        (logits,) = self.actor_critic.logits(features)
        weights = [np.exp(axis - axis.max()) for axis in by_axis(logits)]
        return self._sample(np.concatenate([axis / axis.sum() for axis in weights]))

    def _detect(self, frame: bytes) -> np.void:
        return self.detector.detect(np.frombuffer(frame, np.uint8).reshape(1, *FRAME_SHAPE))[0]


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

    Under ``--task route`` it is exact. Otherwise the environment starts and perturbs it.
    """

    name, label = "replay", "A replay of a search, not a policy"

    def __init__(self, settings: MegaManSettings, run: Run | None) -> None:
        stage, self.exact = STAGES[settings.stage or "cut"], settings.task == "route"
        super().__init__(settings, **(UNLIMITED | {"power_on": True} if self.exact else {}))
        if isinstance(settings, PPOSettings) and not self.exact:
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


def names_a_run(name: str | os.PathLike[str]) -> bool:
    """Whether a name is for ``--model``, rather than for ``--policy``."""
    is_folder = not isinstance(name, str) or "/" in name or os.path.isdir(name)
    return name not in BUILT_IN and (is_folder or is_shared(Path(name)) or (MODELS / name).is_dir())


def load_policy(flags: PlayFlags, *, acting: bool = True) -> MegaManPolicy:
    """The built-in policy that the flags name. Unless it is ``acting``, it gets no networks."""
    settings, run = _choose_run(flags)
    if flags.policy == "random":
        return RandomPolicy(settings)
    if flags.policy == "human":
        return Human(settings, **UNLIMITED)
    if flags.policy == "replay" or (flags.policy == "model" and settings.task == "route"):
        return Replay(settings, run)
    if not (run and isinstance(settings, SceneSettings | PixelSettings)):
        raise UserError("--policy blind needs a trained policy; give --task boss or --model DIR")
    policy: LearnedPolicy
    with run.reading():
        model = run.load_model()
        if isinstance(settings, SceneSettings):
            policy = ScenePolicy(run, settings, flags, "colour")
        else:
            policy = PixelPolicy(run, settings, flags, model)
        if acting:
            policy.build(model)
    return policy


def _choose_run(flags: PlayFlags) -> tuple[MegaManSettings, Run | None]:
    """The settings to play under, and the run if one is named or the policy needs one."""
    rom, folder = flags.rom, flags.model
    if not folder:
        cartridge = find_cartridge(rom)
        stage, rom = cartridge.stage(flags.stage), rom if cartridge.real else "practice"
        if flags.policy not in ("model", "blind"):
            return PPOSettings(task=flags.task or "stage", stage=stage.name, rom=rom), None
        tasks = [flags.task] if flags.task else ["stage", "route"]
        folder = next(filter(Path.exists, (MODELS / f"{stage.name}-{t}" for t in tasks)), None)
        if not folder:
            raise UserError(
                f"no {tasks[0]} policy is shipped for {stage.title}; train one with "
                f"train.py --task {tasks[0]} --stage {stage.name}, or watch --task route"
            )
    run = Run.find(folder, "megaman")
    trained = stored_settings(run, settings_for(run.config["settings"]))
    task = flags.task or trained.task
    if (task == "route") != (trained.task == "route"):
        kinds = "a policy and not a route" if task == "route" else "a route and not a policy"
        raise UserError(f"{folder} is {kinds}; drop --task")
    if rom is None and run.config.get("game_file_checksum") != REAL_SHA1:
        rom = "practice"
    elif rom is None and not real_path().exists():
        rom = trained.rom if os.path.isfile(os.path.expanduser(trained.rom or "")) else None
    if isinstance(trained, PPOSettings) and trained.route and not trained.route.exists():
        trained.route = trained.route if (MODELS / trained.route).exists() else None
    return replace(trained, task=task, stage=flags.stage or trained.stage, rom=rom), run
