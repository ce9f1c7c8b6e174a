"""Playing battles in the simulator: watched one turn at a time, or many at once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pokemon.battle.arena import CHUNK, ONLY_PASS, Format, play_series
from pokemon.battle.policies import (
    ONLY_ROW,
    ModelPolicy,
    Policy,
    battle_settings,
    load_policy,
    shipped_model,
)
from pokemon.battle.settings import BattlePlaySettings, check_rules
from pokemon.battle.sim.engine import step
from pokemon.battle.sim.state import TEAM, Outcome
from pokemon.battle.teams import read_team
from pokemon.battle.telling.log import action_labels, fighter, narrate, summary
from pokemon.battle.telling.picture import draw_battle
from shared.errors import UserError, say
from shared.evaluation import Episode, play_episodes, rate_interval, report
from shared.runs import Run
from shared.view import View
from shared.window import Window

FRAMES_A_SECOND = 4
"""A turn shows the choice for two frames, and then a sentence a frame."""
BANNERS = {"win": "Won", "loss": "Lost", "draw": "Draw", "illegal": "Illegal move"}


@dataclass
class Match:
    """Who plays whom, and in what kind of battle."""

    kind: Format
    policy: Policy
    opponent: Policy
    opponent_name: str

    @property
    def description(self) -> str:
        """Such as "gen1 rules, 6v6, against greedy"."""
        ours, theirs = (len(team) if team else self.kind.team_size for team in self.kind.teams)
        rules = f"{self.kind.rules}{' in-game' * self.kind.in_game} rules"
        return f"{rules}, {ours}v{theirs}, against {self.opponent_name}"


def arrange(settings: BattlePlaySettings) -> Match:
    """Settle what the flags leave open, from the model and the team files."""
    if settings.model and settings.policy != "model":
        raise UserError(f"--policy {settings.policy} uses no model; drop --model or --policy")
    paths = settings.team, settings.opponent_team
    ours, theirs = (read_team(path) if path else None for path in paths)
    trained = settings.model and battle_settings(Run.open(settings.model, "pokemon"))
    rules = settings.rules or (trained.rules if trained else "gen1")
    if rules == "classic" and (ours or theirs):
        raise UserError("team files are played under Generation 1's rules; use --rules gen1")
    usual = 1 if rules == "classic" else trained.team_size if trained else TEAM
    size = settings.team_size or max(len(ours or ()), len(theirs or ())) or usual
    name = settings.opponent or ("random" if rules == "classic" else "greedy")
    check_rules(rules, size, trained.network if trained else "shared", name, settings.in_game)
    if settings.agent != "ppo" and (settings.policy != "model" or trained or rules == "classic"):
        raise UserError("--agent picks among the shipped gen1 models, and none is playing; drop it")
    if ours and theirs and size != max(len(ours), len(theirs)):
        raise UserError("two team files give both teams' sizes; drop --team-size")

    model = settings.model or shipped_model(rules, size, settings.agent)
    policy = load_policy(settings.policy, model)
    opponent = policy if name == "self" else load_policy(name)
    if isinstance(opponent, ModelPolicy):
        check_rules(rules, size, opponent.settings.network)
    kind = Format(
        rules, size, dummy=name == "dummy", teams=(ours, theirs), in_game=settings.in_game
    )
    return Match(kind, policy, opponent, Path(name).resolve().name)


def play(settings: BattlePlaySettings) -> None:
    """Play the battles that the flags ask for, and report."""
    match = arrange(settings)
    log = settings.log or (settings.episodes == 1 and not settings.loop)
    with Window(f"Pokémon battle: {match.description}", settings, FRAMES_A_SECOND) as window:
        if window.watched or log or settings.loop:
            episodes = play_episodes(settings, lambda seed: _watch(match, seed, window, log))
        else:
            batched = _play_in_batches(match, settings.seed + np.arange(settings.episodes))
            episodes = play_episodes(settings, lambda _: next(batched))
    tally = _tally(episodes)
    report(
        settings,
        episodes,
        game="pokemon",
        task="battle",
        backend="sim",
        policy=settings.policy,
        ran_on=f"the simulator ({match.description})",
        run=match.policy.run,
        score_range=(0, 1),
        extra={"rules": match.kind.rules, "opponent": match.opponent_name} | tally,
    )
    if tally["decided_ci95"]:
        low, high = tally["decided_ci95"]
        counts = ", ".join(f"{count} {name}" for name, count in tally["outcomes"].items())
        say(
            f"{counts}: won {tally['decided_rate']:.1%} ({100 * low:.1f} to {100 * high:.1f}) "
            "of decided battles"
        )


def _play_in_batches(match: Match, seeds: np.ndarray) -> Iterator[Episode]:
    """Each seed's battle in turn, so that a stop loses only the batch that is being played."""
    for first in range(0, len(seeds), CHUNK):
        batch = seeds[first : first + CHUNK]
        outcomes, decisions = play_series(match.kind, batch, match.policy, match.opponent)
        yield from map(_episode, batch.tolist(), outcomes.tolist(), decisions.tolist())


