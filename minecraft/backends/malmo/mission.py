"""The mission's XML, and its check against Malmo's schemas."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from lxml import etree
from lxml.builder import ElementMaker

from minecraft.backends.sim.camera import STONE, material
from minecraft.backends.sim.course import PLACES, corners
from minecraft.backends.sim.physics import GROUND, START
from shared.errors import UserError

NAMESPACE = "http://ProjectMalmo.microsoft.com"
E = ElementMaker(namespace=NAMESPACE, nsmap={None: NAMESPACE})

FLAT_SNOW = "3;7,2*3,80;1;"
"""Bedrock, two layers of dirt and one of snow, whose surface is y = 4."""
POOL_BED = "dirt"
"""Only a player in the pool can touch it. One who dies on the rim touches the water too."""
FLOOR_REACH = 40
GRID = range(PLACES.start - 1, PLACES.stop + 1)
"""The ground that the game reports block by block, on each axis. Every pool lies within it."""
TIME_LIMIT_MS = 7_000


def write_mission(
    course: np.ndarray,
    observation: ObservationSettings,
    controls: Controls,
    old_floors: Sequence[int] | None,
) -> str:
    """One drop. Malmo reuses its world, so the last drop's pool and ``old_floors`` are erased.

    With ``None`` for them, nothing is known of the world and Malmo is told to make a new one.
    """
    size = E.Width(str(observation.width)), E.Height(str(observation.height))
    teleports = settings.controls.moves == "teleports"
    low, high = (_numbers(x=at, y=GROUND - 1, z=at) for at in (GRID[0], GRID[-1]))
    grid = E.min(low), E.max(high)
    start = _numbers(x=START[0], y=START[1], z=START[2], pitch=90, yaw=0)
    mission = E.Mission(
        E.About(E.Summary("Land in the water")),
        E.ServerSection(
            E.ServerInitialConditions(
                E.Time(E.StartTime("6000"), E.AllowPassageOfTime("false")),
                E.Weather("clear"),
                E.AllowSpawning("false"),
            ),
            E.ServerHandlers(
                E.FlatWorldGenerator(
                    generatorString=FLAT_SNOW, forceReset=str(old_floors is None).lower()
                ),
                E.DrawingDecorator(*_drawing(course, old_floors or ())),
                E.ServerQuitFromTimeUp(timeLimitMs=str(TIME_LIMIT_MS), description="time_up"),
                E.ServerQuitWhenAnyAgentFinishes(),
            ),
        ),
        E.AgentSection(
            E.Name("Diver"),
            E.AgentStart(E.Placement(start)),
            E.AgentHandlers(
                E.ObservationFromFullStats(),
                E.ObservationFromGrid(
                    E.Grid(
                        *(E(end, _numbers(x=at, y=GROUND - 1, z=at)) for end, at in grid.items()),
                        name="ground",
                        absoluteCoords="true",
                    )
                ),
                E.VideoProducer(
                    E.Width(str(observation.width)),
                    E.Height(str(observation.height)),
                    want_depth="false",
                ),
                E.RewardForMissionEnd(
                    E.Reward(description="landed", reward="1"), rewardForDeath="-1"
                ),
                E.DiscreteMovementCommands() if teleports else E.ContinuousMovementCommands(),
                *([E.ChatCommands()] if len(course) > 1 else []),
                E.AgentQuitFromTouchingBlockType(E.Block(type=POOL_BED, description="landed")),
            ),
            mode="Survival",
        ),
    )
    if folder := os.environ.get("MALMO_XSD_PATH"):
        check_mission(mission, Path(folder))
    return str(etree.tostring(mission, encoding="unicode", pretty_print=True))


def _drawing(course: np.ndarray, old_floors: Sequence[int]) -> list[etree._Element]:
    whole = (-FLOOR_REACH, -FLOOR_REACH, FLOOR_REACH, FLOOR_REACH)
    cuboids = [_layer(whole, top, "air") for top in old_floors]
    for level, opening in enumerate(course[:-1]):
        block = "stone" if material(level, len(course)) == STONE else "snow"
        top = int(opening["top"])
        cuboids += [_layer(whole, top, block), _layer(corners(opening), top, "air")]
    ground = (GRID[0], GRID[0], GRID[-1], GRID[-1])
    return [*cuboids, _layer(ground, GROUND, "snow"), _layer(corners(course[-1]), GROUND, "water")]


def _layer(area: tuple[int, int, int, int], top: int, block: str) -> etree._Element:
    x1, z1, x2, z2 = area
    return E.DrawCuboid(_numbers(x1=x1, y1=top - 1, z1=z1, x2=x2, y2=top - 1, z2=z2), type=block)


def _numbers(**attributes: float) -> dict[str, str]:
    return {name: str(number) for name, number in attributes.items()}


def check_mission(mission: etree._Element, folder: Path) -> None:
    """Refuse a mission that the schemas in a folder refuse. Malmo would only answer "busy"."""
    schema = _schema(folder)
    if not schema.validate(mission):
        raise UserError(
            f"the schemas in {folder} refuse the mission ({schema.error_log[0].message}); "
            "point MALMO_XSD_PATH at those of Malmo 0.37"
        )


@functools.cache
def _schema(folder: Path) -> etree.XMLSchema:
    try:
        return etree.XMLSchema(file=str(folder / "Mission.xsd"))
    except etree.LxmlError as error:
        raise UserError(
            f"cannot read the schemas in {folder} ({error}); "
            "point MALMO_XSD_PATH at Malmo's Schemas folder, or unset it"
        ) from None
