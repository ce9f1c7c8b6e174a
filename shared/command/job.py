"""One run of a sweep: trained to its limit, then played. It goes on from wherever it stopped."""

import shutil
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shared.command.launch import launch, play_result
from shared.errors import UserError
from shared.files import replacing, scratch_folder
from shared.games import choose_games
from shared.runs import CONFIG, RESULT, Run
from shared.values import nest

Files = dict[str, bytes]


@dataclass
class Task:
    """What a worker needs for one run. Names in ``settings`` are dotted."""

    game: str
    settings: dict[str, Any]
    play_flags: list[str]


def run_job(task: Task, run: Path, stop: threading.Event | None = None) -> str | None:
    """Say what went wrong, if anything. Only a run that was trained and played gets a result."""
    import tomli_w

    table = nest({"workers": 1} | task.settings)  # The other cores belong to other runs.
    with scratch_folder(run) as scratch:
        config = Path(scratch, "settings.toml")
        config.write_text(tomli_w.dumps(table), encoding="utf-8")
        try:
            choose_games(task.game)
            if not (run / CONFIG).exists():
                shutil.rmtree(run, ignore_errors=True)  # It was killed before its first step.
                launch(task.game, "train", ["--config", config, "--out", run], stop=stop)
            elif Run.open(run).status != "finished":
                launch(task.game, "train", ["--resume", run], stop=stop)
            if Run.open(run).status != "finished":
                return "its trainer was stopped before the limit"
            play_result(task.game, [*task.play_flags, "--model", run], stop).save(run / RESULT)
        except UserError as error:
            return str(error).removeprefix(f"{config}: ")
        except KeyboardInterrupt:
            return "it was stopped"
    return None


def run_remote_job(task: Task, files: Files) -> tuple[Files, str | None]:
    """``run_job`` on a machine that shares no disk with the sweep."""
    with tempfile.TemporaryDirectory(prefix="sweep-") as scratch:
        run = Path(scratch, "run")
        unpack(files, run)
        failure = run_job(task, run)
        return pack(run), failure


def pack(run: Path) -> Files:
    """A run folder's files, by name."""
    paths = (path for path in run.rglob("[!.]*") if path.is_file())
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}


def unpack(files: Files, run: Path) -> None:
    """Write what ``pack`` gave. The result goes last, since it marks a run as finished."""
    paths = {name: Run(run, {}).file(name) for name in files}
    for name in sorted(files, key=lambda name: (name == RESULT, name == CONFIG)):
        with replacing(paths[name]) as partial:
            partial.write_bytes(files[name])
