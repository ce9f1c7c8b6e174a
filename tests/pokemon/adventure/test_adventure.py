"""Training and play, on the practice cartridge's town."""

import io
import json
import shutil

import pytest
from PIL import Image

import pokemon
from pokemon import play, train
from pokemon.adventure.agents.model import unpack
from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.cartridge import PRACTICE
from pokemon.backends.gameboy.long_play import LongPlayConsole
from shared.errors import Quit, UserError
from shared.runs import Run
from shared.window import Window

HOME, SHOP, WORKSHOP, HALL, TOWN = 37, 60, 61, 62, 0
QUICK = {"task": "adventure", "rom": "practice", "fighter": "greedy"}


def replay(rom, buttons):
    """As the manual says to, with none of our code."""
    from pyboy import PyBoy

    pyboy, held = PyBoy(io.BytesIO(rom), window="null", sound_emulated=False), 0
    pyboy.set_emulation_speed(0)
    for mask, frames in buttons:
        for bit, name in enumerate(["a", "b", "select", "start", "right", "left", "up", "down"]):
            if (mask ^ held) >> bit & 1:
                (pyboy.button_press if mask >> bit & 1 else pyboy.button_release)(name)
        pyboy.tick(frames, False)
        held = mask
    return pyboy.memory


def test_training_learns_the_errand_and_clears_the_whistle(trained):
    world, story = unpack(trained.load_model())
    assert [story.events[each].cell[0] for each in story.plan(1, set())] == [SHOP, WORKSHOP, HALL]
    leader, mechanic = (story.events[each] for each in story.essential(1, set())[:0:-1])
    assert [story.events[each].cell[0] for each in leader.needs + mechanic.needs] == [
        WORKSHOP,
        SHOP,
    ]
    assert any(event.cell[0] == TOWN and not event.routine for event in story.events)
    assert world.warps[TOWN, 7, 2] == (SHOP, 2, 7)
    assert [healer[0] for healer in world.healers] == [WORKSHOP]
    assert trained.status == "finished"


def test_training_leaves_the_world_with_its_path(trained):
    colours = {colour for _, colour in Image.open(trained.file("world.png")).getcolors()}
    assert {(235, 60, 50), (255, 255, 255), (0, 0, 0)} <= colours
    assert trained.file("milestones.png").exists()


def test_play_only_presses_buttons_and_they_replay(trained, monkeypatch):
    for cheat in ("write", "restore"):
        monkeypatch.setattr(LongPlayConsole, cheat, None)
    (episode,) = pokemon.evaluate(trained, fighter="greedy").episodes
    assert (episode.success, episode.score) == (True, 1)
    assert sum(frames for _, frames in episode.details["buttons"]) == episode.details["frames"]
    memory = replay(PRACTICE.read_bytes(), episode.details["buttons"])
    assert memory[addresses.BADGES] == 1
    assert [memory[each] for each in (addresses.MAP, addresses.X, addresses.Y)] == episode.details[
        "place"
    ]


def test_shuffled_doors_are_learned_and_a_run_resumes(with_doors, tmp_path, capsys):
    rom, out = with_doors(SHOP, HOME, WORKSHOP, HALL), tmp_path / "run"
    flags = ["--task", "adventure", "--rom", str(rom), "--fighter", "greedy", "--out", str(out)]
    assert train.main(flags) == 2
    assert train.main([*flags, "--unverified-rom", "--steps", "150", "--rehearsals", "0"]) == 0
    known = unpack(Run.open(out).load_model())[0].terrain
    assert not unpack(Run.open(out).load_model())[1].milestones()

    world, story = unpack(pokemon.learn(resume=out, steps=5000).load_model())
    assert known.keys() < world.terrain.keys()
    assert len(story.milestones()) == 1
    assert (world.warps[TOWN, 2, 6][0], world.warps[TOWN, 7, 2][0]) == (SHOP, WORKSHOP)

    capsys.readouterr()
    pokemon.learn(resume=out, steps=10_000, rehearsals=1)
    assert "Rehearsal 1 reached" in capsys.readouterr().out


def test_a_game_that_cannot_be_won_ends_and_says_where(with_doors, trained, tmp_path, capsys):
    rom, result = with_doors(HOME, WORKSHOP, HOME, HALL), tmp_path / "result.json"
    flags = ["--model", trained.path, "--rom", rom, "--unverified-rom", "--fighter", "greedy"]
    flags += ["--patience", 4000, "--headless", "--json", result]
    assert play.main(list(map(str, flags))) == 0
    (episode,) = json.loads(result.read_text(encoding="utf-8"))["episodes"]
    number, x, y = episode["place"]
    assert not episode["success"]
    assert f"No progress on map {number} at ({x}, {y})" in capsys.readouterr().out


def test_the_shipped_model_wins_the_practice_badge():
    result = pokemon.evaluate(**QUICK)
    assert (result.model.name, result.success_rate) == ("adventure-practice", 1)


def test_the_view_labels_the_three_parts(monkeypatch):
    parts = set()

    def show(_, view, **__):
        parts.add(view.status[1].partition(":")[0])
        if view.ratings:
            raise Quit

    monkeypatch.setattr(Window, "watched", True)
    monkeypatch.setattr(Window, "show", show)
    with pytest.raises(Quit):
        pokemon.evaluate(**QUICK)
    assert parts == {"Scripted", "Learned by exploring", "Learned in the simulator"}


def test_a_damaged_model_is_refused(trained, tmp_path):
    copy = Run.open(shutil.copytree(trained.path, tmp_path / "copy"))
    copy.save_model(trained.load_model() | {"world": b"\x81\xa5doors\x01"}, 0, None)
    with pytest.raises(UserError, match="is damaged"):
        pokemon.load(copy)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"save": "mine.sav"}, "keeps no saves"),
        ({"read": "screen", "policy": "untrained"}, "finds its place on a learned map"),
        ({"model": "room"}, "a model for --task room"),
        ({"model": "adventure"}, "has learned Red or Blue, not the practice cartridge"),
    ],
)
def test_what_cannot_be_played_is_refused(keywords, message):
    with pytest.raises(UserError, match=message):
        pokemon.evaluate(**QUICK | keywords)
