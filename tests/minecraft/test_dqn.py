"""The memory, the mirrors, the update and the training loop."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from minecraft import play, train
from minecraft.dqn import trainer
from minecraft.dqn.agent import Agent, Rater
from minecraft.dqn.mirrors import mirrors
from minecraft.dqn.network import build_network
from minecraft.dqn.replay import Batch, Replay
from minecraft.env import Drops
from minecraft.settings import Preprocessing, Randomization, recipe
from minecraft.backends.sim.course import pool_course
from minecraft.backends.sim.physics import PUSH_X, PUSH_Z, Action
from minecraft.backends.sim.simulator import Simulator
from shared import training
from shared.metrics import read_metrics
from shared.runs import Run

TINY = ["--observation.crop", "16", "--dqn.worlds", "8", "--dqn.batch", "8", "--dqn.warm-up", "16"]
TINY += ["--dqn.memory", "160", "--dqn.trial-steps", "160", "--dqn.trial-drops", "4"]


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def run_train(*flags):
    assert train.main([str(flag) for flag in flags]) == 0


def learned(folder):
    run = Run.open(folder)
    arrays = run.load_checkpoint()["learner"]["agent"]["network"] + run.load_model()["weights"]
    return np.concatenate([array.ravel() for array in arrays])


def test_replay_stacks_never_cross_falls_or_the_rings_seam():
    replay = Replay(8, 1, (3, 1, 1))
    ages = [0, 1, 2, 3, 4, 5, 0, 1, 0, 1, 2]  # The second fall is cut off without an end.
    for number, age in enumerate(ages):
        replay.add(number, age, number, 0.0, number == 5)
    batch = replay.sample(200, np.random.default_rng(0))
    stacks = dict(zip(batch.actions, batch.frames[..., 0, 0].tolist(), strict=True))
    assert stacks == {5: [3, 4, 5, 6], 6: [6, 6, 6, 7], 8: [8, 8, 8, 9], 9: [8, 8, 9, 10]}
    assert (batch.ends == (batch.actions == 5)).all()


@pytest.mark.parametrize("mirror", mirrors(32, 32))
def test_a_mirrored_action_leads_to_the_mirrored_frame(mirror):
    def pool_after(action):
        drops = Drops(replace(recipe(), vary=Randomization()))
        drops.start(0, 0, pool_course("drop", 0, 0))
        for _ in range(20):
            drops.step(np.array([action]))
        return torch.from_numpy(drops.observations[0, -1] < 150)

    for action in Action:
        assert torch.equal(mirror.frames(pool_after(action)), pool_after(mirror.actions()[action]))


def test_oblong_frames_are_never_turned():
    frames = torch.zeros(1, 3, 4)
    assert [mirror.frames(frames).shape for mirror in mirrors(3, 4)] == [frames.shape] * 4


def test_targets_by_hand():
    agent = Agent(recipe())
    agent.target.network = lambda frames: torch.tensor([[1.0, 5, 2, 0, 0], [3, 0, 0, 0, 0]])
    wanted = agent.targets(torch.tensor([0.5, -1]), torch.tensor([False, True]), None)
    assert wanted.tolist() == pytest.approx([0.5 + 0.9 * 5, -1])
    assert [agent.exploration(step) for step in (0, 20_000, 10**7)] == pytest.approx(
        [1, 0.525, 0.05]
    )


def test_learns_to_step_towards_a_dark_spot():
    settings = replace(recipe(), observation=Preprocessing(crop=16, stack=1))
    agent, rng = Agent(settings), np.random.default_rng(0)
    frames = np.full((5, 2, 8, 8), 200, np.uint8)
    for action in Action:
        row, column = int(3 - 3 * PUSH_Z[action]), int(3 - 3 * PUSH_X[action])
        frames[action, :, row : row + 2, column : column + 2] = 50
    assert agent.target.rate(frames[:, :1]).argmax(axis=1).tolist() != list(Action)
    for step in range(200):
        spots, actions = rng.integers(5, size=(2, 32))
        rewards = (spots == actions).astype(np.float32)
        agent.learn(Batch(frames[spots], actions, rewards, np.ones(32, bool)), step, rng)
    assert agent.target.rate(frames[:, :1]) == pytest.approx(np.eye(5), abs=0.2)


def test_the_classic_network_is_the_originals_size():
    with torch.device("meta"):
        network = build_network(recipe(preset="classic"))
    assert round(sum(weights.numel() for weights in network.parameters()) / 1e6, 1) == 25.8


def test_a_model_survives_saving(tmp_path):
    first, second = Rater(recipe()), Rater(recipe())
    Run(tmp_path, {}).save_model(first.model(), 0, None)
    second.load_model(Run(tmp_path, {}).load_model())
    frames = np.random.default_rng(0).integers(256, size=(20, 4, 32, 32), dtype=np.uint8)
    assert second.rate(frames) == pytest.approx(first.rate(frames), abs=2e-3)


def test_a_seed_gives_the_same_weights_resumed_or_not(tmp_path):
    flags = [*TINY, "--task", "dropper"]
    run_train(*flags, "--steps", 480, "--out", tmp_path / "whole")
    run_train(*flags, "--steps", 200, "--out", tmp_path / "halves")
    run_train("--resume", tmp_path / "halves", "--steps", 480)
    run_train(*flags, "--steps", 480, "--out", tmp_path / "other", "--seed", 1)
    assert np.array_equal(learned(tmp_path / "whole"), learned(tmp_path / "halves"))
    assert not np.array_equal(learned(tmp_path / "whole"), learned(tmp_path / "other"))


@pytest.mark.parametrize(("last_rate", "kept"), [(0.6, 200), (0.5, 200), (0.4, 160)])
def test_the_last_weights_are_judged_too(tmp_path, monkeypatch, last_rate, kept):
    rates = [0.5, last_rate]
    monkeypatch.setattr(trainer.Learner, "trial", lambda *_: rates.pop(0))
    run_train(*TINY, "--steps", 200, "--out", tmp_path)
    assert (Run.open(tmp_path).load_model_record()["step"], rates) == (kept, [])


@pytest.mark.parametrize("steps", [16, 300])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_divergence_is_a_failure(refusal, tmp_path, steps):
    flags = [*TINY, "--dqn.rate", 1e30, "--steps", steps, "--out", tmp_path]
    assert "diverged" in refusal(train.main, *flags)


def test_a_model_whose_ratings_overflow_gets_no_score(refusal, tmp_path):
    folder = shutil.copytree(Path(train.__file__).with_name("models") / "drop", tmp_path / "run")
    run = Run.open(folder)
    weights = [np.full(array.shape, 1e30, np.float32) for array in run.load_model()["weights"]]
    run.save_model({"weights": weights}, 0, None)
    assert "diverged" in refusal(play.main, "--headless", "--model", folder)


def test_compiling_is_outside_the_minutes(tmp_path, monkeypatch):
    hours, advance = [], Simulator.advance

    def slow_at_first(*arguments):
        hours[:] = [3600]
        advance(*arguments)

    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(hours))
    monkeypatch.setattr(training, "time", clock)
    monkeypatch.setattr(Simulator, "advance", slow_at_first)
    run_train(*TINY, "--minutes", 30, "--steps", 24, "--out", tmp_path)
    assert Run.open(tmp_path).load_checkpoint()["step"] == 24


def test_training_leaves_nothing_in_the_temporary_folder(python, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    assert python("-m", "minecraft.train", *TINY, "--steps", 24).returncode == 0
    assert not list(scratch.iterdir())


def test_a_reward_from_a_file_is_used_and_logged(tmp_path):
    (tmp_path / "a.toml").write_text("[rewards]\nkey = -50\n")
    run_train(*TINY, "--config", tmp_path / "a.toml", "--steps", 16, "--out", tmp_path / "run")
    row = next(row for row in read_metrics(Run.open(tmp_path / "run")) if "reward/key" in row)
    assert -50 <= row["reward/key"] < -20
    assert {f"reward/{name}" for name in vars(recipe().rewards)} <= set(row)


def test_classic_trains_and_plays_at_another_size_and_interval(tmp_path, capsys):
    flags = [
        "--preset",
        "classic",
        "--observation.width",
        64,
        "--observation.height",
        48,
        "--controls.ticks",
        20,
    ]
    run_train(*flags, "--steps", 140, "--out", tmp_path / "run")
    assert any("loss" in row for row in read_metrics(Run.open(tmp_path / "run")))
    assert play.main(["--model", str(tmp_path / "run"), "--headless"]) == 0
    assert "5 steps" in capsys.readouterr().out


def test_init_starts_from_a_shipped_model(tmp_path):
    shipped = Path(train.__file__).with_name("models") / "drop"
    run_train("--init", shipped, "--steps", 1, "--out", tmp_path / "run")
    pairs = (Run.open(folder).load_model()["weights"] for folder in (shipped, tmp_path / "run"))
    assert all(map(np.array_equal, *pairs))


def test_a_format_1_run_plays_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format1") / "drop", tmp_path / "run")
    before = learned(folder)
    assert play.main(["--model", str(folder), "--headless"]) == 0
    run_train("--resume", folder, "--steps", 80)
    assert Run.open(folder).load_checkpoint()["step"] == 80
    assert 0 < np.abs(learned(folder) - before).max() < 0.1
