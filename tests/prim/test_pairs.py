import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp import PairFeatureExtractor, SupervoxelSegmenter
from skstp.prim.features import PAPER_FEATURES, pair_features
from skstp.prim.regions import describe_regions
from skstp.proposals.truth import label_pairs
from tests.scenes import grid_hierarchy, random_video


def test_the_eight_features_of_a_small_case():
    # Four frames of 2×2 cells. The black supervoxel 1 is the top left cell in frames 0 and 1. The white supervoxel 2
    # is the bottom right cell in frame 1, and the whole bottom row in frame 2.
    labels = np.array([[1, 0, 0, 0], [1, 0, 0, 2], [0, 0, 2, 2], [0, 0, 0, 0]], np.int32)
    video = np.array([99, 0, 255], np.uint8)[labels].reshape(4, 2, 2, 1).repeat(4, 1).repeat(4, 2).repeat(3, 3)
    hierarchy = grid_hierarchy(video, flow=lambda first, second: np.where(first[..., :1] == 0, [0.75, 0], 0))
    regions = describe_regions(labels.ravel(), hierarchy.superpixels.frames, hierarchy.analysis.statistics)
    found = pair_features(hierarchy.superpixels, hierarchy.analysis, regions, np.array([[1, 2]], np.int32), None)[0]
    assert dict(zip(PAPER_FEATURES, found.tolist(), strict=True)) == pytest.approx(
        {
            "color": 1 / 3,
            "flow": 0.75 / 2,
            "size": 5 / 16,
            "fill": 5 / 12,
            "size2d": (1 / 4 + 2 / 4 + 2 / 4) / 3,
            "fill2d": (1 + 2 / 4 + 1) / 3,
            "duration": 3 / 4,
            "overlap": 1 / 3,
        }
    )


@given(st.integers(0, 99), st.integers(2, 30))
def test_the_papers_graph_joins_exactly_the_supervoxels_with_adjacent_voxels(seed, count):
    hierarchy = SupervoxelSegmenter(n_superpixels=12, linkage="average").transform([random_video(seed)])[0]
    level = PairFeatureExtractor(n_supervoxels=count, features="paper").transform([hierarchy])[0].levels[0]
    expected = set()
    for axis in range(3):
        labels = np.moveaxis(hierarchy.labels(count), axis, 0)
        expected |= {
            tuple(sorted(pair)) for pair in zip(labels[1:].flat, labels[:-1].flat, strict=True) if pair[0] != pair[1]
        }
    assert sorted(tuple(sorted(pair)) for pair in level.pairs) == sorted(expected)


@pytest.mark.parametrize("features", ["paper", "rich"])
def test_each_level_of_each_linkage_has_one_finite_column_per_name(features):
    hierarchy = SupervoxelSegmenter(linkage=("average", "balanced")).transform([random_video(0)])[0]
    extractor = PairFeatureExtractor(n_supervoxels=(1, 20), features=features)
    levels = extractor.transform([hierarchy])[0].levels
    assert [len(level.regions.first) for level in levels] == [1, 20, 1, 20]
    for level in levels:
        assert level.features.shape == (len(level.pairs), len(extractor.get_feature_names_out()))
        assert np.isfinite(level.features).all()


def test_pairs_are_labelled_by_the_60_percent_rule():
    hierarchy = grid_hierarchy(np.zeros((1, 4, 28, 3), np.uint8))
    level = PairFeatureExtractor(n_supervoxels=7, features="paper").transform([hierarchy])[0].levels[0]
    inside = np.array([[0, 59, 60, 100, 0, 0, 0], [0, 0, 0, 0, 100, 100, 0]]).T
    annotated = np.array([[100] * 6 + [0]] * 2).T
    found = dict(zip(map(tuple, level.pairs.tolist()), label_pairs(level, inside, annotated), strict=True))
    assert found == {(0, 1): -1, (1, 2): 0, (2, 3): 1, (3, 4): 0, (4, 5): 1, (5, 6): -1}
