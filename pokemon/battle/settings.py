"""The settings of battle training and play, and the two presets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from pokemon.settings import TaskSettings
from shared.errors import UserError
from shared.settings import (
    Count,
    NonNegative,
    Positive,
    Share,
    TrainSettings,
    Whole,
    chosen,
)
from shared.values import flatten, to_table

POLICIES = ("model", "random", "greedy", "human")
MOST_MILLISECONDS, MOST_ITERATIONS = 10_000, 500_000

Rules = Literal["classic", "gen1"]
TeamSize = Annotated[int, msgspec.Meta(ge=1, le=6)]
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
    """random, greedy, self (a league), dummy (never attacks) or a model."""
    in_game: bool = False
    """The opponent's stat drops always fail a quarter more often, as the game's trainers' do."""
    network: Literal["shared", "roster", "classic"] = "shared"
    """shared sees the foe that is out; roster all it has met, and can search; or pokemonBot's."""
    width: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 96
    """Units in the shared network's widest layer."""
    reward_scheme: Literal["outcome", "flat", "damage"] = "outcome"
    """Where the rewards start from. flat and damage are pokemonBot's two schemes."""
    repeats: Annotated[int, msgspec.Meta(ge=1, le=1_000_000_000)] = 1
    """How many times in a row each match-up is played."""
    full_strength: Share = 0.0
    """The share of gen1 battles with the teams and clauses of Showdown's random battles."""
    uneven: Share = 0.25
    """The share of the other gen1 training battles that are in-game: uneven teams and levels."""
    num_envs: Annotated[int, msgspec.Meta(ge=1, le=8192)] = 512
    """How many battles are played side by side. A step is one decision in one of them."""
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=65_536)] = 1024
    """Transitions in each gradient step."""
    learning_rate: Positive = 0.002
    """Adam's step size at the start."""
    learning_rate_half_life: Whole = 4_000_000
    """Steps in which the learning rate halves, down to a twentieth; 0 keeps it constant."""
    gamma: Share = 0.99
    """The discount for each step."""
    max_grad_norm: Positive = 1.0
    """Gradients are clipped to this norm."""
    greedy_share: Share = 0.25
    """The share of the league's battles that are against greedy."""
    latest_share: Share = 0.7
    """The share of its others that are against the learner itself, and not a past version."""
    pool: Annotated[int, msgspec.Meta(ge=1, le=100)] = 8
    """How many past versions the league keeps."""
    pool_every: Count = 500_000
    """Steps between additions to the pool."""
    evaluate_every: Whole = 1_000_000
    """Steps between the evaluations that pick the best model; 0 keeps the latest."""
    eval_episodes: Annotated[int, msgspec.Meta(ge=2, le=50_000)] = 4000
    """Battles in each evaluation, against greedy under gen1 rules and random under classic."""
    rewards: BattleRewards = field(default_factory=BattleRewards)


@dataclass
class PPOSettings(BattleSettings):
    """``--agent ppo``."""

    rollout_steps: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 32
    """Steps of each environment between updates."""
    n_epochs: Passes = 1
    """Passes over each rollout."""
    sample_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    """The share of a rollout in each pass. Below 1, steps with large gradients are preferred."""
    gae_lambda: Share = 0.8
    """The lambda of generalised advantage estimation."""
    clip_range: Positive = 0.2
    """How far from 1 an update may move an action's probability ratio."""
    ent_coef: NonNegative = 0.02
    """The weight of the entropy bonus."""
    vf_coef: NonNegative = 1.0
    """The weight of the value loss."""


@dataclass
class DQNSettings(BattleSettings):
    """``--agent dqn``."""

    agent: Literal["dqn", "ppo"] = "dqn"
    learning_rate: Positive = 0.001
    learning_rate_half_life: Whole = 2_500_000
    gamma: Share = 0.97
    buffer_size: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 65_536
    """How many transitions the replay buffer holds."""
    learning_starts: Whole = 8_192
    """Steps before the first gradient step."""
    gradient_steps: Passes = 1
    """How many are taken each time that all the environments have stepped."""
    n_step: Annotated[int, msgspec.Meta(ge=1, le=32)] = 3
    """How many steps' rewards a TD target sums before it bootstraps."""
    double_q: bool = True
    """Let the online network pick the action that the target network values."""
    target_update_interval: Count = 50
    """Gradient steps between copies to the target network."""
    epsilon_start: Share = 0.5
    """The probability of a random action at the start."""
    epsilon_end: Share = 0.04
    """The least probability of a random action."""
    epsilon_steps: Whole = 460_000
    """Steps over which epsilon falls from its start to its end; 0 for no such fall."""
    epsilon_decay: Share = 1.0
    """What epsilon is multiplied by after each episode, until the match-up changes."""


