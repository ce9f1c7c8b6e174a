"""The interpreter, its translations and its pictures, beside stable-retro."""

import pickle

import numpy as np
import pytest

from megaman.backends import buttons, memory
from megaman.backends.cartridge import find_cartridge
from megaman.backends.fast_cpu import interpreter
from megaman.backends.fast_cpu.clocked import ClockedTranslator
from megaman.backends.fast_cpu.console import BOOT_FRAMES, InterpretedConsole
from megaman.backends.fast_cpu.interpreter import STATE, convert_snapshot
from megaman.backends.fast_cpu.ppu import COLOURS
from megaman.backends.retro.emulator import Console
from megaman.backends.route_files import game_route, read_presses
from megaman.factory import make
from shared.runs import Run

WILY_3, TILE_BUFFER = 8, set(range(0x317, 0x32A))
"""From that stage's boss on, these bytes of tiles on their way to the screen may differ."""


@pytest.mark.parametrize(
    ("rom", "cold_calls"),
    [
        ("practice", 0),
        ("practice", np.inf),
        pytest.param(None, 100, marks=pytest.mark.real_game("megaman.nes")),
    ],
)
def test_it_keeps_stable_retros_memory_clock_and_picture_to_the_ending(
    rom, cold_calls, monkeypatch
):
    monkeypatch.setattr(ClockedTranslator, "COLD_CALLS", cold_calls)
    interpreter.prepare.cache_clear()
    cartridge = find_cartridge(rom)
    presses = read_presses(Run.open(game_route(cartridge.stage())).load_model())
    theirs, ours = Console(cartridge), InterpretedConsole(cartridge)
    for console in (theirs, ours):
        console.play_from_power_on(buttons.first_frames(presses, BOOT_FRAMES))
    for mask, frames in buttons.after_frames(presses, BOOT_FRAMES):
        theirs.run(mask, frames)
        ours.run(mask, frames)
        true, found = (
            np.frombuffer(s, STATE, 1)[0] for s in (convert_snapshot(theirs.save()), ours.save())
        )
        assert all(found[each] == true[each] for each in ("pc", "dots", "a", "x", "y", "s"))
        differing = set(np.flatnonzero(found["ram"] != true["ram"]))
        assert differing <= (TILE_BUFFER if true["ram"][memory.STAGE] >= WILY_3 else set())
        assert np.array_equal(ours.picture(), theirs.picture())
    assert ours.ram()[memory.STAGE] == memory.THE_END
    table = interpreter.prepare(cartridge)[0].table
    assert (len(np.unique(table)) > 10) == np.isfinite(cold_calls)


def test_its_colours_are_stable_retros(practice, start_where):
    snapshot, console = start_where(lambda state: state.standing).snapshot, Console(practice)
    at = snapshot.index(b"PRAM") + 8
    for number, colour in enumerate(COLOURS):
        console.load(snapshot[:at] + bytes([number] * 32) + snapshot[at + 32 :])
        console.run(0)
        assert (console.picture() == colour).all()


def test_an_episode_is_the_same_in_either_backend(played):
    theirs, ours = (played("--backend", "retro"), played())
    assert (theirs["backend"], ours["backend"]) == ("retro", "interpreter")
    assert theirs["episodes"] == ours["episodes"]


def test_it_records_the_whole_game_without_sound(played, tmp_path):
    flags = "--task", "game", "--policy", "replay", "--backend", "interpreter"
    assert played(*flags, "--record", tmp_path / "game.mp4")["success_rate"] == 1
    assert (tmp_path / "game.mp4").stat().st_size > 10_000


def test_its_environment_can_be_copied_in_mid_episode():
    env = make(backend="interpreter", enemies_from=9)
    env.reset(seed=0)
    copy = pickle.loads(pickle.dumps(env))
    for _ in range(20):
        assert np.array_equal(env.step((0, 2, 1))[0], copy.step((0, 2, 1))[0])
    with pytest.raises(ValueError, match="unknown backend"):
        make(backend="fceux")
