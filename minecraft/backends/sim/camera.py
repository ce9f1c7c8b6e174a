"""A perspective camera that looks straight down. Up in its picture is +z, and right is -x.

Seen from above, each opening is a rectangle on the screen, and all that lies below shows only
inside it. So drawing goes from near to far, in an ever smaller rectangle.
"""

import math

import numpy as np

from minecraft.backends.sim.physics import EYE_HEIGHT, GROUND, START, Record
from minecraft.settings import Preprocessing, Randomization
from shared.jit import jit

Scene = tuple[Record, np.ndarray, Record]
"""A body, its course and their appearance."""
Intrinsics = tuple[float, float, float]
"""The focal length, and the row and column straight below the eye, in pixels."""

FIELD_OF_VIEW = 70.0
"""Degrees from the top of the picture to its bottom."""
TEXELS = 16
WATER_DEPTH = 0.11
"""How far the water's surface is below the rim."""
WALL_SHADE = 0.7
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

SNOW, STONE, WATER, HAZE = range(4)
COLOURS = np.array([(240, 251, 251), (125, 125, 125), (48, 72, 200), (192, 216, 255)], np.float32)
GRAINS = np.array([5.0, 12.0, 8.0])
"""How far a texel of each material may be from its colour."""
PATTERNS = np.random.default_rng(0).uniform(-1, 1, (len(GRAINS), TEXELS, TEXELS))

APPEARANCE = np.dtype(
    [("colours", "f4", COLOURS.shape), ("textures", "f4", PATTERNS.shape), ("fog", "f8")]
)
"""How one fall is drawn. Fog is the share of contrast lost in each block of distance."""


def sample_appearance(vary: Randomization, rng: np.random.Generator) -> Record:
    """The plain game's appearance, or a random one within the given ranges."""
    appearance = np.empty(1, APPEARANCE)[0]
    uniforms = rng.random(3 + len(COLOURS) + PATTERNS.size * bool(vary.textures))
    _fill_appearance(appearance, uniforms, float(vary.textures), float(vary.light), float(vary.fog))
    return appearance


@jit()
def _fill_appearance(
    appearance: Record, uniforms: np.ndarray, textures: float, dimming: float, fog: float
) -> None:
    (dusk, mist, grain), tints = uniforms[:3], uniforms[3 : 3 + len(COLOURS)]
    light = 1 - 0.65 * dimming * dusk
    patterns = 2 * uniforms[3 + len(COLOURS) :] - 1 if textures else PATTERNS.flatten()
    for kind in range(len(COLOURS)):
        tint = 1 + textures * (0.35 * tints[kind] - 0.25)
        for channel in range(3):
            appearance["colours"][kind, channel] = min(COLOURS[kind, channel] * tint, 255) * light
    for index, (kind, row, column) in enumerate(np.ndindex(PATTERNS.shape)):
        strength = GRAINS[kind] * (1 + textures * (3 * grain - 1)) * light
        appearance["textures"][kind, row, column] = patterns[index] * strength
    appearance["fog"] = fog * mist * math.log(10) / (START[1] - GROUND)


@jit()
def material(level: int, levels: int) -> int:
    """The ground is snow. Floors alternate, so that a gap shows against what is below it."""
    return STONE if (levels - level) % 2 == 0 else SNOW


def intrinsics(observation: Preprocessing, whole: bool = False) -> Intrinsics:
    """Those of the part of the picture that the agent gets, or of the whole."""
    top, left = (0, 0) if whole else observation.window[:2]
    focal = observation.height / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
    return focal, observation.height / 2 - top, observation.width / 2 - left


