import os
import shutil
import time
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageGrab

from shared.command.main import main as game_agents
from shared.errors import UserError
from shared.progress import Progress
from shared.runs import Run
from shared.snapshots import MOST, Snapshots, find_snapshots
from shared.window import pygame


@pytest.fixture
def play():
    import toy.play

    return toy.play


def weights(folder):
    return Run.open(Path(folder)).load_model()["weights"][0]


def test_a_run_keeps_a_few_spread_snapshots_however_long_it_goes_on(train, play):
    train("--steps", 400, "--out", "run")
    Path("run/snapshots/notes.txt").touch()
    for steps in (900, 10_000):
        train("--steps", steps, "--resume", "run")
        kept = find_snapshots(Run.open(Path("run")))
        assert (len(kept), min(kept), max(kept)) == (MOST, 0, steps)
        assert np.diff(np.sqrt(list(kept))).max() < 0.4 * steps**0.5
    assert len(os.listdir("run/snapshots")) == MOST + 1
    first, last = (play.evaluate(model=kept[step]) for step in (0, 10_000))
    assert (first.success_rate, last.success_rate, last.model.step) == (0, 1, 10_000)


def test_no_snapshot_repeats_the_untrained_weights():
    snapshots = Snapshots(Run(Path("run"), {}), 0, 0)
    snapshots.keep({"weight": 0}, 0, 0)
    snapshots.offer({"weight": 0}, 10, 0.1)
    assert not snapshots.due(11, 0.2)
    snapshots.offer({"weight": 1}, 20, 0.2)
    assert list(find_snapshots(snapshots.run)) == [0, 20]


def test_a_resume_forgets_the_snapshots_past_its_checkpoint(train):
    train("--steps", 5, "--out", "run")
    shutil.copy("run/checkpoint.safetensors", "early")
    train("--steps", 50, "--resume", "run")
    shutil.copy("early", "run/checkpoint.safetensors")
    train("--steps", 6, "--resume", "run")
    assert max(find_snapshots(Run.open(Path("run")))) == 6


def test_the_timelapse_shows_each_snapshot_in_its_place(train, refusal):
    train("--steps", 1, "--rate", 1, "--out", "run")
    assert ".mp4 or .gif" in refusal(game_agents, "timelapse", "run", "a.avi")
    assert game_agents(["timelapse", "run", "a.mp4"]) == 0
    about, *frames = imageio_ffmpeg.read_frames("a.mp4")
    last = np.frombuffer(frames[-1], np.uint8).reshape(*about["size"][::-1], 3)
    shades = last[200, [220, 650], 0]
    assert shades == pytest.approx([0, 200 * weights("run").mean()], abs=8)
    shutil.rmtree("run/snapshots")
    assert "no snapshots" in refusal(game_agents, "timelapse", "run", "b.mp4")


def test_watching_shows_a_window_and_changes_nothing(train, refusal, request, start, until):
    assert "no display" in refusal(train.main, "--watch", "--out", "unseen")
    name = request.getfixturevalue("display")
    flags = ["--steps", 50, "--gate", "."]
    process = start("-m", "toy.train", *flags, "--watch", "--out", "watched")

    def shown():
        time.sleep(0.3)
        return ImageGrab.grab(xdisplay=name).resize((1, 1), Image.BOX).getpixel((0, 0)) != (0, 0, 0)

    until(shown)
    Path("go-0").touch()
    assert process.wait() == 0
    train(*flags, "--out", "plain")
    assert np.array_equal(weights("watched"), weights("plain"))
    assert not list(Path("watched").glob(".game-agents*"))


@pytest.mark.parametrize(
    ("progress", "now", "line"),
    [
        (("steps", 2000), (500, 0.25, 10), "25%  500/2,000 steps  50 steps/s  0:00:30 left"),
        (("runs", 8, 2, 0.25), (4, 0.5, 60), "50%  4/8 runs  2.0 runs/min  0:02:00 left"),
        (("episodes", None), (3, None, 1), "3 episodes  3.0 episodes/s"),
    ],
)
def test_progress_gives_the_total_the_speed_and_the_time_left(progress, now, line):
    assert Progress(*progress).text(*now) == line


def test_a_log_shows_the_progress_of_training_and_of_play(train, play, monkeypatch, capsys):
    monkeypatch.setattr("shared.progress.LINE_SECONDS", 0)
    train("--steps", 4, "--out", "run")
    assert play.main(["--headless", "--episodes", "30"]) == 0
    printed = capsys.readouterr().out
    assert "100%  4/4 steps" in printed and "50%  15/30 episodes" in printed


def test_two_workers_give_the_result_of_one(play, train):
    class Mine:
        def act(self, observation, action_mask):
            return np.ones(3)

    train("--out", "run")
    for agent, keywords in ((None, {"model": "run"}), (Mine(), {})):
        for workers in (1, 2):
            play.evaluate(agent, episodes=7, workers=workers, json=f"{workers}.json", **keywords)
        assert Path("1.json").read_bytes() == Path("2.json").read_bytes()
    with pytest.raises(UserError, match="drop --record"):
        play.evaluate(workers=2, record="a.mp4")


def test_a_person_takes_over_and_hands_back_and_the_result_says_so(play, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    keys = iter([pygame.K_EQUALS, pygame.K_t, None, pygame.K_1, pygame.K_t])

    def poll():
        key = next(keys, None)
        return pygame.event.Event(pygame.KEYDOWN if key else pygame.NOEVENT, key=key)

    monkeypatch.setattr(pygame.event, "poll", poll)
    evaluator = play.ToyEvaluator(play.Settings(episodes=2))
    result = evaluator.run()
    assert [(each.success, each.details) for each in result.episodes] == [
        (True, {"assisted": True}),
        (False, {}),
    ]
    assert (result.policy, evaluator.viewer.window.speed) == ("model, helped by a person", 2)
    assert evaluator.scoreboard.tally.startswith("1 of 2 succeeded")
    assert evaluator.scoreboard.totals == {"goal": result.episodes[1].score}
