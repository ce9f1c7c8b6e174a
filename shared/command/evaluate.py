"""``game-agents evaluate``: measures the shipped models again, as a Markdown table."""

import shlex
from pathlib import Path

from shared.command.launch import MISTAKE, Failed, play_result
from shared.errors import UserError, say
from shared.files import check_output
from shared.games import Evaluation, Game, choose_games

COLUMNS = ("Agent", "Ran on", "Episodes", "Success (95% interval)", "Score (95% interval)")


def evaluate(game: str | None = None, /, only: str = "", out: Path | None = None) -> None:
    """Measure the shipped models and their baselines, and print the tables that the docs hold.

    Args:
        game: One game. By default, all that are installed.
        only: Only the rows whose label holds this text.
        out: Keep each row's result, with every episode, in this folder.
    """
    measured, crashed = 0, []
    for each in choose_games(game):
        rows = [row for row in enumerate(each.evaluations) if only.lower() in row[1].label.lower()]
        if rows:
            say(f"\n## {each.name}\n\n{_line(*COLUMNS)}\n{'|---' * len(COLUMNS)}|")
        for number, row in rows:
            measured += 1
            keep = out / f"{each.name}-{number:02}.json" if out else None
            if keep:
                check_output(keep)
            try:
                _measure(each, row, keep)
            except Failed as failure:
                # A row that needs a game file or a program that this machine lacks is no fault.
                say(_line(row.label, f"not run: {failure}", "", "", ""))
                if failure.status != MISTAKE:
                    crashed.append(row.label)
    if not measured:
        raise UserError(f"no row's label holds {only!r}; drop --only to see them all")
    if crashed:
        raise UserError(f"play crashed for: {'; '.join(crashed)}")


def _measure(game: Game, row: Evaluation, keep: Path | None) -> None:
    result = play_result(game.name, shlex.split(row.flags))
    count = f"{len(result.episodes):,}"
    say(_line(row.label, result.ran_on, count, result.success_text, result.score_text))
    if keep:
        result.extra["label"] = row.label
        result.save(keep)


def _line(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
