"""The models and the baselines as policies, and loading them. All see only the observation."""

import functools
import os
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from shared.errors import UserError
from shared.files import read_text
from shared.frameworks import configure_tensorflow
from shared.policy import Policy
from shared.runs import Run
from shared.settings import from_keywords
from zork.agents.explorer import load_player
from zork.agents.explorer.policy import PlanFollower
from zork.agents.general import SHIPPED, load_rater
from zork.agents.general.agent import GeneralAgent
from zork.agents.general.candidates import Candidates, ListedCandidates
from zork.agents.general.lexicon import Lexicon
from zork.agents.general.rater import Rater
from zork.env import ENV_ID, STOP, Observation
from zork.game import GAME
from zork.language.actions import ActionGenerator
from zork.language.vectors import WordVectors
from zork.settings import DdqnSettings, ExplorerSettings, PlayFlags, ZorkSettings, settings_of
from zork.story.files import Story, find_story, story_of_run

ABLATIONS = ("listed", "untrained")
"""The general agent's script, without its trained network."""
BASELINES = ("random", "weighted", "fixed", *ABLATIONS)
DEFAULT_AGENTS = {"practice": "ddqn", "zork1": "explorer"}
"""These stories have a shipped DDQN and a shipped explorer. Any other gets the general agent."""


class ZorkPolicy(Policy):
    """A policy for one story."""

    ratings_title = "Probabilities"
    generator: ActionGenerator | None = None
    peek = False
    """Whether it reads the surroundings and the inventory, which take a rolled-back look."""

    def __init__(self, story: Story, settings: ZorkSettings) -> None:
        self.story, self.settings = story, settings
        self.reset()

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        own = {"story": self.story, "action_generator": self.generator, "peek": self.peek}
        keywords = own | self.settings.env_keywords | keywords
        env: Any = gymnasium.make(ENV_ID, **keywords)
        if env.unwrapped.story.checksum != self.story.checksum:
            raise UserError(f"this policy is for {self.story.title}; load it for the other story")
        return env

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.rng = np.random.default_rng(seed)


class DdqnPolicy(ZorkPolicy):
    """Gives the candidate with the highest Q-value, once repeats are penalised."""

    ratings_title, peek = "Q-values", True
    settings: DdqnSettings

    def __init__(self, story: Story, settings: DdqnSettings, run: Run) -> None:
        from zork.agents.drrn import QFunction

        self.generator = ActionGenerator(story, settings, WordVectors.of_run(run))
        self.q = QFunction(self.generator, settings)
        with run.reading():
            self.q.load_model(run.load_model())
        super().__init__(story, settings)

    def reset(self, seed: int | None = None) -> None:
        from zork.agents.ddqn import RepeatPenalty

        super().reset(seed)
        self.repeats = RepeatPenalty(self.settings.repeat_discount)
        self.state: Any = None

    def act(self, observation: Observation, action_mask: np.ndarray | None = None) -> str:
        # The last command comes from the observation, since a person may have given another.
        if self.state and observation["command"] in self.state.candidates.commands:
            action = self.state.candidates.commands.index(observation["command"])
            self.repeats.actions(self.state.texts).append(action)
        self.state = texts, candidates = self.q.observe(observation)
        (learned,) = self.q([self.state])
        self.value, q_values = float(learned.max()), self.repeats.apply(texts, learned)
        self.ratings = dict(zip(candidates.commands, q_values.tolist(), strict=True))
        explores = self.rng.random() < self.settings.play_epsilon
        return candidates.commands[candidates.sample(self.rng) if explores else q_values.argmax()]


class ExplorerPolicy(ZorkPolicy):
    """Plans in its model of the story, and may choose to stop. It never restores."""

    def __init__(self, story: Story, settings: ExplorerSettings, run: Run) -> None:
        with run.reading():
            self.player = load_player(run.load_model())
        self.peek = isinstance(self.player, PlanFollower)
        self.ratings_title = "Planned" if self.peek else self.ratings_title
        super().__init__(story, settings)

    @property
    def place(self) -> int | None:
        """Where it believes itself to be."""
        return self.player.place if isinstance(self.player, PlanFollower) else None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.player.reset()

    def act(self, observation: Observation, action_mask: np.ndarray | None = None) -> str:
        command, self.ratings = self.player.act(observation), self.player.ratings
        return command


class GeneralPolicy(ZorkPolicy):
    """Maps any story as it plays, and tries the commands that its network rates best."""

    ratings_title, peek = "Gain a turn", True

    def __init__(
        self, story: Story, rater: Rater, candidates: type[Candidates] = Candidates
    ) -> None:
        self.lexicon, self.rater, self.candidates = Lexicon(story), rater, candidates
        super().__init__(story, ZorkSettings(agent="general"))

    @property
    def place(self) -> int:
        """Where it believes itself to be."""
        return self.agent.atlas.here.number

    def make_env(self, **keywords: Any) -> gymnasium.Env:
        """``story`` may be any, and the policy then plays that one."""
        keywords = {"story": self.story, **self.settings.env_keywords} | keywords
        env: Any = gymnasium.make(ENV_ID, **keywords)
        if env.unwrapped.story.checksum != self.story.checksum:
            self.story, self.lexicon = env.unwrapped.story, Lexicon(env.unwrapped.story)
            self.reset()
        return env

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.agent = GeneralAgent(self.lexicon, self.rater, seed, self.candidates)

    def act(self, observation: Observation, action_mask: np.ndarray | None = None) -> str:
        command = self.agent.act(observation)
        self.ratings = self.agent.ratings()
        return command


