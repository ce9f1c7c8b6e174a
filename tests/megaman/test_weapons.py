"""Learning to use weapons: their rewards, their energy, and the teacher's hints."""

import numpy as np
import pytest

import megaman
from megaman.agents.ppo_scenes import curriculum
from megaman.agents.ppo_scenes.actor_critic import SPRITE_SIZE, ActorCritic, add_weapons
from megaman.agents.ppo_scenes.features import SELF, scene_features
from megaman.agents.ppo_scenes.guidance.demonstration import vary_weapons
from megaman.agents.ppo_scenes.scenes import SCENE, meter_is_empty
from megaman.agents.ppo_scenes.stepping import ENV_STATE
from megaman.agents.ppo_scenes.vector_env import SceneVectorEnv
from megaman.agents.sb3 import action_probabilities
from megaman.backends import buttons, memory
from megaman.backends.fast_cpu.interpreter import to_machine
from megaman.backends.memory import BUSTER, CUTTER, MAGNET, THUNDER
from megaman.env import CHOICES, WEAPON_CHOICES, by_axis
from megaman.factory import make
from megaman.migration import FIRST, MIGRATION
from megaman.presets import resolve
from megaman.rewards import TERMS
from megaman.routes import training_starts
from shared.frameworks import assign_module, read_module

real = pytest.mark.real_game("megaman.nes")
ALL_WEAPONS = 0xFE


def begun_at(stage, test, count):
    """Training environments, all at the first state of the route whose memory passes."""
    settings, cartridge = resolve({"stage": stage, "episodes": {"route_starts": 0}})
    envs = SceneVectorEnv(cartridge, settings, count)
    route = envs.starts.route
    route[0] = next(state for state in route if test(state["machine"]["ram"]))
    return envs, envs.reset()[0]


def hints(features):
    return by_axis(features[-CHOICES - WEAPON_CHOICES :])


def test_energy_costs_and_each_point_of_the_bosss_health_pays():
    env = make("boss", stage="dock", rewards={"energy": -1, "boss_damaged": 1}, perturb=False)
    env.reset(seed=0)
    env.console.write(memory.HEALTH + CUTTER, 25)  # The practice cartridge spends none itself.
    info = {}
    while "ending" not in info:
        fire = int(env.tracker.progress["steps"]) % 2
        info = env.step((fire, 0, 0, 1 + CUTTER))[-1]
    totals = info["reward_totals"]
    assert totals["energy"] == 25 - memory.FULL_HEALTH
    assert totals["boss_damaged"] == memory.FULL_HEALTH - env.tracker.state.boss_health > 0


def test_the_teacher_names_the_weapon_for_a_block_and_for_a_boss():
    envs, (features,) = begun_at("dock", lambda ram: ram[memory.WEAPON] == CUTTER, 1)
    assert hints(features)[-1].argmax() == 0  # The crate is near, so he keeps the cutter.
    envs.states["machine"]["ram"][:, memory.WEAPON] = BUSTER
    assert hints(envs._batch()[0][0])[-1].argmax() == 1 + CUTTER
    envs, _ = begun_at("dock", memory.is_fighting, 1)
    envs.states["machine"]["ram"][:, memory.WEAPON] = CUTTER
    assert hints(envs.step(np.zeros((1, 4), int))[0][0])[-1].argmax() == 1 + BUSTER


def test_a_boss_gets_its_weakness_while_that_lasts():
    ram = bytearray(0x800)
    ram[memory.BOSS], ram[memory.WEAPONS], ram[memory.HEALTH + THUNDER] = 6, ALL_WEAPONS, 1
    assert memory.weapon_for_boss(ram) == THUNDER
    assert memory.empty_weapons(ram) == ALL_WEAPONS & ~(1 << THUNDER)
    ram[memory.HEALTH + THUNDER] = 0
    assert memory.weapon_for_boss(ram) == BUSTER


def test_a_demonstrated_step_takes_the_routes_weapon_if_he_holds_another():
    states = np.zeros(400, ENV_STATE)
    states["machine"]["ram"][:, memory.WEAPON] = MAGNET
    weapons, choices = vary_weapons(states, np.zeros(400, int), np.random.default_rng(0))
    assert np.array_equal(choices, (1 + MAGNET) * (weapons[:, 0] != MAGNET))
    assert 0.2 < np.mean(choices > 0) < 0.4


@pytest.mark.parametrize(("stage", "runs_out"), [(4, False), (memory.FIRST_WILY, True)])
def test_only_in_dr_wilys_stages_does_an_episode_begin_with_an_empty_weapon(stage, runs_out):
    rams, rng = np.zeros((100, 0x800), np.uint8), np.random.default_rng(0)
    rams[:, memory.STAGE] = stage
    for ram in rams:
        curriculum.draw_energy(ram, rng)
    energies = rams[:, memory.HEALTH :][:, CUTTER:MAGNET]
    assert (energies.min() == 0) == runs_out and energies.max() == memory.FULL_HEALTH
    assert not (energies % 2).any() and rams[:, memory.HEALTH + memory.ARM].all()


