"""The instructions of the compiled Z-machine: section 15 of the Standard."""

from enum import IntEnum

import numpy as np

from shared.jit import to_int
from zork.story.zmachine import objects, text
from zork.story.zmachine.decode import (
    FROM_FRAME,
    FROM_TOP,
    MEMORY,
    MOST_TABLES,
    NOWHERE,
    STACK,
    Op,
    Record,
    compiled,
    decode,
    locate,
    signed,
    word,
)
from zork.story.zmachine.objects import CHILD, PARENT, SIBLING
from zork.story.zmachine.text import put_byte, put_word

MOST_INSTRUCTIONS = 3_000_000
MOST_KEYS = 12
FRAME_SIZE = 8
"""As in Frotz: the return address, the caller's frame, and the counts of arguments and locals."""
LARGEST_FRAME = FRAME_SIZE + 2 * 15
DISCARDS = 1 << 12
ALL_BITS = 255


class Stop(IntEnum):
    """Why the machine stopped."""

    PROMPT = 0
    BANNER = 1
    """At a prompt, after printing the stars or capitals with which stories announce an end."""
    HALTED = 2
    """It quit, met an illegal instruction, or ran on or asked for keys for too long."""


@compiled
def address_of(located: int, sp: int, fp: int) -> int:
    return (located >> 2) + (fp & -(located & FROM_FRAME)) + (sp & -(located >> 1 & 1))


@compiled
def put(buffer: np.ndarray, address: int, value: int) -> None:
    buffer[np.uint64(address)], buffer[np.uint64(address + 1)] = value >> 8, value