class RandomPolicy(ZorkPolicy):
    """Picks from the candidates that the DDQN would have: evenly, or by their Word2Vec weights."""

    generator: ActionGenerator
    peek = True

    def __init__(self, generator: ActionGenerator, *, weighted: bool) -> None:
        super().__init__(generator.story, generator.settings)
        self.generator, self.weighted = generator, weighted

    def act(self, observation: Observation, action_mask: np.ndarray | None = None) -> str:
        candidates = self.generator(observation)
        count = len(candidates.commands)
        action = candidates.sample(self.rng) if self.weighted else self.rng.integers(count)
        probabilities = candidates.weights.tolist() if self.weighted else [1 / count] * count
        self.ratings = dict(zip(candidates.commands, probabilities, strict=True))
        return candidates.commands[action]


class FixedPolicy(ZorkPolicy):
    """Scripted: types the same commands whatever the story answers, and then stops."""

    ratings_title = "Scripted"

    def __init__(self, story: Story, settings: ZorkSettings, given: Path | None) -> None:
        path = given or Path(__file__).with_name(f"{story.name}-fixed.txt")
        if not given and not path.exists():
            raise UserError(f"no list is shipped for {story.title}; give one as --commands")
        lines = read_text(path, "list of commands").splitlines()
        self.commands = [" ".join(line.split()) for line in lines if line.strip()]
        if not self.commands:
            raise UserError(f"{path} holds no command; write one to a line")
        super().__init__(story, settings)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.remaining = iter(self.commands)

    def act(self, observation: Observation, action_mask: np.ndarray | None = None) -> str:
        self.ratings = {(command := next(self.remaining, STOP)): 1.0}
        return command


def load(
    name: str | os.PathLike[str], *, story: Any = None, model: Any = None, commands: Any = None
) -> ZorkPolicy:
    """A baseline takes its story and its candidates from ``model``, if one is given."""
    GAME.require()
    choice = {"policy": name, "model": model} if name in BASELINES else {"model": name}
    flags = from_keywords(PlayFlags(), choice | {"story": story, "commands": commands})
    policy = make_policy(flags, *choose_story(flags))
    policy.reload = functools.partial(load, name, story=story, model=model, commands=commands)
    return policy


def choose_story(flags: PlayFlags) -> tuple[Story, Run | None]:
    """The story and the run that the flags name, or else the defaults."""
    if flags.commands and flags.policy != "fixed":
        raise UserError("--commands is the list for --policy fixed; add that")
    if flags.model:
        if flags.agent:
            raise UserError("--agent chooses among the shipped models; drop it or --model")
        run = Run.find(flags.model, "zork")
        general = settings_of(run).agent == "general"
        return find_story(flags.story) if general else story_of_run(run, flags.story), run
    story = find_story(flags.story)
    if flags.policy not in ("model", "human"):
        if flags.agent:
            raise UserError(
                "--agent chooses among the shipped models, and none plays here; drop it"
            )
        return story, None
    agent = flags.agent or DEFAULT_AGENTS.get(story.name or "", "general")
    if agent == "general":
        return story, Run.open(SHIPPED)
    if story.name not in DEFAULT_AGENTS:
        raise UserError(
            f"no {agent} is shipped for {story.title}; drop --agent, or train one with python "
            f"zork/train.py --story {story.reference} --agent {agent} and give it as --model"
        )
    return story, Run.open(SHIPPED.with_name(f"{story.name}-{agent}"))


def is_general(flags: PlayFlags, run: Run | None) -> bool:
    """Whether the general agent plays or advises, with or without its network."""
    if run is None or flags.policy in BASELINES:
        return flags.policy in ABLATIONS
    return settings_of(run).agent == "general"


def make_policy(flags: PlayFlags, story: Story, run: Run | None) -> ZorkPolicy:
    """The built-in policy that the flags name. For a person, it is the one that advises."""
    settings: Any = settings_of(run) if run else ZorkSettings()
    policy: ZorkPolicy
    if flags.policy == "fixed":
        policy = FixedPolicy(story, settings, flags.commands)
    elif flags.policy in ABLATIONS:
        candidates = ListedCandidates if flags.policy == "listed" else Candidates
        policy = GeneralPolicy(story, Rater.untrained(), candidates)
    elif run is None or flags.policy in BASELINES:
        vectors = WordVectors.of_run(run) if run and settings.agent != "general" else None
        generator = ActionGenerator(story, settings, vectors)
        policy = RandomPolicy(generator, weighted=flags.policy != "random")
    elif settings.agent == "general":
        policy = GeneralPolicy(story, load_rater(run))
    elif settings.agent == "explorer":
        policy = ExplorerPolicy(story, settings, run)
    else:
        from zork.agents.framework import tf

        configure_tensorflow(tf, "cpu", threads=1)
        policy = DdqnPolicy(story, settings, run)
    policy.name, policy.run = flags.policy, run if flags.policy == "model" else None
    return policy
