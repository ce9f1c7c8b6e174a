"""The replay buffer, the symmetries, the update and the training loop."""

import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from minecraft import evaluate, learn, play, train
from minecraft.agents.dqn import DQN
from minecraft.agents.network import count_weights
from minecraft.agents.replay import Batch, ReplayBuffer
from minecraft.agents.symmetry import symmetries
from minecraft.agents.trained import TrainedNetwork
from minecraft.backends.sim.generator import pool_course
from minecraft.backends.sim.physics import PUSH_X, PUSH_Z, Action
from minecraft.backends.sim.simulator import Simulator
from minecraft.policies import MODELS
from minecraft.presets import recipe, task_settings
from minecraft.settings import Preprocessing
from shared import training
from shared.checkpoints import tree_checksum
from shared.flags import to_flags
from shared.runs import Run

TINY = {"observation": {"crop": 16, "shrink": 2, "above": 0, "border": 0}, "num_envs": 8}
TINY |= {"batch_size": 8, "learning_starts": 16}
TINY |= {"hidden_size": 16, "buffer_size": 160, "evaluate_every": 160, "eval_episodes": 4}


def learned(run):
    return tree_checksum(run.load_checkpoint()["learner"]["q_network"]), tree_checksum(
        run.load_model()
    )


def trained_q(dqn, folder):
    run = Run(folder, {})
    run.save_model(dqn.model(), 0, None)
    return TrainedNetwork(dqn.settings, run)


def test_replay_stacks_never_cross_falls_or_the_rings_seam():
    buffer = ReplayBuffer(8, 1, (3, 1, 1))
    ages = [0, 1, 2, 3, 4, 5, 0, 1, 0, 1, 2]  # The second fall is cut off without an end.
    for number, age in enumerate(ages):
        buffer.add(number, age, number, 0.0, number == 5)
    batch = buffer.sample(200, np.random.default_rng(0))
    stacks = dict(zip(batch.actions, batch.frames[..., 0, 0].tolist(), strict=True))
    assert stacks == {5: [3, 4, 5, 6], 6: [6, 6, 6, 7], 8: [8, 8, 8, 9], 9: [8, 8, 9, 10]}
    assert (batch.terminated == (batch.actions == 5)).all()


@pytest.mark.parametrize("symmetry", symmetries(task_settings()))
def test_a_transformed_action_leads_to_the_transformed_frame(started, symmetry):
    def pool_after(action):
        envs = started(task_settings(), pool_course("drop", 0, 0))
        for _ in range(20):
            envs.step([action])
        return torch.from_numpy(envs.frames[0, -1] < 150)

    for action in Action:
        expected = pool_after(symmetry.actions()[action])
        assert torch.equal(symmetry.frames(pool_after(action)), expected)


def test_oblong_frames_are_never_turned():
    frames, settings = (
        torch.zeros(1, 3, 4),
        replace(task_settings(), observation=Preprocessing(64, 48, 0, 16)),
    )
    assert [each.frames(frames).shape for each in symmetries(settings)] == [frames.shape] * 4


def test_td_targets_and_schedules_by_hand():
    dqn = DQN(task_settings())
    dqn.target_network = lambda frames: torch.tensor([[1.0, 5, 2, 0, 0], [3, 0, 0, 0, 0]])
    td_target = dqn.td_target(torch.tensor([0.5, -1]), torch.tensor([False, True]), None)
    assert td_target.tolist() == pytest.approx([0.5 + 0.9 * 5, -1])
    assert [*map(dqn.epsilon, (0, 20_000, 10**7))] == pytest.approx([1, 0.525, 0.05])
    assert [*map(dqn.learning_rate, (0, 225_000, 10**7))] == pytest.approx([1e-3, 10**-3.5, 1e-4])


def test_learns_to_step_towards_a_dark_spot(tmp_path):
    dqn = DQN(replace(task_settings(), observation=Preprocessing(crop=16, stack=1)))
    frames = np.full((5, 2, 8, 8), 200, np.uint8)
    for action in Action:
        row, column = int(3 - 3 * PUSH_Z[action]), int(3 - 3 * PUSH_X[action])
        frames[action, :, row : row + 2, column : column + 2] = 50
    assert trained_q(dqn, tmp_path)(frames[:, :1]).argmax(axis=1).tolist() != list(Action)
    for step in range(200):
        spots, actions = dqn.rng.integers(5, size=(2, 32))
        rewards = (spots == actions).astype(np.float32)
        dqn.update(Batch(frames[spots], actions, rewards, np.ones(32, bool)), step)
    assert trained_q(dqn, tmp_path)(frames[:, :1]) == pytest.approx(np.eye(5), abs=0.2)


def test_the_classic_network_is_the_originals_size():
    assert round(count_weights(recipe(preset="classic")) / 1e6, 1) == 25.8


def test_a_model_survives_saving(tmp_path):
    dqn = DQN(replace(task_settings(), augment=False))
    frames = np.random.default_rng(0).integers(256, size=(20, 4, 32, 32), dtype=np.uint8)
    expected = dqn.target_network(torch.from_numpy(frames)).numpy()
    assert trained_q(dqn, tmp_path)(frames) == pytest.approx(expected, abs=2e-3)


