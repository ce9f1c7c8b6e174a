import copy
import json
import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pokemon import play, tools
from pokemon.battle import player
from pokemon.battle.arena import Format, play_series
from pokemon.battle.dex import Status, find_move
from pokemon.battle.knowledge import Condition, Foe, Knowledge, Member, to_battle
from pokemon.battle.policies import GreedyPolicy, RandomPolicy, load_policy, observe, shipped_model
from pokemon.battle.sim.engine import legal_mask, step
from pokemon.battle.sim.state import PASS, SWITCH, Lock, Outcome
from pokemon.battle.tournament import fit_ratings
from shared.errors import UserError
from shared.runs import Run

TACKLE, GROWL, EMBER, SURF = map(find_move, ["Tackle", "Growl", "Ember", "Surf"])


@pytest.fixture(scope="module", params=["ppo", "dqn"])
def model(request):
    return load_policy("model", shipped_model(agent=request.param))


@pytest.fixture
def result(tmp_path):
    def result(flags, *more):
        path = tmp_path / "result.json"
        command = ["--task", "battle", "--headless", "--json", path, *flags.split(), *more]
        assert play.main([str(word) for word in command]) == 0
        return json.loads(path.read_text())

    return result


def shuffled(battles, generator):
    """The same battles with side 0's slots and team reordered, and each new action's old number."""
    other, rows = battles.copy(), np.arange(len(battles))[:, None]
    slots, places = (generator.random((len(battles), count)).argsort() for count in (4, 6))
    own = other["sides"][:, 0]
    own["team"] = own["team"][rows, places]
    for name in ("moves", "pp", "own_moves", "own_pp", "revealed"):
        own["team"][name] = np.take_along_axis(own["team"][name], slots[:, None], axis=2)
    own["active"] = (places == own["active"][:, None]).argmax(axis=1)
    old = np.hstack([slots, SWITCH + places, np.full((len(battles), 1), PASS)])
    own["legal"] = legal_mask(battles, rows[:, 0], 0)[rows, old] @ (1 << np.arange(PASS + 1))
    return other, old


def test_shuffling_moves_or_bench_never_changes_the_choice(model):
    battles, generator = Format().deal(np.arange(512)), np.random.default_rng(0)
    rows, compared, switches = np.arange(512), 0, 0
    for _ in range(25):
        other, old = shuffled(battles, generator)
        ratings, chosen = model.rate(battles, rows, 0), model.choose(other, rows, 0)
        second, best = np.sort(ratings)[:, -2:].T
        clear = best - second > 1e-5
        assert np.array_equal(old[rows, chosen][clear], ratings.argmax(axis=1)[clear])
        compared += clear.sum()
        switches += ((chosen >= SWITCH) & (chosen < PASS)).sum()
        step(battles, rows, ratings.argmax(axis=1), RandomPolicy().choose(battles, rows, 1))
    assert compared > 12_000
    assert switches > 500


def test_the_shipped_team_models_beat_greedy(model):
    outcomes, _ = play_series(Format(), 10**6 + np.arange(1000), model, GreedyPolicy())
    assert Outcome.ILLEGAL not in outcomes
    assert np.sum(outcomes == Outcome.WIN) / np.sum(outcomes != Outcome.DRAW) > 0.63


def test_the_shipped_classic_model_is_level_with_greedy(result):
    ours, greedy = (
        result(f"--rules classic --episodes 10000 --policy {name}") for name in ("model", "greedy")
    )
    assert ours["success_rate"] > max(0.66, greedy["success_rate"] - 0.01)
    assert (ours["model"]["name"], greedy["model"]) == ("battle-classic", None)
    assert ours["ran_on"] == "the simulator (classic rules, 1v1, against random)"


def test_a_battle_goes_the_same_watched_or_in_a_batch(result):
    flags = "--policy random --opponent random --team-size 2"
    batch = result(f"{flags} --episodes 12")
    assert result(f"{flags} --episodes 12 --log") == batch
    assert result(f"{flags} --seed 1000007")["episodes"] == [batch["episodes"][7]]
    assert {each["outcome"] for each in batch["episodes"]} >= {"win", "loss"}
    assert all(each["success"] == (each["outcome"] == "win") for each in batch["episodes"])
    assert sum(batch["outcomes"].values()) == 12


