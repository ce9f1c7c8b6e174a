"""play.py and the movie tools, as users run them."""

import json
import shutil
import signal
import subprocess
import zipfile

import imageio_ffmpeg
import pytest
import stable_retro

from megaman import bench, play, tools
from megaman.backends import buttons, memory
from megaman.backends.cartridge import MODELS, find_cartridge
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.movie import read_movie, write_movie
from megaman.backends.retro.starts import stage_start
from megaman.env import MegaManEnv
from shared.errors import UserError
from shared.window import Window


def streams(video):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", video]
    text = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    return [kind for kind in ("Video:", "Audio:") if kind in text]


def test_the_shipped_policy_clears_the_practice_stage_by_looking(played, practice, bare):
    result = played("--episodes", 4)
    assert (result["task"], result["policy"], result["perturbed"]) == ("stage", "model", True)
    wins = [episode for episode in result["episodes"] if episode["success"]]
    assert len(wins) >= 3
    assert bare(practice, [*wins[0]["buttons"], [0, 200]])[-1][memory.WEAPONS] == 0x20
    assert played("--policy", "blind")["success_rate"] == 0


def test_a_stage_is_played_without_loading_a_state_or_writing_memory(
    played, practice, monkeypatch, tmp_path
):
    stage_start(practice, practice.stage())
    loaded, load = [], Console.load

    def watched(console, snapshot, *presses):
        loaded.append(snapshot is console._core().power_on)
        load(console, snapshot, *presses)

    monkeypatch.setattr(Console, "load", watched)
    monkeypatch.delattr(Console, "write")
    (episode,) = played("--map", tmp_path / "map.png", "--backend", "retro")["episodes"]
    assert loaded == [True]
    assert episode["reached_boss"] and episode["end"][0] == 5
    assert sum(wound[3] for wound in episode["wounds"]) == 28 - episode["health"]
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.real_game("megaman.nes")
def test_the_shipped_policy_gets_through_the_real_stage_and_its_buttons_replay(played, bare):
    result = played()
    (episode,) = result["episodes"]
    assert (result["stage"], result["policy"], episode["reached_boss"]) == ("cut", "model", True)
    *_, end, later = bare(find_cartridge(None), [*episode["buttons"], [0, 1000]])
    assert (end[memory.X], end[memory.HEALTH]) == (episode["end"][1], episode["health"])
    assert later[memory.WEAPONS] == 0x20 * episode["success"]


@pytest.mark.real_game("megaman.nes")
def test_the_shipped_policy_beats_the_real_cut_man(played):
    assert played("--task", "boss", "--episodes", 8)["success_rate"] >= 0.75


def test_baselines_repeat_with_their_seed(played):
    first, second = (played("--policy", "random", "--task", "boss") for _ in range(2))
    assert first["episodes"] == second["episodes"]
    assert played("--policy", "replay")["perturbed"]


def test_a_person_plays_from_the_keyboard_with_a_recording_and_a_movie(tmp_path, monkeypatch):
    keys = iter([{"right", "z"}] * 30 + [{"right", "x"}] * 20 + [{"right"}] * 999)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(Window, "held_keys", lambda _: next(keys))
    video, movie = str(tmp_path / "me.mp4"), tmp_path / "me.bk2"
    flags = ["--policy", "human", "--speed", "100", "--record", video, "--movie", str(movie)]
    assert play.main(flags) == 0
    assert read_movie(movie).presses[3:5] == [[buttons.RIGHT | buttons.B, 30], [384, 20]]
    assert streams(video) == ["Video:", "Audio:"]


def test_a_movie_holds_its_buttons_and_renders_without_a_display(practice, tmp_path):
    presses = [[0, 30], [buttons.START, 2], [buttons.A | buttons.LEFT, 5], [buttons.B, 1]]
    presses += [[1 << bit, 1] for bit in range(2, buttons.BITS)]
    write_movie(tmp_path / "a b.bk2", practice, presses)
    theirs, masks = stable_retro.Movie(str(tmp_path / "a b.bk2")), []
    while theirs.step():
        masks.append(sum(theirs.get_key(bit, 0) << bit for bit in range(buttons.BITS)))
    assert (theirs.get_game(), masks) == ("ScrapYard-Nes", [*buttons.each_frame(presses)])
    assert read_movie(tmp_path / "a b.bk2") == ("ScrapYard-Nes", b"", presses)
    assert tools.main(["render", str(tmp_path / "a b.bk2"), str(tmp_path / "out.mp4")]) == 0
    assert streams(tmp_path / "out.mp4") == ["Video:", "Audio:"]


def test_a_movie_of_bizhawk_is_named(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "tas.bk2", "w") as archive:
        archive.writestr("Header.txt", "MovieVersion BizHawk v2.0.0\r\nGameName Mega Man\r\n")
        archive.writestr("Input Log.txt", "[Input]\r\nLogKey:#Reset|Power|#P1 Up|\r\n|..|U|\r\n")
    line = refusal(tools.main, "render", tmp_path / "tas.bk2", tmp_path / "out.mp4")
    assert "is a movie of BizHawk" in line


