"""Dijkstra's algorithm, compiled, over a graph whose edges are worked out as it reaches them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

import numpy as np
from numba.extending import register_jitable

from shared.jit import jit

Node = TypeVar("Node", bound=Hashable)

MOST_EDGES = 21
FAR = 1 << 30
"""The toll of a node that is shut, and the cost of one that has not been reached."""
UNKNOWN = -1
ROW_BITS = 24
"""An entry of the heap is a cost, followed by so many bits for its node's row."""
FIRST_BATCH = 16


class Dijkstra(Generic[Node]):
    """It keeps each node's edges until told to forget them, and runs one search at a time."""

    def __init__(self, edges_from: Callable[[Node], Iterable[tuple[Node, int, Node]]]) -> None:
        """An edge is where it leads, its cost, and the node whose toll it pays."""
        self._edges_from = edges_from
        self._rows: dict[Node, int] = {}
        self._nodes: list[Node] = []
        self._edges = np.zeros((0, MOST_EDGES, 3), np.int32)
        self._degrees = np.zeros(0, np.int8)

    def forget(self, node: Node) -> None:
        """Its edges may have changed."""
        if (row := self._rows.get(node)) is not None:
            self._degrees[row] = UNKNOWN

    def search(
        self, start: Node, tolls: Mapping[Node, float], most_nodes: int
    ) -> Iterator[tuple[Node, int]]:
        """Each node that can be reached, with its cost, the cheapest first."""
        if len(self._degrees) < most_nodes:
            self._edges = np.resize(self._edges, (2 * most_nodes, MOST_EDGES, 3))
            more = np.full(2 * most_nodes - len(self._degrees), UNKNOWN, np.int8)
            self._degrees = np.append(self._degrees, more)
        row_of, nodes = self._row_of, self._nodes
        prices, costs = np.zeros(most_nodes, np.int32), np.full(most_nodes, FAR, np.int32)
        prices[list(map(row_of, tolls))] = np.minimum(list(tolls.values()), FAR)
        self._parents = np.empty((most_nodes, 2), np.int32)
        heap, size, batch = np.empty(4 * most_nodes, np.int64), 1, FIRST_BATCH
        heap[0] = self._start = row_of(start)
        costs[self._start] = 0
        while size:
            settled = np.empty((batch, 2), np.int32)
            size, count = _settle(
                self._edges, self._degrees, prices, costs, self._parents, heap, size, settled
            )
            for row, cost in settled[:count].tolist():
                yield nodes[row], cost
            if count == batch:
                batch *= 2
            elif size:
                self._list_edges(int(heap[0]) & ((1 << ROW_BITS) - 1))

    def path(self, node: Node) -> list[tuple[Node, int]]:
        """The latest search's way to a node: each node before it, and which edge leaves that."""
        path, row = [], self._rows[node]
        while row != self._start:
            row, edge = self._parents[row].tolist()
            path.append((self._nodes[row], edge))
        return path[::-1]

    def _row_of(self, node: Node) -> int:
        if (row := self._rows.get(node)) is None:
            row = self._rows[node] = len(self._nodes)
            self._nodes.append(node)
        return row

    def _list_edges(self, row: int) -> None:
        edges = self._edges_from(self._nodes[row])
        table = [(self._row_of(to), cost, self._row_of(paid)) for to, cost, paid in edges]
        self._degrees[row] = len(table)
        if table:
            self._edges[row, : len(table)] = table


@jit()
def _settle(
    edges: np.ndarray,
    degrees: np.ndarray,
    tolls: np.ndarray,
    costs: np.ndarray,
    parents: np.ndarray,
    heap: np.ndarray,
    size: int,
    settled: np.ndarray,
) -> tuple[int, int]:
    """Fill ``settled``, or stop at a node with unknown edges. Gives the heap's size and a count."""
    count = 0
    while size and count < len(settled):
        cost, row = heap[0] >> ROW_BITS, heap[0] & ((1 << ROW_BITS) - 1)
        if degrees[row] == UNKNOWN:
            break
        size -= 1
        _sift_down(heap, size, heap[size])
        if cost > costs[row]:
            continue
        settled[count, 0], settled[count, 1] = row, cost
        count += 1
        for edge in range(degrees[row]):
            to = edges[row, edge, 0]
            total = cost + edges[row, edge, 1] + tolls[edges[row, edge, 2]]
            if total < costs[to]:
                costs[to], parents[to, 0], parents[to, 1] = total, row, edge
                _sift_up(heap, size, total << ROW_BITS | to)
                size += 1
    return size, count


@register_jitable
def _sift_down(heap: np.ndarray, size: int, entry: int) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size and heap[child + 1] < heap[child]:
            child += 1
        if entry <= heap[child]:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = entry


@register_jitable
def _sift_up(heap: np.ndarray, at: int, entry: int) -> None:
    while at and entry < heap[(at - 1) // 2]:
        heap[at], at = heap[(at - 1) // 2], (at - 1) // 2
    heap[at] = entry
