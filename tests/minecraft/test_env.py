"""The Gymnasium environment and its rewards."""

import copy
import math
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import minecraft
from minecraft.backends.sim.generator import pool_course
from minecraft.backends.sim.physics import Action
from minecraft.env import DropEnv, DropVectorEnv
from minecraft.presets import recipe, task_settings
from minecraft.settings import Randomization
from shared.errors import UserError

DROP = "GameAgents/MinecraftDrop-v0"
DROPPER = "GameAgents/MinecraftDropper-v0"
VARIED = {"textures": 1, "light": 1, "fog": 1, "lag": (0, 6), "bobbing": 0.5, "malmo": 0.5}


def rewards_of(settings, course, actions):
    envs = DropVectorEnv(
        settings=replace(settings, vary=Randomization()), autoreset_mode="Disabled"
    )
    envs.reset(seed=0, options={"courses": [course]})
    steps = [envs.step([action])[4]["rewards"] for action in actions]
    return {name: [float(step[name][0]) for step in steps] for name in vars(settings.rewards)}


@pytest.mark.parametrize("name", ["Drop", "Needle", "Dropper", "Course"])
def test_registered_environments_conform(name):
    check_env(gymnasium.make(f"GameAgents/Minecraft{name}-v0").unwrapped)


def test_twins_play_alike_and_end_with_the_outcome():
    twins = [DropEnv(vary=VARIED), DropEnv(vary=VARIED)]
    assert np.array_equal(*(env.reset(seed=5)[0] for env in twins))
    for step in range(30):
        first, second = (env.step(step % 5) for env in twins)
        assert np.array_equal(first[0], second[0])
        assert first[1:] == second[1:]
        assert first[2] == (step == 29)
    info = first[4]
    assert info["is_success"] == (np.abs(np.subtract(info["pool"], info["landing"])).max() <= 1.2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        twins[0].step(0)


def test_a_copy_goes_on_alike_and_apart():
    env = gymnasium.make(DROP, vary=VARIED)
    env.reset(seed=1)
    env.step(1)
    twin = copy.deepcopy(env)
    ahead = [twin.step(step % 5) for step in range(29)] + [twin.reset()]
    np.testing.assert_equal([env.step(step % 5) for step in range(29)] + [env.reset()], ahead)


@pytest.mark.parametrize("mode", ["vector_entry_point", "async"])
def test_a_vector_plays_as_single_environments_do_across_their_ends(mode):
    keywords = {"render_mode": "rgb_array", "vary": {"lag": (0, 3), "fog": 1}}
    ours, singles = (gymnasium.make_vec(DROPPER, 3, each, **keywords) for each in (mode, "sync"))
    np.testing.assert_equal(ours.reset(seed=1), singles.reset(seed=1))
    ends = []
    for actions in np.random.default_rng(0).integers(5, size=(60, 3)):
        (*step, info), (*expected, expected_info) = ours.step(actions), singles.step(actions)
        np.testing.assert_equal(step, expected)
        np.testing.assert_equal({name: info[name] for name in expected_info}, expected_info)
        ends.append(step[2].sum())
    np.testing.assert_equal(ours.render(), singles.render())
    np.testing.assert_equal(ours.reset(), singles.reset())
    ours.close()
    assert sum(ends) > 6 and 1 in ends


def test_make_vec_gives_the_batched_simulator_which_refuses_what_it_does_not_know():
    envs = gymnasium.make_vec(DROP, 4)
    assert isinstance(envs, DropVectorEnv)
    with pytest.raises(UserError, match="pool"):
        envs.reset(options={"pool": (0, 0)})
    with pytest.raises(ValueError, match="256"):
        envs.step([0, 0, 0, 256])
    with pytest.raises(UserError, match="SAME_STEP"):
        gymnasium.make_vec(DROP, 4, autoreset_mode="SameStep")
    with pytest.raises(TypeError, match="gamma"):
        gymnasium.make_vec(DROP, 4, gamma=0.5)


def test_the_state_is_the_player_and_the_next_opening():
    env = gymnasium.make(DROP, obs_type="state").unwrapped
    check_env(env)
    assert env.reset(seed=1_000_000)[0].tolist() == [0.5, 192, 0.5, 0, 0, 2.5, -1.5, 4, 3]


@pytest.mark.parametrize(
    ("mode", "shape"),
    [(None, ()), ("human", ()), ("rgb_array", (256, 256, 3)), ("rgb_array_list", (2, 256, 256, 3))],
)
def test_every_render_mode(monkeypatch, mode, shape):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with gymnasium.make(DROP, render_mode=mode) as env:
        env.reset(seed=1)
        env.step(0)
        assert np.shape(env.render()) == shape
    env.close()


def test_rewards_changes_the_terms_that_it_names():
    env = gymnasium.make(
        "GameAgents/MinecraftDropper-v0", rewards={"key": np.float32(-5), "aim": 0}
    )
    env.reset(seed=1)
    assert env.step(1)[1] == -5
    assert env.unwrapped.settings.rewards.landing == 2


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"task": "nedle"}, "needle"),
        ({"backend": "simulator"}, "malmo"),
        ({"rewards": {"keys": 1}}, "rewards.key"),
        ({"rewards": {"key": math.nan}}, "finite"),
        ({"render_mode": "ansi"}, "rgb_array"),
        ({"obs_type": "ram"}, "state"),
        ({"vary": {"fog": 2}}, "vary.fog"),
        ({"vary": {"malmo": 0.6, "luanti": 0.6}}, "add up"),
        ({"port": 9001}, "malmo"),
        ({"desktop": True}, "Luanti"),
    ],
)
def test_a_keyword_without_effect_is_refused(keywords, words):
    with pytest.raises(UserError, match=words):
        DropEnv(**keywords)


