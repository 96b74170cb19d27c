import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skstp.pixels.blobs import candidate_boxes, cut_blobs, find_blobs, grow_cores, tighten_boxes
from skstp.pixels.box_features import box_features, cell_sums, measure_boxes


def two_touching():
    """Two upright rectangles that a thin bar joins."""
    mask = np.zeros((40, 50), np.uint8)
    mask[5:35, 5:15] = mask[8:32, 19:29] = mask[18:20, 15:19] = 1
    return mask


@given(st.integers(0, 99))
def test_blobs_are_measured_as_opencv_measures_them(seed):
    mask = (np.random.default_rng(seed).random((20, 30)) < 0.3).astype(np.uint8)
    statistics = cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
    blobs = find_blobs(mask)
    found = np.column_stack([blobs.boxes, blobs.areas]).tolist()
    assert sorted(found) == sorted([x, y, x + w, y + h, area] for x, y, w, h, area in statistics if area >= 3)


def test_a_blob_is_cut_at_its_narrow_place():
    (boxes,) = cut_blobs(find_blobs(two_touching()))
    assert [5, 5, 29, 35] in boxes.tolist()
    for part in ([5, 5, 15, 35], [19, 8, 29, 32]):
        assert abs(boxes - part).max(axis=1).min() <= 1


def test_cores_share_a_blob_by_distance():
    cores = two_touching()
    cores[18:20, 15:19] = 0
    assert grow_cores(find_blobs(cores), two_touching()).tolist() == [[5, 5, 17, 35], [17, 8, 29, 32]]


@given(st.integers(0, 99))
def test_cell_sums_are_sums_of_slices(seed):
    rng = np.random.default_rng(seed)
    image, corner = rng.integers(0, 256, (20, 24, 2), np.uint8), rng.integers(0, 12, 2)
    x0, y0, x1, y1 = box = np.append(corner, corner + 8).astype(np.int32)
    inner, outer = cell_sums(image, box[None], [(0.25, 0, 1, 0.5), (-1, -1, 2, 2)])[0]
    assert inner.tolist() == [*image[y0 : y0 + 4, x0 + 2 : x1].sum(axis=(0, 1)), 24]
    assert outer.tolist() == [*image[max(y0 - 8, 0) : y1 + 8, max(x0 - 8, 0) : x1 + 8].sum(axis=(0, 1)), 576]


def test_features_tell_one_object_from_two():
    mask = two_touching()
    frame, strength = np.dstack([mask * 255] * 3), mask * 100
    _, blobs = candidate_boxes(strength, np.array([50, 80]))
    boxes = np.array([[5, 5, 15, 35], [5, 5, 29, 35]], np.int32)
    features, colours = box_features(boxes, measure_boxes(boxes, blobs, frame, frame * 0, strength, mask), mask.shape)
    np.testing.assert_allclose(features["fill"], [1, 548 / 720], atol=1e-3)
    np.testing.assert_allclose(features["log_aspect_ratio"], np.log([3, 1.25]))
    assert features["column_valley"][0] == 0 < 0.4 < features["column_valley"][1]
    assert features["thick_core_purity"][1] < 0.6 < 0.99 < features["thick_core_purity"][0]
    np.testing.assert_allclose(colours, np.tile([255, 128, 128], (2, 4, 1)), atol=0.1)


def test_a_box_is_drawn_in_past_a_thin_fringe_and_an_empty_one_stays():
    mask = np.zeros((60, 60), np.uint8)
    mask[10:50, 20:30] = mask[30, 30:33] = 1
    boxes = np.float32([[5, 5, 40, 55], [45, 0, 60, 20]])
    assert tighten_boxes(mask, boxes).tolist() == [[20, 10, 30, 50], [45, 0, 60, 20]]
