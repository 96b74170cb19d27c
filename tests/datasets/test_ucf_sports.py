import shutil
from collections import Counter

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from skstp.datasets import load_ucf_sports
from skstp.datasets.ucf_sports import read_lear_boxes, read_native_boxes
from skstp.io import open_video, read_video
from skstp.metrics import corloc_scorer
from skstp.presets.recipes import make_pipeline
from tests.datasets.trees import grey_frame, write_avi, write_image, write_text

NONE = [np.nan] * 4
SHRINK = 8


@pytest.fixture
def root(tmp_path):
    """Four videos of three frames, with the traps of the release."""
    root = tmp_path / "ucf_sports_actions" / "ucf action"
    for name in ("Diving-Side/001", "Run-Side/002", "Lifting/001"):
        write_avi(root / name / "clip(2).avi", [grey_frame()] * 3)
    for number in range(3):
        write_image(root / f"Diving-Side/008/{number}.jpg", grey_frame())
    widths = {"Diving-Side/001/gt": [4, 0, 5, 6], "Diving-Side/008/gt": [4] * 3}
    for folder, values in (widths | {"Run-Side/002/gt": [4] * 3, "Run-Side/002/gt2": [7] * 3}).items():
        for number, width in zip((70, 72, 75, 76), values, strict=False):
            write_text(root / folder / f"clip_{number}.tif.txt", f"1\t2\t{width}\t3\twrong label")
    return tmp_path


def test_the_native_annotations(root):
    data = load_ucf_sports(root, missing="skip")
    assert data.classes == ["Diving", "Diving", "Lifting", "Run"]
    assert [len(read_video(video)) for video in data.videos] == [3] * 4
    assert [tubes.boxes.shape for tubes in data.tubes] == [(1, 3, 4), (1, 3, 4), (0, 3, 4), (2, 3, 4)]
    np.testing.assert_array_equal(data.tubes[0].boxes[0], [[1, 2, 5, 5], NONE, [1, 2, 6, 5]])
    assert data.splits["standard"][0][0].tolist() == [1]


def test_a_partial_dataset_is_refused(root):
    with pytest.raises(FileNotFoundError, match=r"146 of 150 videos.*Diving-Side.002 has no avi"):
        load_ucf_sports(root)
    shutil.rmtree(next(root.rglob("001/gt")))
    with pytest.raises(FileNotFoundError, match="no boxes in"):
        load_ucf_sports(root, names=["Diving-Side/001"])


def test_lears_files_are_numbered_across_the_folders(root):
    write_text(root / "anno" / "001.txt", "1 1 1 2 2\n3 1 1 2 2\n")
    write_text(root / "anno" / "072.txt", "1 0 0 2 2 5 5 1 1\n2 1 1 2 2\n3 2 2 2 2\n")
    for annotations in ("lear", root / "anno"):
        data = load_ucf_sports(root, annotations=annotations, missing="skip")
        assert data.names == ["Diving-Side/001", "Run-Side/002"]
        assert data.tubes[0].present.tolist() == [[True, False, True]]
        np.testing.assert_array_equal(data.tubes[1].boxes[1], [[5, 5, 6, 6], NONE, NONE])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1,3,4,5,6\r\n\r\n2,3,4,5,7",
        "1;3;4;5;6;\n;;;;\n2;3;4;5;7;\n",
        '"2", "3", "4", "5", "7"\n1\t3.0\t4\t5\t6',
        "1 3 4 .5e1 6\n2 3 4 5 7",
        "frame x y w h\n1 3 4 5 6\n2 3 4 5 7",
    ],
)
def test_a_file_that_was_saved_another_way_reads_the_same(tmp_path, text):
    write_text(tmp_path / "001.txt", text)
    assert read_lear_boxes(tmp_path / "001.txt").tolist() == [[[3, 4, 8, 10], [3, 4, 8, 11]]]


@pytest.mark.parametrize(
    "line", ["2 3,5 4,5 5,5 6,5", "2 3 4 5", "1 3 4 5 6", "0 3 4 5 6", "99999999999 3 4 5 6", "2 3 4 nan 6", "total"]
)
def test_a_doubtful_line_is_named(tmp_path, line):
    write_text(tmp_path / "001.txt", f"1 3 4 5 6\n{line}\n")
    with pytest.raises(ValueError, match=r"001\.txt, line 2: expected"):
        read_lear_boxes(tmp_path / "001.txt")


def test_the_real_video(data_dir):
    data = load_ucf_sports(data_dir / "ucf_sports", names=["Diving-Side/001"])
    assert data.tubes[0].boxes.shape == (1, 55, 4)
    assert data.tubes[0].boxes[0, 0].tolist() == [330, 66, 525, 373]


@pytest.fixture(scope="module")
def listing(data_dir):
    """LEAR's list of the videos: id, class, side, length, two flags, and the path."""
    return [line.split() for line in (data_dir / "ucf_sports/lear/videos.txt").read_text().splitlines()]


@pytest.fixture(scope="module")
def whole_tree(data_dir, listing, tmp_path_factory):
    """All the real annotations, with small videos of a red box that follows them."""
    root = tmp_path_factory.mktemp("ucf_sports")
    for *_, n_frames, _, _, path in listing:
        name = "/".join(path.split("/")[:2])
        truth = data_dir / "ucf_sports/native" / name
        frames = np.full((int(n_frames), 576 // SHRINK, 720 // SHRINK, 3), 90, np.uint8)
        for frame, box in zip(frames, read_native_boxes(truth)[0], strict=False):
            x0, y0, x1, y1 = np.rint(np.nan_to_num(box) / SHRINK).astype(int).clip(0)
            frame[y0:y1, x0:x1] = 220, 30, 30
        write_avi(root / name / "drawn.avi", frames)
        (root / name / "gt").symlink_to(truth / "gt")
    return root


def test_all_the_real_annotations(data_dir, listing, whole_tree):
    native, lear = (load_ucf_sports(whole_tree, annotations=kind) for kind in ("native", data_dir / "ucf_sports/lear"))
    _, classes, sides, lengths, *_ = zip(*listing, strict=True)
    assert (sum(map(len, native.tubes)), sum(map(len, lear.tubes))) == (150, 154)
    assert [tubes.n_frames for tubes in native.tubes] == list(map(int, lengths))
    assert len(set(zip(native.classes, classes, strict=True))) == len(set(native.classes)) == 10
    np.testing.assert_array_equal(native.splits["standard"][0][1], np.flatnonzero(np.equal(sides, "test")))
    assert set(Counter(np.take(native.classes, native.splits["paper"][0][0])).values()) == {5}


def test_the_papers_protocol_finds_the_drawn_boxes(whole_tree):
    data = load_ucf_sports(whole_tree)
    X = [open_video(video, stop=4) for video in data.videos]
    y = [tubes.boxes[:, :4] / SHRINK for tubes in data.tubes]
    pipe = make_pipeline("paper").set_params(
        supervoxels__n_superpixels=60, pairs__n_supervoxels=10, propose__n_proposals=30
    )
    assert cross_val_score(pipe, X, y, cv=data.splits["paper"], scoring=corloc_scorer, error_score="raise") > 0.8