@dataclass
class ThinkSettings:
    """How long a model searches before each choice. Mixed into the settings of play."""

    think: Annotated[int, msgspec.Meta(ge=0, le=MOST_MILLISECONDS)] | None = None
    """Milliseconds of search a choice, by battle-league or --model. 0 is the network alone."""
    think_iterations: Annotated[int, msgspec.Meta(ge=0, le=MOST_ITERATIONS)] | None = None
    """Search for this many iterations instead, so that a seed gives the same battle again."""

    @property
    def thinks(self) -> bool:
        """Whether there is any search."""
        return bool(self.think or self.think_iterations)

    @property
    def has_budget(self) -> bool:
        """Whether one was given, if only 0. The default model is then the one that can search."""
        return self.think is not None or self.think_iterations is not None


@dataclass
class BattlePlaySettings(ThinkSettings, TaskSettings):
    """Watch or measure battles in the simulator."""

    task: Literal["battle"] = "battle"
    """Which of the game's tasks."""
    backend: Literal["sim"] = "sim"
    """Where the battles are fought."""
    policy: str = "model"
    """model, random, greedy (the most damage), human (you, advised by a model), or module:name."""
    rules: Rules | None = None
    """By default the model's rules, or gen1."""
    team_size: TeamSize | None = None
    """Pokémon a side. By default the model's, the team file's, or 6."""
    agent: Literal["dqn", "ppo"] = "ppo"
    """Which of the shipped gen1 models plays."""
    opponent: str | None = None
    """random, greedy, self or a model. By default greedy, or random under classic rules."""
    in_game: bool = False
    """The opponent's stat drops fail a quarter more often, as those of the game's trainers do."""
    full_strength: bool = False
    """Deal the teams of Showdown's random battles, and play with its Sleep and Freeze Clauses."""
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
OUTCOME_ONLY = BattleRewards(lead=0.0)
LEAGUE: dict[str, Any] = {
    "network": "roster",
    "team_size": 6,
    "opponent": "self",
    "full_strength": 0.4,
    "uneven": 0.15,
    "greedy_share": 0.33,
    "batch_size": 512,
    "learning_rate": 0.0015,
    "learning_rate_half_life": 16_000_000,
    "gamma": 0.995,
    "pool": 16,
    "pool_every": 2_000_000,
    "evaluate_every": 0,
}
"""The roster network's recipe."""
LEAGUE_PPO: dict[str, Any] = {
    "rollout_steps": 24,
    "sample_share": 0.6,
    "gae_lambda": 0.75,
    "ent_coef": 0.04,
    "vf_coef": 2.0,
}
CLASSIC_DQN = DQNSettings(
    buffer_size=100_000,
    learning_starts=1000,
    n_step=1,
    double_q=False,
    target_update_interval=15,
    epsilon_start=0.9,
    epsilon_end=0.001,
    epsilon_steps=0,
    epsilon_decay=0.96,
)


def settings_for(keywords: Mapping[str, Any]) -> BattleSettings:
    """The defaults of the agent that the keywords choose. ``init`` gives only weights."""
    keywords = {**keywords, "init": None}
    classic = chosen("pokemon", "preset", keywords, ["default", "classic"]) == "classic"
    agent = chosen("pokemon", "agent", keywords, ["ppo", "dqn"]) or ("dqn" if classic else "ppo")
    return PPOSettings() if agent == "ppo" else DQNSettings()


