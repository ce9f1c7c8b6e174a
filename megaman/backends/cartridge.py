"""The two cartridges: where their stage tables are, and how a user's dump is recognised."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from megaman.backends.buttons import RIGHT, START, Presses, joined
from shared.archives import read_game_files
from shared.errors import UserError, say
from shared.files import MEGABYTE, data_folder

REAL_FILE = "megaman.nes"
REAL_SHA1 = "6047e52929dfe8ed4708d325766ccb8d3d583c7d"
"""Of the US release, less its header."""
REAL_SIZE = 128 * 1024
REAL_HEADER = b"NES\x1a\x08\x00\x21\x00" + bytes(8)
HEADER_SIZE, TRAINER_SIZE = 16, 512
ROM_START, FIXED_START, BANK = 0x8000, 0xC000, 0x4000
"""The last 16 KB of a program are fixed, and the 16 KB before them are switched."""
FILE_LIMIT = 16 * MEGABYTE
PRACTICE_FILE = Path(__file__).parents[1] / "practice" / "practice.nes"
MODELS = Path(__file__).parents[1] / "models"
FIRST_EDITION = PRACTICE_FILE.parent / "practice-1"
"""A practice cartridge on which Up finds a ladder anywhere, and its routes. Runs that were stored
on it stay on it, since their buttons and save states fit no other."""
EDITIONS = {
    "practice": (PRACTICE_FILE, MODELS),
    "practice-1": (FIRST_EDITION / PRACTICE_FILE.name, FIRST_EDITION),
}

StageName = Literal[
    "cut", "guts", "ice", "bomb", "fire", "elec", "elec-beam", "wily1", "wily2", "wily3", "wily4",
    "yard", "dock",
]  # fmt: skip
Place = tuple[int, int, int]
"""A screen, and an x and a y in it."""
SELECTABLE = 6
"""The stages with lower numbers have a bank each, which those from here on share with them."""
MAGNET_BEAM = 0x80


@dataclass(frozen=True)
class Stage:
    """One stage of a cartridge."""

    name: StageName
    title: str
    number: int
    """The game's own index into its tables."""
    menu: Presses
    """The buttons from power-on that choose it. Without any, it needs what earlier stages give."""
    weapon: int
    """The bits that it adds to the weapons won."""
    bosses: tuple[int, ...]
    """The game's numbers for them, in order."""
    item: Place | None = None
    """Where the Magnet Beam lies, if it has to be fetched."""
    teleporters: tuple[Place, ...] = ()
    track_gap: int | None = None
    """The tile of a track on which its platform folds."""
    bridges: tuple[tuple[Place, Place], ...] = ()
    """Where the teacher crosses a gap on the Magnet Beam: from where he stands, to where."""
    routes: Path = MODELS
    """The folder that holds its shipped routes."""

    @property
    def has_weapons(self) -> bool:
        """Whether it is entered with weapons, along the route through the whole game."""
        return not self.menu


@dataclass(frozen=True)
class Tables:
    """Offsets after the header. Each stage has a bank of its own, and an entry in these."""

    tile_kinds: int
    first_screen: int
    first_room: int
    spawn_y: int
    animations: tuple[int, int] | None = None
    """Pointers to the pictures of each pose, and of each kind of object, for all stages."""
    show: tuple[int, ...] = ()
    """Routines that only make sound or draw sprites, which play does not depend on."""


def _menu(presses_right: int) -> Presses:
    title = [[0, 30], [START, 2], [0, 168]]
    return joined(title, [[RIGHT, 2], [0, 8]] * presses_right, [[START, 2]])


_ROUND_THE_MENU: list[tuple[StageName, int, int]] = [
    ("cut", 0, 0x20),
    ("guts", 5, 0x08),
    ("ice", 1, 0x10),
    ("bomb", 2, 0x02),
    ("fire", 3, 0x40),
    ("elec", 4, 0x04),
]
ROBOT_MASTERS: dict[str, Stage] = {
    name: Stage(name, f"{name.title()} Man's stage", number, _menu(place), weapon, (number,))
    for place, (name, number, weapon) in enumerate(_ROUND_THE_MENU)
}
ROBOT_MASTERS["guts"] = replace(ROBOT_MASTERS["guts"], track_gap=0x23)
_TELEPORTERS = ((0x1C, 0xD8, 0x30), *((screen, 0x08, 0xB0) for screen in range(0x1D, 0x21)))
_WILY1_BRIDGES = (((35, 52, 180), (36, 168, 180)),)
_WILY4_BRIDGES = (
    ((20, 104, 148), (20, 40, 116)),
    ((27, 40, 116), (27, 232, 68)),
    ((27, 232, 68), (28, 56, 52)),
)
_WITH_WEAPONS = (
    Stage("elec-beam", "Elec Man's stage with the Magnet Beam", 4, [], 0x84, (4,), (12, 208, 120)),
    Stage("wily1", "Dr. Wily's first stage", 6, [], 0, (6,), bridges=_WILY1_BRIDGES),
    Stage("wily2", "Dr. Wily's second stage", 7, [], 0, (0, 4, 7)),
    Stage("wily3", "Dr. Wily's third stage", 8, [], 0, (8,)),
    replace(
        Stage("wily4", "Dr. Wily's last stage", 9, [], 0, (2, 3, 1, 5, 9, 10)),
        teleporters=_TELEPORTERS,
        track_gap=0x3D,
        bridges=_WILY4_BRIDGES,
    ),
)
REAL_STAGES = ROBOT_MASTERS | {stage.name: stage for stage in _WITH_WEAPONS}
REAL_ORDER = ("cut", "bomb", "guts", "elec-beam", "ice", "fire", "wily1", "wily2", "wily3", "wily4")
"""The Magnet Beam lies behind blocks that Guts Man's weapon lifts, and Wily 1 needs it."""
REAL_TABLES = Tables(
    tile_kinds=0x1CD46,
    first_screen=0x1C2EB,
    first_room=0x153A0,
    spawn_y=0x1C51A,
    animations=(0x18186, 0x18770),
    # Play the sound, start a sound, draw an object, draw the meters, and clear the sprites.
    show=(0x11000, 0x11003, 0x1D208, 0x1D36E, 0x1D478),
)
PRACTICE_STAGES = {
    "yard": Stage("yard", "the Scrap Yard", 0, [[0, 30], [START, 2]], 0x20, (0,)),
    "dock": Stage("dock", "the Dock", 6, [], 0, (6,)),
}
STAGES = REAL_STAGES | PRACTICE_STAGES
PRACTICE_TABLES = Tables(tile_kinds=0xF00, first_screen=0xF20, first_room=0xF28, spawn_y=0xF30)


