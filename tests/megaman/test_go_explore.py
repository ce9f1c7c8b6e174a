"""The maps, the search, and the shipped routes."""

import numpy as np
import pytest

from megaman import evaluate, tools, train
from megaman.agents.go_explore.archive import Archive
from megaman.agents.go_explore.explorer import Cell, Visit
from megaman.agents.go_explore.search import GoExplore
from megaman.agents.go_explore.trainer import start_explorers
from megaman.backends import buttons, memory
from megaman.backends.cartridge import MODELS, ROBOT_MASTERS, find_cartridge
from megaman.routes import load_route, trace_route
from megaman.settings import Costs, RouteSettings
from megaman.stage.distance import DistanceMap, distance_map
from megaman.stage.tiles import CollisionMap, Exit, Tile, read_collision_map
from shared.runs import Run

SEARCH = ["--task", "route", "--rom", "practice"]
real_stages = [
    pytest.param(name, marks=pytest.mark.real_game("megaman.nes")) for name in ROBOT_MASTERS
]


def corridor():
    """Two screens with a floor in row 10. The second is the boss's."""
    tiles = np.zeros((2, 15, 16), np.uint8)
    tiles[:, 10:] = Tile.SOLID
    return tiles


def length_of(tiles):
    return DistanceMap(CollisionMap(tiles, [Exit.RIGHT, Exit.NONE], (0, 9, 2))).length


def test_distance_along_a_floor_and_over_a_wall():
    tiles = corridor()
    assert length_of(tiles) == 14
    tiles[0, 8:10, 8] = Tile.SOLID
    assert length_of(tiles) == 14 + 2 + 2


def test_a_gap_one_tile_high_is_no_way_through():
    tiles = corridor()
    tiles[0, :8, 8] = Tile.SOLID
    assert length_of(tiles) == 14
    tiles[0, 8, 8] = Tile.SOLID
    assert length_of(tiles) == np.inf


def test_a_wall_too_high_to_jump_sends_him_back_to_the_ladder():
    tiles = corridor()
    tiles[0, 4, :9] = tiles[0, 4:10, 8] = Tile.SOLID
    tiles[0, 4:10, 0] = Tile.LADDER
    assert length_of(tiles) == 2 + 6 + 16 + 6  # Back, up, across and down.


def test_no_jump_goes_out_and_back_round_a_ceiling():
    tiles = corridor()
    tiles[0, 7, 2:] = tiles[0, 8:10, 15] = Tile.SOLID  # A roof, open only to the left.
    assert length_of(tiles) == 1 + 3 + 15  # A step out, up and across.
    onward = DistanceMap(CollisionMap(tiles, [Exit.RIGHT, Exit.NONE], (0, 9, 2))).onward
    assert onward[0, 9, 2] == (0, 9, 1)


def test_a_fall_that_doubles_back_takes_the_time_of_both_legs():
    tiles = corridor()
    tiles[0, 3, 1:] = tiles[0, :3, 15] = Tile.SOLID  # A shelf, left only by its far end.
    frames = DistanceMap(CollisionMap(tiles, [Exit.RIGHT, Exit.NONE], (0, 2, 6))).frames
    assert np.diff(frames[0, 2, 1:7]).min() > 10


def test_a_route_shows_the_way_where_only_an_object_leads_on():
    tiles = corridor()
    tiles[0, 10:, 4:14] = Tile.AIR
    collision = CollisionMap(tiles, [Exit.RIGHT, Exit.NONE], (0, 9, 2))
    shown = [(0, 9, 3), (0, 7, 5), (0, 5, 8), (0, 7, 11), (0, 9, 14)]  # An arch of blocks.
    distances = DistanceMap(collision, shown=shown)
    assert (length_of(tiles), distances.length) == (14, 14 + 4 + 4)
    assert distances.on_objects == set(shown[1:-1])
    assert distances.tiles[shown[1]] > distances.tiles[shown[2]] > distances.tiles[shown[3]]


def test_a_fall_into_a_room_counts_the_climb_from_its_floor():
    tiles = np.zeros((3, 15, 16), np.uint8)
    tiles[0, 10:, 4:] = tiles[1:, 13:] = tiles[1, 4:, 10] = Tile.SOLID
    distances = DistanceMap(CollisionMap(tiles, [Exit.DOWN, Exit.RIGHT, Exit.NONE], (0, 9, 8)))
    assert distances.tiles[0, 9, 4] > distances.tiles[1, 12, 4] > distances.tiles[1, 3, 10]


def test_a_teleporter_leads_into_the_next_screen():
    tiles = corridor()
    tiles[1, 10:12] = Tile.AIR
    collision = CollisionMap(tiles, [Exit.TELEPORT, Exit.NONE], (0, 9, 2), ((0, 9, 6),))
    assert DistanceMap(collision).length == 4 + 1


def test_the_practice_map_is_its_level_file(practice):
    collision = read_collision_map(practice, practice.stage())
    assert collision.exits == [Exit.RIGHT] * 2 + [Exit.UP] + [Exit.RIGHT] * 2 + [Exit.NONE]
    assert np.argwhere(collision.tiles == Tile.SPIKE).tolist() == [[3, 12, 10]]
    assert collision.tiles[2, :, 4].tolist() == [Tile.LADDER] * 8 + [Tile.SOLID] * 7


