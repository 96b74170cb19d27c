import shutil

import numpy as np
import pytest
from PIL import Image

from skstp.io import open_video, read_tubes, write_tubes
from skstp.tubes import Tubes
from tests.datasets.trees import write_text
from tests.io.samples import SHAPE, assert_same, two_objects

BOX, TRIANGLE = "0.2 0.2 0.2 0.2", "0.1 0.1 0.5 0.2 0.3 0.6"
VIDEO = np.zeros((5, *SHAPE, 3), np.uint8)
NONE = [np.nan] * 4


def write(root, files):
    for name, text in files.items():
        write_text(root / name, text)


def read_lines(root, *texts, **options):
    write(root, {f"labels/clip_{frame}.txt": text for frame, text in enumerate(texts)})
    return read_tubes(root, frame_shape=(100, 100), **options)


def frames_of(folder, names):
    folder.mkdir(exist_ok=True)
    for name in names:
        Image.new("RGB", SHAPE[::-1]).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("texts", "ids", "present", "scores"),
    [
        ([f"0 {BOX} 0.9 7\r\n\r\n", "0 0,2 0,2 0,2 0,2 0,7 7"], [7], [[1, 1]], [0.8]),
        ([f"0 {BOX} 0.9", f"0 {BOX} 1"], [0], [[1, 1]], [0.95]),
        ([f"0 {BOX} 1", f"1 {BOX} ", f"0 {BOX} 1"], [1, 2], [[1, 0, 1], [0, 1, 0]], [np.nan] * 2),
        ([f"0 {BOX} 0.5 1", f"0 {BOX} 1"], [1, 2], [[1, 0], [0, 1]], [0.5, 1]),
        ([f"0.0 {BOX} 3.0", f"0.0 {BOX} 1.0"], [1, 3], [[0, 1], [1, 0]], [np.nan] * 2),
        ([f"0 {TRIANGLE} 4", f"0 {TRIANGLE} 0.2 0.2 4"], [4], [[1, 1]], [np.nan]),
        ([f"0 {TRIANGLE} 0.5 4", f"0 {BOX} 0.7 4"], [4], [[1, 1]], [0.6]),
    ],
)
def test_what_ends_a_line(tmp_path, texts, ids, present, scores):
    tubes = read_lines(tmp_path, *texts)
    assert (tubes.ids.tolist(), tubes.present.tolist()) == (ids, present)
    np.testing.assert_allclose(tubes.scores, scores)


def test_the_box_around_a_polygon(tmp_path):
    tubes = read_lines(tmp_path, f"0 {TRIANGLE}", "0 0.1 0.1 0.5 0.2 0.3 1")
    assert tubes.boxes.tolist() == [[[10, 10, 50, 60], [10, 10, 50, 100]]]


def test_keypoints_are_passed_over(tmp_path):
    line = f"0 {BOX}{' 0.9 0.9 1' * 17} 5"
    with pytest.raises(ValueError, match="keypoints or a polygon"):
        read_lines(tmp_path, line)
    write(tmp_path, {"data.yaml": "names: [person]\nkpt_shape: [17, 3]"})
    tubes = read_lines(tmp_path, line)
    assert (tubes.ids.tolist(), tubes.boxes.tolist()) == ([5], [[[10, 10, 30, 30]]])


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([f"0 {BOX} 0.9", f"0 {BOX} 7"], "clip_1.txt, line 1: 7 is no confidence"),
        (["0 20 20 10 10"], "in pixels"),
        ([f"0 {BOX}\n0 0.2 0.2"], "line 2: expected a class"),
        ([f"0 {BOX}\n0 0.5 0.5 0.1 0.1"], "line 2.*its own id"),
        ([f"0 {BOX}", "", ""], "only 2 frames"),
    ],
)
def test_what_is_refused(tmp_path, texts, cause):
    with pytest.raises(ValueError, match=cause):
        read_lines(tmp_path, *texts, n_frames=2)


@pytest.mark.parametrize(
    ("splits", "names"),
    [
        (["labels/train", "labels/val"], {"data.yaml": "train: images/train\nnames:\n  1: no\n"}),
        (["train/labels", "valid/labels"], {"coco8.yml": "names: [cat, no]", "README.roboflow.txt": "Exported"}),
        (["obj_train_data", "obj_val_data"], {"obj.names": "cat\nno\n", "train.txt": "data/frame_000000.png"}),
    ],
)
def test_all_splits_of_a_dataset_are_read(tmp_path, splits, names):
    write(tmp_path, names | {f"{splits[frame % 2]}/frame_{frame:06d}.txt": f"1 {BOX}" for frame in range(4)})
    tubes = read_tubes(tmp_path, video=VIDEO)
    assert (tubes.names, tubes.present.tolist(), tubes.observed.sum()) == (("no",), [[1, 1, 1, 1, 0]], 4)
    one = read_tubes(tmp_path / splits[1], video=VIDEO)
    assert (one.names, one.present.tolist()) == (("no",), [[0, 1, 0, 1, 0]])
    write(tmp_path, {f"{splits[1]}/frame_000000.txt": ""})
    with pytest.raises(ValueError, match="'frame_000000' twice"):
        read_tubes(tmp_path, video=VIDEO)


