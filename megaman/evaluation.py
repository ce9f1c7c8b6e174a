"""Mega Man's part in the one episode loop: the policy, its environment, and the result."""

import functools
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import gymnasium

from megaman.backends import buttons
from megaman.backends.cartridge import REAL_STAGES
from megaman.env import MegaManEnv
from megaman.policies import BUILT_IN, FramePlayer, Human, LearnedPolicy, MegaManPolicy, load_policy
from megaman.rewards import Ending
from megaman.settings import ENV_IDS, PlayFlags
from megaman.view import MOVIES_CHECKED_FIRST, MegaManViewer, movie_path
from shared.errors import Quit, UserError
from shared.evaluator import Evaluator
from shared.files import check_output
from shared.policy import choose_policy
from shared.results import Episode, Result
from shared.signals import defer_signals


class MegaManEvaluator(Evaluator[PlayFlags]):
    """Plays in stable-retro."""

    game, backend, score_range = "megaman", "retro", (0, 1)
    viewer: MegaManViewer

    def open(self, agent: object, resources: ExitStack) -> None:
        flags = self.flags
        if flags.map:
            check_output(flags.map, ".png", ".svg", ".pdf")
        if flags.movie:
            for number in range(MOVIES_CHECKED_FIRST)[: None if flags.loop else flags.episodes]:
                check_output(movie_path(flags.movie, number), ".bk2")

        rom = None if flags.stage in REAL_STAGES else "practice"
        registered = functools.partial(gymnasium.make, ENV_IDS[flags.task or "stage"], rom=rom)
        given = choose_policy(agent, flags.policy, BUILT_IN, registered)
        if given and (flags.model or flags.greedy):
            raise UserError("--model and --greedy have no effect on your own policy; drop them")
        self.policy = policy = given or load_policy(flags)
        if flags.greedy and not isinstance(policy, LearnedPolicy):
            raise UserError(f"--greedy has no effect on {policy.name} play; drop it")
        if isinstance(policy, Human) and flags.headless:
            raise UserError("--policy human needs the window for its keys; drop --headless")

        keywords = {key: value for key in ("task", "stage", "rom") if (value := vars(flags)[key])}
        keywords |= {} if flags.perturb else {"perturb": False}
        self.env = resources.enter_context(policy.make_env(**keywords))
        if not isinstance(game := self.env.unwrapped, MegaManEnv):
            raise UserError(f"{policy.name} does not play Mega Man; evaluate it in its own game")
        self.mega_man = game
        self.task = "boss" if game.objective.goal == Ending.BOSS_BEATEN else flags.task or "stage"
        if isinstance(policy, MegaManPolicy):
            self.task = flags.task or policy.settings.task
        self.ran_on = f"{game.console.cartridge.title} ({game.stage.title})"

        self.viewer = MegaManViewer(game, policy, flags)
        if resources.enter_context(self.viewer.window).watched:
            game.console.on_frame = self.viewer.show
        if isinstance(policy, Human):
            policy.held_keys = self.viewer.window.held_keys

    def play(self, seed: int) -> Episode:
        defer_signals(False)
        if not isinstance(self.policy, FramePlayer):
            return super().play(seed)
        episode = self.outcome(seed, self.policy.play(self.mega_man, seed), {})
        self.viewer.finish(episode)
        return episode

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        tracker, presses = self.mega_man.tracker, self.mega_man.console.presses
        details = {
            "ending": tracker.ending or "replay_ended",
            "reached_boss": tracker.outcome()["reached_boss"],
            "health": tracker.state.health,
            "end": tracker.state[:3],
            "wounds": tracker.wounds,
            "frames": buttons.length(presses),
            "buttons": presses,
        }
        return Episode(seed, tracker.score, tracker.success, steps, details)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        return {"stage": self.mega_man.stage.name, "perturbed": self.mega_man.episodes.perturb}

    def notes(self, result: Result) -> list[str]:
        if self.policy.name == "replay":
            return ["This is a replay of buttons that a search found, not a policy."]
        if isinstance(self.policy, LearnedPolicy) and self.policy.scripted:
            return ["The switch to the boss's network, and the walk to the orb, are scripted."]
        return []

    def run(self, agent: object = None) -> Result:
        try:
            result = super().run(agent)
        except Quit:
            self.viewer.keep_movie(0)  # As far as it got.
            raise
        if self.flags.map:
            from megaman.stage.drawing import draw_episodes

            game = self.mega_man
            title = f"{game.stage.title}: {self.policy.name}"
            draw_episodes(game.distances.collision, title, result.episodes, self.flags.map)
        return result
