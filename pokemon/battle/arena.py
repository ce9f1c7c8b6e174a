"""Many battles side by side: played to their ends, or one decision at a time for a learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pokemon.battle.knowledge import Member, set_team
from pokemon.battle.policies import Policy, RandomPolicy
from pokemon.battle.sim.engine import play_randomly, start, step
from pokemon.battle.sim.generator import generate
from pokemon.battle.sim.state import BATTLE, PASS, Outcome

CHUNK = 4096
ONLY_PASS = 1 << PASS


@dataclass
class Format:
    """Which battles the seeds stand for."""

    rules: str = "gen1"
    team_size: int = 6
    uneven: float = 0.0
    dummy: bool = False
    teams: tuple[Sequence[Member] | None, Sequence[Member] | None] = (None, None)
    """A side's team, in place of a generated one."""
    in_game: bool = False
    """Side 1 is one of the game's own trainers, rather than a linked player."""

    def begin(
        self, battles: np.ndarray, rows: np.ndarray, seeds: np.ndarray, dice: np.ndarray
    ) -> None:
        """Start in ``rows`` the match-ups of ``seeds``, with their luck seeded by ``dice``."""
        # A generated team is at the mean level of a given one that it faces.
        given = [member.level for team in self.teams if team for member in team]
        level = round(sum(given) / len(given)) if given else 0
        generate(battles, rows, seeds, self.rules == "classic", self.team_size, self.uneven, level)
        battles["dummy"][rows] = self.dummy
        battles["in_game"][rows] |= self.in_game
        if any(self.teams):
            battles[rows] = self._with_teams(battles[rows])
        start(battles, rows, dice)

    def deal(self, seeds: np.ndarray) -> np.ndarray:
        """A new battle for each seed."""
        battles = np.zeros(len(seeds), BATTLE)
        self.begin(battles, np.arange(len(seeds)), seeds, seeds)
        return battles

    def _with_teams(self, battles: np.ndarray) -> np.ndarray:
        for side, team in enumerate(self.teams):
            if team:
                set_team(battles, side, team)
                # The other side expects such a team to be fully trained, as Showdown's are.
                battles["sides"]["assumed_dv"][:, 1 - side] = 15
                battles["sides"]["assumed_effort"][:, 1 - side] = 63
        return battles


def play_out(battles: np.ndarray, ours: Policy, theirs: Policy) -> np.ndarray:
    """Play battles to their ends, and return how many decisions side 0 made in each."""
    decisions = np.zeros(len(battles), np.int64)
    if isinstance(ours, RandomPolicy) and isinstance(theirs, RandomPolicy):
        play_randomly(battles, decisions)
        return decisions
    rows = np.arange(len(battles))
    while len(rows):
        decisions[rows] += battles["sides"]["legal"][rows, 0] != ONLY_PASS
        step(battles, rows, ours.choose(battles, rows, 0), theirs.choose(battles, rows, 1))
        rows = rows[battles["outcome"][rows] == Outcome.UNDECIDED]
    return decisions


def play_series(
    kind: Format, seeds: np.ndarray, ours: Policy, theirs: Policy
) -> tuple[np.ndarray, np.ndarray]:
    """The outcome of each seed's battle, and side 0's decisions in it."""
    outcomes, decisions = [], []
    for first in range(0, len(seeds), CHUNK):
        battles = kind.deal(seeds[first : first + CHUNK])
        decisions.append(play_out(battles, ours, theirs))
        outcomes.append(battles["outcome"].copy())
    return np.concatenate(outcomes), np.concatenate(decisions)


def advance(battles: np.ndarray, actions: np.ndarray, opponent: Policy) -> None:
    """Play side 0's actions, and go on until it has another decision to make or the battle ends."""
    rows = np.arange(len(battles))
    outcomes, legal = battles["outcome"], battles["sides"]["legal"][:, 0]
    while len(rows):
        step(battles, rows, actions, opponent.choose(battles, rows, 1))
        rows = rows[(outcomes[rows] == 0) & (legal[rows] == ONLY_PASS)]
        actions = np.full(len(rows), PASS)
