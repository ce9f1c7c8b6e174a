"""Just enough to write LLVM's assembly as Python arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass


class Listing:
    """A function's body. Its first argument, ``%machine``, is a pointer."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, line: str) -> None:
        self.lines.append(line)

    def value(self, expression: str) -> "Value":
        """Add a line that has a result."""
        name = f"%v{len(self.lines)}"
        self.add(f"{name} = {expression}")
        return Value(self, name)

    def pointer(self, base: str, index: "Number", kind: str = "i8") -> "Value":
        """To an element of an array."""
        return self.value(f"getelementptr {kind}, ptr {base}, i64 {index}")

    def load(self, pointer: "Value") -> "Value":
        """The byte that is pointed to."""
        return self.value(f"zext i8 {self.value(f'load i8, ptr {pointer}')} to i64")

    def store(self, pointer: "Value", number: "Number") -> None:
        """Write a number's low byte."""
        self.add(f"store i8 {self.value(f'trunc i64 {number} to i8')}, ptr {pointer}")

    def test(self, left: "Number", relation: str, right: "Number") -> "Value":
        """A truth, for ``fork`` or a select. The relation is LLVM's: eq, ne, slt and so on."""
        return self.value(f"icmp {relation} i64 {left}, {right}")

    def select(self, truth: "Value", then: "Number", other: "Number", kind: str = "i64") -> "Value":
        return self.value(f"select i1 {truth}, {kind} {then}, {kind} {other}")

    def fork(self, truth: "Value", then: Callable[[], None]) -> None:
        """Add lines that run only if something is true, and that end by leaving."""
        label = len(self.lines)
        self.add(f"br i1 {truth}, label %then{label}, label %else{label}\nthen{label}:")
        then()
        self.add(f"else{label}:")


def _operator(name: str) -> Callable[["Value", "Number"], "Value"]:
    return lambda left, right: left.listing.value(f"{name} i64 {left}, {right}")


@dataclass(frozen=True)
class Value:
    """What a line computed. Arithmetic on it adds more lines."""

    listing: Listing
    name: str

    __add__, __sub__ = _operator("add"), _operator("sub")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")

    def __str__(self) -> str:
        return self.name


Number = Value | int
