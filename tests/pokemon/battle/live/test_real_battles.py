"""What only the real game has: its names, its maps, and a battle's rarer turns."""

import json

import numpy as np
import pytest

from pokemon import battle, play
from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.cartridge import choose_cartridge
from pokemon.backends.gameboy.text import Text
from pokemon.battle.dex import find_move, find_species
from pokemon.battle.knowledge import Member
from pokemon.battle.live import staging
from pokemon.battle.live.driver import BattleDriver
from pokemon.battle.live.reading import panels
from pokemon.battle.live.reading.memory import MEMBER, pokedex_numbers, records
from pokemon.battle.sim.state import Lock
from shared.errors import UserError

pytestmark = pytest.mark.real_game("pokemon.gb")
READS = pytest.mark.parametrize("read", ["memory", "screen"])
SPECIES_NAMES, MOVE_NAMES, BATTLE_TYPE = 0x1C21E, 0xB0000, 0xD05A
OLD_MAN, SAFARI = b"\1", b"\2"


def member(name, level, *moves):
    return Member(find_species(name), level, [find_move(move) for move in moves])


def fight(console, policy="greedy"):
    result = BattleDriver(console, battle.load(policy), 0).fight()
    assert not console.memory().in_battle
    return result


def test_every_name_in_the_cartridge_is_known():
    cartridge = choose_cartridge(None)

    def number_in(table, tiles):
        text = Text(np.array([list(tiles.partition(b"\x50")[0])]))
        return table[text.choice(0, 0, 20, table)]

    for index, number in enumerate(pokedex_numbers(cartridge)[1:]):
        if number:
            name = cartridge.data[SPECIES_NAMES + 10 * index :][:10]
            assert number_in(panels.SPECIES, name) == number
    names = cartridge.data[MOVE_NAMES:].split(b"\x50")[:165]
    assert [number_in(panels.MOVES, name) for name in names] == list(range(1, 166))


@pytest.mark.parametrize(("read", "starter"), [("memory", "squirtle"), ("screen", "bulbasaur")])
def test_the_journey(tmp_path, read, starter):
    flags = f"--task journey --policy greedy --headless --read {read} --starter {starter} --json"
    assert play.main([*flags.split(), str(tmp_path / "r.json")]) == 0
    (episode,) = json.loads((tmp_path / "r.json").read_text())["episodes"]
    assert episode["success"]
    assert f"Go! {starter.upper()}!" in episode["messages"]
    assert (episode["outcome"] == "win") == ("RED defeated BLUE!" in episode["messages"])


def test_several_a_side_read_from_the_screen(bedroom, fight_checked):
    console = bedroom(None, "screen")
    own = [member("Nidoran-F", 9, "Growl", "Tackle"), member("Mew", 100, "Swift", "Thunder Wave")]
    theirs = [member("Mr. Mime", 70, "Barrier", "Confusion"), member("Farfetch'd", 30, "Peck")]
    staging.stage(console, own, theirs, wild=False)
    result = fight_checked(console, "greedy")
    assert result.outcome == "win"
    assert {"NIDORAN♀ fainted!", "Will RED change POKéMON?"} <= set(result.messages)


@READS
@pytest.mark.parametrize(
    ("own", "foe", "said"),
    [
        (member("Ditto", 50, "Transform"), member("Rattata", 5, "Tackle"), "DITTO used TACKLE!"),
        (member("Mew", 50, "Mimic"), member("Rattata", 5, "Tackle"), "MEW used TACKLE!"),
        (member("Mew", 9, "Pound"), member("Drowzee", 9, "Disable"), "MEW used STRUGGLE!"),
    ],
    ids=["transform", "mimic", "disable"],
)
def test_moves_that_change_the_menu(bedroom, read, own, foe, said):
    console = bedroom(None, read)
    staging.stage(console, [own], [foe], wild=False)
    assert said in fight(console).messages


