"""The live battles that ``game-agents demo`` shows and ``game-agents evaluate`` measures."""

from pokemon.backends.desktop.systems.choice import desktop_problem
from shared.games import Demo, Evaluation

WILD = "--task battle --foe wild"


def demos() -> list[Demo]:
    """A wild battle, which is the shortest, in an emulator's window where there can be one."""
    demo = Demo("a wild battle, in PyBoy", f"{WILD} --backend pyboy")
    if desktop_problem():
        return [demo]
    return [Demo("a wild battle, in an emulator's window", f"{WILD} --backend desktop", demo)]


JOURNEY = "--task journey --rom real --episodes 100"
RIVAL = "--task battle --backend pyboy --rom real --foe rival --episodes 100"
STAGED = "--task battle --backend pyboy --rom real --foe trainer --episodes 20"
EVALUATIONS = [
    Evaluation("Journey, in PyBoy", JOURNEY),
    Evaluation("Rival battle alone, in PyBoy, random", f"{RIVAL} --policy random"),
    Evaluation("Live 3v3, in PyBoy", STAGED),
    Evaluation("Live 3v3, in PyBoy, random", f"{STAGED} --policy random"),
]