def test_an_unknown_option_is_refused():
    with pytest.raises(UserError, match="pool"):
        DropEnv().reset(options={"pool": (0, 0)})


def test_an_unknown_action_is_refused():
    env = DropEnv()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="5"):
        env.step(5)


def test_classic_pays_minus_the_distance_and_100_overhead():
    moves = [Action.WAIT, Action.LEFT, Action.LEFT, Action.FORWARD]
    terms = rewards_of(recipe(preset="classic"), pool_course("drop", 2, 1), moves)
    assert np.sum(list(terms.values()), axis=0) == pytest.approx([-(5**0.5), -(2**0.5), -1, 100])


@pytest.mark.parametrize(("action", "sign"), [(Action.LEFT, 1), (Action.RIGHT, -1)])
def test_aim_pays_at_once_for_the_whole_glide(action, sign):
    terms = rewards_of(task_settings(), pool_course("drop", 5, 0), [action, Action.WAIT])
    assert terms["aim"] == pytest.approx([sign * 3 * 0.0196 / 0.09, 0], abs=1e-3)
    assert terms["key"] == [-0.02, 0]


@pytest.mark.parametrize(("x", "landing", "crash"), [(1, 1, 0), (2, 0, -1)])
def test_the_end_is_paid_once(x, landing, crash):
    terms = rewards_of(task_settings(), pool_course("drop", x, 0), [Action.WAIT] * 30)
    assert (sum(terms["landing"]), sum(terms["crash"])) == (landing, crash)


def test_aim_over_a_dropper_sums_to_the_first_miss_less_the_last():
    """So no way of passing a floor earns more by leaving more to correct."""
    oracle = minecraft.load("oracle", task="dropper")
    env = oracle.make_env()
    observation, info = env.reset(seed=1)
    gap, infos = env.unwrapped.backend.courses[0, 0], [info]
    while "is_success" not in info:
        observation, *_, info = env.step(oracle.act(observation))
        infos.append(info)
    first = math.hypot(gap["x"] - 0.5, gap["z"] - 0.5)
    last = math.dist(infos[-1]["pool"], infos[-1]["landing"])
    assert sum(info["rewards"]["aim"] for info in infos[1:]) == pytest.approx(first - last)
    assert (
        sum(info["rewards"]["floor"] for info in infos[1:]) == 3 * recipe("dropper").rewards.floor
    )


def test_aim_pays_for_a_key_when_it_is_pressed_however_late_it_arrives():
    env = DropEnv(vary={"lag": (6, 6)})
    env.reset(seed=1_000_002)  # The pool is at x = 3.5, z = -1.5.
    aims = [env.step(action)[4]["rewards"]["aim"] for action in [Action.LEFT] + [Action.WAIT] * 3]
    assert aims == pytest.approx([math.hypot(3, 2) - math.hypot(3 - 0.653, 2), 0, 0, 0], abs=2e-3)


def test_a_state_brings_back_falls_of_any_age():
    def batch():
        return DropVectorEnv(6, settings=recipe("mixed"), autoreset_mode="Disabled")

    envs, twin, rng = batch(), batch(), np.random.default_rng(0)
    envs.reset(seed=0)
    for step in range(5):
        envs.step(rng.integers(5, size=6))
        envs.reset(options={"reset_mask": np.arange(6) == step})
    twin.restore(envs.state())
    assert twin.elapsed.tolist() == [4, 3, 2, 1, 0, 5]
    np.testing.assert_equal(twin.step([1] * 6), envs.step([1] * 6))
