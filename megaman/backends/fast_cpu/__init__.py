"""Two ways to run the cartridge that are faster than stable-retro.

The interpreter keeps stable-retro's clock, so its buttons replay there, and it can draw pictures.
The translator turns the game's code into this computer's, a routine at a time as it is first run.
It is many times faster again, and only for training: it has no picture and no clock, so the game
never lags, and its play drifts from stable-retro's.
"""
