"""The default recipe's loop: a PPO update on scenes, and then some frames for the detector."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from megaman.agents import sb3
from megaman.agents.ppo_scenes.actor_critic import (
    ActorCritic,
    actor_critic_options,
    add_weapons,
    fit_objects,
)
from megaman.agents.ppo_scenes.curriculum import FAILURES_AN_ENV, PERIODS, RECENT
from megaman.agents.ppo_scenes.detection import errors
from megaman.agents.ppo_scenes.detection.network import Detector, Patches
from megaman.agents.ppo_scenes.detection.patches import SIDE, PatchBuffer, mine
from megaman.agents.ppo_scenes.detection.reader import SceneReader
from megaman.agents.ppo_scenes.features import Layout
from megaman.agents.ppo_scenes.ppo import PrioritisedPPO
from megaman.agents.ppo_scenes.stepping import ENV_STATE
from megaman.agents.ppo_scenes.worker import FrameCollector, SceneWorker
from megaman.agents.soap import SOAP
from megaman.backends.cartridge import STAGES, Cartridge
from megaman.routes import training_starts
from megaman.settings import SceneSettings
from megaman.wrappers import FRAME_SHAPE
from shared.checkpoints import Tree
from shared.errors import Arguments, UserError
from shared.frameworks import assign_module, read_module
from shared.runs import Run
from shared.settings import check_memory
from shared.training import Training, training_seed
from shared.workers import Pool

DEMONSTRATION_EVERY = 16
"""An environment that is in trouble gives one of the route's steps for so many of its own."""
DETECTOR_GRAD_NORM = 10.0


def layout_of(settings: SceneSettings) -> Layout:
    weapons = settings.stage is not None and STAGES[settings.stage].has_weapons
    return Layout.of(weapons, settings.courses)


def start_workers(cartridge: Cartridge, settings: SceneSettings) -> Pool[SceneWorker]:
    """Each has its share of both kinds of environment."""
    counts = settings.num_envs, settings.detector.num_envs
    shares = sb3.share_out(min(settings.workers, *counts), *map(range, counts))
    return Pool(SceneWorker, [(cartridge, settings, *own) for own in shares])


