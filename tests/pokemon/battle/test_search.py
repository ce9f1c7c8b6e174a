"""Full-strength battles, the roster network's observation, and the search that reads it."""

import numpy as np
import pytest

import pokemon
from pokemon import play
from pokemon.battle.agents import search
from pokemon.battle.batch import GREEDY, RANDOM, Format, play_series
from pokemon.battle.dex import SPECIES, Stat, Status, find_move, find_species
from pokemon.battle.env import RECORD_LIMIT
from pokemon.battle.knowledge import (
    ONLY_ROW,
    Condition,
    Foe,
    Habits,
    Knowledge,
    Member,
    observe_knowledge,
    stats_of,
)
from pokemon.battle.policies import decide
from pokemon.battle.sim import roster, sets
from pokemon.battle.sim.engine import legal_mask, step
from pokemon.battle.sim.generator import LEVEL_MOVES
from pokemon.battle.sim.observations import features_of, observe, recall
from pokemon.battle.sim.state import SWITCH, Outcome, check_battles

MIXED = Format(uneven=0.3, full_strength=0.5)


@pytest.fixture(scope="module")
def searcher():
    return pokemon.load("battle-league", think_iterations=400)


def moments(battles, turns):
    """Play at random, and yield the undecided rows before each step."""
    rows = np.arange(len(battles))
    for _ in range(turns):
        yield rows
        step(battles, rows, RANDOM.choose(battles, rows, 0), RANDOM.choose(battles, rows, 1))
        rows = rows[battles["outcome"][rows] == Outcome.UNDECIDED]


def trained(name, level, *moves, **state):
    hp, stats = stats_of(find_species(name), level, [15] * 5, [63] * 5)
    return Member(
        find_species(name), level, [*map(find_move, moves)], None, hp, stats=stats, **state
    )


def test_full_strength_teams_are_dealt_as_showdown_deals_them():
    mons = Format(full_strength=1).deal(np.arange(2000))["sides"]["team"]
    assert np.array_equal(mons["moves"][0::2], mons["moves"][1::2, ::-1])
    assert (len(sets.SET_SHARE), len(np.unique(mons["species"]))) == (431, 146)
    assert (np.diff(np.sort(mons["species"])) > 0).all()
    of_type = (SPECIES["types"][mons["species"]][..., None] == np.arange(15)).any(axis=3)
    assert of_type.sum(axis=2).max() == 2
    mewtwo = mons[mons["species"] == find_species("Mewtwo")][0]
    assert (mewtwo["level"], mewtwo["max_hp"], mewtwo["stats"][Stat.SPECIAL]) == (60, 253, 245)
    assert mewtwo["pp"][mewtwo["moves"] == find_move("Psychic")] == 16


@pytest.mark.parametrize(
    ("move", "status", "benched", "clause", "takes_hold"),
    [
        ("Spore", Status.SLEEP, {}, True, False),
        ("Spore", Status.SLEEP, {}, False, True),
        ("Spore", Status.SLEEP, {"rested": True}, True, True),
        ("Spore", Status.SLEEP, {"hp": 0}, True, True),
        ("Spore", Status.SLEEP, {"status": Status.FREEZE}, True, True),
        ("Ice Beam", Status.FREEZE, {}, True, False),
        ("Ice Beam", Status.FREEZE, {}, False, True),
        ("Thunder Wave", Status.PARALYSIS, {}, True, True),
    ],
)
def test_the_sleep_and_freeze_clauses(duel, move, status, benched, clause, takes_hold):
    fight = duel([("Mew", 9, move)], [("Chansey", 50, "Splash"), ("Onix", 9, "Splash")], 200)
    fight.battles["full_strength"] = clause
    for name, value in ({"status": status} | benched).items():
        fight.battles["sides"]["team"][name][:, 1, 1] = value
    assert (fight.play().theirs["status"] == status).any() == takes_hold


