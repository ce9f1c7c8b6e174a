"""Work RAM out of each emulator's save state. A file that is not whole raises ValueError.

Formats are told apart by their contents, since names prove nothing.
"""

import atexit
import faulthandler
import functools
import gzip
import io
import struct
import subprocess
import sys
import warnings
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pokemon.backends.gameboy import vba_states
from pokemon.backends.gameboy.addresses import WORK_RAM, WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge, read_cartridge
from pokemon.backends.gameboy.state import GameState
from shared.archives import archive_format
from shared.files import MEGABYTE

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
LIMIT = 2 * MEGABYTE
"""Neither a state file nor what it unpacks to is larger."""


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
    if data.startswith(PNG):  # It is compressed, so it may have any length.
        return "mgba"
    if len(data) in BATTERY_SIZES:
        raise ValueError(f"it is {BATTERY}")
    if len(data) == WORK_RAM_SIZE:
        return "raw"
    if data[1:4] == MGBA_MAGIC:
        return "mgba"
    if len(data) < 2 * WORK_RAM_SIZE:
        raise ValueError(f"it has only {len(data):,} bytes")
    return "pyboy"  # It begins with no more than a version number.


def require_format(kind: StateFormat, data: bytes, cartridge: Cartridge) -> None:
    """Raise ValueError, with what the file is instead, unless it is of this format."""
    found = format_of(data, cartridge)
    if found != kind:
        raise ValueError("it is of another format" if found == "pyboy" else f"it is {NAMES[found]}")


def parse_state(kind: StateFormat, data: bytes, cartridge: Cartridge) -> GameState:
    """The game's state in a file's bytes."""
    require_format(kind, data, cartridge)
    parse = {"mgba": _mgba, "vba": _vba, "pyboy": _pyboy, "raw": _raw}[kind]
    return GameState(parse(data, cartridge))


def edit_state(
    kind: StateFormat, data: bytes, cartridge: Cartridge, changes: Mapping[int, bytes]
) -> bytes:
    """A state with bytes written at some addresses, to set a scene for a measurement."""
    before = parse_state(kind, data, cartridge).ram
    after = bytearray(before)
    for address, values in changes.items():
        after[address - WORK_RAM : address - WORK_RAM + len(values)] = values
    if kind == "vba":
        state = bytearray(_inflate(data))
        low, high = vba_states.find_banks(bytes(state), cartridge)
        state[low], state[high] = after[: vba_states.BANK], after[vba_states.BANK :]
        return gzip.compress(state)
    return (_bare_mgba(data) if kind == "mgba" else data).replace(before, after)


def _raw(data: bytes, cartridge: Cartridge) -> bytes:
    if not GameState(data).runs(cartridge):
        raise ValueError(f"it is not the work RAM of {cartridge.name}, and may be a battery save")
    return data


def _check_title(found: bytes, cartridge: Cartridge) -> None:
    if not found.startswith(cartridge.title):
        raise OtherGame(f"it is of another game than {cartridge.name}")


def _inflate(packed: bytes) -> bytes:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # zlib or gzip; both end in a checksum.
    try:
        data = stream.decompress(packed, LIMIT)
    except zlib.error as error:
        raise ValueError(f"it does not unpack: {error}") from None
    if not stream.eof:
        raise ValueError("it is cut short")
    return data


# mGBA

MGBA_SIZE, MGBA_TITLE, MGBA_RAM = 71_680, 0x10, 0x4400


def _mgba(data: bytes, cartridge: Cartridge) -> bytes:
    state = _bare_mgba(data)
    if len(state) < MGBA_SIZE or state[1:4] != MGBA_MAGIC:
        raise ValueError("it is cut short, or no Game Boy state of mGBA")
    _check_title(state[MGBA_TITLE:], cartridge)
    return state[MGBA_RAM : MGBA_RAM + WORK_RAM_SIZE]


