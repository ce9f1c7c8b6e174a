"""Benchmarks for Zork. Speeds are ratios within one run, so they carry over between machines."""

import dataclasses
import random
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shared.benchmarks import memory_in_use, per_second
from shared.errors import Arguments, program, say
from shared.settings import Count, Positive, parse_flags
from zork.game import GAME
from zork.settings import ZorkSettings
from zork.story.files import Story, find_story

if TYPE_CHECKING:
    from zork.ddqn.trainer import Learner
    from zork.language.commands import Phrasebook

WARM_UP = 8
"""Untimed calls first, during which Keras traces its functions for each new shape."""
SOAK_GAMES, SOAK_BURST = 64, 5
"""Games side by side, and how many commands each gives between looks around."""


@dataclasses.dataclass
class BenchSettings:
    """Measure the speed and the memory of training, and the interpreter's endurance."""

    story: str | None = None
    """A story file, practice, zork1, zork2 or zork3."""
    seconds: Positive = 8
    """How long each speed is measured for."""
    replay: Count = 8000
    """Memory is read when a replay memory of this size is full, and at ten times those turns."""
    soak: Count | None = None
    """Instead, send this many random commands and count the hangs and crashes."""


def bare_jericho(story: Story, commands: list[str]) -> Callable[[], int]:
    """Replays an episode with nothing but ``FrotzEnv.step``."""
    import jericho

    bare = tempfile.NamedTemporaryFile(suffix=".z5")  # noqa: SIM115  Ours may be in an archive.
    bare.write(story.data)
    bare.flush()
    with warnings.catch_warnings(action="ignore"):
        env = jericho.FrotzEnv(bare.name, seed=1)

    def work() -> int:
        bare.flush()  # Each reset opens the file, which lasts as long as this function holds it.
        env.reset()
        return len([env.step(command) for command in commands])

    return work


def drive_with_predict_and_fit(learner: "Learner") -> None:
    """Replace the agent's compiled functions by Keras' own calls, on the very same batches."""
    from zork.framework import keras, tf

    tf.get_logger().setLevel("ERROR")  # It warns of retracing, which is over after the warm-up.
    agent = learner.agent

    # predict and fit slice every input by its first axis, so each batch travels as one sample.
    class Whole(keras.Model):
        def __init__(self, towers: Any, as_values: bool = False) -> None:
            super().__init__()
            self.towers, self.as_values = towers, as_values

        def call(self, inputs: Any) -> Any:
            states, commands = self.towers.call(*(each[0] for each in inputs))
            if self.as_values:
                return keras.ops.sum(states * commands, axis=1)[None]
            return states[None], commands[None]

    def predictor(towers: Any) -> Callable[..., Any]:
        model = Whole(towers)
        return lambda *inputs: [
            each[0] for each in model.predict(tuple(each[None] for each in inputs), verbose=0)
        ]

    fitted = Whole(agent.online, as_values=True)
    fitted.compile(keras.optimizers.Adam(agent.settings.ddqn.learning_rate), "mse")

    def descend(*arrays: Any) -> float:
        *inputs, targets = (each[None] for each in arrays)
        return float(fitted.fit(tuple(inputs), targets, verbose=0).history["loss"][0])

    agent.run_online, agent.run_target = predictor(agent.online), predictor(agent.target)
    agent.descend = descend


