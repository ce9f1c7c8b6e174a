"""What each step earns, term by term, and when the episode is over."""

import dataclasses
import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from megaman.backends.memory import FULL_HEALTH, GameState
from megaman.settings import Episodes, Rewards
from megaman.stage.distance import DistanceMap
from megaman.stage.tiles import TILE, Exit, GridCell
from shared.checkpoints import Tree

TERMS = [term.name for term in dataclasses.fields(Rewards)]
IDLE_FRAMES = 240


class Ending(StrEnum):
    """Why an episode is over."""

    NO_HEALTH = "no_health"
    LIFE_LOST = "life_lost"
    SPIKE = "spike"
    FELL_BACK = "fell_back"
    BOSS_ROOM = "boss_room"
    BOSS_BEATEN = "boss_beaten"
    ORB = "orb"
    STALLED = "stalled"
    OUT_OF_TIME = "out_of_time"

    @property
    def truncates(self) -> bool:
        """Whether the game could have gone on."""
        return self in (Ending.STALLED, Ending.OUT_OF_TIME)


GOALS = {"stage": Ending.ORB, "boss": Ending.BOSS_BEATEN, "route": Ending.ORB}


@dataclass(frozen=True)
class Objective:
    """What an episode asks for. The classic recipe changes it from phase to phase."""

    goal: Ending = Ending.ORB
    """BOSS_ROOM, BOSS_BEATEN or ORB. Episodes for BOSS_BEATEN start at the fight."""
    enemies_from: int = 0
    """Screens before this one are kept empty, and shooting is masked on them."""
    falling_ends: bool = False
    """Falling to an earlier screen ends the episode."""


@dataclass
class Progress:
    """What the tracker remembers of an episode."""

    distance: float
    """From where the player last stood or climbed."""
    closest: float
    farthest_screen: int
    boss_health: int = FULL_HEALTH
    steps: float = 0
    closest_step: float = 0
    foothold: GridCell | None = None
    """Where he last stood or climbed, outside the boss's room."""


