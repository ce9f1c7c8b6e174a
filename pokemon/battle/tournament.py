"""Every player against every other: a cross table, and ratings with intervals."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import root
from scipy.special import expit

from pokemon.battle.batch import Format, Strategy, play_series, points_of
from shared.pictures import picture

ELO = 400 / np.log(10)
RESAMPLES = 500


@dataclass
class Standings:
    """A tournament's result, in the order that the players were given."""

    shares: np.ndarray
    """``[i, j]`` is i's share of the points against j, a draw being half a point each."""
    ratings: np.ndarray
    """On the Elo scale, with their mean at 0."""
    intervals: np.ndarray
    """The low and high end of each rating's 95% interval."""


def fit_ratings(points: np.ndarray) -> np.ndarray:
    """Bradley-Terry ratings from the points that each player took off each other one.

    Each pairing is given one drawn game besides, so that a clean sweep has a finite rating.
    """
    points = points + 0.5 * (1 - np.eye(len(points)))

    def gradient(strengths: np.ndarray) -> np.ndarray:
        """Of the log likelihood, less a term that holds the mean at 0."""
        expected = (points + points.T) * expit(strengths[:, None] - strengths)
        return (points - expected).sum(axis=1) - strengths.sum()

    return ELO * root(gradient, np.zeros(len(points)), method="lm").x


def hold_tournament(players: Sequence[Strategy], kind: Format, pairs: int, seed: int) -> Standings:
    """Each two players meet in the same ``pairs`` match-ups, once from each side.

    The intervals come from a bootstrap over those match-ups.
    """
    # Classic match-ups favour side 0 and have no mirror image, so there the players change sides.
    stride = 1 if kind.rules == "classic" else 2
    seeds = seed + seed % stride + stride * np.arange(pairs)
    points = np.zeros((len(players), len(players), pairs))
    for first, second in itertools.permutations(range(len(players)), 2):
        scored = points_of(play_series(kind, seeds, players[first], players[second])[0])
        points[first, second] += scored
        points[second, first] += 1 - scored
    rng, evenly = np.random.default_rng(seed), np.full(pairs, 1 / pairs)
    resampled = [fit_ratings(points @ rng.multinomial(pairs, evenly)) for _ in range(RESAMPLES)]
    shares = np.where(np.eye(len(players)), np.nan, points.mean(axis=2) / 2)
    intervals = np.percentile(resampled, [2.5, 97.5], axis=0).T
    return Standings(shares, fit_ratings(points.sum(axis=2)), intervals)


def _rating_text(standings: Standings, player: int) -> str:
    low, high = standings.intervals[player]
    return f"{standings.ratings[player]:+.0f} ({low:+.0f} to {high:+.0f})"


def cross_table(names: Sequence[str], standings: Standings) -> str:
    """The result as a Markdown table, the best player first."""
    order = np.argsort(-standings.ratings)
    rows = [["Player", "Elo (95% interval)", *(names[other] for other in order)]]
    rows.append(["---"] * len(rows[0]))
    for player in order:
        shares = [
            "" if other == player else f"{standings.shares[player, other]:.1%}" for other in order
        ]
        rows.append([names[player], _rating_text(standings, player), *shares])
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows
    )


def draw_cross_table(names: Sequence[str], standings: Standings, title: str, path: Path) -> None:
    """The same table as a heat map."""
    order, count = np.argsort(-standings.ratings), len(names)
    shares = 100 * standings.shares[np.ix_(order, order)]
    with picture(path, 3 + 0.8 * count, 1.6 + 0.6 * count) as figure:
        axes = figure.add_subplot()
        figure.suptitle(f"The row's share of the points, %\n{title}")
        axes.imshow(shares, cmap="RdBu", vmin=-25, vmax=125, aspect="auto")
        axes.set_xticks(range(count), [names[player] for player in order], rotation=30, ha="right")
        labels = [f"{names[player]}\nElo {_rating_text(standings, player)}" for player in order]
        axes.set_yticks(range(count), labels)
        for row, column in itertools.permutations(range(count), 2):
            axes.text(column, row, f"{shares[row, column]:.1f}", ha="center", va="center")
