"""The actor's past actions across a vertical scroll."""

import numpy as np
import pytest

import megaman
from megaman.agents.ppo_scenes.scrolls import PastActions, is_scrolling
from megaman.wrappers import FRAME_SHAPE

TALL = np.random.default_rng(0).integers(256, size=(300, *FRAME_SHAPE[1:]), dtype=np.uint8)


def view(top):
    return TALL[top:][: FRAME_SHAPE[0]]


def test_only_a_whole_frame_that_moves_up_or_down_is_a_scroll():
    assert is_scrolling(view(8), view(16), 8) and is_scrolling(view(8), view(0), 8)
    stripes = np.tile(TALL[:8], (14, 1, 1))
    with_sprite = stripes.copy()
    with_sprite[40:52, 40:52] = 0
    others = {
        "a shake": (view(8), view(9)),
        "a walk": (view(8), np.roll(view(8), 8, axis=1)),
        "a flash": (view(8), 255 - view(8)),
        "a sprite before a pattern": (stripes, with_sprite),
    }
    assert not [name for name, pair in others.items() if is_scrolling(*pair, 8)]


@pytest.mark.parametrize("frame_skip", [28, 56, 100])
def test_a_step_too_long_to_compare_sees_no_scroll(frame_skip):
    past, frames = PastActions(frame_skip), np.stack([view(0), view(150)])
    assert [past.update(frames, step) for step in range(3)] == [0, 1, 2]


@pytest.mark.real_game("megaman.nes")
def test_the_actor_comes_out_of_each_scroll_with_the_actions_that_it_went_in_with():
    policy = megaman.load("cut-stage")
    env = policy.make_env(backend="interpreter")
    observation, past = env.reset(seed=0)[0], PastActions(4)
    policy.reset(0)
    scrolling, given = [], []
    while env.unwrapped.tracker.state.screen < 19 and not env.unwrapped.ending:
        given.append(past.update(observation["frames"], len(given)))  # Each step's own number.
        scrolling.append(env.unwrapped.tracker.state.scrolling)
        observation = env.step(policy.act(observation))[0]
    firsts, ends = (1 + np.flatnonzero(np.diff(np.int8(scrolling)) == sign) for sign in (1, -1))
    assert len(ends) >= 8
    earlier = [first - given[end] for first, end in zip(firsts, ends, strict=False)]
    assert set(earlier) <= {0, 1, 2}, earlier
    near = np.convolve(scrolling, np.ones(10))[: len(given)] > 0
    assert (np.array(given) == np.arange(len(given)))[~near].all()
