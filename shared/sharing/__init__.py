"""Models that travel: as a folder, one zip, or a repository on the Hugging Face Hub."""

import os
import re
from pathlib import Path

HUB = "hf://"

Files = dict[str, bytes]
"""The contents of a shipped folder, by name."""


def as_typed(reference: str | os.PathLike[str]) -> str:
    """A path as text, with the second slash that ``Path("hf://user/repo")`` drops."""
    return re.sub("^hf:/", HUB, Path(reference).as_posix())


def on_hub(reference: str | os.PathLike[str]) -> bool:
    """Whether this names a repository."""
    return as_typed(reference).startswith(HUB)


def is_shared(path: Path) -> bool:
    """Whether this names a repository or a zip, and not a folder."""
    return on_hub(path) or (path.suffix.lower() == ".zip" and not path.is_dir())
