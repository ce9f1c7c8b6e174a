"""Stored routes: reading them, and turning them into starting points for training."""

from pathlib import Path
from typing import NamedTuple

from megaman.backends import buttons
from megaman.backends.cartridge import Cartridge, Stage
from megaman.backends.fast_cpu.interpreter import Interpreter, convert_snapshot
from megaman.backends.retro.starts import Start, route_starts, stage_start
from megaman.backends.route_files import entry_of, game_route, read_presses
from megaman.stage.distance import distance_map
from megaman.stage.tiles import GridCell
from shared.errors import UserError
from shared.runs import Run


def shipped_route(stage: Stage) -> Path:
    """A stage with weapons has its part of the route through the whole game."""
    return game_route(stage) if stage.has_weapons else stage.routes / f"{stage.name}-route"


def load_route(stage: Stage, folder: Path | None = None) -> buttons.Presses:
    """The route in a run folder or, without one, the stage's shipped route."""
    run = Run.find(folder or shipped_route(stage), "megaman")
    with run.reading():
        presses, through = (
            read_presses(model := run.load_model()),
            run.config["settings"].get("stage"),
        )
        if stage.name in model.get("stages", ()):
            presses, through = (
                buttons.first_frames(presses, model["stages"][stage.name][1]),
                stage.name,
            )
    entry = entry_of(stage)
    if through != stage.name or buttons.first_frames(presses, buttons.length(entry)) != entry:
        raise UserError(f"{run.path} is not a route through {stage.title}; give one that is")
    return presses


def training_route(stage: Stage, folder: Path | None) -> buttons.Presses:
    """The route that episodes start along.

    A quick route trades health for time, so a stage may ship a second one that loses none.
    """
    unhurt = stage.routes / f"{stage.name}-unhurt-route"
    return load_route(stage, folder or (unhurt if unhurt.exists() else None))


def training_starts(cartridge: Cartridge, stage: Stage, folder: Path | None) -> list[Start]:
    """States along that route, ending with the first frame of the fight."""
    if starts := route_starts(cartridge, stage, training_route(stage, folder)):
        return starts
    raise UserError(f"the route in {folder} does not reach the boss; search on with --resume")


class Trace(NamedTuple):
    """Where a route goes."""

    path: list[GridCell]
    """The player's centre in each frame, except while rooms scroll."""
    cells: tuple[GridCell, ...]
    """Where he stands or climbs, in order."""


def trace_route(cartridge: Cartridge, stage: Stage, presses: buttons.Presses) -> Trace:
    """Follow a route from its landing in the stage."""
    console, start = Interpreter(cartridge), stage_start(cartridge, stage)
    console.load(convert_snapshot(start.snapshot))
    distances = distance_map(cartridge, stage.name)
    collision, path, cells = distances.collision, [], [distances.collision.start]
    for mask in buttons.each_frame(buttons.after_frames(presses, buttons.length(start.presses))):
        console.run(mask)
        state = console.state()
        if state.scrolling:
            continue
        path.append(collision.cell_at(state.screen, state.x, state.y))
        if state.supported and (cell := distances.cell_of(state)) != cells[-1]:
            cells.append(cell)
    return Trace(path, tuple(cells))
