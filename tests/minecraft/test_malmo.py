"""The real ``malmoenv`` package against the stand-in, and against servers that misbehave."""

import itertools
import json
import os
import socket
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from lxml import etree

from minecraft import play, tools, train
from minecraft.backends.base import GameLost
from minecraft.backends.malmo import backend, client, mission, stand_in
from minecraft.backends.malmo.stand_in import Quirks, StandIn
from minecraft.backends.sim.generator import pool_course
from minecraft.backends.sim.physics import GROUND, Action
from minecraft.env import DropEnv
from minecraft.presets import recipe
from shared.runs import Run

CENTRAL_POOL = 1_000_000 + next(
    number
    for number in itertools.count()
    if not np.random.default_rng(1_000_000 + number).integers(-8, 8, 2).any()
)
"""A seed whose pool is straight below the start."""
ABSURD = [('y2="3"', 'y2="9999999999"'), (">256<", ">99999<"), ("7000", "9" * 400)]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    """``malmoenv`` sleeps for up to a second before it asks again."""
    quick = SimpleNamespace(sleep=lambda seconds: time.sleep(seconds / 50), time=time.time)
    monkeypatch.setattr(client.malmoenv.core, "time", quick)


@pytest.fixture
def episodes(tmp_path):
    def run(server, flags=""):
        path = tmp_path / "result.json"
        common = ["--headless", "--backend", "malmo", "--port", str(server.port)]
        assert play.main([*common, *flags.split(), "--json", str(path)]) == 0
        result = json.loads(path.read_text())
        assert "stand-in" in result["ran_on"]
        return result["episodes"]

    return run


class Failing(StandIn):
    """Does something else in place of each answer, from the 40th tick of a fall."""

    def __init__(self, failure):
        super().__init__(quirks=Quirks(busy=0))
        self.failure = failure

    def answer(self, request):
        if self.mission and self.mission.ticks >= 40:
            return self.failure()
        return super().answer(request)


def die():
    raise ConnectionAbortedError


def test_the_shipped_model_lands_despite_every_quirk(steady_clock, episodes):
    with StandIn(quirks=Quirks(busy=0.4, empty=0.05)) as server:
        played = episodes(server, "--episodes 3")
    assert [episode["success"] for episode in played] == [True] * 3
    # The same pools as in the simulator, so the old ones were erased.
    assert [episode["pool"] for episode in played] == [[2.5, -1.5], [-0.5, -2.5], [3.5, -1.5]]
    assert all(25 <= episode["steps"] <= 46 for episode in played)


def test_an_empty_frame_costs_no_tick(steady_clock, monkeypatch):
    waits, quirks = [], Quirks(busy=0, empty=0.5)
    with StandIn(quirks=quirks) as server, DropEnv(backend="malmo", port=server.port) as env:
        env.reset(seed=0)
        monkeypatch.setattr(client.malmoenv.core.time, "sleep", waits.append)
        monkeypatch.setattr(client, "time", SimpleNamespace(**vars(time) | {"sleep": waits.append}))
        for _ in range(8):
            env.step(Action.WAIT)
    assert set(waits) == {client.RETRY_SECONDS}


def test_pool_and_outcome_come_from_the_game_not_the_mission(steady_clock, episodes, monkeypatch):
    draw = stand_in.Blocks.draw

    def misplace(blocks, cuboid):
        if cuboid.get("type") == "water":
            cuboid.attrib.update({"x1": "4", "x2": "6", "z1": "-7", "z2": "-5"})
        draw(blocks, cuboid)

    monkeypatch.setattr(stand_in.Blocks, "draw", misplace)
    with StandIn(quirks=Quirks(busy=0, empty=0, empty_end=0)) as server:
        (looked,) = episodes(server, f"--seed {CENTRAL_POOL}")
        (idled,) = episodes(server, f"--seed {CENTRAL_POOL} --policy idle")
    assert (looked["success"], looked["pool"]) == (True, [5.5, -5.5])
    assert looked["landing"] == pytest.approx([5.5, -5.5], abs=1.2)
    assert (idled["success"], idled["landing"]) == (False, [0.5, 0.5])


def test_on_the_wall_clock_an_empty_last_step_still_gives_the_outcome(episodes):
    with StandIn(quirks=Quirks(tick_seconds=0.02, busy=0, empty_end=1)) as server:
        (episode,) = episodes(server, f"--seed {CENTRAL_POOL} --policy idle")
    assert (episode["success"], episode["landing"]) == (True, None)


