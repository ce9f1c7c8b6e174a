"""From a ROM file to a running game and a typed view of its memory."""
