"""Command lines, made from a dataclass's fields or a function's parameters and their docstrings.

Flags become the keywords that the Python interface takes, and keywords become flags again.
"""

import argparse
import dataclasses
import difflib
import importlib.metadata
import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args, get_type_hints

import docstring_parser
import msgspec
from docstring_parser.attrdoc import AttributeDocstrings

from shared.errors import Arguments, UserError
from shared.values import choices, convert, flatten, nest, to_table

CHOOSERS = ("task", "agent", "preset", "backend", "network", "model", "config", "resume", "init")
"""The flags that can decide which other flags there are."""
NUMBER = r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d+)?"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        self.flags: list[str] = []
        self.add_argument("--version", action="version", version=version())

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see --help)")

    def read(self, argv: Arguments) -> dict[str, Any]:
        given, unknown = self.parse_known_args(_spelled(argv))
        if unknown:
            near = difflib.get_close_matches(unknown[0], self.flags, n=1)
            cure = f"did you mean {near[0]}?" if near else "--help lists the flags"
            raise UserError(f"unrecognized {' '.join(unknown)}; {cure}")
        return vars(given)

    def offer(self, name: str, kind: Any, default: Any, text: str | None) -> None:
        """Add a flag, or a positional argument if it has no default, or a dataclass's flags."""
        if dataclasses.is_dataclass(default):
            self.offer_fields(default, f"{name}.")
            return
        flag, text = _flag(name), " ".join((text or "").split()).replace("%", "%%")
        info = msgspec.inspect.type_info(kind)
        if isinstance(info, msgspec.inspect.Metadata):
            info = info.type
        several = isinstance(info, msgspec.inspect.CollectionType | msgspec.inspect.TupleType)
        options: dict[str, Any] = {"nargs": "*" if several else None, "help": text}
        if default is inspect.Parameter.empty:
            self.add_argument(name, metavar=name.upper(), default=[], **options)
            return
        self.flags.append(flag)
        if isinstance(default, bool):
            on = f"{text} (default: {'on' if default else 'off'})"
            self.add_argument(flag, dest=name, action="store_true", help=on)
            off = None if default else argparse.SUPPRESS
            self.add_argument(_flag(name, "no-"), dest=name, action="store_false", help=off)
            return
        if default not in (None, (), ""):
            shown = " ".join(map(str, default)) if several else str(default)
            options["help"] += f" (default: {shown.replace('%', '%%')})"
        listed = ",".join(map(str, choices(kind)))
        metavar = f"{{{listed}}}" if listed else name.rpartition("_")[2].rpartition(".")[2].upper()
        self.add_argument(flag, dest=name, metavar=metavar, **options)

    def offer_fields(self, defaults: Any, prefix: str = "") -> None:
        kinds = get_type_hints(type(defaults), include_extras=True)
        texts: dict[str, str] = {}
        for base in reversed(type(defaults).__mro__[:-1]):
            found = AttributeDocstrings().get_attr_docs(base)
            texts |= {name: text for name, (text, *_) in found.items()}
        for name in (field.name for field in dataclasses.fields(defaults)):
            self.offer(prefix + name, kinds[name], getattr(defaults, name), texts.get(name))


def version() -> str:
    """What ``--version`` prints."""
    return f"game-agents {importlib.metadata.version('game-agents')}"


def peek(argv: Arguments) -> dict[str, Any]:
    """Those of ``CHOOSERS`` that a command line gives."""
    parser = _Parser(add_help=False)
    for name in CHOOSERS:
        parser.add_argument(_flag(name), nargs="?")
    return vars(parser.parse_known_args(_spelled(argv))[0])


def to_keywords(defaults: object, argv: Arguments) -> dict[str, Any]:
    """The fields of a dataclass that a command line gives, checked, with tables as dicts."""
    parser = _Parser(usage="%(prog)s [options]")
    parser.offer_fields(defaults)
    keywords = {}
    for name, text in parser.read(argv).items():
        kind: Any = type(defaults)
        for part in name.split("."):
            kind = get_type_hints(kind, include_extras=True)[part]
        keywords[name] = _typed(text, kind, name)
    return nest(keywords)


def to_flags(keywords: Mapping[str, Any]) -> list[str]:
    """The command line that gives these keywords."""
    flags = []
    for name, value in flatten(to_table(keywords)).items():
        if isinstance(value, bool):
            flags.append(_flag(name, "" if value else "no-"))
        elif isinstance(value, list | tuple):
            flags += [_flag(name), *map(str, value)]
        else:
            negative = str(value).startswith("-")
            flags += [f"{_flag(name)}={value}"] if negative else [_flag(name), str(value)]
    return flags


def run_subcommand(
    commands: Sequence[Callable[..., None]], argv: Arguments, description: str | None
) -> None:
    """Call the function that the command line names. Signatures and docstrings give the help.

    A parameter with no default is positional, and so is one before a ``/``.
    """
    parser = _Parser(description=description)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in commands:
        doc = docstring_parser.parse(command.__doc__ or "")
        name, texts = _flag(command.__name__)[2:], {p.arg_name: p.description for p in doc.params}
        own = subparsers.add_parser(name, help=doc.short_description, description=doc.description)
        own.set_defaults(command=command)
        kinds = get_type_hints(command, include_extras=True)
        for name, parameter in inspect.signature(command).parameters.items():
            if parameter.kind == parameter.POSITIONAL_ONLY:
                own.add_argument(name, nargs="?", metavar=name.upper(), help=texts.get(name))
            else:
                own.offer(name, kinds[name], parameter.default, texts.get(name))
        parser.flags += own.flags
    given = nest(parser.read(argv))
    command = given.pop("command")
    kinds, call = get_type_hints(command, include_extras=True), inspect.signature(command)
    bound = call.bind_partial()
    bound.apply_defaults()
    for name, text in given.items():
        if isinstance(text, dict):
            text = to_table(bound.arguments[name]) | text
        bound.arguments[name] = _typed(text, kinds[name], name)
    command(*bound.args, **bound.kwargs)


def _typed(text: Any, kind: Any, name: str) -> Any:
    """A flag's words as its type. Numbers may be typed as Python takes them, such as 1_000."""
    if isinstance(text, str) and re.fullmatch(NUMBER, text) and not _takes_text(kind):
        text = int(text) if re.fullmatch(r"[+-]?[\d_]+", text) else float(text)
    return convert(None if text == "None" else text, kind, "flags", name, strict=False)


def _takes_text(kind: Any) -> bool:
    return kind in (str, Path) or isinstance(kind, str) or any(map(_takes_text, get_args(kind)))


def _flag(name: str, prefix: str = "") -> str:
    table, dot, last = name.replace("_", "-").rpartition(".")
    return f"--{table}{dot}{prefix}{last}"


def _spelled(argv: Arguments) -> list[str]:
    """The words, with hyphens for any underscores in the flags' names."""
    words: list[str] = []
    for word in sys.argv[1:] if argv is None else argv:
        name, equals, value = word.partition("=")
        if words and word.startswith("-") and "e" in word.lower() and re.fullmatch(NUMBER, word):
            words[-1] += f"={word}"  # argparse would take -1e-3 for a flag.
        else:
            words.append(name.replace("_", "-") + equals + value if word[:2] == "--" else word)
    return words
