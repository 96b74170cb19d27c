import numpy as np
import pytest

from skstp.pixels.camera import camera_flow, fit_camera
from skstp.pixels.edges import colour_gradient, motion_boundaries
from skstp.pixels.flow import FLOWS, estimate_flow
from skstp.pixels.statistics import chi_squared, statistics_of, sum_pixels
from skstp.tubes import box_of
from tests.scenes import random_video


def test_sums_match_numpy():
    rng = np.random.default_rng(0)
    labels, lab = np.sort(rng.integers(0, 5, (12, 15), np.uint16)), rng.integers(0, 256, (12, 15, 3), np.uint8)
    angles, speeds = (rng.integers(0, 9, (12, 15)) + 0.5) * 2 * np.pi / 9, rng.uniform(1, 3, (12, 15))
    flow = np.dstack([speeds * np.cos(angles), speeds * np.sin(angles)]).astype(np.float32)
    maps = *rng.random((2, 12, 15), np.float32), lab[::2, :, 0].copy()
    camera = np.array([[0.1, 0, 1], [0, -0.2, -2]])
    found = statistics_of(sum_pixels(labels, lab, flow, maps), camera[None], np.array([0, 5]))
    for k in range(5):
        inside = labels == k
        assert found.area[k] == inside.sum()
        np.testing.assert_array_equal(found.boxes[k], box_of(inside))
        np.testing.assert_allclose(found.centroids[k], np.argwhere(inside).mean(axis=0)[::-1] + 0.5, rtol=1e-5)
        np.testing.assert_allclose(
            found.colour[k], lab[inside].mean(axis=0) * [100 / 255, 1, 1] - [0, 128, 128], atol=1e-3
        )
        own_flow = flow - camera_flow(camera, labels.shape)
        np.testing.assert_allclose(found.own_flow[k], own_flow[inside].mean(axis=0), atol=1e-5)
        np.testing.assert_allclose(found.change[k], maps[2][inside[::2]].mean() * 100 / 255, rtol=1e-3)
        np.testing.assert_allclose(
            [found.texture[k], found.motion_boundary[k]], [each[inside].mean() for each in maps[:2]], rtol=1e-5
        )
        np.testing.assert_array_equal(found.colour_counts[k, :10], np.histogram(lab[inside][:, 0], 10, (0, 256))[0])
        assert found.colour_counts[k].reshape(3, 10).sum(axis=1).tolist() == [inside.sum()] * 3
        expected = np.histogram(angles[inside], 9, (0, 2 * np.pi), weights=speeds[inside])[0]
        np.testing.assert_allclose(found.flow_sums[k], expected, rtol=1e-4)


def test_chi_squared():
    histograms = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]], np.float32)
    pairs = np.array([[0, 0], [0, 1], [0, 2]], np.int32)
    np.testing.assert_allclose(chi_squared(histograms, histograms, pairs), [0, 1, 1 / 3], atol=1e-6)


def test_edge_maps_are_the_norm_of_the_gradient():
    rng = np.random.default_rng(0)
    lab, flow = rng.integers(100, 130, (9, 11, 3), np.uint8), rng.random((9, 11, 2), np.float32)
    for found, image in [(colour_gradient(lab), lab * [100 / 255, 1, 1] / 30), (motion_boundaries(flow), flow / 2)]:
        expected = np.sqrt(np.square(np.gradient(image, axis=(0, 1))).sum(axis=(0, 3)))
        np.testing.assert_allclose(found[1:-1, 1:-1], expected[1:-1, 1:-1], rtol=1e-4)


def test_the_camera_is_found_behind_a_large_object():
    model = np.array([[0.02, -0.01, 3], [0.01, 0.02, -1]])
    flow = camera_flow(model, (90, 120))
    flow[15:75, 20:100] = -6, 4
    np.testing.assert_allclose(camera_flow(fit_camera(flow), (90, 120)), camera_flow(model, (90, 120)), atol=0.02)


@pytest.mark.parametrize("method", FLOWS)
def test_flow_points_from_the_first_frame_to_the_second(method):
    frame = random_video(0, (1, 96, 128))[0]
    flow = estimate_flow(frame, np.roll(frame, (-2, 3), (0, 1)), method)
    np.testing.assert_allclose(np.median(flow, axis=(0, 1)), [3, -2], atol=0.25)


@pytest.mark.parametrize("unknown", [np.nan, np.inf, 1e10, -1e20])
def test_a_flow_with_marks_for_unknown_motion_is_refused(unknown):
    frame, flow = np.zeros((4, 4, 3), np.uint8), np.zeros((4, 4, 2))
    flow[1, 2] = unknown
    with pytest.raises(ValueError, match="Use 0 where motion is unknown"):
        estimate_flow(frame, frame, lambda *_: flow)


def test_a_superpixel_in_an_odd_row_has_the_change_of_the_row_above():
    labels, flat = np.arange(4, dtype=np.uint16).repeat(3).reshape(4, 3), np.zeros((4, 3), np.float32)
    maps = flat, flat, np.array([[51] * 3, [255] * 3], np.uint8)
    sums = sum_pixels(labels, np.zeros((4, 3, 3), np.uint8), np.dstack([flat, flat]), maps)
    np.testing.assert_allclose(statistics_of(sums, np.zeros((1, 2, 3)), [0, 4]).change, [20, 20, 100, 100], rtol=1e-5)


@pytest.mark.parametrize("shape", [(24, 320), (320, 24), (1, 1), (2, 900)])
def test_flow_survives_thin_frames(shape):
    frame = random_video(0, (1, *shape))[0]
    assert abs(estimate_flow(frame, frame)).max() < 0.01
