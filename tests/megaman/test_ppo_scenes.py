"""The default recipe: both networks learn, and a run repeats, resumes and plays."""

import itertools

import numpy as np
import pytest

import megaman
from megaman import train
from megaman.agents.ppo_scenes import scenes, stepping, vector_env
from megaman.agents.ppo_scenes.courses import A_COURSE
from megaman.agents.ppo_scenes.detection import errors, patches, reader
from megaman.agents.ppo_scenes.features import scene_features
from megaman.agents.ppo_scenes.ppo import DEMONSTRATION_WEIGHT, draw_steps
from megaman.agents.ppo_scenes.trainer import SceneLearner, start_workers
from megaman.agents.sb3 import action_probabilities
from megaman.migration import EMBED, MIGRATION, WITHOUT_COURSES
from megaman.presets import preset
from megaman.settings import PixelSettings, SceneSettings
from shared.runs import Run
from shared.training import Training

TINY = """
channels = 2
hidden = 16
num_envs = 3
rollout_steps = 16
batch_size = 24
[curriculum]
seconds = 2
[detector]
num_envs = 2
rollout_steps = 1
patches = 8
"""
AN_UPDATE = 3 * 16 + 2


@pytest.fixture
def trained(tmp_path):
    """``trained(name, updates, *flags)`` starts a tiny run, or resumes the one of that name."""
    (tmp_path / "tiny.toml").write_text(TINY)

    def run(name, updates, *flags):
        folder = tmp_path / name
        new = ["--out", folder, "--config", tmp_path / "tiny.toml", "--workers", 1]
        place = ["--resume", folder] if folder.exists() else new
        assert train.main([*map(str, (*place, "--steps", updates * AN_UPDATE, *flags))]) == 0
        return Run.open(folder)

    return run


def weights(run):
    model = run.load_model()
    return np.concatenate([*map(np.ravel, (model["actor_critic"] | model["detector"]).values())])


def test_a_seed_gives_the_same_weights_resumed_or_not(trained, monkeypatch):
    whole = trained("whole", 6)
    with monkeypatch.context() as patch:
        patch.setattr(Training, "interrupted", property(lambda self: self.step >= 3 * AN_UPDATE))
        assert trained("parts", 6).load_checkpoint()["step"] == 3 * AN_UPDATE
    assert np.array_equal(weights(trained("parts", 6)), weights(whole))
    assert not np.array_equal(weights(trained("other", 6, "--seed", 1)), weights(whole))
    logged = {name for row in whole.load_metrics() for name in row}
    assert {"reward/health", "ending/stalled", "detector/player", "loss/imitation"} <= logged


@pytest.fixture
def schedules(monkeypatch):
    """After each update: the shares of the rates, entropy, guidance and health's cost in force."""
    seen, update = [], SceneLearner.update

    def watched(learner, *arguments):
        yield from update(learner, *arguments)
        agent, rewards = learner.ppo, learner.pool.local.rewards
        left = agent.learning_rate / learner.settings.learning_rate
        assert learner.learning_rate == pytest.approx(1e-2 * left)
        assert agent.sb3.ent_coef == pytest.approx(learner.settings.ent_coef * left)
        assert agent.imitation_coef == pytest.approx(0.1 * left)
        seen.append((round(left, 3), round(rewards.health / 0.3, 3), round(rewards.death / -6, 3)))

    monkeypatch.setattr(SceneLearner, "update", watched)
    return seen


QUARTERS = [(1, 0.25, 0.4), (0.755, 1, 0.55), (0.51, 1, 0.7), (0.265, 1, 0.85)]


def test_schedules_follow_steps_and_init_pays_in_full(trained, schedules):
    parent = trained("parent", 4, "--ent-coef", 0)
    assert schedules == QUARTERS
    trained("parent", 8)
    assert schedules[4] == (0.51, 1, 0.85)
    trained("child", 2, "--init", parent.path)
    assert schedules[8:] == [(1, 1, 1), (0.51, 1, 1)]
    trained("fixed", 2, "--anneal-steps", 0, "--curriculum.growing-steps", 2 * AN_UPDATE)
    assert schedules[10:] == [(1, 0.25, 0.4), (1, 0.625, 0.475)]


def test_guidance_is_over_after_its_steps_and_the_teacher_tries_no_more_jumps(trained, monkeypatch):
    seen, update = [], SceneLearner.update

    def watched(learner, *arguments):
        yield from update(learner, *arguments)
        seen.append((learner.ppo.imitation_coef, learner.pool.local.tries_jumps))

    monkeypatch.setattr(SceneLearner, "update", watched)
    trained("run", 4, "--anneal-steps", 0, "--curriculum.guided-steps", 2 * AN_UPDATE)
    assert seen == [(0.1, True), (0.05, True), (0, False), (0, False)]


