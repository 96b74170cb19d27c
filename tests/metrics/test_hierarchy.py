from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp import Hierarchy, Tubes
from skstp.io import open_video
from skstp.metrics import best_node_scores, hierarchy_score
from skstp.superpixels import Superpixels

NONE = [np.nan] * 4


def make_hierarchy(maps, parents, frame_shape=None):
    maps, parents = np.asarray(maps, np.uint16), np.asarray(parents, np.int32)
    offsets = np.cumsum([0, *(int(frame.max()) + 1 for frame in maps)])
    altitudes = (np.arange(len(parents)) - offsets[-1] + 1.0).clip(0)
    return Hierarchy(Superpixels(maps, offsets, frame_shape or maps.shape[1:]), parents, altitudes)


def random_hierarchy(rng):
    """Merge one to three clusters at a time, as imported hierarchies may."""
    maps = [np.unique(rng.integers(0, 7, (4, 5)), return_inverse=True)[1] for _ in range(rng.integers(1, 5))]
    parents = list(range(sum(frame.max() + 1 for frame in maps)))
    clusters = list(parents)
    while len(clusters) > 1:
        rng.shuffle(clusters)
        for _ in range(min(rng.integers(1, 4), len(clusters))):
            parents[clusters.pop()] = len(parents)
        clusters.append(len(parents))
        parents.append(len(parents))
    return make_hierarchy(maps, parents)


def slow_score(hierarchy, mask, per_frame):
    leaves = hierarchy.superpixels.paint(np.arange(len(hierarchy.superpixels)))
    nodes = [leaves == node for node in range(len(hierarchy.parents))]
    for node, parent in enumerate(hierarchy.parents):
        nodes[parent] |= nodes[node]

    def best(frames):
        target = mask[frames]
        return max((node[frames] & target).sum() ** 2 / max(1, node[frames].sum()) / target.sum() for node in nodes)

    seen = np.flatnonzero(mask.any(axis=(1, 2)))
    return np.mean([best(frame) for frame in seen]) if per_frame else best(seen)


@pytest.fixture
def two_columns():
    """Two frames of a left and a right column, each joined through time."""
    return make_hierarchy([[[0, 1]], [[0, 1]]], [4, 5, 4, 5, 6, 6, 6], frame_shape=(2, 4))


@pytest.mark.parametrize("per_frame", [True, False])
@given(seed=st.integers(0, 10**6))
def test_agrees_with_drawing_every_node(per_frame, seed):
    rng = np.random.default_rng(seed)
    hierarchy = random_hierarchy(rng)
    masks = rng.random((2, hierarchy.n_frames, 4, 5)) < 0.4
    masks[1, 1::2] = False
    masks[:, 0, 0, 0] = True
    found = best_node_scores(Tubes.from_masks(masks), hierarchy, per_frame=per_frame, masks=True)
    assert found == pytest.approx([slow_score(hierarchy, mask, per_frame) for mask in masks])


def test_an_object_that_changes_node_is_only_charged_over_the_tube(two_columns):
    truth = [[[0, 0, 2, 2], [2, 0, 4, 2]]]
    assert hierarchy_score(truth, [two_columns]) == 1
    assert hierarchy_score(truth, [two_columns], per_frame=False) == 0.5


@pytest.mark.parametrize("per_frame", [True, False])
def test_the_mean_is_over_annotated_frames_or_objects(two_columns, per_frame):
    half_a_column, unseen, outside = [[0, 0, 1, 2], NONE], [NONE, NONE], [[8, 8, 9, 9], NONE]
    y = [[half_a_column, unseen, outside], [[0, 0, 2, 2]] * 2]
    score = partial(hierarchy_score, y, [two_columns] * 2, per_frame=per_frame)
    assert (score(), score(average="objects")) == pytest.approx(((0.5 + 0 + 1 + 1) / 4, (0.5 + 0 + 1) / 3))


def test_an_object_is_its_box_unless_masks_are_asked_for():
    pixels = make_hierarchy([[[0, 1], [2, 3]]], [4, 5, 5, 4, 6, 6, 6])
    diagonal, corner = (Tubes.from_masks([mask]) for mask in ([[1, 0], [0, 1]], [[1, 1], [0, 1]]))
    assert [hierarchy_score([truth], [pixels]) for truth in (diagonal, corner)] == [1, 1]
    assert [hierarchy_score([truth], [pixels], masks=True) for truth in (diagonal, corner)] == [1, 0.75]


@pytest.mark.parametrize("per_frame", [True, False])
def test_only_the_supervoxels_of_a_slice_count(per_frame):
    tree = make_hierarchy([[[0, 1, 2]]] * 2, [6, 6, 7, 6, 6, 7, 8, 8, 8])
    level = replace(tree, altitudes=np.array([0.0] * 8 + [1]), source_levels=np.zeros(2))
    truth = [[[0, 0, 1, 1]] * 2, [[0, 0, 3, 1]] * 2, [[2, 0, 3, 1]] * 2]
    assert best_node_scores(truth, level, per_frame=per_frame) == pytest.approx([1 / 2, 2 / 3, 1])


def test_truth_of_other_frames_is_refused(two_columns):
    hierarchy = replace(two_columns, video=open_video(np.zeros((9, 2, 4, 3), np.uint8), start=4, stop=6))
    boxes = [[0, 0, 2, 2]] * 2
    assert hierarchy_score([boxes, Tubes(boxes, start=4)], [hierarchy] * 2) == 1
    with pytest.raises(ValueError, match="frames 5 to 6, but the result is for frames 4 to 5"):
        hierarchy_score([Tubes(boxes, start=5)], [hierarchy])


def test_bad_input_names_the_remedy(two_columns):
    with pytest.raises(TypeError, match="one Hierarchy per video"):
        hierarchy_score([[[0, 0, 1, 1]] * 2], two_columns)
    with pytest.raises(ValueError, match="2 frames but y"):
        hierarchy_score([[[0, 0, 1, 1]]], [two_columns])
