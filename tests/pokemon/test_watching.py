"""What the views show, a person at the keys, workers, and what a report is told."""

import copy
import csv
import multiprocessing
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import pokemon
from pokemon import play
from pokemon.battle import view as battle_view
from pokemon.game import GAME
from shared.command.report.glossary import COMMON
from shared.results import identify_model
from shared.runs import Run
from shared.sharing.shipping import ship
from shared.window import Window, pygame

DUEL = {"task": "battle", "team": "ours.txt", "opponent_team": "theirs.txt"}
WILD = {"task": "battle", "backend": "pyboy", "rom": "practice", "foe": "wild"}


@pytest.fixture(autouse=True)
def team_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.txt").write_text("Starmie\n- Surf\n- Splash\n\nAbra\n- Teleport")
    (tmp_path / "theirs.txt").write_text("Onix\nLevel: 10\n- Harden")


@pytest.fixture
def watch(monkeypatch):
    """Play in a window. ``pause`` is typed at the first ratings, and an answer at each question."""

    def watch(policy, pause="", answers=(), **keywords):
        shown, pressed, pause, answers = [], [], pause.split(), list(answers)

        def draw(window, view, banner=""):
            board = copy.deepcopy(window.scoreboard)
            shown.append(SimpleNamespace(**vars(view), board=board, banner=banner))
            if view.ratings and not view.chosen:
                pressed.append(answers.pop(0))
            elif view.ratings:
                pressed.extend(pause)
                pause.clear()

        def poll():
            key = pygame.key.key_code(pressed.pop(0)) if pressed else None
            return pygame.event.Event(pygame.KEYDOWN if key else pygame.NOEVENT, key=key)

        monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
        monkeypatch.setattr(Window, "_draw", draw)
        monkeypatch.setattr(Window, "_present", lambda window: None)
        monkeypatch.setattr(pygame.event, "poll", poll)
        return pokemon.evaluate(policy, headless=False, speed=1000, **keywords), shown

    return watch


@pytest.fixture(scope="module")
def dqn():
    return pokemon.load("battle-6v6-dqn")


def test_ratings_stand_only_beside_the_state_that_they_rate(watch, dqn, monkeypatch):
    def foe_and_line(battle, lines):
        return battle["sides"][1]["team"][0]["hp"].item(), lines[-1]

    monkeypatch.setattr(battle_view, "draw_battle", foe_and_line)
    _, shown = watch(dqn, **DUEL)
    assert {each.picture for each in shown if each.ratings} == {(36, "Turn 1")}
    assert all(bool(each.ratings) == (each.board.value is not None) for each in shown)
    told = [each.picture for each in shown if not each.ratings]
    assert told[0] == (36, "Starmie uses Surf.")
    assert next(line for hp, line in told if not hp) == "Foe Onix loses 36 HP (0 left)."
    assert (shown[0].board.totals, shown[-1].board.totals["win"]) == ({}, 1)
    assert shown[-1].board.tally.startswith("1 of 1")


def test_a_paused_battle_is_taken_over_and_handed_back(watch):
    result, shown = watch("greedy", "space t", ["2", "t"], **DUEL)
    question = next(each for each in shown if each.ratings and not each.chosen)
    assert list(question.ratings) == ["1  Surf", "2  Splash", "3  Go Abra"]
    assert (result.policy, result.episodes[0].steps) == ("greedy, helped by a person", 2)


def test_a_person_battles_with_a_models_advice_and_the_result_is_not_the_models(watch):
    result, shown = watch("human", answers="2221", **DUEL)
    assert (result.policy, result.model) == ("human, advised by battle-6v6-ppo", None)
    assert (result.episodes[0].steps, result.episodes[0].details) == (4, {"outcome": "win"})
    assert sum(shown[0].ratings.values()) == pytest.approx(1)


def test_a_dqns_value_is_its_best_q_value_even_with_one_choice(dqn):
    policy = copy.copy(dqn)
    observation, info = policy.make_env().reset(seed=0)
    policy.act(observation, info["action_mask"])
    ratings = policy.ratings
    assert policy.value == max(ratings.values())
    policy.act(observation, np.arange(11) == 0)
    assert policy.ratings == {"move 1": ratings["move 1"]}


