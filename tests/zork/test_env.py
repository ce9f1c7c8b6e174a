"""The environment, its rewards, and what happens when the interpreter fails."""

import copy
import pickle
import random
from contextlib import closing

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env

from shared.errors import UserError
from zork.env import REFUSAL, STOP, ZorkEnv, ZorkVectorEnv
from zork.report.levels import levels_reached, read_levels
from zork.settings import GAME_REWARDS
from zork.story.files import PRACTICE, find_story
from zork.story.interpreter import Interpreter, is_allowed
from zork.story.memory import ObjectTable

FAULTY = """
Constant Story "Faults"; Constant Headline "^"; Include "parser"; Include "verblib";
Object Cell "Cell" with description "Bare.", has light;
[ Initialise; location = Cell; score = 7; ];
[ SpinSub; for (::) ; ];
[ CrashSub zero; print 1 / zero; ];
Include "grammar";
Verb 'spin' * -> Spin; Verb 'crash' * -> Crash;
"""
AWKWARD = """
Constant Story "Awkward"; Constant Headline "^"; Replace DrawStatusLine;
Include "parser"; Include "verblib";
[ DrawStatusLine; @split_window 1; @set_window 1; @set_cursor 1 1; print STATUS; @set_window 0; ];
Object Hall with short_name "Hall", description "Bare.", n_to Yard, has light;
Object -> "chair" with name 'chair', has enterable supporter;
Object Yard "Yard" with description "Wet.", has light;
[ Initialise key; location = Hall; score = 7; print "Press a key."; @read_char 1 -> key;
  print "Instructions?"; YesOrNo(); ];
Include "grammar";
"""
WRITER = """
Array target string "TARGET"; Array line -> 80;
[ Main done; line->0 = 70;
  for (::) { @save -> done; if (~~done) print "failed"; @save line 8 target -> done;
    @output_stream 2; @output_stream 4; line->1 = 0; @aread line 0 -> done; } ];
"""
ZORK_HANG = (
    "n,n,u,take egg,drop egg,take nest,d,take egg,take canary,put nest in egg,put egg in nest,look"
)


def run(env, commands, seed=1):
    env.reset(seed=seed)
    return [env.step(command) for command in commands]


def workers():
    return {each.pid for each in psutil.Process().children() if "spawn_main" in str(each.cmdline())}


def test_the_registered_environment_conforms():
    with gymnasium.make("GameAgents/Zork-v0") as env:
        check_env(env.unwrapped)


def test_the_observation_is_five_clean_texts(interpreter):
    assert run(ZorkEnv(interpreter), ["n", "e", "take lantern"])[-1][0] == {
        "surroundings": "Boathouse\nRotten nets hang from the rafters. The only way out is west.",
        "inventory": "You're carrying:\n  a storm lantern",
        "response": "Taken.",
        "status": "Boathouse | Score: 5 | Moves: 3",
        "command": "take lantern",
    }


def test_each_of_the_six_rewards(interpreter):
    commands = ["wait", "n", "e", "take lantern", "drop lantern", "w"]
    steps = run(ZorkEnv(interpreter), commands)
    assert [step[4]["rewards"] for step in steps] == [
        {"turn": -1},
        {"turn": -1, "new_area": 2},
        {"turn": -1, "new_area": 2},
        {"turn": -1, "new_inventory": 3, "score": 50},
        {"turn": -1, "old_inventory": 0.5},
        {"turn": -1, "moving_around": 0.5},
    ]
    assert [step[1] for step in steps] == [-1, 1, 1, 52, -0.5, -0.5]
    by_score = run(ZorkEnv(interpreter, rewards=GAME_REWARDS), commands)
    assert [step[1] for step in by_score] == [0, 0, 0, 5, 0, 0]


def test_winning_dying_and_running_out_of_turns(interpreter, winning_commands):
    def end(commands, **options):
        *_, terminated, truncated, info = run(ZorkEnv(interpreter, **options), commands)[-1]
        return terminated, truncated, info["ending"], info["score"]

    assert end(winning_commands) == (True, False, "won", 90)
    assert end(["n", "w", "w"]) == (True, False, "over", 0)
    assert end(["n", "s"], turns=2) == (False, True, "", 0)


def test_a_stop_ends_the_episode_with_its_points_and_costs_nothing(interpreter):
    env = ZorkEnv(interpreter)
    _, reward, terminated, _, info = run(env, ["n", "e", "take lantern", STOP])[-1]
    assert (reward, terminated, info["ending"], info["is_success"]) == (0, True, "stopped", False)
    assert (env.score, env.turn, len(env.commands)) == (5, 3, 3) and STOP in env.action_space


def test_candidates_follow_the_things_in_sight(interpreter):
    env = ZorkEnv(interpreter)
    run(env, ["n"])
    assert "north" in env.candidates() and "take lantern" not in env.candidates()
    env.step("e")
    assert "take lantern" in env.candidates()
    with pytest.raises(UserError, match="peek=True"):
        ZorkEnv(interpreter, peek=False).candidates()