def preset(choices: BattleSettings) -> BattleSettings:
    """The recipe for the preset, rules, agent and reward scheme that the user chose."""
    classic, scheme = choices.preset == "classic", choices.reward_scheme
    scheme = "flat" if classic and scheme == "outcome" else scheme
    recipe = replace(CLASSIC_DQN) if classic and choices.agent == "dqn" else type(choices)()
    recipe.minutes, recipe.reward_scheme = 5, scheme
    recipe.rewards = replace(REWARD_SCHEMES[scheme])
    if classic:
        return replace(
            recipe,
            preset="classic",
            rules="classic",
            opponent="dummy",
            network="classic",
            repeats=70,
            num_envs=1,
            batch_size=64,
            learning_rate=0.001,
            learning_rate_half_life=0,
            gamma=0.1,
            evaluate_every=10_000,
        )
    if choices.network == "roster":
        own = LEAGUE_PPO if choices.agent == "ppo" else {}
        return replace(recipe, rewards=replace(OUTCOME_ONLY), **LEAGUE, **own)
    if choices.rules == "classic":
        recipe.rules, recipe.opponent = "classic", "random"
        recipe.learning_rate_half_life = 1_500_000
    return replace(recipe, eval_episodes=20_000 if choices.team_size == 1 else 4000)


def check_training(settings: BattleSettings) -> None:
    """Refuse impossible battles and, in a new run, a change that would have no effect."""
    rules, network, opponent = settings.rules, settings.network, settings.opponent
    check_rules(rules, settings.team_size, network, opponent == "dummy", settings.in_game)
    if network == "roster" and settings.agent != "ppo":
        raise UserError("the roster network learns by PPO; drop --agent")
    if network == "roster" and settings.rewards != OUTCOME_ONLY:
        raise UserError("the roster network values the outcome alone; use --network shared")
    if settings.full_strength and settings.in_game:
        raise UserError("the game's trainers are not at full strength; add --full-strength 0")
    if settings.resume:
        return
    recipe = preset(settings)
    if settings.reward_scheme != recipe.reward_scheme:
        raise UserError("the classic preset's reward schemes are flat and damage; choose one")
    needs = {
        "width": (network == "shared", "--network shared"),
        "rewards.illegal": (network == "classic", "--network classic"),
        "uneven": (rules == "gen1", "--rules gen1"),
        "full_strength": (rules == "gen1", "--rules gen1"),
        "greedy_share": (opponent == "self", "--opponent self"),
        "latest_share": (opponent == "self", "--opponent self"),
        "pool": (opponent == "self", "--opponent self"),
        "pool_every": (opponent == "self", "--opponent self"),
        "eval_episodes": (settings.evaluate_every > 0, "an --evaluate-every above 0"),
    }
    if isinstance(settings, PPOSettings):
        fits = settings.batch_size <= settings.num_envs * settings.rollout_steps
        needs["batch_size"] = (fits, "as many decisions in a rollout")
    if isinstance(settings, DQNSettings):
        fits = settings.buffer_size >= settings.num_envs * (settings.n_step + 1)
        falls = settings.epsilon_start >= settings.epsilon_end
        needs["buffer_size"] = (fits, "a lower --num-envs")
        needs["epsilon_start"] = (falls, "a lower --epsilon-end")
        needs["epsilon_decay"] = (settings.repeats > 1, "--repeats above 1")
    given, usual = flatten(to_table(settings)), flatten(to_table(recipe))
    for name, (used, need) in needs.items():
        if not used and given[name] != usual[name]:
            raise UserError(f"{name} = {given[name]} has no effect without {need}; drop it")


def check_rules(
    rules: str, team_size: int, network: str = "shared", dummy: bool = False, in_game: bool = False
) -> None:
    """Refuse the combinations that have no meaning."""
    if rules == "classic" and in_game:
        raise UserError("classic rules lower no stats; drop --in-game or use --rules gen1")
    if rules == "classic" and team_size != 1:
        raise UserError("classic rules are one against one; drop --team-size or use --rules gen1")
    if rules != "classic" and network == "classic":
        raise UserError("the classic network knows only classic rules; use --rules classic")
    if rules == "classic" and network == "roster":
        raise UserError("the roster network knows only Generation 1's rules; use --rules gen1")
    if rules != "classic" and dummy:
        raise UserError("the dummy belongs to classic rules; use --rules classic")
