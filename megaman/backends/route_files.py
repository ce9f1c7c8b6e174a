"""The buttons in stored routes. The one through the whole game leads into the later stages."""

import functools
from pathlib import Path

import numpy as np

from megaman.backends import buttons
from megaman.backends.cartridge import PRACTICE_STAGES, Stage
from shared.checkpoints import Tree
from shared.errors import UserError
from shared.runs import Run

LONGEST_ROUTE = 3 * 60 * 60 * 60
"""Three hours of frames."""


def read_presses(model: Tree) -> buttons.Presses:
    """The buttons in a route's model."""
    if "buttons" not in model:
        raise UserError("this run holds a policy and not a route; give a run of --task route")
    masks, frames = (pairs := np.asarray(model["buttons"])).T
    whole = pairs.ndim == 2 and pairs.dtype.kind in "iu"
    if not whole or masks.min() < 0 or masks.max() >= 1 << buttons.BITS or frames.min() < 1:
        raise ValueError("its buttons are not pairs of a mask and a number of frames")
    if frames.sum(dtype=float) > LONGEST_ROUTE:
        raise ValueError("its route is over three hours long")
    return [[int(mask), int(count)] for mask, count in zip(masks, frames, strict=True)]


def game_route(stage: Stage) -> Path:
    """The shipped route through the whole game that a stage is part of."""
    return stage.routes / ("practice-game-route" if stage.name in PRACTICE_STAGES else "game-route")


def entry_of(stage: Stage) -> buttons.Presses:
    """The buttons from power-on that lead into a stage."""
    return stage.menu or _entry(game_route(stage), stage.name)


@functools.cache
def _entry(folder: Path, stage: str) -> buttons.Presses:
    model = Run.open(folder, "megaman").load_model()
    return buttons.first_frames(read_presses(model), model["stages"][stage][0])