def test_the_pearl_cannot_be_found_in_the_dark(interpreter, winning_commands):
    winning_commands.remove("turn on lantern")
    assert run(ZorkEnv(interpreter), winning_commands)[-1][4]["score"] == 60


@pytest.mark.parametrize(
    "command",
    ["save", "n. RESTORE", "restar", "q", "script on", "#random 4", "$ve", "\\help", "a\nb", "é"],
)
def test_meta_commands_never_reach_the_story(interpreter, command):
    env = ZorkEnv(interpreter)
    observation = run(env, [command])[0][0]
    assert (observation["response"], observation["command"]) == (REFUSAL, "")
    assert env.commands == []


def test_ordinary_words_that_resemble_them_do():
    assert all(map(is_allowed, ["read inscription", "take quill", "rest", "greet savant"]))


@pytest.mark.needs("inform6")
@pytest.mark.parametrize(("command", "version"), [("spin", 5), ("crash", 8)])
def test_a_hang_or_crash_ends_only_that_episode(compile_story, command, version):
    before = workers()
    with closing(Interpreter(find_story(str(compile_story(FAULTY, version))))) as interpreter:
        other, env = ZorkEnv(interpreter), ZorkEnv(interpreter)
        run(other, ["wait", "wait"])
        run(env, ["wait"])
        if command == "crash":  # In one message, and so only a second try can tell whose it was.
            halted, fine = ZorkEnv.step_together([env, other], [command, "wait"])
        else:
            halted, fine = env.step(command), other.step("wait")
        assert (halted[2], halted[4]["ending"], halted[4]["score"]) == (True, "halted", 7)
        assert env.commands == ["wait"] and fine[0]["status"] == "Cell | Score: 7 | Moves: 3"
    assert workers() == before


@pytest.mark.needs("inform6")
def test_a_score_that_is_not_on_the_status_line_is_asked_for(compile_story):
    source = "Replace DrawStatusLine;" + FAULTY + "[ DrawStatusLine; ];"
    with ZorkEnv(str(compile_story(source))) as env:
        run(env, ["wait"])
        assert (env.room, env.score) == ("Cell", 7)


def test_an_interpreter_that_is_killed_from_outside_is_a_failure_and_no_ending():
    before = workers()
    with ZorkEnv("practice") as env:
        env.reset(seed=1)
        (pid,) = workers() - before
        psutil.Process(pid).kill()
        with pytest.raises(UserError, match="killed from outside"):
            env.step("n")
        assert env.step("n")[4]["room"] == "Beach"


def test_copies_go_on_alike_and_apart():
    before = workers()
    with gymnasium.make("GameAgents/Zork-v0", story="practice") as env:
        env.reset(seed=1)
        with copy.deepcopy(env) as copied, pickle.loads(pickle.dumps(env)) as loaded:
            assert copied.step("n") == loaded.step("n") == env.step("n")
        assert env.step("e")[4]["room"] == "Boathouse"
    assert workers() == before


def test_an_async_vector_sees_what_one_game_does(interpreter):
    envs = gymnasium.make_vec("GameAgents/Zork-v0", 2, "async", story="practice")
    envs.reset(seed=1)
    seen = envs.step(("n", "wait"))[0]
    envs.close()
    for slot, command in enumerate(("n", "wait")):
        alone = run(ZorkEnv(interpreter), [command], seed=1 + slot)[0][0]
        assert {name: texts[slot] for name, texts in seen.items()} == alone


def test_the_fast_vector_agrees_with_single_environments(interpreter, monkeypatch):
    def rollout(mode):
        envs = gymnasium.make_vec("GameAgents/Zork-v0", 3, mode, story=interpreter, turns=4)
        rng, steps = random.Random(0), [envs.reset(seed=5)]
        for _ in range(20):
            steps.append(envs.step(rng.choices(["n", "w", "e", "take all", "save", STOP], k=3)))
        return envs, steps

    singly, send, messages = rollout("sync")[1], interpreter.send, []
    monkeypatch.setattr(interpreter, "send", lambda *a, **k: messages.append(a) or send(*a, **k))
    envs, together = rollout(None)
    np.testing.assert_equal(together, singly)
    assert isinstance(envs, ZorkVectorEnv) and len(messages) <= 20
    assert any(step[2].any() for step in singly[1:]) and any(step[3].any() for step in singly[1:])


def test_gymnasiums_keywords(interpreter, capsys):
    env = ZorkEnv(interpreter, rewards={"turn": -3}, render_mode="ansi", turns=1)
    _, reward, _, _, info = run(env, ["n"])[0]
    assert (reward, info["is_success"]) == (-1, False) and "Grey shingle" in env.render()
    run(ZorkEnv(interpreter, render_mode="human"), ["n"])
    assert "Grey shingle" in capsys.readouterr().out
    with pytest.raises(UserError, match="did you mean turn"):
        ZorkEnv(interpreter, rewards={"trun": 1})
    with pytest.raises(ValueError, match="unknown option"):
        env.reset(options={"room": 1})
    with pytest.raises(UserError, match="is not text"):
        env.step(3)


