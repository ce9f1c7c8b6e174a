"""What a move earns, as named terms."""

from pokemon.backends.gameboy.state import Map, Place
from pokemon.room.settings import Rewards


def outcome(before: Place, after: Place) -> str:
    """The name of the term that a move earns."""
    if after.map != Map.BEDROOM:
        return "stairs"
    return "blocked" if after == before else "step"


def reward_terms(rewards: Rewards, earned: str) -> dict[str, float]:
    """Every term's share of one move's reward."""
    return {name: value if name == earned else 0.0 for name, value in vars(rewards).items()}
