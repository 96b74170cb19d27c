import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from skstp import PairFeatureExtractor, SupervoxelSegmenter
from skstp.prim.labels import label_pairs
from skstp.prim.pair_features import PAPER_FEATURES, pair_features
from skstp.prim.regions import describe_regions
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
        assert level.features.values.shape == (len(level.pairs), len(extractor.get_feature_names_out()))
        assert np.isfinite(level.features.values).all()


def test_pairs_are_labelled_by_the_60_percent_rule():
    hierarchy = grid_hierarchy(np.zeros((1, 4, 28, 3), np.uint8))
    level = PairFeatureExtractor(n_supervoxels=7, features="paper").transform([hierarchy])[0].levels[0]
    inside = np.array([[0, 59, 60, 100, 0, 0, 0], [0, 0, 0, 0, 100, 100, 0]]).T
    annotated = np.array([[100] * 6 + [0]] * 2).T
    found = dict(zip(map(tuple, level.pairs.tolist()), label_pairs(level, inside, annotated), strict=True))
    assert found == {(0, 1): -1, (1, 2): 0, (2, 3): 1, (3, 4): 0, (4, 5): 1, (5, 6): -1}


def lightness_difference(level):
    first, second = level.means(level.statistics.colour[:, 0])
    return abs(first - second)


def test_a_callable_adds_features_under_its_names():
    video = np.array([0, 255, 255], np.uint8).repeat(4)[None, None, :, None].repeat(4, 1).repeat(3, 3)
    extractor = PairFeatureExtractor(
        n_supervoxels=3, features=("paper", lightness_difference, lambda level: {"pair": level.pairs.sum(axis=1)})
    )
    with pytest.raises(NotFittedError):
        extractor.get_feature_names_out()
    hierarchies = [grid_hierarchy(video)]
    assert list(extractor.fit(hierarchies).get_feature_names_out()) == [*PAPER_FEATURES, "lightness_difference", "pair"]
    features = extractor.transform(hierarchies)[0].levels[0].features
    assert dict(features.select(["pair", "lightness_difference"])) == pytest.approx({1: 100, 3: 0})


def test_a_callable_alone_may_return_a_matrix():
    def colours(level):
        return level.means(level.statistics.colour)[0]

    (graph,) = PairFeatureExtractor(features=colours).transform([grid_hierarchy(random_video(0))])
    assert graph.feature_names == ("colours_0", "colours_1", "colours_2")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda level: np.zeros(len(level) + 1), "the shape"),
        (lambda level: np.full(len(level), np.nan), "NaN"),
        (lambda level: {"size": np.zeros(len(level))}, "Two pair features are called 'size'"),
        (lambda level: level.means([1, 2]), "a row for each"),
    ],
)
def test_what_a_callable_returns_is_checked(function, message):
    with pytest.raises(ValueError, match=message):
        PairFeatureExtractor(features=("rich", function)).transform([grid_hierarchy(random_video(0))])
