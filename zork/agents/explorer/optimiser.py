"""Joins operators into one plan for a real game, and improves it by local search.

A *draft* is judged by one game in which bad luck is rolled again, which is cheap and nearly free of
noise. Goals are inserted into it by a planner that reads the story's memory, and each failure of an
operator is explained, so the model improves too. Drafts are then raced over games with real luck.
"""

import functools
import math
import random
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from zork.agents.explorer.edits import Tour
from zork.agents.explorer.model import ROOM, Operator, Plan, WorldModel
from zork.agents.explorer.planner import Planner
from zork.agents.explorer.player import TURN_COST, Game, Player

MOST_ATTEMPTS, LONGEST_INSERTION = 7, 250
GROWTH = 0.5
"""The share of the edits that add a goal, while goals have seldom failed."""
SLACK = 0.5
"""How much worse a draft may be, and still be raced."""
SETTLING_STEPS, LAG = 4, 3
"""An edit is given up if, that many steps after it, the game is that many commands behind."""
RUIN = 30
"""How many points may be given up, to make room for a goal."""
HEAT = 6
"""A race is judged after each so many games."""


class Draft:
    def __init__(self, model: WorldModel, plan: Plan, games: list[Game]) -> None:
        self.model, self.plan, self.games = model, plan, games
        """The game before each step, after the last, and at the end."""
        self.merit = games[-1].merit

    @functools.cached_property
    def tour(self) -> Tour:
        places = [game.planner.beliefs.place for game in self.games[:-1]]
        return Tour(self.model, self.plan, places, [game.score for game in self.games[:-1]])


