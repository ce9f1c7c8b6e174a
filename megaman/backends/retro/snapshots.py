"""The save states of stable-retro's NES core, FCEUmm."""

from collections.abc import Iterator

SIGNATURE, HEADER_SIZE = b"FCS", 16
SIZES = {"RAM": 0x800, "PC": 2, "A": 1, "X": 1, "Y": 1, "S": 1, "P": 1}
"""Of the processor's fields."""


def read_fields(snapshot: bytes) -> dict[str, bytes]:
    """A state's fields by name. The core itself can hang on one whose lengths do not add up.

    After the header come sections, each with a tag of one byte. They hold fields, each with a
    name of four.
    """
    fields = {
        name.rstrip(b"\0").decode("latin-1"): value
        for _, section in _chunks(snapshot[HEADER_SIZE:], 1)
        for name, value in _chunks(section, 4)
    }
    declared = int.from_bytes(snapshot[4:8], "little") + HEADER_SIZE
    whole = all(len(fields.get(name, b"")) == size for name, size in SIZES.items())
    if not (snapshot.startswith(SIGNATURE) and declared == len(snapshot) and whole):
        raise ValueError("the save state is damaged, or another emulator's")
    return fields


def _chunks(data: bytes, name_size: int) -> Iterator[tuple[bytes, bytes]]:
    """Each is a name, a length of four bytes, and that many more."""
    at = 0
    while at < len(data):
        first = at + name_size + 4
        end = first + int.from_bytes(data[first - 4 : first], "little")
        if end > len(data):
            raise ValueError("the save state is damaged, or another emulator's")
        yield data[at : at + name_size], data[first:end]
        at = end
