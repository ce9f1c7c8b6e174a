"""Playing the room, from Python and from the command line."""

import json
import shutil

import gymnasium
import imageio_ffmpeg
import pytest
from PIL import Image

import pokemon
from pokemon import play
from shared.results import Result

SHIPPED = pokemon.load("room").run.path


@pytest.mark.parametrize("name", ["room", "room-classic", "random"])
@pytest.mark.parametrize("start", ["game", "anywhere"])
def test_the_plain_loop_plays_the_episodes_of_the_command(tmp_path, name, start):
    flags = ["--policy" if name == "random" else "--model", name, "--start", start]
    assert play.main([*flags, "--headless", "--episodes", "5", "--json", f"{tmp_path}/r.json"]) == 0
    policy = pokemon.load(name)
    env = policy.make_env(start_by_seed=start == "anywhere")
    for episode in Result.load(tmp_path / "r.json").episodes:
        observation, info = env.reset(seed=episode.seed)
        policy.reset(seed=episode.seed)
        path, terminated, truncated = [observation.tolist()], False, False
        while not (terminated or truncated):
            action = policy.act(observation, info.get("action_mask"))
            observation, _, terminated, truncated, info = env.step(action)
            path.append(observation.tolist())
        assert (path, info["is_success"]) == (episode.details["path"], episode.success)
    assert name == "random" or max(policy.ratings, key=policy.ratings.get) in ("up", "right")
    pokemon.evaluate(policy, start=start, episodes=5).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "r.json").read_text()


def test_a_stock_stable_baselines3_model_is_judged(tmp_path, monkeypatch):
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.A2C("MlpPolicy", gymnasium.make("GameAgents/PokemonRoom-v0"), seed=0).learn(10)
    model.save(tmp_path / "a2c")
    (tmp_path / "my_room_agent.py").write_text(
        "import stable_baselines3\nagent = stable_baselines3.A2C.load('a2c')"
    )
    monkeypatch.chdir(tmp_path)
    flags = "--policy my_room_agent:agent --start anywhere --episodes 9 --headless --json r.json"
    assert play.main(flags.split()) == 0
    result = pokemon.evaluate(model, start="anywhere", episodes=9)
    result.save("again.json")
    assert Result.load("r.json").episodes == Result.load("again.json").episodes
    assert (result.policy, result.model) == ("A2C", None)


def test_a_user_s_agent_walks_in_the_game():
    class Scripted:
        def act(self, observation, action_mask):
            x, y = observation
            return 3 if x == 3 or y == 1 else 0

    (episode,) = pokemon.evaluate(Scripted(), backend="pyboy", rom="practice").episodes
    assert (episode.success, episode.steps) == (True, 9)


def test_a_drawing_is_checked_before_play_and_never_replaces_a_run_s_file(tmp_path, refusal):
    run = shutil.copytree(SHIPPED, tmp_path / "run")
    for name, cause in [("a.jpg", "end the name"), ("run/curves.png", "run's own files")]:
        assert cause in refusal(play.main, "--headless", "--model", run, "--draw", tmp_path / name)


def test_random_play_has_the_floor_plan_of_the_run_that_is_named():
    result = pokemon.evaluate("random", model="room-classic")
    assert ("pokemonBot's map" in result.ran_on, result.model) == (True, None)
    assert pokemon.evaluate().model.name == "room"


def test_a_result_holds_the_path(tmp_path):
    pokemon.evaluate(json=tmp_path / "r.json")
    (episode,) = json.loads((tmp_path / "r.json").read_text())["episodes"]
    assert (episode["path"][0], episode["path"][-1], episode["steps"]) == ([3, 6], [7, 1], 9)
    assert pokemon.evaluate("random", episodes=30).success_rate < 0.2


@pytest.mark.parametrize("backend", ["sim", "pyboy"])
def test_recording(tmp_path, backend):
    pokemon.evaluate(backend=backend, record=tmp_path / "walk.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "walk.mp4")[0] > 9


def test_drawing(tmp_path):
    pokemon.evaluate(draw=tmp_path / "policy.png")
    with Image.open(tmp_path / "policy.png") as picture:
        assert picture.width > 400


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
        (["--policy", "best"], "choose from model, random"),
        (["--task", "room", "--model", "battle-classic"], "give one for the room"),
    ],
)
def test_mistaken_flags(refusal, flags, cure):
    assert cure in refusal(play.main, *flags)


def test_a_damaged_model(tmp_path, refusal):
    run = shutil.copytree(SHIPPED, tmp_path / "run")
    (run / "model.safetensors").write_bytes((run / "model.safetensors").read_bytes()[:-9])
    assert "damaged" in refusal(play.main, "--model", run, "--headless")
