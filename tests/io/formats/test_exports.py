"""What exports say of ids, classes, frames that nobody looked at, and hidden objects."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from skstp.io import open_video, read_shots, read_tubes, write_tubes
from skstp.io.tubes import FORMATS
from skstp.tubes import Tubes
from tests.io.clips import encode
from tests.io.samples import SHAPE, two_objects

pytestmark = pytest.mark.filterwarnings("ignore:The video is taken to end")
VIDEO = np.zeros((12, *SHAPE, 3), np.uint8)
SUFFIXES = [entry.suffix for entry in FORMATS.values()]


def still(n_frames, **attributes):
    return Tubes(np.tile([1, 1, 9, 9], (n_frames, 1)), frame_shape=SHAPE, **attributes)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_picked_tube_keeps_its_id(tmp_path, suffix):
    write_tubes(two_objects(ids=[7, 200])[1], tmp_path / f"a{suffix}")
    assert read_tubes(tmp_path / f"a{suffix}").ids.tolist() == [200]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_shots_that_each_count_from_0_stay_apart(tmp_path, suffix):
    write_tubes([two_objects(), two_objects(start=5), still(2, start=10, ids=[50])], tmp_path / f"a{suffix}")
    assert read_tubes(tmp_path / f"a{suffix}").ids.tolist() == [0, 1, 2, 3, 50]


def class_ids(path):
    if path.suffix:
        return {entry["name"]: entry["id"] - 1 for entry in json.loads(path.read_text())["categories"]}
    return {name: number for number, name in enumerate(yaml.safe_load((path / "data.yaml").read_text())["names"])}


@pytest.mark.parametrize("suffix", [".json", ""])
@pytest.mark.parametrize("names", [["dog", "cat"], ["cat", "dog"]])
@pytest.mark.parametrize("classes", [None, ["dog", "no", "cat"]])
def test_class_ids_do_not_depend_on_which_object_comes_first(tmp_path, suffix, names, classes):
    write_tubes(two_objects(names=names), path := tmp_path / f"a{suffix}", classes=classes)
    assert class_ids(path) == {name: number for number, name in enumerate(classes or ["cat", "dog"])}
    assert read_tubes(path).names == tuple(names)


def test_class_numbers_stay(tmp_path):
    for name in ("a.json", "ds"):
        write_tubes(two_objects(names=["3", "1"]), tmp_path / name)
    assert class_ids(tmp_path / "ds") == {"0": 0, "1": 1, "2": 2, "3": 3}
    assert (tmp_path / "ds" / "labels" / "frame_000000.txt").read_text().startswith("3 ")
    assert json.loads((tmp_path / "a.json").read_text())["annotations"][0]["category_id"] == 3


@pytest.mark.parametrize(
    ("classes", "error", "cause"),
    [(["cat"], ValueError, "'object', as it has no name"), (["a", "a"], ValueError, "twice"), ("a", TypeError, "list")],
)
@pytest.mark.parametrize("name", ["a.json", "a.xml", "ds"])
def test_wrong_classes(tmp_path, name, classes, error, cause):
    with pytest.raises(error, match=cause):
        write_tubes(still(2), tmp_path / name, classes=classes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("timing", [{}, {"start": 2, "stride": 3}])
def test_frames_that_nobody_looked_at_are_not_written_as_empty(tmp_path, suffix, timing):
    write_tubes(result := still(3, **timing), tmp_path / f"result{suffix}")
    tubes = read_tubes(tmp_path / f"result{suffix}", video=VIDEO)
    for name in ("a.json", "a.xml", "ds"):
        write_tubes(tubes, tmp_path / name)
        assert np.flatnonzero(read_tubes(tmp_path / name).observed).tolist() == result.frames.tolist()
    assert len(list((tmp_path / "ds" / "images").iterdir())) == 3


@pytest.mark.parametrize("suffix", [".json", ".xml", ""])
@given(present=arrays(bool, (2, 6)), occluded=arrays(bool, (2, 6)), start=st.integers(0, 3), stride=st.integers(1, 3))
def test_absence_and_occlusion_come_back(tmp_path_factory, suffix, present, occluded, start, stride):
    boxes = np.where(present[..., None], [[[1, 1, 9, 9]], [[4, 4, 20, 20]]], np.nan)
    tubes = Tubes(boxes, occluded=occluded, frame_shape=SHAPE, start=start, stride=stride)[present.any(axis=1)]
    write_tubes(tubes, path := tmp_path_factory.mktemp("any") / f"a{suffix}")
    found, expected = read_tubes(path, n_frames=20), tubes.reindex(range(20))
    for field in ("ids", "boxes", "occluded", "observed"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


def cvat_boxes(path, flag):
    return [(int(box.get("frame")), int(box.get(flag))) for box in ElementTree.parse(path).iter("box")]


@pytest.mark.parametrize(("video", "closing"), [(VIDEO, [(2, 1)]), (VIDEO[:2], [])])
def test_a_track_is_closed_unless_the_video_ends_with_it(tmp_path, video, closing):
    write_tubes(still(2), tmp_path / "a.xml", video=video)
    assert cvat_boxes(tmp_path / "a.xml", "outside") == [(0, 0), (1, 0), *closing]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("frames", "kept", "last"),
    [
        (range(12), slice(None), (11, 0)),
        (range(12), slice(5), (5, 1)),
        (range(5), slice(None), (5, 1)),
        (range(1, 12, 2), slice(None), (11, 0)),
        (range(0, 12, 2), slice(None), (11, 1)),
    ],
)
def test_a_stored_result_remembers_whether_its_video_goes_on(tmp_path, frames, kept, last):
    write_tubes(still(len(frames), start=frames.start, stride=frames.step), tmp_path / "a.tubes", video=VIDEO)
    write_tubes(read_tubes(tmp_path / "a.tubes")[[0], kept], tmp_path / "a.xml")
    assert cvat_boxes(tmp_path / "a.xml", "outside")[-1] == last


def test_only_the_last_shot_can_reach_the_end(tmp_path):
    write_tubes([still(5), still(7, start=5)], tmp_path / "a.tubes", video=VIDEO)
    assert [shot.reaches_end for shot in read_shots(tmp_path / "a.tubes")] == [False, True]
    write_tubes(read_tubes(tmp_path / "a.tubes"), tmp_path / "a.xml")
    assert [box for box in cvat_boxes(tmp_path / "a.xml", "outside") if box[1]] == [(5, 1)]


def test_tubes_that_cannot_tell_are_taken_to_span_their_video(tmp_path):
    with pytest.warns(UserWarning, match="at frame 1.*video="):
        write_tubes(still(2), tmp_path / "a.xml")
    assert cvat_boxes(tmp_path / "a.xml", "outside") == [(0, 0), (1, 0)]


def test_tubes_are_stored_after_their_video_is_gone(tmp_path):
    tubes = still(12, video=open_video(encode(tmp_path / "a.mp4", VIDEO)))
    (tmp_path / "a.mp4").unlink()
    write_tubes(tubes, tmp_path / "a.tubes")
    assert read_tubes(tmp_path / "a.tubes").reaches_end is None


def test_a_box_with_an_empty_mask_is_occluded_and_no_object_to_learn(tmp_path):
    masks = np.ones((1, 3, *SHAPE), bool)
    masks[0, 1] = False
    for name in ("a.xml", "a.json"):
        write_tubes(replace(still(3), masks=masks), tmp_path / name, video=VIDEO[:3])
    assert cvat_boxes(tmp_path / "a.xml", "occluded") == [(0, 0), (1, 1), (2, 0)]
    assert [entry["area"] for entry in json.loads((tmp_path / "a.json").read_text())["annotations"]] == [64, 64]


def test_coco_names_the_images_of_a_folder_as_they_are_named(tmp_path):
    frames = [tmp_path / f"frame_{frame:06d}.png" for frame in (1, 2, 3)]
    for path in frames:
        Image.fromarray(VIDEO[0]).save(path)
    write_tubes(still(1, start=2), tmp_path / "a.json", video=frames)
    assert json.loads((tmp_path / "a.json").read_text())["images"][0]["file_name"] == "frame_000003.png"
    assert read_tubes(tmp_path / "a.json", video=frames).present.tolist() == [[False, False, True]]


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.json", "a.xml", "yolo"])
def test_exports_of_the_first_release_still_read(name):
    tubes = read_tubes(Path(__file__).parents[1] / "fixtures" / "exports-v1" / name, video=VIDEO)
    expected = Tubes.concatenate([two_objects(start=start) for start in (1, 6)], shared_ids="renumber")
    np.testing.assert_array_equal(tubes.boxes, expected.reindex(range(12)).boxes)
    np.testing.assert_array_equal(tubes.scores, expected.scores)
    assert tubes.names == (None if name == "a.txt" else ("dog", "cat") * 2)
