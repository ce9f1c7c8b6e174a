"""Q-networks: from a stack of grey frames to a value for each of the five actions."""

import torch
from torch import nn
from torch.nn.functional import layer_norm

from minecraft.backends.sim.physics import Action
from minecraft.settings import MinecraftSettings
from shared.errors import UserError


class DuelingNetwork(nn.Module):
    """Wang et al. (2016). Its convolutions do not overlap, which makes them quick on a CPU."""

    def __init__(self, stack: int, rows: int, columns: int, hidden_size: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(stack, 32, 4, stride=4)
        self.conv2 = nn.Conv2d(32, 48, 2, stride=2)
        self.fc1 = nn.Linear(48 * (rows // 8) * (columns // 8), hidden_size)
        self.norm = nn.LayerNorm(hidden_size)
        self.fc2 = nn.Linear(hidden_size, hidden_size)
        self.head = nn.Linear(hidden_size, 1 + len(Action))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """Q-values: the state's value plus each action's advantage."""
        # Each frame gets one mean and contrast, so that light and fog matter little.
        x = layer_norm(frames.float(), frames.shape[-2:], eps=4.0)
        x = self.conv1(x.contiguous(memory_format=torch.channels_last)).relu_()
        x = self.conv2(x).relu_().flatten(1)
        x = self.norm(self.fc1(x)).relu_()
        value, advantages = self.head(self.fc2(x).relu_()).split([1, len(Action)], dim=1)
        return value + advantages - advantages.mean(dim=1, keepdim=True)


class NatureCNN(nn.Module):
    """The network of Mnih et al. (2015), which the classic preset uses."""

    def __init__(self, stack: int, rows: int, columns: int, hidden_size: int) -> None:
        super().__init__()
        rows, columns = (((side - 8) // 4 - 3) // 2 - 1 for side in (rows, columns))
        self.conv1 = nn.Conv2d(stack, 32, 8, stride=4)
        self.conv2 = nn.Conv2d(32, 64, 4, stride=2)
        self.conv3 = nn.Conv2d(64, 64, 3)
        self.fc1 = nn.Linear(64 * rows * columns, hidden_size)
        self.head = nn.Linear(hidden_size, len(Action))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """Q-values."""
        x = self.conv1(frames / 255).relu_()
        x = self.conv3(self.conv2(x).relu_()).relu_()
        return self.head(self.fc1(x.flatten(1)).relu_())


def build_network(settings: MinecraftSettings) -> nn.Module:
    """The untrained network that the settings describe."""
    settings.observation.check()
    kind, least_side = (NatureCNN, 36) if settings.network == "classic" else (DuelingNetwork, 8)
    stack, rows, columns = settings.observation.shape
    if min(rows, columns) < least_side:
        raise UserError(f"{columns}x{rows} frames are too small; give {least_side} a side")
    return kind(stack, rows, columns, settings.hidden_size)


def weight_shapes(settings: MinecraftSettings) -> dict[str, torch.Size]:
    """The shapes of that network's weights, found without the memory for them."""
    with torch.device("meta"):
        return {name: each.shape for name, each in build_network(settings).named_parameters()}


def count_weights(settings: MinecraftSettings) -> int:
    """The size of that network."""
    return sum(shape.numel() for shape in weight_shapes(settings).values())