@jit(fastmath=True)
def rasterize(canvas: np.ndarray, scene: Scene, camera: Intrinsics, mix: np.ndarray) -> None:
    """Fill a uint8 canvas with one channel: ``mix`` weighs red, green and blue."""
    (body, course, appearance), (focal, middle_row, middle_column) = scene, camera
    eye = body["y"] + EYE_HEIGHT
    top, bottom, left, right = 0, canvas.shape[0], 0, canvas.shape[1]
    haze = (appearance["colours"][HAZE] * mix).sum()
    texel_columns = np.empty(right, np.uint8)
    shades, lines = np.empty(TEXELS, np.uint8), np.empty((TEXELS, right), np.uint8)
    painted = np.empty(TEXELS, np.bool_)

    # Each level is a surface and then the walls of its hole. The water comes last.
    for layer in range(2 * body["level"], 2 * len(course) + 1):
        level = min(layer // 2, len(course) - 1)
        opening, wall, water = course[level], layer % 2 == 1, layer == 2 * len(course)
        kind = WATER if water else material(level, len(course))
        depth = WATER_DEPTH if level == len(course) - 1 else 1.0
        distance = max(eye - opening["top"] + (depth if wall or water else 0.0), 0.01)
        scale, clear = distance / focal, math.exp(-appearance["fog"] * distance)
        colour = (appearance["colours"][kind] * mix).sum() * (WALL_SHADE if wall else 1.0)
        colour = colour * clear + haze * (1 - clear)

        for column in range(left, right):
            x = body["x"] - (column + 0.5 - middle_column) * scale
            texel_columns[column] = math.floor(x * TEXELS) % TEXELS
        painted[:] = False  # Rows that cross the same row of texels are alike, and so are copied.
        first, last = np.uint64(left), np.uint64(right)  # Unsigned indices need no check.
        for row in range(top, bottom):
            z = body["z"] - (row + 0.5 - middle_row) * scale
            line = math.floor(z * TEXELS) % TEXELS
            if not painted[line]:
                painted[line] = True
                texels = appearance["textures"][kind, line]
                for texel in range(TEXELS):
                    shades[texel] = min(max(colour + clear * texels[texel] + 0.5, 0.0), 255.0)
                for pixel in range(first, last):
                    lines[line, pixel] = shades[texel_columns[pixel]]
            for pixel in range(first, last):
                canvas[row, pixel] = lines[line, pixel]

        half = opening["width"] / 2 / scale
        row_centre = middle_row - 0.5 - (opening["z"] - body["z"]) / scale
        column_centre = middle_column - 0.5 - (opening["x"] - body["x"]) / scale
        top = max(top, math.ceil(row_centre - half))
        bottom = min(bottom, math.ceil(row_centre + half))
        left = max(left, math.ceil(column_centre - half))
        right = min(right, math.ceil(column_centre + half))
        if top >= bottom or left >= right:
            return


@jit()
def shrink(canvas: np.ndarray, frame: np.ndarray) -> None:
    """Fill a frame with the rounded means of the canvas's squares."""
    side = len(canvas) // len(frame)
    if side == 2:  # The usual case, in a form that compiles to vector instructions.
        for row in range(len(frame)):
            upper, lower = canvas[2 * row].view(np.uint16), canvas[2 * row + 1].view(np.uint16)
            for column in range(frame.shape[1]):
                one, two = upper[column], lower[column]
                frame[row, column] = ((one & 255) + (one >> 8) + (two & 255) + (two >> 8) + 2) >> 2
        return
    for row, column in np.ndindex(frame.shape):
        total = 0
        for down, across in np.ndindex(side, side):
            total += canvas[row * side + down, column * side + across]
        frame[row, column] = total * (1 / side**2) + 0.5


def render_rgb(scene: Scene, observation: Preprocessing) -> np.ndarray:
    """The whole picture, in colour."""
    channels = np.empty((3, observation.height, observation.width), np.uint8)
    for canvas, mix in zip(channels, np.eye(3, dtype=np.float32), strict=True):
        rasterize(canvas, scene, intrinsics(observation, whole=True), mix)
    return np.dstack(tuple(channels))


def to_frame(picture: np.ndarray, observation: Preprocessing) -> np.ndarray:
    """What the agent sees of a game's RGB picture."""
    top, left, rows, columns = observation.window
    grey = picture[top : top + rows, left : left + columns] @ LUMA
    frame = np.empty(observation.shape[1:], np.uint8)
    shrink(np.rint(grey).astype(np.uint8), frame)
    return frame
