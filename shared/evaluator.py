"""The one episode loop, which every game's ``evaluate`` and ``play.py`` run."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

import gymnasium

from shared.errors import Quit
from shared.evaluation import play_episodes, publish
from shared.policy import Policy
from shared.results import UNBOUNDED, Episode, Interval, Result, identify_model
from shared.settings import PlaySettings

Flags = TypeVar("Flags", bound=PlaySettings)


class Viewer:
    """Follows episodes as they are played. This one does nothing; a game's shows them."""

    def start(self, seed: int, observation: Any, info: dict[str, Any]) -> None:
        """An episode has begun."""

    def before_step(self, observation: Any, action: Any) -> Any:
        """The policy has chosen. Returns the action to take, which a person may have changed."""
        return action

    def after_step(self, observation: Any, reward: float, info: dict[str, Any]) -> None:
        """The action has been taken."""

    def finish(self, episode: Episode) -> None:
        """The episode has ended."""


class Evaluator(ABC, Generic[Flags]):
    """A policy in its environment, as the play flags ask. Each game or task has a subclass."""

    game: str
    task: str
    backend: str
    ran_on: str
    """In words: which real game, practice game, simulator or stand-in."""
    score_range: Interval = UNBOUNDED
    policy: Policy
    env: gymnasium.Env
    viewer = Viewer()

    def __init__(self, flags: Flags) -> None:
        self.flags = flags

    @abstractmethod
    def open(self, agent: object, resources: ExitStack) -> None:
        """Set the attributes above. ``agent`` is None if the flags choose the policy."""

    @abstractmethod
    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        """The episode that has just ended, with this last ``info``."""

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        """The game's own keys in the result."""
        return {}

    def notes(self, result: Result) -> list[str]:
        """What ``play.py`` prints besides the summary line."""
        return []

    def play(self, seed: int) -> Episode:
        """One episode."""
        observation, info = self.env.reset(seed=seed)
        self.policy.reset(seed=seed)
        self.viewer.start(seed, observation, info)
        steps, done = 0, False
        while not done:
            action = self.policy.act(observation, info.get("action_mask"))
            action = self.viewer.before_step(observation, action)
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.viewer.after_step(observation, float(reward), info)
            steps, done = steps + 1, terminated or truncated
        episode = self.outcome(seed, steps, info)
        self.viewer.finish(episode)
        return episode

    def play_all(self, seeds: Iterable[int]) -> Iterator[Episode]:
        """An episode for each seed, in order. A game that can play many at once overrides this."""
        return map(self.play, seeds)

    def run(self, agent: object = None) -> Result:
        """Play the episodes that the flags ask for."""
        flags = self.flags
        seeds = itertools.islice(
            itertools.count(flags.seed), None if flags.loop else flags.episodes
        )
        with ExitStack() as resources:
            self.open(agent, resources)
            played = self.play_all(seeds)
            episodes = play_episodes(flags, lambda _: next(played))
        if not episodes:
            raise Quit("No episode was finished, so there is no result.")
        result = Result(
            self.game,
            self.task,
            self.backend,
            self.policy.name,
            self.ran_on,
            episodes,
            model=identify_model(self.policy.run, flags.model),
            complete=flags.loop or len(episodes) == flags.episodes,
            score_range=self.score_range,
            extra=self.summary(episodes),
        )
        publish(flags, result, self.notes(result))
        return result
