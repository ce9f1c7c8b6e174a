"""The room's rules."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pokemon.backends.bedroom import LAYOUTS
from pokemon.backends.gameboy.state import STAIRS
from pokemon.room.env import RoomEnv
from shared.errors import UserError

UP, DOWN, LEFT, RIGHT = range(4)
REAL = LAYOUTS["real"]


def test_the_environment_conforms():
    check_env(gymnasium.make("GameAgents/PokemonRoom-v0").unwrapped)


def test_a_copy_and_an_async_vector_go_on_alike():
    env = gymnasium.make("GameAgents/PokemonRoom-v0", rewards={"blocked": -5}, render_mode="ansi")
    env.reset(seed=1)
    twin = copy.deepcopy(env)
    assert env.step(RIGHT)[0].tolist() == [4, 6]
    _, reward, *_, info = twin.step(UP)
    assert (reward, info["is_success"]) == (-5, False)
    assert (env.render().split()[6], twin.render().split()[6]) == ("#...@.#.", "#..@..#.")
    envs = gymnasium.make_vec("GameAgents/PokemonRoom-v0", 2, "async", rewards={"step": -2})
    envs.reset(seed=1)
    assert envs.step(np.array([RIGHT, UP]))[1].tolist() == [-2, -100]
    envs.close()


@pytest.mark.filterwarnings("ignore:.*HumanRendering")
@pytest.mark.parametrize("mode", ["rgb_array", "rgb_array_list", "human"])
def test_each_way_to_render_a_picture(monkeypatch, mode):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with gymnasium.make("GameAgents/PokemonRoom-v0", render_mode=mode) as env:
        env.reset(seed=1)
        before = env.render()
        env.step(RIGHT)
        assert mode == "human" or not np.array_equal(before, env.render())


def test_the_environment_refuses_what_it_does_not_know():
    with pytest.raises(UserError, match="did you mean blocked"):
        RoomEnv(rewards={"block": -5})
    with pytest.raises(ValueError, match="no option 'begin'"):
        RoomEnv().reset(options={"begin": (3, 6)})
    with pytest.raises(ValueError, match="no action -1"):
        RoomEnv().step(-1)
    with pytest.raises(ValueError, match="give real or classic"):
        RoomEnv(layout="gym")


def test_the_two_floor_plans():
    assert (len(REAL.floor), REAL.distances()[3, 6]) == (46, 9)
    assert set(LAYOUTS["classic"].floor) - set(REAL.floor) == {(x, 0) for x in range(3, 8)}


@pytest.mark.parametrize(
    ("start", "action", "after", "reward", "terminated"),
    [
        ((3, 6), RIGHT, (4, 6), -1, False),
        ((3, 6), UP, (3, 6), -100, True),
        ((0, 3), LEFT, (0, 3), -100, True),
        ((3, 7), DOWN, (3, 7), -100, True),
        ((7, 2), UP, STAIRS, 100, True),
    ],
)
def test_what_a_move_earns(start, action, after, reward, terminated):
    env = RoomEnv()
    env.reset(options={"start": start})
    tile, *outcome, info = env.step(action)
    assert (tuple(tile), outcome) == (after, [reward, terminated, False])
    assert sum(info["rewards"].values()) == reward


def test_wandering_truncates_rather_than_terminates():
    env = RoomEnv(max_steps=2)
    env.reset()
    assert [env.step(action)[2:4] for action in (RIGHT, LEFT)] == [(False, False), (False, True)]


def test_a_vector_plays_what_single_environments_do():
    envs = gymnasium.make_vec("GameAgents/PokemonRoom-v0", 3, start_anywhere=True)
    first, _ = envs.reset(seed=5)
    after, rewards, *_ = envs.step(np.array([UP, LEFT, RIGHT]))
    for index, action in enumerate([UP, LEFT, RIGHT]):
        env = RoomEnv(start_anywhere=True)
        assert env.reset(seed=5 + index)[0].tolist() == first[index].tolist()
        observation, reward, *_ = env.step(action)
        assert (observation.tolist(), reward) == (after[index].tolist(), rewards[index])
