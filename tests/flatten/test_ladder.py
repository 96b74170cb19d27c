import numpy as np
import pytest

from skstp.flatten.ladder import choose_levels, touching_leaves
from skstp.io import read_hierarchy

BINARY = np.arange(50_000, 0, -1)


def test_a_binary_tree_gets_a_geometric_ladder():
    counts = BINARY[choose_levels(BINARY, 10)]
    np.testing.assert_allclose(counts, np.geomspace(3000, 8, 10), rtol=0.05)


@pytest.mark.parametrize("wanted", [3, 100, 9000])
def test_the_ladder_reaches_past_a_wanted_count(wanted):
    counts = BINARY[choose_levels(BINARY, 10, wanted)]
    assert counts[-1] < wanted < counts[0]


@pytest.mark.parametrize(("counts", "expected"), [([9, 4, 2, 1], [0, 1, 2]), ([1], [0])])
def test_few_levels_all_stay_but_the_root(counts, expected):
    assert choose_levels(np.array(counts), 10).tolist() == expected


@pytest.mark.parametrize("counts", [np.arange(12, 0, -1), np.append(np.arange(9000, 8980, -1), 1), BINARY[::700]])
def test_there_are_as_many_distinct_levels_as_asked_for(counts):
    levels = choose_levels(counts, 10)
    assert len(set(levels)) == 10
    assert 0 <= levels.min() < levels.max() < len(counts) - 1


def test_leaves_touch_across_corners_and_no_further():
    labels = np.zeros((2, 4, 4), int)
    labels[0, 0, 0], labels[1, 1, 1], labels[1, 3, 3] = 1, 2, 3
    hierarchy = read_hierarchy(labels)
    touching = touching_leaves(hierarchy.superpixels, hierarchy.cut()).toarray()
    assert touching.astype(int).tolist() == [[0, 1, 1, 1], [1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]]
