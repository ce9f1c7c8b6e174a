"""Every setting of training and play."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec

from shared.errors import UserError
from shared.settings import NonNegative, PlaySettings, Positive, Share, TrainSettings

Task = Literal["drop", "needle", "dropper", "course", "mixed"]
Agent = Literal["dqn", "dagger"]
Preset = Literal["default", "classic"]
BackendName = Literal["sim", "malmo", "luanti"]
PolicyName = Literal["model", "blind", "oracle", "random", "idle"]
Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]
Pixels = Annotated[int, msgspec.Meta(ge=16, le=1024)]
Lag = Annotated[int, msgspec.Meta(ge=0, le=20)]
Steps = Annotated[int, msgspec.Meta(ge=1, le=10**12)]

POLICIES = (*get_args(PolicyName), "human")
MALMO_PORT = 9000
BORDER_STRIDE = 3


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
    above: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 0
    """Keep this many more rows above it, which is where view bobbing moves the ground below."""
    border: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 0
    """Keep this many more pixels on each side, taking every third one."""
    colour: bool = False
    """Give each frame a second plane, of blue less red, which tells water from lava."""

    @property
    def pixels(self) -> tuple[list[int], list[int]]:
        """The rows and the columns of the picture that are kept."""
        return self._kept(self.height, self.above), self._kept(self.width, 0)

    @property
    def window(self) -> tuple[int, int, int, int]:
        """The part of the picture that holds them: top, left, rows and columns."""
        rows, columns = self.pixels
        return rows[0], columns[0], rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0]

    @property
    def planes(self) -> int:
        """How many of an observation's planes each frame takes."""
        return 1 + self.colour

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of an observation."""
        rows, columns = self.pixels
        return self.stack * self.planes, len(rows) // self.shrink, len(columns) // self.shrink

    def check(self) -> None:
        """Refuse values that do not fit each other."""
        rows, columns = self.pixels
        if min(rows[0], columns[0]) < 0:
            raise UserError(
                f"observation.crop is {self.crop}, which with observation.above and "
                "observation.border is more than the picture; lower them"
            )
        if len(rows) % self.shrink or len(columns) % self.shrink:
            sides = f"{len(columns)} and {len(rows)}"
            raise UserError(f"observation.shrink must divide {sides}; change it")

    def _kept(self, side: int, before: int) -> list[int]:
        first = (side - (self.crop or side)) // 2
        middle = range(first - before, first + (self.crop or side))
        steps = range(BORDER_STRIDE, BORDER_STRIDE * (self.border + 1), BORDER_STRIDE)
        return [
            *(middle[0] - n for n in reversed(steps)),
            *middle,
            *(middle[-1] + n for n in steps),
        ]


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
    missed: Share = 0.0
    """From an idle machine to one that misses up to 15% of frames, and runs as many steps late."""
    bobbing: Share = 0.0
    """The share of falls with Minecraft's view bobbing, which pitches the camera by up to 8.5
    degrees. Luanti has none."""
    tilt: Share = 0.0
    """From a camera that is true to one whose pitch is off by up to 0.15 degrees."""
    malmo: Share = 0.0
    """The share of falls under Malmo's controls, whose forward and back keys take hold slowly."""
    luanti: Share = 0.0
    """The share of falls under Luanti's physics, where a player starts and stops sharply."""

    def check(self) -> None:
        """Refuse values that do not fit each other."""
        if self.lag[0] > self.lag[1]:
            raise UserError(f"vary.lag is {self.lag}; give the smaller first")
        if self.malmo + self.luanti > 1:
            raise UserError("vary.malmo and vary.luanti add up to more than 1; lower one of them")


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
    """Train an agent to land in the water. The defaults shown are those of the drop task."""

    # A stored run takes these defaults for what it lacks, so a recipe changes in presets.py.
    task: Task = "drop"
    """drop has a 3x3 pool, needle a 1x1 pool, and dropper three floors with a gap in each. course
    has generated courses, or yours, and mixed has all four."""
    course: Path | None = None
    """A text file that draws the one course to train on."""
    drawing: str = ""
    """That file's text, which a run keeps so that it plays and resumes without the file."""
    agent: Agent = "dqn"
    """dqn learns from rewards. dagger imitates a scripted teacher that reads the simulator's
    state, and is the default for course and mixed."""
    backend: BackendName = "sim"
    """The simulator, a Project Malmo client or Luanti."""
    port: Port = MALMO_PORT
    """Where the Malmo client listens on this computer."""
    observation: Preprocessing = field(default_factory=Preprocessing)
    controls: Controls = field(default_factory=Controls)
    vary: Randomization = field(default_factory=lambda: Randomization(1.0, 1.0, 1.0, (0, 6)))
    rewards: Rewards = field(default_factory=Rewards)

    network: Literal["small", "classic"] = "small"
    """The DQN's. classic has three convolutions and two linear layers; small is dueling."""
    hidden_size: Annotated[int, msgspec.Meta(ge=1, le=16_384)] = 128
    """The width of the hidden linear layers."""
    num_envs: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 64
    """How many falls run side by side. A live game has one."""
    gradient_steps: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    """Gradient steps after each step of all the environments, or for dagger each whole fall."""
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 128
    """Transitions in a gradient step."""
    buffer_size: Annotated[int, msgspec.Meta(ge=1, le=100_000_000)] = 64_000
    """Transitions in the replay buffer."""
    learning_starts: Annotated[int, msgspec.Meta(ge=0, le=10**12)] = 2_000
    """Steps before the first gradient step."""
    gamma: Share = 0.9
    """The discount factor."""
    learning_rate: Positive = 1e-3
    """The learning rate at the start."""
    learning_rate_end: Positive = 1e-4
    """The rate that it falls to: geometrically, or for dagger linearly."""
    learning_rate_steps: Steps = 450_000
    """The steps that this takes."""
    epsilon_end: Share = 0.05
    """The probability of a random action falls linearly from 1 to this."""
    epsilon_steps: Steps = 40_000
    """The steps that this takes."""
    teacher_steps: Annotated[int, msgspec.Meta(ge=0, le=10**12)] = 40_000
    """Over these steps, the share of actions that dagger's teacher takes falls from 1 to 0."""
    tau: Share = 0.02
    """How far the target network, which plays, moves towards the online one at a gradient step."""
    max_grad_norm: NonNegative = 10.0
    """The gradient is clipped to this length. 0 sets no limit."""
    augment: bool = True
    """Learn from flipped and turned transitions, and play by the mean over them."""
    evaluate_every: Steps = 25_000
    """Steps between the evaluations that choose the best model. Simulator only."""
    eval_episodes: Annotated[int, msgspec.Meta(ge=0, le=4096)] = 256
    """Episodes in an evaluation. With 0, the latest model is kept."""


