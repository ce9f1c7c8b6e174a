"""How often the report names a winner. ``pytest -s`` prints the table in docs/reports.md."""

import functools
import itertools

import numpy as np
import pytest
from scipy import stats

from shared.command.report.contenders import Contender, Contest
from shared.command.report.significance import Sample, compare, sign_flip_p
from shared.command.report.verdict import Verdict
from shared.results import Episode, Model, Result


@functools.cache
def episode(number, score):
    return Episode(1_000_000 + number, score, score == 1, 1)


def verdict(*agents):
    """Each agent is its scores, with a row for each training seed."""

    def result(scores):
        episodes = list(map(episode, range(len(scores)), scores))
        return Result("toy", "walk", "sim", "model", "a toy", episodes, Model("m", 1, "0"))

    contenders = [
        Contender(name, [[result(row)] for row in np.array(rows, float).tolist()])
        for name, rows in zip("abcdefgh", agents, strict=False)
    ]
    return Verdict(Contest({}, contenders))


def winners(rates, episodes, seeds=None, spread=0.0):
    """Who is named in each of 1,000 comparisons. ``spread`` is that of training seeds' rates."""
    rng, names = np.random.default_rng(0), []
    for _ in range(1000):
        agents = [
            rng.random((count, episodes)) < rng.normal(rate, spread, (count, 1))
            for rate, count in zip(rates, seeds or [1] * len(rates), strict=True)
        ]
        if episodes == 200 and not seeds:  # From results to the winner; the others skip a layer.
            names += [winner.name] if (winner := verdict(*agents).winner) else []
        elif (found := compare(*(Sample(each * 1.0, True) for each in agents))).clear:
            names.append("a" if found.mean > 0 else "b")
    print(f"\n{rates}, {episodes} episodes, seeds {seeds}, spread {spread}: ", end="")
    print(f"any {len(names) / 1000:.1%}, the first {names.count('a') / 1000:.1%}")
    return names


@pytest.mark.parametrize("episodes", [5, 20, 50, 200])
def test_equal_agents_seldom_get_a_winner(episodes):
    assert len(winners((0.5, 0.5), episodes)) <= 70


@pytest.mark.parametrize(("episodes", "least"), [(5, 0), (20, 80), (50, 350), (200, 800)])
def test_the_better_agent_is_named_as_episodes_allow(episodes, least):
    names = winners((0.6, 0.4), episodes)
    assert names.count("a") >= least
    assert names.count("b") <= 5


@pytest.mark.parametrize(("seeds", "spread"), [((3, 3), 0), ((3, 3), 0.1), ((3, 1), 0.1)])
def test_lucky_training_seeds_make_no_winner(seeds, spread):
    assert len(winners((0.5, 0.5), 200, seeds, spread)) <= 70


@pytest.mark.parametrize(("spread", "least"), [(0, 800), (0.1, 250)])
def test_the_better_method_is_named_across_training_seeds(spread, least):
    assert winners((0.6, 0.4), 200, (3, 3), spread).count("a") >= least


def test_many_equal_agents_seldom_get_any_clear_pair():
    rng = np.random.default_rng(0)
    verdicts = [verdict(*rng.normal(size=(4, 1, 10))) for _ in range(300)]
    assert sum(any(pair.clear for pair in each.pairs) for each in verdicts) <= 21
    assert (
        "4 agents make 6 pairs, so each difference has a 99.17% interval" in verdicts[0].notes[-1]
    )


def test_the_intervals_are_the_paired_and_welchs():
    first, second = np.random.default_rng(0).normal(size=(2, 3, 12))
    found = compare(Sample(first, True), Sample(second[:2], True))
    paired = stats.ttest_rel(first.mean(0), second[:2].mean(0))
    welch = stats.ttest_ind(first.mean(1), second[:2].mean(1), equal_var=False)
    assert found.episodes.interval == pytest.approx(tuple(paired.confidence_interval()))
    assert found.training_seeds.interval == pytest.approx(tuple(welch.confidence_interval()))


def test_the_sign_flip_test_counts_every_flip():
    differences = np.array([8, 5, 4, -2, 3, 0, 1, -1, 6])
    sums = np.array(list(itertools.product([1, -1], repeat=9))) @ differences
    assert sign_flip_p(differences) == pytest.approx((abs(sums) >= differences.sum()).mean())
    assert sign_flip_p(np.repeat([1, -1], [9, 21])) == pytest.approx(stats.binomtest(9, 30).pvalue)


def test_pairing_finds_a_small_lead_among_episodes_of_very_different_luck():
    luck, noise = np.random.default_rng(0).normal(size=(2, 1, 30))
    assert verdict(100 * luck, 100 * luck + 1 + noise).headline == "b is better than a."


@pytest.mark.parametrize(
    ("first", "second", "headline", "evidence"),
    [
        ([[1]], [[0]], "too few episodes", "1 shared episode: a lead of 100.0 percentage points."),
        ([[9] * 5], [[2] * 5], "too few episodes", "at least 6 episodes"),
        ([[9] * 6], [[2] * 6], "a is better than b", "a lead of 7 in every one"),
        ([[1] * 6], [[0] * 6], "a is better than b", "interval 29.2 to 100.0"),
        ([[0.1 + 0.2] * 50], [[0.3] * 50], "No clear winner", "tie in every one"),
        ([[1] * 4 + [0] * 99], [[0] * 103], "No clear winner", "Ahead in 4 and behind in 0"),
        ([[9] * 9, [1] * 9], [[2] * 9, [3] * 9], "No clear winner", "the lead could be luck"),
        ([[1] * 9] * 2, [[0] * 9] * 2, "No clear winner", "More training seeds"),
        ([[1] * 9] * 3, [[0] * 9] * 3, "a is better than b", "the lead holds"),
    ],
)
def test_small_cases_are_told_plainly(first, second, headline, evidence):
    found = verdict(first, second)
    assert headline in found.headline
    assert evidence in found.evidence(found.pairs[0])


def test_a_winner_must_beat_every_other_agent():
    found = verdict([[0] * 20], [[1] * 20], [[1] * 19 + [0]])
    assert found.headline == "No clear winner: b is better than a, but not clearly better than c."
