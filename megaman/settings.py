"""Every setting of training and play, and the presets."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from megaman.console.cartridge import StageName, real_path
from shared.errors import UserError
from shared.settings import (
    Count,
    NonNegative,
    PlaySettings,
    Positive,
    Share,
    TrainSettings,
    Whole,
    flatten,
    to_table,
)

MODELS = Path(__file__).parent / "models"

Task = Literal["stage", "boss", "route"]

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
    dawdle: float = 0.0
    """For each step after four seconds without coming closer than ever, except in the fight."""
    spike: float = -10.0
    """For touching a spike."""
    death: float = 0.0
    """For any other death, in the stage or the fight."""
    boss_damaged: float = 0.05
    """For each hit on the boss."""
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
    stall_seconds: Seconds = 60.0
    """Truncate after this long without coming closer than ever, except in the fight."""
    limit_seconds: Seconds = 360.0
    """Truncate after this long, up to a day."""
    perturb: bool = True
    """Train with a random wait at the start, and with sticky actions."""
    route_starts: Share = 0.5
    """The share of the stage task's training episodes that start part way along."""


@dataclass
class Learning:
    """MaskablePPO and its network."""

    network: Literal["scene", "small", "nature"] = "scene"
    """scene is eyes and a brain, trained apart. The others learn from grey frames by PPO alone:
    small is one two-layer CNN, and nature is a NatureCNN each for actor and critic."""
    channels: Annotated[int, Meta(ge=1, le=128)] = 16
    """Of the first layer of the eyes, or of the small network, up to 128. Later ones have more."""
    hidden: Annotated[int, Meta(ge=1, le=2048)] = 256
    """The width of the brain, or of the small network's last layer, up to 2,048."""
    environments: Annotated[int, Meta(ge=1, le=16_384)] = 256
    """Shared out among the workers. Up to 16,384."""
    rollout: Annotated[int, Meta(ge=1, le=65_536)] = 32
    """Steps in each environment between updates, up to 65,536."""
    batch: Annotated[int, Meta(ge=1, le=65_536)] = 512
    """Steps in each gradient step, up to 65,536."""
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 2
    """Passes over each rollout, up to 1,000."""
    rate: Rate = 1e-3
    """Adam's learning rate."""
    anneal_steps: Whole | None = None
    """The rates, the entropy bonus and the guidance fall to a fiftieth over this many steps. By
    default that is the whole run, to --steps or --minutes. 0 keeps them."""
    gamma: Share = 0.98
    """The discount."""
    gae: Share = 0.9
    """The lambda of generalised advantage estimation."""
    clip: Positive = 0.2
    """PPO's clip range."""
    entropy: NonNegative = 0.01
    """The weight of the entropy bonus."""
    evaluate_every: Count = 250_000
    """For small and nature: steps between the evaluations that choose the best model and drive
    the curriculum."""
    evaluation_episodes: Annotated[int, Meta(ge=1, le=1000)] = 1
    """Episodes in each of those, up to 1,000."""


@dataclass
class Drills:
    """The short episodes, begun part way along, in which the brain spends most of its training."""

    seconds: Seconds = 20.0
    """How long one lasts. It stalls after half as long."""
    retries: Share = 0.5
    """The share that begin a little before an earlier episode was hurt, died or stalled."""
    fights: Share = 0.05
    """The share of the others that begin at the boss. The rest begin anywhere along the route."""
    guidance: NonNegative = 10.0
    """The weight, in hundredths, of the loss for ignoring a script's hints where it is stuck."""
    growing_steps: Count | None = None
    """Over this many steps, lost health comes to cost in full, and the hints come later. Deaths
    take four times as many. By default it is a quarter of the run, and no time after --init."""


@dataclass
class Seeing:
    """How the eyes learn, from stable-retro's pictures."""

    consoles: Annotated[int, Meta(ge=1, le=4096)] = 64
    """Shared out among the workers. Up to 4,096."""
    rollout: Annotated[int, Meta(ge=1, le=1024)] = 1
    """Steps on each console after each update of the brain, up to 1,024."""
    batch: Annotated[int, Meta(ge=1, le=4096)] = 16
    """Frames in each gradient step, up to 4,096."""
    rate: Rate = 3e-3
    """Adam's learning rate."""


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
    """Train a pixel policy for a stage or its boss, or search for a route that clears both."""

    task: Task = "stage"
    """stage and boss train a policy; route searches for a list of buttons."""
    stage: StageName | None = None
    """By default cut, or on the practice cartridge its one stage, yard."""
    rom: str | None = None
    """A path, or "practice". By default megaman.nes in the data folder, if it is there."""
    route: Path | None = None
    """A route run whose states are starting points. By default, the shipped route."""
    rewards: Rewards = field(default_factory=Rewards)
    episodes: Episodes = field(default_factory=Episodes)
    learning: Learning = field(default_factory=Learning)
    drills: Drills = field(default_factory=Drills)
    seeing: Seeing = field(default_factory=Seeing)
    phases: Phases = field(default_factory=Phases)
    search: Search = field(default_factory=Search)


