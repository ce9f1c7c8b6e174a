"""What every game's view explains: the reward's terms, the return, the value and the tally."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from shared.results import Episode


@dataclass
class Scoreboard:
    """The episode loop fills it in, and the window draws it."""

    rewards: Mapping[str, float] = field(default_factory=dict)
    """The last step's terms."""
    totals: Counter[str] = field(default_factory=Counter)
    """Each term's sum over the episode."""
    episode_return: float = 0.0
    value: float | None = None
    """The return that the policy expects from the state that it last saw."""
    assisted: bool = False
    """Whether a person has taken over during this episode."""
    model_step: int | None = None
    episodes: int = 0
    successes: int = 0
    total_score: float = 0.0

    def start(self) -> None:
        """An episode begins."""
        self.rewards, self.totals, self.episode_return = {}, Counter(), 0.0
        self.value, self.assisted = None, False

    def add_step(self, reward: float, terms: Mapping[str, float]) -> None:
        """A step has been taken."""
        self.rewards = terms
        self.totals.update({name: float(term) for name, term in terms.items() if term})
        self.episode_return += reward

    def add_episode(self, episode: Episode) -> None:
        """An episode has ended."""
        self.episodes += 1
        self.successes += bool(episode.success)
        self.total_score += episode.score
        if self.assisted:
            episode.details["assisted"] = True

    @property
    def tally(self) -> str:
        """The episodes so far, in words."""
        if not self.episodes:
            return "First episode"
        mean = self.total_score / self.episodes
        return f"{self.successes} of {self.episodes} succeeded, mean score {mean:.3g}"
