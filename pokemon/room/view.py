"""What the live window shows of the room: the way so far, and the policy's ratings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pokemon.backends.bedroom import ACTIONS, Point
from pokemon.room.policies import ModelPolicy
from pokemon.room.rendering import with_path
from pokemon.view import Keys
from shared.evaluator import Viewer
from shared.policy import Policy
from shared.results import Episode
from shared.scoreboard import Scoreboard
from shared.view import View

CONTROLS = "Arrows: walk"
NAMES = tuple(map(str, ACTIONS))
"""The actions' names, which are the arrow keys' too."""
VERDICTS = {"stairs": "Out in", "blocked": "Blocked after", "step": "Still inside after"}


@dataclass
class RoomViewer(Viewer):
    """Gives ``offer`` each decision, and ``show`` and ``announce`` each episode's end."""

    policy: Policy
    scoreboard: Scoreboard
    offer: Callable[[View, Keys], str | None]
    show: Callable[[View], None]
    announce: Callable[[str], None]
    background: np.ndarray | None = None
    """The simulator's room, on which the path is drawn. The game has a picture of its own."""
    path: list[Point] = field(default_factory=list)

    def start(self, seed: int, observation: np.ndarray, info: dict[str, Any]) -> None:
        self.path = [tuple(observation.tolist())]

    def before_step(self, observation: np.ndarray, action: int) -> int:
        view = self._view()
        view.ratings = self.policy.ratings or dict.fromkeys(NAMES, np.nan)
        view.ratings_title = "Q-values" if isinstance(self.policy, ModelPolicy) else "Choices"
        view.chosen = NAMES[action : action + 1]
        choice = self.offer(view, {name: name for name in NAMES})
        return NAMES.index(choice) if choice else action

    def after_step(self, observation: np.ndarray, reward: float, info: dict[str, Any]) -> None:
        self.path.append(tuple(observation.tolist()))

    def finish(self, episode: Episode) -> None:
        self.scoreboard.value = None
        self.show(self._view())
        verdict = VERDICTS[episode.details["outcome"]]
        self.announce(f"{verdict} {episode.steps} step{'s' * (episode.steps > 1)}")

    def _view(self) -> View:
        (x, y), steps = self.path[-1], len(self.path) - 1
        view = View(status=[f"The agent sees only x = {x}, y = {y}", f"Steps: {steps}"])
        if self.background is not None:
            view.picture = with_path(self.background, self.path)
        return view
