"""What each step earns, term by term, and when the episode is over.

The rules are compiled, so that one environment and a batch of them follow the same ones.
"""

import dataclasses
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

import numpy as np

from megaman.backends import memory
from megaman.backends.memory import FULL_HEALTH
from megaman.settings import Episodes, Rewards
from megaman.stage.progress import NOWHERE, ProgressTables, cell_number, leg_of
from megaman.stage.tiles import TILE, Exit
from shared.checkpoints import Tree
from shared.jit import jit

TERMS = [term.name for term in dataclasses.fields(Rewards)]
TOTALS = np.dtype([(term, "f8") for term in TERMS])


class Ending(StrEnum):
    """Why an episode is over."""

    NO_HEALTH = "no_health"
    LIFE_LOST = "life_lost"
    SPIKE = "spike"
    FELL_BACK = "fell_back"
    ITEM_MISSED = "item_missed"
    BOSS_ROOM = "boss_room"
    BOSS_BEATEN = "boss_beaten"
    ORB = "orb"
    STALLED = "stalled"
    OUT_OF_TIME = "out_of_time"
    THE_END = "the_end"
    LAST_STAGE_GIVEN = "last_stage_given"

    @property
    def truncates(self) -> bool:
        """Whether the game could have gone on."""
        return self in (Ending.STALLED, Ending.OUT_OF_TIME, Ending.LAST_STAGE_GIVEN)


class End(IntEnum):
    """A stage's ``Ending``, in compiled code."""

    NONE, NO_HEALTH, LIFE_LOST, SPIKE, FELL_BACK, ITEM_MISSED = range(6)
    BOSS_ROOM, BOSS_BEATEN, ORB, STALLED, OUT_OF_TIME = range(6, 11)


GOALS = {"stage": Ending.ORB, "boss": Ending.BOSS_BEATEN, "route": Ending.ORB}


@dataclass(frozen=True)
class Objective:
    """What an episode asks for. The classic recipe changes it from phase to phase."""

    goal: Ending = Ending.ORB
    """BOSS_ROOM, BOSS_BEATEN or ORB. Episodes for BOSS_BEATEN start at the fight. In a stage that
    has no orb, ORB means BOSS_BEATEN from the stage's start."""
    enemies_from: int = 0
    """Screens before this one are kept empty, and shooting is masked on them."""
    falling_ends: bool = False
    """Falling to an earlier screen ends the episode."""


