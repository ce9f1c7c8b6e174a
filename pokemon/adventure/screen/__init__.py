"""``--read screen``: playing by a learned map and story, with no look at the game's memory."""
