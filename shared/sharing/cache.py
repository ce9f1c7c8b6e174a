"""Opens a zip or a repository as a run folder, which the data folder keeps under its checksum.

So it is unpacked or downloaded once, for every process, and a killed one leaves nothing to clear.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shared.errors import UserError
from shared.files import data_folder, read_bytes, replacing
from shared.runs import CONFIG, Run
from shared.sharing import as_typed, hub, on_hub
from shared.sharing.contents import SHARED_LIMIT
from shared.sharing.zips import read_zip

CACHE = "opened-models"


def open_shared(path: Path, game: str | None) -> Run:
    """The run in a zip or a repository."""
    source = as_typed(path)
    folder = _fetch(source) if on_hub(path) else _unpack(path)
    with _naming(folder, source):
        run = Run.open(folder, game)
    run.source, run.cached = source, True
    return run


def _unpack(path: Path) -> Path:
    data = read_bytes(path, "zipped model", SHARED_LIMIT)
    if not (folder := _folder(data)).exists():
        files = read_zip(path, data)
        with _filling(folder, as_typed(path)) as partial:
            for name, contents in files.items():
                (partial / name).write_bytes(contents)
    return folder


def _fetch(address: str) -> Path:
    listing = hub.list_files(address)
    if not (folder := _folder(f"{address} {listing.commit}".encode())).exists():
        with _filling(folder, address) as partial:
            for name in sorted(listing.names, key=lambda name: name != CONFIG):
                data = hub.download(listing, name, partial.with_name("download"))
                (partial / name).write_bytes(data)
                if name == CONFIG:
                    Run.open(partial)  # Other libraries' models have files of the same names.
    return folder


def _folder(identity: bytes) -> Path:
    return data_folder() / CACHE / hashlib.sha256(identity).hexdigest()[:32]


@contextmanager
def _filling(folder: Path, source: str) -> Iterator[Path]:
    """A folder to fill, which is kept only if its model then opens."""
    try:
        with replacing(folder) as partial, _naming(partial, source):
            partial.mkdir()
            yield partial
            Run.open(partial).load_model_record()
    except UserError:
        if not folder.exists():  # Or else another process was first, with the same files.
            raise


@contextmanager
def _naming(folder: Path, source: str) -> Iterator[None]:
    """Have errors name what the user gave, in place of our copy."""
    try:
        yield
    except UserError as error:
        raise UserError(str(error).replace(str(folder), source)) from None