@dataclass
class MegaManPlaySettings(PlaySettings):
    """Watch a policy or a route, or play yourself."""

    task: Task | None = None
    """By default the model's own; or else stage, or route where no stage policy is shipped."""
    stage: StageName | None = None
    """By default the model's own; or else cut, or yard on the practice cartridge."""
    rom: str | None = None
    """A path, or "practice". By default megaman.nes in the data folder, if it is there."""
    backend: Literal["retro"] = "retro"
    """stable-retro is the only emulator."""
    policy: Literal["model", "random", "blind", "replay", "human"] = "model"
    """blind is the model shown black frames; replay presses a route's buttons whatever happens;
    human is the arrow keys, X to jump and Z to shoot."""
    perturb: bool = True
    """A random wait at the start, and sticky actions. Routes and people play without."""
    greedy: bool = False
    """Take the model's likeliest action, instead of drawing one."""
    map: Path | None = None
    """Draw the stage to this .png file, marking where episodes ended and health was lost."""
    movie: Path | None = None
    """Write the episode's buttons to this .bk2 file. Further episodes get numbered names."""


CLASSIC = Learning(
    network="nature",
    gamma=0.99,
    environments=8,
    rollout=1024,
    batch=128,
    epochs=4,
    rate=2.5e-4,
    gae=0.95,
    entropy=1e-4,
    anneal_steps=0,
)
REWARDS = Rewards(
    backward=-0.05,
    new_screen=0.0,
    hit=0.0,
    health=0.3,
    dawdle=-0.05,
    spike=-4.0,
    death=-4.0,
    boss_damaged=0.4,
    boss_hit=0.0,
    win=2.0,
)
STAGE_PHASE_SETTINGS = ("empty_steps", "enemies_steps", "enemies_gamma")
MOST_WORKERS = 16
STAGE_STEPS, PRACTICE_STEPS, BOSS_STEPS = 12_000_000, 1_000_000, 390_000


def preset(choices: MegaManSettings) -> MegaManSettings:
    """The recipe for a task and a preset, with its limit."""
    recipe = MegaManSettings(task=choices.task, preset=choices.preset)
    if choices.task == "route":
        return replace(recipe, minutes=5.0)
    if choices.preset == "classic":
        phases = choices.phases
        before_boss = phases.empty_steps + phases.enemies_steps if choices.task == "stage" else 0
        return replace(
            recipe,
            steps=before_boss + phases.boss_steps,
            learning=replace(CLASSIC),
            episodes=Episodes(perturb=False, route_starts=0.0),
        )
    real = choices.rom != "practice" and (choices.rom or real_path().exists())
    if choices.task == "boss" or not real:
        steps = BOSS_STEPS if choices.task == "boss" else PRACTICE_STEPS
        recipe.learning = Learning(environments=64, batch=256, epochs=4)
        recipe.seeing = Seeing(consoles=32, rollout=6 if choices.task == "boss" else 2)
    else:
        steps = STAGE_STEPS
    episodes = Episodes(stall_seconds=20.0, route_starts=0.97)
    recipe.workers = min(os.cpu_count() or 1, MOST_WORKERS)
    return replace(recipe, steps=steps, episodes=episodes, rewards=replace(REWARDS))


def check_all_take_effect(settings: MegaManSettings) -> None:
    """Refuse a change to the preset that this run would never read."""
    network, classic = settings.learning.network, settings.preset == "classic"
    unread: dict[str, list[str]] = {}
    if settings.task == "route":
        unread["--task route"] = ["route", "rewards", "episodes", "learning", "drills", "seeing"]
        unread["--task route"] += ["phases"] + ["preset"] * classic
        unread["--task route"] += ["device"] * (settings.device == "cuda")
        if not settings.search.shorten:
            unread["--search.no-shorten"] = ["search.shortening", "search.care"]
    else:
        unread[f"--task {settings.task}"] = ["search"]
        unread[f"the {network} network"] = {
            "scene": ["learning.evaluate_every", "learning.evaluation_episodes"],
            "small": ["drills", "seeing"],
            "nature": ["drills", "seeing", "learning.channels", "learning.hidden"],
        }[network]
        if not classic:
            unread["the default preset"] = ["phases"]
        elif network == "scene":
            raise UserError("--preset classic has no scene network; choose small or nature")
        elif settings.task == "boss":
            unread["--task boss"] += [f"phases.{name}" for name in STAGE_PHASE_SETTINGS]
        if network != "scene" and settings.task == "boss":
            unread["--task boss"] += ["episodes.route_starts"]
        elif network != "scene" and not (classic or settings.episodes.route_starts):
            unread["--episodes.route-starts 0"] = ["route"]
    usual = flatten(to_table(preset(settings))) | {"preset": "default"}
    for name, value in flatten(to_table(settings)).items():
        for cause, groups in unread.items():
            if value != usual[name] and any(f"{name}.".startswith(f"{each}.") for each in groups):
                raise UserError(f"{name} has no effect with {cause}; drop it")