@pytest.mark.parametrize("game", [{}, {"backend": "pyboy", "rom": "practice"}])
def test_a_person_takes_two_steps_in_the_room(watch, game):
    result, shown = watch("room", "t", ["left", "right", "t"], **game)
    (episode,) = result.episodes
    assert (episode.details["path"][:3], episode.steps) == ([(3, 6), (2, 6), (3, 6)], 11)
    assert result.policy == "model, helped by a person"
    assert all(each.board.value == max(each.ratings.values()) for each in shown if each.ratings)
    assert (shown[-1].ratings, shown[-1].board.value) == ({}, None)
    assert shown[-1].board.totals == {"step": -10, "stairs": 100}


def test_watching_a_live_battle_changes_nothing_and_a_person_chooses_in_it(watch):
    result, shown = watch("greedy", **WILD)
    assert result.episodes == pokemon.evaluate("greedy", **WILD).episodes
    assert not shown[-1].ratings
    assert shown[-1].board.totals == {"win": 1}
    assert shown[-1].board.tally.startswith("1 of 1")

    result, shown = watch("greedy", "t", ["2", "t"], **WILD)
    second = list(next(each.ratings for each in shown if each.ratings))[1]
    assert result.episodes[0].details["choices"][0] == second
    assert result.policy == "greedy, helped by a person"


def test_two_workers_write_the_file_of_one(tmp_path):
    others = {*multiprocessing.active_children()}
    for workers in (1, 2):
        flags = {"opponent": "random", "episodes": 301, "json": tmp_path / f"{workers}.json"}
        pokemon.evaluate(pokemon.load("greedy"), workers=workers, **flags)
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()
    assert {*multiprocessing.active_children()} <= others


def test_a_model_can_be_sent_to_a_worker(dqn):
    room = pickle.loads(pickle.dumps(pokemon.load("room")))
    assert pokemon.evaluate(room).episodes == pokemon.evaluate("room").episodes
    battle = pickle.loads(pickle.dumps(dqn))
    assert battle.run.loaded == dqn.run.loaded
    assert "network" not in vars(battle.model)


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("--policy human --headless", "drop --headless"),
        ("--task battle --policy human --headless", "drop --headless"),
        ("--task battle --policy human --backend desktop", "use --backend pyboy"),
        ("--workers 2 --headless --backend desktop", "one keyboard"),
        ("--task journey --workers 2 --headless --backend desktop", "one keyboard"),
        ("--workers 2 --headless --draw a.png", "drop --workers"),
        ("--task battle --workers 2 --headless --log", "drop --log"),
    ],
)
def test_what_a_person_or_workers_cannot_do(refusal, flags, cure):
    assert cure in refusal(play.main, *flags.split())


def conditions(policy, **keywords):
    result = pokemon.evaluate(policy, **keywords)
    return result.ran_on, *map(result.extra.get, GAME.conditions)


def test_a_team_counts_by_its_contents_and_not_by_its_file(tmp_path):
    first, theirs = conditions("greedy", **DUEL), tmp_path / "theirs.txt"
    (tmp_path / "copy.txt").write_bytes(b"Rocky (onix)\r\nLevel: 10\r\n- harden\r\n")
    assert conditions("random", **DUEL | {"opponent_team": "copy.txt"}) == first
    theirs.write_text(theirs.read_text().replace("10", "11"))
    assert conditions("greedy", **DUEL) != first


def test_the_rooms_start_and_step_limit_are_conditions():
    usual = conditions("room")
    assert conditions("random") == usual != conditions("room", start="anywhere")
    policy = pokemon.load("room")
    policy.settings.max_steps = 5
    assert conditions(policy) != usual


@pytest.mark.parametrize("name", pokemon.list_models())
def test_every_metric_is_explained_and_one_is_the_score(name):
    with Run.find(name, "pokemon").file("metrics.csv").open() as file:
        logged = set(next(csv.reader(file))) - {"step", "seconds"}
    assert logged <= {*GAME.metrics, *COMMON}
    assert logged & set(GAME.score_metrics)


def test_a_zip_plays_and_is_played_against(tmp_path):
    for name, file in [("room", "room.zip"), ("battle-classic", "foe.zip")]:
        ship(Run.find(name, "pokemon"), tmp_path / file)
    assert pokemon.evaluate("room.zip").model.name == "room.zip"
    result = pokemon.evaluate("greedy", rules="classic", opponent="foe.zip")
    checksum = identify_model(Run.find("battle-classic", "pokemon")).checksum
    assert (result.extra["opponent"], result.extra["opponent_checksum"]) == ("foe.zip", checksum)
