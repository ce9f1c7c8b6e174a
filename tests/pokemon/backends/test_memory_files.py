"""Save states and RAM dumps: whole ones are read, and stale or half-written ones never are."""

import dataclasses
import gzip
import io
import os
import struct
import zlib
from contextlib import suppress

import pytest

from pokemon import tools
from pokemon.backends.desktop import memory_files, watchdog
from pokemon.backends.desktop.emulators import load_emulators
from pokemon.backends.desktop.memory_files import RamDump, SaveSlot
from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.console import Button
from pokemon.backends.gameboy.in_process import InProcessConsole
from pokemon.backends.gameboy.power_on import play_opening
from pokemon.backends.gameboy.save_states import OtherGame, edit_state, new_pyboy, parse_state
from pokemon.backends.gameboy.state import START, GameState
from shared.errors import UserError

KINDS = ["mgba", "vba", "pyboy", "raw"]


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def vba_state(ram, title, version=11, offset=0x4378, mode=None):
    """``mode`` is the place of the Game Boy Color's or the Super Game Boy's flag, to be set."""
    state, head = bytearray(offset + 0x4000 + 5000), 19 if version == 10 else 27
    state[:19] = struct.pack("<I15s", version, title)
    state[offset : offset + 0x2000] = ram
    state[head + 162], state[head + 178] = 0x91, 0x01
    if version > 10:
        state[offset + 0x3F40], state[offset + 0x3FFF] = 0x91, 0x01
    if mode:
        state[head + mode] = 1
    return bytes(state)


def state_file(kind, console, title=None):
    """The real emulators' files are read in test_desktop.py. These have the same layout."""
    ram, title = console.memory().ram, title or console.cartridge.title
    if kind == "mgba":
        state = ((b"\x03\x00\x40\x00".ljust(16, b"\0") + title).ljust(0x4400) + ram).ljust(71_680)
        return b"\x89PNG\r\n\x1a\n" + chunk(b"gbAs", zlib.compress(state)) + chunk(b"IEND", b"")
    if kind == "vba":
        return gzip.compress(vba_state(ram, title))
    return console.snapshot() if kind == "pyboy" else ram


@pytest.fixture(scope="module")
def console(new_bedroom):
    return new_bedroom()


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(memory_files, "PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(watchdog, "LAST_ANSWER_SECONDS", 0.2)


@pytest.mark.parametrize("kind", ["mgba", "vba"])
@pytest.mark.parametrize("length", [0x2000, 0x8000])
def test_a_state_may_be_as_long_as_a_battery_save(console, kind, length):
    state = state_file(kind, console).ljust(length, b"\0")
    assert parse_state(kind, state, console.cartridge).position == START


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_whole_file_is_read(console, kind):
    whole = state_file(kind, console)
    assert parse_state(kind, whole, console.cartridge).position == START
    for length in (0, 1, 7, len(whole) // 2, len(whole) * 4 // 5, len(whole) - 1):
        with pytest.raises(ValueError):
            parse_state(kind, whole[:length], console.cartridge)


@pytest.mark.parametrize("kind", KINDS)
def test_an_edited_state_is_still_whole(console, kind):
    edited = edit_state(kind, state_file(kind, console), console.cartridge, {addresses.X: b"\5"})
    assert parse_state(kind, edited, console.cartridge).position.tile == (5, 6)


@pytest.mark.parametrize("kind", ["mgba", "vba"])
def test_another_game_s_state_is_refused(console, kind):
    with pytest.raises(OtherGame):
        parse_state(kind, state_file(kind, console, b"TETRIS"), console.cartridge)


@pytest.mark.parametrize(
    ("version", "offset", "mode"),
    [
        (10, 0x43A4, None),
        (10, 0x43A8, None),
        (10, 0xBCE6, 153),
        (11, 0xBCBA, 153),
        (12, 0x4379, None),
        (12, 0xBDBB, 153),
    ],
)
def test_work_ram_is_found_in_each_build_and_mode_of_vba(console, version, offset, mode):
    ram, cartridge = console.memory().ram, console.cartridge
    state = vba_state(ram, cartridge.title, version, offset, mode)
    assert parse_state("vba", gzip.compress(state), cartridge).ram == ram


@pytest.mark.parametrize("battery", [b"", struct.pack("<I", 0x2000) + bytes(0x2000)], ids=len)
def test_in_colour_mode_vba_m_keeps_half_of_work_ram_among_the_banks(console, battery):
    ram, data = console.memory().ram, bytearray(console.cartridge.data)
    data[0x149] = 2 if battery else 0
    cartridge = dataclasses.replace(console.cartridge, data=bytes(data))
    front = vba_state(ram[:0x1000] + bytes(0x1000), cartridge.title, 12, 0x4379, 121)[:0x8379]
    state = gzip.compress(front + battery + bytes(0x5000) + ram[0x1000:] + bytes(0x7000))
    assert parse_state("vba", state, cartridge).ram == ram
    edited = edit_state("vba", state, cartridge, {addresses.X: b"\5"})
    assert parse_state("vba", edited, cartridge).position.tile == (5, 6)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"offset": 0xBCBA}, "not where VBA keeps it"),
        ({"ram": bytes(8192)}, "not where VBA keeps it"),
        ({"mode": 121}, "not where VBA keeps it"),
        ({"version": 13}, "version 13"),
    ],
)
def test_a_vba_state_that_does_not_add_up_is_refused(console, changes, cause):
    state = vba_state(**{"ram": console.memory().ram, "title": console.cartridge.title} | changes)
    with pytest.raises(ValueError, match=cause):
        parse_state("vba", gzip.compress(state), console.cartridge)


