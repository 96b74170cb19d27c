import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp.pixels import templates
from skstp.pixels.template_matches import MATCH_FEATURES, with_windows
from skstp.pixels.templates import Template, find_peaks, gradient_cells, lay_out, mirror, window_cells, window_scores
from skstp.tubes import box_iou

SHAPE = templates.ROWS, templates.COLUMNS, templates.N_CHANNELS


def noise(shape, seed=0):
    return cv2.blur(np.random.default_rng(seed).integers(0, 256, shape, np.uint8), (3, 3))


@given(st.integers(0, 99))
def test_orientation_sums_match_those_by_angle(seed):
    grey = noise((12, 20), seed)
    padded = np.pad(grey.astype(float), 1, "edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    dx[:, [0, -1]] = 0
    turns = np.arctan2(dy, dx) - np.arange(6)[:, None, None] * np.pi / 6
    votes = np.hypot(dx, dy) * (abs(np.cos(turns)) - np.cos(np.pi / 6)).clip(0)
    expected = votes.reshape(6, 3, 4, 5, 4).sum(axis=(2, 4))
    np.testing.assert_allclose(templates._orientation_sums(grey), expected, atol=0.01)


@pytest.mark.parametrize("aspect_ratio", [0.5, 1.0, 2.7])
def test_scores_are_dot_products_with_the_windows(aspect_ratio):
    pyramid, weights = lay_out((70, 110), aspect_ratio), np.random.default_rng(0).normal(0, 0.01, SHAPE)
    cells, windows = gradient_cells(noise((70, 110)), pyramid), np.arange(len(pyramid.boxes))
    found = window_scores(cells, pyramid, Template(weights.astype(np.float32), 2.0, aspect_ratio), slice(None))
    np.testing.assert_allclose(found, np.tensordot(window_cells(cells, pyramid, windows), weights, 3) + 2, atol=0.01)
    sizes = pyramid.boxes[:, 2:] - pyramid.boxes[:, :2]
    np.testing.assert_allclose(sizes[:, 1] / sizes[:, 0], aspect_ratio, rtol=0.15)  # a level has whole cells


def test_a_mirrored_frame_has_mirrored_windows():
    grey, pyramid = noise((60, 90)), lay_out((60, 90), 2.7)
    opposite = pyramid.boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [90, 0, 90, 0]
    twins = box_iou(opposite[:, None], pyramid.boxes).argmax(axis=1)
    ours = window_cells(gradient_cells(grey, pyramid), pyramid, np.arange(len(twins)))
    theirs = window_cells(gradient_cells(grey[:, ::-1].copy(), pyramid), pyramid, twins)
    assert abs(mirror(ours).astype(int) - theirs).mean() < 1 < abs(ours[:, :, ::-1].astype(int) - theirs).mean()


def test_a_peak_takes_the_mean_box_and_the_summed_odds_of_its_neighbours():
    boxes = np.float32([[0, 0, 20, 20], [50, 0, 70, 20], [4, 0, 24, 20]])
    rows, refined, odds = find_peaks(boxes, np.log(np.float32([3, 2, 1])), 5)
    assert rows.tolist() == [0, 1]
    np.testing.assert_allclose(refined, [[1, 0, 21, 20], [50, 0, 70, 20]], atol=1e-5)
    np.testing.assert_allclose(np.exp(odds), [4, 2], rtol=1e-5)


@pytest.mark.parametrize(("shape", "has_windows"), [((30, 200), False), ((200, 4), False), ((80, 80), True)])
def test_windows_join_the_candidates_only_on_the_foreground_of_a_frame_with_room(shape, has_windows):
    mask, boxes = np.zeros(shape, bool), np.int32([[0, 0, 4, 4]])
    mask[10:60, :20] = True
    joined, matches = with_windows(boxes, noise(shape), mask, Template(np.zeros(SHAPE, np.float32), 0.0, 2.7))
    assert (len(joined) > 1) == has_windows
    assert matches[:, MATCH_FEATURES.index("is_window")].tolist() == [0] + [1] * (len(joined) - 1)
    assert all(mask[y0:y1, x0:x1].any() for x0, y0, x1, y1 in joined[1:])
