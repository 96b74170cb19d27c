from itertools import permutations

import motmetrics
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstp.metrics import hota, tracking_scores
from skstp.tubes import box_iou

NONE, LEFT, RIGHT = [np.nan] * 4, [0, 0, 10, 10], [20, 0, 30, 10]


def random_scene(seed, n_frames=6):
    """Three objects close together, and four tubes that follow them loosely, switch between them and have gaps."""
    rng = np.random.default_rng(seed)
    truth = np.tile(rng.uniform(0, 12, (3, n_frames, 2)), 2) + LEFT
    followed = np.where(rng.random((4, n_frames)) < 0.7, rng.integers(0, 3, (4, 1)), rng.integers(0, 3, (4, n_frames)))
    tubes = truth[followed, np.arange(n_frames)] + rng.uniform(-2, 2, (4, n_frames, 4))
    for boxes in (truth, tubes):
        boxes[:, 1:][rng.random((len(boxes), n_frames - 1)) < 0.25] = np.nan
    return truth.astype(np.float32), tubes.astype(np.float32)


def slow_hota(truth, tubes):
    """Try every matching of every frame, and go through the matches one by one."""
    iou = box_iou(truth[:, None].astype(float), tubes.astype(float))
    n_true, n_found = (np.isfinite(boxes[..., 0]).sum(axis=1) for boxes in (truth, tubes))
    alignment = np.zeros(iou.shape[:2])
    for i, j in np.ndindex(alignment.shape):
        shared = sum(x / (iou[i, :, t].sum() + iou[:, j, t].sum() - x) for t, x in enumerate(iou[i, j]) if x)
        alignment[i, j] = shared / (n_true[i] + n_found[j] - shared)
    matches = []
    for frame in np.moveaxis(iou, 2, 0):
        choices = (list(enumerate(chosen)) for chosen in permutations(range(len(tubes)), len(truth)))
        gains = alignment * frame
        matches += [(pair, frame[pair]) for pair in max(choices, key=lambda pairs: sum(gains[p] for p in pairs))]
    rows = []
    for threshold in np.linspace(0.05, 0.95, 19):
        hits = [pair for pair, overlap in matches if overlap >= threshold]
        detection = len(hits) / (n_true.sum() + n_found.sum() - len(hits))
        each = [hits.count((i, j)) / (n_true[i] + n_found[j] - hits.count((i, j))) for i, j in hits]
        association = np.mean(each or [0])
        rows.append([np.sqrt(detection * association), detection, association])
    return np.mean(rows, axis=0)


@given(seed=st.integers(0, 10**6))
def test_hota_agrees_with_trying_every_matching(seed):
    truth, tubes = random_scene(seed)
    assert tracking_scores([truth], [tubes])[:3] == pytest.approx(slow_hota(truth, tubes))


@pytest.mark.parametrize("seed", range(3))
def test_idf1_of_several_videos_agrees_with_motmetrics(seed):
    scenes, accumulators = [random_scene(2 * seed, 20), random_scene(2 * seed + 1, 7)], []
    for truth, tubes in scenes:
        accumulators.append(accumulator := motmetrics.MOTAccumulator(auto_id=True))
        for true, found in zip(truth.swapaxes(0, 1), tubes.swapaxes(0, 1), strict=True):
            objects, hypotheses = (np.flatnonzero(np.isfinite(boxes[:, 0])) for boxes in (true, found))
            iou = box_iou(true[objects, None], found[hypotheses])
            accumulator.update(objects, hypotheses, np.where(iou >= 0.5, 1 - iou, np.nan))
    table = motmetrics.metrics.create().compute_many(accumulators, metrics=["idf1"], generate_overall=True)
    assert tracking_scores(*zip(*scenes, strict=True)).idf1 == pytest.approx(table["idf1"]["OVERALL"])


@pytest.mark.parametrize(
    ("truth", "tubes", "expected"),
    [
        ([[LEFT] * 2, [RIGHT] * 2], [[RIGHT] * 2, [LEFT] * 2], (1, 1, 1, 1)),
        ([[LEFT] * 2, [RIGHT] * 2], [[LEFT, RIGHT], [RIGHT, LEFT]], (3**-0.5, 1, 1 / 3, 1 / 2)),
        ([[LEFT] * 2], [[LEFT] * 2, [LEFT] * 2], (2**-0.5, 1 / 2, 1, 2 / 3)),
        ([[LEFT] * 2], [[LEFT, NONE], [NONE, NONE]], (1 / 2, 1 / 2, 1 / 2, 2 / 3)),
        ([[LEFT]], [[[0, 0, 10, 5]]], (10 / 19, 10 / 19, 10 / 19, 1)),
        ([[LEFT]], [[RIGHT]], (0, 0, 0, 0)),
    ],
    ids=["perfect", "swapped halfway", "duplicate", "lost", "on a threshold", "elsewhere"],
)
def test_tiny_scenes(truth, tubes, expected):
    assert tracking_scores([truth], [tubes]) == pytest.approx(expected)


def test_videos_pool_their_boxes_and_a_tube_in_an_empty_scene_is_false():
    empty = np.empty((0, 1, 4))
    assert hota([[LEFT] * 3, empty, empty], [[LEFT] * 3, [LEFT], empty]) == pytest.approx((3 / 4) ** 0.5)


def test_only_the_head_of_the_list_is_scored_if_asked():
    assert hota([[LEFT]], [[[LEFT], [RIGHT]]], n_proposals=1) == 1
