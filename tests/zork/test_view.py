"""The terminal view, the window, videos, and a person who takes over."""

import io
import json
import os
import pty
import subprocess
import sys
import termios

import imageio_ffmpeg
import numpy as np
import pytest

import zork
from shared.view import CHOSEN, GAME_AREA, PANEL, SIZE, View, draw, pixels, pygame, shortened
from shared.window import Window
from zork.view import MARGIN, STATUS_HEIGHT, draw_story


@pytest.fixture
def fixed(tmp_path):
    (tmp_path / "list.txt").write_text("north\neast\ntake lantern")
    return ["--policy", "fixed", "--story", "practice", "--commands", tmp_path / "list.txt"]


def test_the_terminal_shows_the_scoreboard_and_is_taken_over_and_handed_back(fixed, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "zork.play", *fixed, "--speed", "0.001"]
    command += ["--json", tmp_path / "result.json"]
    environment = os.environ | {"COLUMNS": "80", "LINES": "24", "TERM": "xterm"}
    script = [
        (["slippery", "1 north", "Score 0", "Rooms seen", "Return +0.00", "q: quit"], "n"),
        (["Turn 1", "Return +0.18", "new_area +0.2 (+0.2)", "q: quit"], "+"),
        (["speed 0.0625×"], "t"),
        (["t: hand back"], "e\n"),
        (["> e", "t: hand back"], "t\n"),
        (["Score 5", "t: take over"], "n"),
        (["The episode is over", "0 of 1 succeeded, mean score 5", "q: quit"], "q"),
        (["helped by a person"], ""),
    ]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        for wanted, keys in script:
            shown = b""
            while not all(text.encode() in shown for text in wanted):
                shown += os.read(ours, 65536)
            os.write(ours, keys.encode())
    assert process.returncode == 0 and termios.tcgetattr(ours)[3] & termios.ECHO
    os.close(ours)
    (episode,) = json.loads((tmp_path / "result.json").read_text())["episodes"]
    assert (episode["commands"], episode["assisted"]) == (["north", "e", "take lantern"], True)


def test_a_person_types_or_takes_the_advice(played, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("  read   notice \nsave\n\n1\n"))
    (episode,) = played("--policy", "human", "--turns", 4)["episodes"]
    assert episode["commands"][:2] == ["read notice", "north"] and episode["steps"] == 3
    assert "assisted" not in episode
    printed = capsys.readouterr().out
    assert "Keeper wanted" in printed and "not sent" in printed and "Advice: 1 north" in printed


def test_the_window_rates_the_state_that_it_shows_and_takes_a_number(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    shown, taps = [], ["t", "2", "", "t"]

    def draw(window, view, banner=""):
        shown.append((view, window.scoreboard.value, banner))
        if taps and (key := taps.pop(0)):
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=ord(key)))

    monkeypatch.setattr(Window, "_draw", draw)
    policy = zork.load("practice-ddqn")
    (episode,) = zork.evaluate(policy, window=True, speed=1000, turns=2).episodes
    (first, value, _), (last, last_value, banner) = shown[0], shown[-1]
    best, second, *_ = first.ratings
    assert (best, first.chosen, value) == ("north", ["north"], first.ratings["north"])
    assert episode.details["commands"][0] == second and episode.details["assisted"]
    assert (last.ratings, last_value, banner) == ({}, None, "Out of turns: 0 points")


def test_a_video_has_a_frame_for_each_turn_with_the_commands_set_off(played, fixed, tmp_path):
    played(*fixed, "--headless", "--record", tmp_path / "game.MP4")
    _, *frames = imageio_ffmpeg.read_frames(str(tmp_path / "game.MP4"))
    assert len(frames) == 4 + 2  # The last decision is to stop, and the result is held.
    left, top, width, height = GAME_AREA
    pictures = np.frombuffer(b"".join(frames), np.uint8).reshape(-1, *SIZE[::-1], 3)
    story = pictures[:4, top : top + height, left : left + width].astype(int)
    yellow = (story[..., 0] - story[..., 2] > 80).sum(axis=(1, 2))
    assert yellow[0] == 0 and (np.diff(yellow) > 0).all()


def test_long_lines_and_names_stay_in_their_places():
    lines = ["word " * 300, "W" * 200, "> the last command"]
    story = draw_story(lines, "A room with a very long name " * 3, -10, 1000)[STATUS_HEIGHT:]
    assert (story[:, -MARGIN:] == PANEL).all() and (story[-4:] == PANEL).all()
    assert (story[-30:] == CHOSEN).all(axis=2).any()

    long, canvas = "put the jewel-encrusted egg in the trophy case", pygame.Surface(SIZE)
    assert shortened(long[:30], 216, 20) == long[:30] and shortened(long, 216, 20).endswith("…")
    draw(canvas, "", View(ratings={long: 1.0}, label_width=220), "")
    once = pixels(canvas)
    draw(canvas, "", View(ratings={long + " again" * 9: 1.0}, label_width=220), "")
    assert np.array_equal(once, pixels(canvas))
