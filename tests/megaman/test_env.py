"""The environment's contract: spaces, frames, perturbation, masks and shared emulators."""

import copy
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import stable_retro
from gymnasium.utils.env_checker import check_env, data_equivalence

from megaman.backends import buttons, memory
from megaman.backends.cartridge import PRACTICE_FILE, ROBOT_MASTERS, find_cartridge
from megaman.backends.retro.starts import stage_start
from megaman.env import action_buttons, shrink
from megaman.factory import make
from megaman.routes import training_starts
from shared.errors import UserError

STAGE = "GameAgents/MegaManStage-v0"


def random_actions(count, seed=0):
    return np.random.default_rng(seed).integers([2, 5, 2], size=(count, 3))


@pytest.mark.parametrize("name", ["Stage", "Boss"])
def test_registered_environments_conform(name):
    env = gymnasium.make(f"GameAgents/MegaMan{name}-v0").unwrapped
    check_env(env)
    assert env.observation_space == gymnasium.spaces.Box(0, 255, (3, 84, 84), np.uint8)
    assert env.action_space == gymnasium.spaces.MultiDiscrete([2, 5, 2])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike(clone):
    env = gymnasium.make(STAGE, observation="colour")
    env.reset(seed=1)
    env.step((0, 2, 1))
    twin = clone(env)
    for action in random_actions(20):
        ours, theirs = env.step(action), twin.step(action)
        assert data_equivalence(ours, theirs, exact=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_make_vec_plays_as_single_environments_do():
    singles = [gymnasium.make(STAGE) for _ in range(2)]
    alone = [
        (env.reset(seed=seed), env.step((0, 2, 0)))[1][0] for seed, env in enumerate(singles, 1)
    ]
    seen = []
    for mode in ("sync", "async"):
        envs = gymnasium.make_vec(STAGE, 2, mode, render_mode="rgb_array")
        envs.reset(seed=1)
        steps = [envs.step(np.array([(0, 2, step % 16 > 7)] * 2)) for step in range(150)]
        assert np.array_equal(steps[0][0], alone) and any(step[2].any() for step in steps)
        seen.append((steps[-1][0], np.array(envs.render())))
        envs.close()
    assert all(map(np.array_equal, *seen))


@pytest.mark.filterwarnings("ignore:.*HumanRendering")
@pytest.mark.parametrize(
    ("mode", "shape"),
    [("human", ()), ("rgb_array", (224, 240, 3)), ("rgb_array_list", (2, 224, 240, 3))],
)
def test_every_render_mode_works(monkeypatch, mode, shape):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    with gymnasium.make(STAGE, render_mode=mode) as env:
        env.reset(seed=0)
        env.step((0, 0, 0))
        assert np.shape(env.render()) == shape


def test_rewards_are_given_by_name():
    env = gymnasium.make(STAGE, rewards={"forward": np.float32(2)}, perturb=False)
    env.reset(seed=0)
    assert sum(env.step((0, 2, 0))[1] for _ in range(15)) == 3 * 2


def test_what_the_environment_does_not_know_is_refused():
    with pytest.raises(UserError, match="did you mean forward"):
        make(rewards={"forwards": 1})
    with pytest.raises(UserError, match="did you mean perturb"):
        make(perturbed=False)
    with pytest.raises(ValueError, match="choose grey, colour"):
        make(observation="color")
    with pytest.raises(ValueError, match="render_mode"):
        make(render_mode="ansi")
    with pytest.raises(ValueError, match="option 'screen'"):
        make().reset(options={"screen": 3})
    with pytest.raises(ValueError, match="is not in"):
        action_buttons((0, -1, 0))


def test_closing_gives_the_emulator_back_and_leaves_other_environments_whole():
    closed, other = make(), make()
    closed.reset(seed=0)
    other.reset(seed=0)
    ram = other.console.ram()
    closed.close()
    stable_retro.RetroEmulator(str(PRACTICE_FILE)).step()
    assert other.console.ram() == ram


def test_a_data_folder_that_cannot_be_written_costs_only_time(practice, tmp_path, monkeypatch):
    expected = stage_start(practice, practice.stage()).presses
    (tmp_path / "file").touch()
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path / "file" / "data"))
    assert stage_start(practice, practice.stage()).presses == expected


def test_actions_use_stable_retros_buttons():
    names = stable_retro.get_system_info("Nes")["buttons"]
    mask = action_buttons((1, 2, 1))
    assert [name for bit, name in enumerate(names) if mask >> bit & 1] == ["B", "RIGHT", "A"]


def test_shrinking_averages_brightness():
    picture = np.zeros((168, 168, 3), np.uint8)
    picture[0, 0], picture[2:4, 2:4] = (200, 200, 200), (255, 0, 0)
    small = shrink(picture)
    assert (small[0, 0], small[1, 1], small.sum()) == (50, 76, 126)


def test_the_newest_frame_is_last():
    env = make(perturb=False)
    env.reset(seed=0)
    before, after = env.step((0, 2, 0))[0], env.step((0, 2, 0))[0]
    assert np.array_equal(after[:2], before[1:])
    assert not np.array_equal(after[2], before[2])


