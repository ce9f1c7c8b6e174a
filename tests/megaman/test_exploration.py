"""The script that presses random buttons when a policy has stalled in the whole game."""

import numpy as np

import megaman
from megaman import exploration
from megaman.agents.ppo_scenes.scenes import SCENE
from megaman.exploration import PATIENCE, RAMP, SIGHTINGS, StallExploration


def ground(number):
    (scene,) = np.zeros(1, SCENE)
    scene["tiles"].flat[:16] = [number >> bit & 1 for bit in range(16)]
    return scene


def random_share(script, numbers):
    return np.mean([script.act(ground(number)) is not None for number in numbers])


def test_it_takes_over_by_degrees_and_hands_back_on_new_ground():
    script = StallExploration(np.random.default_rng(0))
    assert random_share(script, [0] * PATIENCE) == 0
    assert 0.2 < random_share(script, [0] * RAMP) < 0.8
    random_share(script, [0] * 50)
    assert random_share(script, [0] * 200) == 1
    random_share(script, [1] * SIGHTINGS + [2] * SIGHTINGS)
    assert random_share(script, [2] * 200) == 0


def test_one_piece_of_new_ground_does_not_end_a_stall():
    script = StallExploration(np.random.default_rng(0))
    random_share(script, [0] * 3 * PATIENCE + [1] * SIGHTINGS)
    assert random_share(script, [0]) == 0
    random_share(script, [0] * (RAMP + 50))
    assert random_share(script, [0] * 200) == 1


def test_walking_on_is_no_stall_but_pacing_and_misread_tiles_are():
    steps = np.arange(PATIENCE + RAMP + 400)
    pacing, misread = steps // 10 % 4, steps * (steps % 5 == 0)
    for numbers, share in ((steps // 20, 0), (pacing, 1), (misread, 1)):
        script = StallExploration(np.random.default_rng(0))
        random_share(script, numbers[:-100])
        assert random_share(script, numbers[-100:]) == share


def test_a_run_labels_and_counts_it_and_a_new_life_ends_it(monkeypatch):
    monkeypatch.setattr(exploration, "PATIENCE", 2)
    monkeypatch.setattr(exploration, "RAMP", 1)
    policy = megaman.load("model", task="game", rom="practice")
    env = policy.make_env()
    view, _ = env.reset(seed=0)
    policy.reset(0)
    actions = [policy.act(view) for _ in range(5)]
    assert all(map(env.action_space.contains, actions))
    assert policy.random_steps == 3 and policy.label.startswith("Scripted")
    policy.act(view | {"frames": view["frames"] // 2})
    assert policy.random_steps == 3 and policy.label == "A policy, from pixels"
