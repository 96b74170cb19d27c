from collections import Counter
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skstp.pixels.neighbours import borders, follow_flow, reciprocal, two_hops


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_borders_match_a_walk_over_all_pixels(height, width, seed):
    rng = np.random.default_rng(seed)
    labels, (edges, boundaries) = (
        rng.integers(0, 6, (height, width), np.uint16),
        rng.random((2, height, width), np.float32),
    )
    crossings = {}
    for here in np.ndindex(height, width):
        for there in [(here[0] + 1, here[1]), (here[0], here[1] + 1)]:
            if there[0] < height and there[1] < width and labels[here] != labels[there]:
                pair = tuple(sorted((labels[here], labels[there])))
                crossings.setdefault(pair, []).append([cost[here] + cost[there] for cost in (boundaries, edges)])
    pairs, lengths, means = borders(labels, 6, edges, boundaries)
    assert sorted(map(tuple, pairs)) == sorted(crossings)
    for pair, length, mean in zip(map(tuple, pairs), lengths, means, strict=True):
        assert length == len(crossings[pair])
        np.testing.assert_allclose(mean, np.mean(crossings[pair], axis=0), rtol=1e-5)


@given(st.sets(st.sampled_from(list(combinations(range(7), 2)))))
def test_two_hops_are_all_detours_between_strangers(edges):
    pairs = np.array(sorted(edges), np.int32).reshape(-1, 2)
    expected = Counter(
        (tuple(sorted({*a} ^ {*b})), frozenset([a, b]))
        for a, b in combinations(edges, 2)
        if {*a} & {*b} and tuple(sorted({*a} ^ {*b})) not in edges
    )
    far, detours = two_hops(pairs, 7)
    assert Counter((tuple(far[k]), frozenset([tuple(pairs[i]), tuple(pairs[j])])) for k, i, j in detours) == expected
    assert len(far) == len({pair for pair, _ in expected})


def test_pixels_vote_less_when_their_colour_changes_and_not_from_outside():
    labels, lab = np.array([[0, 0, 1, 1]], np.uint16), np.full((1, 4, 3), 128, np.uint8)
    other = lab.copy()
    other[0, 2, 1] += 10
    pairs, sums = follow_flow(labels, lab, np.full((1, 4, 2), [1, 0], np.float32), labels, other)
    assert pairs.tolist() == [[0, 0], [0, 1], [1, 1]]
    assert sums.tolist() == [[1, 1], [1, 0.5], [1, 1]]


def test_only_mutual_best_matches_are_kept():
    assert reciprocal(np.array([1, 1, -1, 0]), np.array([2, 0, 2])).tolist() == [[0, 1]]


def test_a_quarter_of_the_pixels_gives_the_links_of_large_superpixels():
    labels = (np.arange(16)[:, None] // 8 * 2 + np.arange(16) // 8).astype(np.uint16)
    lab, flow = np.full((16, 16, 3), 128, np.uint8), np.full((16, 16, 2), [3, 0], np.float32)
    (pairs, sums), (sampled_pairs, sampled) = (follow_flow(labels, lab, flow, labels, lab, step) for step in (1, 2))
    assert sampled_pairs.tolist() == pairs.tolist() == [[0, 0], [0, 1], [1, 1], [2, 2], [2, 3], [3, 3]]
    assert sampled.tolist() == sums.tolist() == [[40, 40], [24, 24], [40, 40]] * 2
