"""Measurements of the desktop back end, made in real emulator windows."""

import itertools
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from pokemon.backends.bedroom import LiveRoom
from pokemon.backends.desktop.emulators import load_emulators
from pokemon.backends.gameboy import addresses
from pokemon.backends.gameboy.cartridge import Cartridge
from pokemon.backends.gameboy.console import FRAME_RATE, Button, Console, Frame
from pokemon.backends.gameboy.menus import FIGHT, move_spot
from pokemon.backends.gameboy.power_on import begin_in_bedroom
from pokemon.backends.gameboy.text import (
    CHARACTERS,
    DIALOG_ROWS,
    GlyphReader,
    TesseractReader,
    Text,
    Tile,
    require_tesseract,
    unspaced,
)
from pokemon.backends.launch import open_console
from pokemon.battle.knowledge import Member
from pokemon.battle.live import staging
from pokemon.battle.live.reading.memory import BATTLER
from pokemon.settings import ConsoleSettings
from shared.errors import UserError, say
from shared.results import rate_interval
from shared.settings import FIRST_UNUSED_SEED, override

STEP_FRAMES = 17
STEP_SECONDS = STEP_FRAMES / FRAME_RATE
"""The game itself takes this long to register a step."""
OPEN_ROW = (3, 3)

Span = tuple[int, int, int]
"""Row, left and right."""
HP: Span = (10, 11, 18)
MOVE_SPANS = [(row, 6, 19) for row in range(13, 17)]
DIALOG_SPANS = [(row, 1, 18) for row in DIALOG_ROWS]
MENU_SPANS = [(14, 9, 19), (16, 9, 19)]
MOVE_MENU_SPANS = [(9, 1, 10), (10, 1, 10), (11, 1, 10), *MOVE_SPANS]
FIRST_MOVE = move_spot(0)
MOVE_NAMES, MOVE_COUNT, END_OF_NAME = 0xB0000, 165, b"\x50"
SQUIRTLE, RATTATA = 7, 19
SPEECH_PAGES = 8

Capture = tuple[Text, np.ndarray, Sequence[Span]]
"""The tile map, the captured picture, and the lines that the screen has."""


def open_window(
    emulator: str, rom: str | None, config: object = None
) -> AbstractContextManager[Console]:
    """An emulator of our own, read from memory."""
    flags = {"backend": "desktop", "emulator": emulator, "rom": rom, "config": config}
    return open_console(override(ConsoleSettings(headless=True), flags, "flags"))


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


def measure_delay(rom: str | None, steps: int) -> None:
    """Print the time from a key going down to a confirmed step, for each emulator and reader."""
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


def measure_reading(
    emulators: Sequence[str], rom: str | None, config: Path | None, battles: int
) -> None:
    """Print how well captures of each emulator's window are read, against the game's tile map.

    They show the opening speech, and a wild battle that is staged so that every move's name and
    many HP figures are drawn. None is kept.
    """
    require_tesseract()
    rng = np.random.default_rng(FIRST_UNUSED_SEED)
    moves = itertools.cycle(rng.permutation(MOVE_COUNT) + 1)
    captures: list[Capture] = []
    for emulator in emulators:
        with open_window(emulator, rom, config) as console:
            cartridge = console.cartridge
            if not cartridge.real:
                raise UserError("this measures the real game's font; give Red or Blue with --rom")
            captures += _battle_captures(console, moves, rng, battles)
            captures += _speech_captures(console)
    say(f"{len(captures)} captures of {cartridge.name}:")
    for label, counts in judge(captures, cartridge).items():
        low, high = rate_interval(counts["right"], counts.total())
        say(
            f"{label:38}{counts['right']:5} of {counts.total():<5}"
            f"{counts['right'] / counts.total():7.1%} ({100 * low:.1f} to {100 * high:.1f}); "
            f"{counts['unread']} unread, {counts['wrong']} wrong"
        )