def test_a_custom_battle_is_logged_and_recorded(result, tmp_path, capsys):
    ours, theirs, video = tmp_path / "ours.txt", tmp_path / "theirs.txt", tmp_path / "battle.gif"
    ours.write_text("Starmie\n- Surf\n- Thunder Wave\n\nAbra\n- Teleport")
    theirs.write_text("Onix\nLevel: 10\n- Tackle")
    found = result("--policy greedy --team", ours, "--opponent-team", theirs, "--record", video)
    assert found["episodes"] == [
        {"seed": 10**6, "score": 1, "success": True, "steps": 1, "outcome": "win"}
    ]
    log = capsys.readouterr().out
    assert "Turn 1: Starmie L100 323/323 HP  vs  Onix L10 36/36 HP" in log
    assert "Expected damage: >Surf 35.86 | Thunder Wave 0.00 | Go Abra -1.00" in log
    assert "Foe Onix faints." in log
    assert video.stat().st_size > 1000


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--rules classic --team-size 3", "one against one"),
        ("--team nowhere.txt", "does not exist"),
        ("--policy greedy --opponent nobody", "neither random, greedy nor a run folder"),
        ("--policy greedy --model .", "uses no model"),
        ("--policy greedy --agent dqn", "none is playing"),
        ("--rules classic --agent dqn", "none is playing"),
        ("--model .", "not a run folder"),
    ],
)
def test_mistakes_get_one_line(refusal, flags, complaint):
    assert complaint in refusal(play.main, "--task", "battle", "--headless", *flags.split())


def test_ratings_by_hand():
    # With the added draw, 3 points to 1: the Elo gap for odds of three is 400 log10(3).
    assert fit_ratings(np.array([[0, 2.5], [0.5, 0]])) == pytest.approx([95.42, -95.42], abs=0.01)
    sweep = fit_ratings(np.triu(np.full((5, 5), 100_000.0), 1))
    assert np.isfinite(sweep).all()
    assert (np.diff(sweep) < -1000).all()


def test_a_tournament_rates_and_draws(tmp_path, capfd, refusal):
    table, picture = tmp_path / "table.json", tmp_path / "table.png"
    flags = (
        f"tournament random greedy {shipped_model(team_size=1).name} --team-size 1 --battles 1000"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shipped_model().parent)
        assert tools.main([*flags.split(), "--json", str(table), "--picture", str(picture)]) == 0
    found = json.loads(table.read_text())
    assert found["elo"] == sorted(found["elo"])
    assert all(
        low < elo < high for elo, (low, high) in zip(found["elo"], found["elo_ci95"], strict=True)
    )
    assert found["shares"][0][1] + found["shares"][1][0] == pytest.approx(1)
    assert "| greedy |" in capfd.readouterr().out
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "2 to 16" in refusal(tools.main, "tournament", "greedy")


@pytest.mark.parametrize("name", ["PokemonBattle", "PokemonClassicBattle"])
def test_the_environments_conform_and_deal_the_players_battles(name):
    env = gymnasium.make(f"GameAgents/{name}-v0").unwrapped
    check_env(env)
    seeds = np.arange(20)
    expected, _ = play_series(env.kind, seeds, GreedyPolicy(), env.opponent)
    for seed in seeds.tolist():
        (_, info), ended, total = env.reset(seed=seed), False, 0
        while not ended:
            action = GreedyPolicy().choose(env.battles, seeds[:1], 0)[0]
            assert info["action_mask"][action]
            _, reward, ended, _, info = env.step(action)
            total += reward
        assert info["outcome"] == Outcome(expected[seed]).name.lower()
        assert total == pytest.approx({"win": 1, "loss": -1, "draw": 0}[info["outcome"]])


def test_knowledge_gives_the_features_that_the_simulator_does(duel):
    fight = duel([("Charmander", 5, "Ember", "Growl"), ("Seel", 9, "Surf")], [("Onix", 9, "Growl")])
    fight.play(1)
    fight.theirs["lock"], fight.theirs["toxic"], fight.theirs["mist"] = Lock.BIDE, 3, True
    lowered = Condition(stages=(-1, 0, 0, 0, 0, 0))
    biding = Condition(lowered.stages, lock=Lock.BIDE, toxic=3, mist=True)
    team = [Member(4, 5, [EMBER, GROWL], pp=[25, 39]), Member(86, 9, [SURF])]
    known = to_battle(Knowledge(team, Foe(95, 9, moves=[GROWL]), 0, lowered, biding, turn=1))
    assert np.array_equal(
        *(observe(each, fight.rows, 0, "shared") for each in (known, fight.battles))
    )


