"""The learning algorithm, with its networks and its replay buffer."""
