import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.segmentation import find_boundaries
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skstp import SupervoxelSegmenter, Tubes, UESFlattener
from skstp.datasets import make_moving_objects
from skstp.io import read_hierarchy
from skstp.metrics import (
    explained_variation,
    make_supervoxel_scorer,
    supervoxel_curves,
    supervoxel_durations,
    supervoxel_scores,
)

SHAPE = (3, 4, 5)
COLUMNS = np.broadcast_to(np.arange(8), (2, 2, 8))


@given(arrays(int, SHAPE, elements=st.integers(0, 3)), arrays(int, SHAPE, elements=st.sampled_from([-4, 0, 2, 10**9])))
def test_against_the_definitions(truth, labels):
    true, found = find_boundaries(truth) & (truth > 0), find_boundaries(np.unique(labels, return_inverse=True)[1])
    assume(true.any() and found.any())
    video = np.random.default_rng(0).integers(255, size=(*SHAPE, 3), dtype=np.uint8)
    parts = [labels == label for label in np.unique(labels)]
    segments = [truth == label for label in np.unique(truth) if label]
    painted = sum(part[..., None] * video[part].mean(axis=0) for part in parts)
    expected = [
        len(parts),
        np.mean([sum((s & g).sum() for s in parts if (s & g).sum() >= s.sum() / 2) / g.sum() for g in segments]),
        np.mean([(sum(s.sum() for s in parts if (s & g).any()) - g.sum()) / g.sum() for g in segments]),
        found[true].mean(),
        true[found].mean(),
        painted.var(axis=(0, 1, 2)).sum() / video.var(axis=(0, 1, 2)).sum(),
        np.mean([part.any(axis=(1, 2)).sum() for part in parts]),
    ]
    np.testing.assert_allclose(supervoxel_scores(truth, labels, video), expected, atol=1e-9)


def test_the_truth_scores_perfectly_at_any_size_and_as_masks():
    labels = COLUMNS // 4
    for truth in (labels + 1, (labels + 1).repeat(3, axis=2), Tubes.from_masks([labels == 0, labels == 1])):
        assert supervoxel_scores(truth, labels)[:5] == (2, 1, 0, 1, 1)


def test_a_flat_video_is_fully_explained_and_no_video_is_nan():
    assert explained_variation(np.full((2, 2, 8, 3), 77, np.uint8), COLUMNS) == 1
    assert np.isnan(supervoxel_scores(COLUMNS, COLUMNS).explained_variation)


def test_durations_count_the_frames_present():
    assert supervoxel_durations(np.array([[[0, 5]], [[0, 9]], [[0, 5]]])).tolist() == [3, 2, 1]


def test_curves_interpolate_between_levels_and_stop_at_the_ends():
    hierarchy = read_hierarchy([COLUMNS, COLUMNS // 4])
    curves = supervoxel_curves([COLUMNS == 0, COLUMNS < 4], [hierarchy] * 2, [2, 4, 8, 100])
    np.testing.assert_allclose(curves.n_supervoxels, [2, 4, 8, 8])
    np.testing.assert_allclose(curves.accuracy, [0.5, 0.75, 1, 1])
    np.testing.assert_allclose(curves.undersegmentation, [1.5, 0.75, 0, 0])


def test_scorers_drive_a_search_over_segmenter_and_slice():
    data = make_moving_objects(2, n_frames=3, frame_shape=(48, 64), random_state=0)
    pipe = Pipeline([("supervoxels", SupervoxelSegmenter(linkage="balanced")), ("flatten", "passthrough")])
    grid = {"flatten": [UESFlattener(n_supervoxels=2), "passthrough"]}
    search = GridSearchCV(pipe, grid, scoring=make_supervoxel_scorer(None, 200), refit="explained_variation", cv=2)
    assert search.fit(data.videos, data.tubes).best_params_ == {"flatten": "passthrough"}
    expected = supervoxel_curves(data.tubes, pipe[0].transform(data.videos), [200])
    assert search.best_score_ == pytest.approx(expected.explained_variation[0])
    assert make_supervoxel_scorer("neg_undersegmentation", 1)(pipe, data.videos, data.tubes) < -1
    assert make_supervoxel_scorer("accuracy", 200)(pipe[0], data.videos, data.tubes) == expected.accuracy[0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: supervoxel_scores(COLUMNS * 0, COLUMNS), ValueError, "all 0"),
        (lambda: supervoxel_scores(COLUMNS[:1], COLUMNS), ValueError, "1 frames and the labels 2"),
        (lambda: supervoxel_scores(COLUMNS, COLUMNS / 2), ValueError, "labels must be integers"),
        (lambda: supervoxel_scores(Tubes([[0, 0, 1, 1]] * 2), COLUMNS), ValueError, "need masks"),
        (lambda: explained_variation(np.zeros((3, 2, 8, 3), np.uint8), COLUMNS), ValueError, "labels' shape"),
        (lambda: supervoxel_curves([COLUMNS], read_hierarchy(COLUMNS)), TypeError, "Wrap"),
        (lambda: supervoxel_curves([], [read_hierarchy(COLUMNS)]), ValueError, "one of each"),
        (lambda: supervoxel_curves([COLUMNS], [read_hierarchy(COLUMNS)], [0]), ValueError, "at least 1"),
        (lambda: make_supervoxel_scorer("undersegmentation"), ValueError, "neg_undersegmentation"),
    ],
)
def test_bad_input_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
