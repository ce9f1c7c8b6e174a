"""Who is better in each contest, decided and put into plain sentences."""

import itertools
import math
import statistics
from dataclasses import dataclass
from functools import cached_property

from shared.command.report.contenders import Contender, Contest, cautions
from shared.command.report.significance import ALPHA, Difference, compare, fewest_episodes
from shared.results import Interval

MOST_PAIRS = 6
"""With more pairs than this, only the leader's are shown."""
MOST_NAMES = 4


@dataclass
class Pair:
    """Two agents, the higher-scoring first. They have no difference if they share no seed."""

    first: Contender
    second: Contender
    difference: Difference | None

    @property
    def clear(self) -> bool:
        """Whether the first is the better."""
        return bool(self.difference and self.difference.clear)


class Verdict:
    """A winner is better than every other agent, with Bonferroni's allowance for all the pairs."""

    def __init__(self, contest: Contest) -> None:
        self.contest, contenders = contest, contest.contenders
        self.comparisons = math.comb(len(contenders), 2)
        self.alpha = ALPHA / max(self.comparisons, 1)
        common = set.intersection(*(each.episode_seeds for each in contenders))

        def mean(each: Contender) -> float:
            if common:
                return float(each.sample(common).scores.mean())
            return statistics.fmean(each.figures("mean_score"))

        self.ranking = sorted(contenders, key=mean, reverse=True)
        shown = self.comparisons if self.comparisons <= MOST_PAIRS else len(contenders) - 1
        pairs = itertools.islice(itertools.combinations(self.ranking, 2), shown)
        self.pairs = [self._pair(*pair) for pair in pairs]

    @cached_property
    def rates(self) -> bool:
        """Whether the score is just success, and so reads best as a percentage."""
        return all(episode.score == episode.success for episode in self.contest.episodes)

    @property
    def winner(self) -> Contender | None:
        """The agent that is better than all the others, if one is."""
        rivals = len(self.ranking) - 1
        return next((each for each in self.ranking if len(self._beaten(each)) == rivals > 0), None)

    @property
    def headline(self) -> str:
        """The answer, in a sentence."""
        leader = self.winner or self.ranking[0]
        if not self.pairs:
            return f"Only {leader.name} played this, so there is nothing to compare it with."
        if self.winner:
            return f"{leader.name} is better than {_listed(self._beaten(leader))}."
        if not any(pair.difference for pair in self.pairs):
            return "No comparison: these agents share no episode seeds."
        if all(self._too_few(pair.difference) for pair in self.pairs if pair.difference):
            return "No clear winner: there are too few episodes to tell."
        beaten = self._beaten(leader)
        level = [each for each in self.ranking[1:] if each not in beaten]
        if beaten:
            return (
                f"No clear winner: {leader.name} is better than {_listed(beaten)}, "
                f"but not clearly better than {_listed(level)}."
            )
        return f"No clear winner: {leader.name} is not clearly better than {_listed(level)}."

    @property
    def notes(self) -> list[str]:
        """What the answer does and does not say."""
        notes = [note for each in self.ranking for note in cautions(each)]
        lone = [each for each in self.ranking if each.trained and len(each.seeds) == 1]
        if lone and self.pairs:
            notes.append(
                f"With one training seed of {_listed(lone)}, this judges "
                f"{'those models' if lone[1:] else 'that model'}, and not the method: another "
                "seed may do better or worse."
            )
        if self.comparisons > 1 and any(pair.difference for pair in self.pairs):
            notes.append(
                f"{len(self.ranking)} agents make {self.comparisons} pairs, so each difference has "
                f"a {self.confidence} interval. That keeps the chance of any false winner "
                f"within {ALPHA:.0%}."
            )
        return notes

    @property
    def confidence(self) -> str:
        """That of each difference's interval."""
        return f"{100 * (1 - self.alpha):.{1 + math.ceil(-math.log10(self.alpha))}g}%"

    def conclusion(self, pair: Pair) -> str:
        """What one pair shows, in a few words."""
        if pair.clear:
            return f"{pair.first.name} is better than {pair.second.name}"
        state = "no clear difference" if pair.difference else "not compared"
        return f"{pair.first.name} and {pair.second.name}: {state}"

    def evidence(self, pair: Pair) -> str:
        """The figures behind a conclusion."""
        if not (found := pair.difference):
            return "They share no episode seed. Play both with the same --seed and --episodes."
        episodes = f"{found.count:,} shared episode{'s' * (found.count > 1)}"
        first, second = (f"{m:.1%}" if self.rates else self.amount(m) for m in found.means)
        text = f"{'Success' if self.rates else 'Score'} {first} against {second} on {episodes}"
        if found.ties == found.count:
            text += ": they tie in every one."
        else:
            text += f": a lead of {self.amount(found.mean)}{' percentage points' * self.rates}"
            if found.episodes.interval:
                text += f" ({self._interval(found.episodes.interval)})."
            else:
                text += "." if self._too_few(found) else " in every one."
        if self._too_few(found):
            return f"{text} It takes at least {fewest_episodes(self.alpha)} episodes to tell."
        if not found.episodes.clear and found.ties < found.count:
            text += (
                f" Ahead in {found.wins:,} and behind in {found.losses:,}, which could be luck; "
                "more episodes may tell."
            )
        if across := found.training_seeds:
            counts = [str(len(each.seeds)) for each in (pair.first, pair.second) if each.trained]
            text += f" Across training seeds ({' against '.join(counts)})"
            if found.episodes.clear:
                text += ", the lead holds" if across.clear else ", the lead could be luck"
            spread = self._interval(across.interval) if across.interval else "all score the same"
            text += f": {spread}."
            if found.episodes.clear and not across.clear:
                text += " More training seeds may tell."
        return text

    def amount(self, value: float) -> str:
        """A score or a difference, for people."""
        if self.rates:
            return f"{100 * value:.1f}"
        return f"{value:,.1f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"

    def bounded(self, interval: Interval) -> Interval:
        """The interval of a difference, cut to what the score's range allows."""
        ranges = [result.score_range for each in self.ranking for result in each.results]
        widest = 1 if self.rates else max(high - low for low, high in ranges)
        return max(interval[0], -widest), min(interval[1], widest)

    def _interval(self, interval: Interval) -> str:
        low, high = map(self.amount, self.bounded(interval))
        return f"{self.confidence} interval {low} to {high}"

    def _pair(self, first: Contender, second: Contender) -> Pair:
        if not (shared := first.episode_seeds & second.episode_seeds):
            return Pair(first, second, None)
        ours, theirs = first.sample(shared), second.sample(shared)
        if ours.scores.mean() < theirs.scores.mean():
            return Pair(second, first, compare(theirs, ours, self.alpha))
        return Pair(first, second, compare(ours, theirs, self.alpha))

    def _beaten(self, contender: Contender) -> list[Contender]:
        return [pair.second for pair in self.pairs if pair.clear and pair.first is contender]

    def _too_few(self, difference: Difference) -> bool:
        return difference.count < fewest_episodes(self.alpha)


