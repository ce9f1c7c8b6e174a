"""The game itself, for every task: the Game Boy in this process, or in a window on the desktop."""
