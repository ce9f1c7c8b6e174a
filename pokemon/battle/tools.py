"""The battle commands of ``python -m pokemon.tools``."""

import statistics
from pathlib import Path
from typing import Annotated

import msgspec

from pokemon.battle.settings import Rules, TeamSize, check_rules
from shared.errors import UserError, say
from shared.files import check_output, write_text
from shared.settings import FIRST_UNUSED_SEED

MOST_PLAYERS = 16


def tournament(
    players: list[str],
    rules: Rules = "gen1",
    team_size: TeamSize | None = None,
    battles: Annotated[int, msgspec.Meta(ge=2, le=100_000)] = 2000,
    seed: Annotated[int, msgspec.Meta(ge=0, le=2_000_000_000)] = FIRST_UNUSED_SEED,
    picture: Path | None = None,
    json: Path | None = None,
) -> None:
    """Rate battle models and baselines against each other, and print the cross table.

    Args:
        players: Two or more of random, greedy, shipped models' names and run folders.
        rules: Which rules they play by.
        team_size: Pokémon a side. By default 6, or 1 under classic rules.
        battles: How many each two players fight, in pairs from both sides.
        seed: The first match-up's seed.
        picture: Draw the cross table to this .png, .svg or .pdf file.
        json: Write the ratings and the table to this file.
    """
    size = team_size or (1 if rules == "classic" else 6)
    check_rules(rules, size)
    if not 2 <= len(set(players)) == len(players) <= MOST_PLAYERS:
        raise UserError(f"a tournament takes 2 to {MOST_PLAYERS} different players; check the list")
    if "dummy" in players:
        raise UserError("the dummy never attacks, so it cannot be rated; leave it out")
    if json:
        check_output(json)
    if picture:
        check_output(picture, ".png", ".svg", ".pdf")
    from pokemon.battle.batch import Format
    from pokemon.battle.policies import find_strategy
    from pokemon.battle.tournament import cross_table, draw_cross_table, hold_tournament

    strategies = [find_strategy(player) for player in players]
    for strategy in strategies:
        check_rules(rules, size, strategy.network_kind)
    names = [Path(player).resolve().name for player in players]
    names = names if len(set(names)) == len(names) else players

    standings = hold_tournament(strategies, Format(rules, size), battles // 2, seed)
    title = f"Simulator, {rules} rules, {size}v{size}, {battles // 2 * 2:,} battles a pairing"
    say(f"{title}. Cells hold the row's share of the points.\n\n{cross_table(names, standings)}")
    if json:
        shares = standings.shares.tolist()  # msgspec writes the diagonal's NaN as null.
        result = {"format": 1, "ran_on": title, "players": names, "shares": shares}
        result |= {"elo": standings.ratings.tolist(), "elo_ci95": standings.intervals.tolist()}
        write_text(json, msgspec.json.encode(result).decode() + "\n")
    if picture:
        draw_cross_table(names, standings, title, picture)


def conformance(record: Path | None = None) -> None:
    """Compare the battle simulator with figures recorded from Pokémon Showdown's engine.

    Args:
        record: First record them again, with the @pkmn/sim that npm installed in this folder.
    """
    from pokemon.battle import conformance as showdown

    if record:
        check_output(showdown.REFERENCE)
        showdown.record(record)
    ranges = showdown.compare_damage()
    differing = [
        f"{name}: {ours}, Showdown {theirs}" for name, ours, theirs in ranges if ours != theirs
    ]
    say(f"damage: {len(ranges) - len(differing)} of {len(ranges)} ranges are equal")
    effects, match_ups = map(showdown.compare_figures, ("effects", "match_ups"))
    wins = [each for each in match_ups if each.figure == "win"]
    lengths = [each for each in match_ups if each.figure == "turns"]
    for label, figures in (("effects", effects), ("win rates", wins), ("lengths", lengths)):
        inside = statistics.fmean(abs(each.z) < 1.96 for each in figures)
        say(
            f"{label}: {len(figures)} figures, {inside:.1%} within 1.96 standard errors, "
            f"the furthest at {max(abs(each.z) for each in figures):.1f}"
        )
    for label, figures in (("win rate", wins), ("length in turns", lengths)):
        ours, theirs = (
            statistics.fmean(getattr(each, who) for each in figures) for who in ("ours", "showdown")
        )
        say(f"mean {label}: {ours:.4g}, Showdown {theirs:.4g}")
    differing += [
        f"{each.trial}: {each.figure} {each.ours:.4g}, Showdown {each.showdown:.4g}"
        for each in effects + match_ups
        if abs(each.z) > showdown.Z_LIMIT
    ]
    for line in differing:
        say(f"differs: {line}")
