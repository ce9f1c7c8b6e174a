import functools
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pokemon
from pokemon import train
from pokemon.battle.agents import network, trainer
from pokemon.battle.agents.dqn import DQN, ReplayBuffer
from pokemon.battle.agents.ppo import PPO, estimate_advantages
from pokemon.battle.batch import DUMMY, RANDOM
from pokemon.battle.rewards import reward_terms
from pokemon.battle.settings import REWARD_SCHEMES, DQNSettings, PPOSettings, preset
from pokemon.battle.sim.state import Outcome
from shared.flags import to_flags
from shared.runs import Run, metric_names

STORED = Path(__file__).parents[1] / "format1"
SMALL = {"task": "battle", "num_envs": 4, "batch_size": 32, "width": 6, "team_size": 2}
RECIPES = {
    "ppo": {"rollout_steps": 16, "opponent": "self", "pool_every": 64},
    "dqn": {"agent": "dqn", "learning_starts": 48, "buffer_size": 80, "target_update_interval": 5},
}


@pytest.fixture
def short_run(monkeypatch):
    """Leaves out XLA and the curves' picture, which take far longer than a few steps do."""
    traced = functools.partial(network.tf.function, autograph=False, reduce_retracing=True)
    for module in (network, trainer):
        monkeypatch.setattr(module, "compiled", traced)
    monkeypatch.setattr("shared.training.draw_curves", lambda *_: None)


def test_advantages_by_hand():
    rewards, values = np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [4.0], [2.0], [8.0]])
    terminated = np.array([[False], [True], [False]])
    # TD errors: 1 + 2 - 1, then 2 - 4 at a battle's end, then 3 + 4 - 2.
    advantages = estimate_advantages(rewards, values, terminated, 0.5, 0.5)
    assert advantages.ravel().tolist() == [2 - 0.5, -2, 5]


def test_replay_sums_rewards_up_to_a_battles_end_and_forgets_the_oldest():
    buffer = ReplayBuffer(buffer_size=5, num_envs=1, observation_size=1, n_step=2)
    for time in range(7):
        buffer.add([[time]], [time], [10 * time], [time == 3])
    first, actions, returns, later, discounts = buffer.sample(np.random.default_rng(0), 50, 0.5)
    assert np.array_equal(first[:, 0], actions)
    found = set(zip(actions, returns, later[:, 0], discounts, strict=True))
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
    env = trainer.TrainingEnv(preset(DQNSettings(preset="classic")), DUMMY)
    seeds = []
    while len(seeds) < 141:
        seed, mon = env.seeds[0], env.battles["sides"]["team"][0, 0, 0]
        assert env.observe().shape == (1, 17)
        assert mon["hp"] == mon["max_hp"]
        seeds += [seed] * env.step(mon["pp"].argmax()[None])[1].sum()
    assert np.unique(seeds, return_counts=True)[1].tolist() == [70, 70, 1]
    assert max(seeds) < 0

    mon["pp"][3] = mon["moves"][3] = 0
    env.battles["sides"]["legal"][0, 0] &= 0b111
    assert [each.tolist() for each in env.step(np.array([3]))] == [[-100], [True]]


@pytest.mark.parametrize(
    ("algorithm", "defaults", "changes"),
    [(PPO, PPOSettings, {}), (DQN, DQNSettings, {"learning_starts": 0, "epsilon_steps": 9200})],
)
def test_it_learns_to_pick_the_stronger_move(algorithm, defaults, changes):
    sizes = {"width": 24, "batch_size": 256, "learning_rate": 0.005, "eval_episodes": 2000}
    agent = algorithm(replace(preset(defaults(rules="classic")), **sizes, **changes), RANDOM)
    step, untrained = 0, agent.state()
    agent.compile()
    np.testing.assert_equal(agent.state(), untrained)
    compiled = agent.gradient_step, agent.network.forward
    traces = [function.experimental_get_tracing_count() for function in compiled]
    while step < 70_000:
        step += agent.update(step)[0]
    assert [function.experimental_get_tracing_count() for function in compiled] == traces
    assert agent.evaluate() > 0.63  # Random play wins 52%.