def older_pyboy_state(console, version, colour):
    """The console's game, laid out as PyBoy did in that format. Unread parts are filled with 7s."""
    now, memory = console.snapshot(), console.pyboy.memory
    processor = now[6:19] + now[20:23]
    video = now[45:][: 0x2000 + 0xA0 + 11]
    high = bytes(0x60 + 0x4C) + bytes(memory[0xFF80:0xFFFF]) + bytes(0x34)
    unread = {7: (0, 0, 0, 0), 9: (2, 20, 0, 0), 11: (2, 23_060, 0, 0), 15: (10, 25_030, 16, 36)}
    clock, sound, timer, serial = (b"\7" * size for size in unread[version])
    flags = b"" if version == 7 else bytes([0, 0, colour]) + bytes(10 * colour)
    ram = console.memory().ram.ljust(0x8000 if colour else 0, b"\7")
    front = bytes([version, 0]) + flags + processor + clock + video + sound + bytes(92_880)
    return front + ram + high + bytes(8) + timer + b"\1" + bytes(3 + 0x2000) + b"\x0f\x0f" + serial


@pytest.mark.parametrize(("version", "colour"), [(7, 0), (9, 0), (11, 1), (15, 0), (15, 1)])
def test_an_older_pyboy_s_state_is_read_and_plays_on(console, version, colour):
    state = older_pyboy_state(console, version, colour)
    assert parse_state("pyboy", state, console.cartridge).ram == console.memory().ram
    other = InProcessConsole(console.cartridge)
    other.restore(state)
    other.press(Button.RIGHT)
    other.wait(30)
    assert other.memory().position.tile == (4, 6)
    with pytest.raises(ValueError):
        other.restore(state[:-20])


