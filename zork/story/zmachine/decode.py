"""The records of the compiled Z-machine, and the decoding of each instruction into one."""

from enum import IntEnum, auto
from typing import Any, TypeAlias

import numpy as np

from shared.jit import jit, to_int

compiled = jit(_nrt=False)
"""Nothing here allocates, and counting references to the arrays would double the time."""

Record: TypeAlias = Any
"""One element of an array of the types below. Compiled code reads its fields as attributes."""

STACK_SIZE = 1024
MOST_TABLES = 16
CORE = np.dtype(
    [
        *((name, np.int64) for name in ("pc", "sp", "fp", "frames", "rng", "period", "counter")),
        *((name, np.int64) for name in ("window", "muted", "font", "depth")),
        ("tables", np.int64, (MOST_TABLES,)),
    ]
)
"""The registers. ``sp`` and ``fp`` are addresses in the machine's one buffer."""
STACK = CORE.itemsize
MEMORY = STACK + 2 * STACK_SIZE
CONSTANTS = MEMORY + (1 << 21)
NOWHERE = CONSTANTS + (2 << 16)
"""That buffer holds the registers, the stack, the story's memory, every constant, and a word for
results that are thrown away. So any operand is a word in it, and is fetched without a branch. No
instruction can reach past the constants, so the compiled code checks no bounds."""
FROM_FRAME, FROM_TOP = 1, 2
BOARD = np.dtype(
    [
        *((name, np.int64) for name in ("version", "size", "static", "globals", "objects")),
        *((name, np.int64) for name in ("scale", "routines", "strings", "tracing")),
        *((name, np.int64) for name in ("printed", "signature", "prints", "branches", "draws")),
        *((name, np.int64) for name in ("keys", "globals_used", "watched", "comparisons")),
        ("compared", np.int64, (1024,)),
        ("codes", np.int64, (16,)),
        ("alphabets", np.uint8, (78,)),
        ("screen", np.uint8, (8192,)),
    ],
    align=True,
)
"""What is fixed for a story, and what the last command did."""
INSTRUCTION = np.dtype(
    [
        ("op", np.uint8),
        ("count", np.uint8),
        ("branch", np.uint8),
        ("seen", np.uint8),
        ("store", np.int32),
        ("target", np.int32),
        ("following", np.int32),
        ("operands", np.int32, (8,)),
    ]
)
"""Operands and ``store`` are as ``locate`` gives them. ``branch`` is 0 for none, or else 1 plus the
truth that takes it. ``seen`` has a bit for each way that it has gone while traced."""


class Op(IntEnum):
    """What an instruction does. Opcodes that do the same share one."""

    UNDECODED = 0
    ILLEGAL = auto()
    JE = auto()
    JL = auto()
    JG = auto()
    DEC_CHK = auto()
    INC_CHK = auto()
    JIN = auto()
    TEST = auto()
    OR = auto()
    AND = auto()
    TEST_ATTR = auto()
    SET_ATTR = auto()
    CLEAR_ATTR = auto()
    STORE = auto()
    INSERT_OBJ = auto()
    SAVE_UNDO = auto()
    LOADW = auto()
    LOADB = auto()
    GET_PROP = auto()
    GET_PROP_ADDR = auto()
    GET_NEXT_PROP = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    MOD = auto()
    CALL = auto()
    NOP = auto()
    THROW = auto()
    JZ = auto()
    GET_SIBLING = auto()
    GET_CHILD = auto()
    GET_PARENT = auto()
    GET_PROP_LEN = auto()
    INC = auto()
    DEC = auto()
    PRINT_ADDR = auto()
    REMOVE_OBJ = auto()
    PRINT_OBJ = auto()
    RET = auto()
    JUMP = auto()
    PRINT_PADDR = auto()
    LOAD = auto()
    NOT = auto()
    RTRUE = auto()
    RFALSE = auto()
    PRINT = auto()
    PRINT_RET = auto()
    FAIL = auto()
    SUCCEED = auto()
    QUIT = auto()
    RET_POPPED = auto()
    POP = auto()
    CATCH = auto()
    NEW_LINE = auto()
    STOREW = auto()
    STOREB = auto()
    PUT_PROP = auto()
    READ = auto()
    PRINT_CHAR = auto()
    PRINT_NUM = auto()
    RANDOM = auto()
    PUSH = auto()
    PULL = auto()
    SET_WINDOW = auto()
    GET_CURSOR = auto()
    OUTPUT_STREAM = auto()
    READ_CHAR = auto()
    SCAN_TABLE = auto()
    TOKENISE = auto()
    ENCODE_TEXT = auto()
    COPY_TABLE = auto()
    PRINT_TABLE = auto()
    CHECK_ARG_COUNT = auto()
    LOG_SHIFT = auto()
    ART_SHIFT = auto()
    SET_FONT = auto()


STORES, BRANCHES = 1, 2
TWO, ONE, ZERO, VARIABLE, EXTENDED = range(0, 160, 32)


