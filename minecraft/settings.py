"""Every setting of training and play, and the recipe for each task."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import msgspec

from shared.errors import UserError
from shared.settings import NonNegative, PlaySettings, Positive, Share, TrainSettings

Task = Literal["drop", "needle", "dropper"]
BackendName = Literal["sim", "malmo", "luanti"]
PolicyName = Literal["model", "random", "idle", "oracle"]
Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]
Pixels = Annotated[int, msgspec.Meta(ge=16, le=1024)]
Lag = Annotated[int, msgspec.Meta(ge=0, le=20)]
Steps = Annotated[int, msgspec.Meta(ge=1, le=10**12)]


@dataclass
class Sight:
    """How the game's picture becomes the agent's input."""

    width: Pixels = 256
    """The width of the game's picture."""
    height: Pixels = 256
    """Its height, which spans 70 degrees."""
    crop: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 64
    """Keep a central square of this many pixels. 0 keeps the whole picture."""
    shrink: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 2
    """Average squares of this many pixels a side."""
    stack: Annotated[int, msgspec.Meta(ge=1, le=8)] = 4
    """How many of the latest frames the agent sees."""

    @property
    def window(self) -> tuple[int, int, int, int]:
        """The part of the picture that is kept: top, left, rows and columns."""
        rows, columns = self.crop or self.height, self.crop or self.width
        return (self.height - rows) // 2, (self.width - columns) // 2, rows, columns

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of an observation."""
        _, _, rows, columns = self.window
        return self.stack, rows // self.shrink, columns // self.shrink

    def check(self) -> None:
        """Refuse values that do not fit each other."""
        top, left, rows, columns = self.window
        if min(top, left) < 0:
            raise UserError(f"sight.crop is {self.crop}, more than the picture has; lower it")
        if rows % self.shrink or columns % self.shrink:
            raise UserError(f"sight.shrink must divide {columns} and {rows}; it is {self.shrink}")


@dataclass
class Controls:
    """What an action does."""

    moves: Literal["keys", "teleports"] = "keys"
    """Hold a movement key, as a player does, or jump one block sideways."""
    ticks: Annotated[int, msgspec.Meta(ge=1, le=20)] = 3
    """Game ticks from one decision to the next. A second has 20."""

    @property
    def per_second(self) -> float:
        """Decisions in a second of the game."""
        return 20 / self.ticks


@dataclass
class Variation:
    """How the simulator differs from drop to drop. 0 is the plain game and 1 the widest range."""

    textures: Share = 0.0
    """The blocks' patterns and shades."""
    light: Share = 0.0
    """From full daylight down to 35% of it."""
    fog: Share = 0.0
    """From clear air to fog that hides 90% of the ground's contrast at the start."""
    lag: tuple[Lag, Lag] = (0, 0)
    """The least and the most ticks before an action takes effect."""

    def check(self) -> None:
        """Refuse a range that runs backwards."""
        if self.lag[0] > self.lag[1]:
            raise UserError(f"vary.lag is {self.lag[0]} to {self.lag[1]}; give the smaller first")


@dataclass
class Rewards:
    """The weight of each reward term. An opening is the next gap, or the pool."""

    landing: float = 1.0
    """For landing alive in the water."""
    crash: float = -1.0
    """For any other end."""
    floor: float = 2.5
    """For each floor passed."""
    aim: float = 1.0
    """For each block by which coasting from here would miss the opening less than before."""
    distance: float = 0.0
    """Each step, for each block between the player and the opening's centre, from 0.8 up."""
    overhead: float = 0.0
    """Each step, for being within 0.8 of the opening's centre."""
    key: float = -0.02
    """Each step, for any action but waiting."""


@dataclass
class Learning:
    """The DQN. A round is one decision in every world, followed by its updates."""

    network: Literal["small", "classic"] = "small"
    """classic has three convolutions and two linear layers; small is a dueling network."""
    hidden: Annotated[int, msgspec.Meta(ge=1, le=16_384)] = 128
    """The width of the hidden linear layers."""
    worlds: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 64
    """How many falls run side by side. A live game has one."""
    updates: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    """Updates a round."""
    batch: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 128
    """Steps an update."""
    memory: Annotated[int, msgspec.Meta(ge=1, le=100_000_000)] = 64_000
    """Steps kept for replay."""
    warm_up: Annotated[int, msgspec.Meta(ge=0, le=10**12)] = 2_000
    """Steps before the first update."""
    discount: Share = 0.9
    """The worth of a reward that comes one step later."""
    rate: Positive = 1e-3
    """Adam's learning rate at the start."""
    final_rate: Positive = 1e-4
    """The rate that it falls to, geometrically."""
    rate_steps: Steps = 450_000
    """The steps that this takes."""
    final_exploration: Share = 0.05
    """The share of random actions falls from 1 to this."""
    exploration_steps: Steps = 40_000
    """The steps that this takes."""
    target_rate: Share = 0.02
    """How far the target network moves towards the learning one at each update."""
    mirror: bool = True
    """Learn from flipped and turned copies of each step, and play by their mean rating."""
    trial_steps: Steps = 25_000
    """Steps between the trials that choose the best model. One more ends a run. Simulator only."""
    trial_drops: Annotated[int, msgspec.Meta(ge=0, le=4096)] = 256
    """Drops a trial. With 0, the latest model is kept."""
    clip: NonNegative = 10.0
    """The greatest length of a gradient. 0 sets no limit."""


