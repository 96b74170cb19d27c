import numpy as np
import pytest
from sklearn.pipeline import Pipeline

import skstp
from skstp.datasets import make_moving_objects
from skstp.io import open_video
from skstp.metrics import spatio_temporal_iou
from skstp.presets.augmentation import clips_of, complete_frames, composed_clips, panning_view


def maps_of(videos):
    pipe = skstp.load_pipeline().set_params(supervoxels__n_superpixels=60)
    return Pipeline([*pipe.steps[:-1], ("objectness", pipe[-1].objectness_)]).transform(videos)


@pytest.fixture(scope="module")
def data():
    return make_moving_objects(3, n_frames=24, frame_shape=(80, 128), n_objects=3, crossing=True, random_state=0)


def test_fitted_on_boxes_it_tracks_a_new_clip_with_masks_that_do_not_overlap(data):
    maps = maps_of(data.videos)
    (tubes,) = (
        skstp.ForegroundTracker(random_state=0).fit(maps[:2], [t.boxes for t in data.tubes[:2]]).transform(maps[2:])
    )
    tubes = tubes[tubes.primary]
    assert spatio_temporal_iou(data.tubes[2], tubes).max(axis=1).min() > 0.6
    counts, truth = (
        sum(tubes.mask(k) for k in range(len(tubes))),
        np.any([data.tubes[2].mask(k) for k in range(3)], axis=0),
    )
    assert counts.max() == 1
    assert (truth & (counts > 0)).sum() > 0.7 * (truth | (counts > 0)).sum()


def test_with_no_still_camera_to_learn_from_it_finds_nothing(data):
    source = skstp.ForegroundTracker().fit(maps_of([data.videos[0][:4]]), [data.tubes[0][:, :4]])
    assert source.estimator_ is None
    assert len(source.transform(maps_of(data.videos[:1]))[0]) == 0


def test_composed_scenes_have_boxes_around_their_masks(data):
    clips = composed_clips(data.videos, data.tubes, 4)
    assert len({clip.group for clip in clips}) == 4
    for video, truth, _ in clips:
        assert (truth.n_frames, *truth.frame_shape, 3) == video.shape
        assert truth.present.any(axis=1).all()
        for index, mask in enumerate(truth.masks):
            np.testing.assert_array_equal(truth.frame_mask(index, 20), mask[20])


def test_a_frame_that_briefly_lacks_a_box_is_not_trained_on_and_a_crowd_is_used_whole():
    boxes = np.tile([0.0, 0, 4, 4], (3, 200, 1))
    boxes[0, 10:13] = boxes[1, 50:100] = boxes[2, :5] = np.nan
    assert np.flatnonzero(~complete_frames(skstp.Tubes(boxes)).present.any(axis=0)).tolist() == [10, 11, 12]
    clips = clips_of(np.zeros((200, 8, 8, 3), np.uint8), skstp.Tubes(boxes), "street", augment=False)
    assert [(clip.video.start, clip.truth.n_frames) for clip in clips] == [(0, 100), (100, 100)]


def test_the_boxes_of_a_panning_view_stay_on_their_object():
    video = np.zeros((12, 200, 300, 3), np.uint8)
    video[:, 70:130, 110:140] = 255
    truth = skstp.Tubes(np.tile([110.0, 70, 140, 130], (1, 12, 1)))
    frames, moved = panning_view(open_video(video), truth, np.random.default_rng(0))
    np.testing.assert_allclose(moved.boxes, skstp.Tubes.from_masks([frames[..., 0] > 127]).boxes, atol=2)
    assert np.ptp(moved.boxes[0, :, 0]) > 50
