"""stable-retro: the emulator that every result is played in, its save states and its movies."""
