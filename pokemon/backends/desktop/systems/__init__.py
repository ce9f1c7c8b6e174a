"""What differs between X11, Windows and macOS: listing windows, the focus, and the Esc key."""

import contextlib
import io
import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from shared.errors import UserError
from shared.signals import uninterrupted

HELD_ESCAPE_SECONDS = 10.0


class Rect(NamedTuple):
    """A part of the screen, in the units that mss takes."""

    left: int
    top: int
    width: int
    height: int

    def overlap(self, other: "Rect") -> int:
        """The area that two rectangles share."""
        across = min(self.left + self.width, other.left + other.width) - max(self.left, other.left)
        down = min(self.top + self.height, other.top + other.height) - max(self.top, other.top)
        return max(across, 0) * max(down, 0)


@dataclass(frozen=True)
class AppWindow:
    """A program's window. ``area`` is its inside, less the frame, where the system says."""

    handle: int
    pid: int
    title: str
    area: Rect


def await_release(held: Callable[[], bool]) -> None:
    """Wait for Esc to come up. Given back sooner, its repeats would close the user's emulator."""
    deadline = time.monotonic() + HELD_ESCAPE_SECONDS
    while held() and time.monotonic() < deadline:
        time.sleep(0.02)


class System(ABC):
    """A desktop. Keys go through pyautogui to whichever window has the focus.

    On X11, a signal must not end a call part way: python-xlib would hang in its next one.
    """

    keeps_escape = False
    """Whether we are sure that Esc reaches no other program."""

    def __init__(self) -> None:
        # pyautogui's optional mouseinfo ends the process where tkinter is missing.
        sys.modules.setdefault("mouseinfo", None)  # type: ignore[arg-type]
        with contextlib.redirect_stdout(io.StringIO()):  # Xlib remarks on an empty Xauthority.
            import pyautogui
        pyautogui.PAUSE = 0
        self.pyautogui: Any = pyautogui

    @abstractmethod
    def windows(self) -> list[AppWindow]:
        """The windows that are on the screen, front to back."""

    @abstractmethod
    def focused(self) -> int | None:
        """The handle of the window that keys go to."""

    @abstractmethod
    def activate(self, window: AppWindow) -> None:
        """Ask for a window to be raised and focused."""

    @abstractmethod
    def escape_pressed(self) -> bool:
        """Whether Esc has been pressed, in any window."""

    @uninterrupted()
    def mouse_in_corner(self) -> bool:
        """Whether pyautogui's fail-safe has tripped."""
        try:
            self.pyautogui.failSafeCheck()
        except self.pyautogui.FailSafeException:
            return True
        return False

    @uninterrupted()
    def set_key(self, name: str, down: bool) -> None:
        """Press or release a key. A release works even when the fail-safe has tripped."""
        if down:
            self.pyautogui.keyDown(name)
            return
        armed, self.pyautogui.FAILSAFE = self.pyautogui.FAILSAFE, False
        try:
            self.pyautogui.keyUp(name)
        finally:
            self.pyautogui.FAILSAFE = armed

    def title_problem(self) -> str | None:
        """Why windows' titles are withheld, with the cure, if they are."""
        return None

    def check_capture(self) -> None:  # noqa: B027 - most systems ask for no permission
        """Refuse to go on if the screen may not be captured."""

    def close(self) -> None:  # noqa: B027 - most systems hold nothing
        """Give back whatever was taken."""


def desktop_problem() -> str | None:
    """Why ``--backend desktop`` cannot work here, with the cure."""
    if sys.platform in ("win32", "darwin"):
        return None
    if os.environ.get("WAYLAND_DISPLAY"):
        return (
            "Wayland lets no program press keys in another's window or capture it; "
            "use --backend pyboy, or log in to an X11 session"
        )
    if not os.environ.get("DISPLAY"):
        return (
            "there is no display for an emulator's window; "
            "run this on a desktop, or use --backend pyboy --headless"
        )
    return None


def open_system() -> System:
    """This machine's desktop."""
    if problem := desktop_problem():
        raise UserError(problem)
    platform: str = sys.platform
    if platform == "win32":
        from pokemon.backends.desktop.systems.win32 import Win32

        return Win32()
    if platform == "darwin":
        from pokemon.backends.desktop.systems.macos import MacOS

        return MacOS()
    from pokemon.backends.desktop.systems.x11 import X11

    return X11()
