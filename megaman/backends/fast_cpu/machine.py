"""Running a program on ``MACHINE``s."""

import ctypes
import functools
from collections import Counter
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import int64
from numba.extending import intrinsic

from megaman.backends.cartridge import BANK, FIXED_START, ROM_START
from megaman.backends.fast_cpu.instructions import BANKS, banked, routine
from megaman.backends.fast_cpu.translator import OFFSETS, WAITING, Translator

RETURN = 0x60
Function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
"""It takes a machine's place in this computer's memory, an address in the game's, and a depth."""


class FastCPU:
    """One program's translations."""

    def __init__(
        self, program: bytes, skipped: tuple[int, ...] = (), kind: type[Translator] = Translator
    ) -> None:
        """A program has 32 or 128 KB. The routines at the ``skipped`` offsets return at once."""
        self.rom, self._kind = banked(program), kind
        self.rom[list(skipped)] = RETURN

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._target = llvm.Target.from_default_triple().create_target_machine(opt=1, jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._target)
        self._error: BaseException | None = None
        self._calls: Counter[tuple[int, int]] = Counter()
        self._on_first_call = Function(self._first_call)
        first_call = ctypes.cast(self._on_first_call, ctypes.c_void_p).value
        self.table = np.full((BANKS, 1 << 16), first_call, np.int64)
        """The ``Function`` for each bank and address."""
        frame = Translator(self.rom, self.table)
        frame.frame()
        self.frame = Function(self._compile("frame", frame))
        """Runs a machine for one frame. Call ``check`` afterwards."""

    def check(self) -> None:
        """Raise what went wrong in a translation, if that has cut a frame short."""
        error, self._error = self._error, None
        if error:
            raise error

    def _first_call(self, machine: int, address: int, depth: int) -> int:
        """Stand in for a routine until it is translated."""
        if address < ROM_START or self._error:
            return WAITING  # Neither game runs code in its RAM.
        try:
            switched = ctypes.c_uint8.from_address(machine + OFFSETS["bank"]).value % BANKS
            bank = BANKS - 1 if address >= FIXED_START else switched
            self._calls[bank, address] += 1
            if self._calls[bank, address] <= self._kind.COLD_CALLS:
                return address
            return int(Function(self._translate(bank, address))(machine, address, depth))
        except BaseException as error:  # None can pass through compiled code, not even Ctrl-C.
            self._error = error
            return WAITING

    def _translate(self, bank: int, address: int) -> int:
        code = self.rom[bank * BANK :][:BANK].tobytes() + self.rom[-BANK:].tobytes()
        first = address // BANK * BANK
        translator = self._kind(self.rom, self.table)
        translator.routine(address, routine(lambda at: code[at - first], address))
        self.table[bank, address] = place = self._compile(f"at{bank}_{address}", translator)
        return place

    def _compile(self, name: str, translator: Translator) -> int:
        body = "\n".join(translator.lines)
        heading = f"define i64 @{name}(ptr %machine, i64 %address, i64 %depth) nounwind"
        module = llvm.parse_assembly(f"{heading} {{\n{body}\n}}")
        passes = llvm.create_new_module_pass_manager()
        passes.add_simplify_cfg_pass()
        # Each instruction stores its registers and flags, and the next loads or overwrites them.
        passes.add_new_gvn_pass()
        passes.add_instruction_combine_pass()
        passes.add_dead_store_elimination_pass()
        passes.run(
            module, llvm.create_pass_builder(self._target, llvm.create_pipeline_tuning_options())
        )
        self._engine.add_module(module)
        self._engine.finalize_object()
        return int(self._engine.get_function_address(name))


shared_cpu = functools.cache(FastCPU)
"""Translating a game takes some seconds, so a process does it once."""


@intrinsic
def call(_: Any, function: Any, machine: Any, address: Any, depth: Any) -> Any:
    """In compiled code, call a ``Function`` by its place. Passing one as an object is slow."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 3).as_pointer()
        return builder.call(builder.inttoptr(values[0], kind), values[1:])

    return int64(int64, int64, int64, int64), generate
