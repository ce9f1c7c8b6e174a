"""The Python interface: the plain loop, and users' own agents."""

import gymnasium
import numpy as np
import pytest

import zork
from shared.errors import UserError
from shared.results import Result
from zork.env import STOP
from zork.story.files import PRACTICE

COMMANDS = ["north", "east", "take lantern", STOP]
WALKER = """
import numpy as np

class Walker:
    def predict(self, observation, state=None):
        return np.array("take lantern" if "Boat" in observation["status"] else "ne"[state or 0]), 1
"""


@pytest.mark.parametrize("name", ["practice-ddqn", "practice-explorer", "weighted"])
def test_the_plain_loop_plays_the_episodes_of_play(name, played, tmp_path):
    policy, commands = zork.load(name), []
    with policy.make_env(turns=200) as env:
        observation, info = env.reset(seed=1_000_000)
        policy.reset(seed=1_000_000)
        terminated = truncated = False
        while not (terminated or truncated):
            commands.append(policy.act(observation, info.get("action_mask")))
            assert commands[-1] in policy.ratings
            if name != "practice-explorer":
                assert env.unwrapped.candidates() == list(policy.ratings)
            observation, _, terminated, truncated, info = env.step(commands[-1])

    flag = "--model" if name in zork.list_models() else "--policy"
    report = played(flag, name, "--headless", "--turns", 200)
    (episode,) = report["episodes"]
    assert (episode["commands"], episode["success"]) == (commands, info["is_success"])
    assert episode["success"] == (name != "weighted")
    zork.evaluate(policy, turns=200).save(tmp_path / "ours.json")
    assert Result.load(tmp_path / "ours.json") == Result.load(tmp_path / "result.json")


def test_a_script_needs_no_main_guard(python, tmp_path):
    (tmp_path / "list.txt").write_text("north\neast\ntake lantern")
    script = "import zork\nprint(zork.evaluate(zork.load('fixed', commands='list.txt')).mean_score)"
    (tmp_path / "script.py").write_text(script)
    assert python("script.py").stdout.splitlines()[-1] == "5.0"


def test_a_users_predict_is_judged_by_name(played, tmp_path, monkeypatch):
    (tmp_path / "zork_walker.py").write_text(WALKER)
    monkeypatch.syspath_prepend(tmp_path)
    report = played("--policy", "zork_walker:Walker", "--turns", 3, "--story", "practice")
    assert (report["policy"], report["mean_score"]) == ("zork_walker:Walker", 5)
    assert zork.evaluate("zork_walker:Walker", turns=3).mean_score == 5


def test_a_stock_stable_baselines3_model_is_judged_behind_a_wrapper(interpreter):
    sb3 = pytest.importorskip("stable_baselines3")

    def make_env(**keywords):
        env = gymnasium.make("GameAgents/Zork-v0", **{"story": interpreter, "turns": 8} | keywords)
        rooms, numbers = gymnasium.spaces.Discrete(64), gymnasium.spaces.Discrete(len(COMMANDS))
        env = gymnasium.wrappers.TransformAction(env, COMMANDS.__getitem__, numbers)
        return gymnasium.wrappers.TransformObservation(
            env, lambda texts: np.int64(len(texts["surroundings"]) % 64), rooms
        )

    model = sb3.DQN("MlpPolicy", make_env(), buffer_size=50, learning_starts=8, seed=0).learn(12)
    model.make_env = make_env
    result = zork.evaluate(model, episodes=2, turns=6)
    assert result.policy == "DQN" and len(result.episodes) == 2
    for episode in result.episodes:
        assert set(episode.details["commands"]) <= set(COMMANDS)
        assert episode.details["ending"] == "stopped" or episode.steps == 6


def test_a_policy_is_refused_on_another_story(tmp_path):
    (other := tmp_path / "other.z5").write_bytes(PRACTICE.read_bytes() + b"\0")
    with pytest.raises(UserError, match="is for the practice story"):
        zork.evaluate(zork.load("random"), story=other)
