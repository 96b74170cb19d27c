import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp.foreground.association import find_tracklets, find_tracks, link_tracks
from skstp.foreground.detection import Detections, context_features, favour_parts, suppress, without_misfit_windows
from skstp.foreground.tracks import share_foreground, smooth_boxes
from skstp.pixels.foreground import Foreground
from skstp.table import FeatureTable


def walkers(*objects):
    """Return detections, and the object of each. An object is its frames, its first x, its speed and its colour."""
    rows = sorted(
        (t, index, x + speed * t, colour) for index, (frames, x, speed, colour) in enumerate(objects) for t in frames
    )
    frames, owners, xs, colours = np.array(rows).T
    boxes = np.column_stack([xs, xs * 0, xs + 10, xs * 0 + 30]).astype(np.float32)
    return Detections(frames, boxes, np.full(len(rows), 0.8), np.tile(colours[:, None], 12).astype(float)), owners


def foreground(masks, boxes=(), counts=None):
    boxes = np.reshape(boxes, (-1, 4)).astype(np.float32)
    table = FeatureTable(("zero",), np.zeros((len(boxes), 1), np.float32))
    offsets = np.cumsum([0, *(counts or [0] * len(masks))])
    return Foreground(np.packbits(masks, axis=2), masks.shape[1:], offsets, boxes, table, None)


@given(st.integers(0, 99))
def test_suppression_matches_the_obvious_one(seed):
    rng = np.random.default_rng(seed)
    corners, frames, scores = rng.integers(0, 20, (30, 2)), np.sort(rng.integers(0, 3, 30)), rng.random(30)
    boxes = np.hstack([corners, corners + rng.integers(1, 15, (30, 2))]).astype(np.float32)
    areas, kept = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), []
    for row in sorted(np.flatnonzero(scores >= 0.2), key=lambda row: (frames[row], -scores[row])):
        others = [other for other in kept if frames[other] == frames[row]]
        shared = (np.minimum(boxes[others, 2:], boxes[row, 2:]) - np.maximum(boxes[others, :2], boxes[row, :2])).clip(0)
        shared = shared.prod(axis=1).astype(float)
        if (shared / areas[row]).sum() < 0.35 and (shared <= 0.7 * areas[others].astype(float)).all():
            kept.append(row)
    assert suppress(boxes, frames, scores, 0.2).tolist() == kept


def test_context_shows_that_a_union_is_twice_the_usual_size_and_has_two_parts():
    boxes = [[0, 0, 10, 30], [10, 0, 20, 30], [0, 0, 20, 30], [50, 0, 52, 2]] * 3
    scores = np.tile(np.float32([0.8, 0.7, 0.5, 0.1]), 3)
    rows, table = context_features(foreground(np.zeros((3, 32, 64), bool), boxes, [4] * 3), scores)
    assert rows.tolist() == [0, 1, 2, 4, 5, 6, 8, 9, 10]
    names = (
        "relative_area",
        "size_density",
        "temporal_support",
        "enclosing_score",
        "best_part_score",
        "second_part_score",
    )
    expected = [[0, 1, 0.8, 0.5, 0, 0], [np.log(2), (1 + 15 * np.log(2) ** 2) ** -2, 0.4, 0, 0.8, 0.7]]
    np.testing.assert_allclose(table.select(names)[[0, 2]], expected, atol=1e-4)


@pytest.mark.parametrize(("parts", "kept"), [((0.7, 0.6), [0, 1]), ((0.55, 0.55), [2]), ((0.79, 0.45), [2])])
def test_two_good_parts_beat_their_union(parts, kept):
    boxes, scores = np.float32([[0, 0, 10, 30], [10, 0, 20, 30], [0, 0, 20, 30]]), np.float32([*parts, 0.8])
    ranks = favour_parts(scores, boxes, np.array([0, 3]), 0.5)
    assert sorted(suppress(boxes, np.zeros(3, int), ranks, 0.5)) == kept


@pytest.mark.parametrize(("x", "n_tracks"), [(100, 1), (0, 2)], ids=["amid the frame", "at its edge"])
def test_a_costly_link_is_made_only_where_nothing_can_come_or_go(x, n_tracks):
    detections, _ = walkers((range(10), x, 0, 50), (range(14, 24), x, 0, 80))
    detections = detections._replace(boxes=detections.boxes + np.float32([0, 40, 0, 40]))
    assert len(link_tracks(detections, find_tracklets(detections), 3, 48)) == 2
    assert len(find_tracks(detections, (3,), 48, 5, (120, 200))[0]) == n_tracks


@pytest.mark.parametrize(("width", "expected"), [(12, 0.9), (30, 0)], ids=["upright", "round"])
def test_windows_count_only_among_objects_of_their_shape(width, expected):
    boxes, is_window = np.float32([[0, 0, width, 30], [0, 0, 11, 30]]), np.array([False, True])
    scores = without_misfit_windows(np.array([0.6, 0.9]), boxes, np.zeros(2, int), is_window, 0.5)
    assert scores.tolist() == [0.6, expected]


def test_a_tracklet_ends_where_its_match_is_in_doubt():
    detections, owners = walkers((range(21), 0, 2, 50), (range(21), 40, -2, 50))
    tracklets = find_tracklets(detections)
    assert len(tracklets) > 2
    assert all(len({*owners[tracklet]}) == 1 for tracklet in tracklets)


@pytest.mark.parametrize(
    "objects",
    [
        [(np.r_[0:15, 25:40], 0, 2, 50), (np.r_[0:15, 25:40], 80, -2, 50)],
        [(np.r_[0:10, 30:40], 0, 0, 50), (np.r_[0:10, 30:40], 11, 0, 150)],
        [(range(10), 0, 1, 20), (range(12, 30), 0, 1, 220)],
    ],
    ids=["alike and crossing unseen", "side by side and hidden", "one takes the place of another"],
)
def test_each_object_is_one_track(objects):
    detections, owners = walkers(*objects)
    tracks = link_tracks(detections, find_tracklets(detections), 4, 48)
    assert sorted(track.tolist() for track in tracks) == sorted(np.flatnonzero(owners == k).tolist() for k in (0, 1))


def test_a_gap_past_the_limit_ends_a_track():
    detections, _ = walkers((np.r_[0:10, 20:30], 0, 1, 50))
    assert [len(link_tracks(detections, find_tracklets(detections), 4, gap)) for gap in (10, 11)] == [2, 1]


def test_a_straight_track_is_filled_in_and_not_bent():
    detections, _ = walkers((np.r_[2:6, 9:12], 0, 3, 50))
    boxes = smooth_boxes(detections, np.arange(7), 14)
    np.testing.assert_allclose(boxes[2:12], [[3 * t, 0, 3 * t + 10, 30] for t in range(2, 12)], atol=1e-4)
    assert np.isnan(boxes[[0, 1, 12, 13]]).all()


def test_tracks_divide_the_foreground():
    masks = np.zeros((2, 4, 12), bool)
    masks[:, 1:3, 1:11] = True
    detections = Detections(np.array([0, 0, 1]), np.float32([[0, 0, 8, 4], [4, 0, 12, 4], [4, 0, 12, 4]]), None, None)
    found, visible = share_foreground(foreground(masks), detections, [np.array([0]), np.array([1, 2])], (4, 12))
    assert visible.tolist() == [[True, False], [True, True]]
    columns = [[np.flatnonzero(mask[frame].any(axis=0)).tolist() for frame in (0, 1)] for mask in found]
    assert columns == [[[1, 2, 3, 4, 5], []], [[6, 7, 8, 9, 10], [4, 5, 6, 7, 8, 9, 10]]]
