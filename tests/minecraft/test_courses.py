"""Generated courses, and those that users draw."""

import json
import re
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import minecraft
from minecraft import play, tools
from minecraft.backends.sim.course import REACH, Block, fits, list_openings, patches, solid_course
from minecraft.backends.sim.course_file import checksum, parse_course, to_text
from minecraft.backends.sim.generator import sample_course
from minecraft.backends.sim.physics import Status, new_body, tick
from minecraft.policies import Idle, Oracle
from minecraft.presets import task_settings
from minecraft.settings import Preprocessing, Randomization
from shared.errors import UserError

TEXT = """\
floor 120
#########
#..######
#..###...
######...
######...

ground
#####LL
WWW##LL
WWWL###
"""
MANUAL = (Path(minecraft.__file__).parent / "docs/courses.md").read_text(encoding="utf-8")


def generated(count):
    return [sample_course("course", np.random.default_rng(seed)) for seed in range(count)]


def landed(baseline, courses):
    settings = replace(task_settings("course"), observation=Preprocessing(crop=8))
    seeds = [0] * len(courses)
    return baseline(settings).play_batch(seeds, Randomization(), courses=courses).landed


@pytest.fixture
def course_file(tmp_path):
    def write(text=TEXT):
        (path := tmp_path / "course.txt").write_bytes(text.encode())
        return path

    return write


def test_generated_courses_are_varied_and_the_oracle_solves_them_all():
    courses = generated(200)
    assert len({*map(checksum, courses)}) == 200
    assert {*map(len, courses)} == {1, 2, 3, 4, 5}
    floors = np.concatenate([course[:-1] for course in courses])
    assert ((floors["blocks"] == Block.AIR).sum(axis=(1, 2)) > 150).mean() > 0.1, "ledges"
    assert (floors["count"] > 2).mean() > 0.3, "several gaps, or odd shapes"
    assert np.mean([Block.LAVA in course["blocks"] for course in courses]) > 0.5
    assert landed(Oracle, courses).all()
    assert landed(Idle, courses).mean() < 0.05


def test_a_seed_keeps_its_dropper():
    course = sample_course("dropper", np.random.default_rng(1_000_000))
    assert course[["x", "z", "top"]].tolist() == [
        (-2.5, -1.5, 145),
        (-1.5, 0.5, 94),
        (-0.5, 2.5, 54),
        (-2.5, 3.5, 4),
    ]


def test_patches_tile_a_floor_and_openings_hold_every_place_that_a_body_fits():
    rng = np.random.default_rng(0)
    for floor in np.concatenate(generated(12)):
        blocks = np.full_like(floor["blocks"], floor["blocks"][0, 0])
        for block, x1, z1, x2, z2 in patches(floor):
            area = blocks[x1 + REACH : x2 + REACH + 1, z1 + REACH : z2 + REACH + 1]
            assert (area == blocks[0, 0]).all()
            area[:] = block
        assert np.array_equal(blocks, floor["blocks"])
        low, high = np.hsplit(floor["openings"][: floor["count"]], 2)
        for place in rng.uniform(-3, 3, (40, 2)) + np.array([floor["x"], floor["z"]]):
            inside = ((low <= place - 0.3) & (place + 0.3 <= high + 1)).all(axis=1).any()
            assert inside == fits(floor, *place, 0.3)


@pytest.mark.parametrize(
    ("x", "status"), [(0.69, Status.LANDED), (0.71, Status.CRASHED), (1.5, Status.CRASHED)]
)
def test_touching_lava_is_a_crash(x, status):
    course, body = solid_course([]), new_body()
    course["blocks"][0, REACH : REACH + 2, REACH] = Block.WATER, Block.LAVA
    list_openings(course)
    body["x"] = x
    for _ in range(90):
        tick(body, course, 0.0, 0.0)
    assert body["status"] == status


