"""Each reward term, termination and truncation, by playing buttons on the practice cartridge."""

import itertools
from collections import Counter

import pytest

from megaman.backends import memory
from megaman.env import MegaManEnv, action_buttons
from megaman.rewards import Ending, Objective
from megaman.settings import Episodes, Rewards
from megaman.stage.tiles import Exit

IDLE, LEFT, RIGHT, DOWN = [(0, 0, 0)], [(0, 1, 0)], [(0, 2, 0)], [(0, 4, 0)]
JUMP_RIGHT, FIRE = [(0, 2, 1)], [(1, 0, 0), (0, 0, 0)]
REWARDS = Rewards(death=-3.0, win=7.0, boss_hit=-0.06, boss_damaged=0.07, orb=0.08, health=0.02)


class Game:
    def __init__(self, cartridge, start=None, objective=None, **limits):
        episodes = Episodes(perturb=False, **limits)
        self.env = MegaManEnv(
            cartridge, cartridge.stage(), objective or Objective(), REWARDS, episodes
        )
        self.env.reset(seed=0, options={"start": start} if start else None)
        self.steps = 0

    @property
    def state(self):
        return self.env.tracker.state

    def hold(self, actions, steps):
        """The sum of each term over these steps, or up to the episode's end."""
        totals = Counter()
        for action in itertools.islice(itertools.cycle(actions), steps):
            _, reward, self.terminated, self.truncated, self.info = self.env.step(action)
            assert reward == pytest.approx(sum(self.info["rewards"].values()))
            totals.update(self.info["rewards"])
            self.steps += 1
            if self.terminated or self.truncated:
                break
        return dict(totals)

    @property
    def outcome(self):
        return self.info.get("ending"), self.terminated, self.truncated


def past_the_first_pit(state):
    return state.screen == 1 and state.x > 64 and state.standing


def on_the_upper_floor(state):
    return state.screen == 3 and state.standing


def fighting(state):
    return state.fighting


def test_standing_still_earns_nothing(practice):
    assert Game(practice).hold(IDLE, 10) == {}


def test_idling_costs_from_the_fifth_second_until_he_comes_closer(practice):
    game = Game(practice)
    game.env.tracker.rewards = Rewards(idle=-0.03)
    assert game.hold(IDLE, 60) == {}
    assert game.hold(IDLE, 10) == pytest.approx({"idle": 10 * -0.03})
    game.hold(RIGHT, 3)
    assert game.hold(IDLE, 10) == {}


def test_each_tile_closer_earns_forward(practice):
    game = Game(practice)
    assert game.hold(RIGHT, 15) == pytest.approx({"forward": 3 * 0.05})  # Column 8 to the step.
    assert game.state.x // 16 == 11


def test_each_tile_farther_costs_more_so_pacing_loses(practice):
    game = Game(practice)
    assert game.hold(LEFT, 8) == pytest.approx({"backward": 3 * -0.055})
    assert game.hold(RIGHT, 9) == pytest.approx({"forward": 3 * 0.05})


def test_distance_counts_only_on_landing(practice):
    game = Game(practice)
    assert game.hold(JUMP_RIGHT, 6) == {}
    assert not game.state.supported
    assert game.hold(IDLE, 8) == pytest.approx({"forward": 0.05})


def test_a_screen_pays_once(practice, start_where):
    game = Game(practice, start_where(lambda state: state.screen == 3 and state.x > 224))
    assert game.hold(RIGHT, 9)["new_screen"] == 1.0
    game.hold(LEFT, 9)
    assert game.state.screen == 3
    assert "new_screen" not in game.hold(RIGHT, 9)
    assert game.state.screen == 4


def test_a_hit_in_the_stage(practice, start_where):
    game = Game(practice, start_where(lambda state: state.screen == 0 and state.standing))
    game.hold(RIGHT, 8), game.hold(JUMP_RIGHT, 8), game.hold(RIGHT, 12), game.hold(JUMP_RIGHT, 10)
    terms = game.hold(RIGHT, 18)
    assert (terms["hit"], terms["health"], game.state.health) == (-0.05, -4 * 0.02, 24)
    assert [wound[-1] for wound in game.env.tracker.wounds] == [4]
    assert "boss_hit" not in terms


