"""The command: reads, plays if asked, and answers in the terminal and in the page."""

from pathlib import Path

from shared.command.report.contenders import sort_into_contests
from shared.command.report.entries import Inputs, group_by_settings
from shared.command.report.page import render
from shared.command.report.playing import keeping_folder, play
from shared.command.report.verdict import Answer
from shared.errors import UserError, say
from shared.files import check_output, write_text
from shared.settings import Whole, Workers


def report(
    runs: list[str], out: Path = Path("report.html"), episodes: Whole = 0, workers: Workers = 1
) -> None:
    """Say which agent is better, and write the evidence and the curves as one HTML page.

    Args:
        runs: Runs, as --model takes them; result files of play.py --json; or folders of either.
        out: The page to write.
        episodes: Play each run on this many unused seeds, record the first, and keep both. By
            default the page takes the results and recordings that the run folders hold.
        workers: How many processes play those episodes.
    """
    if not runs:
        raise UserError("name a run or a result, as in: game-agents report runs/a random.json")
    check_output(out, ".html", ".htm")
    inputs = Inputs.read(runs)
    if episodes:
        flags: list[object] = ["--workers", workers] if workers > 1 else []
        sound = [entry for entry in inputs.entries if entry.status != "diverged"]
        for entry, folder in [(entry, keeping_folder(entry, out)) for entry in sound]:
            play(entry, episodes, folder, flags)

    groups = group_by_settings(inputs.entries)
    answer = Answer(*sort_into_contests(inputs, groups))
    say(str(answer))
    write_text(out, render(answer, groups))
    say(f"Wrote {out}.")