def test_schedules_follow_minutes(trained, schedules, monkeypatch):
    monkeypatch.setattr(Training, "seconds", property(lambda self: 15 * self.step / AN_UPDATE))
    trained("run", 1000, "--minutes", 1)
    assert schedules == QUARTERS


def test_compiling_is_over_before_the_clock_runs(trained, monkeypatch):
    functions = (
        stepping.advance,
        vector_env.judge,
        scenes.read_scene,
        patches._labels,
        reader._add_objects,
        errors.record,
    )
    compiled, proceed, compile_all = [], Training.proceed, SceneLearner.compile
    clock = itertools.count(0, 1e-4)
    late = []

    def counted(training):
        compiled.append([len(function.signatures) for function in functions])
        return proceed(training)

    monkeypatch.setattr("time.monotonic", lambda: next(clock) + 600 * len(late))
    monkeypatch.setattr(SceneLearner, "compile", lambda learner: late.append(compile_all(learner)))
    monkeypatch.setattr(Training, "proceed", counted)
    assert trained("run", 2, "--minutes", 1).load_checkpoint()["step"] == 2 * AN_UPDATE
    assert late and all(compiled[0]) and compiled[0] == compiled[-1]


@pytest.mark.parametrize("rate", ["--learning-rate", "--detector.learning-rate"])
def test_divergence_of_either_network_is_a_failure(trained, tmp_path, refusal, rate):
    flags = ["--config", tmp_path / "tiny.toml", "--workers", 1, "--out", tmp_path / "run"]
    assert "diverged" in refusal(train.main, *flags, "--steps", 4 * AN_UPDATE, rate, 1e30)


def test_another_number_of_workers_goes_on_from_a_checkpoint(trained):
    trained("run", 1, "--task", "boss")  # The workers then translate less of the game.
    trained("run", 2, "--workers", 2)
    checkpoint = trained("run", 3, "--workers", 1).load_checkpoint()
    assert checkpoint["step"] == 3 * AN_UPDATE
    assert len(checkpoint["learner"]["envs"]) == 3


def test_a_run_starts_from_another_and_plays_as_it_trained(trained, refusal, watchable):
    parent = trained("parent", 1)
    child = trained("child", 1, "--learning-rate", 1e-12, "--seed", 5, "--init", parent.path)
    ours, theirs = (run.load_model()["actor_critic"] for run in (child, parent))
    assert all(np.allclose(ours[name], theirs[name], atol=1e-8) for name in theirs)
    policy = megaman.load(parent)
    env = policy.make_env()
    seen = env.observation_space.sample()
    assert env.action_space.contains(policy.act(seen))
    read = [*map(policy.reader.read_either, seen["frames"], seen["earlier"])]
    features = scene_features(np.array([read], scenes.SCENE), seen["actions"][None])
    (in_training,) = action_probabilities(policy.actor_critic, features)
    assert [*policy.ratings.values()] == pytest.approx(in_training[[3, 4, 5, 6, 8, 1]], abs=1e-6)
    assert env.action_space.contains(watchable(parent).act(seen))
    assert "names a route" in refusal(train.main, "--init", "yard-route", "--steps", 1)


def test_a_run_with_courses_resumes_plays_and_shares_weights_with_one_without(trained):
    def inputs(run):
        return run.load_model()["actor_critic"][EMBED]

    plain, still = trained("plain", 1), ("--learning-rate", 1e-12)
    told = trained("told", 1, "--init", plain.path, "--courses", *still)
    assert np.allclose(inputs(told), np.pad(inputs(plain), [(0, 0), (0, A_COURSE)]), atol=1e-6)
    assert np.allclose(inputs(trained("back", 1, "--init", told.path, *still)), inputs(plain))
    trained("new", 1, "--courses")
    policy = megaman.load(trained("new", 2).path)
    policy.keywords["limit_seconds"] = 1
    assert megaman.evaluate(policy).task == "stage"


def test_a_checkpoint_whose_episodes_have_no_courses_loses_only_those_episodes(trained):
    checkpoint = trained("run", 1).load_checkpoint()
    keys = set(checkpoint["learner"])
    for env in checkpoint["learner"]["envs"]:
        env["arrays"][0] = env["arrays"][0][:WITHOUT_COURSES]
    assert keys - set(MIGRATION.revise("checkpoint", checkpoint)["learner"]) == {"envs"}


