"""Ways of choosing a command. Baselines and models are played through the same interface."""

from typing import NamedTuple, Protocol

import numpy as np

from zork.env import Observation
from zork.explorer.experience import STOP
from zork.language.commands import Phrasebook


class Decision(NamedTuple):
    """A command, and the ratings that it was chosen by."""

    command: str
    ratings: dict[str, float]


class Policy(Protocol):
    """Plays one episode at a time, from observations alone."""

    peeks: bool
    """Whether it reads the surroundings and the inventory, which take a rolled-back look."""
    measure: str
    """What its ratings are."""

    def begin(self, seed: int) -> None:
        """Forget the last episode."""

    def decide(self, observation: Observation) -> Decision:
        """Suggest a command."""

    def played(self, command: str) -> None:
        """Learn which command was given, which a person may have chosen instead."""


class RandomPolicy:
    """Picks from the commands that an agent would be offered: evenly, or by Word2Vec."""

    peeks = True
    measure = "chance"

    def __init__(self, phrasebook: Phrasebook, *, weighted: bool) -> None:
        self.phrasebook, self.weighted = phrasebook, weighted
        self.begin(0)

    def begin(self, seed: int) -> None:
        """Seed the choices."""
        self.generator = np.random.default_rng(seed)

    def decide(self, observation: Observation) -> Decision:
        """Draw a command."""
        menu = self.phrasebook.menu(observation["surroundings"], observation["inventory"])
        count = len(menu.commands)
        index = menu.sample(self.generator) if self.weighted else self.generator.integers(count)
        chances = menu.weights.tolist() if self.weighted else [1 / count] * count
        return Decision(menu.commands[index], dict(zip(menu.commands, chances, strict=True)))

    def played(self, command: str) -> None:
        """Nothing is remembered."""


class FixedList:
    """Scripted: types the same commands whatever the story answers, and then stops."""

    peeks = False
    measure = "chance"

    def __init__(self, commands: list[str]) -> None:
        self.commands, self.given = commands, 0

    def begin(self, seed: int) -> None:
        """Go back to the top of the list."""
        self.given = 0

    def decide(self, observation: Observation) -> Decision:
        """The next command."""
        command = self.commands[self.given] if self.given < len(self.commands) else STOP
        return Decision(command, {command: 1.0})

    def played(self, command: str) -> None:
        """Move down the list."""
        self.given += 1
