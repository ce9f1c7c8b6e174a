"""The general agent: its words, its map, its labels, its training and its play."""

import io
import json
import shutil

import numpy as np
import pytest

import zork
from shared.runs import Run
from zork import play, suite, tools, train
from zork.agents.general import SHIPPED, shipped_rater, stories, template_prior
from zork.agents.general.agent import GeneralAgent
from zork.agents.general.atlas import Atlas
from zork.agents.general.candidates import FLOOR
from zork.agents.general.examples import pack
from zork.agents.general.labels import Sandbox
from zork.agents.general.lexicon import Form, Lexicon
from zork.agents.general.notes import GO
from zork.agents.general.rater import Outcome, utility
from zork.env import STOP
from zork.story.files import PRACTICE, Story
from zork.story.memory import Header, word_at


@pytest.fixture(scope="module")
def lexicon(practice):
    return Lexicon(practice)


@pytest.fixture
def agent(lexicon):
    return GeneralAgent(lexicon, shipped_rater(), seed=1)


@pytest.fixture
def sandbox(practice, interpreter, lexicon):
    return Sandbox(practice, interpreter.start(1).state, lexicon)


def walk(sandbox, agent, commands):
    agent.act(sandbox.observation)
    for command in filter(None, commands.split(",")):
        assert sandbox.step(command)
        agent.act(sandbox.observation)


def prompt(text, command=""):
    texts = {"surroundings": "", "inventory": "", "status": ""}
    return texts | {"response": text, "command": command}


def test_forms_come_from_the_grammar_and_nouns_from_the_dictionary(lexicon):
    texts = {form.text for form in lexicon.forms}
    assert {"take all", "unlock OBJ with DCT", "look under OBJ"} <= texts
    assert not {"play OBJ", "score", "save", "look"} & texts
    found = lexicon.mentions("A storm lantern (by the key) lies near a zebra and a notice.")
    assert [(each.adjective, each.noun) for each in found] == [("storm", "lantern"), ("", "notice")]
    assert Form("unlock OBJ with DCT", "").fill("door", "key") == "unlock door with key"
    assert Form("put OBJ in DCT", "").fill("chest", "pearl") == "put pearl in chest"


def test_the_map_tells_rooms_apart_by_their_text_and_forgets_a_false_way_back():
    atlas, first, second = Atlas(), "Hall\nA way leads east.", "Hall\nA way leads on."
    atlas.update("", first, first)
    start, atlas.here.text = atlas.here, first
    assert not atlas.update("pull rope", "A bell rings.", "Hall\nThe rope has gone.")
    assert atlas.update("east", second, second) and len(atlas.rooms) == 2
    atlas.here.text = second
    assert atlas.routes()[start] == (1, "west")
    assert not atlas.update("west", "The gate is shut.", second)
    assert start not in atlas.routes()
    atlas.changed()
    assert start in atlas.routes()


@pytest.mark.parametrize(
    ("before", "command", "expected"),
    [
        ("", "north", "MOVES WORKS"),
        ("", "take notice", ""),
        ("north", "south", "WORKS"),
        ("north,west", "west", "KILLS"),
        ("north,east", "take lantern", "PAYS FINDS ADVANCES WORKS"),
        ("north,east,take lantern", "drop lantern", "LOSES WORKS"),
        ("north,north,east", "open basket", "FINDS ADVANCES WORKS"),
    ],
)
def test_a_label_says_what_a_command_would_do(sandbox, agent, before, command, expected):
    walk(sandbox, agent, before)
    form = Form(text := f"{command.split()[0]} OBJ", text) if " " in command else GO
    outcomes = sandbox.probe(command, form, agent).outcomes & ~(1 << Outcome.TELLS)
    assert [each.name for each in Outcome if outcomes >> each & 1] == expected.split()


