from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp import Tubes
from skstp.superpixels import Superpixels
from skstp.tubes import box_iou, box_of


def test_iou_of_boxes_with_exclusive_ends():
    others = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [2, 0, 4, 2], [np.nan] * 4, [1, 1, 1, 1]])
    np.testing.assert_allclose(box_iou(np.array([0, 0, 2, 2]), others), [1, 1 / 3, 0, 0, 0])


def test_indexing_keeps_scores_names_and_masks_together():
    masks = np.zeros((3, 2, 4, 5), bool)
    for index in range(3):
        masks[index, 0, index, 1:3] = True
    tubes = Tubes.from_masks(masks, scores=[0.9, 0.5, 0.7], names=list("abc"), start=7)
    chosen = tubes[tubes.scores > 0.6]
    assert (chosen.names, chosen.start, chosen.frames.tolist()) == (("a", "c"), 7, [7, 8])
    np.testing.assert_array_equal(chosen.mask(1), masks[2])
    np.testing.assert_array_equal(tubes[-1].boxes, [[[1, 2, 3, 3], [np.nan] * 4]])
    assert len(tubes[:0]) == 0


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[5, 0, 2, 2]], "inverted"),
        ([[0, 0, np.nan, 2]], "not finite"),
        ([[0, 0, np.inf, 2]], "not finite"),
        ([1, 2], "shape"),
    ],
)
def test_bad_boxes_are_refused(boxes, message):
    with pytest.raises(ValueError, match=message):
        Tubes(boxes)


@given(st.integers(0, 6), st.integers(0, 8), st.integers(7, 40), st.integers(9, 40))
def test_boxes_scale_to_the_input_exactly_as_masks_do(y, x, height, width):
    maps = np.zeros((1, 7, 9), np.uint16)
    maps[0, y : y + 2, x : x + 3] = 1
    superpixels = Superpixels(maps, np.array([0, 2]), (height, width))
    np.testing.assert_array_equal(
        superpixels.to_input(box_of(maps[0] == 1)), box_of(superpixels.paint(np.arange(2))[0])
    )


def test_ids_and_flags_have_defaults():
    tubes = Tubes(np.ones((2, 3, 4)))
    assert (tubes.ids.tolist(), tubes.ids.dtype, tubes.observed.tolist()) == ([0, 1], np.int64, [True] * 3)
    assert tubes.occluded.tolist() == [[False] * 3] * 2


def test_ids_and_flags_stay_through_indexing_and_replace():
    boxes = [[[0, 0, 1, 1], [np.nan] * 4]] * 2
    tubes = Tubes(boxes, ids=[7, 12], observed=[True, False], occluded=[[False, False], [True, True]])
    last = replace(tubes[::-1][0], scores=[0.5])
    assert (last.ids.tolist(), last.observed.tolist()) == ([12], [True, False])
    assert last.occluded.tolist() == [[True, False]]
    assert tubes[[0, 0, 1, 0]].ids.tolist() == [7, 13, 12, 14]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"ids": [1]}, "one for each tube"),
        ({"ids": [4, 4]}, "the id 4"),
        ({"ids": [-1, 0]}, "integers from 0"),
        ({"ids": [0.5, 1]}, "integers from 0"),
        ({"ids": ["a", "b"]}, "Put text in names"),
        ({"observed": [0, 1, 2]}, "bool array"),
        ({"observed": [True]}, "bool array"),
        ({"observed": [True, False, True]}, "Frame 1 has a box"),
        ({"occluded": [True] * 3}, "bool array"),
        ({"confidence": [0.5] * 3}, r"the shape \(2, 3\)"),
        ({"confidence": np.full((2, 3), 80)}, "lie in 0..1"),
    ],
)
def test_bad_fields_are_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        Tubes(np.ones((2, 3, 4)), **fields)


def test_confidence_is_unknown_by_default_and_where_there_is_no_box():
    boxes = [[[0, 0, 1, 1], [np.nan] * 4]] * 2
    assert np.isnan(Tubes(boxes).confidence).tolist() == [[True] * 2] * 2
    np.testing.assert_array_equal(Tubes(boxes, confidence=[[1, 1], [0.5, 0]])[1].confidence, [[0.5, np.nan]])


def test_selecting_goes_by_id():
    tubes = Tubes(np.ones((3, 1, 4)), ids=[1, 12, 0], names=list("abc"))
    assert (tubes.select([0, 12]).names, tubes.select(np.int64(1)).names) == (("c", "b"), ("a",))
    assert len(tubes.select([])) == 0
    for ids in (2, [True, False, True], "12"):
        with pytest.raises(ValueError, match="No tube has the id"):
            tubes.select(ids)


def test_renaming():
    tubes = Tubes(np.ones((3, 1, 4)), ids=[7, 12, 0])
    assert tubes.rename("dog").names == ("dog",) * 3
    assert tubes.rename({0: "cat"}).names == ("", "", "cat")
    assert tubes.rename(["a", "b", "c"]).rename({12: "cat"}).names == ("a", "cat", "c")
    assert tubes.names is None
    with pytest.raises(ValueError, match="No tube has the id 1"):
        tubes.rename({1: "cat"})
    with pytest.raises(ValueError, match="3 tubes but 2 names"):
        tubes.rename(["a", "b"])


def test_one_name_is_for_all_tubes_and_is_not_split_into_letters():
    assert Tubes(np.ones((3, 1, 4)), names="dog").names == ("dog",) * 3


def test_a_column_of_scores_is_taken_and_a_table_of_them_is_refused():
    assert Tubes(np.ones((2, 3, 4)), [[0.5], [0.25]]).scores.tolist() == [0.5, 0.25]
    with pytest.raises(ValueError, match="2 tubes but 6 scores"):
        Tubes(np.ones((2, 3, 4)), np.ones((2, 3)))


@pytest.mark.parametrize("timing", [{"start": 2.5}, {"stride": 29.97}])
def test_frames_are_whole_numbers(timing):
    with pytest.raises(ValueError, match="whole"):
        Tubes(np.ones((1, 3, 4)), **timing)
