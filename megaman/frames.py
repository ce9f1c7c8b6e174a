"""From the console's picture to the smaller frames that a policy sees."""

import numpy as np

from shared.jit import jit

SIDE = 84
STACK = 3


@jit()
def shrink(picture: np.ndarray) -> np.ndarray:
    """Each grey pixel is the mean brightness of its part of an RGB picture, so no shot is lost."""
    height, width, _ = picture.shape
    small = np.empty((SIDE, SIDE), np.uint8)
    sums = np.empty(width * 3, np.uint16)
    flat = picture.reshape(height, width * 3)
    for row in range(SIDE):
        top, bottom = row * height // SIDE, (row + 1) * height // SIDE
        sums[:] = 0
        for y in range(top, bottom):
            for index in range(width * 3):
                sums[index] += flat[y, index]
        for column in range(SIDE):
            left, right = column * width // SIDE, (column + 1) * width // SIDE
            total = 0.0
            for x in range(left, right):
                total += 0.299 * sums[3 * x] + 0.587 * sums[3 * x + 1] + 0.114 * sums[3 * x + 2]
            small[row, column] = total / ((bottom - top) * (right - left)) + 0.5
    return small


@jit()
def halve(picture: np.ndarray) -> np.ndarray:
    """Each colour pixel is the mean of four."""
    height, width, colours = picture.shape
    small = np.empty((height // 2, width // 2, colours), np.uint8)
    for row in range(height // 2):
        upper, lower = picture[2 * row], picture[2 * row + 1]
        for column in range(width // 2):
            left, right = 2 * column, 2 * column + 1
            for colour in range(3):
                total = upper[left, colour] + upper[right, colour]
                small[row, column, colour] = (
                    total + lower[left, colour] + lower[right, colour]
                ) >> 2
    return small
