"""Every setting of training and play, and the recipe for each task."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, get_args

import msgspec

from shared.errors import UserError
from shared.settings import NonNegative, PlaySettings, Positive, Share, TrainSettings

Task = Literal["drop", "needle", "dropper"]
Preset = Literal["default", "classic"]
BackendName = Literal["sim", "malmo", "luanti"]
PolicyName = Literal["model", "blind", "oracle", "random", "idle"]
Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]
Pixels = Annotated[int, msgspec.Meta(ge=16, le=1024)]
Lag = Annotated[int, msgspec.Meta(ge=0, le=20)]
Steps = Annotated[int, msgspec.Meta(ge=1, le=10**12)]

POLICIES = (*get_args(PolicyName), "human")
MALMO_PORT = 9000


@dataclass
class Preprocessing:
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
            raise UserError(f"observation.crop is {self.crop}, more than the picture; lower it")
        if rows % self.shrink or columns % self.shrink:
            raise UserError(f"observation.shrink must divide {columns} and {rows}; change it")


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
class Randomization:
    """Domain randomisation of the simulator. 0 is the plain game and 1 the widest range."""

    textures: Share = 0.0
    """The blocks' patterns and shades."""
    light: Share = 0.0
    """From full daylight down to 35% of it."""
    fog: Share = 0.0
    """From clear air to fog that hides 90% of the ground's contrast at the start."""
    lag: tuple[Lag, Lag] = (0, 0)
    """The least and the most ticks before an action takes effect."""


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
class MinecraftSettings(TrainSettings):
    """Train a DQN to land in the water. The defaults shown are those of the drop task."""

    task: Task = "drop"
    """drop has a 3x3 pool, needle a 1x1 pool, and dropper three floors with a gap in each."""
    backend: BackendName = "sim"
    """The simulator, a Project Malmo client or Luanti."""
    port: Port = MALMO_PORT
    """Where the Malmo client listens on this computer."""
    observation: Preprocessing = field(default_factory=Preprocessing)
    controls: Controls = field(default_factory=Controls)
    vary: Randomization = field(default_factory=lambda: Randomization(1.0, 1.0, 1.0, (0, 6)))
    rewards: Rewards = field(default_factory=Rewards)

    network: Literal["small", "classic"] = "small"
    """classic has three convolutions and two linear layers; small is a dueling network."""
    hidden_size: Annotated[int, msgspec.Meta(ge=1, le=16_384)] = 128
    """The width of the hidden linear layers."""
    num_envs: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 64
    """How many falls run side by side. A live game has one."""
    gradient_steps: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    """Gradient steps after each step of all the environments."""
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 128
    """Transitions in a gradient step."""
    buffer_size: Annotated[int, msgspec.Meta(ge=1, le=100_000_000)] = 64_000
    """Transitions in the replay buffer."""
    learning_starts: Annotated[int, msgspec.Meta(ge=0, le=10**12)] = 2_000
    """Steps before the first gradient step."""
    gamma: Share = 0.9
    """The discount factor."""
    learning_rate: Positive = 1e-3
    """Adam's learning rate at the start."""
    learning_rate_end: Positive = 1e-4
    """The rate that it falls to, geometrically."""
    learning_rate_steps: Steps = 450_000
    """The steps that this takes."""
    epsilon_end: Share = 0.05
    """The probability of a random action falls linearly from 1 to this."""
    epsilon_steps: Steps = 40_000
    """The steps that this takes."""
    tau: Share = 0.02
    """How far the target network moves towards the online one at each gradient step."""
    max_grad_norm: NonNegative = 10.0
    """The gradient is clipped to this length. 0 sets no limit."""
    augment: bool = True
    """Learn from flipped and turned transitions, and play by the mean Q-value over them."""
    evaluate_every: Steps = 25_000
    """Steps between the evaluations that choose the best model. Simulator only."""
    eval_episodes: Annotated[int, msgspec.Meta(ge=0, le=4096)] = 256
    """Episodes in an evaluation. With 0, the latest model is kept."""

    def check(self) -> None:
        """Refuse a new run's settings where one would have no effect."""
        usual = preset(self)
        if self.port != MALMO_PORT and self.backend != "malmo":
            raise UserError("port goes with the malmo back end; choose that or drop the port")
        other_period = self.evaluate_every != usual.evaluate_every
        if other_period and not self.eval_episodes:
            raise UserError("evaluate_every needs episodes; drop it or raise eval_episodes")
        other_count = self.eval_episodes not in (0, usual.eval_episodes)
        if self.backend != "sim" and (other_period or other_count):
            raise UserError("only the simulator evaluates; drop evaluate_every and eval_episodes")
        if self.buffer_size < (least := self.num_envs * (self.observation.stack + 1)):
            raise UserError(f"buffer_size must hold a stack of each fall; raise it to {least:,}")


