"""The terminal view: the story beside the best-rated commands, the score and the rooms seen."""

import os
import select
import sys
import termios
import textwrap
import time
import tty
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rich.console import Console, Group
from rich.layout import Layout
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from shared.errors import Quit, UserError, fail_later, printable, say
from shared.evaluator import Viewer
from shared.files import write_text
from shared.policy import Policy
from shared.results import Episode
from zork.env import STOP, ZorkEnv
from zork.settings import PlayFlags

TURN_SECONDS, RESULT_SECONDS = 0.7, 3.0
SIDE_WIDTH, ADVICE = 38, 8
WATCHING_KEYS = "space: pause   n: step   q: quit"
TYPING_KEYS = "type a command or a number; Enter takes the advice; quit stops"


class TerminalView(Viewer):
    """Shows play as it goes. Where the output is not a terminal, it prints the story alone."""

    def __init__(self, flags: PlayFlags, env: ZorkEnv, policy: Policy, stack: ExitStack) -> None:
        self.flags, self.env, self.policy, self.console = flags, env, policy, Console()
        self.lines: list[str] = []
        """What has been said in this episode or, for ``--record``, in all of them."""
        self._live: Live | None = None
        self._keys: int | None = None
        self._paused, self._first, self._printed = False, 0, 0
        if flags.record:
            stack.callback(self._write_transcript, flags.record)
        if not flags.headless and policy.name != "human" and self.console.is_terminal:
            live = Live(console=self.console, auto_refresh=False, screen=flags.fullscreen)
            self._live = stack.enter_context(live)
            if sys.stdin.isatty():
                self._keys = keys = sys.stdin.fileno()
                stack.callback(termios.tcsetattr, keys, termios.TCSAFLUSH, termios.tcgetattr(keys))
                tty.setcbreak(keys)

    def start(self, seed: int, observation: Any, info: dict[str, Any]) -> None:
        self.lines = [*self.lines, ""] if self.flags.record and self.lines else []
        self._first = self._printed = len(self.lines)
        self.lines += [f"[seed {seed}]", self.env.snapshot.reply.text]

    def before_step(self, observation: Any, action: Any) -> Any:
        if self.policy.name == "human":
            return self._ask(action)
        self._show(str(action), TURN_SECONDS)
        return action

    def after_step(self, observation: Any, reward: float, info: dict[str, Any]) -> None:
        if self.env.last_action != STOP:
            self.lines += [f"\n> {self.env.last_action}", self.env.snapshot.reply.text]

    def finish(self, episode: Episode) -> None:
        ending = episode.details["ending"]
        self.lines.append(f"\n[{ending}: {episode.score} points in {episode.steps} commands]")
        self._show(None, RESULT_SECONDS)

    def _write_transcript(self, path: Path) -> None:
        try:
            if self.lines:
                write_text(path, printable("\n".join(self.lines)) + "\n")
        except (UserError, OSError) as error:
            fail_later(error)

    def _show(self, action: str | None, seconds: float) -> None:
        if self._live:
            self._live.update(self._layout(action, WATCHING_KEYS), refresh=True)
            self._wait(seconds / self.flags.speed)
        elif not self.flags.headless:
            self._print()

    def _print(self) -> None:
        say("\n".join(self.lines[self._printed :]))
        self._printed = len(self.lines)

    def _ask(self, action: str) -> str:
        """A person's command: their own words, a number from the advice, or Enter for the best."""
        advice = self._advice()
        if self.console.is_terminal:
            self.console.clear()
            self.console.print(self._layout(action, TYPING_KEYS), height=self._height)
            self._printed = len(self.lines)
        else:
            self._print()
            say("Advice: " + ", ".join(f"{number} {each}" for number, each in advice.items()))
        try:
            typed = " ".join(input("> ").split())
        except EOFError:
            raise Quit from None
        if typed.lower() in ("quit", "q"):
            raise Quit
        return advice.get(typed, typed or action)

    def _advice(self) -> dict[str, str]:
        """The few commands that the policy rates highest, by their numbers from 1."""
        best = sorted(self.policy.ratings, key=lambda command: -self.policy.ratings[command])
        return {str(number): command for number, command in enumerate(best[:ADVICE], start=1)}

    @property
    def _height(self) -> int:
        whole = self.console.height - 1
        return whole if self.flags.fullscreen else min(whole, 30)

    def _layout(self, action: str | None, keys: str) -> Panel:
        env, story = self.env, self.lines[self._first :]
        width = max(self.console.width - SIDE_WIDTH - 6, 10)
        lines = [
            Text(piece, style="bold yellow" if line.startswith(">") else "")
            for line in printable("\n".join(story[-self._height :])).splitlines()
            for piece in textwrap.wrap(line, width) or [""]
        ]
        rooms = env.novelty.rooms
        side = Group(
            Text(printable(env.room), style="bold"),
            Text(f"Score {env.score}   Turn {env.turn}\n"),
            Text("The episode is over.", "bold yellow")
            if action is None
            else self._ratings(action),
            Text(f"\nRooms seen: {len(rooms)}", style="bold"),
            Text(printable(", ".join(reversed(rooms))), style="dim"),
        )
        layout = Layout()
        layout.split_row(Layout(Group(*lines[2 - self._height :])), Layout(side, size=SIDE_WIDTH))
        title = Text(printable(f"{self.policy.name} on {env.story.title}"))
        return Panel(layout, title=title, subtitle=Text(keys, "dim"), height=self._height)

    def _ratings(self, action: str) -> Table:
        table = Table(box=None, padding=(0, 1, 0, 0), expand=True)
        table.add_column("Best-rated commands", no_wrap=True, ratio=1)
        table.add_column(getattr(self.policy, "ratings_title", "rating"), justify="right")
        for number, command in self._advice().items():
            label, rating = Text(printable(f"{number} {command}")), self.policy.ratings[command]
            table.add_row(label, f"{rating:.2f}", style="bold yellow" if command == action else "")
        return table

    def _wait(self, seconds: float) -> None:
        if self._keys is None:
            time.sleep(seconds)
            return
        until = time.monotonic() + seconds
        while True:
            timeout = None if self._paused else max(until - time.monotonic(), 0)
            if not select.select([self._keys], [], [], timeout)[0]:
                return
            key = os.read(self._keys, 1).lower()
            if key in (b"q", b""):
                raise Quit
            if key == b" ":
                self._paused = not self._paused
            elif key == b"n":
                self._paused = True
                return
