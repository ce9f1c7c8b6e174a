"""What the imitation loss learns from: a scripted teacher, and the steps of a route."""
