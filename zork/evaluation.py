"""Judging a policy on a story: what ``zork.evaluate`` and ``play.py`` run."""

import dataclasses
import functools
import os
import statistics
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from math import inf
from pathlib import Path
from typing import Any, cast

import gymnasium

from shared.errors import UserError
from shared.evaluator import Evaluator
from shared.policy import choose_policy
from shared.results import UNBOUNDED, Episode, Result, interval_text, mean_interval
from shared.runs import list_models
from shared.settings import from_keywords
from shared.sharing import is_shared
from zork.env import ENV_ID, ZorkEnv
from zork.game import GAME
from zork.policies import BASELINES, choose_story, is_general, make_policy
from zork.report.levels import level_shares, levels_reached, read_levels
from zork.settings import PlayFlags, settings_of
from zork.story.interpreter import playable
from zork.view import StoryViewer

BUILT_IN = ("model", *BASELINES, "human")
SCORE_RANGES = {"practice": (0, 90), "zork1": (-30, 350), "zork2": (-inf, 400), "zork3": (0, 7)}
"""A death in Zork I costs 10 points, and the third is the last."""


def evaluate(policy: object, keywords: Mapping[str, Any]) -> Result:
    """A path or a shipped name stands for ``model``, and any other text for ``--policy``."""
    if isinstance(policy, str | os.PathLike):
        is_run = policy not in BUILT_IN and (
            not isinstance(policy, str)
            or policy in list_models("zork")
            or os.path.isdir(policy)
            or is_shared(Path(policy))
        )
        keywords, policy = {**keywords, "model" if is_run else "policy": policy}, None
    flags = from_keywords(PlayFlags(headless=not keywords.get("window")), keywords)
    GAME.require()
    return ZorkEvaluator(flags).run(policy)


class ZorkEvaluator(Evaluator[PlayFlags]):
    """The score is the game's points at the end, and a success is a win."""

    game, task, backend = "zork", "story", "jericho"

    def open(self, agent: object, resources: ExitStack) -> None:
        flags = self.flags
        if flags.window and flags.headless:
            raise UserError("--headless shows no window; drop it or --window")
        if flags.seed == 0:
            raise UserError("Jericho reads seed 0 as the clock; give --seed 1 or more")
        keywords: dict[str, Any] = {"turns": flags.turns}
        make_env = functools.partial(gymnasium.make, ENV_ID)
        if not (policy := choose_policy(agent, flags.policy, BUILT_IN, make_env)):
            story, run = choose_story(flags)
            keywords["story"] = resources.enter_context(
                playable(story, general=is_general(flags, run))
            )
            policy = make_policy(flags, story, run)
        elif flags.story or flags.model or flags.agent or flags.commands:
            keywords["story"], run = choose_story(dataclasses.replace(flags, policy=""))
            if run and not settings_of(run).end_at_death:
                keywords["end_at_death"] = False
        keywords |= {"peek": True} if flags.random_commands else {}
        self.policy, self.env = policy, resources.enter_context(policy.make_env(**keywords))
        self.zork = cast(ZorkEnv, self.env.unwrapped)
        story = self.zork.story
        self.ran_on, self.levels = story.title, read_levels(story)
        self.score_range = SCORE_RANGES.get(story.name or "", UNBOUNDED)
        self.viewer = StoryViewer(flags, self.zork, policy, self.scoreboard, resources)

    def check_workers(self) -> None:
        super().check_workers()
        if self.flags.policy == "human":
            raise UserError("a person plays one episode at a time; drop --workers")

    def outcome(self, seed: int, steps: int, info: dict[str, Any]) -> Episode:
        env = self.zork
        details = {
            "commands": env.commands,
            "ending": info["ending"] if env.terminated else "out of turns",
            "score_after_100": env.early_score,
            "shaped_return": env.episode_return,
            "rooms": len(env.novelty.rooms),
            "levels": levels_reached(self.levels, env, seed),
        }
        return Episode(seed, env.score, details["ending"] == "won", len(env.commands), details)

    def summary(self, episodes: Sequence[Episode]) -> dict[str, Any]:
        returns = [episode.details["shaped_return"] for episode in episodes]
        early = [episode.details["score_after_100"] for episode in episodes]
        return {
            "story_checksum": self.zork.story.checksum,
            "turns": self.zork.turns,
            "end_at_death": self.zork.end_at_death,
            "random_commands": self.flags.random_commands or None,
            "mean_score_after_100": statistics.fmean(early),
            "score_after_100_ci95": mean_interval(early, self.score_range),
            "mean_shaped_return": statistics.fmean(returns),
            "shaped_return_ci95": mean_interval(returns),
            "levels": level_shares(self.levels, episodes),
        }

    def notes(self, result: Result) -> list[str]:
        extra = result.extra
        notes = [
            f"{key.replace('_', ' ')} {extra[f'mean_{key}']:.2f}"
            + interval_text(extra[f"{key}_ci95"], ".2f")
            for key in ("score_after_100", "shaped_return")
        ]
        if halted := sum(episode.details["ending"] == "halted" for episode in result.episodes):
            notes.append(f"The story hung or crashed in {halted} of the episodes, which end there.")
        line = "level {level}: {share:4.0%}  {goal}"
        return notes + [line.format(**level) for level in result.extra["levels"]]
