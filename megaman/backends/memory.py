"""Every address that we read or write, and the typed state made from them.

The practice cartridge keeps its variables at the same addresses as Mega Man.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

Ram = bytes | np.ndarray
"""The console's 2 KB."""

CAMERA = 0x1A
"""Two bytes: x, and then the screen."""
TRANSITION = 0x26
PROBES = 0x2A
"""Three bytes: what the player is touching."""
STAGE = 0x31
BOSS_STATE = 0x3E
BOSS_MOVES = 0x3F
"""The Yellow Devil counts the pieces of itself that it has thrown."""
RANDOM = 0x46
INVINCIBLE = 0x55
BOSS_FLASH = 0x56
WEAPONS = 0x5D
WEAPON = 0x5F
"""The one in hand or, while the menu is open, the cursor's place."""
FIRING = 0x60
BUTTONS_FORCED = 0x68
HEALTH = 0x6A
"""The energy of each weapon after the buster follows it."""
LIVES = 0xA6
BOSS = 0xAC
"""Which one is being fought, or was fought last."""
TELEPORTING = 0xB0
TALLY = 0xBB
"""The points for a cleared stage are being counted."""
MENU_ICON = 0x2E8
"""The sprites of the icon that only the weapon menu shows."""
FIXTURES = 0x721
"""The stage's table of doors and blocks, as play has changed it. Its count is in the ROM."""

# Each of these is an array of 32 objects.
POSE = 0x400
FLAGS = 0x420
ANIMATION = 0x440
"""Its top four bits count the pictures of a pose."""
SCREEN = 0x460
X = 0x480
Y = 0x600
POSE_VARIANT = TIMER = 0x640
"""Its top four bits are added to the pose, as when he shoots. An enemy counts frames in it."""
RISE, RISE_FRACTION = 0x680, 0x660
OBJECT_HEALTH = 0x6C0
KIND = 0x6E0

# And each of these is an array of the Magnet Beam's platforms, by their slots.
BEAM_LENGTH, BEAM_TIMER, BEAM_X, BEAM_SCREEN, BEAM_Y = 0x5A0, 0x5B0, 0x5C0, 0x5D0, 0x5F0
"""The first length is instead the slot of the beam that is growing, or 0."""

BOSS_SLOT, FIRST_ENEMY_SLOT, ORB_SLOT = 1, 16, 31
ENEMY_SLOTS = range(FIRST_ENEMY_SLOT, 32)
BEAM_SLOTS = (5, 6, 7, 8, 9)

ABSENT = 0xF8
"""The y of an empty slot, and of a dead player."""
FULL_HEALTH = 28
SPIKE_PROBE = 3
IN_THE_AIR = 9
"""A pose. Unlike the vertical speed, it is not fooled by a bump on the ceiling."""
STUNNED, ON_LADDER, FACING_RIGHT = 0x0F, 0x10, 0x40
BY_KIND, INVISIBLE = 0xFF, 0x20
"""The pose of an object that is drawn as its kind says, and a flag that only those have."""
BOSS_FIGHTING = 5
ORB, FLAME_PILLAR, FLYING_PLATFORM, VANISHING_BLOCK = 0x44, 0x0F, 0x13, 0x27
PLATFORM_SHOT = 0x2D
BUBBLE, BUBBLE_HEALTH, BUBBLE_SHARE = 0x3A, 20, 4
"""The kind of the robots that make up Wily 3's boss, and the points of its health that each is."""
BEAMING_IN, READY = 0x01, (0x80, 4)
"""His flags as he takes shape, and his x and y while a life has yet to begin."""
FIRST_WILY, BUBBLES_STAGE, THE_END = 6, 8, 11
"""Stage numbers. A stage from the first on has no orb."""
LAST_BOSSES = (6, 7, 8, 10)
"""Of those stages. The six Robot Masters have their stages' numbers."""
NO_LIVES = 0xFF
MENU_ICON_BYTES = (0xA0, 0xED)

WEAPON_NAMES = ("buster", "cutter", "ice", "bomb", "fire", "thunder", "arm", "magnet")
BUSTER, CUTTER, ICE, BOMB, FIRE, THUNDER, ARM, MAGNET = range(len(WEAPON_NAMES))
WEAKNESSES = (BUSTER, THUNDER, FIRE, ICE, CUTTER, BUSTER, THUNDER, FIRE, BUSTER, FIRE, BUSTER)
"""By the boss's number. The buster stands where the strongest weapon is hard to land."""
MENU_PLACES = (0, 5, 4, 1, 6, 2, 3, 7)
"""Of each weapon. That is also its bit among the weapons won, though the buster's is never set."""

