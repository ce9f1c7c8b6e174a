"""``game-agents ship``: a run's model with its evidence, and nothing else of the run."""

import json
import os
import re
import tempfile
from pathlib import Path

from shared.errors import UserError, say
from shared.files import MEGABYTE, read_bytes, read_text, replacing
from shared.results import RESULT_LIMIT, Model, Result
from shared.runs import CURVES, MODEL, TRACKED, Run, check_unused
from shared.sharing import Files, as_typed, hub, is_shared, on_hub
from shared.sharing.card import write_card
from shared.sharing.contents import (
    CARD,
    RECORDINGS,
    RESULTS,
    SHARED_LIMIT,
    check_size,
    is_one_of,
    without_home,
)
from shared.sharing.zips import write_zip

SHIPPED_LIMIT = 5 * MEGABYTE


def ship(run: Path, destination: Path, private: bool = False) -> None:
    """Copy or publish a run's model, with its result, its recordings and a model card.

    Args:
        run: A run folder, or anything else that --model takes.
        destination: A new folder, a new .zip, or hf://user/repo on the Hugging Face Hub.
        private: Make the repository private.
    """
    typed, where = as_typed(destination), ""
    if private and not on_hub(destination):
        raise UserError("--private is for a repository; give hf://user/repo, or drop it")
    if re.match(r"[A-Za-z]{2,}:(/|$)", typed) and not on_hub(destination):
        raise UserError("of addresses, ship takes only hf://user/repo; give that, or a path")
    found = Run.find(run)
    if on_hub(destination):
        hidden = hub.publish(_gather(found, typed), typed, private)
        where = f", which is {'private' if hidden else 'public'}"
    elif is_shared(destination):
        if os.path.lexists(destination):
            raise UserError(f"{destination} is already in use; choose another name or delete it")
        write_zip(_gather(found, destination.name), destination)
    else:
        check_unused(destination, "choose another folder or delete it")
        files = _gather(found, destination.resolve().name)
        with replacing(destination) as partial:
            partial.mkdir()
            for name, data in files.items():
                (partial / name).write_bytes(data)
    say(f"Shipped {found.source} to {typed}{where}.")


def _gather(run: Run, name: str) -> Files:
    """The shipped files, in the present format. ``name`` is what the card calls the model."""
    record, rows = run.load_model_record(), run.load_metrics()
    if (size := run.file(MODEL).stat().st_size) > SHIPPED_LIMIT:
        raise UserError(
            f"the model takes {size / MEGABYTE:.1f} MB, and a shipped one may take "
            f"{SHIPPED_LIMIT // MEGABYTE}; train a smaller network"
        )
    files = _exhibits(run)
    config = without_home({key: run.config[key] for key in run.config if key != TRACKED})
    with tempfile.TemporaryDirectory() as scratch:
        copy = Run(Path(scratch), config)
        copy.save_config()
        copy.save_model(record["model"], record["step"], record["merit"])
        if rows:
            copy.save_metrics(rows)
        copy.load_model()
        results = _copy_results(run, copy, files)
        files |= {path.name: path.read_bytes() for path in copy.path.iterdir()}
    model = Model(name, **(copy.loaded or {}))
    files[CARD] = write_card(copy, model, results, sorted(files)).encode()
    check_size(run.source, sum(map(len, files.values())))
    return dict(sorted(files.items()))


def _exhibits(run: Run) -> Files:
    """The curves and the recordings. A game's other pictures may be of a commercial game."""
    names = [each.name for each in run.path.iterdir() if each.is_file()]
    paths = {name: run.file(name) for name in names if is_one_of(name, (CURVES, *RECORDINGS))}
    check_size(run.source, sum(path.stat().st_size for path in paths.values()))
    return {
        name: without_home(read_text(path, "transcript", SHARED_LIMIT)).encode()
        if path.suffix == ".txt"
        else read_bytes(path, "recording", SHARED_LIMIT)
        for name, path in paths.items()
    }


def _copy_results(run: Run, copy: Run, exhibits: Files) -> dict[str, Result]:
    """Those that judged this model. Another takes with it the recording that is named after it."""
    results = {}
    for name in sorted(name for name in os.listdir(run) if is_one_of(name, RESULTS)):
        if Result.load(run.file(name)).judged(run):
            table = without_home(json.loads(read_text(run.file(name), "result", RESULT_LIMIT)))
            copy.file(name).write_text(json.dumps(table) + "\n", encoding="utf-8")
            results[name] = Result.load(copy.file(name))
        else:
            stem = Path(name).stem.replace("result", "recording", 1)
            stale = [each for each in exhibits if Path(each).stem == stem]
            for each in stale:
                del exhibits[each]
            say(f"Left out {' and '.join([name, *stale])}, since this model did not play there.")
    return results
