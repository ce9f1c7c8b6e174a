"""Training on grey frames: it learns, repeats, resumes across phases, and survives its workers."""

import multiprocessing
import signal

import gymnasium
import numpy as np
import pytest
import torch

import megaman
from megaman import train
from megaman.agents import ppo_pixels
from megaman.agents.go_explore.explorer import Explorer
from megaman.agents.ppo_pixels import CnnPolicy, PixelLearner, policy_options
from megaman.agents.sb3 import PPO, action_probabilities
from megaman.env import ACTIONS, OBSERVATIONS, sample_action
from megaman.presets import preset
from megaman.settings import PixelSettings
from shared.errors import UserError
from shared.frameworks import read_module
from shared.runs import Run
from shared.workers import Pool

TINY = """
workers = 1
network = "small"
channels = 2
hidden = 8
num_envs = 2
rollout_steps = 16
batch_size = 16
n_epochs = 2
anneal_steps = 200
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


def flat(named):
    return np.concatenate([*map(np.ravel, named.values())])


def weights(run):
    return flat(run.load_checkpoint()["learner"]["agent"]["weights"])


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

    sizes = {"channels": 4, "hidden": 16, "num_envs": 8, "rollout_steps": 8, "batch_size": 32}
    settings = PixelSettings(network="small", **sizes, **changes)
    agent = PPO(settings, DummyVecEnv([Lamp] * 8), CnnPolicy, policy_options(settings), 1)
    agent.begin()
    return agent


def test_the_agent_learns_to_look_and_obeys_the_mask():
    agent = lamp_agent(learning_rate=3e-3)
    for seed in range(40):
        agent.collect(seed, lambda _: True)
        assert not agent.sb3.rollout_buffer.actions[..., 0].any()
        agent.train_epoch()
    frames = np.stack([Lamp.picture(0), Lamp.picture(1)])
    dark, lit = action_probabilities(agent.policy, frames, np.ones((2, 9), bool))[:, -1]
    assert dark < 0.1 and lit > 0.9


def test_a_phases_discount_reaches_the_returns():
    agent = lamp_agent(gae_lambda=1.0)
    agent.set_gamma(0.5)
    buffer = agent.sb3.rollout_buffer
    buffer.rewards[-3:, 0] = [1, 2, 4]
    buffer.compute_returns_and_advantage(torch.full((8,), 8.0), np.zeros(8))
    assert buffer.returns[-3:, 0].tolist() == [1 + 2 / 2 + 4 / 4 + 8 / 8, 2 + 4 / 2 + 8 / 4, 4 + 4]


def test_mixing_the_filters_is_mixing_the_frames():
    cnn, frames = ppo_pixels.SmallCNN(OBSERVATIONS, 2, 8), torch.rand(2, 3, 84, 84) * 255
    cnn.background.copy_(frames[0, 0])
    old, middle, new = frames.unbind(1)
    mixed = torch.stack([new - frames[0, 0], 2 * (new - middle), 2 * (middle - old)], 1) / 64
    features = cnn.second(cnn.first(mixed).relu()).relu().permute(0, 2, 3, 1).flatten(1)
    assert torch.allclose(cnn(frames), cnn.dense(features).relu(), atol=1e-5)


def test_actions_are_drawn_with_their_probabilities():
    probabilities, rng = np.array([1, 0, 0.1, 0.2, 0.7, 0, 0, 0.4, 0.6]), np.random.default_rng(0)
    drawn = np.array([sample_action(probabilities, rng) for _ in range(2000)])
    assert np.bincount(drawn[:, 1]) / 2000 == pytest.approx([0.1, 0.2, 0.7], abs=0.03)
    assert sample_action(probabilities, None).tolist() == [0, 2, 1]


def test_a_seed_gives_the_same_weights_resumed_or_not(trained):
    whole = trained("whole", "--steps", 96)
    trained("parts", "--steps", 32)
    assert np.array_equal(weights(trained("parts", "--steps", 96)), weights(whole))
    assert not np.array_equal(weights(trained("other", "--steps", 96, "--seed", 1)), weights(whole))
    assert {"reward/forward", "ending/out_of_time", "evaluation/score"} <= {
        name for row in whole.load_metrics() for name in row
    }


def test_a_rollout_cut_short_leaves_no_trace(trained, monkeypatch):
    whole, collect = trained("whole", "--steps", 64), PPO.collect
    trained("cut", "--steps", 32)
    with monkeypatch.context() as patch:
        patch.setattr(PPO, "collect", lambda agent, seed, _: collect(agent, seed, lambda _: False))
        assert trained("cut", "--steps", 64).load_checkpoint()["step"] == 32
    assert np.array_equal(weights(trained("cut", "--steps", 64)), weights(whole))


def test_the_saved_model_is_the_trained_network_and_can_start_a_run(trained):
    run = trained("first", "--task", "boss", "--steps", 32)
    saved = flat(read_module(megaman.load(run).networks["boss"]))
    assert saved == pytest.approx(weights(run), abs=2e-3)
    policy, frames = megaman.load(run), OBSERVATIONS.sample()
    policy.act(frames)
    (chances,) = action_probabilities(network := policy.networks["boss"], frames[None])
    assert [*policy.ratings.values()] == pytest.approx(chances[[3, 4, 5, 6, 8, 1]])
    assert policy.value == pytest.approx(network.predict_values(torch.tensor(frames[None])).item())
    frozen = ["--learning-rate", 1e-9]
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
    outcomes = iter([True, True, False, True] + [False] * 9)
    monkeypatch.setattr(
        PixelLearner, "play_from_the_start", lambda *_: [{"is_success": next(outcomes), "score": 0}]
    )
    flags = ["--phases.empty-steps", 32, "--phases.enemies-steps", 128]
    flags += ["--preset", "classic", "--evaluate-every", 32]
    run = trained("run", *flags, "--steps", 128)
    assert run.load_checkpoint()["learner"]["enemies_from"] == 2
    run = trained("run", "--steps", 192)
    assert played("--model", run.path, "--task", "boss")["episodes"][0]["steps"] > 0


def test_the_classic_preset_is_the_write_ups_recipe():
    recipe = preset(PixelSettings(preset="classic"))
    assert recipe.steps == 55_400_000
    assert (recipe.num_envs, recipe.rollout_steps, recipe.batch_size) == (8, 1024, 128)
    assert (recipe.rewards.forward, recipe.rewards.backward) == (0.05, -0.055)
    policy = CnnPolicy(
        OBSERVATIONS, ACTIONS, lambda _: 0, ortho_init=False, **policy_options(recipe)
    )
    assert policy.pi_features_extractor is not policy.vf_features_extractor
    assert type(policy.pi_features_extractor).__name__ == "NatureCNN"


def test_a_dead_worker_costs_one_line_and_leaves_nothing_behind(trained, refusal, monkeypatch):
    run, others, workers = trained("run", "--steps", 32), {*multiprocessing.active_children()}, []

    def kill_one(_):
        workers[:] = workers or {*multiprocessing.active_children()} - others
        workers[0].kill()
        return {}

    with monkeypatch.context() as patch:
        patch.setattr(PPO, "train_epoch", kill_one)
        assert "--resume" in refusal(
            train.main, "--resume", run.path, "--workers", 2, "--steps", 999
        )
    assert [worker.is_alive() for worker in workers] == [False, False]
    assert trained("run", "--steps", 64, "--workers", 1).load_checkpoint()["step"] >= 64


def test_the_last_weights_are_judged_after_a_signal_too(trained, monkeypatch):
    learn = PPO.train_epoch
    monkeypatch.setattr(PPO, "train_epoch", lambda agent: signal.raise_signal(15) or learn(agent))
    run = trained("run", "--steps", 6400)
    record = run.load_model_record()
    assert record["step"] == run.load_checkpoint()["step"] == 32 and record["merit"]


def test_init_gives_a_classic_run_both_its_networks(trained):
    parent = trained("parent", "--preset", "classic")
    frozen = ["--learning-rate", 1e-12, "--seed", 5, "--init", parent.path]
    ours = trained("child", "--preset", "classic", *frozen).load_model()["networks"]
    for name, theirs in parent.load_model()["networks"].items():
        assert np.array_equal(flat(ours[name]), flat(theirs))


def test_divergence_is_a_failure(tmp_path, refusal):
    (tmp_path / "tiny.toml").write_text(TINY)
    flags = ["--config", tmp_path / "tiny.toml", "--steps", 96, "--out", tmp_path / "run"]
    assert "diverged" in refusal(train.main, *flags, "--learning-rate", 1e30)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--task route --rewards.health 1", "unrecognized --rewards.health"),
        ("--task route --preset classic", "preset has no effect"),
        ("--task route --route elsewhere", "unrecognized --route"),
        ("--task route --search.no-shorten --search.care 9", "search.care has no effect"),
        ("--search.greed 1", "unrecognized --search.greed"),
        ("--network small --phases.boss-steps 9", "no effect with the default preset"),
        ("--evaluate-every 9", "unrecognized --evaluate-every"),
        ("--preset classic --hidden 9", "no effect with the nature network"),
        ("--preset classic --curriculum.seconds 9", "unrecognized --curriculum.seconds"),
        ("--preset classic --task boss --phases.empty-steps 9", "no effect with --task boss"),
        ("--preset classic --network scene", "no scene network"),
        ("--hidden 3", "4 or more"),
        ("--channels 100000", "<= 128"),
        ("--episodes.frame-skip 100000000", "<= 60"),
        ("--num-envs 16384 --rollout-steps 65536", "GB"),
        ("--preset classic --num-envs 16384 --rollout-steps 65536", "GB"),
        ("--detector.num-envs 4096 --detector.rollout-steps 1024 --rollout-steps 65536", "GB"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(refusal, tmp_path, flags, cause):
    assert cause in refusal(train.main, *flags.split(), "--steps", 1, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_workers_error_is_raised_as_it_is(practice):
    with (
        Pool(Explorer, [(practice,)] * 2) as pool,
        pytest.raises(UserError, match="no stage"),
    ):
        pool.map(Explorer.enter, [("ice", None)] * 2)


def test_a_batch_that_does_not_fit_is_refused(refusal):
    assert "batch_size" in refusal(train.main, "--batch-size", 1000)
