"""The practice cartridge, places along its route, and an emulator with none of our code."""

import json

import numpy as np
import pytest
import stable_retro

from megaman import load, play
from megaman.backends import buttons
from megaman.backends.cartridge import practice_cartridge
from megaman.backends.retro.emulator import Console, release_emulator
from megaman.backends.retro.starts import Start
from megaman.game import GAME
from megaman.routes import load_route
from shared.command.report.glossary import explain
from shared.snapshots import find_snapshots


@pytest.fixture(scope="session")
def practice():
    return practice_cartridge()


@pytest.fixture(scope="session")
def start_where(practice):
    """``start_where(test)`` is the first frame of the practice route whose state passes."""
    console, frames = Console(practice), []
    for mask in buttons.each_frame(load_route(practice.stage())):
        console.run(mask)
        frames.append((console.state(), Start(console.save(), list(console.presses))))
    return lambda test: next(start for state, start in frames if test(state))


@pytest.fixture
def bare(tmp_path):
    """``bare(cartridge, presses)`` is the memory after each pair, in stable-retro alone."""

    def replay(cartridge, presses):
        release_emulator()
        (tmp_path / "bare.nes").write_bytes(cartridge.image)
        emulator = stable_retro.RetroEmulator(str(tmp_path / "bare.nes"))
        data = stable_retro.data.GameData()
        emulator.configure_data(data)
        memories = []
        for mask, frames in presses:
            emulator.set_button_mask(np.array([mask >> bit & 1 for bit in range(9)], np.uint8), 0)
            for _ in range(frames):
                emulator.step()
            memories.append(data.memory.blocks[0] + data.memory.blocks[0x400])
        return memories

    return replay


@pytest.fixture
def watchable():
    """``watchable(run)`` checks that its metrics are explained, and gives its untrained policy."""

    def check(run):
        names = {name for row in run.load_metrics() for name in row} - {"step", "seconds"}
        assert not {name for name in names if explain(name, GAME) == explain("?", GAME)}
        return load(find_snapshots(run)[0])

    return check


@pytest.fixture
def played(tmp_path):
    """``played(*flags)`` runs play.py headless, and returns its result."""

    def run(*flags):
        path = tmp_path / "result.json"
        assert play.main([*map(str, flags), "--headless", "--json", str(path)]) == 0
        return json.loads(path.read_text())

    return run