@pytest.mark.parametrize("options", [{"colour": True}, {"rate": 24_000}])
def test_a_state_of_a_pyboy_with_other_settings(console, options):
    pyboy, file = new_pyboy(console.cartridge, **options), io.BytesIO()
    pyboy.tick(400, render=False)
    pyboy.save_state(file)
    state = parse_state("pyboy", file.getvalue(), console.cartridge)
    assert state.ram == bytes(pyboy.memory[0xC000:0xE000])
    assert "PRACTICE" in state.text.line(5)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (bytes(8192), "battery save"),
        (b"\xff" * 8192, "battery save"),
        (b"\xff" * 32_768, "battery save"),
        (bytes(32_768 + 48), "battery save"),
        (b"PK\3\4" * 9000, "zip archive"),
        (b"\xff" * 200_000, "no state of PyBoy"),
        (b"", "only 0 bytes"),
    ],
    ids=range(7),
)
def test_a_file_that_holds_no_memory_gets_its_true_cause(
    console, tmp_path, refusal, contents, cause
):
    (path := tmp_path / "red.state").write_bytes(contents)
    assert cause in refusal(tools.main, "state", path, "--rom", "practice")
    with pytest.raises(ValueError, match=cause):
        InProcessConsole(console.cartridge).restore(contents)


def test_one_emulator_s_state_is_named_when_another_is_given_it(console):
    with pytest.raises(ValueError, match="a save state of mGBA"):
        parse_state("pyboy", state_file("mgba", console), console.cartridge)


@pytest.mark.real_game("pokemon.gb")
def test_the_real_game_s_memory_is_recognised_from_power_on_to_the_bedroom(console):
    from pokemon.backends.gameboy.cartridge import choose_cartridge

    real, seen = InProcessConsole(choose_cartridge("real")), []
    real.watcher = lambda: seen.append(real.memory().runs(real.cartridge) or real.memory().blank)
    play_opening(real)
    assert all(seen)
    assert not real.memory().runs(console.cartridge)
    assert not console.memory().runs(real.cartridge)
    assert not GameState(real.memory().ram[4:] + bytes(4)).runs(real.cartridge)


@pytest.mark.parametrize("kind", [*KINDS, "unpacked vba", "older pyboy"])
def test_a_mutated_state_is_read_or_refused(console, mutations, kind):
    pack = gzip.compress if kind == "unpacked vba" else bytes
    whole = state_file(name := kind.split()[-1], console)
    if kind != name:
        whole = gzip.decompress(whole) if name == "vba" else older_pyboy_state(console, 15, 0)
    for data in mutations(whole, 24 if name == "pyboy" else 150):
        with suppress(ValueError):
            assert len(parse_state(name, pack(data), console.cartridge).ram) == 8192
    assert parse_state(name, pack(whole), console.cartridge).position == START


def test_a_file_that_unpacks_without_end_is_refused(console):
    with pytest.raises(ValueError):
        parse_state("vba", gzip.compress(bytes(20_000_000)), console.cartridge)


def slot(console, path, writes, emulator="vba", **options):
    """Each of our waits lets the "emulator" write the next thing."""
    writes = iter(writes)

    def sleep(_):
        if (data := next(writes, None)) is not None:
            path.write_bytes(data)

    return SaveSlot(
        load_emulators()[emulator], console.cartridge, 1, [path], lambda _: None, sleep, **options
    )


def test_a_slot_waits_out_a_stale_and_a_half_written_file(console, tmp_path, monkeypatch):
    monkeypatch.setattr(memory_files, "PATIENCE_SECONDS", 30)
    path, stale = tmp_path / "game1.sgm", state_file("vba", console)
    fresh = edit_state("vba", stale, console.cartridge, {addresses.X: b"\5"})
    path.write_bytes(stale)
    assert slot(console, path, [b"", fresh[:-4], fresh]).save()[1].position.x == 5


@pytest.mark.parametrize(("writes", "cause"), [([], "wrote no"), ([b"rubbish"], "cannot be read")])
def test_a_slot_reports_what_went_wrong(console, tmp_path, writes, cause):
    with pytest.raises(UserError, match=cause):
        slot(console, tmp_path / "game1.sgm", writes).save()


def test_vba_m_s_state_file_is_emptied_and_goes_only_at_the_end(console, tmp_path, monkeypatch):
    monkeypatch.setattr(memory_files, "PATIENCE_SECONDS", 30)
    path, first = tmp_path / "game-01.sgm", state_file("vba", console)
    second = edit_state("vba", first, console.cartridge, {addresses.X: b"\5"})
    borrowed = slot(console, path, [first, second], "vba-m", borrowed=True)
    for x in (3, 5):
        assert (borrowed.save()[1].position.x, path.read_bytes()) == (x, b"")
    borrowed.close()
    assert not path.exists()