def _bare_mgba(data: bytes) -> bytes:
    """mGBA puts its state inside a screenshot, unless that is turned off."""
    return _inflate(dict(_chunks(data)).get(b"gbAs", b"")) if data.startswith(PNG) else data


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = len(PNG)
    while start + 12 <= len(png):
        length, name = struct.unpack_from(">I4s", png, start)
        if name == b"IEND":
            return
        yield name, png[start + 8 : start + 8 + length]
        start += length + 12
    raise ValueError("it is cut short")


# VBA


def _vba(data: bytes, cartridge: Cartridge) -> bytes:
    state = _inflate(data)
    vba_states.version_of(state)
    _check_title(state[vba_states.TITLE :], cartridge)
    low, high = vba_states.find_banks(state, cartridge)
    return state[low] + state[high]


# PyBoy

COLOUR_FLAG = 5
"""From format 16, the byte that says whether a state is a Game Boy Color's."""
SAMPLE_RATE = 48_000
"""PyBoy's default."""
TRIAL_FRAMES, TRIAL_SECONDS = 1000, 6.0
"""The limit is some fifty times what those frames take."""
CONVERTED = range(8, 16)
CPU = 16
VIDEO = 0x2000 + 0xA0 + 11
"""Video RAM, the sprites and the screen's registers."""
PICTURE = 144 * (5 + 160 * 4)
"""The last frame, which the next one replaces."""
HIGH_RAM = 0x60 + 0x4C + 0x7F + 0x34
TIMER, CONTROLLER, BUTTONS, SERIAL = 8, 4, 2, 36


def _pyboy(data: bytes, cartridge: Cartridge) -> bytes:
    # The layout moves with PyBoy's version and settings, and has no checksum. So PyBoy reads it.
    loader = _loader(cartridge)
    loader.load(data)
    return work_ram(loader.pyboy)


@functools.cache
def _loader(cartridge: Cartridge) -> "StateLoader":
    loader = StateLoader(cartridge)
    # Left to its finaliser, PyBoy would stop while Python is half shut down, and print errors.
    atexit.register(loader.close)
    return loader


def new_pyboy(cartridge: Cartridge, colour: bool = False, rate: int = SAMPLE_RATE) -> Any:
    """An unseen PyBoy. Given bytes rather than a path, it reads and writes no save file."""
    with warnings.catch_warnings(action="ignore"):  # PySDL2 says where its library came from.
        from pyboy import PyBoy

    quiet = {"window": "null", "log_level": "CRITICAL", "sound_emulated": False}
    pyboy = PyBoy(io.BytesIO(cartridge.data), cgb=colour, sound_sample_rate=rate, **quiet)
    pyboy.set_emulation_speed(0)
    return pyboy


def work_ram(pyboy: Any) -> bytes:
    """A copy of C000 to DFFF."""
    return bytes(pyboy.memory[WORK_RAM : WORK_RAM + WORK_RAM_SIZE])


