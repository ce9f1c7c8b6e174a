"""Game files as users have them: bare, or in a zip among other files."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from shared.errors import UserError
from shared.files import MEGABYTE, read_bytes

SIGNATURES = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "rar": rb"Rar!\x1a\x07",
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "tar": rb"(?s).{257}ustar[\x00 ]",
}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)
"""What ``zipfile`` raises for a damaged archive."""
ENCRYPTED = 1
"""A bit of an entry's flags."""

Entries = list[zipfile.ZipInfo]


def archive_format(data: bytes) -> str | None:
    """The kind of archive that these bytes begin, if any."""
    return next((name for name, start in SIGNATURES.items() if re.match(start, data)), None)


def unzip(
    path: Path, data: bytes, limit: int, choose: Callable[[Entries], Entries] = list
) -> dict[str, bytes]:
    """The chosen files of a zip, by name, within ``limit`` bytes in all. ``path`` is for errors.

    Folders and the hidden files that macOS adds are left out.
    """
    with opened_zip(path, data) as archive:
        entries = choose([entry for entry in archive.infolist() if _visible(entry)])
        if sum(entry.file_size for entry in entries) > limit:
            raise UserError(f"{path} unpacks to over {limit / MEGABYTE:g} MB; check the path")
        return {entry.filename: extract(archive, entry) for entry in entries}


@contextmanager
def opened_zip(path: Path, data: bytes) -> Iterator[zipfile.ZipFile]:
    """A zip in memory. Damage that is met while reading it gets one line."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield archive
    except ZIP_ERRORS as error:
        raise UserError(f"cannot unzip {path} ({error}); unpack it or copy it again") from None


def read_game_files(path: Path, kind: str, limit: int, suffixes: Sequence[str]) -> dict[str, bytes]:
    """A bare file; or from a zip, those with a suffix (in lower case), or else the largest."""

    def choose(entries: Entries) -> Entries:
        named = [entry for entry in entries if entry.filename.lower().endswith(tuple(suffixes))]
        return named or sorted(entries, key=lambda entry: entry.file_size)[-1:]

    data = read_bytes(path, kind, limit)
    zipped = archive_format(data) == "zip"
    files = unzip(path, data, limit, choose) if zipped else {path.name: data}
    if not files:
        raise UserError(f"{path} is an empty archive; give the {kind} itself")
    for contents in files.values():
        if name := archive_format(contents):
            verb = "holds" if zipped else "is"
            raise UserError(f"{path} {verb} a {name} archive; unpack it, and give the {kind}")
    return files


def read_game_file(path: Path, kind: str, limit: int, suffixes: Sequence[str]) -> bytes:
    """The one game file at a path. ``kind`` names it in errors, as in "story file"."""
    files = read_game_files(path, kind, limit, suffixes)
    if len(set(files.values())) > 1:
        names = ", ".join([*files][:3]) + ", ..." * (len(files) > 3)
        raise UserError(f"{path} holds more than one {kind} ({names}); unpack the one you want")
    return next(iter(files.values()))


def _visible(entry: zipfile.ZipInfo) -> bool:
    name = entry.filename.replace("\\", "/")  # Windows PowerShell writes backslashes.
    return not (name.endswith("/") or PurePosixPath(name).name.startswith("."))


def extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, size: int | None = None) -> bytes:
    """An entry's bytes, or the first ``size`` of them."""
    if entry.flag_bits & ENCRYPTED:
        raise ValueError("it needs a password")
    # zipfile unpacks the other methods with no bound, so a false size could fill memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is not compressed with Deflate")
    with archive.open(entry) as file:
        return file.read(size or entry.file_size + 1)
