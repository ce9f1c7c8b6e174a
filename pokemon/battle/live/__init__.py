"""Battles in a running game, and the journey from power-on to the first of them."""
