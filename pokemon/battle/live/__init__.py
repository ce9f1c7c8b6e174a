"""``--task battle --backend pyboy|desktop``: battles in a running game."""
