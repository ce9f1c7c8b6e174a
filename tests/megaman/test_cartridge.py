"""ROM files as users have them."""

import hashlib
import random
import zipfile

import pytest

from megaman import game, play, train
from megaman.backends import cartridge
from megaman.backends.buttons import UP
from megaman.backends.cartridge import REAL_HEADER, REAL_SIZE, find_cartridge, read_cartridge
from megaman.factory import make
from megaman.practice.build import build_cartridge

PROGRAM = random.Random(0).randbytes(REAL_SIZE)


@pytest.fixture
def stand_in(monkeypatch):
    """Random bytes that are taken for the US release."""
    monkeypatch.setattr(cartridge, "REAL_SHA1", hashlib.sha1(PROGRAM).hexdigest())


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    "dump",
    [
        REAL_HEADER + PROGRAM,
        REAL_HEADER[:7] + b"DiskDude!" + PROGRAM,
        b"NES\x1a" + bytes(12) + PROGRAM,
        PROGRAM,
        REAL_HEADER + PROGRAM + b"Mega Man".ljust(128, b"\0"),
    ],
    ids=["clean", "dirty", "blank", "headerless", "titled"],
)
def test_every_form_of_a_dump_gives_the_clean_image(stand_in, tmp_path, dump, zipped):
    path = tmp_path / "Mega Man (U) [!].dump"
    if zipped:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("readme.txt", "Dumped at home")
            archive.writestr("roms/MEGAMAN.NES", dump)
    else:
        path.write_bytes(dump)
    assert read_cartridge(path).image == REAL_HEADER + PROGRAM


@pytest.mark.parametrize("main", [train.main, play.main])
@pytest.mark.parametrize(
    ("dump", "cause"),
    [
        ((REAL_HEADER + PROGRAM)[:70_000], "is truncated"),
        (b"NES\x1a\x02\x01\x01" + bytes(9 + 40_960), "is another game"),
        (REAL_HEADER + PROGRAM[::-1], "another region's release"),
        (b"", "no NES header"),
        (b"NES\x1a", "no NES header"),
        (b"PK\x03\x04 cut short", "cannot unzip"),
        (b"7z\xbc\xaf\x27\x1c" + PROGRAM, "is a 7z archive"),
    ],
    ids=["truncated", "other game", "other region", "empty", "stub", "bad zip", "7z"],
)
def test_a_wrong_file_gets_one_line(stand_in, refusal, tmp_path, main, dump, cause):
    (tmp_path / "rom.nes").write_bytes(dump)
    assert cause in refusal(main, "--rom", tmp_path / "rom.nes")


def test_a_zip_past_the_limit_is_not_unpacked(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("huge.nes", bytes(17_000_000))
    assert "over 16 MB" in refusal(play.main, "--rom", tmp_path / "all.zip")


def test_without_the_real_game_the_practice_one_is_used_and_announced(capsys, home):
    assert not find_cartridge(None).real
    assert str(home / "megaman.nes") in capsys.readouterr().out
    assert [check.ok for check in game.checks()] == [False]
    assert game.demos() == [game.PRACTICE]


def test_a_real_stage_on_the_practice_cartridge_says_how_to_add_the_game(refusal):
    assert "copy your dump" in refusal(train.main, "--stage", "ice")


@pytest.mark.needs("cl65")
def test_the_committed_cartridge_is_what_its_sources_build(practice):
    assert build_cartridge() == practice.image


@pytest.mark.parametrize(("rom", "climbs"), [("practice", False), ("practice-1", True)])
def test_up_finds_no_ladder_in_the_open_but_on_the_first_edition(rom, climbs):
    env = make(rom=rom, perturb=False)
    env.reset(seed=0)
    env.press(UP)
    assert env.tracker.state.climbing == climbs


@pytest.mark.real_game("megaman.nes")
def test_the_real_game_is_recognised_without_its_header(home, tmp_path):
    (tmp_path / "rom").write_bytes((home / "megaman.nes").read_bytes()[16:])
    assert read_cartridge(tmp_path / "rom").image == find_cartridge(None).image
    assert [check.ok for check in game.checks()] == [True]
