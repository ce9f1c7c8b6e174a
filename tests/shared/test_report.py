import html
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from shared.command.comparison import Entry, differing_settings, group_by_settings
from shared.command.main import main
from shared.display import find_program
from shared.runs import Run

HOSTILE = "<img src=x onerror=alert(1)>{{7*7}}$\\oops$\x1b[2J"


def write_metrics(folder, *errors, name="error"):
    rows = [f"{step},{step},{error}" for step, error in enumerate(errors)]
    Path(folder, "metrics.csv").write_text("\n".join([f"step,seconds,{name}", *rows]))


def test_seeds_are_grouped_and_their_final_figures_get_an_interval(train):
    for seed in (1, 2, 3):
        train("--seed", seed, "--steps", 1, "--out", f"a{seed}")
        write_metrics(f"a{seed}", *[9] * 18, seed - 0.5, seed + 0.5)
    train("--rewards.goal", 2, "--steps", 1, "--out", "b")
    groups = group_by_settings([Entry.read(Path(name)) for name in ("a1", "b", "a2", "a3")])
    assert [len(group.entries) for group in groups] == [3, 1]
    assert groups[0].final_text("error") == "2 (0 to 4.484)"
    assert differing_settings(groups) == ["rewards.goal"]


@pytest.mark.needs("chromium")
def test_the_page_stands_alone_in_a_browser_and_foreign_text_stays_text(train, tmp_path):
    train("--out", f"runs/{HOSTILE}", "--note", HOSTILE)
    train("--out", "runs/plain", "--steps", 100)
    write_metrics(f"runs/{HOSTILE}", 1, 2, name=HOSTILE)
    Path("runs/plain/transcript.txt").write_text(f"</pre>{HOSTILE}")
    assert main(["report", "runs", "--episodes", "3"]) == 0

    # The page forbids scripts, so a second page holds it in a frame and looks from outside.
    Path("look.html").write_text(
        '<iframe src="report.html"></iframe><output></output><script>onload = () => {'
        "const page = frames[0].document;"
        "const widths = [...page.images].map(image => image.naturalWidth);"
        "document.querySelector('output').textContent ="
        "`${widths}|${page.querySelectorAll('video').length}|${page.body.innerText}`}</script>"
    )
    flags = (
        "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update "
        "--allow-file-access-from-files --dump-dom"
    )
    command = [find_program("chromium"), *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", (tmp_path / "look.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    widths, videos, text = html.unescape(re.search("<output>(.*)</output>", dom, re.S)[1]).split(
        "|"
    )
    assert (widths, videos) == ("440,440,440", "2")
    assert "100.0% (43.9 to 100.0)" in text
    # The run's name in the table and under its video, its note, its figure, and the transcript.
    assert text.count(HOSTILE.replace("\x1b", r"\x1b")) == 5
    sources = re.findall(r'(?:src|href)="([^"]*)"', Path("report.html").read_text())
    assert {source.partition(":")[0] for source in sources} == {"data"}


def test_a_link_out_of_a_run_folder_is_not_followed_into_the_page(train, refusal):
    train("--out", "run")
    Path("secret").write_text("private")
    Path("run/transcript.txt").symlink_to("../secret")
    assert "outside its run folder" in refusal(main, "report", "run")
    assert "not a run folder" in refusal(main, "report", "nothing")
    assert not Path("report.html").exists()


def test_copies_count_once_and_unfinished_runs_not_at_all(train):
    for seed in range(4):
        train("--seed", seed, "--steps", 1, "--out", f"r{seed}")
        write_metrics(f"r{seed}", 10 + seed if seed < 3 else "nan")
    stopped = Run.open(Path("r2"))
    stopped.config["status"] = "stopped"
    stopped.save_config()
    shutil.copytree("r0", "r0 copy")
    (group,) = group_by_settings([Entry.read(path) for path in Path().glob("r*")])
    assert group.final_text("error") == "10.5 (4.147 to 16.85)"


def test_runs_of_edited_code_are_not_pooled(train, python):
    shutil.copytree(Path(__file__).with_name("site") / "toy", "toy")
    with Path("toy/train.py").open("a") as source:
        source.write("# An edit.\n")
    train("--steps", 1, "--out", "a")
    python("-m", "toy.train", "--steps", 1, "--seed", 1, "--out", "b", check=True)
    groups = group_by_settings([Entry.read(Path(name)) for name in "ab"])
    assert differing_settings(groups) == ["source code"]


def test_a_result_names_its_model_and_is_not_shown_beside_a_later_one(train):
    from toy.play import main as play

    train("--steps", 2, "--out", "run")
    assert play(["--model", "run", "--headless", "--json", "run/result.json"]) == 0
    assert Entry.read(Path("run")).result.model.step == 2
    train("--steps", 3, "--resume", "run")
    assert Entry.read(Path("run")).result is None