def test_the_policy_learns_to_advance_and_the_detector_to_find_him(tmp_path):
    flags = ["--steps", "60000", "--detector.num-envs", "16", "--detector.rollout-steps", "4"]
    flags += ["--detector.patches", "32", "--channels", "8", "--hidden", "64"]
    assert train.main([*flags, "--workers", "1", "--out", str(tmp_path / "run")]) == 0
    rows = Run.open(tmp_path / "run").load_metrics()

    def late(name):
        return np.mean([row[name] for row in rows if name in row and row["step"] > 30_000])

    assert late("detector/player") > 0.5 and late("detector/tiles") > 0.9
    # Untrained, it is below 0. Three seeds give 0.14 to 0.20.
    assert late("reward/forward") + late("reward/backward") > 0.1


def test_steps_are_drawn_by_their_advantage_and_their_weights_undo_the_bias():
    rng, advantages = np.random.default_rng(0), np.array([-6.0, 0, 0, 1, 0, 0, -1, 0])
    draws = [draw_steps(advantages, rng) for _ in range(2000)]
    drawn, weights = map(np.concatenate, zip(*draws, strict=True))
    assert np.bincount(drawn) / 2000 == pytest.approx(0.25 + 0.75 * abs(advantages), abs=0.05)
    assert np.bincount(drawn, weights) / 2000 == pytest.approx(np.ones(8), abs=0.15)


@pytest.fixture
def ppo(practice):
    """Of two environments, whose episodes are cut short after six steps."""
    settings = SceneSettings(stage="yard", hidden=16, num_envs=2, rollout_steps=8, batch_size=16)
    settings.episodes.route_starts, settings.episodes.limit_seconds = 0, 0.41
    settings.channels, settings.detector.num_envs, settings.workers = 1, 1, 1
    with start_workers(practice, settings) as pool:
        return SceneLearner(settings, pool).ppo


def test_a_rollout_is_the_one_that_stable_baselines3_would_collect(ppo):
    buffer, worker = ppo.sb3.rollout_buffer, ppo.envs.pool.local
    saved, rollouts = worker.state(), []
    for collect in (ppo.play_rollout, lambda seed: ppo.collect(seed, lambda _: True)):
        worker.rng = np.random.default_rng(0)
        ppo.envs.call(type(worker).restore, saved)
        ppo.begin()
        collect(1)
        rollouts.append([buffer.actions.copy(), buffer.log_probs.copy(), buffer.returns.copy()])
    assert buffer.episode_starts[6].all()
    assert all(np.allclose(*pair, atol=1e-5) for pair in zip(*rollouts, strict=True))


def test_an_epoch_reports_entropy_and_follows_the_teachers_hints(ppo):
    ppo.play_rollout(0)
    buffer, ppo.imitation_coef = ppo.sb3.rollout_buffer, 0.5
    buffer.advantages[:], buffer.observations[..., -9:] = 0, 0
    buffer.observations[:, 0, -1] = 1  # One of the two is told to jump.
    before = ppo.policy.action_net.bias.detach().clone()
    metrics = ppo.train_on_draws(buffer.observations[0, :0], np.random.default_rng(0))
    assert metrics["loss/entropy"] == pytest.approx(-np.log(2 * 5 * 2), abs=1e-2)
    assert metrics["loss/imitation"] == pytest.approx(np.log(2) / 2, abs=0.02)
    *_, stay_down, jump = (ppo.policy.action_net.bias - before).tolist()
    assert jump == pytest.approx(-stay_down, rel=1e-3) and jump > 0


def test_a_demonstration_adds_to_the_imitation_loss_alone(ppo):
    ppo.play_rollout(0)
    buffer, ppo.learning_rate = ppo.sb3.rollout_buffer, 0
    buffer.observations[..., -9:] = 0
    shown = buffer.observations[0].copy()
    shown[:, -1] = 1
    plain, told = (
        ppo.train_on_draws(rows, np.random.default_rng(0)) for rows in (shown[:0], shown)
    )
    expected = DEMONSTRATION_WEIGHT * np.log(2) * 2 / 16
    assert told.pop("loss/imitation") == pytest.approx(expected, rel=0.02)
    assert plain.pop("loss/imitation") == 0 and told == pytest.approx(plain, abs=1e-6)


def test_the_default_policy_reads_no_memory_for_a_steps_length():
    assert not preset(SceneSettings()).episodes.dynamic_skip
    assert preset(PixelSettings(preset="classic")).episodes.dynamic_skip


def test_the_boss_recipe_keeps_within_the_write_ups_steps():
    recipe = preset(SceneSettings(task="boss"))
    an_update = sum(each.num_envs * each.rollout_steps for each in (recipe, recipe.detector))
    assert recipe.steps + an_update <= 400_000
