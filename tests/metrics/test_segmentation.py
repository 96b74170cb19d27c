from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from skstp import Tubes
from skstp.metrics import j_and_f, mask_scores, mask_scores_by_video

SHAPE = (20, 130)  # a tolerance of two pixels


def rectangles(*spans):
    """One tube, with a rectangle between two columns in each frame."""
    masks = np.zeros((len(spans), *SHAPE), bool)
    for mask, (start, stop) in zip(masks, spans, strict=True):
        mask[5:15, start:stop] = True
    return masks


def random_masks(rng, count):
    rows, columns = np.indices(SHAPE)
    y, x, radius = rng.uniform([0, 0, -2], [20, 16, 12], (count, 3, 1, 1, 3)).transpose(4, 0, 1, 2, 3)
    radius[:, 0] = radius[:, 0].clip(2)
    return np.hypot(rows - y, columns - x) < radius


def slow_scores(target, mask):
    def boundary(image):
        return [(y, x) for y, x in np.ndindex(20, 32) if np.ptp(image[y : y + 2, x : x + 2].astype(int))]

    if not (target.any() and mask.any()):
        return [float(target.any() == mask.any())] * 2
    near = cdist(boundary(target), boundary(mask)) <= 2
    recall, precision = near.any(axis=1).mean(), near.any(axis=0).mean()
    return (target & mask).sum() / (target | mask).sum(), 2 * precision * recall / (precision + recall or 1)


@given(seed=st.integers(0, 10**6))
def test_agrees_with_comparing_every_pixel_and_every_matching(seed):
    rng = np.random.default_rng(seed)
    truth, masks = random_masks(rng, 2), random_masks(rng, rng.integers(1, 3))
    padded = [*masks, np.zeros_like(masks[0])][:2]
    table = np.array(
        [[np.mean(list(map(slow_scores, target, mask, strict=True)), axis=0) for mask in padded] for target in truth]
    )
    choices = [table[[0, 1], chosen].mean(axis=0) for chosen in permutations(range(2))]
    j, f, _ = mask_scores([Tubes.from_masks(truth)], [Tubes.from_masks(masks)])
    assert j == pytest.approx(max(choice[0] for choice in choices))
    assert any((j, f) == pytest.approx(choice) for choice in choices)


def test_a_tube_serves_one_object_and_spare_tubes_cost_nothing():
    near, far, unseen = rectangles((10, 20)), rectangles((60, 70)), rectangles((0, 0))
    truth = Tubes.from_masks([near, unseen, rectangles((10, 21))])
    (scores,) = mask_scores_by_video([truth], [Tubes.from_masks([near])])
    np.testing.assert_array_equal(scores, [[1, 1], [np.nan, np.nan], [0, 0]])
    tubes = Tubes.from_masks([far, near])
    assert (j_and_f([truth[0]], [tubes]), j_and_f([truth[0]], [tubes], n_proposals=1)) == (1, 0)


def test_a_frame_without_the_object_scores_one_only_without_its_tube():
    truth = [Tubes.from_masks(rectangles((10, 20), (0, 0)))]
    assert j_and_f(truth, truth) == 1
    assert j_and_f(truth, [Tubes.from_masks(rectangles((10, 20), (10, 20)))]) == 0.5


def test_boxes_alone_are_refused():
    masked = Tubes.from_masks(rectangles((10, 20)))
    for truth, tubes in [(masked, masked.boxes), (masked.boxes, masked)]:
        with pytest.raises(ValueError, match="boxes only"):
            j_and_f([truth], [tubes])
