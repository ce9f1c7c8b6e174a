"""The time from a key going down to the step being confirmed, for each emulator and reader."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pokemon.backends.bedroom import LiveRoom
from pokemon.backends.desktop.console import DesktopConsole
from pokemon.backends.desktop.emulators import load_emulators
from pokemon.backends.gameboy.console import FRAME_RATE, Button, Console
from pokemon.backends.gameboy.ocr import GlyphReader
from pokemon.backends.launch import open_console
from pokemon.settings import ConsoleSettings
from shared.errors import say
from shared.settings import override

STEP_FRAMES = 17
STEP_SECONDS = STEP_FRAMES / FRAME_RATE
"""The game itself takes this long to register a step."""
OPEN_ROW = (3, 3)


@contextmanager
def open_window(emulator: str, rom: str | None, config: object = None) -> Iterator[DesktopConsole]:
    """An emulator of our own, read from memory."""
    flags = {"backend": "desktop", "emulator": emulator, "rom": rom, "config": config}
    with open_console(override(ConsoleSettings(headless=True), flags, "flags")) as console:
        assert isinstance(console, DesktopConsole)
        yield console


def time_steps(console: Console, steps: int) -> tuple[list[float], list[float]]:
    """Seconds for each confirmed step of a walk to and fro, and for a look after each."""
    room = LiveRoom(console)
    room.begin(OPEN_ROW)
    walks, looks = [], []
    for step in range(steps):
        began = time.perf_counter()
        room.move(Button.RIGHT if step // 2 % 2 == 0 else Button.LEFT)
        arrived = time.perf_counter()
        console.look()
        walks.append(arrived - began)
        looks.append(time.perf_counter() - arrived)
    return walks, looks


def run(rom: str | None, steps: int) -> None:
    """Print a row for each installed emulator and each reader."""
    rows = []
    for name, emulator in load_emulators().items():
        if not emulator.find():
            rows.append(f"{emulator.name:9}not installed")
            continue
        with open_window(name, rom) as console:
            for read, reader in (("memory", None), ("screen", GlyphReader(console.cartridge))):
                console.reader = reader
                walks, looks = time_steps(console, steps)
                median = statistics.median(walks)
                rows.append(
                    f"{emulator.name:9}{read:8}{1000 * median:7.0f}{1000 * max(walks):9.0f}"
                    f"{median / STEP_SECONDS:10.2f}{1000 * statistics.median(looks):10.0f}"
                )
    say(
        f"From key to confirmed step, over {steps} steps, in ms. "
        f"The game's own {STEP_FRAMES} frames take {1000 * STEP_SECONDS:.0f}."
    )
    say("\n".join([f"{'':17} median  slowest  × game's  one look", *rows]))
