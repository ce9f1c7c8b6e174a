"""Reading the room and the score out of what a story prints."""

import re
from collections.abc import Sequence

COUNTERS = re.compile(
    r"\b(?:score|points|moves?|turns?|time|exits)\s*:.*|-?\d+ ?/ ?\d+\s*$"
    r"|\b\d\d?[:.]\d\d(?::\d\d)?(?: ?[ap]\.?m\b\.?)?",
    re.IGNORECASE,
)
POSTURE = re.compile(r" ?\((?:(?:\w+ing )?(?:on|in|inside)|as) .*\)|, (?:on|in) (?:the|your) .*")
SCORE = re.compile(r"\b(?:score|points) *: *(-?\d{1,9})", re.IGNORECASE)
MOVES = re.compile(r"\b(?:moves?|turns?) *: *(\d{1,9})", re.IGNORECASE)
FRACTION = re.compile(r"(?<![\d/])(-?\d{1,9}) ?/ ?(\d{1,9}) *$")
SCORE_SENTENCE = re.compile(
    r"(?:scored|score is|score of|score would be|score:|have(?: so far)? (?:earned|achieved))"
    r" (?:a total of )?(-?\d{1,9})|(-?\d{1,9}) (?:points? )?out of (?:a possible )?\d+ points",
    re.IGNORECASE,
)
LONGEST_NAME = 70


def names_in(pieces: Sequence[str]) -> list[str]:
    """The parts of a status line or a heading that may name a room: no clock, count or chair."""
    parts = [part for piece in pieces for part in re.split(r"\s{2,}|\n", COUNTERS.sub("", piece))]
    names = [POSTURE.sub("", part).strip(" -=|,:*(<>") for part in parts]
    return [name for name in names if re.search("[A-Za-z]", name)]


def room_named(description: str, shown: Sequence[str]) -> str:
    """The heading of what ``look`` printed. One that the status line shows comes first."""
    lines = [line for line in description.splitlines() if line.strip()][:4]
    headings = names_in([line for line in lines if len(line.strip()) <= LONGEST_NAME])
    for heading in headings:
        if any(heading.lower() in name.lower() for name in shown) and len(heading) > 2:
            return heading
    for name in shown:
        if any(line.strip().lower().startswith(name.lower()) for line in lines):
            return name
    first = names_in(lines[:1])
    is_heading = first and first[0] in headings and not re.search(r"[.?!\"\]>]$", first[0])
    return first[0] if is_heading and len(lines) > 1 else ""


def score_in_words(text: str) -> int | None:
    """The points that a sentence states."""
    sentence = SCORE_SENTENCE.search(text)
    return int(sentence[1] or sentence[2]) if sentence else None
