"""A running Luanti: its scratch world, its process, its window and its keyboard."""

import ctypes
import json
import math
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import mss
import numpy as np
from PIL import Image

from minecraft.backends.base import GameLost
from minecraft.backends.luanti import find_luanti, what_is_missing
from minecraft.backends.sim.camera import COLOURS, GRAINS, SNOW, STONE, TEXELS, WATER, intrinsics
from minecraft.settings import Preprocessing
from shared.display import find_program, has_display
from shared.errors import UserError
from shared.files import write_text

HOST = "127.0.0.1"
GAME = Path(__file__).with_name("game")
CONFIG = Path(__file__).with_name("luanti.conf").read_text()
BLOCKS = {SNOW: "snow", STONE: "stone", WATER: "water"}
SKY = (200, 220, 255)
MARGIN = 10
"""Rows above and below the picture. They hold the mod's lamp, and allow for ``TILT``."""
TILT = math.radians(0.5)
"""Luanti's camera stops this far short of straight down."""
START_SECONDS, SILENT_SECONDS = 90.0, 6.0
PR_SET_PDEATHSIG = 1


class LuantiProcess:
    """Starts Luanti in a world of its own, which touches none of the user's files."""

    def __init__(self, observation: Preprocessing, desktop: bool = False, fps: int = 40) -> None:
        """The window opens on a hidden screen, unless ``desktop`` is set or Xvfb is missing."""
        if problem := what_is_missing():
            raise UserError(problem)
        if desktop and not has_display():
            raise UserError("there is no display for Luanti's window; drop --desktop")
        self.observation = observation
        self.size = observation.width, observation.height + 2 * MARGIN
        self._key: str | None = None
        self._window = self._partial = ""
        with ExitStack() as self._cleanup:
            self.folder = self._scratch_folder()
            self._log = self._cleanup.enter_context((self.folder / "log.txt").open("wb"))
            self._environment = dict(os.environ)
            if not desktop and find_program("Xvfb"):
                self._start_xvfb()
            self._launch(fps)
            self._find_window()
            self._cleanup = self._cleanup.pop_all()

    def order(self, order: dict[str, Any]) -> None:
        """Tell the mod what to do."""
        write_text(self.folder / "world" / "order.json", json.dumps(order))

    def reports(self) -> list[dict[str, Any]]:
        """What the mod has reported since the last call."""
        self._check_alive()
        *lines, self._partial = (self._partial + self._reports.read()).split("\n")
        return [json.loads(line) for line in lines]

    def grab(self) -> tuple[np.ndarray, np.ndarray]:
        """The window's picture, centred on what is straight below, and the lamp's colour."""
        try:
            window = np.asarray(self._screen.grab(self._area))[..., 2::-1]
        except mss.ScreenShotError:
            raise GameLost("cannot see Luanti's window; keep all of it on the screen") from None
        top = MARGIN + round(intrinsics(self.observation)[0] * math.tan(TILT))
        return window[top : top + self.observation.height], window[0, -1]

    def hold(self, key: str | None) -> None:
        """Hold this key and no other. The events go to Luanti's window alone."""
        if key != self._key:
            options = "--delay", "0", "--window", self._window
            release = ("keyup", *options, self._key) if self._key else ()
            press = ("keydown", *options, key) if key else ()
            self._xdotool(*release, *press)
            self._key = key

    def focus(self) -> None:
        """Luanti ignores keys unless its window has the focus. It may also have been moved."""
        window = self._window
        lines = self._xdotool("windowfocus", window, "getwindowgeometry", "--shell", window)
        place = dict(line.split("=") for line in lines.split())
        if (int(place.get("WIDTH", 0)), int(place.get("HEIGHT", 0))) != self.size:
            self._check_alive()
            raise GameLost("Luanti's window is gone or resized; leave it alone and start again")
        left, top = int(place["X"]), int(place["Y"])
        self._area = left, top, left + self.size[0], top + self.size[1]

    def wait(self, until: Callable[[], object], seconds: float, what: str) -> None:
        """Poll until something holds."""
        deadline = time.monotonic() + seconds
        while not until():
            self._check_alive()
            if time.monotonic() > deadline:
                raise GameLost(f"Luanti did not {what} within {seconds:g} s; start again")
            time.sleep(0.02)

    def close(self) -> None:
        """End the processes and delete the world."""
        self._cleanup.close()

    def _scratch_folder(self) -> Path:
        # The shell deletes the folder when it is sent a line, or when we end in any way.
        folder = tempfile.mkdtemp("-luanti")
        remover = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; rm -rf -- "$0"', folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._cleanup.callback(remover.communicate, b"\n")
        return Path(folder)

    def _start_xvfb(self) -> None:
        screen = f"{max(self.size[0], 640)}x{max(self.size[1], 480)}x24"
        command = [str(find_program("Xvfb")), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
        server = self._spawn([*command, "-screen", "0", screen], signal.SIGTERM, subprocess.PIPE)
        if not (number := server.stdout and server.stdout.readline().strip()):
            raise UserError(f"Xvfb did not start ({self._logged_error()}); try --desktop")
        self._environment["DISPLAY"] = f":{int(number)}"
        self._environment.pop("WAYLAND_DISPLAY", None)

    def _launch(self, fps: int) -> None:
        world = self.folder / "world"
        for file in filter(Path.is_file, GAME.rglob("*")):  # copytree keeps read-only modes.
            copy = world / "game" / file.relative_to(GAME)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
        _paint_textures(world / "game" / "mods" / "drop" / "textures")
        (world / "world.mt").write_text("gameid = drop\nbackend = dummy\n")
        (world / "report.jsonl").touch()
        self._reports = self._cleanup.enter_context((world / "report.jsonl").open())

        # Luanti widens the field of view in a window that is narrower than 16:10.
        width, height = self.size
        fov = 2 * math.degrees(math.atan(height / 2 / intrinsics(self.observation)[0]))
        fov /= min(max(math.sqrt(1.6 * height / width), 1), 1.4)
        config, sky = self.folder / "luanti.conf", bytes(SKY).hex()
        config.write_text(CONFIG.format(width=width, height=height, fps=fps, fov=fov, sky=sky))

        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind((HOST, 0))
            port = probe.getsockname()[1]
        self._environment.setdefault("XAUTHORITY", str(Path.home() / ".Xauthority"))
        self._environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(self.folder))
        self._environment |= {"SDL_VIDEODRIVER": "x11", "LP_NUM_THREADS": "0"}
        command = [str(find_luanti()), "--go", "--name", "diver", "--port", str(port)]
        places = ["--world", str(world), "--config", str(config), "--logfile", ""]
        self.process = self._spawn(command + places, signal.SIGKILL, self._log)

    def _find_window(self) -> None:
        def found() -> str:
            search = ("search", "--onlyvisible", "--pid", str(self.process.pid))
            self._window = self._xdotool(*search).partition("\n")[0]
            time.sleep(0.1)
            return self._window

        self.wait(found, START_SECONDS, "open its window")
        self._screen = self._cleanup.enter_context(mss.MSS(display=self._environment["DISPLAY"]))
        self.focus()

    def _spawn(self, command: list[str], end: int, output: Any) -> "subprocess.Popen[bytes]":
        # The kernel ends the child with us, even if we are killed. Its own session keeps Ctrl-C
        # from reaching it before a training run has saved.
        prctl = ctypes.CDLL(None).prctl
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=self._log,
            env=self._environment,
            start_new_session=True,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, int(end)),
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.send_signal, end)
        return process

    def _xdotool(self, *words: str) -> str:
        command = [str(find_program("xdotool")), *words]
        try:
            return subprocess.run(
                command, env=self._environment, capture_output=True, timeout=SILENT_SECONDS
            ).stdout.decode()
        except subprocess.TimeoutExpired:
            raise GameLost("Luanti's screen has stopped answering; start again") from None

    def _check_alive(self) -> None:
        if (status := self.process.poll()) is not None:
            cause = f"signal {-status}" if status < 0 else self._logged_error()
            raise GameLost(f"Luanti has ended ({cause}); start again")

    def _logged_error(self) -> str:
        lines = (self.folder / "log.txt").read_text(errors="replace").splitlines()
        errors = [line for line in lines if "ERROR" in line] or lines[-1:] or ["it gave no reason"]
        return errors[0][:200]


def _paint_textures(folder: Path) -> None:
    folder.mkdir()
    rng = np.random.default_rng(1)
    for kind, name in BLOCKS.items():
        texels = COLOURS[kind] + GRAINS[kind] * rng.uniform(-1, 1, (TEXELS, TEXELS, 1))
        Image.fromarray(texels.clip(0, 255).astype(np.uint8)).save(folder / f"drop_{name}.png")
