"""Play that crosses the overworld: ``--task journey``."""
