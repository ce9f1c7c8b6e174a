"""The 6502's instructions, and finding those of a routine in a ROM."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from megaman.backends.cartridge import BANK

BANKS = 8
MODES = ("", "#", "page0", "page0,x", "page0,y", "at", "at,x", "at,y", "(,x)", "(),y")
_OPCODES = """
LDA .  A9 A5 B5 .  AD BD B9 A1 B1 | LDX .  A2 A6 .  B6 AE .  BE | LDY .  A0 A4 B4 .  AC BC
STA .  .  85 95 .  8D 9D 99 81 91 | STX .  .  86 .  96 8E       | STY .  .  84 94 .  8C
ADC .  69 65 75 .  6D 7D 79 61 71 | SBC .  E9 E5 F5 .  ED FD F9 E1 F1
AND .  29 25 35 .  2D 3D 39 21 31 | ORA .  09 05 15 .  0D 1D 19 01 11
EOR .  49 45 55 .  4D 5D 59 41 51 | BIT .  .  24 .  .  2C
CMP .  C9 C5 D5 .  CD DD D9 C1 D1 | CPX .  E0 E4 .  .  EC       | CPY .  C0 C4 .  .  CC
ASL 0A .  06 16 .  0E 1E | LSR 4A .  46 56 .  4E 5E | INC .  .  E6 F6 .  EE FE
ROL 2A .  26 36 .  2E 3E | ROR 6A .  66 76 .  6E 7E | DEC .  .  C6 D6 .  CE DE
BPL .  10 | BMI .  30 | BVC .  50 | BVS .  70 | BCC .  90 | BCS .  B0 | BNE .  D0 | BEQ .  F0
JMP .  .  .  .  .  4C | JMP() .  .  .  .  .  6C | JSR .  .  .  .  .  20 | RTS 60 | RTI 40
PHA 48 | PLA 68 | PHP 08 | PLP 28 | INX E8 | INY C8 | DEX CA | DEY 88
TAX AA | TAY A8 | TXA 8A | TYA 98 | TSX BA | TXS 9A | CLC 18 | SEC 38 | CLV B8
NOP EA | CLI 58 | SEI 78 | CLD D8 | SED F8
"""
"""Each operation's opcode in each of the modes. The interrupt and decimal flags are kept, but
do nothing: only the frame's interrupt is raised, and the NES has no decimal arithmetic."""
OPCODES = {
    int(code, 16): (name, mode)
    for name, *codes in map(str.split, _OPCODES.strip().replace("|", "\n").splitlines())
    for mode, code in zip(MODES, codes, strict=False)
    if code != "."
}
BRANCHES = {"BPL", "BMI", "BVC", "BVS", "BCC", "BCS", "BNE", "BEQ"}
STORES, MODIFIES = {"STA", "STX", "STY"}, {"ASL", "LSR", "ROL", "ROR", "INC", "DEC"}
INDEXED = ("at,x", "at,y", "(),y")
"""The modes in which a read takes a cycle more if the index carries it into the next page."""
READ_CYCLES = dict(zip(MODES, (2, 2, 3, 4, 4, 4, 4, 4, 6, 5), strict=True))
OTHER_CYCLES = {"JMP": 3, "JMP()": 5, "JSR": 6, "RTS": 6, "RTI": 6}
OTHER_CYCLES |= {"PHA": 3, "PHP": 3, "PLA": 4, "PLP": 4}
HALT = "?"
"""Bytes that are no instruction. Data that follows a branch which is always taken looks so."""


class Instruction(NamedTuple):
    name: str
    mode: str
    operand: int
    """For a branch, the address that it leads to."""
    following: int


def cycles_of(name: str, mode: str) -> int:
    """The least that an instruction takes."""
    modifies = name in MODIFIES and bool(mode)
    writes = mode in INDEXED and (modifies or name in STORES)
    return OTHER_CYCLES.get(name, READ_CYCLES[mode] + 2 * modifies + writes)


def banked(program: bytes) -> np.ndarray:
    """A program of 32 or 128 KB as ``BANKS`` banks, of which the last is the fixed one."""
    rom = np.zeros(BANKS * BANK, np.uint8)
    rom[: len(program)] = np.frombuffer(program, np.uint8)
    rom[-BANK:] = rom[len(program) - BANK : len(program)]
    return rom


def decode(read: Callable[[int], int], address: int) -> Instruction:
    """The instruction at an address."""
    name, mode = OPCODES.get(read(address), (HALT, ""))
    size = 3 if mode.startswith("at") else 2 if mode else 1
    operand = sum(read(address + 1 + index) << 8 * index for index in range(size - 1))
    if name in BRANCHES:
        operand = address + size + (operand ^ 128) - 128
    return Instruction(name, mode, operand & 0xFFFF, address + size & 0xFFFF)


def routine(read: Callable[[int], int], entry: int) -> dict[int, Instruction]:
    """All that can run from an address, short of a call, a return or leaving its bank."""
    found: dict[int, Instruction] = {}
    pending = [entry]
    while pending:
        address = pending.pop()
        if address not in found and address // BANK == entry // BANK:
            name, _, operand, following = found[address] = decode(read, address)
            if name in BRANCHES or name == "JMP":
                pending.append(operand)
            if name not in ("JMP", "JMP()", "RTS", "RTI", HALT):
                pending.append(following)
    return found
