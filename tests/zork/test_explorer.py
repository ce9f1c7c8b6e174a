"""The explorer: reading facts, following plans, pruning, and whole runs of three phases."""

import json
import os
import random
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from shared.runs import Run
from zork import play, train
from zork.explorer.crew import Crew
from zork.explorer.experience import STOP, Lesson, read_experience, write_experience
from zork.explorer.facts import Anatomy, Fact, Step
from zork.explorer.history import History
from zork.explorer.lore import Lore
from zork.explorer.plans import Editor, missing_steps
from zork.explorer.pruner import Pruner
from zork.language.templates import Template
from zork.settings import ZorkSettings
from zork.story.files import PRACTICE, find_story

LESSON = ["--agent", "explorer", "--words.epochs", 2, "--explorer.validation", 2]
LESSON += ["--explorer.hidden", 32]
SMALL = [*LESSON, "--explorer.first-round", 4000, "--explorer.seeds", 4, "--explorer.episodes", 20]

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


def trained(*flags):
    assert train.main([str(flag) for flag in flags]) == 0


def played(folder, *flags):
    result = folder / "result.json"
    assert play.main([*map(str, ["--model", folder, "--headless", "--json", result, *flags])]) == 0
    return json.loads(result.read_text())


def weights(folder):
    members = Run.open(folder).load_checkpoint()["learner"]["policy"]["members"]
    return np.concatenate([array.ravel() for member in members for array in member])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "whole"
    trained("--out", folder, "--steps", 20_000, *SMALL)
    return folder


def test_facts_are_read_from_memory(practice, interpreter):
    objects = Anatomy(practice).objects
    number = {objects.name(each): each for each in range(1, objects.count + 1)}
    anatomy, lantern = Anatomy(practice, number["(self object)"]), number["storm lantern"]
    moments = [interpreter.start(1)]
    for command in ("north", "east", "take lantern", "turn on lantern", "drop lantern"):
        moments.append(interpreter.send([(moments[-1], command)])[0])
    states = [moment.state for moment in moments]
    assert [anatomy.room(state) for state in states[:2]] == [number["Jetty"], number["Beach"]]
    assert [anatomy.held(state) for state in states[2:]] == [[], [lantern], [lantern], []]
    assert Fact("held", lantern) in anatomy.changes(*states[2:4])
    assert Fact("dropped", lantern) in anatomy.changes(*states[4:6])
    lit = anatomy.changes(*states[3:5])
    assert {fact.kind for fact in lit if fact.subject == lantern} >= {"flag"}
    assert all(anatomy.holds(states[4], f) and not anatomy.holds(states[3], f) for f in lit)


def test_the_pruner_learns_what_works_and_moves_on_from_what_it_has_tried():
    templates = [Template("open OBJ", (False,), 1), Template("sing to OBJ", (False,), 1)]
    pruner, generator = Pruner(templates), np.random.default_rng(0)
    nouns = [f"thing{letter}" for letter in "abcdefghijklmnopqrst"]

    def chosen(place, prune=True):
        commands, _, keys = pruner.choose(place, nouns, 0, generator, prune)
        opens = np.array([command.startswith("open") for command in commands])
        pruner.learn(keys, opens, np.full(len(commands), 4))
        return set(commands), opens.mean()

    assert not chosen(0, prune=False)[0] & chosen(0, prune=False)[0]
    for place in range(1, 30):
        chosen(place)
    assert np.mean([chosen(place)[1] for place in range(30, 40)]) > 0.85
    assert 0.35 < np.mean([chosen(place, prune=False)[1] for place in range(40, 50)]) < 0.65


def test_recipes_are_merged_without_repeats(phrasebook):
    key, door = Step(1, "take key", Fact("held", 7)), Step(2, "open door", Fact("flag", 8, 1))
    unlock, drop = Step(3, "unlock box with key", Fact("var", 3, 1)), Fact("dropped", 7)
    lore, chance = Lore(phrasebook.templates), random.Random(0)
    lore.note("way", key)
    recipe = (key, door, unlock)
    assert missing_steps(lore, (door, key), recipe, chance) == (unlock,)
    assert missing_steps(lore, (key, Step(1, "drop key", drop)), recipe, chance) == recipe
    lore.note("recipe", unlock.fact, (key, unlock))
    assert Editor(lore, chance).drop_goal(recipe, 0) == (door,)
    assert Editor(lore, chance).postpone(recipe, 0) == (door, key, unlock)


def test_a_history_tells_apart_two_visits_to_one_room():
    def features(*turns):
        history, lasting = History(), set()
        for command, response, room in turns:
            history.typed(command)
            passing, new = history.see(response, room)
            lasting |= set(new)
        return set(passing), lasting

    there, back = ("east", "Shed", "Shed"), ("west", "Yard", "Yard")
    found = features(there, ("take key", "Taken.", "Shed"), back)
    missed = features(there, ("take key", "It is gone.", "Shed"), back)
    assert found[0] == missed[0] and len(found[1] ^ missed[1]) == 2


def test_a_route_replays_and_its_policy_reads_only_text(whole, bare_jericho, monkeypatch):
    route = json.loads((whole / "route.json").read_text())
    text = bare_jericho(PRACTICE, route["seed"], [*route["commands"], "score"])[1]
    assert route["score"] >= 15 and f"scored {route['score']} out" in text
    assert (whole / "map.png").exists()

    from zork.story.interpreter import Interpreter

    peeks, ask = set(), Interpreter._ask

    def spy(self, orders, peek):
        if orders != [(None, 1)]:  # That one checks the story, before any episode.
            peeks.add(peek)
        return ask(self, orders, peek)

    monkeypatch.setattr(Interpreter, "_ask", spy)
    (episode,) = played(whole)["episodes"]
    assert episode["score"] >= 15 and episode["ending"] == "stopped" and peeks == {False}


