"""The physics, the courses, the camera and the simulator."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minecraft.backends.sim.camera import to_frame
from minecraft.backends.sim.course import Block, corners, solid_course
from minecraft.backends.sim.generator import PLACES, open_square, pool_course, sample_course
from minecraft.backends.sim.physics import HEIGHTS, Action, Status, coast, new_body, tick
from minecraft.env import DropVectorEnv
from minecraft.policies import Idle, Oracle
from minecraft.presets import colour_view, recipe, task_settings
from minecraft.settings import Controls, Preprocessing, Randomization

TRACES = json.loads(
    gzip.decompress(Path(__file__).with_name("prismarine-traces.json.gz").read_bytes())
)
"""Falls recorded from prismarine-physics 1.11.1 for game version 1.11.2: each tick's push along x
and z, the position and velocity after it, and the height at which the body came to rest."""


def plain(task="drop", **changes):
    return replace(task_settings(task), **changes)


def landed(baseline, settings, count, **options):
    return baseline(settings).play_batch(list(range(count)), Randomization(), **options).landed


def test_physics_agree_with_prismarine():
    rests = set()
    for trace in TRACES:
        course, body = solid_course([top for _, _, top, _ in trace["course"][:-1]]), new_body()
        for floor, (x, z, _, width) in zip(course, trace["course"], strict=True):
            open_square(floor, float(x), float(z), float(width))
        for push, state in zip(trace["pushes"][:-1], trace["states"], strict=True):
            tick(body, course, *map(float, push))
            assert np.abs(np.subtract(body.tolist()[:6], state)).max() < 1e-9
            assert body["status"] == Status.FALLING
        tick(body, course, *map(float, trace["pushes"][-1]))
        assert body["status"] == (Status.LANDED if trace["rest"] == 3 else Status.CRASHED)
        assert int(body["y"]) == trace["rest"]
        rests.add(min(trace["rest"], 5))
    assert rests == {3, 4, 5}, "the traces end in the pool, on the ground and on a floor"


def test_the_fall_lasts_90_ticks():
    assert len(HEIGHTS) - 1 == 90


@pytest.mark.parametrize(
    ("task", "offset", "status"),
    [
        ("drop", 1.19, Status.LANDED),
        ("drop", 1.21, Status.CRASHED),
        ("needle", 0.19, Status.LANDED),
        ("needle", 0.21, Status.CRASHED),
    ],
)
def test_the_whole_body_must_clear_the_rim(task, offset, status):
    body, course = new_body(), pool_course(task, 0, 0)
    body["z"] -= offset
    for _ in range(90):
        tick(body, course, 0.0, 0.0)
    assert body["status"] == status


@given(st.integers(1, 88))
def test_miss_foretells_where_coasting_ends(pushes):
    body, course = new_body(), pool_course("drop", 7, 7)
    for _ in range(pushes):
        tick(body, course, 1.0, 0.0)
    foretold, _ = coast(body, 4.0)
    while body["status"] == Status.FALLING:
        tick(body, course, 0.0, 0.0)
    # The game drops speeds under 0.003, which is at most 0.034 blocks of gliding.
    assert body["x"] == pytest.approx(foretold, abs=0.034)


@pytest.mark.parametrize(
    ("settings", "idle_landings"),
    [(plain(), 9), (plain("needle"), 1), (plain(controls=Controls("teleports")), 9)],
)
def test_the_oracle_reaches_all_256_pools_and_idling_few(settings, idle_landings):
    courses = [pool_course(settings.task, x, z) for x in PLACES for z in PLACES]
    assert landed(Oracle, settings, 256, courses=courses).all()
    assert landed(Idle, settings, 256, courses=courses).sum() == idle_landings


def test_pools_take_all_256_places():
    rng = np.random.default_rng(0)
    drawn = {corners(sample_course("drop", rng)[0]) for _ in range(4000)}
    assert drawn == {(x - 1, z - 1, x + 1, z + 1) for x in range(-8, 8) for z in range(-8, 8)}


def test_droppers_differ_need_steering_at_each_floor_and_can_be_solved():
    courses = np.stack([sample_course("dropper", np.random.default_rng(n)) for n in range(200)])
    assert courses.shape == (200, 4)
    assert all(len(set(tops)) > 10 for tops in courses["top"].T[:3])
    assert (np.maximum(abs(np.diff(courses["x"])), abs(np.diff(courses["z"]))) >= 2).all()
    assert landed(Oracle, plain("dropper"), 200).all()
    assert landed(Idle, plain("dropper"), 200).mean() < 0.03


@pytest.mark.parametrize(
    ("x", "z", "row", "column"), [(0, 0, 128, 128), (7, 0, 128, 121.25), (0, -8, 135.7, 128)]
)
def test_the_camera_has_z_up_and_x_left(started, x, z, row, column):
    # One block is 128 / tan(35 degrees) / 189.62 = 0.964 pixels.
    picture = started(plain(), pool_course("drop", x, z)).backend.render(0)
    water = np.argwhere(picture[..., 0] < 100) + 0.5
    assert 4 <= len(water) <= 9
    assert water.mean(axis=0) == pytest.approx((row, column), abs=0.5)


@pytest.mark.parametrize(
    "observation", [Preprocessing(), Preprocessing(160, 120, crop=0, shrink=4), colour_view()]
)
def test_the_simulators_frames_are_what_a_live_picture_would_give(started, observation):
    envs = started(plain("course", observation=observation, vary=Randomization(bobbing=1)), seed=3)
    envs.obs_type, oracle = "state", Oracle(envs.settings)
    while not envs.terminated[0]:
        from_picture = to_frame(envs.backend.render(0), observation).astype(int)
        assert np.abs(from_picture - envs.backend.frames[0]).max() <= 2
        envs.step([oracle.act(envs.observe()[0])])
    assert envs.landed[0]


@pytest.mark.parametrize("lag", [0, 2, 6])
def test_lag_delays_a_key_by_that_many_ticks(started, lag):
    envs = started(plain(controls=Controls(ticks=1), vary=Randomization(lag=(lag, lag))))
    for _ in range(lag + 1):
        assert envs.backend.bodies["x"][0] == 0.5
        envs.step(np.array([Action.LEFT]))
    assert envs.backend.bodies["x"][0] == pytest.approx(0.5 + 0.02 * 0.98)


def test_a_teleport_moves_one_block_and_costs_a_tick(started):
    envs = started(recipe(preset="classic"))
    envs.step(np.array([Action.BACK]))
    assert envs.backend.bodies[0].tolist()[:3] == (0.5, HEIGHTS[4], -0.5)


@pytest.mark.parametrize("name", ["textures", "light", "fog"])
def test_each_variation_changes_the_frames_and_not_the_course(name):
    usual, varied = (DropVectorEnv(5, vary=vary) for vary in ({}, {name: 1}))
    frames = [envs.reset(seed=0)[0].astype(int) for envs in (usual, varied)]
    assert np.array_equal(usual.backend.courses["blocks"], varied.backend.courses["blocks"])
    assert np.abs(np.subtract(*frames)).max() > 5


def cast_ray(course, eye, pitch, right, up):
    """The block that one ray meets, by small steps along it."""
    ahead = np.array([0, -np.cos(pitch), -np.sin(pitch)])
    way = ahead + up * np.array([0, -np.sin(pitch), np.cos(pitch)]) - [right, 0, 0]
    for floor in course:
        for depth in (0, 1 if floor["top"] > 4 else 0.11):
            x, _, z = eye + way * (floor["top"] - depth - eye[1]) / way[1]
            block = floor["blocks"][tuple(np.clip(np.floor([x, z]).astype(int) + 16, 0, 32))]
            if block in (Block.SNOW, Block.STONE):
                return block, depth > 0
    return block, False


@pytest.mark.parametrize("seed", [1, 3, 7])
def test_a_pitched_picture_is_what_single_rays_meet(started, seed):
    envs = started(plain("course", vary=Randomization(bobbing=1)), seed=seed)
    envs.obs_type, oracle, focal = "state", Oracle(envs.settings), 160 / np.tan(np.radians(35))
    colours = {1: (240, 251, 251), 2: (125, 125, 125), 3: (48, 72, 200), 4: (215, 95, 20)}
    rng, seen = np.random.default_rng(0), set()
    while not envs.terminated[0]:
        body, picture = envs.backend.bodies[0], envs.backend.render(0)
        eye, pitch = np.array([body["x"], body["y"] + 1.62, body["z"]]), np.radians(body["pitch"])
        for row, column in rng.integers((110, 145), (165, 175), (12, 2)):
            ray = (column - 159.5) / focal, (159.5 - row) / focal
            block, wall = cast_ray(envs.backend.course(0)[body["level"] :], eye, pitch, *ray)
            expected = np.multiply(colours[block], 0.7 if wall else 1)
            assert picture[row, column] == pytest.approx(expected, abs=17)
            seen.add(block)
        envs.step([oracle.act(envs.observe()[0])])
    assert {Block.SNOW, Block.WATER} <= seen


def test_bobbing_lifts_the_point_below_by_8_degrees_late_in_a_fall(started):
    envs = started(plain(vary=Randomization(bobbing=1)), pool_course("drop", 0, 0))
    for _ in range(25):
        envs.step([Action.WAIT])
    body = envs.backend.bodies[0]
    assert body["pitch"] == pytest.approx(15 * np.arctan(-0.2 * body["vy"]), abs=0.01)
    assert 8 < body["pitch"] < 8.5
    water = np.argwhere(envs.backend.render(0)[..., 0] < 100) + 0.5
    lift = 128 / np.tan(np.radians(35)) * np.tan(np.radians(body["pitch"]))
    assert water.mean(axis=0) == pytest.approx((128 - lift, 128), abs=0.6)


def test_luanti_stops_sharply_falls_in_88_ticks_and_never_bobs(started):
    envs = started(plain(controls=Controls(ticks=1), vary=Randomization(luanti=1, bobbing=1)))
    envs.backend.keyboards["perched"] = 0
    for action in [Action.LEFT] * 3 + [Action.WAIT] * 85:
        assert not envs.terminated[0]
        envs.step([action])
    body = envs.backend.bodies[0]
    assert (envs.terminated[0], body["x"], body["pitch"]) == (True, pytest.approx(0.95), 0)


def test_malmo_ramps_forward_and_not_sideways(started):
    def first_move(action, axis):
        envs = started(plain(controls=Controls(ticks=1), vary=Randomization(malmo=1)))
        envs.step([action])
        return (envs.backend.bodies[axis][0] - 0.5) / 0.0196

    assert [first_move(Action.FORWARD, "z"), first_move(Action.LEFT, "x")] == pytest.approx(
        [1 / 6, 1]
    )


@pytest.mark.parametrize(
    ("missed", "stale", "steps"), [(0, (0, 0), (30, 30)), (1, (0.04, 0.1), (25, 30))]
)
def test_a_busy_machine_repeats_frames_and_lengthens_steps(missed, stale, steps):
    envs = DropVectorEnv(40, settings=plain(vary=Randomization(missed=missed)))
    envs.reset(seed=0)
    envs.step([Action.LEFT] * 40)
    frames = [envs.step([Action.LEFT] * 40)[0] for _ in range(15)]
    repeated = np.mean([(each[:, -1] == each[:, -2]).all(axis=(1, 2)) for each in frames])
    assert stale[0] <= repeated <= stale[1]
    envs.play(lambda _: [Action.WAIT] * 40, list(range(40)))
    assert steps[0] <= envs.elapsed.min() <= envs.elapsed.max() == steps[1]
    assert (envs.elapsed.mean() < 29.5) == bool(missed)


def test_players_can_start_apart():
    envs = DropVectorEnv(2, autoreset_mode="Disabled")
    course = pool_course("drop", 3, 0)
    envs.play(lambda _: [0, 0], [0, 0], courses=[course] * 2, starts=[(0.5, 0.5), (3, 1)])
    assert envs.landed.tolist() == [False, True]
