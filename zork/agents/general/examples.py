"""Training only: the agent plays a story, and each turn some of its candidates are labelled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zork.agents.general.agent import GeneralAgent
from zork.agents.general.candidates import FORM_BAGS, TARGET_BAGS, TOOL_BAGS
from zork.agents.general.features import Bag, form_bag
from zork.agents.general.labels import Sandbox
from zork.agents.general.notes import Choice, reply_bags
from zork.agents.general.rater import Outcome
from zork.env import STOP

BAGS = FORM_BAGS + TARGET_BAGS + TOOL_BAGS
DRAWS, NEW_PROBES = 28, 14
"""The candidates that are drawn each turn, and how many of them may need the Z-machine."""
FLATTEN = 0.6
"""A candidate is drawn by this power of its utility, so that the network's errors are found."""
STUCK = 0.12
"""Below this utility the agent is shown a command that was found to work, to get further in."""
STOCK_REPLY = 4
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
        np.array(outcomes, np.uint8),
    )


def collect(sandbox: Sandbox, agent: GeneralAgent, steps: int) -> Examples:
    """Play until the Z-machine has had that many commands. A death is taken back."""
    rows: list[tuple[Bag, ...]] = []
    labels: list[tuple[int, int]] = []
    read: set[tuple[str, int]] = set()
    candidates, observation, shown = agent.candidates, sandbox.observation, set[str]()
    while sandbox.steps < steps and (command := agent.act(observation)) != STOP:
        if agent.choice:
            stuck = agent.choice.target.ratings.best < STUCK
            for choice in _draw(agent, sandbox):
                text, form = candidates.command(choice), agent.notes.forms[choice.form]
                outcomes, reply, signature = sandbox.probe(text, form, agent)
                rows.append(candidates.bags(choice, agent.atlas.here))
                labels.append((outcomes, signature))
                if (form.text, signature) not in read and choice.form:
                    read.add((form.text, signature))
                    row = form_bag(form), *[()] * (FORM_BAGS - 1), *reply_bags(reply)
                    rows.append((*row, *[()] * (BAGS - len(row))))
                    labels.append((outcomes, signature))
                if stuck and outcomes & GOOD and not outcomes & BAD and text not in shown:
                    command, stuck = text, False
                    shown.add(text)
        if sandbox.step(command):
            observation = sandbox.observation
        elif not sandbox.step("wait"):
            break
        else:
            observation = sandbox.observation | {"command": command, "response": ""}
    stock = ~(1 << Outcome.TELLS)
    return pack(
        rows, [each & stock if sandbox.heard[n] >= STOCK_REPLY else each for each, n in labels]
    )


def _draw(agent: GeneralAgent, sandbox: Sandbox) -> list[Choice]:
    """The agent's own choice, and others by their utilities."""
    candidates = agent.candidates
    targets = candidates.targets(agent.atlas.here)
    utilities = [target.ratings.utilities for target in targets]
    starts = np.cumsum([0, *map(len, utilities)])
    keys = np.concatenate(utilities) ** FLATTEN / agent.rng.exponential(size=starts[-1])
    drawn, new = [agent.choice] if agent.choice else [], 0
    for index in np.argsort(-keys)[:DRAWS].tolist():
        at = int(np.searchsorted(starts, index, "right")) - 1
        choice = candidates.choice(targets[at], index - int(starts[at]))
        new += not sandbox.is_known(candidates.command(choice))
        if new > NEW_PROBES:
            break
        drawn.append(choice)
    return list(dict.fromkeys(drawn))
