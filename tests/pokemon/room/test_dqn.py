"""The room's DQN: its arithmetic, its training and its stored runs."""

import copy
import shutil
from pathlib import Path

import numpy as np
import pytest

import pokemon
from pokemon import train
from pokemon.backends.bedroom import LAYOUTS
from pokemon.room.q_table import EVERY_TILE, encode, shortest_share, tabulate
from pokemon.room.settings import RoomSettings, preset
from shared.flags import to_flags
from shared.runs import Run

REAL = LAYOUTS["real"]
TINY = {"hidden": [8], "learning_starts": 20, "buffer_size": 64, "batch_size": 8}


@pytest.fixture
def dqn(monkeypatch):
    """The module, less the picture at the end of training, which takes longer than a tiny run."""
    from pokemon.room import dqn

    monkeypatch.setattr(dqn, "save_policy", lambda *_: None)
    return dqn


def test_the_replay_buffer_forgets_its_oldest_transitions(dqn):
    buffer = dqn.ReplayBuffer(3)
    for reward in range(5):
        buffer.add(np.zeros(2), 0, reward, np.zeros(2), False)
    assert set(buffer.sample(100, np.random.default_rng(0)).rewards) == {2, 3, 4}


def test_the_loss_by_hand(dqn):
    agent = dqn.DQN(RoomSettings(hidden=(), encoding="raw", value_scale=1.0, gamma=0.5))
    agent.q_network.set_weights([np.zeros((2, 4)), np.array([1.0, 2, 3, 4])])
    agent.target_network.set_weights([np.zeros((2, 4)), np.array([10.0, 40, 20, 30])])
    tiles, terminated = np.zeros((2, 2), np.int32), np.array([False, True])
    batch = dqn.Transitions(tiles, np.int32([0, 3]), np.float32([-1, 100]), tiles, terminated)
    td_errors = np.array([-1 + 0.5 * 40 - 1, 100 - 4])
    assert agent.gradient_step(batch) == pytest.approx(np.mean(td_errors**2))


@pytest.mark.parametrize("name", ["default", "classic"])
def test_numpy_rates_the_room_as_keras_does(dqn, name):
    settings = preset(RoomSettings(preset=name))
    agent = dqn.DQN(settings)
    by_keras = agent.q_network(encode(EVERY_TILE, settings)).numpy()
    by_numpy = tabulate(agent.model()["weights"], settings)
    assert by_numpy[tuple(EVERY_TILE.T)] == pytest.approx(by_keras, abs=1e-3)


def test_it_learns_every_shortest_path_and_plays_back(tmp_path):
    run = tmp_path / "ma chambre é"
    assert train.main(["--out", str(run), "--steps", "4000"]) == 0
    result = pokemon.evaluate(run, start="anywhere", episodes=46)
    assert result.extra["shortest_paths"] == 46
    assert {episode.details["path"][0] for episode in result.episodes} == set(REAL.floor)
    assert (run / "policy.png").exists()
    logged = {name for row in Run.open(run).load_metrics() for name in row}
    assert {"reward/step", "reward/blocked", "reward/stairs"} <= logged


def test_a_seed_gives_the_same_weights_resumed_or_not(dqn, tmp_path):
    whole = pokemon.learn(**TINY, out=tmp_path / "whole", steps=200)
    halves = pokemon.learn(
        resume=pokemon.learn(**TINY, out=tmp_path / "half", steps=101), steps=200
    )
    other = pokemon.learn(**TINY, out=tmp_path / "other", steps=200, seed=1)
    assert np.array_equal(pokemon.load(whole).q_table, pokemon.load(halves).q_table)
    assert not np.array_equal(pokemon.load(whole).q_table, pokemon.load(other).q_table)


def test_the_last_weights_are_judged_and_a_resume_forgets_that(dqn, tmp_path, monkeypatch):
    def kept_step(merits, **keywords):
        merits = iter(merits)
        monkeypatch.setattr(dqn, "shortest_share", lambda *_: next(merits, 0))
        return pokemon.learn(**keywords).load_model_record()["step"]

    assert kept_step([0.5, 0.5], **TINY, evaluate_every=40, out=tmp_path / "run", steps=50) == 50
    assert kept_step([0.2, 0.3], resume=tmp_path / "run", steps=90) == 40


def test_compiling_changes_nothing_and_leaves_nothing_to_compile(dqn):
    agent = dqn.DQN(RoomSettings(hidden=(8,), batch_size=4, epsilon_end=0, epsilon_decay=0))
    before = copy.deepcopy(agent.state())
    agent.compile()
    np.testing.assert_equal(agent.state(), before)
    agent.episodes, tile = 1, np.array([3, 6])
    agent.buffer.add(tile, agent.act(tile), -1, tile, False)
    agent.gradient_step(agent.buffer.sample(4, agent.rng))
    graphs = (agent._q_values, agent._update)
    assert [graph.experimental_get_tracing_count() for graph in graphs] == [1, 1]


@pytest.mark.parametrize("steps", [20, 100])
def test_divergence_is_a_failure_even_at_the_last_update(tmp_path, refusal, steps):
    flags = [*to_flags(TINY), "--learning-rate", 1e30, "--steps", steps, "--out", tmp_path / "run"]
    assert "diverged" in refusal(train.main, *flags)


@pytest.mark.parametrize(
    ("name", "size"),
    [("buffer_size", 10**11), ("batch_size", 10**9), ("hidden", [10**6]), ("hidden", [8] * 99)],
)
def test_a_size_past_its_limit_is_refused(tmp_path, refusal, name, size):
    assert f"bad value for {name}" in refusal(train.main, *to_flags({name: size, "out": tmp_path}))
    assert not list(tmp_path.iterdir())


def test_a_config_file_sets_the_preset_and_a_reward(dqn, tmp_path):
    config = tmp_path / "my.toml"
    config.write_bytes(b'\xef\xbb\xbfpreset = "classic"\r\n[rewards]\r\nblocked = -7\r\n')
    run = pokemon.learn(config=config, out=tmp_path / "run", steps=60)
    assert run.config["settings"]["layout"] == "classic"
    assert {row.get("reward/blocked") for row in run.load_metrics()} - {None} == {-7}


def test_runs_of_both_formats_play_untouched_and_resume_alike(dqn, tmp_path):
    """The two were made by the same command, each by the release of its format."""
    states = []
    for name in ("format1", "format2"):
        run = shutil.copytree(Path(__file__).parents[1] / name / "room", tmp_path / name)
        files = {path: path.read_bytes() for path in run.iterdir()}
        assert pokemon.evaluate(run).task == "room"
        assert {path: path.read_bytes() for path in run.iterdir()} == files
        checkpoint = pokemon.learn(resume=run, steps=150).load_checkpoint()
        assert checkpoint["step"] == 150
        states.append(checkpoint["learner"])
    np.testing.assert_equal(states[0]["buffer"], states[1]["buffer"])
    for name, weights in states[0]["weights"].items():
        assert weights == pytest.approx(states[1]["weights"][name], abs=1e-5)


def test_the_shipped_model_takes_every_shortest_path():
    assert shortest_share(pokemon.load("room").q_table, REAL) == 1


def test_a_circling_or_blocked_policy_has_no_shortest_path():
    q_table, left, right = np.zeros((8, 8, 4)), 2, 3
    q_table[::2, :, right] = q_table[1::2, :, left] = 1
    assert shortest_share(q_table, REAL) == 1 / 46  # Only from beside the stairs.
