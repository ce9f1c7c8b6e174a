"""Scenes, features, the training environments, and the teacher."""

import dataclasses
import itertools
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from megaman import rewards
from megaman.agents.ppo_scenes import curriculum
from megaman.agents.ppo_scenes.actor_critic import ActorCritic, actor_critic_options
from megaman.agents.ppo_scenes.curriculum import BEFORE, BEYOND
from megaman.agents.ppo_scenes.detection.errors import Errors
from megaman.agents.ppo_scenes.features import NEAREST, Layout, scene_features
from megaman.agents.ppo_scenes.guidance.jump_teacher import _is_safe, hint_jumps
from megaman.agents.ppo_scenes.guidance.teacher import hint
from megaman.agents.ppo_scenes.scenes import SCENE, SPRITES, push, read_scene, read_tables
from megaman.agents.ppo_scenes.tracks import REMEMBERED, TRACKS, remember
from megaman.agents.ppo_scenes.vector_env import SceneVectorEnv
from megaman.agents.sb3 import action_probabilities
from megaman.backends import memory
from megaman.backends.fast_cpu.machine import Function
from megaman.env import ACTIONS, CHOICES
from megaman.factory import build, make
from megaman.presets import preset, resolve
from megaman.rewards import PROGRESS, TOTALS, End, Objective
from megaman.routes import training_starts
from megaman.settings import SceneSettings
from megaman.stage.tiles import Tile

LAYOUT = Layout.of(weapons=False)
FEATURES = LAYOUT.features()


def recipe(**episodes):
    settings = preset(SceneSettings(rom="practice"))
    settings.episodes = dataclasses.replace(settings.episodes, **episodes)
    return settings


def scene_of(cartridge, env):
    scenes, tables = np.zeros(1, SCENE), read_tables(cartridge, env.stage)
    read_scene(np.frombuffer(env.console.ram(), np.uint8), tables, scenes[0])
    return scenes[0]


def test_a_scene_places_the_player_and_the_ground_where_the_picture_has_them(practice, start_where):
    env = make(perturb=False)
    env.reset(options={"start": start_where(lambda s: s.screen == 1 and s.x > 64 and s.standing)})
    env.step(np.zeros(3, int))
    scene = scene_of(practice, env)
    assert (scene["x"], scene["facing"]) == (128 - 8, 1)  # The camera follows him.
    assert scene["offset"] == (128 - env.tracker.state.x) % 16
    column, row = (scene["x"] - scene["offset"] + 8) // 16, (scene["y"] + 8) // 16
    assert scene["tiles"][row : row + 2, column].tolist() == [Tile.AIR, Tile.SOLID]
    assert env.picture[scene["y"], scene["x"]].any()


def objects_of(features):
    _, _, sprites, objects, _ = np.split(features[0], np.cumsum(LAYOUT)[:-1])
    return sprites, objects.reshape(NEAREST, -1)


def test_objects_come_nearest_first_and_a_scrolling_camera_does_not_move_them():
    scenes = np.zeros((1, 3), SCENE)
    scenes["x"], scenes["y"], scenes["count"], scenes["offset"] = 120, 100, 2, [7, 2, 13]
    for step, scene in enumerate(scenes[0]):  # The camera goes 5 right each step.
        scene["objects"][:2] = [(220 - 5 * step, 100, 300), (170 - 13 * step, 60 + 4 * step, 301)]
    sprites, objects = objects_of(scene_features(scenes, np.zeros((1, 4, 3), int)))
    assert sprites.tolist() == [301, 300] + [-1] * 6
    assert (objects[:2, :2] * 64).tolist() == [[24, -32], [90, 0]]
    assert (objects[:2, [10, 11, 14, 15]] * 8).tolist() == [[-8, 4, -8, 4], [0, 0, 0, 0]]


def watch(*sights):
    """The objects' features after a scene for each sight: its one object's x, or None."""
    scenes, memories = np.zeros((1, 3), SCENE), np.zeros(1, TRACKS)
    for step, x in enumerate(sights):  # The camera goes 1 right each step.
        (scene,) = np.zeros(1, SCENE)
        scene["x"], scene["y"], scene["offset"] = 120, 100, -step % 16
        if x is not None:
            scene["count"], scene["objects"][0] = 1, (x - step, 90, 300)
        push(scenes[0], scene)
        remember(memories[0], scenes[0])
    sprites, objects = objects_of(scene_features(scenes, np.zeros((1, 4, 3), int), None, memories))
    return [(round(own[0] * 64), *own[[16, 19]] * 16) for own in objects[sprites >= 0]]