@dataclass(frozen=True)
class Cartridge:
    """A recognised ROM with a clean header. Two are equal when their checksums are."""

    checksum: str
    image: bytes = field(compare=False, repr=False)
    stages: Mapping[str, Stage] = field(compare=False, repr=False)
    tables: Tables = field(compare=False, repr=False)
    edition: str | None = field(default=None, compare=False)
    """What ``--rom`` calls a practice cartridge."""

    @property
    def real(self) -> bool:
        """Whether this is Mega Man rather than the practice cartridge."""
        return self.checksum == REAL_SHA1

    @property
    def program(self) -> bytes:
        """What the processor sees: the image, less its header and any pictures."""
        return self.image[HEADER_SIZE : HEADER_SIZE + self.image[4] * BANK]

    @property
    def title(self) -> str:
        """What a result says that it ran on."""
        return "the real cartridge" if self.real else "the practice cartridge"

    @property
    def order(self) -> list[Stage]:
        """The stages of a whole game."""
        return [self.stages[name] for name in (REAL_ORDER if self.real else self.stages)]

    def spawn_y(self, stage: Stage) -> int:
        """The height at which the player lands in a stage."""
        return self.image[HEADER_SIZE + self.tables.spawn_y + stage.number]

    def stage(self, name: str | None = None) -> Stage:
        """The stage of that name or, without a name, the first."""
        if name is not None and name not in self.stages:
            cure = f"choose from {', '.join(self.stages)}" if self.real else how_to_add()
            raise UserError(f"{self.title} has no stage called {name}; {cure}")
        return self.stages[name or next(iter(self.stages))]


def real_path() -> Path:
    """Where the user's dump is looked for."""
    return data_folder() / REAL_FILE


def how_to_add() -> str:
    """The cure for not having the real game."""
    return f"copy your dump of Mega Man (US) to {real_path()}, or give --rom FILE"


def practice_cartridge(edition: str = "practice") -> Cartridge:
    """Our own game."""
    file, routes = EDITIONS[edition]
    image = file.read_bytes()
    stages = {name: replace(stage, routes=routes) for name, stage in PRACTICE_STAGES.items()}
    return Cartridge(_sha1(image[HEADER_SIZE:]), image, stages, PRACTICE_TABLES, edition)


def find_cartridge(rom: str | None) -> Cartridge:
    """Resolve ``--rom``: a path, "practice", or the real game if the data folder has it."""
    if rom in EDITIONS:
        return practice_cartridge(rom)
    if rom is None and not real_path().exists():
        say(f"Using the practice cartridge. For the real game, {how_to_add()}.")
        return practice_cartridge()
    return read_cartridge(real_path() if rom is None else Path(os.path.expanduser(rom)))


def read_cartridge(path: Path) -> Cartridge:
    """Read a dump of any name, zipped or not, with a clean, dirty or missing header."""
    dumps = read_game_files(path, "ROM", FILE_LIMIT, (".nes", ".rom", ".bin", ".prg")).values()
    for dump in dumps:
        # Whatever follows the program, such as a dumper's title block, is not part of the game.
        for start in (HEADER_SIZE, 0, HEADER_SIZE + TRAINER_SIZE):
            program = dump[start : start + REAL_SIZE]
            if _sha1(program) == REAL_SHA1:
                return Cartridge(REAL_SHA1, REAL_HEADER + program, REAL_STAGES, REAL_TABLES)
    for practice in map(practice_cartridge, EDITIONS):
        if any(dump.endswith(practice.image[HEADER_SIZE:]) for dump in dumps):
            return practice
    raise UserError(f"{path} {_fault(max(dumps, key=len))}")


def _fault(dump: bytes) -> str:
    """Why a file is not the game, as far as its header and size can tell."""
    cure = "give a dump of the US release of Mega Man"
    size = len(dump) - HEADER_SIZE
    if not dump.startswith(REAL_HEADER[:4]) or size < 0:
        if len(dump) != REAL_SIZE:
            return f"has no NES header, and not the {REAL_SIZE:,} bytes of the game; {cure}"
    elif size < (declared := dump[4] * 0x4000 + dump[5] * 0x2000):
        return f"is truncated: it has {size:,} of {declared:,} bytes; dump or copy it again"
    elif dump[4:6] != REAL_HEADER[4:6] or dump[6] >> 4 != REAL_HEADER[6] >> 4:
        return f"is another game; {cure}"
    return (
        "has the right size but the wrong checksum: it is another region's release, "
        f"a patched copy or another game; {cure}"
    )


def _sha1(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()
