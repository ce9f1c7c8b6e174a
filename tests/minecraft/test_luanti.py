"""The Luanti back end, in the real game."""

import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest

from minecraft import play
from minecraft.env import Drops
from minecraft.backends.luanti import backend, programs, session
from minecraft.policies import load_policy
from minecraft.settings import Randomization, recipe
from minecraft.backends.base import GameLost
from minecraft.backends.sim.course import pool_course
from minecraft.backends.sim.physics import Action

needs_luanti = pytest.mark.needs("minetest", "xdotool", "Xvfb")


def running(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return list(filter(alive, processes))


def fall(drops, choose):
    while not drops.over[0]:
        drops.step(np.array([choose()]))
    return bool(drops.landed[0])


def water(picture):
    return np.argwhere(picture[..., 0] < 100).mean(axis=0)


@pytest.fixture
def drops():
    before = set(psutil.Process().children())
    drops = Drops(recipe(backend="luanti"))
    started = set(psutil.Process().children()) - before
    with closing(drops.game):
        yield drops
    assert len(started) == 3
    assert not running(started)
    assert not drops.game.session.folder.exists()


@needs_luanti
def test_picture_keys_and_outcome(drops):
    settings = recipe()
    settings.vary = Randomization()
    simulated, far = Drops(settings), pool_course("drop", 5, -4)
    simulated.start(0, 0, far)
    drops.start(0, 0, far)
    assert water(drops.game.picture()) == pytest.approx(water(simulated.game.picture()), abs=1)
    sockets = psutil.Process(drops.game.session.process.pid).net_connections()
    assert "127.0.0.1" in {each.laddr.ip for each in sockets}
    assert all(each.type.name == "SOCK_DGRAM" and not each.raddr for each in sockets)

    assert not fall(drops, lambda: Action.FORWARD)
    pool, (x, z) = drops.game.observed(0)
    assert (pool, x, z > 5) == ([5.5, -3.5], pytest.approx(0.5, abs=0.1), True)

    # The game does not wait for a busy machine, so the model has three tries.
    model, _ = load_policy("model")
    tries = (
        drops.start(0, 0, far) or fall(drops, lambda: model.rate(drops).argmax()) for _ in range(3)
    )
    assert any(tries)


@needs_luanti
def test_a_game_that_goes_silent_and_then_dies(drops, monkeypatch):
    monkeypatch.setattr(backend, "SILENT_SECONDS", 1)
    drops.start(0, 0)
    game = psutil.Process(drops.game.session.process.pid)
    game.suspend()
    with pytest.raises(GameLost, match="silent"):
        fall(drops, lambda: Action.WAIT)
    game.kill()
    drops.game.session.process.wait()
    with pytest.raises(GameLost, match="has ended"):
        drops.step(np.array([Action.LEFT]))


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
    game = shutil.copytree(session.GAME, tmp_path / "game")
    for path in [game, *game.rglob("*")]:
        path.chmod(0o555)
    monkeypatch.setattr(session, "GAME", game)
    for step in ("_hide", "_spawn", "_find_window"):
        monkeypatch.setattr(session.LuantiProcess, step, lambda *_: None)
    with closing(session.LuantiProcess(recipe().observation)) as started:
        assert (started.folder / "world/game/mods/drop/init.lua").exists()
        assert all(path.stat().st_mode & 0o200 for path in started.folder.rglob("*"))


def named(process):
    with suppress(psutil.NoSuchProcess):
        return process.name() in ("minetest", "Xvfb")


def test_without_luanti(refusal, monkeypatch):
    monkeypatch.setattr(programs, "find_program", lambda *names: None)
    line = refusal(play.main, "--headless", "--backend", "luanti", "--policy", "idle")
    assert "apt install minetest xdotool xvfb" in line or sys.platform != "linux"
