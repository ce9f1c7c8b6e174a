"""Comparing the simulator with Pokémon Showdown's engine, npm's ``@pkmn/sim``."""
