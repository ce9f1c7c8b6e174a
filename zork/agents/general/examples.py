"""Training only: the agent plays a story, and each turn some of its candidates are labelled."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zork.agents.general.agent import GeneralAgent
from zork.agents.general.atlas import Target
from zork.agents.general.candidates import FORM_BAGS, TARGET_BAGS, TOOL_BAGS
from zork.agents.general.features import Bag
from zork.agents.general.labels import Probe, Sandbox
from zork.agents.general.notes import GO, Choice, reply_bags
from zork.agents.general.rater import Outcome
from zork.env import STOP

BAGS = FORM_BAGS + TARGET_BAGS + TOOL_BAGS
DRAWS = 16
"""Candidates labelled each turn. Drawing them by utility finds the network's errors."""
REPEAT = 0.15
"""How readily one is drawn again, while its label is still the same."""
STUCK = 0.2
"""Below this utility the agent is shown a command that was found to work, to get further in."""
STAY = 9
"""The mean of the turns without a new room, after which the player is put in one."""
IDLE_WEIGHT = 3
"""Most commands do nothing. One in this many of those is kept, and counts as many times."""
STOCK_TARGETS = 2
GOOD = sum(1 << each for each in (Outcome.PAYS, Outcome.MOVES, Outcome.FINDS, Outcome.ADVANCES))
BAD = 1 << Outcome.KILLS | 1 << Outcome.LOSES


class Examples(NamedTuple):
    """One episode's labelled commands."""

    words: list[str]
    members: np.ndarray
    """The numbers of the words in each bag, one bag after another."""
    sizes: np.ndarray
    bags: np.ndarray
    """For each example, the numbers of its ``BAGS`` bags."""
    outcomes: np.ndarray
    """For each example, a bit for each ``Outcome``."""


def pack(rows: Sequence[tuple[Bag, ...]], outcomes: Sequence[int]) -> Examples:
    bags: dict[Bag, int] = {}
    words: dict[str, int] = {}
    numbers = [[bags.setdefault(bag, len(bags)) for bag in row] for row in rows]
    members = [words.setdefault(word, len(words)) for bag in bags for word in bag]
    return Examples(
        list(words),
        np.array(members, np.int32),
        np.array([len(bag) for bag in bags], np.int32),
        np.array(numbers, np.min_scalar_type(len(bags))).reshape(-1, BAGS),
        np.array(outcomes, np.uint16),
    )


class Trial(NamedTuple):
    """A command that was tried, before its label is final."""

    bags: tuple[Bag, ...]
    form: str
    target: Target
    probe: Probe


def collect(sandbox: Sandbox, agent: GeneralAgent, steps: int) -> Examples:
    """Play until the Z-machine has had that many commands. A death is taken back."""
    trials: list[Trial] = []
    observation, shown, rooms, leaving = sandbox.observation, set[str](), 0, 0
    while sandbox.steps < steps and (command := agent.act(observation)) != STOP:
        if agent.choice:
            stuck = agent.choice.target.ratings.best < STUCK
            for choice in _draw(agent, sandbox):
                text, form = agent.candidates.command(choice), agent.notes.forms[choice.form]
                probe = sandbox.probe(text, form, agent, choice.target.phrase * (form.gaps == 1))
                bags = agent.candidates.bags(choice, agent.atlas.here)
                trials.append(Trial(bags, form.canonical or form.text, choice.target, probe))
                helps = probe.outcomes & GOOD and not probe.outcomes & BAD
                if stuck and helps and text not in shown:
                    command, stuck = text, False
                    shown.add(text)
        if sandbox.step(command):
            observation = sandbox.observation
        elif sandbox.step("wait"):
            observation = sandbox.observation | {"command": command, "response": ""}
        elif sandbox.teleport(agent.rng):
            observation = sandbox.observation
        else:
            break
        if len(agent.atlas.rooms) > rooms:
            rooms, leaving = len(agent.atlas.rooms), agent.turn + agent.rng.geometric(1 / STAY)
        elif agent.turn > leaving and sandbox.teleport(agent.rng):
            observation, leaving = sandbox.observation, agent.turn + STAY
    return _examples(trials, sandbox, agent.rng)


def is_idle(outcomes: np.ndarray) -> np.ndarray:
    return (outcomes == 0) | (outcomes == 1 << Outcome.MISSES)


def _examples(trials: list[Trial], sandbox: Sandbox, rng: np.random.Generator) -> Examples:
    """What happens along with a stock refusal is put down to chance, and not to the command.

    Each different reply is an example too, from which the network learns to read replies.
    """
    idle: defaultdict[Bag, set[Target]] = defaultdict(set)
    active: defaultdict[Bag, set[Target]] = defaultdict(set)
    for _, _, target, probe in trials:
        (active if probe.outcomes & ~(1 << Outcome.TELLS) else idle)[probe.gist].add(target)
    rows, labels, read = [], [], set()
    for bags, form, _, (outcomes, reply, gist) in trials:
        if sandbox.is_miss(gist):
            outcomes = 1 << Outcome.MISSES
        elif len(idle[gist]) >= max(STOCK_TARGETS, len(active[gist])):
            outcomes = 0
        rows.append(bags)
        labels.append(outcomes)
        if (form, gist) not in read and form != GO.canonical:
            read.add((form, gist))
            row = bags[0], *[()] * (FORM_BAGS - 1), *reply_bags(reply)
            rows.append((*row, *[()] * (BAGS - len(row))))
            labels.append(outcomes)
    lucky = rng.random(len(labels)) < 1 / IDLE_WEIGHT
    kept = np.flatnonzero(~is_idle(np.array(labels)) | lucky).tolist()
    return pack([rows[at] for at in kept], [labels[at] for at in kept])


def _draw(agent: GeneralAgent, sandbox: Sandbox) -> list[Choice]:
    """The agent's own choice, the first form for each new thing, and others by their utilities."""
    candidates = agent.candidates
    targets = candidates.targets(agent.atlas.here)
    utilities = [target.ratings.utilities for target in targets]
    starts = np.cumsum([0, *map(len, utilities)])
    keys = np.concatenate(utilities) / agent.rng.exponential(size=starts[-1])
    for target, start, own in zip(targets, starts, utilities, strict=False):
        if target.kind == "thing" and not target.tries and len(own):
            keys[start] = np.inf
    drawn = [agent.choice] if agent.choice else []
    for index in np.argsort(-keys)[: 4 * DRAWS].tolist():
        at = int(np.searchsorted(starts, index, "right")) - 1
        choice = candidates.choice(targets[at], index - int(starts[at]))
        if not sandbox.is_known(candidates.command(choice)) or agent.rng.random() < REPEAT:
            drawn.append(choice)
        if len(drawn) == DRAWS:
            break
    return list(dict.fromkeys(drawn))
