"""A battle told turn by turn, in the live window and in the log."""

from typing import Any

from pokemon.battle.env import BattleEnv
from pokemon.battle.policies import ACTION_NAMES, new_view
from pokemon.battle.rendering import action_labels, active_mon, draw_battle, match_up_text, narrate
from pokemon.battle.sim.state import ONLY_PASS, PASS, Outcome
from shared.errors import say
from shared.evaluator import Viewer
from shared.policy import Policy
from shared.results import Episode
from shared.window import Window

FRAMES_A_SECOND = 4
"""A turn shows the choice for two frames, and then a sentence a frame."""
BANNERS = {"win": "Won", "loss": "Lost", "draw": "Draw", "illegal": "Illegal move"}


class BattleViewer(Viewer):
    """Shows each choice with its ratings, and then what came of it."""

    def __init__(self, env: BattleEnv, policy: Policy, window: Window, log: bool) -> None:
        self.battle, self.policy, self.window = env.battles[0], policy, window
        self.view, self.say = new_view(policy), say if log else lambda _: None
        env.on_turn.append(self._after_turn)

    def start(self, seed: int, observation: Any, info: dict[str, Any]) -> None:
        self.seed = seed
        self.lines: list[str] = []

    def before_step(self, observation: Any, action: Any) -> Any:
        self._begin_turn(int(action))
        labels = dict(zip(ACTION_NAMES, action_labels(self.battle, 0), strict=True))
        ratings = self.policy.ratings.items()
        self.view.ratings = {labels.get(name, str(name)): rating for name, rating in ratings}
        if rated := [
            f"{'>' * (label in self.view.chosen)}{label} {rating:.2f}"
            for label, rating in self.view.ratings.items()
        ]:
            self.say(f"  {self.view.ratings_title}: {' | '.join(rated)}")
        self._show()
        self._show()
        return action

    def finish(self, episode: Episode) -> None:
        banner = BANNERS[episode.details["outcome"]]
        self.say(f"{banner} after {self.battle['turn']} turns.")
        self.window.hold(banner)

    def _begin_turn(self, action: int) -> None:
        heading = "Turn's end"
        if active_mon(self.battle, 0)["hp"] and active_mon(self.battle, 1)["hp"]:
            heading = f"Turn {self.battle['turn'] + 1}"
            self.lines.append(heading)
        self.say(f"{heading}: {match_up_text(self.battle)}")
        self.view.status = [f"Simulator, seed {self.seed}", heading]
        self.view.ratings, self.view.chosen = {}, action_labels(self.battle, 0)[action : action + 1]

    def _after_turn(self) -> None:
        battle = self.battle
        for sentence in narrate(battle):
            self.lines.append(sentence)
            self.say(f"    {sentence}")
            self._show()
        if battle["outcome"] == Outcome.UNDECIDED and battle["sides"][0]["legal"] == ONLY_PASS:
            self._begin_turn(PASS)

    def _show(self) -> None:
        if self.window.watched:
            self.view.picture = draw_battle(self.battle, self.lines)
            self.window.show(self.view)
