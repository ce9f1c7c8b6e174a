"""The brain's episodes in one process: bare processors, judged by the environment's referee.

Most episodes are short, and begin along a route or a little before something went wrong, so
that the hard places get the practice. Workers import this, so it stays clear of torch.
"""

import dataclasses
from typing import Any

import numpy as np

from megaman.console import memory
from megaman.console.cartridge import Cartridge
from megaman.console.starts import stage_start
from megaman.env import ACTIONS, AXES, GOALS
from megaman.frames import STACK
from megaman.processor.machine import from_snapshot, shared_processor
from megaman.processor.translator import MACHINE
from megaman.rewards import TERMS, Lesson, Progress, Referee
from megaman.route.routes import training_starts
from megaman.scene.guide import CHOICES, hint
from megaman.scene.machines import advance
from megaman.scene.percept import MARKS, PAST_ACTIONS, SECRETS, perceive
from megaman.scene.scenes import SCENE, read_atlas, read_scene
from megaman.settings import MegaManSettings
from megaman.stage.distance import distance_map
from shared.checkpoints import Tree

SEAT = np.dtype(
    [
        ("machine", MACHINE),
        ("scenes", SCENE, STACK),
        ("actions", "i8", (PAST_ACTIONS, len(AXES))),
        ("held", "i8"),
    ],
    align=True,
)
"""An episode under way, apart from its referee."""
NOTE_EVERY, NOTES = 8, 6
"""Steps between the copies of a seat that a retry can go back to, and how many are kept."""
TROUBLES_A_SEAT = 8
WARM_UP_STEPS = 100
PATIENCE = (15, 60)
"""Steps without progress before the guide hints, for a new brain and for a grown one."""
SURE_AFTER = 30
"""Further steps, after which a hint has its full weight."""
CARE = (0.25, 1.0)
"""The share of each of the ``FEARS`` that they pay."""
FEARS = {"health": 1, "spike": 4, "death": 4}
"""How many growing periods a term takes to reach its full size. A new brain that feared every hit
would hide. A hard jump gets no practice once failing it costs more than dawdling before it."""
FULLY_GROWN = max(FEARS.values())


