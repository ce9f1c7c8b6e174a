"""The environment: a batch of drops for our trainer, and one drop for Gymnasium."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from minecraft.rewards import reward_terms
from minecraft.settings import BackendName, MinecraftSettings, Task, Variation, recipe
from minecraft.world.backend import Backend
from minecraft.world.course import draw_course
from minecraft.world.physics import Action, Fate
from minecraft.world.simulator import Simulator
from shared.checkpoints import Tree
from shared.errors import UserError
from shared.settings import override
from shared.training import training_seed


def open_backend(settings: MinecraftSettings, worlds: int = 1, desktop: bool = False) -> Backend:
    """Start or reach the game that the settings name."""
    settings.sight.check()
    settings.vary.check()
    if desktop and settings.backend != "luanti":
        raise UserError("only Luanti has a window for the desktop; choose it or drop desktop")
    if settings.backend == "sim":
        return Simulator(settings, worlds)
    if settings.vary != Variation():
        raise UserError("only the simulator can be varied; drop --vary or use --backend sim")
    if worlds != 1:
        raise UserError(f"{settings.backend} has one world; use --dqn.worlds 1")
    if settings.backend == "malmo":
        from minecraft.malmo.backend import Malmo

        return Malmo(settings)
    from minecraft.luanti.backend import Luanti

    return Luanti(settings, desktop)


class Drops:
    """Falls side by side, with their stacked frames and their rewards."""

    def __init__(self, settings: MinecraftSettings, worlds: int = 1, desktop: bool = False) -> None:
        self.settings = settings
        self.game = open_backend(settings, worlds, desktop)
        self.observations = np.zeros((worlds, *settings.sight.shape), np.uint8)
        """Each world's latest frames, oldest first."""
        self.ages = np.zeros(worlds, np.int64)
        """Each world's decisions so far."""
        self.seeds = [0] * worlds
        if settings.backend != "sim":
            load_compiled_code(settings)  # A live game would not wait for it.

    @property
    def over(self) -> np.ndarray:
        """Which worlds need a ``start``."""
        return self.game.bodies["fate"] != Fate.FALLING.value

    @property
    def landed(self) -> np.ndarray:
        """Which worlds ended alive in the water."""
        return self.game.bodies["fate"] == Fate.LANDED.value

    def start(self, world: int, seed: int, course: np.ndarray | None = None) -> None:
        """Begin a drop. A seed gives the same course in every back end."""
        generator = np.random.default_rng(seed)
        if course is None:
            course = draw_course(self.settings.task, generator)
        self.game.start(world, course, generator)
        self.observations[world] = self.game.frames[world]
        self.ages[world], self.seeds[world] = 0, seed

    def step(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        """Play one decision in each world, and return the reward terms."""
        before = self.game.bodies.copy()
        self.game.advance(actions)
        for older in range(self.observations.shape[1] - 1):
            self.observations[:, older] = self.observations[:, older + 1]
        self.observations[:, -1] = self.game.frames
        self.ages += before["fate"] == Fate.FALLING.value
        after, courses = self.game.bodies, self.game.courses
        return reward_terms(self.settings.rewards, before, actions, after, courses)

    def outcome(self, world: int) -> dict[str, Any]:
        """How a fall ended: ``success``, ``pool`` and ``landing``."""
        pool, landing = self.game.observed(world)
        return {"success": bool(self.landed[world]), "pool": pool, "landing": landing}

    def state(self) -> Tree:
        """The falls in progress."""
        return {name: array.tobytes() for name, array in self._arrays().items()}

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``. A live game starts a new fall instead."""
        for name, array in self._arrays().items():
            array[:] = np.frombuffer(state[name], array.dtype).reshape(array.shape)
        self.game.check_restored()

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"observations": self.observations, "ages": self.ages, **self.game.arrays()}


def simulate(
    settings: MinecraftSettings,
    choose: Callable[[Drops], np.ndarray],
    seeds: Sequence[int],
    courses: Sequence[np.ndarray] | None = None,
) -> Drops:
    """Play one simulated drop for each seed, all at once, to their ends."""
    drops = Drops(replace(settings, backend="sim"), len(seeds))
    for world, seed in enumerate(seeds):
        drops.start(world, seed, None if courses is None else courses[world])
    while not drops.over.all():
        drops.step(choose(drops))
    return drops


def load_compiled_code(settings: MinecraftSettings) -> None:
    """Compile all that a drop needs, or take it from the cache."""
    simulate(settings, lambda drops: np.zeros(1, np.int64), [0])


class DropEnv(gymnasium.Env[np.ndarray, np.int64]):
    """One fall an episode. Observations are stacks of grey frames, and actions are ``Action``."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 7}  # noqa: RUF012 - Gymnasium's own

    def __init__(
        self,
        task: Task = "drop",
        backend: BackendName = "sim",
        port: int = 9000,
        *,
        settings: MinecraftSettings | None = None,
        rewards: Mapping[str, float] | None = None,
        desktop: bool = False,
        render_mode: str | None = None,
    ) -> None:
        """``settings``, if given, takes the place of the task, the back end and the port.

        ``rewards`` changes the weights of the terms that it names.
        """
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise UserError(f"render_mode is {render_mode!r}; give 'rgb_array' or None")
        if settings is None:
            settings = replace(recipe(task, backend=backend), port=port, vary=Variation())
            if port != MinecraftSettings.port and backend != "malmo":
                raise UserError("port goes with backend='malmo'; add that or drop the port")
        weights = {name: float(weight) for name, weight in (rewards or {}).items()}
        settings = override(settings, {"rewards": weights}, "the environment")
        self.drops = Drops(settings, desktop=desktop)
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": settings.controls.per_second}
        self.observation_space = gymnasium.spaces.Box(0, 255, settings.sight.shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(Action))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a fall. There are no options."""
        if options:
            raise UserError(f"reset takes no options; drop {', '.join(options)}")
        super().reset(seed=seed)
        self.drops.start(0, training_seed(self.np_random) if seed is None else seed)
        return self.drops.observations[0].copy(), {}

    def step(self, action: int | np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Info has ``rewards`` by term and, at the end, ``success``, ``pool`` and ``landing``."""
        if self.drops.over[0]:
            raise gymnasium.error.ResetNeeded("no fall is in progress; call reset()")
        terms = self.drops.step(np.array([Action(int(action))], np.int64))
        info: dict[str, Any] = {"rewards": {name: float(term[0]) for name, term in terms.items()}}
        reward, over = sum(info["rewards"].values()), bool(self.drops.over[0])
        if over:
            info |= self.drops.outcome(0)
        return self.drops.observations[0].copy(), reward, over, False, info

    def render(self) -> Any:
        """The game's whole picture."""
        return self.drops.game.picture() if self.render_mode else None

    def close(self) -> None:
        """Let go of the game."""
        self.drops.game.close()
