"""Settings as dataclasses: a preset, then a TOML file, then flags, each over the last."""

import contextlib
import dataclasses
import difflib
import functools
import io
import math
import os
import re
import sys
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
import psutil
import tyro

from shared.errors import Arguments, UserError
from shared.files import check_output, read_text
from shared.runs import CONFIG, Run

FIRST_UNUSED_SEED = 1_000_000
"""Episodes from this seed up are never used in training or model selection."""

# Field types whose range is checked in files and flags alike.
Count = Annotated[int, msgspec.Meta(ge=1)]
Whole = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Workers = Annotated[int, msgspec.Meta(ge=1, le=256)]

MOST_EPISODES = 1_000_000


@dataclass
class TrainSettings:
    """What every ``train.py`` takes. A game adds its own fields in a subclass."""

    preset: Literal["default", "classic"] = "default"
    """classic is the original project's recipe; default is our best."""
    config: Path | None = None
    """A TOML file that overrides the preset. Flags override both."""
    out: Path | None = None
    """The new run folder. By default, a dated one under runs/."""
    resume: Path | None = None
    """Go on with this run folder, keeping its settings."""
    init: Path | None = None
    """Start a new run from the weights in this run folder."""
    steps: Count | None = None
    """Stop at this many steps in all. Given alone, it lifts the preset's time limit."""
    minutes: Positive | None = None
    """Stop after this many minutes in all. Given alone, it lifts the preset's step limit."""
    seed: Annotated[int, msgspec.Meta(ge=0, lt=FIRST_UNUSED_SEED)] = 0
    """Seeds the weights, the exploration and the training episodes."""
    workers: Workers = 1
    """How many processes or threads do the work."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the network learns."""


@dataclass
class PlaySettings:
    """What every ``play.py`` takes. A game adds ``policy`` and its own fields in a subclass."""

    model: Path | None = None
    """A run folder, which also supplies the task. By default, a shipped model."""
    episodes: Annotated[int, msgspec.Meta(ge=1, le=MOST_EPISODES)] = 1
    """How many episodes to play."""
    seed: Annotated[int, msgspec.Meta(ge=0, le=2_000_000_000)] = FIRST_UNUSED_SEED
    """Episode i uses this seed plus i. Training never sees seeds from 1000000 up."""
    headless: bool = False
    """No live view, full speed."""
    fullscreen: bool = False
    """Fill the screen."""
    speed: Positive = 1.0
    """A multiple of the game's own pace."""
    loop: bool = False
    """Play on until stopped."""
    record: Path | None = None
    """Record to this .mp4 or .gif file; a text game writes a transcript."""
    json: Path | None = None
    """Write the result, with every episode, to this file."""


Settings = TypeVar("Settings")
Train = TypeVar("Train", bound=TrainSettings)

PLACES = ("config", "out", "resume")
"""Flags that say where things are. They are not settings of a run, and are not stored."""
FREE_ON_RESUME = ("steps", "minutes", "workers", "device")


def to_table(settings: object) -> dict[str, Any]:
    """Settings as nested JSON values."""
    table: dict[str, Any] = msgspec.to_builtins(settings, enc_hook=Path.as_posix)
    return table


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested table as one level of dotted names."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def override(settings: Settings, changes: Mapping[str, Any], source: object) -> Settings:
    """A copy with the changes made and every value checked. Errors name ``source``."""
    table = _merged(settings, changes, source)
    for name, value in flatten(table).items():
        if isinstance(value, float) and not math.isfinite(value):
            raise UserError(f"{source}: {name} is {value}; give a finite number")
    try:
        return msgspec.convert(table, type(settings), dec_hook=_path)
    except msgspec.ValidationError as error:
        problem, _, name = str(error).replace("`", "").partition(" - at $.")
        if problem.startswith("Invalid enum value"):
            problem = f"choose from {', '.join(map(str, _choices(settings, name)))}"
        raise UserError(f"{source}: bad value for {name or 'a setting'}: {problem}") from None


def _path(kind: type[Path], value: str) -> Path:
    if "\0" in value:
        raise ValueError("a path cannot hold a null character")
    return kind(os.path.expanduser(value))


def _choices(settings: object, name: str) -> list[object]:
    """The values in the ``Literal`` of a dotted setting."""

    def literals(kind: Any) -> list[object]:
        if get_origin(kind) is Literal:
            return list(get_args(kind))
        return [choice for part in get_args(kind) for choice in literals(part)]

    kind = type(settings)
    for part in re.sub(r"\[.*?]", "", name).split("."):
        kind = get_type_hints(kind)[part]
    return literals(kind)


def check_memory(size: float, what: str) -> None:
    """Refuse ``what``, which takes ``size`` bytes, if this machine's memory could not hold it."""
    if size > (total := psutil.virtual_memory().total):
        raise UserError(
            f"{what} would take {size / 1e9:,.1f} GB, and this machine has {total / 1e9:.0f} GB; "
            "make it smaller"
        )


