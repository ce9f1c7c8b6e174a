import json

import numpy as np
import pytest

from pokemon import tools
from pokemon.battle.tournament import fit_ratings


def test_ratings_by_hand():
    # With the added draw, 3 points to 1: the Elo gap for odds of three is 400 log10(3).
    assert fit_ratings(np.array([[0, 2.5], [0.5, 0]])) == pytest.approx([95.42, -95.42], abs=0.01)
    sweep = fit_ratings(np.triu(np.full((5, 5), 100_000.0), 1))
    assert np.isfinite(sweep).all()
    assert (np.diff(sweep) < -1000).all()


def test_a_tournament_rates_and_draws(tmp_path, capfd, refusal):
    table, picture = tmp_path / "table.json", tmp_path / "table.png"
    flags = ["tournament", "random", "greedy", "battle-1v1-ppo", "--team-size", "1"]
    flags += ["--battles", "1000", "--json", str(table), "--picture", str(picture)]
    assert tools.main(flags) == 0
    found = json.loads(table.read_text())
    assert found["elo"] == sorted(found["elo"])
    assert all(
        low < elo < high for elo, (low, high) in zip(found["elo"], found["elo_ci95"], strict=True)
    )
    assert found["shares"][0][1] + found["shares"][1][0] == pytest.approx(1)
    assert found["shares"][0][0] is None
    assert "| greedy |" in capfd.readouterr().out
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "2 to 16" in refusal(tools.main, "tournament", "greedy")


@pytest.mark.parametrize(
    "flags", ["--picture table.jpg", "--json .", "--json a.png --picture a.png"]
)
def test_a_tournaments_outputs_are_checked_first(tmp_path, monkeypatch, refusal, flags):
    monkeypatch.chdir(tmp_path)
    assert "cannot write" in refusal(tools.main, "tournament", "random", "nobody", *flags.split())
