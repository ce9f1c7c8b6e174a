"""Training on grey frames: it learns, repeats, resumes across phases, and survives its workers."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
import torch

from megaman import train
from megaman.crew import Crew
from megaman.env import ACTIONS, OBSERVATIONS
from megaman.ppo import network
from megaman.ppo.agent import Agent
from megaman.route.scout import Scout
from megaman.settings import Learning, MegaManSettings, preset
from shared.errors import UserError
from shared.metrics import read_metrics
from shared.runs import Run

FORMAT1 = Path(__file__).parent / "format1"
TINY = """
workers = 1
[learning]
network = "small"
channels = 2
hidden = 8
environments = 2
rollout = 16
batch = 16
epochs = 2
anneal_steps = 200
evaluation_episodes = 1
[episodes]
limit_seconds = 2
"""
PHASES = """
[phases]
empty_steps = 64
enemies_steps = 64
boss_steps = 64
"""


@pytest.fixture
def trained(tmp_path):
    """``trained(name, *flags)`` starts a tiny run, or resumes the one of that name."""

    def run(name, *flags):
        (tmp_path / "tiny.toml").write_text(TINY + PHASES * ("classic" in flags))
        folder = tmp_path / name
        new = ["--out", folder, "--config", tmp_path / "tiny.toml"]
        place = ["--resume", folder] if folder.exists() else new
        assert train.main([str(flag) for flag in (*place, *flags)]) == 0
        return Run.open(folder)

    return run


def weights(run):
    return np.concatenate([*map(np.ravel, run.load_checkpoint()["learner"]["agent"]["weights"])])


class Lamp(gymnasium.Env):
    """Jump if, and only if, the newest frame is lit."""

    observation_space, action_space = OBSERVATIONS, ACTIONS

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lit = self.np_random.integers(2)
        return self.picture(self.lit), {}

    def step(self, action):
        return self.picture(0), float(action[2] == self.lit), True, False, {}

    def action_masks(self):
        return np.array([True, False] + [True] * 7)

    @staticmethod
    def picture(lit):
        frames = np.full(OBSERVATIONS.shape, 40, np.uint8)
        frames[2, 30:50, 30:50] += np.uint8(200 * lit)
        return frames


def lamp_agent(**changes):
    from stable_baselines3.common.vec_env import DummyVecEnv

    torch.set_num_threads(1)
    learning = Learning(channels=4, hidden=16, environments=8, rollout=8, batch=32, **changes)
    envs = DummyVecEnv([Lamp] * 8)
    agent = Agent(learning, envs, 1, "cpu")
    agent.begin(envs.reset())
    return agent


def test_the_agent_learns_to_look_and_obeys_the_mask():
    agent = lamp_agent(rate=3e-3)
    for seed in range(40):
        agent.collect(seed, lambda _: True)
        assert not agent.ppo.rollout_buffer.actions[..., 0].any()
        agent.learn()
    frames = np.stack([Lamp.picture(0), Lamp.picture(1)])
    dark, lit = network.probabilities(agent.policy, frames, np.ones((2, 9), bool))[:, -1]
    assert dark < 0.1 and lit > 0.9


def test_a_phases_discount_reaches_the_returns():
    agent = lamp_agent(gae=1.0)
    agent.set_gamma(0.5)
    buffer = agent.ppo.rollout_buffer
    buffer.rewards[-3:, 0] = [1, 2, 4]
    buffer.compute_returns_and_advantage(torch.full((8,), 8.0), np.zeros(8))
    assert buffer.returns[-3:, 0].tolist() == [1 + 2 / 2 + 4 / 4 + 8 / 8, 2 + 4 / 2 + 8 / 4, 4 + 4]


def test_mixing_the_filters_is_mixing_the_frames():
    cnn, frames = network.SmallCNN(OBSERVATIONS, 2, 8), torch.rand(2, 3, 84, 84) * 255
    cnn.background.copy_(frames[0, 0])
    old, middle, new = frames.unbind(1)
    mixed = torch.stack([new - frames[0, 0], 2 * (new - middle), 2 * (middle - old)], 1) / 64
    features = cnn.second(cnn.first(mixed).relu()).relu().permute(0, 2, 3, 1).flatten(1)
    assert torch.allclose(cnn(frames), cnn.dense(features).relu(), atol=1e-5)


def test_actions_are_drawn_with_their_probabilities():
    chances, generator = np.array([1, 0, 0.1, 0.2, 0.7, 0, 0, 0.4, 0.6]), np.random.default_rng(0)
    drawn = np.array([network.choose(chances, generator) for _ in range(2000)])
    assert np.bincount(drawn[:, 1]) / 2000 == pytest.approx([0.1, 0.2, 0.7], abs=0.03)
    assert network.choose(chances, None).tolist() == [0, 2, 1]


def test_a_seed_gives_the_same_weights_resumed_or_not(trained):
    whole = trained("whole", "--steps", 96)
    trained("parts", "--steps", 32)
    assert np.array_equal(weights(trained("parts", "--steps", 96)), weights(whole))
    assert not np.array_equal(weights(trained("other", "--steps", 96, "--seed", 1)), weights(whole))
    assert {"reward/forward", "ending/out_of_time", "evaluation/score"} <= {
        name for row in read_metrics(whole) for name in row
    }


def test_a_rollout_cut_short_leaves_no_trace(trained, monkeypatch):
    whole, collect = trained("whole", "--steps", 64), Agent.collect
    trained("cut", "--steps", 32)
    with monkeypatch.context() as patch:
        patch.setattr(
            Agent, "collect", lambda agent, seed, _: collect(agent, seed, lambda _: False)
        )
        assert trained("cut", "--steps", 64).load_checkpoint()["step"] == 32
    assert np.array_equal(weights(trained("cut", "--steps", 64)), weights(whole))


def test_the_saved_model_is_the_trained_network_and_can_start_a_run(trained):
    run = trained("first", "--task", "boss", "--steps", 32)
    policy = network.rebuild(Learning(channels=2, hidden=8), run.load_model()["networks"]["boss"])
    saved = np.concatenate([*map(np.ravel, network.weights_of(policy))])
    assert saved == pytest.approx(weights(run), abs=2e-3)
    frozen = ["--learning.rate", 1e-9]
    child = trained("child", "--init", run.path, "--steps", 32, "--seed", 5, *frozen)
    assert weights(child) == pytest.approx(saved, abs=1e-6)


@pytest.mark.parametrize(
    "boss_screen", [5, pytest.param(23, marks=pytest.mark.real_game("megaman.nes"))]
)
def test_classic_passes_through_every_phase_and_resumes_across_them(trained, boss_screen, capsys):
    whole, seen = trained("whole", "--preset", "classic"), []
    assert whole.load_checkpoint()["step"] == 192
    for steps in (32, 64, 96, 160, 192):
        run = trained("parts", "--preset", "classic", "--steps", steps)
        learner = run.load_checkpoint()["learner"]
        seen.append((learner["phase"], learner["enemies_from"], [*run.load_model()["networks"]]))
    assert seen == [
        (0, boss_screen, ["stage"]),
        (1, boss_screen - 1, ["stage"]),
        (1, boss_screen - 1, ["stage"]),
        (2, 0, ["stage", "boss"]),
        (2, 0, ["stage", "boss"]),
    ]
    assert np.array_equal(weights(run), weights(whole))


def test_enemies_come_a_screen_earlier_after_each_good_evaluation(trained, monkeypatch, played):
    from megaman.ppo.course import Course

    outcomes = iter([True, True, False, True] + [False] * 9)
    monkeypatch.setattr(Course, "evaluate", lambda *_: [{"is_success": next(outcomes), "score": 0}])
    flags = ["--phases.empty-steps", 32, "--phases.enemies-steps", 128]
    flags += ["--preset", "classic", "--learning.evaluate-every", 32]
    run = trained("run", *flags, "--steps", 128)
    assert run.load_checkpoint()["learner"]["enemies_from"] == 2
    run = trained("run", "--steps", 192)
    assert played("--model", run.path, "--task", "boss")["episodes"][0]["steps"] > 0


def test_the_classic_preset_is_the_write_ups_recipe():
    recipe = preset(MegaManSettings(preset="classic"))
    learning = recipe.learning
    assert recipe.steps == 55_400_000
    assert (learning.environments, learning.rollout, learning.batch) == (8, 1024, 128)
    assert (recipe.rewards.forward, recipe.rewards.backward) == (0.05, -0.055)
    policy = network.Policy(
        OBSERVATIONS, ACTIONS, lambda _: 0, ortho_init=False, **network.policy_options(learning)
    )
    assert policy.pi_features_extractor is not policy.vf_features_extractor
    assert type(policy.pi_features_extractor).__name__ == "NatureCNN"


def test_a_dead_worker_costs_one_line_and_leaves_nothing_behind(tmp_path, trained):
    before = trained("run", "--steps", 32)
    flags = ["--resume", before.path, "--workers", "2", "--steps", "1000000"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "megaman.train", *flags], **pipes) as trainer:
        try:
            assert "Training in" in trainer.stdout.readline()
            children = psutil.Process(trainer.pid).children()
            workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
            assert len(workers) == 2
            workers[0].kill()
            errors = trainer.communicate(timeout=120)[1].splitlines()
        finally:
            trainer.kill()
    assert trainer.returncode == 2 and len(errors) == 1 and "--resume" in errors[0]
    deadline = time.monotonic() + 30
    while any(map(alive, children)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(map(alive, children))
    assert trained("run", "--steps", 64).load_checkpoint()["step"] >= 64


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("name", "task"), [("policy", "boss"), ("scene", "stage"), ("route", "route")]
)
def test_format_1_runs_play_and_resume(tmp_path, played, name, task):
    run = Run.open(shutil.copytree(FORMAT1 / name, tmp_path / name))
    step = run.load_checkpoint()["step"]
    assert played("--model", run.path)["task"] == task
    assert train.main(["--resume", str(run.path), "--steps", str(step + 1)]) == 0
    assert run.load_checkpoint()["step"] > step


def test_the_last_weights_are_judged_after_a_signal_too(trained, monkeypatch):
    learn = Agent.learn
    monkeypatch.setattr(Agent, "learn", lambda agent: signal.raise_signal(15) or learn(agent))
    run = trained("run", "--steps", 6400)
    record = run.load_model_record()
    assert record["step"] == run.load_checkpoint()["step"] == 32 and record["merit"]


def test_init_gives_a_classic_run_both_its_networks(trained):
    parent = trained("parent", "--preset", "classic")
    frozen = ["--learning.rate", 1e-12, "--seed", 5, "--init", parent.path]
    ours = trained("child", "--preset", "classic", *frozen).load_model()["networks"]
    for name, theirs in parent.load_model()["networks"].items():
        assert all(map(np.array_equal, ours[name], theirs))


def test_divergence_is_a_failure(tmp_path, refusal):
    (tmp_path / "tiny.toml").write_text(TINY)
    flags = ["--config", tmp_path / "tiny.toml", "--steps", 96, "--out", tmp_path / "run"]
    assert "diverged" in refusal(train.main, *flags, "--learning.rate", 1e30)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--task route --rewards.health 1", "rewards.health has no effect with --task route"),
        ("--task route --preset classic", "preset has no effect"),
        ("--task route --route elsewhere", "route has no effect"),
        ("--task route --search.no-shorten --search.care 9", "search.care has no effect"),
        ("--search.greed 1", "search.greed has no effect with --task stage"),
        ("--phases.boss-steps 9", "no effect with the default preset"),
        ("--learning.evaluate-every 9", "no effect with the scene network"),
        ("--preset classic --learning.hidden 9", "no effect with the nature network"),
        ("--preset classic --drills.seconds 9", "no effect with the nature network"),
        ("--preset classic --task boss --phases.empty-steps 9", "no effect with --task boss"),
        ("--preset classic --learning.network scene", "no scene network"),
        ("--learning.hidden 3", "4 or more"),
        ("--learning.channels 100000", "<= 128"),
        ("--episodes.frame-skip 100000000", "<= 60"),
        ("--learning.environments 16384 --learning.rollout 65536", "GB"),
        ("--preset classic --learning.environments 16384 --learning.rollout 65536", "GB"),
        ("--seeing.consoles 4096 --seeing.rollout 1024 --learning.rollout 65536", "GB"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(refusal, tmp_path, flags, cause):
    assert cause in refusal(train.main, *flags.split(), "--steps", 1, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_workers_error_is_raised_as_it_is(practice):
    with Crew(Scout, [(practice, "ice")] * 2) as crew, pytest.raises(UserError, match="no stage"):
        crew.call("after", [([],)] * 2)


def test_a_batch_that_does_not_fit_is_refused(refusal):
    assert "learning.batch" in refusal(train.main, "--learning.batch", 1000)
