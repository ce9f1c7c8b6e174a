"""The running game, whichever emulator runs it: its cartridge, state, screen and buttons."""
