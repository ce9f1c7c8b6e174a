import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pokemon import play, train
from pokemon.battle.learning.dqn import DQN
from pokemon.battle.learning.ppo import PPO, advantages
from pokemon.battle.learning.practice import Practice
from pokemon.battle.learning.replay import Replay
from pokemon.battle.learning.trainer import check
from pokemon.battle.rewards import reward_terms
from pokemon.battle.settings import REWARD_SCHEMES, BattleSettings, DQNSettings, preset
from pokemon.battle.sim.state import Outcome
from shared.metrics import metric_names, read_metrics
from shared.runs import Run

STORED = Path(__file__).parents[1] / "format1"
SMALL = "--task battle --battles 4 --batch 32 --width 6 --check-battles 20 --team-size 2"
RECIPES = {
    "ppo": "--ppo.rollout 16 --opponent self --pool-every 64",
    "dqn": "--agent dqn --dqn.warm-up 16 --dqn.memory 80 --dqn.target-every 5",
}


def test_advantages_by_hand():
    rewards, values = np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [4.0], [2.0], [8.0]])
    ended = np.array([[False], [True], [False]])
    # Surprises: 1 + 2 - 1, then 2 - 4 at a battle's end, then 3 + 4 - 2.
    assert advantages(rewards, values, ended, 0.5, 0.5).ravel().tolist() == [2 - 0.5, -2, 5]


def test_replay_sums_rewards_up_to_a_battles_end_and_forgets_the_oldest():
    replay = Replay(capacity=5, slots=1, width=1, lookahead=2)
    for time in range(7):
        replay.add([[time]], [time], [10 * time], [time == 3])
    seen, actions, total, later, weight = replay.sample(np.random.default_rng(0), 50, 0.5)
    assert np.array_equal(seen[:, 0], actions)
    found = set(zip(actions, total, later[:, 0], weight, strict=True))
    assert found == {(2, 20 + 15, 4, 0), (3, 30, 5, 0), (4, 40 + 25, 6, 0.25)}


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("outcome", [0.25, 0.5, -1.5, -0.5, -1.5]),
        ("flat", [-100, 100, -100, 0, -100]),
        ("damage", [25, 100, -100, 0, -100]),
    ],
)
def test_rewards_by_hand(scheme, expected):
    before, after = np.tile([[0.5], [40]], 5), np.tile([[0.75], [30]], 5)
    terms = reward_terms(REWARD_SCHEMES[scheme], before, after, np.array(list(Outcome)))
    assert sum(terms.values()).tolist() == expected


def test_the_classic_preset_repeats_each_battle_against_a_dummy():
    practice = Practice(preset(BattleSettings(preset="classic")))
    seeds = []
    while len(seeds) < 141:
        seed, mon = practice.seeds[0], practice.battles["sides"]["team"][0, 0, 0]
        assert practice.observe().shape == (1, 17)
        assert mon["hp"] == mon["max_hp"]
        seeds += [seed] * practice.step(mon["pp"].argmax()[None])[1].sum()
    assert np.unique(seeds, return_counts=True)[1].tolist() == [70, 70, 1]
    assert max(seeds) < 0

    mon["pp"][3] = mon["moves"][3] = 0
    practice.battles["sides"]["legal"][0, 0] &= 0b111
    assert [each.tolist() for each in practice.step(np.array([3]))] == [[-100], [True]]


@pytest.mark.parametrize("kind", [PPO, DQN])
def test_it_learns_to_pick_the_stronger_move(kind):
    settings = preset(BattleSettings(rules="classic", agent=kind.__name__.lower()))
    quick = DQNSettings(warm_up=0, explore_steps=10_000)
    agent = kind(
        replace(settings, width=24, batch=256, learning_rate=0.005, check_battles=2000, dqn=quick)
    )
    step, untrained = 0, agent.state()
    agent.compile()
    np.testing.assert_equal(agent.state(), untrained)
    compiled = agent._learn, agent.network._predict
    traces = [function.experimental_get_tracing_count() for function in compiled]
    while step < 70_000:
        step += agent.update(step)[0]
    assert [function.experimental_get_tracing_count() for function in compiled] == traces
    assert check(agent) > 0.63  # Random play wins 52%.