@dataclass(eq=False)
class RewardTracker:
    """Follows one episode through the game's states."""

    distances: DistanceMap
    rewards: Rewards
    episodes: Episodes
    objective: Objective
    state: GameState

    def __post_init__(self) -> None:
        self.stall_steps = 60 * self.episodes.stall_seconds // self.episodes.frame_skip
        self.limit_steps = 60 * self.episodes.limit_seconds // self.episodes.frame_skip
        distance = min(self.distances.distance(self.state), self.distances.length)
        self.progress = Progress(distance, distance, self.state.screen)
        self.ending: Ending | None = None
        self.wounds: list[tuple[int, int, int, int]] = []
        """The screen, x and y of each hit taken, and the health that it cost."""
        self.totals = dict.fromkeys(TERMS, 0.0)

    @property
    def success(self) -> bool:
        """Whether the episode ended at its goal."""
        return self.ending == self.objective.goal

    @property
    def score(self) -> float:
        """The share of the way covered. Each point of the boss's health, and the orb, is a tile."""
        if self.success:
            return 1.0
        goal = self.objective.goal
        parts = [
            (self.progress.closest, self.distances.length) * (goal != Ending.BOSS_BEATEN),
            (self.progress.boss_health, FULL_HEALTH) * (goal != Ending.BOSS_ROOM),
            (1, 1) * (goal == Ending.ORB),
        ]
        left, whole = map(sum, zip(*filter(None, parts), strict=True))
        return float(1 - left / whole)

    def outcome(self) -> dict[str, Any]:
        """What the last ``info`` of an episode says of it."""
        return {
            "ending": str(self.ending),
            "is_success": self.success,
            "reached_boss": self.progress.farthest_screen >= self.distances.collision.boss_screen,
            "score": self.score,
            "steps": int(self.progress.steps),
            "reward_totals": dict(self.totals),
        }

    def save(self) -> Tree:
        """For a checkpoint. A tracker begun at its ``game`` goes on after ``restore``."""
        progress = dataclasses.asdict(self.progress)
        return {"game": self.state, "progress": progress, "totals": dict(self.totals)}

    def restore(self, saved: Tree) -> None:
        foothold = saved["progress"]["foothold"]  # A checkpoint gives it back as a list.
        self.progress = Progress(**saved["progress"] | {"foothold": foothold and tuple(foothold)})
        self.totals |= saved["totals"]

    def update(self, state: GameState, steps: float = 1) -> dict[str, float]:
        """Take in the state after a step. Returns the reward terms that it earns."""
        self.progress.steps += steps
        in_boss_room = state.screen >= self.distances.collision.boss_screen
        terms = self._boss_terms(state) if in_boss_room else self._stage_terms(state)
        if gained := state.health - self.state.health:
            terms["health"] = self.rewards.health * gained
            if gained < 0:
                self.wounds.append((state.screen, state.x, state.y, -gained))
        waited = (self.progress.steps - self.progress.closest_step) * self.episodes.frame_skip
        if waited > IDLE_FRAMES and self.rewards.dawdle:
            terms["dawdle"] = self.rewards.dawdle * steps
        self.ending = self._ending(state, in_boss_room)
        if self.ending == Ending.SPIKE:
            terms["spike"] = self.rewards.spike
        elif self.ending in (Ending.NO_HEALTH, Ending.LIFE_LOST):
            terms["death"] = self.rewards.death
        elif self.success:
            terms["win"] = self.rewards.win
        for name, value in terms.items():
            self.totals[name] += value
        self.state = state
        return terms

    def _stage_terms(self, state: GameState) -> dict[str, float]:
        terms, progress, rewards = {}, self.progress, self.rewards
        if state.health < self.state.health:
            terms["hit"] = rewards.hit
        if state.screen > progress.farthest_screen:
            progress.farthest_screen = state.screen
            terms["new_screen"] = rewards.new_screen
        if not state.supported or state.scrolling or state.dead:
            return terms
        progress.foothold = self.distances.cell_of(state)
        if math.isfinite(distance := float(self.distances.tiles[progress.foothold])):
            if distance < progress.distance:
                terms["forward"] = rewards.forward * (progress.distance - distance)
            elif distance > progress.distance:
                terms["backward"] = rewards.backward * (distance - progress.distance)
            progress.distance = distance
            if distance < progress.closest:
                progress.closest, progress.closest_step = distance, progress.steps
        return terms

    def _boss_terms(self, state: GameState) -> dict[str, float]:
        terms, progress, before = {}, self.progress, self.state
        if state.screen > progress.farthest_screen:
            progress.farthest_screen, progress.distance, progress.closest = state.screen, 0, 0
            progress.foothold = None
            terms["new_screen"] = self.rewards.new_screen
        if state.health < before.health:
            terms["boss_hit"] = self.rewards.boss_hit
        if (state.fighting or state.boss_beaten) and state.boss_health < progress.boss_health:
            progress.boss_health = state.boss_health
            terms["boss_damaged"] = self.rewards.boss_damaged
        if state.orb_x is not None and before.orb_x is not None:
            if closer := abs(before.orb_x - before.x) - abs(state.orb_x - state.x):
                terms["orb"] = self.rewards.orb * closer / TILE
        else:
            progress.closest_step = progress.steps  # No one stalls in a fight.
        return terms

    def _ending(self, state: GameState, in_boss_room: bool) -> Ending | None:
        goal, before, progress = self.objective.goal, self.state, self.progress
        exits = self.distances.collision.exits
        fell = state.screen < min(before.screen, len(exits)) and exits[state.screen] == Exit.UP
        endings = {
            Ending.SPIKE: state.on_spike,
            Ending.NO_HEALTH: state.health == 0,
            Ending.LIFE_LOST: state.dead or state.lives < before.lives,
            Ending.FELL_BACK: fell and self.objective.falling_ends,
            Ending.BOSS_ROOM: goal == Ending.BOSS_ROOM and in_boss_room,
            Ending.BOSS_BEATEN: goal == Ending.BOSS_BEATEN and state.boss_beaten,
            Ending.ORB: state.cleared,
            Ending.STALLED: progress.steps - progress.closest_step >= self.stall_steps,
            Ending.OUT_OF_TIME: progress.steps >= self.limit_steps,
        }
        return next((ending for ending, applies in endings.items() if applies), None)
