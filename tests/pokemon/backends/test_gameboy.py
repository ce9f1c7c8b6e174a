"""The Game Boy layer in PyBoy: cartridges, the opening script, memory, and reading the picture."""

import json
import shutil
import subprocess
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import pokemon
from pokemon import play
from pokemon.backends.bedroom import MOVES, LiveRoom, SimulatedRoom
from pokemon.backends.gameboy import text as text_module
from pokemon.backends.gameboy.cartridge import PRACTICE, choose_cartridge, read_cartridge
from pokemon.backends.gameboy.console import Button
from pokemon.backends.gameboy.in_process import InProcessConsole
from pokemon.backends.gameboy.localisation import locate_in_room, standing_position
from pokemon.backends.gameboy.power_on import begin_in_bedroom
from pokemon.backends.gameboy.state import STAIRS, START, Map
from pokemon.backends.gameboy.text import NOT_TEXT, TILES, GlyphReader, TesseractReader, Text, Tile
from pokemon.practice.build import build_cartridge
from shared.errors import UserError

GAMES = [
    "practice",
    *(
        pytest.param(name, marks=pytest.mark.real_game(name))
        for name in ("pokemon.gb", "pokemon-blue.gb")
    ),
]


@pytest.fixture
def rom(request, home):
    return "practice" if request.param == "practice" else home / request.param


@pytest.fixture
def text_box(new_bedroom):
    console = new_bedroom()
    console.press(Button.A)
    console.wait(90)
    return console


@pytest.mark.parametrize("rom", GAMES, indirect=True)
def test_the_simulator_agrees_with_the_game_on_every_tile_and_move(new_bedroom, rom):
    """Explores the game from its start, with no plan, and compares its memory and its picture."""
    console, simulator = new_bedroom(rom), SimulatedRoom()
    snapshots, frontier, moves = {START.tile: console.snapshot()}, [START.tile], 0
    while frontier:
        tile = frontier.pop()
        for button in MOVES:
            console.restore(snapshots[tile])
            console.press(button)
            console.wait(100)
            simulator.begin(tile)
            expected = simulator.move(button)
            for position in (standing_position(console.look()), locate_in_room(console.picture())):
                assert position.tile == expected.tile
                assert (position.map == Map.BEDROOM) == (expected.map == Map.BEDROOM)
            moves += 1
            if position.tile not in (*snapshots, STAIRS):
                snapshots[position.tile] = console.snapshot()
                frontier.append(position.tile)
    assert (sorted(snapshots), moves) == (sorted(simulator.layout.floor), 184)


@pytest.mark.parametrize("read", ["memory", "screen"])
@pytest.mark.parametrize("rom", GAMES, indirect=True)
def test_the_agent_leaves_the_bedroom(rom, read):
    result = pokemon.evaluate(backend="pyboy", rom=rom, read=read, episodes=2)
    assert [(episode.success, episode.steps) for episode in result.episodes] == [(True, 9)] * 2


def test_screen_reading_touches_no_memory(new_bedroom):
    console = new_bedroom(read="screen")
    console.memory = None
    room = LiveRoom(console)
    assert room.begin((6, 1)).tile == (6, 1)
    assert room.move(Button.RIGHT).map != Map.BEDROOM


def test_a_missed_press_is_made_again_and_a_dead_key_is_reported(new_bedroom):
    console = new_bedroom()
    room, press, missed = LiveRoom(console), console.press, iter([True, True])
    console.press = lambda *arguments: next(missed, False) or press(*arguments)
    assert room.move(Button.RIGHT).tile == (4, 6)
    assert room.move(Button.DOWN).tile == room.move(Button.DOWN).tile == (4, 7)
    console.press = lambda *_: None
    with pytest.raises(UserError, match="a step up"):
        room.move(Button.UP)


def test_the_start_is_cached_and_a_damaged_cache_is_made_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path))

    def frames_to_start():
        console = InProcessConsole(choose_cartridge("practice"))
        begin_in_bedroom(console)
        assert standing_position(console.look()) == START
        return console.frames

    assert frames_to_start() > 100 > frames_to_start()
    (cache,) = (tmp_path / "cache").iterdir()
    cache.write_bytes(cache.read_bytes()[:-100])
    assert frames_to_start() > 100 > frames_to_start()
    assert "will be made again" in capsys.readouterr().out


def test_a_cache_that_cannot_be_written_costs_one_opening_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path))
    (tmp_path / "cache").touch()  # Unlike a read-only folder, this stops root too.
    console = InProcessConsole(choose_cartridge("practice"))
    begin_in_bedroom(console)
    first = console.frames
    begin_in_bedroom(console)
    assert standing_position(console.look()) == START
    assert first > 100 > console.frames - first


def test_no_place_is_read_during_a_step_or_under_a_text_box(text_box):
    assert standing_position(text_box.look()) is locate_in_room(text_box.picture()) is None
    text_box.press(Button.B)
    text_box.wait(10)
    text_box.press(Button.RIGHT, 7)  # Half a cell on, where the floor's pattern lines up again.
    assert standing_position(text_box.look()) is locate_in_room(text_box.picture()) is None


