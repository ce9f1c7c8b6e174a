"""Runs of the whole game. They are long, so one that is cut short keeps its result so far."""

import dataclasses
import json
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from megaman.backends import buttons
from megaman.evaluation import MegaManEvaluator
from megaman.game_env import GameEnv
from megaman.policies import FramePlayer, GamePolicy
from megaman.rewards import Ending
from megaman.settings import PlayFlags
from shared.files import write_text
from shared.results import Episode, Result

SAVE_FRAMES = 600
STOPPED = "stopped"


@dataclasses.dataclass
class GameFlags(PlayFlags):
    """What the workers are given."""

    progress: Path | None = None
    """A folder in which each run that is under way keeps its episode so far."""


class GameEvaluator(MegaManEvaluator):
    """Its score is the stages cleared."""

    flags: GameFlags
    mega_man: GameEnv

    def open(self, agent: object, resources: ExitStack) -> None:
        super().open(agent, resources)
        self.score_range = (0, len(self.mega_man.order))
        console = self.mega_man.console
        self.ran_on, watcher = f"{console.cartridge.title} (the whole game)", console.on_frame

        def on_frame(mask: int) -> None:
            self._frames += 1
            if self._frames % SAVE_FRAMES == 0 or len(self.mega_man.cleared) != self._cleared:
                self._save_progress()
            if watcher:
                watcher(mask)

        console.on_frame = on_frame

    def play(self, seed: int) -> Episode:
        self._seed, self._frames, self._cleared = seed, 0, 0
        try:
            return super().play(seed)
        finally:
            if self._frames:
                self._save_progress()

    def _save_progress(self) -> None:
        episode, self._cleared = (
            self.outcome(self._seed, self.mega_man.steps, {}),
            len(self.mega_man.cleared),
        )
        if self.flags.progress:
            write_text(self.flags.progress / f"{self._seed}.json", json.dumps(vars(episode)))

    def unfinished(self, finished: Sequence[Episode]) -> list[Episode]:
        files = self.flags.progress.glob("*.json") if self.flags.progress else ()
        saved = sorted(
            (Episode(**json.loads(path.read_text())) for path in files), key=lambda e: e.seed
        )
        seeds = {episode.seed for episode in finished}
        return [self.keep(episode) for episode in saved if episode.seed not in seeds]

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        game, presses = self.mega_man, self.mega_man.console.presses
        outcome = game.outcome()
        details = {key: outcome[key] for key in ("stages_cleared", "lives_lost", "continues")}
        details |= {"ending": game.ending or STOPPED, "stage": game.stage.name}
        details |= {"end": game.tracker.state[:3], "frames": buttons.length(presses)}
        details["deaths"] = list(game.deaths)
        if isinstance(self.policy, GamePolicy):
            details["random_steps"] = self.policy.random_steps
        score, success = outcome["score"], outcome["is_success"]
        return Episode(seed, score, success, steps, details | {"buttons": presses})

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return {"stage": "all", "perturbed": self.mega_man.episodes.perturb}

    def notes(self, result: Result) -> list[str]:
        game, notes = self.mega_man, super().notes(result)
        if not isinstance(self.policy, FramePlayer):
            notes.append("Stage select, continues, cutscenes and the weapon menu are scripted.")
        if stalls := sum(bool(each.details.get("random_steps")) for each in result.episodes):
            notes.append(f"Runs in which a script pressed random buttons after a stall: {stalls}.")
        if any(each.details["ending"] == Ending.LAST_STAGE_GIVEN for each in result.episodes):
            stage = game.order[game.stages]
            notes.append(
                f"There is no policy for {stage.title}, so a run ends before it. Train one with "
                f"train.py --stage {stage.name}, and give it in --stage-models."
            )
        lost = sum(episode.details["lives_lost"] for episode in result.episodes)
        return [
            *notes,
            f"The score is the stages cleared, of {len(game.order)}. Lives lost: {lost}.",
        ]

    def run(self, agent: object = None) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            given: dict[str, Any] = vars(self.flags) | {"progress": Path(folder)}
            self.flags = GameFlags(**given)
            return super().run(agent)
