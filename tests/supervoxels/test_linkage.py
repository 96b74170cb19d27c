from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage

from skstp.supervoxels.balanced import balanced_cost
from skstp.supervoxels.graph import Graph
from skstp.supervoxels.linkage import cluster, merge_costs
from skstp.supervoxels.queue import REMOVED, key_of, new_queue, pop, push


def graph_of(pairs, weights, n_nodes, sums=None):
    weights = np.array(weights, np.float32)
    sums = np.empty((n_nodes, 0)) if sums is None else sums
    return Graph(np.array(pairs, np.int32).reshape(-1, 2), weights, np.ones_like(weights), sums)


def random_graph(seed, n_frames, per_frame, first_frame=0):
    rng = np.random.default_rng(seed)
    frames = np.repeat(np.arange(n_frames, dtype=np.int32) + first_frame, per_frame)
    pairs = [
        (n, m) for n, m in combinations(range(len(frames)), 2) if frames[m] - frames[n] <= 1 and rng.random() < 0.45
    ]
    return pairs, rng.random(len(pairs)), frames


def slow_costs(graph, frames, clusters, penalty):
    """Equations 4 and 5 for every pair of clusters that an edge joins."""
    owner = {leaf: node for node, leaves in clusters.items() for leaf in leaves}
    between = {}
    for (n, m), weight in zip(graph.pairs.tolist(), graph.weights.tolist(), strict=True):
        if owner[n] != owner[m]:
            between.setdefault(tuple(sorted((owner[n], owner[m]))), []).append((n, m, weight))
    costs = {}
    for (a, b), edges in between.items():
        cost = np.mean([weight for _, _, weight in edges])
        both = set(frames[clusters[a]]) & set(frames[clusters[b]])
        c = len({frames[n] for n, m, _ in edges if frames[n] == frames[m]})
        if graph.sums.shape[1]:
            sums = np.array([graph.sums[clusters[node]].sum(axis=0) for node in (a, b)])
            cost = balanced_cost(cost, float(len(edges)), sums, 0, 1)
        elif penalty is not None and both:
            cost = (c * cost + (len(both) - c) * penalty) / len(both)
        costs[a, b] = cost
    return costs


def assert_every_merge_is_a_cheapest_one(graph, frames, penalty):
    parents, costs = merge_costs(graph, frames, penalty)
    clusters = {leaf: [leaf] for leaf in range(len(frames))}
    for node in range(len(frames), len(parents)):
        a, b = np.flatnonzero(parents[:-1] == node)
        if possible := slow_costs(graph, frames, clusters, penalty):
            assert costs[node] == pytest.approx(possible[a, b], rel=1e-5)
            assert costs[node] == pytest.approx(min(possible.values()), rel=1e-5)
        clusters[node] = clusters.pop(a) + clusters.pop(b)
    assert list(clusters) == [len(parents) - 1] == [parents[-1]]


@pytest.mark.parametrize("penalty", [None, 0.0, 0.3, 2.0])
@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 5))
def test_average_linkage_matches_the_obvious_one(penalty, seed, n_frames, per_frame):
    pairs, weights, frames = random_graph(seed, n_frames, per_frame, first_frame=61)
    assert_every_merge_is_a_cheapest_one(graph_of(pairs, weights, len(frames)), frames, penalty)


@pytest.mark.parametrize("seed", range(2))
def test_contacts_are_counted_over_many_words(seed):
    rng = np.random.default_rng(seed)
    frames = np.repeat(np.arange(140, dtype=np.int32), 2)
    along = [(n, n + 2) for n in range(278)]
    across = [(n, n + 1) for n in range(0, 280, 2) if rng.random() < 0.5]
    weights = np.append(rng.random(len(along)) / 2, rng.uniform(0.4, 1, len(across)))
    assert_every_merge_is_a_cheapest_one(graph_of(along + across, weights, 280), frames, 1.5)


@given(st.integers(0, 999))
def test_balanced_linkage_matches_the_obvious_one(seed):
    pairs, weights, frames = random_graph(seed, 4, 5)
    sums = np.random.default_rng(seed).uniform(1, 60, (len(frames), 4))
    assert_every_merge_is_a_cheapest_one(graph_of(pairs, weights, len(frames), sums), frames, None)


def test_on_a_complete_graph_it_is_scipys_average_linkage():
    weights = np.random.default_rng(0).random(40 * 39 // 2).astype(np.float32)
    _, costs = merge_costs(graph_of(list(combinations(range(40), 2)), weights, 40), np.zeros(40, np.int32), None)
    np.testing.assert_allclose(costs[40:], linkage(weights, "average")[:, 2], rtol=1e-5)


def test_equation_5_on_two_tracks_that_touch_in_one_frame_of_three():
    graph = graph_of([(0, 2), (2, 4), (1, 3), (3, 5), (0, 1)], [0.125, 0.125, 0.125, 0.125, 0.5], 6)
    frames = np.array([0, 0, 1, 1, 2, 2], np.int32)
    assert cluster(graph, frames, None).altitudes[-1] == pytest.approx(0.5)
    assert cluster(graph, frames, 2.0).altitudes[-1] == pytest.approx((0.5 + 2 * 2.0) / 3)


def test_the_automatic_penalty_is_the_hardest_merge_without_one():
    pairs, weights, frames = random_graph(3, 6, 5)
    graph = graph_of(pairs, weights, len(frames))
    expected = cluster(graph, frames, merge_costs(graph, frames, None)[1].max())
    np.testing.assert_array_equal(cluster(graph, frames, "auto").altitudes, expected.altitudes)
    assert not np.array_equal(cluster(graph, frames, None).parents, expected.parents)


def test_a_graph_with_ties_and_islands_has_one_root_and_every_count_as_a_level():
    tree = cluster(graph_of([(0, 1), (1, 2), (4, 5)], [0, 0, 0], 6), np.zeros(6, np.int32))
    assert tree.levels()[1].tolist() == [6, 5, 4, 3, 2, 1]


def test_the_queue_stays_exact_when_stale_entries_overflow_it():
    queue = new_queue(50)
    queue = queue._replace(blocks=queue.blocks[:1024], heap=queue.heap[:1024])
    costs = np.random.default_rng(0).random((100, 50))
    for row in costs:
        for item, cost in enumerate(row):
            push(queue, item, key_of(cost))
    order = []
    while (item := pop(queue)) != REMOVED:
        queue.keys[item] = REMOVED
        order.append(item)
    assert order == np.argsort(costs[-1]).tolist()
