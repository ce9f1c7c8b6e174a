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


def test_a_person_types_or_takes_the_advice(played, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("  read   notice \nsave\n\n1\n"))
    (episode,) = played("--policy", "human", "--turns", 4)["episodes"]
    assert episode["commands"][:2] == ["read notice", "north"] and episode["steps"] == 3
    printed = capsys.readouterr().out
    assert "Keeper wanted" in printed and "not sent" in printed and "Advice: 1 north" in printed


def test_the_terminal_view_shows_the_ratings_and_obeys_its_keys(tmp_path):
    (tmp_path / "list.txt").write_text("north\neast")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "zork.play", "--policy", "fixed", "--speed", "0.001"]
    command += ["--commands", tmp_path / "list.txt"]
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
    assert all(
        text in shown
        for text in (b"slippery", b"Best-rated", b"1 north", b"Score 0", b"Rooms seen")
    )


def test_mistakes_get_one_line(tmp_path, refusal):
    other = tmp_path / "other.z5"
    other.write_bytes(PRACTICE.read_bytes() + b"\0")
    assert "no model is shipped" in refusal(play.main, "--story", other)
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