@pytest.mark.parametrize("emulator", ["vba", "vba-m"])
def test_a_state_that_the_user_saves_in_our_slot_is_left_alone(console, tmp_path, emulator):
    path, leftovers = tmp_path / "game1.sgm", []

    def note(paths, answered):
        leftovers.append(watchdog.Leftovers(state_files=[*map(bytes, paths)], answered=answered))

    borrowed = slot(console, path, [state_file("vba", console)], emulator, borrowed=True, note=note)
    borrowed.save()
    assert path.exists() == (emulator == "vba-m")
    path.write_bytes(b"precious")
    with pytest.raises(UserError, match="you have saved"):
        borrowed.save()
    borrowed.close()
    watchdog.put_back(leftovers[-1])
    assert path.read_bytes() == b"precious"


def test_a_battery_save_is_not_taken_for_a_dump(console, tmp_path):
    (path := tmp_path / "red.sav").write_bytes(bytes(32_768))
    with pytest.raises(UserError, match="battery save"):
        RamDump(path, console.cartridge, lambda _: None)
    path.write_bytes(bytes(8192))
    with pytest.raises(UserError, match="battery save"):
        RamDump(path, console.cartridge, lambda _: os.utime(path)).read()


def test_a_dump_is_read_only_once_it_has_been_rewritten_twice(console, tmp_path, monkeypatch):
    path, ram = tmp_path / "work ram é.bin", console.memory().ram
    path.write_bytes(ram)
    with pytest.raises(UserError, match="not being rewritten"):
        RamDump(path, console.cartridge, lambda _: None).read()

    monkeypatch.setattr(memory_files, "PATIENCE_SECONDS", 30)
    writes = enumerate([b"\1" + ram[1:], b"\2" * 4096, b"\3" + ram[1:]], start=1)

    def sleep(_):
        moment, data = next(writes)
        path.write_bytes(data)
        os.utime(path, (moment, moment))

    assert RamDump(path, console.cartridge, sleep).read().ram == b"\3" + ram[1:]


@pytest.mark.parametrize(
    ("kind", "name"), [*zip(KINDS, ["a.SS1", "a1.sgm", "a.bin", "a.dmp"], strict=True)]
)
def test_the_state_command(console, tmp_path, capfd, refusal, kind, name):
    path = tmp_path / name
    path.write_bytes(state_file(kind, console))
    assert tools.main(["state", str(path), "--rom", "practice"]) == 0
    assert capfd.readouterr().out == "Map 38, x 3, y 6: free to walk.\n"
    path.write_bytes(path.read_bytes()[:-20])
    assert "save a state" in refusal(tools.main, "state", path, "--rom", "practice")


@pytest.mark.not_on_windows("no name may hold a quote")
def test_the_lua_script_quotes_its_path(tmp_path, monkeypatch):
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path / 'é "x"'))
    assert tools.main(["lua"]) == 0
    script = (tmp_path / 'é "x"' / "dump_ram.lua").read_text("utf-8")
    assert r'/\195\169 \034x\034/work-ram.bin"' in script


def test_a_state_that_would_hang_pyboy_is_refused(console, monkeypatch):
    from pokemon.backends.gameboy import save_states

    save_states.require_runs(console.cartridge, console.snapshot())
    state = bytearray(edit_state("pyboy", console.snapshot(), console.cartridge, {0xC000: b"\xd3"}))
    state[16:21] = b"\x00\xc0\0\0\0"  # The processor is awake at C000, which holds no instruction.
    monkeypatch.setattr(save_states, "TRIAL_SECONDS", 0.2)
    with pytest.raises(ValueError, match="hangs or crashes"):
        save_states.require_runs(console.cartridge, bytes(state))
