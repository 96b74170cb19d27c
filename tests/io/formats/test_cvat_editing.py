"""What CVAT shows of an export, and what comes back of the frames that somebody drew."""

import json
from dataclasses import replace
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from skstp import Tubes
from skstp.io import read_tubes, write_tubes
from skstp.io.formats.cvat.keyframes import MAX_GAP, choose_keyframes
from skstp.io.formats.cvat.reader import CORNERS
from tests.io.samples import SHAPE, two_objects

pytestmark = pytest.mark.filterwarnings("ignore:The video is taken to end")


def as_imported(path):
    """Return each track's shapes as ``load_anno`` in CVAT's dataset_manager/formats/cvat.py keeps them."""
    tracks = [[s for s in track if s.attrib["keyframe"] == "1"] for track in ElementTree.parse(path).iter("track")]
    return [shapes[:1] if shapes[0].tag == "mask" else shapes for shapes in tracks]


def as_shown(path, n_frames):
    """Return the boxes and the occlusion that ``TrackManager.get_interpolated_shapes`` in CVAT gives."""
    tracks = as_imported(path)
    boxes, occluded = np.full((len(tracks), n_frames, 4), np.nan), np.zeros((len(tracks), n_frames), bool)
    for index, shapes in enumerate(tracks):
        frames = [int(shape.get("frame")) for shape in shapes]
        assert all(a < b for a, b in pairwise([*frames, n_frames]))
        corners = np.array([[float(shape.get(name)) for name in CORNERS] for shape in shapes])
        for shape, first, stop in zip(shapes, frames, [*frames[1:], n_frames], strict=True):
            if shape.get("outside") == "0":
                boxes[index, first:stop] = np.transpose([np.interp(range(first, stop), frames, x) for x in corners.T])
                occluded[index, first:stop] = shape.get("occluded") == "1"
    return boxes, occluded


def keyframes(path):
    return [[int(shape.get("frame")) for shape in shapes] for shapes in as_imported(path)]


def walk(xs):
    return np.add.outer(np.asarray(xs, float), np.zeros(4)) * [1, 0, 1, 0] + [0, 0, 20, 20]


@given(
    steps=arrays(int, 12, elements=st.integers(-3, 3)),
    present=arrays(bool, 12),
    occluded=arrays(bool, 12),
    tolerance=st.sampled_from([0, 0.05, 0.2]),
    stride=st.integers(1, 2),
)
def test_cvat_shows_every_box_within_the_tolerance(tmp_path_factory, steps, present, occluded, tolerance, stride):
    boxes = np.where(~present[:, None], walk(steps.cumsum()), np.nan)
    tubes = Tubes(boxes, occluded=occluded, frame_shape=(99, 99), stride=stride, reaches_end=False)
    write_tubes(
        tubes := tubes[tubes.present.any(axis=1)], path := tmp_path_factory.mktemp("a") / "a.xml", tolerance=tolerance
    )
    shown, hidden = (each[:, tubes.frames] for each in as_shown(path, 30))
    np.testing.assert_allclose(shown, tubes.boxes, rtol=0, atol=20 * tolerance + 1e-6)
    np.testing.assert_array_equal(hidden, tubes.occluded)


@given(arrays(int, 8, elements=st.integers(-4, 4)))
def test_no_fewer_keyframes_would_do(steps):
    xs, frames = steps.cumsum(), np.arange(8)
    choices = ([0, *inner, 7] for size in range(7) for inner in combinations(range(1, 7), size))
    least = next(keys for keys in choices if np.abs(np.interp(frames, keys, xs[keys]) - xs).max() <= 20 * 0.0777)
    assert choose_keyframes(walk(xs), 0.0777, np.zeros(8, bool)).sum() == len(least)


def test_a_still_object_has_a_keyframe_now_and_then():
    assert choose_keyframes(walk([0] * (n := 3 * MAX_GAP)), 0, np.zeros(n, bool)).sum() == 4


