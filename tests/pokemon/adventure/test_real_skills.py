"""The later game's skills on the real Red, each from a scene that is staged in memory."""

import io

import pytest

import pokemon
from pokemon import battle
from pokemon.adventure.agents.explorer import Explorer
from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.story import Story
from pokemon.adventure.agents.world import World
from pokemon.adventure.skills import start_menu
from pokemon.adventure.skills.beginning import begin
from pokemon.adventure.skills.player import Player
from pokemon.backends.gameboy import addresses, items, overworld
from pokemon.backends.gameboy.cartridge import choose_cartridge
from pokemon.backends.gameboy.console import Button
from pokemon.backends.gameboy.long_play import LongPlayConsole
from pokemon.backends.gameboy.overworld import DOWN, RIGHT, UP
from pokemon.battle.dex import find_move
from pokemon.battle.knowledge import Member
from pokemon.battle.live import staging

pytestmark = pytest.mark.real_game("pokemon.gb")

PALLET, ROUTE_16, VERMILION_GYM, VICTORY_ROAD = 0, 27, 92, 108
STORE_ROOF, SAFARI_GATE, MANSION, HIDEOUT_B4, HIDEOUT_LIFT, SAFARI = 126, 156, 165, 202, 203, 220
TOWER_3F = 144
FRESH_WATER, LIFT_KEY, HM_SURF, HM_STRENGTH = 0x3C, 0x4A, 0xC6, 0xC7
STRONG = Member(9, 80, [find_move(name) for name in ("Body Slam", "Ice Beam", "Bubble", "Tackle")])
MET_OAK = 1
REPEL_STEPS, SECOND_LOCK = 0xD0DB, 0xD744
bedroom = {}


def staged(number, door=0, bag=(), badges=0):
    """An explorer that knows nothing, just inside a door to which the stairs were made to lead."""
    console = LongPlayConsole(choose_cartridge("real"))
    player = Player(console, battle.load("greedy"), "", 0)
    if not bedroom:
        begin(player)
        for direction in (RIGHT, UP, UP, UP, UP, UP, RIGHT, RIGHT):
            player.step(direction)
        bedroom["state"] = console.snapshot()
    console.restore(bedroom["state"])
    pairs = [byte for item in bag for byte in (item, 2)]
    name = b"\x81\x50".ljust(11, b"\x50")
    console.write(
        {
            addresses.PARTY_SIZE: staging._party(console, [STRONG]),
            addresses.PARTY_NICKNAMES: name,
            addresses.PARTY_OWNERS: name,
            addresses.BAG_SIZE: bytes([len(bag), *pairs, 0xFF]),
            addresses.BADGES: bytes([badges]),
            addresses.EVENT_FLAGS: bytes([MET_OAK]),
            addresses.DOORS + 2: bytes([door, number]),
        }
    )
    player.step(RIGHT)
    return Explorer(player, World(), Story(), Memory(), until=9)


def explore_until(explorer, done, frames=20_000, sealed=False):
    """With ``sealed``, it is kept from every door."""
    console, world = explorer.player.console, explorer.world
    while not done(console.memory()):
        assert explorer.memory.frames < frames, explorer.whereabouts
        for door in world.doors if sealed else ():
            at_foot = not world.inside(below := overworld.beside(door, DOWN))
            explorer.memory.daunting[below if at_foot else door] = 101
        console.write({REPEL_STEPS: b"\xff"})
        explorer.step()


def test_it_learns_surf_and_finds_that_water_yields_to_it():
    explorer = staged(PALLET, bag=[HM_SURF], badges=0xFF)
    explore_until(explorer, lambda _: explorer.walker.scene.surfing, sealed=True)
    (water,) = explorer.world.opens
    assert explorer.walker.scene.terrain[explorer.walker.scene.place] == water


def test_it_wakes_a_sleeper_with_the_flute():
    explorer = staged(ROUTE_16, door=2, bag=[items.FLUTE])
    explore_until(explorer, lambda _: explorer.world.sleepers)
    assert explorer.world.sleepers <= explorer.memory.missing


