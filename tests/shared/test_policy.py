import json
import sys
from pathlib import Path

import numpy as np
import pytest

from shared.errors import UserError

AGENTS = """
import numpy as np

class Agent:
    def act(self, observation, action_mask):
        return np.ones(3) * action_mask

def build():
    return Agent()

def needs(argument):
    pass

agent, number = Agent(), 3
"""


@pytest.fixture
def play(monkeypatch):
    import toy.play

    Path("mine.py").write_text(AGENTS)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield toy.play
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("name", ["agent", "build", "Agent"])
def test_a_users_agent_is_named_as_an_object_or_what_builds_it(play, name):
    assert play.main(["--headless", "--policy", f"mine:{name}", "--json", "a.json"]) == 0
    result = json.loads(Path("a.json").read_text())
    assert (result["policy"], result["success_rate"], result["model"]) == (f"mine:{name}", 1, None)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("best", "choose from model"),
        ("absent:agent", "cannot import absent"),
        ("mine:absent", "has no absent"),
        ("mine:number", "is not a policy"),
        ("mine:needs", "no arguments"),
        ("../mine:agent", "does not name"),
    ],
)
def test_a_wrong_policy_gets_one_line(play, refusal, policy, cause):
    assert cause in refusal(play.main, "--headless", "--policy", policy)


def test_predict_is_given_what_it_takes(play):
    class Masked:
        def predict(self, observation, deterministic=False, action_masks=None):
            return action_masks * float(deterministic), None

    assert play.evaluate(Masked(), episodes=3).success_rate == 1


def test_evaluate_saves_the_file_that_play_writes(play, train):
    train("--out", "run")
    assert play.main(["--headless", "--model", "run", "--episodes", "3", "--json", "a.json"]) == 0
    play.evaluate(model="run", episodes=np.int64(3)).save("b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    with pytest.raises(UserError, match="did you mean episodes"):
        play.evaluate(episode=3)
