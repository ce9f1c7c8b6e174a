"""A battle told turn by turn, in the live window and in the log."""

from typing import Any

import numpy as np

from pokemon.battle.env import BattleEnv
from pokemon.battle.policies import ACTION_NAMES, new_view
from pokemon.battle.rendering import action_labels, active_mon, draw_battle, match_up_text, narrate
from pokemon.battle.sim.state import ONLY_PASS, Battle, Event, Outcome
from pokemon.view import offer
from shared.errors import say
from shared.evaluator import Viewer
from shared.policy import Policy
from shared.results import Episode
from shared.window import Window

FRAMES_A_SECOND, CHOICE_FRAMES = 4, 4
"""A turn shows the choice, and then a sentence a frame."""
BANNERS = {"win": "Won", "loss": "Lost", "draw": "Draw", "illegal": "Illegal move"}
CONTROLS = "1-9: choose"


class BattleViewer(Viewer):
    """Shows each choice beside the state that it is made in, and then what came of it."""

    def __init__(self, env: BattleEnv, policy: Policy, window: Window, log: bool) -> None:
        self.env, self.battle, self.policy, self.window = env, env.battles[0], policy, window
        self.view, self.say = new_view(policy), say if log else lambda _: None
        env.on_turn.append(self._after_turn)

    def start(self, seed: int, observation: Any, info: dict[str, Any]) -> None:
        self.seed = seed
        self.lines: list[str] = []

    def before_step(self, observation: Any, action: Any) -> Any:
        self._begin_turn()
        view, labels, number = self.view, action_labels(self.battle, 0), int(action)
        label_of = dict(zip(ACTION_NAMES, labels, strict=True))
        rated = {label_of.get(name, str(name)): each for name, each in self.policy.ratings.items()}
        legal = [labels[each] for each in np.flatnonzero(self.env.action_masks())]
        view.ratings = {label: rated.get(label, np.nan) for label in legal}  # NaN: not rated.
        view.chosen = labels[number : number + 1]
        if self.window.watched:
            view.picture = draw_battle(self.battle, self.lines)
            if choice := offer(self.window, view, frames=CHOICE_FRAMES):
                action = labels.index(choice)
        if marked := [f"{'>' * (name in view.chosen)}{name} {rated[name]:.2f}" for name in rated]:
            self.say(f"  {view.ratings_title}: {' | '.join(marked)}")
        view.ratings = {}
        if self.window.scoreboard:
            self.window.scoreboard.value = None
        return action

    def finish(self, episode: Episode) -> None:
        banner = BANNERS[episode.details["outcome"]]
        self.say(f"{banner} after {self.battle['turn']} turns.")
        self.window.hold(banner)

    def _begin_turn(self) -> None:
        heading = "Turn's end"
        if active_mon(self.battle, 0)["hp"] and active_mon(self.battle, 1)["hp"]:
            heading = f"Turn {self.battle['turn'] + 1}"
            self.lines.append(heading)
        self.say(f"{heading}: {match_up_text(self.battle)}")
        self.view.status = [f"Simulator, seed {self.seed}", heading]
        self.told = self.env.battles.copy()[0]
        """The battle as far as it has been told, so that no bar runs ahead of its sentence."""

    def _after_turn(self) -> None:
        battle = self.battle
        for number, sentence in enumerate(sentences := narrate(battle)):
            self.lines.append(sentence)
            self.say(f"    {sentence}")
            if self.window.watched:
                _apply(self.told, *battle["events"][number].tolist())
                shown = battle if number == len(sentences) - 1 else self.told
                self.view.picture = draw_battle(shown, self.lines)
                self.window.show(self.view)
        if battle["outcome"] == Outcome.UNDECIDED and battle["sides"][0]["legal"] == ONLY_PASS:
            self._begin_turn()


def _apply(battle: Battle, kind: int, side: int, value: int, hp: int) -> None:
    if kind == Event.SENT_OUT:
        battle["sides"][side]["active"] = value
        active_mon(battle, side)["seen"] = True
    active_mon(battle, side)["hp"] = hp
