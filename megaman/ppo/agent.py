"""MaskablePPO, driven one update at a time, with all its state as arrays and JSON."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv

from megaman.ppo.network import Policy, policy_options, refuse_divergence, set_weights, weights_of
from megaman.settings import Learning
from shared.checkpoints import Tree, check_weights

Listener = Callable[[list[dict[str, Any]]], bool]
"""Hears each step's infos, and says whether to go on."""

FIGURES = {
    "train/entropy_loss": "loss/entropy",
    "train/policy_gradient_loss": "loss/policy",
    "train/value_loss": "loss/value",
    "train/approx_kl": "update/kl",
    "train/clip_fraction": "update/clipped",
    "train/explained_variance": "update/explained_variance",
}
MOMENTS = ("exp_avg", "exp_avg_sq")
LAST_SHARE = 0.02
"""Of the learning rate and the entropy bonus, once annealing is over."""


class _Relay(BaseCallback):
    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self.listener = listener

    def _on_step(self) -> bool:
        return self.listener(self.locals["infos"])


class Agent:
    """One network and its optimizer."""

    def __init__(
        self,
        learning: Learning,
        envs: VecEnv,
        seed: int,
        device: str,
        network: tuple[type[MaskableActorCriticPolicy], dict[str, Any]] | None = None,
    ) -> None:
        """``network`` is a policy's class and options. By default it is a CNN on grey frames."""
        kind, options = network or (Policy, policy_options(learning))
        self.learning, self.envs, self.rate = learning, envs, learning.rate
        self.ppo = MaskablePPO(
            kind,
            envs,
            learning_rate=lambda _: self.rate,
            n_steps=learning.rollout,
            batch_size=learning.batch,
            n_epochs=1,  # We call it for each epoch, so that metrics keep coming in between.
            gamma=learning.gamma,
            gae_lambda=learning.gae,
            clip_range=learning.clip,
            ent_coef=learning.entropy,
            policy_kwargs=options,
            seed=seed,
            device=device,
        )
        self.ppo.set_logger(Logger(None, []))
        self.policy: Any = self.ppo.policy
        refuse_divergence(self.policy.action_net)

    def anneal(self, step: int, progress: float) -> float:
        """Lower the rate and the entropy bonus. Returns the share of them that is left.

        ``progress`` is the share of the run that is over.
        """
        learning = self.learning
        if learning.anneal_steps is not None:
            progress = step / learning.anneal_steps if learning.anneal_steps else 0
        left = 1 - (1 - LAST_SHARE) * min(progress, 1)
        self.rate, self.ppo.ent_coef = learning.rate * left, learning.entropy * left
        return left

    def set_gamma(self, gamma: float) -> None:
        """Change the discount."""
        self.ppo.gamma = self.ppo.rollout_buffer.gamma = gamma

    def begin(self, frames: Any) -> None:
        """Take the frames from which the next rollout starts."""
        self.ppo._last_obs = frames
        self.ppo._last_episode_starts = np.zeros(self.envs.num_envs, bool)
        self.ppo._setup_learn(0, reset_num_timesteps=False)

    def collect(self, seed: int, listener: Listener) -> bool:
        """Fill the rollout buffer, unless the listener stops it."""
        set_random_seed(seed)  # stable-baselines3 draws from the global generators.
        relay = _Relay(listener)
        relay.init_callback(self.ppo)
        buffer = self.ppo.rollout_buffer
        return self.ppo.collect_rollouts(self.envs, relay, buffer, self.learning.rollout)

    def learn(self) -> dict[str, float]:
        """One epoch over the rollout."""
        self.ppo.train()
        logged = self.ppo.logger.name_to_value
        figures = {ours: logged[name] for name, ours in FIGURES.items()}
        if np.isnan(figures["update/explained_variance"]):  # Equal returns leave none to explain.
            del figures["update/explained_variance"]
        return figures | {"learning_rate/policy": self.rate}

    def state(self) -> Tree:
        """Weights and optimizer."""
        return {"weights": weights_of(self.policy), "optimizer": adam_state(self.policy.optimizer)}

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        set_weights(self.policy, state["weights"])
        restore_adam(self.policy.optimizer, state["optimizer"])


def adam_state(adam: torch.optim.Optimizer) -> Tree:
    """Its moments, as arrays."""
    kept = [adam.state[each] for each in adam.param_groups[0]["params"] if each in adam.state]
    moments = {name: [each[name].cpu().numpy().copy() for each in kept] for name in MOMENTS}
    return {"updates": float(kept[0]["step"]) if kept else 0, **moments}


def restore_adam(adam: torch.optim.Optimizer, state: Tree) -> None:
    """The inverse of ``adam_state``."""
    if not state["updates"]:
        return
    shapes = [parameter.shape for parameter in adam.param_groups[0]["params"]]
    moments = {name: check_weights(state[name], shapes) for name in MOMENTS}
    each = {
        index: {name: torch.tensor(moments[name][index]) for name in MOMENTS}
        | {"step": torch.tensor(float(state["updates"]))}
        for index in range(len(shapes))
    }
    adam.load_state_dict(adam.state_dict() | {"state": each})
