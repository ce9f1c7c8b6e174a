"""The training loop."""

import copy
import math
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import torch

from minecraft.dqn.agent import Agent
from minecraft.dqn.network import weight_shapes
from minecraft.dqn.replay import Replay
from minecraft.env import Drops, load_compiled_code, simulate
from minecraft.settings import MinecraftSettings
from minecraft.world.backend import GameLost
from shared.checkpoints import Tree
from shared.errors import Arguments
from shared.frameworks import choose_device
from shared.settings import check_memory
from shared.training import Training, training_seed


def peak_bytes(settings: MinecraftSettings) -> int:
    """Roughly what training takes: the replay, five copies of the weights, and the widest pass."""
    dqn, (stack, *sides) = settings.dqn, settings.sight.shape
    weights = sum(shape.numel() for shape in weight_shapes(settings))
    widest = max(dqn.batch, dqn.worlds, dqn.trial_drops)
    return 20 * weights + math.prod(sides) * (dqn.memory + widest * (12 * stack + 20))


class Learner:
    """Everything that changes during training."""

    def __init__(self, settings: MinecraftSettings) -> None:
        check_memory(peak_bytes(settings), "a run with these sight and dqn sizes")
        torch.set_num_threads(settings.workers)
        self.settings, dqn = settings, settings.dqn
        self.generator = np.random.default_rng(settings.seed)
        self.agent = Agent(settings, choose_device(settings.device, torch.cuda.is_available()))
        self.replay = Replay(dqn.memory, dqn.worlds, settings.sight.shape)
        self.drops = Drops(settings, dqn.worlds)
        self.seconds: defaultdict[str, float] = defaultdict(float)
        """Where this process's time has gone."""

    def collect(self, step: int) -> dict[str, float]:
        """Play one decision in every world, and remember it."""
        drops = self.drops
        with self.timing("game"):
            for world in np.flatnonzero(drops.over):
                drops.start(int(world), training_seed(self.generator))
        with self.timing("acting"):
            actions = self.agent.act(drops.observations, step, self.generator)
        with self.timing("game"):
            frames, ages = drops.observations[:, -1].copy(), drops.ages.copy()
            terms = drops.step(actions)
        with self.timing("replay"):
            self.replay.add(frames, ages, actions, np.sum([*terms.values()], axis=0), drops.over)
        return {f"reward/{name}": term.sum() / len(term) for name, term in terms.items()}

    def learn(self, step: int) -> dict[str, float]:
        """Make one update from the memory."""
        with self.timing("replay"):
            batch = self.replay.sample(self.settings.dqn.batch, self.generator)
        if not len(batch.actions):
            return {}
        with self.timing("learning"):
            return {"loss": self.agent.learn(batch, step, self.generator)}

    def trial(self, generator: np.random.Generator) -> float:
        """The landing rate on fresh training seeds, with no exploration and no mirrors."""
        seeds = [training_seed(generator) for _ in range(self.settings.dqn.trial_drops)]
        rate = self.agent.target.glance
        drops = simulate(self.settings, lambda on: rate(on.observations).argmax(1), seeds)
        return float(drops.landed.mean())

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        """Count the time inside towards ``seconds``."""
        start = time.perf_counter()
        yield
        self.seconds[part] += time.perf_counter() - start

    def state(self) -> Tree:
        """All that an exact resume needs."""
        return {
            "agent": self.agent.state(),
            "replay": self.replay.state(),
            "drops": self.drops.state(),
            "generator": self.generator.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        self.agent.restore(state["agent"])
        self.replay.restore(state["replay"])
        self.drops.restore(state["drops"])
        self.generator.bit_generator.state = state["generator"]

    def model(self) -> Tree:
        """What is needed to play."""
        return self.agent.target.model()

    def load_model(self, model: Tree) -> None:
        """Start from another run's model."""
        self.agent.load_model(model)


def train(settings: MinecraftSettings, argv: Arguments = None) -> Learner:
    """Train until a limit is reached. If a live game is lost, save before saying so."""
    # torch's optimizers would leave an empty folder behind for a compiler that we do not use.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", tempfile.gettempdir())
    learner, dqn = Learner(settings), settings.dqn
    trials = settings.backend == "sim" and dqn.trial_drops > 0
    with closing(learner.drops.game), Training("minecraft", settings, learner, argv=argv) as run:
        with run.untimed():
            load_compiled_code(settings)

        def judge(generator: np.random.Generator) -> None:
            rate = learner.trial(generator)
            run.log({"trial": rate, "exploration": learner.agent.exploration(run.step)})
            run.keep_best(rate)

        while run.proceed():
            try:
                run.log(learner.collect(run.step))
            except GameLost as error:
                run.save()
                raise GameLost(f"{error}, then go on with --resume {run.run.path}") from None
            run.step += dqn.worlds
            for landed in learner.drops.landed[learner.drops.over]:
                run.metrics.add({"landed": landed})

            if run.step >= dqn.warm_up and learner.replay.rounds > 1:
                for _ in range(dqn.updates):
                    run.log(learner.learn(run.step))

            if trials and run.step % dqn.trial_steps < dqn.worlds:
                with learner.timing("trials"):
                    judge(learner.generator)

        if trials:  # With a copy of the generator, so that a resume draws as an unbroken run does.
            run.judge_last(lambda: judge(copy.deepcopy(learner.generator)))
    return learner