def test_glyphs_give_the_tile_map_under_any_tint(text_box):
    truth, reader = text_box.memory().text, GlyphReader(text_box.cartridge)
    assert truth.dialog == "A crate. It holds 151 spare bolts!"
    tinted = (text_box.picture() * [0.6, 0.7, 0.1] + 15).astype(np.uint8)
    for picture in (text_box.picture(), tinted):
        assert np.array_equal(reader.read(picture).tiles[12:, :18], truth.tiles[12:, :18])


def test_a_damaged_glyph_is_unknown_rather_than_guessed(text_box):
    picture = text_box.picture()
    picture[16 * 8, 2 * 8] = 0
    text = GlyphReader(text_box.cartridge).read(picture)
    assert text.line(16, 1, 4) == f"1{NOT_TEXT}1"
    assert text.number(16, 1, 4) is text.choice(16, 1, 4, ["151", "161"]) is None


def test_figures_and_names():
    tiles = np.full((18, 20), Tile.SPACE, np.uint8)
    tiles[0, :7], tiles[1, :8] = [TILES[c] for c in "  7/ 19"], [TILES[c] for c in "TAIL WHI"]
    text = Text(tiles)
    assert (text.fraction(0, 0, 7), text.number(0, 4, 7), text.number(0, 0, 7)) == (
        (7, 19),
        19,
        None,
    )
    assert text.choice(1, 0, 20, ["TAIL WHIP"]) is None
    assert text.choice(1, 0, 4, ["TACKLE", "TAIL"]) == "TAIL"


@pytest.mark.needs("tesseract")
def test_tesseract_reads_or_declines(text_box):
    text = TesseractReader(text_box.cartridge).read(text_box.picture())
    assert text.number(16, 1, 4) == 151
    assert text.choice(14, 13, 18, ["folds", "holds"]) == "holds"
    assert text.choice(14, 13, 18, ["folds"]) is None


@pytest.mark.parametrize(
    ("answer", "expected"), [("81", 81), ("61", None), ("88", None), ("8", None)]
)
def test_a_figure_must_fit_the_ink(monkeypatch, answer, expected):
    cartridge = choose_cartridge("practice")
    (sheet,) = cartridge.sheets
    font = np.unpackbits(np.frombuffer(cartridge.data, np.uint8, offset=sheet.offset))
    marks = np.hstack([font.reshape(-1, 8, 8)[TILES[digit] - sheet.first_tile] for digit in "81"])
    monkeypatch.setattr(text_module, "_recognise", lambda *_: answer)
    assert text_module.TesseractText(None, marks.astype(bool)).number(0, 0, 2) == expected


def test_a_missing_tesseract(refusal, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    line = refusal(play.main, "--backend", "pyboy", "--read", "screen", "--ocr", "tesseract")
    assert "apt install tesseract-ocr" in line


def test_a_rom_is_known_by_its_contents(tmp_path, refusal, capfd):
    assert not choose_cartridge(None).real
    assert "pokemon.gb" in capfd.readouterr().out
    copy = shutil.copyfile(PRACTICE, tmp_path / "Pokémon (copie).GB")
    assert choose_cartridge(str(copy)).name == "the practice cartridge"
    copy.write_bytes(copy.read_bytes()[:-1])
    assert "is not Pokémon Red or Blue" in refusal(play.main, "--backend", "pyboy", "--rom", copy)


def test_a_zipped_rom_is_read_and_other_archives_are_named(tmp_path, refusal, mutations):
    with zipfile.ZipFile(path := tmp_path / "red.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("readme.txt", "x" * 50_000)
        archive.writestr("Tetris.gb", "another game")
        archive.write(PRACTICE, "roms/Red (UE).GB")
    assert read_cartridge(path).data == PRACTICE.read_bytes()
    for data in [*mutations(path.read_bytes(), 150), *mutations(PRACTICE.read_bytes(), 50)]:
        path.write_bytes(data)
        with suppress(UserError):
            assert read_cartridge(path).data == PRACTICE.read_bytes()
    path.write_bytes(b"7z\xbc\xaf\x27\x1c" + bytes(99))
    assert "7z archive" in refusal(play.main, "--backend", "pyboy", "--rom", path)
    assert "does not exist" in refusal(play.main, "--backend", "pyboy", "--rom", "~red.gb")


@pytest.mark.parametrize("stop", [UserError("it was closed"), KeyboardInterrupt()])
def test_a_stop_while_the_result_is_shown_keeps_that_episode(tmp_path, monkeypatch, stop):
    def hold(*_):
        raise stop

    monkeypatch.setattr("shared.window.Window.hold", hold)
    monkeypatch.setattr("shared.window.Window.watched", True)
    monkeypatch.setattr("shared.window.Window.show", lambda *_, **__: None)
    result = tmp_path / "result.json"
    flags = ["--backend", "pyboy", "--headless", "--episodes", 3, "--json", result]
    assert play.main([*map(str, flags)]) == (2 if isinstance(stop, UserError) else 0)
    assert [episode["steps"] for episode in json.loads(result.read_text())["episodes"]] == [9]


@pytest.mark.needs("sdcc")
def test_the_practice_cartridge_is_built_from_its_source():
    version = subprocess.run(["sdcc", "--version"], capture_output=True, text=True).stdout
    built = build_cartridge()
    assert built[0x108:0x134] == b"\xff" * 44  # Nintendo's logo is left out.
    if " 4.2.0 " not in version:
        pytest.skip("the committed cartridge was compiled by sdcc 4.2.0")
    assert built == PRACTICE.read_bytes()
