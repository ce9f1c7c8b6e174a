"""The practice cartridge's robots. Each has a species' types and stats, so any model can fight."""

from typing import NamedTuple


class Robot(NamedTuple):
    """Its moves are ones that the cartridge can play: plain attacks, and lowering a stat."""

    name: str
    species: int
    level: int
    moves: tuple[str, ...]


OWN = (
    Robot("KETTLE", 7, 10, ("Tackle", "Tail Whip", "Water Gun")),
    Robot("TOASTER", 4, 10, ("Scratch", "Growl", "Ember")),
    Robot("MOWER", 114, 8, ("Pound", "Vine Whip")),
)
RIVAL = (
    Robot("BLENDER", 102, 11, ("Vine Whip", "Leer")),
    Robot("FURNACE", 58, 11, ("Ember", "Bite")),
    Robot("SPRINKLER", 60, 11, ("Water Gun", "Pound")),
)
WILD = Robot("GREMLIN", 19, 16, ("Tackle", "Tail Whip"))
ROBOTS = (*OWN, *RIVAL, WILD)
