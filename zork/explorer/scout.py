"""The jobs that a worker process does, one for each phase."""

import itertools
import random
import statistics
from typing import NamedTuple

from shared.settings import FIRST_UNUSED_SEED
from zork.explorer.climb import Climb
from zork.explorer.expedition import Expedition
from zork.explorer.experience import STOP, Experience, Lesson
from zork.explorer.facts import Plan
from zork.explorer.lore import Lore
from zork.explorer.survey import Surveyor
from zork.explorer.walker import Progress, Walker
from zork.explorer.world import Dice, Spot, World
from zork.language.nouns import NounFinder
from zork.language.templates import DIRECTIONS
from zork.settings import ZorkSettings
from zork.story.files import Story

CLIMBING_SHARE = 0.3
"""Of phase 1; the rest goes on expeditions."""
LONGEST_ROUTE = 2000
FRESH_SEEDS = 6


class Route(NamedTuple):
    """A plan as it went under one seed. The commands replay to the score in bare Jericho."""

    plan: Plan = ()
    seed: int = 1
    score: int = 0
    commands: tuple[str, ...] = ()
    rooms: tuple[int, ...] = ()
    """Where the player was, at first and after each command."""

    @property
    def merit(self) -> tuple[int, int]:
        """More points are better, and then fewer commands."""
        return self.score, -len(self.commands)


class Scout:
    """A story in this process, and this process's copy of the lore."""

    def __init__(self, story: Story, settings: ZorkSettings, lore: Lore, nouns: NounFinder) -> None:
        self.settings, self.lore = settings, lore
        self.moves = [each.text for each in lore.pruner.templates if each.text in DIRECTIONS]
        self.world = World(story, self.moves)
        self.walker = Walker(self.world, lore)
        self.surveyor = Surveyor(self.world, lore, nouns, settings.explorer)

    def explore(self, seed: int, steps: int, route: Route, sturdy: Plan) -> Route:
        """Phase 1: add to the lore, and then use it to improve the best route."""
        chance, last = random.Random(seed), self.world.steps + steps * (1 - CLIMBING_SHARE)
        curious = self.settings.rewards == "shaped"
        while self.world.steps < last:
            trip = Expedition(self.walker, self.surveyor, _seed(chance), curious=curious)
            trip.run(route.plan)

        starts = [(route.plan, route.seed)]
        if chance.random() < 0.4:  # A route that owes much to luck is hard to edit.
            plan = chance.choice((route.plan, sturdy))
            starts = [(plan, _seed(chance)) for _ in range(FRESH_SEEDS)]
        climbs = [Climb(self.walker, plan, [Dice(each)], LONGEST_ROUTE) for plan, each in starts]
        climb = max(climbs, key=lambda each: each.value(each.plays[0]))
        climb.improve(int(steps * CLIMBING_SHARE), chance)
        spot, plan = max(climb.plays[0], key=lambda mark: mark.spot.score)
        turns = spot.turns()
        commands = (*self.world.machine.answers, *(turn.command for turn in turns[1:]))
        return Route(plan, spot.dice.seed, spot.score, commands, tuple(turn.room for turn in turns))

    def harden(self, seed: int, steps: int, plan: Plan, rival: Plan) -> tuple[Plan, float, float]:
        """Phase 2: a plan that does better on average, its mean score and what it gained."""
        chance, settings = random.Random(seed), self.settings.explorer
        dice = [Dice(_seed(chance), keyed=True) for _ in range(settings.seeds)]
        climb = Climb(self.walker, plan, dice, settings.longest)
        before = statistics.fmean(map(climb.value, climb.plays))
        if rival:
            climb.challenge(tuple(map(self.lore.firmest, plan)), margin=0)
            rival = tuple(map(self.lore.firmest, rival))
            other = Climb(self.walker, rival, dice, settings.longest)
            totals = [
                sum(other.value(marks[: count + 1]) for marks in other.plays)
                for count in range(len(rival) + 1)
            ]
            climb.challenge(rival[: totals.index(max(totals))], margin=1)
        climb.improve(steps, chance)
        score = statistics.fmean(marks[-1].spot.score for marks in climb.plays)
        return climb.plan, score, statistics.fmean(map(climb.value, climb.plays)) - before

    def demonstrate(self, seed: int, episodes: int, plan: Plan) -> Experience:
        """Phase 3: play the plan under the story's own dice, with mistakes to recover from."""
        chance = random.Random(seed)
        return [self._demonstration(plan, chance) for _ in range(episodes)]

    def _demonstration(self, plan: Plan, chance: random.Random) -> list[Lesson]:
        progress = self.walker.begin(Dice(_seed(chance)))
        for index, step in enumerate(plan):
            if chance.random() < self.settings.explorer.mistakes:
                progress = Progress(self._stray(progress, plan[index:], chance), progress.steps)
            progress = self.walker.play(progress, [step])[-1]
        turns = progress.spot.turns()
        lessons = [
            Lesson(turn.reply.text, turn.reply.room, after.command, not after.stray)
            for turn, after in itertools.pairwise(turns)
        ]
        last = turns[-1].reply
        return lessons if last.ending else [*lessons, Lesson(last.text, last.room, STOP, True)]

    def _stray(self, progress: Progress, rest: Plan, chance: random.Random) -> Spot:
        """Go some of the way to the next step, and give a wrong command that is not fatal."""
        spot = progress.spot
        if spot.turn.reply.ending:
            return spot
        there = self.walker.walk(spot, self.walker.goal(progress, rest[0]), progress.steps)
        way = there.turns()[spot.commands + 1 :]
        for turn in way[: chance.randrange(len(way) + (not there.turn.reply.ending))]:
            spot = self.world.act(spot, turn.command)
        wrong = [*self.lore.exits.get(spot.room, {}).values(), *(s.command for s in rest[:3])]
        after = self.world.act(spot, chance.choice([*wrong, *self.moves[:2]]) or "look")
        if after.turn.reply.ending:
            return spot
        return after._replace(turn=after.turn._replace(stray=True))


def _seed(chance: random.Random) -> int:
    return chance.randrange(1, FIRST_UNUSED_SEED)