def test_environments_that_share_the_emulator_do_not_disturb_each_other():
    alone, twin, other = make(), make(), make("boss")
    alone.reset(seed=1)
    expected = [alone.step(action)[0] for action in random_actions(40)]
    twin.reset(seed=1)
    other.reset(seed=2)
    for action, frames in zip(random_actions(40), expected, strict=True):
        other.step(action)
        assert np.array_equal(twin.step(action)[0], frames)


def test_perturbation_is_a_wait_and_sticky_actions():
    env, waits, late = make(), set(), []
    for seed in range(25):
        env.reset(seed=seed)
        waits.add(buttons.length(env.console.presses) - env.began_at)
        for action in [(0, 1, 0), (0, 2, 0)] * 8:
            env.step(action)
            late.append(env.console.presses[-1] != [action_buttons(action), 4])
    assert len(waits) > 15 and 1 <= min(waits) < 10 and 50 < max(waits) <= 60
    assert np.mean(late) == pytest.approx(0.25, abs=0.06)


def hidden_steps(env):
    """The frames that each step took while the player blinked."""
    lengths = []
    while len(lengths) < 15:
        before = buttons.length(env.console.presses)
        env.step((0, 0, 0))
        assert not env.tracker.state.hidden and not env.tracker.ending
        if env.console.ram()[memory.INVINCIBLE]:
            lengths.append(buttons.length(env.console.presses) - before)
    return lengths


def test_a_step_goes_on_until_the_player_shows():
    env = make("boss", frame_skip=3)
    env.reset(seed=0)
    assert max(hidden_steps(env)) > 3


def test_without_the_dynamic_skip_steps_are_even_and_he_shows_in_one_of_two_pictures():
    env, seen = make("boss", observation="colour", dynamic_skip=False), set()
    env.reset(seed=0)
    game = env.unwrapped
    while game.tracker.state.health > 6:
        before = buttons.length(game.console.presses)
        view = env.step((0, 2, 0))[0]
        assert buttons.length(game.console.presses) - before == 4
        seen.add(
            tuple((view[key][-1, 50:] > 200).all(axis=2).any() for key in ("frames", "earlier"))
        )
    assert (False, True) in seen and (False, False) not in seen


def test_hidden_means_that_the_sprite_is_not_drawn():
    env, seen = make("boss", perturb=False), set()
    env.reset(seed=0)
    for _ in range(250):
        env.press(0)
        drawn = (env.console.picture()[100:] > 240).all(axis=2).sum() > 50  # Only he is white.
        seen.add((env.tracker.state.hidden, bool(drawn)))
    assert seen == {(True, False), (False, True)}


@pytest.mark.parametrize(("enemies_from", "present"), [(0, True), (5, False)])
def test_emptied_screens_have_no_enemies_and_no_shooting(start_where, enemies_from, present):
    env = make(enemies_from=enemies_from, perturb=False)
    env.reset(options={"start": start_where(lambda state: state.screen == 3 and state.x > 200)})
    met, env.console.presses = False, []
    for action in [(1, 0, 0), (0, 0, 0)] * 3:
        info = env.step(action)[-1]
        met |= bool(memory.enemy_slots(env.console.ram()))
    assert met == present
    assert any(mask & buttons.B for mask, _ in env.console.presses) == present
    assert list(env.action_masks()) == list(info["action_mask"]) == [True, present] + [True] * 7


def test_an_episodes_buttons_replay_from_power_on(practice, bare):
    env = make("boss")
    env.reset(seed=3)
    for action in random_actions(60):
        env.step(action)
    assert bare(practice, env.console.presses)[-1] == env.console.ram()


def test_states_are_cached_in_the_data_folder_and_remade_when_damaged(
    practice, tmp_path, monkeypatch
):
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path))
    start = stage_start(practice, practice.stage())
    (cache,) = (tmp_path / "megaman-states").glob("yard-*")
    cache.write_bytes(b"damaged")
    assert stage_start(practice, practice.stage()).presses == start.presses
    assert cache.stat().st_size > 1000
    assert not [*Path(stable_retro.__file__).parent.glob("data/*/MegaMan-*/rom.nes")]


@pytest.mark.real_game("megaman.nes")
def test_real_stages_begin_on_the_documented_frames():
    real = find_cartridge(None)
    landed = [buttons.length(stage_start(real, stage).presses) for stage in ROBOT_MASTERS.values()]
    assert landed == [821, 835, 846, 855, 865, 877]


@pytest.mark.real_game("megaman.nes")
def test_the_real_fight_starts_at_full_health_and_replays(bare):
    env = make("boss", rom=None)
    for seed in range(8):
        env.reset(seed=seed)
        assert (env.console.state().health, env.console.state().boss_health) == (28, 28)
    hidden_steps(env)
    assert bare(env.console.cartridge, env.console.presses)[-1] == env.console.ram()


@pytest.mark.real_game("megaman.nes")
def test_emptying_a_real_stage_leaves_its_platforms():
    env = make(rom=None, stage="guts", enemies_from=18, perturb=False)
    kinds = set()
    for start in training_starts(env.console.cartridge, env.console.cartridge.stage("guts"), None):
        env.reset(options={"start": start})
        ram = env.console.ram()
        kinds |= {ram[memory.KIND + s] for s in memory.ENEMY_SLOTS if ram[memory.Y + s] < 0xF0}
        if env.tracker.state.screen > 4:
            break
    assert 0x2C in kinds and 0x01 not in kinds  # The platforms on tracks, and the helmets.
