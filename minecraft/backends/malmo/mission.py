"""The mission's XML, and its check against Malmo's schemas."""

import os
from pathlib import Path

import numpy as np
from lxml import etree

from minecraft.backends.sim.camera import STONE, material
from minecraft.backends.sim.course import PLACES, corners
from minecraft.backends.sim.physics import GROUND, START
from minecraft.settings import MinecraftSettings
from shared.errors import UserError

TEMPLATE = Path(__file__).with_name("mission.xml").read_text()
POOL_BED = "dirt"
"""Only a player in the pool can touch it. One who dies on the rim touches the water too."""
FLOOR = (-40, -40, 40, 40)
GRID = range(PLACES.start - 1, PLACES.stop + 1)
"""The ground that the game reports block by block, on each axis. Every pool lies within it."""
COMMANDS = {"keys": "<ContinuousMovementCommands/>", "teleports": "<DiscreteMovementCommands/>"}


def write_mission(
    course: np.ndarray, settings: MinecraftSettings, old_floors: list[int] | None
) -> str:
    """One drop. Malmo reuses its world, so the last drop's pool and ``old_floors`` are erased.

    With ``None`` for them, nothing is known of the world and Malmo is told to make a new one.
    """
    cuboids = [_layer(FLOOR, top, "air") for top in old_floors or ()]
    for level, opening in enumerate(course[:-1]):
        block = "stone" if material(level, len(course)) == STONE else "snow"
        top = int(opening["top"])
        cuboids += [_layer(FLOOR, top, block), _layer(corners(opening), top, "air")]
    cuboids.append(_layer((GRID[0], GRID[0], GRID[-1], GRID[-1]), GROUND, "snow"))
    cuboids.append(_layer(corners(course[-1]), GROUND, "water"))
    text = TEMPLATE.format(
        new_world=str(old_floors is None).lower(),
        cuboids="".join(cuboids),
        start=START,
        low=GRID[0],
        high=GRID[-1],
        picture=settings.observation,
        commands=COMMANDS[settings.controls.moves] + "<ChatCommands/>" * (len(course) > 1),
        pool_bed=POOL_BED,
    )
    mission = etree.fromstring(text, etree.XMLParser(remove_blank_text=True, remove_comments=True))
    if folder := os.environ.get("MALMO_XSD_PATH"):
        check_mission(mission, folder)
    return str(etree.tostring(mission, encoding="unicode", pretty_print=True))


def _layer(area: tuple[int, int, int, int], top: int, block: str) -> str:
    (x1, z1, x2, z2), y = area, top - 1
    return f'<DrawCuboid x1="{x1}" y1="{y}" z1="{z1}" x2="{x2}" y2="{y}" z2="{z2}" type="{block}"/>'


def check_mission(mission: etree._Element, folder: str) -> None:
    """Refuse a mission that the schemas in a folder refuse. Malmo would only answer "busy"."""
    cure = "point MALMO_XSD_PATH at Malmo 0.37's Schemas folder, or unset it"
    try:
        etree.XMLSchema(file=os.path.join(folder, "Mission.xsd")).assertValid(mission)
    except etree.DocumentInvalid as error:
        raise UserError(f"the schemas in {folder} refuse the mission ({error}); {cure}") from None
    except etree.LxmlError as error:
        raise UserError(f"cannot read the schemas in {folder} ({error}); {cure}") from None
