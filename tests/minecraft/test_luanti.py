"""The Luanti back end, in the real game."""

import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress
from unittest import mock

import numpy as np
import psutil
import pytest

from minecraft import load, play
from minecraft.backends.base import GameLost
from minecraft.backends.luanti import backend, process
from minecraft.backends.sim.camera import COLOURS
from minecraft.backends.sim.course_file import parse_course
from minecraft.backends.sim.generator import pool_course
from minecraft.backends.sim.physics import Action
from minecraft.env import DropVectorEnv
from minecraft.presets import recipe

needs_luanti = pytest.mark.needs("minetest", "Xvfb")

LEDGES = """
floor 100
.......####
...........
...........
...........
....#######
floor 60
#........
#........
###......
ground
##lllllww
##lllllww
##lllllww
"""


def running(processes):
    def alive(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    return list(filter(alive, processes))


def fall(envs, choose):
    while not envs.terminated[0]:
        envs.step(np.array([choose()]))
    return bool(envs.landed[0])


def blocks(picture):
    return abs(picture[..., None, :] - COLOURS[1:]).sum(axis=-1).argmin(axis=-1)


def water(picture):
    return np.argwhere(picture[..., 0] < 100).mean(axis=0)


@pytest.fixture
def envs():
    before = set(psutil.Process().children())
    envs = DropVectorEnv(backend="luanti", autoreset_mode="Disabled")
    started = set(psutil.Process().children()) - before
    with closing(envs):
        yield envs
    assert len(started) == 3
    assert not running(started)
    assert not envs.backend.game.folder.exists()


@needs_luanti
def test_pictures_keys_and_outcomes(envs):
    simulated = DropVectorEnv()

    def start(course):
        """Each course shows as in the simulator, with nothing left of the last."""
        for each in (simulated, envs):
            each.reset(seed=0, options={"courses": [course]})
        seen, expected = (blocks(each.backend.render(0)) for each in (envs, simulated))
        assert (seen != expected).sum() <= 0.25 * (expected != expected[0, 0]).sum() + 3

    start(parse_course(LEDGES, "ledges"))
    sockets = psutil.Process(envs.backend.game.process.pid).net_connections()
    assert "127.0.0.1" in {each.laddr.ip for each in sockets}
    assert not any(each.raddr or each.laddr.port == 30000 for each in sockets)
    assert {each.laddr.ip for each in sockets if each.type.name != "SOCK_DGRAM"} <= {"127.0.0.1"}
    at_rest = envs.backend.game.grab()
    time.sleep(0.5)  # The game waits for the first action.
    assert np.array_equal(envs.backend.game.grab(), at_rest)
    assert not fall(envs, lambda: Action.WAIT)  # Through the gaps, and into the lava.
    assert envs.backend.bodies["y"][0] == pytest.approx(4, abs=0.01)
    assert envs.backend.positions(0)["pool"] == [-3.0, 0.5]

    start(parse_course(LEDGES, "ledges"))
    assert not fall(envs, lambda: Action.FORWARD)
    x, z = envs.backend.positions(0)["landing"]
    assert (x, z > 3.5) == (pytest.approx(0.5, abs=0.1), True)
    assert envs.backend.bodies["y"][0] == pytest.approx(100, abs=0.01)

    start(pool_course("drop", 1, -1))
    assert fall(envs, lambda: Action.WAIT)
    landing = pytest.approx([0.5, 0.5], abs=0.1)  # The game runs in real time.
    assert envs.backend.positions(0) == {"pool": [1.5, -0.5], "landing": landing}


@needs_luanti
def test_the_shipped_model_lands():
    model = load("general", task="drop")
    with model.make_env(backend="luanti") as env:

        def lands():
            observation, _ = env.reset(seed=1_000_000)
            model.reset()
            while not (step := env.step(model.act(observation)))[2]:
                observation = step[0]
            return step[-1]["is_success"]

        assert lands() or lands() or lands()  # The game does not wait for a busy machine.


@needs_luanti
def test_on_a_desktop_with_a_window_manager(display):
    from Xlib import X
    from Xlib.display import Display

    simulated, far = DropVectorEnv(), {"courses": [pool_course("drop", 5, -4)]}
    simulated.reset(seed=0, options=far)
    with closing(DropVectorEnv(backend="luanti", desktop=True)) as envs:
        envs.reset(seed=0, options=far)
        seen, expected = (water(each.backend.render(0)) for each in (envs, simulated))
        assert seen == pytest.approx(expected, abs=1)
        assert not fall(envs, lambda: Action.LEFT)
        assert envs.backend.positions(0)["landing"][0] > 5

        envs.reset(seed=0, options=far)
        envs.step(np.array([Action.WAIT]))
        with closing(Display(display)) as user:
            other = user.screen().root.create_window(0, 0, 9, 9, 0, 0, override_redirect=True)
            other.map()
            other.set_input_focus(X.RevertToParent, X.CurrentTime)
            user.sync()
            with pytest.raises(GameLost, match="lost the keyboard"):
                envs.step(np.array([Action.WAIT]))


SIGNAL_IN_A_REQUEST = """
import os, pytest, select, signal
from minecraft.backends.luanti.window import GameWindow
from shared.signals import catching_signals
window, real = GameWindow(os.environ["DISPLAY"], (1920, 1080)), select.select
window._window = window._root
def signalled(*given):
    select.select = real
    signal.raise_signal(signal.SIGTERM)
    return real(*given)
calls = lambda: window.find(0), window.activate, lambda: window.focused, lambda: window.hold("w")
for call in calls:
    select.select = signalled
    with catching_signals(), pytest.raises(KeyboardInterrupt):
        call()
    assert not window.find(0)
window.close()
"""


@pytest.mark.needs("Xvfb")
def test_a_signal_during_a_request_to_x11_lets_the_window_close(display, python):
    done = python("-c", SIGNAL_IN_A_REQUEST, timeout=120)
    assert done.returncode == 0, done.stderr


@needs_luanti
def test_a_game_that_goes_silent_and_then_dies(envs, monkeypatch):
    monkeypatch.setattr(backend, "SILENT_SECONDS", 1)
    envs.reset(seed=0)
    game = psutil.Process(envs.backend.game.process.pid)
    envs.step(np.array([Action.WAIT]))
    game.suspend()
    with pytest.raises(GameLost, match="silent"):
        fall(envs, lambda: Action.WAIT)
    game.kill()
    envs.backend.game.process.wait()
    with pytest.raises(GameLost, match="has ended"):
        envs.step(np.array([Action.LEFT]))


@needs_luanti
def test_nothing_outlives_a_killed_player(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    flags = ["--headless", "--loop", "--backend", "luanti", "--policy", "idle"]
    with subprocess.Popen([sys.executable, "-m", "minecraft.play", *flags]) as player:
        children = []
        while "minetest" not in [child.name() for child in children] and player.poll() is None:
            time.sleep(0.2)
            children = [c for c in psutil.Process(player.pid).children() if named(c)]
        player.kill()
    assert len(children) == 2
    deadline = time.monotonic() + 30
    while (running(children) or any(tmp_path.iterdir())) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not running(children)
    assert not list(tmp_path.iterdir())


@needs_luanti
def test_a_read_only_install_gives_a_world_that_can_be_written(tmp_path, monkeypatch):
    game = shutil.copytree(process.GAME, tmp_path / "game")
    for path in [game, *game.rglob("*")]:
        path.chmod(0o555)
    monkeypatch.setattr(process, "GAME", game)
    monkeypatch.setattr(process, "GameWindow", mock.Mock())
    for step in ("_start_xvfb", "_spawn", "wait"):
        monkeypatch.setattr(process.LuantiProcess, step, lambda *_: None)
    with closing(process.LuantiProcess(recipe().observation, False, 20)) as started:
        assert (started.folder / "world/game/mods/drop/init.lua").exists()
        assert all(path.stat().st_mode & 0o200 for path in started.folder.rglob("*"))


def named(child):
    with suppress(psutil.NoSuchProcess):
        return child.name() in ("minetest", "Xvfb")


LEDGES = """
floor 100
.......####
...........
...........
...........
....#######
floor 60
#........
#........
###......
ground
##lllllww
##lllllww
##lllllww
"""


def test_without_luanti(refusal, monkeypatch):
    monkeypatch.setattr("minecraft.backends.luanti.find_program", lambda *names: None)
    line = refusal(play.main, "--headless", "--backend", "luanti", "--policy", "idle")
    assert "apt install minetest xvfb" in line or sys.platform != "linux"
