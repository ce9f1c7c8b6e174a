"""What the driver asks of either way of reading a battle."""

from abc import ABC, abstractmethod

from pokemon.backends.gameboy.console import Console, Frame
from pokemon.backends.gameboy.menus import Screen
from pokemon.battle.knowledge import Knowledge
from pokemon.battle.live.reading.messages import MessageLog, Outcome


class BattleReader(ABC):
    """Follows one battle."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.log = MessageLog()

    def observe(self, frame: Frame) -> None:
        """Take in one look at the game."""
        self.log.read(frame.text)

    @abstractmethod
    def knowledge(self, screen: Screen) -> Knowledge | None:
        """What is known at the main menu, which is left open, or at the party list.

        None if we joined the battle too late to know enough.
        """

    def as_expected(self, slot: int) -> bool:
        """With the cursor on a move: whether the menu bears out what was known. If not, learn."""
        return True

    def sent_out(self, place: int) -> None:  # noqa: B027
        """Be told which member was chosen."""

    @abstractmethod
    def outcome(self, frame: Frame) -> Outcome | None:
        """How the battle ended, once the game is back on the map."""