def test_the_observation_holds_nothing_that_a_player_could_not_know():
    battles, rng = MIXED.deal(np.arange(100)), np.random.default_rng(0)
    for rows in moments(battles, 40):
        other = battles.copy()
        both, foes = other["sides"]["team"], other["sides"]["team"][:, 1]
        for name in ("own_moves", "own_pp", "pp", "own_stats", "stats", "selected", "slot"):
            foes[name] = rng.integers(1, 60, foes[name].shape)
        for name in ("unstaged", "moves"):
            foes[name][~foes["transformed"]] = 9
        for name in ("own_species", "species", "level", "types"):
            foes[name][foes["seen"] == 0] = 7
        for name in ("hp", "max_hp"):  # The same bar, or percentage.
            foes[name] *= 2
        counters = ("sleep_turns", "confusion_turns", "disabled_turns", "lock_turns", "substitute")
        for name in counters:
            both[name] *= 3
        other["sides"]["legal"][:, 1], other["last_damage"] = 1, 5
        other["rng_state"] += np.uint64(1)
        seen = observe(battles, rows, 0, "roster")
        assert np.array_equal(seen, observe(other, rows, 0, "roster"))
        assert np.all(abs(seen) < RECORD_LIMIT)


@pytest.mark.parametrize("side", [0, 1])
def test_the_record_in_an_observation_gives_its_features_again(side):
    battles = MIXED.deal(np.arange(12))
    for rows in moments(battles, 30):
        seen = observe(battles, rows, side, "roster")
        for observation, legal in zip(seen, legal_mask(battles, rows, side), strict=True):
            known = recall(observation)
            assert np.array_equal(observe(known, ONLY_ROW, 0, "roster")[0], observation)
            assert np.array_equal(legal_mask(known, ONLY_ROW, 0)[0], legal)


def test_every_world_looks_like_the_battle_and_the_search_chooses_legally(searcher):
    battles, network = MIXED.deal(np.arange(16)), searcher.strategy.network
    for rows in moments(battles, 30):
        for row, observation in zip(rows, observe(battles, rows, 0, "roster"), strict=True):
            found = search.search(network, observation, 0, 1.0, iterations=20)
            assert found.visits[legal_mask(battles, np.array([row]), 0)[0]].sum() == 20
            check_battles(found.worlds)
            if found.worlds["sides"]["team"]["max_hp"][:, 1, 0].min() > 100:  # Every step occurs.
                seen = features_of(found.worlds, np.arange(4), 0, "roster")
                np.testing.assert_allclose(seen[1:], seen[:-1], atol=0.2)
                met = battles[row]["sides"][1]["team"]["seen"] > 0
                foes = found.worlds["sides"]["team"][:, 1, met]
                assert ((foes["revealed"] == foes["own_moves"]) | (foes["revealed"] == 0)).all()


def test_the_moves_that_a_foe_has_shown_narrow_down_its_set(searcher):
    def likely_moves(*shown):
        foe = Foe(find_species("Charizard"), 74, moves=[*map(find_move, shown)])
        team = [trained("Mew", 64, "Psychic", "Surf")]
        known = Knowledge(team, foe, foe_reserves=5, full_strength=True)
        found = search.search(
            searcher.strategy.network, observe_knowledge(known, "roster")[0], 0, 1, 1
        )
        foes = found.worlds["sides"]["team"][:, 1]
        assert len(np.unique(foes["species"][:, 1:])) > 50
        return set(foes["moves"][:, 0].ravel())

    assert {find_move("Slash"), find_move("Hyper Beam")} < likely_moves()
    assert find_move("Slash") not in likely_moves("Swords Dance")
    assert find_move("Splash") in likely_moves("Splash")


def test_our_own_team_tells_whether_a_generated_foe_has_only_level_up_moves(searcher):
    battles, rows = Format().deal(2 * np.arange(60)), np.arange(60)
    mons, network = battles["sides"]["team"], searcher.strategy.network
    by_level = (mons["moves"][..., None] == LEVEL_MOVES[mons["species"], None, :, 1]).any(axis=4)
    wild = (by_level | (mons["moves"] == 0))[:, 1].all(axis=(1, 2))
    assert 5 < wild.sum() < 25
    right = np.zeros(len(rows))
    for row, observation in enumerate(observe(battles, rows, 0, "roster")):
        leads = search.search(network, observation, 0, 1.0, 1).worlds["sides"]["team"][:, 1, 0]
        right[row] = (leads["moves"] == mons["moves"][row, 1, 0]).all(axis=1).mean()
    assert right[wild].min() == 1
    assert right[~wild].mean() < 0.1


