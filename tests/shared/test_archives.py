"""Game files in archives, as macOS, Windows and download sites make them."""

import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile

import pytest

from shared.archives import read_game_file
from shared.errors import UserError

GAME = bytes(range(256)) * 4


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return data.getvalue()


def tarred():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("game.rom"))
    return data.getvalue()


def patched(data, offset, value):
    """A zip with a field of its first directory entry changed."""
    at = data.index(b"PK\x01\x02") + offset
    return data[:at] + value + data[at + len(value) :]


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "file").write_bytes(data)
        return read_game_file(tmp_path / "file", "ROM", 100_000, (".rom", ".bin"))

    return read


READABLE = {
    "bare": GAME,
    "macOS": zipped({"a/": b"", "a/game.rom": GAME, "__MACOSX/a/._game.rom": b"fork"}),
    "Windows": zipped({"a\\": b"", "a\\GAME.ROM": GAME, "a\\Thumbs.db": bytes(2000)}),
    "large manual": zipped({"manual.pdf": bytes(200_000), "game.bin": GAME}),
    "any name": zipped({"readme.txt": b"Hello", "GAME": GAME, ".DS_Store": bytes(6000)}),
    "two copies": zipped({"game.rom": GAME, "copy.rom": GAME}, zipfile.ZIP_STORED),
}
REFUSED = {
    "is a 7z archive; unpack": b"7z\xbc\xaf\x27\x1c\0\4",
    "is a rar archive": b"Rar!\x1a\x07\x01\0",
    "is a gzip archive": gzip.compress(GAME),
    "is a bzip2 archive": bz2.compress(GAME),
    "is a xz archive": lzma.compress(GAME, preset=0),
    "is a tar archive": tarred(),
    "holds a zip archive": zipped({"inner.zip": zipped({"game.rom": GAME})}),
    "empty archive": zipped({}),
    r"more than one ROM \(a.rom, b.rom\)": zipped({"a.rom": GAME, "b.rom": GAME[::-1]}),
    "over 0.1 MB": zipped({"game.rom": bytes(100_001)}),
    "password": patched(zipped({"game.rom": GAME}), 8, b"\x01"),
    "Deflate": zipped({"game.rom": GAME}, zipfile.ZIP_BZIP2),
    "cannot unzip": zipped({"game.rom": GAME})[:-30],
}


@pytest.mark.parametrize("form", READABLE)
def test_the_game_is_found(read, form):
    assert read(READABLE[form]) == GAME


@pytest.mark.parametrize("cause", REFUSED)
def test_anything_else_is_refused_with_its_cause(read, cause):
    with pytest.raises(UserError, match=cause):
        read(REFUSED[cause])


def test_a_mutated_zip_gives_the_game_or_one_line(read, mutations):
    outcomes = set()
    for data in mutations(zipped({"a/game.rom": GAME}), 1000):
        try:
            outcomes.add(read(data) in (GAME, data))  # With no signature, it is a bare file.
        except UserError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_false_size_does_not_get_past_the_limit(read):
    data = patched(zipped({"game.rom": bytes(20_000_000)}), 24, (1000).to_bytes(4, "little"))
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="cannot unzip"):
            read(data)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
