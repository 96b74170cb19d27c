import re
import warnings

import numpy as np
import pytest
from skimage.segmentation import slic
from sklearn import config_context
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skstp import PairFeatureExtractor, SupervoxelSegmenter, load_pipeline
from skstp.datasets import make_moving_objects
from skstp.supervoxels.graph import Weights
from tests.scenes import no_flow, random_video


@pytest.mark.parametrize("linkage", ["average", "balanced"])
def test_levels_are_nested_and_come_at_the_inputs_size(linkage):
    hierarchy = SupervoxelSegmenter(linkage=linkage, resolution=32).fit_transform([random_video(0, (3, 40, 64))])[0]
    fine, coarse = hierarchy.labels(40), hierarchy.labels(7)
    assert fine.shape == (3, 40, 64)
    assert (len(np.unique(fine)), len(np.unique(coarse))) == (40, 7)
    assert len(np.unique(fine * 7 + coarse)) == 40


def test_scikit_images_slic_can_make_the_superpixels():
    video = random_video(0)
    hierarchy = SupervoxelSegmenter(superpixels=lambda frame: slic(frame, 9)).transform([video])[0]
    np.testing.assert_array_equal(hierarchy.labels()[0], slic(video[0], 9) - 1)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("flow", lambda a, b: np.zeros((2, *a.shape[:2]))),
        ("flow", lambda a, b: no_flow(a, b) + np.nan),
        ("edges", lambda frame: frame[..., 0]),
        ("superpixels", lambda frame: frame / 2),
    ],
)
def test_a_callable_that_returns_nonsense_is_named(name, function):
    with pytest.raises(ValueError, match=f"{name}= must return"):
        SupervoxelSegmenter(**{name: function}).transform([random_video(0)])


def test_the_cache_changes_no_result(tmp_path):
    segmenter, video = SupervoxelSegmenter(alpha_2hop=0.5, alpha_dis="auto", linkage="average"), random_video(1)
    plain = segmenter.transform([video])[0]
    for _ in range(2):
        np.testing.assert_array_equal(
            segmenter.set_params(memory=tmp_path).transform([video])[0].parents, plain.parents
        )
    assert len(list(tmp_path.rglob("*.npz"))) == 1


def test_a_long_clip_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="propose_shots"):
        SupervoxelSegmenter(max_frames=3).transform([random_video(0)])


def test_a_cached_clip_is_refused_alike(tmp_path):
    segmenter = SupervoxelSegmenter(memory=tmp_path)
    segmenter.transform([random_video(0)])
    with pytest.raises(ValueError, match="propose_shots"):
        segmenter.set_params(max_frames=3).transform([random_video(0)])


def test_a_callable_cannot_harm_the_video():
    def careless(*frames):
        for frame in frames:
            frame[:] = 0
        return no_flow(*frames) if len(frames) == 2 else frames[0][..., 0]

    video = random_video(0)
    SupervoxelSegmenter(flow=careless, edges=careless, superpixels=careless).transform([video])
    np.testing.assert_array_equal(video, random_video(0))


def test_later_steps_use_the_flow_that_the_balanced_linkage_was_given():
    hierarchies = SupervoxelSegmenter(linkage="balanced", flow=no_flow).transform([random_video(0)])
    assert not PairFeatureExtractor().transform(hierarchies)[0].analysis.statistics.flow.any()


def stripes(frame):
    return np.indices(frame.shape[:2]).sum(axis=0) // 4


CHANGES = {
    "compactness": 1.0,
    "edges": lambda frame: frame[..., 0] / 255,
    "backward_flow": True,
    "geodesic": True,
    "alpha_dis": None,
    **dict.fromkeys(Weights._fields, 0.01),
}


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize(
    "mode",
    [
        {"n_superpixels": 40},
        {"n_superpixels": 40, "linkage": ("balanced", "average")},
        {"n_superpixels": 40, "linkage": "balanced"},
        {"linkage": "balanced"},
        {"linkage": "balanced", "superpixels": stripes},
    ],
    ids=["average", "both", "balanced", "cells", "callable"],
)
def test_a_parameter_warns_exactly_if_it_changes_no_tree(mode, name):
    def altitudes(**parameters):
        (hierarchy,) = SupervoxelSegmenter(**mode, **parameters).transform(videos)
        return np.concatenate([tree.altitudes for tree in (hierarchy.tree, *hierarchy.other_trees)])

    videos = make_moving_objects(1, n_frames=4, frame_shape=(64, 80), random_state=0).videos
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        is_unused = np.array_equal(altitudes(), altitudes(**{name: CHANGES[name]}))
    pattern = f"{name}=.* has no effect with (linkage='balanced'|a callable for superpixels)"
    assert [bool(re.search(pattern, str(each.message))) for each in caught] == [True] * is_unused


def test_the_count_of_superpixels_warns_beside_a_callable():
    with pytest.warns(UserWarning, match="n_superpixels=50 has no effect with a callable for superpixels"):
        SupervoxelSegmenter(superpixels=stripes, n_superpixels=50).fit([random_video(0)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_no_preset_sets_a_parameter_that_does_nothing(preset):
    load_pipeline(preset)["supervoxels"].fit([random_video(0)])


@pytest.fixture(scope="module")
def labelled():
    data = make_moving_objects(2, n_frames=[2, 4], frame_shape=(40, 56), n_objects=[2, 1], random_state=0)
    return data.videos, data.tubes


def test_metadata_routing_changes_no_score(labelled):
    pipe = make_pipeline(SupervoxelSegmenter(n_superpixels=30))
    expected = cross_val_score(pipe, *labelled, cv=2, error_score="raise"), pipe.score(*labelled)
    with config_context(enable_metadata_routing=True):
        np.testing.assert_array_equal(cross_val_score(pipe, *labelled, cv=2, error_score="raise"), expected[0])
        assert pipe.score(*labelled) == expected[1]


def test_a_weight_counts_a_video_that_many_times(labelled):
    (X, y), segmenter = labelled, SupervoxelSegmenter(n_superpixels=30)
    assert segmenter.score(X, y, [1, 2]) == pytest.approx(segmenter.score([*X, X[1]], [*y, y[1]]))
    assert segmenter.score(X, y, [0, 2]) == pytest.approx(segmenter.score(X[1:], y[1:]))
    for wrong in [1], [1, -1], [0, 0]:
        with pytest.raises(ValueError, match="sample_weight"):
            segmenter.score(X, y, wrong)
