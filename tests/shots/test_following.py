import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skstp
from skstp import Tubes, follow
from skstp.io import open_video, read_tubes, write_tubes
from skstp.pixels import analysis
from skstp.proposals.following import follow_given
from skstp.tubes import box_iou
from tests.io.samples import assert_identical
from tests.shots.stage import HEIGHT, WIDTH, only, path, play


def pipeline(preset="default", **parameters):
    return skstp.load_pipeline(preset).set_params(supervoxels__n_superpixels=200, **parameters)


PIPE = pipeline()
ARC, ARC_TRUTH = play(path((8, 44), (50, 6), (96, 44), n_frames=25))
PAIR, PAIR_TRUTH = play(path((6, 16), (100, 20), n_frames=30), path((100, 30), (6, 28), n_frames=30))


def overlaps(tubes, truth):
    return box_iou(tubes.boxes, truth.boxes)


def mask_overlap(tubes, truth, row=0):
    return (tubes.mask(row) & truth.mask(row)).sum() / (tubes.mask(row) | truth.mask(row)).sum()


@pytest.mark.parametrize("frame", [0, 12, 24])
@pytest.mark.parametrize("window", [192, 8])
def test_one_box_is_followed_both_ways_and_across_windows(frame, window):
    tubes = follow(ARC, only(ARC_TRUTH, frame), PIPE, window=window)
    assert overlaps(tubes, ARC_TRUTH).min() > 0.7
    assert mask_overlap(tubes, ARC_TRUTH) > 0.85


@pytest.mark.parametrize("window", [192, 8])
def test_between_two_boxes_the_object_is_followed_off_the_straight_line(window):
    tubes = follow(ARC, only(ARC_TRUTH, 0, 24), PIPE, window=window)
    assert overlaps(tubes, ARC_TRUTH).min() > 0.75
    assert mask_overlap(tubes, ARC_TRUTH) > 0.85


def test_a_jump_between_boxes_that_lie_in_a_line_is_followed():
    video, truth = play(path((10, 44), (20, 44), (30, 44), (40, 14), (50, 44), (60, 44), (70, 44), n_frames=49))
    assert overlaps(follow(video, only(truth, 0, 16, 32, 48), PIPE), truth).min() > 0.7


def test_boxes_that_are_looser_than_the_object_stay_so_between_given_frames():
    loose = replace(ARC_TRUTH, boxes=ARC_TRUTH.boxes + np.array([-5, -5, 5, 5]))
    assert overlaps(follow(ARC, only(loose, 0, 12, 24), PIPE), loose).mean() > 0.85


def test_what_is_given_comes_back_exactly(tmp_path):
    boxes = only(PAIR_TRUTH, 3, 4, 20) + np.float32([-0.25, 0.125, 0.3, 0])
    boxes[1, 29] = -7.5, 20, 28, 90  # partly outside, and with no mask
    masks = np.array([PAIR_TRUTH.mask(row) for row in range(2)])
    masks[1, 29], masks[0, 4, ::2] = False, False
    labels = Tubes(boxes, masks=masks, ids=[12, 7], names=["a", "b"], occluded=np.arange(60).reshape(2, 30) == 20)
    tubes = follow(PAIR, labels, PIPE, window=16)
    np.testing.assert_array_equal(tubes.boxes[labels.present], boxes[labels.present])
    for row in range(2):
        np.testing.assert_array_equal(tubes.mask(row)[[3, 4, 20]], labels.mask(row)[[3, 4, 20]])
    assert (tubes.ids.tolist(), tubes.names, tubes.occluded[0, 20]) == ([12, 7], ("a", "b"), True)
    assert tubes.frame_mask(1, 29).any()
    np.testing.assert_array_equal(tubes.confidence == 1, labels.present)
    write_tubes(tubes, tmp_path / "a.tubes")
    assert_identical(read_tubes(tmp_path / "a.tubes"), tubes)