@pytest.mark.parametrize("agent", RECIPES)
def test_a_seed_gives_the_same_weights_resumed_or_not(tmp_path, short_run, agent):
    keywords = SMALL | RECIPES[agent] | {"eval_episodes": 2}
    whole = pokemon.learn(**keywords, steps=128, out=tmp_path / "whole")
    halves = pokemon.learn(**keywords, steps=64, out=tmp_path / "halves")
    halfway = halves.load_model_record()
    assert (halfway["step"], len(halfway["merit"])) == (64, 1)  # The last weights were judged.
    assert train.main(["--resume", str(halves.path), "--steps", "128"]) == 0
    np.testing.assert_equal(*(run.load_checkpoint()["learner"] for run in (whole, halves)))
    np.testing.assert_equal(whole.load_model(), halves.load_model())
    kernels = (each["weights"]["value/kernel"] for each in (whole.load_model(), halfway["model"]))
    assert not np.array_equal(*kernels)
    assert {"win_rate", "reward/win", "reward/lead"} <= set(metric_names(whole.load_metrics()))
    assert len(whole.load_checkpoint()["learner"]["pool"]) == (3 if agent == "ppo" else 0)


@pytest.mark.parametrize("name", ["battle-ppo", "battle-dqn", "battle-classic"])
@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_stored_runs_play_untouched_and_resume(tmp_path, short_run, folder, name):
    path = shutil.copytree(STORED.with_name(folder) / name, tmp_path / name)
    files = {file: file.read_bytes() for file in path.iterdir()}
    assert len(pokemon.evaluate(path, episodes=2).episodes) == 2
    assert {file: file.read_bytes() for file in path.iterdir()} == files
    step = Run.open(path).load_checkpoint()["step"]
    pokemon.learn(resume=path, steps=step + 1)
    run = Run.open(path)
    assert (run.stored_format, run.load_checkpoint()["step"] > step) == (2, True)
    assert not {"exploration", "check"} & set(metric_names(run.load_metrics()))


def test_format_1s_exploration_falls_along_the_same_line():
    settings = Run.open(STORED / "battle-dqn").config["settings"]
    # From 0.5, on a line that would reach 0 at step 500,000.
    assert (settings["epsilon_end"], settings["epsilon_steps"]) == (0.04, 460_000)


def test_a_checkpoint_with_an_impossible_battle_is_refused(tmp_path, refusal):
    run = Run.open(shutil.copytree(STORED / "battle-ppo", tmp_path / "run"))
    checkpoint = run.load_checkpoint()
    sides = checkpoint["learner"]["env"]["battles"]["sides"]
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
        ("--buffer-size 5000", "unrecognized --buffer-size"),
        ("--agent dqn --clip-range 0.1", "unrecognized --clip-range"),
        ("--pool 3", "no effect without --opponent self"),
        ("--preset classic --width 8", "no effect without --network shared"),
        ("--preset classic --reward-scheme outcome", "flat and damage"),
        ("--batch-size 65536", "as many decisions in a rollout"),
        ("--rollout-steps 100000 --num-envs 8192", "GB"),
        ("--repeats 100000000000000000000", "repeats"),
    ],
)
def test_mistakes_get_one_line(tmp_path, monkeypatch, refusal, flags, complaint):
    monkeypatch.chdir(STORED.parent)
    assert complaint in refusal(
        train.main, "--task", "battle", "--out", tmp_path / "run", *flags.split()
    )
    assert not (tmp_path / "run").exists()


def test_divergence_is_a_failure(tmp_path, short_run, refusal):
    flags = [*to_flags(SMALL), "--rollout-steps", 8, "--learning-rate", "1e30", "--steps", 2000]
    assert "diverged" in refusal(train.main, *flags, "--out", tmp_path / "run")
    assert Run.open(tmp_path / "run").config["status"] == "diverged"
