"""Installs the toy game, in this process and in those that it starts."""

import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import psutil
import pytest

SITE = Path(__file__).with_name("site")


@pytest.fixture(autouse=True)
def toy_site(monkeypatch, tmp_path, tmp_path_factory):
    stray = tmp_path_factory.mktemp("guard") / "addresses"
    monkeypatch.syspath_prepend(SITE)
    monkeypatch.setenv("PYTHONPATH", str(SITE))
    monkeypatch.setenv("STRAY_ADDRESSES", str(stray))
    import_module("toy.train")  # The variable below is for the processes that a test starts.
    monkeypatch.setenv("TOY_DRAWS_NOTHING", "1")
    monkeypatch.chdir(tmp_path)
    yield
    assert not stray.exists(), stray.read_text()


@pytest.fixture
def train():
    """``train("--out", "a")`` trains the toy in this process, and must succeed."""
    from toy.train import main

    def run(*flags):
        assert main([str(flag) for flag in flags]) == 0

    run.main = main
    return run


@pytest.fixture
def start():
    """``start("-m", "toy.train")`` starts an interpreter that the test's end will kill."""
    started = []

    def run(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def until():
    """``until(condition)`` waits for it to give something true, and returns that."""

    def wait(condition):
        deadline = time.monotonic() + 240
        while not (found := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.05)
        return found

    return wait


@pytest.fixture
def gone():
    """``gone(pid)`` says whether a process has ended."""

    def check(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check
