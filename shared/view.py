"""The picture that the live window and recordings show: the game beside the agent's mind."""

import bisect
import functools
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from shared.errors import printable
from shared.scoreboard import Scoreboard

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

SIZE = (960, 600)
GAME_AREA = pygame.Rect(12, 44, 560, 462)
SIDE_AREA = pygame.Rect(588, 44, 360, 462)
SCORE_AREA = pygame.Rect(12, 514, 936, 56)
BACKGROUND, PANEL, TEXT, DIM = (18, 20, 26), (34, 38, 48), (232, 234, 240), (140, 148, 164)
GAIN, LOSS = (120, 208, 140), (240, 120, 110)
BAR, CHOSEN = (86, 124, 190), (250, 190, 70)
LINE = 22


@dataclass
class View:
    """One moment of play. Pictures are uint8, RGB or grey, top row first."""

    picture: np.ndarray | None = None
    """The game. Without one, ``log`` takes its place."""
    inputs: Sequence[np.ndarray] = ()
    """What the agent sees, if it sees pictures."""
    ratings: Mapping[str, float] = field(default_factory=dict)
    """How the agent rates each action. NaN lists one that it has not rated."""
    ratings_title: str = "Q-values"
    chosen: Collection[str] = ()
    """The names in ``ratings`` that were acted on."""
    probabilities: bool = False
    """Draw ratings on a scale of 0 to 1, rather than from the least to the greatest."""
    status: Sequence[str] = ()
    """A few short lines: the score, the position, whether this part is scripted."""
    log: Sequence[str] = ()
    label_width: int = 140
    """Pixels for a rating's name, out of the 300 that it shares with its bar."""


