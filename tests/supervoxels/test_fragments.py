import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skstp import SupervoxelSegmenter
from skstp.datasets import make_moving_objects
from skstp.io import read_hierarchy, write_hierarchy
from skstp.metrics import supervoxel_scores
from skstp.pixels import cells
from skstp.supervoxels.fragments import merge_fragments


def segment(video, **parameters):
    return SupervoxelSegmenter(linkage="balanced", **parameters).transform([video])[0]


@pytest.fixture(scope="module")
def clip():
    data = make_moving_objects(1, n_frames=6, frame_shape=(60, 80), random_state=0)
    return data.videos[0], data.tubes[0]


def test_like_neighbours_merge_first():
    pairs = np.array([[0, 1], [1, 2], [2, 3], [3, 4]], np.int32)
    means = np.array([[0], [1], [50], [51], [0]], np.float32)
    assert merge_fragments(pairs, means, np.ones(5, np.float32), 3).tolist() == [0, 0, 1, 1, 2]


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_fragments_are_connected_and_as_few_as_asked(seed, wanted):
    rng = np.random.default_rng(seed)
    pairs, means = rng.integers(40, size=(50, 2), dtype=np.int32), rng.normal(0, 30, (40, 3)).astype(np.float32)
    fragments = merge_fragments(pairs, means, np.ones(40, np.float32), wanted)

    def n_parts(pairs):
        return connected_components(sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(40, 40)))[0]

    assert fragments.max() + 1 <= max(wanted, n_parts(pairs))
    assert fragments.max() + 1 == n_parts(pairs[fragments[pairs[:, 0]] == fragments[pairs[:, 1]]])


def test_cells_follow_an_object_more_closely_than_superpixels(clip):
    video, truth = clip
    fine, coarse = (supervoxel_scores(truth, segment(video, n_superpixels=n).labels(100)) for n in ("auto", 100))
    assert fine.n_supervoxels == 100
    assert fine.accuracy > 0.8
    assert fine.undersegmentation < coarse.undersegmentation


def test_a_line_one_pixel_wide_is_kept():
    video = np.full((3, 40, 60, 3), 200, np.uint8)
    video[:, :, 31] = 20
    assert supervoxel_scores(video[..., 0] == 20, segment(video).labels(30))[1:3] == (1, 0)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 30, 40), (3, 1, 50), (2, 24, 320), (2, 20, 700)])
@pytest.mark.parametrize("spread", [1, 256])
def test_any_clip_gives_a_sound_tree(shape, spread, tmp_path):
    hierarchy = segment(np.random.default_rng(0).integers(spread, size=(*shape, 3), dtype=np.uint8))
    assert hierarchy.counts.tolist() == list(range(hierarchy.counts[0], 0, -1))
    write_hierarchy(hierarchy, tmp_path / "tree.npz")
    assert read_hierarchy(tmp_path / "tree.npz").labels().shape == shape  # reading checks the tree


def test_threads_and_the_cache_change_nothing(clip, tmp_path, monkeypatch):
    expected = segment(clip[0]).labels(50)
    np.testing.assert_array_equal(segment(clip[0], n_jobs=2, memory=tmp_path).labels(50), expected)
    assert not np.array_equal(segment(clip[0], resolution=40, memory=tmp_path).labels(50), expected)
    monkeypatch.delattr(cells, "slic_clusters")
    np.testing.assert_array_equal(segment(clip[0], memory=tmp_path).labels(50), expected)
