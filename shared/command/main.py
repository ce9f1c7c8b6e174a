"""Watch, check, compare and tune the agents of every installed game."""

from shared.command.demo import demo
from shared.command.doctor import doctor
from shared.command.evaluate import evaluate
from shared.command.report import report
from shared.command.sweep import sweep
from shared.command.timelapse import timelapse
from shared.errors import Arguments, program
from shared.flags import run_subcommand
from shared.sharing.shipping import ship


@program
def main(argv: Arguments) -> None:
    """Run one of the commands."""
    run_subcommand([demo, doctor, evaluate, report, ship, sweep, timelapse], argv, __doc__)