def test_objects_that_cross_keep_their_identities_and_share_no_pixel():
    tubes = follow(PAIR, only(PAIR_TRUTH, 0), PIPE)
    assert overlaps(tubes, PAIR_TRUTH)[:, -5:].min() > 0.7
    assert not (tubes.mask(0) & tubes.mask(1)).any()


def test_a_given_mask_is_nobody_elses():
    boxes = np.array([only(PAIR_TRUTH, 0)[0], only(PAIR_TRUTH, 14)[1]])
    tubes = follow(PAIR, replace(PAIR_TRUTH, boxes=boxes), PIPE)
    assert not (tubes.mask(0) & tubes.mask(1)).any()


def test_a_tube_begins_when_its_object_enters_and_ends_when_it_leaves():
    video, truth = play(path((-50, 20), (160, 30), n_frames=50))
    tubes = follow(video, only(truth, 25), PIPE)
    assert (tubes.present != truth.present).sum() <= 4
    assert np.isnan(tubes.confidence[~tubes.present]).all()


def test_a_last_box_on_the_rim_that_misses_its_object_does_not_stay_on_the_background():
    video, truth = play(path((60, 20), (200, 20), n_frames=50))
    boxes = only(truth, 0, 12)
    boxes[0, 24] = WIDTH - 6, 20, WIDTH, 42
    assert not follow(video, boxes, PIPE).present[0, 30:].any()


def test_an_object_that_the_rim_cuts_off_and_that_stays_is_kept():
    video, truth = play(np.concatenate([path((40, 52), (40, 56), n_frames=3), path((40, 56), (70, 56), n_frames=50)]))
    assert overlaps(follow(video, only(truth, 0), PIPE), truth).min() > 0.6


def test_an_object_that_is_given_as_it_enters_grows_to_its_size():
    video, truth = play(path((-14, 20), (60, 30), n_frames=25))
    assert overlaps(follow(video, only(truth, 0), PIPE), truth)[0, 8:].min() > 0.7


@pytest.mark.parametrize("window", [192, 8])
def test_an_object_that_leaves_and_returns_is_absent_between(window):
    video, truth = play(path((70, 20), (180, 30), (70, 40), n_frames=50))
    assert (follow(video, only(truth, 0, 49), PIPE, window=window).present != truth.present).sum() <= 4


@pytest.mark.parametrize("frames", [[0], [0, 39]])
def test_an_object_behind_a_pillar_is_occluded_and_found_again(frames):
    video, truth = play(path((2, 24), (104, 24), n_frames=40), pillar=(48, 80))
    tubes = follow(video, only(truth, *frames), PIPE)
    assert tubes.present.all()
    assert tubes.occluded[~truth.present].all()
    assert not tubes.occluded[0, [*range(10), *range(30, 40)]].any()
    assert overlaps(tubes, truth)[0, -5:].min() > 0.7


def test_a_tube_ends_where_its_object_vanishes_for_good():
    video, truth = play(np.concatenate([path((10, 20), (40, 20), n_frames=15), np.full((70, 2), 500)]))
    np.testing.assert_array_equal(follow(video, only(truth, 0), PIPE).present, truth.present)


def test_an_object_that_stands_still_keeps_its_box():
    video, truth = play(path((40, 20), (40, 20), n_frames=60))
    assert overlaps(follow(video, only(truth, 0), PIPE), truth).min() > 0.85


def test_a_box_on_something_that_does_not_stand_out_stays_while_others_pass():
    video, _ = play(path((0, 48), (100, 48), (0, 48), n_frames=60))
    noisy = (video + np.random.default_rng(0).normal(0, 3, video.shape)).clip(0, 255).astype(np.uint8)
    tubes = follow(noisy, Tubes([box := np.array([40, 6, 90, 40])]), PIPE)
    assert box_iou(tubes.boxes, box).min() > 0.85


def test_without_extend_tubes_span_their_given_frames():
    tubes = follow(ARC, only(ARC_TRUTH, 5, 18), PIPE, extend=False, window=8)
    assert np.flatnonzero(tubes.present[0]).tolist() == list(range(5, 19))


