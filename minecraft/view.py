"""What the live window shows."""

from typing import Any

import numpy as np

from minecraft.backends.sim.physics import GROUND, Action
from minecraft.env import DropEnv
from shared.evaluator import Viewer
from shared.policy import Policy
from shared.results import Episode
from shared.view import View
from shared.window import Window

BASELINE_TITLES = {
    "oracle": "Scripted, from the true positions",
    "random": "Chosen at random",
    "idle": "Never moves",
}


class DropViewer(Viewer):
    """The game's picture, the frames that the policy sees, and how it rates the actions."""

    def __init__(self, window: Window, env: DropEnv, policy: Policy) -> None:
        self.window, self.env, self.policy = window, env, policy
        self.chosen: list[str] = []

    def before_step(self, observation: Any, action: Any) -> Any:
        self.chosen = [Action(int(action)).name.lower()]
        self.window.show(self._view(), pace=self.env.settings.backend == "sim")
        return action

    def finish(self, episode: Episode) -> None:
        self.window.show(self._view(), pace=False)
        self.window.hold("Splash!" if episode.success else "Missed")

    def _view(self) -> View:
        backend, name = self.env.backend, self.policy.name
        frames = self.env.batch.frames[0] * np.uint8(name != "blind")
        height = max(backend.bodies["y"][0] - GROUND, 0)
        return View(
            picture=backend.render(0),
            inputs=() if name in BASELINE_TITLES else list(frames),
            ratings=self.policy.ratings,
            ratings_title=BASELINE_TITLES.get(name, "Q-values" if self.policy.run else "Ratings"),
            chosen=self.chosen,
            status=[f"In {backend.ran_on}", f"{height:.0f} blocks to go"],
        )
