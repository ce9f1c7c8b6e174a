"""Finding the game in made-up captures: every scale, filter, letterbox, bar and border."""

import numpy as np
import pytest
from PIL import Image

from pokemon.backends.desktop.viewport import Finder, find_viewport
from pokemon.backends.gameboy.console import Button
from pokemon.backends.gameboy.localisation import locate_in_room
from pokemon.backends.gameboy.state import START
from pokemon.backends.gameboy.text import GlyphReader

SHARP, SMOOTH, CUBIC = (Image.Resampling[name] for name in ("NEAREST", "BILINEAR", "BICUBIC"))


def window(picture, size, *, room=None, resample=SHARP, menu=0, border=False, retina=False, fill=0):
    if border:
        frame = np.random.default_rng(0).integers(0, 256, (56, 64, 3), np.uint8)
        frame = frame.repeat(4, axis=0).repeat(4, axis=1)
        frame[40:184, 48:208] = picture
        picture = frame
    width, height = room or size
    canvas = Image.new("RGB", (width, height + menu), (fill,) * 3)
    corner = (width - size[0]) // 2, menu + (height - size[1]) // 2
    canvas.paste(Image.fromarray(picture).resize(size, resample), corner)
    capture = np.array(canvas)
    capture[:menu] = 239
    capture[6 : max(menu - 6, 0), 10:150:3] = 30
    return capture.repeat(2, axis=0).repeat(2, axis=1) if retina else capture


LAYOUTS = {
    "native": {"size": (160, 144)},
    "native under a menu": {"size": (160, 144), "menu": 22},
    "triple": {"size": (480, 432)},
    "double, smoothed": {"size": (320, 288), "resample": SMOOTH},
    "one and a half": {"size": (240, 216), "resample": SMOOTH},
    "cubic": {"size": (640, 576), "resample": CUBIC},
    "stretched": {"size": (701, 433), "menu": 22},
    "full screen": {"size": (1200, 1080), "room": (1920, 1080)},
    "full screen, smoothed": {"size": (1200, 1080), "room": (1920, 1080), "resample": SMOOTH},
    "whole scale in a larger window": {"size": (480, 432), "room": (611, 500), "menu": 25},
    "tall window": {"size": (500, 450), "room": (500, 700), "menu": 22, "resample": SMOOTH},
    "grey margin": {"size": (400, 360), "room": (440, 400), "fill": 120},
    "border": {"size": (768, 672), "border": True, "menu": 22},
    "border, smoothed": {
        "size": (800, 700),
        "room": (1000, 700),
        "border": True,
        "resample": SMOOTH,
    },
    "retina": {"size": (480, 432), "menu": 28, "retina": True},
    "retina, smoothed": {"size": (480, 432), "menu": 28, "retina": True, "resample": SMOOTH},
}


@pytest.fixture(scope="module")
def scenes(new_bedroom):
    console = new_bedroom()
    room = console.picture()
    console.press(Button.A)
    console.wait(90)
    return room, console.picture(), GlyphReader(console.cartridge)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_room_and_its_text_are_found(scenes, layout):
    room, text_box, reader = scenes
    assert locate_in_room(Finder().picture(window(room, **layout))) == START
    text = reader.read(Finder().picture(window(text_box, **layout)))
    assert text.dialog == "A crate. It holds 151 spare bolts!"


def test_a_window_that_changes_is_followed(scenes):
    room, finder = scenes[0], Finder()
    for border in (False, True, False):
        found = finder.picture(window(room, (768, 672), border=border))
        assert np.array_equal(found, room)


@pytest.mark.parametrize(
    "capture",
    [
        np.zeros((432, 480, 3), np.uint8),
        np.random.default_rng(0).integers(0, 256, (432, 480, 3), np.uint8),
        np.full((50, 50, 3), 255, np.uint8),
    ],
    ids=["blank", "noise", "tiny"],
)
def test_what_is_not_the_game_is_not_found(capture):
    assert find_viewport(capture) is None
