"""Who holds the pad: a model, chance, a recorded route or a person.

Each plays one episode, from the environment's reset to its end.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from megaman.console import buttons
from megaman.env import ACTIONS, AXES, MegaManEnv
from megaman.rewards import Ending
from megaman.scene.camera import InColour
from megaman.settings import Learning
from shared.runs import Run

KEYS = {
    "left": buttons.LEFT,
    "right": buttons.RIGHT,
    "up": buttons.UP,
    "down": buttons.DOWN,
    "x": buttons.A,
    "z": buttons.B,
}


class Policy:
    """The base of all of them."""

    label = ""
    """Tells the viewer what is playing."""

    def __init__(self) -> None:
        self.inputs: np.ndarray | None = None
        """The frames that it last saw."""
        self.chances: dict[int, float] = {}
        """How likely it was to press each button."""

    def play(self, env: MegaManEnv, seed: int) -> int:
        """Play an episode, and return how many decisions it took."""
        raise NotImplementedError


class RandomPolicy(Policy):
    """Each axis of the action drawn evenly."""

    label = "Random buttons"

    def play(self, env: MegaManEnv, seed: int) -> int:
        env.reset(seed=seed)
        generator, steps = np.random.default_rng([seed, 1]), 0
        while not env.referee.ending:
            env.step(generator.integers(ACTIONS.nvec))
            steps += 1
        return steps


class ModelPolicy(Policy):
    """A CNN, which sees the three grey frames and nothing else.

    A classic run has one network for the stage and one for the boss. A script then switches
    between them at the boss's door, and walks to the orb, which neither was trained to do.
    """

    def __init__(self, run: Run, learning: Learning, *, greedy: bool, blind: bool) -> None:
        import torch

        from megaman.ppo import network

        super().__init__()
        torch.set_num_threads(1)
        self.network, self.greedy, self.blind = network, greedy, blind
        with run.reading():
            stored = run.load_model()["networks"]
            if not stored or not set(stored) <= {"stage", "boss"}:
                raise ValueError("its networks are not a stage's or a boss's")
            self.networks: dict[str, Any] = {
                name: network.rebuild(learning, weights) for name, weights in stored.items()
            }
            self._only = next(iter(self.networks.values()))

    def play(self, env: MegaManEnv, seed: int) -> int:
        frames, _ = env.reset(seed=seed, options=_unloaded(env))
        generator, steps = np.random.default_rng([seed, 1]), 0
        while not env.referee.ending:
            frames, *_ = env.step(self._decide(env, frames, generator))
            steps += 1
        return steps

    def _decide(
        self, env: MegaManEnv, frames: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        policy, state = self._only, env.referee.state
        self.label = "A policy, shown black frames" if self.blind else "A policy, from pixels"
        if len(self.networks) > 1:
            if state.orb_x is not None:
                self.label, self.chances = "Scripted: the walk to the orb", {}
                way = buttons.RIGHT if state.orb_x > state.x else buttons.LEFT
                return np.array([0, AXES[1].index(way), generator.random() < 0.8])
            name = "boss" if state.screen >= env.distances.collision.boss_screen else "stage"
            policy = self.networks[name]
            self.label = f"The {name} policy, chosen by a script"
        self.inputs = np.zeros_like(frames) if self.blind else frames
        (chances,) = self.network.probabilities(policy, self.inputs[None], env.action_masks()[None])
        self.chances = dict(zip(itertools.chain(*AXES), chances.tolist(), strict=True))
        return self.network.choose(chances, None if self.greedy else generator)


class ScenePolicy(Policy):
    """The default recipe's eyes and brain, which see colour frames and their own past actions."""

    def __init__(self, run: Run, learning: Learning, *, greedy: bool, blind: bool) -> None:
        import torch

        from megaman.ppo import network
        from megaman.scene.policy import chances, rebuild

        super().__init__()
        torch.set_num_threads(1)
        self.network, self.greedy, self.blind = network, greedy, blind
        self.label = "A policy, shown black frames" if blind else "A policy, from pixels"
        with run.reading():
            self.decide = functools.partial(chances, rebuild(learning, run.load_model()))

    def play(self, env: MegaManEnv, seed: int) -> int:
        camera = InColour(env)
        view, _ = camera.reset(seed=seed, options=_unloaded(env))
        generator, steps = np.random.default_rng([seed, 1]), 0
        while not env.referee.ending:
            self.inputs = np.zeros_like(view["frames"]) if self.blind else view["frames"]
            chances = self.decide(view | {"frames": self.inputs})
            self.chances = dict(zip(itertools.chain(*AXES), chances.tolist(), strict=True))
            view, *_ = camera.step(self.network.choose(chances, None if self.greedy else generator))
            steps += 1
        return steps


def _unloaded(env: MegaManEnv) -> dict[str, bool]:
    """A stage is played from power-on. Only the fight alone begins at a save state."""
    return {"power_on": env.lesson.goal != Ending.BOSS_BEATEN}


class Replay(Policy):
    """A route's buttons, pressed whatever happens. It is a recording, and not a policy."""

    label = "A replay of a search, not a policy"

    def __init__(self, presses: buttons.Presses, *, exact: bool) -> None:
        """``exact`` plays from power-on. Otherwise the environment starts and perturbs it."""
        super().__init__()
        self.presses, self.exact = presses, exact

    def play(self, env: MegaManEnv, seed: int) -> int:
        if self.exact:
            env.power_on(buttons.first_frames(self.presses, buttons.length(env.start.presses)))
        else:
            env.reset(seed=seed)
        masks = itertools.islice(buttons.each_frame(self.presses), env.began_at, None)
        steps = 0
        for mask, frames in itertools.groupby(masks):
            steps += 1
            for _ in frames:
                env.press(mask)
                if env.referee.ending:
                    return steps
        return steps


class Human(Policy):
    """The keyboard."""

    label = "You: arrows, X to jump, Z to shoot"

    def __init__(self, held_keys: Callable[[], set[str]]) -> None:
        super().__init__()
        self.held_keys = held_keys

    def play(self, env: MegaManEnv, seed: int) -> int:
        env.reset(seed=seed)
        frames = 0
        while not env.referee.ending:
            env.press(sum(KEYS.get(key, 0) for key in self.held_keys()))
            frames += 1
        return frames
