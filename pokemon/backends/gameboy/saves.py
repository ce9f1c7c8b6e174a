"""Telling emulators' files apart by their contents, since their names prove nothing."""

from typing import Literal

from pokemon.backends.gameboy.addresses import WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge
from shared.archives import archive_format

StateFormat = Literal["mgba", "vba", "pyboy", "raw"]

NAMES: dict[StateFormat, str] = {
    "mgba": "a save state of mGBA",
    "vba": "a save state of VBA",
    "pyboy": "a save state of PyBoy",
    "raw": "8 kB long, as a battery save or a dump of work RAM is",
}
PNG = b"\x89PNG\r\n\x1a\n"
MGBA_MAGIC = b"\x00\x40\x00"
"""Follows the version byte of a Game Boy state."""
BATTERY_SIZES = range(0x8000, 0x8000 + 49)
"""Red and Blue have 32 kB, to which an emulator may add a clock."""
BATTERY = "a battery save, which holds the game's own SAVE and none of its running memory"


class OtherGame(ValueError):
    """The state is whole, but of another cartridge."""


def format_of(data: bytes, cartridge: Cartridge) -> StateFormat:
    """The format of a file. Raises ValueError, with what it is instead, for one that has none."""
    if data == cartridge.data:
        raise ValueError("it is the game's ROM")
    if (archive := archive_format(data)) == "gzip":
        return "vba"
    if archive:
        raise ValueError(f"it is a {archive} archive, which must be unpacked first")
    if len(data) in BATTERY_SIZES:
        raise ValueError(f"it is {BATTERY}")
    if len(data) == WORK_RAM_SIZE:
        return "raw"
    if data.startswith(PNG) or data[1:4] == MGBA_MAGIC:
        return "mgba"
    if len(data) < 2 * WORK_RAM_SIZE:
        raise ValueError(f"it has only {len(data):,} bytes")
    return "pyboy"  # It begins with no more than a version number.


def require_format(kind: StateFormat, data: bytes, cartridge: Cartridge) -> None:
    """Raise ValueError, with what the file is instead, unless it is of this format."""
    found = format_of(data, cartridge)
    if found != kind:
        raise ValueError("it is of another format" if found == "pyboy" else f"it is {NAMES[found]}")
