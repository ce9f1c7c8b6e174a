"""The flags of the journey."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pokemon.battle.live.settings import LiveSettings
from shared.errors import UserError


@dataclass
class JourneyPlaySettings(LiveSettings):
    """Play from power-on, through the bedroom and Oak's lab, to the end of the rival battle."""

    task: Literal["journey"] = "journey"
    """room, battle or journey."""
    room_model: Path | None = None
    """The model that leaves the bedroom. --model is the one that fights."""

    def check(self) -> None:
        super().check()
        if self.attach:
            raise UserError("the journey starts a new game, never over yours; drop --attach")
