"""Measurements of the desktop layer, made in real emulator windows."""
