"""From a 6502 routine to an LLVM function, ``(machine, address, depth) -> the next address``.

A subroutine call becomes a native call. If that comes back with any address but the expected one,
as when the game pops its own stack or waits for the next frame, the caller returns it too.
"""

import numpy as np

from megaman.backends.cartridge import BANK, FIXED_START, ROM_START
from megaman.backends.fast_cpu.instructions import BANKS, BRANCHES, HALT, Instruction
from megaman.backends.fast_cpu.llvm import Listing, Number, Value

RAM_SIZE, RAM_END, STACK, PAD_PORT, NMI_VECTOR = 0x800, 0x2000, 0x100, 0x4016, 0xFFFA
READY = 0x80
"""What every port but the pad's reads as: the picture unit is always ready."""
WAITING = -1
"""The next address, once the frame is over."""
LONGEST_FRAME = 100_000
"""Calls and turns of loops, after which a game that hangs is left as it is."""
DEEPEST_CALL = 64
"""The 6502's stack wraps round and ours does not, so past this depth the native calls unwind."""
INTERRUPT, DECIMAL = 0x04, 0x08

REGISTERS = ("a", "x", "y", "s", "carry", "nonzero", "sign", "overflow", "bank", "pad", "unread")
MACHINE = np.dtype(
    [("ram", "u1", RAM_SIZE), ("pc", "i8"), ("patience", "i8"), ("nowhere", "u1")]
    + [(name, "u1") for name in (*REGISTERS, "modes")],
    align=True,
)
"""All the state that there is, so a copy is a save state. ``nonzero`` and ``sign`` hold the byte
that their flag describes, and ``modes`` the interrupt and decimal flags. ``pad`` has A, B, select,
start, up, down, left and right, from bit 0."""
OFFSETS = {name: int(field[1]) for name, field in (MACHINE.fields or {}).items()}

CONDITIONS = {"PL": "sign", "MI": "sign", "VC": "overflow", "VS": "overflow"}
CONDITIONS |= {"CC": "carry", "CS": "carry", "EQ": "nonzero", "NE": "nonzero"}


def is_port(address: int) -> bool:
    return RAM_END <= address < ROM_START


def roams(instruction: Instruction) -> bool:
    """Whether it takes running an instruction to tell which of RAM, ports and ROM it reaches."""
    _, mode, operand, _ = instruction
    reach = 0xFF if mode.startswith("at,") else 0
    edges = (RAM_END, ROM_START, 1 << 16)
    return mode.startswith("(") or any(operand < edge <= operand + reach for edge in edges)


