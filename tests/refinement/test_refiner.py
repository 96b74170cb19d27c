from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import skstp
from skstp import MaskRefiner, Tubes
from skstp.io import open_video
from skstp.refinement import canvas
from tests.discs import SHAPE, film, mask_overlap, stand_in_for_networks

VIDEO, TRUTH = film((20, 30, 3, 0), (140, 66, -3, 0))
TRUTH = replace(TRUTH, video=open_video(VIDEO), ids=[7, 3], names=["a", "b"], scores=[0.5, 0.4])
BOXES = replace(TRUTH, masks=None)


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    return stand_in_for_networks(monkeypatch)


def rough(tubes):
    """Return the tubes with their masks moved aside."""
    masks = [np.roll(tubes.mask(row), 4, axis=1) for row in range(len(tubes))]
    return replace(tubes, masks=masks, boxes=Tubes.from_masks(masks).boxes)


def refine(tubes, **parameters):
    return MaskRefiner(**parameters).predict([tubes])[0]


def overlaps(tubes, truth=TRUTH):
    return [mask_overlap(tubes.mask(row), truth.mask(row)) for row in range(len(tubes))]


def test_rough_masks_get_their_outlines_and_boxes():
    tubes = refine(rough(TRUTH))
    assert max(overlaps(rough(TRUTH))) < 0.75 < 0.93 < min(overlaps(tubes))
    np.testing.assert_allclose(tubes.boxes, TRUTH.boxes, atol=1)
    assert (tubes.ids.tolist(), tubes.names, tubes.scores[0]) == ([7, 3], ("a", "b"), 0.5)


def test_boxes_that_are_not_those_of_their_masks_are_kept():
    tubes = refine(replace(rough(TRUTH), boxes=(loose := TRUTH.boxes + np.array([-2, -2, 2, 2]))))
    np.testing.assert_array_equal(tubes.boxes, loose)
    assert min(overlaps(tubes)) > 0.93


def test_imported_boxes_are_kept_and_get_masks(tmp_path):
    skstp.io.write_tubes(BOXES, tmp_path / "boxes.csv")
    tubes = refine(skstp.io.read_tubes(tmp_path / "boxes.csv", video=VIDEO), n_tubes=0).select([7, 3])
    np.testing.assert_array_equal(tubes.boxes, TRUTH.boxes)
    assert min(overlaps(tubes)) > 0.93


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.booleans(), min_size=14, max_size=14).filter(any), st.integers(1, 5))
def test_every_box_gets_a_mask_however_sparse(is_labelled, spacing):
    tubes = refine(replace(BOXES, boxes=np.where(np.c_[is_labelled], BOXES.boxes, np.nan)), spacing=spacing)
    for frame in np.flatnonzero(is_labelled):
        assert mask_overlap(tubes.frame_mask(1, frame), TRUTH.frame_mask(1, frame)) > 0.8


def test_a_tube_on_two_known_things_keeps_both():
    video, parts = film((30, 34, 3, 0), (30, 58, 3, 0))
    whole = Tubes.from_masks(parts.mask(0) | parts.mask(1), video=open_video(video))
    for tubes in (rough(whole), replace(whole, masks=None)):
        assert overlaps(refine(tubes), whole)[0] > 0.9
        assert overlaps(refine(tubes, detector=None), whole)[0] < 0.6


def test_keyframes_are_added_only_where_the_flow_fails(encoded):
    video, truth = film((40, 40, 0, 0), n_frames=13)
    refine(replace(truth, video=open_video(video)))
    assert len(encoded) == len([0, 6, 12])
    jumped = [np.concatenate([each[:2], np.roll(each[2:], 70, axis=2)]) for each in (video, truth.mask(0))]
    refine(Tubes.from_masks(jumped[1], video=open_video(jumped[0])))
    assert len(encoded) == 3 + len([0, 3, 6, 12])


def test_what_is_left_alone(encoded):
    tubes = rough(TRUTH)
    assert refine(tubes, n_tubes=1).masks[1] is tubes.masks[1]
    assert refine(replace(tubes, primary=[True, True]), n_tubes=1).masks[1] is not tubes.masks[1]
    hidden = refine(replace(tubes, occluded=np.tile(np.arange(14) > 9, (2, 1))))
    np.testing.assert_array_equal(hidden.mask(0)[10:], tubes.mask(0)[10:])
    video, small = film((40, 40, 3, 0), radius=2)
    encoded.clear()
    assert refine(replace(small, video=open_video(video))).masks[0] is small.masks[0]
    assert not encoded


def test_an_alternative_does_not_become_a_copy_of_an_earlier_tube():
    tubes = replace(rough(TRUTH)[[0, 0, 1]], primary=[True, False, False])
    assert [new is old for new, old in zip(refine(tubes).masks, tubes.masks, strict=True)] == [False, True, False]


def test_the_result_depends_neither_on_threads_nor_on_later_tubes_nor_on_storage(monkeypatch):
    expected = refine(rough(TRUTH)).mask(0)
    np.testing.assert_array_equal(refine(rough(TRUTH), n_jobs=2).mask(0), expected)
    monkeypatch.setattr(canvas, "_BLOCK", 6)
    np.testing.assert_array_equal(refine(rough(TRUTH)[0]).mask(0), expected)


def test_tubes_that_were_cut_in_time_meet_their_own_frames():
    assert min(overlaps(refine(BOXES[:, 5::2]), TRUTH[:, 5::2])) > 0.9


def test_tubes_that_were_made_for_a_part_of_the_video_meet_its_frames():
    boxes, part = TRUTH.boxes[:, 5::2], open_video(VIDEO, start=5, stride=2)
    for tubes in (Tubes(boxes, video=part), replace(Tubes(boxes), video=part)):
        assert min(overlaps(refine(tubes), TRUTH[:, 5::2])) > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"video": None}, r"read_tubes\(path, video=video\)"),
        ({"video": open_video(VIDEO[:9])}, "after the end of"),
        ({"frame_shape": SHAPE[::-1]}, r"shape \(160, 96\)"),
    ],
)
def test_tubes_without_their_video_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        refine(replace(BOXES, **change))