class StateLoader:
    """Loads save states into ``pyboy``, which it replaces when one needs another kind."""

    def __init__(self, cartridge: Cartridge) -> None:
        self.cartridge, self.pyboy = cartridge, new_pyboy(cartridge)
        from pyboy.utils import STATE_VERSION

        self._newest: int = STATE_VERSION
        self._rate = SAMPLE_RATE
        self._kind: tuple[int, bool, int] | None = (self._newest, False, self._rate)

    def load(self, snapshot: bytes) -> None:
        """Raises ValueError for anything but one whole state of this game."""
        require_format("pyboy", snapshot, self.cartridge)
        if snapshot[0] > self._newest:
            raise ValueError("it is no state of PyBoy, or is of a later one than is installed")
        if snapshot[0] in CONVERTED:
            snapshot = to_format_7(snapshot, self.cartridge)
        if not (self._load_at_rate(snapshot) or self._load_at_rate(snapshot)):
            raise ValueError("its sound buffer is damaged")
        memory = GameState(work_ram(self.pyboy))
        if not (memory.runs(self.cartridge) or (memory.blank and snapshot[0] == self._newest)):
            raise OtherGame(f"it holds no running game of {self.cartridge.name}")

    def close(self) -> None:
        """Stop PyBoy."""
        self.pyboy.stop(save=False)

    def _load_at_rate(self, snapshot: bytes) -> bool:
        """False if the state has another sample rate, which the next call will then use."""
        from pyboy.utils import PyBoyException

        version = snapshot[0]
        colour = version >= CONVERTED.stop and bool(snapshot[COLOUR_FLAG])
        # An older format leaves in place whatever it does not hold, so it needs a new machine.
        if (kind := (version, colour, self._rate)) != self._kind or version < self._newest:
            self.close()
            self.pyboy, self._kind = new_pyboy(self.cartridge, colour, self._rate), kind
        file = io.BytesIO(snapshot)
        try:
            self.pyboy.load_state(file)
        except (PyBoyException, ArithmeticError, IndexError, ValueError) as error:
            match error.args:
                case (str(), int(samples), int()) if 0 < samples * 60 <= 4 * SAMPLE_RATE:
                    self._rate = samples * 60
                    return False
                case (str(), int(), int()):
                    return False
                case ("No data",):
                    raise ValueError("it is cut short, or of another game") from None
            self._kind = None  # A damaged flag may have stuck.
            raise ValueError(f"PyBoy cannot load it: {error}") from None
        if file.read(1):
            raise ValueError("it is too long for this cartridge")
        return True


def to_format_7(state: bytes, cartridge: Cartridge) -> bytes:
    """A state of PyBoy 1.5 to 2.7, whose screen timing and sound PyBoy 2.8 would misread.

    Format 7 has neither, and all that it does hold lies at a known distance from the start or the
    end of the ``CONVERTED`` formats. A Game Boy Color's state becomes a Game Boy's.
    """
    version, colour = state[0], bool(state[4])
    processor = 5 + colour * (11 if version == 8 else 10)  # Its HDMA registers.
    video = processor + CPU + 2 + 8 * (version >= 12)

    end = len(state) - SERIAL * (version >= 15)
    controller = end - BUTTONS - (0x8000 if cartridge.real else 0x2000) - CONTROLLER
    timer = controller - TIMER - 8 * (version >= 12) - 8 * (version >= 13)
    ram = timer - HIGH_RAM - WORK_RAM_SIZE * (4 if colour else 1)
    if ram < video + VIDEO + PICTURE:
        raise ValueError("it is cut short, or of another game")
    return b"".join(
        [
            bytes([7, state[1]]),
            state[processor : processor + CPU],
            state[video : video + VIDEO],
            bytes(PICTURE),
            state[ram : ram + WORK_RAM_SIZE],
            state[timer - HIGH_RAM : timer + TIMER],
            state[controller:end],
        ]
    )


@functools.cache
def require_runs(cartridge: Cartridge, snapshot: bytes) -> None:
    """Raise ValueError unless PyBoy loads the state and runs on from it, in another process.

    The format has no checksum, and a damaged state can hang or crash PyBoy beyond Ctrl-C's reach.
    """
    loader = StateLoader(cartridge)
    try:
        loader.load(snapshot)
    finally:
        loader.close()
    command = [sys.executable, "-m", __name__, str(cartridge.path.absolute()), str(TRIAL_SECONDS)]
    packages = Path(__file__).parents[3]
    trial = subprocess.run(command, input=snapshot, capture_output=True, cwd=packages, check=False)
    if trial.returncode:
        raise ValueError("it is damaged, so that PyBoy hangs or crashes on it")


def _run_trial(rom: Path, seconds: float) -> None:
    loader = StateLoader(read_cartridge(rom))
    loader.load(sys.stdin.buffer.read())
    faulthandler.dump_traceback_later(seconds, exit=True)
    loader.pyboy.tick(TRIAL_FRAMES, render=True, sound=False)
    faulthandler.cancel_dump_traceback_later()
    loader.close()


if __name__ == "__main__":
    _run_trial(Path(sys.argv[1]), float(sys.argv[2]))
