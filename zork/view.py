"""Follows the story, and shows it: in the terminal, the window, a video or a transcript."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from shared.errors import UserError, fail_later, printable, say
from shared.evaluator import Viewer
from shared.files import write_text
from shared.policy import Policy
from shared.results import Episode
from shared.scoreboard import Scoreboard
from shared.view import (
    BAR,
    CHOSEN,
    GAME_AREA,
    PANEL,
    TEXT,
    View,
    fitting,
    pixels,
    pygame,
    shortened,
    text,
)
from shared.window import Window
from zork.env import STOP, ZorkEnv
from zork.settings import PlayFlags
from zork.terminal import Terminal

TURN_SECONDS, RESULT_SECONDS = 0.7, 3.0
ADVICE = 9
"""How many of the best-rated commands are shown, each with a number key."""
FONT_SIZE, ROW, MARGIN, STATUS_HEIGHT = 25, 21, 12, 30
ROWS = (GAME_AREA.height - STATUS_HEIGHT - MARGIN) // ROW


class StoryViewer(Viewer):
    """Where the output is not a terminal, and there is no window, it prints the story alone."""

    def __init__(
        self, flags: PlayFlags, env: ZorkEnv, policy: Policy, board: Scoreboard, stack: ExitStack
    ) -> None:
        self.env, self.policy, self.scoreboard = env, policy, board
        self.lines: list[str] = []
        """What has been said in this episode."""
        self._earlier: list[str] | None = None
        self._printed = 0
        if flags.record and flags.record.suffix.lower() not in (".mp4", ".gif"):
            self._earlier = []
            stack.callback(self._write_transcript, flags.record)
            flags = dataclasses.replace(flags, record=None)

        title, human = f"{policy.name} on {env.story.title}", policy.name == "human"
        self.terminal: Terminal | None = None
        if not flags.window and (human or not flags.headless):
            terminal = Terminal(title, flags, env, board, human=human)
            self.terminal = stack.enter_context(closing(terminal))
        window = Window(
            f"Zork: {title}",
            dataclasses.replace(flags, headless=not flags.window),
            1 / TURN_SECONDS,
            scoreboard=board,
            controls="A number gives that command.",
            human=human and flags.window,
        )
        self.window = stack.enter_context(window)

    def start(self, seed: int, observation: Any, info: dict[str, Any]) -> None:
        if self._earlier is not None and self.lines:
            self._earlier += [*self.lines, ""]
        self.lines, self._printed = [], 0
        self._add(f"[seed {seed}]", self.env.snapshot.reply.text)

    def before_step(self, observation: Any, action: Any) -> Any:
        if terminal := self.terminal:
            self._print(terminal)
            if not terminal.taken_over:
                terminal.show(self._view(action), TURN_SECONDS)
            if terminal.taken_over:
                action = terminal.ask(self._view(action)) or action
        if self.window.watched:
            view = self._view(action, self._picture())
            if not self.window.taken_over:
                self.window.show(view)
            if choice := self.window.ask(view):
                self.window.show(dataclasses.replace(view, chosen=[choice]), pace=False)
                return choice
        return action

    def after_step(self, observation: Any, reward: float, info: dict[str, Any]) -> None:
        if self.env.last_action != STOP:
            self._add("", f"> {self.env.last_action}", self.env.snapshot.reply.text)

    def finish(self, episode: Episode) -> None:
        ending, self.scoreboard.value = episode.details["ending"], None
        self._add("", f"[{ending}: {episode.score} points in {episode.steps} commands]")
        if self.window.watched:
            last = View(self._picture(), status=self._status())
            self.window.hold(f"{ending.capitalize()}: {episode.score} points", last)
        if self.terminal:
            self._print(self.terminal)
            self.terminal.hold(View(log=self.lines), RESULT_SECONDS)

    def _add(self, *texts: str) -> None:
        self.lines += printable("\n".join(texts)).split("\n")

    def _print(self, terminal: Terminal) -> None:
        if not terminal.console.is_terminal:
            say("\n".join(self.lines[self._printed :]))
            self._printed = len(self.lines)

    def _write_transcript(self, path: Path) -> None:
        try:
            if self.lines:
                write_text(path, "\n".join([*(self._earlier or ()), *self.lines, ""]))
        except (UserError, OSError) as error:
            fail_later(error)

    def _view(self, action: object, picture: np.ndarray | None = None) -> View:
        """The best-rated commands, among which the chosen one always has a place."""
        ratings, chosen = self.policy.ratings, str(action)
        best = sorted(ratings, key=lambda command: (-ratings[command], command != chosen))[:ADVICE]
        best = best if chosen in best else [*best[: ADVICE - 1], chosen]
        title = getattr(self.policy, "ratings_title", "Ratings")
        return View(
            picture,
            ratings={str(command): ratings.get(command, math.nan) for command in best},
            ratings_title=title,
            label_width=220,
            chosen=[chosen],
            probabilities=title == "Probabilities",
            status=self._status(),
            log=self.lines,
        )

    def _status(self) -> list[str]:
        return [f"Rooms seen: {len(self.env.novelty.rooms)}"]

    def _picture(self) -> np.ndarray:
        return draw_story(self.lines, self.env.room, self.env.score, self.env.turn)


def draw_story(lines: Sequence[str], room: str, score: int, turn: int) -> np.ndarray:
    """A status line over the end of the story. It is all that a timelapse shows."""
    canvas, right = pygame.Surface(GAME_AREA.size), GAME_AREA.width - MARGIN
    canvas.fill(PANEL)
    canvas.fill(BAR, (0, 0, GAME_AREA.width, STATUS_HEIGHT))
    figures = text(f"Score {score}    Turn {turn}", 30)
    place = canvas.blit(figures, figures.get_rect(topright=(right, 5)))
    canvas.blit(text(shortened(room, place.left - 3 * MARGIN, 30), 30), (MARGIN, 5))
    rows = [
        (row, CHOSEN if line.startswith(">") else TEXT)
        for line in lines[-ROWS:]
        for row in _rows(line)
    ]
    for number, (row, colour) in enumerate(rows[-ROWS:]):
        canvas.blit(text(row, FONT_SIZE, colour), (MARGIN, STATUS_HEIGHT + 8 + number * ROW))
    return pixels(canvas)


@functools.lru_cache(4 * ROWS)
def _rows(line: str) -> list[str]:
    """A line, broken between words wherever it would not fit."""
    rows, line = [], line.rstrip()
    while (end := fitting(line, GAME_AREA.width - 2 * MARGIN, FONT_SIZE)) < len(line):
        end = max(line.rfind(" ", 0, end + 1), 0) or end
        rows.append(line[:end])
        line = line[end:].lstrip()
    return [*rows, line]
