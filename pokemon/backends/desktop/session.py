"""Starting an emulator or attaching to the user's, and putting everything back afterwards."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from pokemon.backends.desktop.attachment import find_attachment
from pokemon.backends.desktop.console import DesktopConsole
from pokemon.backends.desktop.emulators import Emulator, choose_emulators, fill
from pokemon.backends.desktop.memory_files import RamDump, SaveSlot
from pokemon.backends.desktop.systems import AppWindow, System, open_system
from pokemon.backends.desktop.watchdog import Watchdog, family, kill_family
from pokemon.backends.desktop.window import EmulatorWindow
from pokemon.backends.gameboy.cartridge import Cartridge, choose_cartridge, read_cartridge
from pokemon.settings import ConsoleSettings
from shared.errors import UserError, say
from shared.signals import APART

START_SECONDS = 60.0
BATTERY_FILES = ("game.sav", ".vba/game.sav", "game.gb.ram")
"""Where mGBA, VBA and PyBoy look for the save of game.gb."""
SILENCE = {"SDL_AUDIODRIVER": "dummy", "ALSOFT_DRIVERS": "null"}
"""Sound that goes nowhere and still keeps time, for SDL and for OpenAL."""
PACKED = b"UPX!"
"""Marks a compressed Windows program, whose text cannot be searched."""


def open_desktop(
    settings: ConsoleSettings,
    stack: ExitStack,
    cartridge: Cartridge | None = None,
    battery: bytes | None = None,
) -> DesktopConsole:
    """The game in an emulator's window, with the focus, until the stack is closed.

    An emulator that we start plays ``cartridge`` rather than ``--rom``, with a copy of ``battery``.
    """
    emulators = choose_emulators(settings.emulator, settings.config)
    system = stack.enter_context(closing(open_system()))
    if settings.read == "screen":
        system.check_capture()
    watchdog = stack.enter_context(closing(Watchdog()))
    if settings.attach:
        console = _attach(settings, emulators, system, watchdog, stack)
    else:
        console = _launch(settings, emulators, system, watchdog, stack, cartridge, battery)
    ways = "The mouse in a corner of the screen"
    # Esc closes PyBoy and VBA, so we offer it only where it cannot reach the user's own.
    if system.keeps_escape or not settings.attach:
        ways = "Esc, or the mouse in a corner of the screen,"
    say(f"Playing in {console.name}. {ways} stops.")
    return console


def _attach(
    settings: ConsoleSettings,
    emulators: list[Emulator],
    system: System,
    watchdog: Watchdog,
    stack: ExitStack,
) -> DesktopConsole:
    found = find_attachment(system, emulators)
    emulator, rom = found.emulator, found.rom()
    cartridge = read_cartridge(rom) if rom else choose_cartridge(settings.rom)
    if settings.rom and choose_cartridge(settings.rom).checksum != cartridge.checksum:
        raise UserError(
            f"{emulator.name} is playing {cartridge.name}, not {settings.rom}; drop --rom"
        )
    window = _take_window(system, found.window, emulator, watchdog, stack)
    console = DesktopConsole(emulator, window, cartridge, attached=True)
    if settings.memory_file:
        console.dump = RamDump(settings.memory_file, cartridge, window.sleep)
    elif settings.read == "memory":
        number, paths = found.unused_slot()
        slot = SaveSlot(
            emulator,
            cartridge,
            number,
            paths,
            window.tap,
            window.watch,
            borrowed=True,
            note=watchdog.note_state_files,
        )
        console.slot = stack.enter_context(closing(slot))
    return console


def _launch(
    settings: ConsoleSettings,
    emulators: list[Emulator],
    system: System,
    watchdog: Watchdog,
    stack: ExitStack,
    cartridge: Cartridge | None,
    battery: bytes | None,
) -> DesktopConsole:
    emulator = next(filter(Emulator.find, emulators), emulators[0])
    if not (program := emulator.find()):
        raise UserError(
            f"{emulator.name} is not installed; {emulator.install}, or use --emulator pyboy"
        )
    cartridge = cartridge or choose_cartridge(settings.rom)
    scratch = tempfile.TemporaryDirectory(prefix="pokemon-", ignore_cleanup_errors=True)
    folder = Path(stack.enter_context(scratch))
    watchdog.note_folder(folder)
    rom = folder / "game.gb"
    rom.write_bytes(cartridge.data)
    for name in BATTERY_FILES if battery else ():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(battery or b"")
    for name, text in emulator.own_files.items():
        path = folder.joinpath(*(part for part in Path(name).parts if Path(part).name.strip(".")))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    if emulator.portable_file:
        program = _make_portable(emulator, program, folder)
    names: dict[str, object] = dict.fromkeys(("folder", "home", "data", "drive"), folder)
    names |= {"rom": rom, "stem": rom.stem, "slot": 1}
    arguments = [fill(argument, **names) for argument in emulator.arguments]
    if settings.fullscreen:
        arguments[-1:-1] = emulator.fullscreen_arguments
    environment = {name: fill(value, **names) for name, value in emulator.environment.items()}
    if settings.headless or not _has_sound():
        environment |= SILENCE
    inherited = {name: value for name, value in os.environ.items() if name != "SDL_VIDEODRIVER"}
    log = folder / "output.txt"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [program, *arguments],
            cwd=folder,
            env=inherited | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **APART,  # Ctrl-C is for us, and we close it once the keys are up.
        )
    stack.callback(_end, process)
    watchdog.note_emulator(process.pid)

    found = _await_window(system, emulator, process, log)
    window = _take_window(system, found, emulator, watchdog, stack)
    console = DesktopConsole(emulator, window, cartridge, attached=False)

    def slot(number: int) -> SaveSlot:
        paths = [Path(fill(each, **names | {"slot": number})) for each in emulator.state_files]
        return SaveSlot(emulator, cartridge, number, paths, window.tap, window.watch)

    _await_game(window, slot, spare_slot=emulator.slots > 1 and "{slot}" in emulator.save_key)
    console.slot = slot(1)
    console.power_on = console.snapshot()
    if settings.fullscreen and emulator.fullscreen_key:
        window.tap(emulator.fullscreen_key)
        window.sleep(1.0)
    return console


def _await_game(window: EmulatorWindow, slot: Callable[[int], SaveSlot], spare_slot: bool) -> None:
    """A window opens before its game runs, and until then drops the key that saves a state.

    A busy emulator keeps the keys instead, and answers them all later. Such an answer would pass
    for a fresh one, or replace a state that is about to be loaded, so it must land elsewhere.
    """
    probe = slot(2 if spare_slot else 1)
    for unanswered in range(8):
        with suppress(UserError):
            probe.save(seconds=1.0)
            window.sleep(0 if spare_slot else unanswered)
            return
        window.take_focus()


def _make_portable(emulator: Emulator, program: str, folder: Path) -> str:
    """Have the emulator keep its settings in our folder, and give the program to start.

    On Windows it heeds only a file beside the program, so we start a copy, with its libraries.
    """
    (folder / Path(emulator.portable_file).name).touch()
    if sys.platform != "win32":
        return program
    original = Path(program).resolve()
    parts = [original, *original.parent.glob("*.dll")]
    heeded = any(emulator.portable_file.encode() in part.read_bytes() for part in parts)
    if not heeded and PACKED not in original.read_bytes():
        raise UserError(
            f"{program} only starts {emulator.name}, or is too old, and would save our settings "
            "over yours; name the emulator's own program with --config, or use --emulator pyboy"
        )
    for part in parts:
        shutil.copyfile(part, folder / part.name)
    return str(folder / original.name)


def _has_sound() -> bool:
    """mGBA keeps time by its sound, and without a sound card it never starts the game."""
    trial = [sys.executable, "-c", "import pygame; pygame.mixer.init()"]  # Apart: ALSA is noisy.
    return subprocess.run(trial, capture_output=True, check=False).returncode == 0


def _await_window(
    system: System, emulator: Emulator, process: subprocess.Popen[bytes], log: Path
) -> AppWindow:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        pids = [member.pid for member in family(process.pid)]
        for window in system.windows():
            titled = re.fullmatch(emulator.title, window.title) or system.title_problem()
            if window.pid in pids and titled:
                return window
        time.sleep(0.05)
    last_words = (log.read_text(errors="replace").strip().splitlines() or ["it said nothing"])[-1]
    raise UserError(
        f"{emulator.name} opened no window ({last_words}); see that it starts by itself, "
        "or choose another --emulator"
    )


def _take_window(
    system: System, found: AppWindow, emulator: Emulator, watchdog: Watchdog, stack: ExitStack
) -> EmulatorWindow:
    window = EmulatorWindow(system, found, emulator.name, watchdog.note_keys)
    stack.callback(window.close)
    chords = [*vars(emulator.keys).values(), emulator.save_key, emulator.load_key]
    window.check_keys(fill(chord, slot=1) for chord in chords)
    window.take_focus()
    return window


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        kill_family(process.pid)
    process.wait()
