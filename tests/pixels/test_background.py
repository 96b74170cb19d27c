import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from skstp import SupervoxelSegmenter
from skstp.pixels.background import difference, weighted_quantile
from skstp.pixels.foreground import find_foreground
from skstp.pixels.registration import Registration, warp

PHOTO = cv2.resize(skimage.data.rocket(), (160, 110), interpolation=cv2.INTER_AREA)


def foreground_of(video):
    hierarchy = SupervoxelSegmenter(n_superpixels=60).transform([video])[0]
    return find_foreground(hierarchy, hierarchy.analysis, None, 1)


def with_square(frames, lefts, colour=(250, 30, 30), side=12):
    video, masks = np.array(frames), np.zeros(np.shape(frames)[:3], bool)
    for mask, left in zip(masks, lefts, strict=True):
        mask[40 : 40 + side, left : left + side] = True
    video[masks] = colour
    return video, masks


def overlap(foreground, masks):
    found = np.array([foreground.mask(frame) for frame in range(len(masks))], bool)
    return (found & masks).sum() / (found | masks).sum()


@given(st.integers(0, 99), st.integers(1, 40), st.sampled_from([0.3, 0.5]))
def test_the_weighted_quantile_is_that_of_repeated_values(seed, count, quantile):
    rng = np.random.default_rng(seed)
    values, weights = rng.integers(0, 256, (count, 3, 5), np.uint8), rng.integers(1, 256, (count, 3, 1), np.uint8)
    expected = np.empty((3, 5))
    for row, column in np.ndindex(3, 5):
        ordered = np.sort(values[:, row, column].repeat(weights[:, row, 0]))
        expected[row, column] = ordered[int(quantile * len(ordered))]
    np.testing.assert_array_equal(weighted_quantile(values, weights, quantile), expected)


def test_exposure_is_no_difference_a_shadow_is_little_and_a_hue_is_much():
    background = np.full((32, 32, 3), 120, np.uint8)
    assert difference(background + 12, background).max() < 1.5
    frame = background.copy()
    frame[1, 1], frame[1, 2], frame[1, 3] = 100, 140, (140, 120, 100)
    assert difference(frame, background)[1, 1:3] == pytest.approx([20, 20])
    assert difference(frame, background, shadow=40)[1, 1:4] == pytest.approx([7, 20, np.sqrt(4 / 3 * 800)])


def test_registration_finds_a_shift_and_leaves_a_plain_ground_alone():
    grey = cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY)
    motion = np.array([[1, 0, 2.5], [0, 1, -1.0]])
    np.testing.assert_allclose(Registration(grey).motion(warp(grey, motion)), motion, atol=0.15)
    assert Registration(grey).motion(grey) is None
    assert Registration(grey * 0).motion(grey) is None


@pytest.mark.parametrize("pause", [8, 40])
def test_the_foreground_is_the_object_even_where_it_pauses(pause):
    video, masks = with_square([PHOTO] * (16 + pause), np.r_[10:50:5, [50] * pause, 55:95:5])
    assert overlap(foreground_of(video), masks) > 0.97


def test_a_shaking_camera_is_registered():
    shifts = np.random.default_rng(0).integers(0, 4, (20, 2))
    video, masks = with_square([PHOTO[y : y + 100, x : x + 150] for x, y in shifts], range(10, 110, 5))
    assert overlap(foreground_of(video), masks) > 0.8


def test_a_faint_speck_that_rests_for_most_of_the_clip_is_no_background():
    ground = np.full((20, 96, 128, 3), 180, np.uint8)
    video, masks = with_square(ground, [*range(10, 40, 5), *[40] * 14], colour=150, side=3)
    assert overlap(foreground_of(video), masks) > 0.9


@pytest.mark.parametrize(
    "video",
    [
        np.array([PHOTO[:, x : x + 100] for x in range(0, 60, 3)]),
        np.array([PHOTO] * 12),
        with_square([PHOTO] * 4, range(0, 40, 10))[0],
    ],
    ids=["a pan", "nothing moves", "four frames"],
)
def test_the_model_knows_where_it_does_not_apply(video):
    assert foreground_of(video) is None
