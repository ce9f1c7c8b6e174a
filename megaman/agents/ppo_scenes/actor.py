"""The actor for play: compiled, and on one step's features at a time."""

from typing import Any

import numpy as np

from megaman.agents.ppo_scenes.actor_critic import ActorCritic
from megaman.agents.ppo_scenes.dense import Dense, linear, linear_relu
from shared.jit import jit
from shared.training import Diverged


@jit()
def _encode_objects(
    arrays: tuple[np.ndarray, ...], sprites: np.ndarray, entries: np.ndarray, table: np.ndarray
) -> np.ndarray:
    embed, project = Dense(arrays[0], arrays[1]), Dense(arrays[2], arrays[3])
    hidden, each = np.empty_like(embed.bias), np.empty_like(project.bias)
    pooled, size = np.zeros_like(each), len(entries) // len(sprites)
    for rank in range(len(sprites)):
        if sprites[rank] >= 0:
            linear(embed, entries[rank * size :][:size], hidden)
            for unit in range(len(hidden)):
                hidden[unit] = max(hidden[unit] + table[int(sprites[rank]), unit], 0)
            linear_relu(project, hidden, each)
            for unit in range(len(each)):
                pooled[unit] += each[unit]
    return pooled


@jit(error_model="numpy")
def _logits(arrays: tuple[np.ndarray, ...], eps: float, inputs: np.ndarray) -> np.ndarray:
    first, second = Dense(arrays[0], arrays[1]), Dense(arrays[4], arrays[5])
    scale, shift, head = arrays[2], arrays[3], Dense(arrays[6], arrays[7])
    hidden, features, logits = (
        np.empty_like(first.bias),
        np.empty_like(second.bias),
        np.empty_like(head.bias),
    )
    linear(first, inputs, hidden)
    mean, spread = hidden.mean(), np.sqrt(hidden.var() + eps)
    for unit in range(len(hidden)):
        hidden[unit] = max((hidden[unit] - mean) / spread * scale[unit] + shift[unit], 0)
    linear_relu(second, hidden, features)
    linear(head, features, logits)
    return logits


def _copies(*layers: Any) -> tuple[np.ndarray, ...]:
    return tuple(each.detach().numpy().copy() for layer in layers for each in layer.parameters())


class Actor:
    """A copy of an actor-critic's weights as they are now."""

    def __init__(self, policy: ActorCritic) -> None:
        encoder = policy.features_extractor
        self.ends, self.eps = np.cumsum(encoder.layout)[:-1].tolist(), encoder.norm.eps
        self.own_sprite, self.sprite = _copies(encoder.own_sprite, encoder.sprite)
        self.objects = _copies(encoder.embed, encoder.project)
        self.trunk = _copies(encoder.first, encoder.norm, encoder.second, policy.action_net)

    def logits(self, features: np.ndarray) -> np.ndarray:
        """Of each choice, axis after axis."""
        own, sprites, objects, end = self.ends
        given = features[sprites:objects], features[objects:end], self.sprite
        pooled = _encode_objects(self.objects, *given)
        inputs = np.concatenate([self.own_sprite[int(features[0])], features[own:sprites], pooled])
        logits = _logits(self.trunk, self.eps, inputs)
        if not np.isfinite(logits).all():
            raise Diverged("a network's output is not finite")
        return logits
