"""Demonstrations, their file of one JSON episode to a line, and the features read from them."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from shared.errors import UserError
from shared.files import MEGABYTE, read_text, write_text

NO_COMMAND = ""
"""The last command of a demonstration that stops, keeping its points."""
FILE_NAME = "experience.jsonl"
FILE_LIMIT = 100 * MEGABYTE
RECENT_COMMANDS = 6
MOST_SENTENCES = 12
SENTENCE_END = re.compile(r"[.!?]\s+|\n")


class Example(NamedTuple):
    """What the demonstrator saw, and typed next."""

    response: str
    room: str
    command: str
    expert: bool
    """False for a deliberate mistake."""


Demonstrations = list[list[Example]]


def write_file(path: Path, experience: Demonstrations) -> None:
    write_text(path, msgspec.json.Encoder().encode_lines(experience).decode())


def read_file(paths: Sequence[Path]) -> Demonstrations:
    """The episodes of several files."""
    experience: Demonstrations = []
    for path in paths:
        lines = read_text(path, "experience file", FILE_LIMIT).split("\n")
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    experience.append(msgspec.json.decode(line, type=list[Example]))
            except msgspec.DecodeError as error:
                raise UserError(
                    f"line {number} of {path} is not an episode ({error}); "
                    f"give the {FILE_NAME} of an explorer's run"
                ) from None
    if not any(each.expert for episode in experience for each in episode):
        raise UserError(f"there is nothing to copy in {paths[0]}; give a run's {FILE_NAME}")
    return experience


class History:
    """Turns an episode into features, each the hash of a short phrase.

    A policy knows how far it has come by which moves it has made, and by which *acts*: commands
    after which the status line's room is the same.
    """

    def __init__(self) -> None:
        self.room = ""
        self.commands: list[str] = []
        self.acts: list[str] = []
        self.times: Counter[str] = Counter()

    def see(self, response: str, room: str) -> tuple[list[int], list[int]]:
        """The features of this turn alone, and those that hold from here on."""
        sentences = SENTENCE_END.split(response)[:MOST_SENTENCES]
        last = self.commands[-1] if self.commands else ""
        event = last if room == self.room else f"{self.room} to {room}"
        self.times[event] += 1
        lasting = [f"done {event} {min(self.times[event], 6)}"]
        if room == self.room:
            lasting.append(f"done {last}: {sentences[0]}")
            if self.acts[-1:] != [last]:
                self.acts.append(last)
        self.room = room
        acts = ["", "", *self.acts[-2:]]
        current = [
            f"in {room}",
            f"in {room} after {last}",
            f"in {room} since {acts[-1]}",
            f"since {acts[-1]}",
            f"since {acts[-2]} and {acts[-1]}",
            f"{last} gave {sentences[0]}",
            *(f"told {sentence}" for sentence in sentences),
            *(f"typed {self.commands[-count:]}" for count in (1, 2, 3, RECENT_COMMANDS)),
        ]
        return _hashed(current), _hashed(lasting)

    def typed(self, command: str) -> None:
        self.commands.append(command)


def _hashed(phrases: Iterable[str]) -> list[int]:
    return [zlib.crc32(phrase.encode()) for phrase in phrases]