class Optimiser:
    def __init__(self, player: Player, rng: random.Random) -> None:
        self.player, self.model, self.world, self.rng = player, player.model, player.world, rng
        self.failures: Counter[int] = Counter()
        """How often each goal has been inserted in vain."""
        self.cuts: Counter[int] = Counter()
        """How often each step has been chosen for cutting."""

    def start(self, plan: Plan, opening: bytes) -> Draft:
        """A plan in a new game, played again while that teaches something or goes wrong."""
        drafts = []
        self.player.count_risks()
        for _ in range(MOST_ATTEMPTS):
            self.player.learned = False
            games = [self.player.begin(opening, plan)]
            drafts.append(Draft(self.model, plan, [*games, *self._play_on(plan, games)]))
            end = drafts[-1].games[-1]
            if not (self.player.learned or end.planner.postponed or end.ending not in ("", "won")):
                break
            self.world.load(opening, seed=self.rng.getrandbits(30))
            opening = self.world.machine.save()
        best = max(drafts, key=lambda draft: draft.merit)
        alive = sum(game.ending in ("", "won") for game in best.games)
        return best if alive > len(plan) else self.start(plan[: alive - 1], opening)

    def _play_on(self, plan: Plan, games: Sequence[Game]) -> Iterator[Game]:
        """The games that follow the last of ``games``, which has done the steps before it."""
        game = games[-1].fork(plan[len(games) - 1 :])
        for _ in plan[len(games) - 1 :]:
            self.player.run(game, game.planner.take_step(), lucky=True)
            yield game.fork([])
        self.player.run(game, game.planner.play(), lucky=True)
        yield game

    def edit(self, draft: Draft, plan: Plan | None, slack: float = 0) -> Draft | None:
        """The draft of an edited plan, if it is as good."""
        if plan is None or plan == draft.plan:
            return None
        games = draft.games[: _common(plan, draft.plan) + 1]
        shift = len(draft.plan) - len(plan)
        settled = (
            max(len(plan) - _common(plan[::-1], draft.plan[::-1]), len(games)) + SETTLING_STEPS
        )
        for game in self._play_on(plan, list(games)):
            if game.ending not in ("", "won"):
                return None
            if len(games) >= settled:
                lead = game.merit - draft.games[len(games) + shift].merit
                if lead < -LAG * TURN_COST - slack:
                    return None
            games.append(game)
        edited = Draft(self.model, plan, games)
        return edited if edited.merit >= draft.merit - slack else None

    def missing(self, draft: Draft) -> list[Operator]:
        """The operators that pay, and whose goals do not hold as a draft ends."""
        game = draft.games[-1]
        self.world.load(game.state)
        done, beliefs = set(game.planner.trace), game.planner.beliefs
        return [
            each
            for key, each in self.model.operators.items()
            if (each.wins and game.ending != "won") or (each.points and not each.wins)
            if each.wins or not (key in done or each.takes in beliefs.handled)
            if each.wins or each.to not in beliefs.visited
            if each.wins or not self._is_met(each)
        ]

    def _is_met(self, operator: Operator) -> bool:
        """Whether its goal holds, and did not from the start."""
        news = [fact for fact in operator.goal if self.model.opening.get(fact[0]) != fact[1]]
        return bool(news) and self.world.holds(operator.goal)

    def steps_for(self, game: Game, rest: Plan, goal: Operator) -> Plan | None:
        """The steps by which a planner that reads memory reaches a goal from a game."""
        player, things, found, rng = self.player, list[int](), list[Plan](), self.rng
        bias = functools.cache(lambda _: 30 * rng.random() ** 2)

        def pursue(planner: Planner, outcome: list[bool]) -> Iterator[str]:
            with planner.pinning(things):
                for thing in things:
                    yield from planner.fetch(thing)
                outcome.append((yield from planner.perform(goal)))

        for _ in range(0 if game.ending else MOST_ATTEMPTS):
            trial, outcome, player.learned = game.fork(rest), list[bool](), False
            planner = trial.planner
            planner.careful, planner.beliefs.value, planner.bias = True, self.world.value, bias
            longest = len(game.commands) + LONGEST_INSERTION
            player.run(trial, pursue(planner, outcome), lucky=True, turns=longest)
            steps = planner.trace[len(game.planner.trace) :]
            if trial.ending == "won":
                return [*steps, goal.key]
            if player.learned:
                continue
            found += [steps] * any(outcome)
            # If a step had to be done again, a thing that was fetched late let the moment pass.
            acts = [key for key in steps if not self.model.operators[key].takes]
            taken = dict.fromkeys(self.model.operators[key].takes for key in steps)
            late = [each for each in taken if each and each not in things]
            if not late or (found and len(set(acts)) == len(acts)):
                break
            things += late
            if not found:  # One of them may not last while the others are fetched.
                rng.shuffle(things)
        return min(found, key=len, default=None)

    def insert(self, draft: Draft, goal: Operator, at: int, cut: int = 0) -> Plan | None:
        """A plan that reaches a goal at some point, in place of ``cut`` steps."""
        rest = draft.plan[at + cut :]
        steps = self.steps_for(draft.games[at], rest, goal)
        deposits, operators = self.model.index.deposits, self.model.operators
        gone = [-v for key in steps or () for v, value in operators[key].effects if not value]
        if not steps or any(deposits[x].points > goal.points for x in gone if x in deposits):
            return None  # It would use up something that pays more.
        return [*draft.plan[:at], *steps, *rest]

    def add_goal(self, draft: Draft, goal: Operator, slack: float = -TURN_COST) -> Draft | None:
        """Most often it goes after the steps that it rests on, and where it is near."""
        plan, operators, choice = draft.plan, self.model.operators, self.rng.random()
        useful = [n for n, key in enumerate(plan) if set(operators[key].effects) & set(goal.needs)]
        first = max(useful, default=-1) + 1 if choice < 0.75 else 0
        room = goal.place & ROOM
        at = len(plan) if choice < 0.25 or goal.wins else draft.tour.gap_near(room, self.rng, first)
        at = first if 0.6 < choice < 0.75 else at
        refought = [n for n, key in enumerate(plan) if self._forestalls(operators[key], goal)]
        steps = self.insert(draft, goal, *((refought[0], 1) if refought else (at, 0)))
        better = self.edit(draft, steps, slack)
        self.failures[goal.key] += not better
        return better

    def _forestalls(self, step: Operator, goal: Operator) -> bool:
        """Whether a step is a fight that has to be won in another way, for a goal's sake."""
        wanted = set(goal.needs) - set(step.effects)
        rivals = self.model.index.rivals(step)
        return any(wanted.intersection(each.goal) for each in rivals)

    def swap(self, draft: Draft) -> Plan | None:
        """Another operator for a step, such as a fight with another weapon, and perhaps sooner."""
        operators, achievers = self.model.operators, self.model.index.achievers
        options = [
            (number, rival)
            for number, key in enumerate(draft.plan)
            if not operators[key].takes
            for fact in operators[key].goal
            for rival in achievers.get(fact, ())
            if (rival.key != key or rival.spent) and not rival.to
        ]
        if not options:
            return None
        fights = [each for each in options if each[1].spent]
        number, rival = self.rng.choice(fights if fights and self.rng.random() < 0.5 else options)
        sooner = draft.tour.gap_near(rival.place & ROOM, self.rng)
        if rival.spent and sooner < number:
            return self.insert(draft, rival, sooner)
        return self.insert(draft, rival, number, cut=1)

    def rebuild(self, draft: Draft, goal: Operator) -> Draft | None:
        """Take out a step that spoils what a goal needs, and all that rest on it. Then add it."""
        operators, plan = self.model.operators, draft.plan
        facts = [*goal.needs, *goal.goal]
        for fact in facts:
            for each in self.model.index.achievers.get(fact, ())[:1]:
                facts += [need for need in each.needs if need not in facts]
        variables = {variable for variable, _ in facts}
        spoilers = [
            number
            for number, key in enumerate(plan)
            if any(v in variables and (v, x) not in facts for v, x in operators[key].effects)
            or (-operators[key].takes, self.model.player) in goal.needs
        ]
        if not spoilers:
            return None
        cut = draft.tour.dependants(self.rng.choice(spoilers))
        worse = self.edit(draft, [key for n, key in enumerate(plan) if n not in cut], RUIN)
        better = worse and self.add_goal(worse, goal)
        return better if better and better.merit > draft.merit else None

    def mutate(self, draft: Draft) -> Plan | None:
        """A plan with some steps moved, cut or swapped for others, or with a shortcut opened."""
        rng, choice = self.rng, self.rng.random()
        if not draft.plan:
            return None
        if choice < 0.45:
            return draft.tour.relocation(rng)
        if choice < 0.7:
            return draft.tour.redelivery(rng)
        if choice < 0.9:
            return draft.tour.without(rng, self.cuts)
        if choice < 0.93:
            return draft.tour.deferral(rng)
        if choice < 0.97:
            return self.swap(draft)
        moves = [each for each in self.model.operators.values() if each.to and each.needs]
        if not moves:
            return None
        move = rng.choice(moves)
        return self.insert(draft, move, draft.tour.gap_near(move.place & ROOM, rng))

    def improve(self, draft: Draft) -> Draft:
        """One edit, which is kept if it is no worse."""
        rng, better = self.rng, None
        if rng.random() < GROWTH and (goals := self.missing(draft)):
            weights = [(each.points + 5) / 20 / (1 + self.failures[each.key]) for each in goals]
            if rng.random() < sum(weights):
                (goal,) = rng.choices(goals, weights)
                stuck = self.failures[goal.key] > 2 and rng.random() < 0.3
                better = (self.rebuild if stuck else self.add_goal)(draft, goal)
        else:
            better = self.edit(draft, self.mutate(draft))
        if better:  # The steps that the planner worked out join the plan, so that they can move.
            end = better.games[-1]
            trace = end.planner.trace + better.plan[-1:] * (end.ending == "won")
            better = self.edit(better, trace, LAG * TURN_COST) or better
        return better or draft

    def variant(self, draft: Draft) -> Draft | None:
        """A draft that is nearly as good, and may be safer."""
        plan = self.swap(draft) if self.rng.random() < 0.2 else self.mutate(draft)
        return self.edit(draft, plan, SLACK)

    def race(self, plan: Plan, openings: Sequence[bytes], rival: Sequence[float]) -> list[float]:
        """A plan's merits in real games, or none as soon as it is unlikely to beat a rival's."""
        merits: list[float] = []
        for opening in openings:
            merits.append(self.player.play(opening, plan).merit)
            if rival and len(merits) % HEAT == 0:
                gains = [ours - theirs for ours, theirs in zip(merits, rival, strict=False)]
                if (
                    statistics.fmean(gains) + statistics.stdev(gains) / math.sqrt(len(gains)) / 2
                    <= 0
                ):
                    return []
        return merits if not rival or sum(merits) > sum(rival) else []


def _common(first: Plan, second: Plan) -> int:
    """How many steps two plans begin with alike."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))