def test_confidence_falls_away_from_given_frames_and_where_the_object_is_hidden():
    once = follow(ARC, only(ARC_TRUTH, 0), PIPE).confidence[0]
    assert (np.diff(once) < 0).all()
    video, truth = play(path((2, 24), (104, 24), n_frames=40), pillar=(68, 100))
    confidence = follow(video, only(truth, 0, 39), PIPE).confidence[0]
    assert confidence[~truth.present[0]].max() < confidence[:12].min()


def film():
    other = play(path((8, 44), (50, 6), n_frames=12), ground=(20, 20, 60))[0]
    boxes = np.full((2, 25 + 12 + 25, 4), np.nan)
    return np.concatenate([ARC, 255 - other, ARC]), boxes


def test_tubes_stop_at_cuts_and_shots_with_no_object_cost_no_pixel_work(monkeypatch):
    (video, boxes), calls, analyse_frame = film(), [], analysis.analyse_frame
    monkeypatch.setattr(analysis, "analyse_frame", lambda *args: calls.append(1) or analyse_frame(*args))
    boxes[0, 3] = boxes[0, 40] = boxes[1, 40] = ARC_TRUTH.boxes[0, 3]
    boxes[1, 40] += 60, 0, 60, 0
    tubes = follow(video, boxes, PIPE)
    assert tubes.present[0].tolist() == [True] * 25 + [False] * 12 + [True] * 25
    assert not tubes.present[1, :37].any()
    assert tubes.observed.all()
    assert len(calls) == 50


@pytest.mark.parametrize("window", [192, 12])
def test_with_the_cache_of_propose_no_correction_costs_pixel_work(tmp_path, monkeypatch, window):
    pipe, boxes = skstp.load_pipeline(), only(ARC_TRUTH, 0, 20)
    expected = follow(ARC, boxes, pipe, window=window)
    skstp.propose(ARC, 1, pipe.set_params(supervoxels__memory=tmp_path), window=window)
    monkeypatch.setattr(analysis, "analyse_frame", None)
    assert_identical(follow(ARC, boxes, pipe, window=window, n_jobs=2), expected)


def test_memory_does_not_grow_with_the_length_of_a_shot():
    def peak(n_trips):
        video, truth = play(path(*[(10, 20), (70, 30)] * n_trips, n_frames=40 * n_trips))
        boxes = only(truth, 0, truth.n_frames - 1)
        tracemalloc.start()
        follow(video, boxes, PIPE, window=16)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(6) < 1.3 * peak(2)


def test_chosen_frames_and_a_crop_leave_the_numbers_and_pixels_of_the_source():
    labels = replace(ARC_TRUTH, boxes=only(ARC_TRUTH, 9))
    tubes = follow(ARC, labels, PIPE, start=3, stop=22, stride=2, crop=(10, 2, 120, 70))
    truth = ARC_TRUTH.reindex(range(3, 22, 2))
    assert (tubes.frames.tolist(), tubes.frame_shape) == (truth.frames.tolist(), (HEIGHT, WIDTH))
    assert overlaps(tubes, truth).min() > 0.7
    assert mask_overlap(tubes, truth) > 0.8
    np.testing.assert_array_equal(tubes.mask(0)[3], truth.mask(0)[3])


def test_an_object_outside_the_crop_is_named():
    with pytest.warns(UserWarning, match=r"ids \[7\] are given only outside the crop"):
        tubes = follow(ARC[:3], Tubes([[0, 0, 9, 9]], ids=[7]), PIPE, crop=(10, 2, 120, 70))
    assert tubes.present.tolist() == [[True, False, False]]


def test_a_large_video_is_followed_at_the_working_resolution():
    tubes = follow(ARC.repeat(3, 1).repeat(3, 2), 3 * only(ARC_TRUTH, 0), pipeline(supervoxels__resolution=WIDTH))
    assert box_iou(tubes.boxes, 3 * ARC_TRUTH.boxes).min() > 0.7
    assert tubes.mask(0).shape == (25, 3 * HEIGHT, 3 * WIDTH)


