"""Real emulator windows on a virtual screen, playing the practice cartridge."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from pokemon import play
from pokemon.backends.desktop.emulators import load_emulators
from pokemon.backends.gameboy.cartridge import PRACTICE
from shared.display import find_program
from shared.errors import UserError

PLAY = ["-m", "pokemon.play", "--backend", "desktop"]
WANDER = [*PLAY, "--emulator", "vba", "--headless", "--loop"]
IMPORTS = """
import os, subprocess, sys
import shared.window
from pokemon import play
from pokemon.backends.desktop import console as desktop_console, window
from pokemon.backends.gameboy import power_on
from pokemon.backends.launch import open_console
from pokemon.settings import ConsoleSettings
from shared.errors import program

def desktop(flags):
    return play.main(["--backend", "desktop", *flags.split()])
"""
"""pyautogui keeps the first display that it meets, so each test has one process for its runs."""
AWAIT_PYBOY = """
import contextlib, time
from pokemon.backends.desktop.systems import open_system
with contextlib.closing(open_system()) as system:
    while not any(each.title == "PyBoy" for each in system.windows()):
        time.sleep(0.1)
"""
needs = pytest.mark.needs


@contextmanager
def running(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*map(str, command)], **(pipes | options)) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
                process.kill()


@contextmanager
def playing(*flags):
    """Gives ``play.py`` once it has the emulator's window."""
    with running(sys.executable, *flags) as process:
        read_until(process, "Playing in")
        yield process


def read_until(process, start):
    output = ""
    for line in process.stdout:
        output += line
        if line.startswith(start):
            return output
    pytest.fail(process.stderr.read())


def emulator_of(process):
    (found,) = [each for each in psutil.Process(process.pid).children() if "Visual" in each.name()]
    return found


def xdotool(*words):
    subprocess.run(["xdotool", *words], check=True, capture_output=True, timeout=120)


def complaint(process):
    (line,) = process.stderr.read().splitlines()
    assert process.wait() == 2
    return line


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def keys_down():
    if sys.platform == "win32":
        return any(ctypes.windll.user32.GetAsyncKeyState(key) & 0x8000 for key in range(8, 255))
    from Xlib.display import Display

    display = Display()
    try:
        return any(display.query_keymap())
    finally:
        display.close()


def reached_the_stairs(path):
    """The number of steps is left to the benchmarks: a stalled machine can double one."""
    (episode,) = json.loads(path.read_text())["episodes"]
    return episode["success"] and (episode["path"][0], episode["path"][-1]) == ([3, 6], [7, 1])


@pytest.mark.parametrize(
    "emulator",
    [
        pytest.param("mgba", marks=needs("mgba")),
        pytest.param("vba", marks=needs("VisualBoyAdvance")),
        "pyboy",
    ],
)
def test_each_emulator_by_memory_then_by_its_picture(display, python, tmp_path, emulator):
    scratch = tmp_path / "dossier à moi"
    scratch.mkdir()
    folders = {"TMPDIR": str(scratch), "GAME_AGENTS_HOME": str(tmp_path / "données ici")}
    # The second run has the live view too, which would be reported if it covered the emulator.
    script = f"""
shared.window.RESULT_SECONDS = 0
assert not desktop("--emulator {emulator} --headless --json memory.json")
print("Again")
assert not desktop("--emulator {emulator} --read screen --json screen.json")
"""
    done = python("-c", IMPORTS + script, env=os.environ | folders)
    assert done.returncode == 0, done.stderr
    assert reached_the_stairs(tmp_path / "memory.json")
    assert reached_the_stairs(tmp_path / "screen.json")
    assert ["Scripted" in run for run in done.stdout.split("Again")] == [True, False]
    assert not list(scratch.glob("pokemon-*"))


LATE_ANSWER = """
tap, held_up = window.EmulatorWindow.tap, []
def busy_tap(self, chord, seconds=0.0):
    if not held_up:
        return held_up.append(chord)
    if chord == "f1":
        tap(self, held_up[0])
    tap(self, chord, seconds)
window.EmulatorWindow.tap = busy_tap
with open_console(ConsoleSettings(backend="desktop", emulator="mgba", headless=True)) as console:
    power_on.play_opening(console)
    bedroom = console.snapshot()
    for _ in range(10):  # Keys that come at once lose one load in five.
        console.restart()
        assert power_on.standing_position(console.look()) is None
        console.restore(bedroom)
        assert power_on.standing_position(console.look()) == power_on.START
"""


@needs("mgba")
def test_a_late_answer_to_the_first_save_key_replaces_no_state_that_we_load(display, python):
    done = python("-c", IMPORTS + LATE_ANSWER)
    assert done.returncode == 0, done.stderr


