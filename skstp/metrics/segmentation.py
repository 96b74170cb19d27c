"""DAVIS's region similarity J and boundary accuracy F (Perazzi et al., CVPR 2016), of masks matched to objects."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from skstp.metrics.overlap import summed_mask_iou
from skstp.metrics.pairing import Pair, pair_videos, pool_objects

DAVIS_PROPOSALS = 20  # the most that the unsupervised task of DAVIS 2017 accepts for a video
_TOLERANCE = 0.008  # of the frame's diagonal


class MaskScores(NamedTuple):
    """How well masks fit objects. Each measure is from 0 to 1.

    Attributes
    ----------
    j
        The IoU of the masks.
    f
        The F1 score of their boundaries, with a tolerance of 0.8% of the frame's diagonal.
    j_and_f
        The mean of the two.
    """

    j: float
    f: float
    j_and_f: float


def _boundary(mask: np.ndarray) -> np.ndarray:
    """Mark the pixels that differ from the one to their right, the one below, or the one between those."""
    padded = np.pad(mask, (0, 1), mode="edge")
    return (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])


def _share_near(boundary: np.ndarray, other: np.ndarray, radius: float) -> float:
    distances = cv2.distanceTransform((~other).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return float(np.mean(distances[boundary] <= radius))


def _boundary_f(target: np.ndarray, mask: np.ndarray) -> float:
    radius = np.ceil(_TOLERANCE * np.hypot(*mask.shape))
    true, found = _boundary(target), _boundary(mask)
    if not (true.any() and found.any()):
        return float(true.any() == found.any())
    x, y, width, height = cv2.boundingRect((true | found).view(np.uint8))
    true, found = true[y : y + height, x : x + width], found[y : y + height, x : x + width]
    precision, recall = _share_near(found, true, radius), _share_near(true, found, radius)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _by_object(video: Pair) -> np.ndarray:
    truth, tubes = video
    scores = np.full((len(truth), 2), np.nan)
    objects = np.flatnonzero(truth.present.any(axis=1))
    # An object that is left over gets an empty tube. Where neither it nor its tube is in a frame, both measures are 1.
    n_empty = max(0, len(objects) - len(tubes))
    in_truth, in_tubes = truth.present[objects], np.pad(tubes.present, [(0, n_empty), (0, 0)])
    n_absent = (~in_truth & truth.observed).astype(float) @ ~in_tubes.T
    summed_j = n_absent + np.pad(summed_mask_iou(truth, tubes, both_empty=1)[objects], [(0, 0), (0, n_empty)])
    for row, tube in zip(*linear_sum_assignment(summed_j, maximize=True), strict=True):
        frames = np.flatnonzero(in_truth[row] & in_tubes[tube]).tolist()
        summed_f = sum(_boundary_f(truth.frame_mask(objects[row], t), tubes.frame_mask(tube, t)) for t in frames)
        scores[objects[row]] = summed_j[row, tube], summed_f + n_absent[row, tube]
    return scores / truth.observed.sum().clip(1)


def mask_scores_by_video(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> list[np.ndarray]:
    """Return for each video the J and F of its objects, of shape (n_objects, 2); NaN for one that is in no frame.

    The arguments are those of `mask_scores`.
    """
    return [_by_object(video) for video in pair_videos(y_true, y_pred, n_proposals)]


def pool_mask_scores(by_video: list[np.ndarray]) -> MaskScores:
    """Return the means over the objects of several videos."""
    j, f = pool_objects(by_video).mean(axis=0).tolist()
    return MaskScores(j, f, (j + f) / 2)


def mask_scores(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> MaskScores:
    """Return J and F, each a mean over the ``observed`` frames and then over the objects of all videos.

    As in the unsupervised task of DAVIS 2017, objects and tubes are matched one to one, and spare tubes cost nothing.
    The match is that of the highest J, as in TrackEval. A frame that has neither an object nor its tube scores 1.

    Parameters
    ----------
    y_true, y_pred : sequence of Tubes
        One per video, with masks.
    n_proposals : int, optional
        Use only this many of the first tubes: 20 for DAVIS 2017, and 1 for DAVIS 2016. By default, all.

    Examples
    --------
    >>> from skstp import Tubes
    >>> truth, found = np.zeros((2, 1, 20, 20), bool)
    >>> truth[:, 4:8, 4:8] = found[:, 4:8, 4:7] = True
    >>> mask_scores([Tubes.from_masks(truth)], [Tubes.from_masks(found)])
    MaskScores(j=0.75, f=1.0, j_and_f=0.875)
    """
    return pool_mask_scores(mask_scores_by_video(y_true, y_pred, n_proposals))


def j_and_f(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> float:
    """Return the mean of the J and the F of `mask_scores`."""
    return mask_scores(y_true, y_pred, n_proposals).j_and_f
