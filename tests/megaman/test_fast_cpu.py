"""The fast CPU: each instruction beside py65, and whole games beside stable-retro."""

import random

import numpy as np
import pytest
from py65.devices.mpu6502 import MPU

from megaman.backends import buttons, memory
from megaman.backends.cartridge import ROBOT_MASTERS, find_cartridge
from megaman.backends.fast_cpu.instructions import BRANCHES, OPCODES
from megaman.backends.fast_cpu.interpreter import convert_snapshot, to_machine
from megaman.backends.fast_cpu.machine import FastCPU, shared_cpu
from megaman.backends.fast_cpu.translator import LONGEST_FRAME, MACHINE
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.starts import stage_start
from megaman.routes import load_route

FLAGS = ("carry", "nonzero", "sign", "overflow", "modes")
LAST_SPRITE = 0x2F8
WAIT = "A5 FF F0 FC"
"""LDA $FF, and BEQ back to it."""
HANGS = {
    "JMP": "4C 02 C0",
    "no instruction": "02",
    "code in RAM": "4C 00 02",
    "JSR": "20 02 C0",
    "RTS": "A9 C0 48 A9 01 48 60",
    "RTI": "A9 C0 48 A9 02 48 08 40",
    "indirect JMP": "6C 05 C0 02 C0",
    "a tree of calls": " ".join(f"20 {at:02X} C0 " * 2 + "60" for at in range(9, 250, 7)) + " 60",
}


def run_frame(cpu, machine, pad):
    machine["pad"] = pad
    cpu.frame(machine.ctypes.data, 0, 0)
    cpu.check()


def from_snapshot(snapshot):
    return to_machine(convert_snapshot(snapshot))


def program(code, banks=2):
    """The code is the interrupt's, at $C000."""
    rom = bytearray(banks * 0x4000)
    rom[-0x4000 : -0x4000 + len(bytes.fromhex(code))] = bytes.fromhex(code)
    rom[-6:-4] = b"\x00\xc0"
    return rom


def after(cpu, *ram):
    machine = np.zeros(1, MACHINE)
    machine["s"], machine["ram"][0, : len(ram)] = 0xFF, ram
    run_frame(cpu, machine, 0)
    return machine["ram"][0].tolist()


def test_all_official_opcodes_are_known_but_the_break():
    assert len(OPCODES) == 151 - 1


class Bus:
    """The console's memory map, for py65."""

    def __init__(self, ram, rom):
        self.ram, self.rom = ram, rom

    def __getitem__(self, address):
        if address >= 0x8000:
            return self.rom[address - 0x8000]
        return self.ram[address % 0x800] if address < 0x2000 else 0x80

    def __setitem__(self, address, value):
        if address < 0x2000:
            self.ram[address % 0x800] = value


@pytest.mark.parametrize("name", sorted({name for name, _ in OPCODES.values()}))
def test_an_instruction_does_what_py65_does_in_every_mode(name):
    """Each runs alone, between bytes that halt the CPU, from many states."""
    rng, edges = random.Random(name), [0, 1, 0x40, 0x7F, 0x80, 0xFE, 0xFF]
    rom = bytearray(rng.randbytes(0x8000))
    rom[0x4000:0x7000] = b"\x02" * 0x3000
    places = []
    for opcode, (own, mode) in OPCODES.items():
        operands = [0x01F0, 0x07FF, 0x1FC0, 0x2002, 0x7FC0, 0x9000, 0xFFC0]
        if not mode.startswith("at"):
            operands = [0x05, 0x7F, 0x80, 0xF0] if name in BRANCHES else [0x00, 0x7F, 0x80, 0xFF]
        elif name in ("JMP", "JSR"):
            operands = [0xE000]
        elif name == "JMP()":
            operands = [0x0010, 0x02FF]
        for operand in operands[: len(operands) if mode else 1] * (own == name):
            places.append(at := 0xC100 + 0x100 * len(places))
            size = 2 if mode.startswith("at") else 1 if mode else 0
            rom[at - 0x8000 : at - 0x7FFF + size] = [opcode, *operand.to_bytes(2, "little")[:size]]
    rom[-6:-4], rom[0x4000] = b"\x00\xc0", 0x40  # The interrupt returns at once.
    cpu = FastCPU(bytes(rom))

    for at in places * 30:
        pool = edges if rng.random() < 0.5 else range(256)
        ram = bytearray(rng.choices(pool, k=64) * 32)
        a, x, y, s = rng.choices(pool, k=4)
        status = rng.randrange(256) & ~(8 * (name in ("ADC", "SBC")))  # The NES has no decimal.
        if name in ("RTS", "RTI"):
            top = s + 1 + (name == "RTI")
            ram[0x100 + top % 256], ram[0x100 + (top + 1) % 256] = 0xFF, 0xE0
        elif name == "JMP()":
            ram[0x10:0x12], ram[0x2FF], ram[0x200] = b"\x00\xe0", 0x80, 0xE1
        machine = np.zeros(1, MACHINE)
        machine["ram"], machine["pc"] = ram, at
        flags = status & 1, ~status & 2, status, status << 1 & 0x80, status
        for register, value in zip(("a", "x", "y", "s", *FLAGS), (a, x, y, s, *flags), strict=True):
            machine[register] = value
        run_frame(cpu, machine, 0)

        mpu = MPU(Bus(ram, rom), at)
        mpu.a, mpu.x, mpu.y, mpu.sp, mpu.p = a, x, y, s, status
        mpu.nmi()
        mpu.step(), mpu.step()
        ours = {register: int(machine[register][0]) for register in MACHINE.names[1:]}
        ours["p"] = ours["sign"] & 0x80 | ours["overflow"] >> 1 & 0x40 | ours["modes"] & 0x0C
        ours["p"] |= 2 * (ours["nonzero"] == 0) | ours["carry"]
        found = [ours[register] for register in ("pc", "a", "x", "y", "s", "p")]
        assert found == [mpu.pc, mpu.a, mpu.x, mpu.y, mpu.sp, mpu.p & 0xCF], mpu
        assert machine["ram"].tobytes() == ram, mpu


