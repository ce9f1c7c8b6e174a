"""What a shared model may hold, and what is kept out of it."""

import re
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath
from typing import Any

from shared.errors import UserError
from shared.files import MEGABYTE
from shared.runs import CONFIG, METRICS, MODEL

CARD = "README.md"
RESULTS = ("result*.json",)
RECORDINGS = ("*.mp4", "*.gif", "recording*.txt", "transcript*.txt")
OPENED = (CONFIG, MODEL, METRICS, CARD, "*.png", *RESULTS, *RECORDINGS)
"""All that is taken from a zip or a repository."""
SHARED_LIMIT = 500 * MEGABYTE

PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".joblib", ".dill")
PICKLE_START = re.compile(rb"\x80[\x02-\x05][\x28-\x98]")
"""A protocol and an opcode. The length that begins a safetensors file can look like the first."""


def is_one_of(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether this is a bare, visible file name, on any system, that one of the patterns fits."""
    bare = PureWindowsPath(name).name == name and not name.startswith(".")
    return bare and any(fnmatchcase(name, pattern) for pattern in patterns)


def check_size(source: object, size: int) -> None:
    """Refuse a shared model of more than the limit."""
    if size > SHARED_LIMIT:
        raise UserError(
            f"{source} holds {size / MEGABYTE:,.0f} MB, and a shared model may hold "
            f"{SHARED_LIMIT // MEGABYTE}; share it with game-agents ship, and no long recording"
        )


def check_not_pickle(source: object, name: str, start: bytes) -> None:
    """Refuse a file that is a pickle by its name or its first bytes."""
    if name.lower().endswith(PICKLE_SUFFIXES) or PICKLE_START.match(start):
        raise UserError(
            f"{source} holds a pickle, {name}, which could run any code; "
            "ask for a copy made by game-agents ship"
        )


def without_home(value: Any) -> Any:
    """A JSON value with ``~`` for the home folder. Every flag and setting reads that back."""
    if isinstance(value, dict):
        return {key: without_home(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_home(each) for each in value]
    if isinstance(value, str) and (home := Path.home()).name:
        for spelling in (str(home), home.as_posix()):
            if spelling in value:
                value = re.sub(rf"(?<![\w.~-]){re.escape(spelling)}(?![\w.-])", "~", value)
    return value
