"""Work RAM out of each emulator's save state. A file that is not whole raises ValueError."""

import atexit
import functools
import gzip
import struct
import zlib
from collections.abc import Iterator, Mapping

from pokemon.backends.gameboy.addresses import WORK_RAM, WORK_RAM_SIZE
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.pyboy_states import StateLoader, work_ram
from pokemon.backends.gameboy.saves import MGBA_MAGIC, PNG, OtherGame, StateFormat, require_format
from pokemon.backends.gameboy.state import GameState
from shared.files import MEGABYTE

LIMIT = 2 * MEGABYTE
"""Neither a state file nor what it unpacks to is larger."""

MGBA_SIZE, MGBA_TITLE, MGBA_RAM = 71_680, 0x10, 0x4400

VBA_VERSIONS = range(10, 13)
"""VBA 1.7, VBA 1.8 and VBA-M."""
VBA_TITLE = 4
PROCESSOR = {10: 19, 11: 27, 12: 27}
"""Where the processor's registers begin. The next three offsets count from there."""
COLOUR_MODE, SUPER_MODE, REGISTERS = 121, 153, 157
REGISTERS_SIZE, BORDER_SIZE = 36, 31_042
FIRST_ADDRESS, MEMORY_SIZE = 0x8000, 0x8000
MIRRORED = {0xFF40: 5, 0xFF42: 7, 0xFF43: 8, 0xFFFF: 21}
"""LCDC, SCY, SCX and IE, each with its place among the hardware's registers.

From version 11 they stand in memory too once the game has set them, which pins down its place."""
GAPS = {10: (720, 724), 11: range(400, 1400), 12: range(400, 1400)}
"""The sizes that the controllers and palettes can have. Version 10's differ by one time_t."""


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
    """After VBA's ``gbWriteSaveState``. Exactly one place must fit, and hold the game.

    A state holds its version and the ROM's title, the processor's and the hardware's registers, a
    Super Game Boy's border in that mode, a record for each kind of cartridge controller (which
    differs from build to build), the palettes, and then memory from 8000 to FFFF.
    """
    state = _inflate(data)
    version = int.from_bytes(state[:VBA_TITLE], "little")
    if version not in VBA_VERSIONS:
        raise ValueError(f"it has version {version}, and we read VBA's versions 10 to 12")
    _check_title(state[VBA_TITLE:], cartridge)
    head = state[PROCESSOR[version] :]
    if len(head) < MEMORY_SIZE:
        raise ValueError("it is cut short")
    if head[COLOUR_MODE] == 1:
        raise ValueError("it was saved in Game Boy Color mode, and we read VBA's other modes")
    controllers = PROCESSOR[version] + REGISTERS + REGISTERS_SIZE
    if head[SUPER_MODE] == 1:
        controllers += BORDER_SIZE

    def fits(start: int) -> bool:
        if start + MEMORY_SIZE > len(state):
            return False
        return version == 10 or all(
            state[start + address - FIRST_ADDRESS] == head[REGISTERS + place]
            for address, place in MIRRORED.items()
        )

    starts = filter(fits, (controllers + gap for gap in GAPS[version]))
    offsets = [start + WORK_RAM - FIRST_ADDRESS for start in starts]
    copies = [state[offset : offset + WORK_RAM_SIZE] for offset in offsets]
    found = [ram for ram in copies if GameState(ram).runs(cartridge)]
    if len(found) != 1:
        raise ValueError(f"the memory of {cartridge.name} is not where VBA keeps it")
    return found[0]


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