def test_it_remembers_how_long_an_object_has_stood_and_where_one_stood():
    assert watch(*[160] * 11) == watch(*[160] * 8, None, 161, 160) == [(30, 10, 0)]
    assert watch(*range(140, 180, 6)) == [(50, 0, 0)]
    assert watch(*[160] * 11, *[None] * 5) == [(25, 10, 5)]
    assert watch(*[160] * 11, *[None] * 5, 160) == [(24, 0, 0)]
    assert watch(*[160] * 3, None) == watch(*[160] * 11, *[None] * (REMEMBERED + 1)) == []


def test_privileged_inputs_reach_the_critic_and_never_the_actor():
    torch.manual_seed(0)
    policy = ActorCritic(FEATURES, ACTIONS, lambda _: 0, **actor_critic_options(16, LAYOUT))
    features = scene_features(np.zeros((2, 3), SCENE), np.zeros((2, 4, 3), int))
    features[1, -LAYOUT.privileged :] = 1
    plain, told = (action_probabilities(policy, row[None]) for row in features)
    values = policy.predict_values(torch.as_tensor(features))
    assert np.array_equal(plain, told) and values[0] != values[1]


def test_actions_are_drawn_and_rated_as_stable_baselines3_would():
    torch.manual_seed(0)
    layout = Layout.of(weapons=True)
    options = actor_critic_options(16, layout)
    policy = ActorCritic(layout.features(), layout.actions(), lambda _: 0, **options)
    policy.action_net.bias.data += torch.randn(18)
    features = scene_features(np.zeros((1, 3), SCENE), np.zeros((1, 4, 3), int), [(1, 0)])
    batch = torch.as_tensor(features).repeat(4000, 1)
    actions, _, logs = policy(batch)
    theirs = policy.get_distribution(batch)
    assert torch.allclose(logs, theirs.log_prob(actions), atol=1e-5)
    for drawn, axis in zip(actions.T, theirs.distributions, strict=True):
        shares = torch.bincount(drawn, minlength=axis.probs.shape[1]) / len(drawn)
        assert torch.allclose(shares, axis.probs[0], atol=0.03)


def test_a_spike_ends_the_step_even_while_he_is_hidden(practice):
    envs = SceneVectorEnv(practice, recipe(route_starts=0, dynamic_skip=True), 2)
    envs.reset()
    frames = Counter()
    count = Function(lambda machine, *_: frames.update([machine]) or 0)
    envs.cpu = SimpleNamespace(frame=count, check=lambda: None)
    ram = envs.states["machine"]["ram"]
    ram[:, memory.INVINCIBLE], ram[1, memory.PROBES + 2] = 1, memory.SPIKE_PROBE
    infos = envs.step(np.zeros((2, 3), int))[2]
    assert [*frames.values()] == [8, 4] and infos[1]["ending"] == "spike"


def test_the_fast_cpu_pays_what_the_environment_pays(practice):
    settings = recipe(route_starts=0, perturb=False)
    envs, env = SceneVectorEnv(practice, settings, 1), build(practice, settings, Objective())
    envs.prepare(0, 4, Errors.none())
    envs.reset()
    env.reset(seed=0)
    env.console.load(*env.start)  # Without the frame that it waited for its picture.
    env.tracker.rules, paid = envs.limits[0], []  # It may wait for longer.
    for action in (
        [(0, 2, 0)] * 8 + [(0, 2, 1)] * 8 + [(0, 2, 0)] * 12 + [(0, 2, 1)] * 10 + [(0, 2, 0)] * 999
    ):
        _, (reward,), infos = envs.step(np.array([action]))
        _, true_reward, *_, info = env.step(np.array(action))
        assert reward == pytest.approx(true_reward)
        paid += info["rewards"]
        if infos[0]:
            break
    assert infos[0]["ending"] == info["ending"] and {"forward", "health"} <= set(paid)


def walk_into_the_first_pit(envs):
    """He jumps the step before it. Returns the last info."""
    steps = (envs.step(np.array([(0, 2, step in range(8, 16))])) for step in itertools.count())
    return next(info for _, _, (info,) in steps if info)


