from dataclasses import replace

import numpy as np
import pytest

from skstp import Tubes
from skstp.io import open_video
from skstp.metrics import average_overlap, corloc, hota, idf1, j_and_f, mbao, spatio_temporal_iou

pytestmark = pytest.mark.filterwarnings("error")
MEASURES = [
    mbao,
    corloc,
    hota,
    idf1,
    j_and_f,
    lambda y_true, y_pred: mbao(y_true, y_pred, overlap=spatio_temporal_iou),
    lambda y_true, y_pred: average_overlap(*y_true, *y_pred).item(),
]


def square(in_frames=(1, 1, 1), **attributes):
    masks = np.zeros((len(in_frames), 8, 8), bool)
    masks[np.array(in_frames, bool), 2:6, 2:6] = True
    return Tubes.from_masks(masks, **attributes)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("timing", [{"start": 5}, {"stride": 2}])
def test_tubes_of_other_frames_are_refused(measure, timing):
    assert measure([square(**timing)], [square(**timing)]) == 1
    for truth, tubes in [(square(), square(**timing)), (square(**timing), square())]:
        with pytest.raises(ValueError, match="Score the same frames"):
            measure([truth], [tubes])


@pytest.mark.parametrize("measure", [mbao, hota])
def test_a_bare_array_means_the_frames_of_the_other_side(measure):
    late = square(start=5, stride=2)
    assert measure([late.boxes], [late]) == measure([late], [late.boxes]) == 1


def test_truth_that_was_given_no_frames_is_for_the_part_of_the_video_that_was_opened():
    video = open_video(np.zeros((9, 8, 8), np.uint8))
    tubes = square(start=5, video=open_video(video, start=5, stop=8))
    with pytest.warns(UserWarning, match="frames 0 to 2, but the result is for frames 5 to 7"):
        assert mbao([square()], [tubes]) == 1
    with pytest.raises(ValueError, match="Score the same frames"):
        mbao([square(video=open_video(video, stop=3))], [tubes])
    with pytest.raises(ValueError, match="Score the same frames"):
        mbao([square()], [replace(tubes, video=video)])


@pytest.mark.parametrize("measure", MEASURES)
def test_frames_that_the_truth_has_not_observed_do_not_count_and_the_results_are_missed(measure):
    sparse = square([1, 0, 0], observed=[True, False, False])
    assert measure([sparse], [square()]) == 1
    with pytest.warns(UserWarning, match="observed 1 of the 3 frames"):
        found = measure([square()], [sparse])
    assert found == measure([square()], [square([1, 0, 0])]) < 0.6
    with pytest.raises(ValueError, match="observed 0 of the 1 frames"):
        measure([square([0, 1, 0])], [sparse])


@pytest.mark.parametrize("measure", MEASURES[:5])
def test_no_tubes_score_zero_and_no_objects_are_refused(measure):
    assert measure([square()], [square()[:0]]) == 0
    with pytest.raises(ValueError, match="at least one annotated video"):
        measure([square()[:0]], [square()])
