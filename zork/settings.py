"""Every setting of ``train.py`` and ``play.py``, and the two presets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from shared.errors import UserError
from shared.runs import Run
from shared.settings import (
    Count,
    NonNegative,
    PlaySettings,
    Positive,
    Share,
    TrainSettings,
    Whole,
    chosen,
    stored_settings,
)
from shared.values import flatten, to_table

Agent = Literal["ddqn", "explorer", "general"]
Size = Annotated[int, msgspec.Meta(ge=1, le=1024)]
Turns = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]


@dataclass
class RewardSettings:
    """What each event is worth. These defaults are Deep-Zork's."""

    turn: float = -1.0
    """Every turn."""
    new_area: float = 2.0
    """Entering a room for the first time in an episode."""
    moving_around: float = 0.5
    """Entering a room again."""
    new_inventory: float = 3.0
    """An inventory not yet seen in this episode."""
    old_inventory: float = 0.5
    """A change to an inventory that was seen before."""
    score: float = 10.0
    """Each of the game's points."""


GAME_REWARDS = RewardSettings(0, 0, 0, 0, 0, score=1)


@dataclass
class WordSettings:
    """The word vectors, and how they choose the commands on offer."""

    size: Size = 32
    """The length of a Word2Vec vector."""
    epochs: Size = 30
    """Passes over the walkthroughs."""
    commands: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 112
    """How many commands with objects survive pruning in each state."""
    similarity: NonNegative = 2.0
    """How much the similarity of verb and nouns counts, beside the log of the verb's frequency."""


@dataclass
class NetworkSettings:
    """The DRRN."""

    inputs: Literal["separate", "joined"] = "separate"
    """separate: surroundings, inventory and status each by sentences. joined: one long text."""
    vocabulary: Annotated[int, msgspec.Meta(ge=2, le=30_000)] = 4000
    """Rows of the embedding."""
    tokens: Size = 10
    """The words that are read of each sentence, or of the joined text."""
    embedding: Size = 24
    """The width of the embedding."""
    lstm: Size = 32
    """The width of the LSTM."""
    hidden: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 128
    """The width of a ReLU layer in each tower; 0 leaves it out."""
    dense: Size = 64
    """The width of the two vectors whose dot product is Q."""
    activation: Literal["linear", "tanh"] = "linear"
    """What is applied to those vectors."""


@dataclass
class SearchSettings:
    """How plans are judged."""

    hardening: Share = 0.25
    """The share of the work on plans that goes on real games, once the search has slowed."""
    seeds: Size = 36
    """How many real games two plans are raced over."""
    longest: Turns = 1000
    """A plan's points must come within this many commands."""
    validation: Size = 48
    """Games by which a policy is compared with the best so far."""


@dataclass
class ZorkSettings(TrainSettings):
    """What the two agents take that learn one story."""

    agent: Agent = "ddqn"
    """ddqn is Double DQN, explorer plans, and general plays any story. Each has its own --help."""
    story: str | None = None
    """A story file, practice, or zork1, zork2 or zork3, which are downloaded once."""
    end_at_death: bool = True
    """End an episode at the first death, even if the story would revive the player."""
    reward_scheme: Literal["shaped", "game"] = "shaped"
    """shaped uses the reward terms; game uses the game's score alone."""
    nouns: Literal["matcher", "tagger"] = "matcher"
    """Find nouns with the story's dictionary, or with spaCy's en_core_web_sm."""
    corpus: Path | None = None
    """A folder of walkthroughs for Word2Vec, in place of those that come with Jericho."""
    rewards: RewardSettings = field(
        default_factory=lambda: RewardSettings(
            turn=-0.02, new_area=0.2, moving_around=0, new_inventory=0, old_inventory=0, score=1
        )
    )
    words: WordSettings = field(default_factory=WordSettings)

    @property
    def env_keywords(self) -> dict[str, Any]:
        """The environment's keywords that these settings decide."""
        rewards = GAME_REWARDS if self.reward_scheme == "game" else self.rewards
        return {"rewards": rewards, "end_at_death": self.end_at_death}


@dataclass
class DdqnSettings(ZorkSettings):
    """Double DQN. A step is one command in one environment."""

    turns: Turns = 120
    """The longest training episode."""
    num_envs: Size = 32
    """Episodes that are played side by side."""
    gamma: Share = 0.9
    """The discount factor."""
    idle_discount: Share = 0.0
    """A further discount after a command that changed nothing. 1 is plain Q-learning."""
    repeat_discount: Share = 0.5
    """Shrinks a command's Q-value each time an episode gives it in the same state. 1 is off."""
    learning_rate: Positive = 0.002
    """Adam's step size."""
    batch_size: Size = 64
    """Transitions in one batch."""
    train_frequency: Count = 32
    """Steps between batches."""
    gradient_steps: Size = 1
    """Gradient steps on each batch."""
    target_update_interval: Count = 50
    """Gradient steps between copies to the target network."""
    buffer_size: Annotated[int, msgspec.Meta(ge=1, le=10_000_000)] = 40_000
    """Transitions in the replay buffer. The prioritised queue holds a quarter as many."""
    prioritised_share: Share = 0.4
    """The share of each batch that comes from the prioritised queue."""
    lead_up: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 8
    """Prioritise changes of score, with this many useful steps before. 0: any positive reward."""
    epsilon_decay: Share = 0.9999
    """Epsilon, the probability of a random command, is this to the power of the steps so far."""
    epsilon_end: Share = 0.05
    """Where epsilon stops in the first environment."""
    epsilon_end_last: Share = 0.7
    """Where it stops in the last. The environments between are spread evenly."""
    count_bonus: bool = True
    """Random commands favour what has seldom been tried in a room, and what has had an effect."""
    play_epsilon: Share = 0.0
    """Epsilon in play.py."""
    evaluate_every: Whole = 32_000
    """Steps between the episodes that choose the best model. 0 keeps the latest."""
    logged_envs: Whole = 1
    """How many of the environments are written to turns.csv."""
    network: NetworkSettings = field(default_factory=NetworkSettings)


