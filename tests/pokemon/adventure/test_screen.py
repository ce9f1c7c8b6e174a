"""``--read screen``: the agent has the picture and its model, and memory is only the judge."""

import numpy as np
import pytest

import pokemon
from pokemon.adventure.agents.model import unpack
from pokemon.adventure.policies import ExplorerPolicy, shipped_model
from pokemon.adventure.skills.beginning import begin
from pokemon.backends.gameboy import overworld
from pokemon.backends.gameboy.cartridge import choose_cartridge
from pokemon.backends.gameboy.long_play import LongPlayConsole
from pokemon.backends.gameboy.map_matching import MapMatcher
from pokemon.backends.gameboy.text import GlyphReader

BEDROOM, GUARD = 38, (0, 2, 3)
OAK_HAS_THE_PARCEL = 56


def following(rom, model=None, badges=None):
    console = LongPlayConsole(choose_cartridge(rom))
    console.reader, console.drawing = GlyphReader(console.cartridge), True
    policy = ExplorerPolicy(model or shipped_model(console.cartridge), "greedy")
    begin(player := policy.screen_player(console, 0))
    return console, policy.follower(player, 1, 0, badges)


def test_it_wins_the_badge_and_memory_is_read_only_afterwards(trained, monkeypatch):
    looks, memory = set(), LongPlayConsole.memory
    monkeypatch.setattr(LongPlayConsole, "memory", lambda it: looks.add(it.frames) or memory(it))
    result = pokemon.evaluate(trained, fighter="greedy", read="screen")
    (episode,) = result.episodes
    assert (episode.success, episode.score) == (True, 1)
    assert looks == {episode.details["frames"]}
    assert result.ran_on.endswith("read from the screen")


def test_it_knows_its_place_at_each_move_and_gives_up_wrong_beliefs(trained):
    console, follower = following("practice", trained, badges=0)  # As if the errand were done.
    aims, people = set(), set()
    while not follower.milestone and console.frames < 30_000:
        follower.step()
        assert follower.walker.scene.place == overworld.place(console.memory())
        aims.add(follower.route.aim)
        people |= {each.cell for each in follower.walker.scene.people}
    assert "The plan has failed: go through it again" in aims
    assert GUARD in people
    assert overworld.badges(console.memory()) == 1


def test_a_place_is_found_in_any_tint_and_never_guessed(trained, new_bedroom):
    console, world = new_bedroom(), unpack(trained.load_model())[0]
    matcher, picture = MapMatcher(console.cartridge, world.terrain, world.sizes), console.picture()
    green = (picture * [0.5, 0.7, 0.1] + 15).astype(np.uint8)
    assert matcher.locate(green, [(BEDROOM, 5, 2)]).place == (BEDROOM, 3, 6)
    assert matcher.locate(picture[::-1, ::-1]) is None
    assert matcher.locate(np.full_like(picture, 255)) is None

    others = {cell: kind for cell, kind in world.terrain.items() if cell[0] == GUARD[0]}
    assert MapMatcher(console.cartridge, others, world.sizes).locate(picture) is None


@pytest.mark.real_game("pokemon.gb")
def test_it_delivers_the_parcel():
    console, follower = following("real")
    while not overworld.read_facts(console.memory()) >> OAK_HAS_THE_PARCEL & 1:
        assert console.frames < 40_000
        follower.step()
