"""The teacher, the student, Muon and DAgger's loop."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import minecraft
from minecraft.agents.dagger import MIRRORED_FACTS, DAgger
from minecraft.agents.muon import orthogonalize
from minecraft.agents.network import patches
from minecraft.backends.sim.generator import pool_course
from minecraft.backends.sim.physics import Action
from minecraft.backends.sim.teacher import teach
from minecraft.env import DropVectorEnv
from minecraft.presets import recipe
from minecraft.settings import Preprocessing, Randomization
from shared.checkpoints import tree_checksum

TINY = {"task": "mixed", "observation": {"crop": 16, "above": 0, "border": 0}, "num_envs": 4}
TINY |= {"hidden_size": 8, "gradient_steps": 2, "batch_size": 100, "buffer_size": 300}
TINY |= {"evaluate_every": 200, "eval_episodes": 2}
SMALL = replace(recipe("mixed"), observation=Preprocessing(crop=16, stack=1))


@pytest.mark.parametrize(("task", "least"), [("needle", 0.97), ("dropper", 0.95), ("course", 0.9)])
def test_the_teacher_lands_under_every_variation(task, least):
    envs = DropVectorEnv(100, settings=replace(SMALL, task=task))
    envs.play(lambda _: teach(envs.backend)[0].argmin(axis=1), list(range(100)))
    assert envs.landed.mean() >= least


def test_the_teacher_changes_nothing_and_a_mirrored_fall_gets_mirrored_labels(started):
    labels = []
    for x, action in ((4, Action.LEFT), (-4, Action.RIGHT)):
        vary = Randomization(lag=(2, 2), bobbing=1)
        envs = started(replace(SMALL, vary=vary), pool_course("drop", x, 2))
        envs.step([action])
        before = envs.backend.bodies.tobytes() + envs.backend.keyboards.tobytes()
        labels.append(teach(envs.backend))
        assert before == envs.backend.bodies.tobytes() + envs.backend.keyboards.tobytes()
    (costs, facts), (mirrored_costs, mirrored_facts) = labels
    assert costs.argmin() == Action.LEFT
    assert mirrored_costs[0, [0, 1, 2, 4, 3]] == pytest.approx(costs[0])
    assert mirrored_facts[0] * MIRRORED_FACTS == pytest.approx(facts[0])


@pytest.mark.parametrize("halved", [False, True])
def test_patches_are_those_of_two_strided_convolutions(halved):
    frames = torch.from_numpy(
        np.random.default_rng(0).integers(256, size=(1, 2, 16, 24), dtype="u1")
    )
    with torch.autocast("cpu", enabled=halved):
        rows = patches(frames).float()
    normalised = torch.nn.functional.layer_norm(frames.float(), (16, 24), eps=4.0)
    # The second run of four is the 8x8 square to the right, and its third patch is lower left.
    assert rows[6].numpy() == pytest.approx(normalised[0, :, 4:8, 8:12].flatten().numpy(), abs=0.02)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_muon_keeps_a_matrixs_directions_and_evens_out_their_sizes(shape):
    matrix = torch.from_numpy(np.random.default_rng(0).normal(size=shape)).float()
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    sizes = left.T @ orthogonalize(matrix, torch.float32) @ right.T
    assert sizes.numpy() == pytest.approx(np.eye(8), abs=0.33)
    assert (sizes - sizes.diag().diag()).abs().max() < 1e-3


def test_the_buffer_holds_whole_falls_with_the_actions_that_were_taken():
    dagger = DAgger(replace(SMALL, num_envs=4, buffer_size=300))
    dagger.collect(0)
    steps, arrays = dagger.collect(0), dagger.buffer.arrays
    rows = [4, 5, 0, 1]
    assert arrays["falling"][rows].sum(axis=1).tolist() == dagger.envs.elapsed.tolist()
    assert steps == dagger.envs.elapsed.sum()
    taught = arrays["costs"][:, :-1].argmin(axis=2) == arrays["last_actions"][:, 1:]
    assert taught[arrays["falling"][:, 1:]].all()
    assert [*map(dagger.teacher_share, (0, 10_000, 10**6))] == [1, 0.75, 0]


def test_the_student_learns_its_labels():
    dagger = DAgger(replace(SMALL, task="drop", hidden_size=32, num_envs=2, augment=False))
    dagger.collect(0)
    batch = dagger.buffer.sample(100, dagger.rng)
    first, *_, last = (dagger.update(batch, 0) for _ in range(60))
    assert last["loss"] < first["loss"] / 3
    assert last["facts_loss"] < first["facts_loss"] / 3


def test_a_seed_gives_the_same_weights_resumed_or_not(tmp_path):
    whole = minecraft.learn(**TINY, steps=600, out=tmp_path / "whole")
    half = minecraft.learn(**TINY, steps=250, out=tmp_path / "halves")
    assert tree_checksum(half.load_model()) != tree_checksum(whole.load_model())
    resumed = minecraft.learn(resume=half, steps=600)
    np.testing.assert_equal(*(run.load_checkpoint()["learner"] for run in (whole, resumed)))


def test_the_model_forgets_a_fall_only_when_it_is_reset():
    policy = minecraft.load("general", task="needle")
    observation, _ = policy.make_env().reset(seed=0)
    ratings = []
    for resets in (True, False, True):
        if resets:
            policy.reset()
        policy.act(observation)
        ratings.append(policy.ratings)
    assert ratings[0] == ratings[2] != ratings[1]
    assert (sum(ratings[0].values()), policy.value) == (pytest.approx(1, abs=1e-3), None)


def test_init_goes_on_from_the_shipped_model_on_another_task(tmp_path):
    tiny = {"num_envs": 1, "gradient_steps": 1, "batch_size": 1, "eval_episodes": 0}
    run = minecraft.learn(init="general", task="needle", steps=1, **tiny, out=tmp_path)
    assert minecraft.evaluate(run).success_rate == 1