def test_a_described_video_gives_the_same_tubes():
    (objectness,) = PIPE[-1].objectness_.transform(PIPE[:-1].transform([PAIR]))
    labels = Tubes(only(PAIR_TRUTH, 2, 25), ids=[4, 2])
    assert_identical(follow_given(objectness, labels), follow(PAIR, labels, PIPE))


@pytest.mark.parametrize("n_objects", [0, 2])
def test_objects_with_no_box_have_empty_tubes(n_objects):
    tubes = follow(ARC, np.full((n_objects, 25, 4), np.nan), PIPE)
    assert (tubes.boxes.shape, tubes.present.any()) == ((n_objects, 25, 4), False)


CORNERS = st.tuples(st.integers(-20, 120), st.integers(-20, 64), st.integers(22, 160), st.integers(22, 100))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.dictionaries(st.tuples(st.integers(0, 2), st.integers(0, 8)), CORNERS, min_size=1), st.sampled_from([4, 9]))
def test_any_boxes_give_sound_tubes(entries, window):
    boxes = np.full((3, 9, 4), np.nan, np.float32)
    for place, (x, y, width, height) in entries.items():
        boxes[place] = x, y, x + width, y + height
    tubes, is_given = follow(PAIR[:9], boxes, PIPE, window=window), ~np.isnan(boxes[..., 0])
    np.testing.assert_array_equal(tubes.boxes[is_given], boxes[is_given])
    np.testing.assert_array_equal(tubes.confidence == 1, is_given)
    np.testing.assert_array_equal(np.isfinite(tubes.confidence), tubes.present)
    found = tubes.boxes[tubes.present & ~is_given]
    assert ((found >= 0) & (found <= (WIDTH, HEIGHT) * 2) & np.tile(found[:, 2:] > found[:, :2], 2)).all()
    assert sum(tubes.mask(row).astype(int) for row in range(3)).max() <= 1


@pytest.mark.parametrize(("n_frames", "height", "width"), [(1, 72, 128), (5, 1, 9), (5, 3, 3)])
def test_the_smallest_videos_are_followed(n_frames, height, width):
    boxes = np.full((n_frames, 4), np.nan)
    boxes[0] = 0, 0, 2, 1
    assert follow(ARC[:n_frames, :height, :width], boxes).present[0, 0]


@pytest.mark.parametrize(
    ("labels", "options", "error", "message"),
    [
        (only(ARC_TRUTH, 0), {"preset": "paper"}, ValueError, "'paper'.*another preset"),
        (only(ARC_TRUTH, 0)[:, :20], {}, ValueError, "has 25 frames, but the given boxes have 20"),
        (ARC_TRUTH[:, :1], {"start": 2}, ValueError, "frame 0, which is not among those chosen"),
        (ARC_TRUTH[:, 3:4], {"stride": 2}, ValueError, "frame 3, which is not among those chosen"),
        (ARC_TRUTH[:, 20:21], {"stop": 10}, ValueError, "frame 20, which is not among those chosen"),
        (Tubes([[1, 1, 9, 9]], start=25), {}, ValueError, "frame 25, after the end"),
        (Tubes([[1, 1, 9, 9]], frame_shape=(36, 64)), {}, ValueError, "resolution of the video"),
        (Tubes([[0.1, 0.1, 0.5, 0.5]], ids=[7]), {}, ValueError, "id 7 .* not in fractions"),
        ("labels.csv", {}, TypeError, "read_tubes"),
    ],
)
def test_bad_input_is_refused_before_any_pixel_work(monkeypatch, labels, options, error, message):
    monkeypatch.setattr(analysis, "analyse_frame", None)
    with pytest.raises(error, match=message):
        follow(open_video(ARC), labels, **options)
