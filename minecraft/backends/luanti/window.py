"""Luanti's window on an X display, with or without a window manager: its pixels and its keys."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import mss
import numpy as np
from Xlib import XK, X
from Xlib.display import Display
from Xlib.error import CatchError, ConnectionClosedError, DisplayError, XError
from Xlib.protocol.event import ClientMessage, KeyPress, KeyRelease

from minecraft.backends.base import GameLost
from shared.signals import uninterrupted

ASIDE = 64
"""Pixels from the screen's corner, which leaves room for a panel."""
FROM_A_PAGER = 2
"""Window managers grant a request for the focus when it comes from this source."""


class GameWindow:
    """Keys go to this window alone, as events, so that they can never reach another program.

    A signal must not end a call part way: python-xlib would hang in its next one.
    """

    def __init__(self, display: str, size: tuple[int, int]) -> None:
        self.size, self._key = size, ""
        self._window: Any = None
        self._left = self._top = 0
        # Xlib insists on this file even where the server asks for no credentials.
        usual = Path.home() / ".Xauthority"
        os.environ.setdefault("XAUTHORITY", str(usual) if usual.exists() else os.devnull)
        try:
            with redirect_stdout(io.StringIO()):  # It remarks on an empty one.
                self._display = Display(display)
            self._screen = mss.MSS(display=display)
        except (DisplayError, OSError, OverflowError, mss.ScreenShotError):
            raise GameLost(f"the display {display} does not answer; drop --desktop") from None
        self._display.set_error_handler(CatchError())  # The next reply tells of a lost window.
        self._root = self._display.screen().root

    @uninterrupted()
    def find(self, session: int) -> bool:
        """Look for a window on the screen that belongs to a process of this session."""
        windows, owner = [self._root], self._display.get_atom("_NET_WM_PID")
        for window in windows:
            with suppress(XError, ProcessLookupError):  # It was closed while we were asking.
                if window.get_attributes().map_state != X.IsViewable:
                    continue
                pid = window.get_property(owner, X.AnyPropertyType, 0, 1)
                if pid and os.getsid(pid.value[0]) == session:
                    self._window = window
                    return True
                windows += window.query_tree().children
        return False

    def move_aside(self) -> None:
        """New releases open in the middle of the screen, on top of the live view."""
        self._window.configure(x=ASIDE, y=ASIDE)

    @uninterrupted()
    def activate(self) -> None:
        """Bring the window to the front with the focus, and see where it now is."""
        with _while_open():
            if not self.focused:
                kind = self._display.get_atom("_NET_ACTIVE_WINDOW")
                data = 32, [FROM_A_PAGER, X.CurrentTime, 0, 0, 0]
                request = ClientMessage(window=self._window, client_type=kind, data=data)
                self._root.send_event(request, X.SubstructureRedirectMask)
                self._window.set_input_focus(X.RevertToParent, X.CurrentTime)
            shape = self._window.get_geometry()
            corner = self._root.translate_coords(self._window, 0, 0)
        if (shape.width, shape.height) != self.size:
            raise GameLost("Luanti's window was resized; let it float, or drop --desktop")
        self._left, self._top = corner.x, corner.y

    @property
    @uninterrupted()
    def focused(self) -> bool:
        """Luanti ignores keys unless its window has the focus."""
        with _while_open():
            return bool(self._display.get_input_focus().focus == self._window)

    def grab(self, top: int, left: int, rows: int, columns: int) -> np.ndarray:
        """A part of the window, in RGB."""
        left, top = self._left + left, self._top + top
        try:
            shot = self._screen.grab((left, top, left + columns, top + rows))
        except mss.ScreenShotError:
            cure = "keep all of it on an X11 screen, or drop --desktop"
            raise GameLost(f"cannot see Luanti's window; {cure}") from None
        return np.asarray(shot)[..., 2::-1]

    @uninterrupted()
    def hold(self, key: str) -> None:
        """Hold the key with this X name and no other. With an empty name, hold none."""
        if key == self._key:
            return
        with _while_open():
            for kind, name in (KeyRelease, self._key), (KeyPress, key):
                if name:
                    self._window.send_event(self._key_event(kind, name))
            self._display.flush()
        self._key = key

    def close(self) -> None:
        """Let go of the display."""
        with suppress(ConnectionClosedError):
            self._display.close()
        with suppress(mss.ScreenShotError):
            self._screen.close()

    def _key_event(self, kind: Any, name: str) -> Any:
        code = self._display.keysym_to_keycode(XK.string_to_keysym(name))
        places = dict.fromkeys(("root_x", "root_y", "event_x", "event_y"), 0)
        windows = {"root": self._root, "window": self._window, "child": X.NONE}
        return kind(detail=code, time=X.CurrentTime, state=0, same_screen=1, **windows, **places)


@contextmanager
def _while_open() -> Iterator[None]:
    try:
        yield
    except (XError, ConnectionClosedError):
        raise GameLost("Luanti has ended (its window is gone); start again") from None
