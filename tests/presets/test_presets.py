import numpy as np
import pytest

from skstp import load_pipeline, propose_shots
from skstp.datasets import load_ucf_sports, make_moving_objects
from skstp.metrics import average_overlap, mbao
from skstp.presets.loading import FITTED, preset_path
from skstp.presets.recipes import make_pipeline
from skstp.tubes import box_of
from tests.scenes import random_video

every_preset = pytest.mark.parametrize("preset", FITTED)


@pytest.fixture(scope="module")
def data():
    return make_moving_objects(3, n_frames=8, random_state=1)


def predict(preset, videos, n_proposals, **parameters):
    return load_pipeline(preset).set_params(propose__n_proposals=n_proposals, **parameters).predict(videos)


@every_preset
def test_the_shipped_file_is_small_and_follows_its_recipe(preset):
    assert repr(load_pipeline(preset).get_params()) == repr(make_pipeline(preset).get_params())
    assert preset_path(preset).stat().st_size < 2_000_000 / len(FITTED)


@pytest.mark.parametrize(("preset", "count", "least"), [("default", 10, 0.8), ("fast", 10, 0.75), ("paper", 1000, 0.6)])
def test_generated_objects_are_found(data, preset, count, least):
    assert mbao(data.tubes, predict(preset, data.videos, count)) > least


def test_an_object_that_stands_still_is_found(data):
    videos, truth = [video[[0] * 6] for video in data.videos], [tubes.boxes[:, [0] * 6] for tubes in data.tubes]
    assert mbao(truth, predict("default", videos, 100)) > 0.7


@every_preset
def test_tubes_are_distinct_and_fewer_are_the_head_of_more(data, preset):
    many, few = (predict(preset, data.videos[:1], count)[0] for count in (1500, 7))
    assert len(many) == len({tube.tobytes() for tube in many.boxes}) == 1500
    np.testing.assert_array_equal(few.boxes, many.boxes[:7])
    np.testing.assert_array_equal(few.scores, many.scores[:7])
    assert np.isnan(many.scores).all() if preset == "paper" else ((many.scores >= 0) & (many.scores <= 1)).all()


@every_preset
def test_boxes_are_tight_around_masks_at_the_inputs_size(data, preset):
    tubes = predict(preset, data.videos[:1], 30, supervoxels__resolution=75)[0]
    for index in range(len(tubes)):
        mask = tubes.mask(index)
        visible = mask.any(axis=(1, 2))
        assert mask.shape == data.videos[0].shape[:3]
        np.testing.assert_array_equal([box_of(frame) for frame in mask[visible]], tubes.boxes[index, visible])


@every_preset
@pytest.mark.parametrize("full_duration", [True, False])
def test_the_full_duration_rule(data, preset, full_duration):
    assert predict(preset, data.videos[:1], 300, propose__full_duration=full_duration)[0].present.all() == full_duration


@every_preset
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 1), (1, 40, 50), (2, 2, 60), (3, 24, 320), (30, 6, 5)])
@pytest.mark.parametrize("gain", [0, 1])
def test_odd_clips_give_boxes_within_the_frame(preset, shape, gain):
    tubes = predict(preset, [random_video(0, shape) * np.uint8(gain)], 10)[0]
    boxes = tubes.boxes[tubes.present]
    assert len(boxes) >= len(tubes) >= 1
    assert ((boxes >= 0) & (boxes <= [shape[2], shape[1]] * 2)).all()


@pytest.mark.parametrize("parameter", ["tracker__n_seeds", "prim__n_draws", "n_fused"])
def test_any_source_of_the_pool_can_be_turned_off(data, parameter):
    assert mbao(data.tubes[:1], predict("default", data.videos[:1], 50, **{f"propose__{parameter}": 0})) > 0.6


@pytest.mark.parametrize(("preset", "count"), [("default", 1), ("fast", 1), ("paper", 1000)])
def test_the_best_tube_follows_the_diver_of_ucf_sports(data_dir, preset, count):
    data = load_ucf_sports(data_dir / "ucf_sports", missing="skip")
    truth, tubes = data.tubes[0], predict(preset, data.videos[:1], count)[0]
    overlaps = average_overlap(truth, tubes)[0]
    centres = tubes.boxes[overlaps.argmax()].reshape(-1, 2, 2).mean(axis=1)
    assert ((centres > truth.boxes[0, :, :2]) & (centres < truth.boxes[0, :, 2:])).all(axis=1).mean() > 0.9
    assert overlaps.max() > 0.45  # the annotation has about twice the area of a tight box


def test_windows_keep_the_full_duration_rule():
    video = make_moving_objects(1, n_frames=20, frame_shape=(48, 64), random_state=0).videos[0]
    (shot,) = propose_shots(video, 1000, "paper", window=8)
    assert shot.present.shape == (1000, 20)
    assert shot.present.all()


def test_a_blank_clip_has_no_likely_object():
    assert predict("default", [np.zeros((6, 96, 128, 3), np.uint8)], 10)[0].scores.max() < 0.3