@compiled
def run(
    buffer: np.ndarray,
    touched: np.ndarray,
    cores: np.ndarray,
    boards: np.ndarray,
    table: np.ndarray,
    code: np.ndarray,
    args: np.ndarray,
    line: bytes,
) -> int:
    """Type a line, and run to the next prompt, with Enter for each key that is asked for.

    ``touched`` gains the bits that were read. ``code`` has a record for each address, which is
    filled in when it is first run.
    """
    core, board, typed = cores[0], boards[0], False
    memory, reads = buffer[MEMORY:], touched[MEMORY:]
    board.printed = board.signature = board.prints = board.branches = board.draws = board.keys = 0
    board.comparisons, watched = 0, board.watched
    pc, sp, fp, size, tracing = core.pc, core.sp, core.fp, board.size, 3 * board.tracing
    for _ in range(MOST_INSTRUCTIONS):
        if not (0 < pc < size) & (STACK + LARGEST_FRAME <= sp <= MEMORY):
            break
        instruction = code[np.uint64(pc)]
        op, count, before = instruction.op, to_int(instruction.count), sp
        first, second = to_int(instruction.operands[0]), to_int(instruction.operands[1])
        address = address_of(first, sp, fp)
        touched[np.uint64(address)], a = ALL_BITS, word(buffer, address)
        sp += first & FROM_TOP
        address = address_of(second, sp, fp)
        touched[np.uint64(address)], b = ALL_BITS, word(buffer, address)
        sp += second & FROM_TOP
        args[1], index = b, 2
        while index < count:
            further = to_int(instruction.operands[np.uint64(index)])
            address = address_of(further, sp, fp)
            touched[np.uint64(address)], args[np.uint64(index)] = ALL_BITS, word(buffer, address)
            sp, index = sp + (further & FROM_TOP), index + 1
        here, pc, store = pc, to_int(instruction.following), to_int(instruction.store)
        value, truth, returns = 0, False, False

        if op == Op.JE:
            truth = a == b or (count > 2 and a == args[2]) or (count > 3 and a == args[3])
            if (a == watched) | (b == watched):
                _note_comparisons(board, a, args, count)
        elif op == Op.JZ:
            truth = a == 0
        elif op == Op.JL:
            truth = signed(a) < signed(b)
        elif op == Op.JG:
            truth = signed(a) > signed(b)
        elif op == Op.JUMP:
            pc += signed(a) - 2
        elif op == Op.LOADW:
            address = a + 2 * b & 0xFFFF
            reads[address] = reads[address + 1] = ALL_BITS
            value = word(memory, address)
        elif op == Op.LOADB:
            reads[a + b & 0xFFFF], value = ALL_BITS, to_int(memory[a + b & 0xFFFF])
        elif op == Op.STOREW:
            put_word(memory, board, a + 2 * b, args[2])
        elif op == Op.STOREB:
            put_byte(memory, board, a + b, args[2] & 255)
        elif op == Op.ADD:
            value = a + b
        elif op == Op.SUB:
            value = a - b
        elif op == Op.MUL:
            value = a * b
        elif op == Op.AND:
            value = a & b
        elif op == Op.OR:
            value = a | b
        elif op == Op.TEST:
            truth = a & b == b
        elif op == Op.STORE:
            put(buffer, address_of(locate(board, a & 255), sp, fp), b)
        elif op == Op.INC or op == Op.DEC or op == Op.INC_CHK or op == Op.DEC_CHK:
            address = address_of(locate(board, a & 255), sp, fp)
            step = 1 if op == Op.INC or op == Op.INC_CHK else -1
            touched[np.uint64(address)], number = ALL_BITS, word(buffer, address) + step & 0xFFFF
            put(buffer, address, number)
            truth = step * signed(number) > step * signed(b)
        elif op == Op.CALL:
            if a:
                start, stores = a * board.scale + board.routines, store != 4 * NOWHERE
                variables, back = to_int(memory[start]), pc - stores
                if variables > 15:
                    break
                put(buffer, sp - 2, back >> 9)
                put(buffer, sp - 4, back & 511)
                put(buffer, sp - 6, (fp - STACK >> 1) - 1)
                put(buffer, sp - 8, count - 1 | variables << 8 | (0 if stores else DISCARDS))
                fp = sp = sp - FRAME_SIZE
                core.frames += 1
                pc, width, index = start + 1, 2 if board.version <= 4 else 0, 1
                while index <= variables:
                    usual, sp = word(memory, pc) if width else 0, sp - 2
                    put(buffer, sp, args[np.uint64(index)] if index < count else usual)
                    pc, index = pc + width, index + 1
                continue
        elif op == Op.RET:
            value, returns = a, True
        elif op == Op.RTRUE:
            value, returns = 1, True
        elif op == Op.RFALSE:
            returns = True
        elif op == Op.RET_POPPED:
            value, returns = word(buffer, sp), True
        elif op == Op.PUSH:
            value, store = a, FROM_TOP
        elif op == Op.TEST_ATTR:
            address, bit = objects.record(board, a) + (b >> 3), 128 >> (b & 7)
            reads[np.uint64(address)] |= bit
            truth = a != 0 and memory[np.uint64(address)] & bit != 0
        elif op == Op.JIN or op == Op.GET_PARENT:
            reads[np.uint64(objects.link_address(board, a, PARENT))] = ALL_BITS
            value = objects.link(memory, board, a, PARENT)
            truth = a != 0 and value == b
        elif op == Op.GET_SIBLING or op == Op.GET_CHILD:
            value = objects.link(memory, board, a, CHILD if op == Op.GET_CHILD else SIBLING)
            reads[np.uint64(objects.link_address(board, value, PARENT))] = ALL_BITS
            truth = value != 0
        elif op == Op.GET_PROP_ADDR:
            found, address = objects.find_property(memory, board, a, b)
            value = address if a and found == b else 0
        elif op == Op.GET_PROP_LEN:
            value = objects.property_size(memory, board, a) if a else 0
        elif op == Op.GET_PROP:
            found, address = objects.find_property(memory, board, a, b)
            if found != b:
                value = word(memory, board.objects + 2 * b - 2)
            elif objects.property_size(memory, board, address) == 1:
                reads[address], value = ALL_BITS, to_int(memory[address])
            else:
                reads[address] = reads[address + 1] = ALL_BITS
                value = word(memory, address)
            value = value if a else 0
        elif op == Op.CHECK_ARG_COUNT:
            truth = a <= (word(buffer, fp) & 255 if fp < MEMORY else 0)
        elif op == Op.READ_CHAR and typed:
            board.keys, value = board.keys + 1, text.NEW_LINE
            if board.keys > MOST_KEYS:
                break
        elif op == Op.READ or op == Op.READ_CHAR:
            if typed:
                core.pc, core.sp, core.fp = here, before, fp
                return Stop.BANNER.value if _has_banner(board) else Stop.PROMPT.value
            typed, value = True, text.NEW_LINE
            if op == Op.READ:
                text.read_line(memory, board, line, a, b if count > 1 else 0)
            elif len(line):
                value = to_int(line[0])
        elif op == Op.ILLEGAL or op == Op.QUIT or ((op == Op.DIV or op == Op.MOD) and not b):
            break
        elif op == Op.UNDECODED:
            decode(memory, board, table, here, instruction)
            pc = here
            continue
        elif op == Op.LOAD:
            address = address_of(locate(board, a & 255), sp, fp)
            touched[np.uint64(address)], value = ALL_BITS, word(buffer, address)
        elif op == Op.POP or op == Op.PULL:
            sp += 2
            if op == Op.PULL:
                put(buffer, address_of(locate(board, a & 255), sp, fp), word(buffer, sp - 2))
        elif op == Op.THROW:
            while core.frames > b and fp < MEMORY:
                core.frames, fp = core.frames - 1, STACK + 2 * word(buffer, fp + 2) + 2
            value, returns = a, True
        else:
            args[0] = a
            value = _seldom(memory, core, board, instruction, args)
            truth, returns = value != 0, op == Op.PRINT_RET

        sp -= store & FROM_TOP
        put(buffer, address_of(store, sp, fp), value)
        way, branch = 1 + to_int(truth), to_int(instruction.branch)
        if (way & tracing & ~to_int(instruction.seen) != 0) & (branch != 0):
            instruction.seen |= way
            board.branches += 1
        if branch == way:
            pc = value = to_int(instruction.target)
            returns = pc <= 1
        if returns:
            head, sp = word(buffer, fp), fp + FRAME_SIZE
            pc = word(buffer, fp + 6) << 9 | word(buffer, fp + 4)
            fp = STACK + 2 * word(buffer, fp + 2) + 2
            core.frames -= 1
            if pc >= size or not sp <= fp <= MEMORY:
                break
            if head < DISCARDS:  # The variable for the result follows the call.
                store = locate(board, to_int(memory[np.uint64(pc)]))
                pc, sp = pc + 1, sp - (store & FROM_TOP)
                put(buffer, address_of(store, sp, fp), value)
    core.pc = 0
    return Stop.HALTED.value


