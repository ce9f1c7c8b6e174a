"""Finding a story file, and refusing what is not one before any C code reads it."""

import hashlib
import os
import re
import struct
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from shared.archives import read_game_file
from shared.errors import UserError, say
from shared.files import MEGABYTE, data_folder, replacing
from shared.runs import Run
from zork.settings import settings_of
from zork.story.memory import HEADER_SIZE, Header, word_at

PRACTICE = Path(__file__).with_name("practice.z5")
STORY_LIMIT = MEGABYTE
FILE_LIMIT = 100 * MEGABYTE
"""For a Blorb or a zip, which may hold pictures and sounds too."""
SUFFIXES = (*(f".z{version}" for version in range(1, 9)), ".zblorb", ".zlb", ".blorb", ".dat")
OTHER_FILES = {
    rb"Glul": "a Glulx story, which needs another interpreter",
    rb"TADS2 bin|T3-image": "a TADS story, which needs another interpreter",
    rb"(?s)FORM....IFZS": "a saved game",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html)": "a web page",
    rb"version https://git-lfs": "a Git LFS pointer",
}
CURE = "give a .z3, .z4, .z5, .z8 or .zblorb file, or --story practice"
SOURCE = "https://raw.githubusercontent.com/historicalsource/{name}/{commit}/COMPILED/{name}.z3"


class Release(NamedTuple):
    """A story that its owner published under the MIT licence."""

    title: str
    commit: str
    checksum: str


RELEASES = {
    "zork1": Release(
        "Zork I",
        "97b7b3d68c075dd9af7da499c3e9690ada3471fd",
        "37084966477dff679282de42974b2077156b1bd68fad92a65d4ea94d8eb64d79",
    ),
    "zork2": Release(
        "Zork II",
        "3da9661098809788a99cef00f00c865c6c204f96",
        "3ae7d5558943e9721f3e4b273c8a7faec1a03a604e1ae4ee1cde472c21cb24ac",
    ),
    "zork3": Release(
        "Zork III",
        "3ec9ed412b5f3cafe65d83c727d07db1fe4a86a8",
        "b637a242865d059890184164ce8dec28554cc80901dcbf26c740b2d1ed0d4eb8",
    ),
}


@dataclass(frozen=True)
class Story:
    """A Z-machine story whose header and length are sound."""

    path: Path
    data: bytes = field(repr=False)

    @cached_property
    def checksum(self) -> str:
        """The file's SHA-256."""
        return hashlib.sha256(self.data).hexdigest()

    @property
    def version(self) -> int:
        """The version of the Z-machine that it needs."""
        return self.data[Header.VERSION]

    @cached_property
    def name(self) -> str | None:
        """``practice`` or a key of ``RELEASES``, if it is one of those by its checksum."""
        if self.data == PRACTICE.read_bytes():
            return "practice"
        return next((name for name in RELEASES if RELEASES[name].checksum == self.checksum), None)

    @property
    def title(self) -> str:
        """What a result says that it ran on."""
        if self.name == "practice":
            return "the practice story"
        if self.name:
            release = word_at(self.data, Header.RELEASE)
            return f"the real {RELEASES[self.name].title} (release {release})"
        return f"the story {self.path.name}"

    @property
    def reference(self) -> str:
        """A value of ``--story`` that finds it again from any folder."""
        if self.name and self.path == usual_path(self.name):
            return self.name
        return str(self.path.resolve())


def usual_path(name: str) -> Path:
    """Where the story of that name is kept."""
    return PRACTICE if name == "practice" else data_folder() / f"{name}.z3"


def read_story(path: Path) -> Story:
    """Read and check a story: bare, in a Blorb, or either of those in a zip.

    The header's checksum is not tested. No interpreter does, and many sound stories fail it.
    """
    data = read_game_file(path, "story file", FILE_LIMIT, SUFFIXES)
    if data[:4] == b"FORM" and data[8:12] == b"IFRS":
        data = _story_in_blorb(path, data)
    if not data:
        raise UserError(f"the story file {path} is empty; {CURE}")
    for start, kind in OTHER_FILES.items():
        if re.match(start, data):
            raise UserError(f"{path} is {kind}; {CURE}")
    version = data[Header.VERSION]
    if len(data) < HEADER_SIZE or not 1 <= version <= 8 or not _tables_in_order(data):
        raise UserError(f"{path} is not a Z-machine story; {CURE}")
    if version in (1, 2, 6):
        raise UserError(f"{path} needs version {version} of the Z-machine, which we lack; {CURE}")
    if len(data) > STORY_LIMIT:
        raise UserError(f"{path} is over the 1 MB limit for a story; {CURE}")
    length = word_at(data, Header.LENGTH) * (2 if version == 3 else 4 if version <= 5 else 8)
    if len(data) < max(length, word_at(data, Header.STATIC_MEMORY)):
        raise UserError(f"the story file {path} is cut short at {len(data)} bytes; copy it again")
    return Story(path, data)


