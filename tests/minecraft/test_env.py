"""The Gymnasium environment and its rewards."""

import copy
import math
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from minecraft.env import DropEnv, Drops
from minecraft.policies import Baseline
from minecraft.settings import Randomization, recipe
from minecraft.backends.sim.course import pool_course
from minecraft.backends.sim.physics import Action
from shared.errors import UserError

DROP = "GameAgents/MinecraftDrop-v0"


def rewards_of(settings, course, actions):
    drops = Drops(replace(settings, vary=Randomization()))
    drops.start(0, 0, course)
    steps = [drops.step(np.array([action])) for action in actions]
    return {name: [float(step[name][0]) for step in steps] for name in steps[0]}


@pytest.mark.parametrize("name", ["Drop", "Needle", "Dropper"])
def test_registered_environments_conform(name):
    check_env(gymnasium.make(f"GameAgents/Minecraft{name}-v0").unwrapped)


def test_twins_play_alike_and_end_with_the_outcome():
    twins = [DropEnv(settings=recipe()), DropEnv(settings=recipe())]
    assert np.array_equal(*(env.reset(seed=5)[0] for env in twins))
    for step in range(30):
        first, second = (env.step(step % 5) for env in twins)
        assert np.array_equal(first[0], second[0])
        assert first[1:] == second[1:]
        assert first[2] == (step == 29)
    info = first[4]
    assert info["success"] == (np.abs(np.subtract(info["pool"], info["landing"])).max() <= 1.2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        twins[0].step(0)


def test_a_copy_goes_on_alike_and_apart():
    env = gymnasium.make(DROP, settings=recipe())
    env.reset(seed=1)
    env.step(1)
    twin = copy.deepcopy(env)
    ahead = [twin.step(step % 5) for step in range(29)] + [twin.reset()]
    np.testing.assert_equal([env.step(step % 5) for step in range(29)] + [env.reset()], ahead)


def test_an_async_vector_plays_as_a_sync_one_across_the_end_of_a_fall():
    played = []
    for mode in ("sync", "async"):
        envs = gymnasium.make_vec(DROP, 2, mode, render_mode="rgb_array")
        envs.reset(seed=1)
        played.append([envs.step([1, 3])[:4] for _ in range(32)] + [envs.render()])
        envs.close()
    np.testing.assert_equal(*played)
    assert played[0][29][2].all()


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
    assert env.unwrapped.drops.settings.rewards.landing == 2


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"task": "nedle"}, "needle"),
        ({"backend": "simulator"}, "malmo"),
        ({"rewards": {"keys": 1}}, "rewards.key"),
        ({"rewards": {"key": math.nan}}, "finite"),
        ({"render_mode": "ansi"}, "rgb_array"),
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
    terms = rewards_of(recipe(), pool_course("drop", 5, 0), [action, Action.WAIT])
    assert terms["aim"] == pytest.approx([sign * 3 * 0.0196 / 0.09, 0], abs=1e-3)
    assert terms["key"] == [-0.02, 0]


@pytest.mark.parametrize(("x", "landing", "crash"), [(1, 1, 0), (2, 0, -1)])
def test_the_end_is_paid_once(x, landing, crash):
    terms = rewards_of(recipe(), pool_course("drop", x, 0), [Action.WAIT] * 30)
    assert (sum(terms["landing"]), sum(terms["crash"])) == (landing, crash)


def test_aim_over_a_dropper_sums_to_the_first_miss_less_the_last():
    """So no way of passing a floor earns more by leaving more to correct."""
    env = DropEnv("dropper")
    env.reset(seed=1)
    gap, infos = env.drops.game.courses[0, 0], [{}]
    while "success" not in infos[-1]:
        infos.append(env.step(Baseline("oracle").rate(env.drops).argmax())[4])
    first = math.hypot(gap["x"] - 0.5, gap["z"] - 0.5)
    last = math.dist(infos[-1]["pool"], infos[-1]["landing"])
    assert sum(info["rewards"]["aim"] for info in infos[1:]) == pytest.approx(first - last)
    assert (
        sum(info["rewards"]["floor"] for info in infos[1:]) == 3 * recipe("dropper").rewards.floor
    )
