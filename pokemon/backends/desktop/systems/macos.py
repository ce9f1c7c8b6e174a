"""macOS, through Quartz, which pyautogui brings. Written from Apple's documentation, never run."""

import AppKit
import Quartz

from pokemon.backends.desktop.systems import AppWindow, Rect, System
from shared.errors import UserError

ESCAPE = 0x35
MODIFIERS = {
    "shift": 1 << 17,
    "ctrl": 1 << 18,
    "alt": 1 << 19,
    "option": 1 << 19,
    "command": 1 << 20,
}
"""Quartz's CGEventFlags."""
SETTINGS = "allow your terminal under System Settings > Privacy & Security >"


class MacOS(System):
    """A window's area includes its title bar, which the search for the picture passes over."""

    def __init__(self) -> None:
        super().__init__()
        self._flags = 0
        if not Quartz.CGPreflightPostEventAccess():
            raise UserError(f"macOS does not let us press keys; {SETTINGS} Accessibility")

    def title_problem(self) -> str | None:
        if Quartz.CGPreflightScreenCaptureAccess():
            return None
        return f"macOS hides windows' titles from us; {SETTINGS} Screen Recording"

    def set_key(self, name: str, down: bool) -> None:
        """Each event names its modifiers, since macOS would leave Fn set after an arrow key."""
        if down:
            self.pyautogui.failSafeCheck()
        flag = MODIFIERS.get(name.removesuffix("left").removesuffix("right"), 0)
        self._flags = self._flags | flag if down else self._flags & ~flag
        code = self.pyautogui.platformModule.keyboardMapping[name]
        event = Quartz.CGEventCreateKeyboardEvent(None, code, down)
        Quartz.CGEventSetFlags(event, self._flags)
        Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)

    def check_capture(self) -> None:
        if not Quartz.CGPreflightScreenCaptureAccess():
            raise UserError(f"macOS would show us only the wallpaper; {SETTINGS} Screen Recording")

    def windows(self) -> list[AppWindow]:
        which = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
        return [
            AppWindow(
                int(info["kCGWindowNumber"]),
                int(info["kCGWindowOwnerPID"]),
                # Titles are withheld without the Screen Recording permission.
                str(info.get("kCGWindowName") or info.get("kCGWindowOwnerName", "")),
                Rect(*(int(info["kCGWindowBounds"][key]) for key in ("X", "Y", "Width", "Height"))),
            )
            for info in Quartz.CGWindowListCopyWindowInfo(which, Quartz.kCGNullWindowID)
            if info["kCGWindowLayer"] == 0
        ]

    def focused(self) -> int | None:
        # The newer frontmostApplication is refreshed only by a run loop, and we have none.
        active = AppKit.NSWorkspace.sharedWorkspace().activeApplication() or {}
        pid = active.get("NSApplicationProcessIdentifier")
        return next((window.handle for window in self.windows() if window.pid == pid), None)

    def activate(self, window: AppWindow) -> None:
        program = AppKit.NSRunningApplication.runningApplicationWithProcessIdentifier_(window.pid)
        if program:
            program.activateWithOptions_(AppKit.NSApplicationActivateIgnoringOtherApps)

    def escape_pressed(self) -> bool:
        source = Quartz.kCGEventSourceStateCombinedSessionState
        return bool(Quartz.CGEventSourceKeyState(source, ESCAPE))
