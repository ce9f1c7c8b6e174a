"""The settings of battle training and play, and the two presets."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec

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

Rules = Literal["classic", "gen1"]
TeamSize = Annotated[int, msgspec.Meta(ge=1, le=6)]
Width = Annotated[int, msgspec.Meta(ge=1, le=4096)]
Passes = Annotated[int, msgspec.Meta(ge=1, le=10_000)]


@dataclass
class BattleRewards:
    """What each thing that happens in a battle is worth to the learner."""

    win: float = 1.0
    loss: float = -1.0
    draw: float = 0.0
    illegal: float = -1.0
    """For an empty slot or a move without PP, which only the classic network can choose."""
    turn: float = 0.0
    """For each decision that does not end the battle."""
    damage: float = 0.0
    """Times the share of the foe's remaining HP taken by a decision that does not end it."""
    lead: float = 1.0
    """Times the gain in our lead in HP and members. It is all taken back at the battle's end."""


@dataclass
class PPOSettings:
    """Proximal policy optimisation."""

    rollout: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 32
    """Decisions gathered in each battle slot between updates."""
    epochs: Passes = 1
    """Passes over each rollout."""
    trace: Share = 0.8
    """The lambda of generalised advantage estimation."""
    clip: Positive = 0.2
    """How far an update may move an action's probability, as a ratio."""
    entropy: NonNegative = 0.02
    """The weight of the bonus for keeping choices open."""
    value: NonNegative = 1.0
    """The weight of the value loss."""


@dataclass
class DQNSettings:
    """Deep Q-learning."""

    memory: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 65_536
    """How many decisions the replay memory holds."""
    warm_up: Whole = 8_192
    """Decisions gathered before the first update."""
    updates: Passes = 1
    """Batches learned from after each decision of all the battle slots."""
    lookahead: Annotated[int, msgspec.Meta(ge=1, le=32)] = 3
    """How many decisions' rewards a target sums before it trusts the network."""
    double: bool = True
    """Let the learning network pick the action that the target network values."""
    target_every: Count = 50
    """Updates between copies to the target network."""
    explore: Share = 0.5
    """The share of random choices at the start."""
    explore_floor: Share = 0.04
    """The least share of random choices."""
    explore_steps: Whole = 500_000
    """Steps over which exploration falls to its floor; 0 for no such fall."""
    explore_decay: Share = 1.0
    """What exploration is multiplied by at each repeat of the same battle."""


@dataclass
class BattleSettings(TrainSettings):
    """Train an agent to win Pokémon battles in the simulator."""

    task: Literal["battle"] = "battle"
    """Which of the game's tasks."""
    rules: Rules = "gen1"
    """gen1 is the whole of Generation 1; classic is pokemonBot's simplified one against one."""
    team_size: TeamSize = 1
    """Pokémon a side, under gen1 rules."""
    agent: Literal["dqn", "ppo"] = "ppo"
    """The learning algorithm."""
    opponent: str = "greedy"
    """random, greedy, self (a pool of past versions), dummy (never attacks) or a run folder."""
    in_game: bool = False
    """The opponent's stat drops always fail a quarter more often, as the game's trainers' do."""
    network: Literal["shared", "classic"] = "shared"
    """shared scores every move and member with the same weights; classic is pokemonBot's."""
    width: Width = 96
    """Units in the shared network's widest layer."""
    reward_scheme: Literal["outcome", "flat", "damage"] = "outcome"
    """Where the rewards start from. flat and damage are pokemonBot's two schemes."""
    repeats: Annotated[int, msgspec.Meta(ge=1, le=1_000_000_000)] = 1
    """How many times in a row each match-up is played."""
    uneven: Share = 0.25
    """The share of gen1 training battles that are in-game, with uneven teams and levels."""
    battles: Annotated[int, msgspec.Meta(ge=1, le=8192)] = 512
    """How many battles are played side by side."""
    batch: Annotated[int, msgspec.Meta(ge=1, le=65_536)] = 1024
    """Decisions in each gradient step."""
    learning_rate: Positive = 0.002
    """Adam's step size at the start."""
    half_life: Whole = 4_000_000
    """Steps in which the learning rate halves, down to a twentieth; 0 keeps it constant."""
    discount: Share = 0.99
    """What a reward is worth for each decision that it lies ahead."""
    pool: Annotated[int, msgspec.Meta(ge=1, le=100)] = 8
    """How many past versions self-play keeps."""
    pool_every: Count = 500_000
    """Steps between additions to the pool."""
    check_every: Whole = 1_000_000
    """Steps between the checks that pick the best model; 0 keeps the latest."""
    check_battles: Annotated[int, msgspec.Meta(ge=2, le=50_000)] = 4000
    """Battles in each check, against greedy under gen1 rules and random under classic."""
    rewards: BattleRewards = field(default_factory=BattleRewards)
    ppo: PPOSettings = field(default_factory=PPOSettings)
    dqn: DQNSettings = field(default_factory=DQNSettings)