@compiled
def _note_comparisons(board: Record, first: int, args: np.ndarray, count: int) -> None:
    """Keep each operand once, while there is room."""
    for index in range(count):
        value, kept = args[index] if index else first, board.comparisons
        for earlier in board.compared[:kept]:
            kept = len(board.compared) if earlier == value else kept
        if kept < len(board.compared):
            board.compared[kept], board.comparisons = value, kept + 1


@compiled
def _has_banner(board: Record) -> bool:
    stars = capitals = 0
    for letter in board.screen[: board.printed]:
        stars = stars + 1 if letter == ord("*") else 0
        capitals = capitals + 1 if ord("A") <= letter <= ord("Z") else 0
        if stars == len("***") or capitals == len("RESTART"):
            return True
    return False


@compiled
def _seldom(
    memory: np.ndarray, core: Record, board: Record, instruction: Record, args: np.ndarray
) -> int:
    """The instructions that take little of the time. A branch is taken on a value other than 0."""
    op, count, a, b, c = instruction.op, instruction.count, args[0], args[1], args[2]
    if op == Op.PRINT or op == Op.PRINT_RET or op == Op.PRINT_PADDR:
        start = a * board.scale + board.strings if count else to_int(instruction.target)
        text.sign(core, board, start)
        text.print_string(memory, core, board, start)
    if op == Op.NEW_LINE or op == Op.PRINT_RET:
        text.print_char(memory, core, board, to_int(text.NEW_LINE))
        board.prints += text.SIGNATURE_PRINTS if board.prints and not core.window else 0
        return 1
    if op == Op.PRINT_ADDR:
        text.print_string(memory, core, board, a)
    elif op == Op.PRINT_OBJ:
        start = objects.name_address(memory, board, a)
        if a and memory[start]:
            text.print_string(memory, core, board, start + 1)
    elif op == Op.PRINT_CHAR:
        text.print_char(memory, core, board, a)
    elif op == Op.PRINT_NUM:
        text.print_number(memory, core, board, signed(a))
    elif op == Op.PRINT_TABLE:
        for start in range(a, a + b):
            text.print_char(memory, core, board, to_int(memory[start]))
    elif op == Op.SET_ATTR or op == Op.CLEAR_ATTR:
        start, bit = objects.record(board, a) + (b >> 3), 128 >> (b & 7)
        if a and start < board.static:
            memory[start] = memory[start] | bit if op == Op.SET_ATTR else memory[start] & ~bit
    elif op == Op.INSERT_OBJ or op == Op.REMOVE_OBJ:
        if a and (b or op == Op.REMOVE_OBJ):
            objects.move(memory, board, a, b if op == Op.INSERT_OBJ else 0)
    elif op == Op.GET_NEXT_PROP:
        return objects.find_property(memory, board, a, b - 1 if b else 63)[0] if a else 0
    elif op == Op.PUT_PROP:
        found, start = objects.find_property(memory, board, a, b)
        if a and found == b and objects.property_size(memory, board, start) == 1:
            put_byte(memory, board, start, c & 255)
        elif a and found == b:
            put_word(memory, board, start, c)
    elif op == Op.DIV or op == Op.MOD:
        a, b = signed(a), signed(b)
        quotient = abs(a) // max(abs(b), 1) * (1 if (a < 0) == (b < 0) else -1)
        return quotient if op == Op.DIV else a - b * quotient
    elif op == Op.NOT:
        return ~a
    elif op == Op.LOG_SHIFT or op == Op.ART_SHIFT:
        a, b = signed(a) if op == Op.ART_SHIFT else a, signed(b)
        return a << (b & 31) if b > 0 else a >> (-b & 31)
    elif op == Op.SAVE_UNDO:
        return -1  # Not on offer, as in Jericho.
    elif op == Op.CATCH:
        return core.frames
    elif op == Op.RANDOM:
        return _random(core, board, signed(a))
    elif op == Op.SET_WINDOW:
        core.window = a
    elif op == Op.SET_FONT:
        before, core.font = core.font or 1, a if a == 1 or a == 4 else core.font
        return before if a <= 1 or a == 4 else 0
    elif op == Op.GET_CURSOR:
        put_word(memory, board, a, to_int(1))
        put_word(memory, board, a + 2, to_int(1))
    elif op == Op.OUTPUT_STREAM:
        if abs(signed(a)) == 1:
            core.muted = signed(a) < 0
        elif a == 3 and core.depth < MOST_TABLES:
            core.tables[core.depth], core.depth = b, core.depth + 1
            put_word(memory, board, b, to_int(0))
        elif signed(a) == -3:
            core.depth = max(core.depth - 1, 0)
    elif op == Op.SCAN_TABLE:
        form = args[3] if count > 3 else 0x82
        for index in range(c):
            start = b + index * (form & 127) & 0xFFFF
            if (word(memory, start) if form & 128 else to_int(memory[start])) == a:
                return start
    elif op == Op.COPY_TABLE:
        size, forwards = abs(signed(c)), signed(c) < 0 or a > b
        for index in range(size):
            offset = index if forwards else size - 1 - index
            put_byte(memory, board, (b or a) + offset, to_int(memory[a + offset]) if b else 0)
    elif op == Op.TOKENISE:
        text.tokenise(memory, board, a, b, c if count > 2 else 0, args[3] if count > 3 else 0)
    elif op == Op.ENCODE_TEXT:
        number = text.encode(memory, board, a + c, b)
        for index in range(3):
            put_word(memory, board, args[3] + 2 * index, number >> 32 - 16 * index & 0xFFFF)
    return 1 if op == Op.SUCCEED else 0


@compiled
def _random(core: Record, board: Record, most: int) -> int:
    """Frotz's generator, so that a game played here replays in Jericho."""
    if most <= 0:
        core.period, core.counter = -most if -most < 1000 else 0, 0
        core.rng = -most if -most >= 1000 else core.rng
        return 0
    board.draws += 1
    if core.period:
        drawn, core.counter = core.counter, (core.counter + 1) % core.period
    else:
        core.rng = 0x015A4E35 * core.rng + 1
        drawn = core.rng >> 16 & 0x7FFF
    return drawn % most + 1