def test_a_short_episode_that_falls_goes_back_a_little_and_a_whole_one_does_not(practice):
    envs = SceneVectorEnv(practice, recipe(route_starts=0, perturb=False), 1)
    envs.starts = envs.starts._replace(short_steps=1e9)
    envs.reset()
    first, ram = envs.starts.route[0]["machine"]["ram"], envs.states["machine"]["ram"][0]
    walk_into_the_first_pit(envs)
    assert ram[memory.X] == first[memory.X]
    envs.kinds[0] = curriculum.ALONG
    walk_into_the_first_pit(envs)
    assert ram[memory.X] != first[memory.X] and not memory.is_dead(ram)
    assert envs.kinds[0] == curriculum.RETRY


@pytest.mark.parametrize(
    ("kind", "waited", "ends"),
    [(curriculum.RETRY, 0, True), (curriculum.RETRY, 30, False), (curriculum.ALONG, 0, False)],
)
def test_a_retry_is_cut_short_unless_he_is_stuck(practice, kind, waited, ends):
    envs = SceneVectorEnv(practice, recipe(route_starts=0), 1)
    envs.reset()
    envs.kinds[0], envs.progress["steps"] = kind, curriculum.RETRY_STEPS
    envs.progress["closest_step"] = curriculum.RETRY_STEPS - waited
    (info,) = envs.step(np.zeros((1, 3), int))[2]
    assert info.get("TimeLimit.truncated", False) == ends


def test_hits_never_crowd_out_the_starts_before_a_fall(practice):
    envs = SceneVectorEnv(practice, recipe(route_starts=0), 1)
    starts, rng = envs.starts, np.random.default_rng(0)
    for fatal, count in ((True, 50), (False, 500)):
        starts.recent["held"] = fatal
        for _ in range(count):
            curriculum.add_failure(starts, 0, 100, fatal, rng)
    assert starts.failures["held"].mean() == 0.5


def test_a_retry_that_fails_as_before_is_seldom_kept_again():
    (progress,), rng = np.zeros(1, PROGRESS), np.random.default_rng(0)
    progress["ending"], progress["steps"] = End.LIFE_LOST, 40
    assert all(curriculum.is_kept(curriculum.ALONG, progress, rng) for _ in range(50))
    assert 5 < sum(curriculum.is_kept(curriculum.RETRY, progress, rng) for _ in range(200)) < 50


@pytest.mark.parametrize(("warmup", "share"), [(0, 0.4), (2, 0.7), (9, 1)])
def test_a_new_policy_pays_less_for_a_death(practice, warmup, share):
    settings = recipe(route_starts=0, perturb=False)
    envs = SceneVectorEnv(practice, settings, 1)
    envs.prepare(0, warmup, Errors.none())
    envs.reset()
    info = walk_into_the_first_pit(envs)
    assert info["ending"] == "life_lost"
    assert info["reward_totals"]["death"] == pytest.approx(share * settings.rewards.death)


def test_a_start_that_is_already_falling_is_never_kept_as_a_retry(practice):
    envs = SceneVectorEnv(practice, recipe(route_starts=0, perturb=False), 1)
    envs.reset()
    envs.starts = envs.starts._replace(route=envs.starts.route[:1])
    envs.starts.failures[:] = envs.starts.route[0]
    for _ in range(30):
        walk_into_the_first_pit(envs)
    ram = envs.starts.failures["machine"]["ram"][0]
    assert len({each[memory.X] for each in ram}) > 1
    assert ram[:, memory.Y].max() <= practice.spawn_y(practice.stage())


@pytest.mark.parametrize(("warmup", "share"), [(1, 0), (1.5, 0.5), (2, 1)])
def test_the_detectors_errors_come_into_training_after_the_warm_up(practice, warmup, share):
    envs, errors = SceneVectorEnv(practice, recipe(route_starts=0), 200), Errors.none()
    errors.outcomes["sprite"][:SPRITES], errors.counts[:SPRITES] = 77, 1
    envs.prepare(0, warmup, errors)
    envs.reset()
    features = envs.step(np.zeros((200, 3), int))[0]
    assert (features[:, 0] == 77).mean() == pytest.approx(share, abs=0.1)


