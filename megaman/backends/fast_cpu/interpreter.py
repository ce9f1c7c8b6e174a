"""A 6502 interpreter that counts cycles as stable-retro's NES core does.

The game lags in the same frames as there, and so draws the same random numbers. Buttons that a
search or a policy presses here therefore replay in stable-retro. Subroutines run in translation,
which leaves it little but the ports, the interrupt and the wait for it.
"""

import functools
from enum import IntEnum

import numpy as np

from megaman.backends import buttons, memory
from megaman.backends.cartridge import BANK, FIXED_START, ROM_START, Cartridge
from megaman.backends.fast_cpu.clocked import OVERRUN, ClockedTranslator
from megaman.backends.fast_cpu.instructions import BANKS, BRANCHES, MODES, OPCODES, cycles_of
from megaman.backends.fast_cpu.machine import FastCPU, call
from megaman.backends.fast_cpu.ppu import (
    CONTROL_PORT,
    DATA_PORT,
    PPU,
    STATUS_PORT,
    read_data,
    write_port,
)
from megaman.backends.fast_cpu.translator import (
    INTERRUPT,
    MACHINE,
    NMI_VECTOR,
    PAD_PORT,
    RAM_END,
    RAM_SIZE,
    STACK,
)
from megaman.backends.retro.snapshots import read_fields
from shared.jit import jit, to_int

DOTS_A_CYCLE, LINE = 3, 341
SPANS = (LINE, 12, 20 * LINE - 12, 241 * LINE)
"""A frame's dots: to the vertical blank, to its interrupt, to its end, and to the frame's end."""
SPRITE_PORT = 0x4014
INTERRUPT_CYCLES, SPRITE_CYCLES = 7, 513
OPEN_BUS = 0x40

STATE = np.dtype(
    [("ram", "u1", RAM_SIZE), ("pc", "i4"), ("dots", "i4")]
    + [(name, "u1") for name in ("a", "x", "y", "s", "p", "bank", "control", "odd", "pad_bit")],
    align=True,
)
"""``dots`` is what the last instruction took from the next frame. An ``odd`` one is a dot short."""
INSTRUCTION = np.dtype(
    [("operand", "u2")]
    + [(name, "u1") for name in ("operation", "mode", "size", "cycles", "reads", "loop_cycles")]
)
"""A branch that waits for the interrupt has the ``loop_cycles`` of one turn."""


class Op(IntEnum):
    """The operations. All eight branches are one, and those that change nothing here are NOP."""

    HALT, BRANCH, NOP, JMP, JMP_INDIRECT, JSR, RTS, RTI, PHA, PLA, PHP, PLP = range(12)
    LDA, LDX, LDY, ADC, SBC, AND, ORA, EOR, BIT, CMP, CPX, CPY = range(12, 24)
    INX, INY, DEX, DEY, TAX, TAY, TXA, TYA, TSX, TXS, CLC, SEC, CLV = range(24, 37)
    STA, STX, STY, ASL, LSR, ROL, ROR, INC, DEC = range(37, 46)


class Mode(IntEnum):
    """``MODES``, in order."""

    IMPLIED, IMMEDIATE, PAGE0, PAGE0_X, PAGE0_Y, AT, AT_X, AT_Y, INDIRECT_X, INDIRECT_Y = range(10)


@functools.cache
def prepare(cartridge: Cartridge) -> tuple[FastCPU, np.ndarray]:
    """Its translations, and its decoded instructions."""
    cpu = FastCPU(cartridge.program, kind=ClockedTranslator)
    return cpu, predecode(cpu.rom)


def predecode(rom: np.ndarray) -> np.ndarray:
    """The instruction that begins at each byte of the banks."""
    table = np.zeros(256, INSTRUCTION)
    for opcode, (name, mode) in OPCODES.items():
        named = {"JMP()": Op.JMP_INDIRECT} | dict.fromkeys(BRANCHES, Op.BRANCH)
        operation = named.get(name) or Op.__members__.get(name, Op.NOP)
        own, modifies = table[opcode], operation >= Op.ASL and bool(mode)
        own["operation"], own["mode"] = operation, MODES.index(mode)
        own["size"] = 3 if mode.startswith("at") else 2 if mode else 1
        own["cycles"] = cycles_of(name, mode)
        own["reads"] = mode != "#" and (Op.LDA <= operation <= Op.CPY or modifies)
    code = table[rom]
    code["operand"] = np.roll(rom, -1) + 256 * np.roll(rom, -2).astype(int) * (code["size"] == 3)
    for at in np.flatnonzero((code["operation"] == Op.BRANCH) & (code["operand"] >= 0x80)):
        target = at + 2 + int(code["operand"][at]) - 256
        load = code[target]
        direct = load["mode"] in (Mode.PAGE0, Mode.AT) and load["operand"] < RAM_END
        if load["operation"] == Op.LDA and direct and target + load["size"] == at:
            code["loop_cycles"][at] = load["cycles"] + 3 + (target >> 8 != at + 2 >> 8)
    return code


