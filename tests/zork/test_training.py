"""train.py: run folders, exact resumes, and every way of being stopped."""

import csv
import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from shared.runs import Run
from zork import play, tools, train
from zork.turns import Turn, TurnLog

SMALL = ["--turns", 20, "--ddqn.games", 4, "--ddqn.learn-every", 8, "--ddqn.batch", 16]
SMALL += ["--ddqn.replay", 100, "--ddqn.target-every", 7, "--ddqn.epsilon-decay", 0.98]
SMALL += ["--words.epochs", 2]


def trained(*flags):
    assert train.main([str(flag) for flag in flags]) == 0


def weights(folder):
    stored = Run.open(folder).load_checkpoint()["learner"]["agent"]
    return np.concatenate([array.ravel() for array in stored["weights"]])


def step(folder):
    return Run.open(folder).load_checkpoint()["step"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "whole"
    trained("--out", folder, "--steps", 400, *SMALL)
    return folder


def test_a_run_broken_in_two_equals_an_unbroken_one(whole, tmp_path, python):
    trained("--out", tmp_path / "broken", "--steps", 171, *SMALL)
    assert not np.array_equal(weights(tmp_path / "broken"), weights(whole))
    assert python("-m", "zork.train", "--resume", "broken", "--steps", 400).returncode == 0
    assert np.array_equal(weights(tmp_path / "broken"), weights(whole))
    assert (tmp_path / "broken/turns.csv").read_text() == (whole / "turns.csv").read_text()


def test_a_run_folder_has_its_log_metrics_and_plots(whole):
    rows = list(csv.DictReader((whole / "turns.csv").read_text().splitlines()))
    assert len(rows) == 100 and "turn new_area" in {row["reward_type"] for row in rows}
    header = (whole / "metrics.csv").read_text().splitlines()[0].split(",")
    assert {"points", "return", "reward/turn", "reward/old_inventory"} <= set(header)
    (whole / "plots.png").unlink()
    assert tools.main(["plots", str(whole)]) == 0
    assert (whole / "plots.png").exists() and (whole / "curves.png").exists()


def test_init_starts_from_the_weights_and_game_rewards_are_the_score_alone(whole, tmp_path):
    flags = [*SMALL, "--rewards", "game", "--ddqn.learn-every", 1000, "--ddqn.validate-every", 40]
    trained("--out", tmp_path / "next", "--init", whole, "--steps", 40, *flags)
    assert np.array_equal(weights(tmp_path / "next"), weights(whole))
    assert "turn" not in (tmp_path / "next/turns.csv").read_text().split("\n", 1)[1].split(",")
    assert Run.open(tmp_path / "next").load_model_record()["merit"] is not None


def test_init_learns_the_word_vectors_that_it_is_asked_for(whole, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/game.txt").write_text("take xyzzy\nopen door\n")
    flags = [*SMALL, "--corpus", tmp_path / "corpus", "--ddqn.validate-every", 8]
    trained("--out", tmp_path / "next", "--init", whole, "--steps", 12, *flags)
    run = Run.open(tmp_path / "next")
    assert "xyzzy" in run.load_model()["words"]["words"]
    assert run.load_model_record()["step"] == 12  # The last weights tie with those of step 8.


@pytest.mark.parametrize(
    "flags",
    [
        "--explorer.hidden 8",
        "--agent explorer --ddqn.gamma 0.5",
        "--agent explorer --experience a.jsonl --steps 5",
        "--rewards game --reward.turn -1",
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(flags, refusal):
    assert "has no effect" in refusal(train.main, *flags.split())


def test_divergence_is_a_failure(tmp_path, capfd):
    flags = ["--out", tmp_path / "run", "--steps", 200, *SMALL, "--ddqn.learning-rate", 1e30]
    assert train.main([str(flag) for flag in flags]) == 2
    assert "diverged" in capfd.readouterr().err


def test_the_log_drops_rows_past_the_checkpoint_and_keeps_text_as_text(tmp_path):
    log = TurnLog()
    log.path = tmp_path / "turns.csv"
    log.add(Turn(1, 1, 1, "=SUM(A1)", "a\nb", "n", "", -1, "turn", 0))
    saved = log.state()
    log.add(Turn(1, 2, 2, "lost", "", "n", "", -1, "turn", 0))
    log.flush()
    log.restore(saved)
    log.flush()
    assert log.path.read_text().splitlines()[1:] == ["1,1,1,'=SUM(A1),a b,n,,-1,turn,0"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_a_run_that_resumes_and_no_process(whole, tmp_path, number):
    folder = shutil.copytree(whole, tmp_path / "run")
    before = (folder / "metrics.csv").read_text()
    command = [sys.executable, "-m", "zork.train", "--resume", folder, "--minutes", "9"]
    with subprocess.Popen(command) as process:
        while (folder / "metrics.csv").read_text() == before:
            assert process.poll() is None
            time.sleep(0.1)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
    assert children and process.returncode == (0 if number == signal.SIGINT else -number)
    assert (step(folder) > 400) == (number == signal.SIGINT)
    goal = step(folder) + 8
    trained("--resume", folder, "--steps", goal)
    assert step(folder) == goal


def test_a_full_disk_leaves_a_run_that_resumes(whole, tmp_path, python):
    folder = shutil.copytree(whole, tmp_path / "run")
    room = (folder / "checkpoint.safetensors").stat().st_size - 1000

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    full = python("-m", "zork.train", "--resume", "run", "--steps", 800, preexec_fn=fill)
    assert (full.returncode, len(full.stderr.splitlines())) == (2, 1), full.stderr
    assert "free some space" in full.stderr and step(folder) == 400
    trained("--resume", folder, "--steps", 408)
    assert step(folder) == 408


def test_an_unknown_config_key_gets_one_line(tmp_path, refusal):
    (tmp_path / "a.toml").write_text("[reward]\nnew_aera = 1\n")
    assert "did you mean reward.new_area" in refusal(train.main, "--config", tmp_path / "a.toml")


@pytest.mark.parametrize("damage", ["cut", "words", "network"])
def test_a_damaged_model_gets_one_line(whole, tmp_path, refusal, damage):
    run = Run.open(shutil.copytree(whole, tmp_path / "run"))
    model = run.file("model.safetensors")
    if damage == "cut":
        model.write_bytes(model.read_bytes()[:-100])
    elif damage == "words":
        run.save_model(run.load_model() | {"words": {}}, 0, None)
    else:
        run.config["settings"]["network"]["lstm"] = 5
        run.save_config()
    line = refusal(play.main, "--model", run.path, "--headless")
    assert ("shape" if damage == "network" else "damaged") in line


@pytest.mark.parametrize("name", ["ddqn"])
def test_a_run_of_format_1_plays_and_resumes(name, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format1") / name, tmp_path / name)
    result = tmp_path / "result.json"
    flags = ["--model", str(folder), "--headless", "--turns", "5", "--json", str(result)]
    assert play.main(flags) == 0
    assert json.loads(result.read_text())["episodes"][0]["steps"] > 0
    goal = step(folder) + 20
    trained("--resume", folder, "--steps", goal)
    assert step(folder) >= goal
