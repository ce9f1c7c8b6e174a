"""The live view, a person at the keys, and episodes shared among workers."""

import multiprocessing
import pickle

import cloudpickle
import numpy as np
import pytest
import torch

import minecraft
from minecraft.backends.sim.physics import Action
from minecraft.view import MAP
from shared.view import BAR, CHOSEN, pygame
from shared.window import Window


@pytest.fixture
def watch(monkeypatch):
    """``watch(policy, taps)`` plays one fall in a window, tapping keys during the given views."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(Window, "hold", lambda *_: None)
    monkeypatch.setattr(Window, "_present", lambda _: None)

    def run(policy, taps, **flags):
        shown = []

        def draw(window, view, banner):
            for key in taps.get(len(shown), ()):
                pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
            shown.append((view, window.scoreboard.value))

        monkeypatch.setattr(Window, "_draw", draw)
        return minecraft.evaluate(policy, headless=False, speed=1000, **flags), shown

    return run


def landing(actions):
    with minecraft.load("idle").make_env() as env:
        env.reset(seed=1_000_000)
        return [env.step(actions.get(step, Action.WAIT)) for step in range(30)][-1][-1]["landing"]


def test_ratings_and_value_stand_beside_the_frames_that_they_rate(watch):
    policy = minecraft.load("drop")
    _, (*falling, (last, last_value)) = watch(policy, {})
    for view, value in falling[::10]:
        action = policy.act(np.array(view.inputs))
        assert (view.ratings, view.chosen) == (policy.ratings, [Action(action).name.lower()])
        assert value == max(view.ratings.values())
    assert (last.ratings, last_value) == ({}, None)


def test_a_persons_taps_steer_one_step_each(watch):
    result, shown = watch("human", {2: [pygame.K_LEFT], 5: [pygame.K_w]})
    (episode,) = result.episodes
    assert episode.details["landing"] == landing({2: Action.LEFT, 5: Action.FORWARD}) != landing({})
    assert (result.policy, "assisted" in episode.details) == ("human", False)
    assert not any(view.ratings or value for view, value in shown)


def test_a_person_takes_over_and_hands_back(watch):
    class Rightwards:
        def act(self, observation, action_mask):
            return Action.RIGHT

    result, _ = watch(Rightwards(), {3: [pygame.K_t], 4: [pygame.K_DOWN], 28: [pygame.K_t]})
    actions = dict.fromkeys([0, 1, 2, 28, 29], Action.RIGHT) | {4: Action.BACK}
    assert result.episodes[0].details["landing"] == landing(actions)
    assert result.policy == "Rightwards, helped by a person"


def test_the_map_lies_as_the_cameras_picture_does(watch):
    _, shown = watch("oracle", {})
    picture = shown[0][0].picture.astype(int)
    inset = picture[MAP.top : MAP.bottom, MAP.left : MAP.right].copy()
    picture[MAP.top :, MAP.left :] = 0
    seen = np.argwhere(picture[..., 2] - picture[..., 0] > 100).mean(0)
    pool, player = (np.argwhere((inset == colour).all(-1)).mean(0) for colour in (BAR, CHOSEN))
    way, mapped = seen - np.array(picture.shape[:2]) / 2, pool - player
    assert way @ mapped > 0.95 * np.linalg.norm(way) * np.linalg.norm(mapped)


def test_two_workers_write_the_file_of_one(tmp_path):
    others = {*multiprocessing.active_children()}
    for workers in (1, 2):
        flags = {"episodes": 5, "vary": {"lag": (0, 3)}, "json": tmp_path / f"{workers}.json"}
        minecraft.evaluate(minecraft.load("random"), workers=workers, **flags)
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()
    assert {*multiprocessing.active_children()} <= others


def test_a_model_can_be_sent_to_a_worker():
    policy = minecraft.load("drop")
    assert minecraft.evaluate(pickle.loads(cloudpickle.dumps(policy))) == minecraft.evaluate(policy)


def test_playing_leaves_torchs_threads_as_the_user_set_them():
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    minecraft.evaluate(minecraft.load("drop"))
    left = torch.get_num_threads()
    torch.set_num_threads(threads)
    assert left == 3