@dataclass
class PlayFlags(PlaySettings):
    """Watch or measure an agent's falls."""

    task: Task | None = None
    """drop, needle or dropper. By default the model's, or drop."""
    backend: BackendName = "sim"
    """The simulator, a Project Malmo client or Luanti."""
    policy: str = "model"
    """model; blind, the model on black frames; oracle, a script that sees the true positions;
    random; idle; human, you at the arrow keys; or your own, as module:name."""
    port: Port = MALMO_PORT
    """Where the Malmo client listens on this computer."""
    stand_in: bool = False
    """With --backend malmo, start our stand-in for the client and play against that."""
    desktop: bool = False
    """With --backend luanti, open its window on your screen instead of a hidden one."""
    vary: Randomization = field(default_factory=Randomization)

    def check(self) -> None:
        """Refuse flags that would have no effect."""
        for flag, given, backend in (
            ("--stand-in", self.stand_in, "malmo"),
            ("--port", self.port != MALMO_PORT, "malmo"),
            ("--desktop", self.desktop, "luanti"),
            ("--speed", self.speed != 1, "sim"),
        ):
            if given and self.backend != backend:
                raise UserError(f"{flag} goes with --backend {backend}; add that or drop {flag}")
        if self.stand_in and self.port != MALMO_PORT:
            raise UserError("--stand-in picks a free port itself; drop --port")


def env_id(task: Task) -> str:
    """The name under which a task is registered with Gymnasium."""
    return f"GameAgents/Minecraft{task.title()}-v0"


def recipe(
    task: Task = "drop", preset: str = "default", backend: BackendName = "sim"
) -> MinecraftSettings:
    """The settings that a task, a preset and a back end start from."""
    settings = MinecraftSettings(task=task, backend=backend, minutes=2.0)
    if preset == "classic":
        settings = replace(
            settings,
            preset="classic",
            observation=Preprocessing(crop=0, shrink=1, stack=1),
            controls=Controls(moves="teleports"),
            vary=Randomization(),
            rewards=Rewards(landing=0, crash=0, floor=0, aim=0, distance=-1, overhead=100, key=0),
            network="classic",
            hidden_size=512,
            num_envs=4,
            batch_size=32,
            buffer_size=4_000,
            learning_starts=128,
            gamma=0.99,
            learning_rate=1e-4,
            epsilon_steps=2_000,
            tau=0.005,
            augment=False,
            eval_episodes=0,
        )
    elif task == "needle":
        settings = replace(settings, minutes=3.0, learning_rate_steps=1_200_000)
        settings.observation = Preprocessing(width=512, height=512)
        settings.controls, settings.vary = Controls(ticks=2), Randomization(0.5, 0.5, 0.5)
    elif task == "dropper":
        settings = replace(settings, minutes=6.0, learning_rate_steps=1_500_000, gamma=0.93)
        settings.vary = Randomization(0.5, 0.5, 0.5)
        settings.rewards = Rewards(landing=2.0, crash=-2.0)
    if backend != "sim":
        # A live game gives some five steps a second, which leaves time to learn more from each.
        settings = replace(settings, minutes=60.0, vary=Randomization(), num_envs=1)
        settings = replace(settings, learning_starts=100, epsilon_steps=3_000)
        settings.learning_rate_steps = 30_000
        settings.gradient_steps = 1 if preset == "classic" else 4
    return settings


def preset(choices: MinecraftSettings) -> MinecraftSettings:
    """The recipe for what a user chose."""
    return recipe(choices.task, choices.preset, choices.backend)
