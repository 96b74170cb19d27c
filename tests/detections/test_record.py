import numpy as np
import pytest

from skstp.detections.record import MAX_DETECTIONS, check_detections

SHAPE = (20, 30, 3)
MASKS = np.zeros((1, 20, 30), bool)
MASKS[0, 2:8, 4:10] = True


@pytest.mark.parametrize(
    ("result", "score", "name"),
    [
        ([[4, 2, 10, 8]], 1, ""),
        (np.array([[4, 2, 10, 8, 0.75]]), 0.75, ""),
        (MASKS, 1, ""),
        ({"masks": MASKS * 0.9, "scores": [0.75], "boxes": None}, 0.75, ""),
        ({"boxes": [[4, 2, 10, 8]], "names": ["fly"]}, 1, "fly"),
    ],
)
def test_every_form_gives_the_same_box(result, score, name):
    found = check_detections(result, SHAPE)
    assert (found.boxes.tolist(), found.scores.tolist(), found.names.tolist()) == ([[4, 2, 10, 8]], [score], [name])


@pytest.mark.parametrize("result", [None, [], np.empty((0, 5)), MASKS[:0], ~MASKS & MASKS, {"boxes": [], "names": []}])
def test_a_frame_may_have_no_detection(result):
    assert check_detections(result, SHAPE).distinct(0.5, SHAPE).boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([4, 2, 10, 8], r"shape \(4,\)"),
        (np.ones((1, 6)), r"shape \(1, 6\)"),
        ([[14, 12, 6, 6]], "inverted"),
        ([[0.1, 0.1, 0.5, 0.5]], "shares of the frame"),
        ([[4, 2, 10, np.nan]], "NaN"),
        (MASKS[:, ::2], r"masks have the shape \(1, 10, 30\), not \(1, 20, 30\)"),
        ({"boxes": [[4, 2, 10, 8]], "scores": [1, 1]}, "scores have the shape"),
        ({"boxes": [[4, 2, 10, 8]], "labels": [1]}, "key 'labels'"),
        ({"scores": [1]}, "neither boxes nor masks"),
        ("boxes", "cannot be used"),
    ],
)
def test_another_result_is_told_the_forms(result, message):
    with pytest.raises(ValueError, match=f"{message}.*Return boxes"):
        check_detections(result, SHAPE)


def test_unlikely_repeated_and_outlying_boxes_are_left_out():
    rows = [[0, 0, 10, 10, 0.6], [0, 0, 10, 11, 0.9], [12, 0, 20, 9, 0.4], [40, 0, 50, 9, 1], [25, -5, 35, 9, 0.7]]
    assert check_detections(rows, SHAPE).distinct(0.5, SHAPE).boxes.tolist() == [[0, 0, 10, 11], [25, 0, 30, 9]]


def test_a_flood_of_boxes_is_refused():
    with pytest.raises(ValueError, match="Raise min_score"):
        check_detections([[0, 0, 9, 9]] * (MAX_DETECTIONS + 1), SHAPE).distinct(0.5, SHAPE)