def draw(canvas: pygame.Surface, title: str, view: View, footer: str, banner: str = "") -> None:
    """Draw a view on a canvas of ``SIZE``."""
    canvas.fill(BACKGROUND)
    canvas.blit(text(title, 28), (GAME_AREA.left, 13))
    canvas.blit(text(footer, 18, DIM), (GAME_AREA.left, 578))
    canvas.fill(PANEL, GAME_AREA)
    if view.picture is not None:
        _blit_fitted(canvas, view.picture, GAME_AREA)
    else:
        canvas.set_clip(GAME_AREA)
        for row, line in enumerate(view.log[-(GAME_AREA.height // LINE - 1) :]):
            canvas.blit(text(line), (GAME_AREA.left + 10, GAME_AREA.top + 10 + row * LINE))
        canvas.set_clip(None)
    _draw_side(canvas, view)
    if banner:
        words = text(banner, 40, CHOSEN)
        place = words.get_rect(center=(max(GAME_AREA.centerx, words.get_width() // 2 + 20), 100))
        canvas.fill(BACKGROUND, place.inflate(32, 24))
        canvas.blit(words, place)


def draw_scoreboard(canvas: pygame.Surface, scoreboard: Scoreboard) -> None:
    """Below the view: the return, the value and the tally, and then the reward's terms."""
    if scoreboard.model_step is not None:
        words = text(f"Weights of step {scoreboard.model_step:,}", 20, DIM)
        canvas.blit(words, words.get_rect(topright=(SCORE_AREA.right, 17)))
    canvas.fill(PANEL, SCORE_AREA)
    canvas.set_clip(SCORE_AREA)
    left, top = SCORE_AREA.left + 10, SCORE_AREA.top + 8
    canvas.blit(text(f"Return {scoreboard.episode_return:+.2f}"), (left, top))
    if scoreboard.value is not None:
        canvas.blit(text(f"Value {scoreboard.value:+.2f}"), (left + 160, top))
    tally = text(scoreboard.tally)
    canvas.blit(tally, tally.get_rect(topright=(SCORE_AREA.right - 10, top)))
    heading = text("Rewards, this step (episode):", 20, DIM)
    left, top = canvas.blit(heading, (left, top + 26)).right + 12, top + 26
    pieces = []
    for name, total in scoreboard.totals.items():
        term = scoreboard.rewards.get(name) or 0  # Never -0.0.
        colour = GAIN if term > 0 else LOSS if term < 0 else DIM
        pieces.append((term, text(f"{name} {term:+.3g} ({total:+.3g})", 20, colour)))
    if left + sum(words.get_width() + 16 for _, words in pieces) > SCORE_AREA.right:
        pieces.sort(key=lambda piece: not piece[0])  # This step's terms must not be cut off.
    for _, words in pieces:
        left = canvas.blit(words, (left, top)).right + 16
    canvas.set_clip(None)


def pixels(canvas: pygame.Surface) -> np.ndarray:
    """A canvas as an RGB picture."""
    width, height = canvas.get_size()
    return np.frombuffer(pygame.image.tobytes(canvas, "RGB"), np.uint8).reshape(height, width, 3)


def _draw_side(canvas: pygame.Surface, view: View) -> None:
    left, top = SIDE_AREA.topleft
    for line in view.status:
        canvas.blit(text(line), (left, top))
        top += LINE
    if len(view.inputs):
        canvas.blit(text("What the agent sees", 20, DIM), (left, top + 8))
        side = min(SIDE_AREA.width // len(view.inputs), 120)
        for index, frame in enumerate(view.inputs):
            area = pygame.Rect(left + index * side, top + 28, side - 6, side - 6)
            _blit_fitted(canvas, frame, area)
        top += side + 28
    if not view.ratings:
        return
    canvas.blit(text(view.ratings_title, 20, DIM), (left, top + 8))
    top += 28
    height = min((SIDE_AREA.bottom - top) // len(view.ratings), 30)
    finite = [value for value in view.ratings.values() if np.isfinite(value)] or [0.0]
    low, high = (0.0, 1.0) if view.probabilities else (min(finite), max(finite))
    for name, value in view.ratings.items():
        colour = CHOSEN if name in view.chosen else BAR
        share = (value - low) / (high - low) if np.isfinite(value) and high > low else 0
        label = shortened(name, view.label_width - 4, 20)
        canvas.blit(text(label, 20, CHOSEN if name in view.chosen else TEXT), (left, top + 4))
        if not np.isnan(value):
            bar = pygame.Rect(left + view.label_width, top, 300 - view.label_width, height - 5)
            canvas.fill(PANEL, bar)
            canvas.fill(colour, (bar.topleft, (3 + round((bar.width - 3) * share), bar.height)))
            canvas.blit(text(f"{value:.2f}", 20), (left + 308, top + 4))
        top += height


def _blit_fitted(canvas: pygame.Surface, picture: np.ndarray, area: pygame.Rect) -> None:
    rgb = np.dstack([picture] * 3) if picture.ndim == 2 else picture[..., :3]
    surface = pygame.image.frombuffer(rgb.tobytes(), (rgb.shape[1], rgb.shape[0]), "RGB")
    place = surface.get_rect().fit(area)
    canvas.blit(pygame.transform.scale(surface, place.size), place)


@functools.lru_cache(maxsize=512)
def text(words: str, size: int = 22, colour: tuple[int, int, int] = TEXT) -> pygame.Surface:
    """A line of text, drawn."""
    return _font(size).render(printable(words), True, colour)


def fitting(words: str, width: int, size: int) -> int:
    """How many of a line's first characters fit in that many pixels."""
    ends, font = range(1, len(words) + 1), _font(size)
    return bisect.bisect(ends, width, key=lambda end: font.size(printable(words[:end]))[0])


@functools.lru_cache(maxsize=512)
def shortened(words: str, width: int, size: int) -> str:
    """A line that fits in that many pixels, with an ellipsis if it had to be cut."""
    if fitting(words, width, size) == len(words):
        return words
    return words[: fitting(words, width - text("…", size).get_width(), size)] + "…"


def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, size)
