import time
from pathlib import Path

import numpy as np
import pytest

from shared.recording import Recorder
from shared.settings import PlaySettings
from shared.sound import Speaker
from shared.view import View
from shared.window import Window, pygame

RATE = 8000
BEEP = np.full((80, 2), 1000, np.int16), RATE


@pytest.fixture(autouse=True)
def unseen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def press(key):
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))


def test_the_device_gets_every_sample_in_order(monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", "heard.raw")
    speaker, ramp = Speaker(2, RATE), np.arange(1, 3201, dtype=np.int16).reshape(-1, 2)
    for samples in np.split(ramp, 2):
        speaker.play(samples)
    while pygame.mixer.get_busy():
        time.sleep(0.02)
    speaker.close()
    heard = np.fromfile("heard.raw", np.int16)
    assert np.array_equal(heard[heard != 0], ramp.ravel())


def test_without_a_device_the_window_is_silent_and_says_nothing(monkeypatch, capfd):
    monkeypatch.setenv("SDL_AUDIODRIVER", "none-such")
    with Window("Toy", PlaySettings(), fps=100) as window:
        for _ in range(12):
            window.show(View(), sound=BEEP, pace=False)
        assert not pygame.mixer.get_init()
    assert capfd.readouterr() == ("", "")


def test_m_and_another_speed_silence_the_speaker_but_not_the_recording(monkeypatch):
    played, recorded = [], []
    monkeypatch.setattr(Speaker, "play", lambda _, samples: played.append(samples))
    monkeypatch.setattr(Recorder, "add", lambda *_: None)
    monkeypatch.setattr(Recorder, "add_sound", lambda _, samples, rate: recorded.append(samples))
    with Window("Toy", PlaySettings(record=Path("a.mp4")), fps=100) as window:
        heard = []
        for key in (pygame.K_m, pygame.K_m, pygame.K_EQUALS, pygame.K_MINUS, pygame.K_a):
            press(key)
            window.show(View(), sound=BEEP)
            heard.append(len(played))
        window.show(View())
    assert heard == [1, 1, 2, 2, 3] and not pygame.mixer.get_init()
    assert [(len(each), each.max()) for each in recorded] == [(80, 1000)] * 5 + [(80, 0)]


def test_keys_wait_for_the_end_of_a_step():
    with Window("Toy", PlaySettings(speed=64), fps=100, controls="Z: shoot") as window:
        press(pygame.K_t)
        press(pygame.K_z)
        window.show(View(), midstep=True)
        assert not window.taken_over
        window.show(View())
        assert window.taken_over and window.held_keys() == {"z"}
