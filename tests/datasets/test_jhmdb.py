import pickle

import numpy as np
import pytest
from scipy.io import savemat
from sklearn.model_selection import check_cv

from skstp.datasets import load_jhmdb
from skstp.io import read_video
from tests.datasets.trees import grey_frame, square_at, write_avi, write_text

NAMES = [
    "run/Film_(2)!_run_f_cm_0",
    "run/Film_(2)!_run_u_nm_1",
    "run/How_to_run_[a,b]_run_f_cm_0",
    "wave/Film_(2)!_wave_f_cm_3",
    "wave/Hello_wave_f_cm_0",
]


def write_masks(root, name, count=4, scale=1):
    (folder := root / "puppet_mask" / name).mkdir(parents=True, exist_ok=True)
    masks = np.dstack([square_at(frame, 1)[::scale, ::scale] for frame in range(count)])
    savemat(folder / "puppet_mask.mat", {"part_mask": masks.squeeze()}, do_compression=True)


def write_split(root, number, test, line="{}.avi {}\n", title=""):
    for label in ("run", "wave"):
        clips = [
            (name.split("/")[1], 1 + (index in test)) for index, name in enumerate(NAMES) if name.startswith(label)
        ]
        write_text(root / f"splits/{label}_test_split{number}.txt", title + "".join(line.format(*row) for row in clips))


@pytest.fixture
def root(tmp_path):
    for name in NAMES:
        write_avi(tmp_path / "ReCompress_Videos" / f"{name}.avi", [grey_frame()] * 4)
        write_masks(tmp_path, name)
    return tmp_path


def test_masks_have_their_frames_last_and_stay_on_disk(root):
    data = load_jhmdb(root)
    assert (data.names, data.classes) == (NAMES, ["run"] * 3 + ["wave"] * 2)
    assert data.tubes[0].boxes[0].tolist() == [[x, 2, x + 4, 6] for x in range(4)]
    np.testing.assert_array_equal(data.tubes[0].mask(0), [square_at(x) > 0 for x in range(4)])
    assert len(pickle.dumps(data.tubes[0].masks)) < square_at(0).size


def test_no_ready_split_parts_a_source_video_even_across_classes(root):
    data = load_jhmdb(root)
    assert data.groups == ["Film_(2)!", "Film_(2)!", "How_to_run_[a,b]", "Film_(2)!", "Hello"]
    tests = {name: sorted(test.tolist() for _, test in check_cv(cv).split(NAMES)) for name, cv in data.splits.items()}
    assert tests == {name: [[0, 1, 3], [2], [4]] for name in ("groups", "leave_one_out")}


@pytest.mark.parametrize("count", [1, 3])
def test_frames_after_the_last_mask_are_not_observed(root, count):
    write_masks(root, NAMES[0], count)
    tubes = load_jhmdb(root).tubes[0]
    expected = [frame < count for frame in range(4)]
    assert tubes.observed.tolist() == tubes.present[0].tolist() == tubes.mask(0).any(axis=(1, 2)).tolist() == expected


def test_the_masks_of_empty_frames_are_dropped(root):
    write_avi(root / "ReCompress_Videos" / f"{NAMES[0]}.avi", [grey_frame()] * 3, numbers=[0, 1, 3])
    np.testing.assert_array_equal(load_jhmdb(root).tubes[0].mask(0), [square_at(x) > 0 for x in (0, 1, 3)])


@pytest.mark.parametrize(
    ("line", "title"),
    [("{}.avi {}\n", ""), ('"{}.AVI";{}\r\n\r\n', "\ufeffclip;side\r\n"), ("{}.avi,{} \n", "Split 1\n")],
)
def test_the_three_splits_of_the_authors(root, line, title):
    for number in (1, 2, 3):
        write_split(root, number, [number, 4], line, title)
    splits = load_jhmdb(root).splits
    tests = [splits[name][0][1].tolist() for name in ("standard", "split1", "split2", "split3")]
    assert (tests, splits["split2"][0][0].tolist()) == ([[1, 4], [1, 4], [2, 4], [3, 4]], [0, 1, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hello_wave_f_cm_0.avi 1", r"does not list Film_\(2\)!_wave"),
        ("Hello_wave_f_cm_0.avi 3", "line 1"),
        ("Hello_wave_f_cm_0.avi 1\nHello_wave_f_cm_0.avi 2", "line 2"),
        ("", "lists no clip"),
    ],
)
def test_a_list_that_gives_a_clip_no_single_side_is_refused(root, text, message):
    write_split(root, 1, [4])
    write_text(root / "splits/wave_test_split1.txt", text)
    with pytest.raises(ValueError, match=rf"wave_test_split1\.txt.*{message}"):
        load_jhmdb(root)


def test_clips_that_lack_a_file_or_are_cut_short_are_missing(root):
    write_split(root, 1, [4])
    (root / "ReCompress_Videos" / f"{NAMES[0]}.avi").unlink()
    (root / "puppet_mask" / NAMES[1] / "puppet_mask.mat").unlink()
    write_masks(root, NAMES[2], count=8)
    with pytest.raises(FileNotFoundError, match="3 of 5 videos"):
        load_jhmdb(root)
    data = load_jhmdb(root, missing="skip")
    assert data.missing == NAMES[:3]
    np.testing.assert_array_equal(data.splits["standard"], [([0], [1])])


def test_masks_that_are_damaged_or_of_another_size_are_refused(root):
    write_masks(root, NAMES[0], scale=2)
    with pytest.raises(ValueError, match=r"puppet_mask\.mat has masks of the shape \(8, 12\)"):
        load_jhmdb(root)
    write_text(root / "puppet_mask" / NAMES[1] / "puppet_mask.mat", "<html>Not found</html>")
    with pytest.raises(ValueError, match=r"puppet_mask\.mat does not hold"):
        load_jhmdb(root, names=NAMES[1:])


def test_the_real_dataset(data_dir):
    data = load_jhmdb(data_dir / "jhmdb", missing="skip")
    assert len(set(data.classes)) == 21 < len(set(data.groups)) < len(data.names)
    assert read_video(data.videos[0]).shape[:3] == data.tubes[0].mask(0).shape
