"""Windows, through user32. Written from Microsoft's documentation."""

import ctypes
from ctypes import byref, wintypes
from typing import Any

from pokemon.backends.desktop.systems import AppWindow, Rect, System, await_release

VK_ESCAPE = 0x1B
HOTKEYS = {1: 0, 2: 4}
"""Our numbers for Esc alone and with Shift, and their modifiers."""
GW_HWNDNEXT = 2
GWL_EXSTYLE = -20
WS_EX_TRANSPARENT, WS_EX_LAYERED, WS_EX_NOACTIVATE = 0x20, 0x8_0000, 0x800_0000
DWMWA_CLOAKED = 14
KEYEVENTF_EXTENDEDKEY, KEYEVENTF_KEYUP = 1, 2
PER_MONITOR_DPI_AWARE = 2
EXTENDED_KEYS = ("up", "down", "left", "right", "home", "end", "insert", "delete")


class Win32(System):
    """Handles are passed as ``HWND`` throughout, since a bare integer would be cut to 32 bits."""

    def __init__(self) -> None:
        libraries: Any = vars(ctypes)["windll"]
        # Before pyautogui settles for less, so that window areas are in the pixels that mss uses.
        libraries.shcore.SetProcessDpiAwareness(PER_MONITOR_DPI_AWARE)
        super().__init__()
        self._user, self._dwm = vars(ctypes)["WinDLL"]("user32"), libraries.dwmapi
        for function in (self._user.GetTopWindow, self._user.GetWindow):
            function.restype = wintypes.HWND
        self._user.GetForegroundWindow.restype = wintypes.HWND
        self.escape_pressed()  # Forget a press from before we began.
        # A hot key's press goes to no window. Its release still does, so Esc is not offered.
        for number, modifiers in HOTKEYS.items():
            self._user.RegisterHotKey(None, number, modifiers, VK_ESCAPE)

    def windows(self) -> list[AppWindow]:
        found = []
        handle = self._user.GetTopWindow(None)
        while handle:
            if window := self._describe(handle):
                found.append(window)
            handle = self._user.GetWindow(wintypes.HWND(handle), GW_HWNDNEXT)
        return found

    def focused(self) -> int | None:
        handle: int | None = self._user.GetForegroundWindow()
        return handle

    def activate(self, window: AppWindow) -> None:
        self._user.SetForegroundWindow(wintypes.HWND(window.handle))

    def escape_pressed(self) -> bool:
        return bool(self._user.GetAsyncKeyState(VK_ESCAPE) & 0x8001)

    def set_key(self, name: str, down: bool) -> None:
        """pyautogui sends no scan code, which programs that read the keyboard directly need."""
        if down:
            self.pyautogui.failSafeCheck()
        code = self.pyautogui.platformModule.keyboardMapping[name] & 0xFF
        flags = KEYEVENTF_EXTENDEDKEY * (name in EXTENDED_KEYS) | KEYEVENTF_KEYUP * (not down)
        self._user.keybd_event(code, self._user.MapVirtualKeyW(code, 0), flags, None)

    def close(self) -> None:
        await_release(lambda: bool(self._user.GetAsyncKeyState(VK_ESCAPE) & 0x8000))
        for number in HOTKEYS:
            self._user.UnregisterHotKey(None, number)

    def _describe(self, handle: int) -> AppWindow | None:
        window, cloaked = wintypes.HWND(handle), wintypes.DWORD()
        if not self._user.IsWindowVisible(window) or self._user.IsIconic(window):
            return None
        style = self._user.GetWindowLongW(window, GWL_EXSTYLE)
        if style & WS_EX_LAYERED and style & (WS_EX_TRANSPARENT | WS_EX_NOACTIVATE):
            return None  # An overlay, such as NVIDIA's, spans the screen and hides nothing.
        self._dwm.DwmGetWindowAttribute(window, DWMWA_CLOAKED, byref(cloaked), 4)
        title = ctypes.create_unicode_buffer(256)
        self._user.GetWindowTextW(window, title, len(title))
        if cloaked.value or not title.value:
            return None
        pid, inside, corner = wintypes.DWORD(), wintypes.RECT(), wintypes.POINT()
        self._user.GetWindowThreadProcessId(window, byref(pid))
        self._user.GetClientRect(window, byref(inside))
        self._user.ClientToScreen(window, byref(corner))
        area = Rect(corner.x, corner.y, inside.right, inside.bottom)
        return AppWindow(handle, pid.value, title.value, area)
