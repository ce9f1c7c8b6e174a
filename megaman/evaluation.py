"""Mega Man's part in the one episode loop: the policy, its environment, and the result."""

import functools
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gymnasium

from megaman.backends import buttons
from megaman.backends.cartridge import REAL_STAGES
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.movie import write_movie
from megaman.env import MegaManEnv
from megaman.loading import BUILT_IN, load_policy
from megaman.policies import FramePlayer, GamePolicy, Human, LearnedPolicy, MegaManPolicy
from megaman.rewards import Ending
from megaman.settings import ENV_IDS, PlayFlags
from megaman.view import MegaManViewer
from shared.errors import Quit, UserError, fail_later
from shared.evaluator import Evaluator
from shared.files import check_output
from shared.policy import choose_policy
from shared.results import Episode, Result
from shared.signals import defer_signals

MOVIES_CHECKED_FIRST = 100


def movie_path(first: Path, number: int) -> Path:
    """The first episode gets the name that was asked for."""
    return first.with_stem(f"{first.stem}-{number + 1}") if number else first


class MegaManEvaluator(Evaluator[PlayFlags]):
    """Plays a stage, a fight or a route."""

    game, score_range = "megaman", (0, 1)
    viewer: MegaManViewer

    def open(self, agent: object, resources: ExitStack) -> None:
        flags = self.flags
        if flags.map:
            check_output(flags.map, ".png", ".svg", ".pdf")
        if flags.task == "game" and (flags.stage or flags.map):
            raise UserError("--stage and --map are for one stage; drop them, or --task game")
        if flags.movie:
            for number in range(MOVIES_CHECKED_FIRST)[: None if flags.loop else flags.episodes]:
                check_output(movie_path(flags.movie, number), ".bk2")

        rom = None if flags.stage in REAL_STAGES else "practice"
        registered = functools.partial(gymnasium.make, ENV_IDS[flags.task or "stage"], rom=rom)
        given = choose_policy(agent, flags.policy, BUILT_IN, registered)
        if given and (flags.model or flags.stage_models or flags.greedy):
            raise UserError("--model and --greedy have no effect on your own policy; drop them")
        self.policy = policy = given or load_policy(flags, acting=flags.workers == 1)
        learned = isinstance(policy, LearnedPolicy | GamePolicy)
        if flags.greedy and not learned:
            raise UserError(f"--greedy has no effect on {policy.name} play; drop it")
        if isinstance(policy, Human) and flags.headless:
            raise UserError("--policy human needs the window for its keys; drop --headless")

        keywords = {key: value for key in ("task", "stage", "rom") if (value := vars(flags)[key])}
        if flags.task == "game":
            del keywords["task"]
        keywords |= {} if flags.perturb else {"perturb": False}
        unwatched = learned and flags.headless and not flags.record
        if (flags.backend or ("interpreter" if unwatched else "retro")) != "retro":
            keywords["backend"] = "interpreter"
        self.env = resources.enter_context(policy.make_env(**keywords))
        if not isinstance(game := self.env.unwrapped, MegaManEnv):
            raise UserError(f"{policy.name} does not play Mega Man; evaluate it in its own game")
        self.mega_man = game
        self.backend = "retro" if isinstance(game.console, Console) else "interpreter"
        self.task = "boss" if game.objective.goal == Ending.BOSS_BEATEN else flags.task or "stage"
        if isinstance(policy, MegaManPolicy):
            self.task = flags.task or policy.settings.task
        self.ran_on = f"{game.console.cartridge.title} ({game.stage.title})"

        self.viewer = MegaManViewer(game, policy, flags, self.scoreboard)
        if resources.enter_context(self.viewer.window).watched:
            game.console.on_frame = self.viewer.add_frame

    def check_workers(self) -> None:
        if self.flags.policy == "human":
            raise UserError("--policy human is one person at one window; drop --workers")
        super().check_workers()

    def play(self, seed: int) -> Episode:
        defer_signals(False)
        self.scoreboard.start()  # The wait before the first decision is shown too.
        if not isinstance(self.policy, FramePlayer):
            return super().play(seed)
        game, window, steps, held = self.mega_man, self.viewer.window, 0, None
        masks = self.policy.begin(game, seed)
        while not game.ending:
            self.viewer.show()
            mask = next(masks, None)
            if window.taken_over:
                mask = self.viewer.held_buttons()
            elif mask is None:
                break
            steps, held = steps + (window.taken_over or mask != held), mask
            terms = game.press(mask)
            self.scoreboard.add_step(sum(terms.values()), terms)
        episode = self.outcome(seed, steps, {})
        self.scoreboard.add_episode(episode)
        self.viewer.finish(episode)
        return episode

    def keep(self, episode: Episode) -> Episode:
        self._keep_movie(episode.seed - self.flags.seed, episode.details["buttons"])
        return episode

    def _keep_movie(self, number: int, presses: buttons.Presses) -> None:
        try:
            if self.flags.movie and presses:
                path = movie_path(self.flags.movie, number)
                if number >= MOVIES_CHECKED_FIRST:
                    check_output(path)
                write_movie(path, self.mega_man.console.cartridge, presses)
        except UserError as error:
            fail_later(error)

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        tracker, presses = self.mega_man.tracker, self.mega_man.console.presses
        outcome = tracker.outcome()
        details = {
            "ending": tracker.ending or "replay_ended",
            "reached_boss": outcome["reached_boss"],
            "health": tracker.state.health,
            "end": tracker.state[:3],
            "wounds": tracker.wounds,
            "frames": buttons.length(presses),
            "buttons": presses,
        }
        return Episode(seed, outcome["score"], outcome["is_success"], steps, details)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return {"stage": self.mega_man.stage.name, "perturbed": self.mega_man.episodes.perturb}

    def notes(self, result: Result) -> list[str]:
        if self.policy.name == "replay":
            return ["This is a replay of buttons that a search found, not a policy."]
        if isinstance(self.policy, LearnedPolicy) and self.policy.scripted:
            return ["The switch to the boss's network, and the walk to the orb, are scripted."]
        if isinstance(self.policy, LearnedPolicy) and self.policy.weapons:
            return ["The policy chooses a weapon, and a script presses the menu's keys."]
        return []

    def run(self, agent: object = None) -> Result:
        try:
            result = super().run(agent)
        except Quit:
            self._keep_movie(0, self.mega_man.console.presses)  # As far as it got.
            raise
        if self.flags.map:
            from megaman.stage.drawing import draw_episodes

            game = self.mega_man
            title = f"{game.stage.title}: {self.policy.name}"
            draw_episodes(game.distances.collision, title, result.episodes, self.flags.map)
        return result
