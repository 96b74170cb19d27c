from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest

import skstp
from skstp import Tubes
from skstp.io import open_video, read_tubes, read_video, write_tubes

CROP = (20, 10, 120, 90)


@pytest.fixture(scope="module")
def frames():
    return skstp.datasets.make_moving_objects(random_state=0).videos[0]


def test_a_crop_of_a_crop_counts_within_it(frames):
    part = open_video(open_video(frames, crop=CROP), start=2, crop=np.float32([5, 6, 30, 20]))
    assert (part.crop, part.frame_shape, part.uncropped.frame_shape) == ((25, 16, 50, 30), (14, 25), (96, 128))
    np.testing.assert_array_equal(read_video(part), frames[2:, 16:30, 25:50])
    with pytest.raises(ValueError, match="which are 25×14"):
        open_video(part, crop=(0, 0, 26, 14))


def test_each_crop_has_its_own_fingerprint(frames):
    assert len({open_video(frames, crop=crop).fingerprint() for crop in (None, CROP, (21, 10, 121, 90))}) == 3


@pytest.mark.parametrize("crop", [(5, 5, 5, 9), (-1, 0, 4, 4), (0, 0, 0.5, 0.5), (0, 0, 4), "0049", 4, [np.nan] * 4])
def test_what_is_no_rectangle_is_refused(frames, crop):
    with pytest.raises(ValueError, match="crop must be x0, y0, x1, y1"):
        open_video(frames, crop=crop)


def test_a_crop_that_leaves_the_frame_is_refused(frames):
    with pytest.raises(ValueError, match="which are 128×96"):
        skstp.propose(frames, crop=(0, 0, 129, 96))


@pytest.mark.parametrize("window", [192, 8])
def test_proposals_are_those_of_the_part_in_pixels_of_the_whole(frames, tmp_path, window):
    of_part = skstp.propose(frames[:, 10:90, 20:120], 5, "fast", window=window)
    tubes = skstp.propose(frames, 5, "fast", crop=CROP, window=window)
    write_tubes(tubes, tmp_path / "a.tubes")
    for found in (tubes, read_tubes(tmp_path / "a.tubes")):
        np.testing.assert_array_equal(found.boxes, of_part.boxes + np.array([20, 10, 20, 10]))
        np.testing.assert_array_equal(found.mask(1), np.pad(of_part.mask(1), [(0, 0), (10, 6), (20, 8)]))
    assert tubes.frame_shape == tubes.video.frame_shape == (96, 128)
    with ZipFile(tmp_path / "a.tubes") as archive:
        assert "0/masks/0/members.npy" in archive.namelist()  # as superpixels, which is much smaller than runs


def test_files_are_in_pixels_of_the_whole_frame(frames, tmp_path):
    masks = np.zeros((2, 12, 96, 128), bool)
    masks[0, :, 5:30, 30:40] = masks[1, :, :5, :5] = True
    write_tubes(Tubes.from_masks(masks), tmp_path / "a.tubes")
    inside = read_tubes(tmp_path / "a.tubes", video=open_video(frames, crop=CROP))
    np.testing.assert_array_equal(inside.boxes[:, 0], [[10, 0, 20, 20], [np.nan] * 4])
    np.testing.assert_array_equal(inside.mask(0), masks[0, :, 10:90, 20:120])
    write_tubes(inside, tmp_path / "b.tubes")
    write_tubes(replace(inside, masks=None), tmp_path / "b.csv")
    masks[:, :, :10] = False
    np.testing.assert_array_equal(read_tubes(tmp_path / "b.tubes").mask(0), masks[0])
    assert read_tubes(tmp_path / "b.csv").boxes[0, 0].tolist() == [30, 10, 40, 30]
