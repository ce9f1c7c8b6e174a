"""A sweep file: the game, the seeds and the settings to search, and Optuna's next choice."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from shared.errors import UserError
from shared.settings import FIRST_UNUSED_SEED, PLACES, Count, read_toml
from shared.values import flatten

Choice = str | bool | int | float
Seed = Annotated[int, msgspec.Meta(ge=0, lt=FIRST_UNUSED_SEED)]

MOST_RUNS = 10_000
FIRST_SELECTION_SEED = 900_000
"""A search picks a winner, so its episodes stay clear of the seeds that results are given on."""


class Range(msgspec.Struct, forbid_unknown_fields=True):
    """Whole numbers if both ends are whole, and real numbers otherwise."""

    low: int | float
    high: int | float
    log: bool = False

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError("low must be less than high, and both finite")
        if self.log and self.low <= 0:
            raise ValueError("a log range must start above 0")


class Trial(msgspec.Struct):
    """One choice of the searched settings, and its mean over the seeds once they have all run."""

    values: dict[str, Choice]
    merit: float | None = None


class Plan(msgspec.Struct, forbid_unknown_fields=True):
    """The keys of a sweep file. Names in ``settings`` and ``search`` are dotted."""

    game: Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9_]*$")]
    seeds: Annotated[list[Seed], msgspec.Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: [0]
    )
    trials: Count | None = None
    episodes: Annotated[int, msgspec.Meta(ge=1, le=FIRST_UNUSED_SEED - FIRST_SELECTION_SEED)] = 20
    objective: Literal["mean_score", "success_rate"] = "mean_score"
    play_flags: list[str] = msgspec.field(default_factory=list)
    settings: dict[str, Any] = msgspec.field(default_factory=dict)
    search: dict[str, Annotated[list[Choice], msgspec.Meta(min_length=1)] | Range] = msgspec.field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        if bool(self.search) != bool(self.trials):
            raise ValueError("trials and [search] go together; give both or neither")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds holds a seed twice")
        if self.trial_count * len(self.seeds) > MOST_RUNS:
            raise ValueError(f"a sweep makes at most {MOST_RUNS:,} runs; use fewer trials or seeds")
        for name in [*self.settings, *self.search]:
            if name in (*PLACES, "seed"):
                raise ValueError(f"the sweep sets {name} itself; remove it")
            if name in self.settings and name in self.search:
                raise ValueError(f"{name} is in both [settings] and [search]; remove one")
            for other in [*self.settings, *self.search]:
                if other.startswith(f"{name}."):
                    raise ValueError(f"{name} is given a value, and is a table in {other}")

    @property
    def trial_count(self) -> int:
        """A sweep over seeds alone is one trial."""
        return self.trials or 1

    @property
    def first_episode_seed(self) -> int:
        """Where each run's evaluation starts."""
        return FIRST_SELECTION_SEED if self.search else FIRST_UNUSED_SEED

    def propose(self, earlier: Sequence[Trial]) -> Trial:
        """The next trial. The study is rebuilt from the trials, so nothing else has to be kept."""
        import optuna
        from optuna.trial import TrialState, create_trial

        space = {name: _distribution(span) for name, span in self.search.items()}
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            seed=len(earlier), n_startup_trials=min(max(self.trial_count // 3, 3), 10)
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in earlier:
            state = TrialState.RUNNING if trial.merit is None else TrialState.COMPLETE
            study.add_trial(
                create_trial(
                    params=trial.values, distributions=space, value=trial.merit, state=state
                )
            )
        return Trial(self._untried(study.ask(space).params, earlier))

    def _untried(self, values: dict[str, Choice], earlier: Sequence[Trial]) -> dict[str, Choice]:
        """These values or, if they have been tried, the next that have not, while any are left."""
        axes: list[Sequence[Choice]] = []
        for name, span in self.search.items():
            value, others = values[name], span if isinstance(span, list) else []
            if isinstance(span, Range) and isinstance(value, int):
                near = (value + way * gap for gap in range(len(earlier) + 1) for way in (1, -1))
                others = [each for each in near if span.low <= each <= span.high]
            axes.append([value, *(each for each in others if each != value)])
        tried = {tuple(trial.values[name] for name in self.search) for trial in earlier}
        untried = (choice for choice in itertools.product(*axes) if choice not in tried)
        return dict(zip(self.search, next(untried, ()), strict=False)) or values


def read_plan(path: Path) -> Plan:
    """Read and check a sweep file, of at most 1 MB."""
    table = read_toml(path, "sweep file")
    if isinstance(table.get("settings"), dict):
        table["settings"] = _underscored(flatten(table["settings"]))
    if isinstance(table.get("search"), dict):
        table["search"] = _underscored(_spans(table["search"]))
    try:
        return msgspec.convert(table, Plan)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").replace(" - at $.", ", in ")
        raise UserError(f"{path}: {problem}") from None


def _underscored(table: dict[str, Any]) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in table.items()}


def _spans(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Like ``flatten``, but a table with ``low`` or ``high`` is a range and stays whole."""
    spans: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, dict) and not {"low", "high"} & value.keys()
        spans |= _spans(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return spans


def _distribution(span: list[Choice] | Range) -> Any:
    from optuna import distributions

    if isinstance(span, list):
        return distributions.CategoricalDistribution(span)
    if isinstance(span.low, int) and isinstance(span.high, int):
        return distributions.IntDistribution(span.low, span.high, log=span.log)
    return distributions.FloatDistribution(span.low, span.high, log=span.log)
