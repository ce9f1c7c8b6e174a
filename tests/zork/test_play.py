"""play.py: the shipped models, the baselines, workers and transcripts."""

import json
import shutil

import cloudpickle
import pytest

import zork
from zork import play
from zork.game import GAME
from zork.story.files import PRACTICE, find_story


def test_the_shipped_agent_wins_the_practice_story(played, tmp_path, bare_jericho):
    report = played("--headless", "--record", tmp_path / "game.txt")
    (episode,) = report["episodes"]
    assert (report["ran_on"], report["success_rate"]) == ("the practice story", 1)
    assert episode["steps"] == len(episode["commands"])
    text = bare_jericho(PRACTICE, episode["seed"], episode["commands"])[1]
    assert f"you scored {episode['score']} out of a possible 90" in text
    assert "> unlock door with key\nYou unlock" in (tmp_path / "game.txt").read_text()


@pytest.mark.real_game("zork1.z3")
def test_the_shipped_ddqn_scores_in_zork_and_replays(played, bare_jericho):
    report = played("--model", "zork1-ddqn", "--headless")
    (episode,) = report["episodes"]
    text = bare_jericho(find_story("zork1").path, episode["seed"], [*episode["commands"], "score"])
    assert episode["score"] >= 15 and f"Your score is {episode['score']} " in text[1]
    assert [level["level"] for level in report["levels"]] == list(range(6))


@pytest.mark.parametrize("baseline", ["random", "weighted"])
def test_a_baseline_is_repeatable_and_differs_by_seed(played, baseline):
    flags = ["--policy", baseline, "--headless", "--turns", 30]
    first, second = played(*flags, "--episodes", 2)["episodes"]
    assert first["commands"] != second["commands"]
    assert played(*flags, "--seed", 1_000_001)["episodes"] == [second]


def test_mistakes_get_one_line(tmp_path, refusal):
    other = tmp_path / "other.z5"
    other.write_bytes(PRACTICE.read_bytes() + b"\0")
    assert "no ddqn is shipped" in refusal(play.main, "--story", other, "--agent", "ddqn")
    assert "another file" in refusal(play.main, "--story", other, "--model", "practice-ddqn")
    assert "drop it or --window" in refusal(play.main, "--window", "--headless")
    assert "a person" in refusal(play.main, "--policy", "human", "--headless", "--workers", 2)
    assert "clock" in refusal(play.main, "--seed", 0, "--policy", "random")
    assert "drop it or --model" in refusal(play.main, "--agent", "ddqn", "--model", "practice-ddqn")
    assert "none plays here" in refusal(play.main, "--agent", "ddqn", "--policy", "random")
    assert "--policy fixed" in refusal(play.main, "--commands", other)
    assert "module:name" in refusal(play.main, "--policy", "rnadom")


@pytest.mark.parametrize("program", ["train", "play", "tools", "bench"])
def test_help_loads_no_framework(program, python):
    done = python("-X", "importtime", "-m", f"zork.{program}", "--help")
    assert done.returncode == 0
    assert not any(name in done.stderr for name in ("tensorflow", "spacy", "gensim", "jericho"))


def test_a_fixed_list_is_typed_whatever_the_story_says(played, tmp_path, winning_commands):
    (tmp_path / "list.txt").write_text("\r\n".join(winning_commands[:3]), "utf-8-sig")
    report = played("--policy", "fixed", "--commands", tmp_path / "list.txt", "--headless")
    assert (report["mean_score"], report["episodes"][0]["steps"], report["model"]) == (5, 3, None)


def test_a_dead_interpreter_keeps_finished_episodes_and_the_transcript(tmp_path, monkeypatch):
    from zork.story.interpreter import Interpreter

    def start(self, seed, usual=Interpreter.start, **options):
        snapshot = usual(self, seed, **options)
        if seed == 6:
            self._worker.process.kill()
        return snapshot

    monkeypatch.setattr(Interpreter, "start", start)
    (tmp_path / "list.txt").write_text("north")
    files = ["--commands", "list.txt", "--json", "result.json", "--record", "game.txt"]
    monkeypatch.chdir(tmp_path)
    assert play.main(["--policy", "fixed", "--seed", "5", "--episodes", "3", *files]) == 2
    assert [e["seed"] for e in json.loads((tmp_path / "result.json").read_text())["episodes"]] == [
        5
    ]
    assert "Grey shingle" in (tmp_path / "game.txt").read_text()


def test_a_transcript_never_replaces_the_story(tmp_path, refusal):
    (story := tmp_path / "mine.z5").write_bytes(PRACTICE.read_bytes())
    refusal(play.main, "--policy", "random", "--story", story, "--record", story)
    assert story.read_bytes() == PRACTICE.read_bytes()


def test_two_workers_write_the_file_of_one(tmp_path):
    (tmp_path / "list.txt").write_text("north\neast\ntake lantern")
    policy = zork.load("fixed", story="practice", commands=tmp_path / "list.txt")
    for workers in (1, 2):
        zork.evaluate(policy, episodes=3, workers=workers, json=tmp_path / f"{workers}.json")
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()


def test_a_loaded_model_can_be_sent_to_a_worker():
    again = cloudpickle.loads(cloudpickle.dumps(zork.load("practice-explorer").reload))()
    assert zork.evaluate(again).mean_score == 90


def test_a_result_names_its_conditions_and_a_users_agent_takes_the_models(tmp_path):
    class Idle:
        def act(self, observation, action_mask):
            return "wait"

    folder = shutil.copytree(zork.load("practice-explorer").run.path, tmp_path / "revived")
    config = json.loads((folder / "config.json").read_text())
    config["settings"]["end_at_death"] = False
    (folder / "config.json").write_text(json.dumps(config))
    extra = zork.evaluate(Idle(), model=folder, turns=2).extra
    checksum = find_story("practice").checksum
    assert [extra[name] for name in GAME.conditions] == [checksum, 2, False, None]


def test_a_result_has_the_score_after_100_commands(played, tmp_path, winning_commands):
    listed = tmp_path / "list.txt"  # The lantern is lit by the hundredth, and the rest come late.
    listed.write_text("\n".join(["look"] * 96 + winning_commands[:4] + ["look"] * 400))
    listed.write_text("\n".join([listed.read_text(), *winning_commands[4:]]))
    report = played("--policy", "fixed", "--commands", listed, "--headless", "--story", "practice")
    assert (report["turns"], report["mean_score"], report["mean_score_after_100"]) == (1000, 90, 15)
