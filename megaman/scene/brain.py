"""The network that acts on percepts, as a stable-baselines3 policy."""

from typing import Any

import gymnasium
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from megaman.scene.guide import CHOICES
from megaman.scene.percept import A_THING, NEAREST, SECRETS, SELF, SIZES
from megaman.scene.scenes import LOOKS
from megaman.settings import Learning

LOOK_SIZE = 16


class Thinking(BaseFeaturesExtractor):
    """Each thing passes through the same small network, so their order cannot matter."""

    def __init__(self, space: gymnasium.Space[Any], hidden: int) -> None:
        super().__init__(space, hidden // 2 + SECRETS)
        narrow = hidden // 4
        self.own_look, self.look = nn.Embedding(LOOKS, LOOK_SIZE), nn.Embedding(LOOKS, narrow)
        for looks in (self.own_look, self.look):
            nn.init.zeros_(looks.weight)  # One that it has never met is then just a thing.
        self.thing = nn.Linear(A_THING, narrow)
        self.threat = nn.Linear(narrow, 2 * narrow)
        self.first = nn.Linear(LOOK_SIZE + SELF + 2 * narrow, hidden)
        self.norm = nn.LayerNorm(hidden)
        self.second = nn.Linear(hidden, hidden // 2)

    def forward(self, percepts: torch.Tensor) -> torch.Tensor:
        """Features of a batch, followed by its secrets."""
        own_look, own, looks, things, secrets = percepts.split(SIZES, dim=1)
        owners, ranks = torch.nonzero(looks >= 0, as_tuple=True)
        each = self.thing(things.unflatten(1, (NEAREST, A_THING))[owners, ranks])
        each = self.threat((each + self.look(looks[owners, ranks].long())).relu_()).relu_()
        threats = each.new_zeros(len(percepts), each.shape[1]).index_add_(0, owners, each)
        whole = torch.cat([self.own_look(own_look[:, 0].long()), own, threats], dim=1)
        features = self.second(self.norm(self.first(whole)).relu_()).relu_()
        return torch.cat([features, secrets], dim=1)


class Heads(nn.Module):
    """Keeps the secrets from the actor. It has the methods of stable-baselines3's MlpExtractor."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.latent_dim_pi = self.latent_dim_vf = features - SECRETS
        self.critic = nn.Sequential(nn.Linear(features, self.latent_dim_vf), nn.ReLU())

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        """What the actions are chosen from."""
        return features[:, :-SECRETS]

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        """What the value is judged from."""
        return self.critic(features)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Both."""
        return self.forward_actor(features), self.forward_critic(features)


class AddLoss(torch.autograd.Function):
    """Passes a tensor on, and adds a term to whatever loss is made from it.

    stable-baselines3's PPO has no place for a further loss.
    """

    @staticmethod
    def forward(_: Any, tensor: torch.Tensor, loss: torch.Tensor) -> torch.Tensor:
        """The tensor as it is."""
        return tensor.clone()

    @staticmethod
    def backward(_: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The tensor's own gradient, and 1 for the loss."""
        return gradients[0], gradients[0].new_ones(())


class Brain(MaskableActorCriticPolicy):
    """The actor and its critic."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.guidance = 0.0
        """The weight of the imitation loss: the cross-entropy with the guide's hints."""
        self.imitation_losses: list[float] = []
        """Of the batches since it was last emptied."""

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
        """Values, log probabilities and entropy. Their backward pass also imitates the guide."""
        values, log_probabilities, entropy = super().evaluate_actions(obs, actions)
        axes: Any = self.action_dist
        logits = torch.cat([axis.logits for axis in axes.distributions], dim=1)
        imitation = -(obs[:, -CHOICES:] * logits).sum(dim=1).mean()
        self.imitation_losses.append(imitation.item())
        return AddLoss.apply(values, self.guidance * imitation), log_probabilities, entropy

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = Heads(self.features_dim)  # type: ignore[assignment]


def brain_options(learning: Learning) -> dict[str, Any]:
    """Its ``policy_kwargs``."""
    return {
        "features_extractor_class": Thinking,
        "features_extractor_kwargs": {"hidden": learning.hidden},
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }
