import numpy as np
import pytest

from skstp import Hierarchy
from skstp.superpixels import Superpixels


@pytest.fixture
def hierarchy():
    """Five leaves in a row. 0 and 1 merge first, then 2, 3 and 4 at once."""
    superpixels = Superpixels(np.arange(5, dtype=np.uint16).reshape(1, 1, 5), np.array([0, 5]), (1, 5))
    return Hierarchy(superpixels, np.array([5, 5, 6, 6, 6, 7, 7, 7], np.int32), np.array([0, 0, 0, 0, 0, 1, 2, 3.0]))


@pytest.mark.parametrize(
    ("count", "labels"),
    [(None, [0, 1, 2, 3, 4]), (9, [0, 1, 2, 3, 4]), (4, [3, 3, 0, 1, 2]), (3, [0, 0, 1, 1, 1]), (1, [0] * 5)],
)
def test_labels_are_the_finest_level_that_is_small_enough(hierarchy, count, labels):
    assert hierarchy.labels(count).ravel().tolist() == labels


def test_counts_and_sums(hierarchy):
    assert hierarchy.counts.tolist() == [5, 4, 2, 1]
    assert hierarchy.tree.accumulate(np.arange(5)).tolist() == [0, 1, 2, 3, 4, 1, 9, 10]


@pytest.mark.parametrize("count", [0, 2.5, "3"])
def test_a_bad_count_is_refused(hierarchy, count):
    with pytest.raises(ValueError, match="n_supervoxels"):
        hierarchy.labels(count)
