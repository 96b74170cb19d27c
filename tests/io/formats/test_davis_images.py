import numpy as np
import pytest
from PIL import Image

from skstp import Tubes
from skstp.io import read_tubes, write_tubes
from skstp.io.label_images import save_labels
from tests.io.samples import SHAPE, assert_same, two_objects

VIDEO = np.zeros((30, *SHAPE, 3), np.uint8)


def draw(folder, *stems, shape=SHAPE):
    labels = np.zeros(shape, np.uint8)
    labels[2:5, 3:9], labels[10:12, 20:30], labels[0] = 1, 3, 255
    folder.mkdir(parents=True, exist_ok=True)
    for stem in stems:
        save_labels(labels, folder / f"{stem}.png")
    return folder


def test_images_are_indexed_by_id_in_the_colours_of_davis(tmp_path):
    write_tubes(tubes := two_objects(ids=[0, 1]), tmp_path, "davis")
    with Image.open(tmp_path / "00003.png") as image:
        assert (image.mode, image.getpalette()[:12]) == ("P", [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
        np.testing.assert_array_equal(image, 2 * tubes.frame_mask(0, 3) + tubes.frame_mask(1, 3))
    assert_same(read_tubes(tmp_path), tubes)


def test_the_earlier_tube_wins_a_pixel(tmp_path):
    masks = np.ones((2, 1, *SHAPE), bool)
    masks[0, :, :, 10:] = False
    write_tubes(Tubes.from_masks(masks), tmp_path, "davis")
    assert read_tubes(tmp_path).boxes[:, 0].tolist() == [[0, 0, 10, 24], [10, 0, 40, 24]]


def test_an_object_painted_into_an_export_gets_a_new_id(tmp_path):
    write_tubes(two_objects(ids=[1, 300]), tmp_path, "davis")
    assert read_tubes(draw(tmp_path, "00000")).ids.tolist() == [1, 300, 301]


def test_too_many_objects_are_refused(tmp_path):
    with pytest.raises(ValueError, match="at most 254"):
        write_tubes(Tubes.from_masks(np.ones((255, 1, 2, 2))), tmp_path / "a", "davis")


def test_a_few_frames_or_one_may_be_given(tmp_path):
    tubes = read_tubes(draw(tmp_path, "00000", "00020"), video=VIDEO)
    assert (tubes.ids.tolist(), np.flatnonzero(tubes.observed).tolist()) == ([1, 3], [0, 20])
    assert (tubes.boxes[:, 20].tolist(), tubes.frame_mask(1, 20).sum()) == ([[3, 2, 9, 5], [20, 10, 30, 12]], 20)
    assert np.flatnonzero(read_tubes(tmp_path / "00000.png", video=VIDEO).observed).tolist() == [0]
    with pytest.raises(ValueError, match="from 0 or from 1"):
        read_tubes(tmp_path / "00020.png", video=VIDEO)
    assert np.flatnonzero(read_tubes(tmp_path / "00020.png", first_frame=1).observed).tolist() == [19]


def test_masks_are_named_after_the_images_of_the_video(tmp_path):
    video = draw(tmp_path / "frames", *(f"img{number}" for number in range(7, 14)))
    write_tubes(tubes := two_objects(start=2), tmp_path / "masks", "davis", video=video)
    assert (tmp_path / "masks" / "img9.png").is_file()
    for found in (read_tubes(tmp_path / "masks"), read_tubes(tmp_path / "masks", video=video)):
        assert_same(found, tubes.reindex(range(7)))


def test_a_video_is_found_in_a_dataset_by_its_name(tmp_path):
    draw(tmp_path / "Annotations/480p/bear", "00000")
    draw(tmp_path / "Annotations/480p/dog", "00001")
    video = draw(tmp_path / "JPEGImages/480p/dog", "00000", "00001")
    assert read_tubes(tmp_path, video=video).observed.tolist() == [False, True]
    with pytest.raises(ValueError, match="holds 2 videos"):
        read_tubes(tmp_path)


@pytest.mark.parametrize(
    ("stem", "shape", "cause"),
    [("00001", (30, 40), "differ in size"), ("00000", (30, 40), "the video's are"), ("00030", SHAPE, "only 30 frames")],
)
def test_masks_of_another_video_are_refused(tmp_path, stem, shape, cause):
    with pytest.raises(ValueError, match=cause):
        read_tubes(draw(draw(tmp_path, "00000"), stem, shape=shape), video=VIDEO)
