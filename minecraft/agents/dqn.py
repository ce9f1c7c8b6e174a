"""Deep Q-learning from pixels.

Mnih et al. (2015), "Human-level control through deep reinforcement learning", with the soft target
updates of Lillicrap et al. (2016), and with each batch flipped or turned at random, as in Laskin et
al. (2020), "Reinforcement learning with augmented data". ``train``, at the bottom, is the loop.
"""

import copy
import itertools
import math
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from minecraft.agents.network import build_network, count_weights, weight_shapes
from minecraft.agents.replay import Batch, ReplayBuffer
from minecraft.backends.base import GameLost
from minecraft.backends.sim.physics import Action
from minecraft.env import DropVectorEnv, load_compiled_code
from minecraft.settings import MinecraftSettings
from shared.checkpoints import Tree, check_weights
from shared.errors import Arguments, UserError
from shared.frameworks import assign_adam, assign_module, configure_torch, read_adam, read_module
from shared.runs import Run
from shared.settings import check_memory
from shared.training import Training, training_seed

MOST_WEIGHTS = 200_000_000


class Symmetry(NamedTuple):
    """One of a square's eight. A fall plays the same under it, if the actions are swapped too."""

    transpose: bool
    flip_rows: bool
    flip_columns: bool

    def frames(self, frames: torch.Tensor) -> torch.Tensor:
        """What the frames become."""
        axes = [axis for axis, flip in ((-2, self.flip_rows), (-1, self.flip_columns)) if flip]
        frames = frames.flip(axes) if axes else frames
        return frames.transpose(-2, -1).contiguous() if self.transpose else frames

    def actions(self) -> list[int]:
        """What each action becomes."""
        vertical, horizontal = [Action.FORWARD, Action.BACK], [Action.LEFT, Action.RIGHT]
        if self.transpose:
            vertical, horizontal = horizontal, vertical
        vertical = vertical[::-1] if self.flip_rows else vertical
        horizontal = horizontal[::-1] if self.flip_columns else horizontal
        return [Action.WAIT, *vertical, *horizontal]


def symmetries(settings: MinecraftSettings) -> list[Symmetry]:
    """Those that keep a frame's shape or, without augmentation, the identity alone."""
    _, rows, columns = settings.observation.shape
    every = itertools.starmap(Symmetry, itertools.product((False, True), repeat=3))
    fitting = [symmetry for symmetry in every if rows == columns or not symmetry.transpose]
    return fitting if settings.augment else fitting[:1]


