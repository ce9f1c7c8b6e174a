"""What a player knows in a battle, in plain Python, and the observation that it amounts to.

Species are Pokédex numbers and moves are the cartridge's ids: see ``pokemon.battle.dex``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pokemon.battle.dex import MOVES, SPECIES, Status
from pokemon.battle.sim.engine import legal_mask, start
from pokemon.battle.sim.estimates import BAR_PIXELS
from pokemon.battle.sim.features import observe
from pokemon.battle.sim.state import (
    BATTLE,
    SLOTS,
    TEAM,
    TURN_LIMIT,
    Lock,
    Mon,
    apply_penalty,
    staged,
    stat_value,
)

AVERAGE_DV = 8
ONLY_ROW = np.zeros(1, np.int64)
"""The ``rows`` of an array of one battle."""


@dataclass
class Member:
    """One of the player's own Pokémon. What is left out is taken as average or full."""

    species: int
    level: int
    moves: Sequence[int]
    """One to four, in the menu's order."""
    hp: int | None = None
    max_hp: int | None = None
    pp: Sequence[int] | None = None
    status: Status = Status.NONE
    stats: Sequence[int] | None = None
    """Attack, Defense, Speed and Special as the summary shows them, without stages."""


@dataclass
class Foe:
    """The Pokémon that the player faces."""

    species: int
    level: int
    hp_share: float = 1.0
    status: Status = Status.NONE
    moves: Sequence[int] = ()
    """Those that it has been seen to use."""
    disabled: bool = False
    """Whether one of its moves is disabled."""


@dataclass
class Condition:
    """What has happened to a Pokémon since it came out."""

    stages: Sequence[int] = (0, 0, 0, 0, 0, 0)
    """From -6 to 6, in the order of ``dex.Stat``."""
    confused: bool = False
    seeded: bool = False
    substitute: bool = False
    reflect: bool = False
    light_screen: bool = False
    recharging: bool = False
    invulnerable: bool = False
    mist: bool = False
    focused: bool = False
    lock: Lock = Lock.NONE
    """The move of several turns that it is in the middle of."""
    toxic: int = 0
    """0, or after Toxic 1 more than the times that it has been hurt by it."""


@dataclass
class Knowledge:
    """Everything that goes into one decision."""

    team: Sequence[Member]
    foe: Foe
    active: int = 0
    """The place in ``team`` of the one that is out. At 0 HP, it must be replaced."""
    condition: Condition = field(default_factory=Condition)
    foe_condition: Condition = field(default_factory=Condition)
    foe_reserves: int = 0
    """How many more the opponent can send out."""
    disabled_slot: int | None = None
    can_pick_move: bool = True
    """False while trapped, trapping or biding. Sleep, freezing and PP are worked out."""
    can_switch: bool = True
    turn: int = 0
    """How many turns have been played."""


@dataclass
class Choice:
    """A decision. With neither ``move`` nor ``member``, choose FIGHT and the game does the rest."""

    move: int | None
    """The slot of the move to use, from 0."""
    member: int | None
    """The place in the team of the Pokémon to send out, from 0."""
    label: str
    ratings: dict[str, float]
    """Every legal choice, by its label."""


def stats_of(
    species: int, level: int, dvs: Sequence[int], efforts: Sequence[int] = (0,) * 5
) -> tuple[int, list[int]]:
    """The HP and the four other stats. ``dvs`` and ``efforts`` have HP's first."""
    bases = int(SPECIES[species]["hp"]), *SPECIES[species]["stats"].tolist()
    hp, *stats = map(stat_value, bases, [level] * 5, dvs, efforts)
    return hp + level + 5, stats


