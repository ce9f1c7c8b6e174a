"""Linux with X11, through the window manager's standard (EWMH) properties."""

import contextlib
import io
import os
from itertools import product
from pathlib import Path
from typing import Any

from Xlib import XK, X
from Xlib.display import Display
from Xlib.error import CatchError, DisplayError, XError
from Xlib.protocol.event import ClientMessage

from pokemon.backends.desktop.systems import AppWindow, Rect, System, await_release
from shared.errors import UserError
from shared.signals import uninterrupted

MODIFIERS = [sum(on) for on in product((0, X.ShiftMask), (0, X.LockMask), (0, X.Mod2Mask))]
"""Shift, which we hold to save a state, Caps Lock and Num Lock, in every combination."""
FROM_A_PAGER = 2
"""Window managers grant a request for the focus when it comes from this source."""


class X11(System):
    """While it is open, Esc comes to us alone, so it cannot close the user's emulator."""

    def __init__(self) -> None:
        # python-xlib insists on the file even where the server asks for no credentials.
        usual = Path.home() / ".Xauthority"
        os.environ.setdefault("XAUTHORITY", str(usual) if usual.exists() else os.devnull)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                self._display = Display()
        except (DisplayError, OSError, OverflowError) as error:
            raise UserError(
                f"the display {os.environ['DISPLAY']} does not answer ({error}); "
                "run this from a desktop session, or use --backend pyboy"
            ) from None
        super().__init__()
        self._root = self._display.screen().root
        if not self._property(self._root, "_NET_SUPPORTING_WM_CHECK"):
            raise UserError("the display has no window manager; start one, such as openbox")
        self._escape = self._display.keysym_to_keycode(XK.XK_Escape)
        refused, mode = CatchError(), X.GrabModeAsync
        for modifiers in MODIFIERS:
            self._root.grab_key(self._escape, modifiers, False, mode, mode, onerror=refused)
        self._display.sync()
        self.keeps_escape = not refused.get_error()

    @uninterrupted()
    def windows(self) -> list[AppWindow]:
        found = []
        for handle in reversed(self._property(self._root, "_NET_CLIENT_LIST_STACKING")):
            window = self._display.create_resource_object("window", handle)
            with contextlib.suppress(XError):  # It was closed while we were asking.
                if window.get_attributes().map_state == X.IsViewable:
                    pid = next(iter(self._property(window, "_NET_WM_PID")), 0)
                    found.append(AppWindow(handle, pid, self._title(window), self._area(window)))
        return found

    @uninterrupted()
    def focused(self) -> int | None:
        return next(iter(self._property(self._root, "_NET_ACTIVE_WINDOW")), None)

    @uninterrupted()
    def activate(self, window: AppWindow) -> None:
        request = ClientMessage(
            window=window.handle,
            client_type=self._display.get_atom("_NET_ACTIVE_WINDOW"),
            data=(32, [FROM_A_PAGER, X.CurrentTime, 0, 0, 0]),
        )
        self._root.send_event(request, X.SubstructureRedirectMask | X.SubstructureNotifyMask)
        self._display.sync()

    @uninterrupted()
    def escape_pressed(self) -> bool:
        events = [self._display.next_event() for _ in range(self._display.pending_events())]
        return any(event.type == X.KeyPress and event.detail == self._escape for event in events)

    def close(self) -> None:
        byte, bit = divmod(self._escape, 8)
        await_release(lambda: bool(self._display.query_keymap()[byte] >> bit & 1))
        self._display.close()

    def _property(self, window: Any, name: str) -> Any:
        found = window.get_property(self._display.get_atom(name), X.AnyPropertyType, 0, 4096)
        return found.value if found else []

    def _title(self, window: Any) -> str:
        title = self._property(window, "_NET_WM_NAME") or self._property(window, "WM_NAME") or ""
        return title.decode(errors="replace") if isinstance(title, bytes) else str(title)

    def _area(self, window: Any) -> Rect:
        size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        # GTK windows include their own shadow, which hides nothing that matters.
        left, right, top, bottom = self._property(window, "_GTK_FRAME_EXTENTS") or (0, 0, 0, 0)
        width, height = size.width - left - right, size.height - top - bottom
        return Rect(corner.x + left, corner.y + top, width, height)
