"""The run folder: its settings, its best model and its latest checkpoint."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shared.checkpoints import Tree, load_tree, save_tree, tree_checksum
from shared.errors import UserError
from shared.files import MEGABYTE, read_text, replacing, write_text

FORMAT = 1

CONFIG = "config.json"
MODEL = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"
METRICS = "metrics.csv"
CURVES = "curves.png"
RESULT = "result.json"

MODEL_LIMIT = 500 * MEGABYTE
CHECKPOINT_LIMIT = 16_000 * MEGABYTE
SHIPPED_LIMIT = 5 * MEGABYTE


@dataclass
class Run:
    """A run folder and the contents of its ``config.json``."""

    path: Path
    config: dict[str, Any]
    loaded: dict[str, Any] | None = None
    """The ``step`` and ``checksum`` of the model that ``load_model`` last gave."""

    @classmethod
    def open(cls, path: Path, game: str | None = None) -> "Run":
        """Open a folder that may have come from anyone; with ``game``, only one of that game's."""
        if not (path / CONFIG).exists():
            raise UserError(f"{path} is not a run folder: it has no {CONFIG}; check the path")
        run = cls(path, {})
        with run.reading():
            run.config = json.loads(read_text(run.file(CONFIG), "run config"))
            if run.config["format"] != FORMAT:
                raise UserError(
                    f"{path} has format {run.config['format']}, and this release reads "
                    f"format {FORMAT}; upgrade game-agents"
                )
            if not isinstance(run.config["settings"], dict):
                raise ValueError("its settings are not a table")
            if game not in (run.game, None):
                raise UserError(f"{path} is a {run.game} run; give a {game} one")
        return run

    @property
    def game(self) -> str:
        """The game that the run belongs to."""
        return str(self.config["game"])

    @property
    def status(self) -> str:
        """How training ended: "finished", "stopped", "diverged", or else "unfinished"."""
        return str(self.config.get("status", "finished"))

    def file(self, name: str) -> Path:
        """The path of a file in the folder. A link that leads outside it is refused."""
        path = self.path / name
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path)):
            raise UserError(f"{path} leads outside its run folder; put the file itself there")
        return path

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Blame the folder when its contents turn out not to have the expected structure."""
        try:
            yield
        except (
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            RecursionError,
            OverflowError,
        ) as error:
            raise UserError(
                f"the run in {self.path} is damaged ({type(error).__name__}: {error}); "
                "copy it again or train a new one"
            ) from error

    def save_config(self) -> None:
        """Write ``config.json``."""
        write_text(self.file(CONFIG), json.dumps(self.config, indent=2) + "\n")

    def save_model(
        self, model: Tree, step: int, merit: list[float] | None, closing: bool = False
    ) -> None:
        """Write the model that ``play.py`` uses, with the figures that it was chosen by.

        ``closing`` marks weights that were judged only because training ended there.
        """
        record = {"model": model, "step": step, "merit": merit, "closing": closing}
        save_tree(self.file(MODEL), record)

    def load_model_record(self) -> Tree:
        """What ``save_model`` wrote: ``model``, ``step`` and ``merit``."""
        return load_tree(self.file(MODEL), "model", MODEL_LIMIT)

    def load_model(self) -> Tree:
        """The best model. Use it inside ``reading``."""
        with self.reading():
            record = self.load_model_record()
            self.loaded = {"step": int(record["step"]), "checksum": tree_checksum(record["model"])}
            return dict(record["model"])

    def save_checkpoint(self, checkpoint: Tree) -> None:
        """Replace the checkpoint."""
        save_tree(self.file(CHECKPOINT), checkpoint)

    def load_checkpoint(self) -> Tree:
        """The last whole checkpoint."""
        if not self.file(CHECKPOINT).exists():
            raise UserError(f"{self.path} has no checkpoint; start from its weights with --init")
        return load_tree(self.file(CHECKPOINT), "checkpoint", CHECKPOINT_LIMIT)

    def ship(self, destination: Path) -> None:
        """Copy what is needed to play and to judge the model: no checkpoint, events or logs."""
        self.load_model()
        if (size := self.file(MODEL).stat().st_size) > SHIPPED_LIMIT:
            raise UserError(
                f"the model takes {size / MEGABYTE:.1f} MB, and a shipped one may take "
                f"{SHIPPED_LIMIT // MEGABYTE}; train a smaller network"
            )
        check_unused(destination, "choose another folder or delete it")
        with replacing(destination) as partial:
            partial.mkdir()
            for name in (CONFIG, MODEL, METRICS, CURVES):
                if self.file(name).exists():
                    shutil.copyfile(self.file(name), partial / name)


def check_unused(path: Path, cure: str) -> None:
    """Refuse to write a run over anything but an empty folder."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} is already in use; {cure}")
