import numpy as np
import pytest

from skstp.detections.linking import Sightings, link_tracklets
from skstp.detections.record import check_detections
from skstp.detections.tracks import band_colours

RED, BLUE = np.eye(2)


def links(*tracklets, flow=0, max_gap=64):
    """Return the tracklets in each track. Each is given as its frames, its left sides, its colour and its name."""
    rows = [(t, x, colour, name) for frames, xs, colour, name in tracklets for t, x in zip(frames, xs, strict=True)]
    frames, xs, colours, names = map(np.array, zip(*rows, strict=True))
    found = check_detections({"boxes": [[x, 20, x + 20, 70] for x in xs], "names": names}, (100, 600))
    owners = np.repeat(range(len(tracklets)), [len(each[0]) for each in tracklets])
    sightings = Sightings(frames, found, colours, np.tile([flow, 0], (len(rows), 1)))
    given = [np.flatnonzero(owners == index) for index in range(len(tracklets))]
    return [np.unique(owners[track]).tolist() for track in link_tracklets(sightings, given, 3.5, max_gap, 600)]


@pytest.mark.parametrize("looks", [[(RED, ""), (BLUE, "")], [(RED, "cat"), (RED, "dog")]])
def test_two_who_meet_and_turn_back_are_told_apart_by_colour_or_name(looks):
    before, after = [0, 6, 12], [30, 36, 42]
    left, right = [280, 286, 292], [320, 314, 308]
    tracklets = [
        (frames, xs[::way], *look)
        for frames, way in ((before, 1), (after, -1))
        for xs, look in zip((left, right), looks, strict=True)
    ]
    assert links(*tracklets) == [[0, 2], [1, 3]]


def test_a_single_detection_goes_on_as_the_flow_says():
    tracklets = [([t], [x], RED, "") for t, x in ((0, 300), (6, 260), (6, 340))]
    assert [links(*tracklets, flow=flow)[0] for flow in (-7, 7)] == [[0, 1], [0, 2]]


def test_nothing_is_linked_across_too_long_a_gap():
    tracklets = [([t, t + 1, t + 2], [300] * 3, RED, "") for t in (0, 22)]
    assert [links(*tracklets, max_gap=gap) for gap in (19, 20)] == [[[0], [1]], [[0, 1]]]


def test_colours_tell_a_red_coat_from_red_trousers_and_a_speck_has_some():
    frame = np.zeros((40, 40, 3), np.uint8)
    frame[:20, :20, 0] = frame[20:, 20:, 0] = 255
    coat, trousers, speck = band_colours(frame, np.array([[0, 0, 20, 40], [20, 0, 40, 40], [39.8, 39.8, 40, 40]]))
    assert (coat @ trousers, coat @ coat, speck @ speck) == pytest.approx((0, 1, 1))