@dataclass
class BattlePlaySettings(PlaySettings):
    """Watch or measure battles in the simulator."""

    task: Literal["battle"] = "battle"
    """Which of the game's tasks."""
    backend: Literal["sim"] = "sim"
    """Where the battles are fought."""
    policy: Literal["model", "random", "greedy"] = "model"
    """Who plays. greedy picks the most expected damage."""
    rules: Rules | None = None
    """By default the model's rules, or gen1."""
    team_size: TeamSize | None = None
    """Pokémon a side. By default the model's, the team file's, or 6."""
    agent: Literal["dqn", "ppo"] = "ppo"
    """Which of the shipped gen1 models plays."""
    opponent: str | None = None
    """random, greedy, self or a run folder. By default greedy, or random under classic rules."""
    in_game: bool = False
    """The opponent's stat drops fail a quarter more often, as those of the game's trainers do."""
    team: Path | None = None
    """The agent's team, in Pokémon Showdown's export format."""
    opponent_team: Path | None = None
    """The opponent's team, in the same format."""
    log: bool = False
    """Print every turn, with the rating of each choice. A single battle always does."""


_WRITE_UP = BattleRewards(win=100, loss=-100, illegal=-100, lead=0)
REWARD_SCHEMES = {
    "outcome": BattleRewards(),
    "flat": replace(_WRITE_UP, turn=-100),
    "damage": replace(_WRITE_UP, damage=100),
}


def preset(choices: BattleSettings) -> BattleSettings:
    """The recipe for the preset, rules, agent and reward scheme that the user chose."""
    if choices.preset == "classic":
        scheme = "flat" if choices.reward_scheme == "outcome" else choices.reward_scheme
        return BattleSettings(
            preset="classic",
            minutes=5,
            rules="classic",
            agent="dqn",
            opponent="dummy",
            network="classic",
            reward_scheme=scheme,
            rewards=replace(REWARD_SCHEMES[scheme]),
            repeats=70,
            battles=1,
            batch=64,
            learning_rate=0.001,
            half_life=0,
            discount=0.1,
            check_every=10_000,
            dqn=DQNSettings(
                memory=100_000,
                warm_up=1000,
                lookahead=1,
                double=False,
                target_every=15,
                explore=0.9,
                explore_floor=0.001,
                explore_steps=0,
                explore_decay=0.96,
            ),
        )
    recipe = BattleSettings(
        minutes=5,
        rules=choices.rules,
        agent=choices.agent,
        reward_scheme=choices.reward_scheme,
        rewards=replace(REWARD_SCHEMES[choices.reward_scheme]),
    )
    if choices.agent == "dqn":
        recipe = replace(recipe, learning_rate=0.001, half_life=2_500_000, discount=0.97)
    if choices.rules == "classic":
        return replace(recipe, opponent="random", half_life=1_500_000, check_battles=20_000)
    return replace(recipe, check_battles=20_000 if choices.team_size == 1 else 4000)


def check_used(settings: BattleSettings) -> None:
    """Refuse a change to the recipe that would have no effect."""
    recipe, dqn = preset(settings), settings.dqn
    if settings.reward_scheme != recipe.reward_scheme:
        raise UserError("the classic preset's reward schemes are flat and damage; choose one")
    is_ppo, is_self = settings.agent == "ppo", settings.opponent == "self"
    rollout, lookahead = settings.battles * settings.ppo.rollout, settings.battles * dqn.lookahead
    needs = {
        "ppo": (is_ppo, "--agent ppo"),
        "dqn": (not is_ppo, "--agent dqn"),
        "width": (settings.network == "shared", "--network shared"),
        "rewards.illegal": (settings.network == "classic", "--network classic"),
        "uneven": (settings.rules == "gen1", "--rules gen1"),
        "pool": (is_self, "--opponent self"),
        "pool_every": (is_self, "--opponent self"),
        "check_battles": (settings.check_every > 0, "a --check-every above 0"),
        "batch": (not is_ppo or settings.batch <= rollout, "as many decisions in a rollout"),
        "dqn.memory": (dqn.memory >= lookahead + settings.battles, "fewer --battles"),
        "dqn.explore": (dqn.explore >= dqn.explore_floor, "a lower --dqn.explore-floor"),
        "dqn.explore_decay": (settings.repeats > 1, "--repeats above 1"),
    }
    usual = flatten(to_table(recipe))
    for name, value in flatten(to_table(settings)).items():
        for key in (name.partition(".")[0], name):
            if key in needs and not needs[key][0] and value != usual[name]:
                raise UserError(f"{name} = {value} has no effect without {needs[key][1]}; drop it")


def check_rules(
    rules: str, team_size: int, network: str = "shared", opponent: str = "", in_game: bool = False
) -> None:
    """Refuse the combinations that have no meaning."""
    if rules == "classic" and in_game:
        raise UserError("classic rules lower no stats; drop --in-game or use --rules gen1")
    if rules == "classic" and team_size != 1:
        raise UserError("classic rules are one against one; drop --team-size or use --rules gen1")
    if rules != "classic" and network == "classic":
        raise UserError("the classic network knows only classic rules; use --rules classic")
    if rules != "classic" and opponent == "dummy":
        raise UserError("the dummy belongs to classic rules; use --rules classic")
