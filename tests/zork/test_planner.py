"""The explorer's planner, in a small world that follows its model but for what a test changes."""

import pytest

from zork.agents.explorer.model import Light, Operator, Place, Thing, WorldModel
from zork.agents.explorer.planner import Planner
from zork.agents.explorer.reader import Percept, Reader

HALL, VAULT, DEN, CASE, PLAYER, THIEF = 1, 2, 3, 4, 5, 6
KEY, GEM, TORCH = 7, 8, 9
UNLOCKED, LIFTED, BEATEN = (80, 1), (88, 1), (96, 1)


def held(thing):
    return -thing, PLAYER


@pytest.fixture
def model():
    names = {HALL: "hall", VAULT: "vault", DEN: "den"}
    model = WorldModel(
        player=PLAYER,
        start=HALL,
        opening={-KEY: HALL, -GEM: VAULT, -TORCH: HALL, -CASE: HALL, 80: 0, 88: 0, 96: 0},
        places={room: Place(name, name, (), False) for room, name in names.items()},
        things={KEY: Thing("key", "key"), GEM: Thing("gem", "gem"), TORCH: Thing("torch", "torch")},
        lights=[Light(TORCH, (), 600)],
    )
    for room in (VAULT, DEN):
        model.add(Operator(names[room], HALL, to=room))
        model.add(Operator("hall", room, to=HALL))
    for thing, each in model.things.items():
        home, facts, stowed = model.opening[-thing], (held(thing),), ((-thing, CASE),)
        needs, points = ((LIFTED,), 5) if thing == GEM else ((), 0)
        take = Operator(f"take {each.noun}", home, facts, facts, needs, takes=thing, points=points)
        model.add(take)
        if thing != KEY:
            model.add(
                Operator(f"stow {each.noun}", HALL, stowed, stowed, facts, into=CASE, points=5)
            )
    model.add(Operator("unlock", VAULT, (UNLOCKED,), (UNLOCKED,), (held(KEY),)))
    model.add(Operator("lift", VAULT, (LIFTED,), (LIFTED,), (UNLOCKED,)))
    model.add(Operator("fight", DEN, (BEATEN,), (BEATEN,), spent="won"))
    return model


def planner_for(model, *commands):
    keys = {each.command: key for key, each in model.operators.items()}
    return Planner(model, [keys[command] for command in commands])


def play(planner, **stolen):
    """Returns the commands that worked, less the moves. Beating the thief frees what it has."""
    model, place, worked = planner.model, HALL, []
    facts = model.opening | {-thing: THIEF for thing in stolen.values()}

    def observe(command):
        held, visible = (
            frozenset(thing for thing in model.things if facts[-thing] == holder)
            for holder in (PLAYER, place)
        )
        planner.beliefs.observe(command, "won", Percept((place,), False, held, visible))

    observe("")
    for command in planner.play():
        for each in model.operators.values():
            there = facts[-each.takes] == place if each.takes else each.place == place
            if each.command == command and there and set(each.needs) <= facts.items():
                facts |= each.effects
                facts |= {v: DEN for v, holder in facts.items() if each.spent and holder == THIEF}
                place, worked = each.to or place, worked + [command] * (not each.to)
                break
        observe(command)
    return worked


PLAN = ("take torch", "unlock", "lift", "take gem", "stow torch", "fight", "stow gem")


def test_with_nothing_stolen_the_plan_is_followed(model):
    assert play(planner_for(model, *PLAN)) == [PLAN[0], "take key", *PLAN[1:]]


def test_what_a_theft_stopped_is_made_up_after_the_fight_and_the_light_is_kept_for_it(model):
    made_up = ["take key", "unlock", "lift", "take gem", "stow gem", "stow torch"]
    assert play(planner_for(model, *PLAN), key=KEY) == ["take torch", "fight", *made_up]


def test_the_steps_that_rest_on_a_failed_one_wait_with_it(model):
    planner = planner_for(model, "unlock", "lift", "take gem", "take torch")
    assert play(planner, key=KEY) == ["take torch"]
    assert [each.command for each in planner.postponed] == ["unlock", "lift", "take gem"]


def test_a_light_that_cannot_be_had_is_no_crash_when_the_way_turns_out_to_be_lit(model):
    def no_light(*_):
        yield from ()
        return False

    planner = planner_for(model, "fight")
    planner.carry_light = no_light
    assert play(planner) == []


@pytest.mark.parametrize("once", [False, True])
def test_a_door_that_shuts_only_once_is_not_believed_shut_again(model, once):
    (move,) = model.index.commands[HALL, "den"]
    move.effects, move.once = ((80, 0),), once
    beliefs = planner_for(model).beliefs
    for first in (True, False):
        beliefs.facts[80] = 1
        for command, place in (("den", DEN), ("hall", HALL)):
            beliefs.observe(command, "", Percept((place,), False, frozenset(), frozenset()))
        assert beliefs.holds(UNLOCKED) == (once and not first)


@pytest.mark.parametrize("carried", [frozenset(), frozenset({TORCH})])
def test_a_mishap_is_expected_only_of_a_thing_in_hand(model, carried):
    model.index.commands[HALL, "den"][0].mishaps = ((UNLOCKED, TORCH),)
    beliefs = planner_for(model).beliefs
    for command, place in (("", HALL), ("den", DEN)):
        beliefs.observe(command, "", Percept((place,), False, carried, frozenset()))
    assert beliefs.holds(UNLOCKED) == bool(carried)


def test_a_thing_that_was_guarded_when_its_place_was_found_is_no_scenery(model):
    model.places[VAULT].scenery = ("it is cold", "a gem lies here")
    read = Reader(model).read
    assert read("Vault\nIt is cold. A gem lies here.", "").visible == {GEM}
    assert read("Vault\nIt is cold.", "").visible == set()
