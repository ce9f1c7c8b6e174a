"""Which system this is, and whether its desktop can be driven at all."""

import os
import sys

from pokemon.backends.desktop.systems.base import System
from shared.errors import UserError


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
