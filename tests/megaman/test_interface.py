"""``load``, ``evaluate`` and ``learn``, and users' own agents."""

import graphlib
import itertools
import json
import shlex
import sys
from types import SimpleNamespace

import gymnasium
import pytest
from stable_baselines3 import PPO

import megaman
from megaman import train
from megaman.backends import buttons, memory
from megaman.backends.cartridge import MODELS
from megaman.presets import settings_for
from shared.errors import UserError
from shared.flags import peek, to_keywords
from shared.runs import Run

TINY = {"network": "small", "channels": 1, "hidden": 4, "workers": 1}
TINY |= {"num_envs": 1, "rollout_steps": 4, "batch_size": 4, "episodes": {"limit_seconds": 0.2}}


def plain_loop(policy, seed=1_000_000, **keywords):
    env = policy.make_env(**keywords)
    observation, info = env.reset(seed=seed)
    policy.reset(seed=seed)
    while "is_success" not in info:
        action = policy.act(observation, info.get("action_mask"))
        observation, _, _, _, info = env.step(action)
    return info["is_success"], info["steps"], env.unwrapped.console.presses


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("yard-stage", ["--task", "boss"]),
        pytest.param("cut-stage", [], marks=pytest.mark.real_game("megaman.nes")),
    ],
)
def test_the_plain_loop_evaluate_and_play_give_the_same_episode(name, flags, played, tmp_path):
    assert name in megaman.list_models()
    policy, keywords = megaman.load(name), peek(flags)
    looped = plain_loop(policy, **keywords)
    assert set(policy.ratings) == {"left", "right", "up", "down", "jump", "shoot"}
    megaman.evaluate(policy, episodes=1, seed=1_000_000, **keywords).save(tmp_path / "ours.json")
    result = played("--model", name, *flags)
    assert json.loads((tmp_path / "ours.json").read_text()) == result
    assert looped == tuple(result["episodes"][0][key] for key in ("success", "steps", "buttons"))


def test_a_baseline_loads_by_name_and_plays_the_plain_loop():
    (episode,) = megaman.evaluate("random", task="boss").episodes
    assert plain_loop(megaman.load("random", task="boss"))[2] == episode.details["buttons"]


def test_every_shipped_model_loads_and_its_command_still_parses():
    for name in megaman.list_models():
        run = megaman.load(name).run
        flags = shlex.split(run.config["command"])[2:]
        assert run.stored_format == 2 and to_keywords(settings_for(peek(flags)), flags)
    with pytest.raises(UserError, match="copy your dump"):
        megaman.load("cut-stage").make_env()
    with pytest.raises(UserError, match="choose from bomb-route"):
        megaman.load("cut")


def test_a_route_is_evaluated_but_does_not_act():
    route = megaman.load("yard-route")
    result = megaman.evaluate(route)
    assert (result.task, result.policy, result.success_rate) == ("route", "replay", 1)
    with pytest.raises(UserError, match="every frame"):
        route.act(None)


def test_learn_records_its_command_and_its_run_can_be_given_as_a_path(tmp_path):
    run = megaman.learn(task="boss", steps=4, rewards={"win": 3}, out=tmp_path / "run", **TINY)
    assert isinstance(run, Run) and run.config["settings"]["rewards"]["win"] == 3
    assert "--rewards.win 3" in run.config["command"]
    assert megaman.learn(resume=run, steps=8).load_checkpoint()["step"] == 8
    assert megaman.load(run).make_env().spec.id == "GameAgents/MegaManBoss-v0"
    with pytest.raises(UserError, match="did you mean gamma"):
        megaman.learn(gama=0.5)


def test_the_classic_script_acts_on_its_observation_alone(tmp_path, start_where, watchable):
    phases = dict.fromkeys(("empty_steps", "enemies_steps", "boss_steps"), 4)
    run = megaman.learn(preset="classic", phases=phases, out=tmp_path / "run", **TINY)
    policy, labels = megaman.load(run), []
    env = policy.make_env(power_on=False, perturb=False)
    for where in (lambda s: s.standing, lambda s: s.fighting, lambda s: s.orb_x is not None):
        observation, info = env.reset(options={"start": start_where(where)})
        action = policy.act(observation, info["action_mask"])
        labels.append(policy.label.split()[1])
        assert (policy.value is None) == policy.label.startswith("Scripted")
    assert list(watchable(run).networks) == ["stage"]
    ram = env.unwrapped.console.ram()
    assert labels == ["stage", "boss", "the"] and policy.label.startswith("Scripted")
    assert action[1] == (2 if ram[memory.X + memory.ORB_SLOT] > ram[memory.X] else 1)


def test_a_stock_stable_baselines3_model_is_judged(played, monkeypatch):
    env, options = gymnasium.make("GameAgents/MegaManBoss-v0"), {"net_arch": []}
    model = PPO("MlpPolicy", env, n_steps=4, batch_size=4, policy_kwargs=options).learn(4)
    model.policy.action_net.bias.data[4] = 1e6  # It walks into the boss, so the episode is short.
    monkeypatch.setitem(sys.modules, "my_agent", SimpleNamespace(model=model))
    result = megaman.evaluate(model, task="boss")
    (episode,) = played("--policy", "my_agent:model", "--task", "boss")["episodes"]
    assert (result.task, result.policy, result.model) == ("boss", "PPO", None)
    assert result.episodes[0].details["buttons"] == episode["buttons"]
    assert episode["buttons"][-1][0] & buttons.RIGHT


def test_a_users_agent_gets_the_mask_and_is_shown(tmp_path):
    class Walker:
        def act(self, observation, action_mask):
            assert observation.shape == (3, 84, 84) and action_mask.all()
            self.ratings = {"right": 7.0}
            return 0, 2, 0

        def make_env(self, **keywords):
            return gymnasium.make("GameAgents/MegaManStage-v0", limit_seconds=0.2, **keywords)

    result = megaman.evaluate(Walker(), perturb=False, record=tmp_path / "walk.mp4")
    assert (result.episodes[0].steps, result.extra["perturbed"]) == (3, False)
    with pytest.raises(UserError, match="no effect"):
        megaman.evaluate(Walker(), greedy=True)


@pytest.mark.parametrize(
    ("flags", "shown", "absent"),
    [
        ("", "--detector.num-envs", "--evaluate-every"),
        ("--preset classic", "--evaluate-every", "--curriculum"),
        ("--network small", "--eval-episodes", "--search"),
        ("--task route", "--search.greed", "--gamma"),
    ],
)
def test_help_shows_only_what_the_algorithm_uses(flags, shown, absent, capsys):
    with pytest.raises(SystemExit):
        train.main([*flags.split(), "--help"])
    text = capsys.readouterr().out
    assert shown in text and absent not in text


def test_every_shipped_model_is_made_from_shipped_ones_and_none_from_itself():
    needs = {}
    for name in megaman.list_models():
        words = shlex.split(Run.open(MODELS / name).config["command"])
        pairs = itertools.pairwise(words)
        needs[name] = [value for flag, value in pairs if flag in ("--init", "--route", "--resume")]
    assert any(needs.values())
    assert set(graphlib.TopologicalSorter(needs).static_order()) == set(needs)