def idle_onto(monkeypatch, x, slide=False):
    """Whether a fall at x = 0.5 + ``x``, by the pool from -1 to 2, succeeds; and its reward."""
    fall = stand_in.Mission._fall

    def off_centre(self, *push):
        self.body["x"] = 0.5 + x
        fall(self, *push)
        if slide and self.ticks_dead > 6:
            self.body["x"], self.body["y"] = 1.6, GROUND - 1

    monkeypatch.setattr(stand_in.Mission, "_fall", off_centre)
    with StandIn() as server, DropEnv(backend="malmo", port=server.port) as env:
        env.reset(seed=CENTRAL_POOL)
        while "is_success" not in (info := env.step(Action.WAIT)[4]):
            pass
        return info["is_success"], env.backend.client.link.reward


@pytest.mark.parametrize(
    ("x", "slide", "expected"),
    [(1.19, False, (True, 1)), (1.21, False, (False, -1)), (1.21, True, (False, 1))],
)
def test_a_landing_on_the_rim_is_a_crash(steady_clock, monkeypatch, x, slide, expected):
    assert idle_onto(monkeypatch, x, slide) == expected


@pytest.mark.parametrize(("x", "reward"), [(1.8, 1), (1.81, -1)])
def test_the_stand_in_has_the_rim_touch_water(steady_clock, monkeypatch, x, reward):
    monkeypatch.setattr(mission, "POOL_BED", "water")
    assert idle_onto(monkeypatch, x)[1] == reward


def test_a_mission_that_ends_in_mid_fall_is_no_score(steady_clock, refusal, monkeypatch, tmp_path):
    class Hasty(StandIn):
        accepted = 0

        def _accept(self, request):
            self.accepted += 1
            limit = b'"7000"' if self.accepted == 1 else b'"2000"'
            return super()._accept(request.replace(b'"7000"', limit))

    with Hasty() as server:
        flags = ["--headless", "--backend", "malmo", "--port", server.port, "--policy", "idle"]
        assert "mid-fall" in refusal(play.main, *flags, "--episodes", 3, "--json", tmp_path / "a")
    assert [each["seed"] for each in json.loads((tmp_path / "a").read_text())["episodes"]] == [
        10**6
    ]


def test_damaged_observations_are_read_or_end_the_game(mutations):
    observed = {"XPos": 0.5, "YPos": 100.25, "ZPos": 0.5, "Life": 20.0, "ground": ["water"] * 1089}
    infos = [info.decode("latin-1") for info in mutations(json.dumps(observed).encode(), 300)]
    infos += [json.dumps(observed | {"XPos": odd}) for odd in (np.nan, 10**400, None)] + [
        "[" * 10**5
    ]
    refused = 0
    with StandIn() as server, DropEnv(backend="malmo", port=server.port) as env:
        game = env.backend
        for info in infos:
            game.client.step = lambda commands, info=info: (None, info)
            try:
                game._exchange("")
            except GameLost:
                refused += 1
            assert np.isfinite(game.bodies[0].tolist()).all()
    assert 0 < refused < len(infos)


def test_damaged_missions_are_played_or_refused(mutations, steady_clock):
    settings = recipe()
    xml = mission.write_mission(pool_course("drop", 0, 0), settings, None)
    texts = [*mutations(xml.encode(), 200)]
    texts += [xml.replace(old, new).encode() for old, new in ABSURD]
    with StandIn() as server:
        accepted = [server._accept(text) and bool(server.mission.frame()) for text in texts]
    assert 0 < sum(accepted) < len(texts)


def test_a_reward_that_comes_with_an_empty_frame_is_kept(steady_clock, episodes):
    class Early(StandIn):
        def answer(self, request):
            replies = super().answer(request)
            if request.startswith(b"<Step") and (
                reward := client.STEP_RESULT.unpack(replies[1])[0]
            ):
                return [b"", client.STEP_RESULT.pack(reward, False, False), b"", b""]
            return replies

    with Early(quirks=Quirks(busy=0)) as server:
        assert episodes(server, f"--seed {CENTRAL_POOL} --policy idle")[0]["success"]