def test_an_instruction_may_straddle_the_banks():
    rom = program(f"07 85 00 {WAIT}")
    rom[0x3FFF], rom[-6:-4] = 0xA9, b"\xff\xbf"  # LDA #7
    assert after(FastCPU(bytes(rom)))[0] == 7


def test_a_routine_may_drop_its_return_address():
    # JSR outer; INC $00; wait. outer: JSR inner; INC $01; RTS. inner: PLA; PLA; RTS
    code = f"20 09 C0 E6 00 {WAIT} 20 0F C0 E6 01 60 68 68 60"
    assert after(FastCPU(bytes(program(code))))[:2] == [1, 0]


def test_the_same_address_runs_each_banks_own_code():
    # LDA $00; STA $C000; JSR $8000; STX $01. Bank n holds LDX #(n + 40); RTS.
    rom = program(f"A5 00 8D 00 C0 20 00 80 86 01 {WAIT}", banks=8)
    for bank in range(7):
        rom[bank * 0x4000 : bank * 0x4000 + 3] = 0xA2, bank + 40, 0x60
    cpu = FastCPU(bytes(rom))
    assert [after(cpu, bank)[1] for bank in (3, 5, 3)] == [43, 45, 43]


@pytest.mark.parametrize("code", HANGS.values(), ids=HANGS)
def test_a_game_that_hangs_or_crashes_still_ends_its_frame(code):
    assert after(FastCPU(bytes(program(f"E6 00 {code}"))))[0] == 1


def test_calls_nest_as_deep_as_the_stack():
    # LDX #120; JSR down; wait. down: DEX; BEQ out; JSR down; out: INC $00; RTS
    code = f"A2 78 20 09 C0 {WAIT} CA F0 03 20 09 C0 E6 00 60"
    assert after(FastCPU(bytes(program(code))))[0] == 120


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_an_error_in_a_translation_is_raised_and_the_cpu_still_works(monkeypatch, error):
    def fail(*_):
        raise error

    cpu = FastCPU(bytes(program(f"E6 00 {WAIT}")))
    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(FastCPU, "_compile", fail)
        after(cpu)
    assert after(cpu)[0] == 1


def test_a_mutated_program_ends_its_frame(mutations):
    code = f"A2 78 20 09 C0 {WAIT} CA F0 03 20 09 C0 E6 00 48 68 6C 18 C0 60 00 17 C0"
    for mutated in mutations(bytes.fromhex(code), 40):
        machine = np.zeros(1, MACHINE)
        run_frame(FastCPU(bytes(program(mutated.hex()))), machine, 0)
        assert -1 <= machine["patience"][0] < LONGEST_FRAME


@pytest.mark.parametrize(
    "name",
    [
        "yard",
        *(pytest.param(n, marks=pytest.mark.real_game("megaman.nes")) for n in ROBOT_MASTERS),
    ],
)
def test_a_frame_leaves_the_objects_as_stable_retro_does_unless_that_lags(name):
    cartridge = find_cartridge(None)
    stage, console = cartridge.stage(name), Console(cartridge)
    cpu = shared_cpu(cartridge.program, cartridge.tables.show)
    landed = buttons.length(stage_start(cartridge, stage).presses)
    play = np.r_[memory.CAMERA : memory.LIVES, memory.POSE : 0x500, memory.Y : 0x700]
    waiting = from_snapshot(stage_start(cartridge, stage).snapshot)["pc"][0]
    compared = []
    for frame, mask in enumerate(buttons.each_frame(load_route(stage))):
        machine = from_snapshot(console.save())
        console.run(mask)
        true = from_snapshot(console.save())
        lagged = any(abs(each["pc"][0] - waiting) > 3 for each in (machine, true))
        # With no room for more sprites, the game stops animating what it cannot draw.
        crowded = true["ram"][0, LAST_SPRITE] < memory.ABSENT
        if frame >= landed and not (lagged or crowded):
            run_frame(cpu, machine, buttons.as_sent(mask))
            ours, theirs = machine["ram"][0], true["ram"][0]
            if ours[memory.RANDOM] == theirs[memory.RANDOM]:  # The skipped routines stir it.
                compared.append(np.array_equal(ours[play], theirs[play]))
    assert all(compared) and len(compared) > 0.6 * (frame - landed)
