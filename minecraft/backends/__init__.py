"""The games that a fall can happen in: our simulator, Project Malmo and Luanti."""