def set_team(battles: np.ndarray, side: int, team: Sequence[Member]) -> None:
    """Give a side this team in every battle. ``engine.start`` then begins them at full health."""
    if not 1 <= len(team) <= TEAM:
        raise ValueError(f"a team has 1 to {TEAM} members, not {len(team)}")
    battles["sides"]["size"][:, side] = len(team)
    battles["sides"]["team"][:, side] = 0
    for place, member in enumerate(team):
        if not 0 < member.species < len(SPECIES) or not 1 <= member.level <= 100:
            raise ValueError(f"no species {member.species} at level {member.level}")
        if len(member.moves) > SLOTS or not all(0 <= move < len(MOVES) for move in member.moves):
            raise ValueError(f"{list(member.moves)} are not up to {SLOTS} moves")
        mons = battles["sides"]["team"][:, side, place]
        hp, stats = stats_of(member.species, member.level, [AVERAGE_DV] * 5)
        mons["own_species"], mons["level"] = member.species, member.level
        mons["max_hp"] = member.max_hp or hp
        mons["own_stats"] = stats if member.stats is None else member.stats
        mons["own_moves"] = _padded(member.moves)


def _padded(values: Sequence[int]) -> np.ndarray:
    return np.array([*values, *[0] * SLOTS][:SLOTS])


def observe_knowledge(known: Knowledge, network: str = "shared") -> tuple[np.ndarray, np.ndarray]:
    """The observation and the action mask that the environment would give."""
    battles = to_battle(known)
    return observe(battles, ONLY_ROW, 0, network)[0], legal_mask(battles, ONLY_ROW, 0)[0]


def to_battle(knowledge: Knowledge, seed: int = 0) -> np.ndarray:
    """An array of one battle in which side 0 knows just this."""
    battles, known_foe = np.zeros(1, BATTLE), knowledge.foe
    foe_member = Member(known_foe.species, known_foe.level, known_foe.moves[:SLOTS])
    set_team(battles, 0, knowledge.team)
    set_team(battles, 1, [foe_member] * min(1 + knowledge.foe_reserves, TEAM))
    start(battles, ONLY_ROW, np.array([seed]))
    battles["turn"], battles["turn_limit"] = min(knowledge.turn, TURN_LIMIT - 1), TURN_LIMIT
    ours, theirs = battles["sides"][0].view(np.recarray)
    ours.active, ours.assumed_dv = knowledge.active, AVERAGE_DV

    for mon, member in zip(ours.team.view(np.recarray), knowledge.team, strict=False):
        mon.hp = mon.max_hp if member.hp is None else min(member.hp, mon.max_hp)
        mon.pp = mon.pp if member.pp is None else _padded(member.pp) * (mon.moves > 0)
        mon.status = member.status
        _apply(mon, Condition())
    mon, foe = ours.team.view(np.recarray)[knowledge.active], theirs.team.view(np.recarray)[0]
    foe.max_hp, foe.hp = BAR_PIXELS, np.ceil(np.clip(known_foe.hp_share, 0, 1) * BAR_PIXELS - 1e-6)
    foe.hp = max(foe.hp, 1)
    foe.status, foe.revealed = known_foe.status, foe.moves
    foe.disabled_turns = known_foe.disabled
    _apply(mon, knowledge.condition)
    _apply(foe, knowledge.foe_condition)

    moves = mon.pp > 0
    if knowledge.disabled_slot is not None:
        moves[knowledge.disabled_slot] = False
    moves &= knowledge.can_pick_move and mon.hp > 0
    moves &= mon.status not in (Status.SLEEP, Status.FREEZE)
    switches = ours.team["hp"] > 0
    switches[knowledge.active] = False
    switches &= knowledge.can_switch or not mon.hp
    passes = not moves.any() and (mon.hp > 0 or not switches.any())
    ours.legal = sum(int(legal) << bit for bit, legal in enumerate([*moves, *switches, passes]))
    return battles


def _apply(mon: Mon, condition: Condition) -> None:
    mon.stages = np.clip(condition.stages, -6, 6)
    mon.stats = [staged(int(mon.unstaged[stat]), mon.stages[stat]) for stat in range(4)]
    apply_penalty(mon)
    mon.confusion_turns, mon.substitute = condition.confused, condition.substitute
    mon.seeded, mon.recharging = condition.seeded, condition.recharging
    mon.reflect, mon.light_screen = condition.reflect, condition.light_screen
    mon.invulnerable, mon.lock, mon.toxic = condition.invulnerable, condition.lock, condition.toxic
    mon.mist, mon.focused = condition.mist, condition.focused
