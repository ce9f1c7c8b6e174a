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
from minecraft.backends.sim.course import PLACES, corners, pool_course, sample_course
from minecraft.backends.sim.physics import (
    HEIGHTS,
    OPENING,
    Action,
    Status,
    new_body,
    predict_miss,
    tick,
)
from minecraft.policies import Idle, Oracle
from minecraft.settings import Controls, Preprocessing, Randomization, recipe

TRACES = json.loads(
    gzip.decompress(Path(__file__).with_name("prismarine-traces.json.gz").read_bytes())
)
"""Falls recorded from prismarine-physics 1.11.1 for game version 1.11.2: each tick's push along x
and z, the position and velocity after it, and the height at which the body came to rest."""


def plain(task="drop", **changes):
    return replace(recipe(task), **{"vary": Randomization()} | changes)


def landed(baseline, settings, count, **options):
    return baseline(settings).play_batch(list(range(count)), Randomization(), **options).landed


def test_physics_agree_with_prismarine():
    rests = set()
    for trace in TRACES:
        course, body = np.array([tuple(row) for row in trace["course"]], OPENING), new_body()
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
    foretold, _ = predict_miss(body, course[0])
    while body["status"] == Status.FALLING:
        tick(body, course, 0.0, 0.0)
    # The game drops speeds under 0.003, which is at most 0.034 blocks of gliding.
    assert body["x"] - 7.5 == pytest.approx(foretold, abs=0.034)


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
    courses = np.array(
        [sample_course("dropper", np.random.default_rng(seed)) for seed in range(200)]
    )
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
    "observation", [Preprocessing(), Preprocessing(160, 120, crop=0, shrink=4)]
)
def test_the_simulators_frames_are_what_a_live_picture_would_give(started, observation):
    envs = started(plain("dropper", observation=observation), seed=3)
    envs.obs_type, oracle = "state", Oracle(envs.settings)
    while not envs.terminated[0]:
        from_picture = to_frame(envs.backend.render(0), observation).astype(int)
        assert np.abs(from_picture - envs.frames[0, -1]).max() <= 2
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
def test_each_variation_changes_the_frames_and_not_the_course(started, name):
    usual, varied = started(plain()), started(plain(vary=Randomization(**{name: 1.0})))
    assert (usual.backend.courses == varied.backend.courses).all()
    assert np.abs(usual.frames.astype(int) - varied.frames).max() > 5
