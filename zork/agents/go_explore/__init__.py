"""Go-Explore, which ``--agent explorer`` trains. Begin with ``trainer``."""
