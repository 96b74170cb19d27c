import numpy as np
import pytest

from skstp import Hierarchy, load_pipeline
from skstp.datasets import make_moving_objects
from skstp.hierarchy import cuts_for_proposals
from skstp.io import read_hierarchy
from skstp.metrics import mbao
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


@pytest.mark.parametrize(
    ("available", "counts", "used"),
    [
        ([1024], (150, 500), [1024]),
        ([1024, 512], (150,), [512]),
        ([1024, 4], (150,), [4, 1024]),
        ([1024, 256, 128, 4], (150, 500), [128, 256]),
        ([16, 4], (150, 500), [16]),
        ([16], (2,), [16]),
        ([16], (1,), [1]),
        ([1], (150,), [1]),
    ],
)
def test_proposals_use_the_levels_around_a_count(available, counts, used):
    imported = read_hierarchy([np.arange(1024).reshape(1, 32, 32) * count // 1024 for count in available])
    assert [cut.max() + 1 for cut in cuts_for_proposals(imported, counts)] == used


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_one_fine_level_gives_many_tubes(preset):
    data = make_moving_objects(1, n_frames=4, frame_shape=(64, 96), random_state=0)
    _, y, x = np.indices((4, 64, 96))
    imported = read_hierarchy(y // 3 * 32 + x // 3, video=data.videos[0])
    tubes = load_pipeline(preset)[1:].set_params(propose__n_proposals=3000).predict([imported])
    assert len(tubes[0]) > 50
    assert mbao(data.tubes, tubes) > 0.4
    assert not imported.labels(500).any()
