"""One battle at a time as a Gymnasium environment, for people who bring their own learner."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from pokemon.battle.arena import Format, advance
from pokemon.battle.policies import (
    ONLY_ROW,
    Policy,
    battle_settings,
    load_policy,
    observe,
    run_folder,
)
from pokemon.battle.rewards import reward_terms, standing
from pokemon.battle.settings import BattleRewards, check_rules
from pokemon.battle.sim import features
from pokemon.battle.sim.engine import legal_mask
from pokemon.battle.sim.state import ACTIONS, SLOTS, TEAM, Outcome
from pokemon.battle.telling.log import fighter, narrate, summary
from pokemon.battle.telling.picture import draw_battle
from shared.runs import Run
from shared.settings import override
from shared.training import training_seed

FEATURE_LIMIT = 2000.0
"""No feature is larger. Most are within 2; the largest is a threat over the last hit point."""


class BattleEnv(gymnasium.Env[np.ndarray, np.int64]):
    """Actions 0-3 use a move, 4-9 send out a member, and 10 stays in when no move can be picked.

    ``action_masks()`` and ``info["action_mask"]`` say which are legal; any other ends the battle.
    Classic rules have only the first four. ``reset(seed=s)`` deals ``play.py``'s battle for ``s``.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        rules: str = "gen1",
        team_size: int | None = None,
        opponent: str | None = None,
        network: str = "shared",
        rewards: BattleRewards | Mapping[str, float] | None = None,
        render_mode: str | None = None,
        in_game: bool = False,
    ) -> None:
        """``network="classic"`` gives pokemonBot's 17 numbers in place of our features."""
        classic = rules == "classic"
        team_size = (1 if classic else TEAM) if team_size is None else team_size
        if rules not in ("classic", "gen1") or not 1 <= team_size <= TEAM:
            raise ValueError(f"rules are classic or gen1, and teams have 1 to {TEAM} members")
        if network not in ("shared", "classic"):
            raise ValueError(f"the network is shared or classic, not {network!r}")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"the render modes are ansi and rgb_array, not {render_mode!r}")
        opponent = opponent or ("random" if classic else "greedy")
        check_rules(rules, team_size, network, opponent, in_game)
        if opponent not in ("random", "greedy", "dummy", "model"):
            trained = battle_settings(Run.open(run_folder(opponent), "pokemon"))
            check_rules(rules, team_size, trained.network)
            opponent = str(run_folder(opponent).absolute())
        self.kind = Format(rules, team_size, dummy=opponent == "dummy", in_game=in_game)
        self._opponent_name, self.network, self.render_mode = opponent, network, render_mode
        if not isinstance(rewards, BattleRewards):
            rewards = override(BattleRewards(), rewards or {}, "rewards")
        self.rewards = rewards
        self.actions = SLOTS if classic else ACTIONS
        width = features.CLASSIC_WIDTH if network == "classic" else features.WIDTH
        self.observation_space = gymnasium.spaces.Box(-FEATURE_LIMIT, FEATURE_LIMIT, (width,))
        self.action_space = gymnasium.spaces.Discrete(self.actions)
        self.battles = self.kind.deal(ONLY_ROW)

    @cached_property
    def opponent(self) -> Policy:
        """Loaded at its first move: an async vector forks, which hangs a started TensorFlow."""
        return load_policy(self._opponent_name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        number = training_seed(self.np_random) if seed is None else seed % 2**63
        self.battles = self.kind.deal(np.array([number]))
        return self._observe(), {"action_mask": self.action_masks()}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        before = standing(self.battles)
        advance(self.battles, np.array([action], np.int64), self.opponent)
        outcome = Outcome(self.battles["outcome"][0])
        terms = reward_terms(self.rewards, before, standing(self.battles), self.battles["outcome"])
        paid = {name: float(values[0]) for name, values in terms.items()}
        info = {
            "rewards": paid,
            "action_mask": self.action_masks(),
            "outcome": outcome.name.lower(),
        }
        return self._observe(), sum(paid.values()), outcome != Outcome.UNDECIDED, False, info

    def action_masks(self) -> np.ndarray:
        """Whether each action is legal now."""
        return legal_mask(self.battles, ONLY_ROW, 0)[0, : self.actions]

    def render(self) -> Any:
        """The last turn, and how the two Pokémon that are out stand, in words or as a picture."""
        battle = self.battles[0]
        if self.render_mode == "rgb_array":
            return draw_battle(battle, narrate(battle))
        sides = "  vs  ".join(summary(fighter(battle, side)) for side in range(2))
        return "\n".join([*narrate(battle), sides]) if self.render_mode else None

    def close(self) -> None:
        """Let go of the opponent's network."""
        vars(self).pop("opponent", None)

    def _observe(self) -> np.ndarray:
        return observe(self.battles, ONLY_ROW, 0, self.network)[0]
