"""Masks and polygons, through every format that holds them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.draw import disk, polygon2mask

from skstp import Tubes
from skstp.io import open_video, read_tubes, write_tubes
from skstp.io.cropping import to_whole_frame
from skstp.io.formats.coco.encoding import encode
from skstp.io.formats.polygons import polygon_of, runs_inside
from skstp.masks.patches import patch_of
from skstp.masks.runs import RunLengthMask, text_to_runs, to_runs
from skstp.tubes import box_of
from skstp.tubes.shots import keep_small
from tests.io.samples import SHAPE, assert_same, two_objects, unions

pytestmark = pytest.mark.filterwarnings("ignore:The video is taken to end")
KINDS = [
    ("coco", "masks"),
    ("coco", "polygons"),
    ("cvat", "masks"),
    ("cvat", "polygons"),
    ("yolo", "polygons"),
    ("davis", None),
]


@pytest.mark.parametrize(("format", "shapes"), KINDS)
@pytest.mark.parametrize("timing", [{}, {"start": 2, "stride": 3}])
def test_masks_come_back_with_their_ids_names_and_scores(tmp_path, format, shapes, timing):
    write_tubes(tubes := two_objects(ids=[0, 300], **timing), tmp_path / "a", format, shapes=shapes)
    found = read_tubes(tmp_path / "a", format, n_frames=20)
    assert_same(found, tubes.reindex(range(20)))
    assert (found.ids.tolist(), np.flatnonzero(found.observed).tolist()) == ([0, 300], tubes.frames.tolist())


@pytest.mark.parametrize(("format", "shapes"), KINDS)
def test_boxes_are_not_passed_off_as_outlines(tmp_path, format, shapes):
    with pytest.raises(ValueError, match="boxes only"):
        write_tubes(replace(two_objects(), masks=None), tmp_path / "a", format, shapes=shapes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.tubes", "a.json"])
def test_masks_are_left_out_on_request(tmp_path, name):
    write_tubes(two_objects(), tmp_path / name, shapes="boxes")
    assert read_tubes(tmp_path / name).masks is None


@pytest.mark.parametrize(
    ("choice", "cause"), [({"shapes": "masks"}, "holds boxes, and not"), ({"tolerance": 5}, "share")]
)
def test_wrong_choices(tmp_path, choice, cause):
    with pytest.raises(ValueError, match=cause):
        write_tubes(two_objects(), tmp_path / "a.csv", **choice)


@given(box=st.tuples(st.floats(-5, 45), st.floats(-5, 30), st.floats(0, 50), st.floats(0, 30)), seed=st.integers(0, 3))
def test_a_patch_is_the_mask_within_its_box(box, seed):
    tubes = unions(1, seed=seed)
    part = open_video(np.zeros((4, 30, 50), np.uint8), crop=(3, 4, 43, 28))
    stored = Tubes.concatenate(keep_small(iter([tubes, unions(1, start=4, ids=[1])])))
    for each in (tubes, to_whole_frame(replace(tubes, video=part)), stored, replace(tubes, masks=[tubes.mask(0)])):
        each = replace(each, boxes=np.broadcast_to([*box[:2], box[0] + box[2], box[1] + box[3]], each.boxes.shape))
        for index in range(len(each)):
            patch, expected = patch_of(each.masks[index], 2, each.boxes[index, 2].tolist()), each.frame_mask(index, 2)
            drawn = np.zeros_like(expected)
            drawn[patch.window] = patch.draw()
            np.testing.assert_array_equal(drawn, expected)
            np.testing.assert_array_equal(text_to_runs(encode(patch, expected.shape)[0]), to_runs(expected))


def outlined(mask):
    polygon = polygon_of(patch_of(mask[None], 0, (0, 0, *mask.shape[::-1])))
    return polygon, RunLengthMask([runs_inside(polygon, mask.shape)], mask.shape)[0]


@given(arrays(bool, (5, 6)).filter(np.any))
def test_one_polygon_holds_all_parts_and_holes(blocks):
    polygon, drawn = outlined(mask := blocks.repeat(9, 0).repeat(9, 1))
    np.testing.assert_array_equal(drawn, mask)
    assert [*polygon.min(axis=0), *polygon.max(axis=0)] == box_of(mask).tolist()


@pytest.mark.parametrize("radius", [1, 4, 20, 300])
def test_a_round_object_has_few_corners_and_keeps_its_box(radius):
    mask = np.zeros((700, 700), bool)
    mask[disk((350, 350), radius)] = True
    polygon, drawn = outlined(mask)
    assert (len(polygon) < 50, (drawn & mask).sum() / (drawn | mask).sum() > 0.93) == (True, True)
    assert [*polygon.min(axis=0), *polygon.max(axis=0)] == box_of(mask).tolist()


@given(st.integers(0, 10**6))
def test_the_pixels_of_a_polygon_are_those_of_scikit_image(seed):
    polygon = np.random.default_rng(seed).uniform(-10, 50, (7, 2))
    np.testing.assert_array_equal(runs_inside(polygon, SHAPE), to_runs(polygon2mask(SHAPE, polygon[:, ::-1] - 0.5)))