@needs("mgba")
def test_attaching_leaves_the_user_s_files_and_emulator_alone(display, python, tmp_path):
    folder, result = tmp_path / "mes jeux é", tmp_path / "result.json"
    folder.mkdir()
    rom = shutil.copyfile(PRACTICE, folder / "Pokémon Rouge.gb")
    rom.with_suffix(".ss9").write_bytes(b"precious")
    script = """
patience, power_on.ATTACHED_SECONDS = power_on.ATTACHED_SECONDS, 0
assert desktop("--attach --headless") == 2
power_on.ATTACHED_SECONDS = patience
with open_console(ConsoleSettings(backend="desktop", attach=True)) as console:
    power_on.play_opening(console)
assert not desktop("--attach --headless --json result.json")
"""
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "SDL_AUDIODRIVER": "dummy"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": environment}
    with running(find_program("mgba"), "-2", rom, **quiet) as emulator:
        xdotool("search", "--sync", "--onlyvisible", "--name", "^mGBA")
        done = python("-c", IMPORTS + script)
        assert done.returncode == 0, done.stderr
        assert "standing in the bedroom" in done.stderr
        assert reached_the_stairs(result)
        assert emulator.poll() is None
    assert [path.name for path in folder.glob("*.ss?")] == ["Pokémon Rouge.ss9"]
    assert rom.with_suffix(".ss9").read_bytes() == b"precious"


KILLED = """
import time
flags = ConsoleSettings(backend="desktop", emulator="pyboy", attach="attach" in sys.argv)
with open_console(flags) as console:
    def stall():
        while not any(path.exists() for path in console.slot.paths):
            time.sleep(0.05)
        console.window.tap("left", 600)
    console.slot._written = stall
    press = console.window.system.set_key
    def tell(key, down):
        press(key, down)
        if key == "left":
            print("Holding", os.getpid(), flush=True)
    console.window.system.set_key = tell
    console.memory()
"""
"""Stops with a state file on the disk and a key down."""


@pytest.mark.parametrize("how", ["start", "attach"])
def test_nothing_is_left_after_kill_9(display, tmp_path, how):
    (folder := tmp_path / "mine").mkdir()
    rom = shutil.copyfile(PRACTICE, folder / "red.gb")
    environment = os.environ | {"TMPDIR": str(folder), "SDL_AUDIODRIVER": "dummy"}
    script = IMPORTS + (AWAIT_PYBOY if how == "attach" else "") + KILLED
    with ExitStack() as stack:
        if how == "attach":
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": environment}
            emulator = stack.enter_context(running(sys.executable, "-m", "pyboy", rom, **quiet))
        process = stack.enter_context(running(sys.executable, "-c", script, how, env=environment))
        player = psutil.Process(int(read_until(process, "Holding").split()[-1]))
        children = player.children(recursive=True)
        assert keys_down() and list(folder.rglob("*.state"))
        player.kill()
        while any(map(is_alive, children)):
            time.sleep(0.05)
        assert not keys_down()
        assert os.listdir(folder) == ["red.gb"]
        assert how == "start" or emulator.poll() is None


@needs("xdotool")
def test_a_held_esc_stops_us_and_leaves_the_user_s_pyboy_open(display, tmp_path):
    rom = shutil.copyfile(PRACTICE, tmp_path / "red.gb")
    script = """
with open_console(ConsoleSettings(backend="desktop", attach=True)) as console:
    console.watch(lambda _: None, 10_000)
"""
    quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | {"SDL_AUDIODRIVER": "dummy"}}
    with running(sys.executable, "-m", "pyboy", rom, **quiet) as emulator:
        xdotool("search", "--sync", "--onlyvisible", "--pid", str(emulator.pid))
        with playing("-c", IMPORTS + script) as process:
            xdotool("keydown", "Escape")
            assert "Esc was pressed" in process.stdout.readline()
            xdotool("sleep", "1.5", "keyup", "Escape")
            process.wait()
        with pytest.raises(subprocess.TimeoutExpired):
            emulator.wait(1)
    assert not list(tmp_path.glob("*.state"))


@needs("VisualBoyAdvance")
@pytest.mark.real_game("pokemon.gb")
def test_vba_in_super_game_boy_mode(display, python, tmp_path):
    settings = "disableStatus=1\\nshowSpeed=1\\nemulatorType=0\\n"
    (tmp_path / "my.toml").write_text(f'vba.own_files = {{"VisualBoyAdvance.cfg" = "{settings}"}}')
    script = """
import gzip, pathlib
flags = ConsoleSettings(backend="desktop", emulator="vba", config=pathlib.Path("my.toml"))
with open_console(flags) as console:
    state, memory = console.slot.save()
print(hex(gzip.decompress(state).index(memory.ram)))
"""
    done = python("-c", IMPORTS + script)
    assert done.stdout.split()[-1:] == ["0xbcba"], done.stderr


@needs("VisualBoyAdvance", "xdotool")
def test_stopping_releases_the_keys_and_closes_the_emulator(display):
    script = """
for _ in range(3):
    print("Status", desktop("--emulator vba --headless --loop"), flush=True)
    input()
"""
    with running(sys.executable, "-c", IMPORTS + script, stdin=subprocess.PIPE) as process:
        for how in ("Esc", "SIGTERM", "corner"):
            assert "Status" not in read_until(process, ("Playing in", "Status"))
            emulator = emulator_of(process)
            while not keys_down():
                time.sleep(0.02)
            if how == "SIGTERM":
                process.send_signal(signal.SIGTERM)
            else:
                xdotool(*(("key", "Escape") if how == "Esc" else ("mousemove", "0", "0")))
            output = read_until(process, "Status")
            assert output.endswith("Status 0\n")
            assert how == "SIGTERM" or how in output
            assert not keys_down()
            assert not emulator.is_running()
            print(file=process.stdin, flush=True)
        assert (process.wait(), process.stderr.read()) == (0, "")