def speed(story: Story, phrasebook: "Phrasebook", seconds: float) -> None:
    """Training turns a second, beside bare Jericho and beside Keras' ``predict`` and ``fit``."""
    from zork.ddqn.agent import Agent
    from zork.ddqn.trainer import Learner
    from zork.story.interpreter import Interpreter

    def training(games: int, slow: bool) -> float:
        settings = ZorkSettings()
        settings.ddqn.games, settings.ddqn.epsilon_decay = games, 0  # As late in a run.
        if games == 1:
            settings.ddqn.epsilon_floor += (
                settings.ddqn.epsilon_floor_last - settings.ddqn.epsilon_floor
            ) / 2
        learner = Learner(settings, interpreter, Agent(phrasebook, settings))
        if slow:
            drive_with_predict_and_fit(learner)

        def work() -> int:
            for _ in range(settings.ddqn.learn_every // games):
                learner.advance()
            return settings.ddqn.learn_every

        return per_second(work, seconds, WARM_UP)

    with Interpreter(story) as interpreter:
        games = ZorkSettings().ddqn.games
        ours = training(games, slow=False)
        say(f"training, {games} games side by side: {ours:,.0f} turns a second")
        bare = per_second(bare_jericho(story, random_episode(story, phrasebook)), seconds / 4)
        say(f"bare Jericho: {bare:,.0f} turns a second; training has {ours / bare:.1%} of that")
        for count, label in ((1, "one game"), (games, f"{games} games side by side")):
            slow = training(count, slow=True)
            say(f"predict and fit, {label}: {slow:,.1f}; training is {ours / slow:.1f} times that")


def exploring(story: Story, phrasebook: "Phrasebook", seconds: float) -> None:
    """The explorer's commands a second in its first phase, beside bare Jericho's."""
    from zork.explorer.crew import Crew
    from zork.explorer.trainer import Explorer

    def rate(workers: int) -> float:
        settings = ZorkSettings(workers=workers)
        settings.explorer.first_round = settings.explorer.longest_round = 10**9
        explorer = Explorer(settings, phrasebook)
        with Crew(story, settings, explorer.lore) as crew:
            return per_second(lambda: explorer.search(crew)[0], 2 * seconds)

    one, two = rate(1), rate(2)
    bare = per_second(bare_jericho(story, random_episode(story, phrasebook)), seconds / 2)
    say(f"explorer: {one:,.0f} commands a second, {one / bare:.0%} of bare Jericho's {bare:,.0f}")
    say(f"explorer, two workers: {two:,.0f}, or {two / one:.2f} times one")


def random_episode(story: Story, phrasebook: "Phrasebook") -> list[str]:
    """The commands of one game of weighted random play with seed 1."""
    from zork.env import ZorkEnv
    from zork.policies import RandomPolicy

    policy, done = RandomPolicy(phrasebook, weighted=True), False
    with ZorkEnv(str(story.path)) as env:
        observation, _ = env.reset(seed=1)
        while not done:
            observation, _, ended, cut, _ = env.step(policy.decide(observation).command)
            done = ended or cut
    return env.commands


def memory(story: Story, phrasebook: "Phrasebook", replay: int) -> None:
    """The memory of training and its interpreter, once replay is full and much later."""
    from shared.checkpoints import save_tree
    from zork.ddqn.agent import Agent
    from zork.ddqn.trainer import Learner
    from zork.story.interpreter import Interpreter

    settings = ZorkSettings()
    settings.ddqn.replay, settings.ddqn.logged_games = replay, 0
    sizes = []
    with Interpreter(story) as interpreter, tempfile.TemporaryDirectory() as scratch:
        learner = Learner(settings, interpreter, Agent(phrasebook, settings))
        for turns in range(replay, 10 * replay + 1, replay):
            while learner.step < turns:
                learner.advance()
            save_tree(Path(scratch, "checkpoint"), learner.state())
            sizes.append(memory_in_use() / 1e6)
    say(
        f"memory: {sizes[0]:,.0f} MB with a full replay of {replay:,} turns, "
        f"{sizes[-1]:,.0f} MB after ten times as many ({sizes[-1] / sizes[0] - 1:+.1%})"
    )


def soak(story: Story, phrasebook: "Phrasebook", commands: int) -> None:
    """Send commands drawn half from every template, unpruned, and half from the usual menus."""
    import psutil

    from zork.env import ZorkEnv
    from zork.story.interpreter import Interpreter

    dice = random.Random(0)
    sent = episodes = halts = 0

    def draw(env: ZorkEnv) -> list[str]:
        texts = env.moment.surroundings, env.moment.inventory
        nouns = [noun for _, noun in phrasebook.nouns.mentions("\n".join(texts))] or ["it"]
        menu = phrasebook.menu(*texts)
        usual = dice.choices(menu.commands, menu.weights.tolist(), k=SOAK_BURST)
        return [
            dice.choice(
                (command, dice.choice(phrasebook.templates).fill(*dice.choices(nouns, k=2)))
            )
            for command in usual
        ]

    with Interpreter(story) as interpreter:
        envs = [ZorkEnv(interpreter, turns=2000, end_at_death=False) for _ in range(SOAK_GAMES)]
        over = list(envs)
        while sent < commands:
            for env in over:
                episodes += 1
                env.reset(seed=episodes)
            over, bursts = [], {env: draw(env) for env in envs}
            for turn in range(SOAK_BURST):
                playing = [env for env in envs if env not in over]
                if not playing:
                    break
                playing[0].peek = turn == SOAK_BURST - 1  # The first game's setting holds for all.
                steps = ZorkEnv.step_together(playing, [bursts[env][turn] for env in playing])
                playing[0].peek = True
                sent += len(steps)
                halts += sum(step[4]["ending"] == "halted" for step in steps)
                over += [env for env, step in zip(playing, steps, strict=True) if any(step[2:4])]
    left = [each for each in psutil.Process().children() if "spawn_main" in str(each.cmdline())]
    say(
        f"{sent:,} random commands in {episodes:,} episodes: {halts} ended by a hang or crash, "
        f"{len(left)} interpreter processes left"
    )


@program
def main(argv: Arguments) -> None:
    """Run the benchmarks."""
    settings = parse_flags(BenchSettings(), argv)
    GAME.require()
    story = find_story(settings.story)
    say(f"On {story.title}")

    from zork.language.commands import Phrasebook

    phrasebook = Phrasebook(story, ZorkSettings())
    if settings.soak:
        soak(story, phrasebook, settings.soak)
        return

    from shared.frameworks import configure_tensorflow
    from zork.framework import tf

    configure_tensorflow(tf, "cpu", threads=1)
    memory(story, phrasebook, settings.replay)
    speed(story, phrasebook, settings.seconds)
    exploring(story, phrasebook, settings.seconds)


if __name__ == "__main__":
    raise SystemExit(main())