NOT_ENEMIES = frozenset(
    {
        0x10,  # The maker of vanishing blocks
        FLYING_PLATFORM,
        VANISHING_BLOCK,
        0x2C,  # A platform on a track
        0x2F,  # Switches for sound and colour
        0x30,
        0x32,
        0x3B,  # What calls a boss
        *range(0x3C, 0x46),  # Things to pick up, and the orb
    }
)
"""Kinds of object that share the enemies' slots, and without which some stages have no way on."""


class GameState(NamedTuple):
    """What rewards, endings and search know about one frame. A policy sees none of it."""

    screen: int
    x: int
    y: int
    """Of the player's centre, in pixels from the top left of ``screen``. A jump can take him a
    little above the top."""
    health: int
    lives: int
    standing: bool
    """On his feet and under control: not knocked back, and not still beaming down."""
    climbing: bool
    rising: bool
    facing_right: bool
    hidden: bool
    on_spike: bool
    scrolling: bool
    """One room is giving way to the next, and the buttons do nothing."""
    boss_state: int
    boss_health: int
    boss_x: int
    boss_y: int
    orb_x: int | None
    """Where the orb is, once the beaten boss has left it."""
    cleared: bool
    """The orb has been touched or, in a stage that has none, the last boss is beaten."""
    dead: bool
    waiting: bool
    weapon: int
    weapons: int
    """A bit for each that he has won."""

    @property
    def supported(self) -> bool:
        """On the ground or on a ladder."""
        return self.standing or self.climbing

    @property
    def fighting(self) -> bool:
        """The boss has made its entrance and is not yet gone."""
        return self.boss_state >= BOSS_FIGHTING and not self.waiting

    @property
    def boss_beaten(self) -> bool:
        """Boss health is 0 before the fight as well, so that alone does not tell."""
        return (self.fighting and self.boss_health == 0) or self.orb_x is not None or self.cleared


@register_jitable
def is_on_spike(ram: Ram) -> bool:
    """Like all that are marked so, this serves Python and compiled code alike."""
    return SPIKE_PROBE in (ram[PROBES], ram[PROBES + 1], ram[PROBES + 2])


@register_jitable
def across(ram: Ram, slot: int) -> int:
    """An object's x, from the stage's first screen."""
    return int(np.int64(ram[SCREEN + slot]) * 256 + ram[X + slot])


@register_jitable
def is_dead(ram: Ram) -> bool:
    """Pits and spikes leave health alone, and the life is only taken four seconds later."""
    return ram[HEALTH] == 0 or (ram[Y] == ABSENT and not ram[TELEPORTING]) or is_on_spike(ram)


@register_jitable
def is_fighting(ram: Ram) -> bool:
    """The Copy Robot's state says so too early, while its meter is still empty or filling."""
    entered = not ram[BUTTONS_FORCED] or ram[OBJECT_HEALTH + BOSS_SLOT] == FULL_HEALTH
    return ram[BOSS_STATE] >= BOSS_FIGHTING and entered


@register_jitable
def is_waiting(ram: Ram) -> bool:
    """The buttons do nothing: a room is scrolling in, or the boss is making its entrance."""
    return ram[TRANSITION] != 0 or (ram[BOSS_STATE] != 0 and not is_fighting(ram))


@register_jitable
def is_hidden(ram: Ram) -> bool:
    """The sprite is blinking after a hit, and is not drawn in this frame."""
    return 1 <= ram[INVINCIBLE] % 4 <= 2


@register_jitable
def is_standing(ram: Ram) -> bool:
    """See ``GameState``."""
    return not ram[FLAGS] & (ON_LADDER | STUNNED) and ram[RISE] >= 0x80 and ram[POSE] != IN_THE_AIR


@register_jitable
def has_orb(ram: Ram) -> bool:
    """The beaten boss has left one. Touching it leaves its kind, even into the next stage."""
    here = ram[KIND + ORB_SLOT] == ORB and ram[SCREEN + ORB_SLOT] == ram[SCREEN]
    over = ram[BOSS] == ram[STAGE] < FIRST_WILY and not (ram[BOSS_STATE] or ram[TRANSITION])
    return here and over


@register_jitable
def is_cleared(ram: Ram) -> bool:
    """The tally starts six seconds later.

    Wily 3's boss is gone in one frame, which a step may pass over, so there the tally counts too.
    """
    if has_orb(ram):
        return ram[Y + ORB_SLOT] == ABSENT and ram[HEALTH] > 0
    if ram[STAGE] == BUBBLES_STAGE and ram[TALLY]:
        return True
    beaten = is_fighting(ram) and ram[OBJECT_HEALTH + BOSS_SLOT] == 0
    return beaten and ram[BOSS] in LAST_BOSSES and ram[HEALTH] > 0


