"""One emulator's window: typing into it safely, and capturing it."""

import os
import time
from collections.abc import Callable, Iterable

import mss
import numpy as np

from pokemon.backends.desktop.systems import AppWindow, Rect, System
from shared.errors import UserError, say

FOCUS_SECONDS = 3.0
"""How long the focus may be elsewhere before we give up. Nothing is typed meanwhile."""
NAP_SECONDS = 0.02
GAP = 40
"""Pixels left around the live view, for the frames of both windows."""
SMALLEST_VIEW = (320, 180)


class Hidden(UserError):
    """The window cannot be captured as it lies."""


class EmulatorWindow:
    """Types only while the window has the focus, and never leaves a key down."""

    def __init__(
        self, system: System, window: AppWindow, name: str, note: Callable[[list[str]], None]
    ) -> None:
        """``note`` is told which keys may be down."""
        self.system, self.name, self._window, self._note = system, name, window, note
        self._screen = mss.MSS()
        self._down: list[str] = []
        self._seen_at = time.monotonic()

    def close(self) -> None:
        """Release every key."""
        self._release()
        self._screen.close()

    def check_keys(self, chords: Iterable[str]) -> None:
        """Refuse key names that pyautogui would silently ignore."""
        for key in (key for chord in chords for key in chord.split("+")):
            if not self.system.pyautogui.isValidKey(key) or key in ("esc", "escape"):
                raise UserError(
                    f'"{key}" is no key that we can press in {self.name}; '
                    "use a name from pyautogui.KEYBOARD_KEYS other than Esc"
                )

    def sleep(self, seconds: float) -> None:
        """Wait, but stop as Ctrl-C does on Esc or with the mouse in a corner of the screen."""
        end = time.monotonic() + seconds
        while True:
            self._obey_user()
            left = end - time.monotonic()
            time.sleep(min(max(left, 0), NAP_SECONDS))
            if left <= NAP_SECONDS:
                return

    def watch(self, seconds: float) -> None:
        """A ``sleep`` that also notices, now and then, that the window has gone."""
        self.sleep(seconds)
        if time.monotonic() - self._seen_at > 0.5:
            self.current()
            self._seen_at = time.monotonic()

    def tap(self, chord: str, seconds: float = 0.0) -> None:
        """Hold keys such as "shift+f1" for a time."""
        self._obey_user()
        self._await_focus()
        self._note(chord.split("+"))
        try:
            for key in chord.split("+"):
                self._down.append(key)
                self.system.set_key(key, down=True)
            time.sleep(seconds)
        except self.system.pyautogui.FailSafeException:
            self._stop("the mouse is in a corner")
        finally:
            self._release()

    def take_focus(self) -> None:
        """Bring the window to the front."""
        self._await_focus(insist=True)

    def current(self) -> tuple[AppWindow, list[AppWindow]]:
        """The window as it is now, and those in front of it."""
        windows = self.system.windows()
        for depth, window in enumerate(windows):
            if window.handle == self._window.handle:
                return window, windows[:depth]
        raise UserError(f"the {self.name} window was closed or minimised; keep it open as we play")

    def capture(self) -> np.ndarray:
        """The inside of the window as RGB, in as many pixels as the screen really has."""
        window, in_front = self.current()
        area = window.area
        if cover := next((other for other in in_front if other.area.overlap(area)), None):
            raise Hidden(f'"{cover.title}" covers the {self.name} window; move it aside')
        if self._monitors()[0].overlap(area) < area.width * area.height:
            raise Hidden(f"the {self.name} window is partly off the screen; move it into view")
        try:
            shot = self._screen.grab(area._asdict())
        except mss.ScreenShotError as error:
            raise Hidden(f"the screen cannot be captured ({error}); use --read memory") from None
        return np.asarray(shot)[..., 2::-1]

    def free_space(self) -> Rect | None:
        """The part of its monitor, beside the window, where the live view would be largest."""
        area = self.current()[0].area
        screen = max(self._monitors()[1:], key=area.overlap)
        right, bottom = area.left + area.width, area.top + area.height
        sides = [
            Rect(right, area.top - GAP, screen.left + screen.width - right, screen.height),
            Rect(screen.left, area.top - GAP, area.left - screen.left, screen.height),
            Rect(screen.left, bottom, screen.width, screen.height),
            Rect(screen.left, screen.top, screen.width, area.top - screen.top),
        ]
        spaces = [
            Rect(left + GAP, top + GAP, width - 2 * GAP, min(height, end) - 2 * GAP)
            for left, top, width, height in sides
            for end in [screen.top + screen.height - top]
        ]

        def scale(space: Rect) -> float:
            return min(space.width / SMALLEST_VIEW[0], space.height / SMALLEST_VIEW[1])

        best = max(spaces, key=scale)
        return best if scale(best) >= 1 else None

    def _monitors(self) -> list[Rect]:
        """All of them together, then each one."""
        return [Rect(*(part[key] for key in Rect._fields)) for part in self._screen.monitors]

    def _await_focus(self, insist: bool = False) -> None:
        deadline = time.monotonic() + FOCUS_SECONDS
        while (focused := self.system.focused()) != self._window.handle:
            window, _ = self.current()
            holder = next((each for each in self.system.windows() if each.handle == focused), None)
            if time.monotonic() > deadline:
                thief = f' to "{holder.title}"' if holder else ""
                raise UserError(
                    f"the {self.name} window lost the focus{thief}, so no more keys were sent; "
                    "run this again, and leave that window in front"
                )
            if insist or (holder and holder.pid == os.getpid()):  # Our live view hands it back.
                self.system.activate(window)
            self.sleep(NAP_SECONDS)

    def _obey_user(self) -> None:
        if self.system.escape_pressed():
            self._stop("Esc was pressed")
        if self.system.mouse_in_corner():
            self._stop("the mouse is in a corner")

    def _stop(self, reason: str) -> None:
        say(f"Stopped, because {reason}.")
        raise KeyboardInterrupt from None

    def _release(self) -> None:
        while self._down:
            self.system.set_key(self._down[-1], down=False)
            self._down.pop()
        self._note([])