def test_a_drawing_is_centred_and_lies_as_the_player_sees_it(course_file):
    text = "ground\nWW###\nWW###\n#####\n#####\n####L"
    (ground,) = parse_course(text, "a")
    assert patches(ground) == [(Block.LAVA, -2, -2, -2, -2), (Block.WATER, 1, 1, 2, 2)]
    env = gymnasium.make("GameAgents/MinecraftCourse-v0", course=course_file(text))
    frame = env.reset(seed=0)[0][-1].astype(int)
    water, lava = np.argwhere(frame > 145).mean(axis=0), np.argwhere(frame < 120).mean(axis=0)
    assert (water < lava).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.rstrip(),
        lambda text: text.swapcase(),
        lambda text: text.replace("\n", " \t\n\n\t"),
        lambda text: re.sub("([#.WL])", "\\1\t", text),
        lambda text: text.replace("120", "\t120:  // the only floor"),
    ],
)
def test_layout_does_not_matter(course_file, change):
    drawn = minecraft.load("idle", course=course_file(change(TEXT))).make_env().unwrapped.batch
    assert checksum(drawn.drawn_course) == checksum(parse_course(TEXT, "a"))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "no ground"),
        ("###\n", 1, "heading"),
        (TEXT.replace("120", "high"), 1, "heading"),
        (TEXT.replace("120", "181"), 1, "9 to 180"),
        (TEXT.replace("120", "0"), 1, "9 to 180"),
        (TEXT.replace("120", "9" * 5000), 1, "heading"),
        (TEXT.replace("#..###.", "#..#x#."), 4, "'x' in column 5"),
        (TEXT.replace("#..###.", "#..#\x1b#."), 4, "'\\x1b' in column 5"),
        (TEXT.replace("#..###.", "#..#W#."), 4, "'W' in column 5"),
        (TEXT.replace("WWWL", "WWW."), 11, "'.' in column 4"),
        (TEXT.replace("#..###.", "#  ###."), 4, "spaces do not count"),
        (TEXT.replace(".", "#"), 1, "no gap"),
        (TEXT.replace("W", "L"), 8, "no water"),
        (TEXT[: TEXT.index("ground")], 6, "no ground"),
        (TEXT + "floor 50\n.", 12, "below the ground"),
        ("floor 100\n.\n" + TEXT, 3, "lower"),
        ("ground\n" + "W" * 32, 2, "too large"),
        ("ground\n" + "W\n" * 32, 33, "too large"),
        ("".join(f"floor {180 - 5 * n}\n.\n" for n in range(8)), 15, "at most 7"),
        ("floor 180\n..###########\nground\nW", 1, "cannot reach a gap"),
        ("floor 20\n...\n...\n...\n\nground\nWW###########", 6, "cannot reach the water"),
    ],
    ids=lambda value: str(value)[:20].encode("unicode_escape").decode(),
)
def test_a_bad_file_gets_one_line_with_its_place(refusal, course_file, text, line, words):
    path = course_file(text)
    error = refusal(play.main, "--headless", "--policy", "oracle", "--course", path)
    assert f"{path}, line {line}: " in error and words in error


def test_damaged_files_are_read_or_refused(mutations):
    outcomes = set()
    for data in mutations(TEXT.encode(), 150):
        try:
            outcomes.add(len(parse_course(data.decode("latin-1"), "a")))
        except UserError as error:
            assert re.fullmatch(r"a, line \d+: [ -~]+", str(error))
            outcomes.add("refused")
    assert "refused" in outcomes


def test_the_oracle_passes_a_near_gap_that_leads_nowhere():
    gaps, water = "..######...####\n" * 3, "WW#############\n" * 3
    course = parse_course(f"floor 30\n{gaps}ground\n{water}", "a")
    assert course["x"][0] > 5
    assert landed(Oracle, [course]).all()


def test_the_widest_floors_still_give_a_route_to_a_small_far_pool():
    floors = "".join(f"floor {top}\n" + ("." * 31 + "\n") * 31 for top in (180, 100, 20))
    course = parse_course(floors + "ground\nWW" + "#" * 27 + "\nWW" + "#" * 27, "a")
    assert landed(Oracle, [course]).all()


def test_a_generated_course_can_be_printed_and_played_as_a_file(capsys):
    assert tools.main(["draw-course", "--seed", "3"]) == 0
    courses = generated(5)
    drawn = [parse_course(to_text(course), "a") for course in courses]
    assert checksum(parse_course(capsys.readouterr().out, "a")) == checksum(courses[3])
    assert [*map(checksum, drawn)] == [*map(checksum, courses)]
    assert landed(Oracle, drawn).all()


@pytest.mark.parametrize("policy", ["oracle", "model"])
@pytest.mark.parametrize("backend", [{}, {"backend": "malmo", "stand_in": True}])
def test_the_manuals_course_is_landed(steady_clock, course_file, policy, backend):
    path = course_file(re.search(r"```text\n(.*?)```", MANUAL, re.S)[1])
    result = minecraft.evaluate(policy, course=path, **backend)
    assert (result.task, result.success_rate) == ("course", 1)
    assert result.extra["course"] == checksum(parse_course(path.read_text(encoding="utf-8"), "a"))


def test_a_run_keeps_its_course(course_file, refusal, tmp_path):
    path, tiny = course_file(), {"num_envs": 2, "gradient_steps": 1, "batch_size": 50}
    run = minecraft.learn(course=path, **tiny, steps=1, eval_episodes=0, out=tmp_path / "run")
    assert "place of the task" in refusal(play.main, "--course", path, "--task", "drop")
    path.unlink()
    assert json.loads(run.file("config.json").read_bytes())["settings"]["agent"] == "dagger"
    assert minecraft.learn(resume=run, steps=100).load_checkpoint()["step"] >= 100
    assert minecraft.evaluate(run).extra["course"] == checksum(parse_course(TEXT, "a"))
