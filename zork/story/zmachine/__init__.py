"""A Z-machine of our own, compiled by numba, for the explorer's search. Play uses Jericho.

Unlike Frotz it cannot hang or crash, and it tells which memory a command read and whether it took
a branch that no command had taken. It goes on from a state of Jericho's, and follows Frotz's
memory, stack and random numbers, so its games replay there. It draws no status line.
"""

import numpy as np

from zork.story.files import Story
from zork.story.machine import REGISTERS
from zork.story.memory import ALPHABETS, Header, word_at
from zork.story.zmachine import cpu, objects
from zork.story.zmachine.decode import (
    BOARD,
    CONSTANTS,
    CORE,
    INSTRUCTION,
    MEMORY,
    NOWHERE,
    STACK,
    compiled,
    opcodes,
)

SCALES = {3: 2, 4: 4, 5: 4, 7: 4, 8: 8}


class ZMachine:
    """A running story. A state is a byte string: the registers and stack, and then the memory."""

    def __init__(self, story: Story) -> None:
        data, self.version = story.data, story.version
        self.static = word_at(data, Header.STATIC_MEMORY)
        buffer, touched = np.zeros((2, NOWHERE + 2), np.uint8)
        buffer[CONSTANTS:NOWHERE].view(">u2")[:] = np.arange(1 << 16)
        self._state = buffer[: MEMORY + self.static].data
        self._cores, self.memory = buffer[:STACK].view(CORE), buffer[MEMORY:CONSTANTS]
        self._stack = buffer[STACK:MEMORY].view(">u2")
        self.memory[: len(data)] = np.frombuffer(data, np.uint8)
        self.reads = touched[MEMORY:CONSTANTS]
        """The bits of memory that have been read since the caller last cleared this."""
        self.boards = np.zeros(1, BOARD)
        board, offsets = self.boards[0], 8 * (story.version == 7)
        board["version"], board["size"], board["static"] = story.version, len(data), self.static
        board["globals"] = word_at(data, Header.GLOBALS)
        board["objects"], board["scale"] = word_at(data, Header.OBJECTS), SCALES[story.version]
        board["routines"] = offsets * word_at(data, Header.ROUTINES)
        board["strings"] = offsets * word_at(data, Header.STRINGS)
        own = word_at(data, Header.ALPHABETS) if story.version >= 5 else 0
        letters = data[own : own + 78].ljust(78) if own else "".join(ALPHABETS).encode()
        board["alphabets"] = list(letters[:52] + b"\0\r" + letters[54:])
        self._screen = board["screen"].data
        self._printed, self._signature, self._branches, self._draws, self._keys, self._tracing = (
            self.boards[name].data
            for name in ("printed", "signature", "branches", "draws", "keys", "tracing")
        )
        self._rng = self._cores["rng"].data
        self._code = np.zeros(len(data), INSTRUCTION)
        tables = opcodes(story.version), self._code, np.zeros(16, np.int64)
        self._arguments = buffer, touched, self._cores, self.boards, *tables
        self._watched = self.boards["watched"].data
        self.watch(-1)
        self.steps = 0

    def adopt(self, state: bytes) -> bytes:
        """Load a state that Jericho's ``Machine`` saved, and return it as one of ours."""
        pc, sp, fp, frames, _, *rng = REGISTERS.unpack(state[-REGISTERS.size :])
        self._cores[0] = 0
        core = self._cores[0]
        core["pc"] = pc - 1  # Frotz has read the opcode.
        core["sp"], core["fp"], core["frames"] = STACK + 2 * sp, STACK + 2 * fp, frames
        core["rng"], core["period"], core["counter"] = rng
        self._stack[:] = np.frombuffer(state, np.uint16, len(self._stack), self.static)
        self.memory[: self.static] = np.frombuffer(state, np.uint8, self.static)
        return self.save()

    def save(self) -> bytes:
        return self._state.tobytes()

    def load(self, state: bytes) -> None:
        self._state[:] = state

    def reseed(self, seed: int) -> None:
        self._rng[0] = seed

    def send(self, command: str, *, trace: bool = False) -> int:
        """Type a command, and say why the machine then stopped. ``trace`` counts new branches."""
        self.steps += 1
        self._tracing[0] = trace
        return cpu.run(*self._arguments, command.encode())

    def watch(self, value: int) -> None:
        """From now on, note what a value is tested for equality with. -1 is no value."""
        self._watched[0] = value

    def move(self, number: int, parent: int) -> None:
        """Edit the object tree."""
        _move(self.memory, self.boards, number, parent)

    def digest(self, number: int) -> int:
        """A hash of an object and all that is in it."""
        return _digest(self.memory, self.boards, number)

    def forget_branches(self) -> None:
        self._code["seen"] = 0

    @property
    def text(self) -> str:
        """What the last command printed."""
        return str(self._screen[: self._printed[0]], "ascii")

    @property
    def signature(self) -> int:
        """A hash of the strings that began that reply, which leaves out the names of things."""
        return self._signature[0]

    @property
    def new_branches(self) -> int:
        """How many branches it took that no traced command had taken."""
        return self._branches[0]

    @property
    def draws(self) -> int:
        """How many random numbers it drew."""
        return self._draws[0]

    @property
    def comparisons(self) -> list[int]:
        """The operands of its tests of the watched value."""
        board = self.boards[0]
        return board["compared"][: board["comparisons"]].tolist()

    @property
    def keys(self) -> int:
        """How often it paused for a key. In Jericho each is an empty command."""
        return self._keys[0]


@compiled
def _move(memory: np.ndarray, boards: np.ndarray, number: int, parent: int) -> None:
    objects.move(memory, boards[0], number, parent)


@compiled
def _digest(memory: np.ndarray, boards: np.ndarray, number: int) -> int:
    return objects.digest(memory, boards[0], number)
