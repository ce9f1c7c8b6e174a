"""Scenes, percepts, the brain's episodes, and the shipped eyes."""

import dataclasses
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from megaman.console import memory
from megaman.console.cartridge import find_cartridge
from megaman.env import ACTIONS, build, make
from megaman.ppo.network import probabilities
from megaman.processor.machine import Function
from megaman.rewards import Lesson
from megaman.scene import percept
from megaman.scene.brain import Brain, brain_options
from megaman.scene.camera import InColour
from megaman.scene.eyes import accuracy
from megaman.scene.guide import hint
from megaman.scene.policy import rebuild
from megaman.scene.rehearsal import Rehearsal
from megaman.scene.scenes import SCENE, read_atlas, read_scene
from megaman.scene.studio import Studio
from megaman.settings import MODELS, Learning, MegaManSettings, preset
from megaman.stage.distance import distance_map
from megaman.stage.tiles import Tile
from shared.runs import Run


def recipe(**episodes):
    settings = preset(MegaManSettings(rom="practice"))
    settings.episodes = dataclasses.replace(settings.episodes, **episodes)
    return settings


def scene_of(cartridge, env):
    scenes, atlas = np.zeros(1, SCENE), read_atlas(cartridge, env.distances.collision)
    read_scene(np.frombuffer(env.console.ram(), np.uint8), atlas, scenes[0])
    return scenes[0]


def test_a_scene_places_the_player_and_the_ground_where_the_picture_has_them(practice, start_where):
    env = make(perturb=False)
    env.reset(options={"start": start_where(lambda s: s.screen == 1 and s.x > 64 and s.standing)})
    env.step(np.zeros(3, int))
    scene = scene_of(practice, env)
    assert (scene["x"], scene["facing"]) == (128 - 8, 1)  # The camera follows him.
    assert scene["offset"] == (128 - env.referee.state.x) % 16
    column, row = (scene["x"] - scene["offset"] + 8) // 16, (scene["y"] + 8) // 16
    assert scene["tiles"][row : row + 2, column].tolist() == [Tile.AIR, Tile.SOLID]
    assert env.picture[scene["y"], scene["x"]].any()


def things_of(percepts):
    _, _, looks, things, _ = np.split(percepts[0], np.cumsum(percept.SIZES)[:-1])
    return looks, things.reshape(percept.NEAREST, -1)


def test_things_come_nearest_first_and_a_scrolling_camera_does_not_move_them():
    scenes = np.zeros((1, 3), SCENE)
    scenes["x"], scenes["y"], scenes["count"], scenes["offset"] = 120, 100, 2, [7, 2, 13]
    for step, scene in enumerate(scenes[0]):  # The camera goes 5 right each step.
        scene["things"][:2] = [(220 - 5 * step, 100, 300), (170 - 13 * step, 60 + 4 * step, 301)]
    looks, things = things_of(percept.perceive(scenes, np.zeros((1, 4, 3), int)))
    assert looks.tolist() == [301, 300] + [-1] * 6
    assert (things[:2, :2] * 64).tolist() == [[24, -32], [90, 0]]
    assert (things[:2, [10, 11, 14, 15]] * 8).tolist() == [[-8, 4, -8, 4], [0, 0, 0, 0]]


def test_secrets_reach_the_critic_and_never_the_actor():
    torch.manual_seed(0)
    brain = Brain(percept.PERCEPTS, ACTIONS, lambda _: 0, **brain_options(Learning(hidden=16)))
    percepts = percept.perceive(np.zeros((2, 3), SCENE), np.zeros((2, 4, 3), int))
    percepts[1, -percept.SECRETS :] = 1
    plain, told = probabilities(brain, percepts, None)
    values = brain.predict_values(torch.as_tensor(percepts))
    assert np.array_equal(plain, told) and values[0] != values[1]


def test_the_guide_is_a_loss_of_its_own_and_entropy_is_entropy():
    torch.manual_seed(0)
    brain = Brain(percept.PERCEPTS, ACTIONS, lambda _: 0, **brain_options(Learning(hidden=16)))
    brain.guidance = 0.5
    percepts = torch.as_tensor(percept.perceive(np.zeros((2, 3), SCENE), np.zeros((2, 4, 3), int)))
    percepts[0, -1] = 1  # One of the two is told to jump, which a new brain does half the time.
    values, _, entropy = brain.evaluate_actions(percepts, torch.zeros(2, 3))
    assert entropy.tolist() == pytest.approx([np.log(2 * 5 * 2)] * 2, abs=1e-3)
    assert brain.imitation_losses == pytest.approx([np.log(2) / 2], abs=0.02)
    (0 * values).sum().backward()
    assert brain.action_net.bias.grad.tolist() == pytest.approx([0] * 7 + [1 / 8, -1 / 8], abs=0.01)


def test_a_spike_ends_the_step_even_while_he_is_hidden(practice):
    rehearsal = Rehearsal(practice, recipe(route_starts=0), 2)
    rehearsal.reset()
    frames = Counter()
    count = Function(lambda machine, *_: frames.update([machine]) or 0)
    rehearsal.processor = SimpleNamespace(frame=count, check=lambda: None)
    ram = rehearsal.seats["machine"]["ram"]
    ram[:, memory.INVINCIBLE], ram[1, memory.PROBES.stop - 1] = 1, memory.SPIKE_PROBE
    infos = rehearsal.step(np.zeros((2, 3), int))[2]
    assert [*frames.values()] == [8, 4] and infos[1]["ending"] == "spike"


