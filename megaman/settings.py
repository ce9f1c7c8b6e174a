"""Every setting of training and play."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from megaman.backends.cartridge import StageName
from shared.settings import (
    Count,
    NonNegative,
    PlaySettings,
    Positive,
    Share,
    TrainSettings,
    Whole,
)

Task = Literal["stage", "boss", "route", "game"]
Backend = Literal["retro", "interpreter"]
Network = Literal["scene", "small", "nature"]
ENV_IDS = dict.fromkeys(("stage", "route"), "GameAgents/MegaManStage-v0")
ENV_IDS |= {"boss": "GameAgents/MegaManBoss-v0", "game": "GameAgents/MegaManGame-v0"}

A_DAY = 24 * 60 * 60
Seconds = Annotated[float, Meta(gt=0, le=A_DAY)]
Rate = Annotated[float, Meta(gt=0, le=1e30)]
Cost = Annotated[float, Meta(ge=0, le=1e9)]


@dataclass
class Rewards:
    """The stage terms apply until the boss's room, and the boss terms inside it."""

    forward: float = 0.05
    """For each tile closer to the boss, counted on the ground or a ladder."""
    backward: float = -0.055
    """For each tile farther. It outweighs forward, so that pacing to and fro loses."""
    new_screen: float = 1.0
    """For each screen reached for the first time in the episode."""
    hit: float = -0.05
    """For each hit taken in the stage."""
    health: float = 0.0
    """For each point of health gained, in the stage or the fight. A point lost costs as much."""
    idle: float = 0.0
    """For each step after four seconds without coming closer than ever, except in the fight.
    The default recipe's warm-up raises that to eight."""
    menu: float = 0.0
    """For each change of weapon."""
    energy: float = 0.0
    """For each point of the weapons' energy that is spent."""
    spike: float = -10.0
    """For touching a spike."""
    death: float = 0.0
    """For any other death, in the stage or the fight."""
    boss_damaged: float = 0.05
    """For each hit on the boss or, once he has won a weapon, each point of its health."""
    boss_hit: float = -0.05
    """For each hit taken in the fight."""
    orb: float = 0.05
    """For each tile closer to the orb that the boss leaves; a tile farther costs as much."""
    win: float = 0.0
    """For reaching the episode's goal."""


@dataclass
class Episodes:
    """How the environment cuts play into steps and episodes."""

    frame_skip: Annotated[int, Meta(ge=1, le=60)] = 4
    """Frames for which each action is held, up to 60."""
    dynamic_skip: bool = True
    """Hold it on while the player blinks after a hit, until he shows. That is read from memory."""
    stall_seconds: Seconds = 60.0
    """Truncate after this long without coming closer than ever, except in the fight."""
    limit_seconds: Seconds = 360.0
    """Truncate after this long, up to a day."""
    perturb: bool = True
    """Train with a random wait at the start, and with sticky actions."""
    route_starts: Share = 0.5
    """The share of the stage task's training episodes that start part way along."""


@dataclass
class Curriculum:
    """The short episodes, begun part way along, that make up most of training."""

    seconds: Seconds = 20.0
    """How long a short episode lasts. A retry ends sooner, once he has got past the trouble."""
    retries: Share = 0.8
    """The share that begin a little before an earlier episode was hurt, died or stalled."""
    fights: Share = 0.05
    """The share of the others that begin at the boss. The rest begin anywhere along the route."""
    pauses: Share = 0.0
    """The share of the retries that begin after he has stood still for up to 2.4 seconds."""
    rash_landings: NonNegative = 0.0
    """The cost of landing on a flying platform that is rising, which he may fall through. It comes
    in during the warm-up and, unless it is 0, takes rewards.idle down to a fifth as it does."""
    guidance: NonNegative = 10.0
    """The weight, in hundredths, of the loss for imitating teacher and route where stuck."""
    guided_steps: Count | None = None
    """That weight falls to 0 over this many steps. Otherwise it only falls as the rates do."""
    growing_steps: Count | None = None
    """The warm-up, over which lost health comes to cost in full and the teacher hints later.
    Deaths take four times as long. By default a quarter of the run, and none after --init."""


@dataclass
class DetectorSettings:
    """How the detector learns, from the interpreter's pictures."""

    num_envs: Annotated[int, Meta(ge=1, le=4096)] = 32
    """Environments that give pictures, shared out among the workers. Up to 4,096."""
    rollout_steps: Annotated[int, Meta(ge=1, le=1024)] = 1
    """Steps in each of them after each PPO update, up to 1,024."""
    batch_size: Annotated[int, Meta(ge=1, le=4096)] = 8
    """New frames for each gradient step, up to 4,096."""
    patches: Annotated[int, Meta(ge=1, le=8192)] = 128
    """In each gradient step, up to 8,192. They are the parts of recent frames that it misread."""
    learning_rate: Rate = 1e-2
    """SOAP's."""


@dataclass
class Phases:
    """The classic recipe's three phases, which --task stage runs in turn."""

    empty_steps: Count = 25_000_000
    """First the stage with no enemies."""
    enemies_steps: Count = 30_000_000
    """Then the same network, with enemies brought back from the last screen to the first."""
    enemies_gamma: Share = 0.95
    """The discount in that second phase."""
    boss_steps: Count = 400_000
    """Last, a new network for the fight."""


@dataclass
class Costs:
    """What makes a state unpromising, in frames."""

    health: Cost
    """The first point of health lost. Later ones cost more."""
    retry: Annotated[float, Meta(gt=0, le=1e9)]
    """Times the square root of how often the state's place has been tried."""


