"""Runs of every format play and resume."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import megaman
from megaman.agents.ppo_scenes.features import MARKS
from megaman.backends.cartridge import FIRST_EDITION
from megaman.migration import CRITIC, EMBED, NEVER, OLD_OBJECT
from megaman.stage.tiles import Tile
from shared.checkpoints import load_tree
from shared.migration import upgrade
from shared.runs import CHECKPOINT, Run
from shared.values import flatten

HERE = Path(__file__).parent


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("format", ["format1", "format2"])
@pytest.mark.parametrize(
    ("name", "task"), [("policy", "boss"), ("scene", "stage"), ("route", "route")]
)
def test_a_run_plays_unchanged_and_resumes(tmp_path, format, name, task):
    folder = shutil.copytree(HERE / format / name, tmp_path / name)
    policy, step = megaman.load(folder), Run.open(folder).load_checkpoint()["step"]
    policy.keywords["limit_seconds"] = 1
    assert megaman.evaluate(policy).task == task
    assert contents(folder) == contents(HERE / format / name)
    run = Run.open(megaman.learn(resume=folder, steps=step + 1).path)
    assert run.stored_format == 2 and run.load_checkpoint()["step"] > step
    assert "eyes" not in (folder / "metrics.csv").read_text()
    assert not any(b"dawdle" in path.read_bytes() for path in folder.glob("*.*"))


@pytest.mark.parametrize("name", ["policy", "scene"])
def test_migrated_weights_are_those_that_the_same_command_learns(name):
    old, new = (
        Run.open(HERE / format / name).load_checkpoint() for format in ("format1", "format2")
    )
    old, new = (flatten(each["learner"]["agent"]) for each in (old, new))
    assert old.keys() == new.keys()
    assert all(np.allclose(old[key], new[key], atol=1e-2) for key in old if "weights" in key)


def test_a_resume_keeps_what_was_learned_and_a_renamed_term_keeps_its_value():
    run, stored = Run.open(HERE / "format2" / "scene"), HERE / "format2" / "scene" / CHECKPOINT
    old, new = load_tree(stored, "checkpoint", 10**7)["learner"], run.load_checkpoint()["learner"]
    assert run.config["settings"]["rewards"]["idle"] == -0.05
    assert new["warmup"] == old["envs"][0]["warmup"] and "envs" not in new
    before, after = (each["detector"]["weights"]["cells.bias"] for each in (old, new))
    assert after.tolist() == [*before[:6], *[NEVER] * (len(Tile) - 4), *before[6:]]
    before, after = (each["agent"]["weights"][CRITIC] for each in (old, new))
    wait = len(before) + MARKS + 4
    assert not after[:, wait].any() and np.array_equal(np.delete(after, wait, axis=1), before)
    before, after = (each["agent"]["weights"][EMBED] for each in (old, new))
    assert np.array_equal(after[:, :OLD_OBJECT], before) and not after[:, OLD_OBJECT:].any()
    assert run.config["settings"]["memory"] is False


def test_a_sweeps_settings_are_renamed():
    settings = {"learning.batch": 64, "drills.guidance": 5, "seeing.rate": 0.1}
    settings["rewards.dawdle"] = -1
    plan = {"search": {"learning.network": ["small"]}, "play_flags": []}
    stored = {"plan": plan, "trials": [], "name": "sweep"}
    plan = upgrade("sweep", stored, {"game": "megaman", "settings": settings})["plan"]
    renamed = {"batch_size": 64, "curriculum.guidance": 5, "detector.learning_rate": 0.1}
    renamed["rewards.idle"] = -1
    assert (plan["settings"], plan["search"]) == (renamed, {"network": ["small"]})


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("yard-route", {}),
        ("practice-game-route", {}),
        ("practice-game-route", {"stage": "dock"}),
    ],
)
def test_a_route_on_the_first_practice_cartridge_stays_on_it_and_still_clears(name, keywords):
    route = megaman.load(FIRST_EDITION / name, **keywords)
    assert route.settings.rom == "practice-1" and megaman.evaluate(route).success_rate == 1


def test_a_run_that_named_a_shipped_practice_route_resumes_along_the_one_of_its_cartridge(tmp_path):
    folder = shutil.copytree(HERE / "format2" / "scene", tmp_path / "run")
    config = json.loads((folder / "config.json").read_text())
    config["settings"]["route"] = "yard-route"
    (folder / "config.json").write_text(json.dumps(config))
    step = Run.open(folder).load_checkpoint()["step"]
    run = megaman.learn(resume=folder, steps=step + 1)
    assert Path(run.config["settings"]["route"]) == FIRST_EDITION / "yard-route"
    assert run.load_checkpoint()["step"] > step
