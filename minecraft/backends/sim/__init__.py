"""The fall itself: its physics, its courses, its camera and the simulator made of them."""
