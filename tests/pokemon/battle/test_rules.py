"""The rules by hand. test_conformance.py holds every move against another engine."""

import numpy as np
import pytest

from pokemon.battle.batch import GREEDY, RANDOM, Format, play_series
from pokemon.battle.dex import Status
from pokemon.battle.sim.engine import legal_mask
from pokemon.battle.sim.state import PASS, SWITCH, Event, Lock, Outcome


def lost(mons):
    return mons["max_hp"] - mons["hp"]


def critical(battles):
    told = np.arange(battles["events"].shape[1]) < battles["event_count"][:, None]
    return (told & (battles["events"]["kind"] == Event.CRITICAL)).any(axis=1)


def legal(fight, side=0):
    return np.flatnonzero(legal_mask(fight.battles, fight.rows, side)[0]).tolist()


def test_damage_by_hand(duel):
    fight = duel([("Pikachu", 50, "Thunderbolt")], [("Slowbro", 100, "Splash")], 20_000).play()
    # Special 63 on 181: 22 * 95 * 63 // 181 // 50 + 2 = 16; same type 24; on Water 48.
    damage, crits = lost(fight.theirs), critical(fight.battles)
    assert set(damage[~crits]) == {0, *range(48 * 217 // 255, 48 + 1)}
    assert damage[crits].max() == (42 * 95 * 63 // 181 // 50 + 2) * 3 // 2 * 2
    assert crits.mean() == pytest.approx(90 / 512, abs=0.01)
    assert (damage == 0).mean() == pytest.approx(1 / 256, abs=0.002)


def test_psywave_never_rolls_nothing(duel):
    fight = duel([("Mew", 4, "Psywave")], [("Chansey", 50, "Splash")], 20_000).play()
    assert set(lost(fight.theirs)) == {0, 1, 2, 3, 4, 5}
    assert (lost(fight.theirs) == 0).mean() == pytest.approx(52 / 256, abs=0.01)


def test_an_attack_too_weak_to_hurt_has_no_side_effect(duel):
    fight = duel([("Magikarp", 2, "Ember")], [("Omastar", 50, "Splash")], 500).play()
    assert not lost(fight.theirs).any()
    assert not fight.theirs["status"].any()


def test_dream_eater_strikes_a_substitute(duel):
    fight = duel([("Gengar", 50, "Dream Eater")], [("Chansey", 50, "Splash")], 50)
    fight.theirs["status"], fight.theirs["sleep_turns"] = Status.SLEEP, 5
    fight.theirs["substitute"] = 200
    assert np.median(fight.play().theirs["substitute"]) < 200


def test_a_transformed_pokemon_has_the_critical_rate_of_its_new_shape(duel):
    fight = duel([("Ditto", 50, "Transform")], [("Electrode", 50, "Splash", "Swift")], 5000)
    assert critical(fight.play().play(1).battles).mean() == pytest.approx(70 / 256, abs=0.02)


def test_a_trap_restarted_without_pp_leaves_none(duel):
    fight = duel([("Arbok", 50, "Wrap")], [("Onix", 20, "Splash"), ("Golem", 30, "Splash")], 20)
    fight.ours["pp"][:, 0] = fight.ours["own_pp"][:, 0] = 1
    trapping = fight.play().ours["lock"] == Lock.TRAP
    fight.play(PASS, SWITCH + 1)
    assert lost(fight.battles["sides"]["team"][trapping, 1, 1]).any()
    assert not fight.ours["pp"].any()


def test_replacing_the_fainted_takes_no_turn(duel):
    fight = duel(
        [("Magikarp", 2, "Splash"), ("Mew", 50, "Pound")], [("Mewtwo", 90, "Swift")]
    ).play()
    assert (legal(fight), legal(fight, 1)) == ([SWITCH + 1], [PASS])
    fight.play(SWITCH + 1, PASS)
    assert (fight.battles["turn"][0], legal(fight), legal(fight, 1)) == (1, [0], [0])


def test_a_sleeper_may_stay_or_switch(duel):
    fight = duel([("Mew", 5, "Pound"), ("Abra", 5, "Teleport")], [("Paras", 5, "Spore")]).play(0)
    assert (fight.ours["status"][0], legal(fight)) == (Status.SLEEP, [SWITCH + 1, PASS])


@pytest.mark.parametrize("action", [1, SWITCH, PASS, -1, 99])
def test_an_illegal_action_ends_the_battle(duel, action):
    fight = duel([("Mew", 50, "Pound")], [("Mew", 50, "Pound")]).play(action)
    assert fight.battles["outcome"][0] == Outcome.ILLEGAL


def test_fainting_together_is_a_draw(duel):
    fight = duel([("Golem", 90, "Explosion")], [("Abra", 5, "Teleport")]).play()
    assert fight.battles["outcome"][0] == Outcome.DRAW


def test_classic_moves_never_miss_and_have_no_effects(duel):
    fight = duel([("Golem", 20, "Explosion", "Blizzard")], [("Chansey", 90, "Pound")], 500, True)
    fight.battles["dummy"] = True
    assert lost(fight.play(0).theirs).all()
    assert not fight.play(1).theirs["status"].any()
    assert not lost(fight.ours).any()


def test_greedy_rates_a_move_by_its_mean_damage(duel):
    moves = ["Thunder", "Pin Missile", "Seismic Toss", "Slash"]
    for slot in range(4):
        fight = duel([("Jolteon", 60, *moves)], [("Starmie", 50, "Splash")], 10_000)
        rating = GREEDY.rate(fight.battles, fight.rows[:1], 0)[0, slot]
        assert lost(fight.play(slot).theirs).mean() == pytest.approx(rating, rel=0.03)


def test_greedy_caps_damage_and_switches_only_when_it_must(duel):
    team = [("Pikachu", 50, "Thunder", "Swift"), ("Onix", 9, "Tackle"), ("Oddish", 9, "Absorb")]
    fight = duel(team, [("Squirtle", 5, "Tackle")])
    assert GREEDY.choose(fight.battles, fight.rows, 0) == [1]  # Either would do; Swift is sure.
    fight = duel(team, [("Golem", 90, "Earthquake")])
    assert GREEDY.choose(fight.battles, fight.rows, 0) < SWITCH
    assert GREEDY.choose(fight.play().battles, fight.rows, 0) == [SWITCH + 2]


@pytest.mark.parametrize(("policy", "rate"), [(RANDOM, 0.521), (GREEDY, 0.679)])
def test_classic_baselines_win_as_often_as_in_an_independent_simulation(policy, rate):
    outcomes, _ = play_series(Format("classic", 1), np.arange(60_000), policy, RANDOM)
    assert np.mean(outcomes == Outcome.WIN) == pytest.approx(rate, abs=0.008)


def test_confusion_is_checked_before_a_disabled_move(duel):
    fight = duel([("Mew", 50, "Pound")], [("Snorlax", 50, "Splash")], 2000)
    fight.ours["confusion_turns"] = fight.ours["disabled_turns"] = 4
    fight.play()
    assert (lost(fight.ours) > 0).mean() == pytest.approx(0.5, abs=0.04)
    assert set(fight.ours["confusion_turns"]) == set(fight.ours["disabled_turns"]) == {3}
    assert not lost(fight.theirs).any()


@pytest.mark.parametrize(
    ("attack", "defense", "reflect", "damage"),
    [
        (200, 100, None, 42 * 40 * 200 // 100 // 50 + 2),
        (200, 100, "ours", 42 * 40 * 200 // 100 // 50 + 2),
        (200, 100, "theirs", 42 * 40 * 200 // 200 // 50 + 2),
        (303, 43, None, 42 * 40 * 75 // 10 // 50 + 2),  # Both are quartered, and rounded down.
    ],
)
def test_confusion_damage_by_hand(duel, attack, defense, reflect, damage):
    fight = duel([("Chansey", 100, "Splash")], [("Snorlax", 50, "Splash")], 50)
    fight.ours["confusion_turns"], fight.ours["stats"][:, :2] = 4, (attack, defense)
    if reflect:
        getattr(fight, reflect)["reflect"] = True
    assert set(lost(fight.play().ours)) == {0, damage}


@pytest.mark.parametrize(("substitute", "thaws"), [(0, True), (1, False), (200, False)])
def test_fire_does_not_thaw_through_a_substitute(duel, substitute, thaws):
    fight = duel([("Vulpix", 20, "Ember")], [("Chansey", 50, "Splash")], 20)
    fight.theirs["status"], fight.theirs["substitute"] = Status.FREEZE, substitute
    assert (fight.play().theirs["status"] == Status.NONE).any() == thaws


@pytest.mark.parametrize("in_game", [False, True])
@pytest.mark.parametrize(("move", "chance"), [("Growl", 255 / 256), ("Acid", 85 / 256)])
def test_only_the_games_own_side_lowers_stats_less_often(duel, move, chance, in_game):
    fight = duel([("Mew", 50, move)], [("Mew", 50, move)], 10_000)
    fight.battles["in_game"] = in_game
    fight.play()
    ours, theirs = (mons["stages"].any(axis=1).mean() for mons in (fight.ours, fight.theirs))
    assert theirs == pytest.approx(chance, abs=0.015)
    assert ours == pytest.approx(chance * (0.75 if in_game else 1), abs=0.015)


def test_training_meets_the_games_own_side_and_play_only_when_asked():
    kinds = Format(), Format(uneven=0.25), Format(in_game=True)
    shares = [kind.deal(np.arange(2000))["in_game"].mean() for kind in kinds]
    assert shares == [0, pytest.approx(0.25, abs=0.04), 1]
