"""A graph whose nodes can be merged: each cluster's edges in a linked list, and all edges in a hash table."""

from typing import NamedTuple

import numpy as np

from skstp.runtime.jit import piece
from skstp.runtime.prefetch import prefetch

EDGE = np.dtype(
    [
        ("total", np.float32),  # the sum of share × weight over the original edges
        ("share", np.float32),
        ("contacts", np.int32),  # c of equation 5
        ("ends", np.int32, 2),
        ("next", np.int32, 2),  # for each end, the next half-edge (2 × edge + side) of that cluster
        ("collision", np.int32),  # the next edge in the same slot of the table
    ],
    align=True,
)
_SLOTS_PER_SUM = 8


class Adjacency(NamedTuple):
    edges: np.ndarray  # EDGE (n_edges,)
    heads: np.ndarray  # (n_nodes,): each cluster's first half-edge, or -1
    degrees: np.ndarray  # (n_nodes,): the length of that list, which may still hold removed edges
    table: np.ndarray


def new_adjacency(n_nodes: int, n_edges: int) -> Adjacency:
    table = np.full(2 * n_nodes * _SLOTS_PER_SUM, -1, np.int32)
    memory = np.empty((n_edges + 1) * EDGE.itemsize, np.uint8)
    edges = np.frombuffer(memory, EDGE, n_edges, -memory.ctypes.data % EDGE.itemsize)  # none straddles a cache line
    return Adjacency(edges, np.full(n_nodes, -1, np.int32), np.zeros(n_nodes, np.int32), table)


@piece
def _slot(a: int, b: int) -> int:
    # Neighbours have close numbers, so a slot that follows their sum keeps one merge within a few cache lines.
    return (a + b) * _SLOTS_PER_SUM + ((abs(a - b) * 0x9E3779B1) >> 24) % _SLOTS_PER_SUM


@piece
def find_edge(graph: Adjacency, a: int, b: int) -> int:
    """Return the edge between two clusters, or -1."""
    edge = graph.table[_slot(a, b)]
    while edge >= 0 and graph.edges[edge]["ends"][0] != a and graph.edges[edge]["ends"][0] != b:
        edge = graph.edges[edge]["collision"]  # The slot fixes the sum of the ends, so one end identifies it.
    return edge


@piece
def prefetch_slot(graph: Adjacency, edge: int) -> None:
    """Start to load the place of an edge in the table."""
    prefetch(graph.table, _slot(graph.edges[edge]["ends"][0], graph.edges[edge]["ends"][1]))


@piece
def register(graph: Adjacency, edge: int) -> None:
    """Let `find_edge` find an edge under its present ends."""
    record = graph.edges[edge]
    slot = _slot(record["ends"][0], record["ends"][1])
    record["collision"], graph.table[slot] = graph.table[slot], edge


@piece
def unregister(graph: Adjacency, edge: int) -> None:
    """Take an edge out of the table, before its ends change or it is removed."""
    record = graph.edges[edge]
    slot = _slot(record["ends"][0], record["ends"][1])
    before = graph.table[slot]
    if before == edge:
        graph.table[slot] = record["collision"]
        return
    while graph.edges[before]["collision"] != edge:
        before = graph.edges[before]["collision"]
    graph.edges[before]["collision"] = record["collision"]


@piece
def attach(graph: Adjacency, edge: int, side: int, cluster: int) -> None:
    """Make ``cluster`` one end of an edge."""
    record = graph.edges[edge]
    record["ends"][side], record["next"][side] = cluster, graph.heads[cluster]
    graph.heads[cluster] = 2 * edge + side
    graph.degrees[cluster] += 1


@piece
def detach_all(graph: Adjacency, cluster: int) -> int:
    """Empty a cluster's list, and return its first half-edge."""
    half = graph.heads[cluster]
    graph.heads[cluster], graph.degrees[cluster] = -1, 0
    return half