def judge(captures: Sequence[Capture], cartridge: Cartridge) -> dict[str, Counter[str]]:
    """For each reader and kind of line: how many were right, wrong, or reported as unread."""
    names = [
        "".join(CHARACTERS[tile] for tile in name)
        for name in cartridge.data[MOVE_NAMES:].split(END_OF_NAME, MOVE_COUNT)[:MOVE_COUNT]
    ]
    glyphs, tesseract = GlyphReader(cartridge), TesseractReader(cartridge)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def count(label: str, read: object, truth: object) -> None:
        counts[label]["right" if read == truth else "unread" if read is None else "wrong"] += 1
        if read != truth:
            say(f"  {label}: {truth!r} was read as {read!r}")

    for truth, picture, spans in captures:
        matched, recognised = glyphs.read(picture), tesseract.read(picture)
        for span in spans:
            if not (line := truth.line(*span)):
                continue
            row, left, right = span
            unknown = (matched.tiles[row, left:right] == Tile.UNKNOWN).any()
            count("glyphs, lines", None if unknown else matched.line(*span), line)
            if span == HP:
                figures = tuple(map(int, re.findall(r"\d+", line)))
                count("tesseract, HP figures", recognised.fraction(*span), figures)
            elif span in MOVE_SPANS:
                count("tesseract, move names", recognised.choice(*span, names), line)
                first = unspaced(recognised.line(*span))
                count("tesseract, move names at first reading", first, unspaced(line))
    return dict(sorted(counts.items()))


def _capture(console: Console, spans: Sequence[Span]) -> Capture:
    """Captured while the tile map stands still. What the picture shows plays no part in that."""

    def lines(text: Text) -> list[str]:
        return [text.line(*span) for span in spans]

    while True:
        before = console.memory().text
        console.wait(12)  # The game copies its tile map to the screen over several frames.
        picture = console.picture()
        if lines(console.memory().text) == lines(before):
            return before, picture, spans


def _speech_captures(console: Console) -> Iterator[Capture]:
    console.restart()
    while not console.look().text.has_dialog:
        console.press(Button.START)
    for _ in range(SPEECH_PAGES):
        console.until(lambda frame: frame.text.find(Tile.MORE), "the next page")
        capture = _capture(console, DIALOG_SPANS)
        yield capture
        page = capture[0].dialog

        def turned(frame: Frame, page: str = page) -> bool:
            return frame.text.dialog != page

        console.confirm(Button.B, turned, "the next page")


def _battle_captures(
    console: Console, moves: Iterator[int], rng: np.random.Generator, count: int
) -> Iterator[Capture]:
    def go(button: Button, cursor: tuple[int, int]) -> None:
        console.confirm(button, lambda frame: frame.text.cursor == cursor, "a battle menu", 90)

    begin_in_bedroom(console)
    own, wild = Member(SQUIRTLE, 5, [1, 2, 3, 4]), Member(RATTATA, 2, [])
    staging.stage(console, [own], [wild], wild=True)
    console.until(lambda frame: frame.text.find(Tile.MORE), "the wild Pokémon", 60)
    console.confirm(Button.B, lambda frame: not frame.text.dialog.startswith("Wild"), "the battle")
    console.until(lambda frame: frame.text.cursor == FIGHT, "the battle menu", 60)
    go(Button.A, FIRST_MOVE)
    ram = console.memory().read(addresses.OWN_BATTLER, BATTLER.itemsize)
    battler = np.frombuffer(ram, BATTLER).copy()
    for _ in range(count):
        battler["moves"] = list(itertools.islice(moves, 4))
        battler["max_hp"] = most = int(rng.integers(11, rng.choice([100, 700])))
        battler["hp"] = rng.integers(1, most + 1)
        console.write({addresses.OWN_BATTLER: battler.tobytes()})
        go(Button.B, FIGHT)
        yield _capture(console, [HP, *MENU_SPANS])
        go(Button.A, FIRST_MOVE)
        yield _capture(console, MOVE_MENU_SPANS)
