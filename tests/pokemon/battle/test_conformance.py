"""Against figures recorded from @pkmn/sim by ``python -m pokemon.tools conformance --record``."""

import statistics

from pokemon.battle import conformance
from pokemon.battle.conformance import Z_LIMIT, compare_figures
from pokemon.battle.dex import MOVE_NAMES


def test_damage_ranges_are_equal():
    ranges = conformance.compare_damage()
    assert len(ranges) > 500
    assert [row for row in ranges if row[1] != row[2]] == []


def test_every_move_has_the_same_effects():
    figures = compare_figures("effects")
    assert {each.trial.partition(",")[0] for each in figures} == set(MOVE_NAMES[1:])
    assert [each for each in figures if abs(each.z) > Z_LIMIT] == []


def test_win_rates_and_lengths_agree_within_sampling_error():
    figures = compare_figures("match_ups", 1000)
    for name in ("win", "loss", "turns"):
        errors = [each.z for each in figures if each.figure == name]
        assert len(errors) > 180
        assert max(map(abs, errors)) < Z_LIMIT
        assert abs(statistics.fmean(errors)) < 3 / len(errors) ** 0.5
        assert statistics.pstdev(errors) < 1.15


def test_the_comparison_notices_a_missing_side_effect(monkeypatch):
    trials = {trial.name: (trial, sums) for trial, sums in conformance.recorded("effects")}
    swapped = (trials["Surf, plain"][0], trials["Ice Beam, plain"][1])
    monkeypatch.setattr(conformance, "recorded", lambda part: [swapped])
    assert "foe freeze" in [each.figure for each in compare_figures("effects") if each.z < -Z_LIMIT]