@dataclass
class PlayFlags(PlaySettings):
    """Watch or measure an agent's falls."""

    task: Task | None = None
    """course has generated courses, and mixed all four tasks. By default the model's, or drop."""
    course: Path | None = None
    """A text file that draws the course to play."""
    backend: BackendName = "sim"
    """The simulator, a Project Malmo client or Luanti."""
    policy: str = "model"
    """model; blind, the model on black frames; oracle, a script that sees the true positions;
    random; idle; human, you at the arrow keys; or your own, as module:name."""
    port: Port = MALMO_PORT
    """Where the Malmo client listens on this computer."""
    stand_in: bool = False
    """With --backend malmo, start our stand-in for the client and play against that."""
    stand_in_bobbing: bool = True
    """The stand-in's view bobs, as Malmo's does unless you switch that off."""
    desktop: bool = False
    """With --backend luanti, open its window on your screen instead of a hidden one."""
    crowd: Annotated[int, msgspec.Meta(ge=1, le=200)] = 1
    """Show this many falls at once on each episode's course. Only the first one counts."""
    vary: Randomization = field(default_factory=Randomization)

    def check(self) -> None:
        """Refuse flags that would have no effect."""
        for flag, given, backend in (
            ("--stand-in", self.stand_in, "malmo"),
            ("--port", self.port != MALMO_PORT, "malmo"),
            ("--desktop", self.desktop, "luanti"),
            ("--crowd", self.crowd > 1, "sim"),
            ("--speed", self.speed != 1, "sim"),
        ):
            if given and self.backend != backend:
                raise UserError(f"{flag} goes with --backend {backend}; add that or drop {flag}")
        if not self.stand_in and not self.stand_in_bobbing:
            raise UserError("--no-stand-in-bobbing goes with --stand-in; add that or drop it")
        if self.crowd > 1 and self.headless and not self.record:
            raise UserError("a crowd is only for show; drop --headless or add --record")
        if self.stand_in and self.port != MALMO_PORT:
            raise UserError("--stand-in picks a free port itself; drop --port")


def env_id(task: Task) -> str:
    """The name under which a task is registered with Gymnasium."""
    return f"GameAgents/Minecraft{task.title()}-v0"
