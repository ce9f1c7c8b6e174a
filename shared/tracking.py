"""``train.py --track wandb``: a run's settings and its rows of metrics, in Weights & Biases."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shared.errors import UserError, require_extra, say
from shared.files import data_folder
from shared.runs import METRICS, TRACKED, Row, Run
from shared.sharing.contents import without_home

if TYPE_CHECKING:
    import wandb

PRIVATE: dict[str, Any] = {
    "silent": True,
    "console": "off",
    "host": "",
    "program": "train.py",
    "save_code": False,
    "disable_git": True,
    "symlink": False,
    "x_save_requirements": False,
    # Describing the machine includes a request to a cloud's metadata address.
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
}
"""The library's settings that keep it from sending more than it is given."""
ANSWER_SECONDS = 5
WAIT_SECONDS = 30
"""How long starting and finishing may each hold up a run."""


class Tracker:
    """Once it is made, no failure of the service stops the training."""

    def __init__(self, service: str) -> None:
        """Check the service, if there is one, before any work."""
        self._wanted = service == "wandb"
        self._tracked: wandb.Run | None = None
        if self._wanted:
            _connect()

    @contextmanager
    def following(self, run: Run, rows: list[Row]) -> Iterator[None]:
        """Go on with the run's tracked run, or else begin one with the rows so far."""
        if self._wanted:
            with self._guarded():
                self._start(run, rows)
        failed = True
        try:
            yield
            failed = False
        finally:
            if self._tracked:
                with self._guarded():
                    self._tracked.finish(exit_code=int(failed))

    def log(self, row: Row) -> None:
        """Send one row."""
        if self._tracked:
            with self._guarded():
                self._tracked.log(dict(row))

    def _start(self, run: Run, rows: list[Row]) -> None:
        import wandb

        folder = Path(os.environ.get("WANDB_DIR") or data_folder())
        folder.mkdir(parents=True, exist_ok=True)
        known = run.config.get(TRACKED)
        with _environment():
            self._tracked = tracked = wandb.init(
                project=wandb.setup().settings.project or "game-agents",
                id=known or secrets.token_hex(6),
                name=os.environ.get("WANDB_NAME") or run.name,
                config=without_home({"game": run.game} | run.config["settings"]),
                dir=folder,
                resume="allow",
                reinit="create_new",
                settings=wandb.Settings(
                    init_timeout=WAIT_SECONDS,
                    finish_timeout=WAIT_SECONDS,
                    finish_timeout_raises=True,
                    **PRIVATE,
                ),
            )
        # Its own step may never go back, and ours does in a resume after a crash.
        tracked.define_metric("*", step_metric="step")
        if not known:
            run.config[TRACKED] = tracked.id
            run.save_config()
            for row in rows:
                tracked.log(dict(row))
        if tracked.offline:
            say(f"Tracking offline, for wandb sync, in {tracked.settings.sync_dir}")
        elif not tracked.disabled:
            say(f"Tracking at {tracked.url}")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        import wandb

        try:
            yield
        except Exception as error:
            say(
                f"Tracking has stopped ({_redacted(error)}). {METRICS} gets every row all the same."
            )
            self._tracked = None
            # Else the library tries this as Python exits, and prints a traceback if it cannot.
            with suppress(Exception, SystemExit):
                if wandb.run is None:  # Its one process also serves a run of the user's own.
                    wandb.teardown(exit_code=1)


def _connect() -> None:
    require_extra("share", ["wandb"])
    os.environ["WANDB_ERROR_REPORTING"] = "false"  # Its telemetry too, and only this turns it off.
    import wandb

    cure = "or train with WANDB_MODE=offline or --track none"
    try:
        with _environment():
            mode = wandb.setup(wandb.Settings(**PRIVATE)).settings.mode
            ready = mode != "online" or wandb.run or wandb.login(prompt=False, verify=True)
    except (wandb.Error, ValueError) as error:
        raise UserError(
            f"cannot log in to Weights & Biases ({_redacted(error)}); "
            f"check the network and your key, {cure}"
        ) from None
    if not ready:
        raise UserError(f"--track wandb needs a key; run: wandb login, set WANDB_API_KEY, {cure}")


@contextmanager
def _environment() -> Iterator[None]:
    """While the library starts: a short wait, and no cluster for it to ask about this container."""
    changes = {"KUBERNETES_SERVICE_HOST": "", "WANDB_HTTP_TIMEOUT": str(ANSWER_SECONDS)}
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ |= changes
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ |= before


def _redacted(error: Exception) -> str:
    """An error's first line, which a server may have written, less anything as long as a key."""
    line = next(iter(str(error).splitlines()), type(error).__name__)
    return re.sub(r"[\w-]{40,}", "...", line)[:200]
