"""The default recipe: PPO on scenes, and a detector that reads scenes from frames.

Both learn at once, and apart. The actor-critic plays millions of steps on scenes read from memory,
in a CPU that draws nothing. The detector learns by supervision to read them from pictures.
"""
