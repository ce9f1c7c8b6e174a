"""Which of a story's levels an episode reached."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shared.results import Episode, rate_interval
from shared.settings import read_toml
from zork.env import ZorkEnv
from zork.story.files import Story
from zork.story.memory import ObjectTable


@dataclass
class Level:
    """A goal and its conditions. Those left out are not tested."""

    goal: str
    changes: int = 0
    """Rooms and inventories besides those of the opening."""
    rooms: int = 0
    carries: str = ""
    """Words that the inventory showed at some time."""
    enters: list[str] = field(default_factory=list)
    """Any one of these rooms."""
    survives: bool = False
    case: str = ""
    in_case: int = 0
    """How many of ``treasures`` lie directly in ``case`` at the end."""
    treasures: list[str] = field(default_factory=list)
    wins: bool = False


def read_levels(story: Story) -> list[Level]:
    """The levels of a story that has a file of them here; otherwise none."""
    path = Path(__file__).with_name(f"{story.name}.toml")
    return [Level(**table) for table in read_toml(path)["level"]] if path.exists() else []


def levels_reached(levels: Sequence[Level], env: ZorkEnv, seed: int) -> list[bool]:
    """For each level, whether the episode that has just been played reached it."""
    if not levels:
        return []
    if not env.peek:  # Its inventories were never looked at, so play it again.
        commands, env = env.commands, ZorkEnv(env.interpreter)
        env.reset(seed=seed)
        for command in commands:
            env.step(command)
    objects = ObjectTable(env.story.data)
    holders = [
        (objects.name(number), objects.name(objects.parent(env.snapshot.state, number)))
        for number in range(1, objects.count + 1)
    ]
    rooms, inventories = env.novelty.rooms, env.novelty.inventories
    return [
        len(rooms) + len(inventories) - 2 >= level.changes
        and len(rooms) >= level.rooms
        and any(level.carries in inventory for inventory in inventories)
        and (not level.enters or any(room in rooms for room in level.enters))
        and not (level.survives and env.endings & {"died", "over"})
        and sum((name, level.case) in holders for name in level.treasures) >= level.in_case
        and (not level.wins or "won" in env.endings)
        for level in levels
    ]


def level_shares(levels: Sequence[Level], episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    """The share of the episodes that reach each level, with its interval."""
    shares, total = [], len(episodes)
    for number, level in enumerate(levels):
        count = sum(episode.details["levels"][number] for episode in episodes)
        ci95 = rate_interval(count, total) if total > 1 else None
        shares.append({"level": number, "goal": level.goal, "share": count / total, "ci95": ci95})
    return shares