class SceneLearner:
    """Both networks, and all else that a checkpoint holds."""

    def __init__(self, settings: SceneSettings, pool: Pool[SceneWorker]) -> None:
        self.settings, self.pool = settings, pool
        self.rng = np.random.default_rng(settings.seed)
        layout = layout_of(settings)
        spaces = layout.features(), layout.actions()
        self.envs = sb3.PoolVecEnv(pool, SceneWorker.step, settings.num_envs, *spaces)
        options = actor_critic_options(settings.hidden, layout)
        self.ppo = PrioritisedPPO(
            settings, self.envs, ActorCritic, options, training_seed(self.rng)
        )
        self.actor_critic, self.device = self.ppo.policy, self.ppo.policy.device
        self.detector = Detector(settings.channels)
        self.detector.to(self.device)
        self.optimizer = SOAP(self.detector, eps=1e-6)
        self.learning_rate = settings.detector.learning_rate
        """Those two are the detector's."""
        self.patches, self.errors = PatchBuffer(), errors.Errors.none()
        self.warmup = 0.0
        """How many warm-up periods have passed."""
        self._prepare_workers()
        self.envs.call(SceneWorker.reset)
        seeds = [training_seed(self.rng) for _ in range(pool.size)]
        self.features = np.concatenate(self._collectors(FrameCollector.reset, seeds))
        """Of the episodes that give the detector its frames."""

    def compile(self) -> None:
        """Compile what the first update otherwise would. It changes no state."""
        self.pool.map(SceneWorker.compile)
        self._collectors(FrameCollector.compile)
        frames = np.zeros((1, *FRAME_SHAPE), np.uint8)
        seen, cells = SceneReader(self.detector).read_all(frames)
        mine(frames, seen, seen, cells, np.random.default_rng(0))
        errors.record(errors.Errors.none(), seen, seen)

    def update(self, step: int, progress: float) -> Iterator[tuple[int, sb3.Metrics]]:
        """Train both networks a little. Yields steps taken, and metrics to log.

        ``progress`` is the share of the run that is over.
        """
        settings, detector = self.settings, self.settings.detector
        self._follow_schedules(step, progress)

        episodes = self.ppo.play_rollout(training_seed(self.rng))
        yield settings.rollout_steps * settings.num_envs, {}
        yield from ((0, metrics) for metrics in episodes)
        for _ in range(settings.n_epochs):
            count = math.ceil(settings.rollout_steps / DEMONSTRATION_EVERY)
            shown = self.pool.map(SceneWorker.demonstrations, [(count,)] * self.pool.size)
            yield 0, self.ppo.train_on_draws(self.rng.permutation(np.concatenate(shown)), self.rng)

        frames, scenes = self._collect_frames()
        rate = {"learning_rate/detector": self.learning_rate}
        yield detector.rollout_steps * detector.num_envs, rate
        if len(frames):
            yield 0, self._test_detector(frames, scenes)
            for _ in range(math.ceil(len(frames) / detector.batch_size)):
                yield 0, self._train_detector()

    def _follow_schedules(self, step: int, progress: float) -> None:
        settings, left = self.settings, self.ppo.anneal(step, progress)
        self.learning_rate = settings.detector.learning_rate * left
        self.ppo.imitation_coef = settings.curriculum.guidance / 100 * left
        if settings.curriculum.guided_steps:
            self.ppo.imitation_coef *= max(1 - step / settings.curriculum.guided_steps, 0)
        if settings.curriculum.growing_steps:
            self.warmup = step / settings.curriculum.growing_steps
        else:  # A resume with a higher limit lowers the progress, but a warm-up is never undone.
            periods = PERIODS * (1 if settings.init else progress)
            self.warmup = max(self.warmup, periods)
        self._prepare_workers()

    def _collect_frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Frames, and their true scenes."""
        steps = []
        for _ in range(self.settings.detector.rollout_steps):
            with torch.no_grad():
                actions = self.actor_critic(torch.as_tensor(self.features, device=self.device))[0]
            answers = self._collectors(FrameCollector.step, actions.cpu().numpy())
            self.features = np.concatenate([features for features, _, _ in answers])
            steps += answers
        _, frames, scenes = zip(*steps, strict=True)
        return np.concatenate(frames), np.concatenate(scenes, dtype=scenes[0].dtype)

    def _test_detector(self, frames: np.ndarray, scenes: np.ndarray) -> sb3.Metrics:
        """Read new frames as play would, and keep the errors and the patches to learn from."""
        seen, cells = SceneReader(self.detector).read_all(frames, scenes)
        errors.record(self.errors, seen, scenes)
        self.patches.add(mine(frames, scenes, seen, cells, self.rng))
        return {f"detector/{name}": share for name, share in errors.accuracy(seen, scenes).items()}

    def _train_detector(self) -> sb3.Metrics:
        """One gradient step."""
        batch = self.patches.sample(self.settings.detector.patches, self.rng)
        tensors = Patches(*(torch.as_tensor(each, device=self.device) for each in batch))
        losses = self.detector.losses(tensors)
        loss = torch.stack([*losses.values()]).sum()
        self.optimizer.minimise(loss, self.learning_rate, DETECTOR_GRAD_NORM)
        return {f"detector_loss/{name}": loss.item() for name, loss in losses.items()}

    def model(self) -> Tree:
        actor_critic = read_module(self.actor_critic)
        return {"actor_critic": actor_critic, "detector": read_module(self.detector)}

    def load_model(self, model: Tree) -> None:
        if "actor_critic" not in model:
            raise UserError("--init names a route or another kind of network; give a default run")
        weights, choices = model["actor_critic"], sum(self.actor_critic.axes)
        if len(weights["action_net.bias"]) > choices:
            raise UserError("--init names a stage with weapons, and this one has none")
        if len(weights["action_net.bias"]) < choices:
            weights = add_weapons(weights)
        assign_module(self.actor_critic, fit_objects(weights, layout_of(self.settings)))
        assign_module(self.detector, model["detector"])

    def state(self) -> Tree:
        return {
            "envs": [each for own in self.pool.map(SceneWorker.state) for each in own],
            "collector": [each for own in self._collectors(FrameCollector.state) for each in own],
            **{
                key: {"weights": read_module(network), "optimizer": optimizer.state()}
                for key, network, optimizer in self._networks()
            },
            "rng": self.rng.bit_generator.state,
            "warmup": self.warmup,
            "patches": self.patches.state(),
            "errors": [array.tobytes() for array in self.errors],
        }

    def restore(self, state: Tree) -> None:
        for key, network, optimizer in self._networks():
            assign_module(network, state[key]["weights"])
            optimizer.restore(state[key]["optimizer"])
        self.warmup, self.rng.bit_generator.state = float(state["warmup"]), state["rng"]
        self.patches.restore(state["patches"])
        for array, stored in zip(self.errors, state["errors"], strict=False):
            array[:] = np.frombuffer(stored, array.dtype).reshape(array.shape)
        if "envs" in state:  # Otherwise the episodes that were just begun go on.
            self.pool.map(SceneWorker.prepare, [(0, self.warmup, self.errors)] * self.pool.size)
            self.envs.call(SceneWorker.restore, state["envs"])
            restored = self._collectors(FrameCollector.restore, state["collector"])
            self.features = np.concatenate(restored)

    def _networks(self) -> Iterator[tuple[str, torch.nn.Module, SOAP]]:
        yield "agent", self.actor_critic, self.ppo.optimizer
        yield "detector", self.detector, self.optimizer

    def _prepare_workers(self) -> None:
        seeds = [training_seed(self.rng) for _ in range(self.pool.size)]
        given = self.warmup, self.errors, self.ppo.imitation_coef > 0
        self.pool.map(SceneWorker.prepare, [(seed, *given) for seed in seeds])

    def _collectors(self, method: Callable[..., Any], *wholes: Any) -> list[Any]:
        """Call a method of every frame collector, each with its share of the arguments."""
        shares = sb3.share_out(self.pool.size, *wholes)
        return self.pool.map(SceneWorker.on_collector, [(method, *own) for own in shares])


def check_sizes(settings: SceneSettings) -> None:
    """Refuse a network too narrow to build, and a run whose largest arrays would not fit."""
    if settings.hidden < 4:
        raise UserError("the scene network needs a --hidden of 4 or more")
    frame, detector = math.prod(FRAME_SHAPE), settings.detector
    rollout = settings.rollout_steps * 4 * layout_of(settings).size()
    collected = detector.num_envs * detector.rollout_steps
    check_memory(
        2 * settings.num_envs * (rollout + (1 + RECENT + FAILURES_AN_ENV) * ENV_STATE.itemsize)
        + settings.batch_size * settings.hidden * 80
        + (8 * collected + 5 * detector.num_envs) * frame
        + detector.patches * SIDE**2 * 8 * settings.channels,
        "the rollouts and batches of PPO and of [detector]",
    )


def train(settings: SceneSettings, cartridge: Cartridge, argv: Arguments) -> Run:
    """Train within the limits. The rates anneal, so the latest model is kept as the best."""
    check_sizes(settings)
    sb3.check_batch_size(settings)
    # A bad route is reported here, and the workers find its states cached.
    training_starts(cartridge, cartridge.stage(settings.stage), settings.route)
    with start_workers(cartridge, settings) as pool:
        learner, checksum = SceneLearner(settings, pool), cartridge.checksum
        with Training("megaman", settings, learner, argv=argv, checksum=checksum) as training:
            if not training.stopping:
                with training.untimed():
                    learner.compile()
            while training.proceed():
                for steps, metrics in learner.update(training.step, training.progress):
                    training.step += steps
                    training.log(metrics)
    return training.run
