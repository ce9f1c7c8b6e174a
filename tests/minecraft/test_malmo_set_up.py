"""Malmo's own settings: view bobbing, the render distance, and the command that sets them up."""

import numpy as np
import pytest
from lxml import etree

from minecraft import play, tools
from minecraft.backends.malmo import mission, stand_in
from minecraft.backends.malmo.stand_in import Quirks, StandIn
from minecraft.backends.sim.course import Block
from minecraft.backends.sim.generator import pool_course, sample_course
from minecraft.presets import task_settings

OPTIONS = "version:922\nfov:0.5\nrenderDistance:6\nbobView:true\nrenderClouds:true\nlastServer:\n"
SET_UP = "version:922\nfov:0.0\nrenderDistance:16\nbobView:true\nrenderClouds:false\nlastServer:\n"


def built(course, blocks=None, **quirks):
    xml = etree.fromstring(mission.write_mission(course, task_settings(), None))
    blocks = blocks or stand_in.Blocks()
    for cuboid in xml.iter("{*}DrawCuboid"):
        blocks.draw(cuboid)
    return stand_in.Mission(xml, blocks, Quirks(**quirks))


@pytest.mark.parametrize("given", ["", "Minecraft", "Minecraft/run/options.txt"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_set_up_changes_three_lines_once(tmp_path, capsys, given, newline):
    (path := tmp_path / "Minecraft/run/options.txt").parent.mkdir(parents=True)
    path.write_text(OPTIONS, encoding="utf-8", newline=newline)
    for words in ("renderDistance from '6' to 16", "set up already"):
        assert tools.main(["set-up-malmo", str(tmp_path / given)]) == 0
        assert words in capsys.readouterr().out
        assert path.read_text(encoding="utf-8") == SET_UP


def test_set_up_adds_what_is_missing_and_leaves_other_files_alone(tmp_path, refusal):
    (path := tmp_path / "options.txt").write_bytes(b"version:922")
    assert tools.main(["set-up-malmo", str(path)]) == 0
    assert path.read_bytes() == b"version:922\nrenderDistance:16\nrenderClouds:false\nfov:0.0\n"
    path.write_bytes(b"my notes")
    assert "not Minecraft's" in refusal(tools.main, "set-up-malmo", path)
    assert path.read_bytes() == b"my notes"


def test_play_names_a_short_render_distance(steady_clock, refusal):
    with StandIn(quirks=Quirks(busy=0, render_distance=6)) as server:
        flags = ["--headless", "--backend", "malmo", "--port", server.port, "--policy", "idle"]
        line = refusal(play.main, *flags)
    assert "render distance" in line and "set-up-malmo" in line


@pytest.mark.parametrize(("bobbing", "row"), [(True, 128 - 24), (False, 128)])
def test_the_stand_in_bobs_unless_told_not_to(bobbing, row):
    fall = built(pool_course("drop", 0, 0), bobbing=bobbing)
    for _ in range(60):
        fall._fall(0.0, 0.0)
    fall.shown = fall.body
    picture = np.frombuffer(fall.frame(), np.uint8).reshape(256, 256, 3)[::-1]
    assert (np.argwhere(picture[..., 0] < 100) + 0.5).mean(axis=0) == pytest.approx(
        (row, 128), abs=1
    )


def test_missions_build_generated_courses_with_no_lava_against_water():
    blocks, kinds = stand_in.Blocks(), set()
    for seed in range(20):
        course = sample_course("course", np.random.default_rng(seed))
        blocks.layers = {y: layer for y, layer in blocks.layers.items() if y < 4}
        rebuilt = built(course, blocks).course
        assert rebuilt["top"].tolist() == course["top"].tolist()
        assert np.array_equal(rebuilt["blocks"], course["blocks"])
        ground, bed = blocks.layers[3], blocks.layers[2]
        lava, water = np.argwhere(ground == "lava"), np.argwhere(ground == "water")
        assert (abs(lava[:, None] - water).sum(axis=2) > 1).all()
        assert np.array_equal(bed != mission.POOL_BED, ground == "lava")
        assert (course["blocks"][-1][ground == "magma"] == Block.LAVA).all()
        kinds |= set(ground.flat)
    assert kinds == {"snow", "water", "lava", "magma"}
