"""Jericho's Frotz, with some of its instructions replaced through the tables that it exports.

Jericho prints both windows into one buffer, and cuts the status line out of the stories that it
knows. We keep the windows apart instead. Saving and restoring fail, and quitting stops the story.
"""

import ctypes
import tempfile
from collections.abc import Callable
from typing import Any

import jericho

from zork.story import Halted
from zork.story.files import PRACTICE, Story

INSTRUCTION = ctypes.CFUNCTYPE(None)
SAVE, RESTORE, QUIT = 5, 6, 10
SPLIT_WINDOW, SET_WINDOW, ERASE_WINDOW, SET_CURSOR = 0x2A, 0x2B, 0x2D, 0x2F
EXTENDED_SAVE, EXTENDED_RESTORE = 0, 1
READ_KEY = 246
HAS_QUIT = 2
"""Our value for Jericho's ``emulator_halted``, which is 1 after an illegal instruction."""
STATUS_ROWS = 3
"""Lower rows of the upper window hold quotations and menus, which count as the story's text."""


class Frotz(jericho.FrotzEnv):
    """A story in this process. Its methods return the text, and the pieces of the status line."""

    def __init__(self, story: Story) -> None:
        self._story = story
        self._replacements: list[Any] = []
        self._marks: list[tuple[int, tuple[int, int] | None]] = []
        """Where in the output the cursor moved, and to which place in the status line."""
        self._place = (1, 1)
        super().__init__(str(story.path))

    def load(self, story_file: str, seed: int | None = None) -> None:
        """Jericho calls this once it has its library. The story first runs in ``begin``."""
        library = self.frotz_lib
        with tempfile.NamedTemporaryFile() as bare:  # Ours may be inside a Blorb or a zip.
            bare.write(self._story.data)
            bare.flush()
            self.is_fully_supported = bool(library.is_supported(bare.name.encode()))
        self._known_as = ctypes.c_int.in_dll(library, "ROM_IDX")
        self._number = self._known_as.value
        cleaners = self._table("clean_observation_fns")
        cleaners[self._number] = cleaners[0]
        self.halted = ctypes.c_int.in_dll(library, "emulator_halted")
        self._window = ctypes.c_int.in_dll(library, "cwin")
        self._operands = (ctypes.c_ushort * 8).in_dll(library, "zargs")
        self._output_end = ctypes.c_size_t.in_dll(library, "screen_buffer_ptr")
        self._output_start = self._output_end.value
        fail = library.branch if self._story.version <= 3 else library.store
        for number in (SAVE, RESTORE):
            self._replace("op0_opcodes", number, lambda: fail(0))
        for number in (EXTENDED_SAVE, EXTENDED_RESTORE):
            self._replace("ext_opcodes", number, lambda: fail(0))
        self._replace("op0_opcodes", QUIT, lambda: setattr(self.halted, "value", HAS_QUIT))
        if self._story.version > 3:
            for number in (SPLIT_WINDOW, SET_WINDOW, ERASE_WINDOW, SET_CURSOR):
                self._replace("var_opcodes", number, self._marking(number))

    def begin(self, seed: int) -> tuple[str, list[str]]:
        """Start as ``FrotzEnv(story, seed).reset()`` does."""
        self._marks.clear()
        self.close()
        library, data = self.frotz_lib, self._story.data
        # Frotz runs the bytes. It opens the file only to see whether it knows that story.
        text, status = self._windows(library.setup(bytes(PRACTICE), seed, data, len(data)))
        self._known_as.value = self._number
        count = ctypes.c_int()
        library.get_intro_actions.restype = ctypes.POINTER(ctypes.c_char_p)
        for line in library.get_intro_actions(ctypes.byref(count))[: count.value]:
            self._marks.clear()
            more, status = self._windows(library.step(line))
            text += more
        return text, status

    def enter(self, command: str) -> tuple[str, list[str]]:
        """Type a line. Jericho's own ``step`` decodes strictly, and asks for the score twice."""
        self._marks.clear()
        return self._windows(self.frotz_lib.step(command.encode() + b"\n"))

    @property
    def wants_key(self) -> bool:
        """Whether the story waits for one key, and not for a line."""
        return bool(self.frotz_lib.get_opcode() == READ_KEY)

    @property
    def has_quit(self) -> bool:
        """Whether the story has ended its own program."""
        return self.halted.value == HAS_QUIT

    @property
    def _written(self) -> int:
        return self._output_end.value - self._output_start

    def _windows(self, output: bytes) -> tuple[str, list[str]]:
        if self.halted.value and not self.has_quit:
            raise Halted
        if self._story.version > 3:  # Frotz holds back a prompt's last word until the next turn.
            self.frotz_lib.flush_buffer()
            output += ctypes.string_at(self._output_start, self._written)
            self.frotz_lib.dumb_clear_screen()
        printed = output.decode("ascii", "replace").replace("\ufffd", "?")
        text, status = "", {}
        start, place = 0, None
        for end, following in [*self._marks, (len(printed), None)]:
            if place is None:
                text += printed[start:end]
            elif end > start:
                status[place] = printed[start:end]
            start, place = end, following
        return text, [status[place] for place in sorted(status) if status[place].strip()]

    def _marking(self, number: int) -> Callable[[], None]:
        original = INSTRUCTION(self._table("var_opcodes")[number])

        def mark() -> None:
            original()
            if number == SET_CURSOR:
                self._place = self._operands[0], self._operands[1]
            elif number == SET_WINDOW:
                self._place = (1, 1)
            in_status = self._window.value == 1 and self._place[0] <= STATUS_ROWS
            self._marks.append((self._written, self._place if in_status else None))

        return mark

    def _replace(self, table: str, number: int, instruction: Callable[[], object]) -> None:
        self._replacements.append(pointer := INSTRUCTION(instruction))
        self._table(table)[number] = ctypes.cast(pointer, ctypes.c_void_p)

    def _table(self, name: str) -> Any:
        return ctypes.pointer(ctypes.c_void_p.in_dll(self.frotz_lib, name))
