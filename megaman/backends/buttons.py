"""Button masks, and the lists of ``[mask, frames]`` pairs that make up a replay."""

from collections.abc import Iterable, Iterator, Sequence

# Bit i is stable-retro's NES button i.
B, SELECT, START, UP, DOWN, LEFT, RIGHT, A = 1, 4, 8, 16, 32, 64, 128, 256
BITS = 9
NAMES = {"left": LEFT, "right": RIGHT, "up": UP, "down": DOWN, "jump": A, "shoot": B}

Presses = list[list[int]]


def append(presses: Presses, mask: int, frames: int) -> None:
    """Add to a list, merging with its last pair if the mask is the same."""
    if presses and presses[-1][0] == mask:
        presses[-1] = [mask, presses[-1][1] + frames]
    elif frames:
        presses.append([mask, frames])


def joined(*parts: Iterable[Sequence[int]]) -> Presses:
    """Several lists, one after another."""
    presses: Presses = []
    for part in parts:
        for mask, frames in part:
            append(presses, mask, frames)
    return presses


def length(presses: Presses) -> int:
    """How many frames a list lasts."""
    return sum(frames for _, frames in presses)


def each_frame(presses: Presses) -> Iterator[int]:
    """The mask of every frame."""
    for mask, frames in presses:
        for _ in range(frames):
            yield mask


def first_frames(presses: Presses, count: int) -> Presses:
    """The list cut short after ``count`` frames."""
    kept: Presses = []
    for mask, frames in presses:
        append(kept, mask, min(frames, count))
        count -= min(frames, count)
    return kept
