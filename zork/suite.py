"""A policy's share of the points, averaged over many stories that it was not trained on."""

import io
import re
import warnings
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shared.errors import UserError, say
from shared.results import Result, interval_text, mean_interval
from zork.agents.general.stories import is_held_out, is_supported, stories_in, unrelated_opening
from zork.evaluation import evaluate
from zork.story.files import Story
from zork.story.interpreter import Interpreter

MOST_POINTS = re.compile(r"(?:out of|possible|maximum|total of)\D{0,20}(\d{1,6})")


class Row(NamedTuple):
    """One story's episodes."""

    most: int
    start: int
    """The points that it gives before any command."""
    scores: list[float]
    early: list[float]
    """After 100 commands."""


def points_range(story: Story, held_out: float) -> tuple[int, int] | None:
    """The most points and those at the start, if the story belongs to the suite."""
    if not (is_held_out(story, held_out) if held_out else is_supported(story)):
        return None
    with closing(Interpreter(story)) as interpreter:
        if not held_out:
            import jericho

            with warnings.catch_warnings(action="ignore"):
                most = jericho.FrotzEnv(str(story.path)).get_max_score()
            return most, interpreter.start(1).reply.score
        if not (opening := unrelated_opening(interpreter, 1)):
            return None
        (answer,) = interpreter.send([(opening, "score")], peek=False)
        stated = MOST_POINTS.search(answer.reply.text) if answer else None
        most, start = int(stated[1]) if stated else 0, opening.reply.score
        return (most, start) if most > start else None


def play_suite(
    folder: Path, policy: str, keywords: dict[str, int], held_out: float, out: Path | None
) -> list[Row]:
    """Print a row for each story. One that the policy cannot play counts as never begun."""
    rows, episodes = list[Row](), keywords["episodes"]
    evaluate_quietly(policy, {"story": "practice", "turns": 1})  # A wrong name is refused here.
    for story in stories_in(folder):
        if not (ends := points_range(story, held_out)):
            continue
        if not rows:
            say("| Story | Of | At the start | Mean points | Dies |\n|---|---|---|---|---|")
        try:
            result = evaluate_quietly(policy, {"story": str(story.path), **keywords})
        except UserError as error:
            rows.append(Row(*ends, [ends[1]] * episodes, [ends[1]] * episodes))
            say(f"| {story.path.name} | {ends[0]} | {ends[1]} | not played: {error} | |")
            continue
        if out:
            result.save(out / f"{story.path.name}.json")
        scores = [each.score for each in result.episodes]
        rows.append(Row(*ends, scores, [e.details["score_after_100"] for e in result.episodes]))
        deaths = sum(each.details["ending"] in ("died", "over") for each in result.episodes)
        cells = story.path.name, *ends, f"{result.mean_score:.1f}", f"{deaths} of {episodes}"
        say(f"| {' | '.join(map(str, cells))} |")
    if not rows:
        wanted = "is held out and has a score" if held_out else "Jericho supports"
        raise UserError(f"{folder} holds no story that {wanted}; give another folder")
    return rows


def evaluate_quietly(policy: str, keywords: dict[str, object]) -> Result:
    with redirect_stdout(io.StringIO()):
        return evaluate(policy, keywords)


def summary(rows: list[Row]) -> list[str]:
    """Each story counts equally. The interval over stories is the one that holds for others."""
    most, start, scores, early = (np.array(column, float) for column in zip(*rows, strict=True))
    lines = []
    for label, shares in (
        ("Share of the points", scores.T / most),
        ("Less those at the start", (scores.T - start) / (most - start)),
        ("After 100 commands", early.T / most),
    ):
        seeds, stories = (
            interval_text(mean_interval(shares.mean(axis).tolist()), ".1f", 100) or " (none)"
            for axis in (1, 0)
        )
        lines.append(
            f"{label}: {shares.mean():.1%}; 95% interval over {len(shares)} seeds{seeds}, "
            f"over {len(rows)} stories{stories}"
        )
    return lines
