import pickle
import shutil

import numpy as np
import pytest

from skstp.datasets import load_segtrack
from skstp.io import read_video
from tests.datasets.trees import grey_frame, square_at, write_image, write_text


@pytest.fixture
def root(tmp_path):
    """Two videos, with the traps of the release."""
    root = tmp_path / "SegTrackv2"
    for name, objects in {"cheetah": ["1", "2"], "worm": [""]}.items():
        write_text(root / "ImageSets" / f"{name}.txt", f"{name}/\r\nf1\r\nf2\r\n")
        for frame in range(3):
            write_image(root / "JPEGImages" / name / f"f{frame}.bmp", grey_frame(frame))
            for index, folder in enumerate(objects):
                mask = square_at(frame + 8 * index) | square_at(18, value=100)  # a faint halo
                mask = np.dstack([mask * ((index, frame) != (1, 2))] * 3)
                write_image(root / "GroundTruth" / name / folder / f"f{frame}.png", mask, format="BMP")
    write_text(root / "ImageSets" / "all.txt", "*cheetah\r\n*worm\r\n")
    write_image(root / "JPEGImages" / "stray.jpg", grey_frame())
    return root


def test_version_2_takes_the_listed_frames_and_thresholds_the_masks(root):
    data = pickle.loads(pickle.dumps(load_segtrack(root.parent)))
    assert data.names == ["cheetah", "worm"]
    assert read_video(data.videos[1])[:, 0, 0, 0].tolist() == [1, 2]
    np.testing.assert_array_equal(data.tubes[0].boxes, [[[1, 2, 5, 6], [2, 2, 6, 6]], [[9, 2, 13, 6], [np.nan] * 4]])
    np.testing.assert_array_equal(data.tubes[1].mask(0)[1], square_at(2) > 0)


def test_version_1_is_the_first_object_of_version_2(root):
    data = load_segtrack(root, version=1, missing="skip")
    assert (data.names, len(data.tubes[0])) == (["cheetah"], 1)


def test_version_1_has_a_release_of_its_own(tmp_path):
    for folder, truth in {"birdfall2": "ground_truth", "girl": "ground-truth"}.items():
        for number in (9, 10):
            write_image(tmp_path / folder / f"frame{number}.png", grey_frame(number))
            write_image(tmp_path / folder / truth / f"mask{number}.png", square_at(number))
    data = load_segtrack(tmp_path, version=1, names=["birdfall", "girl"])
    assert [tubes.boxes[0, :, 0].tolist() for tubes in data.tubes] == [[9, 10]] * 2
    assert read_video(data.videos[0])[:, 0, 0, 0].tolist() == [9, 10]


@pytest.mark.parametrize("lost", ["GroundTruth/worm/f2.png", "JPEGImages/worm/f1.bmp", "ImageSets/worm.txt"])
def test_a_partial_dataset_is_refused_or_skipped(root, lost):
    (root / lost).unlink()
    with pytest.raises(FileNotFoundError, match=r"1 of 2 videos.*worm.*missing='skip'.*https://"):
        load_segtrack(root)
    data = load_segtrack(root, missing="skip")
    assert (data.names, data.missing) == (["cheetah"], ["worm"])


def test_a_damaged_mask_is_named(root):
    write_text(root / "GroundTruth/worm/f2.png", "not an image")
    with pytest.raises(ValueError, match=r"f2\.png cannot be decoded"):
        load_segtrack(root)


def test_two_copies_under_one_root_are_ambiguous(root):
    shutil.copytree(root, root.with_name("copy"))
    with pytest.raises(ValueError, match="Several folders"):
        load_segtrack(root.parent)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"names": ["frog"]}, "no video 'frog'"), ({"missing": "ignore"}, "'skip'"), ({"version": 3}, "1 and 2")],
)
def test_bad_options_are_named(root, options, message):
    with pytest.raises(ValueError, match=message):
        load_segtrack(root, **options)


def test_the_real_dataset(data_dir):
    data = load_segtrack(data_dir / "segtrack_v2")
    assert (len(data.videos), sum(map(len, data.tubes))) == (14, 24)
    assert data.tubes[data.names.index("worm")].n_frames == 154
