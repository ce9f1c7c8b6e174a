"""The flags of the adventure and of the journey."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta

from pokemon.battle.live.settings import LiveSettings
from pokemon.settings import ConsoleSettings
from shared.errors import UserError
from shared.settings import Count, TrainSettings, Whole

Until = Literal[
    "badge1", "badge2", "badge3", "badge4", "badge5", "badge6", "badge7", "badge8", "champion"
]
MILESTONES: tuple[str, ...] = ("bedroom", *get_args(Until))
"""A milestone's number is its place here."""
PATIENCE = 300_000
Reward = Annotated[float, Meta(ge=-1e9, le=1e9)]


@dataclass
class Rewards:
    """The terms of ``GameAgents/PokemonAdventure-v0``. Our explorer uses no reward."""

    cell: Reward = 0.02
    """For each cell that is stood on for the first time."""
    event: Reward = 1.0
    """For each of the game's event flags that is set for the first time."""
    level: Reward = 0.2
    """For each level by which the party's sum passes its highest so far."""
    badge: Reward = 10.0
    """For each badge, and for the Hall of Fame."""
    blackout: Reward = -1.0
    """For losing the whole party."""


@dataclass
class AdventureSettings(TrainSettings):
    """Explore the game in PyBoy, and learn its map and what must come before what."""

    task: Literal["adventure"] = "adventure"
    """room, battle or adventure."""
    until: Until = "champion"
    """Explore as far as this, then rehearse the way there and stop. A resume may change it."""
    rom: str | None = None
    """A Red or Blue dump, "practice", or "real": the data folder's, which is used if present."""
    unverified_rom: bool = False
    """Admit a changed ROM, such as a randomiser's."""
    starter: Literal["charmander", "squirtle", "bulbasaur"] = "squirtle"
    """The first Pokémon that it accepts, if it is offered one of that name."""
    fighter: str = "model"
    """Who chooses in battles: model (the shipped battle agent), greedy, or a battle run."""
    rehearsals: Whole = 6
    """At most so many new games, to find out which events are needed."""
    patience: Count = PATIENCE
    """A game is given up after this many frames with no new cell, event or level."""


def preset(choices: AdventureSettings) -> AdventureSettings:
    """The one recipe."""
    if choices.preset != "default":
        raise UserError("the adventure has no classic recipe; drop --preset")
    if choices.workers > 1:
        raise UserError("the adventure is explored in one game at a time; drop --workers")
    return AdventureSettings(minutes=480)


@dataclass
class AdventurePlaySettings(ConsoleSettings):
    """Play the game from power-on, by the map and the story that training has learned."""

    task: Literal["adventure"] = "adventure"
    """room, battle, journey or adventure."""
    backend: Literal["pyboy", "desktop"] = "pyboy"
    """PyBoy inside this process, or an emulator's window on the desktop."""
    policy: str = "model"
    """model, untrained (the explorer, knowing nothing), random, or module:name for your own."""
    until: Until = "champion"
    """An episode succeeds on reaching this."""
    unverified_rom: bool = False
    """Admit a changed ROM, such as a randomiser's."""
    save: Path | None = None
    """Go on from a copy of this battery save. The file is never written to."""
    fighter: str = "model"
    """Who chooses in battles: model (the shipped battle agent), greedy, or a battle run."""
    patience: Count = PATIENCE
    """An episode ends after this many frames with no new cell, event or level."""

    def check(self) -> None:
        super().check()
        if self.attach:
            raise UserError("the adventure never plays your own game; use --save for a copy of it")
        if self.read == "screen" and self.policy != "model":
            raise UserError("--read screen finds its place on a learned map; drop --policy")
        if self.ocr == "tesseract":
            raise UserError("tesseract is too slow to follow the adventure's text; drop --ocr")
        if self.model and self.policy != "model":
            raise UserError(f"--policy {self.policy} uses no model; drop --model or --policy")


@dataclass
class JourneyPlaySettings(LiveSettings):
    """Play from power-on, through the bedroom and Oak's lab, to the end of the rival battle."""

    task: Literal["journey"] = "journey"
    """room, battle, journey or adventure."""
    room_model: Path | None = None
    """The model that leaves the bedroom. --model is the one that fights."""

    def check(self) -> None:
        super().check()
        if self.attach:
            raise UserError("the journey starts a new game, never over yours; drop --attach")