@pytest.mark.parametrize("agent", RECIPES)
def test_a_seed_gives_the_same_weights_resumed_or_not(tmp_path, agent):
    flags = f"{SMALL} {RECIPES[agent]}".split()
    whole, halves = tmp_path / "whole", tmp_path / "halves"
    assert train.main([*flags, "--steps", "256", "--out", str(whole)]) == 0
    assert train.main([*flags, "--steps", "128", "--out", str(halves)]) == 0
    halfway = Run.open(halves).load_model()["weights"]
    record = Run.open(halves).load_model_record()
    assert (record["step"], len(record["merit"])) == (128, 1)  # The last weights were judged.
    assert train.main(["--resume", str(halves), "--steps", "256"]) == 0
    ours, theirs = (Run.open(run).load_model()["weights"] for run in (whole, halves))
    assert all(map(np.array_equal, ours, theirs))
    assert not all(map(np.array_equal, ours, halfway))
    assert {"win_rate", "reward/win", "reward/lead"} <= set(
        metric_names(read_metrics(Run.open(whole)))
    )
    assert len(Run.open(whole).load_checkpoint()["learner"]["pool"]) == (5 if agent == "ppo" else 0)


@pytest.mark.parametrize("name", ["battle-ppo", "battle-dqn", "battle-classic"])
def test_stored_runs_still_play_and_resume(tmp_path, name):
    run, result = tmp_path / name, tmp_path / "result.json"
    shutil.copytree(STORED / name, run)
    flags = ["--model", str(run), "--headless", "--episodes", "8", "--json", str(result)]
    assert play.main(flags) == 0
    assert len(json.loads(result.read_text())["episodes"]) == 8
    step = Run.open(run).load_checkpoint()["step"]
    assert train.main(["--resume", str(run), "--steps", str(step + 1)]) == 0
    assert Run.open(run).load_checkpoint()["step"] > step


def test_a_checkpoint_with_an_impossible_battle_is_refused(tmp_path, refusal):
    run = Run.open(shutil.copytree(STORED / "battle-ppo", tmp_path / "run"))
    checkpoint = run.load_checkpoint()
    sides = checkpoint["learner"]["practice"]["battles"]["sides"]
    sides["team"]["moves"] = sides["team"]["moves"] + 5000
    run.save_checkpoint(checkpoint)
    assert "damaged" in refusal(train.main, "--resume", run.path, "--steps", 9999)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--rules classic --team-size 2", "one against one"),
        ("--preset classic --rules gen1", "only classic rules"),
        ("--opponent dummy", "belongs to classic rules"),
        ("--opponent gredy", "neither random, greedy nor a run folder"),
        (f"--opponent {STORED.name}/battle-classic", "only classic rules"),
        (f"--init {STORED.name}/battle-ppo", "same task and network settings"),
        ("--team-size 7", "team_size"),
        ("--rules classic --in-game", "lower no stats"),
        ("--dqn.memory 5000", "no effect without --agent dqn"),
        ("--agent dqn --ppo.clip 0.1", "no effect without --agent ppo"),
        ("--pool 3", "no effect without --opponent self"),
        ("--preset classic --width 8", "no effect without --network shared"),
        ("--preset classic --reward-scheme outcome", "flat and damage"),
        ("--batch 65536", "as many decisions in a rollout"),
        ("--ppo.rollout 100000 --battles 8192", "GB"),
        ("--repeats 100000000000000000000", "repeats"),
    ],
)
def test_mistakes_get_one_line(tmp_path, monkeypatch, refusal, flags, complaint):
    monkeypatch.chdir(STORED.parent)
    assert complaint in refusal(
        train.main, "--task", "battle", "--out", tmp_path / "run", *flags.split()
    )
    assert not (tmp_path / "run").exists()


def test_divergence_is_a_failure(tmp_path, refusal):
    flags = [*SMALL.split(), "--learning-rate", "1e30", "--steps", 2000, "--out", tmp_path / "run"]
    assert "diverged" in refusal(train.main, *flags)
    assert Run.open(tmp_path / "run").config["status"] == "diverged"
