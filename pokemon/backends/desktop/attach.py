"""Finding an emulator that the user has open, its ROM, and a state slot that holds nothing."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pokemon.backends.desktop.emulators import Emulator, fill
from pokemon.backends.desktop.systems import AppWindow, System
from pokemon.backends.gameboy.cartridge import ROM_SUFFIXES
from shared.errors import UserError
from shared.files import MEGABYTE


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
