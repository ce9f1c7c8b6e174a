"""Determinisation: turning what side 0 knows into one whole battle that it could be in.

The foe's unseen members and moves are drawn as its kind of team is dealt, given what it has shown.
"""

import numpy as np

from pokemon.battle.dex import MOVES, Effect, Status
from pokemon.battle.sim import sets
from pokemon.battle.sim.compiled import rule
from pokemon.battle.sim.estimates import hp_steps, shown_hp
from pokemon.battle.sim.generator import (
    AVERAGE_DV,
    EVERY_STAT,
    LEARNABLE,
    LEARNABLE_COUNT,
    LEVEL_FACTOR,
    LEVEL_MOVES,
    WILD_SHARE,
    draw_full_strength,
    draw_member,
    knows,
    latest_moves,
    set_stats,
)
from pokemon.battle.sim.state import (
    LONGEST_SLEEP,
    REST_TURNS,
    SLOTS,
    Battle,
    Lock,
    Mon,
    active,
    full_pp,
    make_ready,
    restate,
    roll,
    uniform,
)
from pokemon.battle.sim.turn import legal_actions

_LOCKS = {lock.name: lock for lock in Lock} | {"VANISH": Lock.CHARGE}
LOCK_OF = np.array([_LOCKS.get(Effect(effect).name, Lock.NONE) for effect in MOVES["effect"]])
FIRST_WITH_LOCK = np.array([np.argmax(lock == LOCK_OF) for lock in Lock])
TURNS_LEFT = 50
"""A battle outside the simulator does not end at its turn limit."""


@rule
def determinise(battle: Battle) -> None:
    """Fill in a battle from ``observations.recall``, with its own generator."""
    other, level, met = battle.sides[1], 0.0, 0
    wild = _has_wild_moves(battle)
    for member in range(other.size):
        mon = other.team[member]
        if mon.seen:
            level, met = level + mon.level / _usual_level(battle, mon.own_species), met + 1
            _complete(battle, mon, wild)
    for member in range(other.size):
        if not other.team[member].seen:
            if battle.full_strength:
                draw_full_strength(battle, other, member, level / met)
            else:
                while not draw_member(battle, other, member, level / met, wild):
                    pass
            make_ready(other.team[member], 1, battle.full_strength)
    for side in range(2):
        for member in range(battle.sides[side].size):
            _draw_counters(battle, battle.sides[side].team[member], active(battle, 1 - side))
    battle.turn = min(battle.turn, battle.turn_limit - TURNS_LEFT)
    other.legal = legal_actions(battle, 1)


@rule
def _usual_level(battle: Battle, species: int) -> float:
    if battle.full_strength:
        return 1.0 * sets.LEVEL[species]
    return 1.0 if battle.in_game else LEVEL_FACTOR[species]


@rule
def _has_wild_moves(battle: Battle) -> bool:
    """Most of the game's own teams have. Two generated ones both have or neither, so ours tells."""
    if battle.in_game:
        return roll(battle, WILD_SHARE) > 0
    own = battle.sides[0]
    for member in range(own.size):
        for move in own.team[member].own_moves:
            by_level = not move
            for learned in LEVEL_MOVES[own.team[member].own_species, :, 1]:
                by_level |= learned == move
            if not by_level:
                return False
    return True


@rule
def _complete(battle: Battle, mon: Mon, wild: bool) -> None:
    """Give a foe that has been met its moves, its stats and an HP that looks the same."""
    _draw_moves(battle, mon, wild)
    shown, own = mon.hp, battle.sides[0]
    varies = own.assumed_dv == AVERAGE_DV and not battle.in_game
    dvs = roll(battle, 1 << 16) if varies else own.assumed_dv * EVERY_STAT
    set_stats(mon, dvs, own.assumed_effort)
    if shown:
        steps = hp_steps(battle)
        spread = roll(battle, mon.max_hp) - battle.full_strength * mon.max_hp
        mon.hp = min(max((shown * mon.max_hp + spread) // steps, 1), mon.max_hp)
        while shown_hp(battle, mon) < shown and mon.hp < mon.max_hp:
            mon.hp += 1
    for index in range(4):
        mon.own_pp[index] = full_pp(mon.own_moves[index], battle.full_strength)
        if not mon.transformed:
            mon.unstaged[index], mon.moves[index] = mon.own_stats[index], mon.own_moves[index]
        mon.pp[index] = 5 * (mon.moves[index] > 0) if mon.transformed else mon.own_pp[index]
    restate(mon, mon.unstaged, mon.penalties)
    mon.selected = mon.last_used


@rule
def _draw_moves(battle: Battle, mon: Mon, wild: bool) -> None:
    """The moves that it has shown keep their slots."""
    species = mon.own_species
    first, end = sets.FIRST_SET[species], sets.FIRST_SET[species + 1]
    if battle.full_strength and first < end:
        chosen, total = first, 0.0
        for candidate in range(first, end):  # Reservoir sampling, by weight.
            weight = sets.posterior_weight(mon, candidate)
            total += weight
            chosen = candidate if uniform(battle) * total < weight else chosen
        for slot in range(SLOTS):
            mon.own_moves[slot] = sets.SET_MOVES[chosen, slot]
        _keep_revealed(mon)
        return
    latest_moves(mon)
    for move in mon.revealed:
        wild &= not move or knows(mon, move)
    if wild:
        _keep_revealed(mon)
        return
    for slot in range(SLOTS):
        mon.own_moves[slot] = mon.revealed[slot]
    for slot in range(SLOTS):
        for _ in range(2 * SLOTS):
            if not mon.own_moves[slot]:
                move = LEARNABLE[species, roll(battle, LEARNABLE_COUNT[species, mon.level])]
                mon.own_moves[slot] = 0 if knows(mon, move) else move


@rule
def _keep_revealed(mon: Mon) -> None:
    """Swap each move that it has shown into its slot, or else put it there."""
    for slot in range(SLOTS):
        if mon.revealed[slot]:
            for other in range(SLOTS):
                if mon.own_moves[other] == mon.revealed[slot]:
                    mon.own_moves[other] = mon.own_moves[slot]
            mon.own_moves[slot] = mon.revealed[slot]


@rule
def _draw_counters(battle: Battle, mon: Mon, foe: Mon) -> None:
    """How long each thing lasts is hidden from both players."""
    if mon.status == Status.SLEEP:
        left = max((REST_TURNS if mon.rested else LONGEST_SLEEP) - mon.slept, 1)
        mon.sleep_turns = left if mon.rested else 1 + roll(battle, left)
    mon.confusion_turns *= 1 + roll(battle, 4)
    mon.disabled_turns *= 1 + roll(battle, 6)
    mon.substitute *= mon.max_hp // 4 + 1
    mon.lock_turns, mon.lock_accuracy = 1 + roll(battle, 2), 255
    if mon.lock and LOCK_OF[mon.lock_move] != mon.lock:  # The game's memory may not have said.
        mon.lock_move = FIRST_WITH_LOCK[mon.lock]
        for move in mon.moves:
            mon.lock_move = move if LOCK_OF[move] == mon.lock else mon.lock_move
    mon.lock_damage = foe.max_hp // 16 if mon.lock == Lock.TRAP else 0
