"""The NES's CPU alone: no picture, no sound and no clock.

The game's own code is translated into this computer's, a routine at a time as it is first run,
and is then many times faster than in an emulator. It is only for training: without a clock the
game never lags, so its play drifts from stable-retro's.
"""
