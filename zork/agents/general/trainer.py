"""Trains the general agent's network on a folder of stories.

As in DAgger (Ross et al., arXiv 1011.0686), the agent plays with its latest network, the states
that it reaches are labelled, and the network is fitted again to all the examples so far. The labels
are no expert's: they are what each command turned out to do.
"""

from contextlib import closing

import numpy as np

from shared.checkpoints import Tree
from shared.errors import Arguments, UserError, say
from shared.runs import Run
from shared.training import Training, training_seed
from zork.agents.general.agent import GeneralAgent
from zork.agents.general.candidates import Candidates, ListedCandidates
from zork.agents.general.examples import Examples, collect
from zork.agents.general.labels import Sandbox
from zork.agents.general.lexicon import Lexicon
from zork.agents.general.network import fit
from zork.agents.general.rater import Rater
from zork.agents.general.stories import unrelated_opening
from zork.settings import GeneralSettings
from zork.story.files import Story
from zork.story.interpreter import Interpreter

FIRST_FIT, GROWTH = 12, 2.5
"""The network is fitted after this many episodes, and whenever the examples have so multiplied.

Until then the agent tries the forms in their listed order.
"""


class GeneralLearner:
    """The examples so far, and the network that was last fitted to them."""

    def __init__(self, stories: list[Story], settings: GeneralSettings) -> None:
        self.stories, self.settings = stories, settings
        self.rng = np.random.default_rng(settings.seed)
        self.queue = [stories[at].checksum for at in self.rng.permutation(len(stories))]
        """The stories in their turns, less those that have been found unfit."""
        self.rater = Rater.untrained()
        self.start: Rater | None = None
        """The model of ``--init``, from which each fit begins."""
        self.episodes: list[Examples] = []
        self.played: list[str] = []
        """The file name of each episode's story."""
        self.fitted = 0

    @property
    def examples(self) -> int:
        return sum(len(each.outcomes) for each in self.episodes)

    def play_next(self, most: float) -> tuple[int, dict[str, float]]:
        """Label an episode of the next story. Returns its commands and its metrics."""
        if not self.queue:
            raise UserError(
                f"no story in {self.settings.stories} can be trained on: each is related to one "
                "that Jericho supports, or takes no commands; give other stories"
            )
        checksum = self.queue.pop(0)
        story = next((each for each in self.stories if each.checksum == checksum), None)
        if not story:
            raise UserError(f"a story has gone from {self.settings.stories}; put it back")
        with closing(Interpreter(story)) as interpreter:
            opening = unrelated_opening(interpreter, seed := training_seed(self.rng))
        if not opening:
            return 0, {}
        lexicon = Lexicon(story)
        candidates = Candidates if self.fitted or self.start else ListedCandidates
        sandbox = Sandbox(story, opening.state, lexicon)
        agent = GeneralAgent(lexicon, self.rater, seed, candidates)
        examples = collect(sandbox, agent, int(min(self.settings.story_steps, most)))
        if len(examples.outcomes):
            self.episodes.append(examples)
            self.played.append(story.path.name)
        if len(examples.outcomes) or most < self.settings.story_steps:
            self.queue.append(checksum)
        return sandbox.steps, {"rooms": len(agent.atlas.rooms), "examples": self.examples}

    def model(self) -> Tree:
        return self.rater.tree() | {"stories": sorted(set(self.played))}

    def load_model(self, model: Tree) -> None:
        self.rater = self.start = Rater.of(model)
        width, hidden = self.rater.sizes
        if (width, hidden) != (self.settings.embedding, self.settings.hidden):
            raise UserError(f"that model needs --embedding {width} --hidden {hidden}; give those")

    def state(self) -> Tree:
        return {
            "rater": self.rater.tree(),
            "start": self.start and self.start.tree(),
            "episodes": self.episodes,
            "rng": self.rng.bit_generator.state,
        } | {name: getattr(self, name) for name in ("queue", "played", "fitted")}

    def restore(self, state: Tree) -> None:
        self.rater = Rater.of(state["rater"])
        self.start = Rater.of(state["start"]) if state["start"] else None
        self.episodes = [Examples(*each) for each in state["episodes"]]
        self.rng.bit_generator.state = state["rng"]
        self.queue, self.played, self.fitted = state["queue"], state["played"], state["fitted"]


def train(settings: GeneralSettings, stories: list[Story], argv: Arguments) -> Run:
    """Label stories within the limits, and then fit the network once more."""
    learner = GeneralLearner(stories, settings)
    with Training("zork", settings, learner, argv=argv) as training:

        def refit() -> None:
            if learner.examples > learner.fitted and not training.interrupted:
                count = len(set(learner.played))
                learner.rater = fit(learner.episodes, count, settings, learner.start, training.log)
                learner.fitted = learner.examples
                training.keep_best(learner.fitted)
                say(f"Fitted to {learner.fitted:,} commands from {count} stories.")

        while training.proceed():
            steps, metrics = learner.play_next((settings.steps or np.inf) - training.step)
            training.step += steps
            training.log(metrics)
            if len(learner.episodes) >= FIRST_FIT and learner.examples >= GROWTH * learner.fitted:
                refit()
        training.judge_last(refit)
    return training.run
