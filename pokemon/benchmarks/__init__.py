"""Measurements of the desktop back end, made in real emulator windows."""
