"""Agglomerative clustering of a sparse graph: average linkage (equations 4 and 5), or the balanced one."""

from typing import NamedTuple

import numpy as np

from skstp.hierarchy import Tree
from skstp.runtime.jit import kernel, piece
from skstp.runtime.prefetch import prefetch
from skstp.supervoxels.adjacency import (
    Adjacency,
    attach,
    detach_all,
    find_edge,
    new_adjacency,
    prefetch_slot,
    register,
    unregister,
)
from skstp.supervoxels.balanced import balanced_cost
from skstp.supervoxels.contacts import WORD, start_contacts, unite_contacts
from skstp.supervoxels.graph import Graph
from skstp.supervoxels.queue import REMOVED, Queue, buckets_opened, key_of, list_heap, new_queue, pop, push

_MERGES_AHEAD, _EDGES_AHEAD = 4096, 12


class _Clusters(NamedTuple):
    """What a merge's cost depends on, besides its edge. A cluster is identified by the number of one of its leaves."""

    spans: np.ndarray  # (n_nodes, 2): the first and the last frame
    sums: np.ndarray  # (n_nodes, k), for the balanced linkage
    words: np.ndarray  # the frames in contact; empty without the penalty
    penalty: float


@piece
def _cost(graph: Adjacency, clusters: _Clusters, edge: int) -> float:
    record = graph.edges[edge]
    a, b = record["ends"][0], record["ends"][1]
    weight = record["total"] / record["share"]  # equation 4
    if clusters.sums.shape[1]:
        return balanced_cost(weight, record["share"], clusters.sums, a, b)
    if len(clusters.words):
        spans = clusters.spans
        both_present = min(spans[a, 1], spans[b, 1]) - max(spans[a, 0], spans[b, 0]) + 1
        if both_present > record["contacts"]:
            apart = both_present - record["contacts"]
            return (record["contacts"] * weight + apart * clusters.penalty) / both_present  # equation 5
    return weight


@piece
def _decrease_key(graph: Adjacency, clusters: _Clusters, queue: Queue, edge: int) -> None:
    """Lower an edge's key if its cost has fallen. A cost that has risen is corrected when the edge is popped."""
    key = key_of(_cost(graph, clusters, edge))
    if key < queue.keys[edge]:
        push(queue, edge, key)


@piece
def _move_edges(graph: Adjacency, clusters: _Clusters, queue: Queue, source: int, target: int) -> None:
    """Give the edges of ``source`` to ``target``, adding up those that lead to the same neighbour."""
    half = detach_all(graph, source)
    while half >= 0:
        edge, side = half >> 1, half & 1
        record = graph.edges[edge]
        half = record["next"][side]
        if queue.keys[edge] == REMOVED:
            continue
        parallel = -1
        if source != target:
            unregister(graph, edge)
            parallel = find_edge(graph, target, np.int64(record["ends"][1 - side]))
        if parallel < 0:
            attach(graph, edge, side, target)
            if source != target:
                register(graph, edge)
        else:
            kept = graph.edges[parallel]
            kept["total"] += record["total"]
            kept["share"] += record["share"]
            if len(clusters.words):
                kept["contacts"] += record["contacts"] - unite_contacts(clusters.words, parallel, edge)
            queue.keys[edge], edge = REMOVED, parallel
        _decrease_key(graph, clusters, queue, edge)


@piece
def _absorb(clusters: _Clusters, source: int, target: int) -> bool:
    """Add one cluster to another. Return whether that extends the target's span of frames."""
    spans = clusters.spans
    longer = spans[source, 0] < spans[target, 0] or spans[source, 1] > spans[target, 1]
    spans[target, 0], spans[target, 1] = (
        min(spans[source, 0], spans[target, 0]),
        max(spans[source, 1], spans[target, 1]),
    )
    for column in range(clusters.sums.shape[1]):
        clusters.sums[target, column] += clusters.sums[source, column]
    return longer


@piece
def _look_ahead(graph: Adjacency, clusters: _Clusters, queue: Queue, node_of: np.ndarray, cursors: np.ndarray) -> None:
    """Load what the next merges will read. One list must be walked link by link, but many can be walked at once."""
    count = list_heap(queue, cursors)
    for merge in range(count):
        prefetch(graph.edges, cursors[merge])
    for merge in range(count):
        for side in range(2):
            end = np.int64(graph.edges[cursors[merge]]["ends"][side])
            prefetch(graph.heads, end)
            prefetch(graph.degrees, end)
            prefetch(clusters.spans, 2 * end)
            prefetch(node_of, end)
    for merge in range(count):
        a, b = graph.edges[cursors[merge]]["ends"][0], graph.edges[cursors[merge]]["ends"][1]
        cursors[merge] = graph.heads[b if graph.degrees[a] > graph.degrees[b] else a]
        prefetch(graph.edges, cursors[merge] >> 1)
    for _ in range(_EDGES_AHEAD):
        for merge in range(count):
            if cursors[merge] >= 0:
                edge, side = cursors[merge] >> 1, cursors[merge] & 1
                prefetch(queue.keys, edge)
                prefetch(clusters.words, edge)
                prefetch_slot(graph, edge)
                cursors[merge] = graph.edges[edge]["next"][side]
                prefetch(graph.edges, cursors[merge] >> 1)


