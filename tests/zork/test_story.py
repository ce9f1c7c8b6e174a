"""Story files, their dictionaries and their grammar tables."""

import dataclasses
import gzip
import hashlib
import io
import zipfile
from contextlib import suppress

import pytest

from shared.errors import UserError
from zork import play, train
from zork.env import ZorkEnv
from zork.language.actions import ActionGenerator
from zork.language.templates import make_templates
from zork.settings import ZorkSettings
from zork.story import files
from zork.story.files import PRACTICE, find_story, read_story
from zork.story.grammar import Dictionary, Slot, read_grammar
from zork.story.memory import Header, ObjectTable, word_at


def blorb(*chunks):
    body = b"".join(name + len(d).to_bytes(4) + d + bytes(len(d) % 2) for name, d in chunks)
    return b"FORM" + (len(body) + 4).to_bytes(4) + b"IFRS" + body


def zipped(name, data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("readme.txt", "Have fun.")
        archive.writestr(name, data)
    return buffer.getvalue()


GOOD = PRACTICE.read_bytes()
BLORB = blorb((b"JPEG", bytes(1_200_001)), (b"ZCOD", GOOD))
GOOD_FILES = {
    "no-suffix": GOOD,
    "no-checksum.z5": GOOD[:0x1C] + bytes(2) + GOOD[0x1E:],
    "cover.zblorb": BLORB,
    "story.zip": zipped("game/STORY.Z5", GOOD),
    "blorb.zip": zipped("story.zblorb", BLORB),
}
BAD_FILES = {
    "empty": (b"", "is empty"),
    "header only": (GOOD[:64], "cut short"),
    "truncated": (GOOD[:40_000], "cut short"),
    "text": (b"West of House\n" * 100, "not a Z-machine story"),
    "version byte alone": (b"\x05" + bytes(9000), "not a Z-machine story"),
    "empty blorb": (blorb((b"JPEG", bytes(9))), "holds no Z-machine story"),
    "cut blorb": (blorb((b"JPEG", bytes(99)), (b"ZCOD", GOOD))[:60], "cut short"),
    "glulx blorb": (blorb((b"GLUL", b"Glul" + bytes(99))), "Glulx"),
    "saved game": (b"FORM\0\0\0\4IFZS", "saved game"),
    "web page": (b"<!DOCTYPE html>" * 9, "web page"),
    "version 6": (b"\6" + GOOD[1:], "version 6"),
    "gzip": (gzip.compress(GOOD), "gzip archive"),
    "huge": (GOOD + bytes(1_000_000), "limit"),
}


@pytest.mark.parametrize("main", [train.main, play.main])
@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_story_gets_one_line(main, kind, tmp_path, refusal):
    data, cause = BAD_FILES[kind]
    (tmp_path / "story.z5").write_bytes(data)
    assert cause in refusal(main, "--story", tmp_path / "story.z5")


@pytest.mark.parametrize("name", GOOD_FILES)
def test_a_story_plays_as_users_have_it(name, tmp_path):
    (tmp_path / name).write_bytes(GOOD_FILES[name])
    with ZorkEnv(tmp_path / name) as env:
        env.reset(seed=1)
        assert env.step("north")[4]["room"] == "Beach"


@pytest.mark.parametrize("original", [GOOD, blorb((b"ZCOD", GOOD))], ids=["bare", "blorb"])
def test_a_mutated_story_is_read_or_refused(original, mutations, generator, tmp_path):
    read = 0
    for data in mutations(original, 80):
        (tmp_path / "story.z5").write_bytes(data)
        with suppress(UserError):
            story = read_story(tmp_path / "story.z5")
            objects, dictionary = ObjectTable(story.data), Dictionary(story)
            for number in range(1, min(objects.count, 60) + 1):
                objects.name(number), objects.property_words(number)
            make_templates(read_grammar(story, dictionary), dictionary, generator.vectors)
            read += 1
    assert 0 < read < 80


def test_a_mutated_story_plays_or_is_refused(mutations, tmp_path, capfd):
    for data in mutations(GOOD, 6):
        (tmp_path / "story.z5").write_bytes(data)
        with suppress(UserError), ZorkEnv(tmp_path / "story.z5") as env:
            env.reset(seed=1)
            assert env.step("north")[0] in env.observation_space
    assert "Traceback" not in capfd.readouterr().err


def test_a_missing_story_gets_one_line(tmp_path, refusal):
    assert "does not exist" in refusal(train.main, "--story", tmp_path / "gone.z3")


def test_without_zork_the_practice_story_is_used_and_announced(capsys):
    assert find_story(None).name == "practice"
    assert "--story zork1" in capsys.readouterr().out


def test_a_named_story_is_downloaded_once_and_checked(serve, tmp_path, monkeypatch):
    address, site = serve
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(files, "SOURCE", address + "/{name}.z3")
    release = files.Release("Zork II", "", hashlib.sha256(GOOD).hexdigest())
    monkeypatch.setitem(files.RELEASES, "zork2", release)
    with pytest.raises(UserError, match="give --story zork2"):
        find_story("zork2", download=False)
    (site / "zork2.z3").write_bytes(GOOD[:-1])
    with pytest.raises(UserError, match="cannot download"):
        find_story("zork2")
    (site / "zork2.z3").write_bytes(GOOD)
    find_story("zork2")
    (site / "zork2.z3").unlink()
    assert find_story("zork2").data == GOOD

    (site / "zork2.z3").write_bytes(GOOD)
    (tmp_path / "home/zork2.z3").write_bytes(GOOD[:9000] + b"damage" + GOOD[9006:])
    assert find_story("zork2").data == GOOD
    monkeypatch.setenv("GAME_AGENTS_HOME", str(site / "zork2.z3/unwritable"))
    assert find_story("zork2").data == GOOD


def sentences(story):
    return {
        (verb, *(part if isinstance(part, Slot) else part[0] for part in line.parts))
        for line in read_grammar(story, Dictionary(story))
        for verb in line.verbs
    }


def test_the_dictionary_agrees_with_jerichos(practice, bare_jericho):
    theirs = bare_jericho(PRACTICE, 1, [])[0].get_dictionary()
    ours = Dictionary(practice).entries
    assert {str(word): word.is_noun for word in theirs} == {s: e.noun for s, e in ours.items()}


def test_informs_second_grammar_format(practice):
    assert {("unlock", Slot.THING, "with", Slot.HELD), ("wait",)} <= sentences(practice)


@pytest.mark.needs("inform6")
def test_informs_first_grammar_format(compile_story):
    source = """[ Main; ]; [ TieSub; ]; [ NapSub; ];
        Verb 'tie' * held 'to' noun -> Tie * 'up' creature -> Tie; Verb 'nap' * -> Nap;"""
    assert sentences(read_story(compile_story(source))) == {
        ("tie", Slot.HELD, "to", Slot.THING),
        ("tie", "up", Slot.THING),
        ("nap",),
    }


@pytest.mark.parametrize(
    "table",
    [
        ["02 0100000000 3000 07  0200fe0000 c0f0 08", "01 0000000000 0000 09"],
        ["02 40070030  8008 00c0 3e 00f0", "01 0009"],
        ["02 0100000000 3000 07  0200fe0000 c0f0 08  00", "01 0000000000 0000 09  00"],
    ],
    ids=["fixed", "short", "padded"],
)
def test_infocoms_grammar_formats(table, practice):
    first, second = (bytes.fromhex(lines) for lines in table)
    start = word_at(GOOD, Header.STATIC_MEMORY)
    pointers = (start + 4).to_bytes(2) + (start + 4 + len(first)).to_bytes(2)
    story = dataclasses.replace(practice, data=GOOD[:start] + pointers + first + second + bytes(8))
    dictionary = Dictionary(practice)
    dictionary.inform = False
    words = {"tie": (0, None), "wait": (1, None), "with": (None, 0xFE)}
    dictionary.entries = {
        stem: dataclasses.replace(dictionary.entries[stem], verb=verb, preposition=preposition)
        for stem, (verb, preposition) in words.items()
    }
    assert [dataclasses.astuple(line) for line in read_grammar(story, dictionary)] == [
        (("tie",), (Slot.THING,), 7, (0,)),
        (("tie",), (Slot.HELD, ("with",), Slot.THING), 8, (0, 0)),
        (("wait",), (), 9, ()),
    ]


@pytest.mark.needs("inform6")
def test_a_story_without_grammar_is_refused(compile_story):
    story = read_story(compile_story("[ Main; ];"))
    with pytest.raises(UserError, match="no grammar table"):
        read_grammar(story, Dictionary(story))


@pytest.mark.needs("inform6")
def test_the_practice_source_builds_a_story_that_can_be_won(
    compile_story, bare_jericho, winning_commands
):
    story = compile_story(PRACTICE.with_suffix(".inf").read_text())
    assert "You have won" in bare_jericho(story, 1, winning_commands)[1]


@pytest.mark.real_game("zork1.z3")
def test_zork_has_its_known_tables():
    story = find_story("zork1")
    assert (ObjectTable(story.data).count, len(Dictionary(story).entries)) == (250, 684)
    assert ("attack", Slot.THING, "throug", Slot.HELD) in sentences(story)


@pytest.mark.real_game("zork1.z3")
def test_a_foe_can_be_attacked_with_a_weapon_in_hand(generator):
    generator = ActionGenerator(find_story("zork1"), ZorkSettings(), generator.vectors)
    carried = "A sword\nA brass lantern\nA glass bottle\nA brown sack\nA rope"
    for foe, seen in (("troll", "A nasty-looking troll."), ("man", "A seedy man by the wall.")):
        commands = generator({"surroundings": f"Room\n{seen}", "inventory": carried}).commands
        assert f"hit {foe} with sword" in commands and f"hit {foe} with rope" not in commands
