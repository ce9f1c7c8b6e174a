"""Search, the story and the party's rules of thumb, with no emulator."""

import itertools
import math

import numpy as np
import pytest

from pokemon.adventure.agents import boulders, ways
from pokemon.adventure.agents.dijkstra import Dijkstra
from pokemon.adventure.agents.memory import Memory
from pokemon.adventure.agents.search import Graph, Navigator, Verb
from pokemon.adventure.agents.story import Event, Story
from pokemon.adventure.agents.world import MODE, World, person
from pokemon.adventure.pictures import Atlas, lay_out
from pokemon.adventure.skills.party import FieldMove, best_slot
from pokemon.backends.gameboy.overworld import DOWN, UP, Facts, Scene
from pokemon.battle.dex import find_move
from pokemon.battle.knowledge import Member

FLOOR, WALL, LEDGE, TREE, PLATE = range(5)
BADGE = Facts.MILESTONES.start


def navigator_in(rows, start, memory=None, abilities=()):
    kinds = {".": FLOOR, "#": WALL, "_": LEDGE, "T": TREE, "o": PLATE}
    world = World(
        terrain={
            (0, x, y): kinds[mark] for y, row in enumerate(rows) for x, mark in enumerate(row)
        },
        sizes={0: (len(rows[0]), len(rows))},
        ground={FLOOR, PLATE},
        ledges={(LEDGE, DOWN)},
        opens={TREE: FieldMove.CUT},
    )
    graph = Graph(world)
    graph.update(abilities)
    scene = Scene((0, *start), (0, 0), {}, [], [], [], False)
    return Navigator(graph, memory or Memory(), scene, ())


def steps(rows, start, end, memory=None, abilities=()):
    return steps_to(navigator_in(rows, start, memory, abilities), end)


def steps_to(navigator, end):
    goal = navigator.stepping_on(lambda cell: 0 if cell == (0, *end) else None)
    route = navigator.route("", goal)
    return route and len(route.moves)


@pytest.mark.parametrize("seed", range(5))
def test_dijkstra_agrees_with_floyd_and_warshall(seed):
    rng, nodes = np.random.default_rng(seed), range(60)
    edges = [rng.integers((0, 1, 0), (60, 9, 60), (3, 3)).tolist() for _ in nodes]
    tolls = {3: math.inf, 5: 20, 8: 7}
    costs = np.where(np.eye(60), 0, math.inf)
    for node in nodes:
        for to, cost, paid in edges[node]:
            costs[node, to] = min(costs[node, to], cost + tolls.get(paid, 0))
    for via in nodes:
        costs = np.minimum(costs, costs[:, [via]] + costs[via])

    dijkstra = Dijkstra(edges.__getitem__)
    found = dict(dijkstra.search(0, tolls, 60))
    assert found == {node: costs[0, node] for node in nodes if costs[0, node] < math.inf}
    assert all(first <= second for first, second in itertools.pairwise(found.values()))
    furthest = max(found, key=found.get)
    taken = [edges[node][at] for node, at in dijkstra.path(furthest)]
    assert sum(cost + tolls.get(paid, 0) for _, cost, paid in taken) == found[furthest]


def test_a_kind_that_proves_to_be_ground_opens_ways_everywhere():
    navigator = navigator_in(["......#."], (0, 0))
    assert steps_to(navigator, (7, 0)) is None
    navigator.world.ground.add(WALL)
    navigator.graph.forget_alike((0, 0, 0))
    assert steps_to(navigator, (7, 0)) == 7


def test_a_trainer_who_has_walked_up_is_shunned_until_beaten():
    def way(facts):
        navigator = navigator_in(["....", "....", "...."], (3, 0))
        ways.learn_sight(navigator.world, (0, 1, 1), (0, 2, 1), 0)
        navigator.shun_trainers(story_of([1]), facts)
        return steps_to(navigator, (3, 2))

    assert (way(facts=0), way(facts=1 << 1)) == (6, 2)


def test_a_boulder_is_pushed_round_somebody_who_is_out_of_sight():
    navigator = navigator_in(["......", "......", "....o.", "......"], (0, 2))
    navigator.world.things |= {person(0, 1): (0, 1, 2), person(0, 2): (0, 3, 2)}
    assert boulders.possible_plates(navigator.world, 0) == {(0, 4, 2)}
    moves = boulders.pushing_route(navigator, (0, 1, 2), [(0, 4, 2)]).moves
    assert (moves[-1].verb, moves[-1].to) == (Verb.PUSH, (0, 4, 2))
    assert (0, 3, 2) not in [move.to for move in moves]