SIGNAL_IN_A_REQUEST = """
import pytest, select, signal
from pokemon.backends.desktop.systems import AppWindow, open_system
from shared.signals import catching_signals
system, real = open_system(), select.select
def signalled(*given):
    select.select = real
    signal.raise_signal(signal.SIGTERM)
    return real(*given)
for call in (
    system.windows,
    system.focused,
    system.escape_pressed,
    system.mouse_in_corner,
    lambda: system.activate(AppWindow(1, 0, "", None)),
    lambda: system.set_key("left", down=True),
):
    select.select = signalled
    with catching_signals(), pytest.raises(KeyboardInterrupt):
        call()
    system.set_key("left", down=False)
    assert system.windows() == []
system.close()
"""


@pytest.mark.not_on_windows("it has no X server")
def test_a_signal_during_a_request_to_x11_lets_the_keys_be_released(display, python):
    done = python("-c", SIGNAL_IN_A_REQUEST, timeout=120)
    assert done.returncode == 0, done.stderr
    assert not keys_down()


INTRUDER = """
import pygame
pygame.display.set_caption("Notes"); pygame.display.set_mode((1900, 1000))
while True:
    if pygame.event.wait().type == pygame.KEYDOWN: print("typed", flush=True)
"""


@needs("VisualBoyAdvance")
def test_a_lost_focus_stops_the_typing(display):
    script = """
from pokemon.backends.desktop import session
session.say = lambda line: (print(line, flush=True), setattr(window, "FOCUS_SECONDS", 0.5))
sys.exit(desktop("--emulator vba --headless --loop"))
"""
    intrusion = running(sys.executable, "-c", INTRUDER)
    with playing("-c", IMPORTS + script) as process, intrusion as intruder:
        assert "lost the focus" in complaint(process)
        intruder.kill()
        # The chord that was going down at the very moment of the change may have gone astray.
        assert intruder.stdout.read().count("typed") <= 2
    assert not keys_down()


@needs("VisualBoyAdvance")
def test_a_covered_window(display):
    script = f"""
desktop_console.HIDDEN_SECONDS = 0.2
def main(_):
    with open_console(ConsoleSettings(backend="desktop", emulator="vba", read="screen")) as console:
        cover = subprocess.Popen([sys.executable, "-c", {INTRUDER!r}], stderr=subprocess.DEVNULL)
        try: console.watch(lambda _: None, 10_000)
        finally: cover.kill()
sys.exit(program(main)())
"""
    with playing("-c", IMPORTS + script) as process:
        assert '"Notes" covers the VBA window; move it aside' in complaint(process)


@needs("VisualBoyAdvance")
def test_a_closed_window(display):
    with playing(*WANDER) as process:
        emulator_of(process).kill()
        assert "was closed" in complaint(process)


@needs("VisualBoyAdvance")
def test_mistakes_on_a_desktop(display, python, tmp_path):
    mistakes = [
        ('programs = ["absent"]', "", "apt install visualboyadvance"),
        ('programs = ["false"]', "", "opened no window"),
        ("", "--attach", "no window of VBA is open"),
        ('keys.a = "Zed"', "", '"Zed" is no key'),
    ]
    script = IMPORTS
    for number, (config, flags, _) in enumerate(mistakes):
        (tmp_path / f"{number}.toml").write_text(f"[vba]\n{config}")
        flags = f"--emulator vba --headless --config {number}.toml {flags}"
        script += f"assert desktop({flags!r}) == 2\n"
    done = python("-c", script)
    assert done.returncode == 0, done.stderr
    for line, (*_, cause) in zip(done.stderr.splitlines(), mistakes, strict=True):
        assert cause in line


@pytest.mark.not_on_windows("it always has a desktop")
def test_no_display_and_wayland(refusal, monkeypatch):
    assert "no display" in refusal(play.main, "--backend", "desktop")
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    monkeypatch.setenv("DISPLAY", "unused")
    assert "use --backend pyboy" in refusal(play.main, "--backend", "desktop")


def test_a_config_file_overrides_one_emulator(tmp_path):
    config = tmp_path / "my.toml"
    config.write_text('[mgba-qt]\nsave-key = "f5"\nkeys.a = "k"\n')
    emulators = load_emulators(config)
    qt = emulators["mgba-qt"]
    assert (qt.save_key, qt.keys.a, qt.keys.b, emulators["mgba"].keys.a) == ("f5", "k", "z", "x")
    for mistake, cause in [
        ("[vba]\nkey.a = 'k'", "did you mean"),
        ("vba.title = '('", "regular"),
        ("pyboy.keys.a = 'z'", "saves or loads a state"),
    ]:
        config.write_text(mistake)
        with pytest.raises(UserError, match=cause):
            load_emulators(config)
