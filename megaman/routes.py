"""Stored routes: reading them, and turning them into starting points for training."""

from pathlib import Path

import numpy as np

from megaman.backends import buttons
from megaman.backends.cartridge import Cartridge, Stage
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.starts import Start, route_starts, stage_start
from megaman.settings import MODELS
from megaman.stage.tiles import GridCell, read_collision_map
from shared.checkpoints import Tree
from shared.errors import UserError
from shared.runs import Run

LONGEST_ROUTE = 60 * 60 * 60
"""An hour of frames."""


def read_presses(model: Tree) -> buttons.Presses:
    """The buttons in a route's model."""
    if "buttons" not in model:
        raise UserError("this run holds a policy and not a route; give a run of --task route")
    masks, frames = (pairs := np.asarray(model["buttons"])).T
    whole = pairs.ndim == 2 and pairs.dtype.kind in "iu"
    if not whole or masks.min() < 0 or masks.max() >= 1 << buttons.BITS or frames.min() < 1:
        raise ValueError("its buttons are not pairs of a mask and a number of frames")
    if frames.sum(dtype=float) > LONGEST_ROUTE:
        raise ValueError("its route is over an hour long")
    return [[int(mask), int(count)] for mask, count in zip(masks, frames, strict=True)]


def load_route(stage: Stage, folder: Path | None = None) -> buttons.Presses:
    """The route in a run folder or, without one, the stage's shipped route."""
    run = Run.find(folder or MODELS / f"{stage.name}-route", "megaman")
    with run.reading():
        presses = read_presses(run.load_model())
    menu = buttons.first_frames(presses, buttons.length(stage.menu))
    if run.config["settings"].get("stage") != stage.name or menu != stage.menu:
        raise UserError(f"{run.path} is not a route through {stage.title}; give one that is")
    return presses


def training_route(stage: Stage, folder: Path | None) -> buttons.Presses:
    """The route that episodes start along.

    A quick route trades health for time, so a stage may ship a second one that loses none.
    """
    unhurt = MODELS / f"{stage.name}-unhurt-route"
    return load_route(stage, folder or (unhurt if unhurt.exists() else None))


def training_starts(cartridge: Cartridge, stage: Stage, folder: Path | None) -> list[Start]:
    """States along that route, ending with the first frame of the fight."""
    if starts := route_starts(cartridge, stage, training_route(stage, folder)):
        return starts
    raise UserError(f"the route in {folder} does not reach the boss; search on with --resume")


def route_cells(cartridge: Cartridge, stage: Stage, presses: buttons.Presses) -> list[GridCell]:
    """Where the player's centre is in each frame of a route, except while rooms scroll."""
    console, collision = Console(cartridge), read_collision_map(cartridge, stage)
    landed, cells = buttons.length(stage_start(cartridge, stage).presses), []
    for frame, mask in enumerate(buttons.each_frame(presses), start=1):
        console.run(mask)
        if frame >= landed and not (state := console.state()).scrolling:
            cells.append(collision.cell_at(state.screen, state.x, state.y))
    return cells
