"""The two CNNs for grey frames, and any policy's weights and choices as plain arrays."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib.common.maskable.policies import (
    MaskableActorCriticCnnPolicy,
    MaskableActorCriticPolicy,
)
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import obs_as_tensor
from torch import nn

from megaman.env import ACTIONS, OBSERVATIONS
from megaman.settings import Learning
from shared.checkpoints import check_weights
from shared.training import Diverged

Policy = MaskableActorCriticCnnPolicy

MOTION = torch.tensor([[0.0, 0, 1], [0, -2, 2], [-2, 2, 0]]) / 64
"""Turns three frames into the newest one and two changes, in which whatever moves stands out."""


class SmallCNN(BaseFeaturesExtractor):
    """Two convolutions and a dense layer, shared by actor and critic."""

    def __init__(self, space: gymnasium.spaces.Box, channels: int, hidden: int) -> None:
        super().__init__(space, hidden)
        self.first = nn.Conv2d(len(MOTION), channels, 8, stride=4)
        self.second = nn.Conv2d(channels, 2 * channels, 4, stride=2)
        self.dense = nn.Linear(2 * channels * 9 * 9, hidden)
        self.background = nn.Buffer(torch.zeros(space.shape[1:]))
        """A typical frame, which is taken from every one. Sprites are then most of the input."""

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """Features of a batch of frames, with values from 0 to 255."""
        # Mixing the filters gives the same as mixing the frames, for far less work.
        filters = torch.einsum("ocyx,cf->ofyx", self.first.weight, MOTION.to(frames.device))
        frames = (frames - self.background).contiguous(memory_format=torch.channels_last)
        features = nn.functional.conv2d(frames, filters, self.first.bias, self.first.stride)
        features = self.second(features.relu_())
        return torch.relu(self.dense(features.relu_().permute(0, 2, 3, 1).flatten(1)))


def policy_options(learning: Learning) -> dict[str, Any]:
    """The ``policy_kwargs`` of a network."""
    if learning.network == "nature":
        return {"share_features_extractor": False}
    return {
        "features_extractor_class": SmallCNN,
        "features_extractor_kwargs": {"channels": learning.channels, "hidden": learning.hidden},
        "net_arch": [],
        "normalize_images": False,
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }


def set_background(policy: Policy, frames: np.ndarray) -> None:
    """Give a new small network the mean of a batch of stacked frames."""
    if isinstance(policy.features_extractor, SmallCNN):
        policy.features_extractor.background.copy_(torch.tensor(frames.mean(axis=(0, 1))))


def refuse_divergence(layer: nn.Module) -> None:
    """Make a layer raise, rather than let an output that is not finite choose an action."""

    def check(_: nn.Module, __: object, output: torch.Tensor) -> None:
        if not np.isfinite(output.detach().cpu().numpy()).all():
            raise Diverged("a network's output is not finite")

    layer.register_forward_hook(check)


def weights_of(policy: nn.Module) -> list[np.ndarray]:
    """Copies of the parameters and buffers."""
    return [
        each.detach().cpu().numpy().copy() for each in (*policy.parameters(), *policy.buffers())
    ]


def set_weights(policy: nn.Module, stored: object) -> None:
    """Set them from arrays of any float type."""
    parameters = [*policy.parameters(), *policy.buffers()]
    arrays = check_weights(stored, (parameter.shape for parameter in parameters))
    with torch.no_grad():
        for parameter, array in zip(parameters, arrays, strict=True):
            parameter.copy_(torch.tensor(array))


def rebuild(learning: Learning, stored: object) -> Policy:
    """A policy for play. ``MaskablePPO.load`` would unpickle, so it is never used."""
    policy = Policy(
        OBSERVATIONS, ACTIONS, lambda _: 0, ortho_init=False, **policy_options(learning)
    )
    set_weights(policy, stored)
    refuse_divergence(policy.action_net)
    return policy


def probabilities(
    policy: MaskableActorCriticPolicy, observations: Any, masks: np.ndarray | None
) -> np.ndarray:
    """For a batch, the chance of each choice, axis after axis."""
    with torch.no_grad():
        both: Any = policy.get_distribution(obs_as_tensor(observations, policy.device), masks)
        return torch.cat([axis.probs for axis in both.distributions], dim=1).cpu().numpy()


def choose(chances: np.ndarray, generator: np.random.Generator | None) -> np.ndarray:
    """Draw one action from its ``probabilities`` or, without a generator, take the likeliest."""
    if generator is not None:
        chances = chances / generator.exponential(size=len(chances))  # The Gumbel-max trick.
    return np.array([axis.argmax() for axis in np.split(chances, np.cumsum(ACTIONS.nvec)[:-1])])
