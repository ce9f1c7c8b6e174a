"""The default recipe: both halves learn, and a run repeats, resumes and plays."""

import itertools

import numpy as np
import pytest
from stable_baselines3.common.policies import BasePolicy

from megaman import train
from megaman.ppo.network import probabilities
from megaman.scene import eyes, machines, scenes
from megaman.scene.policy import chances, rebuild
from megaman.scene.trainer import Learner
from megaman.settings import MODELS, Learning, MegaManSettings, preset
from shared.metrics import read_metrics
from shared.runs import Run
from shared.training import Training

TINY = """
[learning]
channels = 2
hidden = 16
environments = 3
rollout = 16
batch = 24
[drills]
seconds = 2
[seeing]
consoles = 2
rollout = 1
"""
AN_UPDATE = 3 * 16 + 2


@pytest.fixture
def trained(tmp_path):
    """``trained(name, updates, *flags)`` starts a tiny run, or resumes the one of that name."""
    (tmp_path / "tiny.toml").write_text(TINY)

    def run(name, updates, *flags):
        folder = tmp_path / name
        new = ["--out", folder, "--config", tmp_path / "tiny.toml", "--workers", 1]
        place = ["--resume", folder] if folder.exists() else new
        assert train.main([*map(str, (*place, "--steps", updates * AN_UPDATE, *flags))]) == 0
        return Run.open(folder)

    return run


def weights(run):
    model = run.load_model()
    return np.concatenate([*map(np.ravel, model["brain"] + model["eyes"])])


def test_a_seed_gives_the_same_weights_resumed_or_not(trained, monkeypatch):
    whole = trained("whole", 6)
    with monkeypatch.context() as patch:
        patch.setattr(Training, "interrupted", property(lambda self: self.step >= 3 * AN_UPDATE))
        assert trained("parts", 6).load_checkpoint()["step"] == 3 * AN_UPDATE
    assert np.array_equal(weights(trained("parts", 6)), weights(whole))
    assert not np.array_equal(weights(trained("other", 6, "--seed", 1)), weights(whole))
    logged = {name for row in read_metrics(whole) for name in row}
    assert {"reward/health", "ending/stalled", "eyes/player", "loss/imitation"} <= logged


@pytest.fixture
def schedules(monkeypatch):
    """After each update: the shares of the rates, entropy, guidance and health's cost in force."""
    seen, update = [], Learner.update

    def watched(learner, *arguments):
        yield from update(learner, *arguments)
        agent, rewards = learner.agent, learner.crew._local.rehearsal.rewards
        left = agent.policy.optimizer.param_groups[0]["lr"] / 1e-3
        assert learner.optimizer.param_groups[0]["lr"] == pytest.approx(3e-3 * left)
        assert agent.ppo.ent_coef == pytest.approx(learner.settings.learning.entropy * left)
        assert agent.policy.guidance == pytest.approx(0.1 * left)
        seen.append((round(left, 3), round(rewards.health / 0.3, 3), round(rewards.death / -4, 3)))

    monkeypatch.setattr(Learner, "update", watched)
    return seen


QUARTERS = [(1, 0.25, 0.25), (0.755, 1, 0.438), (0.51, 1, 0.625), (0.265, 1, 0.812)]


def test_schedules_follow_steps_and_init_pays_in_full(trained, schedules):
    parent = trained("parent", 4, "--learning.entropy", 0)
    assert schedules == QUARTERS
    trained("parent", 8)
    assert schedules[4] == (0.51, 1, 0.812)
    trained("child", 2, "--init", parent.path)
    assert schedules[8:] == [(1, 1, 1), (0.51, 1, 1)]
    trained("fixed", 2, "--learning.anneal-steps", 0, "--drills.growing-steps", 2 * AN_UPDATE)
    assert schedules[10:] == [(1, 0.25, 0.25), (1, 0.625, 0.344)]


