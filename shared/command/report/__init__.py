"""``game-agents report``: which agent is better, and one self-contained page of the evidence."""

from shared.command.report.command import report

__all__ = ["report"]
