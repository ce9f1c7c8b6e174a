"""Go-Explore: reading facts, following plans, pruning, and whole runs of three phases."""

import json
import os
import random
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from shared.errors import UserError
from zork import evaluate, learn, train
from zork.agents.go_explore.archive import Archive
from zork.agents.go_explore.demonstrations import Example, History, read_file, write_file
from zork.agents.go_explore.facts import Fact, FactReader, Step
from zork.agents.go_explore.pruner import Pruner
from zork.agents.go_explore.robustify import Mutator
from zork.agents.go_explore.trainer import GoExplore
from zork.agents.go_explore.worker import Route, Searcher, Searchers
from zork.game import GAME
from zork.language.templates import Template
from zork.report.plots import draw_map
from zork.settings import ExplorerSettings
from zork.story.files import PRACTICE, find_story
from zork.story.interpreter import Interpreter

EXPLORER = {"agent": "explorer", "words": {"epochs": 2, "size": 4}}
CLONING = {"validation": 2, "hidden": 32}
SMALL = CLONING | {"first_round": 4000, "seeds": 4, "episodes": 20}

# The brute falls to one blow in four, and the club may fly from the hand.
CAVE = """
Constant Story "CAVE"; Constant Headline "^"; Constant MAX_SCORE 10;
Include "parser"; Include "verblib";
Object Mouth "Mouth" with description "A tunnel leads north.", n_to Lair, has light;
Object -> club "club" with name 'club';
Object Lair "Lair" with description "A gap leads north.", s_to Mouth,
  n_to [; if (brute in self) "The brute bars the way."; score = 10; deadflag = 2; "Out!"; ],
  has light;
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


def weights(run):
    members = run.load_checkpoint()["learner"]["policy"]["members"]
    return np.concatenate([array.ravel() for member in members for array in member.values()])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zork.agents.go_explore.trainer.draw_map", draw_map)
        return learn(out=tmp_path_factory.mktemp("whole"), steps=9000, explorer=SMALL, **EXPLORER)


@pytest.fixture(autouse=True)
def no_map(monkeypatch):
    """The run of ``whole`` draws one."""
    monkeypatch.setattr("zork.agents.go_explore.trainer.draw_map", lambda *_: None)


def test_facts_are_read_from_memory(practice, interpreter):
    objects = FactReader(practice).objects
    number = {objects.name(each): each for each in range(1, objects.count + 1)}
    reader, lantern = FactReader(practice, number["(self object)"]), number["storm lantern"]
    snapshots = [interpreter.start(1)]
    for command in ("north", "east", "take lantern", "turn on lantern", "drop lantern"):
        snapshots.append(interpreter.send([(snapshots[-1], command)])[0])
    states = [snapshot.state for snapshot in snapshots]
    assert [reader.room(state) for state in states[:2]] == [number["Jetty"], number["Beach"]]
    assert [reader.held(state) for state in states[2:]] == [[], [lantern], [lantern], []]
    assert Fact("held", lantern) in reader.changes(*states[2:4])
    assert Fact("dropped", lantern) in reader.changes(*states[4:6])
    lit = reader.changes(*states[3:5])
    assert {fact.kind for fact in lit if fact.subject == lantern} >= {"flag"}
    assert all(reader.holds(states[4], f) and not reader.holds(states[3], f) for f in lit)


def test_the_pruner_learns_what_works_and_moves_on_from_what_it_has_tried():
    templates = [Template("open OBJ", (False,), 1), Template("sing to OBJ", (False,), 1)]
    pruner, rng = Pruner(templates), np.random.default_rng(0)
    nouns = [f"thing{letter}" for letter in "abcdefghijklmnopqrst"]

    def chosen(place, prune=True):
        commands, _, keys = pruner.choose(place, nouns, 0, rng, prune)
        opens = np.array([command.startswith("open") for command in commands])
        pruner.learn(keys, opens, np.full(len(commands), 4))
        return set(commands), opens.mean()

    assert not chosen(0, prune=False)[0] & chosen(0, prune=False)[0]
    for place in range(1, 30):
        chosen(place)
    assert np.mean([chosen(place)[1] for place in range(30, 40)]) > 0.85
    assert 0.35 < np.mean([chosen(place, prune=False)[1] for place in range(40, 50)]) < 0.65


def test_plans_are_merged_without_repeats(generator):
    key, door = Step(1, "take key", Fact("held", 7)), Step(2, "open door", Fact("flag", 8, 1))
    unlock, drop = Step(3, "unlock box with key", Fact("var", 3, 1)), Fact("dropped", 7)
    archive, rng = Archive(generator.templates), random.Random(0)
    archive.add_achiever(key)
    plan = (key, door, unlock)
    assert archive.missing_steps((door, key), plan, rng) == (unlock,)
    assert archive.missing_steps((key, Step(1, "drop key", drop)), plan, rng) == plan
    archive.add_plan(unlock.fact, (key, unlock))
    assert Mutator(archive, rng).drop_goal(plan, 0) == (door,)
    assert Mutator(archive, rng).postpone(plan, 0) == (door, key, unlock)


def test_a_history_tells_apart_two_visits_to_one_room():
    def features(*turns):
        history, lasting = History(), set()
        for command, response, room in turns:
            history.typed(command)
            current, new = history.see(response, room)
            lasting |= set(new)
        return set(current), lasting

    there, back = ("east", "Shed", "Shed"), ("west", "Yard", "Yard")
    found = features(there, ("take key", "Taken.", "Shed"), back)
    missed = features(there, ("take key", "It is gone.", "Shed"), back)
    assert found[0] == missed[0] and len(found[1] ^ missed[1]) == 2


def test_a_copy_of_the_archive_catches_up_from_the_journal(generator):
    archive, copy = Archive(generator.templates), Archive(generator.templates)
    for room, other in ((1, 2), (2, 3), (3, 1), (3, 4)):
        archive.add_exit(room, "north", other)
    copy.replay(archive.journal)
    assert copy.distances(1) == {1: 0, 3: 1, 2: 2} and not copy.journal


def test_a_route_replays_and_its_policy_reads_only_text(whole, bare_jericho, monkeypatch):
    route = json.loads(whole.file("route.json").read_text())
    text = bare_jericho(PRACTICE, route["seed"], [*route["commands"], "score"])[1]
    assert route["score"] >= 15 and f"scored {route['score']} out" in text
    assert whole.file("map.png").exists()

    peeks, request = set(), Interpreter._request

    def spy(self, requests, peek):
        if requests != [(None, 1)]:  # That one checks the story, before any episode.
            peeks.add(peek)
        return request(self, requests, peek)

    monkeypatch.setattr(Interpreter, "_request", spy)
    (episode,) = evaluate(whole).episodes
    assert episode.score >= 10 and episode.details["ending"] == "stopped" and peeks == {False}


def test_the_untrained_snapshot_stops_and_each_metric_is_explained(whole):
    (episode,) = evaluate(whole.file("snapshots/step-0")).episodes
    assert (episode.steps, episode.details["ending"]) == (0, "stopped")
    logged = {name for row in whole.load_metrics() for name in row} - {"step", "seconds"}
    assert "policy_points" in logged and logged <= set(GAME.metrics)


def test_a_run_broken_in_two_equals_an_unbroken_one(whole, tmp_path):
    broken = learn(out=tmp_path / "broken", steps=1, explorer=SMALL, **EXPLORER)
    assert evaluate(broken).episodes[0].details["commands"] == []
    learn(resume=broken, steps=9000)
    assert np.array_equal(weights(broken), weights(whole))
    assert broken.file("route.json").read_text() == whole.file("route.json").read_text()


def test_starting_the_workers_does_not_count_towards_the_time_limit(tmp_path, monkeypatch):
    clock = [0.0]

    def start(self):
        clock[0] += 1000

    def search(self, pool, most):
        clock[0] += 20
        return 1, {}

    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(Searchers, "start", start)
    monkeypatch.setattr(GoExplore, "search", search)
    assert learn(out=tmp_path / "run", minutes=1, **EXPLORER).load_checkpoint()["step"] == 3


def test_an_ensemble_learns_from_a_file_with_no_search(whole, tmp_path):
    saved = tmp_path / "mon expérience.jsonl"
    text = whole.file("experience.jsonl").read_text()
    saved.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode())
    settings = CLONING | {"ensemble": 2}
    run = learn(out=tmp_path / "run", experience=[saved], explorer=settings, **EXPLORER)
    stored = run.load_checkpoint()["learner"]
    assert len(stored["policy"]["members"]) == 2 and not stored["archive"]["plans"]
    assert evaluate(run).mean_score == evaluate(whole).mean_score


@pytest.mark.needs("inform6")
@pytest.mark.parametrize(("version", "workers"), [(5, 1), (8, 2)])
def test_a_policy_recovers_from_bad_luck(compile_story, tmp_path, monkeypatch, version, workers):
    monkeypatch.setattr(GoExplore, "next_round", lambda *_: signal.raise_signal(signal.SIGINT))
    search = SMALL | {
        "episodes": 300,
        "first_round": 24_000 * workers,
        "hardening": 0.1,
        "seeds": 12,
    }
    keywords = {"story": compile_story(CAVE, version), "workers": workers, "explorer": search}
    result = evaluate(learn(out=tmp_path / "run", steps=10**9, **keywords, **EXPLORER), episodes=30)
    assert result.success_rate >= 0.8
    assert any(each.details["commands"].count("take club") > 1 for each in result.episodes)


def test_a_hang_costs_one_job_and_a_kill_fails_the_run(practice, generator):
    archive = Archive(generator.templates)
    with closing(Searchers(practice, ExplorerSettings(), archive)) as pool:
        job = Searcher.explore, [(1, 500, Route(), ())]
        assert len(pool.map(*job)[0]) == 1
        known = set(archive.plans)
        os.kill(pool.workers[0].process.pid, signal.SIGPROF)
        assert pool.map(*job) == ([], 0)
        assert len(pool.map(*job)[0]) == 1
        pool.workers[0].process.kill()
        with pytest.raises(UserError, match="killed from outside"):
            pool.map(*job)
    assert known and known <= set(archive.plans)


def test_the_shipped_explorer_wins_the_practice_story(played):
    assert played("--agent", "explorer", "--headless")["success_rate"] == 1


@pytest.mark.real_game("zork1.z3")
def test_the_shipped_explorer_collects_treasure_and_replays(played, bare_jericho):
    report = played("--headless", "--episodes", 100)
    assert report["mean_score"] >= 130
    assert report["levels"][3]["share"] >= 0.9 and report["levels"][4]["share"] >= 0.7
    for episode in report["episodes"]:
        env, _ = bare_jericho(find_story("zork1").path, episode["seed"], episode["commands"])
        memory = env.get_state()[0].tobytes()
        score = int.from_bytes(memory[12:14]) + 2  # The second global.
        assert int.from_bytes(memory[score : score + 2], signed=True) == episode["score"]


def test_a_bad_experience_file_gets_one_line(tmp_path, refusal):
    file = tmp_path / "experience.jsonl"
    flags = ["--agent", "explorer", "--experience", file, "--out", tmp_path / "run"]
    write_file(file, [[Example("Hello\u2028=1", "Hall", "", True)]])
    assert read_file([file]) == [[("Hello\u2028=1", "Hall", "", True)]]
    file.write_text(file.read_text() + "[[1]]\n")
    assert "line 2" in refusal(train.main, *flags)
    file.write_text("\n")
    assert "nothing to copy" in refusal(train.main, *flags)
    assert not (tmp_path / "run").exists()