class DQN:
    """Everything that changes during training.

    The target network is a running mean of the online one, and so the steadier of the two. It is
    the one that is evaluated, kept and played.
    """

    def __init__(self, settings: MinecraftSettings) -> None:
        check_size(settings)
        self.device = configure_torch(torch, settings.device, settings.workers)
        torch.manual_seed(settings.seed)
        self.settings, self.symmetries = settings, symmetries(settings)
        self.rng = np.random.default_rng(settings.seed)
        self.q_network = build_network(settings).to(self.device)
        self.target_network = copy.deepcopy(self.q_network).requires_grad_(False)
        self.optimizer = torch.optim.Adam(self.q_network.parameters(), fused=True)
        num_envs, shape = settings.num_envs, settings.observation.shape
        self.buffer = ReplayBuffer(settings.buffer_size, num_envs, shape)
        self.envs = DropVectorEnv(num_envs, settings=settings, autoreset_mode="Disabled")

    def epsilon(self, step: int) -> float:
        """The probability of a random action."""
        return np.interp(step, (0, self.settings.epsilon_steps), (1, self.settings.epsilon_end))

    def learning_rate(self, step: int) -> float:
        """Falls geometrically, and then stays."""
        start, end = self.settings.learning_rate, self.settings.learning_rate_end
        return start * (end / start) ** min(step / self.settings.learning_rate_steps, 1)

    def greedy(self, network: nn.Module, observations: np.ndarray) -> np.ndarray:
        """The actions with the highest Q-values."""
        with torch.no_grad():
            q_values = network(torch.from_numpy(observations).to(self.device))
        return q_values.argmax(dim=1).cpu().numpy()

    def act(self, observations: np.ndarray, step: int) -> np.ndarray:
        """Epsilon-greedy actions."""
        explore = self.rng.random(len(observations)) < self.epsilon(step)
        random_actions = self.rng.integers(len(Action), size=len(observations))
        return np.where(explore, random_actions, self.greedy(self.q_network, observations))

    def collect(self, step: int) -> dict[str, float]:
        """Take one step in every environment, and store the transitions."""
        envs = self.envs
        seeds = [training_seed(self.rng) if ended else None for ended in envs.terminated]
        observations, _ = envs.reset(seed=seeds, options={"reset_mask": envs.terminated})
        elapsed, actions = envs.elapsed.copy(), self.act(observations, step)
        _, rewards, terminated, _, info = envs.step(actions)
        self.buffer.add(observations[:, -1], elapsed, actions, rewards, terminated)
        names = vars(self.settings.rewards)
        return {f"reward/{name}": info["rewards"][name].mean() for name in names}

    def td_target(
        self, rewards: torch.Tensor, terminated: torch.Tensor, next_observations: torch.Tensor
    ) -> torch.Tensor:
        """The reward, plus the discounted value of the best next action."""
        next_values = self.target_network(next_observations).amax(dim=1)
        return rewards + self.settings.gamma * next_values * ~terminated

    def update(self, batch: Batch, step: int) -> dict[str, float]:
        """One gradient step on the Huber loss of the TD error."""
        if not len(batch.actions):
            return {}
        frames, actions, rewards, terminated = (torch.from_numpy(x).to(self.device) for x in batch)
        symmetry = self.symmetries[self.rng.integers(len(self.symmetries))]
        frames, actions = symmetry.frames(frames), actions.new_tensor(symmetry.actions())[actions]
        observations, next_observations = frames[:, :-1], frames[:, 1:]

        td_target = self.td_target(rewards, terminated, next_observations)
        q_values = self.q_network(observations).gather(1, actions[:, None]).squeeze(1)
        loss = nn.functional.smooth_l1_loss(q_values, td_target)

        loss.backward()
        if self.settings.max_grad_norm:
            nn.utils.clip_grad_norm_(self.q_network.parameters(), self.settings.max_grad_norm)
        self.optimizer.param_groups[0]["lr"] = self.learning_rate(step)
        self.optimizer.step()
        self.optimizer.zero_grad()

        pairs = zip(self.target_network.parameters(), self.q_network.parameters(), strict=True)
        for target, online in pairs:
            target.lerp_(online.detach(), self.settings.tau)
        return {"loss": loss.item()}

    def evaluate(self, rng: np.random.Generator) -> float:
        """The landing rate on fresh training seeds, with no exploration and no augmentation."""
        seeds = [training_seed(rng) for _ in range(self.settings.eval_episodes)]
        envs = DropVectorEnv(len(seeds), settings=self.settings)
        return float(envs.play(partial(self.greedy, self.target_network), seeds).landed.mean())

    def state(self) -> Tree:
        """All that an exact resume needs."""
        return {
            "q_network": read_module(self.q_network),
            "target_network": read_module(self.target_network),
            "optimizer": read_adam(self.optimizer, self.q_network),
            "buffer": self.buffer.state(),
            "envs": self.envs.state(),
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        assign_module(self.q_network, state["q_network"])
        assign_module(self.target_network, state["target_network"])
        assign_adam(self.optimizer, self.q_network, state["optimizer"])
        self.buffer.restore(state["buffer"])
        self.envs.restore(state["envs"])
        self.rng.bit_generator.state = state["rng"]

    def model(self) -> Tree:
        """The target network, at half precision. A diverged one's weights become infinite."""
        with np.errstate(over="ignore"):
            weights = read_module(self.target_network).items()
            return {"weights": {name: array.astype(np.float16) for name, array in weights}}

    def load_model(self, model: Tree) -> None:
        """Start both networks from another run's model."""
        assign_module(self.q_network, model["weights"])
        assign_module(self.target_network, model["weights"])


class TrainedQ:
    """A run's Q-function for play: its network's mean over the symmetries."""

    def __init__(self, settings: MinecraftSettings, run: Run) -> None:
        with run.reading():
            weights = run.load_model()["weights"]
        check_weights(weights, weight_shapes(settings))  # Before taking the memory for them.
        self.network = build_network(settings).requires_grad_(False)
        self.symmetries = symmetries(settings)
        assign_module(self.network, weights)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        # Threads would only wait for each other here. The user's own count is put back.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return torch.cat([*map(self._mean, torch.from_numpy(observations).split(16))]).numpy()
        finally:
            torch.set_num_threads(threads)

    def _mean(self, frames: torch.Tensor) -> torch.Tensor:
        q_values = self.network(torch.cat([each.frames(frames) for each in self.symmetries]))
        views = zip(self.symmetries, q_values.split(len(frames)), strict=True)
        return torch.stack([q[:, each.actions()] for each, q in views]).mean(0)


def check_size(settings: MinecraftSettings) -> None:
    """Training takes some nine copies of the weights, the buffer, and the widest forward pass."""
    if (weights := count_weights(settings)) > MOST_WEIGHTS:
        raise UserError(f"{weights:,} weights are too many; lower hidden_size or shrink the frames")
    stack, *sides = settings.observation.shape
    widest = max(settings.batch_size, settings.num_envs, settings.eval_episodes)
    frames = settings.buffer_size + widest * (12 * stack + 20)
    check_memory(36 * weights + math.prod(sides) * frames, "a run with these frames and batches")


def train(settings: MinecraftSettings, argv: Arguments = None) -> Run:
    """Train until a limit is reached. If a live game is lost, save before saying so."""
    dqn = DQN(settings)
    evaluates = settings.backend == "sim" and settings.eval_episodes > 0
    with closing(dqn.envs), Training("minecraft", settings, dqn, argv=argv) as training:
        with training.untimed():
            load_compiled_code(settings)

        def evaluate(rng: np.random.Generator) -> None:
            landing_rate = dqn.evaluate(rng)
            training.log({"eval_landed": landing_rate, "epsilon": dqn.epsilon(training.step)})
            training.keep_best(landing_rate)

        while training.proceed():
            try:
                training.log(dqn.collect(training.step))
            except GameLost as error:
                training.save()
                raise GameLost(f"{error}, then go on with --resume {training.run.path}") from None
            training.step += settings.num_envs
            for landed in dqn.envs.landed[dqn.envs.terminated]:
                training.metrics.add({"landed": landed})

            if training.step >= settings.learning_starts and dqn.buffer.count > 1:
                for _ in range(settings.gradient_steps):
                    batch = dqn.buffer.sample(settings.batch_size, dqn.rng)
                    training.log(dqn.update(batch, training.step))

            if evaluates and training.due(settings.evaluate_every):
                evaluate(dqn.rng)

        if evaluates:  # With a copy of the rng, so that a resume draws as an unbroken run does.
            training.judge_last(lambda: evaluate(copy.deepcopy(dqn.rng)))
    return training.run