def test_a_run_broken_in_two_equals_an_unbroken_one(whole, tmp_path):
    trained("--out", tmp_path / "broken", "--steps", 1, *SMALL)
    assert played(tmp_path / "broken")["episodes"][0]["commands"] == []
    trained("--resume", tmp_path / "broken", "--steps", 20_000)
    assert np.array_equal(weights(tmp_path / "broken"), weights(whole))
    assert (tmp_path / "broken/route.json").read_text() == (whole / "route.json").read_text()


def test_an_ensemble_learns_from_a_file_with_no_search(whole, tmp_path):
    saved = tmp_path / "mon expérience.jsonl"
    text = (whole / "experience.jsonl").read_text()
    saved.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode())
    trained("--out", tmp_path / "run", "--experience", saved, "--explorer.ensemble", 2, *LESSON)
    stored = Run.open(tmp_path / "run").load_checkpoint()["learner"]
    assert len(stored["policy"]["members"]) == 2 and not stored["lore"]["recipes"]
    assert played(tmp_path / "run")["mean_score"] == played(whole)["mean_score"]


@pytest.mark.needs("inform6")
@pytest.mark.parametrize("version", [5, 8])
def test_a_policy_recovers_from_bad_luck(compile_story, tmp_path, version):
    story = compile_story(CAVE, version)
    workers, run = 1 + version // 8, tmp_path / "run"
    steps = 24_000 * workers
    flags = ["--story", story, "--workers", workers, "--explorer.episodes", 300]
    flags += ["--explorer.first-round", steps, "--explorer.hardening", 0.1]
    trained("--out", run, "--steps", 1, *SMALL, *flags, "--explorer.seeds", 12)
    while (saved := Run.open(run).load_checkpoint())["learner"]["clock"][1] == steps:  # Round 1.
        trained("--resume", run, "--steps", saved["step"] + 1)
    result = played(run, "--episodes", 30)
    assert result["success_rate"] >= 0.8
    assert any(each["commands"].count("take club") > 1 for each in result["episodes"])


def test_a_hang_costs_one_job_and_a_kill_fails_the_run(practice, phrasebook):
    from shared.errors import UserError
    from zork.explorer.scout import Route

    lore = Lore(phrasebook.templates)
    with Crew(practice, ZorkSettings(), lore) as crew:
        job = [(1, 500, Route(), ())]
        assert len(crew.call("explore", job)[0]) == 1
        known = set(lore.recipes)
        os.kill(crew._workers[0].process.pid, signal.SIGPROF)
        assert crew.call("explore", job) == ([], 0)
        assert len(crew.call("explore", job)[0]) == 1
        crew._workers[0].process.kill()
        with pytest.raises(UserError, match="killed from outside"):
            crew.call("explore", job)
    assert known and known <= set(lore.recipes)


def test_a_stored_run_of_format_1_plays_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format1") / "explorer", tmp_path / "run")
    before = Run.open(folder).load_checkpoint()
    assert played(folder)["mean_score"] >= 15
    trained("--resume", folder, "--steps", before["step"] + 1)
    after = Run.open(folder).load_checkpoint()
    assert after["step"] > before["step"]
    assert after["learner"]["route"][2] >= before["learner"]["route"][2] >= 15


def test_the_shipped_explorer_wins_the_practice_story(tmp_path):
    result = tmp_path / "result.json"
    assert play.main(["--agent", "explorer", "--headless", "--json", str(result)]) == 0
    assert json.loads(result.read_text())["success_rate"] == 1


@pytest.mark.real_game("zork1.z3")
def test_the_shipped_explorer_collects_treasure_and_replays(tmp_path, bare_jericho):
    result = tmp_path / "result.json"
    assert play.main(["--headless", "--episodes", "100", "--json", str(result)]) == 0
    report = json.loads(result.read_text())
    assert report["mean_score"] >= 130
    assert report["levels"][3]["share"] >= 0.9 and report["levels"][4]["share"] >= 0.7
    for episode in report["episodes"]:
        env, _ = bare_jericho(find_story("zork1").path, episode["seed"], episode["commands"])
        memory = env.get_state()[0].tobytes()
        score = int.from_bytes(memory[12:14]) + 2  # The second global.
        assert int.from_bytes(memory[score : score + 2], signed=True) == episode["score"]


def test_mistakes_get_one_line(whole, tmp_path, refusal):
    file, out = tmp_path / "experience.jsonl", ("--out", tmp_path / "run")
    write_experience(file, [[Lesson("Hello\u2028=1", "Hall", STOP, True)]])
    assert read_experience([file]) == [[("Hello\u2028=1", "Hall", STOP, True)]]
    assert "add --agent explorer" in refusal(train.main, "--experience", file, *out)
    assert "add --agent explorer" in refusal(train.main, "--init", whole, *out)
    assert "DDQN" in refusal(train.main, "--agent", "explorer", "--preset", "classic", *out)
    assert "drop it or --model" in refusal(play.main, "--agent", "ddqn", "--model", whole)
    file.write_text(file.read_text() + "[[1]]\n")
    assert "line 2" in refusal(train.main, *LESSON, "--experience", file, *out)
    file.write_text("\n")
    assert "nothing to copy" in refusal(train.main, *LESSON, "--experience", file, *out)
    assert not (tmp_path / "run").exists()
