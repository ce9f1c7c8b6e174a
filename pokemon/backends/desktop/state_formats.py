"""Work RAM out of each emulator's save state. A file that is not whole raises ValueError."""

import atexit
import functools
import gzip
import struct
import zlib
from collections.abc import Iterator, Mapping

from pokemon.backends.desktop import vba_state
from pokemon.backends.gameboy.addresses import WORK_RAM, WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.in_process import StateLoader, work_ram
from pokemon.backends.gameboy.saves import MGBA_MAGIC, PNG, OtherGame, StateFormat, require_format
from pokemon.backends.gameboy.state import GameState
from shared.files import MEGABYTE

LIMIT = 2 * MEGABYTE
"""Neither a state file nor what it unpacks to is larger."""

MGBA_SIZE, MGBA_TITLE, MGBA_RAM = 71_680, 0x10, 0x4400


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
        return gzip.compress(_inflate(data).replace(before, after))
    return (_bare_mgba(data) if kind == "mgba" else data).replace(before, after)


def _bare_mgba(data: bytes) -> bytes:
    """mGBA puts its state inside a screenshot, unless that is turned off."""
    return _inflate(dict(_chunks(data)).get(b"gbAs", b"")) if data.startswith(PNG) else data


def _mgba(data: bytes, cartridge: Cartridge) -> bytes:
    state = _bare_mgba(data)
    if len(state) < MGBA_SIZE or state[1:4] != MGBA_MAGIC:
        raise ValueError("it is cut short, or no Game Boy state of mGBA")
    _check_title(state[MGBA_TITLE:], cartridge)
    return state[MGBA_RAM : MGBA_RAM + WORK_RAM_SIZE]


def _vba(data: bytes, cartridge: Cartridge) -> bytes:
    state = _inflate(data)
    if int.from_bytes(state[: vba_state.TITLE], "little") in vba_state.VERSIONS:
        _check_title(state[vba_state.TITLE :], cartridge)
    start = vba_state.work_ram_offset(state, cartridge)
    return state[start : start + WORK_RAM_SIZE]


def _pyboy(data: bytes, cartridge: Cartridge) -> bytes:
    # The layout moves with PyBoy's version and settings, and has no checksum. So PyBoy reads it.
    loader = _loader(cartridge)
    loader.load(data)
    return work_ram(loader.pyboy)


@functools.cache
def _loader(cartridge: Cartridge) -> StateLoader:
    loader = StateLoader(cartridge)
    # Left to its finaliser, PyBoy would stop while Python is half shut down, and print errors.
    atexit.register(loader.close)
    return loader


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


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = len(PNG)
    while start + 12 <= len(png):
        length, name = struct.unpack_from(">I4s", png, start)
        if name == b"IEND":
            return
        yield name, png[start + 8 : start + 8 + length]
        start += length + 12
    raise ValueError("it is cut short")
