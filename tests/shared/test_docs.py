"""The manual's examples, run as they stand."""

import os
import re
import shlex
from pathlib import Path

import gymnasium
import pytest

from shared.command.plan import read_plan
from shared.errors import missing_modules
from shared.games import find_games

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def test_the_added_game_trains_ships_and_joins_the_command(python, monkeypatch, tmp_path):
    Path("corridor").mkdir()
    Path("corridor/__init__.py").touch()
    for block in blocks("adding-a-game.md", "python"):
        Path(block.split()[1]).write_text(block)
    Path("corridor-1.dist-info").mkdir()
    Path("corridor-1.dist-info/METADATA").write_text("Name: corridor\nVersion: 1\n")
    point = "[game_agents.games]\ncorridor = corridor.game:GAME\n"
    Path("corridor-1.dist-info/entry_points.txt").write_text(point)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    for line in blocks("adding-a-game.md", "sh")[0].splitlines():
        done = python(*shlex.split(line.replace("game-agents", "python -m shared.command"))[1:])
        assert done.returncode == 0, done.stderr
    assert "| the table | the corridor simulator | 6 | 100.0%" in done.stdout
    recorded = list(Path("runs/demo").glob("corridor-*.mp4"))
    assert bool(recorded) == (os.name != "nt")  # Windows always has a desktop to show it on.


def imported(block):
    return re.findall(r"^(?:import|from) (\w+)", block, re.M)


def names_in(block):
    return re.findall(r"\w+-v0(?=\")", block)


EXAMPLES = {names_in(block)[0]: block for block in blocks("other-learners.md", "python")}


def require_games(*modules):
    games = find_games()
    absent = [name for name in modules if name in games and not games[name].installed]
    if missing := absent + missing_modules(modules):
        pytest.skip(f"{', '.join(missing)} not installed")


@pytest.mark.parametrize("name", EXAMPLES)
def test_another_learner_trains_on_the_environment(python, name, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # On busy cores, torch's threads wait on each other.
    require_games(*imported(EXAMPLES[name]))
    Path("example.py").write_text(EXAMPLES[name])
    done = python("example.py")
    assert done.returncode == 0, done.stderr
    figures = dict(re.findall(r"^(\w+-v0) (\S+)$", done.stdout, re.M))
    assert all(float(figures[each]) > 1 for each in names_in(EXAMPLES[name]))


@pytest.mark.parametrize("page", ["../README.md", "python.md"])
def test_the_python_interface_works_as_shown(python, page, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    script = "\n".join(blocks(page, "python"))
    require_games(*imported(script))
    Path("example.py").write_text(script)
    done = python("example.py")
    assert done.returncode == 0, done.stderr
    assert re.search(r"episodes: success \d+\.\d% \(", done.stdout)


def test_the_manuals_links_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md"), *ROOT.glob("*/docs/*.md")]
    assert len(pages) > 8
    for page in pages:
        for link in re.findall(r"\]\(([^:)]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = (page.parent / (name or page.name)).resolve()
            if not (ROOT / target.relative_to(ROOT).parts[0]).exists() and target.parent != ROOT:
                continue  # That game has been deleted.
            assert target.exists(), f"{page}: {link}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, f"{page}: {link}"


def test_every_registered_environment_has_an_example():
    find_games()
    registered = {name.partition("/")[2] for name in gymnasium.registry if "GameAgents/" in name}
    assert registered
    assert registered <= {name for block in EXAMPLES.values() for name in names_in(block)}


def test_the_example_sweep_names_settings_that_its_game_has(python):
    Path("sweep.toml").write_text(blocks("commands.md", "toml")[0])
    plan = read_plan(Path("sweep.toml"))
    require_games(plan.game)
    offered = python("-m", f"{plan.game}.train", "--help").stdout.split()
    assert {f"--{name}".replace("_", "-") for name in plan.settings | plan.search} <= set(offered)
