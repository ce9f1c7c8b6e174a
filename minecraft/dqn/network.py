"""Networks that rate the five actions from a stack of grey frames."""

import numpy as np
import torch
from torch import nn

from minecraft.settings import MinecraftSettings
from minecraft.world.physics import Action
from shared.checkpoints import check_weights
from shared.errors import UserError

MOST_PARAMETERS = 200_000_000


class SmallNetwork(nn.Module):
    """A dueling network. Its convolutions do not overlap, which makes them quick on a CPU."""

    LEAST_SIDE = 8

    def __init__(self, stack: int, rows: int, columns: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(stack, 32, 4, stride=4),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 48, 2, stride=2),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(48 * (rows // 8) * (columns // 8), hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, 1 + len(Action)),
        )

    @staticmethod
    def prepare(frames: torch.Tensor) -> torch.Tensor:
        """Give each frame one mean and contrast, so that light and fog matter little."""
        even = nn.functional.layer_norm(frames.float(), frames.shape[-2:], eps=4.0)
        return even.contiguous(memory_format=torch.channels_last)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """Q-values: the state's value plus each action's advantage."""
        value, advantages = self.layers(self.prepare(frames)).split([1, len(Action)], dim=1)
        return value + advantages - advantages.mean(dim=1, keepdim=True)


class ClassicNetwork(nn.Module):
    """Three convolutions and two linear layers."""

    LEAST_SIDE = 36

    def __init__(self, stack: int, rows: int, columns: int, hidden: int) -> None:
        super().__init__()
        rows, columns = (((side - 8) // 4 - 3) // 2 - 1 for side in (rows, columns))
        self.layers = nn.Sequential(
            nn.Conv2d(stack, 32, 8, stride=4),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 64, 4, stride=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(64, 64, 3),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(64 * rows * columns, hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, len(Action)),
        )

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """Q-values."""
        return self.layers(frames / 255)


def build_network(settings: MinecraftSettings) -> nn.Module:
    """The untrained network that the settings describe."""
    if sum(shape.numel() for shape in weight_shapes(settings)) > MOST_PARAMETERS:
        _, rows, columns = settings.sight.shape
        raise UserError(
            f"the network for {columns}x{rows} frames has over {MOST_PARAMETERS:,} weights; "
            "raise sight.shrink or lower dqn.hidden"
        )
    return _network(settings)


def weight_shapes(settings: MinecraftSettings) -> list[torch.Size]:
    """The shapes of that network's weights, found without the memory for them."""
    with torch.device("meta"):
        return [weights.shape for weights in _network(settings).parameters()]


def _network(settings: MinecraftSettings) -> nn.Module:
    settings.sight.check()
    kind = ClassicNetwork if settings.dqn.network == "classic" else SmallNetwork
    _, rows, columns = settings.sight.shape
    if min(rows, columns) < kind.LEAST_SIDE:
        raise UserError(
            f"{columns}x{rows} frames are too small; this network needs {kind.LEAST_SIDE} a side"
        )
    return kind(*settings.sight.shape, settings.dqn.hidden)


def read_weights(network: nn.Module) -> list[np.ndarray]:
    """A network's weights. On the CPU these are views, not copies."""
    return [weights.detach().cpu().numpy() for weights in network.parameters()]


def assign_weights(network: nn.Module, stored: object) -> None:
    """Set a network's weights from ``read_weights``."""
    arrays = check_weights(stored, (weights.shape for weights in network.parameters()))
    for weights, array in zip(network.parameters(), arrays, strict=True):
        weights.detach().copy_(torch.from_numpy(array))
