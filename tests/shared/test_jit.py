"""The cache of compiled code: fresh after any edit, and harmless when it fails."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest

numba = pytest.importorskip("numba")

FILES = {
    "__init__.py": "",
    "unrelated.py": "",
    "bonus.csv": "100",
    "constants.py": (
        "from pathlib import Path\n"
        "GRAVITY = 10\n"
        "BONUS = int(Path(__file__).with_name('bonus.csv').read_text())\n"
    ),
    "physics.py": (
        "from shared.jit import jit\n"
        "from toy_physics.constants import BONUS, GRAVITY\n"
        "@jit()\n"
        "def fall(x): return x * GRAVITY + BONUS\n"
    ),
    "rewards.py": (
        "from shared.jit import jit\n"
        "from . import physics\n"
        "@jit(boundscheck=True)\n"
        "def reward(x): return physics.fall(x) + 1\n"
    ),
}


@pytest.fixture
def physics(tmp_path, monkeypatch):
    folder = tmp_path / "toy_physics"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return folder


def start(meanwhile=lambda: None):
    """Import the package afresh. Gives its result, and whether that came from the cache."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy_physics"]:
        del sys.modules[name]
    reward = importlib.import_module("toy_physics.rewards").reward
    meanwhile()
    return reward(2), bool(reward.stats.cache_hits)


def test_an_edit_to_anything_compiled_in_takes_effect(physics):
    assert [start(), start()] == [(121, False), (121, True)]
    for name, old, new, expected in [
        ("unrelated.py", "", "x = 1", (121, True)),
        ("physics.py", "+ BONUS", "- BONUS", (-79, False)),
        ("constants.py", "10", "20", (-59, False)),
        ("bonus.csv", "100", "200", (-159, False)),
    ]:
        (physics / name).write_text(FILES[name].replace(old, new))
        assert start() == expected


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200], lambda data: data[:900] + bytes(64) + data[964:]]
)
def test_a_damaged_cache_is_replaced(physics, damage):
    start()
    for path in (physics / "__pycache__").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(121, False), (121, True)]


def test_a_cache_that_cannot_be_written_costs_only_time(physics, monkeypatch):
    def block():
        shutil.rmtree(physics / "__pycache__")
        (physics / "__pycache__").touch()

    assert start(meanwhile=block) == (121, False)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(Path(physics, "__pycache__", "home")))
    assert start() == (121, False)
