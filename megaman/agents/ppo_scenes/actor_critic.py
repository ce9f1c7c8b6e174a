"""The network that acts on scenes' features, as a Stable-Baselines3 policy.

Its critic has privileged inputs, as in Pinto et al., "Asymmetric Actor Critic for Image-Based Robot
Learning" (2017). Objects are pooled as in Zaheer et al., "Deep Sets" (2017).
"""

from typing import Any, Self

import gymnasium
import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from megaman.agents.ppo_scenes.features import AN_OBJECT, FEATURES, PRIVILEGED, SELF, SIZES
from megaman.agents.ppo_scenes.scenes import SPRITES
from megaman.agents.sb3 import FOR_PLAY, refuse_divergence
from megaman.env import ACTIONS, CHOICES

SPRITE_SIZE = 16


class SceneEncoder(BaseFeaturesExtractor):
    """Each object passes through the same small network, so their order cannot matter."""

    def __init__(self, space: gymnasium.Space[Any], hidden: int) -> None:
        super().__init__(space, hidden // 2 + PRIVILEGED)
        narrow = hidden // 4
        self.own_sprite = nn.Embedding(SPRITES, SPRITE_SIZE)
        self.sprite = nn.Embedding(SPRITES, narrow)
        for sprites in (self.own_sprite, self.sprite):
            nn.init.zeros_(sprites.weight)  # One that it has never met is then just an object.
        self.embed = nn.Linear(AN_OBJECT, narrow)
        self.project = nn.Linear(narrow, 2 * narrow)
        self.first = nn.Linear(SPRITE_SIZE + SELF + 2 * narrow, hidden)
        self.norm = nn.LayerNorm(hidden)
        self.second = nn.Linear(hidden, hidden // 2)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Features of a batch, followed by its privileged inputs."""
        own_sprite, own, sprites, objects, privileged = inputs.split(SIZES, dim=1)
        owners, ranks = torch.nonzero(sprites >= 0, as_tuple=True)
        each = self.embed(objects.unflatten(1, (-1, AN_OBJECT))[owners, ranks])
        each = self.project((each + self.sprite(sprites[owners, ranks].long())).relu_()).relu_()
        pooled = each.new_zeros(len(inputs), each.shape[1]).index_add_(0, owners, each)
        whole = torch.cat([self.own_sprite(own_sprite[:, 0].long()), own, pooled], dim=1)
        features = self.second(self.norm(self.first(whole)).relu_()).relu_()
        return torch.cat([features, privileged], dim=1)


class Heads(nn.Module):
    """An ``MlpExtractor`` that keeps the privileged inputs from the actor."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.latent_dim_pi = self.latent_dim_vf = features - PRIVILEGED
        self.critic = nn.Sequential(nn.Linear(features, self.latent_dim_vf), nn.ReLU())

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return features[:, :-PRIVILEGED]

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return self.critic(features)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(features), self.forward_critic(features)


class AddLoss(torch.autograd.Function):
    """Passes a tensor on, and adds a term to whatever loss is made from it.

    Stable-Baselines3's PPO has no place for a further loss.
    """

    @staticmethod
    def forward(_: Any, tensor: torch.Tensor, loss: torch.Tensor) -> torch.Tensor:
        return tensor.clone()

    @staticmethod
    def backward(_: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The tensor's own gradient, and 1 for the loss."""
        return gradients[0], gradients[0].new_ones(())


class ActorCritic(MaskableActorCriticPolicy):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.imitation_coef = 0.0
        """The weight of the imitation loss: the cross-entropy with the teacher's hints."""
        self.imitation_losses: list[float] = []
        """Of the batches in the epoch under way."""

    @classmethod
    def for_play(cls, hidden: int) -> Self:
        """One that is ready for stored weights."""
        options = actor_critic_options(hidden) | FOR_PLAY
        policy = cls(FEATURES, ACTIONS, **options)
        refuse_divergence(policy.action_net)
        return policy

    @torch.inference_mode()
    def logits(self, features: np.ndarray) -> np.ndarray:
        """For a batch. ``get_distribution`` agrees, but is slower."""
        encoded = self.features_extractor(torch.as_tensor(features))
        return self.action_net(self.mlp_extractor.forward_actor(encoded)).numpy()

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
        """Values, log probabilities and entropy. Their backward pass also imitates the teacher."""
        values, log_probabilities, entropy = super().evaluate_actions(obs, actions)
        axes: Any = self.action_dist
        logits = torch.cat([axis.logits for axis in axes.distributions], dim=1)
        imitation = -(obs[:, -CHOICES:] * logits).sum(dim=1).mean()
        self.imitation_losses.append(imitation.item())
        return AddLoss.apply(values, self.imitation_coef * imitation), log_probabilities, entropy

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = Heads(self.features_dim)  # type: ignore[assignment]


def actor_critic_options(hidden: int) -> dict[str, Any]:
    """Its ``policy_kwargs``."""
    return {
        "features_extractor_class": SceneEncoder,
        "features_extractor_kwargs": {"hidden": hidden},
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }
