"""The replay buffer, with a second queue for the transitions that led to a reward.

The two queues follow Narasimhan et al., "Language Understanding for Text-based Games Using Deep
Reinforcement Learning" (arXiv 1506.08941).
"""

import functools
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from shared.checkpoints import Tree
from zork.agents.drrn import State, Texts


class Transition(NamedTuple):
    """One step."""

    texts: Texts
    command: str
    reward: float
    discount: float
    """What the value of the next state is multiplied by. 0 where the episode terminated."""
    next_state: State


class RingBuffer:
    """The latest transitions, up to a capacity."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.added = capacity, 0
        self.items: list[Transition] = []

    def add(self, transition: Transition) -> None:
        """Keep a transition, in place of the oldest if need be."""
        if len(self.items) < self.capacity:
            self.items.append(transition)
        else:
            self.items[self.added % self.capacity] = transition
        self.added += 1

    def sample(self, count: int, rng: np.random.Generator) -> list[Transition]:
        """Draw with replacement."""
        return [self.items[index] for index in rng.integers(len(self.items), size=count)]


class ReplayBuffer:
    """Every transition goes into ``ordinary``, and some go into ``prioritised`` too."""

    def __init__(self, capacity: int, prioritised_share: float) -> None:
        self.ordinary, self.prioritised = RingBuffer(capacity), RingBuffer(max(capacity // 4, 1))
        self.queues, self.share = (self.ordinary, self.prioritised), prioritised_share

    def sample(self, count: int, rng: np.random.Generator) -> list[Transition]:
        """A batch with its share from the prioritised queue, as far as that has any."""
        favoured = min(round(count * self.share), len(self.prioritised.items))
        batch = self.prioritised.sample(favoured, rng) if favoured else []
        return batch + self.ordinary.sample(count - favoured, rng)

    def state(self) -> list[Tree]:
        """Both queues, for a checkpoint."""
        return [pack(queue.items) | {"added": queue.added} for queue in self.queues]

    def restore(self, state: list[Tree], state_of: Callable[[Texts], State]) -> None:
        for queue, stored in zip(self.queues, state, strict=True):
            queue.items, queue.added = unpack(stored, state_of), int(stored["added"])


def pack(transitions: Collection[Transition]) -> Tree:
    """Transitions as arrays, with each distinct text stored once. Candidates follow from texts."""
    ids: dict[str, int] = {}
    texts = ((*each.texts, each.command, *each.next_state.texts) for each in transitions)
    rows = [[ids.setdefault(text, len(ids)) for text in row] for row in texts]
    numbers = [(each.reward, each.discount) for each in transitions]
    return {"texts": list(ids), "rows": np.array(rows, np.int32), "numbers": np.array(numbers)}


def unpack(stored: Tree, state_of: Callable[[Texts], State]) -> list[Transition]:
    """The inverse of ``pack``."""
    size, state_of = len(Texts._fields), functools.cache(state_of)
    rows = ([stored["texts"][index] for index in row] for row in stored["rows"].tolist())
    return [
        Transition(Texts(*row[:size]), row[size], reward, discount, state_of(Texts(*row[-size:])))
        for row, (reward, discount) in zip(rows, stored["numbers"].tolist(), strict=True)
    ]