def test_a_policy_that_is_given_weapons_plays_as_it_did():
    policy, armed = megaman.load("yard-stage"), ActorCritic.for_play(256, weapons=True)
    assign_module(armed, add_weapons(read_module(policy.actor_critic)))
    scenes, actions = np.zeros((1, 3), SCENE), np.zeros((1, 4, 3), int)
    scenes["x"], scenes["y"], scenes["facing"] = 120, 100, 1
    (before,) = action_probabilities(policy.actor_critic, scene_features(scenes, actions))
    (after,) = action_probabilities(armed, scene_features(scenes, actions, [(CUTTER, 2)]))
    assert after[:CHOICES] == pytest.approx(before, abs=1e-5) and after[CHOICES] > 0.8


def test_a_stored_model_with_weapons_gains_inputs_for_the_empty_ones():
    weights = read_module(ActorCritic.for_play(16, weapons=True))
    added = SPRITE_SIZE + SELF + len(memory.WEAPON_NAMES) + np.arange(len(memory.WEAPON_NAMES))
    stored = weights | {FIRST: np.delete(weights[FIRST], added, axis=1)}
    weights[FIRST][:, added] = 0
    for _ in range(2):  # The second time changes nothing.
        stored = MIGRATION.revise("model", {"model": {"actor_critic": stored}})["model"]
        stored = stored["actor_critic"]
        assert np.array_equal(stored[FIRST], weights[FIRST])


@real
@pytest.mark.parametrize("energy", [0, 1])
def test_the_meter_shows_whether_the_weapon_is_empty(energy):
    env = make(rom=None, stage="wily1", observation="colour", dynamic_skip=False)
    env.reset(seed=0)
    env.unwrapped.console.write(memory.HEALTH + THUNDER, energy)
    assert meter_is_empty(env.step((0, 0, 0, 1 + THUNDER))[0]["frames"][-1]) == (not energy)


@real
def test_a_change_of_weapon_moves_him_in_training_as_the_real_menu_does():
    settings, cartridge = resolve({"stage": "elec-beam", "episodes": {"perturb": False}})
    envs = SceneVectorEnv(cartridge, settings, 1)
    env = make(
        rom=None, stage="elec-beam", perturb=False, dynamic_skip=False, backend="interpreter"
    )
    place, climbing = [memory.X, memory.Y, memory.FLAGS, memory.POSE, memory.WEAPON], set()
    for start in training_starts(cartridge, env.stage, None)[::4]:
        env.reset(options={"start": start})
        for action in np.array([[0, 3, 1, 0], [0, 3, 1, 1 + memory.BOMB]]):  # Up, or a jump.
            envs.states["machine"] = to_machine(env.console.save())
            before = env.tracker.state
            env.step(action)
        after = env.tracker.state  # A hit may come a frame apart, since only the real game lags.
        if after.weapon == memory.BOMB and after.health == before.health and not after.waiting:
            envs.states["held"] = buttons.as_sent(buttons.UP | buttons.A)
            envs._advance(envs.states, action[None], envs.salts, envs.rng)
            ours, theirs = envs.states["machine"]["ram"][0], env.console.ram()
            assert ours[place].tolist() == [theirs[address] for address in place]
            climbing.add(before.climbing)
    assert climbing == {False, True}


def under_a_shaft(ram):
    return (ram[memory.SCREEN], ram[memory.Y]) == (37, 196)


def at(screen, y, xs=range(256)):
    return lambda ram: (ram[memory.SCREEN], ram[memory.Y]) == (screen, y) and ram[memory.X] in xs


@real
@pytest.mark.parametrize(
    ("stage", "start", "goal"),
    [
        ("wily1", under_a_shaft, at(37, 52, range(160, 200))),
        ("wily1", at(37, 196, range(96)), lambda ram: ram[memory.FLAGS] & memory.ON_LADDER),
        ("wily1", at(35, 180), at(36, 180, range(150, 256))),
        ("wily4", at(20, 148), lambda ram: ram[memory.FLAGS] & memory.ON_LADDER),
        ("wily4", at(27, 116), at(28, 52, range(48, 256))),
    ],
)
def test_the_teachers_hints_lead_up_shafts_and_across_gaps_on_beams(stage, start, goal):
    envs, _ = begun_at(stage, start, 40)
    rams, rng, done = envs.states["machine"]["ram"], np.random.default_rng(0), set()
    rams[:, memory.HEALTH + MAGNET], ended = memory.FULL_HEALTH, set()
    features = envs._batch()[0]
    for _ in range(200):
        noisy = [[axis / rng.exponential(size=len(axis)) for axis in hints(f)] for f in features]
        features, _, infos = envs.step(np.array([[*map(np.argmax, own)] for own in noisy]))
        ended |= {index for index, info in enumerate(infos) if info}
        done |= {index for index, ram in enumerate(rams) if goal(ram)} - ended
    assert len(done) > 20  # Across the gap in Wily 1, two tries in three succeed.


@real
def test_with_no_beam_left_under_a_shaft_each_step_costs():
    envs, _ = begun_at("wily1", under_a_shaft, 2)
    envs.states["machine"]["ram"][:, memory.HEALTH + MAGNET] = 0, 2
    envs.step(np.zeros((2, 4), int))
    idle = envs.progress["totals"]["idle"] / envs.weights[TERMS.index("idle")]
    assert idle == pytest.approx([curriculum.STRANDED_IDLE, 0])
