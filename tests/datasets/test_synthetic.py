import numpy as np
import pytest

from skstp.datasets import make_moving_objects
from skstp.metrics import bao
from skstp.pixels.flow import estimate_flow


def test_each_video_may_have_its_own_size_length_and_objects():
    data = make_moving_objects(3, n_frames=[1, 3, 2], frame_shape=[(16, 200), (90, 17), (48, 64)], n_objects=[1, 2, 5])
    assert [video.shape for video in data.videos] == [(1, 16, 200, 3), (3, 90, 17, 3), (2, 48, 64, 3)]
    assert [tubes.boxes.shape for tubes in data.tubes] == [(1, 1, 4), (2, 3, 4), (5, 2, 4)]
    assert all(tubes.present.all() for tubes in data.tubes)
    assert data.classes == [tubes.names[0] for tubes in data.tubes]


def test_a_seed_fixes_the_clips_and_more_videos_extend_the_list():
    few, more, other = (make_moving_objects(count, random_state=seed) for count, seed in [(1, 0), (2, 0), (1, 1)])
    np.testing.assert_array_equal(few.videos[0], more.videos[0])
    assert not np.array_equal(few.videos[0], other.videos[0])


def test_the_masks_move_with_the_pixels_and_the_camera_moves_too():
    data = make_moving_objects(1, n_frames=30, frame_shape=(144, 192), random_state=0)
    video, truth = data.videos[0], data.tubes[0]
    flow, masks = estimate_flow(video[0], video[1], "dis-fine"), truth.mask(0)
    before, after = (np.argwhere(mask).mean(axis=0)[::-1] for mask in masks[:2])
    np.testing.assert_allclose(np.median(flow[masks[0]], axis=0), after - before, atol=0.5)
    assert np.linalg.norm(np.median(flow[~masks[0]], axis=0)) > 0.3
    assert bao(truth, truth.boxes[0, :, None].repeat(30, axis=1)) < 0.5  # no box that stands still finds it


def test_no_frame_shows_the_edge_of_the_scene():
    data = make_moving_objects(8, n_frames=130, frame_shape=(20, 36), random_state=0)
    assert all(video[:, [0, 0, -1, -1], [0, -1, 0, -1]].any(axis=-1).all() for video in data.videos)


@pytest.mark.parametrize(
    "options", [{"n_videos": 0}, {"n_frames": [3, 4]}, {"n_frames": 2.5}, {"frame_shape": (8, 64)}, {"n_objects": 0}]
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        make_moving_objects(**options)
