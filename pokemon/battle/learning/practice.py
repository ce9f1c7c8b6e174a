"""The battles that a learner trains in, each replaced by the next as soon as it ends."""

import numpy as np

from pokemon.battle.arena import Format, advance
from pokemon.battle.policies import ModelPolicy, Policy, load_policy, observe
from pokemon.battle.rewards import reward_terms, standing
from pokemon.battle.settings import BattleSettings, check_rules
from pokemon.battle.sim.state import BATTLE, Outcome, check_battles
from shared.checkpoints import Tree


class Practice:
    """Side 0 is the learner's. Its seeds are negative, so that they meet no one else's."""

    def __init__(self, settings: BattleSettings) -> None:
        self.settings = settings
        dummy = settings.opponent == "dummy"
        self.kind = Format(
            settings.rules, settings.team_size, settings.uneven, dummy, in_game=settings.in_game
        )
        self.opponent: Policy = (
            ModelPolicy(settings) if settings.opponent == "self" else load_policy(settings.opponent)
        )
        if isinstance(self.opponent, ModelPolicy):
            check_rules(settings.rules, settings.team_size, self.opponent.settings.network)
        self.battles = np.zeros(settings.battles, BATTLE)
        self.rows = np.arange(settings.battles)
        self.seeds = np.zeros(settings.battles, np.int64)
        self.repeat = np.full(settings.battles, -1)
        """How many times each slot has played its match-up before."""
        self.next_seed = self.next_dice = -(settings.seed + 1) << 40
        self._totals: dict[str, float] = {}
        self._begin(self.rows)

    def observe(self) -> np.ndarray:
        """What the learner sees now."""
        return observe(self.battles, self.rows, 0, self.settings.network)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Make a decision in every battle. Returns the rewards, and which battles ended."""
        before = standing(self.battles)
        advance(self.battles, actions, self.opponent)
        outcomes = self.battles["outcome"].copy()
        terms = reward_terms(self.settings.rewards, before, standing(self.battles), outcomes)
        ended = outcomes != Outcome.UNDECIDED.value
        counts = {"ended": ended, "win_rate": outcomes == Outcome.WIN.value}
        for name, values in (counts | terms).items():
            self._totals[name] = self._totals.get(name, 0.0) + values.sum()
        if ended.any():
            self._begin(np.flatnonzero(ended))
        return np.array(list(terms.values()), np.float32).sum(axis=0), ended

    def figures(self) -> dict[str, float]:
        """The win rate and each reward term, per battle, since the last call that gave any."""
        if not self._totals.get("ended"):
            return {}
        totals, self._totals = self._totals, {}
        ended, wins = totals.pop("ended"), totals.pop("win_rate")
        terms = {f"reward/{name}": total / ended for name, total in totals.items()}
        return {"win_rate": wins / ended} | terms

    def _begin(self, rows: np.ndarray) -> None:
        self.repeat[rows] = (self.repeat[rows] + 1) % self.settings.repeats
        fresh = rows[self.repeat[rows] == 0]
        self.seeds[fresh] = self.next_seed + np.arange(len(fresh))
        self.kind.begin(self.battles, rows, self.seeds[rows], self.next_dice + np.arange(len(rows)))
        self.next_seed += len(fresh)
        self.next_dice += len(rows)

    def state(self) -> Tree:
        """The battles field by field, so that a checkpoint does not depend on their layout."""
        counters = {"next_seed": self.next_seed, "next_dice": self.next_dice}
        return counters | {
            "seeds": self.seeds,
            "repeat": self.repeat,
            "battles": _split(self.battles),
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.next_seed, self.next_dice = int(state["next_seed"]), int(state["next_dice"])
        self.seeds[:], self.repeat[:] = state["seeds"], state["repeat"]
        _join(self.battles, state["battles"])
        check_battles(self.battles)


def _split(records: np.ndarray) -> Tree:
    fields = {name: records[name] for name in records.dtype.names or () if "event" not in name}
    return {
        name: _split(part) if part.dtype.names else part.copy() for name, part in fields.items()
    }


def _join(records: np.ndarray, fields: Tree) -> None:
    for name, part in fields.items():
        if isinstance(part, dict):
            _join(records[name], part)
        else:
            records[name] = part
