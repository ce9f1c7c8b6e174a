"""What a player could know in a battle, gathered from memory or from the screen."""
