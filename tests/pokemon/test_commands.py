"""What the tasks have in common: choosing one, and starting quickly."""

import json

import pytest

import pokemon
from pokemon.tasks import play_settings, train_settings
from shared.errors import UserError

HELP = """
import contextlib, json, sys
from pokemon import bench, play, tools, train
for program, flags in [
    *((program, "") for program in (bench, play, tools, train)),
    (train, "--task battle"),
    *((play, f"--task {task}") for task in ("battle", "battle --backend pyboy", "journey")),
]:
    with contextlib.suppress(SystemExit):
        print("refused", program.main([*flags.split(), "--help"]), file=sys.stderr)
print(json.dumps(list(sys.modules)))
"""


def test_help_imports_no_framework(python):
    done = python("-c", HELP)
    assert (done.returncode, done.stderr, done.stdout.count("usage:")) == (0, "", 8)
    imported = set(json.loads(done.stdout.splitlines()[-1]))
    assert not imported & {"tensorflow", "numba", "pyboy", "pygame", "pyautogui"}


def test_a_model_supplies_its_task():
    assert {"room", "room-classic", "battle-6v6-ppo"} <= set(pokemon.list_models())
    for name in pokemon.list_models():
        task = name.partition("-")[0]
        assert play_settings({"model": name}).task == train_settings({"init": name}).task == task


@pytest.mark.parametrize(
    ("name", "task", "chosen"),
    [("random", None, "room"), ("random", "battle", "battle"), ("greedy", None, "battle")],
)
def test_a_baseline_is_judged_in_its_own_task(name, task, chosen):
    result = pokemon.evaluate(pokemon.load(name, task))
    assert (result.task, result.policy) == (chosen, name)


def test_a_policy_is_refused_another_task():
    with pytest.raises(UserError, match="plays the room, not the journey"):
        pokemon.evaluate(pokemon.load("room"), task="journey")
