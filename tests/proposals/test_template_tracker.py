from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data

import skstp
from skstp.metrics import hota
from skstp.pixels.templates import Template, find_peaks
from skstp.proposals import template_tracker
from skstp.proposals.template_tracker import off_the_ground


def parade(seed, pan=3, n_frames=24):
    """Three figures that keep pace with a camera which pans over a photo, so that only their shape gives them away."""
    rng, photo = np.random.default_rng(seed), cv2.resize(skimage.data.coffee(), (400, 150))
    heights, colours = rng.uniform(50, 80, 3), rng.integers(0, 256, (3, 3)).tolist()
    frames = np.array([photo[:, 40 * seed + pan * t :][:, :200] for t in range(n_frames)])
    boxes = np.zeros((3, n_frames, 4))
    for t, frame in enumerate(frames):
        for index, (height, colour) in enumerate(zip(heights, colours, strict=True)):
            x, top, width = 40 + 55 * index + t / 2, 50 - height / 8, height / 2.7
            for y, half_height, half_width in (0.1, 0.1, 0.25), (0.6, 0.4, 0.5):
                ellipse = (x, top + y * height), (2 * half_width * width, 2 * half_height * height), 0
                cv2.ellipse(frame, ellipse, colour, -1)
                cv2.ellipse(frame, ellipse, (255, 255, 255), 1)
            boxes[index, t] = x - width / 2, top, x + width / 2, top + height
    return frames, boxes


@pytest.fixture(scope="module")
def front():
    return skstp.load_pipeline().set_params(supervoxels__n_superpixels=200)[:-1]


@pytest.fixture(scope="module")
def objectness(front):
    videos, truths = zip(*map(parade, range(3)), strict=True)
    return skstp.ObjectnessEstimator(random_state=0).fit(front.transform(videos), truths)


def test_it_tracks_figures_like_those_that_it_learned_with_masks_that_do_not_overlap(front, objectness):
    video, truth = parade(3)
    (tubes,) = skstp.TemplateTracker().transform(objectness.transform(front.transform([video])))
    tubes = tubes[tubes.primary]
    assert len(tubes) == 3
    assert hota([truth], [tubes]) > 0.7
    assert sum(tubes.mask(index) for index in range(3)).max() == 1
    assert all(tubes.frame_mask(index, 10).mean() > 0.01 for index in range(3))


@pytest.mark.parametrize("stride", [2, 3])
def test_tracks_go_on_through_the_frames_after_the_last_that_is_searched(front, objectness, stride):
    (tubes,) = skstp.TemplateTracker(stride=stride).transform(objectness.transform(front.transform([parade(3)[0]])))
    assert tubes[tubes.primary].present[:, -1].tolist() == [True] * 3
    assert tubes.frame_mask(0, 23).any()


def test_it_leaves_a_still_camera_alone_and_needs_a_template(front, objectness):
    still, moving = objectness.transform(front.transform([parade(3, pan=0)[0], parade(3)[0]]))
    assert [len(tubes) for tubes in skstp.TemplateTracker().transform([still, replace(moving, template=None)])] == [
        0,
        0,
    ]


def test_too_few_tracks_are_no_crowd_but_still_teach_the_ranker(front, objectness):
    maps, source = objectness.transform(front.transform([parade(3)[0]])), skstp.TemplateTracker(min_crowd=4)
    assert len(source.transform(maps)[0]) == 0
    assert source.fit_transform(maps)[0].primary.sum() == 3


def test_a_few_frames_show_whether_there_is_a_crowd(front, objectness, monkeypatch):
    maps, searched = objectness.transform(front.transform([parade(3)[0]])), []
    monkeypatch.setattr(template_tracker, "find_peaks", lambda *args: searched.append(1) or find_peaks(*args))
    assert (len(skstp.TemplateTracker(min_crowd=20).transform(maps)[0]), len(searched)) == (0, 4)


def test_no_template_is_learned_from_boxes_of_another_shape(front):
    videos, truths = zip(*map(parade, range(2)), strict=True)
    assert skstp.ObjectnessEstimator(aspect_ratio=0.5).fit(front.transform(videos), truths).template_ is None


def test_a_template_that_a_kernel_would_overrun_is_refused():
    with pytest.raises(ValueError, match="template"):
        Template(np.zeros((3, 3, 8), np.float32), 0.0, 2.7).check()


def test_a_box_in_the_air_is_off_the_ground():
    heights = np.array([40, 50, 60, 80, 100, 60.0])
    feet = 100 + 0.6 * heights - [0, 0, 0, 0, 0, 70]
    misses = off_the_ground(np.column_stack([0 * feet, feet - heights, 0 * feet + 20, feet]), np.ones(6))
    np.testing.assert_allclose(misses, [0, 0, 0, 0, 0, 1], atol=0.04)
