"""Damaged copies of our own files are read or refused, and never crash or hang."""

import io
import shutil
import zipfile
from collections import Counter

import numpy as np
import pytest

from megaman import play, train
from megaman.backends.cartridge import MODELS, read_cartridge
from megaman.backends.fast_cpu.interpreter import convert_snapshot, to_machine
from megaman.backends.retro.emulator import Console
from megaman.backends.retro.movie import read_movie, write_movie
from megaman.backends.retro.starts import stage_start
from megaman.routes import load_route
from shared.errors import UserError
from shared.runs import Run


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def refused(read, path, contents):
    path.write_bytes(contents)
    try:
        read(path)
    except UserError:
        return True
    return False


@pytest.mark.parametrize("in_zip", [False, True])
def test_roms(practice, mutations, tmp_path, in_zip):
    def read(path):
        assert read_cartridge(path).image == practice.image

    original = zipped({"game.nes": practice.image}) if in_zip else practice.image
    outcomes = {refused(read, tmp_path / "rom", each) for each in mutations(original, 300)}
    assert outcomes == {True, False}


@pytest.mark.parametrize("part", ["", "Header.txt", "Input Log.txt", "Core.bin"])
def test_movies_and_their_states(practice, mutations, tmp_path, part):
    def read(path):
        movie = read_movie(path)
        if movie.snapshot:
            assert to_machine(convert_snapshot(movie.snapshot))["bank"] < 8
            console.load(movie.snapshot)
        console.run(movie.presses[0][0])

    console, path = Console(practice), tmp_path / "movie.bk2"
    write_movie(path, practice, [[0, 2], [257, 20]])
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["Core.bin"] = stage_start(practice, practice.stage()).snapshot
    copies = mutations(files[part] if part else zipped(files), 200)
    outcomes = {refused(read, path, zipped(files | {part: c}) if part else c) for c in copies}
    assert outcomes == {True, False}


def test_state_caches(practice, mutations, tmp_path, monkeypatch):
    monkeypatch.setenv("GAME_AGENTS_HOME", str(tmp_path))
    expected = stage_start(practice, practice.stage()).presses
    (cache,) = (tmp_path / "megaman-states").glob("yard-*")
    for damaged in mutations(cache.read_bytes(), 8):
        cache.write_bytes(damaged)
        assert stage_start(practice, practice.stage()).presses == expected


def test_routes(practice, mutations, tmp_path):
    run, statuses = Run.open(shutil.copytree(MODELS / "yard-route", tmp_path / "run")), Counter()
    original = np.array(load_route(practice.stage()), "i2").tobytes()
    for number, damaged in enumerate(mutations(original, 16)):
        pairs = np.frombuffer(damaged[: len(damaged) // 4 * 4], "i2").reshape(-1, 2)
        run.save_model({"buttons": np.minimum(pairs, [9999, 300])}, 0, None)
        search = ["--task", "route", "--steps", "1", "--out", str(tmp_path / str(number))]
        statuses[play.main(["--model", str(run.path), "--headless"])] += 1
        statuses[train.main([*search, "--init", str(run.path)])] += 1
    assert set(statuses) == {0, 2}
