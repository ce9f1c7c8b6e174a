"""Gives the search's commands, and keeps those that may work in another state.

It is coverage-guided, as a fuzzer is. A command that draws an unusual reply, or takes a branch of
the story's code for the first time, is kept as a *near miss* with the variables that it read. It
is tried again, in edited memory, with each operator that changes one of them.
"""

import heapq
import itertools
from collections.abc import Callable, Container, Sequence
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np

from zork.agents.explorer.discovery import Discovery
from zork.agents.explorer.model import Fact, Operator
from zork.agents.explorer.survey import NULL
from zork.agents.explorer.topics import Topics

MOST_RETRIES = 120
MOST_READ_BYTES = 600_000_000
COMBINED_SHARES = (1, 0.7, 0.5)
CHANCE_TRIALS = 4
GIFT_TRIALS = 3
"""One fight in several ends so that the gift does not matter."""


class Urgency(IntEnum):
    """The kinds of task, in the order in which they are done."""

    MOVES = auto()
    TAKING = auto()
    COMMON = auto()
    RETRIES = auto()
    NOUNS = auto()
    PARTNERS = auto()
    PAIRS = auto()
    ROAMING = auto()
    LONG_SHOTS = auto()
    REST = auto()


class Context(NamedTuple):
    state: bytes
    place: int
    origin: tuple[Fact, ...]
    """The goal of the operator that led to it."""
    draws: int
    """How many random numbers a null command draws there."""
    reads: np.ndarray
    """And what it reads."""


class Trial(NamedTuple):
    context: Context
    facts: tuple[Fact, ...]
    """What is made true before the command."""
    template: str
    command: str
    named: tuple[int, ...] = ()