def test_retries_begin_shortly_before_what_went_wrong(practice):
    settings = recipe(route_starts=1.0)
    envs = SceneVectorEnv(practice, settings, 1)
    envs.starts = envs.starts._replace(route=envs.starts.route[envs.starts.fight :][:1], fight=0)
    envs.starts = envs.starts._replace(retries=0.0)
    envs.reset()
    assert len({state.tobytes() for state in envs.starts.failures[0]["machine"]}) == 1
    while not envs.step(np.zeros((1, 3), int))[2][0]:  # The boss wears him down.
        pass
    assert envs.starts.failures["machine"]["ram"][0, :, memory.HEALTH].min() < 28
    envs.starts = envs.starts._replace(retries=1.0)
    envs._begin(envs.every)
    assert envs.progress["health"][0] == 28


def retries_from(practice, pauses, choose):
    settings = recipe(route_starts=1.0)
    settings.curriculum.retries, settings.curriculum.pauses = 1.0, pauses
    envs = SceneVectorEnv(practice, settings, 100)
    start = envs.starts.failures[:] = choose(envs)
    envs._begin(envs.every)
    return start["machine"]["ram"], envs.states["machine"]["ram"]


@pytest.mark.parametrize("pauses", [0, 0.5, 1])
def test_a_share_of_retries_begin_in_the_same_place_after_a_pause(practice, pauses):
    start, rams = retries_from(practice, pauses, lambda envs: envs.starts.route[0])
    assert (rams != start).any(axis=1).mean() == pytest.approx(pauses, abs=0.15)
    assert (rams[:, [memory.X, memory.Y]] == start[[memory.X, memory.Y]]).all()
    assert len(np.unique(rams, axis=0)) > 20 * pauses


def test_there_is_no_pause_in_the_air(practice):
    def in_a_jump(envs):
        envs.states[:] = envs.starts.route[0]
        envs._advance(envs.states, np.tile([0, 0, 1], (100, 1)), envs.salts, envs.rng)
        return envs.states[envs.states["machine"]["ram"][:, memory.Y].argmin()].copy()

    start, rams = retries_from(practice, 1, in_a_jump)
    assert not memory.is_standing(start) and (rams == start).all()


def test_only_fire_mans_default_recipe_has_its_own_rewards():
    fire, cut = (preset(SceneSettings(stage=name, rom="a.nes")) for name in ("fire", "cut"))
    assert (fire.rewards.health, fire.curriculum.pauses) == (0.6, 0.5)
    assert (cut.rewards.health, cut.curriculum.pauses) == (0.3, 0)


def dock(practice, **episodes):
    settings = recipe(**episodes)
    settings.stage = "dock"
    envs = SceneVectorEnv(practice, settings, 1)
    envs.reset()
    return envs


def test_the_routes_actions_lead_from_each_of_its_states_to_the_next(practice):
    envs = dock(practice, perturb=False)
    route, followed = envs.starts.route, []
    place = [memory.SCREEN, memory.X, memory.Y, memory.WEAPON]
    for state, action, following in zip(route, envs.shown, route[1:], strict=False):
        envs.states[0] = state
        envs._advance(envs.states, action[None], envs.salts, envs.rng)
        ours, theirs = (each["machine"]["ram"][place] for each in (envs.states[0], following))
        followed.append(np.array_equal(ours, theirs))
    assert np.mean(followed) > 0.9 and 2 in envs.shown[:, 3]  # It takes the cutter.
    assert route["machine"]["ram"][envs.starts.fight, memory.BOSS_STATE] == memory.BOSS_FIGHTING


def test_the_route_is_shown_where_an_episode_fell_and_only_until_one_goes_well(practice):
    envs = SceneVectorEnv(practice, recipe(route_starts=0, perturb=False), 1)
    envs.reset()
    assert not len(envs.demonstrations(9))
    walk_into_the_first_pit(envs)
    (step,), rams = envs.starts.troubles, envs.starts.route["machine"]["ram"]
    pit = next(at for at in np.flatnonzero(np.diff(envs.starts.behind) > 2) if at > 20)
    assert step - BEFORE < pit < step + BEFORE and memory.is_standing(rams[step])
    hints = envs.demonstrations(200)[:, -CHOICES:]
    jumps = envs.shown[max(step - BEFORE, 0) : step + BEYOND, 2].mean()
    assert (hints.sum(1) == 3).all() and hints[:, -1].mean() == pytest.approx(jumps, abs=0.15)
    envs.limits = tuple(each._replace(limit_steps=1.0) for each in envs.limits)
    envs.step(np.zeros((1, 3), int))
    assert not len(envs.demonstrations(9))