def test_play_rates_a_command_as_the_keras_model_does_its_example(sandbox, agent):
    from shared.frameworks import assign_variables
    from zork.agents.general.network import Dataset, RaterNetwork

    walk(sandbox, agent, "north,east,take lantern,west,north,east,examine basket,south")
    candidates, room, rater = agent.candidates, agent.atlas.here, shipped_rater()
    rows, rated = [], []
    for target in candidates.targets(room):
        utilities = candidates.ratings(target, room, fresh=True).utilities
        choices = [candidates.choice(target, index) for index in range(len(utilities))]
        rows += [candidates.bags(choice, room) for choice in choices]
        rated += (utilities / candidates.prior(target, room, target.ratings.tools) - FLOOR).tolist()
    assert any(row[-1] for row in rows) and any(row[3] for row in rows)  # A tool, and a history.
    data = Dataset([pack(rows, [0] * len(rows))], rater.vocabulary)
    network = RaterNetwork(len(rater.vocabulary), *rater.sizes)
    assign_variables(network.weights, rater.weights)
    logits = network(*data.batch(np.arange(len(rows)))[:3], count=len(rows)).numpy()
    assert utility(1 / (1 + np.exp(-logits))) == pytest.approx(rated, rel=1e-3, abs=1e-6)


def test_it_learns_from_replies_within_an_episode(sandbox, agent):
    walk(sandbox, agent, "north,east")
    assert agent.advice in ("take lantern", "take all")
    assert sandbox.step("take lantern")
    agent.act(sandbox.observation)
    assert [thing.noun for thing in agent.notes.held] == ["lantern"]
    assert "take lantern" not in agent.ratings()


def test_questions_are_answered_and_an_endless_one_ends_the_episode(agent):
    assert agent.act(prompt("Will you open the box? (yes or no)")) == "yes"
    assert agent.act(prompt("Will you open the box? (yes or no)", "yes")) == "no"
    assert agent.act(prompt("Would you like a hint?", "no")) == "no"
    assert agent.act(prompt("[1] Hello.\n[2] Goodbye.", "no")) in "12"
    assert STOP in [agent.act(prompt("", agent.advice)) for _ in range(70)]


def test_it_is_the_default_for_a_story_with_no_model(played, tmp_path, bare_jericho):
    (other := tmp_path / "other.z5").write_bytes(PRACTICE.read_bytes() + b"\0")
    report = played("--story", other, "--headless", "--turns", 120, "--episodes", 2)
    assert report["model"]["name"] == "any-general"
    assert min(episode["rooms"] for episode in report["episodes"]) >= 3
    for episode in report["episodes"]:
        env, text = bare_jericho(other, episode["seed"], episode["commands"])
        text += env.step("score")[0]
        assert f"scored {episode['score']} out of" in text
    again = zork.evaluate(zork.load("any-general"), story=other, turns=120, episodes=2)
    assert [each.details["commands"] for each in again.episodes] == [
        each["commands"] for each in report["episodes"]
    ]


def test_a_story_whose_grammar_is_unreadable_gets_the_common_forms(practice):
    data = bytearray(practice.data)
    data[word_at(practice.data, Header.STATIC_MEMORY)] = 0xFF
    lexicon = Lexicon(Story(practice.path, bytes(data)))
    assert all(form.canonical for form in lexicon.forms) and len(lexicon.forms) > 40
    assert [each.noun for each in lexicon.mentions("Take the lantern.")] == ["lantern"]