class Prober:
    def __init__(self, discovery: Discovery) -> None:
        self.discovery, self.survey, self.model = discovery, discovery.survey, discovery.model
        self.world, self.machine = discovery.world, discovery.machine
        self.describer = discovery.describer
        self.queue: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order, self._done = itertools.count(), set[object]()
        self.topics = Topics(self.machine, self.survey.dictionary)
        self.usual: dict[str, int] = {}
        """The first reply to each command with no object."""
        self.misses: list[Trial] = []
        self._reads = np.zeros((256, len(self.world.reads)), np.uint8)
        self._chancy: set[int] = set()
        """The objects about which some command is left to chance."""
        self._triggers: list[Operator] = []
        self._trigger_bits = np.zeros((0, 2), np.int64)
        """For each fact, the operator that first brought it about, and where a read of it shows."""
        self.endings: list[Trial] = []
        """Those that ended the game for good. With more points, one may be a win."""
        self.best_score = 0
        """That of real games."""
        self.stirring: set[tuple[object, ...]] = set()
        """The objects and verbs that have taken a new branch together."""
        self._fitting: set[Operator] = set()
        """Those that put a thing where the story has something to say about it."""
        self.stirred = False
        """Whether the last trial took a new branch."""
        self.missed = False
        """Whether it was a near miss."""
        self.machine.forget_branches()

    def later(self, urgency: Urgency, task: Callable[..., object], *arguments: Any) -> None:
        heapq.heappush(self.queue, (urgency, next(self._order), task, arguments))

    def step(self) -> bool:
        """Do the most pressing task. Returns whether any is left."""
        if self.queue:
            _, _, task, arguments = heapq.heappop(self.queue)
            task(*arguments)
        while self.discovery.found:
            self.follow_up(*self.discovery.found.pop(0))
        if not self.queue and self.first("combined", len(self._triggers)):
            for share in COMBINED_SHARES:
                for place in dict.fromkeys(trial.context.place for trial in self.misses):
                    self.later(Urgency.REST, self._combine, place, share)
        return bool(self.queue)

    def first(self, *key: object) -> bool:
        """Whether this is the first call with such a key."""
        new = key not in self._done
        self._done.add(key)
        return new

    def follow_up(self, operator: Operator, after: bytes) -> None:
        """Go on from a new operator, and the state that it leads to."""
        if facts := [fact for fact in operator.effects if self.first("fact", fact)]:
            self._triggers += [operator] * len(facts)
            bits = np.array([self.world.bits(variable) for variable, _ in facts])
            self._trigger_bits = np.vstack([self._trigger_bits, bits - (self.world.span.start, 0)])
            idle = operator.into and operator not in self._fitting
            urgency = Urgency.PARTNERS if idle else Urgency.RETRIES
            self.later(urgency, self.retry, operator, facts, len(self.misses))
        if operator.spent or operator.into:
            self._pair_fights_with_gifts()

    def _pair_fights_with_gifts(self) -> None:
        """What comes of beating something may depend on what it has been given."""
        operators = self.model.operators.values()
        fights = [each for each in operators if each.spent and each.needs]
        fruitful = {need for each in fights for need in each.needs}
        for fight in fights:
            foes = {self.world.concerns(variable) for variable, _ in fight.goal} - {0}
            for gift in operators:
                if gift.into not in foes or gift.goal[0] in fight.needs:
                    continue
                # Only a gift that has mattered is tried with every weapon.
                if self.first("gift", gift.goal, fight.command * (gift.goal[0] in fruitful)):
                    self.later(Urgency.PARTNERS, self._fight_after, fight, gift)

    def _fight_after(self, fight: Operator, gift: Operator) -> None:
        world, tools = self.world, [-v for v, value in fight.needs if value == self.model.player]
        if -gift.goal[0][0] not in tools:
            world.load(world.unpack(fight.witness), gift.effects)
            state, named = self.machine.save(), (gift.into, *tools)
            for _ in range(GIFT_TRIALS):
                self.discovery.consider_luck(state, fight.place, fight.command, named, gift.goal)

    def revisit(self, state: bytes, origin: tuple[Fact, ...]) -> None:
        """See what has changed in a known place."""

    def context(self, state: bytes, origin: tuple[Fact, ...]) -> Context:
        """A state to try commands in: lit, and with random numbers under which little happens."""
        world, state, options = self.world, self.describer.lighten(state), []
        for _ in range(CHANCE_TRIALS):
            world.load(state, seed=self.discovery.learner.seed())
            seeded = self.machine.save()
            world.send(NULL)
            options.append((bool(world.ending), len(world.changes(state)), seeded))
        world.load(state := min(options)[2])
        place, world.reads[:] = world.place, 0
        world.send(NULL)
        return Context(state, place, origin, self.machine.draws, world.reads.copy())

    def attempt(
        self,
        trial: Trial,
        usual: Container[int] = (),
        *,
        learn: bool = True,
        keep: bool = True,
        luck: bool = True,
    ) -> int:
        """Give a command, and return its reply's signature.

        One that takes no new branch is a near miss only with ``keep``, and a reply not ``usual``.
        Only with ``luck`` is it repeated if it is left to chance, which takes hundreds of commands.
        """
        world, machine, (context, facts, template, command, named) = self.world, self.machine, trial
        world.load(context.state, facts)
        if facts and world.place != context.place:  # They have moved the player's vehicle.
            self.stirred = self.missed = False
            return 0
        state = machine.save() if facts else context.state
        world.reads[:] = 0
        marker = self.topics.watch(command)
        world.send(command, trace=True)
        if marker:
            self._fill_in(trial, marker)
        if world.ending == "over" and self.first("over", context.place, command):
            self.endings.append(trial)
            self.later(Urgency.RETRIES, self.end_again, trial)
        reply, draws, stirred = machine.signature, machine.draws, machine.new_branches > 0
        odd = not (reply in usual or reply in self.survey.absent)
        odd = odd and (template, reply) not in self.survey.common
        if learn and world.ending != "halted":  # A loop takes as long as a thousand commands.
            new = odd and keep and self.first(context.place, command, reply)
            if new or stirred or (command == NULL and not facts):
                self._keep(trial, stirred)
            arguments = state, context.place, command, named, context.origin
            known = len(self.discovery.found)
            self.discovery.consider(*arguments)
            if stirred and not template and len(self.discovery.found) == known:
                self.discovery.consider_persisting(state, context.place, command)
            if stirred:
                self._fitting.update(each for each, _ in self.discovery.found[known:])
            rolled = draws != context.draws or (draws and odd and len(named) > 1)
            if luck and named and rolled and self._is_chancy(trial, state, odd or stirred):
                self.discovery.consider_luck(*arguments)
        if stirred:
            self.stirring.update((number, command.split()[0]) for number in named)
        self.stirred, self.missed = stirred, odd or stirred
        return reply

    def _fill_in(self, trial: Trial, marker: str) -> None:
        """Try each new thing that the last command compared its marker with."""
        where = trial.named or trial.context.place
        for topic in self.topics.compared(marker):
            if self.first("topic", trial.template, where, topic):
                rare = self.topics.is_rare(trial.template, topic) or self.machine.new_branches
                filled = trial._replace(command=trial.command.replace(marker, topic))
                usual = [self.machine.signature]
                self.later(Urgency.NOUNS if rare else Urgency.REST, self._guess, filled, usual)

    def _guess(self, trial: Trial, usual: Container[int]) -> None:
        """Many topics draw one reply, and only the first of them is kept as a near miss."""
        new = self.first("answer", trial.template, self.attempt(trial, usual, keep=False))
        if self.missed and new and not self.stirred:
            self.attempt(trial)

    def end_again(self, trial: Trial) -> None:
        """Try an ending with the most points that a real game has had."""
        score = 8 * self.world.score_address, self.best_score
        self.attempt(trial._replace(facts=(*trial.facts, score)), keep=False)

    def _is_chancy(self, trial: Trial, state: bytes, unusual: bool) -> bool:
        """Whether the seed decides what a command changes."""
        world, (context, facts, _, command, named) = self.world, trial
        if not unusual and named[0] not in self._chancy:
            return False
        if not self.first("chance", context.place, command, *(f for f in facts if f[1] in named)):
            return False
        replies, effects = set(), set()
        for seed in range(1, 4 * CHANCE_TRIALS):
            world.load(state, seed=seed * 104_729)
            world.send(command)
            if world.ending == "halted":
                break
            replies.add(self.machine.signature)
            changes = set(world.changes(state))
            if len(replies) == 1 and seed == CHANCE_TRIALS:
                break
            world.load(state, seed=seed * 104_729)
            world.send(NULL)
            effects.add(frozenset(changes.difference(world.changes(state))))
            if len(replies) > 1 and len(effects) > 1:
                self._chancy.add(named[0])
                return True
        return False

    def _keep(self, trial: Trial, stirred: bool) -> None:
        """Without a new branch, what a null command reads too is left out, but for the nouns."""
        world, row = self.world, len(self.misses)
        if row == len(self._reads):
            if 2 * self._reads.nbytes > MOST_READ_BYTES:
                return
            self._reads = np.concatenate([self._reads, np.zeros_like(self._reads)])
        self.misses.append(trial)
        self._reads[row] = world.reads
        if trial.template not in ("", NULL) and not stirred:
            self._reads[row] &= ~trial.context.reads
            for number in trial.named:
                end = world.link(number) - world.span.start
                own = slice(end - world.objects.flag_bytes, end)
                self._reads[row, own] = world.reads[own]
        urgency = Urgency.NOUNS if stirred else Urgency.LONG_SHOTS
        urgency = Urgency.RETRIES if trial.template in ("", NULL) else urgency
        self.later(urgency, self._retry_miss, row, len(self._triggers))

    def retry(self, operator: Operator, facts: Sequence[Fact], count: int | None = None) -> None:
        """Try again those of the first near misses that read one of an operator's facts."""
        world, rows = self.world, set[int]()
        for variable, _ in facts:
            at, bits = world.bits(variable)
            column = self._reads[: len(self.misses), at - world.span.start][:count]
            rows.update((column & bits).nonzero()[0].tolist())
        trials = [self.misses[row] for row in sorted(rows)]
        trials = [trial for trial in trials if self._concerns(operator, trial)]
        if len(trials) > MOST_RETRIES:
            self.discovery.learner.rng.shuffle(trials)
            trials.sort(key=lambda each: each.context.place != operator.place)
            # The rest wait, since one may be the only command that depends on the operator.
            for start in range(MOST_RETRIES, len(trials), MOST_RETRIES):
                rest = trials[start : start + MOST_RETRIES]
                self.later(Urgency.REST, self._retry_all, rest, operator)
        self._retry_all(trials[:MOST_RETRIES], operator)

    def _retry_all(self, trials: Sequence[Trial], operator: Operator) -> None:
        for trial in trials:
            self._retry_with(trial, operator)

    def _combine(self, place: int, share: float) -> None:
        """Try a place's near misses after many operators at once, in case one needs several."""
        rng, operators = self.discovery.learner.rng, dict.fromkeys(self._triggers)
        chosen = [each for each in operators if not each.into and rng.random() < share]
        facts = tuple(dict(fact for each in chosen for fact in each.effects).items())
        for trial in [each for each in self.misses if each.context.place == place]:
            self.attempt(trial._replace(facts=(*facts, *trial.facts)), keep=False, luck=False)
            if self.world.ending == "halted":
                return

    def _retry_miss(self, row: int, count: int) -> None:
        """Try a near miss with each of the first operators that changes something that it read."""
        addresses, bits = self._trigger_bits[:count].T
        found = (self._reads[row, addresses] & bits).nonzero()[0].tolist()
        for operator in dict.fromkeys(self._triggers[index] for index in found):
            if self._concerns(operator, self.misses[row]):
                self._retry_with(self.misses[row], operator)
                if self.world.ending == "halted":
                    return

    def _retry_with(self, trial: Trial, operator: Operator) -> None:
        world, effects = self.world, operator.effects
        world.load(trial.context.state, trial.facts)
        if world.holds(effects):
            return
        if not self._chancy.isdisjoint(trial.named[:1]):
            return  # A foe that has been half edited away can send a story into a loop.
        trial = trial._replace(facts=(*trial.facts, *effects))
        self.attempt(trial, keep=not trial.template, luck=False)
        if trial.command == NULL and self.stirred and not operator.takes and not operator.into:
            world.load(trial.context.state, trial.facts)
            self.later(Urgency.COMMON, self.revisit, self.machine.save(), operator.goal)

    def _concerns(self, operator: Operator, trial: Trial) -> bool:
        """Putting a thing into another matters only beside that one, unless it fits there."""
        if not operator.into:
            return True
        near = trial.context.place == operator.place or operator in self._fitting
        return near and -operator.goal[0][0] not in trial.named
