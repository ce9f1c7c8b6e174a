"""Weapons, the stages that need them, and the game from power-on to the ending."""

import json
import os
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env

import megaman
from megaman import play, train
from megaman.backends import buttons, memory, scripts
from megaman.backends.cartridge import MODELS, REAL_ORDER, find_cartridge
from megaman.backends.fast_cpu.interpreter import Interpreter, convert_snapshot
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.starts import stage_start
from megaman.backends.route_files import read_presses
from megaman.factory import make, make_game
from megaman.game_env import GameEnv
from megaman.routes import load_route, trace_route, training_starts
from megaman.stage.distance import distance_map
from megaman.view import MegaManViewer
from shared.runs import Run

CUTTER, KEEP = 2, 0
real = pytest.mark.real_game("megaman.nes")


@pytest.mark.filterwarnings("ignore:.*(unwrapped|render modes|different from)")
@pytest.mark.parametrize("observation", ["grey", "colour"])
def test_the_game_conforms(observation):
    env = gymnasium.make("GameAgents/MegaManGame-v0", observation=observation)
    check_env(env, skip_render_check=True)
    assert env.action_space == gymnasium.spaces.MultiDiscrete([2, 5, 2, 9])


def test_a_weapon_is_an_action_and_its_menu_replays(practice, bare):
    env = make(stage="dock", observation="colour", rewards={"menu": -1}, perturb=False)
    game = env.unwrapped
    assert env.reset(seed=0)[0]["weapon"] == 0
    view, reward, *_ = env.step((0, 0, 0, CUTTER))
    assert (view["weapon"], reward) == (1, -1)
    frames = buttons.length(game.console.presses)
    for choice in (KEEP, CUTTER, 5):  # The one in hand, and one that he has not won.
        assert env.step((0, 0, 0, choice))[1] == 0
    assert buttons.length(game.console.presses) == frames + 12
    env.step((1, 0, 0, KEEP))
    assert env.step((0, 0, 0, 1))[0]["weapon"] == 1  # A shot is in flight.
    assert bare(practice, game.console.presses)[-1] == game.console.ram()
    with pytest.raises(ValueError, match="is not in"):
        env.step((0, 0, 0))


@pytest.mark.parametrize(("weapon", "breaks"), [(1, False), (CUTTER, True)])
def test_only_the_cutter_breaks_the_crate(practice, weapon, breaks):
    env = make(stage="dock", perturb=False)
    starts = training_starts(practice, env.stage, None)
    for start in starts:
        env.reset(options={"start": start})
        if env.tracker.state.screen == 7 and env.tracker.state.x > 24:
            break
    env.console.write(memory.FIXTURES, 2)
    for step in range(80):
        env.step((step > 40 and step % 2, 2 * (step > 40), 0, weapon))
    assert (env.tracker.state.x > 96) == breaks


def test_the_route_rides_the_platform(practice):
    dock = practice.stage("dock")
    trace = trace_route(practice, dock, load_route(dock))
    assert {cell[:2] for cell in distance_map(practice, "dock", trace.cells).on_objects} <= {
        (6, 9),
        (7, 9),
    }
    assert distance_map(practice, "dock", trace.cells).on_objects


def test_a_stage_without_an_orb_ends_with_its_boss(played):
    (episode,) = played("--stage", "dock", "--task", "route")["episodes"]
    assert (episode["ending"], episode["success"], episode["score"]) == ("boss_beaten", True, 1)


