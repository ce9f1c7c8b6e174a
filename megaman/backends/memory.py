"""Every address that we read or write, and the typed state made from them.

The practice cartridge keeps its variables at the same addresses as Mega Man.
"""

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
BOSS_STATE = 0x3E
RANDOM = 0x46
INVINCIBLE = 0x55
BOSS_FLASH = 0x56
WEAPONS = 0x5D
HEALTH = 0x6A
LIVES = 0xA6

# Each of these is an array of 32 objects.
POSE = 0x400
FLAGS = 0x420
ANIMATION = 0x440
"""Its top four bits count the pictures of a pose."""
SCREEN = 0x460
X = 0x480
Y = 0x600
POSE_VARIANT = 0x640
"""Its top four bits are added to the pose, as when he shoots."""
RISE = 0x680
OBJECT_HEALTH = 0x6C0
KIND = 0x6E0

BOSS_SLOT, FIRST_ENEMY_SLOT, ORB_SLOT = 1, 16, 31
ENEMY_SLOTS = range(FIRST_ENEMY_SLOT, 32)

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
ORB = 0x44

NOT_ENEMIES = frozenset(
    {
        0x10,  # The maker of vanishing blocks
        0x13,  # A flying platform
        0x27,  # A vanishing block
        0x2C,  # A platform on a track
        0x2F,  # Switches for sound and colour
        0x30,
        0x32,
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
    """The orb has been touched."""
    dead: bool
    waiting: bool

    @property
    def supported(self) -> bool:
        """On the ground or on a ladder."""
        return self.standing or self.climbing

    @property
    def fighting(self) -> bool:
        """The boss has made its entrance and is not yet gone."""
        return self.boss_state >= BOSS_FIGHTING

    @property
    def boss_beaten(self) -> bool:
        """Boss health is 0 before the fight as well, so that alone does not tell."""
        return (self.fighting and self.boss_health == 0) or self.orb_x is not None or self.cleared


@register_jitable
def is_on_spike(ram: Ram) -> bool:
    """Like the next three, this serves Python and compiled code alike."""
    return SPIKE_PROBE in ram[PROBES : PROBES + 3]


@register_jitable
def is_dead(ram: Ram) -> bool:
    """Pits and spikes leave health alone, and the life is only taken four seconds later."""
    return ram[HEALTH] == 0 or ram[Y] == ABSENT or is_on_spike(ram)


@register_jitable
def is_waiting(ram: Ram) -> bool:
    """The buttons do nothing: a room is scrolling in, or the boss is making its entrance."""
    return ram[TRANSITION] != 0 or 0 < ram[BOSS_STATE] < BOSS_FIGHTING


@register_jitable
def is_hidden(ram: Ram) -> bool:
    """The sprite is blinking after a hit, and is not drawn in this frame."""
    return 1 <= ram[INVINCIBLE] % 4 <= 2


def read_state(ram: bytes) -> GameState:
    """Interpret the console's 2 KB of memory."""
    climbing, stunned = bool(ram[FLAGS] & ON_LADDER), bool(ram[FLAGS] & STUNNED)
    rising = ram[RISE] < 0x80
    # Touching the orb empties its slot but leaves its kind. The tally starts six seconds later.
    orb_dropped, orb_gone = ram[KIND + ORB_SLOT] == ORB, ram[Y + ORB_SLOT] == ABSENT
    return GameState(
        screen=ram[SCREEN],
        x=ram[X],
        y=ram[Y] - 256 if ram[Y] > ABSENT else ram[Y],
        health=ram[HEALTH],
        lives=ram[LIVES],
        standing=not (climbing or stunned or rising) and ram[POSE] != IN_THE_AIR,
        climbing=climbing,
        rising=rising,
        facing_right=bool(ram[FLAGS] & FACING_RIGHT),
        hidden=is_hidden(ram),
        on_spike=is_on_spike(ram),
        scrolling=ram[TRANSITION] != 0,
        boss_state=ram[BOSS_STATE],
        boss_health=ram[OBJECT_HEALTH + BOSS_SLOT],
        boss_x=ram[X + BOSS_SLOT],
        boss_y=ram[Y + BOSS_SLOT],
        orb_x=ram[X + ORB_SLOT] if orb_dropped and not orb_gone else None,
        cleared=orb_dropped and orb_gone and ram[HEALTH] > 0,
        dead=is_dead(ram),
        waiting=is_waiting(ram),
    )


def enemy_slots(ram: bytes) -> list[int]:
    """The slots that hold an enemy or its shot."""
    return [
        slot
        for slot in ENEMY_SLOTS
        if ram[Y + slot] != ABSENT and ram[KIND + slot] not in NOT_ENEMIES
    ]