def test_a_tracker_may_count_from_1(tmp_path):
    write(tmp_path, {"clip_1.txt": f"0 {BOX}", "clip_2.txt": f"0 {BOX}", "Classes.TXT": "cat\n"})
    with pytest.raises(ValueError, match="frame_shape="):
        read_tubes(tmp_path)
    with pytest.raises(ValueError, match="from 0 or from 1"):
        read_tubes(tmp_path, video=VIDEO)
    for tubes in (read_tubes(tmp_path, video=VIDEO, first_frame=1), read_tubes(tmp_path, video=VIDEO[:2])):
        assert (np.flatnonzero(tubes.present).tolist(), tubes.names) == ([0, 1], ("cat",))


def test_labels_beside_their_frames(tmp_path):
    write(frames_of(tmp_path, ["a.png", "b.png", "c.png"]), {"b.txt": "0 0.5 0.5 0.5 0.5\n"})
    np.testing.assert_array_equal(read_tubes(tmp_path, video=tmp_path).boxes, [[NONE, [10, 6, 30, 18], NONE]])


def test_labels_of_images_that_the_video_lacks(tmp_path):
    video = frames_of(tmp_path / "frames", [f"frame_{frame:06d}.png" for frame in range(10, 14)])
    write(tmp_path, {"labels/frame_000002.txt": f"0 {BOX}"})
    with pytest.raises(ValueError, match="not among the video's images"):
        read_tubes(tmp_path, video=video)


def test_an_export_counts_from_0_whatever_the_frames_are_called(tmp_path):
    video = frames_of(tmp_path / "frames", [f"frame_{frame:06d}.jpg" for frame in range(1, 7)])
    write_tubes(Tubes(np.tile([1, 1, 9, 9], (4, 1)), start=2, video=open_video(video, start=2)), tmp_path / "ds")
    for path in (tmp_path / "ds", tmp_path / "ds" / "labels"):
        assert np.flatnonzero(read_tubes(path, video=video).present).tolist() == [2, 3, 4, 5]
    assert read_tubes(tmp_path / "ds", video=tmp_path / "ds" / "images").present.all()


@pytest.fixture
def export(tmp_path):
    write_tubes(two_objects(names=None), tmp_path / "ds", video=VIDEO)
    return tmp_path / "ds"


def edit(export, change):
    path = export / "labels" / "frame_000003.txt"
    path.write_text("\n".join(change(path.read_text().splitlines())))
    return read_tubes(export)


def test_lines_of_an_export_may_be_swapped_rounded_corrected_and_removed(export):
    assert_same(edit(export, reversed), two_objects(names=None), masks=False)
    rounded = edit(export, lambda lines: [" ".join(f"{float(cell):.3g}" for cell in line.split()) for line in lines])
    np.testing.assert_allclose(rounded.boxes, two_objects().boxes, atol=0.05)
    corrected = edit(export, lambda lines: ["0 0.25 0.15 0.2 0.3"])
    np.testing.assert_allclose(corrected.boxes[:, 3], [[6, 0, 14, 7.2], NONE])


@pytest.mark.parametrize("n_kept", [1, 2])
def test_a_new_line_in_an_export_joins_no_tube(export, n_kept):
    with pytest.raises(ValueError, match=rf"frame_000003\.txt, line {n_kept + 1}.*tracks\.json"):
        edit(export, lambda lines: [*lines[:n_kept], "0 0.5 0.8 0.1 0.1"])


def test_an_export_fits_its_video_at_any_scale(export):
    np.testing.assert_array_equal(read_tubes(export, frame_shape=(48, 80)).boxes, 2 * two_objects().boxes)
    with pytest.raises(ValueError, match=r"\(24, 40\), but the video's are \(40, 24\)"):
        read_tubes(export, frame_shape=(40, 24))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_overwriting_with_no_video_keeps_the_images(export):
    images = contents(export / "images")
    write_tubes(read_tubes(export)[:1], export, overwrite=True)
    assert (len(images), contents(export / "images"), len(read_tubes(export))) == (5, images, 1)
    with pytest.raises(FileExistsError, match="would be lost"):
        write_tubes(read_tubes(export)[:, :2], export, overwrite=True)
    with pytest.raises(FileExistsError, match="read as input"):
        write_tubes(read_tubes(export, video=export / "images"), export, overwrite=True)
    assert contents(export / "images") == images


@pytest.mark.parametrize("name", ["labels/val/frame_000009.txt", "images/mine.jpg", "labels/frame_000001.txt"])
def test_an_export_that_was_worked_on_is_never_replaced(export, name):
    write(export, {name: ""})
    before = contents(export)
    with pytest.raises(FileExistsError, match=name.rpartition("/")[2]):
        write_tubes(two_objects(), export, overwrite=True, video=VIDEO)
    assert contents(export) == before


def test_an_export_with_no_checksums_is_moved_aside(tmp_path, request):
    shutil.copytree(request.path.parents[1] / "fixtures" / "exports-v1" / "yolo", tmp_path / "ds")
    with pytest.warns(UserWarning, match="kept in"):
        write_tubes(two_objects(), tmp_path / "ds", overwrite=True)
    assert [len(read_tubes(folder)) for folder in sorted(tmp_path.iterdir())] == [2, 4]
