"""The view, taking over, workers, and zips."""

import json
import pickle
from contextlib import ExitStack
from pathlib import Path

import pytest

import megaman
from megaman import bench, play
from megaman.backends import buttons, memory
from megaman.backends.cartridge import MODELS
from megaman.backends.retro.movie import read_movie
from megaman.evaluation import MegaManEvaluator
from megaman.policies import ScenePolicy
from megaman.settings import PlayFlags
from megaman.view import PLAYER
from megaman.wrappers import halve
from shared.sharing.shipping import ship
from shared.window import Window, pygame


@pytest.fixture
def shown(monkeypatch):
    """``shown(policy, {a view's number: key})`` gives a result, and each view with its return."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(Window, "_draw", lambda *_: None)
    monkeypatch.setattr(Window, "_present", lambda _: None)
    show = Window.show

    def run(policy, keys, **keywords):
        views = []

        def watched(window, view, **options):
            if not options.get("midstep") and not options.get("banner"):
                if key := keys.get(len(views)):
                    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
                views.append((view, window.scoreboard.episode_return))
            show(window, view, **options | {"pace": False})

        monkeypatch.setattr(Window, "show", watched)
        return megaman.evaluate(policy, headless=False, **keywords), views

    return run


def short(name, seconds=3):
    policy = megaman.load(name)
    policy.keywords["limit_seconds"] = seconds
    return policy


def test_ratings_and_detections_stand_beside_the_frame_that_they_are_of(shown, monkeypatch):
    decisions, act = [], ScenePolicy.act

    def recorded(policy, observation, mask):
        action = act(policy, observation, mask)
        decisions.append((policy.ratings, policy.scene, observation["frames"][-1]))
        return action

    monkeypatch.setattr(ScenePolicy, "act", recorded)
    _, views = shown(short("yard-stage"), {}, perturb=False)
    assert len(views) == len(decisions) == 45 and views[-1][1] > 0
    for (view, _), (ratings, scene, frame) in zip(views, decisions, strict=True):
        boxed = (view.picture == PLAYER).all(axis=2)
        assert view.ratings == ratings and boxed[scene["y"], scene["x"] + 13]
        assert (halve(view.picture) == frame).mean() > 0.97


def test_the_boxes_are_the_detectors_and_not_memorys(shown):
    _, views = shown(short("blind"), {}, perturb=False)
    assert len({(view.picture == PLAYER).all(axis=2).tobytes() for view, _ in views}) == 1


@pytest.mark.parametrize("name", ["yard-stage", "replay"])
def test_a_person_takes_over_and_hands_back_and_the_buttons_replay(name, shown, practice, bare):
    keys = {10: pygame.K_t, 20: pygame.K_t} | dict.fromkeys(range(11, 20), pygame.K_DOWN)
    result, views = shown(short(name), keys, perturb=False)
    (episode,) = result.episodes
    presses, frames = episode.details["buttons"], 9 if name == "replay" else 36
    assert [buttons.DOWN, frames] in presses[:-1] and episode.details["assisted"]
    assert result.policy.endswith("helped by a person")
    assert [view.status[0] for view, _ in views].count("You play") == 10
    assert bare(practice, presses)[-1][memory.X] == episode.details["end"][1]
    assert views[-1][1] > 0


def test_two_workers_write_the_files_of_one(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for workers in "12":
        flags = f"--headless --episodes 3 --policy random --task boss --workers {workers}"
        for flag, suffix in (("json", "json"), ("movie", "bk2"), ("map", "png")):
            flags += f" --{flag} {workers}/a.{suffix}"
        assert play.main(flags.split()) == 0
    assert capfd.readouterr().out.count("Using the practice cartridge") == 2
    for name in ("a.json", "a.png"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    episodes = json.loads((tmp_path / "2/a.json").read_text())["episodes"]
    movies = [read_movie(tmp_path / f"2/{name}.bk2").presses for name in ("a", "a-2", "a-3")]
    assert movies == [episode["buttons"] for episode in episodes]


def test_the_process_that_starts_workers_builds_no_network(monkeypatch):
    monkeypatch.delattr(ScenePolicy, "build")
    with ExitStack() as resources:
        (evaluator := MegaManEvaluator(PlayFlags(headless=True, workers=2))).open(None, resources)
    assert evaluator.policy.run.loaded["step"] > 0


def test_a_loaded_policy_loads_again_with_its_options():
    again = pickle.loads(pickle.dumps(megaman.load("yard-stage", greedy=True).reload))()
    assert (again.name, again.run.path) == ("model, greedy", MODELS / "yard-stage")


def test_a_zip_plays_under_the_name_that_it_was_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ship(MODELS / "yard-route", Path("route.zip"))
    result = megaman.evaluate("route.zip")
    assert (result.model.name, result.success_rate) == ("route.zip", 1)


def test_the_benchmark_compares_workers(monkeypatch, capsys):
    def launch(game, name, flags):
        if "--json" in flags:
            flags[-1].write_text(str(flags[-3]))

    monkeypatch.setattr(bench, "launch", launch)
    assert bench.main(["--episodes", "2"]) == 0
    assert "with DIFFERENT result files" in capsys.readouterr().out
