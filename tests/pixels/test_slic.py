import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from skimage.measure import label

from skstp.pixels.connectivity import connect
from skstp.pixels.slic import _assign, slic


def lab_of(rgb):
    return cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2Lab)


@pytest.mark.parametrize("step", [1, 2])
def test_each_pixel_takes_the_nearest_of_the_nine_centres_around_it(step):
    rng = np.random.default_rng(0)
    planes = rng.uniform(0, 30, (3, 17, 23)).astype(np.float32)
    centres = rng.uniform(0, 20, (4, 5, 5)).astype(np.float32)
    labels = _assign(planes, step, centres.reshape(-1, 5), 5, 1.5)
    for y, x in np.ndindex(17, 23):
        distances = (((centres - [*planes[:, y, x], step * x, step * y]) * [1, 1, 1, 1.5, 1.5]) ** 2).sum(axis=2)
        rows, columns = np.indices((4, 5))
        distances[(abs(rows - y * 4 // 17) > 1) | (abs(columns - x * 5 // 23) > 1)] = np.inf
        assert labels[y, x] == distances.argmin()


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 300), st.integers(0, 99))
def test_superpixels_of_noise_are_connected_and_numbered_without_gaps(height, width, count, seed):
    labels = slic(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8), count, 10)
    assert label(labels.astype(int), background=-1, connectivity=1).max() == len(np.unique(labels)) == labels.max() + 1


@pytest.mark.parametrize("kind", ["photo", "noise", "black"])
def test_the_count_is_near_what_was_asked(kind):
    noise = np.random.default_rng(0).integers(0, 256, (150, 225, 3), np.uint8)
    frame = {"photo": data.chelsea()[::2, ::2], "noise": noise, "black": 0 * noise}[kind]
    assert 240 < slic(lab_of(frame), 300, 10).max() < 450


@pytest.mark.parametrize("colours", [((200, 30, 30), (30, 30, 200)), ((100, 100, 100), (112, 112, 112))])
def test_no_superpixel_straddles_an_edge_even_in_dim_grey(colours):
    ys, xs = np.indices((60, 80))
    disc = np.hypot(xs - 37, ys - 28) < 19
    labels = slic(lab_of(np.array(colours, np.uint8)[disc.astype(int)]), 60, 10)
    assert not set(labels[disc]) & set(labels[~disc])


def test_a_fragment_joins_the_neighbour_nearest_in_colour():
    labels = np.array([[0, 0, 1, 1, 1, 0, 2, 2, 2]], np.int32)
    planes = np.tile(np.array([0, 0, 10, 10, 10, 40, 50, 50, 50], np.float32), (3, 1, 1))
    assert connect(labels, planes, 3, 2).tolist() == [[0, 0, 1, 1, 1, 2, 2, 2, 2]]
