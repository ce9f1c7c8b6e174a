"""Self-play: the league's opponents, learning from both sides, and the compiled network."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import pokemon
from pokemon import train
from pokemon.battle.agents import league, network, trainer
from pokemon.battle.agents.ppo import importance_sample
from pokemon.battle.agents.two_sided import TwoSidedPPO
from pokemon.battle.batch import GREEDY, RANDOM, Format, play_series
from pokemon.battle.settings import PPOSettings, preset
from pokemon.battle.sim.engine import legal_mask, step
from pokemon.battle.sim.observations import features_of
from pokemon.battle.sim.state import SWITCH, Outcome
from shared.runs import metric_names

RECIPE = preset(PPOSettings(network="roster"))


@pytest.fixture(autouse=True)
def without_xla(monkeypatch):
    traced = functools.partial(network.tf.function, autograph=False, reduce_retracing=True)
    for module in (network, trainer):
        monkeypatch.setattr(module, "compiled", traced)
    monkeypatch.setattr("shared.training.draw_curves", lambda *_: None)


@pytest.fixture(scope="module")
def shipped():
    return pokemon.load("battle-league")


def test_importance_sampling_follows_the_priorities_and_keeps_the_mean():
    priorities, values = np.array([1.0, 0.0, 3.0, 4.0]), np.array([10.0, 999.0, 20.0, 60.0])
    drawn, weights = importance_sample(np.random.default_rng(0), priorities, 16)
    assert np.bincount(drawn).tolist() == [2, 0, 6, 8]
    assert np.mean(weights * values[drawn]) == pytest.approx(30)


def test_the_compiled_network_computes_what_the_keras_one_does(shipped):
    twins, rows = network.Network(RECIPE), np.arange(64)
    twins.load(shipped.run.load_model())
    battles = Format(uneven=0.5, full_strength=0.5).deal(rows)
    for _ in range(15):
        step(battles, rows, GREEDY.choose(battles, rows, 0), RANDOM.choose(battles, rows, 1))
    seen = features_of(battles, rows, 0, "roster")
    for ours, theirs in zip(twins.outputs(seen), twins.model(seen), strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-4)


def test_each_row_of_the_league_has_its_own_kind_of_opponent(shipped):
    settings, rows = replace(RECIPE, num_envs=400, greedy_share=0.25), np.arange(400)
    opponents = league.League(settings, shipped.strategy.network, network.Network(settings))
    assert np.bincount(opponents.usual_roles).tolist() == [210, 90, 100]
    battles = Format(uneven=0.25).deal(rows)
    roles, weights = opponents.roles(battles, rows), opponents.rate(battles, rows, 1)
    assert np.array_equal(roles == league.CARELESS, battles["in_game"])
    for role, player in ((league.LATEST, opponents.latest), (league.PAST, opponents.past)):
        at = rows[roles == role]
        assert np.array_equal(weights[at], player.rate(battles, at, 1))

    actions, greedy = opponents.choose(battles, rows, 1), GREEDY.choose(battles, rows, 1)
    assert legal_mask(battles, rows, 1)[rows, actions].all()
    assert (actions == greedy)[roles == league.SCRIPTED].all()
    assert (actions[battles["in_game"]] < SWITCH).all()
    assert 0.5 < np.mean((actions == greedy)[battles["in_game"]]) < 0.8


def test_it_learns_from_both_sides():
    small = replace(RECIPE, num_envs=128, batch_size=128, team_size=2, greedy_share=0.25)
    agent = TwoSidedPPO(small)
    agent.league.past.load(agent.model())
    assert agent.observations.shape[:2] == (24, 128 + 67)
    _, _, _, _, returns, priorities = (
        part.reshape(24, 195, -1) for part in agent.collect_rollout()
    )
    counted = priorities[:, 128:] > 0
    assert 0.7 < counted.mean() < 1  # The careless opponent's turns are left out.
    assert np.corrcoef(returns[:, agent.mirrored][counted], returns[:, 128:][counted])[0, 1] < -0.9

    def wins():
        outcomes, _ = play_series(Format(team_size=2), np.arange(1000), agent.network, GREEDY)
        return np.mean(outcomes == Outcome.WIN)

    untrained = wins()
    for _ in range(10):
        agent.update(0)
    assert untrained < 0.35 < 0.42 < wins()


def test_a_seed_gives_the_same_weights_resumed_or_not(tmp_path):
    keywords = {"task": "battle", "network": "roster", "num_envs": 4, "batch_size": 32}
    keywords |= {"team_size": 1, "pool_every": 144}
    whole = pokemon.learn(**keywords, steps=288, out=tmp_path / "whole")
    halves = pokemon.learn(**keywords, steps=144, out=tmp_path / "halves")
    assert train.main(["--resume", str(halves.path), "--steps", "288"]) == 0
    np.testing.assert_equal(*(run.load_checkpoint()["learner"] for run in (whole, halves)))
    assert {"win_rate/latest", "win_rate/greedy"} <= set(metric_names(whole.load_metrics()))
    assert len(pokemon.evaluate(whole.path, think_iterations=10).episodes) == 1


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--network roster --agent dqn", "learns by PPO"),
        ("--network roster --rewards.turn -1", "the outcome alone"),
        ("--network roster --in-game", "--full-strength 0"),
        ("--greedy-share 0.5", "no effect without --opponent self"),
        ("--rules classic --full-strength 1", "no effect without --rules gen1"),
    ],
)
def test_mistakes_get_one_line(tmp_path, refusal, flags, complaint):
    assert complaint in refusal(train.main, "--task", "battle", "--out", tmp_path, *flags.split())