class Answer:
    """What a report opens with: each contest's title and verdict, and what was left out."""

    def __init__(self, contests: list[Contest], notes: list[str]) -> None:
        self.verdicts = [(contest.title(contests), Verdict(contest)) for contest in contests]
        self.notes, self.obstacle = notes, ""
        if not contests:
            self.obstacle = "No comparison: there is no result to compare."
        elif contests[1:] and not any(verdict.pairs for _, verdict in self.verdicts):
            self.obstacle = "No comparison: no two agents played under the same conditions."
        elif contests[1:]:
            self.notes = ["Agents are compared only under the same conditions.", *notes]

    def __str__(self) -> str:
        paragraphs = [self.obstacle] if self.obstacle else []
        for title, verdict in self.verdicts:
            lines = [verdict.headline, f"Played: {title}."]
            for pair in verdict.pairs:
                conclusion = f"{verdict.conclusion(pair)}. " if verdict.pairs[1:] else ""
                lines.append(conclusion + verdict.evidence(pair))
            paragraphs.append("\n  ".join([*lines, *verdict.notes]))
        return "\n".join([*paragraphs, *self.notes])


def _listed(contenders: list[Contender]) -> str:
    *names, last = (each.name for each in contenders)
    if len(contenders) > MOST_NAMES:
        names, last = names[: MOST_NAMES - 1], f"{len(contenders) - MOST_NAMES + 1} others"
    return f"{', '.join(names)} and {last}" if names else last