@pytest.mark.parametrize(("task", "preset"), [("course", "default"), ("drop", "classic")])
def test_missions_draw_the_simulators_picture_and_obey_alike(steady_clock, task, preset):
    settings = recipe(task, preset, "malmo")
    simulated = DropEnv(settings=settings, backend="sim", render_mode="rgb_array")
    with StandIn(quirks=Quirks(busy=0, empty=0)) as server:
        settings.port = server.port
        with DropEnv(settings=settings, render_mode="rgb_array") as live:
            for seed, action, way in [(1, Action.LEFT, (1, 0)), (2, Action.BACK, (0, -1))]:
                live.reset(seed=seed)
                simulated.reset(seed=seed)
                assert np.array_equal(live.render(), simulated.render())
                live.step(action)
                live.step(Action.WAIT)
                body = live.backend.bodies[0]
                assert tuple(np.sign([body["x"] - 0.5, body["z"] - 0.5])) == way


def test_no_client(refusal, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        flags = ["--backend", "malmo", "--port", reserved.getsockname()[1]]
        assert "no Malmo client" in refusal(play.main, "--headless", *flags)
        assert "no Malmo client" in refusal(train.main, "--out", tmp_path / "run", *flags)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("reply", "words"),
    [(b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not answer as Malmo"), (b"", "silent")],
)
def test_another_program_on_the_port(refusal, monkeypatch, reply, words):
    monkeypatch.setattr(client, "SILENT_SECONDS", 0.2 if words == "silent" else 30)
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            with listener.accept()[0] as connection:
                connection.sendall(reply)
                while connection.recv(65536):
                    pass

        threading.Thread(target=serve, daemon=True).start()
        flags = ["--headless", "--backend", "malmo", "--port", listener.getsockname()[1]]
        assert words in refusal(play.main, *flags, "--policy", "idle")


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (die, "closed the connection"),
        (list, "silent"),
        (lambda: [b"", client.STEP_RESULT.pack(0, False, False), b"", b""], "no progress"),
        (lambda: [b"odd", client.STEP_RESULT.pack(0, False, True), b"", b""], "does not answer"),
    ],
)
def test_a_client_that_fails_in_mid_fall(steady_clock, refusal, monkeypatch, failure, words):
    monkeypatch.setattr(client, "SILENT_SECONDS", 1 if words == "silent" else 30)
    monkeypatch.setattr(backend, "STUCK_SECONDS", 1 if words == "no progress" else 30)
    with Failing(failure) as server:
        flags = ["--headless", "--backend", "malmo", "--port", server.port, "--policy", "idle"]
        assert words in refusal(play.main, *flags)


def test_a_client_that_stays_busy(refusal, monkeypatch):
    monkeypatch.setattr(client, "BUSY_SECONDS", 0.2)
    with StandIn(quirks=Quirks(busy=1)) as server:
        flags = ["--headless", "--backend", "malmo", "--port", server.port, "--policy", "idle"]
        assert "accepted no mission" in refusal(play.main, *flags)


def test_training_saves_when_the_client_dies_and_resumes_on_another(
    steady_clock, refusal, tmp_path
):
    flags = ["--backend", "malmo", "--learning-starts", 4, "--batch-size", 4, "--steps", 50]
    flags += ["--hidden-size", 8, "--gradient-steps", 1, "--buffer-size", 100]
    with Failing(die) as server:
        assert "--resume" in refusal(train.main, *flags, "--port", server.port, "--out", tmp_path)
    assert 10 <= Run.open(tmp_path).load_checkpoint()["step"] <= 14
    with StandIn(quirks=Quirks(busy=0)) as server:
        assert train.main(["--resume", str(tmp_path), "--port", str(server.port)]) == 0
    checkpoint = Run.open(tmp_path).load_checkpoint()
    assert checkpoint["step"] == 50
    assert checkpoint["learner"]["buffer"]["terminated"].sum() == 1


@pytest.mark.skipif(not os.environ.get("MALMO_XSD_PATH"), reason="MALMO_XSD_PATH is not set")
@pytest.mark.parametrize("preset", ["default", "classic"])
@pytest.mark.parametrize("task", ["drop", "needle", "dropper", "course"])
def test_missions_fit_malmos_schemas(capsys, task, preset):
    assert tools.main(["mission", "--task", task, "--preset", preset]) == 0
    schema = etree.XMLSchema(file=os.path.join(os.environ["MALMO_XSD_PATH"], "Mission.xsd"))
    schema.assertValid(etree.fromstring(capsys.readouterr().out))


def test_schemas_that_are_missing_or_refuse_the_mission(refusal, monkeypatch, tmp_path):
    monkeypatch.setenv("MALMO_XSD_PATH", str(tmp_path))
    assert "cannot read the schemas" in refusal(tools.main, "mission")
    (tmp_path / "Mission.xsd").write_text('<schema xmlns="http://www.w3.org/2001/XMLSchema"/>')
    assert "refuse the mission" in refusal(tools.main, "mission")