def test_a_cornered_boulder_is_put_back_by_leaving_the_map():
    stone, navigator = person(0, 1), navigator_in(["....", "..o.", "....", "...."], (1, 0))
    world, navigator.memory.homes = navigator.world, {stone: (0, 1, 1)}
    world.boulders, world.warps, world.things = {stone}, {(0, 3, 0): (1, 0, 0)}, {stone: (0, 1, 1)}
    assert boulders.way_to_reset(navigator) is None
    world.things[stone] = 0, 0, 0
    assert boulders.pushing_route(navigator, (0, 0, 0), [(0, 2, 1)]) is None
    assert [move.to for move in boulders.way_to_reset(navigator).moves] == [(0, 2, 0), (1, 0, 0)]


def test_the_doors_into_a_lift_lead_to_their_own_floors():
    world = World(
        terrain={(9, 0, 0): FLOOR},
        sizes={9: (1, 1)},
        warps={(1, 4, 4): (9, 0, 0), (1, 5, 5): (2, 0, 0)},
        exits={((2, 4, 4), DOWN): (9, 0, 0)},
    )
    world.add_lift(9)
    first, second = (9 + 2 * MODE, 0, 0), (9 + 3 * MODE, 0, 0)
    assert [*world.warps.values(), *world.exits.values()] == [first, (2, 0, 0), second]
    assert world.terrain[first] == world.terrain[second] == FLOOR


def test_a_checkpoint_holds_a_path_through_a_lift():
    atlas, restored = Atlas(), Atlas()
    atlas.trail = [(255 + 256 * MODE, 1, 2)]
    restored.restore(atlas.state())
    assert restored.trail == atlas.trail


def test_a_gate_is_worth_trying_until_nothing_is_left_to_open_it():
    memory, gate = Memory(), (0, 1, 0)
    memory.block(gate, visible=True, gate=True)
    assert memory.toll(gate, opening_gates=True) < memory.toll(gate) == math.inf
    memory.bar(gate)
    assert memory.toll(gate, opening_gates=True) == math.inf


def test_a_ledge_is_one_way():
    rows = ["...", "__.", "...", "..."]
    assert (steps(rows, (0, 0), (0, 3)), steps(rows, (0, 3), (0, 0))) == (2, 7)


def test_a_tree_needs_its_move():
    assert steps([".T."], (0, 0), (2, 0)) is None
    assert steps([".T."], (0, 0), (2, 0), abilities=[FieldMove.CUT]) == 2


def test_an_obstacle_is_tried_again_once_the_story_has_moved_on():
    memory = Memory()
    memory.block((0, 1, 0), visible=False)
    assert steps(["..."], (0, 0), (2, 0), memory) is None
    memory.next_epoch()
    assert steps(["..."], (0, 0), (2, 0), memory) == 2
    assert steps(["...", "..."], (0, 0), (2, 0), memory) == 4


def story_of(*facts):
    story = Story()
    for each in facts:
        story.record(Event(each, (0, 0, 0), None, 0, routine=False, suspect=True))
    return story


def test_a_rehearsal_clears_the_suspects_that_it_did_without():
    story = story_of([1], [2], [3], [BADGE], [4], [BADGE + 1])
    assert (story.essential(1, set()), story.plan(1, set())) == ([3], [0, 1, 2, 3])
    story.add_need(3, 2)
    story.acquit(1, taken=[1, 2])
    assert (story.essential(1, set()), story.plan(2, set())) == ([2, 3], [1, 2, 3, 4, 5])
    assert story.plan(1, {BADGE}) == [4, 5]


def test_a_need_comes_first_even_if_found_later_and_never_makes_a_cycle():
    story = story_of([BADGE], [1])
    story.add_need(0, 1)
    story.add_need(1, 0)
    assert (story.essential(1, set()), story.events[1].needs) == ([1, 0], [])


def test_a_gym_trainer_is_not_taken_for_the_leader_who_set_its_flag():
    story = story_of([7, BADGE])
    assert not story.events[0].done({7})


def test_the_move_that_adds_least_is_forgotten_but_never_a_field_move():
    def slot(names, new):
        return best_slot(Member(8, 30, [find_move(name) for name in names]), find_move(new))

    assert slot(["Tackle", "Tail Whip", "Bubble", "Water Gun"], "Bite")[0] == 1
    assert slot(["Flash", "Bite", "Bubble", "Surf"], "Ice Beam")[0] == 2
    assert slot(["Tackle", "Bite", "Bubble", "Surf"], "Withdraw")[1] < 0


def test_joined_maps_lie_side_by_side_and_a_room_apart():
    world = World(sizes={0: (10, 8), 1: (4, 6), 2: (5, 5)}, borders={(0, UP): (1, -3, 6)})
    corners, _ = lay_out(world)
    assert (corners[1][0] - corners[0][0], corners[1][1] - corners[0][1]) == (3, -6)
    assert corners[2][0] >= corners[0][0] + 10
