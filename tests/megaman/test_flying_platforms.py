"""What the policy remembers of slow objects, and what training charges for landing on one."""

import numpy as np
import pytest

from megaman.agents.ppo_scenes.courses import A_COURSE, LEG, describe_course, follow
from megaman.agents.ppo_scenes.detection.errors import Errors
from megaman.agents.ppo_scenes.guidance import landings
from megaman.agents.ppo_scenes.scenes import SCENE, push, read_scene
from megaman.agents.ppo_scenes.tracks import TRACKS
from megaman.agents.ppo_scenes.vector_env import SceneVectorEnv
from megaman.backends import memory
from megaman.presets import resolve

real = pytest.mark.real_game("megaman.nes")
CLIMB = 0x60
"""A platform's speed up or down, in 256ths of a pixel a frame."""
OUT_AND_BACK = [*range(200, 136, -2), *range(136, 154, 2)]
"""It ends 16 pixels after the turn."""


def course_after(xs, camera_speed=1, climb=0, shots=()):
    """The way, pixels since the turn, and climb of an object seen at each x, or missed at None."""
    scenes, courses = np.zeros(3, SCENE), np.zeros(1, TRACKS)[0]["courses"]
    for step, x in enumerate(xs):
        (scene,), camera, y = np.zeros(1, SCENE), camera_speed * step, 100 + climb * step
        seen = [(each - camera, y, 300) for each in (*shots[step : step + 1], x) if each]
        scene["facing"], scene["offset"], scene["count"] = 1, -camera % 16, len(seen)
        scene["objects"][: len(seen)] = seen
        push(scenes, scene)
        follow(courses, scenes)
    out = np.zeros(A_COURSE)
    describe_course(courses, scene["objects"][len(seen) - 1], out)
    return (out[0], (out[1] + 1) * LEG, np.sign(out[5])) if out.any() else None


@pytest.mark.parametrize("camera_speed", [-5, 0, 1, 8])
def test_it_knows_how_far_an_object_has_come_since_it_turned(camera_speed):
    assert course_after(OUT_AND_BACK[:21], camera_speed, climb=1) == (-1, 40, 1)
    assert course_after(OUT_AND_BACK, camera_speed, climb=-1) == (1, 16, -1)


def test_a_miss_a_misplacing_or_a_passing_shot_does_not_lose_the_course():
    missed, misplaced = OUT_AND_BACK.copy(), OUT_AND_BACK.copy()
    missed[-5:-2], misplaced[-4] = [None] * 3, OUT_AND_BACK[-4] - 3
    shots = [*range(146 - 8 * 37, 200, 8)]
    for course in course_after(missed), course_after(misplaced):
        assert course == course_after(OUT_AND_BACK, shots=shots) == (1, 16, 0)


def test_a_fast_object_and_one_that_is_long_gone_have_no_course():
    assert course_after(range(20, 200, 8)) is None
    assert course_after([*OUT_AND_BACK, *[None] * 4, 160]) is None


@pytest.fixture
def envs(home):
    settings, cartridge = resolve({"stage": "ice"})
    return SceneVectorEnv(cartridge, settings, 1)


def riding(envs):
    """The route's states in which he stands on a flying platform."""
    route = envs.starts.route
    return route[[landings.platform_under(ram) > 0 for ram in route["machine"]["ram"]]]


@real
def test_the_course_of_a_real_platform_tells_its_timer(envs):
    errors = []
    for state in riding(envs):
        ram, scene = state["machine"]["ram"], state["scenes"][-1]
        timer, out = ram[memory.TIMER + landings.platform_under(ram)], np.zeros(A_COURSE)
        own = min(
            scene["objects"][: scene["count"]], key=lambda each: abs(each["y"] - scene["y"] - 24)
        )
        describe_course(state["memory"]["courses"], own, out)
        errors.append((out[1] + 1) * LEG - (128 - int(timer)) / 2)
    assert len(errors) > 30 and np.mean(np.abs(errors) <= 6) > 0.7


def drop(envs, climb, since_draw, hop=False):
    """Let him fall on to platforms. Returns the share that he passed, and the landings' risks."""
    states, rng = riding(envs).repeat(6), np.random.default_rng(0)
    for state in states:
        ram = state["machine"]["ram"]
        slot = landings.platform_under(ram)
        ram[memory.Y + memory.FIRST_ENEMY_SLOT :][:16] = memory.ABSENT
        ram[[memory.Y + slot, memory.Y]] = 160, 106 - rng.integers(20)
        ram[[memory.X, memory.SCREEN]] = ram[[memory.X + slot, memory.SCREEN + slot]]
        ram[[memory.RISE, memory.RISE_FRACTION, memory.POSE]] = 0, 0, memory.IN_THE_AIR
        ram[[memory.RISE + slot, memory.RISE_FRACTION + slot]] = divmod(climb % 0x10000, 0x100)
        ram[memory.TIMER + slot], ram[memory.INVINCIBLE] = 128 - since_draw, 255
        state["platform"], state["airborne"], state["held"] = slot * hop, True, 0
    risks, nothing = np.zeros(len(states)), np.zeros((len(states), 3), np.int64)
    for _ in range(7):
        envs._advance(states, nothing, np.zeros(len(states), np.int64), rng)
        risks += landings.rash_landings(states)
    landed = ~states["airborne"].astype(bool)
    return 1 - landed.mean(), set(risks[landed].round(2))


@real
def test_he_falls_only_through_a_rising_platform_and_that_landing_costs_most(envs):
    assert drop(envs, 0, 32) == drop(envs, -CLIMB, 32) == (0, {0})
    passed, risks = drop(envs, CLIMB, 32)
    assert 0.03 < passed < 0.2 and risks == {1}
    assert drop(envs, CLIMB, 32, hop=True)[1] == {landings.HOP}
    assert drop(envs, 0, 1)[1] == {0.33}


@real
def test_a_shot_inside_a_platform_is_not_in_the_scene(envs):
    ram, (scene,) = riding(envs)[0]["machine"]["ram"].copy(), np.zeros(1, SCENE)
    platform, shot, counts = landings.platform_under(ram), memory.ORB_SLOT, []
    for array in memory.SCREEN, memory.Y, memory.POSE, memory.FLAGS:
        ram[array + shot] = ram[array + platform]
    ram[memory.KIND + shot] = memory.PLATFORM_SHOT
    for aside in (0, 8, 12):
        ram[memory.X + shot] = ram[memory.X + platform] + aside
        read_scene(ram, envs.scene_tables, scene)
        counts.append(int(scene["count"]))
    assert np.diff(counts).tolist() == [0, 1]


def test_rash_landings_come_to_cost_as_waiting_becomes_cheap(practice):
    def costs(warmup, **curriculum):
        envs = SceneVectorEnv(practice, resolve({"curriculum": curriculum})[0], 1)
        envs.prepare(0, warmup, Errors.none())
        return envs.rash_cost, envs.rewards.idle

    assert costs(0.5, rash_landings=5) == costs(0.5)
    assert costs(4, rash_landings=5) == pytest.approx((5, costs(4)[1] / 5))