@pytest.mark.parametrize("players", [1, 2])
def test_a_movie_that_stable_retro_began_at_a_state_keeps_it(practice, tmp_path, players):
    snapshot = stage_start(practice, practice.stage()).snapshot
    movie = stable_retro.Movie(str(tmp_path / "theirs.bk2"), True, players)
    movie.configure("ScrapYard-Nes", Console(practice).emulator)
    movie.set_state(snapshot)
    movie.set_key(8, True, 0)
    movie.step()
    movie.close()
    assert read_movie(tmp_path / "theirs.bk2")[1:] == (snapshot, [[buttons.A, 1]])
    assert tools.main(["render", str(tmp_path / "theirs.bk2"), str(tmp_path / "out.gif")]) == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "no display"),
        (["--policy", "human", "--headless"], "drop --headless"),
        (["--policy", "human", "--workers", "2"], "drop --workers"),
        (["--movie", "film.mp4"], "end the name in .bk2"),
        (["--map", "map.jpg", "--headless"], "end the name in .png"),
        (["--map", MODELS / "yard-stage" / "curves.png", "--headless"], "a run's own files"),
        (["--rom", "~megaman.nes"], "does not exist"),
        (["--policy", "random", "--greedy"], "no effect"),
        (["--policy", "best"], "choose from model, random"),
        (["--task", "boss"], "no boss policy is shipped"),
        (["--model", "cut-boss"], "copy your dump"),
        (["--model", MODELS / "yard-route", "--task", "stage"], "is a route"),
    ],
)
def test_a_mistake_gets_one_line(refusal, flags, cause):
    assert cause in refusal(play.main, *flags)


def test_an_output_never_replaces_an_input(refusal, practice, tmp_path, home):
    (rom := tmp_path / "rom.png").write_bytes(practice.image)
    write_movie(movie := tmp_path / "movie.mp4", practice, [[0, 1]])
    assert "replace the ROM" in refusal(play.main, "--rom", rom, "--map", rom, "--headless")
    assert "replace the ROM" in refusal(tools.main, "maps", rom, "--rom", rom)
    assert "replace the movie" in refusal(tools.main, "render", movie, movie)
    assert "your own dump" in refusal(tools.main, "cartridge", "--out", home / "megaman.nes")
    assert rom.read_bytes() == practice.image and read_movie(movie).presses == [[0, 1]]


@pytest.mark.parametrize(("owner", "name", "kept"), [(Window, "hold", 1), (MegaManEnv, "step", 0)])
def test_a_signal_keeps_what_was_played(tmp_path, monkeypatch, owner, name, kept):
    monkeypatch.setattr(owner, name, lambda *_: signal.raise_signal(signal.SIGTERM))
    monkeypatch.chdir(tmp_path)
    flags = "--policy random --task boss --loop --headless --movie a.bk2 --map a.png --json a.json"
    assert play.main(flags.split()) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"a.bk2", *["a.png", "a.json"] * kept}
    assert read_movie(tmp_path / "a.bk2").presses


@pytest.mark.parametrize("writer", ["evaluation.write_movie", "stage.drawing.draw_episodes"])
def test_a_failed_movie_or_map_keeps_the_result(refusal, tmp_path, monkeypatch, writer):
    def fail(*_):
        raise UserError("the disk is full")

    monkeypatch.setattr(f"megaman.{writer}", fail)
    monkeypatch.chdir(tmp_path)
    flags = "--task route --headless --movie a.bk2 --map a.png --json a.json"
    assert "disk is full" in refusal(play.main, *flags.split())
    result = json.loads((tmp_path / "a.json").read_text())
    assert result["success_rate"] == 1 and result["model"]


def test_a_models_sizes_are_checked_before_it_is_built(refusal, tmp_path):
    config = shutil.copytree(MODELS / "yard-stage", tmp_path / "model") / "config.json"
    config.write_text(config.read_text().replace('"channels": 16', '"channels": 100000'))
    assert "channels" in refusal(play.main, "--model", config.parent, "--headless")


def test_a_damaged_model_or_movie_gets_one_line(refusal, tmp_path):
    model = shutil.copytree(MODELS / "yard-stage", tmp_path / "model") / "model.safetensors"
    model.write_bytes(model.read_bytes()[:-9])
    assert "damaged" in refusal(play.main, "--model", model.parent, "--headless")
    assert "not a bk2" in refusal(tools.main, "render", model, tmp_path / "out.mp4")


@pytest.mark.parametrize("command", ["train", "play", "tools", "bench"])
def test_help_imports_no_framework(python, command):
    done = python("-X", "importtime", "-m", f"megaman.{command}", "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and not imported & {"torch", "stable_retro", "numba"}


def test_the_benchmark_runs(capsys):
    assert bench.main(["--steps", "2", "--rollout", "2"]) == 0
    assert "default / classic" in capsys.readouterr().out
