from dataclasses import replace

import numpy as np
import pytest

from skstp.flatten import criteria
from skstp.flatten.criteria import histograms, score_bins, score_map
from skstp.flatten.motion import STILL, motion_bins
from skstp.flatten.objectness import objectness
from skstp.io import open_video, read_hierarchy
from skstp.tubes import box_iou

FRAME = np.zeros((8, 12, 3), np.uint8)


def test_motion_has_four_speeds_and_eight_directions():
    speeds, angles = np.meshgrid([1, 3, 5, 8], np.arange(8) * np.pi / 4, indexing="ij")
    flow = np.dstack([speeds * np.cos(angles), speeds * np.sin(angles)]).astype(np.float32)
    assert motion_bins(flow, compensate_camera=False).ravel().tolist() == list(range(32))


def test_without_the_camera_only_the_object_moves():
    flow = (np.indices((40, 60))[::-1].transpose(1, 2, 0) * 0.05 + [3, -1]).astype(np.float32)  # a pan and a zoom
    flow[10:20, 20:30, 0] += 4
    moving = motion_bins(flow, compensate_camera=True) != STILL
    assert moving.sum() == moving[10:20, 20:30].sum() == 100
    assert len(np.unique(motion_bins(flow, compensate_camera=False)[25:])) > 1


def test_score_bins_halve_towards_the_top():
    scores = np.array([0, 0.49, 0.51, 0.76, 0.88, 0.94, 0.97, 1])
    assert score_bins(5 * scores - 2).tolist() == [0, 0, 1, 2, 3, 4, 5, 5]


def test_windows_add_up_and_follow_the_maps_scale():
    windows = [[-4, 0, 8, 4, 1], [4, 0, 40, 8, 2]]
    assert score_map(lambda _: windows, FRAME, (2, 3)).tolist() == [[1, 3, 2], [0, 2, 2]]


@pytest.mark.parametrize("found", [[], np.empty((0, 5)), np.full((8, 12), 0.3)])
def test_finding_nothing_fills_one_bin(found):
    assert not score_bins(score_map(lambda _: found, FRAME, (5, 7))).any()


@pytest.mark.parametrize("found", [np.zeros((3, 4)), np.full((8, 12), np.nan), 1.0, None])
def test_a_scorer_that_breaks_its_contract_is_named(found):
    with pytest.raises(ValueError, match=r"criterion= must return finite scores of shape \(8, 12\)"):
        score_map(lambda _: found, FRAME, (8, 12))


def test_objectness_finds_what_stands_out():
    frame = np.random.default_rng(0).integers(90, 130, (120, 160, 3), np.uint8)
    frame[30:70, 90:130] = 220, 40, 30
    assert box_iou(objectness(frame)[0, :4], np.array([90, 30, 130, 70])) > 0.5


@pytest.mark.parametrize("criterion", ["motion", "objectness"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 20, 30), (3, 1, 40), (3, 24, 320)])
def test_every_pixel_is_counted_once(criterion, shape):
    rng = np.random.default_rng(0)
    hierarchy = read_hierarchy(rng.integers(3, size=shape), video=rng.integers(255, size=(*shape, 3), dtype=np.uint8))
    np.testing.assert_array_equal(histograms(hierarchy, criterion, True, "dis").sum(1), hierarchy.superpixels.areas)


def test_the_cache_serves_only_the_same_work(hierarchy, clip, tmp_path, monkeypatch):
    hierarchy = replace(hierarchy, memory=str(tmp_path))
    first = histograms(hierarchy, "motion", True, "dis")
    assert not np.array_equal(histograms(hierarchy, "motion", False, "dis"), first)
    assert not np.array_equal(
        histograms(replace(hierarchy, video=open_video(clip[::-1])), "motion", True, "dis"), first
    )
    red, green = (histograms(hierarchy, lambda frame, c=c: frame[..., c], True, "dis") for c in (0, 1))
    assert not np.array_equal(red, green)
    monkeypatch.delattr(criteria, "onward_flow")
    np.testing.assert_array_equal(histograms(hierarchy, "motion", True, "dis"), first)


@pytest.mark.parametrize("length", [3, 5])
def test_a_video_that_changed_its_length_is_refused(hierarchy, clip, length):
    changed = replace(hierarchy, video=open_video(clip[np.arange(length) % 4]))
    with pytest.raises(ValueError, match="no longer has 4 frames"):
        histograms(changed, "motion", True, "dis")