@register_jitable
def boss_health_left(ram: Ram, bosses: Sequence[int] | np.ndarray) -> int:
    """The health of all of a stage's ``bosses`` together, those still to come included."""
    if has_orb(ram):
        return 0
    for index, boss in enumerate(bosses):
        later = FULL_HEALTH * (len(bosses) - index - 1)
        if boss == ram[BOSS] and is_fighting(ram):
            return later + ram[OBJECT_HEALTH + BOSS_SLOT]
        if boss == ram[BOSS] and later:  # Before a stage's only fight, the number may be stale.
            return later + FULL_HEALTH * (ram[BOSS_STATE] != 0)
    return FULL_HEALTH * len(bosses)


@register_jitable
def slot_of(ram: Ram, kind: int) -> int:
    """The first of the enemies' slots that holds such an object, or 0."""
    for slot in range(FIRST_ENEMY_SLOT, ORB_SLOT + 1):
        if ram[KIND + slot] == kind and ram[Y + slot] != ABSENT:
            return slot
    return 0


@register_jitable
def bubble_slot(ram: Ram) -> int:
    """That of the robot which is now Wily 3's boss, or 0."""
    return slot_of(ram, BUBBLE) if ram[STAGE] == BUBBLES_STAGE and ram[BOSS_STATE] else 0


@register_jitable
def has_weapon(ram: Ram, weapon: int) -> bool:
    """Whether it has been won."""
    return weapon == 0 or ram[WEAPONS] >> MENU_PLACES[weapon] & 1 == 1


@register_jitable
def is_usable(ram: Ram, weapon: int) -> bool:
    """Whether it has been won, and has energy left."""
    return has_weapon(ram, weapon) and ram[HEALTH + weapon] > 0


@register_jitable
def weapon_for_boss(ram: Ram) -> int:
    """Its weakness, while that lasts."""
    weakness = WEAKNESSES[min(ram[BOSS], len(WEAKNESSES) - 1)]
    return weakness if is_usable(ram, weakness) else BUSTER


@register_jitable
def weapon_for_blocks(ram: Ram) -> int:
    """The cutter clears them on the practice cartridge."""
    for weapon in (THUNDER, ARM, CUTTER):
        if is_usable(ram, weapon):
            return weapon
    return BUSTER


@register_jitable
def empty_weapons(ram: Ram) -> int:
    """A bit for each that he has won and used up."""
    empty = 0
    for weapon in range(CUTTER, len(WEAPON_NAMES)):
        if has_weapon(ram, weapon) and not ram[HEALTH + weapon]:
            empty |= 1 << weapon
    return empty


@register_jitable
def can_choose(ram: Ram, weapon: int) -> bool:
    """Whether the menu would now give another weapon. It stays shut while a shot is in flight."""
    busy = ram[FIRING] or ram[FLAGS] & STUNNED or is_waiting(ram) or is_dead(ram)
    return weapon != ram[WEAPON] and has_weapon(ram, weapon) and not busy


@register_jitable
def has_taken_shape(ram: Ram) -> bool:
    """After the weapon menu. A fall or a hit can end his life first."""
    return ram[FLAGS] & STUNNED != BEAMING_IN or is_dead(ram)


def is_menu_open(ram: bytes) -> bool:
    """The icon is two sprites, of four bytes each."""
    return ram[MENU_ICON:][:2] == ram[MENU_ICON + 4 :][:2] == bytes(MENU_ICON_BYTES)


def read_state(ram: bytes) -> GameState:
    """Interpret the console's 2 KB of memory."""
    return GameState(
        screen=ram[SCREEN],
        x=ram[X],
        y=ram[Y] - 256 if ram[Y] > ABSENT else ram[Y],
        health=ram[HEALTH],
        lives=ram[LIVES],
        standing=is_standing(ram),
        climbing=bool(ram[FLAGS] & ON_LADDER),
        rising=ram[RISE] < 0x80,
        facing_right=bool(ram[FLAGS] & FACING_RIGHT),
        hidden=is_hidden(ram),
        on_spike=is_on_spike(ram),
        scrolling=ram[TRANSITION] != 0,
        boss_state=ram[BOSS_STATE],
        boss_health=ram[OBJECT_HEALTH + BOSS_SLOT],
        boss_x=ram[X + BOSS_SLOT],
        boss_y=ram[Y + BOSS_SLOT],
        orb_x=ram[X + ORB_SLOT] if has_orb(ram) and ram[Y + ORB_SLOT] != ABSENT else None,
        cleared=is_cleared(ram),
        dead=is_dead(ram),
        waiting=is_waiting(ram),
        weapon=ram[WEAPON],
        weapons=ram[WEAPONS],
    )


def enemy_slots(ram: bytes) -> list[int]:
    """The slots that hold an enemy or its shot."""
    return [
        slot
        for slot in ENEMY_SLOTS
        if ram[Y + slot] != ABSENT and ram[KIND + slot] not in NOT_ENEMIES
    ]