def test_it_advises_a_person(played, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ne\n\n"))
    (episode,) = played("--agent", "general", "--policy", "human", "--turns", 3)["episodes"]
    assert episode["score"] == 5 and "take lantern" in capsys.readouterr().out


@pytest.mark.parametrize("baseline", ["listed", "untrained"])
def test_the_script_plays_without_the_network(played, baseline):
    report = played("--policy", baseline, "--headless", "--turns", 20)
    assert report["model"] is None and len(set(report["episodes"][0]["commands"])) > 2


def test_the_prior_puts_useful_templates_first(generator):
    texts = [template.text for template in generator.templates]
    prior = dict(zip(texts, template_prior(generator.templates), strict=True))
    assert prior["north"] == max(prior.values()) == 1 and min(prior.values()) > 0
    assert min(prior["take OBJ"], prior["open OBJ"]) > max(prior["taste OBJ"], prior["sing"])


@pytest.mark.parametrize("name", ["zork1-r52.z5", "adv550.z5", "Enchanter.z5"])
def test_another_release_of_a_supported_story_is_not_trained_on(interpreter, name, monkeypatch):
    assert stories.unrelated_opening(interpreter, 1)
    monkeypatch.setattr(
        interpreter, "story", Story(PRACTICE.with_name(name), interpreter.story.data)
    )
    assert not stories.unrelated_opening(interpreter, 1)


def test_a_story_that_names_a_supported_title_is_not_trained_on(interpreter, monkeypatch):
    assert stories.TITLES.search("ZORK I: The Great Underground Empire")
    monkeypatch.setattr(stories, "TITLES", stories.re.compile("GULL POINT"))
    assert not stories.unrelated_opening(interpreter, 1)


def test_the_shipped_model_saw_no_supported_story():
    from jericho.defines import BINDINGS_DICT

    trained = {name.lower().split(".")[0] for name in Run.open(SHIPPED).load_model()["stories"]}
    ports = {"zdungeon", "spadventure", "mst3k1", "mst3k1_2", "hugecave", "adv440", "nuntalylihu"}
    assert len(trained) > 100
    assert trained.isdisjoint(ports | {game["name"] for game in BINDINGS_DICT.values()})


def test_training_learns_a_way_out_and_resumes(tmp_path):
    keywords = {"agent": "general", "story_steps": 700, "batch_size": 32, "epochs": 10}
    first = zork.learn(**keywords, steps=2200, out=tmp_path / "first")
    policy = zork.load(first, story="practice")
    with policy.make_env() as env:
        policy.act(env.reset(seed=1)[0])
    exits = policy.agent.atlas.here.exits
    assert max(exits, key=lambda way: exits[way].ratings.best) == "north"
    assert first.load_model()["stories"] == ["practice.z5"]
    before = len(first.load_checkpoint()["learner"]["episodes"])
    resumed = zork.learn(resume=first.path, steps=2400)
    assert len(resumed.load_checkpoint()["learner"]["episodes"]) == before + 1
    assert resumed.load_model_record()["step"] >= 2400


def test_training_refuses_what_it_cannot_use(tmp_path, refusal):
    (folder := tmp_path / "stories").mkdir()
    flags = ["--agent", "general", "--stories"]
    assert "not a folder" in refusal(train.main, *flags, tmp_path / "none")
    assert "no story to train on" in refusal(train.main, *flags, folder)
    shutil.copy(PRACTICE, folder / "zork1.z5")
    assert "no story to train on" in refusal(train.main, *flags, folder)
    assert "--agent general" in refusal(train.main, "--agent", "general", "--preset", "classic")
    assert "drop it or --model" in refusal(play.main, "--agent", "general", "--model", SHIPPED)


def test_the_suite_averages_shares_over_stories():
    rows = [suite.Row(100, 20, [20, 60], [20, 20]), suite.Row(10, 0, [1, 1], [0, 1])]
    whole, earned, early = suite.summary(rows)
    assert "25.0%" in whole and "17.5%" in earned and "12.5%" in early


def test_the_suite_plays_held_out_stories(tmp_path, capfd, refusal):
    shutil.copy(PRACTICE, tmp_path / "gull.z5")
    assert "no story that Jericho supports" in refusal(tools.main, "suite", tmp_path)
    flags = ["--held-out", "1", "--episodes", "2", "--turns", "40", "--out", str(tmp_path / "out")]
    assert tools.main(["suite", str(tmp_path), *flags]) == 0
    mean = json.loads((tmp_path / "out" / "gull.z5.json").read_text())["mean_score"]
    assert f"Share of the points: {mean / 90:.1%}" in capfd.readouterr().out