@kernel
def _fill(edges: Graph, graph: Adjacency, clusters: _Clusters, queue: Queue) -> None:
    for edge in range(len(edges.pairs)):
        record, a, b = graph.edges[edge], np.int64(edges.pairs[edge, 0]), np.int64(edges.pairs[edge, 1])
        record["total"], record["share"] = edges.weights[edge] * edges.shares[edge], edges.shares[edge]
        attach(graph, edge, np.int64(0), a)
        attach(graph, edge, np.int64(1), b)
        register(graph, edge)
        if len(clusters.words):
            record["contacts"] = start_contacts(clusters.words, edge, clusters.spans[a, 0], clusters.spans[b, 0])
        push(queue, edge, key_of(_cost(graph, clusters, edge)))


@kernel
def _agglomerate(graph: Adjacency, clusters: _Clusters, queue: Queue, parents: np.ndarray, costs: np.ndarray) -> int:
    """Merge the cheapest pair until no edge is left, into ``parents`` and ``costs``. Return the number of nodes."""
    n_nodes = len(graph.heads)
    node_of, cursors = np.arange(n_nodes), np.arange(_MERGES_AHEAD)
    # A longer span of frames moves a cluster's costs towards the penalty, so none can fall until merges cost that much.
    past_penalty = False
    while True:
        n_opened, edge = buckets_opened(queue), pop(queue)
        if edge == REMOVED:
            return n_nodes
        if buckets_opened(queue) != n_opened:
            _look_ahead(graph, clusters, queue, node_of, cursors)
        if len(clusters.words) and not past_penalty and queue.keys[edge] >= key_of(clusters.penalty):
            past_penalty = True
            for waiting in range(len(queue.keys)):
                if queue.keys[waiting] != REMOVED:
                    push(queue, waiting, key_of(_cost(graph, clusters, waiting)))
            continue
        cost = _cost(graph, clusters, edge)
        if key_of(cost) > queue.keys[edge]:
            push(queue, edge, key_of(cost))
            continue
        source, target = np.int64(graph.edges[edge]["ends"][0]), np.int64(graph.edges[edge]["ends"][1])
        if graph.degrees[source] > graph.degrees[target]:
            source, target = target, source
        queue.keys[edge] = REMOVED
        unregister(graph, edge)
        changed = (_absorb(clusters, source, target) and past_penalty) or clusters.sums.shape[1] > 0
        for cluster_id in (target, source):
            if changed or cluster_id == source:  # Moving a cluster's edges to itself updates their keys.
                _move_edges(graph, clusters, queue, cluster_id, target)
        parents[node_of[source]] = parents[node_of[target]] = n_nodes
        node_of[target], costs[n_nodes] = n_nodes, cost
        n_nodes += 1


def merge_costs(edges: Graph, frames: np.ndarray, penalty: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Cluster a graph whose nodes lie in ``frames``. Return the parents of a binary tree, and each node's cost.

    The linkage is the balanced one if the graph has sums. Parts that no edge joins are merged last, at the cost 0.
    """
    n_leaves, n_edges = len(frames), len(edges.pairs)
    graph, queue = new_adjacency(n_leaves, n_edges), new_queue(n_edges)
    words = np.empty(0 if penalty is None else n_edges, WORD)
    clusters = _Clusters(
        np.column_stack([frames, frames]).astype(np.int32), edges.sums.copy(), words, float(penalty or 0)
    )
    parents, costs = np.full(2 * n_leaves - 1, -1, np.int32), np.zeros(2 * n_leaves - 1)
    _fill(edges, graph, clusters, queue)
    n_nodes = _agglomerate(graph, clusters, queue, parents, costs)

    roots = np.flatnonzero(parents[:n_nodes] < 0)
    added = np.arange(n_nodes, len(parents))
    parents[roots[1:]] = parents[np.append(roots[0], added)[:-1]] = added
    parents[-1] = len(parents) - 1
    return parents, costs


def cluster(edges: Graph, frames: np.ndarray, penalty: float | str | None = None) -> Tree:
    """Return the hierarchy of a graph whose nodes lie in ``frames``.

    ``penalty`` is α_dis of equation 5. For ``"auto"`` it is the highest merge cost of a first run without it.
    """
    if isinstance(penalty, str):
        penalty = float(merge_costs(edges, frames, None)[1].max())
    parents, costs = merge_costs(edges, frames, penalty)
    # Costs can tie or fall. Altitudes must rise with every merge, so that any count of supervoxels is a level.
    merges = np.arange(1 - len(frames), len(frames)).clip(0)
    altitudes = np.maximum.accumulate(costs)
    return Tree(parents, altitudes + merges * 1e-12 * (1 + altitudes))
