"""The replay buffer. It keeps each frame once, and builds stacks when they are sampled."""

from typing import NamedTuple

import numpy as np

from shared.checkpoints import Tree
from shared.errors import UserError

MOST_BYTES = 4_000_000_000


class Batch(NamedTuple):
    """Sampled transitions."""

    frames: np.ndarray
    """One more than a stack: all but the last are the observation, all but the first the next."""
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray


class ReplayBuffer:
    """A ring of rows, each with one transition of every environment."""

    def __init__(self, buffer_size: int, num_envs: int, shape: tuple[int, int, int]) -> None:
        self.stack, height, width = shape
        size = max(buffer_size // num_envs, self.stack + 1), num_envs
        if size[0] * num_envs * height * width > MOST_BYTES:
            raise UserError(f"{buffer_size:,} such frames take over 4 GB; lower --buffer-size")
        self.arrays: dict[str, np.ndarray] = {
            "frames": np.zeros((*size, height, width), np.uint8),
            "elapsed": np.zeros(size, np.int64),
            "actions": np.zeros(size, np.int64),
            "rewards": np.zeros(size, np.float32),
            "terminated": np.zeros(size, bool),
        }
        self.count = 0
        """Rows added so far."""

    def add(self, *row: np.ndarray) -> None:
        """Add the newest frames and the episodes' steps before an action, and what followed."""
        for array, values in zip(self.arrays.values(), row, strict=True):
            array[self.count % len(array)] = values
        self.count += 1

    def sample(self, batch_size: int, rng: np.random.Generator) -> Batch:
        """Uniformly random transitions. Needs two rows, and may give fewer than asked."""
        frames, elapsed, actions, rewards, terminated = self.arrays.values()
        capacity, num_envs = elapsed.shape
        oldest = 0 if self.count <= capacity else self.count - capacity + self.stack - 1
        rows = rng.integers(oldest, self.count - 1, batch_size) % capacity
        envs = rng.integers(num_envs, size=batch_size)
        # A live game that was lost in mid-fall leaves a step with neither an end nor a next frame.
        whole = terminated[rows, envs] | (elapsed[(rows + 1) % capacity, envs] > 0)
        rows, envs = rows[whole], envs[whole]
        # A stack that would reach back past its episode's start repeats the first frame.
        offsets = np.maximum(np.arange(1 - self.stack, 2), -elapsed[rows, envs, None])
        stacks = frames[(rows[:, None] + offsets) % capacity, envs[:, None]]
        return Batch(stacks, actions[rows, envs], rewards[rows, envs], terminated[rows, envs])

    def state(self) -> Tree:
        """The rows that are in use."""
        return {"count": self.count, **{k: rows[: self.count] for k, rows in self.arrays.items()}}

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``, whose arrays are let go of as they are copied."""
        self.count = int(state["count"])
        for name, array in self.arrays.items():
            array[: self.count], state[name] = state[name], None