@dataclass
class ExplorerSettings(ZorkSettings):
    """The explorer. A step is one command of the search."""

    agent: Agent = "explorer"
    explorer: SearchSettings = field(default_factory=SearchSettings)


@dataclass
class GeneralSettings(TrainSettings):
    """The general agent. A step is one command, played or only tried."""

    agent: Agent = "general"
    """ddqn is Double DQN, explorer plans, and general plays any story. Each has its own --help."""
    stories: Path | None = None
    """A folder of story files. Those that Jericho supports are left out. By default, practice."""
    held_out: Share = 0.0
    """The share of them that is left out too, for python -m zork.tools suite --held-out."""
    story_steps: Annotated[int, msgspec.Meta(ge=100, le=1_000_000)] = 5000
    """The steps of one episode, after which the next story has its turn."""
    vocabulary: Annotated[int, msgspec.Meta(ge=100, le=200_000)] = 4000
    """The most words that have a vector."""
    embedding: Size = 32
    """The width of a word's vector."""
    hidden: Size = 64
    """The width of the ReLU layer."""
    epochs: Annotated[float, msgspec.Meta(gt=0, le=100)] = 3.0
    """Passes over the examples, each time that the network is fitted."""
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=16_384)] = 256
    """Examples in one batch."""
    learning_rate: Positive = 0.006
    """AdamW's first step size, which falls to 0 along a cosine."""
    weight_decay: NonNegative = 0.3
    """AdamW's."""
    word_dropout: Annotated[float, msgspec.Meta(ge=0, le=0.9)] = 0.3
    """The share of an example's words that are hidden in training."""


@dataclass
class PlayFlags(PlaySettings):
    """Watch an agent play a Z-machine story, or play with its advice."""

    story: str | None = None
    """A story file, practice, or zork1, zork2 or zork3. By default, the model's."""
    agent: Agent | None = None
    """Whose shipped model plays. By default, the story's own, or else the general agent's."""
    policy: str = "model"
    """model, human, your own module:name, or random, weighted, fixed, listed or untrained."""
    commands: Path | None = None
    """For --policy fixed: a text file with a command to a line. Zork I has a shipped one."""
    backend: Literal["jericho"] = "jericho"
    """The interpreter."""
    turns: Turns = 1000
    """The longest episode."""
    random_commands: Whole = 0
    """Begin each episode with this many random commands, and let the policy go on from there."""
    window: bool = False
    """Show the view that --record films, in a window, in place of the terminal's."""


def settings_for(keywords: Mapping[str, Any]) -> ZorkSettings | GeneralSettings:
    """The defaults of the agent that the keywords choose. A resumed run keeps its own."""
    keywords = {"resume": keywords["resume"]} if keywords.get("resume") else keywords
    agent = chosen("zork", "agent", keywords, get_args(Agent))
    if agent == "general":
        return GeneralSettings()
    return ExplorerSettings() if agent == "explorer" else DdqnSettings()


def settings_of(run: Run) -> ZorkSettings:
    """Those that a run was trained with. The general agent plays under the defaults."""
    defaults = settings_for({"agent": run.config["settings"].get("agent")})
    if isinstance(defaults, GeneralSettings):
        return ZorkSettings(agent="general")
    return stored_settings(run, defaults)


def general_preset(choices: GeneralSettings) -> GeneralSettings:
    """The general agent's only recipe."""
    if choices.preset != "default":
        raise UserError("--preset classic is Deep-Zork's DDQN; drop it or --agent general")
    return GeneralSettings(minutes=10)


def preset(choices: ZorkSettings) -> ZorkSettings:
    """The recipe that ``--preset`` names."""
    if choices.preset == "default":
        return type(choices)(minutes=30 if choices.agent == "explorer" else 10)
    if choices.agent == "explorer":
        raise UserError("--preset classic is Deep-Zork's DDQN; drop it or --agent explorer")
    network = NetworkSettings(
        "joined", vocabulary=1200, tokens=50, embedding=16, hidden=0, dense=8, activation="tanh"
    )
    return DdqnSettings(
        steps=210 * 256,
        turns=256,
        end_at_death=False,
        rewards=RewardSettings(),
        network=network,
        num_envs=1,
        gamma=0.75,
        idle_discount=1,
        repeat_discount=1,
        learning_rate=0.005,
        train_frequency=64,
        gradient_steps=6,
        target_update_interval=120,
        prioritised_share=0.25,
        lead_up=0,
        epsilon_decay=0.9995,
        epsilon_end=0.1,
        epsilon_end_last=0.1,
        count_bonus=False,
        play_epsilon=0.1,
        evaluate_every=0,
    )


def refuse_unused(settings: ZorkSettings) -> None:
    """Refuse a setting that differs from the preset, if another one keeps it from being read."""
    given, usual = flatten(to_table(settings)), flatten(to_table(preset(settings)))
    for cause, applies, prefixes in (
        ("--prioritised-share 0", given.get("prioritised_share") == 0, ("lead_up",)),
        ("--num-envs 1", given.get("num_envs") == 1, ("epsilon_end_last",)),
        ("--reward-scheme game", settings.reward_scheme == "game", ("rewards.",)),
    ):
        for name, value in given.items():
            if applies and name.startswith(prefixes) and value not in (usual[name], None):
                raise UserError(f"{name} has no effect with {cause}; leave it out")