class Translator(Listing):
    """Writes one function."""

    COLD_CALLS = 0
    """A routine is handed back untranslated so many times, since translating it takes long."""

    def __init__(self, rom: np.ndarray, table: np.ndarray) -> None:
        """``table`` holds a function for each bank and address."""
        super().__init__()
        self.rom, self.table = (
            f"inttoptr (i64 {each.ctypes.data} to ptr)" for each in (rom, table)
        )
        self.instructions: dict[int, Instruction] = {}
        self.depth = Value(self, "%depth")

    def frame(self) -> None:
        """Raise the frame's interrupt, and run until the game waits for the next."""
        self.add(f"store i64 {LONGEST_FRAME}, ptr {self._field('patience')}")
        pc = self.value(f"load i64, ptr {self._field('pc')}")
        self._push(pc >> 8, pc, self._status())
        self._put(self._get("modes") | INTERRUPT, "modes")
        low, high = (self.load(self._rom(NMI_VECTOR + byte)) for byte in (0, 1))
        self.add(f"store i64 {high << 8 | low}, ptr {self._field('pc')}\nbr label %on\non:")
        following = self._call(self.value(f"load i64, ptr {self._field('pc')}") & 0xFFFF)
        self.fork(self.test(following, "eq", WAITING), lambda: self.add("ret i64 0"))
        self.add(f"store i64 {following}, ptr {self._field('pc')}\nbr label %on")

    def routine(self, entry: int, instructions: dict[int, Instruction]) -> None:
        """Translate instructions, by address."""
        self.instructions = instructions
        self._spend_patience(entry)
        self.fork(self.test(self.depth, "sgt", DEEPEST_CALL), lambda: self.add(f"ret i64 {entry}"))
        # A save state may stop between a wait's load and its branch, with the old byte loaded.
        self._go(instructions[entry].operand if self._waits(entry) else entry)
        for address, instruction in sorted(instructions.items()):
            self.add(f"at{address}:")
            self._translate(address, instruction)

    def _translate(self, address: int, instruction: Instruction) -> None:
        if not self._control(address, instruction):
            self._compute(instruction)
            self._go(instruction.following)

    def _waits(self, address: int) -> bool:
        """Both games wait for the interrupt by branching back to load one byte over and over."""
        name, _, target, _ = self.instructions[address]
        before = self.instructions.get(target) if name in BRANCHES else None
        return before is not None and (before.name, before.following) == ("LDA", address)

    def _control(self, address: int, instruction: Instruction) -> bool:
        """Translate an instruction, if it is one that decides what runs next."""
        name, _, target, following = instruction
        if name in BRANCHES:
            flag = CONDITIONS[name[1:]]
            bits = self._get(flag) & (0x80 if flag in ("sign", "overflow") else 0xFF)
            taken = self.test(bits, "ne" if name[1:] in ("MI", "VS", "CS", "NE") else "eq", 0)
            waits = self._waits(address)
            self.fork(taken, lambda: self._wait(target) if waits else self._jump(address, target))
            self._go(following)
        elif name == "JMP":
            self._jump(address, target)
        elif name == "JMP()":
            second = target & 0xFF00 | target + 1 & 0xFF  # It never leaves the page.
            low, high = (self._read(Instruction(name, "at", each, 0)) for each in (target, second))
            self.add(f"ret i64 {self._call(high << 8 | low)}")
        elif name == "JSR":
            self._push(following - 1 >> 8, following - 1 & 0xFF)
            back = self._call(target)
            self.fork(self.test(back, "ne", following), lambda: self.add(f"ret i64 {back}"))
            self._go(following)
        elif name in ("RTS", "RTI"):
            if name == "RTI":
                self._set_status(self._pull())
            low = self._pull()
            self.add(f"ret i64 {(self._pull() << 8 | low) + int(name == 'RTS') & 0xFFFF}")
        elif name == HALT:
            self._wait(address)
        else:
            return False
        return True

    def _compute(self, instruction: Instruction) -> None:
        name, get, put = instruction.name, self._get, self._put
        last = name[-1].lower()
        match name:
            case "LDA" | "LDX" | "LDY":
                put(self._read(instruction), last, "nonzero", "sign")
            case "STA" | "STX" | "STY":
                self._write(instruction, get(last))
            case "ADC" | "SBC":
                a, other = get("a"), self._read(instruction) ^ (0xFF if name == "SBC" else 0)
                total = a + other + get("carry")
                put((total ^ a) & (total ^ other), "overflow")
                put(total >> 8, "carry")
                put(total, "a", "nonzero", "sign")
            case "AND" | "ORA" | "EOR":
                operation = {"AND": "and", "ORA": "or", "EOR": "xor"}[name]
                result = self.value(f"{operation} i64 {get('a')}, {self._read(instruction)}")
                put(result, "a", "nonzero", "sign")
            case "BIT":
                put(value := self._read(instruction), "sign")
                put(value << 1, "overflow")
                put(value & get("a"), "nonzero")
            case "CMP" | "CPX" | "CPY":
                difference = get("a" if name == "CMP" else last) + 256 - self._read(instruction)
                put(difference >> 8, "carry")
                put(difference, "nonzero", "sign")
            case "ASL" | "ROL" | "LSR" | "ROR" | "INC" | "DEC":
                value = self._read(instruction)
                if name in ("ASL", "ROL"):
                    result = value << 1 | (get("carry") if name == "ROL" else 0)
                    put(value >> 7, "carry")
                elif name in ("LSR", "ROR"):
                    result = value >> 1 | (get("carry") << 7 if name == "ROR" else 0)
                    put(value & 1, "carry")
                else:
                    result = value + (1 if name == "INC" else -1)
                put(result, "nonzero", "sign")
                self._write(instruction, result)
            case "INX" | "INY" | "DEX" | "DEY":
                put(get(last) + (1 if name[0] == "I" else -1), last, "nonzero", "sign")
            case "TAX" | "TAY" | "TXA" | "TYA" | "TSX":
                put(get(name[1].lower()), last, "nonzero", "sign")
            case "TXS":
                put(get("x"), "s")
            case "PHA" | "PHP":
                self._push(get("a") if name == "PHA" else self._status() | 0x10)
            case "PLA":
                put(self._pull(), "a", "nonzero", "sign")
            case "PLP":
                self._set_status(self._pull())
            case "CLC" | "SEC" | "CLV":
                put(int(name == "SEC"), "overflow" if name == "CLV" else "carry")
            case "CLI" | "SEI" | "CLD" | "SED":
                flag = INTERRUPT if last == "i" else DECIMAL
                put(get("modes") | flag if name[0] == "S" else get("modes") & ~flag, "modes")

    def _read(self, instruction: Instruction) -> Value:
        _, mode, operand, _ = instruction
        if not mode:
            return self._get("a")
        if mode == "#":
            return Value(self, str(operand))
        if operand == PAD_PORT:  # Indexed, this is the second pad too, which is idle.
            first = Value(self, "1") ^ (self._get(mode[-1]) & 1 if "," in mode else 0)
            self._put((unread := self._get("unread")) >> first, "unread")
            return unread & first
        address = self._address(instruction)
        if roams(instruction):
            in_rom = self.test(address, "sge", ROM_START)
            byte = self.load(self.select(in_rom, self._rom(address), self._ram(address), "ptr"))
            return self.select(self._in_ports(address), READY, byte)
        if is_port(operand):
            return Value(self, str(READY))
        return self.load(self._rom(address) if operand >= ROM_START else self._ram(address))

    def _write(self, instruction: Instruction, value: Value) -> None:
        _, mode, operand, _ = instruction
        if not mode:
            self._put(value, "a")
        elif operand == PAD_PORT:
            self._put(self._get("pad"), "unread")
        elif roams(instruction):
            address = self._address(instruction)
            in_ram = self.test(address, "slt", RAM_END)
            in_rom = self.test(address, "sge", ROM_START)
            beyond = self.select(in_rom, self._field("bank"), self._field("nowhere"), "ptr")
            self.store(self.select(in_ram, self._ram(address), beyond, "ptr"), value)
        elif operand >= ROM_START:
            self._put(value, "bank")
        elif operand < RAM_END:
            self.store(self._ram(self._address(instruction)), value)

    def _address(self, instruction: Instruction) -> Number:
        _, mode, operand, _ = instruction
        if mode.startswith("("):
            pointer = self._get("x") + operand if mode == "(,x)" else operand
            low, high = (self.load(self._ram(pointer + byte & 0xFF)) for byte in (0, 1))
            return (high << 8 | low) + (self._get("y") if mode == "(),y" else 0) & 0xFFFF
        if "," in mode:
            return self._get(mode[-1]) + operand & (0xFFFF if mode.startswith("at") else 0xFF)
        return operand

    def _in_ports(self, address: Number) -> Value:
        return self.test(Value(self, str(address)) - RAM_END, "ult", ROM_START - RAM_END)

    def _ram(self, address: Number) -> Value:
        return self.pointer("%machine", address & RAM_SIZE - 1)

    def _bank(self, address: Number) -> Value:
        fixed = self.test(address, "sge", FIXED_START)
        return self.select(fixed, BANKS - 1, self._get("bank") & BANKS - 1)

    def _rom(self, address: Number) -> Value:
        return self.pointer(self.rom, self._bank(address) << 14 | address & BANK - 1)

    def _field(self, name: str) -> Value:
        return self.pointer("%machine", OFFSETS[name])

    def _get(self, register: str) -> Value:
        return self.load(self._field(register))

    def _put(self, value: Number, *registers: str) -> None:
        for register in registers:
            self.store(self._field(register), value)

    def _push(self, *values: Number) -> None:
        for value in values:
            self.store(self._ram((s := self._get("s")) | STACK), value)
            self._put(s - 1, "s")

    def _pull(self) -> Value:
        self._put(self._get("s") + 1, "s")
        return self.load(self._ram(self._get("s") | STACK))

    def _status(self) -> Value:
        zero = self._get("nonzero") - 1 >> 8 & 2
        upper = self._get("sign") & 0x80 | self._get("overflow") >> 1 & 0x40
        return upper | 0x20 | self._get("modes") & (INTERRUPT | DECIMAL) | zero | self._get("carry")

    def _set_status(self, status: Value) -> None:
        self._put(status & 1, "carry")
        self._put(status & 2 ^ 2, "nonzero")
        self._put(status << 1, "overflow")
        self._put(status, "sign", "modes")

    def _call(self, address: Number) -> Value:
        slot = self.pointer(self.table, self._bank(address) << 16 | address, "ptr")
        function = self.value(f"load ptr, ptr {slot}")
        return self.value(f"call i64 {function}(ptr %machine, i64 {address}, i64 {self.depth + 1})")

    def _go(self, address: int) -> None:
        near = address in self.instructions
        self.add(f"br label %at{address}" if near else f"ret i64 {self._call(address)}")

    def _jump(self, address: int, target: int) -> None:
        if target <= address:
            self._spend_patience(target)
        self._go(target)

    def _spend_patience(self, address: int) -> None:
        patience = self.value(f"load i64, ptr {self._field('patience')}") - 1
        self.add(f"store i64 {patience}, ptr {self._field('patience')}")
        self.fork(self.test(patience, "slt", 0), lambda: self._wait(address))

    def _wait(self, address: int) -> None:
        self.add(f"store i64 {address}, ptr {self._field('pc')}\nret i64 {WAITING}")
