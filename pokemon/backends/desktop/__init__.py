"""``--backend desktop``: playing in an emulator's own window, through the keyboard and screen."""
