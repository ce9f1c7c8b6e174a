"""Stories, an interpreter and an action generator that the Zork tests share."""

import functools
import http.server
import json
import subprocess
import threading
import warnings
from contextlib import closing

import pytest

from zork.game import GAME

if not GAME.installed:
    collect_ignore_glob = ["test_*.py"]

WIN = (
    "n,e,take lantern,turn on lantern,w,n,e,open basket,take key,w,n,unlock door with key,"
    "open door,n,e,open cupboard,take sextant,w,u,u,take prism,d,d,d,take pearl,u,"
    "put pearl in chest,put prism in chest,put sextant in chest"
)


@pytest.fixture
def winning_commands():
    return WIN.split(",")


@pytest.fixture(scope="session")
def practice():
    from zork.story.files import find_story

    return find_story("practice")


@pytest.fixture(scope="session")
def interpreter(practice):
    from zork.story.interpreter import Interpreter

    with closing(Interpreter(practice)) as shared:
        yield shared


@pytest.fixture(scope="package", autouse=True)
def word2vec_once():
    """Word2Vec's result never varies, so each corpus is learned once."""
    from zork.language.vectors import WordVectors

    learned, learn = {}, WordVectors.learn

    def remembered(commands, settings):
        key = repr((commands, settings.size, settings.epochs))
        learned[key] = learned.get(key) or learn(commands, settings)
        return learned[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WordVectors, "learn", remembered)
        yield


@pytest.fixture(scope="package")
def traced_once():
    """Tracing takes longer than a short run, so ``DoubleDQN`` reuses an untrained one's graphs."""
    from zork.agents import ddqn

    agents, build = {}, ddqn.DoubleDQN

    def untrained(generator, settings):
        key = repr((settings.network, settings.seed, generator.story.checksum))
        if key not in agents:
            agent = build(generator, settings)
            parts = agent.online, agent.target, agent.optimizer
            agents[key] = agent, [(v, v.numpy().copy()) for part in parts for v in part.variables]
        agent, initial = agents[key]
        for variable, value in initial:
            variable.assign(value)
        agent.optimizer.learning_rate.assign(settings.learning_rate)
        agent.settings, agent.steps_done, agent.q.generator = settings, 0, generator
        agent.q.cached.cache_clear()
        agent.q.state_of.cache_clear()
        return agent

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ddqn, "DoubleDQN", untrained)
        yield untrained


@pytest.fixture
def played(tmp_path):
    """``played(*flags)`` runs play.py and gives its result file."""
    from zork import play

    def run(*flags):
        assert play.main([*map(str, flags), "--json", str(tmp_path / "result.json")]) == 0
        return json.loads((tmp_path / "result.json").read_text())

    return run


@pytest.fixture(scope="package")
def generator(practice):
    from zork.language.actions import ActionGenerator
    from zork.settings import ZorkSettings

    return ActionGenerator(practice, ZorkSettings())


@pytest.fixture
def compile_story(tmp_path):
    """``compile_story(source, version)`` builds Inform 6 source. Mark with needs("inform6")."""

    def build(source, version=5):
        text, story = tmp_path / "story.inf", tmp_path / f"story.z{version}"
        text.write_text(source)
        library = "+include_path=/usr/share/inform6/library"
        subprocess.run(["inform6", f"-v{version}", "-~S", library, text, story], check=True)
        return story

    return build


@pytest.fixture
def bare_jericho():
    """``bare_jericho(path, seed, commands)`` gives the emulator and the last text it printed."""

    def replay(path, seed, commands):
        import jericho

        with warnings.catch_warnings(action="ignore"):
            env = jericho.FrotzEnv(str(path), seed=seed)
        text, _ = env.reset()
        for command in commands:
            text = env.step(command)[0]
        return env, text

    return replay


@pytest.fixture
def serve(tmp_path):
    """The address of a web server on loopback, and the folder that it serves."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    site = tmp_path / "site"
    site.mkdir()
    handler = functools.partial(Handler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", site
        server.shutdown()