def test_a_rehearsal_pays_what_the_environment_pays(practice):
    settings = recipe(route_starts=0, perturb=False)
    rehearsal, env = Rehearsal(practice, settings, 1), build(practice, settings, Lesson())
    rehearsal.prepare(0, grown=4)
    rehearsal.reset()
    env.reset(seed=0)
    env.console.load(*env.start)  # Without the frame that it waited for its picture.
    paid = []
    for action in (
        [(0, 2, 0)] * 8 + [(0, 2, 1)] * 8 + [(0, 2, 0)] * 12 + [(0, 2, 1)] * 10 + [(0, 2, 0)] * 999
    ):
        _, (reward,), infos = rehearsal.step(np.array([action]))
        _, true_reward, *_, info = env.step(np.array(action))
        assert reward == pytest.approx(true_reward)
        paid += info["rewards"]
        if infos:
            break
    assert infos[0]["ending"] == info["ending"] and {"forward", "health"} <= set(paid)


@pytest.mark.parametrize(("grown", "share"), [(0, 0.25), (2, 0.625), (9, 1)])
def test_a_new_brain_pays_less_for_a_death(practice, grown, share):
    settings = recipe(route_starts=0, perturb=False)
    rehearsal = Rehearsal(practice, settings, 1)
    rehearsal.prepare(0, grown)
    rehearsal.reset()
    while not (infos := rehearsal.step(np.array([(0, 2, rehearsal.steps in range(8, 16))]))[2]):
        pass  # He jumps the first step, and walks into the first pit.
    assert infos[0]["ending"] == "life_lost"
    assert infos[0]["reward_totals"]["death"] == share * settings.rewards.death


def test_retries_begin_shortly_before_what_went_wrong(practice):
    settings = recipe(route_starts=1.0)
    settings.drills.retries, rehearsal = 0.0, Rehearsal(practice, settings, 1)
    rehearsal.starts = rehearsal.starts[-1:]
    rehearsal.reset()
    assert len({seat.tobytes() for seat in rehearsal.troubles[0]["machine"]}) == 1
    while not rehearsal.step(np.zeros((1, 3), int))[2]:  # The boss wears him down.
        pass
    assert rehearsal.troubles["machine"]["ram"][0, :, memory.HEALTH].min() < 28
    settings.drills.retries = 1.0
    rehearsal._begin(0)
    assert rehearsal.referees[0].state.health == 28


def test_the_guide_climbs_without_firing_and_walks_towards_the_boss(practice, start_where):
    env, distances = make(perturb=False), distance_map(practice, "yard")

    def advice(where):
        env.reset(options={"start": start_where(where)})
        state = env.referee.state
        return hint(state, distances.cell_of(state), distances).tolist()

    assert advice(lambda s: s.climbing and s.screen == 2 and 16 < s.y < 48) == [
        1,
        0,
        0,
        0,
        0,
        1,
        0,
        1,
        0,
    ]
    assert advice(lambda s: s.screen == 4 and s.x > 200 and s.standing)[2:7] == [0, 0, 1, 0, 0]


@pytest.mark.filterwarnings("ignore:.*(unwrapped|render modes|different from)")
def test_the_colour_view_conforms_and_remembers_the_actions_asked_for():
    camera = InColour(make())
    check_env(camera, skip_render_check=True)
    first, _ = camera.reset(seed=0)
    camera.step(np.array([1, 2, 0]))
    view = camera.step(np.array([0, 2, 1]))[0]
    assert view["actions"].tolist() == [[0, 0, 0], [0, 0, 0], [1, 2, 0], [0, 2, 1]]
    assert np.array_equal(view["frames"][0], first["frames"][2])
    halved = camera.env.picture.reshape(112, 2, 120, 2, 3).mean(axis=(1, 3))
    assert np.array_equal(view["frames"][2], halved.astype(np.uint8))


@pytest.mark.parametrize(
    "name", ["yard", pytest.param("cut", marks=pytest.mark.real_game("megaman.nes"))]
)
def test_the_shipped_eyes_read_what_memory_holds(name):
    policy = rebuild(Learning(), Run.open(MODELS / f"{name}-stage").load_model())
    eyes, studio = policy.features_extractor.eyes, Studio(find_cartridge(None), recipe(), 32)
    studio.reset(1_000_000)
    takes = [studio.step(np.zeros((32, 3), int))[1:] for _ in range(4)]
    frames, scenes = (
        np.concatenate(part, dtype=part[0].dtype) for part in zip(*takes, strict=True)
    )
    with torch.no_grad():
        right, wrong = (
            accuracy(eyes.read(eyes(torch.as_tensor(shown))), scenes)
            for shown in (frames, frames[::-1].copy())
        )
    assert right.pop("offset") > 0.6  # To the pixel, from frames of half the size.
    assert min(right.values()) > 0.85 and wrong["player"] < 0.3
