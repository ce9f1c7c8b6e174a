"""Every setting of ``train.py`` and ``play.py``, and the two presets."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from shared.settings import Count, NonNegative, PlaySettings, Positive, Share, TrainSettings, Whole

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
    """The Q-network."""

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
class DdqnSettings:
    """Double Q-learning."""

    games: Size = 32
    """Games that are played side by side."""
    gamma: Share = 0.9
    """The discount."""
    idle_discount: Share = 0.0
    """A further discount after a command that changed nothing. 1 is plain Q-learning."""
    repeat_discount: Share = 0.5
    """Shrinks a command's rating each time an episode gives it in the same state. 1 is off."""
    learning_rate: Positive = 0.002
    """Adam's step size."""
    batch: Size = 64
    """Turns in one update."""
    descents: Size = 1
    """Gradient steps on that batch."""
    learn_every: Count = 32
    """Turns played for each update."""
    target_every: Count = 50
    """Updates between copies to the target network."""
    replay: Annotated[int, msgspec.Meta(ge=1, le=10_000_000)] = 40_000
    """Turns that the replay memory holds. The prioritised queue holds a quarter as many."""
    prioritised: Share = 0.4
    """The share of each batch that comes from the prioritised queue."""
    lead_up: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 8
    """Prioritise changes of score, with this many useful turns before. 0: any positive reward."""
    epsilon_decay: Share = 0.9999
    """The chance of a random command starts at 1, and is multiplied by this each turn."""
    epsilon_floor: Share = 0.05
    """Where that chance stops in the first game."""
    epsilon_floor_last: Share = 0.7
    """Where it stops in the last game. The games between are spread evenly."""
    count_tries: bool = True
    """Random commands favour what has seldom been tried in a room, and what has had an effect."""
    play_epsilon: Share = 0.0
    """The chance of a random command in play.py."""
    validate_every: Whole = 32_000
    """Turns between the games that choose the best model. 0 keeps the latest."""
    logged_games: Whole = 1
    """How many of the side-by-side games are written to turns.csv."""


@dataclass
class ExplorerSettings:
    """The explorer. Each round explores, hardens its best plan, and teaches that to a policy."""

    first_round: Annotated[int, msgspec.Meta(ge=1000, le=10**12)] = 150_000
    """Commands in the first round. Each round is twice as long as the last."""
    longest_round: Annotated[int, msgspec.Meta(ge=1000, le=10**12)] = 4_000_000
    """Where that doubling stops."""
    hardening: Share = 0.4
    """The share of a round that goes on hardening."""
    prune: bool = True
    """Try first the commands that a learned model expects to have an effect."""
    merge: bool = True
    """Count a command as tried in a room, however the room and inventory were worded then."""
    seeds: Size = 32
    """How many plays a plan is judged by when hardening."""
    longest: Turns = 400
    """A hardened plan's points must come within this many commands."""
    episodes: Size = 240
    """Demonstrations in the longest round. Shorter rounds have fewer."""
    mistakes: Share = 0.04
    """The chance of a deliberate mistake before each step of a demonstration."""
    ensemble: Annotated[int, msgspec.Meta(ge=1, le=16)] = 1
    """How many networks vote."""
    hidden: Size = 128
    """The width of each one's ReLU layer."""
    epochs: Size = 6
    """Passes over the demonstrations."""
    validation: Size = 48
    """Games by which a policy is compared with the best so far."""


@dataclass
class ZorkSettings(TrainSettings):
    """Train an agent on a Z-machine story."""

    agent: Literal["ddqn", "explorer"] = "ddqn"
    """ddqn learns by playing. explorer searches with save and restore, then teaches a policy."""
    experience: tuple[Path, ...] = ()
    """Teach the explorer's policy from these experience.jsonl files, and search no further."""
    story: str | None = None
    """A story file, practice, or zork1, zork2 or zork3, which are downloaded once."""
    turns: Turns = 120
    """The longest training game."""
    end_at_death: bool = True
    """End a game at the first death, even if the story would revive the player."""
    rewards: Literal["shaped", "game"] = "shaped"
    """shaped uses the reward terms; game uses the game's score alone."""
    nouns: Literal["matcher", "tagger"] = "matcher"
    """Find nouns with the story's dictionary, or with spaCy's en_core_web_sm."""
    corpus: Path | None = None
    """A folder of walkthroughs for Word2Vec, in place of those that come with Jericho."""
    reward: RewardSettings = field(
        default_factory=lambda: RewardSettings(
            turn=-0.02, new_area=0.2, moving_around=0, new_inventory=0, old_inventory=0, score=1
        )
    )
    words: WordSettings = field(default_factory=WordSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    ddqn: DdqnSettings = field(default_factory=DdqnSettings)
    explorer: ExplorerSettings = field(default_factory=ExplorerSettings)

    @property
    def reward_weights(self) -> RewardSettings:
        """The terms that are in force."""
        return GAME_REWARDS if self.rewards == "game" else self.reward


@dataclass
class ZorkPlaySettings(PlaySettings):
    """Watch an agent play a Z-machine story, or play with its advice."""

    story: str | None = None
    """A story file, practice, or zork1, zork2 or zork3. By default, the model's."""
    agent: Literal["ddqn", "explorer"] | None = None
    """Whose shipped model plays. By default, the explorer's on Zork I."""
    policy: Literal["model", "random", "weighted", "fixed", "human"] = "model"
    """random picks evenly from the commands on offer, weighted by Word2Vec; fixed types a list."""
    commands: Path | None = None
    """For --policy fixed: a text file with a command to a line. Zork I has a shipped one."""
    backend: Literal["jericho"] = "jericho"
    """The interpreter."""
    turns: Turns = 400
    """The longest episode."""


def preset(choices: ZorkSettings) -> ZorkSettings:
    """The recipe that ``--preset`` names."""
    if choices.preset == "default":
        return ZorkSettings(minutes=30 if choices.agent == "explorer" else 10)
    return ZorkSettings(
        steps=210 * 256,
        turns=256,
        end_at_death=False,
        reward=RewardSettings(),
        network=NetworkSettings(
            inputs="joined",
            vocabulary=1200,
            tokens=50,
            embedding=16,
            lstm=32,
            hidden=0,
            dense=8,
            activation="tanh",
        ),
        ddqn=DdqnSettings(
            games=1,
            gamma=0.75,
            idle_discount=1,
            repeat_discount=1,
            learning_rate=0.005,
            batch=64,
            descents=6,
            learn_every=64,
            target_every=20,
            prioritised=0.25,
            lead_up=0,
            epsilon_decay=0.9995,
            epsilon_floor=0.1,
            epsilon_floor_last=0.1,
            count_tries=False,
            play_epsilon=0.1,
            validate_every=0,
        ),
    )
