"""The explorer: its operators, its planner, and whole runs."""

import json
import random

import pytest

import zork
from shared.errors import UserError
from zork import evaluate, learn
from zork.agents.explorer.edits import Tour
from zork.agents.explorer.model import Operator, Place, Thing, WorldModel
from zork.agents.explorer.policy import read_model
from zork.agents.explorer.reader import Reader
from zork.game import GAME
from zork.report.live_map import LiveMap
from zork.report.plots import draw_map
from zork.story.files import find_story

EXPLORER = {
    "agent": "explorer",
    "words": {"epochs": 2, "size": 4},
    "explorer": {"validation": 4, "seeds": 2},
}

# Nothing pays until the end. The lever works the far gate, but only once the wheel has been turned
# with the crank. The brute falls to one blow in four, and the club may fly from the hand.
CAVE = """
Constant Story "CAVE"; Constant Headline "^"; Constant MAX_SCORE 10;
Include "parser"; Include "verblib";
Global primed; Global raised;
Object Mouth "Mouth" with description "A tunnel leads north, and a shed is east.",
  n_to Lair, e_to Shed, has light;
Object -> club "club" with name 'club';
Object -> "lever" with name 'lever',
  before [; Pull: if (~~primed) "It is slack."; raised = true; "Chains rattle far away."; ],
  has static;
Object Shed "Shed" with description "The way out is west.", w_to Mouth, has light;
Object -> "wheel" with name 'wheel',
  before [; Unlock: if (second ~= crank) "That does not fit the hub."; primed = true; "Clunk."; ],
  has static;
Object Lair "Lair" with description "A gate is north.", s_to Mouth,
  n_to [; if (brute in self) "The brute bars the way."; if (~~raised) "The gate is down.";
    score = 10; deadflag = 2; "Out!"; ],
  has light;
Object -> crank "crank" with name 'crank';
Object -> brute "brute" with name 'brute',
  life [; Attack: if (club notin player) "Your fists do nothing.";
    switch (random(4)) {
      1: remove self; "It flees.";
      2: move club to location; "The club flies from your hand.";
      default: "You miss by ", random(90), " inches.";
    } ],
  has animate;
[ Initialise; location = Mouth; ];
Include "grammar";
"""


@pytest.fixture(autouse=True)
def no_map(monkeypatch):
    """The run of ``whole`` draws one."""
    monkeypatch.setattr("zork.agents.explorer.trainer.draw_map", lambda *_: None)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zork.agents.explorer.trainer.draw_map", draw_map)
        return learn(out=tmp_path_factory.mktemp("whole"), steps=9000, **EXPLORER)


def test_the_reader_tells_places_and_things_from_text():
    places = {n: Place("Maze", "maze", (text,), False) for n, text in enumerate("aab", start=1)}
    things = {7: Thing("egg", "egg"), 8: Thing("broken egg", "broken egg"), 9: Thing("bag", "bag")}
    read = Reader(WorldModel(places=places, things=things)).read
    inventory = "You are carrying:\n  A bag\n  The bag contains:\n    An egg"
    assert read("Maze\nA. There is a broken egg here.", inventory) == ((1, 2), False, {9}, {7, 8})
    assert read("Maze\nB. A broken egg!", "You are empty-handed.") == ((3,), False, set(), {8})
    assert read("It is pitch black.", "")[:2] == read("Darkness\nA.", "")[:2] == ((), True)
    assert not read("Dark Tunnel\nA.", "").dark
    assert read("Maze", "You have:\negg\nbag\n\nA broken egg rolls by.").held == {7, 9}


