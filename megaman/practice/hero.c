/* The player. His speeds, in 256ths of a pixel a frame, are Mega Man's, so one map serves both. */
#include "game.h"

enum { WALK = 352, DRIFT = 336, JUMP = 1247, GRAVITY = 64, CLIMB = 192, RESTING = -192 };
enum { HALF_WIDTH = 7, HALF_HEIGHT = 12, KNOCK_FRAMES = 16, SAFE_FRAMES = 111 };

int hero_x, hero_y;
byte riding;
static int rise;
static byte x_fraction, y_fraction, knocked;

static void publish(void) {
    screens[PLAYER] = hero_x >> 8;
    xs[PLAYER] = hero_x;
    ys[PLAYER] = hero_y < 0 ? 0 : hero_y;
    rises[PLAYER] = rise >> 8;
}

void place_hero(int x, int y) {
    hero_x = x;
    hero_y = y;
    publish();
}

void carry_hero(int pixels) {
    place_hero(hero_x + pixels, hero_y);
}

void hurt_hero(byte damage, int from_x) {
    if (invincible) return;
    health = health > damage ? health - damage : 0;
    invincible = SAFE_FRAMES;
    knocked = KNOCK_FRAMES;
    flags[PLAYER] = (from_x > hero_x ? FACING_RIGHT : 0) | 1;
    rise = 0;
    play_sound(SOUND_HURT);
}

static void slide(int speed) {
    int moved = speed + x_fraction;
    int x = hero_x + (moved >> 8), edge = speed > 0 ? x + HALF_WIDTH : x - HALF_WIDTH;
    x_fraction = moved;
    if (tile_at(edge, hero_y + HALF_HEIGHT - 1) == SOLID) return;
    if (tile_at(edge, hero_y) == SOLID || tile_at(edge, hero_y - HALF_HEIGHT) == SOLID) return;
    hero_x = x;
}

static void lift(void) {
    int moved = y_fraction - rise;
    hero_y += moved >> 8;
    y_fraction = moved;
}

static byte solid_across(int y) {
    return tile_at(hero_x - HALF_WIDTH, y) == SOLID || tile_at(hero_x + HALF_WIDTH, y) == SOLID;
}

static byte on_ladder_top(int feet) {
    return tile_at(hero_x, feet) == LADDER && tile_at(hero_x, feet - 16) != LADDER;
}

static void fall(void) {
    int feet, feet_before = hero_y + HALF_HEIGHT;
    lift();
    feet = hero_y + HALF_HEIGHT;
    poses[PLAYER] = IN_THE_AIR;
    riding = 0;
    if (rise > 0) {
        if (solid_across(hero_y - HALF_HEIGHT)) {
            hero_y = feet_before - HALF_HEIGHT;
            rise = 0;
        }
    } else if (feet_before <= (feet & ~15) &&
               (solid_across(feet) || on_ladder_top(feet) || stage && on_raft(feet))) {
        hero_y = (feet & ~15) - HALF_HEIGHT;
        y_fraction = poses[PLAYER] = 0;
        rise = RESTING;
        return;
    } else {
        probe = tile_at(hero_x, feet - 4) == SPIKE ? SPIKE : AIR;
    }
    if (rise > -12 * 256) rise -= GRAVITY;
}

static void climb(void) {
    rise = pad & PAD_UP ? CLIMB : pad & PAD_DOWN ? -CLIMB : 0;
    lift();
    if (tile_at(hero_x, hero_y + HALF_HEIGHT) == SOLID) {
        hero_y = (hero_y + HALF_HEIGHT & ~15) - HALF_HEIGHT;
    } else if (rise > 0 && tile_at(hero_x, hero_y) != LADDER) {
        hero_y = (hero_y & ~15) + 16 - HALF_HEIGHT;
    } else if (rise || !(pressed & PAD_A)) {
        return;
    }
    flags[PLAYER] &= ~ON_LADDER;
    y_fraction = 0;
    rise = RESTING;
}

static void walk(void) {
    byte standing = poses[PLAYER] != IN_THE_AIR;
    int speed = standing ? WALK : DRIFT;
    byte descends = pad & PAD_DOWN && standing && on_ladder_top(hero_y + HALF_HEIGHT);
    /* cc65 2.19 drops this comparison if it is written into the condition below. */
    byte ascends = pad & PAD_UP && tile_at(hero_x, hero_y) == LADDER;
    if (descends || ascends) {
        flags[PLAYER] |= ON_LADDER;
        hero_x = hero_x & ~15 | 8;
        if (descends) hero_y += HALF_HEIGHT;
        return;
    }
    if (pad & PAD_RIGHT) {
        flags[PLAYER] |= FACING_RIGHT;
        slide(speed);
    } else if (pad & PAD_LEFT) {
        flags[PLAYER] &= ~FACING_RIGHT;
        slide(-speed);
    }
    if (standing && pressed & PAD_A) {
        rise = JUMP;
        play_sound(SOUND_JUMP);
    } else if (rise > 512 && !(pad & PAD_A)) {
        rise = 256;
    }
    fall();
}

void move_hero(void) {
    if (invincible) --invincible;
    if (knocked) {
        slide(flags[PLAYER] & FACING_RIGHT ? -128 : 128);
        fall();
        if (!--knocked) flags[PLAYER] &= ~STUNNED;
    } else {
        if (flags[PLAYER] & ON_LADDER) climb();
        else walk();
        if (pressed & PAD_B) fire_shot();
    }
    publish();
}