@pytest.mark.needs("inform6")
@pytest.mark.parametrize(
    "status",
    [
        '(name) location, "  9:", turns + 10, " pm  24/12"',
        '"Turn ", turns, "    ", (name) location',
        '"A TITLE"',
    ],
)
def test_a_room_changes_only_when_the_player_moves(compile_story, bare_jericho, status):
    story = compile_story(AWKWARD.replace("STATUS", status))
    with ZorkEnv(story) as env:
        infos = [step[4] for step in run(env, ["wait", "enter chair", "exit", "north", "wait"])]
    assert [info["room"] for info in infos] == ["Hall"] * 3 + ["Yard"] * 2
    assert {info["score"] for info in infos} == {7}
    assert env.commands[:2] == ["", "no"]
    assert env.snapshot.state.startswith(
        bare_jericho(story, 1, env.commands)[0].get_state()[0].data
    )


@pytest.mark.needs("inform6")
def test_a_story_cannot_write_files(compile_story, tmp_path, monkeypatch):
    story = compile_story(WRITER.replace("TARGET", str(tmp_path / "out")))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "practice.qzl").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with ZorkEnv(story) as env:
        assert "failed" in run(env, ["y", "look"])[-1][0]["response"]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.needs("inform6")
@pytest.mark.parametrize(("body", "cause"), [("@quit;", "ends"), ("print 1 / zero;", "crashes")])
def test_a_story_that_never_takes_a_command_says_why(compile_story, body, cause):
    source = f"[ Main zero; zero = 0; {body} ];"
    with ZorkEnv(compile_story(source)) as env, pytest.raises(UserError, match=cause):
        env.reset(seed=1)


@pytest.mark.parametrize(
    "story", ["practice", pytest.param("zork1", marks=pytest.mark.real_game("zork1.z3"))]
)
def test_peeking_and_sharing_leave_the_game_as_bare_jericho_plays_it(story, bare_jericho):
    words = ["n", "s", "e", "u", "d", "take all", "drop all", "open", "yes", "jump", "again"]
    with closing(Interpreter(find_story(story))) as interpreter:
        games = {seed: ZorkEnv(interpreter, end_at_death=False) for seed in (7, 1_000_000)}
        for seed, env in games.items():
            env.reset(seed=seed)
        rng = random.Random(0)
        for _ in range(150):
            for env in games.values():
                env.step(rng.choice(words))
    for seed, env in games.items():
        bare, text = bare_jericho(interpreter.story.path, seed, env.commands)
        assert env.snapshot.state.startswith(bare.get_state()[0].tobytes())
        assert env.observation()["response"] in text


def test_only_zork_has_levels():
    assert read_levels(find_story(str(PRACTICE))) == []


@pytest.mark.real_game("zork1.z3")
def test_two_objects_inside_each_other_hang_zork_and_end_the_episode():
    before = workers()
    with ZorkEnv("zork1") as env:
        assert "halted" in [step[4]["ending"] for step in run(env, ZORK_HANG.split(","))]
        assert run(env, ["n"])[0][4]["room"] == "North of House"
    assert workers() == before


@pytest.mark.real_game("zork1.z3")
def test_zork_can_be_won_and_its_levels_are_told_apart():
    from jericho.game_info import zork1

    solution = zork1["walkthrough"].split("/")
    story = find_story("zork1")
    levels, objects = read_levels(story), ObjectTable(story.data)
    assert set(levels[4].treasures) <= {objects.name(n) for n in range(objects.count + 1)}
    with ZorkEnv("zork1") as env:
        reached = []
        for length in (0, 1, 7, 9, 26, 200, len(solution)):
            run(env, solution[:length], seed=12)
            reached.append(sum(levels_reached(levels, env, 12)))
    assert (env.score, reached) == (350, [0, 1, 2, 3, 4, 5, 6])
    env.endings = {"died"}
    assert not levels_reached(levels, env, 12)[4]


@pytest.mark.needs("inform6")
def test_the_last_words_outrank_a_stale_status_line(compile_story):
    source = """
    Constant Story "END"; Constant Headline "^"; Constant MAX_SCORE 3;
    Replace DrawStatusLine;
    Include "parser"; Include "verblib";
    [ DrawStatusLine; @split_window 1; @set_window 1; @set_cursor 1 1;
      print "Hall 0/1"; @set_window 0; ];
    Object Hall "Hall" with description "Bare.", n_to [; score = 3; deadflag = 2; "Out!"; ],
      has light;
    [ Initialise; location = Hall; ];
    Include "grammar";
    """
    with ZorkEnv(str(compile_story(source, 5))) as env:
        env.reset(seed=1)
        assert env.step("north")[4]["ending"] == "won" and env.score == 3
