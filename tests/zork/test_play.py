"""play.py: the shipped models, the baselines, the terminal view and a person at the keys."""

import io
import json
import os
import pty
import subprocess
import sys

import pytest

from zork import play
from zork.story.files import PRACTICE, find_story


@pytest.fixture
def result(tmp_path):
    def run(*flags):
        assert play.main([*map(str, flags), "--json", str(tmp_path / "result.json")]) == 0
        return json.loads((tmp_path / "result.json").read_text())

    return run


def test_the_shipped_agent_wins_the_practice_story(result, tmp_path, bare_jericho):
    played = result("--headless", "--record", tmp_path / "game.txt")
    (episode,) = played["episodes"]
    assert (played["ran_on"], played["success_rate"]) == ("the practice story", 1)
    assert episode["steps"] == len(episode["commands"])
    text = bare_jericho(PRACTICE, episode["seed"], episode["commands"])[1]
    assert f"you scored {episode['score']} out of a possible 90" in text
    assert "> unlock door with key\nYou unlock" in (tmp_path / "game.txt").read_text()


@pytest.mark.real_game("zork1.z3")
def test_the_shipped_ddqn_scores_in_zork_and_replays(result, bare_jericho):
    played = result("--model", PRACTICE.parents[1] / "models/zork1-ddqn", "--headless")
    (episode,) = played["episodes"]
    text = bare_jericho(find_story("zork1").path, episode["seed"], [*episode["commands"], "score"])
    assert episode["score"] >= 15 and f"Your score is {episode['score']} " in text[1]
    assert [level["level"] for level in played["levels"]] == list(range(6))


def test_a_baseline_is_repeatable_and_differs_by_seed(result):
    flags = ["--policy", "random", "--headless", "--turns", 30]
    first, second = result(*flags, "--episodes", 2)["episodes"]
    assert first["commands"] != second["commands"]
    assert result(*flags, "--seed", 1_000_001)["episodes"] == [second]


def test_a_person_types_or_takes_the_advice(result, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("  read   notice \nsave\n\n1\n"))
    (episode,) = result("--policy", "human", "--turns", 4)["episodes"]
    assert episode["commands"][:2] == ["read notice", "north"] and episode["steps"] == 3
    printed = capsys.readouterr().out
    assert "Keeper wanted" in printed and "not sent" in printed and "Advice: 1 north" in printed


def test_the_terminal_view_shows_the_ratings_and_obeys_its_keys():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "zork.play", "--policy", "weighted", "--speed", "0.001"]
    environment = os.environ | {"COLUMNS": "100", "LINES": "30", "TERM": "xterm"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        for wanted, key in ((b"q: quit", b"n"), (b"Turn 1", b"q"), (b"No episode", b"")):
            while wanted not in shown:
                shown += os.read(ours, 65536)
            os.write(ours, key)
    os.close(ours)
    assert process.returncode == 0
    assert all(text in shown for text in (b"slippery", b"Best-rated", b"Score 0", b"Rooms seen"))


def test_mistakes_get_one_line(tmp_path, refusal):
    other = tmp_path / "other.z5"
    other.write_bytes(PRACTICE.read_bytes() + b"\0")
    model = PRACTICE.parents[1] / "models/practice-ddqn"
    assert "no model is shipped" in refusal(play.main, "--story", other)
    assert "another file" in refusal(play.main, "--story", other, "--model", model)
    assert "transcript" in refusal(play.main, "--record", tmp_path / "game.mp4")
    assert "clock" in refusal(play.main, "--seed", 0, "--policy", "random")


@pytest.mark.parametrize("program", ["train", "play", "tools", "bench"])
def test_help_loads_no_framework(program, python):
    done = python("-X", "importtime", "-m", f"zork.{program}", "--help")
    assert done.returncode == 0
    assert not any(name in done.stderr for name in ("tensorflow", "spacy", "gensim", "jericho"))


def test_a_fixed_list_is_typed_whatever_the_story_says(result, tmp_path, winning_commands):
    (tmp_path / "list.txt").write_text("\r\n".join(winning_commands[:3]), "utf-8-sig")
    played = result("--policy", "fixed", "--commands", tmp_path / "list.txt", "--headless")
    assert (played["mean_score"], played["episodes"][0]["steps"], played["model"]) == (5, 3, None)


def test_a_dead_interpreter_keeps_finished_episodes_and_the_transcript(tmp_path, monkeypatch):
    from zork.story.interpreter import Interpreter

    def start(self, seed, usual=Interpreter.start, **options):
        moment = usual(self, seed, **options)
        if seed == 6:
            self._worker.process.kill()
        return moment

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
