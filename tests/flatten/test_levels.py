import numpy as np
import pytest

from skstp.flatten.levels import choose_levels, largest_shares, touching_leaves
from skstp.io import read_hierarchy

BINARY = np.arange(50_000, 0, -1)


def test_a_binary_tree_gets_geometrically_spaced_levels():
    counts = BINARY[choose_levels(BINARY, 1 / BINARY, 10)]
    np.testing.assert_allclose(counts, np.geomspace(3000, 8, 10), rtol=0.05)


@pytest.mark.parametrize("wanted", [3, 100, 9000])
def test_the_levels_reach_past_a_wanted_count(wanted):
    counts = BINARY[choose_levels(BINARY, 1 / BINARY, 10, wanted)]
    assert counts[-1] < wanted < counts[0]


@pytest.mark.parametrize(("counts", "expected"), [([9, 4, 2, 1], [0, 1, 2]), ([1], [0])])
def test_few_levels_all_stay_but_the_root(counts, expected):
    assert choose_levels(np.array(counts), 1 / np.array(counts), 10).tolist() == expected


@pytest.mark.parametrize("counts", [np.arange(12, 0, -1), np.append(np.arange(9000, 8980, -1), 1), BINARY[::700]])
def test_there_are_as_many_distinct_levels_as_asked_for(counts):
    levels = choose_levels(counts, 1 / counts, 10)
    assert len(set(levels)) == 10
    assert 0 <= levels.min() < levels.max() < len(counts) - 1


@pytest.mark.parametrize(
    ("share", "until", "span"), [(0.99, 40, (1000, 40)), (0.7, 5000, (1000, 100)), (0.99, 5000, (2990, 300))]
)
def test_levels_that_one_supervoxel_fills_are_left_out(share, until, span):
    counts = BINARY[choose_levels(BINARY, np.where(until > BINARY, share, 0.1), 10)]
    assert (counts[0], counts[-1]) == span


def test_a_wanted_count_keeps_the_levels_around_it():
    counts = BINARY[choose_levels(BINARY, np.full(len(BINARY), 0.99), 10, wanted=30)]
    assert counts[-1] == 15


@pytest.mark.parametrize(("counts", "expected"), [([2000, 400, 30, 8, 1], [0, 1]), ([30, 8, 3, 1], [0, 1])])
def test_of_few_levels_those_that_one_supervoxel_fills_go_but_two_stay(counts, expected):
    assert choose_levels(np.array(counts), np.full(len(counts), 0.99), 10).tolist() == expected


def test_the_largest_share_of_each_level():
    hierarchy = read_hierarchy([np.array([[[0, 0, 1, 2, 2, 2, 3, 4]]]), np.array([[[0, 0, 0, 0, 0, 0, 1, 1]]])])
    assert largest_shares(hierarchy).tolist() == [3 / 8, 6 / 8, 1]


def test_leaves_touch_across_corners_and_no_further():
    labels = np.zeros((2, 4, 4), int)
    labels[0, 0, 0], labels[1, 1, 1], labels[1, 3, 3] = 1, 2, 3
    hierarchy = read_hierarchy(labels)
    touching = touching_leaves(hierarchy.superpixels, hierarchy.cut()).toarray()
    assert touching.astype(int).tolist() == [[0, 1, 1, 1], [1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]]
