"""The actor's past actions across a vertical scroll, which is seen in the frames alone.

The buttons do nothing for two seconds while the next room scrolls in. Training skips those steps,
so there the actor arrives with the actions that he left with, and on a ladder they tell it which
way he was going. Play cannot skip them, and gives it the same ones in place of those that it chose
meanwhile.
"""

from collections import deque

import numpy as np

SPEED = 2
"""Rows of a half-size frame, in each of the game's frames."""
STILL_BEFORE, STILL_AFTER = 44, 36
"""Frames from the buttons' last effect to the first whole step of movement, and from the last such
step to their next effect."""
LEAST_CHANGE = 0.05
"""The share of a frame's pixels that sprites alone do not change."""


def is_scrolling(older: np.ndarray, newer: np.ndarray, rows: int) -> bool:
    """Whether a frame is the one before it, moved up or down by so many rows."""
    older, newer = older[:, ::4], newer[:, ::4]
    changed = np.count_nonzero(older != newer)
    if changed < LEAST_CHANGE * newer.size or rows > len(newer) // 2:
        return False
    pairs = (older[rows:], newer[:-rows]), (older[:-rows], newer[rows:])
    return any(3 * np.count_nonzero(first != second) < changed for first, second in pairs)


class PastActions:
    """For one life."""

    def __init__(self, frame_skip: int) -> None:
        self.frame_skip = frame_skip
        self._recent: deque[np.ndarray] = deque(maxlen=1 + STILL_BEFORE // frame_skip)
        self._frames_left = -1

    def update(self, frames: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Take in an observation's frames and actions. Returns the actions for the actor."""
        self._recent.append(actions)
        if self._frames_left < 0:
            self._before = self._recent[0]
        scrolling = is_scrolling(frames[-2], frames[-1], SPEED * self.frame_skip)
        self._frames_left = STILL_AFTER if scrolling else self._frames_left - self.frame_skip
        return actions if self._frames_left < 0 else self._before