def test_a_jump_above_the_top_of_the_screen_is_in_its_top_row():
    ram = bytearray(0x800)
    ram[memory.X], ram[memory.Y] = 40, 252
    state = memory.read_state(bytes(ram))
    collision = CollisionMap(corridor(), [Exit.RIGHT, Exit.NONE], (0, 9, 2))
    assert collision.cell_at(state.screen, state.x, state.y) == (0, 0, 2)


def test_the_search_prefers_health_until_that_has_been_tried_enough():
    archive = Archive(Costs(health=100, retry=100), greed=0)
    behind, hurt = Cell(160, (0, 0, 0), 28), Cell(0, (0, 0, 1), 25)  # 3 points cost 317.
    archive.add([Visit(behind, [[1, 4]], 4, b"", False), Visit(hurt, [[2, 4]], 4, b"", False)])
    chosen = [archive.choose() for _ in range(4)]
    assert [cell for cell, _ in chosen] == [behind] * 3 + [hurt]
    assert archive.presses(chosen[-1][1].end) == [[1, 4], [2, 4]]


def test_search_clears_the_practice_stage(practice, tmp_path, played, bare):
    flags = ["--steps", "20000", "--search.no-shorten", "--workers", "2", "--out", tmp_path / "run"]
    assert train.main([*SEARCH, *map(str, flags)]) == 0
    result = played("--model", tmp_path / "run")
    assert (result["policy"], result["success_rate"], result["perturbed"]) == ("replay", 1, False)
    assert bare(practice, [*result["episodes"][0]["buttons"], [0, 200]])[-1][memory.WEAPONS] == 0x20


def test_a_resumed_search_matches_an_unbroken_one(tmp_path, watchable):
    whole, halves = tmp_path / "whole", tmp_path / "halves"
    assert train.main([*SEARCH, "--steps", "2000", "--out", str(whole)]) == 0
    assert train.main([*SEARCH, "--steps", "300", "--out", str(halves)]) == 0
    for steps in ("1600", "2000"):  # From before the first clear, and from while shortening.
        assert train.main(["--resume", str(halves), "--steps", steps]) == 0
    first, second = (Run.open(path).load_checkpoint()["learner"] for path in (whole, halves))
    assert first["cleared"] and np.array_equal(first["buttons"], second["buttons"])
    assert first["archive"]["segments"] == second["archive"]["segments"]
    assert evaluate(watchable(Run.open(whole))).episodes[0].steps == 0


def test_shortening_cuts_out_a_detour(practice):
    settings = RouteSettings()
    settings.search.care = 3
    explorer, pool = start_explorers(practice, practice.stage(), 1)
    search = GoExplore(settings, explorer)
    search.load_model({"buttons": [*search.route, [buttons.LEFT, 1200]]})
    while not search.cleared:
        search.update(pool)
    first = search.route
    for _ in range(30):
        if search.route is first:
            search.update(pool)
    assert buttons.length(search.route) < buttons.length(first) - 300


def test_a_search_starts_only_from_a_route_through_its_own_stage(refusal, tmp_path):
    flags = ["--init", "ice-route", "--steps", 1, "--out", tmp_path / "run"]
    assert "not a route through the Scrap Yard" in refusal(train.main, *SEARCH, *flags)


def test_an_unfinished_route_plays_but_cannot_start_a_fight(tmp_path, played, refusal):
    assert train.main([*SEARCH, "--steps", "1", "--out", str(tmp_path / "run")]) == 0
    (episode,) = played("--model", tmp_path / "run")["episodes"]
    assert not episode["success"] and 0 < episode["score"] < 1
    assert "does not reach the boss" in refusal(
        train.main, "--task", "boss", "--route", tmp_path / "run"
    )


@pytest.mark.parametrize("name", ["yard", *real_stages])
def test_a_shipped_route_wins_on_one_life_through_open_tiles(name, bare):
    cartridge = find_cartridge(None)
    stage, distances = cartridge.stage(name), distance_map(cartridge, name)
    route = load_route(stage)
    assert np.isfinite(distances.length)
    cells = set(trace_route(cartridge, stage, route).path)
    assert len(cells) > distances.length and not any(map(distances.collision.blocked, cells))

    playing = route[len(stage.menu) :]
    assert not any(mask & (buttons.START | buttons.SELECT) for mask, _ in playing)  # The buster.
    *during, after = bare(cartridge, [*route, [0, 2500]])
    lives = [ram[memory.LIVES] for ram in during[len(stage.menu) + 1 :]]
    assert lives[0] == 2 and lives == sorted(lives)  # He may find another.
    assert (during[-1][memory.WEAPONS], after[memory.WEAPONS]) == (0, stage.weapon)


def test_the_maps_are_drawn(tmp_path, capsys):
    assert tools.main(["maps", str(tmp_path / "maps.png")]) == 0
    assert "71 tiles" in capsys.readouterr().out
    assert (tmp_path / "maps.png").stat().st_size > 10_000


def test_cut_mans_route_is_under_9000_frames():
    assert Run.open(MODELS / "cut-route").load_model()["buttons"][:, 1].sum() < 9000