def _merged(
    settings: object, changes: Mapping[str, Any], source: object, prefix: str = ""
) -> dict[str, Any]:
    table = to_table(settings)
    for key, value in changes.items():
        name = key.replace("-", "_")
        if name not in table:
            known = {full.rpartition(".")[2]: full for full in flatten(table)}
            known |= {own: own for own in table}
            near = difflib.get_close_matches(name.lower(), known, n=1)
            cure = f"did you mean {prefix}{known[near[0]]}?" if near else "--help lists them"
            raise UserError(f"{source}: unknown setting {prefix}{key}; {cure}")
        part = getattr(settings, name)
        if dataclasses.is_dataclass(part) and isinstance(value, Mapping):
            value = _merged(part, value, source, f"{prefix}{name}.")
        table[name] = value
    return table


def read_toml(path: Path, kind: str = "config file") -> dict[str, Any]:
    """Read a user's TOML file, of at most 1 MB."""
    try:
        return tomllib.loads(read_text(path, kind))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None


def parse_command(target: Any, argv: Arguments, **options: Any) -> Any:
    """``tyro.cli``, with its complaints cut down to one line."""
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            return tyro.cli(
                target, args=argv, config=(tyro.conf.PositionalRequiredArgs,), **options
            )
    except SystemExit as stop:
        if not stop.code:
            raise
    text = re.sub(r"\x1b\[[0-9;]*m|╭.*╮|[─-╿]", " ", complaint.getvalue())
    words = re.split("For full helptext|Argument helptext|Got errors", text)[0].split()
    raise UserError(" ".join(words) + " (see --help)")


def run_subcommand(
    commands: Sequence[Callable[..., None]], argv: Arguments, description: str | None
) -> None:
    """Call the function that the command line names. Signatures and docstrings give the help."""

    def put_off(command: Callable[..., None]) -> Callable[..., functools.partial[None]]:
        @functools.wraps(command)
        def bind(*values: Any, **options: Any) -> functools.partial[None]:
            return functools.partial(command, *values, **options)

        return bind

    choices = [
        Annotated[Any, tyro.conf.subcommand(name.replace("_", "-"), constructor=put_off(command))]
        for name, command in ((command.__name__, command) for command in commands)
    ]
    choices.append(Annotated[None, tyro.conf.Suppress])  # A union needs two members.
    call = parse_command(Union[tuple(choices)], argv, description=description)  # noqa: UP007
    kinds = get_type_hints(call.func, include_extras=True)
    for name, value in call.keywords.items():
        try:
            if isinstance(value, Path):
                call.keywords[name] = _path(Path, str(value))
            if isinstance(value, int | float):
                msgspec.convert(value, kinds[name])
        except msgspec.ValidationError as error:
            raise UserError(f"bad value for {name}: {str(error).replace('`', '')}") from None
    call()


def parse_flags(defaults: Settings, argv: Arguments) -> Settings:
    """The flags laid over a dataclass of defaults."""
    flags = override(parse_command(type(defaults), argv, default=defaults), {}, "flags")
    if isinstance(flags, PlaySettings):
        for output in filter(None, (flags.json, flags.record)):
            check_output(output)
    return flags


def parse_training(
    game: str,
    defaults: Train,
    preset: Callable[[Train], Train],
    argv: Arguments,
    free: Sequence[str] = (),
) -> Train:
    """Resolve a ``train.py`` command line.

    ``preset`` is shown the user's choices (task, preset and so on) and returns the recipe for
    them, with its step or time limit. The config file and the flags are then laid over that.
    ``free`` names the game's own settings that a resume may change, such as a port.
    """
    argv = sys.argv[1:] if argv is None else argv
    flags = parse_flags(defaults, argv)
    changes: dict[str, Any] = {}
    if flags.resume:
        if flags.out or flags.config:
            raise UserError("--resume keeps the run's folder and settings; drop --out and --config")
        run = Run.open(flags.resume, game)
        base = override(defaults, run.config["settings"], run.path / CONFIG)
    else:
        changes = read_toml(flags.config) if flags.config else {}
        if misplaced := [name for name in PLACES if name in changes]:
            raise UserError(f"{flags.config}: give {misplaced[0]} as the flag --{misplaced[0]}")
        base = preset(parse_flags(override(defaults, changes, flags.config), argv))

    unlimited = dataclasses.replace(base, steps=None, minutes=None)
    settings = parse_flags(override(unlimited, changes, flags.config), argv)
    if settings.steps is None and settings.minutes is None:
        settings.steps, settings.minutes = base.steps, base.minutes

    if flags.resume:
        before = flatten(to_table(base))
        for name, value in flatten(to_table(settings)).items():
            if name not in (*PLACES, *FREE_ON_RESUME, *free) and value != before.get(name):
                raise UserError(
                    f"--resume keeps the run's settings, and its {name} is {before.get(name)}; "
                    "to change that, start a new run with --init"
                )
    return settings


def stored_settings(run: Run, defaults: Settings) -> Settings:
    """A run's settings, for play. One that was added after the run was made takes its default.

    A reward term that only the run's author had is left out, since no policy reads it.
    """
    stored, known = dict(run.config["settings"]), to_table(defaults)
    for name in ("reward", "rewards"):
        if isinstance(stored.get(name), dict) and isinstance(known.get(name), dict):
            stored[name] = {key: value for key, value in stored[name].items() if key in known[name]}
    return override(defaults, stored, run.path / CONFIG)
