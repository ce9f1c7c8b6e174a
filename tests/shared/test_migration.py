import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from shared import files
from shared.checkpoints import load_tree, save_tree
from shared.command.plan import read_plan
from shared.command.store import SweepStore
from shared.migration import Migration
from shared.runs import Run


class ToyMigration(Migration):
    def renames(self, old):
        return {"walk": "", "walk.pace": "rate", "reward": "rewards", "gone": None}

    def scales(self, renamed):
        return {"period": 3}

    def model(self, model, settings):
        return {"weights": [model["vector"]]}

    def learner(self, state, settings):
        return self.model(state, settings) | {"generator": state["generator"]}

    def metrics(self, settings):
        return {"miss": "error", "prize": "reward"}

    def play_flags(self, flags):
        return [flag.replace("--old", "--new") for flag in flags]


@pytest.fixture(autouse=True)
def toy_migration(monkeypatch):
    monkeypatch.setattr("shared.migration._migration", lambda game: ToyMigration())


@pytest.fixture
def old_run(train):
    """A toy run of 4 steps, under other names in every file."""
    train("--steps", 4, "--rate", 0.3, "--out", "old")
    settings = {"steps": 4, "walk": {"pace": 0.3, "note": "a"}, "reward": {"goal": 1}, "gone": 1}
    config = {"format": 1, "game": "toy", "settings": settings}
    Path("old/config.json").write_text(json.dumps(config))
    Path("old/metrics.csv").write_text("step,seconds,miss,prize/goal\n0,0,7,1\n")
    for name, key in (("model", "model"), ("checkpoint", "learner")):
        path = Path(f"old/{name}.safetensors")
        tree = load_tree(path, name, 10**6)
        tree[key]["vector"] = tree[key].pop("weights")[0]
        del tree["format"]
        save_tree(path, tree)
    return Path("old")


def test_opening_an_old_run_renames_everything_and_writes_nothing(old_run):
    before = {path: path.read_bytes() for path in old_run.glob("*.*")}
    run = Run.open(old_run)
    assert run.config["settings"] == {"steps": 4, "rate": 0.3, "note": "a", "rewards": {"goal": 1}}
    assert run.load_metrics() == [{"step": 0, "seconds": 0, "error": 7, "reward/goal": 1}]
    assert np.array_equal(run.load_model()["weights"], run.load_checkpoint()["learner"]["weights"])
    assert {path: path.read_bytes() for path in old_run.glob("*.*")} == before


def test_a_resume_killed_after_any_write_of_the_upgrade_still_resumes(old_run, train, monkeypatch):
    moments, replace = [], Path.replace

    def replace_and_copy(partial, target):
        replace(partial, target)
        scratch = shutil.ignore_patterns(f"{files.SCRATCH_PREFIX}*")
        moments.append(shutil.copytree(old_run, Path(str(len(moments))), ignore=scratch))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_copy)
        train("--resume", old_run, "--steps", 9)
    assert len(moments) >= 4
    train("--steps", 9, "--rate", 0.3, "--out", "whole")
    for folder in moments:
        train("--resume", folder, "--steps", 9)
        run = Run.open(folder)
        assert (run.stored_format, run.load_metrics()[0]["error"]) == (2, 7)
        np.testing.assert_equal(run.load_model(), Run.open(Path("whole")).load_model())


def test_an_old_sweep_goes_on_under_the_new_names():
    plan = {"game": "toy", "trials": 2, "play_flags": ["--old"], "settings": {"reward.goal": 2}}
    search = {"walk.pace": [0.1, 0.2], "period": {"low": 1, "high": 4}}
    trials = [{"values": {"walk.pace": 0.2, "period": 2}}]
    state = {"format": 1, "name": "a", "plan": plan | {"search": search}}
    Path("out/trial-000-seed-0").mkdir(parents=True)
    Path("out/sweep.json").write_text(json.dumps(state | {"trials": trials}))
    Path("s.toml").write_text(
        "game = 'toy'\ntrials = 2\nplay_flags = ['--new']\n"
        "settings.rewards.goal = 2\nsearch.rate = [0.1, 0.2]\nsearch.period = {low = 3, high = 12}"
    )
    store = SweepStore(Path("out"), read_plan(Path("s.toml")))
    assert [trial.values for trial in store.state.trials] == [{"rate": 0.2, "period": 6}]