def opcodes(version: int) -> np.ndarray:
    """The operation and the results of each opcode, after section 14 of the Standard.

    A name ends in ``>`` if it stores, and in ``?`` if it branches. Saving and restoring fail.
    """
    early, late = version <= 3, version >= 5
    save = "FAIL?" if early else "FAIL>"
    groups = {
        TWO: """ILLEGAL JE? JL? JG? DEC_CHK? INC_CHK? JIN? TEST? OR> AND> TEST_ATTR? SET_ATTR
            CLEAR_ATTR STORE INSERT_OBJ LOADW> LOADB> GET_PROP> GET_PROP_ADDR> GET_NEXT_PROP> ADD>
            SUB> MUL> DIV> MOD> CALL> CALL NOP THROW""",
        ONE: f"""JZ? GET_SIBLING>? GET_CHILD>? GET_PARENT> GET_PROP_LEN> INC DEC PRINT_ADDR CALL>
            REMOVE_OBJ PRINT_OBJ RET JUMP PRINT_PADDR LOAD> {"CALL" if late else "NOT>"}""",
        ZERO: f"""RTRUE RFALSE PRINT PRINT_RET NOP {save} {save} QUIT RET_POPPED
            {"CATCH>" if late else "POP"} QUIT NEW_LINE NOP SUCCEED? ILLEGAL SUCCEED?""",
        VARIABLE: f"""CALL> STOREW STOREB PUT_PROP {"READ>" if late else "READ"} PRINT_CHAR
            PRINT_NUM RANDOM> PUSH PULL NOP SET_WINDOW CALL> NOP NOP NOP GET_CURSOR NOP NOP
            OUTPUT_STREAM NOP NOP READ_CHAR> SCAN_TABLE>? NOT> CALL CALL TOKENISE ENCODE_TEXT
            COPY_TABLE PRINT_TABLE CHECK_ARG_COUNT?""",
        EXTENDED: """FAIL> FAIL> LOG_SHIFT> ART_SHIFT> SET_FONT> NOP FAIL? NOP NOP SAVE_UNDO> FAIL>
            PRINT_CHAR SUCCEED> NOP""",
    }
    table = np.full((EXTENDED + 256, 2), (Op.ILLEGAL, 0), np.int64)
    for first, names in groups.items():
        for number, name in enumerate(names.split(), first):
            table[number] = Op[name.strip(">?")], STORES * (">" in name) + BRANCHES * ("?" in name)
    return table


@compiled
def word(memory: np.ndarray, address: int) -> int:
    """The unsigned word at an address."""
    return to_int(memory[np.uint64(address)]) << 8 | to_int(memory[np.uint64(address + 1)])


@compiled
def signed(value: int) -> int:
    """A word as a signed number."""
    return (value ^ 0x8000) - 0x8000


@compiled
def locate(board: Record, variable: int) -> int:
    """Four times a variable's address, plus the register that it counts from."""
    if variable >= 16:
        board.globals_used = max(board.globals_used, variable - 15)
        return 4 * (MEMORY + board.globals + 2 * (variable - 16))
    return -8 * variable + FROM_FRAME if variable else FROM_TOP


@compiled
def decode(memory: np.ndarray, board: Record, table: np.ndarray, pc: int, into: Record) -> None:
    """Fill in the record of the instruction at an address."""
    first = to_int(memory[pc])
    pc += 1
    # The kinds of eight operands, two bits each: a word, a byte, a variable, or no more.
    if first < 0x80:
        number = TWO + (first & 31)
        kinds = (2 if first & 0x40 else 1) << 14 | (2 if first & 0x20 else 1) << 12 | 0xFFF
    elif first < 0xB0:
        number, kinds = ONE + (first & 15), (first >> 4 & 3) << 14 | 0x3FFF
    elif first == 0xBE:
        number, kinds = EXTENDED + to_int(memory[pc]), word(memory, pc + 1) | 0xFF
        pc += 2
    elif first < 0xC0:
        number, kinds = ZERO + (first & 15), 0xFFFF
    else:
        number, long = (TWO if first < 0xE0 else VARIABLE) + (first & 31), first in (0xEC, 0xFA)
        kinds = word(memory, pc) | (0 if long else 0xFF)
        pc += 2 if long else 1

    count = 0
    into.operands[:] = 4 * CONSTANTS
    for shift in range(14, -1, -2):
        kind = kinds >> shift & 3
        if kind == 3:
            break
        value = word(memory, pc) if kind == 0 else to_int(memory[pc])
        into.operands[count] = locate(board, value) if kind == 2 else 4 * (CONSTANTS + 2 * value)
        pc += 2 if kind == 0 else 1
        count += 1
    into.op, into.count, into.store, into.branch = table[number, 0], count, 4 * NOWHERE, 0
    if table[number, 1] & STORES:
        into.store = locate(board, to_int(memory[pc]))
        pc += 1
    if table[number, 1] & BRANCHES:
        head = to_int(memory[pc])
        offset = head & 63 if head & 64 else (word(memory, pc) & 0x3FFF ^ 0x2000) - 0x2000
        pc += 1 if head & 64 else 2
        into.branch = 1 + (head >> 7)
        into.target = offset if 0 <= offset <= 1 else max(pc + offset - 2, 2)  # 0 and 1 return.
    if into.op == Op.PRINT or into.op == Op.PRINT_RET:
        into.target = pc
        while pc < board.size and memory[pc] < 0x80:
            pc += 2
        pc += 2
    into.following = pc
