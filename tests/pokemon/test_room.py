"""The room: its rules, the DQN's arithmetic and training, and playing it."""

import copy
import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image

from pokemon import play, train
from pokemon.backends.gameboy.state import STAIRS
from pokemon.room.env import RoomEnv
from pokemon.backends.bedroom import ACTIONS, LAYOUTS
from pokemon.room.policies import SHIPPED, load_values
from pokemon.room.replay import Moves, Replay
from pokemon.room.settings import RoomSettings, preset
from pokemon.room.values import EVERY_TILE, encode, shortest_share
from shared.errors import UserError
from shared.metrics import read_metrics
from shared.runs import Run

UP, DOWN, LEFT, RIGHT = range(4)
REAL = LAYOUTS["real"]
TINY = ["--hidden", "8", "--warm-up", "20", "--memory", "64", "--batch", "8"]


def run_train(*flags):
    assert train.main([str(flag) for flag in flags]) == 0


def run_play(tmp_path, *flags):
    result = tmp_path / "result.json"
    assert play.main([str(flag) for flag in (*flags, "--headless", "--json", result)]) == 0
    return json.loads(result.read_text())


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


def test_the_two_floor_plans():
    assert (len(REAL.floor), REAL.distances()[3, 6]) == (46, 9)
    assert set(LAYOUTS["classic"].floor) - set(REAL.floor) == {(x, 0) for x in range(3, 8)}


@pytest.mark.parametrize(
    ("start", "action", "after", "reward", "ended"),
    [
        ((3, 6), RIGHT, (4, 6), -1, False),
        ((3, 6), UP, (3, 6), -100, True),
        ((0, 3), LEFT, (0, 3), -100, True),
        ((3, 7), DOWN, (3, 7), -100, True),
        ((7, 2), UP, STAIRS, 100, True),
    ],
)
def test_what_a_move_earns(start, action, after, reward, ended):
    env = RoomEnv()
    env.reset(options={"start": start})
    tile, *outcome, info = env.step(action)
    assert (tuple(tile), outcome) == (after, [reward, ended, False])
    assert sum(info["rewards"].values()) == reward


def test_wandering_is_cut_short_rather_than_ended():
    env = RoomEnv(max_steps=2)
    env.reset()
    assert [env.step(action)[2:4] for action in (RIGHT, LEFT)] == [(False, False), (False, True)]


def test_the_replay_memory_forgets_its_oldest_moves():
    replay = Replay(3)
    for reward in range(5):
        replay.add(np.zeros(2), 0, reward, np.zeros(2), False)
    assert set(replay.sample(100, np.random.default_rng(0)).reward) == {2, 3, 4}


def test_the_loss_by_hand():
    from pokemon.room.agent import Agent

    agent = Agent(RoomSettings(hidden=(), encoding="raw", value_scale=1.0, discount=0.5))
    agent.network.set_weights([np.zeros((2, 4)), np.array([1.0, 2, 3, 4])])
    agent.target.set_weights([np.zeros((2, 4)), np.array([10.0, 40, 20, 30])])
    tiles = np.zeros((2, 2), np.int32)
    moves = Moves(tiles, np.int32([0, 3]), np.float32([-1, 100]), tiles, np.array([False, True]))
    assert agent.learn(moves) == pytest.approx(((-1 + 0.5 * 40 - 1) ** 2 + (100 - 4) ** 2) / 2)


@pytest.mark.parametrize("name", ["default", "classic"])
def test_numpy_rates_the_room_as_keras_does(name):
    from pokemon.room.agent import Agent

    agent = Agent(preset(RoomSettings(preset=name)))
    by_keras = agent.network(encode(EVERY_TILE, agent.settings)).numpy()
    assert agent.values()[tuple(EVERY_TILE.T)] == pytest.approx(by_keras, abs=1e-3)


def test_it_learns_every_shortest_path_and_plays_back(tmp_path):
    run = tmp_path / "ma chambre é"
    run_train("--out", run, "--steps", 4000)
    result = run_play(tmp_path, "--model", run, "--start", "anywhere", "--episodes", 46)
    assert result["shortest_paths"] == 46
    assert {tuple(episode["path"][0]) for episode in result["episodes"]} == set(REAL.floor)
    assert (run / "policy.png").exists()
    logged = {name for row in read_metrics(Run.open(run)) for name in row}
    assert {"reward/step", "reward/blocked", "reward/stairs"} <= logged


def test_a_seed_gives_the_same_weights_resumed_or_not(tmp_path):
    run_train(*TINY, "--out", tmp_path / "whole", "--steps", 200)
    run_train(*TINY, "--out", tmp_path / "halves", "--steps", 101)
    run_train("--resume", tmp_path / "halves", "--steps", 200)
    run_train(*TINY, "--out", tmp_path / "other", "--steps", 200, "--seed", 1)
    whole, halves, other = (
        load_values(Run.open(tmp_path / name))[0] for name in ("whole", "halves", "other")
    )
    assert np.array_equal(whole, halves)
    assert not np.array_equal(whole, other)


def test_the_last_weights_are_judged_and_a_resume_forgets_that(tmp_path, monkeypatch):
    from pokemon.room import trainer

    def kept(name):
        return Run.open(tmp_path / name).load_model_record()["step"]

    def train_to(steps, merits, *flags):
        merits = iter(merits)
        monkeypatch.setattr(trainer, "shortest_share", lambda *_: next(merits, 0))
        run_train(*flags, "--steps", steps)

    monkeypatch.setattr(trainer, "JUDGE_EVERY", 40)
    monkeypatch.setattr(trainer, "save_policy", lambda *_: None)
    train_to(50, [0.5, 0.5], *TINY, "--out", tmp_path / "run")
    assert kept("run") == 50
    train_to(90, [0.2, 0.3], "--resume", tmp_path / "run")
    assert kept("run") == 40