def test_a_search_of_the_game_resumes_and_its_buttons_reach_the_ending(
    tmp_path, played, practice, bare, watchable
):
    whole, halves = tmp_path / "whole", tmp_path / "halves"
    assert train.main(["--task", "game", "--steps", "50000", "--out", str(whole)]) == 0
    steps = Run.open(whole).load_checkpoint()["step"]
    assert train.main(["--task", "game", "--steps", str(steps // 2), "--out", str(halves)]) == 0
    assert not played("--model", halves)["success_rate"]
    assert train.main(["--resume", str(halves), "--steps", "50000"]) == 0
    assert np.array_equal(*(Run.open(run).load_model()["buttons"] for run in (whole, halves)))
    result = played("--model", whole)
    (episode,) = result["episodes"]
    assert (result["task"], result["policy"], episode["score"]) == ("game", "replay", 2)
    assert bare(practice, episode["buttons"])[-1][memory.STAGE] == memory.THE_END
    assert watchable(Run.open(whole)).name == "replay"


def test_scripts_lead_from_a_clear_to_the_next_stage_and_to_the_ending(practice, bare):
    env = make_game(observation="colour", perturb=False)
    game, stages = env.unwrapped, [env.reset(seed=0)[0]["stage"]]
    for stage in practice.order:
        game.console.play_from_power_on(load_route(stage))  # To its clear.
        view, _, terminated, _, info = env.step((0, 0, 0, KEEP))
        stages.append(view["stage"])
    assert stages == [0, 1, 1] and terminated and info["is_success"]
    assert (info["ending"], info["stages_cleared"]) == ("the_end", ["yard", "dock"])
    assert bare(practice, game.console.presses)[-1][memory.STAGE] == memory.THE_END


def test_a_policy_that_chooses_weapons_trains_and_takes_its_place_in_the_game(tmp_path):
    sizes = {"channels": 2, "hidden": 16, "num_envs": 2, "rollout_steps": 8, "batch_size": 16}
    sizes |= {"detector": {"num_envs": 1}, "workers": 1}
    run = megaman.learn(stage="dock", steps=1, out=tmp_path / "run", **sizes)
    policy = megaman.load("model", stage_models=[run.path])
    env = policy.make_env()
    view, _ = env.reset(seed=0)
    assert env.unwrapped.stages == 2
    for stage in (0, 1):
        assert env.action_space.contains(policy.act(view | {"stage": stage}))
        assert ("weapon" in policy.ratings) == stage


def test_lives_run_out_and_a_script_continues(practice, bare):
    env, scripted = make_game(perturb=False), set()
    env.reset(seed=0)
    env.console.on_frame = lambda _: scripted.add(env.script)
    while env.lives_lost < 4 and env.steps < 600:
        jumps = int(8 <= env.tracker.progress["steps"] < 16)
        env.step((0, 2, jumps, KEEP))  # Up the step, and into the pit.
    assert (env.continues, env.tracker.state.lives, env.ending) == (1, 1, None)
    assert scripted == {"", "the next life", "a continue"}
    assert bare(practice, env.console.presses)[-1] == env.console.ram()


def test_an_earlier_stages_orb_clears_nothing_after_a_death():
    env = make_game(perturb=False)
    env.reset(seed=0)
    state = env.tracker.state
    for changes, cleared in (
        ("dead", []),
        ("cleared", []),
        ("boss_state", []),
        ("cleared", ["yard"]),
    ):
        env.tracker.state = state._replace(**{changes: memory.BOSS_FIGHTING})
        env._follow()
        assert env.cleared == cleared


def test_a_run_loads_no_state_and_ends_before_a_stage_that_has_no_policy(
    played, practice, bare, monkeypatch, capsys, tmp_path
):
    stage_start(practice, practice.stage())
    loaded, load = [], Console.load

    def watched(console, snapshot, *presses):
        loaded.append(snapshot is console._core().power_on)
        load(console, snapshot, *presses)

    monkeypatch.setattr(Console, "load", watched)
    monkeypatch.delattr(Console, "write")
    (tmp_path / "yard-stage").symlink_to(MODELS / "yard-stage")
    monkeypatch.setattr("megaman.loading.MODELS", tmp_path)
    result = played("--task", "game", "--backend", "retro")
    (episode,) = result["episodes"]
    assert loaded == [True] and result["score_range"] == [0, 2]
    assert (episode["ending"], episode["score"], episode["success"]) == (
        "last_stage_given",
        1,
        False,
    )
    assert "no policy for the Dock" in capsys.readouterr().out
    assert memory.is_cleared(bare(practice, episode["buttons"])[-1])


def test_the_view_tells_the_stage_how_far_the_run_is_and_what_is_scripted():
    env, policy = make_game(), megaman.load("random", task="game")
    env.reset(seed=0)
    viewer = MegaManViewer(env, policy, megaman.PlayFlags(headless=True), None)
    env.script, env.deaths = "a continue", [("yard", 0, 0, 0)] * 3
    assert viewer._view(env.picture).status[:3] == [
        "Scripted: a continue",
        "The Scrap Yard",
        "Cleared 0 of 2    Lives lost 3",
    ]


@pytest.mark.parametrize(
    ("main", "flags", "cause"),
    [
        (play.main, "--task game --stage yard", "for one stage"),
        (play.main, "--task game --model yard-stage", "as --stage-models"),
        (play.main, "--task stage --stage-models yard-stage", "is for --task game"),
        (play.main, "--stage-models yard-route", "not a stage's policy"),
        (play.main, "--stage-models yard-stage yard-stage", "one each"),
        (train.main, "--task game --stage dock", "no effect"),
        (train.main, "--task game --init yard-route", "whole game"),
        (train.main, "--stage dock --preset classic", "needs weapons"),
    ],
)
def test_a_mistake_gets_one_line(refusal, main, flags, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal(main, *flags.split(), *["--headless"] * (main is play.main))


def test_a_stopped_run_keeps_its_result_so_far(played, practice, bare, monkeypatch, tmp_path):
    monkeypatch.setattr(GameEnv, "_resume", lambda _: signal.raise_signal(signal.SIGTERM))
    result = played("--task", "game", "--policy", "replay", "--movie", tmp_path / "a.bk2")
    (episode,) = result["episodes"]
    assert (result["complete"], episode["ending"], episode["score"]) == (False, "stopped", 1)
    assert bare(practice, episode["buttons"])[-1][memory.WEAPONS] == 0x20
    assert (tmp_path / "a.bk2").exists()


STOPS = {
    "Ctrl-C": (lambda command, _: os.killpg(command.pid, signal.SIGINT), 0),
    "SIGTERM": (lambda command, _: command.terminate(), 0),
    "a worker dies": (lambda _, worker: worker.kill(), 2),
}


@pytest.mark.parametrize(("stop", "status"), STOPS.values(), ids=STOPS)
def test_with_workers_too_and_no_process_is_left(tmp_path, practice, bare, stop, status):
    flags = "--task game --policy random --headless --episodes 2 --workers 2 --json result.json"
    (scratch := tmp_path / "scratch").mkdir()
    variables = os.environ | {"TMPDIR": str(scratch)}
    command = [sys.executable, "-m", "megaman.play", *flags.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=variables, process_group=0) as process:
        try:
            while len([*scratch.glob("*/10*.json")]) < 2:
                assert process.poll() is None
                time.sleep(0.05)
            children = psutil.Process(process.pid).children(recursive=True)
            stop(process, next(each for each in children if "spawn_main" in str(each.cmdline())))
            assert process.wait() == status
        finally:
            process.kill()
    _, alive = psutil.wait_procs(children, timeout=60)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    result = json.loads((tmp_path / "result.json").read_text())
    assert not result["complete"] and not [*scratch.glob("*/*.json")]
    assert [episode["ending"] for episode in result["episodes"]] == ["stopped"] * 2
    episode = result["episodes"][0]
    assert episode["frames"] >= 600 and bare(practice, episode["buttons"])


@real
def test_the_shipped_search_reaches_the_ending_without_losing_a_life(played):
    (episode,) = played("--task", "game", "--policy", "replay")["episodes"]
    assert (episode["stages_cleared"], episode["lives_lost"]) == ([*REAL_ORDER], 0)
    assert episode["ending"] == "the_end"


@real
@pytest.mark.parametrize("stage", REAL_ORDER[-4:])
def test_each_of_dr_wilys_stages_begins_and_its_route_beats_the_last_boss(played, stage):
    flags = "--stage", stage, "--task", "route", "--backend", "interpreter"
    (episode,) = played(*flags)["episodes"]
    assert (episode["ending"], episode["score"]) == ("boss_beaten", 1)


@pytest.mark.parametrize(
    ("forced", "health", "fighting"), [(1, 0, 0), (1, 9, 0), (1, 28, 1), (0, 0, 1)]
)
def test_the_copy_robot_is_not_beaten_before_its_meter_has_filled(forced, health, fighting):
    ram = bytearray(0x800)
    ram[memory.BOSS], ram[memory.BOSS_STATE], ram[memory.HEALTH] = 7, memory.BOSS_FIGHTING, 28
    ram[memory.BUTTONS_FORCED], ram[memory.OBJECT_HEALTH + memory.BOSS_SLOT] = forced, health
    state = memory.read_state(bytes(ram))
    assert (state.fighting, state.waiting, state.cleared) == (fighting, not fighting, not forced)
    assert memory.boss_health_left(ram, (7,)) == (28 if forced else 0)


@real
def test_the_scripts_lose_every_life_continue_and_take_each_weapon_in_the_real_game():
    cartridge, model = find_cartridge(None), Run.open(MODELS / "game-route").load_model()
    console, first = Interpreter(cartridge), stage_start(cartridge, cartridge.stage())
    console.load(convert_snapshot(first.snapshot))
    entry = buttons.first_frames(read_presses(model), model["stages"]["wily1"][0])
    console.play(buttons.after_frames(entry, buttons.length(first.presses)))
    for weapon in (3, 7, 1, 6, 2, 5, 4, 0):
        scripts.choose_weapon(console, weapon)
        assert console.state().weapon == weapon and console.state().standing
    lives = []
    while lives[-2:] != [0, 2] and len(lives) < 9:
        for _ in range(20_000):
            console.run(buttons.RIGHT)  # Into the first enemies.
            if console.state().dead:
                break
        scripts.next_life(console)
        lives.append(console.state().lives)
        assert console.state()[:4] == (24, 128, cartridge.spawn_y(cartridge.stage("wily1")), 28)


@real
def test_wily_3_counts_as_cleared_for_a_step_that_passes_over_the_last_hit():
    cartridge = find_cartridge(None)
    console, stage = Interpreter(cartridge), cartridge.stage("wily3")
    start = stage_start(cartridge, stage)
    console.load(convert_snapshot(start.snapshot))
    console.play(buttons.after_frames(load_route(stage), buttons.length(start.presses)))
    console.run(0, 400)
    assert console.state().cleared
