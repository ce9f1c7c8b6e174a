"""From a frame to a scene: the network, what it learns from, its use, and its errors."""
