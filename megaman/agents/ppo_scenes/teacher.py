"""The scripted teacher: it reads the distance map, and hints at the way on when a policy is stuck.

Chance alone seldom holds jump for the five steps that a high ledge takes. The hints are targets of
an imitation loss that anneals away, as in Schmitt et al., "Kickstarting Deep Reinforcement
Learning" (2018). The teacher never presses a button, and play has none.
"""

import numpy as np

from megaman.backends.buttons import DOWN, LEFT, RIGHT, UP
from megaman.backends.memory import GameState
from megaman.env import AXES, CHOICES
from megaman.rewards import RewardTracker
from megaman.stage.distance import DistanceMap
from megaman.stage.tiles import TILE, GridCell, Tile

PATIENCE = (15, 60)
"""Steps without progress before it hints, at the start of the warm-up and after it."""
SURE_AFTER = 30
"""Further steps, after which a hint has its full weight."""
NO_HINT = np.zeros(CHOICES, np.float32)


def weighted_hint(tracker: RewardTracker, patience: float) -> np.ndarray:
    """The target of the imitation loss: nothing, until the player has been stuck for a while."""
    progress = tracker.progress
    if (stuck := progress.steps - progress.closest_step - patience) <= 0 or not progress.foothold:
        return NO_HINT
    return min(stuck / SURE_AFTER, 1) * hint(tracker.state, progress.foothold, tracker.distances)


def hint(state: GameState, foothold: GridCell, distances: DistanceMap) -> np.ndarray:
    """The probability that it gives each choice, axis after axis.

    ``foothold`` is where the player last stood or climbed.
    """
    probabilities = np.zeros(CHOICES, np.float32)
    if target := distances.nearer.get(foothold):
        way, jump = _towards(state, target, distances)
        probabilities[len(AXES[0]) + AXES[1].index(way)] = 1
        probabilities[-2:] = 1 - jump, jump
        probabilities[0] = state.climbing  # Firing stops a climb. Elsewhere it has no view on that.
    return probabilities


def _towards(state: GameState, target: GridCell, distances: DistanceMap) -> tuple[int, float]:
    collision, cell = distances.collision, distances.cell_of(state)
    down, across = collision.offset(cell, target)
    pixels = (cell[2] + across) * TILE + TILE // 2 - state.x
    sideways = RIGHT if pixels > 3 else LEFT if pixels < -3 else 0
    if state.climbing:
        return (DOWN if down > 0 else UP), 0.3 * bool(across and down >= 0)
    if collision.tiles[cell] == Tile.LADDER and not across and down <= 0:
        return UP, 0
    if not state.standing:
        return sideways, state.rising
    if down > 0 and not across:
        floor = collision.beside(cell, 1, 0)
        on_ladder = floor and collision.tiles[floor] == Tile.LADDER
        return DOWN if on_ladder else (0, RIGHT, LEFT)[distances.slope(cell)], 0
    return sideways, 0.5 * (down < 0 or abs(across) > 1 + down)
