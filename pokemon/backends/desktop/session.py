"""Starting an emulator or attaching to the user's, and putting everything back afterwards."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pokemon.backends.desktop.console import DesktopConsole
from pokemon.backends.desktop.emulators import Emulator, fill, load_emulators
from pokemon.backends.desktop.memory_files import RamDump, SaveSlot
from pokemon.backends.desktop.systems import AppWindow, System, open_system
from pokemon.backends.desktop.window import EmulatorWindow
from pokemon.backends.gameboy.cartridge import ROM_SUFFIXES, choose_cartridge, read_cartridge
from pokemon.settings import ConsoleSettings
from shared.errors import UserError, say
from shared.files import MEGABYTE

START_SECONDS = 60.0


def open_desktop(settings: ConsoleSettings, stack: ExitStack) -> DesktopConsole:
    """The game in an emulator's window, with the focus, until the stack is closed."""
    known = load_emulators(settings.config)
    emulators = [known[settings.emulator]] if settings.emulator else list(known.values())
    system = stack.enter_context(closing(open_system()))
    if settings.read == "screen":
        system.check_capture()
    console = (_attach if settings.attach else _launch)(settings, emulators, system, stack)
    ways = "The mouse in a corner of the screen"
    # Esc closes PyBoy and VBA, so we offer it only where it cannot reach the user's own.
    if system.keeps_escape or not settings.attach:
        ways = "Esc, or the mouse in a corner of the screen,"
    say(f"Playing in {console.name}. {ways} stops.")
    return console


def _attach(
    settings: ConsoleSettings, emulators: list[Emulator], system: System, stack: ExitStack
) -> DesktopConsole:
    found = find_attachment(system, emulators)
    emulator, rom = found.emulator, found.rom()
    cartridge = read_cartridge(rom) if rom else choose_cartridge(settings.rom)
    if settings.rom and choose_cartridge(settings.rom).checksum != cartridge.checksum:
        raise UserError(
            f"{emulator.name} is playing {cartridge.name}, not {settings.rom}; drop --rom"
        )
    window = _take_window(system, found.window, emulator, stack)
    console = DesktopConsole(emulator, window, cartridge, attached=True)
    if settings.memory_file:
        console.dump = RamDump(settings.memory_file, cartridge, window.sleep)
    elif settings.read == "memory":
        number, paths = found.unused_slot()
        slot = SaveSlot(emulator, cartridge, number, paths, window.tap, window.watch, borrowed=True)
        console.slot = stack.enter_context(closing(slot))
    return console


