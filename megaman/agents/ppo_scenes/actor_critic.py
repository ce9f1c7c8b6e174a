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

from megaman.agents.ppo_scenes.features import ARMS, SELF, Layout
from megaman.agents.ppo_scenes.scenes import SPRITES
from megaman.agents.sb3 import FOR_PLAY
from megaman.env import CHOICES, WEAPON_CHOICES
from shared.checkpoints import Tree

SPRITE_SIZE = 16
KEEP_WEAPON = 4.0
"""The first logit of keeping the weapon in hand, so that a new policy seldom opens the menu."""


class SceneEncoder(BaseFeaturesExtractor):
    """Each object passes through the same small network, so their order cannot matter."""

    def __init__(self, space: gymnasium.Space[Any], hidden: int, layout: Layout) -> None:
        super().__init__(space, hidden // 2 + layout.privileged)
        self.layout, narrow = layout, hidden // 4
        self.own_sprite = nn.Embedding(SPRITES, SPRITE_SIZE)
        self.sprite = nn.Embedding(SPRITES, narrow)
        for sprites in (self.own_sprite, self.sprite):
            nn.init.zeros_(sprites.weight)  # One that it has never met is then just an object.
        self.embed = nn.Linear(layout.an_object(), narrow)
        self.project = nn.Linear(narrow, 2 * narrow)
        self.first = nn.Linear(SPRITE_SIZE + layout.own + 2 * narrow, hidden)
        self.norm = nn.LayerNorm(hidden)
        self.second = nn.Linear(hidden, hidden // 2)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Features of a batch, followed by its privileged inputs."""
        own_sprite, own, sprites, objects, privileged = inputs.split([*self.layout], dim=1)
        owners, ranks = torch.nonzero(sprites >= 0, as_tuple=True)
        each = self.embed(objects.unflatten(1, (self.layout.sprites, -1))[owners, ranks])
        each = self.project((each + self.sprite(sprites[owners, ranks].long())).relu_()).relu_()
        pooled = each.new_zeros(len(inputs), each.shape[1]).index_add_(0, owners, each)
        # The first layer takes its inputs in three parts, since the largest needs no gradient.
        weights = self.first.weight.split([SPRITE_SIZE, own.shape[1], pooled.shape[1]], dim=1)
        first = torch.addmm(self.first.bias, own, weights[1].T).addmm_(pooled, weights[2].T)
        first.addmm_(self.own_sprite(own_sprite[:, 0].long()), weights[0].T)
        features = self.second(self.norm(first).relu_()).relu_()
        return torch.cat([features, privileged], dim=1)


class Heads(nn.Module):
    """An ``MlpExtractor`` that keeps the privileged inputs from the actor."""

    def __init__(self, features: int, privileged: int) -> None:
        super().__init__()
        self.latent_dim_pi = self.latent_dim_vf = features - privileged
        self.critic = nn.Sequential(nn.Linear(features, self.latent_dim_vf), nn.ReLU())

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return features[:, : self.latent_dim_pi]

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return self.critic(features)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(features), self.forward_critic(features)


class ActorCritic(MaskableActorCriticPolicy):
    """No choice is ever masked, so it does without sb3-contrib's distributions, which are slow."""

    features_extractor: SceneEncoder

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.axes: list[int] = self.action_space.nvec.tolist()  # type: ignore[attr-defined]
        self.firsts = torch.tensor([0, *self.axes[:-1]]).cumsum(0)
        assert isinstance(self.action_net, nn.Linear)
        nn.init.constant_(self.action_net.bias[CHOICES : CHOICES + 1], KEEP_WEAPON)

    @classmethod
    def for_play(cls, hidden: int, weapons: bool, courses: bool = False) -> Self:
        """One that is ready for stored weights."""
        layout = Layout.of(weapons, courses)
        options = actor_critic_options(hidden, layout) | FOR_PLAY
        return cls(layout.features(), layout.actions(), **options)

    def forward(
        self, obs: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Actions drawn by the Gumbel-max trick, their values and their log probabilities."""
        logs, values = self.rate(obs)
        noisy = logs - torch.empty_like(logs).exponential_().log()
        actions = torch.stack([axis.argmax(1) for axis in noisy.split(self.axes, 1)], dim=1)
        return actions, values, self.log_probabilities(logs, actions)

    def rate(self, obs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The log probability of each choice, axis after axis, and the values."""
        actor, critic = self.mlp_extractor(self.features_extractor(obs))
        axes = self.action_net(actor).T.split(self.axes)  # A short last dimension is slow.
        return torch.cat([axis.log_softmax(0) for axis in axes]).T, self.value_net(critic)

    def log_probabilities(self, logs: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return logs.gather(1, actions.long() + self.firsts.to(logs.device)).sum(dim=1)

    def _build_mlp_extractor(self) -> None:
        privileged = self.features_extractor.layout.privileged
        self.mlp_extractor = Heads(self.features_dim, privileged)  # type: ignore[assignment]


def actor_critic_options(hidden: int, layout: Layout) -> dict[str, Any]:
    """Its ``policy_kwargs``."""
    return {
        "features_extractor_class": SceneEncoder,
        "features_extractor_kwargs": {"hidden": hidden, "layout": layout},
        "optimizer_class": FOR_PLAY["optimizer_class"],
    }


def fit_objects(weights: Tree, layout: Layout) -> Tree:
    """Weights with the layout's inputs for an object. Any that are new start at 0."""
    name, wanted = "features_extractor.embed.weight", layout.an_object()
    kept = weights[name][:, :wanted]
    return weights | {name: np.pad(kept, [(0, 0), (0, wanted - kept.shape[1])])}


def add_weapons(weights: Tree) -> Tree:
    """Weights for a stage with weapons, which play as these do and seldom open the menu."""
    first, critic = "features_extractor.first.weight", "mlp_extractor.critic.0.weight"
    bias = np.pad(weights["action_net.bias"], (0, WEAPON_CHOICES))
    bias[CHOICES] = KEEP_WEAPON
    return weights | {
        first: np.insert(weights[first], [SPRITE_SIZE + SELF] * ARMS, 0, axis=1),
        critic: np.pad(weights[critic], [(0, 0), (0, WEAPON_CHOICES)]),
        "action_net.weight": np.pad(weights["action_net.weight"], [(0, WEAPON_CHOICES), (0, 0)]),
        "action_net.bias": bias,
    }
