"""Running a user's PyBoy state in another process first.

The format has no checksum, and a damaged state can hang or crash PyBoy beyond Ctrl-C's reach.
"""

import faulthandler
import functools
import subprocess
import sys
from pathlib import Path

from pokemon.backends.gameboy.cartridge import Cartridge, read_cartridge
from pokemon.backends.gameboy.in_process import StateLoader

FRAMES = 1000
SECONDS = 6.0
"""Some fifty times what those frames take."""


@functools.cache
def require_runs(cartridge: Cartridge, snapshot: bytes) -> None:
    """Raise ValueError unless PyBoy loads the state and runs on from it."""
    loader = StateLoader(cartridge)
    try:
        loader.load(snapshot)
    finally:
        loader.close()
    command = [sys.executable, "-m", __name__, str(cartridge.path.absolute()), str(SECONDS)]
    packages = Path(__file__).parents[3]
    trial = subprocess.run(command, input=snapshot, capture_output=True, cwd=packages, check=False)
    if trial.returncode:
        raise ValueError("it is damaged, so that PyBoy hangs or crashes on it")


def _run(rom: Path, seconds: float) -> None:
    loader = StateLoader(read_cartridge(rom))
    loader.load(sys.stdin.buffer.read())
    faulthandler.dump_traceback_later(seconds, exit=True)
    loader.pyboy.tick(FRAMES, render=True, sound=False)
    faulthandler.cancel_dump_traceback_later()
    loader.close()


if __name__ == "__main__":
    _run(Path(sys.argv[1]), float(sys.argv[2]))
