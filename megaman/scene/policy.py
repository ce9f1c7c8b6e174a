"""Eyes and brain joined into one stable-baselines3 policy, from pixels to buttons."""

import functools
from typing import Any

import gymnasium
import numpy as np
import torch

from megaman.env import ACTIONS
from megaman.ppo.network import refuse_divergence, set_weights
from megaman.scene.brain import Brain, Thinking, brain_options
from megaman.scene.camera import FRAME_SHAPE, VIEWS, View
from megaman.scene.eyes import Eyes
from megaman.scene.percept import PERCEPTS, perceive
from megaman.settings import Learning
from shared.checkpoints import Tree


class Looking(Thinking):
    """The brain's features, of the scenes that the eyes read."""

    def __init__(self, space: gymnasium.Space[Any], hidden: int, eyes: Eyes) -> None:
        super().__init__(space, hidden)
        self.eyes = eyes
        # A frame stays in the stack for three steps, and is read once.
        self._scene = functools.lru_cache(maxsize=64)(self._read)

    def forward(self, views: dict[str, torch.Tensor]) -> torch.Tensor:  # type: ignore[override]
        """Features of a batch of views."""
        frames, actions = (
            views["frames"].byte().cpu().numpy(),
            views["actions"].long().cpu().numpy(),
        )
        scenes = np.array([[self._scene(frame.tobytes()) for frame in stack] for stack in frames])
        return super().forward(torch.as_tensor(perceive(scenes, actions)).to(self.first.weight))

    def _read(self, frame: bytes) -> np.void:
        pixels = torch.tensor(np.frombuffer(frame, np.uint8)).reshape(1, *FRAME_SHAPE)
        with torch.inference_mode():
            return self.eyes.read(self.eyes(pixels.to(self.first.weight.device)))[0]


def chances(policy: Brain, view: View) -> np.ndarray:
    """Of each choice, axis after axis. The policy's ``get_distribution`` gives the same, slower."""
    with torch.inference_mode():
        batch = {key: torch.as_tensor(part[None]) for key, part in view.items()}
        logits = policy.action_net(
            policy.mlp_extractor.forward_actor(policy.features_extractor(batch))
        )
    axes = np.split(logits[0].numpy(), np.cumsum(ACTIONS.nvec)[:-1])
    weights = [np.exp(axis - axis.max()) for axis in axes]
    return np.concatenate([axis / axis.sum() for axis in weights])


def rebuild(learning: Learning, model: Tree) -> Brain:
    """A policy for play, on ``InColour``'s observations."""
    options = brain_options(learning)
    options.update(ortho_init=False, normalize_images=False)
    brain, eyes = Brain(PERCEPTS, ACTIONS, lambda _: 0, **options), Eyes(learning.channels)
    set_weights(brain, model["brain"])
    set_weights(eyes, model["eyes"])
    eyes.fuse()
    options["features_extractor_class"] = Looking
    options["features_extractor_kwargs"] |= {"eyes": eyes}
    policy = Brain(VIEWS, ACTIONS, lambda _: 0, **options)
    policy.load_state_dict(policy.state_dict() | brain.state_dict())
    policy.set_training_mode(False)
    refuse_divergence(policy.action_net)
    return policy