def _launch(
    settings: ConsoleSettings, emulators: list[Emulator], system: System, stack: ExitStack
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
    console = DesktopConsole(emulator, window, cartridge, attached=False)
    paths = [Path(fill(template, **names)) for template in emulator.state_files]
    console.slot = SaveSlot(emulator, cartridge, 1, paths, window.tap, window.watch)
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


@dataclass(frozen=True)
class Attachment:
    """The user's own running emulator."""

    emulator: Emulator
    window: AppWindow
    process: psutil.Process

    def rom(self) -> Path | None:
        """The game file that it is playing, if that can be told."""
        return next(iter(self._rom_names()), None)

    def unused_slot(self) -> tuple[int, list[Path]]:
        """The highest slot with no file in any place where the emulator might put one."""
        name = self.emulator.name
        try:
            slots = self._slots()
        except (psutil.Error, OSError) as error:
            raise self._unsure(f"{name}'s settings cannot be read ({error})") from None
        for slot, paths in slots.items():
            if not any(map(os.path.lexists, paths)):
                return slot, paths
        taken = next(filter(os.path.lexists, slots[1]))
        raise UserError(
            f"reading {name}'s memory would overwrite your save state {taken}; "
            "move that file away, or use --read screen"
        )

    def _unsure(self, why: str) -> UserError:
        return UserError(f"{why}, so we cannot keep clear of its save states; use --read screen")

    def _rom_names(self) -> list[Path]:
        """Every name that it may know the game by, since states go beside a link to the file."""
        with suppress(psutil.Error, OSError):
            folder = self.process.cwd()
            held = _roms(Path(file.path) for file in self.process.open_files())
            given = _roms(Path(folder, word) for word in self.process.cmdline()[1:])
            # One that holds its game open can also change it, whatever it was started with.
            playing = held if held or self.emulator.holds_rom else given
            if len({path.resolve() for path in playing}) == 1:
                return [path for path in (*held, *given) if path.samefile(playing[0])]
        return []

    def _slots(self) -> dict[int, list[Path]]:
        """Where each slot's file might be, from the highest slot down."""
        name, program = self.emulator.name, Path(self.process.exe())
        if sys.platform == "win32" and not self.emulator.known_on_windows(program):
            raise self._unsure(f"this build of {name} keeps its settings where we do not read")
        if not (roms := self._rom_names()):
            raise self._unsure(f"{name} does not show that it is playing one unzipped .gb file")
        environment = self.process.environ()
        home = Path(environment.get("HOME") or environment.get("USERPROFILE") or Path.home())
        places: dict[str, object] = {
            "home": home,
            "config": environment.get("XDG_CONFIG_HOME") or home / ".config",
            "appdata": environment.get("APPDATA") or home / "AppData" / "Roaming",
            "working": self.process.cwd(),
            "program": program.parent,
        }
        moved = self._moved_folders(places)
        bases = [places["working"], places["program"], f"{places['config']}/mgba"]
        bases += [f"{places['appdata']}/mGBA"]
        names = [
            places | {"rom": rom, "stem": rom.stem, "folder": folder}
            for rom in roms
            for folder in [
                rom.parent,
                *(Path(str(base), end) for end in moved for base in (rom.parent, *bases)),
            ]
        ]
        templates = self.emulator.state_files
        return {
            slot: [Path(fill(form, slot=slot, **each)) for form in templates for each in names]
            for slot in range(self.emulator.slots, 0, -1)
        }

    def _moved_folders(self, places: dict[str, object]) -> list[str]:
        """Where its settings or its command line say that save states go."""
        if not (setting := self.emulator.state_folder_setting):
            return []
        words = self.process.cmdline()
        files = [fill(template, **places) for template in self.emulator.settings_files]
        files += [re.sub("^(-c|--config=)", "", word) for word in words[1:]]
        for path in (Path(self.process.cwd(), file) for file in files):
            if path.is_file() and path.stat().st_size < MEGABYTE:
                words += path.read_text("utf-8-sig", "surrogateescape").splitlines()
        pattern = rf"(?:-C|--config=)?\s*{re.escape(setting)}\s*=(.+)"
        values = [match[1] for word in words if (match := re.fullmatch(pattern, word))]
        # VBA takes what follows a # for a comment, and mGBA takes it for part of the name.
        return [form.strip() for value in values for form in (value, value.partition("#")[0])]


def _roms(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in ROM_SUFFIXES and path.is_file()]


def find_attachment(system: System, emulators: Iterable[Emulator]) -> Attachment:
    """The frontmost window that belongs to one of the emulators."""
    emulators, windows = list(emulators), system.windows()
    for window in windows:
        for emulator in emulators:
            with suppress(psutil.Error):
                if window.pid and re.fullmatch(emulator.title, window.title):
                    process = psutil.Process(window.pid)
                    if re.search(emulator.process, " ".join(process.cmdline()), re.IGNORECASE):
                        return Attachment(emulator, window, process)
    if problem := system.title_problem():
        raise UserError(problem)
    if any("VisualBoyAdvance-M" in window.title for window in windows):
        raise UserError("we cannot drive VBA-M's window; open the game in mGBA, or drop --attach")
    names = " or ".join(emulator.name for emulator in emulators)
    raise UserError(f"no window of {names} is open; open the game in one, or drop --attach")