@dataclass
class Search:
    """The route search."""

    clearing: Costs = field(default_factory=lambda: Costs(health=150.0, retry=120.0))
    """Until the first clear."""
    shortening: Costs = field(default_factory=lambda: Costs(health=6.0, retry=8.0))
    """After it."""
    greed: Cost = 2.5
    """How much more a frame of the way ahead weighs than a frame already played."""
    care: Positive = 40.0
    """When shortening, how many tries each second of the way gets."""
    shorten: bool = True
    """Go on after the first clear, looking for a shorter one."""


@dataclass
class MegaManSettings(TrainSettings):
    """What every kind of training takes."""

    task: Task = "stage"
    """stage and boss train a policy. route searches for a list of buttons that clears a stage, and
    game for one from power-on to the ending."""
    stage: StageName | None = None
    """By default cut, or yard on the practice cartridge."""
    rom: str | None = None
    """A path, or "practice". By default megaman.nes in the data folder, if it is there."""


@dataclass
class RouteSettings(MegaManSettings):
    """Go-Explore, for a route that clears a stage and its boss."""

    task: Task = "route"
    search: Search = field(default_factory=Search)


@dataclass
class PPOSettings(MegaManSettings):
    """MaskablePPO, on scenes or on pixels."""

    route: Path | None = None
    """A route run whose states are starting points. By default, the shipped route."""
    network: Network = "scene"
    """scene is a detector and an actor-critic, trained apart. The others learn from grey frames
    by PPO alone: small is one two-layer CNN, and nature a NatureCNN each for actor and critic."""
    channels: Annotated[int, Meta(ge=1, le=128)] = 16
    """Of the detector's or the small network's first layer, up to 128. Later ones have more."""
    hidden: Annotated[int, Meta(ge=1, le=2048)] = 256
    """The width of the actor-critic, or of the small network's last layer, up to 2,048."""
    num_envs: Annotated[int, Meta(ge=1, le=16_384)] = 256
    """Environments, shared out among the workers. Up to 16,384."""
    rollout_steps: Annotated[int, Meta(ge=1, le=65_536)] = 32
    """Steps in each environment between updates, up to 65,536."""
    batch_size: Annotated[int, Meta(ge=1, le=65_536)] = 256
    """Steps in each gradient step, up to 65,536."""
    n_epochs: Annotated[int, Meta(ge=1, le=1000)] = 1
    """Passes over each rollout, up to 1,000. The scene network's draw steps by their advantage."""
    learning_rate: Rate = 1e-3
    """SOAP's for the scene network, and Adam's for the others."""
    anneal_steps: Whole | None = None
    """The learning rates, the entropy bonus and the guidance fall to a fiftieth over this many
    steps. By default that is the whole run, to --steps or --minutes. 0 keeps them."""
    gamma: Share = 0.98
    """The discount."""
    gae_lambda: Share = 0.9
    """The lambda of generalised advantage estimation."""
    clip_range: Positive = 0.2
    """How far from 1 PPO lets the ratio of probabilities go."""
    ent_coef: NonNegative = 0.01
    """The weight of the entropy bonus."""
    vf_coef: NonNegative = 0.5
    """The weight of the value loss."""
    max_grad_norm: Positive = 0.5
    """Gradients are clipped to this norm."""
    rewards: Rewards = field(default_factory=Rewards)
    episodes: Episodes = field(default_factory=Episodes)


@dataclass
class SceneSettings(PPOSettings):
    """The default recipe."""

    memory: bool = True
    """Tell the policy how long objects have stood still, and where some stood until lately."""
    courses: bool = False
    """Also tell it how far each slow object has come since it last turned round."""
    curriculum: Curriculum = field(default_factory=Curriculum)
    detector: DetectorSettings = field(default_factory=DetectorSettings)


@dataclass
class PixelSettings(PPOSettings):
    """PPO alone, as in the classic recipe."""

    network: Network = "nature"
    evaluate_every: Count = 250_000
    """Steps between the evaluations that choose the best model and bring enemies earlier."""
    eval_episodes: Annotated[int, Meta(ge=1, le=1000)] = 1
    """Episodes in each of those, up to 1,000."""
    phases: Phases = field(default_factory=Phases)


@dataclass
class PlayFlags(PlaySettings):
    """Watch a policy or a route, or play yourself."""

    task: Task | None = None
    """By default the model's own; or else stage, or route where no stage policy is shipped.
    game plays from power-on, with each stage's policy in turn."""
    stage: StageName | None = None
    """By default the model's own; or else cut, or yard on the practice cartridge."""
    rom: str | None = None
    """A path, or "practice". By default megaman.nes in the data folder, if it is there."""
    stage_models: list[Path] = field(default_factory=list)
    """For --task game: runs or models, each to play its stage in place of the shipped one."""
    backend: Backend | None = None
    """retro is stable-retro. interpreter is our own emulator, which is faster and has no sound, and
    whose buttons replay in stable-retro. A model takes it by default if headless and unrecorded."""
    policy: str = "model"
    """model; random; blind, the model shown black frames; replay, a route's buttons whatever
    happens; human, with the arrow keys, X to jump, Z to shoot and Enter for START; or your own,
    as module:name."""
    perturb: bool = True
    """A random wait at the start, and sticky actions. Routes and people play without."""
    greedy: bool = False
    """Take the model's likeliest action, instead of drawing one."""
    map: Path | None = None
    """Draw the stage to this .png file, marking where episodes ended and health was lost."""
    movie: Path | None = None
    """Write the episode's buttons to this .bk2 file. Further episodes get numbered names."""