@pytest.mark.parametrize(("warmup", "seconds"), [(0, 4), (1, 8)])
def test_waiting_is_free_for_longer_after_the_warm_up(practice, warmup, seconds):
    envs = dock(practice, route_starts=0)
    envs.prepare(0, warmup, Errors.none())
    rewards = [envs.step(np.zeros((1, 4), int))[1][0] for _ in range(150)]
    assert np.flatnonzero(rewards)[0] == 15 * seconds


def test_a_block_is_in_the_scene_until_it_is_broken(practice):
    env = make(stage="dock", perturb=False)
    counts = []
    for start in training_starts(practice, env.stage, None)[:-1]:
        env.reset(options={"start": start})
        counts.append(int((scene_of(practice, env)["tiles"] == Tile.BLOCK).sum()))
    assert [count for count, _ in itertools.groupby(counts)] == [0, 2, 0]


def test_the_teacher_climbs_without_firing_and_walks_towards_the_boss(start_where):
    env = make(perturb=False)

    def advice(where):
        env.reset(options={"start": start_where(where)})
        env.press(0)
        ram, out = np.frombuffer(env.console.ram(), np.uint8), np.zeros(CHOICES)
        hint(ram, env.tracker.progress, env.tracker.tables, -99.0, out)
        return out.tolist()

    climbing = advice(lambda s: s.climbing and s.screen == 2 and 16 < s.y < 48)
    assert climbing == [1, 0, 0, 0, 0, 1, 0, 1, 0]
    assert advice(lambda s: s.screen == 4 and s.x > 200 and s.standing)[2:7] == [0, 0, 1, 0, 0]


@pytest.mark.filterwarnings("ignore:.*(unwrapped|render modes|different from)")
def test_the_colour_view_conforms_and_remembers_the_actions_asked_for():
    env = make(observation="colour")
    check_env(env, skip_render_check=True)
    first, _ = env.reset(seed=0)
    env.step(np.array([1, 2, 0]))
    view = env.step(np.array([0, 2, 1]))[0]
    assert view["actions"].tolist() == [[0, 0, 0], [0, 0, 0], [1, 2, 0], [0, 2, 1]]
    assert np.array_equal(view["frames"][0], first["frames"][2])
    halved = env.env.picture.reshape(112, 2, 120, 2, 3).mean(axis=(1, 3))
    assert np.array_equal(view["frames"][2], halved.astype(np.uint8))


@pytest.mark.real_game("megaman.nes")
def test_the_jumps_that_the_teacher_hints_at_among_flying_platforms_mostly_land():
    settings, cartridge = resolve({"stage": "ice"})
    envs, rng = SceneVectorEnv(cartridge, settings, 1), np.random.default_rng(0)
    rams = envs.starts.route["machine"]["ram"]
    states = envs.starts.route[np.isin(rams[:, memory.SCREEN], (13, 14, 15))]
    states = states[[memory.is_standing(ram) for ram in states["machine"]["ram"]]]
    before, hints = states["machine"]["ram"].copy(), np.zeros((len(states), CHOICES), np.float32)
    hint_jumps(states, envs.cpu.frame, rng, hints)
    assert np.array_equal(states["machine"]["ram"], before)
    jumps = hints[:, -1] > 0
    assert 3 <= jumps.sum() < len(states) / 2
    safe = [_is_safe(each["machine"], 0, envs.cpu.frame, rng) for each in states]
    assert np.mean(safe, where=jumps) > 0.6 > 2 * np.mean(safe, where=~jumps)


@pytest.mark.real_game("megaman.nes")
def test_a_vanishing_block_that_leads_nowhere_is_no_progress():
    settings, cartridge = resolve({"stage": "ice"})
    envs = SceneVectorEnv(cartridge, settings, 1)
    rams = envs.starts.route["machine"]["ram"]
    there = (rams[:, [memory.SCREEN, memory.Y]] == (11, 100)).all(1) & (rams[:, memory.X] < 96)
    ram, paid = rams[there][0], []
    for place in ((40, 68), (132, 84)):  # The decoy, and the route's next.
        moved, (progress,), (terms,) = ram.copy(), np.zeros(1, PROGRESS), np.zeros(1, TOTALS)
        moved[[memory.X, memory.Y]] = place
        rewards.begin(progress, ram, envs.tables)
        rewards.count_terms(progress, moved, envs.tables, envs.limits[0], 1.0, terms)
        paid.append(terms["forward"] > 0)
    assert paid == [False, True]
