"""``--episodes``: plays a run on unused seeds, and keeps the result for the next report."""

import itertools
import os
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shared.command.launch import play_result
from shared.command.report.entries import KEPT, RESULTS, Entry
from shared.command.store import STATE
from shared.errors import UserError, say
from shared.files import check_output
from shared.games import find_game
from shared.results import Result, identify_model
from shared.runs import CHECKPOINT, RESULT, Run


def keeping_folder(entry: Entry, page: Path) -> Path:
    """The run's own folder if it was trained there and is writable, or else one beside the page."""
    run = entry.run
    # Only training leaves a checkpoint: a shipped model has none.
    if not run.cached and run.file(CHECKPOINT).exists() and os.access(run.path, os.W_OK):
        return run.path
    identity = zlib.crc32(ascii([identify_model(run, "model"), run.config["settings"]]).encode())
    folder = page.with_name(f"{page.stem}-results") / f"{find_game(run.game).name}-{identity:08x}"
    if not (folder / RESULT).exists():
        check_output(folder / RESULT)
    return folder


def play(entry: Entry, episodes: int, folder: Path, flags: list[object]) -> None:
    """Give the entry a result and a recording: those kept in the folder, if they still hold."""
    from shared.training import source_checksum

    game, (path, result) = find_game(entry.run.game), _kept(folder)
    model = ["--model", entry.run.path.absolute()]
    recording = Run(folder, {}).file(f"{recording_stem(path)}{game.recording}")
    # The same weights may play otherwise under other settings or other code.
    mark = {
        "file": path.name,
        "source_checksum": source_checksum(game.name),
        "settings": entry.run.config["settings"],
    }
    holds = result and result.extra[KEPT] == mark and entry.judged_by(result)
    if result and holds and len(result.episodes) >= episodes:
        say(f"Using the result that is kept in {path}")
    else:
        say(f"Playing {entry.name}, and keeping the result in {path}")
        result = play_result(game.name, [*model, "--episodes", episodes, *flags])
        result.model = identify_model(entry.run, Path(entry.name).name)
        result.extra[KEPT] = mark
        if not holds:
            recording.unlink(missing_ok=True)
        result.save(path)
    others = [each for each in entry.results if KEPT not in each.extra]
    entry.results = [replace(result, episodes=result.episodes[:episodes]), *others]

    if not recording.exists():
        play_result(game.name, [*model, "--record", recording])
    entry.recording = recording


def recording_stem(result: Path) -> str:
    """What the recording that goes with a kept result is called."""
    return result.stem.replace("result", "recording")


def _kept(folder: Path) -> tuple[Path, Result | None]:
    """The result that a report kept here, or else a name that replaces nothing."""
    for path in sorted(folder.glob(RESULTS)):
        with suppress(UserError):
            result = Result.load(path)
            mark = result.extra.get(KEPT)
            # A copy under another name is the user's.
            if isinstance(mark, dict) and mark.get("file") == path.name and not path.is_symlink():
                return path, result
    # A sweep takes a run's result.json for its own.
    first = [] if (folder.resolve().parent / STATE).exists() else [RESULT]
    names = itertools.chain(first, (f"result-{number}.json" for number in itertools.count(2)))
    free = (
        path
        for path in map(folder.joinpath, names)
        if not os.path.lexists(path) and not any(folder.glob(f"{recording_stem(path)}.*"))
    )
    return next(free), None
