"""Generation 1's damage formula, accuracy and critical hits."""

from pokemon.battle.dex import CHART, SPECIES, Effect, Stat, Type
from pokemon.battle.sim.compiled import rule
from pokemon.battle.sim.state import STAGE_PERCENT, Mon, Move, has_type

LOWEST_ROLL, HIGHEST_ROLL = 217, 255
CONFUSION_POWER = 40


@rule
def effectiveness(kind: int, target: Mon) -> int:
    """The type chart's factor, in quarters."""
    second = 2 if target.types[0] == target.types[1] else CHART[kind, target.types[1]]
    return CHART[kind, target.types[0]] * second


@rule
def _base_damage(level: int, power: int, attack: int, defense: int, explodes: bool) -> int:
    if attack > 255 or defense > 255:  # The cartridge squeezes both into a byte.
        attack, defense = max(attack // 4 % 256, 1), max(defense // 4 % 256, 1)
    if explodes:
        defense = max(defense // 2, 1)
    return min((2 * level // 5 + 2) * power * attack // (defense * 50), 997) + 2


@rule
def confusion_damage(user: Mon, foe: Mon) -> int:
    """A typeless hit on its own Defense, which the foe's Reflect doubles: the cartridge's slip."""
    defense = user.stats[Stat.DEFENSE.value] * (1 + foe.reflect)
    return _base_damage(user.level, CONFUSION_POWER, user.stats[Stat.ATTACK.value], defense, False)


@rule
def top_damage(user: Mon, foe: Mon, kind: int, power: int, critical: bool, explodes: bool) -> int:
    """The damage at the highest roll. A critical hit ignores stages, ailments and screens."""
    special = kind >= Type.FIRE
    offence = Stat.SPECIAL.value if special else Stat.ATTACK.value
    guard = Stat.SPECIAL.value if special else Stat.DEFENSE.value
    if critical:
        level, attack, defense = 2 * user.level, user.own_stats[offence], foe.own_stats[guard]
    else:
        screened = foe.light_screen if special else foe.reflect
        level, attack, defense = user.level, user.stats[offence], foe.stats[guard] * (1 + screened)
    damage = _base_damage(level, power, attack, defense, explodes)
    if has_type(user, kind):
        damage += damage // 2
    damage = damage * CHART[kind, foe.types[0]] // 2
    if foe.types[1] != foe.types[0]:
        damage = damage * CHART[kind, foe.types[1]] // 2
    return damage


@rule
def rolled_damage(top: int, roll: int) -> int:
    """The damage at a roll from ``LOWEST_ROLL`` to ``HIGHEST_ROLL``."""
    return top * roll // HIGHEST_ROLL if top > 1 else top


@rule
def critical_chance(user: Mon, move: Move) -> int:
    """Out of 256. Focus Energy quarters it, as it does by mistake on the cartridge."""
    half = SPECIES[user.species].stats[Stat.SPEED.value] // 2
    chance = half // 2 if user.focused else min(2 * half, 255)
    return min(4 * chance, 255) if move.high_critical else chance // 2


@rule
def classic_critical_chance(user: Mon, move: Move) -> int:
    """Out of 512, under the classic rules."""
    return min(SPECIES[user.species].stats[Stat.SPEED.value] * (1 + 7 * move.high_critical), 512)


@rule
def hit_chance(user: Mon, foe: Mon, accuracy: int) -> int:
    """Out of 256, after stages. It is 255 at best, so even a sure move may miss."""
    accuracy = accuracy * STAGE_PERCENT[6 + user.stages[Stat.ACCURACY.value]] // 100
    return min(max(accuracy * STAGE_PERCENT[6 - foe.stages[Stat.EVASION.value]] // 100, 1), 255)


@rule
def set_damage(user: Mon, foe: Mon, move: Move) -> int:
    """The damage of an attack that has no power and no random roll."""
    if move.effect == Effect.KNOCKOUT:
        return 65535
    if move.effect == Effect.SUPER_FANG:
        return max(foe.hp // 2, 1)
    return user.level if move.effect == Effect.LEVEL_DAMAGE else move.amount
