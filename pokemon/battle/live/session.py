"""What the journey and single battles share: the agent, the live view and the result."""

from dataclasses import dataclass

import numpy as np

from pokemon.backends.gameboy.console import Console
from pokemon.backends.launch import Spectator
from pokemon.battle.dex import SPECIES_NAMES
from pokemon.battle.knowledge import Choice, Foe, Knowledge, Member
from pokemon.battle.live.driver import Fighter, Result
from pokemon.battle.live.settings import LiveSettings
from pokemon.battle.policies import Policy, load_policy
from shared.errors import UserError
from shared.view import View

LONGEST_PAUSE = 120
"""Frames. The game's luck comes from its timing, which the seed varies by pausing."""
VERDICTS = {"win": "Won", "loss": "Lost", "draw": "Escaped", None: "Neither side can win"}


@dataclass
class Session:
    """A running game, its live view and the agent that fights in it."""

    console: Console
    spectator: Spectator
    policy: Policy
    settings: LiveSettings

    def __post_init__(self) -> None:
        if self.settings.starter != "any" and not self.console.cartridge.real:
            raise UserError("the practice cartridge has its own teams; drop --starter")

    def label(self, view: View) -> None:
        """Show a view, headed by what is being played."""
        name = self.console.cartridge.name
        view.status = [f"{name[0].upper()}{name[1:]}, {self.console.name}", *view.status]
        self.spectator.view = view

    def pause(self, generator: np.random.Generator) -> None:
        """Let a seeded number of frames pass."""
        self.console.wait(int(generator.integers(LONGEST_PAUSE)))

    def fight(self, seed: int) -> Result:
        """Fight the battle that has begun, and announce its end."""
        self.label(View(status=["A battle begins"]))
        result = Fighter(self.console, self.policy, seed, self._show).fight()
        self.spectator.announce(VERDICTS[result.outcome])
        return result

    def _show(self, knowledge: Knowledge, choice: Choice) -> None:
        own, foe = knowledge.team[knowledge.active], knowledge.foe
        status = [
            f"Battle agent ({self.settings.policy}), --read {self.settings.read}",
            f"{SPECIES_NAMES[own.species]} L{own.level}, {own.hp}/{own.max_hp} HP",
            f"against {SPECIES_NAMES[foe.species]} L{foe.level}, {foe.hp_share:.0%}",
        ]
        if not self.console.cartridge.real:
            status.append("(Each robot counts as a species.)")
        self.label(
            View(
                status=status,
                ratings=choice.ratings,
                ratings_title=self.policy.ratings_title,
                chosen=[choice.label],
                probabilities=self.policy.probabilities,
            )
        )


def ready_policy(settings: LiveSettings) -> Policy:
    """The battle agent, past the slow first decision that compiles it."""
    policy = load_policy(settings.policy, settings.model)
    policy.decide(Knowledge([Member(1, 5, [1])], Foe(1, 5)))
    return policy


def battle_details(result: Result) -> dict[str, object]:
    """A battle's keys in the result file."""
    return {
        "outcome": result.outcome or "draw",
        "finished": result.outcome is not None,
        "choices": result.choices,
        "messages": result.messages,
    }