def test_a_tour_moves_a_step_to_where_it_is_near_but_never_before_its_needs():
    model, held = WorldModel(player=9), (-7, 9)
    for room, other in ((1, 2), (2, 3), (3, 4), (4, 3), (3, 2), (2, 1)):
        model.add(Operator("go", room, to=other))
    take, use = Operator("take", 4, (held,), (held,), takes=7), Operator("use", 1, needs=(held,))
    near, far = Operator("near", 1), Operator("far", 4)
    for step in (take, use, near, far):
        model.add(step)
    tour, rng = (
        Tour(model, [each.key for each in (take, near, far, use)], [1, 4, 1, 4, 1], [0] * 5),
        random.Random(0),
    )
    plans = [plan for _ in range(30) if (plan := tour.relocation(rng))]
    assert all(plan.index(take.key) < plan.index(use.key) for plan in plans)
    assert any(abs(plan.index(take.key) - plan.index(far.key)) == 1 for plan in plans)


def test_the_live_map_follows_the_compass_and_never_stacks_rooms():
    rooms = LiveMap()
    for room, command in enumerate(("", "north", "east", "south", "west")):
        rooms.enter(room, "Room", command)
    assert list(rooms.cells.values())[:4] == [(0, 0), (0, 1), (1, 1), (1, 0)]
    assert len(set(rooms.cells.values())) == 5
    rooms.enter(3, "Room", "east")
    assert rooms.as_text(5, 5).splitlines()[:2] == ["□─□  ", "│ │  "]


def test_a_route_replays_and_the_operators_say_what_they_need(whole, bare_jericho, practice):
    route = json.loads(whole.file("route.json").read_text())
    text = bare_jericho(practice.path, route["seed"], route["commands"])[1]
    assert route["score"] == 90 and "scored 90 out" in text
    assert whole.file("map.png").exists()
    assert evaluate(whole).mean_score == whole.load_model_record()["merit"][0]

    model, _ = read_model(whole.load_model())
    by_command = {each.command: each for each in model.operators.values()}
    (need,) = by_command["take key"].needs
    assert model.index.achievers[need][0].command == "open basket"
    assert not any(each.witness for each in model.operators.values())


def test_the_untrained_snapshot_stops_and_each_metric_is_explained(whole):
    (episode,) = evaluate(whole.file("snapshots/step-0")).episodes
    assert (episode.steps, episode.details["ending"]) == (0, "stopped")
    logged = {name for row in whole.load_metrics() for name in row} - {"step", "seconds"}
    assert "policy_points" in logged and logged <= set(GAME.metrics)


def test_a_run_keeps_the_model_that_it_starts_from_until_it_does_better(tmp_path):
    run = learn(
        out=tmp_path / "run", init="practice-explorer", steps=1, explorer=EXPLORER["explorer"]
    )
    assert evaluate(run).success_rate == 1


def test_a_model_that_does_not_hang_together_is_refused(whole, monkeypatch):
    model = whole.load_model() | {"plan": [1]}
    monkeypatch.setattr(type(whole), "load_model", lambda _: model)
    with pytest.raises(UserError, match="damaged"):
        zork.load(whole)


@pytest.mark.needs("inform6")
def test_two_workers_solve_a_puzzle_in_which_no_step_pays(compile_story, tmp_path):
    keywords = {"story": compile_story(CAVE, 8), "workers": 2, "steps": 30_000}
    result = evaluate(learn(out=tmp_path / "run", **keywords, **EXPLORER), episodes=12)
    assert result.success_rate == 1
    assert any(each.details["commands"].count("take club") > 1 for each in result.episodes)


@pytest.mark.parametrize("before", [[], ["n", "e", "take lantern", "w", "w", "drop lantern", "e"]])
def test_the_shipped_explorer_wins_the_practice_story_from_where_it_is_left(before):
    policy = zork.load("practice-explorer")
    with policy.make_env() as env:
        observation, _ = env.reset(seed=1_000_000)
        for command in before:
            policy.act(observation)
            observation = env.step(command)[0]
        while not env.unwrapped.done:
            observation, *_, info = env.step(policy.act(observation))
    assert info["is_success"]


def test_random_commands_can_come_first(played):
    usual, other = (
        played("--agent", "explorer", "--headless", "--random-commands", count) for count in (0, 9)
    )
    assert (usual["random_commands"], other["random_commands"]) == (None, 9)
    assert usual["episodes"][0]["commands"][:9] != other["episodes"][0]["commands"][:9]
    assert usual["success_rate"] == other["success_rate"] == 1