def test_it_buys_from_a_machine_and_tosses_something_else_to_make_room():
    explorer = staged(STORE_ROOF, bag=range(items.FIRST_TM + 33, items.FIRST_TM + 50))
    explorer.memory.fumbled = set(range(items.FIRST_TM, 256)) - {items.FIRST_TM + 33}
    explore_until(explorer, lambda state: items.FIRST_TM + 33 not in overworld.bag(state))
    assert FRESH_WATER in overworld.bag(explorer.player.console.memory())


def test_it_rides_a_lift():
    explorer = staged(HIDEOUT_LIFT, bag=[LIFT_KEY])
    explore_until(explorer, lambda state: overworld.place(state)[0] == HIDEOUT_B4)
    assert explorer.world.lifts == {HIDEOUT_LIFT}


def test_it_pays_a_fee_and_learns_where_that_leads():
    explorer = staged(SAFARI_GATE)
    explorer.memory.block((SAFARI_GATE, 3, 6), visible=False)  # The way back out.
    explorer.memory.block((SAFARI_GATE, 4, 6), visible=False)
    explore_until(explorer, lambda state: overworld.place(state)[0] == SAFARI)
    assert overworld.money(explorer.player.console.memory()) == 2500
    assert [explorer.world.warps[cell][0] for cell in explorer.world.tolls] == [SAFARI]


def test_it_tells_a_switch_from_other_fixtures():
    explorer = staged(MANSION)
    explore_until(explorer, lambda _: explorer.world.controls, sealed=True)
    assert list(explorer.world.switches) == [MANSION]


def test_it_finds_both_locks_of_the_third_gym():
    explorer = staged(VERMILION_GYM)

    def hide_the_second_lock():
        """In the first can to be tried again beside the first lock's. Luck can be slow."""
        move, first = explorer.route.moves[0], explorer.memory.focus
        if first and overworld.distance(move.target, first) == 2 and move.thing in asked:
            _, x, y = move.target
            explorer.player.console.write({SECOND_LOCK: bytes([x // 2 * 3 + (y - 7) // 2])})

    asked, explorer.on_move = explorer.world.idle_talks, hide_the_second_lock
    explore_until(explorer, overworld.badges, frames=40_000, sealed=True)
    assert not explorer.world.switches


def test_it_pushes_a_boulder_onto_a_plate():
    explorer = staged(VICTORY_ROAD, bag=[HM_STRENGTH], badges=0xFF)
    explore_until(explorer, lambda _: any(explorer.world.plates.values()), sealed=True)
    assert [cell for cell, fact in explorer.world.plates.items() if fact] == [
        (VICTORY_ROAD, 17, 13)
    ]


def test_it_gives_up_training_among_ghosts():
    explorer = staged(TOWER_3F)
    world, memory, here = explorer.world, explorer.memory, explorer.walker.scene.place
    memory.wanted_level = 81
    while not memory.barren:
        assert memory.frames < 20_000
        memory.daunting |= dict.fromkeys(world.doors, 101)
        explorer.step()
    assert [number for number, _ in memory.barren] == [here[0]]


def test_play_goes_on_from_a_copy_of_a_save(tmp_path):
    player, battery = staged(PALLET, badges=1).player, io.BytesIO()
    start_menu._open(player, "SAVE")
    player.console.press(Button.A)
    player.settle()
    player.console.pyboy.stop(ram_file=battery)
    (path := tmp_path / "red.sav").write_bytes(battery.getvalue())

    result = pokemon.evaluate(task="adventure", save=path, until="badge1", fighter="greedy")
    (episode,) = result.episodes
    assert (episode.success, episode.details["party"]) == (True, [["Blastoise", 80]])
    assert episode.details["place"] == [PALLET, 5, 6]
    assert path.read_bytes() == battery.getvalue()
