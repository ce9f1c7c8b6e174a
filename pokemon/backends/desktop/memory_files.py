"""Fresh, whole copies of the game's memory, from files that the emulator writes."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pokemon.backends.desktop.emulators import Emulator, fill
from pokemon.backends.desktop.watchdog import LAST_ANSWER_SECONDS
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.save_states import (
    BATTERY,
    BATTERY_SIZES,
    LIMIT,
    OtherGame,
    parse_state,
)
from pokemon.backends.gameboy.state import GameState
from shared.errors import UserError
from shared.files import check_file, read_bytes

PATIENCE_SECONDS = 8.0
POLL_SECONDS = 0.004
REVISIT_SECONDS = 0.3
LOAD_SECONDS = 0.1
"""mGBA keeps one request for its game's thread, so a save key that comes at once can replace a
load that has not yet been done."""
DUMP_CURE = "load the script that `python -m pokemon.tools lua` writes"

Sleep = Callable[[float], None]
"""Waits, and raises if the user has asked to stop or the emulator has gone."""


class SaveSlot:
    """A save-state slot: press the key, wait for the file, read it and delete it.

    There is no file before a press, so whatever is read was written after it. In the user's own
    emulator the slot is ``borrowed``, and a file that we did not ask for is theirs. For an
    emulator that ``revisits_state`` the file is emptied instead, and deleted at the end.
    """

    def __init__(
        self,
        emulator: Emulator,
        cartridge: Cartridge,
        number: int,
        paths: Sequence[Path],
        tap: Callable[[str], None],
        sleep: Sleep,
        *,
        borrowed: bool = False,
        note: Callable[[Sequence[Path], bool], None] = lambda *_: None,
    ) -> None:
        """``note`` is told where a file of ours may be, and whether it has been read."""
        self.emulator, self.cartridge, self.paths = emulator, cartridge, list(paths)
        self._number, self._tap, self._sleep = number, tap, sleep
        self._borrowed, self._note, self._outstanding = borrowed, note, False

    def save(self, seconds: float | None = None) -> tuple[bytes, GameState]:
        """A new save state, and the memory in it."""
        self._claim()
        return self._ask(seconds or PATIENCE_SECONDS)

    def load(self, snapshot: bytes) -> None:
        """Make the emulator load a state. Raises ValueError for one that it must not be given."""
        parse_state(self.emulator.state_format, snapshot, self.cartridge)
        self._claim()
        self.paths[0].write_bytes(snapshot)
        os.utime(self.paths[0], (0, 0))
        self._tap(fill(self.emulator.load_key, slot=self._number))
        self._sleep(LOAD_SECONDS)
        # Keys are handled in order, so a save over our file shows that the load is done.
        self._ask(PATIENCE_SECONDS)

    def close(self) -> None:
        """Leave nothing behind, not even the answer to a request that was interrupted."""
        if self._outstanding:
            deadline = time.monotonic() + LAST_ANSWER_SECONDS
            while not self._occupied() and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
        if self.emulator.revisits_state:
            time.sleep(REVISIT_SECONDS)
        if self._outstanding or (self.emulator.revisits_state and not self._occupied()):
            self._clear(last=True)

    def _occupied(self) -> Path | None:
        """A file in the slot, other than one that we have emptied."""
        for path in filter(os.path.lexists, self.paths):
            with suppress(FileNotFoundError):
                if not self.emulator.revisits_state or path.lstat().st_size:
                    return path
        return None

    def _claim(self) -> None:
        if self._outstanding or not self._borrowed:
            self._clear()
        elif theirs := self._occupied():
            raise UserError(
                f"you have saved {theirs} in the slot that we read memory through, so we stopped "
                "and left it alone; run this again"
            )

    def _clear(self, last: bool = False) -> None:
        deadline = time.monotonic() + 1
        for path in self.paths:
            while path.exists():
                try:
                    if self.emulator.revisits_state and not last:
                        os.truncate(path, 0)
                        break
                    path.unlink(missing_ok=True)
                except PermissionError:  # Windows refuses until the emulator has closed it.
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(POLL_SECONDS)

    def _ask(self, seconds: float) -> tuple[bytes, GameState]:
        key = fill(self.emulator.save_key, slot=self._number)
        self._outstanding = True
        self._note(self.paths, False)
        self._tap(key)
        deadline, problem, tried = time.monotonic() + seconds, "", b""
        while True:
            late = time.monotonic() > deadline
            path, data = self._written()
            if data and data != tried:
                tried = data
                try:
                    state = parse_state(self.emulator.state_format, data, self.cartridge)
                except OtherGame as error:
                    raise UserError(f"{path}: {error}; give the right one with --rom") from None
                except ValueError as error:
                    problem = f"the state file {path} cannot be read ({error}); use --read screen"
                else:
                    self.paths = [path]
                    self._clear()
                    self._outstanding = False
                    self._note(self.paths if self.emulator.revisits_state else [], True)
                    return data, state
            if late:
                raise UserError(
                    problem
                    or f"{self.emulator.name} wrote no {path} when {key} was pressed; set its "
                    "save_key and state_files with --config, or use --read screen"
                )
            self._sleep(POLL_SECONDS)

    def _written(self) -> tuple[Path, bytes]:
        for path in self.paths:
            with suppress(FileNotFoundError, PermissionError):
                if path.stat().st_mtime > 0:
                    return path, read_bytes(path, "state file", LIMIT)
        return self.paths[0], b""


class RamDump:
    """A raw copy of work RAM that something else, such as ``dump_ram.lua``, keeps rewriting."""

    def __init__(self, path: Path, cartridge: Cartridge, sleep: Sleep) -> None:
        check_file(path, "memory file", LIMIT)
        if path.stat().st_size in BATTERY_SIZES:
            raise UserError(f"the memory file {path} is {BATTERY}; {DUMP_CURE}")
        self.path, self.cartridge, self._sleep = path, cartridge, sleep

    def read(self) -> GameState:
        """The second dump from now, since the first may have been taken before this call."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        problem = "is not being rewritten"
        versions: set[int] = set()
        while True:
            late = time.monotonic() > deadline
            with suppress(FileNotFoundError, PermissionError):  # It is being replaced.
                before = self.path.stat().st_mtime_ns
                with self.path.open("rb") as file:
                    data = file.read(LIMIT)
                if self.path.stat().st_mtime_ns == before and before not in versions:
                    try:
                        state = parse_state("raw", data, self.cartridge)
                    except ValueError as error:
                        problem = f"cannot be used ({error})"
                    else:
                        versions.add(before)
                        problem = "is not being rewritten"
                        if len(versions) == 3:
                            return state
            if late:
                raise UserError(
                    f"the memory file {self.path} {problem}; unpause the game, and {DUMP_CURE}"
                )
            self._sleep(POLL_SECONDS)
