"""Watch, check, compare and tune the agents of every installed game."""

from pathlib import Path

from shared.command.demo import demo
from shared.command.doctor import doctor
from shared.command.evaluate import evaluate
from shared.command.report import report
from shared.command.sweep import sweep
from shared.errors import Arguments, program, say
from shared.flags import run_subcommand
from shared.runs import Run


def ship(run: Path, destination: Path) -> None:
    """Copy what is needed to play a run's model, without its checkpoint, events or logs.

    Args:
        run: A run folder.
        destination: A new folder, such as zork/models/mine.
    """
    Run.open(run).ship(destination)
    say(f"Shipped {run} to {destination}.")


@program
def main(argv: Arguments) -> None:
    """Run one of the commands."""
    run_subcommand([demo, doctor, evaluate, report, ship, sweep], argv, __doc__)