def test_compiling_changes_nothing_and_leaves_nothing_to_compile():
    from pokemon.room.agent import Agent

    agent = Agent(RoomSettings(hidden=(8,), batch=4, least_epsilon=0, epsilon_decay=0))
    before = copy.deepcopy(agent.state())
    agent.compile()
    np.testing.assert_equal(agent.state(), before)
    agent.episodes, tile = 1, np.array([3, 6])
    agent.replay.add(tile, agent.act(tile), -1, tile, False)
    agent.learn(agent.replay.sample(4, agent.rng))
    graphs = (agent._rate, agent._descend)
    assert [graph.experimental_get_tracing_count() for graph in graphs] == [1, 1]


@pytest.mark.parametrize("steps", [20, 100])
def test_divergence_is_a_failure_even_at_the_last_update(tmp_path, refusal, steps):
    flags = [*TINY, "--learning-rate", 1e30, "--steps", steps, "--out", tmp_path / "run"]
    assert "diverged" in refusal(train.main, *flags)


@pytest.mark.parametrize(
    "flags",
    [["--memory", 10**11], ["--batch", 10**9], ["--hidden", 10**6], ["--hidden", *[8] * 99]],
)
def test_a_size_past_its_limit_is_refused(tmp_path, refusal, flags):
    assert flags[0][2:] in refusal(train.main, *flags, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_drawing_is_checked_before_play_and_never_replaces_a_run_s_file(tmp_path, refusal):
    run = shutil.copytree(SHIPPED, tmp_path / "run")
    for name, cause in [("a.jpg", "end the name"), ("run/curves.png", "run's own files")]:
        assert cause in refusal(play.main, "--headless", "--model", run, "--draw", tmp_path / name)


def test_chance_plays_on_the_floor_plan_of_the_run_that_is_named(tmp_path):
    result = run_play(tmp_path, "--policy", "random", "--model", SHIPPED.with_name("room-classic"))
    assert ("pokemonBot's map" in result["ran_on"], result["model"]) == (True, None)
    assert run_play(tmp_path)["model"]["name"] == "room"


def test_a_config_file_sets_the_preset_and_a_reward(tmp_path):
    config = tmp_path / "my.toml"
    config.write_bytes(b'\xef\xbb\xbfpreset = "classic"\r\n[rewards]\r\nblocked = -7\r\n')
    run_train("--config", config, "--out", tmp_path / "run", "--steps", 60)
    run = Run.open(tmp_path / "run")
    assert run.config["settings"]["layout"] == "classic"
    assert {row.get("reward/blocked") for row in read_metrics(run)} - {None} == {-7}


def test_a_run_of_format_1_plays_and_resumes(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "format1" / "room", tmp_path / "run")
    assert run_play(tmp_path, "--model", run)["task"] == "room"
    run_train("--resume", run, "--steps", 150)
    assert Run.open(run).load_checkpoint()["step"] == 150


def test_the_shipped_model_takes_every_shortest_path():
    assert shortest_share(load_values(Run.open(SHIPPED))[0], REAL) == 1


def test_a_circling_or_blocked_policy_has_no_shortest_path():
    table = np.zeros((8, 8, len(ACTIONS)))
    table[::2, :, RIGHT] = table[1::2, :, LEFT] = 1
    assert shortest_share(table, REAL) == 1 / 46  # Only from beside the stairs.


def test_a_result_holds_the_path(tmp_path):
    (episode,) = run_play(tmp_path)["episodes"]
    assert (episode["path"][0], episode["path"][-1], episode["steps"]) == ([3, 6], [7, 1], 9)
    assert run_play(tmp_path, "--policy", "random", "--episodes", 30)["success_rate"] < 0.2


@pytest.mark.parametrize("backend", ["sim", "pyboy"])
def test_drawing_and_recording(tmp_path, backend):
    drawing, film = tmp_path / "policy.png", tmp_path / "walk.gif"
    run_play(tmp_path, "--backend", backend, "--draw", drawing, "--record", film)
    with Image.open(drawing) as picture, Image.open(film) as frames:
        assert picture.width > 400
        assert frames.n_frames > 9


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["--task", "gym"], "choose from room"),
        (["--attach"], "needs --backend desktop"),
        (["--read", "screen"], "add --backend pyboy"),
        (["--backend", "pyboy", "--ocr", "tesseract"], "add --read screen"),
        (["--backend", "desktop", "--attach", "--episodes", 2], "plays once"),
        (["--backend", "desktop", "--memory-file", "ram"], "needs --attach"),
        (["--backend", "pyboy", "--rom", "real"], "copy your Red or Blue dump"),
        (["--policy", "random", "--draw", "a.png"], "drop --policy"),
        (["--model", "nowhere"], "not a run folder"),
    ],
)
def test_mistaken_flags(refusal, flags, cure):
    assert cure in refusal(play.main, *flags)


def test_a_damaged_model(tmp_path, refusal):
    run = shutil.copytree(SHIPPED, tmp_path / "run")
    (run / "model.safetensors").write_bytes((run / "model.safetensors").read_bytes()[:-9])
    assert "damaged" in refusal(play.main, "--model", run, "--headless")


@pytest.mark.parametrize("program", ["train", "play", "tools", "bench"])
def test_help_imports_no_framework(python, program):
    done = python("-X", "importtime", "-m", f"pokemon.{program}", "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert not imported & {"tensorflow", "numba", "pyboy", "pygame", "pyautogui"}
