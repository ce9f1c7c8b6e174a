"""Showdown's packed and JSON teams, turned into the lines of its text export."""

import re

import msgspec

FIELDS = 11
"""Bars in a packed Pokémon: name|species|item|ability|moves|nature|EVs|gender|IVs|shiny|level|."""
PACKED_SET = re.compile(rf"((?:[^|]*\|){{{FIELDS}}})[^]|]*(?:\]|$)")
JSON_START = re.compile(r'\s*\[\s*\{\s*"')
STATS = ("HP", "Atk", "Def", "SpA", "SpD", "Spe")
"""In the packed order."""


class _Set(msgspec.Struct):
    """What matters in Generation 1 of one Pokémon in a JSON team."""

    name: str = ""
    species: str = ""
    moves: list[str] = msgspec.field(default_factory=list)
    level: int | None = None
    evs: dict[str, int] | None = None
    ivs: dict[str, int] | None = None


def is_packed(text: str) -> bool:
    """Whether the text is a whole team in either form. A nickname may hold a bar or two."""
    return text.count("|") > 4 or JSON_START.match(text) is not None


def export_lines(text: str) -> list[str]:
    """The same team as lines. Raises ValueError if it is not whole."""
    return _from_json(text) if JSON_START.match(text) else _from_packed(text)


def _from_json(text: str) -> list[str]:
    try:
        team = msgspec.json.decode(text, type=list[_Set])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"this is not a whole JSON team ({error}); export it again") from None
    lines = []
    for each in team:
        evs, ivs = (
            [str(table.get(stat.lower(), "")) for stat in STATS] if table else []
            for table in (each.evs, each.ivs)
        )
        lines += _lines(each.species or each.name, each.moves, str(each.level or ""), evs, ivs)
    return lines


def _from_packed(text: str) -> list[str]:
    if text.count("|") % FIELDS == 1:  # The team builder stores "format]team's name|" in front.
        text = text.partition("|")[2]
    lines = []
    while text:
        if not (found := PACKED_SET.match(text)):
            raise ValueError("this packed team is cut short or damaged; copy it again, on one line")
        name, species, _, _, moves, _, evs, _, ivs, _, level, _ = found[1].split("|")
        spreads = (field.split(",") if field else [] for field in (evs, ivs))
        lines += _lines(species or name, moves.split(","), level, *spreads)
        text = text[found.end() :]
    return lines


def _lines(species: str, moves: list[str], level: str, evs: list[str], ivs: list[str]) -> list[str]:
    lines = [f"({species})", f"Level: {level or 100}"]
    for key, amounts, blank in (("EVs", evs, 0), ("IVs", ivs, 31)):
        parts = (f"{amount or blank} {stat}" for amount, stat in zip(amounts, STATS, strict=False))
        lines.append(f"{key}: {' / '.join(parts)}")
    return [*lines, *(f"Move: {move}" for move in moves)]