@jit(error_model="numpy")
def run_frames(
    states: np.ndarray,
    ppus: np.ndarray,
    rom: np.ndarray,
    code: np.ndarray,
    translations: np.ndarray,
    pad: int,
    count: int,
) -> None:
    """Run a ``STATE`` and a ``PPU``, each alone in an array. ``pad`` is as the pad sends it.

    The registers are local variables of this one function, which keeps them in the processor's.
    """
    state, ppu, machines = states[0], ppus[0], np.zeros(1, MACHINE)
    machine = machines[0]
    ram, machine["modes"] = machine["ram"], INTERRUPT
    for index in range(RAM_SIZE):
        ram[index] = state["ram"][index]
    pc, dots, bank = to_int(state["pc"]), to_int(state["dots"]), to_int(state["bank"])
    a, x, y = to_int(state["a"]), to_int(state["x"]), to_int(state["y"])
    s, p = to_int(state["s"]), to_int(state["p"])
    # ``sign`` and ``nonzero`` hold the byte that their flag describes.
    carry, overflow, sign, nonzero = p & 1, p & 0x40, p, ~p & 2
    blank = False
    for span in range(count * len(SPANS)):
        part = span % len(SPANS)
        dots += SPANS[part] - (part == 3) * to_int(state["odd"])
        if part != 2:
            blank = part == 1
        state["odd"] ^= part == 3
        interrupt_in = 1 if part == 2 and state["control"] & 0x80 else 0
        while dots > 0:
            if interrupt_in:
                interrupt_in -= 1
                if not interrupt_in:
                    p = sign & 0x80 | overflow | 0x24 | 2 * (nonzero == 0) | carry
                    for byte in (pc >> 8, pc, p):
                        ram[STACK | s], s = byte, s - 1 & 0xFF
                    vector = (BANKS - 1) * BANK + NMI_VECTOR % BANK
                    pc = to_int(rom[vector]) | to_int(rom[vector + 1]) << 8
                    dots -= INTERRUPT_CYCLES * DOTS_A_CYCLE
                    continue
            at = (BANKS - 1 if pc >= FIXED_START else bank) * BANK + (pc & BANK - 1)
            now = code[np.uint32(at)]
            operation, mode, address = now["operation"], now["mode"], to_int(now["operand"])
            pc, cycles, value = pc + now["size"], to_int(now["cycles"]), address

            if mode == Mode.IMPLIED:
                value = a
            elif mode == Mode.PAGE0_X:
                address = address + x & 0xFF
            elif mode == Mode.PAGE0_Y:
                address = address + y & 0xFF
            elif mode > Mode.AT:
                index = x if mode == Mode.AT_X else y
                if mode == Mode.INDIRECT_X:
                    address, index = address + x & 0xFF, 0
                if mode >= Mode.INDIRECT_X:
                    address = to_int(ram[address]) | to_int(ram[address + 1 & 0xFF]) << 8
                cycles += operation < Op.STA and (address & 0xFF) + index > 0xFF
                address = address + index & 0xFFFF

            if not now["reads"]:
                pass
            elif address < RAM_END:
                value = to_int(ram[address & RAM_SIZE - 1])
            elif address >= ROM_START:
                first = (BANKS - 1 if address >= FIXED_START else bank) * BANK
                value = to_int(rom[first + (address & BANK - 1)])
            elif address == STATUS_PORT:
                value, blank, ppu["second"] = 0x80 * blank, False, 0
            elif address == DATA_PORT:
                value = read_data(ppu)
            elif address == PAD_PORT:
                value = OPEN_BUS | (pad | 0x100) >> min(to_int(state["pad_bit"]), 8) & 1
                state["pad_bit"] += 1
            else:
                value = OPEN_BUS

            if operation == Op.LDA:
                a = sign = nonzero = value
            elif operation == Op.BRANCH:
                # An opcode's top two bits choose the flag, and the next one its sense.
                opcode = rom[np.uint32(at)]
                flags = sign >> 7 | overflow >> 5 | carry << 2 | (nonzero == 0) << 3
                if flags >> (opcode >> 6) & 1 == opcode >> 5 & 1:
                    target = pc + (address ^ 0x80) - 0x80
                    cycles += 1 + (target >> 8 != pc >> 8)
                    if now["loop_cycles"] and not interrupt_in:
                        turn = to_int(now["loop_cycles"])
                        # An interrupt between the load and the branch leaves the old byte in A.
                        if a == ram[code[at + target - pc + 2]["operand"] & RAM_SIZE - 1]:
                            cycles += max((dots - 1) // DOTS_A_CYCLE - cycles, 0) // turn * turn
                    pc = target
            elif operation == Op.STA:
                value = a
            elif operation == Op.STX:
                value = x
            elif operation == Op.STY:
                value = y
            elif operation == Op.ASL or operation == Op.ROL:
                value, carry = value << 1 & 0xFF | carry * (operation == Op.ROL), value >> 7
                sign = nonzero = value
            elif operation == Op.LSR or operation == Op.ROR:
                value, carry = value >> 1 | carry * (operation == Op.ROR) << 7, value & 1
                sign = nonzero = value
            elif operation == Op.INC or operation == Op.DEC:
                value = sign = nonzero = value + (1 if operation == Op.INC else -1) & 0xFF
            elif operation == Op.LDX:
                x = sign = nonzero = value
            elif operation == Op.LDY:
                y = sign = nonzero = value
            elif operation == Op.ADC or operation == Op.SBC:
                value ^= 0xFF * (operation == Op.SBC)
                total = a + value + carry
                overflow, carry = ((total ^ a) & (total ^ value)) >> 1 & 0x40, total >> 8
                a = sign = nonzero = total & 0xFF
            elif operation == Op.AND:
                a = sign = nonzero = a & value
            elif operation == Op.ORA:
                a = sign = nonzero = a | value
            elif operation == Op.EOR:
                a = sign = nonzero = a ^ value
            elif operation == Op.BIT:
                sign, overflow, nonzero = value, value & 0x40, a & value
            elif operation == Op.CMP or operation == Op.CPX or operation == Op.CPY:
                total = (a if operation == Op.CMP else x if operation == Op.CPX else y) - value
                carry, sign, nonzero = to_int(total >= 0), total & 0xFF, total & 0xFF
            elif operation == Op.INX or operation == Op.DEX:
                x = sign = nonzero = x + (1 if operation == Op.INX else -1) & 0xFF
            elif operation == Op.INY or operation == Op.DEY:
                y = sign = nonzero = y + (1 if operation == Op.INY else -1) & 0xFF
            elif operation == Op.TAX or operation == Op.TSX:
                x = sign = nonzero = a if operation == Op.TAX else s
            elif operation == Op.TAY:
                y = sign = nonzero = a
            elif operation == Op.TXA or operation == Op.TYA:
                a = sign = nonzero = x if operation == Op.TXA else y
            elif operation == Op.TXS:
                s = x
            elif operation == Op.CLC or operation == Op.SEC:
                carry = to_int(operation == Op.SEC)
            elif operation == Op.CLV:
                overflow = 0
            elif operation == Op.JMP:
                pc = address
            elif operation == Op.JMP_INDIRECT:  # Both games keep such pointers in RAM.
                pc = to_int(ram[address & RAM_SIZE - 1])
                pc |= to_int(ram[address & 0x700 | address + 1 & 0xFF]) << 8
            elif operation == Op.JSR:
                ram[STACK | s], ram[STACK | s - 1 & 0xFF] = pc - 1 >> 8, pc - 1
                s, pc = s - 2 & 0xFF, address
                allowed = dots // DOTS_A_CYCLE - cycles - OVERRUN
                if allowed > 0 and pc >= ROM_START and not interrupt_in:
                    machine["a"], machine["x"], machine["y"], machine["s"] = a, x, y, s
                    machine["carry"], machine["overflow"] = carry, overflow << 1
                    machine["sign"], machine["nonzero"] = sign, nonzero
                    machine["bank"], machine["patience"] = bank, allowed
                    routine = translations[BANKS - 1 if pc >= FIXED_START else bank, pc]
                    pc = call(routine, to_int(machines.ctypes.data), pc, 0) & 0xFFFF
                    a, x, y = to_int(machine["a"]), to_int(machine["x"]), to_int(machine["y"])
                    s, bank = to_int(machine["s"]), machine["bank"] & BANKS - 1
                    carry, overflow = to_int(machine["carry"]), machine["overflow"] >> 1 & 0x40
                    sign, nonzero = to_int(machine["sign"]), to_int(machine["nonzero"])
                    cycles += allowed - machine["patience"]
            elif operation == Op.PHA or operation == Op.PHP:
                if operation == Op.PHP:
                    value = sign & 0x80 | overflow | 0x34 | 2 * (nonzero == 0) | carry
                ram[STACK | s], s = value, s - 1 & 0xFF
            elif operation == Op.PLA:
                s = s + 1 & 0xFF
                a = sign = nonzero = to_int(ram[STACK | s])
            elif operation == Op.PLP or operation == Op.RTI or operation == Op.RTS:
                if operation != Op.RTS:
                    s = s + 1 & 0xFF
                    p = to_int(ram[STACK | s])
                    carry, overflow, sign, nonzero = p & 1, p & 0x40, p, ~p & 2
                if operation != Op.PLP:
                    s = s + 2 & 0xFF
                    pc = to_int(ram[STACK | s - 1 & 0xFF]) | to_int(ram[STACK | s]) << 8
                    pc += operation == Op.RTS
            elif operation == Op.HALT:
                dots = 0

            if operation < Op.STA:
                pass
            elif mode == Mode.IMPLIED:
                a = value
            elif address < RAM_END:
                ram[address & RAM_SIZE - 1] = value
            elif address >= ROM_START:
                bank = value & BANKS - 1
            elif address <= DATA_PORT:
                write_port(ppu, address, value)
                if address == CONTROL_PORT:
                    if blank and value & ~to_int(state["control"]) & 0x80:
                        interrupt_in = 2
                    state["control"] = value
            elif address == SPRITE_PORT:
                for index in range(256):
                    ppu["sprites"][index] = ram[(value << 8 | index) & RAM_SIZE - 1]
                cycles += SPRITE_CYCLES
            elif address == PAD_PORT:
                state["pad_bit"] = 0
            dots -= cycles * DOTS_A_CYCLE
    for index in range(RAM_SIZE):
        state["ram"][index] = machines[0]["ram"][index]
    state["pc"], state["dots"], state["bank"] = pc, dots, bank
    state["a"], state["x"], state["y"], state["s"] = a, x, y, s
    state["p"] = sign & 0x80 | overflow | 0x24 | 2 * (nonzero == 0) | carry


def convert_snapshot(snapshot: bytes) -> bytes:
    """An interpreter's save state, from stable-retro's."""
    fields, state = read_fields(snapshot), np.zeros(1, STATE)
    state["ram"] = np.frombuffer(fields["RAM"], np.uint8)
    for name in ("pc", "a", "x", "y", "s", "p"):
        state[name] = int.from_bytes(fields[name.upper()], "little")
    state["dots"] = int.from_bytes(fields["ICou"], "little", signed=True) // 16
    state["bank"] = int.from_bytes(fields.get("LATC", b"")) % BANKS
    state["control"], state["odd"] = fields["PPUR"][0], fields["KOOK"][0]
    state["pad_bit"] = fields["JYRB"][0]
    return state.tobytes()


def to_machine(snapshot: bytes) -> np.ndarray:
    """An array of one ``MACHINE``, from the interpreter's save state."""
    state, machine = np.frombuffer(snapshot, STATE, 1), np.zeros(1, MACHINE)
    for name in ("ram", "pc", "a", "x", "y", "s", "bank"):
        machine[name] = state[name]
    status = int(state["p"][0])
    machine["carry"], machine["nonzero"] = status & 1, ~status & 2
    machine["sign"], machine["overflow"] = status, status << 1 & 0x80
    machine["modes"] = status
    return machine


class Interpreter:
    """A console without picture or sound. It must ``load`` a state before it runs."""

    def __init__(self, cartridge: Cartridge) -> None:
        self.cartridge = cartridge
        self._states, self._ppus = np.zeros(1, STATE), np.zeros(1, PPU)
        self.presses: buttons.Presses = []

    def run(self, mask: int, frames: int = 1) -> None:
        """Hold the buttons for some frames."""
        buttons.append(self.presses, mask, frames)
        cpu, code = prepare(self.cartridge)
        run_frames(
            self._states, self._ppus, cpu.rom, code, cpu.table, buttons.as_sent(mask), frames
        )
        cpu.check()

    def play(self, presses: buttons.Presses) -> None:
        for mask, frames in presses:
            self.run(mask, frames)

    def ram(self) -> bytes:
        return self._states.tobytes()[:RAM_SIZE]

    def state(self) -> memory.GameState:
        return memory.read_state(self.ram())

    def save(self) -> bytes:
        """Play does not depend on the picture unit, so this leaves it out."""
        return self._states.tobytes()

    def load(self, snapshot: bytes, presses: buttons.Presses | None = None) -> None:
        """Go back to a state from ``save`` or ``convert_snapshot``, which ``presses`` led to."""
        if len(snapshot) != STATE.itemsize:
            raise ValueError("the save state is not the interpreter's")
        self._states = np.frombuffer(bytearray(snapshot), STATE)
        self.presses = list(presses or [])
