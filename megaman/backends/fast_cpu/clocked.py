"""Translations that count cycles, to which the interpreter hands each subroutine.

A machine's ``patience`` is then the cycles that it may use. A routine hands back, by returning the
address of its next instruction, once they are used up, and before any port or wait.
"""

from megaman.backends.fast_cpu.instructions import (
    BRANCHES,
    HALT,
    INDEXED,
    MODIFIES,
    STORES,
    Instruction,
    cycles_of,
)
from megaman.backends.fast_cpu.llvm import Number, Value
from megaman.backends.fast_cpu.translator import Translator, is_port, roams

CONTROL = {*BRANCHES, "JMP", "JMP()", "JSR", "RTS", "RTI"}
CHECK_BYTES = 64
"""The cycles are checked before each of those, and this often between them."""
OVERRUN = 5 * CHECK_BYTES
"""So a routine uses at most this many more than it was given."""


class ClockedTranslator(Translator):
    """Writes one function."""

    COLD_CALLS = 1000

    def _translate(self, address: int, instruction: Instruction) -> None:
        name, mode, operand, _ = instruction
        absolute = mode.startswith("at") and name not in CONTROL
        if name == HALT or self._waits(address) or (absolute and is_port(operand)):
            self._wait(address)
            return
        if name in CONTROL or address % CHECK_BYTES < 3:
            self.fork(self.test(self._cycles_left(), "slt", 0), lambda: self._wait(address))
        if roams(instruction):
            self.fork(self._in_ports(self._address(instruction)), lambda: self._wait(address))
        if mode in INDEXED and name not in STORES | MODIFIES:  # A read into the next page.
            low = self.load(self._ram(operand)) if mode == "(),y" else operand & 0xFF
            self._spend(self._get(mode[-1]) + low >> 8)
        self._spend(cycles_of(name, mode))
        super()._translate(address, instruction)

    def _jump(self, address: int, target: int) -> None:
        name, *_, following = self.instructions[address]
        if name in BRANCHES:
            self._spend(1 + (target >> 8 != following >> 8))
        self._go(target)

    def _spend_patience(self, address: int) -> None:
        """Only cycles count."""

    def _wait(self, address: int) -> None:
        self.add(f"ret i64 {address}")

    def _cycles_left(self) -> Value:
        return self.value(f"load i64, ptr {self._field('patience')}")

    def _spend(self, cycles: Number) -> None:
        self.add(f"store i64 {self._cycles_left() - cycles}, ptr {self._field('patience')}")
