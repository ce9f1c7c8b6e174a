"""Stored runs of each format play and resume."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import minecraft
from minecraft.agents.network import weight_shapes
from minecraft.migration import MIGRATION, RENAMES
from minecraft.presets import recipe
from minecraft.settings import MinecraftSettings
from shared.checkpoints import tree_checksum
from shared.runs import Run

LANDING = [4.587451377841104, -1.6898278531194622]
"""Where the stored model comes down on the first unused seed."""


def copy(folder, tmp_path):
    return shutil.copytree(Path(__file__).with_name(folder) / "drop", tmp_path / folder)


def weights(run):
    arrays = run.load_checkpoint()["learner"]["q_network"].values()
    return np.concatenate([array.ravel() for array in arrays])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("stored", ["format1", "format2"])
def test_a_stored_run_plays_unchanged_and_resumes(tmp_path, stored):
    folder = copy(stored, tmp_path)
    files, before = contents(folder), weights(Run.open(folder))
    assert minecraft.evaluate(folder).episodes[0].details["landing"] == pytest.approx(LANDING)
    assert contents(folder) == files
    run = minecraft.learn(resume=folder, steps=60)
    assert (Run.open(folder).stored_format, run.load_checkpoint()["step"]) == (2, 60)
    assert 0 < np.abs(weights(run) - before).max() < 0.1


def test_both_formats_hold_one_run(tmp_path):
    old, new = (Run.open(copy(stored, tmp_path)) for stored in ("format1", "format2"))
    assert old.config["settings"] == new.config["settings"]
    assert tree_checksum(old.load_model()) == tree_checksum(new.load_model())
    np.testing.assert_equal(old.load_checkpoint()["learner"], new.load_checkpoint()["learner"])


@pytest.mark.parametrize(("preset", "network"), [("default", "small"), ("classic", "classic")])
def test_listed_weights_get_the_networks_names(preset, network):
    shapes = weight_shapes(recipe(preset=preset))
    model = MIGRATION.model({"weights": [*shapes.values()]}, {"network": network})
    assert model == {"weights": shapes}


def test_every_new_name_is_a_setting():
    assert set(RENAMES.values()) <= set(vars(MinecraftSettings()))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("--vary.fog 1 --blank", "--vary.fog 1 --policy blind"),
        ("--blank --policy=model", "--policy blind"),
        ("--blank --policy model", "--policy blind --policy blind"),
        ("--no-blank --policy model", "--policy model"),
    ],
)
def test_a_sweeps_play_flags(old, new):
    assert MIGRATION.play_flags(old.split()) == new.split()
