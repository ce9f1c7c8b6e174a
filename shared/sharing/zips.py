"""A model in one zip: ours, or a run folder that someone compressed."""

import stat
import zipfile
from pathlib import Path, PurePosixPath, PureWindowsPath

from shared.archives import extract, opened_zip
from shared.errors import UserError
from shared.files import replacing
from shared.runs import CONFIG
from shared.sharing import Files
from shared.sharing.contents import OPENED, check_not_pickle, check_size, is_one_of

MOST_ENTRIES = 10_000


def write_zip(files: Files, path: Path) -> None:
    """Write the files at the top of a zip. The same files give the same bytes."""
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def read_zip(path: Path, data: bytes) -> Files:
    """The files of the zip's one run. Every entry is checked, wanted or not; nothing is written."""
    with opened_zip(path, data) as archive:
        entries = archive.infolist()
        if len(entries) > MOST_ENTRIES:
            raise UserError(f"{path} holds over {MOST_ENTRIES:,} files; check the path")
        check_size(path, sum(entry.file_size for entry in entries))
        files: dict[PurePosixPath, zipfile.ZipInfo] = {}
        for entry in entries:
            name = entry.filename.replace("\\", "/")  # Windows PowerShell writes backslashes.
            if problem := _problem(name, entry):
                raise UserError(f"{path} holds {problem}; ask for a copy made by game-agents ship")
            if not name.endswith("/"):
                check_not_pickle(path, name, extract(archive, entry, 3))
                if files.setdefault(PurePosixPath(name), entry) is not entry:
                    raise UserError(f"{path} holds {name} twice; make the zip again")
        folder = _run_folder(path, list(files))
        return {
            place.name: extract(archive, entry)
            for place, entry in files.items()
            if place.parent == folder and is_one_of(place.name, OPENED)
        }


def _problem(name: str, entry: zipfile.ZipInfo) -> str | None:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return f"a link, {name}"
    if name != "/" and (PureWindowsPath(name).anchor or ".." in name.split("/")):
        return f"a path that leads outside it, {name}"
    return None


def _run_folder(path: Path, places: list[PurePosixPath]) -> PurePosixPath:
    """The folder with a config that is inside no other: a run's snapshots are runs too."""
    folders = {place.parent for place in places if place.name == CONFIG}
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    if not outermost:
        raise UserError(f"{path} holds no run: it has no {CONFIG}; check the path")
    if len(outermost) > 1:
        raise UserError(
            f"{path} holds more than one run, such as {outermost[0]} and {outermost[1]}; "
            "unpack it, and give the one you want"
        )
    return outermost[0]
