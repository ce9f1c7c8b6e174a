"""Settings as dataclasses: a preset, then a TOML file, then flags, each over the last."""

import dataclasses
import difflib
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import psutil

from shared.display import has_display
from shared.errors import Arguments, UserError
from shared.files import check_output, read_text
from shared.flags import to_keywords
from shared.runs import CONFIG, Run
from shared.values import convert, flatten, to_table

FIRST_UNUSED_SEED = 1_000_000
"""Episodes from this seed up are never used in training or model selection."""

# Field types whose range is checked in files and flags alike.
Count = Annotated[int, msgspec.Meta(ge=1)]
Whole = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
EpisodeSeed = Annotated[int, msgspec.Meta(ge=0, le=2_000_000_000)]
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
    """Start a new run from the weights in this run folder, shipped model, zip or hf://user/repo."""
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
    track: Literal["none", "wandb"] = "none"
    """Send the settings and the metrics to Weights & Biases too."""
    watch: bool = False
    """Show the latest policy playing while it trains. What is learned stays the same."""


@dataclass
class PlaySettings:
    """What every ``play.py`` takes. A game adds ``policy`` and its own fields in a subclass."""

    model: Path | None = None
    """A run folder, a shipped model's name, a zip or hf://user/repo. It also supplies the task."""
    episodes: Annotated[int, msgspec.Meta(ge=1, le=MOST_EPISODES)] = 1
    """How many episodes to play."""
    seed: EpisodeSeed = FIRST_UNUSED_SEED
    """Episode i uses this seed plus i. Training never sees seeds from 1000000 up."""
    headless: bool = False
    """No live view, full speed."""
    workers: Workers = 1
    """How many processes share headless episodes. The result is the same."""
    fullscreen: bool = False
    """Fill the screen."""
    speed: Positive = 1.0
    """A multiple of the game's own pace."""
    loop: bool = False
    """Play on until stopped."""
    record: Path | None = None
    """Record to this .mp4 or .gif file; a text game also takes .txt, for a transcript."""
    json: Path | None = None
    """Write the result, with every episode, to this file."""


Settings = TypeVar("Settings")
Train = TypeVar("Train", bound=TrainSettings)

PLACES = ("config", "out", "resume", "watch")
"""Flags that say where things are, or what to show. They are not stored with a run."""
RUN_FLAGS = ("resume", "init", "model")
FREE_ON_RESUME = ("steps", "minutes", "workers", "device", "track")


def override(settings: Settings, changes: Mapping[str, Any], source: object) -> Settings:
    """A copy with the changes made and every value checked. Errors name ``source``."""
    changed: Settings = convert(_merged(settings, changes, source), type(settings), source)
    return changed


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


def parse_flags(defaults: Settings, argv: Arguments) -> Settings:
    """The flags laid over a dataclass of defaults."""
    return from_keywords(defaults, to_keywords(defaults, argv))


def from_keywords(defaults: Settings, keywords: Mapping[str, Any]) -> Settings:
    """The keywords laid over a dataclass of defaults. The outputs of play are checked."""
    settings = override(defaults, to_table(keywords), "settings")
    if isinstance(settings, PlaySettings):
        for output in filter(None, (settings.json, settings.record)):
            check_output(output)
    return settings


def chosen(game: str, name: str, keywords: Mapping[str, Any], allowed: Sequence[str]) -> str | None:
    """A choice such as the task, which decides what the other settings are, if any is made.

    It comes from the keywords, or else from their config file, or else from the run they name.
    """
    value = keywords.get(name)
    if value is None and (config := keywords.get("config")):
        value = read_toml(Path(os.path.expanduser(config))).get(name)
    if value is None and (run := next(filter(None, map(keywords.get, RUN_FLAGS)), None)):
        value = Run.find(run, game).config["settings"].get(name)
    if value not in (None, *allowed):
        raise UserError(f"there is no {name} called {value}; choose from {', '.join(allowed)}")
    return value


def parse_training(
    game: str, defaults: Train, preset: Callable[[Train], Train], argv: Arguments
) -> Train:
    """``resolve_training`` for a command line."""
    return resolve_training(game, defaults, preset, to_keywords(defaults, argv))


def resolve_training(
    game: str,
    defaults: Train,
    preset: Callable[[Train], Train],
    keywords: Mapping[str, Any],
    free: Sequence[str] = (),
) -> Train:
    """The settings of a training run.

    ``preset`` is shown the user's choices (task, preset and so on) and returns the recipe for
    them, with its step or time limit. The config file and the keywords are then laid over that.
    ``free`` names the game's own settings that a resume may change, such as a port.
    """
    given = from_keywords(defaults, keywords)
    if given.watch and not has_display():
        raise UserError("there is no display for --watch; use game-agents timelapse afterwards")
    changes: dict[str, Any] = {}
    if given.resume:
        if given.out or given.config:
            raise UserError("--resume keeps the run's folder and settings; drop --out and --config")
        run = Run.open(given.resume, game)
        base = override(defaults, run.config["settings"], run.path / CONFIG)
    else:
        changes = read_toml(given.config) if given.config else {}
        if misplaced := [name for name in PLACES if name in changes]:
            raise UserError(f"{given.config}: give {misplaced[0]} as the flag --{misplaced[0]}")
        base = preset(from_keywords(override(defaults, changes, given.config), keywords))

    unlimited = dataclasses.replace(base, steps=None, minutes=None)
    settings = from_keywords(override(unlimited, changes, given.config), keywords)
    if settings.steps is None and settings.minutes is None:
        settings.steps, settings.minutes = base.steps, base.minutes

    if given.resume:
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
    stored, known = dict(run.config["settings"]), to_table(defaults).get("rewards")
    if isinstance(stored.get("rewards"), dict) and isinstance(known, dict):
        stored["rewards"] = {key: term for key, term in stored["rewards"].items() if key in known}
    return override(defaults, stored, run.path / CONFIG)
