import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp import Tubes
from skstp.metrics import (
    average_overlap,
    bao,
    bao_by_video,
    bao_curves,
    class_table,
    corloc,
    mask_overlap,
    mbao,
    spatio_temporal_iou,
)

NONE = [np.nan] * 4
SQUARE = [0, 0, 4, 4]


def rows(count):
    """A box whose IoU with SQUARE is count / 4."""
    return [0, 0, 4, count]


def random_tubes(rng, count, n_frames):
    """Rectangles, so that counting pixels gives the overlap of the boxes."""
    masks = np.zeros((count, n_frames, 8, 8), bool)
    for tube, frame in np.ndindex(count, n_frames):
        if frame == 0 or rng.random() < 0.7:
            (x, y), (width, height) = rng.integers(0, 4, 2), rng.integers(1, 5, 2)
            masks[tube, frame, y : y + height, x : x + width] = True
    return Tubes.from_masks(masks)


def slow_overlap(target, mask, charge_absence=False):
    counted = [(a, b) for a, b in zip(target, mask, strict=True) if a.any() or (charge_absence and b.any())]
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in counted])


@pytest.mark.parametrize("overlap", [average_overlap, spatio_temporal_iou, mask_overlap])
@given(seed=st.integers(0, 10**6))
def test_curves_agree_with_counting_pixels(overlap, seed):
    rng = np.random.default_rng(seed)
    y_true = [random_tubes(rng, count, n_frames) for count, n_frames in [(1, 3), (3, 5)]]
    y_pred = [random_tubes(rng, 6, truth.n_frames) for truth in y_true]
    curves = bao_curves(y_true, y_pred, [1, 3, 100], threshold=0.21234, overlap=overlap)
    for count, mean, found in zip(*curves, strict=True):
        best = [
            max(slow_overlap(target, mask, overlap is spatio_temporal_iou) for mask in tubes.masks[:count])
            for truth, tubes in zip(y_true, y_pred, strict=True)
            for target in truth.masks
        ]
        assert (mean, found) == pytest.approx((np.mean(best), np.mean(np.greater(best, 0.21234))))


def test_only_spatio_temporal_iou_charges_for_outlasting_the_object():
    truth, tubes = [SQUARE, SQUARE, NONE, NONE], [[SQUARE] * 4, [SQUARE, NONE, NONE, NONE]]
    assert average_overlap(truth, tubes).tolist() == [[1, 0.5]]
    assert spatio_temporal_iou(truth, tubes).tolist() == [[0.5, 0.5]]


def test_masks_tell_apart_what_boxes_cannot():
    diagonal, full = Tubes.from_masks(np.eye(4)[None]), Tubes.from_masks(np.ones((1, 4, 4)))
    assert bao(diagonal, full) == [1]
    assert bao(diagonal, full, overlap=mask_overlap) == [0.25]


def test_means_are_over_annotated_objects_and_corloc_is_strict():
    y_true, y_pred = [[[SQUARE], [rows(2)], [NONE]], [SQUARE]], [[rows(2)], [rows(3)]]
    np.testing.assert_array_equal(bao_by_video(y_true, y_pred)[0], [0.5, 1, np.nan])
    assert mbao(y_true, y_pred) == 0.75
    assert corloc(y_true, y_pred) == pytest.approx(2 / 3)
    assert class_table(y_true, y_pred, ["walk", "dive"]) == [
        ("dive", 1, 0.75, 1),
        ("walk", 2, 0.75, 0.5),
        ("all", 3, 0.75, pytest.approx(2 / 3)),
    ]


def test_no_proposals_score_zero_and_a_video_with_no_objects_is_passed_over():
    empty = np.empty((0, 1, 4))
    assert mbao([[SQUARE], empty], [empty, [SQUARE]]) == 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: mbao([[SQUARE]], Tubes([SQUARE])), TypeError, "Wrap it in a list"),
        (lambda: mbao([[SQUARE]], [[SQUARE] * 2]), ValueError, r"y_pred\[0\] has 2 frames"),
        (lambda: mbao([[NONE]], [[SQUARE]]), ValueError, "at least one annotated video"),
        (lambda: mbao([[SQUARE]], [[SQUARE]], 0), ValueError, "at least 1"),
        (lambda: corloc([[SQUARE]], [[SQUARE]], threshold=50), ValueError, "from 0 to 1"),
        (lambda: class_table([[SQUARE]], [[SQUARE]], ["a", "b"]), ValueError, "one for each video"),
        (lambda: mask_overlap([SQUARE], [SQUARE]), ValueError, "boxes only"),
        (lambda: mask_overlap(*(Tubes.from_masks(np.ones((1, n, n))) for n in (2, 3))), ValueError, "resolution"),
    ],
)
def test_bad_input_names_the_remedy(call, error, message):
    with pytest.raises(error, match=message):
        call()