def test_a_seed_gives_the_same_weights_resumed_or_not(tmp_path):
    whole = learn(**TINY, task="dropper", steps=336, out=tmp_path / "whole")
    half = learn(**TINY, task="dropper", steps=200, out=tmp_path / "halves")
    other = learn(**TINY, task="dropper", steps=200, out=tmp_path / "other", seed=1)
    assert learned(half)[0] != learned(other)[0]
    assert learned(learn(resume=half, steps=336)) == learned(whole)


@pytest.mark.parametrize(("last_rate", "kept"), [(0.6, 24), (0.5, 24), (0.4, 16)])
def test_the_last_weights_are_judged_too(tmp_path, monkeypatch, last_rate, kept):
    rates = [0.5, last_rate]
    monkeypatch.setattr(DQN, "evaluate", lambda *_: rates.pop(0))
    run = learn(**TINY | {"evaluate_every": 16}, steps=24, out=tmp_path)
    assert (run.load_model_record()["step"], rates) == (kept, [])


@pytest.mark.parametrize("steps", [16, 300])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_divergence_is_a_failure(refusal, tmp_path, steps):
    flags = [*to_flags(TINY), "--learning-rate", 1e30, "--steps", steps, "--out", tmp_path]
    assert "diverged" in refusal(train.main, *flags)


def test_a_model_whose_q_values_overflow_gets_no_score(refusal, tmp_path):
    run = Run.open(shutil.copytree(MODELS / "drop", tmp_path / "run"))
    weights = run.load_model()["weights"]
    huge = {name: np.full(array.shape, 1e30, np.float32) for name, array in weights.items()}
    run.save_model({"weights": huge}, 0, None)
    assert "diverged" in refusal(play.main, "--headless", "--model", run.path)


def test_compiling_is_outside_the_minutes(tmp_path, monkeypatch):
    hours, step = [], Simulator.step

    def slow_at_first(*arguments):
        hours[:] = [3600]
        step(*arguments)

    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(hours))
    monkeypatch.setattr(training, "time", clock)
    monkeypatch.setattr(Simulator, "step", slow_at_first)
    assert learn(**TINY, minutes=30, steps=24, out=tmp_path).load_checkpoint()["step"] == 24


def test_training_leaves_nothing_in_the_temporary_folder(tmp_path, monkeypatch):
    from torch._inductor.runtime.cache_dir_utils import cache_dir

    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", "")  # So that the test's value is undone.
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR")
    adam = torch.optim.Adam

    def first_in_its_process(*arguments, **keywords):
        cache_dir()
        return adam(*arguments, **keywords)

    monkeypatch.setattr(torch.optim, "Adam", first_in_its_process)
    learn(**TINY, steps=24, out=tmp_path / "run")
    assert not list(scratch.iterdir())


def test_a_reward_from_a_file_is_used_and_logged(tmp_path):
    (tmp_path / "a.toml").write_text("[rewards]\nkey = -50\n")
    run = learn(**TINY, config=tmp_path / "a.toml", steps=16, out=tmp_path / "run")
    row = next(row for row in run.load_metrics() if "reward/key" in row)
    assert -50 <= row["reward/key"] < -20
    assert {f"reward/{name}" for name in vars(recipe().rewards)} <= set(row)


def test_classic_trains_and_plays_at_another_size_and_interval(tmp_path):
    flags = "--preset classic --observation.width 64 --observation.height 48 --controls.ticks 20"
    assert train.main([*flags.split(), "--steps", "132", "--out", str(tmp_path)]) == 0
    assert any("loss" in row for row in Run.open(tmp_path).load_metrics())
    assert evaluate(tmp_path).episodes[0].steps == 5


def test_init_starts_from_a_shipped_model(tmp_path):
    run = learn(init="drop", steps=1, eval_episodes=0, out=tmp_path)
    np.testing.assert_equal(run.load_model(), Run.open(MODELS / "drop").load_model())


def test_init_takes_the_view_of_its_run(tmp_path):
    stored = Path(__file__).with_name("format2") / "drop"
    run = learn(init=stored, steps=1, eval_episodes=0, out=tmp_path)
    np.testing.assert_equal(run.load_model(), Run.open(stored).load_model())


def test_a_bobbing_view_is_only_mirrored():
    assert [each.actions() for each in symmetries(recipe())] == [[0, 1, 2, 3, 4], [0, 1, 2, 4, 3]]


def test_colour_frames_come_out_of_the_buffer_as_they_were_seen():
    dqn = DQN(replace(recipe("course", agent="dqn"), num_envs=1, buffer_size=20, augment=False))
    seen, inputs = [], []
    for _ in range(6):
        dqn.collect(0)
        seen.append(dqn.envs.frames[0].tobytes())
    dqn.target_network.register_forward_pre_hook(lambda _, given: inputs.extend(given[0].numpy()))
    dqn.update(dqn.buffer.sample(40, dqn.rng), 0)
    assert {each.tobytes() for each in inputs} == set(seen[:-1])
