"""The network that reads a scene from a frame, and its supervised loss.

It is convolutional throughout, in the manner of Zhou et al., "Objects as Points" (2019).
Each cell of 8×8 pixels says what ground it shows, where the
tiles begin, and whether the player or an object is centred near it, where exactly and its sprite.
"""

from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from megaman.agents.ppo_scenes.scenes import GROUNDS, HEIGHT, SPRITES, WIDTH
from megaman.agents.sb3 import refuse_divergence

CELL = 8
DOWN, RIGHT = HEIGHT // CELL, WIDTH // CELL
NEAR = 6
"""A cell answers for whatever is centred within this many pixels of its own centre."""
PLAYER, OBJECTS = 0, 1
GROUND, PHASE = 2, 2 + GROUNDS
"""A cell's outputs are logits of those two's presence, then logits of its ground, and then the
cosine and sine of how far it is along its tile."""
DETAILS = (2, 3, SPRITES)
"""Of what is near a cell: its shift from the centre, and logits of its facing and its sprite."""
GREY, CONTRAST = 96, 64
"""A pixel's mean and scale. Whatever lies outside the frame is that grey."""
UNKNOWN = -100
"""The label that torch's cross-entropy ignores."""
SETTLED = 300
"""Gradient steps, after which the batch normalisation keeps its statistics."""


class Patches(NamedTuple):
    """Arrays or tensors, for squares of 3×3 cells cut from frames."""

    pixels: Any
    """All that the cells see."""
    centres: Any
    """The middle cell's row and column in its frame."""
    near: Any
    """For each cell, whether the player is, and whether an object is."""
    details: Any
    """For each of the two: its shift right and down, its facing and its sprite."""
    ground: Any
    phase: Any


class Detector(nn.Module):
    """Three convolutions that see 36 pixels across, and heads for each cell.

    It learns on patches. ``SceneReader`` runs it on whole frames.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = (3, channels, 2 * channels, 3 * channels, 4 * channels)
        layers: list[nn.Module] = []
        for index, (size, stride) in enumerate(((4, 2), (4, 2), (3, 1), (1, 1))):
            before, after = widths[index : index + 2]
            convolution = nn.Conv2d(before, after, size, stride, bias=False)
            layers += [convolution, nn.BatchNorm2d(after, momentum=0.02), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers)
        self.cells = nn.Linear(widths[-1], PHASE + 2)
        nn.init.constant_(self.cells.bias[:GROUND], -6)  # Nearly every cell holds nothing.
        wide = 8 * channels
        self.details = nn.ModuleList(
            nn.Sequential(nn.Linear(widths[-1], wide), nn.ReLU(), nn.Linear(wide, sum(DETAILS)))
            for _ in (PLAYER, OBJECTS)
        )
        refuse_divergence(self.cells)

    def fused(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        """A convolution's weights and bias, with its normalisation folded in."""
        convolution, norm = self._layer(index)
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        bias = norm.bias - scale * norm.running_mean
        return convolution.weight * scale[:, None, None, None], bias

    def forward(self, pixels: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
        """The features of the patches' cells, which are those that the whole frame would give."""
        features = ((pixels.float() - GREY) / CONTRAST).permute(0, 3, 1, 2)
        for index in range(len(self.layers) // 3):
            convolution, norm = self._layer(index)
            if self.training and norm.num_batches_tracked < SETTLED:
                features = norm(convolution(features))
            else:
                features = functional.conv2d(features, *self.fused(index), convolution.stride)
            features = features.relu_()
            if index < 2:  # On a whole frame, the next layer's padding lies beyond the edge.
                features = features * _inside(centres, 2 - index, features.shape[-1])
        return features.permute(0, 2, 3, 1)

    def losses(self, patches: Patches) -> dict[str, torch.Tensor]:
        """How far what it sees is from the labels."""
        features, count = self(patches.pixels, patches.centres), len(patches.pixels)
        presence, ground, phase = self.cells(features).tensor_split([GROUND, PHASE], dim=-1)
        near = patches.near.float()
        bce = functional.binary_cross_entropy_with_logits(presence, near, reduction="sum")
        losses = {
            "presence": 3 * bce / count,
            "ground": 2 * functional.cross_entropy(ground.flatten(0, 2), patches.ground.flatten()),
            "phase": 4 * (phase - patches.phase).square().mean(),
        }
        for role, name in ((PLAYER, "player"), (OBJECTS, "objects")):
            cells = torch.nonzero(near[..., role], as_tuple=True)
            shift, facing, sprite = self.details[role](features[cells]).split(DETAILS, dim=1)
            target = patches.details[cells][:, role]
            loss = functional.smooth_l1_loss(shift * NEAR, target[:, :2], reduction="sum") / 2
            loss += functional.cross_entropy(sprite, target[:, 3].long(), reduction="sum") / 2
            if role == PLAYER:
                loss += functional.cross_entropy(facing, target[:, 2].long(), reduction="sum")
            losses[name] = loss / count
        return losses

    def _layer(self, index: int) -> tuple[Any, Any]:
        return self.layers[3 * index], self.layers[3 * index + 1]


def _inside(centres: torch.Tensor, a_cell: int, side: int) -> torch.Tensor:
    """Which of a patch's features lie in the frame, in a layer with so many across a cell."""
    places = centres[..., None] * a_cell + torch.arange(side).to(centres) - (side - a_cell) // 2
    inside = (places >= 0) & (places < centres.new_tensor([[DOWN], [RIGHT]]) * a_cell)
    return (inside[:, 0, :, None] & inside[:, 1, None])[:, None].float()
