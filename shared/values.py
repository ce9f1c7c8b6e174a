"""Typed values from TOML, JSON and flags, and tables of them by dotted name."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from shared.errors import UserError
from shared.sharing import as_typed


def to_table(settings: object) -> dict[str, Any]:
    """Settings as nested JSON values."""
    table: dict[str, Any] = msgspec.to_builtins(settings, enc_hook=_plain)
    return table


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested table as one level of dotted names."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of ``flatten``."""
    table: dict[str, Any] = {}
    for dotted, value in flat.items():
        *parents, name = dotted.split(".")
        part = table
        for parent in parents:
            part = part.setdefault(parent, {})
            if not isinstance(part, dict):
                raise UserError(f"{parent} is given a value, and is a table in {dotted}")
        part[name] = value
    return table


def convert(value: Any, kind: Any, source: object, name: str = "", *, strict: bool = True) -> Any:
    """A value as its type, within the type's bounds. Unless ``strict``, text may be a number."""
    try:
        typed = msgspec.convert(value, kind, strict=strict, dec_hook=_path)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $")
        if problem.startswith("Invalid enum value"):
            for part in re.findall(r"\.(\w+)", place):
                kind = get_type_hints(kind)[part]
            problem = f"choose from {', '.join(map(str, choices(kind)))}"
        where = f"{name}{place}".lstrip(".") or "a setting"
        raise UserError(f"{source}: bad value for {where}: {problem}") from None
    for where, each in flatten(to_table({name: typed})).items():
        if isinstance(each, float) and not math.isfinite(each):
            raise UserError(f"{source}: {where.lstrip('.')} is {each}; give a finite number")
    return typed


def choices(kind: Any) -> list[object]:
    """The values of the ``Literal`` in a type, if it has one."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for part in get_args(kind) for choice in choices(part)]


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return as_typed(value)
    raise UserError(f"a setting cannot be a {type(value).__name__}; give a number, text or a path")


def _path(kind: type[Path], value: str) -> Path:
    if "\0" in str(value):
        raise ValueError("a path cannot hold a null character")
    return kind(os.path.expanduser(value))