@pytest.mark.real_game("zork1.z3")
def test_the_shipped_explorer_wins_and_replays(played, bare_jericho):
    report = played("--headless", "--episodes", 10)
    assert report["mean_score"] >= 250 and report["success_rate"] > 0
    for episode in report["episodes"]:
        env, _ = bare_jericho(find_story("zork1").path, episode["seed"], episode["commands"])
        memory = env.get_state()[0].tobytes()
        score = int.from_bytes(memory[12:14]) + 2  # The second global.
        assert int.from_bytes(memory[score : score + 2], signed=True) == episode["score"]


# Its only ending says nothing but the score, and its door is found before the points are.
TOMB = """
Constant Story "TOMB"; Constant Headline "^"; Constant MAX_SCORE 10;
Include "parser"; Include "verblib";
Object Yard "Yard" with description "A tomb is north.", has light,
  with n_to [; deadflag = 3; "You lie down."; ];
Object -> "gong" with name 'gong', before [; Push: score = 10; "Bong."; ], has static;
[ DeathMessage; print "Rest"; ];
[ Initialise; location = Yard; ];
Include "grammar";
"""


@pytest.mark.needs("inform6")
def test_an_ending_is_found_that_wins_only_with_all_the_points(compile_story, tmp_path):
    run = learn(out=tmp_path / "run", story=compile_story(TOMB, 8), steps=2500, **EXPLORER)
    assert evaluate(run).success_rate == 1


# Each way on calls for something else: a word, a number, patience, a key to be pressed, and luck.
KEEP = """
Constant Story "KEEP"; Constant Headline "^"; Constant MAX_SCORE 10;
Include "parser"; Include "verblib";
Object Porch "Dark Porch" with description "A sentry bars the way north.", has light,
  with n_to [; if (sentry hasnt general) "He shakes his head."; return Lobby; ];
Object -> sentry "sentry" with name 'sentry', has animate,
  with life [; Ask: if (second == 'swordfish') { give self general; "He nods."; } ];
Object Lobby "Lobby" with description "A vault is north.", has light,
  with n_to [; if (dial hasnt general) "It is shut."; if (turns % 8) "Not yet."; return Vault; ];
Object -> dial "dial" with name 'dial', has static,
  with before [; SetTo: if (second ~= 731) "Nothing."; give self general;
    print "Press a key.^"; KeyCharPrimitive(); "Click."; ];
Object Vault "Vault" with description "The floor spins.", has light,
  with n_to [; if (random(3) == 1) return Shrine; return Closet; ];
Object -> idol "idol" with name 'idol',
  after [; Drop: if (location == Shrine) { score = 10; deadflag = 2; "It is home."; } ];
Object Closet "Closet" with description "The way out is south.", s_to Vault, has light;
Object Shrine "Shrine" with description "The way out is south.", s_to Vault, has light;
Object "sky" with name 'sky', found_in Porch Lobby Vault, has scenery;
[ Initialise; location = Porch; ];
Include "grammar";
"""


@pytest.mark.needs("inform6")
def test_a_run_finds_topics_numbers_and_erratic_ways_and_then_ends_by_itself(
    compile_story, bare_jericho, tmp_path
):
    story = compile_story(KEEP, 8)
    run = learn(out=tmp_path / "run", story=story, steps=10**6, **EXPLORER)
    assert run.load_metrics()[-1]["step"] < 100_000
    result = evaluate(run, episodes=6)
    assert result.success_rate == 1
    commands = result.episodes[0].details["commands"]
    assert "ask sentry about swordfish" in commands
    assert commands[commands.index("set dial to 731") + 1] == ""
    assert "You have won" in bare_jericho(story, result.episodes[0].seed, commands)[1]

    route = json.loads(run.file("route.json").read_text())
    assert route["score"] == 10
    operators = read_model(run.load_model())[0].operators.values()
    assert not any(variable < 0 for each in operators if each.to for variable, _ in each.effects)