@READS
def test_an_escape_is_a_draw(bedroom, read):
    console = bedroom(None, read)
    staging.stage(console, [member("Magikarp", 5, "Splash")], [member("Abra", 9)], wild=True)
    assert fight(console).outcome == "draw"


def test_a_blackout_is_a_loss_even_to_one_who_looks_seldom(bedroom):
    console = bedroom(None)
    staging.stage(console, [member("Magikarp", 5, "Splash")], [member("Onix", 40)], wild=True)
    look = console.look

    def late_look():
        if not look().state.in_battle:
            console.wait(600)
        return look()

    console.look = late_look
    assert fight(console).outcome == "loss"


@READS
def test_the_old_mans_lesson_is_sat_through(bedroom, read):
    console = bedroom(None, read)
    console.write({BATTLE_TYPE: OLD_MAN})
    staging.stage(console, [member("Mew", 50, "Pound")], [member("Weedle", 5)], wild=True)
    result = fight(console)
    assert (result.outcome, result.choices) == ("draw", [])


@READS
def test_evolution_goes_ahead_and_no_move_is_forgotten(bedroom, read):
    console = bedroom(None, read)
    own = member("Bulbasaur", 19, "Vine Whip", "Tackle", "Growl", "Leech Seed")
    staging.stage(console, [own], [member("Golem", 30, "Splash")], wild=False)
    result = fight(console)
    assert result.outcome == "win"
    assert any(message.startswith("Abandon learning") for message in result.messages)
    (record,) = records(console.memory(), addresses.PARTY, MEMBER)
    assert pokedex_numbers(console.cartridge)[record["species"]] == find_species("Ivysaur")
    assert record["moves"].tolist() == own.moves


def test_an_owner_answers_whether_to_forget_a_move(bedroom, capsys):
    console = bedroom(None)
    own = member("Bulbasaur", 19, "Vine Whip", "Tackle", "Growl", "Leech Seed")
    staging.stage(console, [own], [member("Golem", 30, "Splash")], wild=False)
    console.attached, wait = True, console.wait

    def owner(frames):
        """Every ten seconds, says YES or forgets the first move."""
        wait(frames)
        if console.frames % 600 < frames and console.look().text.cursor in ((8, 15), (8, 5)):
            console.pyboy.button("a", 8)

    console.wait = owner
    fight(console)
    (record,) = records(console.memory(), addresses.PARTY, MEMBER)
    assert record["moves"][0] == find_move("Poison Powder")
    assert "Answer it in the emulator" in capsys.readouterr().out


def test_it_runs_from_a_ghost(bedroom):
    """A scripted wild Marowak is the ghost of Pokémon Tower."""
    console = bedroom(None, "screen")
    staging.stage(console, [member("Mew", 50, "Pound")], [member("Marowak", 9)], wild=True)
    result = fight(console)
    assert (result.outcome, result.choices) == ("draw", [])


def test_the_safari_zone_is_refused(bedroom):
    console = bedroom(None)
    console.write({BATTLE_TYPE: SAFARI})
    staging.stage(console, [member("Mew", 50, "Pound")], [member("Tauros", 9)], wild=True)
    with pytest.raises(UserError, match="Safari"):
        fight(console)


@READS
def test_the_agent_is_told_the_turn_the_lock_and_toxics_count(bedroom, read):
    console, told = bedroom(None, read), []
    own, foe = member("Mew", 100, "Toxic"), member("Geodude", 30, "Bide")
    staging.stage(console, [own], [foe], wild=False)

    def note(knowledge, _):
        told.append((knowledge.turn, knowledge.foe_condition.toxic, knowledge.foe_condition.lock))

    BattleDriver(console, battle.load("greedy"), 0, note).fight()
    turns, counts, locks = zip(*dict.fromkeys(told), strict=True)
    assert turns == tuple(range(len(turns)))
    assert [count for count in counts if count][:3] == [2, 3, 4]
    assert locks[:3] == (Lock.NONE, Lock.BIDE, Lock.BIDE)