def _episode(seed: int, outcome: int, decisions: int) -> Episode:
    won = outcome == Outcome.WIN
    return Episode(seed, int(won), won, decisions, {"outcome": Outcome(outcome).name.lower()})


def _tally(episodes: Sequence[Episode]) -> dict[str, Any]:
    """The count of each outcome, and the wins' share of all but the draws."""
    counts = Counter(episode.details["outcome"] for episode in episodes)
    decided = len(episodes) - counts["draw"]
    return {
        "outcomes": {name: counts[name] for name in BANNERS},
        "decided_rate": counts["win"] / decided if decided else None,
        "decided_ci95": list(rate_interval(counts["win"], decided)) if decided > 1 else None,
    }


def _watch(match: Match, seed: int, window: Window, log: bool) -> Episode:
    """One battle, told turn by turn. It goes as the same seed does in a batch."""
    battles = match.kind.deal(np.array([seed]))
    battle, policy, decisions = battles[0], match.policy, 0
    lines: list[str] = []
    view = View(ratings_title=policy.ratings_title, probabilities=policy.probabilities)

    def show() -> None:
        if window.watched:
            view.picture = draw_battle(battle, lines)
            window.show(view)

    while battle["outcome"] == Outcome.UNDECIDED:
        ours, theirs = fighter(battle, 0), fighter(battle, 1)
        heading = f"Turn {battle['turn'] + 1}" if ours["hp"] and theirs["hp"] else "Turn's end"
        told = [f"{heading}: {summary(ours)}  vs  {summary(theirs)}"]
        ratings, labels = policy.rate(battles, ONLY_ROW, 0)[0], action_labels(battle, 0)
        action = policy.choose(battles, ONLY_ROW, 0)
        view.ratings, view.chosen = {}, [labels[action[0]]]
        if battle["sides"][0]["legal"] != ONLY_PASS:
            decisions += 1
            view.ratings = {
                labels[each]: ratings[each] for each in np.flatnonzero(np.isfinite(ratings))
            }
            rated = (
                f"{'>' * (label in view.chosen)}{label} {rating:.2f}"
                for label, rating in view.ratings.items()
            )
            told.append(f"  {policy.ratings_title}: {' | '.join(rated)}")
        view.status = [f"Simulator, seed {seed}", heading]
        lines += [heading] if ours["hp"] and theirs["hp"] else []
        for _ in range(2 if view.ratings else 0):
            show()

        step(battles, ONLY_ROW, action, match.opponent.choose(battles, ONLY_ROW, 1))
        for sentence in narrate(battle):
            lines.append(sentence)
            told.append(f"    {sentence}")
            show()
        if log:
            say("\n".join(told))
    episode = _episode(seed, int(battle["outcome"]), decisions)
    if log:
        say(f"{BANNERS[episode.details['outcome']]} after {battle['turn']} turns.")
    window.hold(BANNERS[episode.details["outcome"]])
    return episode
