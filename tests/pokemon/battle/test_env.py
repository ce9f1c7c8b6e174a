import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pokemon.battle.batch import GREEDY, play_series
from pokemon.battle.policies import shipped_model
from pokemon.battle.sim.state import Outcome
from shared.errors import UserError


@pytest.mark.parametrize("name", ["PokemonBattle", "PokemonClassicBattle"])
def test_the_environments_conform_and_deal_the_players_battles(name):
    env = gymnasium.make(f"GameAgents/{name}-v0").unwrapped
    check_env(env)
    seeds = np.arange(20)
    expected, _ = play_series(env.kind, seeds, GREEDY, env.opponent)
    for seed in seeds.tolist():
        (_, info), terminated, total = env.reset(seed=seed), False, 0
        while not terminated:
            action = GREEDY.choose(env.battles, seeds[:1], 0)[0]
            assert info["action_mask"][action]
            _, reward, terminated, _, info = env.step(action)
            total += reward
        assert info["outcome"] == Outcome(expected[seed]).name.lower()
        assert total == pytest.approx({"win": 1, "loss": -1, "draw": 0}[info["outcome"]])


@pytest.mark.parametrize("name", ["PokemonBattle", "PokemonClassicBattle"])
def test_the_batched_environment_equals_single_ones(name):
    fast, slow = (
        gymnasium.make_vec(f"GameAgents/{name}-v0", 5, mode, team_size=1, render_mode="ansi")
        for mode in (None, "sync")
    )
    assert not isinstance(fast, gymnasium.vector.SyncVectorEnv)
    rng, ends = np.random.default_rng(0), 0
    for seed in (7, None, [1, None, 3, 4, 5]):
        observations, info = fast.reset(seed=seed)
        np.testing.assert_equal((observations, info), slow.reset(seed=seed))
        for _ in range(20):
            actions = (info["action_mask"] + rng.random(info["action_mask"].shape)).argmax(axis=1)
            (*ours, info), (*theirs, expected) = fast.step(actions), slow.step(actions)
            np.testing.assert_equal(ours, theirs)
            for key in ("action_mask", "outcome", "is_success"):
                given = expected.get(f"_{key}", np.zeros(5, bool))
                assert np.array_equal(info[f"_{key}"], given)
                assert not given.any() or np.array_equal(info[key][given], expected[key][given])
            if "rewards" in expected:
                np.testing.assert_equal(info["rewards"], expected["rewards"])
            ends += ours[2].sum()
        assert fast.render() == slow.render()
    assert ends > 20


@pytest.mark.parametrize("opponent", ["random", "battle-6v6-ppo"])
def test_a_copied_environment_goes_on_alike(opponent):
    with gymnasium.make("GameAgents/PokemonBattle-v0", opponent=opponent) as env:
        env.reset(seed=1)
        mask = env.step(0)[4]["action_mask"]
        twin = copy.deepcopy(env)
        for _ in range(5):
            step = env.step(mask.argmax())
            np.testing.assert_equal(twin.step(mask.argmax()), step)
            mask = step[4]["action_mask"]


def test_an_async_vector_plays_against_a_model(python):
    script = """
import gymnasium, pokemon
envs = gymnasium.make_vec("GameAgents/PokemonBattle-v0", 1, "async", opponent="model")
envs.reset(seed=1)
envs.step_async([0])
print(envs.step_wait(timeout=200)[4]["outcome"][0])
envs.close()
"""
    assert python("-c", script).stdout == "undecided\n"


def test_the_environment_takes_gymnasiums_keywords():
    def first_step(**keywords):
        with gymnasium.make("GameAgents/PokemonBattle-v0", **keywords) as env:
            env.reset(seed=1)
            return env.step(0)[4]["rewards"], env.render()

    rewards, picture = first_step(render_mode="rgb_array", rewards={"turn": -5})
    assert (rewards["turn"], picture.ndim, picture.dtype) == (-5, 3, np.uint8)
    assert all(" vs " in frame for frame in first_step(render_mode="ansi_list")[1])
    with pytest.raises(UserError, match="did you mean turn"):
        first_step(rewards={"trun": 1})
    with pytest.raises(UserError, match="only classic rules"):
        first_step(opponent=str(shipped_model().with_name("battle-preset-real")))
    with pytest.raises(TypeError, match="team"):
        first_step(team=3)
    with pytest.raises(ValueError, match="no reset options"):
        gymnasium.make("GameAgents/PokemonBattle-v0").reset(options={"level": 5})
