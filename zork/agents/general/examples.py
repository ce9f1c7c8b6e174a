"""Training only: the agent plays a story, and each turn some of its candidates are labelled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zork.agents.general.agent import GeneralAgent
from zork.agents.general.candidates import FORM_BAGS, TARGET_BAGS, TOOL_BAGS
from zork.agents.general.features import Bag, form_bag
from zork.agents.general.labels import Probe, Sandbox
from zork.agents.general.notes import Choice, reply_bags
from zork.agents.general.rater import Outcome
from zork.env import STOP

BAGS = FORM_BAGS + TARGET_BAGS + TOOL_BAGS
DRAWS = 14
"""The candidates that are labelled each turn."""
FLATTEN = 0.8
"""A candidate is drawn by this power of its utility, so that the network's errors are found."""
REPEAT = 0.15
"""How readily one is drawn again, while its label is still the same."""
STUCK = 0.12
"""Below this utility the agent is shown a command that was found to work, to get further in."""
STAY = 9
"""The mean of the turns without a new room, after which the player is put in one."""
IDLE_WEIGHT = 3
"""Most commands do nothing. One in this many of those is kept, and counts as many times."""
STOCK_FORMS = 3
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


def collect(sandbox: Sandbox, agent: GeneralAgent, steps: int) -> Examples:
    """Play until the Z-machine has had that many commands. A death is taken back."""
    rows: list[tuple[Bag, ...]] = []
    probes: list[Probe] = []
    read: set[tuple[str, int]] = set()
    candidates, observation, shown = agent.candidates, sandbox.observation, set[str]()
    rooms = leaving = 0
    while sandbox.steps < steps and (command := agent.act(observation)) != STOP:
        if agent.choice:
            stuck = agent.choice.target.ratings.best < STUCK
            for choice in _draw(agent, sandbox):
                text, form = candidates.command(choice), agent.notes.forms[choice.form]
                probes.append(probe := sandbox.probe(text, form, agent))
                rows.append(candidates.bags(choice, agent.atlas.here))
                if (form.text, probe.signature) not in read and choice.form:
                    read.add((form.text, probe.signature))
                    row = form_bag(form), *[()] * (FORM_BAGS - 1), *reply_bags(probe.reply)
                    rows.append((*row, *[()] * (BAGS - len(row))))
                    probes.append(probe)
                if (
                    stuck
                    and probe.outcomes & GOOD
                    and not probe.outcomes & BAD
                    and text not in shown
                ):
                    command, stuck = text, False
                    shown.add(text)
        if sandbox.step(command):
            observation = sandbox.observation
        elif sandbox.step("wait"):
            observation = sandbox.observation | {"command": command, "response": ""}
        elif not sandbox.teleport(agent.rng):
            break
        else:
            observation = sandbox.observation
        if len(agent.atlas.rooms) > rooms:
            rooms, leaving = len(agent.atlas.rooms), agent.turn + agent.rng.geometric(1 / STAY)
        elif agent.turn > leaving and sandbox.teleport(agent.rng):
            observation, leaving = sandbox.observation, agent.turn + STAY
    labels = np.array([_label(probe, sandbox.heard[probe.signature]) for probe in probes], int)
    kept = np.flatnonzero(~is_idle(labels) | (agent.rng.random(len(labels)) < 1 / IDLE_WEIGHT))
    return pack([rows[at] for at in kept], labels[kept].tolist())


def is_idle(outcomes: np.ndarray) -> np.ndarray:
    return outcomes & ~(1 << Outcome.MISSES) == 0


def _label(probe: Probe, forms: set[str]) -> int:
    """Only at the end is it known which replies are the same whatever the verb."""
    if len(forms) < STOCK_FORMS or probe.outcomes & 1 << Outcome.WORKS:
        return probe.outcomes
    misses = {"take OBJ", "examine OBJ"} <= forms and len(forms) > 2 * STOCK_FORMS
    return probe.outcomes & ~(1 << Outcome.TELLS) | misses << Outcome.MISSES


def _draw(agent: GeneralAgent, sandbox: Sandbox) -> list[Choice]:
    """The agent's own choice, and others by their utilities."""
    candidates = agent.candidates
    targets = candidates.targets(agent.atlas.here)
    utilities = [target.ratings.utilities for target in targets]
    starts = np.cumsum([0, *map(len, utilities)])
    keys = np.concatenate(utilities) ** FLATTEN / agent.rng.exponential(size=starts[-1])
    drawn = [agent.choice] if agent.choice else []
    for index in np.argsort(-keys)[: 5 * DRAWS].tolist():
        at = int(np.searchsorted(starts, index, "right")) - 1
        choice = candidates.choice(targets[at], index - int(starts[at]))
        if not sandbox.is_known(candidates.command(choice)) or agent.rng.random() < REPEAT:
            drawn.append(choice)
        if len(drawn) == DRAWS:
            break
    return list(dict.fromkeys(drawn))
