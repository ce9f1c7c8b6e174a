"""The live window: the game's own pace, keys to pause, step and quit, and the recording."""

import os
import time
from contextlib import ExitStack
from typing import Self

import numpy as np

from shared.display import has_display
from shared.errors import Quit, UserError
from shared.recording import Recorder
from shared.settings import PlaySettings
from shared.view import SIZE, View, draw

import pygame  # isort: skip - shared.view has silenced its greeting by now

RESULT_SECONDS = 1.5
KEYS = "Space: pause    N: one step    Esc: quit"


class Window:
    """Shows and records views as the play flags ask. With neither asked for, it does nothing."""

    def __init__(
        self,
        title: str,
        settings: PlaySettings,
        fps: float,
        *,
        beside: tuple[int, int, int, int] | None = None,
    ) -> None:
        """``fps`` is how many views make a second of the game.

        ``beside`` is a free part of the screen, as (left, top, width, height), for a game that
        runs in a window of its own. The view then opens there and asks not to be focused.
        """
        self.title, self.settings, self.fps, self._beside = title, settings, fps, beside
        self.recorder: Recorder | None = None
        self._screen: pygame.Surface | None = None
        self._canvas = pygame.Surface(SIZE)
        self._last = View()
        self._paused = self._quitting = False
        self._due = 0.0

    @property
    def watched(self) -> bool:
        """Whether views go anywhere. When they do not, skip building them."""
        return self._screen is not None or self.recorder is not None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if not self.settings.headless:
                stack.callback(pygame.display.quit)
                self._screen = self._open()
            if self.settings.record:
                self.recorder = stack.enter_context(Recorder(self.settings.record, self.fps))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def show(self, view: View, *, pace: bool = True, banner: str = "") -> None:
        """Show one view. A game with a clock of its own passes ``pace=False``.

        Raises ``Quit`` when the viewer has had enough.
        """
        if not self.watched:
            return
        if self._quitting:
            raise Quit
        self._last = view
        draw(self._canvas, self.title, view, KEYS if self._screen else "", banner)
        if self.recorder:
            pixels = np.frombuffer(pygame.image.tobytes(self._canvas, "RGB"), np.uint8)
            self.recorder.add(pixels.reshape(SIZE[1], SIZE[0], 3))
        if self._screen:
            self._present()
            self._obey_keys()
            if pace:
                now = time.monotonic()
                self._due = max(self._due + 1 / (self.fps * self.settings.speed), now)
                time.sleep(self._due - now)

    def hold(self, result: str) -> None:
        """Leave an episode's result over the last view for a moment.

        A quit or a signal during it is put off to the next ``show``, so that the episode counts.
        """
        try:
            for _ in range(max(round(RESULT_SECONDS * self.fps), 1)):
                self.show(self._last, banner=result)
        except (Quit, KeyboardInterrupt):
            self._quitting = True

    def held_keys(self) -> set[str]:
        """The names of the keys that are down, such as "left" and "z", for a human player."""
        down = pygame.key.get_pressed()
        codes = (code for name, code in vars(pygame).items() if name.startswith("K_"))
        return {pygame.key.name(code) for code in codes if down[code]}

    def _open(self) -> pygame.Surface:
        cure = "add --headless, and --record FILE.mp4 to watch it afterwards"
        if not has_display() and "SDL_VIDEODRIVER" not in os.environ:
            raise UserError(f"there is no display for the live view; {cure}")
        size, flags = SIZE, pygame.RESIZABLE
        if self._beside:
            area = self._canvas.get_rect().fit(self._beside)
            size = min(area.size, SIZE)
            os.environ["SDL_VIDEO_WINDOW_POS"] = f"{self._beside[0]},{self._beside[1]}"
            os.environ["SDL_WINDOW_NO_ACTIVATION_WHEN_SHOWN"] = "1"
        elif self.settings.fullscreen:
            size, flags = (0, 0), pygame.FULLSCREEN
        try:
            pygame.display.init()
            # SDL settles for a driver that shows nothing when the display does not answer.
            unseen = pygame.display.get_driver() in ("offscreen", "dummy")
            if unseen and "SDL_VIDEODRIVER" not in os.environ:
                raise pygame.error("the display does not answer")
            pygame.display.set_caption(self.title)
            return pygame.display.set_mode(size, flags)
        except pygame.error as error:
            raise UserError(f"cannot open the live view ({error}); {cure}") from None

    def _present(self) -> None:
        screen = pygame.display.get_surface()
        place = self._canvas.get_rect().fit(screen.get_rect())
        screen.fill("black")
        if place.size == SIZE:
            screen.blit(self._canvas, place)
        else:
            screen.blit(pygame.transform.smoothscale(self._canvas, place.size), place)
        pygame.display.flip()

    def _obey_keys(self) -> None:
        while True:
            for event in pygame.event.get():
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type == pygame.QUIT or key in (pygame.K_ESCAPE, pygame.K_q):
                    raise Quit
                if key == pygame.K_SPACE:
                    self._paused = not self._paused
                if key == pygame.K_n:
                    self._paused = True
                    return
            if not self._paused:
                return
            self._present()
            time.sleep(0.03)
