"""Starting an emulator or attaching to one, and putting everything back afterwards."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil

from pokemon.backends.desktop.attach import find_attachment
from pokemon.backends.desktop.console import DesktopConsole
from pokemon.backends.desktop.emulators import Emulator, fill, load_emulators
from pokemon.backends.desktop.memory_files import RamDump, SaveSlot
from pokemon.backends.desktop.systems import AppWindow, System, open_system
from pokemon.backends.desktop.window import EmulatorWindow
from pokemon.backends.gameboy.cartridge import Cartridge, choose_cartridge, read_cartridge
from pokemon.backends.gameboy.ocr import GlyphReader
from pokemon.settings import ConsoleSettings
from shared.errors import UserError, say

START_SECONDS = 60.0
ChooseReader = Callable[[Cartridge], GlyphReader | None]


@contextmanager
def open_desktop(settings: ConsoleSettings, reader: ChooseReader) -> Iterator[DesktopConsole]:
    """The game in an emulator's window, with the focus, ready for keys."""
    known = load_emulators(settings.config)
    emulators = [known[settings.emulator]] if settings.emulator else list(known.values())
    with ExitStack() as stack:
        system = stack.enter_context(closing(open_system()))
        if settings.read == "screen":
            system.check_capture()
        console = (_attach if settings.attach else _launch)(
            settings, emulators, system, reader, stack
        )
        # Esc closes PyBoy and VBA, so we offer it only where it cannot reach the user's own.
        safe = system.keeps_escape or not settings.attach
        ways = (
            "Esc, or the mouse in a corner of the screen,"
            if safe
            else "The mouse in a corner of the screen"
        )
        say(f"Playing in {console.name}. {ways} stops.")
        yield console


def _attach(
    settings: ConsoleSettings,
    emulators: list[Emulator],
    system: System,
    reader: ChooseReader,
    stack: ExitStack,
) -> DesktopConsole:
    found = find_attachment(system, emulators)
    emulator, rom = found.emulator, found.rom()
    cartridge = read_cartridge(rom) if rom else choose_cartridge(settings.rom)
    if settings.rom and choose_cartridge(settings.rom).checksum != cartridge.checksum:
        raise UserError(
            f"{emulator.name} is playing {cartridge.name}, not {settings.rom}; drop --rom"
        )
    window = _take_window(system, found.window, emulator, stack)
    console = DesktopConsole(emulator, window, cartridge, reader(cartridge), attached=True)
    if settings.memory_file:
        console.dump = RamDump(settings.memory_file, cartridge, window.sleep)
    elif not console.reader:
        number, paths = found.unused_slot()
        slot = SaveSlot(
            emulator, cartridge, number, paths, window.tap, _watchful_sleep(window), borrowed=True
        )
        console.slot = stack.enter_context(closing(slot))
    return console


def _launch(
    settings: ConsoleSettings,
    emulators: list[Emulator],
    system: System,
    reader: ChooseReader,
    stack: ExitStack,
) -> DesktopConsole:
    emulator = next(filter(Emulator.find, emulators), emulators[0])
    if not (program := emulator.find()):
        raise UserError(
            f"{emulator.name} is not installed; {emulator.install}, or use --emulator pyboy"
        )
    cartridge = choose_cartridge(settings.rom)
    scratch = tempfile.TemporaryDirectory(prefix="pokemon-", ignore_cleanup_errors=True)
    folder = Path(stack.enter_context(scratch))
    rom = folder / "game.gb"
    rom.write_bytes(cartridge.data)
    for name, text in emulator.own_files.items():
        (folder / Path(name).name).write_text(text)
    if emulator.portable_file:
        program = _make_portable(emulator, program, folder)
    names = {"rom": rom, "stem": rom.stem, "folder": folder, "home": folder, "slot": 1}
    arguments = [fill(argument, **names) for argument in emulator.arguments]
    if settings.fullscreen:
        arguments[-1:-1] = emulator.fullscreen_arguments
    environment = {name: fill(value, **names) for name, value in emulator.environment.items()}
    if settings.headless or not _has_sound():
        environment["SDL_AUDIODRIVER"] = "dummy"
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
            start_new_session=True,  # Ctrl-C is for us, and we close it once the keys are up.
        )
    stack.callback(_end, process)

    window = _take_window(system, _await_window(system, emulator, process, log), emulator, stack)
    console = DesktopConsole(emulator, window, cartridge, reader(cartridge), attached=False)
    paths = [Path(fill(template, **names)) for template in emulator.state_files]
    console.slot = SaveSlot(emulator, cartridge, 1, paths, window.tap, _watchful_sleep(window))
    # A window opens before its game runs, and until then drops the key that saves a state.
    for _ in range(8):
        with suppress(UserError):
            console.slot.save(seconds=1.0)
            break
        window.take_focus()
    console.power_on = console.snapshot()
    if settings.fullscreen and emulator.fullscreen_key:
        window.tap(emulator.fullscreen_key)
        window.sleep(1.0)
    return console


def _make_portable(emulator: Emulator, program: str, folder: Path) -> str:
    """Have the emulator keep its settings in our folder, and give the program to start.

    On Windows it heeds only a file beside the program, so we start a copy, with its libraries.
    """
    (folder / Path(emulator.portable_file).name).touch()
    if sys.platform != "win32":
        return program
    original = Path(program).resolve()
    parts = [original, *original.parent.glob("*.dll")]
    if not any(emulator.portable_file.encode() in part.read_bytes() for part in parts):
        raise UserError(
            f"{program} only starts {emulator.name}, which would save our settings over yours; "
            "name the emulator's own program with --config, or use --emulator pyboy"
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
        family = [member.pid for member in _family(process)]
        for window in system.windows():
            titled = re.fullmatch(emulator.title, window.title) or system.title_problem()
            if window.pid in family and titled:
                return window
        time.sleep(0.05)
    last_words = (log.read_text(errors="replace").strip().splitlines() or ["it said nothing"])[-1]
    raise UserError(
        f"{emulator.name} opened no window ({last_words}); see that it starts by itself, "
        "or choose another --emulator"
    )


def _take_window(
    system: System, found: AppWindow, emulator: Emulator, stack: ExitStack
) -> EmulatorWindow:
    window = stack.enter_context(closing(EmulatorWindow(system, found, emulator.name)))
    chords = [*vars(emulator.keys).values(), emulator.save_key, emulator.load_key]
    window.check_keys(fill(chord, slot=1) for chord in chords)
    window.take_focus()
    return window


def _watchful_sleep(window: EmulatorWindow) -> Callable[[float], None]:
    """A sleep that also notices, now and then, that the window has gone."""
    checked = time.monotonic()

    def sleep(seconds: float) -> None:
        nonlocal checked
        window.sleep(seconds)
        if time.monotonic() - checked > 0.5:
            window.current()
            checked = time.monotonic()

    return sleep


def _family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """A program and its children, since some are started by a launcher."""
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        return [*parent.children(recursive=True), parent]
    return []


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        for member in _family(process):
            with suppress(psutil.Error):
                member.kill()  # It has only scratch files to save.
    process.wait()