class Rehearsal:
    """Some of a run's episodes."""

    def __init__(self, cartridge: Cartridge, settings: MegaManSettings, count: int) -> None:
        stage = cartridge.stage(settings.stage)
        self.settings, self.lesson = settings, Lesson(GOALS[settings.task])
        self.distances = distance_map(cartridge, stage.name)
        self.processor = shared_processor(cartridge.program, cartridge.tables.show)
        self.atlas = read_atlas(cartridge, self.distances.collision)
        route = training_starts(cartridge, stage, settings.route)
        starts = route[-1:] if settings.task == "boss" else [stage_start(cartridge, stage), *route]
        self.starts = np.zeros(len(starts), SEAT)
        """The episode's own start first, and the fight's last."""
        for seat, start in zip(self.starts, starts, strict=True):
            seat["machine"] = from_snapshot(start.snapshot)[0]
            for scene in seat["scenes"]:
                read_scene(seat["machine"]["ram"], self.atlas, scene)
        drills = settings.drills
        self.drill = dataclasses.replace(
            settings.episodes, limit_seconds=drills.seconds, stall_seconds=drills.seconds / 2
        )
        self.seats = np.zeros(count, SEAT)
        self.notes = np.zeros((count, NOTES), SEAT)
        self.troubles = np.zeros((count, TROUBLES_A_SEAT), SEAT)
        self.steps = 0
        self.referees: dict[int, Referee] = {}
        self.totals = [dict.fromkeys(TERMS, 0.0) for _ in range(count)]
        self.rewards = dataclasses.replace(settings.rewards)
        self.prepare(0, 0)

    def prepare(self, seed: int, grown: float) -> None:
        """Before each rollout: its seed, and how many growing periods have passed."""
        self.generator, self.grown = np.random.default_rng(seed), grown
        for term, periods in FEARS.items():
            care = float(np.interp(grown, (0, periods), CARE))
            setattr(self.rewards, term, care * getattr(self.settings.rewards, term))

    def compile(self) -> None:
        """Play a little from copies of every start, which translates nearly all of the game."""
        seats, generator = self.seats.copy(), np.random.default_rng(0)
        for first in range(0, len(self.starts), len(seats)):
            seats[:] = self.starts.take(first + np.arange(len(seats)), mode="wrap")
            for _ in range(WARM_UP_STEPS):
                actions = generator.integers(ACTIONS.nvec, size=(len(seats), len(AXES)))
                self._advance(seats, actions, generator)

    def reset(self) -> np.ndarray:
        """Begin every episode. Returns the percepts."""
        self.troubles[:] = self.generator.choice(self.starts, self.troubles.shape)
        for index in range(len(self.seats)):
            self._begin(index)
        return self._percepts(range(len(self.seats)))

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[int, Any]]:
        """Percepts, rewards, and the last info of each episode that ends. A new one follows it."""
        seats = self.seats
        if self.steps % NOTE_EVERY == 0:
            self.notes[:, self.steps // NOTE_EVERY % NOTES] = seats
        self.steps += 1
        self._advance(seats, actions, self.generator)

        rewards, infos = np.zeros(len(seats), np.float32), {}
        for index, ram in enumerate(seats["machine"]["ram"]):
            referee, totals = self.referees[index], self.totals[index]
            health = referee.state.health
            terms = referee.judge(memory.read_state(ram.tobytes()))
            for name, value in terms.items():
                totals[name] += value
                rewards[index] += value
            if referee.state.health < health or (referee.ending and not referee.success):
                note = self.notes[index, self.generator.integers(NOTES)]
                self.troubles[self._any_trouble()] = note
            if referee.ending:
                infos[index] = referee.outcome() | {
                    "from_route": referee.episodes is self.drill,
                    "reward_totals": totals,
                    "terminal_observation": self._percepts([index])[0],
                    "TimeLimit.truncated": referee.ending.truncates,
                }
                self._begin(index)
        return self._percepts(range(len(seats))), rewards, infos

    def state(self) -> list[Tree]:
        """Seat by seat, so that another number of workers can go on from it."""
        return [
            {
                "seats": [
                    each[index].tobytes() for each in (self.seats, self.notes, self.troubles)
                ],
                "steps": self.steps,
                "grown": self.grown,
                "drilled": referee.episodes is self.drill,
                "game": referee.state,
                "progress": dataclasses.asdict(referee.progress),
                "totals": self.totals[index],
            }
            for index, referee in self.referees.items()
        ]

    def restore(self, states: list[Tree]) -> np.ndarray:
        """Go on from a ``state``. Returns the percepts."""
        for index, state in enumerate(states):
            seats = (np.frombuffer(each, SEAT) for each in state["seats"])
            (self.seats[index],), self.notes[index], self.troubles[index] = seats
            self._appoint(index, memory.GameState(*state["game"]), state["drilled"])
            self.referees[index].progress = Progress(**state["progress"])
            self.totals[index] = dict.fromkeys(TERMS, 0.0) | state["totals"]
            self.steps, self.grown = int(state["steps"]), float(state["grown"])
        return self._percepts(range(len(self.seats)))

    def _advance(self, seats: np.ndarray, actions: np.ndarray, chance: np.random.Generator) -> None:
        episodes = self.settings.episodes
        seats["actions"] = np.concatenate([seats["actions"][:, 1:], actions[:, None]], axis=1)
        masks = np.sum([*map(np.take, AXES, actions.T)], axis=0)
        given = (episodes.frame_skip, episodes.perturb, self.processor.frame, self.atlas, chance)
        advance(seats["machine"], seats["scenes"], seats["held"], masks, *given)
        self.processor.check()

    def _begin(self, index: int) -> None:
        drills, chance = self.settings.drills, self.generator
        drilled = chance.random() < self.settings.episodes.route_starts
        if not drilled:
            seat = self.starts[0]
        elif chance.random() < drills.retries:
            seat = self.troubles[self._any_trouble()]
        else:
            fight = chance.random() < drills.fights
            seat = self.starts[-1 if fight else chance.integers(len(self.starts))]
        self.seats[index] = self.notes[index] = seat
        ram = self.seats["machine"]["ram"][index]
        ram[memory.HEALTH] = memory.FULL_HEALTH
        self._appoint(index, memory.read_state(ram.tobytes()), drilled)
        self.totals[index] = dict.fromkeys(TERMS, 0.0)

    def _any_trouble(self) -> tuple[int, int]:
        return divmod(int(self.generator.integers(self.troubles.size)), TROUBLES_A_SEAT)

    def _appoint(self, index: int, state: memory.GameState, drilled: bool) -> None:
        episodes = self.drill if drilled else self.settings.episodes
        referee = Referee(self.distances, self.rewards, episodes, self.lesson, state)
        self.referees[index] = referee

    def _percepts(self, indices: range | list[int]) -> np.ndarray:
        percepts = perceive(self.seats["scenes"][indices], self.seats["actions"][indices])
        ram = self.seats["machine"]["ram"]
        progress = [self.referees[index].progress for index in indices]
        marks = np.array([each.distance for each in progress]) / self.distances.length * (MARKS - 1)
        hints = np.zeros((len(progress), CHOICES), np.float32)
        patience = float(np.interp(self.grown, (0, 1), PATIENCE))
        for row, (index, each) in enumerate(zip(indices, progress, strict=True)):
            if (stuck := each.steps - each.closest_step - patience) > 0 and each.foothold:
                chances = hint(self.referees[index].state, each.foothold, self.distances)
                hints[row] = min(stuck / SURE_AFTER, 1) * chances
        percepts[:, -SECRETS:] = np.column_stack(
            [
                np.maximum(1 - abs(marks[:, None] - np.arange(MARKS)), 0),
                ram[indices, memory.HEALTH] / memory.FULL_HEALTH,
                ram[indices, memory.INVINCIBLE] / 64,
                [each.boss_health / memory.FULL_HEALTH for each in progress],
                [each.boss_health == 0 for each in progress],
                hints,
            ]
        )
        return percepts