def test_deciding_from_knowledge(model):
    team = [Member(4, 5, [GROWL, TACKLE]), Member(86, 9, [SURF], hp=0), Member(7, 8, [TACKLE])]
    knowledge = Knowledge(team, Foe(7, 5, hp_share=0.05))
    for policy in (model, GreedyPolicy()):
        choice = policy.decide(knowledge)
        assert (choice.move, choice.member, choice.label) == (1, None, "Tackle")
        assert list(choice.ratings) == ["Growl", "Tackle", "Go Squirtle"]
    assert {RandomPolicy().decide(knowledge, seed).label for seed in range(30)} == set(
        choice.ratings
    )

    team[0].status = Status.SLEEP
    assert list(model.decide(knowledge).ratings) == ["Go Squirtle", "Stay in"]
    team[0].status, team[0].pp, knowledge.can_switch = Status.NONE, [0, 0], False
    assert model.decide(knowledge).label == "Struggle"
    team[0].hp = 0
    assert model.decide(knowledge).member == 2


def test_a_stop_keeps_the_batches_that_were_played(result, monkeypatch):
    def stop_at_the_third(kind, seeds, *policies):
        if seeds[0] == 20:
            raise KeyboardInterrupt
        return play_series(kind, seeds, *policies)

    monkeypatch.setattr(player, "CHUNK", 10)
    monkeypatch.setattr(player, "play_series", stop_at_the_third)
    found = result("--policy random --seed 0 --episodes 50 --in-game")
    assert [each["seed"] for each in found["episodes"]] == list(range(20))
    assert "in-game" in found["ran_on"]
    assert result("--policy random")["decided_ci95"] is None


@pytest.mark.parametrize(
    "flags", ["--picture table.jpg", "--json .", "--json a.png --picture a.png"]
)
def test_a_tournaments_outputs_are_checked_first(tmp_path, monkeypatch, refusal, flags):
    monkeypatch.chdir(tmp_path)
    assert "cannot write" in refusal(tools.main, "tournament", "random", "nobody", *flags.split())


def test_a_models_sizes_are_checked_before_it_is_built(tmp_path, refusal):
    run = Run.open(shutil.copytree(shipped_model(), tmp_path / "model"))
    run.config["settings"]["width"] = 10**6
    run.save_config()
    assert "width" in refusal(play.main, "--model", run.path, "--headless")


@pytest.mark.parametrize("opponent", ["random", str(shipped_model())], ids=["random", "model"])
def test_a_copied_environment_goes_on_alike(opponent):
    with gymnasium.make("GameAgents/PokemonBattle-v0", opponent=opponent) as env:
        env.reset(seed=1)
        mask = env.step(0)[4]["action_mask"]
        twin = copy.deepcopy(env)
        for _ in range(5):
            step = env.step(mask.argmax())
            np.testing.assert_equal(twin.step(mask.argmax()), step)
            mask = step[4]["action_mask"]


def test_an_async_vector_plays_against_a_model(python):
    script = """
import gymnasium, pokemon
envs = gymnasium.make_vec("GameAgents/PokemonBattle-v0", 1, "async", opponent="model")
envs.reset(seed=1)
envs.step_async([0])
print(envs.step_wait(timeout=200)[4]["outcome"][0])
envs.close()
"""
    assert python("-c", script).stdout == "undecided\n"


def test_the_environment_takes_gymnasiums_keywords():
    def first_step(**keywords):
        with gymnasium.make("GameAgents/PokemonBattle-v0", **keywords) as env:
            env.reset(seed=1)
            return env.step(0)[4]["rewards"], env.render()

    rewards, picture = first_step(render_mode="rgb_array", rewards={"turn": -5})
    assert (rewards["turn"], picture.ndim, picture.dtype) == (-5, 3, np.uint8)
    assert all(" vs " in frame for frame in first_step(render_mode="ansi_list")[1])
    with pytest.raises(UserError, match="did you mean turn"):
        first_step(rewards={"trun": 1})
    with pytest.raises(UserError, match="only classic rules"):
        first_step(opponent=str(shipped_model().with_name("battle-preset-real")))