def test_knowledge_gives_the_features_that_the_simulator_does():
    ours = [trained("Jolteon", 69, "Thunder Wave", "Agility"), trained("Snorlax", 70, "Rest")]
    theirs = [
        trained("Onix", 80, "Splash"),
        trained("Mew", 64, "Growl"),
        trained("Abra", 84, "Pound"),
    ]
    battles = Format(teams=(ours, theirs), full_strength=1).deal(ONLY_ROW)
    for actions in ((0, SWITCH + 1), (1, 0)):  # Mew is paralysed, and cut again by Agility.
        step(battles, ONLY_ROW, *np.array(actions)[:, None])
    assert battles["sides"]["team"]["stages"][0, 0, 0].tolist() == [-1, 0, 2, 0, 0, 0]

    ours[0].pp, ours[0].revealed = [31, 47], ours[0].moves
    known = Knowledge(
        ours,
        Foe(find_species("Mew"), 64, status=Status.PARALYSIS, moves=[find_move("Growl")]),
        condition=Condition(stages=(-1, 0, 2, 0, 0, 0)),
        foe_condition=Condition(penalties=(0, 2)),
        foe_reserves=2,
        turn=2,
        foe_bench=[Foe(find_species("Onix"), 80)],
        habits=Habits(0, 2),
        foe_habits=Habits(1, 1),
        full_strength=True,
    )
    foes = battles["sides"]["team"][0, 1]
    foes[[0, 1]], battles["sides"]["active"][0, 1] = foes[[1, 0]], 0
    expected = features_of(battles, ONLY_ROW, 0, "roster")[0]
    assert np.array_equal(observe_knowledge(known, "roster")[0][: roster.WIDTH], expected)


def test_the_search_finds_what_the_features_do_not_say(searcher):
    """Metronome is the only move that can hurt a Ghost, and no feature tells what it does."""
    team = [Member(find_species("Clefable"), 60, [find_move("Tackle"), find_move("Metronome")])]
    foe = Foe(find_species("Gastly"), 30, 0.02, moves=[find_move("Night Shade")])
    assert decide(searcher, Knowledge(team, foe, in_game=True)).label == "Metronome"


def test_a_budget_in_iterations_repeats_singly_and_in_a_batch(tmp_path):
    result = pokemon.evaluate(task="battle", team_size=2, think_iterations=30, episodes=4, seed=0)
    assert result.policy == "model, searching for 30 iterations"
    policy = pokemon.load("battle-league", think_iterations=30)
    outcomes, steps = play_series(Format(team_size=2), np.arange(4), policy.strategy, GREEDY)
    assert [each.steps for each in result.episodes] == steps.tolist()
    assert [each.success for each in result.episodes] == (outcomes == Outcome.WIN).tolist()


def test_no_time_to_think_is_the_same_network_alone():
    result = pokemon.evaluate(task="battle", think=0, episodes=2)
    assert (result.policy, result.model) == ("model", pokemon.evaluate("battle-league").model)


def test_a_budget_in_milliseconds_ends_at_its_deadline(monkeypatch, searcher):
    clock = iter(np.arange(100) / 128)  # A burst takes 7.8 ms.
    monkeypatch.setattr(search.time, "thread_time", lambda: next(clock))
    observation, _ = searcher.make_env().reset(seed=0)
    found = search.search(searcher.strategy.network, observation, 0, 1.0, milliseconds=20)
    assert found.visits.sum() == 3 * search.BURST


def test_an_observation_that_is_no_battle_is_refused(searcher):
    observation, info = searcher.make_env().reset(seed=0)
    observation[roster.WIDTH :] = 999
    with pytest.raises(ValueError, match="out of range"):
        searcher.act(observation, info["action_mask"])
    with pytest.raises(ValueError, match="make_env"):
        searcher.act(observation[:300], info["action_mask"])


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--think 5 --policy greedy", "only a roster network can search"),
        ("--think 5 --think-iterations 5", "give one"),
        ("--think -1", "think"),
        ("--think 5 --rules classic", "only Generation 1's rules"),
        ("--full-strength --in-game --policy greedy", "Showdown's rules"),
    ],
)
def test_mistakes_get_one_line(refusal, flags, complaint):
    assert complaint in refusal(play.main, "--task", "battle", "--headless", *flags.split())
