import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp.proposals.following.blending import Keyframes, blend
from skstp.proposals.following.cutting import filling_level
from skstp.proposals.following.leaving import frames_to_leave
from skstp.proposals.following.outlining import settle_claims
from skstp.proposals.following.passes import blank_trace
from skstp.proposals.following.templates import TEMPLATE, learn_template, match_template
from tests.shots.stage import texture


def boxes_at(x):
    return np.add.outer(x, [0, 0, 0, 0]) * [1, 0, 1, 0] + [0.0, 0, 20, 20]


def test_with_no_pass_two_boxes_are_interpolated_and_the_object_is_hidden():
    found = blend(Keyframes.of(np.array([1, 5]), boxes_at([0, 8])), range(7), blank_trace(2, 7))
    np.testing.assert_allclose(found.boxes[:, 0], [np.nan, 0, 2, 4, 6, 8, np.nan])
    assert found.is_hidden[1:6].tolist() == [False, True, True, True, False]


def test_passes_that_drift_steadily_are_corrected_by_their_misses():
    frames = np.arange(21)
    path = 30 * np.sin(frames / 20 * np.pi)
    keys, trace = Keyframes.of(frames[[0, 20]], boxes_at(path[[0, 20]])), blank_trace(2, 21)
    trace.trust[:] = 1  # so that the straight line has no say
    for index, age in enumerate((frames, frames[::-1])):
        trace.boxes[index], trace.variance[index] = boxes_at(path + 0.25 * age), 1e-4 * age
        keys.arrivals[index], keys.variances[index] = trace.boxes[index, [0, 20]], trace.variance[index, [0, 20]]
    np.testing.assert_allclose(blend(keys, range(21), trace).boxes[:, 0], path, atol=0.6)


@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (4, -2), (-5, 3)])
def test_a_template_finds_its_picture(dx, dy):
    frame, box = texture((80, 80), (120, 90, 150), 0), np.float32([26, 26, 54, 54])
    (template,) = np.zeros(1, TEMPLATE)
    template["usual_cost"] = -1
    learn_template(template, frame, np.zeros((80, 80), np.uint16), np.ones(1, np.float32), box, np.float32(1))
    np.testing.assert_allclose(match_template(template, np.roll(frame, (dy, dx), (0, 1)), box)[:2], (dx, dy), atol=0.5)


@pytest.mark.parametrize(
    ("box", "speed", "expected"),
    [
        ((90, 20, 100, 40), 2, 7.5),
        ((90, 20, 100, 40), -2, np.inf),
        ((0, 20, 10, 40), -3, 5),
        ((50, 20, 100, 40), 9, np.inf),
    ],
)
def test_only_a_thin_box_that_heads_out_of_the_frame_leaves(box, speed, expected):
    assert frames_to_leave(np.array(box), np.array([speed, 0, speed, 0]), (100, 60)) == expected


def test_a_superpixel_goes_to_the_stronger_claim_unless_the_boxes_are_apart():
    claims = np.float32([[0.9, 0.6, 0.9, 0.9], [0.6, 0.9, 0.85, 0.6]])
    boxes = np.float32([[[0, 0, 9, 9]] * 2, [[2, 2, 5, 5], [9, 0, 12, 9]]])
    assert settle_claims(claims, boxes, np.array([0, 3, 4])).tolist() == [[1, 0, 0, 1], [0, 1, 1, 1]]


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 9)), min_size=1), st.integers(0, 60))
def test_the_filling_level_is_the_highest_that_fills(entries, least):
    values, areas = np.transpose(entries)
    enough = [value for value in values if areas[values >= value].sum() >= least]
    assert filling_level(values, areas, least) == max(enough, default=values.min())