def test_a_turn_and_a_drawn_box_are_keyframes_and_all_boxes_read_back(tmp_path):
    confidence = np.where(np.arange(9) == 2, 1, 0.9)
    tubes = Tubes(walk([0, 5, 10, 15.5, 20, 25, 20, 15, 10]), confidence=confidence[None], frame_shape=(99, 99))
    write_tubes(tubes, tmp_path / "a.xml")
    assert keyframes(tmp_path / "a.xml") == [[0, 2, 5, 8]]
    np.testing.assert_array_equal(read_tubes(tmp_path / "a.xml").boxes, tubes.boxes)
    drawn = read_tubes(tmp_path / "a.xml", keyframes=True, n_frames=12)
    assert np.flatnonzero(drawn.present).tolist() == np.flatnonzero(drawn.observed).tolist() == [0, 2, 5, 8]


def test_keyframes_of_the_other_formats(tmp_path):
    tubes = two_objects(confidence=[[0.5, 1, np.nan, 0.99, np.nan], [np.nan] * 5])
    for name in ("a.tubes", "a.json", "a.txt"):
        write_tubes(tubes, tmp_path / name)
    document = json.loads((tmp_path / "a.json").read_text())
    for entry in document["annotations"]:  # as in CVAT's export
        entry["attributes"]["keyframe"] = entry["track_id"] == 1 or entry["image_id"] == 2
    (tmp_path / "a.json").write_text(json.dumps(document))
    rows = [f"{i},{t},1,1,5,5,{i == 1 or t == 1}\n" for i, t in np.argwhere(tubes.present)]
    (tmp_path / "a.csv").write_text("".join(["id,frame,x0,y0,x1,y1,KeyFrame\n", *rows]))
    for name in ("a.tubes", "a.json", "a.csv"):
        found = read_tubes(tmp_path / name, keyframes=True)
        assert [np.flatnonzero(present).tolist() for present in found.present] == [[1], [2, 3, 4]]
        np.testing.assert_array_equal(read_tubes(tmp_path / name).present, tubes.present)
    np.testing.assert_array_equal(read_tubes(tmp_path / "a.txt", keyframes=True).present, tubes.present)


def test_a_tube_that_marks_no_keyframe_keeps_its_boxes_and_an_unknown_mark_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,frame,x0,y0,x1,y1,keyframe\n0,0,1,1,5,5,\n0,1,1,1,5,5,0\n")
    assert read_tubes(path, keyframes=True).present.tolist() == [[True, True]]
    path.write_text(path.read_text() + "0,2,1,1,5,5,WAHR")
    with pytest.raises(ValueError, match="line 4: 'WAHR'"):
        read_tubes(path, keyframes=True)


def test_cvat_keeps_every_mask(tmp_path):
    write_tubes(tubes := two_objects(ids=[0, 9]), tmp_path / "a.xml", shapes="masks")
    found = np.zeros((2, 5, *SHAPE), bool)
    for (mask,) in as_imported(tmp_path / "a.xml"):
        left, top, width, height, frame = (int(mask.get(name)) for name in ("left", "top", "width", "height", "frame"))
        runs = list(map(int, mask.get("rle").split(",")))
        index = ["0", "9"].index(mask.findtext("attribute[@name='object_id']"))
        found[index, frame, top : top + height, left : left + width].flat = np.repeat(np.arange(len(runs)) % 2, runs)
    np.testing.assert_array_equal(found, [tubes.mask(0), tubes.mask(1)])


def test_a_track_of_polygons_is_closed_where_its_mask_is_empty(tmp_path):
    masks = np.zeros((2, 3, *SHAPE), bool)
    masks[0, ::2] = True
    tubes = replace(Tubes(np.tile([1, 1, 9, 9], (2, 3, 1)), masks=masks), reaches_end=True)
    write_tubes(tubes, tmp_path / "a.xml", shapes="polygons")
    (shapes,) = as_imported(tmp_path / "a.xml")
    assert [(shape.tag, shape.get("outside")) for shape in shapes] == [("polygon", flag) for flag in "010"]