def _story_in_blorb(path: Path, data: bytes) -> bytes:
    """A Blorb is a row of chunks: a name, a length, and that many bytes, made up to be even."""
    at = 12
    for _ in range(100_000):
        if at + 8 > len(data):
            break
        name, length = struct.unpack_from(">4sI", data, at)
        if name in (b"ZCOD", b"GLUL", b"TAD2", b"TAD3"):
            return data[at + 8 : at + 8 + length]
        at += 8 + length + length % 2
    if len(data) < 8 + int.from_bytes(data[4:8]):
        raise UserError(f"the Blorb {path} is cut short at {len(data)} bytes; copy it again")
    raise UserError(f"the Blorb {path} holds no Z-machine story, only what goes with one; {CURE}")


def _tables_in_order(data: bytes) -> bool:
    static = word_at(data, Header.STATIC_MEMORY)
    objects, variables = word_at(data, Header.OBJECTS), word_at(data, Header.GLOBALS)
    # There is room for at least one object, and for the three globals of a status line.
    return HEADER_SIZE <= objects <= static - 71 and HEADER_SIZE <= variables <= static - 6


def find_story(choice: str | None, *, download: bool = True) -> Story:
    """The story that ``--story`` means: a path, a name, or by default the best at hand."""
    if choice is None:
        download = False
        choice = "zork1" if usual_path("zork1").exists() else "practice"
        if choice == "practice":
            say(
                "Using the practice story. For the real Zork I, give --story zork1, "
                f"which downloads it once to {usual_path('zork1')}."
            )
    if choice != "practice" and choice not in RELEASES:
        return read_story(Path(os.path.expanduser(choice)))
    path = usual_path(choice)
    if not path.exists():
        problem = f"{path} is missing"
    else:
        try:
            story = read_story(path)
            if story.name or _adds_up(story.data):
                return story
            problem = f"{path} is damaged"
        except UserError as error:
            problem = str(error).partition("; ")[0]
    if not download or choice == "practice":
        raise UserError(f"{problem}; give --story {choice} to download it")
    data = _download(choice, path)
    if not path.exists():  # A file that is there may be the user's own, so it stays.
        with suppress(UserError, OSError), replacing(path) as partial:
            partial.write_bytes(data)
    return Story(path, data)


def _adds_up(data: bytes) -> bool:
    """Whether a version 3 story matches its own checksum, as all of Zork's releases do."""
    total = sum(data[HEADER_SIZE : 2 * word_at(data, Header.LENGTH)])
    return total % 0x10000 == word_at(data, Header.CHECKSUM)


def story_of_run(run: Run, choice: str | None) -> Story:
    """The story that a run was trained on, from ``--story`` or from where it is likely to be."""
    checksum, stored = run.config.get("game_file_checksum"), settings_of(run).story
    known = [name for name in RELEASES if RELEASES[name].checksum == checksum]
    if known and usual_path(known[0]).exists():
        stored = known[0]
    story = find_story(choice or stored, download=choice is not None)
    if story.checksum != checksum:
        raise UserError(
            f"{run.path} was trained on {stored}, and {story.path} is another file; "
            "give that story, or train a model for this one"
        )
    return story


def _download(name: str, path: Path) -> bytes:
    import pooch

    release = RELEASES[name]
    address = SOURCE.format(name=name, commit=release.commit)
    say(f"Downloading {address}")
    pooch.get_logger().setLevel("WARNING")
    try:
        with tempfile.TemporaryDirectory() as folder:
            fetched = pooch.retrieve(address, f"sha256:{release.checksum}", path.name, folder)
            return Path(fetched).read_bytes()
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot download {release.title} ({type(error).__name__}); save {address} as {path}"
        ) from None
