import numpy as np
import pytest
from scipy.io import savemat

from skstp.datasets import load_ucf101_24
from skstp.io import read_video
from tests.datasets.trees import grey_frame, write_avi, write_text

NAMES = [f"Biking/v_Biking_{clip}" for clip in ("g07_c01", "g07_c02", "g08_c01", "g09_c01")]


@pytest.fixture
def root(tmp_path):
    """Clips of six frames, with a tube in frames 2 to 5 whose x tells the frame."""
    tube = {"sf": 2, "ef": 5, "class": 3, "boxes": np.array([[x, 1, 200, 4] for x in range(102, 106)], np.uint8)}
    annotations = np.array(
        [(name, 6, tube) for name in NAMES], dtype=[("name", object), ("num_imgs", object), ("tubes", object)]
    )
    savemat(tmp_path / "finalAnnots.mat", {"annot": annotations})
    (tmp_path / "rgb-images" / NAMES[0]).mkdir(parents=True)  # extracted frames often lie beside the videos
    for name in NAMES:
        write_avi(tmp_path / "UCF-101" / f"{name}.avi", [grey_frame()] * 6)
    return tmp_path


def test_frames_and_pixels_count_from_one_and_bytes_do_not_overflow(root):
    tubes = load_ucf101_24(root).tubes[0]
    assert tubes.present.tolist() == [[False, True, True, True, True, False]]
    assert tubes.boxes[0, 1].tolist() == [101, 0, 301, 4]


def test_no_split_parts_a_recording(root):
    data = load_ucf101_24(root)
    np.testing.assert_array_equal(data.splits["standard"], [([2, 3], [0, 1])])
    assert sorted(test.tolist() for _, test in data.splits["groups"]) == [[0, 1], [2], [3]]


def test_the_boxes_of_empty_frames_are_dropped(root):
    write_avi(root / "UCF-101" / f"{NAMES[0]}.avi", [grey_frame()] * 4, numbers=[0, 1, 4, 5])
    data = load_ucf101_24(root)
    assert len(read_video(data.videos[0])) == 4
    np.testing.assert_array_equal(data.tubes[0].boxes[0, :, 0], [np.nan, 101, 104, np.nan])


def test_a_clip_that_was_cut_short_is_incomplete(root):
    write_avi(root / "UCF-101" / f"{NAMES[0]}.avi", [grey_frame()] * 3)
    with pytest.raises(FileNotFoundError, match="has 3 frames, but its annotation has 6"):
        load_ucf101_24(root)


@pytest.mark.parametrize("damaged", ["finalAnnots.mat", f"UCF-101/{NAMES[1]}.avi"])
def test_a_damaged_file_is_named(root, damaged):
    write_text(root / damaged, "<html>Not found</html>")
    with pytest.raises(ValueError, match=damaged[-11:]):
        load_ucf101_24(root)


def test_the_real_dataset(data_dir):
    data = load_ucf101_24(data_dir / "ucf101_24", missing="skip")
    assert len(data.names) + len(data.missing) == 3194
    assert len(read_video(data.videos[0])) == data.tubes[0].n_frames
    listed = (data_dir / "ucf101_24/testlist01.txt").read_text().split()
    ((_, test),) = data.splits["standard"]
    assert {data.names[index] for index in test} == set(data.names).intersection(listed)
