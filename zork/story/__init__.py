"""A story file, its tables, and the interpreter that runs it."""


class Halted(Exception):
    """Frotz met an illegal instruction."""
