"""Stored runs of each format play and resume."""

import shutil
from pathlib import Path

import pytest

from shared.migration import upgrade
from shared.runs import Run
from zork import evaluate, learn, list_models
from zork.settings import DdqnSettings, preset, settings_of

HERE = Path(__file__).parent


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("agent", ["ddqn", "explorer"])
def test_stored_runs_play_and_resume(agent, tmp_path, monkeypatch, traced_once):
    monkeypatch.setattr("zork.agents.ddqn.draw_plots", lambda *_: None)
    monkeypatch.setattr("zork.agents.explorer.trainer.draw_map", lambda *_: None)
    for version in ("format1", "format2"):
        run = Run.open(shutil.copytree(HERE / version / agent, tmp_path / version))
        before, rows = run.load_checkpoint(), run.load_metrics()
        (episode,) = evaluate(run, turns=5 if agent == "ddqn" else 400).episodes
        if agent == "ddqn":
            assert episode.steps == 5
        else:
            assert episode.score == run.load_model_record()["merit"][0] >= 10
        assert contents(run.path) == contents(HERE / version / agent)

        run = learn(resume=run, steps=before["step"] + (20 if agent == "ddqn" else 3000))
        after = run.load_checkpoint()
        assert Run.open(run.path).stored_format == 2 and after["step"] >= before["step"] + 20
        assert run.load_metrics()[: len(rows)] == rows
        if agent == "explorer":
            assert after["learner"]["best_game"][0] >= before["learner"]["route"][2] >= 15
            assert evaluate(run).mean_score >= episode.score
        else:
            old, new = (each["learner"]["optimizer"]["adam/iteration"] for each in (before, after))
            assert 0 < old < new == after["learner"]["counters"][2]
            log = run.file("turns.csv").read_text()
            assert log.startswith((HERE / version / agent / "turns.csv").read_text())


def test_the_target_period_of_format_1_counts_batches():
    old = {"agent": "ddqn", "rewards": "game", "ddqn": {"descents": 6, "target_every": 20}}
    config = {"format": 1, "game": "zork", "settings": old}
    new = {"reward_scheme": "game", "gradient_steps": 6, "target_update_interval": 120}
    assert upgrade("config", config, config)["settings"] == {"agent": "ddqn"} | new


def test_the_shipped_models_are_format_2_and_the_classic_one_is_the_preset():
    runs = {name: Run.find(name, "zork") for name in list_models()}
    assert len(runs) == 6 and {run.stored_format for run in runs.values()} == {2}
    classic = preset(DdqnSettings(preset="classic"))
    classic.preset, classic.story = "classic", "zork1"
    assert settings_of(runs["zork1-classic"]) == classic
