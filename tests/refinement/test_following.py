import numpy as np
import pytest

import skstp
from skstp.refinement import following
from skstp.tubes import box_iou
from tests.discs import film, mask_overlap, stand_in_for_networks

VIDEO, TRUTH = film((20, 30, 3, 0), (140, 66, -3, 0), n_frames=30)


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    return stand_in_for_networks(monkeypatch)


def given_at(truth, *frames):
    """Return each object's boxes in its own frames."""
    boxes = np.full_like(truth.boxes, np.nan)
    for row, own in enumerate(frames):
        boxes[row, own] = truth.boxes[row, own]
    return boxes


def follow(video, given, **options):
    return skstp.follow(video, given, skstp.add_networks(skstp.load_pipeline("fast")), **options)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_objects_are_followed_both_ways_from_their_own_frames(n_jobs):
    tubes = follow(VIDEO, given := given_at(TRUTH, [0, 20], [28]), n_jobs=n_jobs)
    assert box_iou(tubes.boxes, TRUTH.boxes).min() > 0.85
    assert min(mask_overlap(tubes.mask(row), TRUTH.mask(row)) for row in range(2)) > 0.93
    np.testing.assert_array_equal(tubes.confidence == 1, ~np.isnan(given[..., 0]))
    assert 0.6 < tubes.confidence[0, 25] < tubes.confidence[0, 24] < 1  # between keyframes, and on one


def test_without_extending_a_tube_spans_its_given_frames():
    tubes = follow(VIDEO, given_at(TRUTH, [4, 20], [7]), extend=False)
    assert [np.flatnonzero(row).tolist() for row in tubes.present] == [[*range(4, 21)], [7]]


def test_an_object_that_leaves_is_not_looked_for(encoded):
    video, truth = film((130, 40, 6, 0), n_frames=40)
    tubes = follow(video, given_at(truth, [0]))
    assert tubes.present[0, :6].all()
    assert not tubes.present[0, 9:].any()
    assert len(encoded) == len([0, 3, 6, 9])


def test_a_hidden_object_is_found_again():
    video = VIDEO.copy()
    video[8:17] = film(None, (140, 66, -3, 0), n_frames=30)[0][8:17]
    tubes = follow(video, given_at(TRUTH[0], [0]), split_shots=False)
    assert tubes.occluded[0, 9:16].all()
    assert box_iou(tubes.boxes[0], TRUTH.boxes[0])[[12, 29]].min() > 0.7


def test_a_track_that_goes_astray_between_given_frames_is_not_used(monkeypatch):
    class Astray(following.SamTracker):
        def __init__(self, *arguments):
            self.colour = 1

    monkeypatch.setattr(following, "SamTracker", Astray)
    given = given_at(TRUTH[0], [0, 29])
    np.testing.assert_array_equal(follow(VIDEO, given).boxes, skstp.follow(VIDEO, given, "fast").boxes)


def test_boxes_that_the_network_cannot_match_come_from_the_other_tracker():
    given = given_at(TRUTH[0], [0, 12, 29]) + np.array([-5, -5, 5, 5])
    tubes = follow(VIDEO, given)
    np.testing.assert_array_equal(tubes.boxes, skstp.follow(VIDEO, given, "fast").boxes)
    assert mask_overlap(tubes.mask(0), TRUTH.mask(0)) > 0.93


def test_boxes_that_are_loose_as_a_rule_do_not_follow_the_masks_where_two_are_tight():
    given = given_at(TRUTH[0], [0, 9, 15, 21, 29])
    given[:, 15:] += np.array([-4, -4, 4, 4])
    np.testing.assert_array_equal(follow(VIDEO, given).boxes, skstp.follow(VIDEO, given, "fast").boxes)


def test_an_object_that_is_too_small_is_followed_as_without_networks(encoded):
    video, truth = film((40, 40, 2, 0), radius=2)
    given = given_at(truth, [3])
    np.testing.assert_array_equal(follow(video, given).boxes, skstp.follow(video, given, "fast").boxes)
    assert not encoded


def test_a_crop_and_a_stride_are_undone():
    given = given_at(TRUTH[:, 1::2], [7], [7])
    tubes = follow(VIDEO, given, start=1, stride=2, crop=(4, 8, 158, 90))
    assert box_iou(tubes.boxes, TRUTH.boxes[:, 1::2]).mean() > 0.9