def test_a_spike_ends_the_episode_with_health_left(practice, start_where):
    game = Game(practice, start_where(on_the_upper_floor))
    while game.state.x < 167:  # He is nearly as wide as the gap, so he could stride over it.
        game.env.press(action_buttons(*RIGHT))
    terms = game.hold(IDLE, 10)
    assert (terms["spike"], game.state.health) == (-10.0, 28)
    assert game.outcome == ("spike", True, False)
    assert "death" not in terms


def test_a_pit_is_a_lost_life_at_once(practice, start_where):
    game = Game(practice, start_where(past_the_first_pit))
    assert game.hold(LEFT, 40)["death"] == -3.0
    assert game.outcome == ("life_lost", True, False)
    assert (game.state.health, game.state.lives) == (28, 2)


def test_the_boss_wears_down_an_idle_player(practice, start_where):
    game = Game(practice, start_where(fighting), stall_seconds=1)  # No stalling in a fight.
    terms = game.hold(RIGHT * 8 + IDLE * 900, 900)  # The doorway is out of its reach.
    assert game.outcome == ("no_health", True, False)
    assert set(terms) == {"boss_hit", "health", "death"}
    assert terms["health"] == pytest.approx(-28 * 0.02)
    assert round(terms["boss_hit"] / -0.06, 6) in (5, 6, 7)  # 28 health, at 4 or 6 a hit.


def test_seven_shots_beat_the_boss(practice, start_where):
    game = Game(practice, start_where(fighting), Objective(Ending.BOSS_BEATEN))
    terms = game.hold(FIRE, 300)
    assert (terms["boss_damaged"], terms["win"]) == pytest.approx((7 * 0.07, 7.0))
    assert game.outcome == ("boss_beaten", True, False)


def test_the_kill_is_not_the_clear(practice, start_where):
    game = Game(practice, start_where(fighting))
    while game.state.orb_x is None and not game.state.dead:
        game.hold(FIRE, 2)
    game.hold(IDLE, 20)
    assert game.outcome == (None, False, False)
    before = game.state.x
    terms = game.hold(RIGHT, 5)
    assert terms == pytest.approx({"orb": 0.08 * (game.state.x - before) / 16})
    assert game.hold(RIGHT, 40)["win"] == 7.0
    assert (game.outcome, game.info["score"]) == (("orb", True, False), 1.0)


@pytest.mark.parametrize("pretraining", [True, False])
def test_falling_to_an_earlier_screen_ends_only_pretraining(practice, start_where, pretraining):
    start = start_where(lambda state: state.screen == 3 and state.climbing and not state.waiting)
    game = Game(practice, start, Objective(falling_ends=pretraining))
    game.hold(DOWN, 10)
    assert game.state.screen == 2
    assert game.outcome == (("fell_back", True, False) if pretraining else (None, False, False))


@pytest.mark.parametrize("goal", [Ending.BOSS_ROOM, Ending.ORB])
def test_the_boss_room_ends_an_episode_whose_goal_it_is(practice, start_where, goal):
    start = start_where(lambda state: state.screen == 4 and state.x > 200 and state.standing)
    game, ends = Game(practice, start, Objective(goal)), goal == Ending.BOSS_ROOM
    game.hold(RIGHT, 15)
    assert game.state.screen == 5
    assert game.outcome == ("boss_room" if ends else None, ends, False)


def test_900_steps_with_no_new_best_truncate(practice):
    game = Game(practice)
    game.hold(RIGHT, 3)  # The third step enters the next tile.
    game.hold(LEFT * 3 + RIGHT * 3, 2000)
    assert (game.outcome, game.steps) == (("stalled", False, True), 903)
    assert game.info["score"] == pytest.approx(1 / (71 + 28 + 1))


def test_the_time_limit_truncates_even_a_player_who_advances(practice):
    assert Game(practice).env.tracker.rules.limit_steps == 5400
    game = Game(practice, limit_seconds=0.5)
    assert game.hold(RIGHT, 100)["forward"] > 0
    assert (game.outcome, game.steps) == (("out_of_time", False, True), 7)


def test_a_screen_that_he_is_pushed_into_through_a_wall_earns_nothing(practice):
    tracker = Game(practice).env.tracker
    ram = bytearray(Game(practice).env.console.ram())
    ram[memory.SCREEN] = ram[memory.CAMERA + 1] = [*tracker.tables.exits].index(Exit.UP)
    ram[memory.SCREEN] += 1
    assert "forward" not in tracker.update(bytes(ram))
    ram[memory.CAMERA + 1] += 1
    assert "forward" in tracker.update(bytes(ram))