def test_schedules_follow_minutes(trained, schedules, monkeypatch):
    monkeypatch.setattr(Training, "seconds", property(lambda self: 15 * self.step / AN_UPDATE))
    trained("run", 1000, "--minutes", 1)
    assert schedules == QUARTERS


def test_compiling_is_over_before_the_clock_runs(trained, monkeypatch):
    functions = machines.advance, scenes.read_scene, eyes._labels, eyes._list_things
    compiled, proceed, compile_all = [], Training.proceed, Learner.compile
    clock = itertools.count(0, 1e-4)
    late = []

    def counted(training):
        compiled.append([len(function.signatures) for function in functions])
        return proceed(training)

    monkeypatch.setattr("time.monotonic", lambda: next(clock) + 600 * len(late))
    monkeypatch.setattr(Learner, "compile", lambda learner: late.append(compile_all(learner)))
    monkeypatch.setattr(Training, "proceed", counted)
    assert trained("run", 2, "--minutes", 1).load_checkpoint()["step"] == 2 * AN_UPDATE
    assert late and all(compiled[0]) and compiled[0] == compiled[-1]


@pytest.mark.parametrize("rate", ["--learning.rate", "--seeing.rate"])
def test_divergence_of_either_half_is_a_failure(trained, tmp_path, refusal, rate):
    flags = ["--config", tmp_path / "tiny.toml", "--workers", 1, "--out", tmp_path / "run"]
    assert "diverged" in refusal(train.main, *flags, "--steps", 4 * AN_UPDATE, rate, 1e30)


def test_another_number_of_workers_goes_on_from_a_checkpoint(trained):
    trained("run", 1)
    trained("run", 2, "--workers", 2)
    checkpoint = trained("run", 3, "--workers", 1).load_checkpoint()
    assert checkpoint["step"] == 3 * AN_UPDATE
    assert [seat["steps"] for seat in checkpoint["learner"]["rehearsal"]] == [3 * 16] * 3


def test_a_run_starts_from_another_and_is_a_stable_baselines3_policy(trained, refusal):
    parent = trained("parent", 1)
    frozen = ["--learning.rate", 1e-12, "--seed", 5, "--init", parent.path]
    ours, theirs = (run.load_model()["brain"] for run in (trained("child", 1, *frozen), parent))
    assert all(np.allclose(a, b, atol=1e-8) for a, b in zip(ours, theirs, strict=True))
    policy = rebuild(Learning(channels=2, hidden=16), parent.load_model())
    view = policy.observation_space.sample()
    action, _ = policy.predict(view)
    batch = {key: part[None] for key, part in view.items()}
    assert chances(policy, view) == pytest.approx(probabilities(policy, batch, None)[0], abs=1e-6)
    assert isinstance(policy, BasePolicy) and policy.action_space.contains(action)
    assert "names a route" in refusal(train.main, "--init", MODELS / "yard-route", "--steps", 1)


def test_the_brain_learns_to_advance_and_the_eyes_to_find_him(tmp_path):
    flags = ["--steps", "40000", "--seeing.consoles", "16", "--seeing.rollout", "6"]
    flags += ["--seeing.batch", "8", "--learning.channels", "8", "--learning.hidden", "64"]
    assert train.main([*flags, "--workers", "1", "--out", str(tmp_path / "run")]) == 0
    rows = read_metrics(Run.open(tmp_path / "run"))

    def late(name):
        return np.mean([row[name] for row in rows if name in row and row["step"] > 30_000])

    assert late("eyes/player") > 0.5 and late("eyes/tiles") > 0.9
    assert late("reward/forward") + late("reward/backward") > 0.3


def test_the_boss_recipe_keeps_within_the_write_ups_steps():
    recipe = preset(MegaManSettings(task="boss"))
    learning, seeing = recipe.learning, recipe.seeing
    an_update = learning.environments * learning.rollout + seeing.consoles * seeing.rollout
    assert recipe.steps + an_update <= 400_000