@dataclass
class MinecraftSettings(TrainSettings):
    """Train a DQN to land in the water. The defaults shown are those of the drop task."""

    task: Task = "drop"
    """drop has a 3x3 pool, needle a 1x1 pool, and dropper three floors with a gap in each."""
    backend: BackendName = "sim"
    """The simulator, a Project Malmo client or Luanti."""
    port: Port = 9000
    """Where the Malmo client listens on this computer."""
    sight: Sight = field(default_factory=Sight)
    controls: Controls = field(default_factory=Controls)
    vary: Variation = field(default_factory=lambda: Variation(1.0, 1.0, 1.0, (0, 6)))
    rewards: Rewards = field(default_factory=Rewards)
    dqn: Learning = field(default_factory=Learning)

    def check(self) -> None:
        """Refuse a new run's settings where one would have no effect."""
        dqn, usual = self.dqn, preset(self).dqn
        if self.port != MinecraftSettings.port and self.backend != "malmo":
            raise UserError("port goes with the malmo back end; choose that or drop the port")
        if dqn.trial_steps != usual.trial_steps and not dqn.trial_drops:
            raise UserError("dqn.trial_steps needs trials; drop it or raise dqn.trial_drops")
        unusual = dqn.trial_steps != usual.trial_steps or dqn.trial_drops not in (
            0,
            usual.trial_drops,
        )
        if unusual and self.backend != "sim":
            raise UserError("trials are for the simulator; drop dqn.trial_steps and trial_drops")
        if dqn.memory < (least := dqn.worlds * (self.sight.stack + 1)):
            raise UserError(f"dqn.memory must hold a stack of each world; raise it to {least:,}")


@dataclass
class MinecraftPlaySettings(PlaySettings):
    """Watch or measure an agent's falls."""

    task: Task | None = None
    """drop, needle or dropper. By default the model's, or drop."""
    backend: BackendName = "sim"
    """The simulator, a Project Malmo client or Luanti."""
    policy: PolicyName = "model"
    """oracle is a scripted controller that knows the positions."""
    port: Port = 9000
    """Where the Malmo client listens on this computer."""
    stand_in: bool = False
    """With --backend malmo, start our stand-in for the client and play against that."""
    desktop: bool = False
    """With --backend luanti, open its window on your screen instead of a hidden one."""
    blank: bool = False
    """Show the agent black frames, to check that it depends on looking."""
    vary: Variation = field(default_factory=Variation)


def recipe(
    task: Task = "drop", preset: str = "default", backend: BackendName = "sim"
) -> MinecraftSettings:
    """The settings that a task, a preset and a back end start from."""
    settings = MinecraftSettings(task=task, backend=backend, minutes=2.0)
    if preset == "classic":
        settings = _classic(settings)
    elif task == "needle":
        settings.minutes = 3.0
        settings.sight = Sight(width=512, height=512)
        settings.controls.ticks = 2
        settings.vary = Variation(0.5, 0.5, 0.5)
        settings.dqn.rate_steps = 1_200_000
    elif task == "dropper":
        settings.minutes = 6.0
        settings.vary = Variation(0.5, 0.5, 0.5)
        settings.rewards = Rewards(landing=2.0, crash=-2.0)
        settings.dqn = replace(settings.dqn, discount=0.93, rate_steps=1_500_000)
    if backend != "sim":
        # A live game gives some five steps a second, which leaves time to learn more from each.
        settings.minutes, settings.vary = 60.0, Variation()
        settings.dqn = replace(
            settings.dqn, worlds=1, warm_up=100, exploration_steps=3_000, rate_steps=30_000
        )
        settings.dqn.updates = 1 if preset == "classic" else 4
    return settings


def preset(choices: MinecraftSettings) -> MinecraftSettings:
    """The recipe for what a user chose."""
    return recipe(choices.task, choices.preset, choices.backend)


def _classic(settings: MinecraftSettings) -> MinecraftSettings:
    return replace(
        settings,
        preset="classic",
        sight=Sight(crop=0, shrink=1, stack=1),
        controls=Controls(moves="teleports"),
        vary=Variation(),
        rewards=Rewards(landing=0, crash=0, floor=0, aim=0, distance=-1, overhead=100, key=0),
        dqn=Learning(
            network="classic",
            hidden=512,
            worlds=4,
            batch=32,
            memory=4_000,
            warm_up=128,
            discount=0.99,
            rate=1e-4,
            exploration_steps=2_000,
            target_rate=0.005,
            mirror=False,
            trial_drops=0,
        ),
    )
