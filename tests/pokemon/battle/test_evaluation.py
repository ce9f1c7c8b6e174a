import json
import shutil
import sys
from types import SimpleNamespace

import gymnasium
import pytest

import pokemon
from pokemon import play
from pokemon.battle import evaluation
from pokemon.battle.batch import play_series
from pokemon.battle.policies import shipped_model
from shared.errors import UserError
from shared.runs import Run


@pytest.fixture
def result(tmp_path):
    def result(flags, *more):
        path = tmp_path / "result.json"
        command = ["--task", "battle", "--headless", "--json", path, *flags.split(), *more]
        assert play.main([str(word) for word in command]) == 0
        return json.loads(path.read_text())

    return result


def test_the_shipped_classic_model_is_level_with_greedy(result):
    ours, greedy = (
        result(f"--rules classic --episodes 10000 --policy {name}") for name in ("model", "greedy")
    )
    assert ours["success_rate"] > max(0.66, greedy["success_rate"] - 0.01)
    assert (ours["model"]["name"], greedy["model"]) == ("battle-classic", None)
    assert ours["ran_on"] == "the simulator (classic rules, 1v1, against random)"


def test_a_battle_goes_the_same_watched_or_in_a_batch(result):
    flags = "--policy random --opponent random --team-size 2"
    batch = result(f"{flags} --episodes 12")
    assert result(f"{flags} --episodes 12 --log") == batch
    assert result(f"{flags} --seed 1000007")["episodes"] == [batch["episodes"][7]]
    assert {each["outcome"] for each in batch["episodes"]} >= {"win", "loss"}
    assert all(each["success"] == (each["outcome"] == "win") for each in batch["episodes"])
    assert sum(batch["outcomes"].values()) == 12


def test_a_custom_battle_is_logged_and_recorded(result, tmp_path, capsys):
    ours, theirs, video = tmp_path / "ours.txt", tmp_path / "theirs.txt", tmp_path / "battle.gif"
    ours.write_text("Starmie\n- Surf\n- Thunder Wave\n\nAbra\n- Teleport")
    theirs.write_text("Onix\nLevel: 10\n- Tackle")
    found = result("--policy greedy --team", ours, "--opponent-team", theirs, "--record", video)
    assert found["episodes"] == [
        {"seed": 10**6, "score": 1, "success": True, "steps": 1, "outcome": "win"}
    ]
    log = capsys.readouterr().out
    assert "Turn 1: Starmie L100 323/323 HP  vs  Onix L10 36/36 HP" in log
    assert "Expected damage: >Surf 35.86 | Thunder Wave 0.00 | Go Abra -1.00" in log
    assert "Foe Onix faints." in log
    assert video.stat().st_size > 1000


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--rules classic --team-size 3", "one against one"),
        ("--team nowhere.txt", "does not exist"),
        ("--policy greedy --opponent nobody", "neither random, greedy nor a run folder"),
        ("--policy greedy --model .", "uses no model"),
        ("--policy greedy --agent dqn", "none is playing"),
        ("--rules classic --agent dqn", "none is playing"),
        ("--model .", "not a run folder"),
    ],
)
def test_mistakes_get_one_line(refusal, flags, complaint):
    assert complaint in refusal(play.main, "--task", "battle", "--headless", *flags.split())


def test_a_stop_keeps_the_batches_that_were_played(result, monkeypatch):
    def stop_at_the_third(kind, seeds, *policies):
        if seeds[0] == 20:
            raise KeyboardInterrupt
        return play_series(kind, seeds, *policies)

    monkeypatch.setattr(evaluation, "CHUNK", 10)
    monkeypatch.setattr(evaluation, "play_series", stop_at_the_third)
    found = result("--policy random --seed 0 --episodes 50 --in-game")
    assert [each["seed"] for each in found["episodes"]] == list(range(20))
    assert "in-game" in found["ran_on"]
    assert result("--policy random")["decided_ci95"] is None


def test_a_models_sizes_are_checked_before_it_is_built(tmp_path, refusal):
    run = Run.open(shutil.copytree(shipped_model(), tmp_path / "model"))
    run.config["settings"]["width"] = 10**6
    run.save_config()
    assert "width" in refusal(play.main, "--model", run.path, "--headless")


class FirstLegal:
    def act(self, observation, action_mask):
        return action_mask.argmax()


def test_a_users_agent_is_judged_and_logged(capsys):
    found = pokemon.evaluate(FirstLegal(), task="battle", team_size=2, episodes=3, log=True)
    assert (found.policy, found.model) == ("FirstLegal", None)
    assert {each.details["outcome"] for each in found.episodes} <= {"win", "loss", "draw"}
    assert capsys.readouterr().out.count("Turn 1: ") == 3
    with pytest.raises(UserError, match="play themselves"):
        pokemon.evaluate(FirstLegal(), task="battle", opponent="self")


def test_a_stable_baselines3_model_is_judged(result, monkeypatch):
    sb3 = pytest.importorskip("stable_baselines3")
    env = gymnasium.make("GameAgents/PokemonClassicBattle-v0")
    model = sb3.PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(32)
    found = pokemon.evaluate(model, task="battle", rules="classic", episodes=10)
    assert len({each.details["outcome"] for each in found.episodes}) > 1

    monkeypatch.setitem(sys.modules, "trained", SimpleNamespace(model=model))
    named = result("--rules classic --episodes 10 --policy trained:model")
    assert [(each["outcome"], each["steps"]) for each in named["episodes"]] == [
        (each.details["outcome"], each.steps) for each in found.episodes
    ]