class Rules(NamedTuple):
    """An objective and its limits, for compiled code."""

    goal: int
    falling_ends: bool
    frame_skip: int
    stall_steps: float
    limit_steps: float
    idle_frames: float = 240.0

    @classmethod
    def of(cls, objective: Objective, episodes: Episodes) -> "Rules":
        seconds, skip = (episodes.stall_seconds, episodes.limit_seconds), episodes.frame_skip
        stall, limit = (float(60 * each // skip) for each in seconds)
        return cls(End[objective.goal.name].value, objective.falling_ends, skip, stall, limit)


PROGRESS = np.dtype(
    [
        ("distance", "f8"),  # From where the player last stood or climbed.
        ("closest", "f8"),
        ("steps", "f8"),
        ("closest_step", "f8"),
        ("farthest_screen", "i8"),
        ("boss_health", "i8"),  # The least so far, of all the stage's bosses together.
        ("foothold", "i8"),  # Where he last stood or climbed, outside a fight.
        ("ending", "i8"),
        ("totals", TOTALS),
        # These are of the step before.
        *((name, "i8") for name in ("health", "lives", "screen", "weapon", "energy", "orb_gap")),
    ]
)
"""What is remembered of an episode."""


def weights_of(rewards: Rewards) -> np.ndarray:
    """The terms, in the order of ``TERMS``."""
    return np.array([*vars(rewards).values()], float)


@jit()
def _energy(ram: np.ndarray) -> int:
    energy = 0
    for weapon in range(memory.CUTTER, len(memory.WEAPON_NAMES)):
        energy += ram[memory.HEALTH + weapon]
    return energy


@jit()
def _remember(progress: np.void, ram: np.ndarray) -> None:
    progress["energy"] = _energy(ram)
    progress["health"], progress["lives"] = ram[memory.HEALTH], ram[memory.LIVES]
    progress["screen"], progress["weapon"] = ram[memory.SCREEN], ram[memory.WEAPON]
    gap = abs(np.int64(ram[memory.X + memory.ORB_SLOT]) - np.int64(ram[memory.X]))
    lies = memory.has_orb(ram) and ram[memory.Y + memory.ORB_SLOT] != memory.ABSENT
    progress["orb_gap"] = gap if lies else NOWHERE


@jit()
def begin(progress: np.void, ram: np.ndarray, tables: ProgressTables) -> None:
    """Start a ``PROGRESS`` that is all zeros."""
    distance = min(tables.distances[leg_of(ram), cell_number(ram, tables)], tables.length)
    progress["distance"] = progress["closest"] = distance
    progress["farthest_screen"], progress["foothold"] = ram[memory.SCREEN], NOWHERE
    progress["boss_health"] = memory.boss_health_left(ram, tables.bosses)
    _remember(progress, ram)


@jit()
def _count_stage(progress: np.void, ram: np.ndarray, tables: ProgressTables, n: np.void) -> None:
    n["hit"] = ram[memory.HEALTH] < progress["health"]
    supported = memory.is_standing(ram) or ram[memory.FLAGS] & memory.ON_LADDER
    if not supported or ram[memory.TRANSITION] or memory.is_dead(ram):
        return
    shown = min(ram[memory.CAMERA + 1], len(tables.exits) - 1)
    if ram[memory.SCREEN] > shown and tables.exits[shown] != Exit.RIGHT:
        return  # Pushed out through a wall, he has the next screen's number without being there.
    progress["foothold"] = cell = cell_number(ram, tables)
    if tables.off_route[cell] and memory.slot_of(ram, memory.VANISHING_BLOCK):
        return  # Some blocks lie nearer the way out than the right one does, and lead nowhere.
    distance = tables.distances[leg_of(ram), cell]
    if np.isfinite(distance):
        n["forward"] = max(progress["distance"] - distance, 0)
        n["backward"] = max(distance - progress["distance"], 0)
        progress["distance"] = distance
        if distance < progress["closest"]:
            progress["closest"], progress["closest_step"] = distance, progress["steps"]


@jit()
def _bubble_damage(ram: np.ndarray) -> int:
    """Wily 3's meter falls only as a robot bursts. This is the points that one has lost so far."""
    slot = memory.bubble_slot(ram)
    if not (slot and memory.is_fighting(ram)):
        return 0
    lost = memory.BUBBLE_HEALTH - np.int64(ram[memory.OBJECT_HEALTH + slot])
    share = int(lost * memory.BUBBLE_SHARE // memory.BUBBLE_HEALTH)
    return min(max(share, 0), memory.BUBBLE_SHARE - 1)


@jit()
def _count_fight(progress: np.void, ram: np.ndarray, tables: ProgressTables, n: np.void) -> None:
    progress["foothold"], n["boss_hit"] = NOWHERE, ram[memory.HEALTH] < progress["health"]
    left = memory.boss_health_left(ram, tables.bosses) - _bubble_damage(ram)
    if left < progress["boss_health"]:
        n["boss_damaged"] = progress["boss_health"] - left if ram[memory.WEAPONS] else 1
        progress["boss_health"] = left
    if progress["orb_gap"] != NOWHERE and ram[memory.Y + memory.ORB_SLOT] != memory.ABSENT:
        gap = abs(np.int64(ram[memory.X + memory.ORB_SLOT]) - np.int64(ram[memory.X]))
        n["orb"] = (progress["orb_gap"] - gap) / TILE
    else:
        progress["closest_step"] = progress["steps"]  # No one stalls in a fight.


@jit()
def _ending(progress: np.void, ram: np.ndarray, tables: ProgressTables, rules: Rules) -> End:
    screen, last = ram[memory.SCREEN], len(tables.exits) - 1
    fell = screen < min(progress["screen"], last + 1) and tables.exits[screen] == Exit.UP
    if memory.is_on_spike(ram):
        return End.SPIKE
    if ram[memory.HEALTH] == 0:
        return End.NO_HEALTH
    if memory.is_dead(ram) or ram[memory.LIVES] < progress["lives"]:
        return End.LIFE_LOST
    if fell and rules.falling_ends:
        return End.FELL_BACK
    if screen >= last and tables.has_item and not leg_of(ram):
        return End.ITEM_MISSED
    if screen >= last and rules.goal == End.BOSS_ROOM:
        return End.BOSS_ROOM
    if progress["boss_health"] == 0 and rules.goal == End.BOSS_BEATEN:
        return End.BOSS_BEATEN
    if memory.is_cleared(ram):
        return End.ORB if memory.has_orb(ram) else End.BOSS_BEATEN
    if progress["steps"] - progress["closest_step"] >= rules.stall_steps:
        return End.STALLED
    return End.OUT_OF_TIME if progress["steps"] >= rules.limit_steps else End.NONE


@jit()
def count_terms(
    progress: np.void,
    ram: np.ndarray,
    tables: ProgressTables,
    rules: Rules,
    steps: float,
    n: np.void,
) -> None:
    """Take in the memory after a step, and count in ``n`` how often each term applies.

    ``n`` is a ``TOTALS`` of zeros.
    """
    progress["steps"] += steps
    in_boss_room = ram[memory.SCREEN] >= len(tables.exits) - 1
    if ram[memory.SCREEN] > progress["farthest_screen"]:
        progress["farthest_screen"], n["new_screen"] = ram[memory.SCREEN], 1
        if in_boss_room and (leg_of(ram) or not tables.has_item):
            progress["distance"] = progress["closest"] = 0
    if in_boss_room or ram[memory.BOSS_STATE]:
        _count_fight(progress, ram, tables, n)
    else:
        _count_stage(progress, ram, tables, n)
    n["health"] = np.int64(ram[memory.HEALTH]) - progress["health"]
    n["menu"] = ram[memory.WEAPON] != progress["weapon"]
    n["energy"] = max(progress["energy"] - _energy(ram), 0)
    waited = (progress["steps"] - progress["closest_step"]) * rules.frame_skip
    n["idle"] = steps * (waited > rules.idle_frames)
    ending = _ending(progress, ram, tables, rules)
    progress["ending"], n["spike"] = ending.value, ending == End.SPIKE
    n["death"] = ending == End.NO_HEALTH or ending == End.LIFE_LOST or ending == End.ITEM_MISSED
    n["win"] = ending == End.BOSS_ROOM or ending == End.BOSS_BEATEN or ending == End.ORB
    _remember(progress, ram)


def ending_of(progress: np.void) -> Ending | None:
    return Ending[End(progress["ending"]).name] if progress["ending"] else None


def outcome(progress: np.void, tables: ProgressTables, goal: Ending) -> dict[str, Any]:
    """What the last ``info`` of an episode says of it.

    The score is the share of the way. Each point of a boss's health, and the orb, is a tile.
    """
    ending, score = ending_of(progress), 1.0
    success = ending in (Ending.BOSS_ROOM, Ending.BOSS_BEATEN, Ending.ORB)
    if not success:
        parts = [
            (progress["closest"], tables.length) * (goal != Ending.BOSS_BEATEN),
            (progress["boss_health"], FULL_HEALTH * len(tables.bosses))
            * (goal != Ending.BOSS_ROOM),
            (1, 1) * (goal == Ending.ORB),
        ]
        left, whole = map(sum, zip(*filter(None, parts), strict=True))
        score = float(1 - left / whole)
    return {
        "ending": str(ending),
        "is_success": success,
        "reached_boss": bool(progress["farthest_screen"] >= len(tables.exits) - 1),
        "score": score,
        "steps": int(progress["steps"]),
        "reward_totals": dict(zip(TERMS, progress["totals"].item(), strict=True)),
    }


class RewardTracker:
    """Follows one episode through the game's memory."""

    def __init__(
        self,
        tables: ProgressTables,
        rewards: Rewards,
        episodes: Episodes,
        objective: Objective,
        ram: bytes,
    ) -> None:
        self.tables, self.rewards, self.goal = tables, rewards, objective.goal
        self.rules, self.state = Rules.of(objective, episodes), memory.read_state(ram)
        self._progress = np.zeros(1, PROGRESS)
        self.wounds: list[tuple[int, int, int, int]] = []
        """The screen, x and y of each hit taken, and the health that it cost."""
        begin(self.progress, np.frombuffer(ram, np.uint8), tables)

    @property
    def progress(self) -> np.void:
        return self._progress[0]

    @property
    def ending(self) -> Ending | None:
        return ending_of(self.progress)

    def outcome(self) -> dict[str, Any]:
        return outcome(self.progress, self.tables, self.goal)

    def save(self) -> Tree:
        """For a checkpoint. A tracker begun at the same memory goes on after ``restore``."""
        return {"progress": self._progress.tobytes()}

    def restore(self, saved: Tree) -> None:
        self._progress[:] = np.frombuffer(saved["progress"], PROGRESS)

    def update(self, ram: bytes, steps: float = 1) -> dict[str, float]:
        """Take in the memory after a step. Returns the reward terms that it earns."""
        counts, progress, state = np.zeros(1, TOTALS), self.progress, memory.read_state(ram)
        given = np.frombuffer(ram, np.uint8), self.tables, self.rules, float(steps), counts[0]
        count_terms(progress, *given)
        if (lost := self.state.health - state.health) > 0:
            self.wounds.append((state.screen, state.x, state.y, lost))
        self.state, terms = state, {}
        for name, count in zip(TERMS, counts.item(), strict=True):
            if earned := count * getattr(self.rewards, name):
                terms[name] = earned
                progress["totals"][name] += earned
        return terms
